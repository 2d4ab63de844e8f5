/** What became of the last run. */

import { Ban, Copy, SquareTerminal } from "lucide-react";
import { lazy, type ReactNode } from "react";
import { Button } from "@/components/Button";
import { Segmented } from "@/components/Field";
import { Keys } from "@/components/Keys";
import { Notice } from "@/components/Notice";
import { Boundary, Empty, Spinner } from "@/components/States";
import { copyText } from "@/components/Toasts";
import type { EngineResult } from "@/engine/run";
import { Grid } from "@/grid/Grid";
import { formatDuration, plural } from "@/lib/format";
import { useNow } from "@/lib/hooks";
import { useStore } from "@/lib/store";
import { ResultNotes } from "@/results/ResultNotes";
import { RowCount } from "@/results/RowCount";
import { AddQuery } from "./AddQuery";
import { DirectResult } from "./DirectResult";
import type { Draft } from "./drafts";
import { EngineMenu } from "./EngineMenu";
import { ExportMenu } from "./ExportMenu";
import type { TabRun } from "./runs";

const ResultChart = lazy(() => import("./ResultChart"));

const VIEWS = [
  { value: "table", label: "Table" },
  { value: "chart", label: "Chart" },
] as const;

function Running({ startedAt }: { startedAt: number }) {
  const seconds = Math.max(0, useNow(100) - startedAt) / 1000;
  return (
    <div className="m-auto flex animate-appear items-center gap-2 text-muted">
      <Spinner className="size-4" />
      <span role="status">Running</span>
      <span className="w-14 text-faint tabular-nums">{seconds.toFixed(1)} s</span>
    </div>
  );
}

interface ResultPanelProps {
  draft: Draft;
  run: TabRun;
  active: boolean;
  /** Leads to the spot in the editor that a failure points at. */
  errorPlace: ReactNode;
  onChange(change: Partial<Draft>): void;
}

function Plan({ result: { table, elapsedMs } }: { result: EngineResult }) {
  const text = Array.from({ length: table.rowCount }, (_, row) => table.columns.at(-1)?.text(row)).join("\n");
  return (
    <>
      <section aria-label="Query plan" className="min-h-0 grow overflow-auto p-4 -outline-offset-2">
        <pre className="font-drawing text-sm leading-[1.15]">{text}</pre>
      </section>
      <div className="flex h-9 shrink-0 items-center justify-between border-t pr-1 pl-3 text-muted">
        The server's plan · {formatDuration(elapsedMs)}
        <Button variant="ghost" icon={Copy} onClick={() => copyText(text, "the plan")}>
          Copy plan
        </Button>
      </div>
    </>
  );
}

function Rows({
  draft,
  run,
  active,
  onChange,
  result,
  body,
}: ResultPanelProps & { result: EngineResult; body: string }) {
  const { runId, request, sorted, sorting } = useStore(run.state);
  const shown = sorted?.result ?? result;
  const view = draft.view ?? "table";
  const status = (
    <>
      <RowCount result={shown} />
      <span>{plural(shown.table.columns.length, "column")}</span>
      <span>{formatDuration(shown.elapsedMs)}</span>
    </>
  );
  return (
    <>
      <div className="flex h-10 shrink-0 items-center gap-1 border-b pr-1 pl-3">
        <Segmented label="View" value={view} options={VIEWS} onChange={(view) => onChange({ view })} />
        <span className="flex min-w-0 grow items-center gap-2 px-2 whitespace-nowrap text-muted">
          {view === "chart" && result.totalRows !== null && (
            <span className="truncate">{plural(result.totalRows, "row")}</span>
          )}
          {sorting && (
            <span className="flex animate-appear items-center gap-2">
              <Spinner /> Sorting every row
            </span>
          )}
        </span>
        <EngineMenu result={shown} />
        {active && request && <AddQuery draft={draft} sql={request.sql} />}
        {active && <ExportMenu run={run} name={draft.title} rows={shown.totalRows} />}
      </div>
      <ResultNotes table={result.table} />
      <Boundary key={view} what={`the ${view}`}>
        {view === "chart" ? (
          <ResultChart
            draft={draft}
            runId={runId}
            result={result}
            body={body}
            onChange={(chart) => onChange({ chart })}
          />
        ) : (
          <Grid
            label="Result"
            table={shown.table}
            status={status}
            emptyText="The query ran and found no rows."
            capped={shown.truncated}
            sort={sorting ?? sorted?.sort}
            onSort={(sort) => void run.sort(sort)}
          />
        )}
      </Boundary>
    </>
  );
}

export function ResultPanel(props: ResultPanelProps) {
  const { query: state, request } = useStore(props.run.state);
  switch (state.status) {
    case "idle":
      return (
        <Empty icon={SquareTerminal} title="Results appear here">
          <Keys keys="mod+enter" /> runs the selection, or everything.
        </Empty>
      );
    case "running":
      return <Running startedAt={state.startedAt} />;
    case "cancelled":
      return (
        <Empty icon={Ban} title="Query cancelled">
          It was stopped before it gave a result.
        </Empty>
      );
    case "failed":
      return (
        <div className="overflow-auto p-3">
          <Notice tone="danger" title="The query failed">
            <p className="font-mono text-sm whitespace-pre-wrap text-ink">{state.problem.message}</p>
            {state.problem.hint && <p className="whitespace-pre-wrap">{state.problem.hint}</p>}
            {props.errorPlace}
          </Notice>
        </div>
      );
    case "done": {
      const { result } = state;
      if (request?.connection)
        return <DirectResult title={props.draft.title} run={props.run} active={props.active} result={result} />;
      return result.body === null ? <Plan result={result} /> : <Rows {...props} result={result} body={result.body} />;
    }
  }
}
