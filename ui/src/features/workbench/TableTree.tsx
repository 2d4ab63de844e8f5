/** Folders, tables and columns beside the editor. The tree holds the focus, and names its active row. */

import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronRight, Columns2, Folder, FolderOpen, Info, Play, Table2, TextCursorInput } from "lucide-react";
import { type KeyboardEvent, useDeferredValue, useId, useMemo, useRef, useState } from "react";
import { useCommands } from "@/commands/registry";
import { IconButton } from "@/components/Button";
import { COLUMN_TYPES } from "@/components/columnTypes";
import { SearchField } from "@/components/Field";
import { NoMatches } from "@/components/States";
import type { SqlTable } from "@/editor/completion";
import { cx } from "@/lib/cx";
import { formatCompact, formatCount } from "@/lib/format";
import { quoteName } from "@/lib/sql";
import { savedStore, useStore } from "@/lib/store";
import { type TreeRow, treeRows } from "./tree";

interface TableTreeProps {
  tables: SqlTable[];
  onInsert(text: string): void;
  onQuery(table: SqlTable): void;
  onInspect?(table: SqlTable): void;
}

type Toggled = Record<string, boolean>;

function RowContent({ row }: { row: TreeRow }) {
  if (row.kind === "column") {
    const { type, sql_type } = row.column;
    const { icon: Icon, label } = type ? COLUMN_TYPES[type] : { icon: Columns2, label: sql_type };
    return (
      <>
        <Icon className="ml-4 text-faint" />
        <span
          className="grow truncate text-muted"
          title={`${row.label}\n${label}${type ? `, stored as ${sql_type}` : ""}`}
        >
          {row.label}
        </span>
        <span className="max-w-1/2 truncate text-xs text-faint group-hover/row:hidden">{label}</span>
      </>
    );
  }
  const Icon = row.kind === "table" ? Table2 : row.open ? FolderOpen : Folder;
  return (
    <>
      <ChevronRight className={cx("-mr-0.5 size-3 text-faint", row.open && "rotate-90")} />
      <Icon className={row.kind === "table" ? "text-accent" : "text-muted"} />
      <span
        className={cx("grow truncate", row.kind === "folder" && "font-medium")}
        title={row.kind === "table" ? row.key : row.label}
      >
        {row.label}
      </span>
      <span className={cx("text-xs text-faint tabular-nums", row.kind === "table" && "group-hover/row:hidden")}>
        {row.kind === "table" ? row.table.rows != null && formatCompact(row.table.rows) : formatCount(row.count)}
      </span>
    </>
  );
}

