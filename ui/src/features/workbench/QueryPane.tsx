/** One tab's editor and result. It stays mounted while another tab is shown, which keeps its undo history. */

import { Gauge, ListTree, Play, Sparkles, Square, WandSparkles } from "lucide-react";
import { lazy, type RefObject, useEffect, useImperativeHandle, useRef, useState } from "react";
import { useSession } from "@/api/session";
import type { TableSchema } from "@/api/types";
import { viewedUser } from "@/api/viewAs";
import { useCommands } from "@/commands/registry";
import { Button } from "@/components/Button";
import { Select } from "@/components/Select";
import { Splitter } from "@/components/Splitter";
import { Boundary } from "@/components/States";
import { toastError } from "@/components/Toasts";
import { errorSpan, lineAndColumn } from "@/editor/position";
import { type EditorHandle, SqlEditor } from "@/editor/SqlEditor";
import { formatCount } from "@/lib/format";
import { useLatest } from "@/lib/hooks";
import { useSaved, useStore } from "@/lib/store";
import { ConnectionPicker } from "./ConnectionPicker";
import { findConnection, useRemoteTables } from "./direct";
import { type Draft, toRun } from "./drafts";
import { ExportProgress } from "./ExportMenu";
import { ResultPanel } from "./ResultPanel";
import { runOf } from "./runs";

const AskPanel = lazy(() => import("@/features/assistant/AskPanel"));

const LIMITS = [1000, 10_000, 100_000, 1_000_000].map((value) => ({ value, label: `${formatCount(value)} rows` }));

interface QueryPaneProps {
  draft: Draft;
  active: boolean;
  tables: TableSchema[] | undefined;
  /** Given to the active pane alone, so that the tree can write into its editor. */
  editorRef: RefObject<EditorHandle | null> | undefined;
  onChange(change: Partial<Draft>): void;
}

