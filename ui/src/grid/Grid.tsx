/**
 * The one grid for users' rows. Only the cells in view exist. They sit in a layer that sticks to the viewport
 * while an empty box scrolls beneath, so however fast the scrolling, no frame is blank.
 */

import { Copy, Maximize2 } from "lucide-react";
import {
  type KeyboardEvent,
  type MouseEvent,
  type PointerEvent,
  type ReactNode,
  useId,
  useMemo,
  useRef,
  useState,
} from "react";
import { strokeOf } from "@/commands/keys";
import { useCommands } from "@/commands/registry";
import { Button } from "@/components/Button";
import { copyText, toastError } from "@/components/Toasts";
import { cx } from "@/lib/cx";
import { formatCount, plural } from "@/lib/format";
import type { Table } from "@/results/table";
import type { Sort } from "@/results/whole";
import { MOST_COPIED_CELLS, toTsv } from "./copy";
import {
  columnAt,
  edgesOf,
  fitWidth,
  gutterWidth,
  HEADER_HEIGHT,
  initialWidths,
  MAX_SCROLL_HEIGHT,
  MIN_WIDTH,
  ROW_HEIGHT,
  stretched,
} from "./layout";
import { Header, type PlacedColumn, Row } from "./parts";
import { clamp, moved, type Position, type Range, rangeOf, type Selection } from "./selection";
import { selectionSum } from "./sum";
import { useViewport } from "./useViewport";
import { ValueDialog } from "./ValueDialog";

interface GridProps {
  label: string;
  table: Table;
  /** Shown at the left of the bar below the rows. */
  status?: ReactNode;
  /** Shown at the right of that bar. */
  actions?: ReactNode;
  /** Shown under the headers when there are no rows. */
  emptyText?: string;
  /** The rows are only the start of a result, so a whole column of them has no total. */
  capped?: boolean;
  /** For a widget: its columns fill the width, and the bar below waits until it has something to say. */
  bare?: boolean;
  sort?: Sort;
  /** The grid only asks: its owner sorts the whole result, and passes the new rows. */
  onSort?(sort: Sort | undefined): void;
}

const KEYS = [
  { title: "Extend the selection", keys: "shift+arrows" },
  { title: "Jump to an edge", keys: "mod+arrows" },
  { title: "Select all", keys: "mod+a" },
  { title: "Copy", keys: "mod+c" },
  { title: "Copy with headers", keys: "mod+shift+c" },
  { title: "Open the value", keys: "enter" },
  { title: "Sort by the column", keys: "s" },
  { title: "Widen or narrow the column", keys: "alt+arrows" },
].map((command) => ({ ...command, group: "Grid" }));

/** Rows are placed relative to the start of a block of this many, as CSS loses precision at large offsets. */
const BLOCK = 1000;
const NOTHING: Range = { top: -1, bottom: -1, left: -1, right: -1 };
const ORIGIN: Position = { row: 0, column: 0 };

const cellCount = (range: Range) => (range.bottom - range.top + 1) * (range.right - range.left + 1);

function copyRange(table: Table, range: Range, headers: boolean) {
  const cells = cellCount(range);
  if (cells <= MOST_COPIED_CELLS) copyText(toTsv(table, range, headers), plural(cells, "cell"));
  else toastError(`Select fewer cells: at most ${formatCount(MOST_COPIED_CELLS)} can be copied at once.`);
}

