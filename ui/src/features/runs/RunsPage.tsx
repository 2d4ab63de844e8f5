/** Everything slow that Tarn has done or is doing, and one run in detail. */

import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import { Activity, X } from "lucide-react";
import { ApiError } from "@/api/errors";
import { isActive, RUNS_PER_PAGE, runsQuery, useRun } from "@/api/runs";
import type { Run } from "@/api/types";
import { buttonClass, IconButton } from "@/components/Button";
import { Clipped, List, type ListColumn, ROW_TARGET } from "@/components/List";
import { ErrorNotice } from "@/components/Notice";
import { Card, Page } from "@/components/Page";
import { Progress } from "@/components/Progress";
import { Empty, Loaded } from "@/components/States";
import { Tabs } from "@/components/Tabs";
import { When } from "@/components/When";
import { ScheduleList } from "@/features/schedules/ScheduleList";
import { formatDuration } from "@/lib/format";
import { RejectsLink, RunProgress, RunStatus } from "./parts";

function duration({ started_at, finished_at }: Run): string {
  return started_at
    ? formatDuration((finished_at ? Date.parse(finished_at) : Date.now()) - Date.parse(started_at))
    : "";
}

const actor = (run: Run) => run.actor ?? "Command line";

function result(run: Run) {
  if (run.status === "running") return <Progress label={run.title} value={run.progress} />;
  return <span className="truncate">{run.error?.message ?? run.outcome?.summary}</span>;
}

const COLUMNS: ListColumn<Run>[] = [
  { title: "Status", width: "96px", cell: (run) => <RunStatus status={run.status} error={run.error} /> },
  {
    title: "Run",
    width: "minmax(0,2fr)",
    cell: (run) => (
      <Link to="/runs" search={(search) => ({ ...search, run: run.id })} className={ROW_TARGET}>
        {run.title}
      </Link>
    ),
  },
  { title: "Result", width: "minmax(0,3fr)", cell: result },
  { title: "By", width: "110px", cell: (run) => <Clipped>{actor(run)}</Clipped> },
  { title: "Started", width: "110px", cell: (run) => <When time={run.started_at ?? run.created_at} /> },
  { title: "Took", width: "80px", right: true, cell: duration },
];

function Detail({ run }: { run: Run }) {
  const datasetId = run.outcome?.dataset_id;
  return (
    <div className="flex min-h-0 grow flex-col gap-3 overflow-y-auto p-4">
      <h2 className="pr-8 text-lg font-semibold wrap-anywhere">{run.title}</h2>
      <div className="flex flex-wrap items-center gap-x-3 text-muted">
        <RunStatus status={run.status} error={run.error} />
        <span>{actor(run)}</span>
        <When time={run.started_at ?? run.created_at} />
        <span>{duration(run)}</span>
      </div>
      {isActive(run) && <RunProgress run={run} />}
      {run.status === "failed" && run.error && <ErrorNotice error={new ApiError(run.error)} />}
      {run.outcome && <p className="wrap-anywhere">{run.outcome.summary}</p>}
      <RejectsLink run={run} />
      {datasetId != null && (
        <Link to="/data/$id" params={{ id: datasetId }} className="link w-fit">
          Open the table
        </Link>
      )}
      <h3 className="mt-1 -mb-1.5 text-sm font-medium text-faint">Log</h3>
      <pre className="rounded-lg border bg-canvas p-3 font-mono text-sm whitespace-pre-wrap wrap-anywhere text-muted">
        {run.log.join("\n") || "Nothing was logged."}
      </pre>
    </div>
  );
}

const TABS = [
  { value: "runs", label: "History" },
  { value: "schedules", label: "Schedules" },
] as const;

export function RunsPage() {
  const navigate = useNavigate();
  const { tab, run: shownId, before } = useSearch({ from: "/app/runs" });
  // Commands and other users start runs too, so this page keeps asking.
  const runs = useQuery({ ...runsQuery(before), staleTime: 0, refetchInterval: 2000 });
  const shown = useRun(shownId);
  const columns = shownId === undefined ? COLUMNS : COLUMNS.filter(({ title }) => title !== "Result");
  const oldest = runs.data?.[RUNS_PER_PAGE - 1]?.id;
  const scheduled = tab === "schedules";
  const paging = (
    <>
      {before !== undefined && (
        <Link to="/runs" className={buttonClass()}>
          Newest
        </Link>
      )}
      {oldest !== undefined && (
        <Link to="/runs" search={{ before: oldest }} className={buttonClass()}>
          Older
        </Link>
      )}
    </>
  );
  return (
    <Page title="Runs" summary="Imports and other slow work, and what is due next." actions={!scheduled && paging}>
      <Tabs
        label="Runs"
        value={scheduled ? "schedules" : "runs"}
        tabs={TABS}
        onChange={(tab) => void navigate({ to: "/runs", search: tab === "runs" ? {} : { tab }, replace: true })}
      >
        {scheduled ? (
          <Card>
            <ScheduleList />
          </Card>
        ) : (
          <div className="flex min-h-0 grow gap-3">
            <Card>
              <Loaded query={runs} what="the runs">
                {(items) =>
                  items.length === 0 ? (
                    <Empty icon={Activity} title={before === undefined ? "Nothing has run yet" : "No older runs"}>
                      Each import is listed here with its progress and its outcome.
                    </Empty>
                  ) : (
                    <List
                      label="Runs"
                      items={items}
                      columns={columns}
                      itemKey={(run) => run.id}
                      selected={(run) => run.id === shownId}
                    />
                  )
                }
              </Loaded>
            </Card>
            {shownId !== undefined && (
              <aside aria-label="Run" className="relative flex w-105 shrink-0 flex-col rounded-lg border bg-surface">
                <IconButton
                  icon={X}
                  label="Close"
                  className="absolute top-3 right-3"
                  onClick={() => void navigate({ to: "/runs", search: { before } })}
                />
                <Loaded query={shown} what="the run">
                  {(run) => <Detail key={run.id} run={run} />}
                </Loaded>
              </aside>
            )}
          </div>
        )}
      </Tabs>
    </Page>
  );
}