export function QueryPane({ draft, active, tables, editorRef, onChange }: QueryPaneProps) {
  const editor = useRef<EditorHandle>(null);
  const run = runOf(draft.id);
  const { query, runId, sorting, counting } = useStore(run.state);
  const timeZone = useSession().time_zone;
  const [height, setHeight] = useSaved("editor-height", 240);
  const [limit, setLimit] = useSaved("row-limit", 10_000);
  const [hasSelection, setHasSelection] = useState(false);
  const [error, setError] = useState<{ offset: number; line: number; column: number }>();
  // Once opened it stays mounted, which keeps its conversation.
  const [asking, setAsking] = useState<boolean>();
  const text = useLatest(draft.sql);
  const running = query.status === "running" || sorting !== undefined || counting;
  const direct = draft.connection !== undefined;
  const remote = useRemoteTables(draft.connection);
  const blank = draft.sql.trim() === "";
  useImperativeHandle(editorRef, () => editor.current as EditorHandle, []);

  async function start(explain?: "EXPLAIN" | "EXPLAIN ANALYZE") {
    if (!editor.current) return;
    const { sql, from } = editor.current.takeStatement();
    const whole = text.current;
    const prefix = explain && !/^\s*explain\b/i.test(sql) ? `${explain}\n` : "";
    editor.current.markError(null);
    setError(undefined);
    const connection =
      draft.connection === undefined ? undefined : await findConnection(draft.connection).catch(toastError);
    if (direct && !connection) return;
    const outcome = await run.run({ sql: prefix + sql, connection: connection || undefined, limit, timeZone });
    // After an edit, the error's place no longer means anything.
    if (outcome?.status !== "failed" || !outcome.problem.line || text.current !== whole) return;
    const line = Math.max(1, outcome.problem.line - (prefix ? 1 : 0));
    const span = errorSpan(sql, line, outcome.problem.column ?? 1);
    editor.current?.markError({ from: from + span.from, to: from + span.to });
    setError({ offset: from + span.from, ...lineAndColumn(whole, from + span.from) });
  }

  async function format() {
    const { formatSql } = await import("@/editor/format");
    if (!editor.current) return;
    const { sql, from } = editor.current.takeStatement();
    // The space around a selection may be what ends a comment.
    const start = from + sql.length - sql.trimStart().length;
    editor.current.replace({ from: start, to: start + sql.trim().length }, formatSql(sql.trim()));
  }
  function adopt(sql: string, andRun: boolean) {
    editor.current?.replace({ from: 0, to: text.current.length }, sql);
    editor.current?.goTo(sql.length);
    if (andRun) void start();
  }
  const tidy = () => void format().catch(toastError);
  const analyze = () => void start("EXPLAIN ANALYZE");

  useEffect(() => {
    if (active) editor.current?.focus();
  }, [active]);
  useEffect(() => {
    if (!active || !toRun.has(draft.id)) return;
    const timer = setTimeout(() => toRun.delete(draft.id) && start());
    return () => clearTimeout(timer);
  });

  const group = "Workbench";
  useCommands(
    active
      ? [
          {
            group,
            title: "Run the selection or all",
            icon: Play,
            keys: "mod+enter",
            disabled: blank,
            run: () => void start(),
          },
          {
            group,
            title: "Explain the query",
            icon: ListTree,
            keys: "mod+shift+enter",
            disabled: blank || direct,
            run: () => void start("EXPLAIN"),
          },
          { group, title: "Run and time each step of the plan", icon: Gauge, disabled: blank || direct, run: analyze },
          {
            group,
            title: "Format the SQL",
            icon: WandSparkles,
            keys: "mod+shift+f",
            disabled: blank || direct,
            run: tidy,
          },
          {
            group,
            title: "Ask in English",
            icon: Sparkles,
            keys: "mod+shift+e",
            disabled: !!viewedUser,
            run: () => setAsking(!asking),
          },
          { group, title: "Cancel the query", icon: Square, keys: "mod+.", disabled: !running, run: run.cancel },
          { group, title: "Complete a name", keys: "ctrl+space" },
          { group, title: "Leave the editor", keys: "escape tab" },
        ]
      : [],
  );

  const errorPlace = error && (
    <button type="button" className="link w-fit" onClick={() => editor.current?.goTo(error.offset)}>
      Go to line {error.line}, column {error.column}
    </button>
  );

  return (
    <div hidden={!active} className="flex min-h-0 grow bg-surface">
      <div className="flex min-w-0 grow basis-0 flex-col">
        <div className="flex max-h-[70%] shrink-0 flex-col" style={{ height }}>
          <SqlEditor
            ref={editor}
            label="SQL"
            value={draft.sql}
            tables={direct ? remote.tables : tables}
            direct={direct}
            onChange={(sql) => onChange({ sql })}
            onSelect={setHasSelection}
          />
          <div className="flex h-11 shrink-0 items-center gap-1 overflow-x-auto px-3 [scrollbar-width:none]">
            <Button variant="primary" icon={Play} className="mr-1" disabled={blank} onClick={() => void start()}>
              {hasSelection ? "Run selection" : "Run"}
            </Button>
            <ConnectionPicker draft={draft} onChange={(connection) => onChange({ connection })} />
            {!viewedUser && (
              <Button
                variant="ghost"
                icon={Sparkles}
                aria-expanded={!!asking}
                className="text-accent!"
                onClick={() => setAsking(!asking)}
              >
                Ask
              </Button>
            )}
            {/* These know only Tarn's own dialect. */}
            {!direct && (
              <>
                {" "}
                <Button variant="ghost" icon={ListTree} disabled={blank} onClick={() => void start("EXPLAIN")}>
                  Explain
                </Button>
                <Button
                  variant="ghost"
                  icon={Gauge}
                  title="Run it, and time each step of the plan"
                  disabled={blank}
                  onClick={analyze}
                >
                  Analyze
                </Button>
                <Button variant="ghost" icon={WandSparkles} disabled={blank} onClick={tidy}>
                  Format
                </Button>
              </>
            )}
            {running && (
              <Button icon={Square} className="animate-appear" onClick={run.cancel}>
                Cancel
              </Button>
            )}
            <Select
              inlineLabel
              className="ml-auto"
              label="Show up to"
              value={limit}
              options={LIMITS}
              onChange={setLimit}
            />
          </div>
        </div>
        <Splitter
          label="Editor height"
          orientation="horizontal"
          size={height}
          min={110}
          max={Math.round(innerHeight * 0.6)}
          onResize={setHeight}
        />
        <section aria-label="Query result" className="flex min-h-0 grow basis-0 flex-col">
          <Boundary key={runId} what="the result">
            <ResultPanel draft={draft} run={run} active={active} errorPlace={errorPlace} onChange={onChange} />
          </Boundary>
          <ExportProgress run={run} />
        </section>
      </div>
      {asking !== undefined && (
        <aside hidden={!asking} aria-label="Ask in English" className="flex w-88 shrink-0 flex-col border-l">
          <Boundary what="Ask">
            <AskPanel
              sql={draft.sql}
              error={query.status === "failed" ? query.problem.message : undefined}
              connection={async () =>
                draft.connection === undefined ? undefined : (await findConnection(draft.connection)).name
              }
              onUse={adopt}
              onClose={() => setAsking(false)}
            />
          </Boundary>
        </aside>
      )}
    </div>
  );
}