export function Grid({ label, table, status, actions, emptyText = "No rows", capped, bare, sort, onSort }: GridProps) {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const view = useViewport(scroller);
  useCommands(KEYS);

  // Widths, selection and the open value belong to one table, and start afresh with the next.
  const sortable = onSort !== undefined;
  const fresh = useMemo(() => ({ table, widths: initialWidths(table, sortable) }), [table, sortable]);
  const [kept, keep] = useState<typeof fresh & { selection?: Selection; opened?: Position }>(fresh);
  // Sorting must not undo the user's resizing.
  const resorted = sortable && kept.table !== table && kept.widths.length === fresh.widths.length;
  const first = useMemo(
    () =>
      resorted
        ? {
            table,
            widths: kept.widths.map((width, at) =>
              table.columns[at]?.numeric ? Math.max(width, fresh.widths[at] ?? 0) : width,
            ),
          }
        : fresh,
    [resorted, table, kept, fresh],
  );
  const state: typeof kept = kept.table === table ? kept : first;
  const { selection, opened } = state;
  const gutter = gutterWidth(table.rowCount);
  const room = bare && state.widths === fresh.widths ? view.width - gutter : 0;
  const widths = useMemo(() => stretched(state.widths, room), [state.widths, room]);
  const update = (change: Partial<typeof kept>) =>
    keep((old) => ({ ...(old.table === table ? old : first), ...change }));

  const last: Position = { row: table.rowCount - 1, column: table.columns.length - 1 };
  const edges = useMemo(() => edgesOf(widths), [widths]);
  const edge = (column: number) => edges[column] ?? 0;
  const body = { width: view.width - gutter, height: view.height - HEADER_HEIGHT };
  const fullHeight = table.rowCount * ROW_HEIGHT;
  const scrollHeight = Math.min(fullHeight, MAX_SCROLL_HEIGHT);
  const scale = fullHeight > scrollHeight ? (fullHeight - body.height) / (scrollHeight - body.height) : 1;
  const top = clamp(Math.round(view.top * scale), 0, Math.max(0, fullHeight - body.height));

  const firstRow = Math.floor(top / ROW_HEIGHT);
  const endRow = Math.min(table.rowCount, Math.ceil((top + body.height) / ROW_HEIGHT));
  const rows = Array.from({ length: Math.max(0, endRow - firstRow) }, (_, step) => firstRow + step);
  const blockTop = (firstRow - (firstRow % BLOCK)) * ROW_HEIGHT;
  const [firstColumn, lastColumn] = [columnAt(edges, view.left), columnAt(edges, view.left + body.width)];
  const columns = useMemo(
    () =>
      table.columns.slice(firstColumn, lastColumn + 1).map<PlacedColumn>((column, step) => {
        const index = firstColumn + step;
        return { column, index, left: edges[index] ?? 0, width: widths[index] ?? 0 };
      }),
    [table, firstColumn, lastColumn, edges, widths],
  );
  const range = selection ? rangeOf(selection) : NOTHING;
  const everything: Selection = { anchor: last, focus: ORIGIN };
  const resize = (column: number, width: number) => update({ widths: widths.with(column, Math.max(MIN_WIDTH, width)) });

  const sum = useMemo(() => selection && selectionSum(table, rangeOf(selection), capped), [table, selection, capped]);

  function cycleSort(column: number) {
    const same = sort?.column === column;
    onSort?.(same && sort.descending ? undefined : { column, descending: same });
    scroller.current?.scrollTo({ top: 0 });
  }

  function select(focus: Position, extend: boolean) {
    update({ selection: { anchor: extend && selection ? selection.anchor : focus, focus } });
    // Keys can arrive faster than scroll events, so the position is read from the element.
    const { scrollTop = 0, scrollLeft = 0 } = scroller.current ?? {};
    const now = Math.round(scrollTop * scale);
    const y = clamp(now, (focus.row + 1) * ROW_HEIGHT - body.height, focus.row * ROW_HEIGHT);
    const x = Math.min(edge(focus.column), Math.max(scrollLeft, edge(focus.column + 1) - body.width));
    scroller.current?.scrollTo(x, y === now ? scrollTop : (y > now ? Math.ceil : Math.floor)(y / scale));
  }

  function locate(event: MouseEvent<HTMLElement>) {
    const box = event.currentTarget.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left - gutter, event.clientY - box.top - HEADER_HEIGHT];
    const cell = {
      row: clamp(Math.floor((y + top) / ROW_HEIGHT), 0, last.row),
      column: columnAt(edges, x + view.left),
    };
    const outside = y + top >= fullHeight || x + view.left >= edge(last.column + 1);
    return { cell, inHeader: y < 0, inGutter: x < 0, outside };
  }

  function onPointerDown(event: PointerEvent<HTMLElement>) {
    if (event.button !== 0 || table.rowCount === 0) return;
    const { cell, inHeader, inGutter, outside } = locate(event);
    const from = event.shiftKey && selection ? selection.anchor : cell;
    if (outside) update({ selection: undefined });
    else if (inHeader && inGutter) update({ selection: everything });
    else if (inHeader) update({ selection: { anchor: { ...from, row: last.row }, focus: { ...cell, row: 0 } } });
    else if (inGutter)
      update({ selection: { anchor: { ...from, column: last.column }, focus: { ...cell, column: 0 } } });
    else {
      update({ selection: { anchor: from, focus: cell } });
      if (event.pointerType === "mouse") event.currentTarget.setPointerCapture(event.pointerId);
    }
  }

  function onPointerMove(event: PointerEvent<HTMLElement>) {
    if (!selection || !event.currentTarget.hasPointerCapture(event.pointerId)) return;
    const { cell } = locate(event);
    if (cell.row !== selection.focus.row || cell.column !== selection.focus.column) select(cell, true);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (table.rowCount === 0) return;
    const focus = selection?.focus ?? { row: firstRow, column: firstColumn };
    const width = widths[focus.column] ?? 0;
    const actions: Record<string, () => void> = {
      "mod+a": () => update({ selection: everything }),
      "mod+c": () => selection && copyRange(table, range, false),
      "mod+shift+c": () => copyRange(table, rangeOf(selection ?? everything), true),
      "alt+arrowleft": () => resize(focus.column, width - 24),
      "alt+arrowright": () => resize(focus.column, width + 24),
      ...(onSort && { s: () => cycleSort(focus.column) }),
      enter: () => update({ opened: selection?.focus }),
      escape: () => update({ selection: undefined }),
    };
    const action = actions[strokeOf(event)];
    const target = moved(focus, event.key, event.ctrlKey || event.metaKey, last, Math.max(1, rows.length - 2));
    if (action) action();
    else if (target) select(selection ? target : focus, event.shiftKey);
    else return;
    event.preventDefault();
  }

  const focus = selection?.focus;
  const focusInView = focus && focus.row >= firstRow && focus.row < endRow;
  const openedColumn = opened && table.columns[opened.column];

  return (
    <div className="flex min-h-0 min-w-0 grow flex-col bg-surface">
      {/* biome-ignore lint/a11y/useSemanticElements: table elements cannot be placed freely */}
      <div
        ref={scroller}
        role="grid"
        tabIndex={0}
        aria-label={label}
        aria-readonly
        aria-multiselectable
        aria-rowcount={table.rowCount + 1}
        aria-colcount={table.columns.length}
        aria-activedescendant={focusInView ? `${id}-${focus.row}-${focus.column}` : undefined}
        className="group min-h-0 grow basis-0 overflow-auto overscroll-none outline-none select-none contain-strict [scrollbar-width:auto]"
        onKeyDown={onKeyDown}
        onFocus={({ currentTarget }) => {
          if (selection || table.rowCount === 0 || !currentTarget.matches(":focus-visible")) return;
          select({ row: firstRow, column: firstColumn }, false);
        }}
      >
        <div
          className="min-h-full min-w-full"
          style={{ width: gutter + edge(last.column + 1), height: HEADER_HEIGHT + scrollHeight }}
        >
          {/* biome-ignore lint/a11y/noStaticElementInteractions: the grid above takes the keyboard's part */}
          <div
            className="sticky top-0 left-0 overflow-clip"
            style={{ width: view.width, height: view.height }}
            onPointerDown={onPointerDown}
            onPointerMove={onPointerMove}
            onDoubleClick={(event) => {
              const { cell, inHeader, inGutter, outside } = locate(event);
              if (!inHeader && !inGutter && !outside) update({ opened: cell });
            }}
          >
            <div className="absolute inset-x-0 z-10 border-b bg-canvas" style={{ height: HEADER_HEIGHT }}>
              <div className="absolute h-full" style={{ left: gutter - view.left }}>
                <Header
                  columns={columns}
                  from={range.left}
                  to={range.right}
                  sort={sort}
                  onSort={onSort && cycleSort}
                  onResize={resize}
                  onFit={(index) => {
                    const column = table.columns[index];
                    if (column) resize(index, fitWidth(column, rows, body.width - 48, sortable));
                  }}
                />
              </div>
              <div className="absolute z-20 h-full border-r bg-canvas" style={{ width: gutter }} />
            </div>
            <div
              className="absolute"
              style={{ transform: `translate(${gutter - view.left}px, ${HEADER_HEIGHT + blockTop - top}px)` }}
            >
              {rows.map((row) => {
                const { left, right } = row >= range.top && row <= range.bottom ? range : NOTHING;
                return (
                  <Row
                    key={row}
                    gridId={id}
                    row={row}
                    top={row * ROW_HEIGHT - blockTop}
                    columns={columns}
                    from={left}
                    to={right}
                  />
                );
              })}
              {focusInView && (
                <div
                  className="absolute rounded-xs border-2 border-line-strong group-focus:border-accent"
                  style={{
                    top: focus.row * ROW_HEIGHT - blockTop,
                    left: edge(focus.column),
                    width: widths[focus.column],
                    height: ROW_HEIGHT,
                  }}
                />
              )}
            </div>
            <div
              aria-hidden="true"
              className="absolute bg-surface"
              style={{ width: gutter, top: HEADER_HEIGHT + firstRow * ROW_HEIGHT - top }}
            >
              {rows.map((row) => (
                <div
                  key={row}
                  className={cx(
                    "h-7 border-r border-b border-b-line-soft pr-2 text-right text-sm leading-7 tabular-nums",
                    row >= range.top && row <= range.bottom ? "bg-hover text-ink" : "text-faint",
                  )}
                >
                  {row + 1}
                </div>
              ))}
            </div>
            {table.rowCount === 0 && <p className="pt-20 text-center text-muted">{emptyText}</p>}
          </div>
        </div>
      </div>
      <div
        hidden={bare && !status && !selection}
        className="flex min-h-9 shrink-0 items-center gap-1 border-t pr-1 pl-3 whitespace-nowrap text-muted"
      >
        <div role="status" className="flex min-w-0 grow items-center gap-3 overflow-hidden">
          {status}
        </div>
        {selection && cellCount(range) > 1 && (
          <span className="px-2 text-faint">{plural(cellCount(range), "cell")} selected</span>
        )}
        {sum && <span className="pr-2 font-medium text-ink tabular-nums">Sum {sum}</span>}
        {selection && cellCount(range) === 1 && (
          <Button variant="ghost" icon={Maximize2} onClick={() => update({ opened: focus })}>
            Open value
          </Button>
        )}
        <Button
          variant="ghost"
          icon={Copy}
          disabled={table.rowCount === 0}
          onClick={() => copyRange(table, rangeOf(selection ?? everything), true)}
        >
          {selection ? "Copy with headers" : "Copy shown rows"}
        </Button>
        {actions}
      </div>
      {openedColumn && (
        <ValueDialog column={openedColumn} row={opened.row} onClose={() => update({ opened: undefined })} />
      )}
    </div>
  );
}
