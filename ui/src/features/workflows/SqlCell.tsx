/** One SQL cell and its last result. Running it runs all that it reads, from the draft as it stands. */

import { useMutation } from "@tanstack/react-query";
import { Download, Play, Sparkles, Square } from "lucide-react";
import { lazy, type ReactNode, useEffect, useRef, useState } from "react";
import { api, ok } from "@/api/client";
import { ApiError, type Problem, toProblem } from "@/api/errors";
import { useSession } from "@/api/session";
import { useCommands } from "@/commands/registry";
import { Button } from "@/components/Button";
import { Menu } from "@/components/Menu";
import { Badge, ErrorNotice } from "@/components/Notice";
import { Boundary } from "@/components/States";
import type { SqlTable } from "@/editor/completion";
import { errorSpan } from "@/editor/position";
import { type EditorHandle, SqlEditor } from "@/editor/SqlEditor";
import { Grid } from "@/grid/Grid";
import { formatDuration } from "@/lib/format";
import { useLatest } from "@/lib/hooks";
import { ExportItems } from "@/results/ExportItems";
import { RowCount } from "@/results/RowCount";
import { AS_ARROW, rowsOf } from "@/results/server";
import type { Arguments, Report, Workflow } from "./model";

const AskPanel = lazy(() => import("@/features/assistant/AskPanel"));

const SHOWN_ROWS = 10_000;

export interface CellRequest {
  definition: Workflow;
  query: string;
  cell: number;
  parameters: Arguments;
}

interface SqlCellProps {
  label: string;
  sql: string;
  request: CellRequest;
  tables: SqlTable[];
  parameters: string[];
  direct: boolean;
  readOnly: boolean;
  /** Ctrl/Cmd+Enter runs it. */
  active: boolean;
  /** What validation found wrong with this very text. */
  problem: Problem | undefined;
  header: ReactNode;
  actions: ReactNode;
  onChange(sql: string): void;
  onColumns(columns: Report["columns"]): void;
}

export function SqlCell({
  label,
  sql,
  request,
  active,
  problem,
  header,
  actions,
  onColumns,
  ...editing
}: SqlCellProps) {
  const editor = useRef<EditorHandle>(null);
  const stop = useRef<AbortController>(null);
  const timeZone = useSession().time_zone;
  const run = useMutation({
    mutationFn(body: CellRequest) {
      stop.current?.abort();
      stop.current = new AbortController();
      return rowsOf(
        api.POST("/workflows/query", {
          body: { ...body, limit: SHOWN_ROWS },
          ...AS_ARROW,
          signal: stop.current.signal,
        }),
        timeZone,
      );
    },
    onSuccess: ({ table }) => onColumns(table.columns.map(({ name, sqlType }) => ({ name, type: sqlType }))),
    gcTime: 0,
  });
  useEffect(() => () => stop.current?.abort(), []);
  const start = () => {
    editor.current?.takeStatement();
    if (sql.trim()) run.mutate(request);
  };
  const cancel = () => {
    stop.current?.abort();
    run.reset();
  };
  useCommands(active ? [{ group: "Workflow", title: "Run the cell", icon: Play, keys: "mod+enter", run: start }] : []);

  const [asking, setAsking] = useState(false);
  // The cell runs from the draft, which has new SQL only after the next render.
  const [toRun, setToRun] = useState<string>();
  useEffect(() => {
    if (toRun !== sql) return;
    setToRun(undefined);
    start();
  });

  const text = useLatest(sql);
  useEffect(() => {
    editor.current?.markError(problem?.line ? errorSpan(text.current, problem.line, problem.column ?? 1) : null);
  }, [problem, text]);

  const inputs = ({ definition, query, parameters }: CellRequest) =>
    JSON.stringify([
      definition.queries
        ?.slice(0, definition.queries.findIndex(({ name }) => name === query) + 1)
        .map(({ sql, cells, connection }) => [sql, cells, connection]),
      definition.parameters,
      parameters,
    ]);
  const outdated = run.variables && inputs(run.variables) !== inputs(request);
  const error = run.isError && !outdated ? toProblem(run.error) : sql.trim() && problem;
  const { data: result, variables: ran } = run;
  return (
    <>
      <div className="flex h-9 items-center gap-1 border-b border-line-soft pr-1 pl-2">
        {header}
        {!editing.readOnly && (
          <Button
            variant="ghost"
            icon={Sparkles}
            aria-label={`Ask for ${label}`}
            aria-expanded={asking}
            onClick={() => setAsking(!asking)}
          >
            Ask
          </Button>
        )}
        {run.isPending && (
          <Button variant="ghost" icon={Square} className="animate-appear" onClick={cancel}>
            Cancel
          </Button>
        )}
        <Button
          variant="ghost"
          icon={Play}
          aria-label={`Run ${label}`}
          className="text-accent!"
          busy={run.isPending}
          disabled={!sql.trim()}
          onClick={start}
        >
          Run
        </Button>
        {actions}
      </div>
      <div className="[&_.cm-content]:min-h-21!">
        <SqlEditor ref={editor} shape="cell" label={`SQL of ${label}`} value={sql} {...editing} />
      </div>
      {error && (
        <div className="p-2 pt-0">
          <ErrorNotice error={new ApiError(error)} />
        </div>
      )}
      {asking && (
        <div className="flex h-96 flex-col border-t">
          <Boundary what="Ask">
            <AskPanel
              sql={sql}
              error={error ? error.message : undefined}
              connection={async () =>
                request.definition.queries?.find(({ name }) => name === request.query)?.connection ?? undefined
              }
              onUse={(written, andRun) => {
                editing.onChange(written);
                if (andRun) setToRun(written);
              }}
              onClose={() => setAsking(false)}
            />
          </Boundary>
        </div>
      )}
      {result && ran && (
        <div className="flex border-t" style={{ height: Math.min(result.table.rowCount || 4, 9) * 28 + 80 }}>
          <Grid
            label={`Result of ${label}`}
            table={result.table}
            capped={result.truncated}
            emptyText="The query ran and found no rows."
            status={
              <>
                <RowCount result={result} />
                <span>{formatDuration(result.elapsedMs)}</span>
                {outdated && <Badge tone="warning">Changed since it ran</Badge>}
              </>
            }
            actions={
              <Menu
                trigger={
                  <Button variant="ghost" icon={Download}>
                    Export
                  </Button>
                }
              >
                <ExportItems
                  name={ran.query}
                  fetchFile={(format, signal) =>
                    ok(api.POST("/workflows/export", { body: { ...ran, format }, parseAs: "blob", signal }))
                  }
                />
              </Menu>
            }
          />
        </div>
      )}
    </>
  );
}
