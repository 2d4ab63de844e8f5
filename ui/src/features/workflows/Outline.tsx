/** A workflow's queries in the order that they run, its parameters, and its sources. */

import { useQuery } from "@tanstack/react-query";
import { ArrowDown, ArrowUp, Braces, ChevronRight, Ellipsis, Plus, Table2, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useConnections } from "@/api/connections";
import { schemaQuery } from "@/api/datasets";
import { useCommands } from "@/commands/registry";
import { IconButton } from "@/components/Button";
import { COLUMN_TYPES } from "@/components/columnTypes";
import { SearchField } from "@/components/Field";
import { Menu, MenuItem } from "@/components/Menu";
import { MultiSelect } from "@/components/Select";
import { Loaded } from "@/components/States";
import type { Draft } from "@/features/saved/draft";
import { cx } from "@/lib/cx";
import { formatCount } from "@/lib/format";
import { moveItem, unusedName } from "@/lib/lists";
import { matcher } from "@/lib/search";
import type { Report } from "./model";
import { PARAMETER_TYPES, ParameterDialog } from "./ParameterDialog";
import { StatusIcon } from "./Reports";

const ROW = "flex h-7 w-full min-w-0 items-center gap-2 rounded-md px-2 text-left -outline-offset-2";
const MOST_TABLES = 50;

function Part({ title, action, children }: { title: string; action?: ReactNode; children: ReactNode }) {
  return (
    <section aria-label={title} className="flex shrink-0 flex-col px-1.5 pb-2 not-first:border-t">
      <div className="flex h-9 items-center justify-between pl-2">
        <h2 className="text-sm font-medium text-faint">{title}</h2>
        {action}
      </div>
      {children}
    </section>
  );
}

interface OutlineProps {
  draft: Draft<"workflow">;
  chosen: number | undefined;
  reports: Report[] | undefined;
  onChoose(at: number): void;
}

function Queries({ draft: { definition, editable, change }, chosen, reports, onChoose }: OutlineProps) {
  const { queries = [] } = definition;
  const [closed, setClosed] = useState<string[]>([]);
  const [drag, setDrag] = useState<{ from: number; over?: number }>();
  function add() {
    const name = unusedName(
      `query_${queries.length + 1}`,
      queries.map((query) => query.name),
    );
    change({
      queries: [...queries, { name, sql: "", folder: queries.at(-1)?.folder, connection: queries.at(-1)?.connection }],
    });
    onChoose(queries.length);
  }
  function move(from: number, to: number) {
    if (!editable || !(to in queries) || from === to) return;
    change({ queries: moveItem(queries, from, to) });
    onChoose(to);
  }
  useCommands(
    editable
      ? [
          { group: "Workflow", title: "Add a query", icon: Plus, run: add },
          { group: "Workflow", title: "Move the query in the list", keys: "alt+arrows" },
        ]
      : [],
  );
  return (
    <Part title="Queries, in order" action={editable && <IconButton icon={Plus} label="Add a query" onClick={add} />}>
      <ol>
        {queries.map(({ name, folder, connection }, at) => {
          const hidden = !!folder && closed.includes(folder);
          return (
            <li key={name}>
              {folder && folder !== queries[at - 1]?.folder && (
                <button
                  type="button"
                  aria-expanded={!hidden}
                  className={cx(ROW, "gap-1! pl-1! font-medium text-muted hover:bg-hover")}
                  onClick={() => setClosed(hidden ? closed.filter((it) => it !== folder) : [...closed, folder])}
                >
                  <ChevronRight className={cx("text-faint", !hidden && "rotate-90")} />
                  <span className="truncate">{folder}</span>
                </button>
              )}
              {/* biome-ignore lint/a11y/noStaticElementInteractions: the menu and the keys move a query too */}
              <div
                hidden={hidden}
                className={cx(
                  "group flex items-center rounded-md",
                  folder && "ml-3.5",
                  at === chosen ? "bg-accent-soft" : "hover:bg-hover",
                  drag?.over === at &&
                    at !== drag.from &&
                    (at < drag.from ? "shadow-[0_-2px_var(--color-accent)]" : "shadow-[0_2px_var(--color-accent)]"),
                )}
                onDragOver={(event) => {
                  if (!drag) return;
                  event.preventDefault();
                  if (drag.over !== at) setDrag({ ...drag, over: at });
                }}
                onDrop={() => drag && move(drag.from, at)}
              >
                <button
                  type="button"
                  draggable={editable}
                  aria-current={at === chosen}
                  className={ROW}
                  onClick={() => onChoose(at)}
                  onDragStart={() => setDrag({ from: at })}
                  onDragEnd={() => setDrag(undefined)}
                  onKeyDown={(event) => {
                    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
                    if (!step) return;
                    event.preventDefault();
                    if (event.altKey) move(at, at + step);
                    else
                      event.currentTarget
                        .closest("ol")
                        ?.querySelectorAll<HTMLElement>("[aria-current]")
                        [at + step]?.focus();
                  }}
                >
                  <StatusIcon report={reports?.find((report) => report.name === name)} />
                  <span className={cx("grow truncate", at === chosen && "font-medium")}>{name}</span>
                  {connection && <span className="max-w-16 truncate text-xs text-muted">{connection}</span>}
                </button>
                {editable && queries.length > 1 && (
                  <Menu
                    trigger={
                      <IconButton
                        small
                        icon={Ellipsis}
                        label={`Actions for ${name}`}
                        className="mr-1 opacity-0 group-focus-within:opacity-100 group-hover:opacity-100 data-popup-open:opacity-100"
                      />
                    }
                  >
                    {at > 0 && (
                      <MenuItem icon={ArrowUp} onClick={() => move(at, at - 1)}>
                        Run earlier
                      </MenuItem>
                    )}
                    {at < queries.length - 1 && (
                      <MenuItem icon={ArrowDown} onClick={() => move(at, at + 1)}>
                        Run later
                      </MenuItem>
                    )}
                    <MenuItem danger icon={Trash2} onClick={() => change({ queries: queries.toSpliced(at, 1) })}>
                      Remove the query
                    </MenuItem>
                  </Menu>
                )}
              </div>
            </li>
          );
        })}
      </ol>
    </Part>
  );
}

