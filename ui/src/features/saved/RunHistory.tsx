/** The latest runs of a flow or a workflow, beside the one that is chosen. */

import { useQuery } from "@tanstack/react-query";
import { Activity } from "lucide-react";
import { type ReactNode, useState } from "react";
import { api, byId, ok } from "@/api/client";
import { ApiError } from "@/api/errors";
import { isActive, useRun } from "@/api/runs";
import type { Run } from "@/api/types";
import { ErrorNotice } from "@/components/Notice";
import { Empty, Loaded } from "@/components/States";
import { When } from "@/components/When";
import { RunProgress, RunStatus } from "@/features/runs/parts";
import { cx } from "@/lib/cx";
import { formatDuration } from "@/lib/format";

interface RunHistoryProps {
  id: number | undefined;
  /** More about a run that has ended. */
  children?(run: Run): ReactNode;
}

function Detail({ id, children }: RunHistoryProps) {
  return (
    <Loaded query={useRun(id)} what="the run">
      {(run) => (
        <section aria-label="Run" className="flex min-w-0 grow flex-col gap-3 overflow-y-auto p-4 *:shrink-0">
          {isActive(run) && <RunProgress run={run} />}
          {run.error && <ErrorNotice error={new ApiError(run.error)} />}
          {run.outcome && <p className="font-medium wrap-anywhere">{run.outcome.summary}</p>}
          {!isActive(run) && children?.(run)}
          {run.log.length > 0 && (
            <pre
              // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, as offending rows must keep their columns
              tabIndex={0}
              className="overflow-x-auto rounded-lg border bg-canvas p-3 font-mono text-sm text-muted"
            >
              {run.log.join("\n")}
            </pre>
          )}
        </section>
      )}
    </Loaded>
  );
}

const NONE = (
  <Empty icon={Activity} title="It has not run yet">
    Each run is listed here with its outcome, whether a person or a schedule started it.
  </Empty>
);

export function RunHistory({ id, children }: RunHistoryProps) {
  const runs = useQuery({
    queryKey: ["runs", "of", id],
    queryFn: ({ signal }) => ok(api.GET("/saved/{id}/runs", { ...byId(id ?? 0), signal })),
    enabled: id !== undefined,
    staleTime: 0,
    // Schedules start runs too.
    refetchInterval: 2000,
  });
  // A choice lasts until a newer run arrives.
  const [chosen, setChosen] = useState<{ id: number; newest: number }>();
  if (id === undefined) return NONE;
  return (
    <Loaded query={runs} what="the runs">
      {(items) => {
        const newest = items[0]?.id;
        if (newest === undefined) return NONE;
        const shown = chosen?.newest === newest ? chosen.id : newest;
        return (
          <div className="flex min-h-0 grow">
            <ul aria-label="Runs" className="w-48 shrink-0 overflow-y-auto border-r p-1.5">
              {items.map((run) => (
                <li key={run.id}>
                  <button
                    type="button"
                    aria-pressed={run.id === shown}
                    className={cx(
                      "flex w-full flex-col gap-1 rounded-md px-2 py-1.5 text-sm text-muted -outline-offset-2",
                      run.id === shown ? "bg-hover" : "hover:bg-hover",
                    )}
                    onClick={() => setChosen({ id: run.id, newest })}
                  >
                    <span className="flex items-center justify-between tabular-nums">
                      <RunStatus status={run.status} />
                      {run.started_at &&
                        run.finished_at &&
                        formatDuration(Date.parse(run.finished_at) - Date.parse(run.started_at))}
                    </span>
                    <span className="truncate text-left">
                      {run.actor ?? "Command line"} · <When time={run.created_at} />
                    </span>
                  </button>
                </li>
              ))}
            </ul>
            <Detail id={shown}>{children}</Detail>
          </div>
        );
      }}
    </Loaded>
  );
}
