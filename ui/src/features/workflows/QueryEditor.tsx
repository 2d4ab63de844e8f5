/** One query of a workflow: where it runs, and its cells. The last SQL cell is its result. */

import { useQuery } from "@tanstack/react-query";
import {
  ArrowDown,
  ArrowUp,
  Database,
  Ellipsis,
  Eye,
  FileText,
  Pencil,
  Plug,
  SquareTerminal,
  Trash2,
} from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { api, ok } from "@/api/client";
import { useConnections } from "@/api/connections";
import { schemaQuery } from "@/api/datasets";
import { ApiError } from "@/api/errors";
import { Button, IconButton } from "@/components/Button";
import { Group, Input, LabelledInput, SettledInput } from "@/components/Form";
import { Markdown } from "@/components/Markdown";
import { Menu, MenuItem } from "@/components/Menu";
import { Badge, ErrorNotice } from "@/components/Notice";
import { Select } from "@/components/Select";
import { toastError } from "@/components/Toasts";
import type { Draft } from "@/features/saved/draft";
import { useRemoteTables } from "@/features/workbench/direct";
import { cx } from "@/lib/cx";
import { useLatest } from "@/lib/hooks";
import { moveItem, unusedName } from "@/lib/lists";
import { type Arguments, asTable, type Cell, cellsOf, type Query, type Report, withCells } from "./model";
import { ColumnChips } from "./Reports";
import { SqlCell } from "./SqlCell";

interface QueryEditorProps {
  draft: Draft<"workflow">;
  query: Query;
  at: number;
  values: Arguments;
  /** The last that came, and whether they are of the draft as it stands. */
  reports: Report[] | undefined;
  current: boolean;
}

const ON_DUCKDB = "";

function Settings({ draft, query, set }: QueryEditorProps & { set(change: Partial<Query>): void }) {
  const latest = useLatest(draft);
  const connections = useConnections(["database"]).data;
  const { sources } = draft.definition;
  const offered = sources?.length ? sources : (connections?.map(({ name }) => name) ?? []);
  const places = [...new Set([...offered, ...(query.connection ? [query.connection] : [])])];
  async function rename(to: string) {
    const { definition } = draft;
    const renamed = await ok(api.POST("/workflows/rename", { body: { definition, from: query.name, to } }));
    // Text that was typed meanwhile must not be replaced by the answer.
    if (latest.current.definition.queries === definition.queries) latest.current.change({ queries: renamed.queries });
    else throw new Error(`${query.name} was not renamed, as the workflow changed meanwhile. Try again.`);
  }
  return (
    <fieldset disabled={!draft.editable} className="grid min-w-0 grid-cols-4 gap-3">
      <Group title="Query name">
        <SettledInput
          label="Query name"
          className="font-mono font-medium"
          value={query.name}
          onChange={(name) => void rename(name.trim()).catch(toastError)}
        />
      </Group>
      <Group title="Runs on">
        <Select
          label="Runs on"
          value={query.connection ?? ON_DUCKDB}
          options={[
            { value: ON_DUCKDB, label: "DuckDB", icon: Database, detail: "Any table" },
            ...places.map((name) => ({ value: name, label: name, icon: Plug, detail: "In its own dialect" })),
          ]}
          onChange={(connection) => set({ connection: connection || undefined })}
        />
      </Group>
      <LabelledInput
        label="Query folder"
        placeholder="None"
        value={query.folder}
        onChange={(folder) => set({ folder: folder || undefined })}
      />
      <LabelledInput
        label="Save the result as"
        placeholder="No table"
        value={query.save_as}
        onChange={(name) => set({ save_as: name || undefined })}
      />
    </fieldset>
  );
}

function Note({
  text,
  editable,
  actions,
  onChange,
}: {
  text: string;
  editable: boolean;
  actions: ReactNode;
  onChange(text: string): void;
}) {
  const [editing, setEditing] = useState(editable && text === "");
  return (
    <div className="flex items-start gap-1 py-1 pr-1 pl-3">
      {editing ? (
        <textarea
          aria-label="Markdown"
          placeholder="Notes, in Markdown"
          className="field-sizing-content my-1 min-h-16 grow resize-none font-mono outline-none placeholder:text-faint"
          value={text}
          onChange={(event) => onChange(event.target.value)}
        />
      ) : (
        <Markdown text={text} className="grow py-1" />
      )}
      {editable && (
        <IconButton
          icon={editing ? Eye : Pencil}
          label={editing ? "Show the note" : "Edit the note"}
          onClick={() => setEditing(!editing)}
        />
      )}
      {actions}
    </div>
  );
}