export function TableTree({ tables, onInsert, onQuery, onInspect }: TableTreeProps) {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const filter = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState("");
  const search = useDeferredValue(typed);
  const [hoveredKey, setHoveredKey] = useState<string>();
  const [activeKey, setActiveKey] = useState<string>();
  // What is opened during a search is forgotten with it.
  const browsing = savedStore<Toggled>("tree", {}, "sessionStorage");
  const [whileSearching, setWhileSearching] = useState<Toggled>({});
  const whileBrowsing = useStore(browsing);
  const toggled = search ? whileSearching : whileBrowsing;

  const rows = useMemo(() => treeRows(tables, search, toggled), [tables, search, toggled]);
  const active = Math.max(
    0,
    rows.findIndex((row) => row.key === activeKey),
  );
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => 28,
    overscan: 15,
  });

  useCommands([
    { group: "Table tree", title: "Filter tables", icon: Table2, keys: "/", run: () => filter.current?.focus() },
    { group: "Table tree", title: "Insert the name", keys: "enter" },
    { group: "Table tree", title: "Query the table", keys: "shift+enter" },
    { group: "Table tree", title: "Inspect the table", keys: "i" },
  ]);

  const changeSearch = (text: string) => {
    setTyped(text);
    setWhileSearching({});
  };
  const toggle = (row: TreeRow) => {
    if (row.kind !== "column") (search ? setWhileSearching : browsing.set)({ ...toggled, [row.key]: !row.open });
  };
  const insert = (row: TreeRow) =>
    onInsert(
      row.kind === "table"
        ? row.table.sql_name
        : (row.kind === "column" && row.column.sql_name) || quoteName(row.label),
    );
  const moveTo = (index: number) => {
    const target = Math.max(0, Math.min(rows.length - 1, index));
    setActiveKey(rows[target]?.key);
    list.scrollToIndex(target);
  };

  function onKeyDown(event: KeyboardEvent) {
    const row = rows[active];
    if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
    const open = row.kind === "column" ? undefined : row.open;
    const parent = () => rows.findLastIndex((other, index) => index < active && other.depth < row.depth);
    const actions: Record<string, () => void> = {
      ArrowDown: () => moveTo(active + 1),
      ArrowUp: () => moveTo(active - 1),
      PageDown: () => moveTo(active + 15),
      PageUp: () => moveTo(active - 15),
      Home: () => moveTo(0),
      End: () => moveTo(rows.length),
      ArrowRight: () => (open ? moveTo(active + 1) : toggle(row)),
      ArrowLeft: () => (open ? toggle(row) : row.depth > 0 && moveTo(parent())),
      " ": () => toggle(row),
      i: () => row.kind === "table" && onInspect?.(row.table),
      Enter() {
        if (row.kind === "folder") toggle(row);
        else if (row.kind === "table" && event.shiftKey) onQuery(row.table);
        else insert(row);
      },
    };
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  return (
    <>
      <SearchField
        ref={filter}
        label="Filter tables and columns"
        className="m-2 shrink-0"
        value={typed}
        onChange={changeSearch}
        onKeyDown={(event) => event.key === "ArrowDown" && scroller.current?.focus()}
      />
      {rows.length === 0 && <NoMatches search={search} onClear={() => changeSearch("")} />}
      <div
        ref={scroller}
        role="tree"
        tabIndex={0}
        aria-label="Tables"
        aria-activedescendant={`${id}-${active}`}
        className={cx("group min-h-0 overflow-y-auto px-1.5 outline-none", rows.length > 0 && "grow")}
        onKeyDown={onKeyDown}
      >
        <div className="relative" style={{ height: list.getTotalSize() }}>
          {list.getVirtualItems().map(({ index, start }) => {
            const row = rows[index] as TreeRow;
            return (
              // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the tree takes the keys
              <div
                key={row.key}
                id={`${id}-${index}`}
                role="treeitem"
                aria-level={row.depth + 1}
                aria-expanded={row.kind === "column" ? undefined : row.open}
                aria-selected={index === active}
                className="group/row absolute inset-x-0 flex h-7 cursor-default items-center gap-1.5 rounded-md pr-2 -outline-offset-2 outline-accent select-none hover:bg-hover group-focus-visible:aria-selected:outline-2"
                style={{ top: start, paddingLeft: 4 + row.depth * 14 }}
                onClick={() => {
                  setActiveKey(row.key);
                  toggle(row);
                }}
                onPointerEnter={() => setHoveredKey(row.key)}
                onDoubleClick={() => row.kind === "column" && insert(row)}
              >
                <RowContent row={row} />
                {row.kind !== "folder" && row.key === hoveredKey && (
                  // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/noStaticElementInteractions: only keeps clicks from the row
                  <span
                    className="-mr-1 hidden gap-0.5 group-hover/row:flex"
                    onClick={(event) => event.stopPropagation()}
                  >
                    <IconButton
                      small
                      tabIndex={-1}
                      icon={TextCursorInput}
                      label="Insert the name"
                      onClick={() => insert(row)}
                    />
                    {row.kind === "table" && onInspect && (
                      <IconButton
                        small
                        tabIndex={-1}
                        icon={Info}
                        label="Inspect the table"
                        onClick={() => onInspect(row.table)}
                      />
                    )}
                    {row.kind === "table" && (
                      <IconButton
                        small
                        tabIndex={-1}
                        icon={Play}
                        label="Query the table"
                        onClick={() => onQuery(row.table)}
                      />
                    )}
                  </span>
                )}
              </div>
            );
          })}
        </div>
      </div>
    </>
  );
}