function Parameters({ draft: { definition, editable, change } }: OutlineProps) {
  const { parameters = [] } = definition;
  const [editing, setEditing] = useState<number>();
  return (
    <Part
      title="Parameters"
      action={
        editable && <IconButton icon={Plus} label="Add a parameter" onClick={() => setEditing(parameters.length)} />
      }
    >
      {parameters.map(({ name, type }, at) => (
        <button
          key={name}
          type="button"
          disabled={!editable}
          className={cx(ROW, "enabled:hover:bg-hover")}
          onClick={() => setEditing(at)}
        >
          <Braces className="text-faint" />
          <span className="grow truncate">{name}</span>
          <span className="text-xs text-faint">{PARAMETER_TYPES.find(({ value }) => value === type)?.label}</span>
        </button>
      ))}
      {parameters.length === 0 && (
        <p className="px-2 text-sm text-faint">None. Add one, and write {"{{name}}"} in SQL.</p>
      )}
      {editing !== undefined && (
        <ParameterDialog
          noun="parameter"
          all={parameters}
          at={editing}
          onChange={(parameters) => change({ parameters })}
          onClose={() => setEditing(undefined)}
        />
      )}
    </Part>
  );
}

function Sources({ draft: { definition, editable, change } }: OutlineProps) {
  const connections = useConnections(["database"]).data?.map(({ name }) => name) ?? [];
  const schema = useQuery(schemaQuery);
  const [search, setSearch] = useState("");
  const { sources = [] } = definition;
  const options = [...new Set([...connections, ...sources])].map((name) => ({ value: name, label: name }));
  const matches = matcher(search);
  return (
    <Part title="Data sources">
      <div className="flex flex-col gap-1.5 px-0.5 pb-1">
        {editable && options.length > 0 && (
          <MultiSelect
            inlineLabel
            label="Connections"
            placeholder="Any"
            value={sources}
            options={options}
            onChange={(sources) => change({ sources })}
          />
        )}
        <SearchField label="Search tables" value={search} onChange={setSearch} />
      </div>
      <Loaded query={schema} what="the tables">
        {(tables) => {
          const found = tables.filter(({ name }) => matches(name));
          return (
            <>
              {found.slice(0, MOST_TABLES).map(({ name, columns }) => (
                <details key={name}>
                  <summary title={name} className={cx(ROW, "hover:bg-hover")}>
                    <Table2 className="text-faint" /> <span className="truncate">{name}</span>
                  </summary>
                  {columns.map(({ name, type, sql_type }) => {
                    const Icon = COLUMN_TYPES[type].icon;
                    return (
                      <p key={name} title={sql_type} className="flex h-6 items-center gap-2 pl-7 text-sm text-muted">
                        <Icon className="text-faint" /> <span className="truncate">{name}</span>
                      </p>
                    );
                  })}
                </details>
              ))}
              {found.length === 0 && <p className="px-2 text-sm text-faint">No tables</p>}
              {found.length > MOST_TABLES && (
                <p className="px-2 py-1 text-sm text-faint">
                  Search to find {formatCount(found.length - MOST_TABLES)} more.
                </p>
              )}
            </>
          );
        }}
      </Loaded>
    </Part>
  );
}

export function Outline(props: OutlineProps) {
  return (
    <aside aria-label="Outline" className="flex w-60 shrink-0 flex-col overflow-y-auto border-r bg-surface">
      <Queries {...props} />
      <Parameters {...props} />
      <Sources {...props} />
    </aside>
  );
}