export function QueryEditor(props: QueryEditorProps) {
  const { draft, query, at, values, reports, current } = props;
  const { definition, editable } = draft;
  const cells = cellsOf(query);
  const last = cells.findLastIndex(({ sql }) => sql != null);
  const [focused, setFocused] = useState<number>();
  // Moving or removing a cell starts all afresh, so that no result stays under another cell.
  const [round, setRound] = useState(0);
  const [learnt, setLearnt] = useState<Record<string, Report["columns"]>>({});
  const edit = (next: (query: Query) => Query) =>
    draft.change(({ queries = [] }) => ({ queries: queries.map((it, place) => (place === at ? next(it) : it)) }));
  const setCell = (place: number, change: Cell) =>
    edit((it) => withCells(it, cellsOf(it).with(place, { ...cellsOf(it)[place], ...change })));
  const rearrange = (next: Cell[]) => {
    edit((it) => withCells(it, next));
    setRound(round + 1);
  };
  function addSql() {
    // The cell that was the result needs a name, for the new one to read it by.
    const name =
      cells[last]?.name ||
      unusedName(
        `cell_${last + 1}`,
        cells.map((cell) => cell.name),
      );
    const named = cells.map((cell, place) => (place === last ? { ...cell, name } : cell));
    edit((it) => withCells(it, [...named, { sql: last < 0 ? "" : `SELECT *\nFROM ${name}` }]));
  }

  const schema = useQuery(schemaQuery).data;
  const remote = useRemoteTables(
    useConnections(["database"]).data?.find(({ name }) => name === query.connection)?.id,
  ).tables;
  const names = JSON.stringify([
    definition.queries?.slice(0, at).map(({ name }) => name) ?? [],
    cells.map(({ name }) => name ?? ""),
  ]);
  const tablesByCell = useMemo(() => {
    const [earlier, own] = JSON.parse(names) as [string[], string[]];
    const known = [
      ...(remote ?? []),
      ...(schema ?? []),
      ...earlier.map((name) => asTable(name, reports?.find((it) => it.name === name)?.columns)),
    ];
    return own.map((_, place) => [
      ...known,
      ...own.slice(0, place).flatMap((name) => (name ? asTable(name, learnt[name]) : [])),
    ]);
  }, [names, schema, remote, reports, learnt]);
  const parameters = useMemo(() => definition.parameters?.map(({ name }) => name) ?? [], [definition.parameters]);
  const report = current ? reports?.find(({ name }) => name === query.name) : undefined;
  const faulty =
    report?.error && report.status === "failed" ? (report.cell ?? (cells.length === 1 ? 0 : undefined)) : undefined;
  const active = focused !== undefined && cells[focused]?.sql != null ? focused : last;

  return (
    <div className="flex flex-col gap-3">
      <Settings {...props} set={(change) => edit((it) => ({ ...it, ...change }))} />
      {report?.error && faulty === undefined && <ErrorNotice error={new ApiError(report.error)} />}
      {cells.map((cell, place) => {
        const label = `cell ${place + 1}`;
        const actions = editable && cells.length > 1 && (
          <Menu trigger={<IconButton icon={Ellipsis} label={`Actions for ${label}`} />}>
            {place > 0 && (
              <MenuItem icon={ArrowUp} onClick={() => rearrange(moveItem(cells, place, place - 1))}>
                Move up
              </MenuItem>
            )}
            {place < cells.length - 1 && (
              <MenuItem icon={ArrowDown} onClick={() => rearrange(moveItem(cells, place, place + 1))}>
                Move down
              </MenuItem>
            )}
            <MenuItem danger icon={Trash2} onClick={() => rearrange(cells.toSpliced(place, 1))}>
              Remove the cell
            </MenuItem>
          </Menu>
        );
        const header = (
          <div className="flex min-w-0 grow items-center gap-2">
            {place === last && <Badge tone="accent">Result</Badge>}
            {(place !== last || cell.name) && (
              <Input
                label={`Name of ${label}`}
                placeholder="Name it, to read it below"
                readOnly={!editable}
                className="h-6! w-56 font-mono text-sm not-hover:not-focus:border-transparent not-hover:shadow-none"
                value={cell.name}
                onChange={(name) => setCell(place, { name: name || undefined })}
              />
            )}
          </div>
        );
        return (
          <section
            // biome-ignore lint/suspicious/noArrayIndexKey: cells have no identity but their place
            key={`${round} ${place}`}
            aria-label={`Cell ${place + 1}`}
            className={cx(
              "overflow-hidden rounded-lg border focus-within:border-line-strong",
              cell.sql != null && "bg-surface shadow-control",
            )}
            onFocus={() => setFocused(place)}
          >
            {cell.sql == null ? (
              <Note
                text={cell.markdown ?? ""}
                editable={editable}
                actions={actions}
                onChange={(markdown) => setCell(place, { markdown })}
              />
            ) : (
              <SqlCell
                label={label}
                sql={cell.sql}
                request={{ definition, query: query.name, cell: place, parameters: values }}
                tables={tablesByCell[place] ?? []}
                parameters={parameters}
                direct={!!query.connection}
                readOnly={!editable}
                active={place === active}
                problem={(place === faulty && report?.error) || undefined}
                header={header}
                actions={actions}
                onChange={(sql) => setCell(place, { sql })}
                onColumns={(columns) =>
                  cell.name && setLearnt((known) => ({ ...known, [cell.name as string]: columns }))
                }
              />
            )}
          </section>
        );
      })}
      <div className="flex items-start gap-2">
        {editable && (
          <>
            <Button icon={SquareTerminal} onClick={addSql}>
              Add SQL
            </Button>
            <Button icon={FileText} onClick={() => edit((it) => withCells(it, [...cells, { markdown: "" }]))}>
              Add a note
            </Button>
          </>
        )}
        {report?.columns && (
          <div className="ml-auto flex min-w-0 gap-2 pt-1 pl-6 text-sm text-muted">
            Gives <ColumnChips columns={report.columns} />
          </div>
        )}
      </div>
    </div>
  );
}
