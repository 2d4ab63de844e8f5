/** The grid of widgets. While it is edited they are moved and resized, by pointer or by arrow keys. */

import { CopyPlus, GripVertical, Pencil, Trash2 } from "lucide-react";
import { type KeyboardEvent, type PointerEvent, useRef, useState } from "react";
import { IconButton } from "@/components/Button";
import { cx } from "@/lib/cx";
import type { Scope } from "./data";
import { COLUMNS, GAP, inReadingOrder, moved, ROW, resized, stepped, tidied } from "./layout";
import type { Widget } from "./model";
import { WidgetCard } from "./WidgetCard";

export interface BoardEditing {
  onChange(widgets: Widget[]): void;
  onEdit(widget: Widget): void;
  onCopy(widget: Widget): void;
}

interface Drag {
  widget: Widget;
  what: "move" | "resize";
  from: { x: number; y: number };
  /** In pixels. */
  by: { x: number; y: number };
}

const ARROWS: Record<string, [number, -1 | 0 | 1]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const area = ({ x, y, width, height }: Widget) => ({
  gridArea: `${y + 1} / ${x + 1} / span ${height} / span ${width}`,
});

export function Board({ scope, editing }: { scope: Scope; editing: BoardEditing | undefined }) {
  const grid = useRef<HTMLDivElement>(null);
  const [drag, setDrag] = useState<Drag>();
  const [said, setSaid] = useState("");
  const { widgets = [] } = scope.dashboard;
  const pitch = { x: ((grid.current?.clientWidth ?? 0) + GAP) / COLUMNS, y: ROW + GAP };

  function dropped({ widget: { id, x, y, width, height }, what, by }: Drag): Widget[] {
    const [across, down] = [Math.round(by.x / pitch.x), Math.round(by.y / pitch.y)];
    if (across === 0 && down === 0) return widgets;
    return what === "move"
      ? moved(widgets, id, x + across, y + down)
      : resized(widgets, id, width + across, height + down);
  }
  const shown = drag ? dropped(drag) : widgets;

  /** Relative to the grid, so that scrolling counts as moving. */
  const pointOf = ({ clientX, clientY }: PointerEvent) => {
    const { left = 0, top = 0 } = grid.current?.getBoundingClientRect() ?? {};
    return { x: clientX - left, y: clientY - top };
  };
  const handle = (widget: Widget, what: Drag["what"]) => ({
    onPointerDown(event: PointerEvent) {
      if (event.button !== 0) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      setDrag({ widget, what, from: pointOf(event), by: { x: 0, y: 0 } });
    },
    onPointerMove(event: PointerEvent) {
      if (!drag) return;
      const { x, y } = pointOf(event);
      setDrag({ ...drag, by: { x: x - drag.from.x, y: y - drag.from.y } });
    },
    onPointerUp() {
      if (shown !== widgets) editing?.onChange(shown);
      setDrag(undefined);
    },
    onPointerCancel: () => setDrag(undefined),
    onKeyDown(event: KeyboardEvent<HTMLElement>) {
      if (event.key === "Escape") setDrag(undefined);
      const [across, down] = ARROWS[event.key] ?? [];
      if (across === undefined || down === undefined) return;
      event.preventDefault();
      const { id, x, y, width, height } = widget;
      const next =
        what === "resize" || event.shiftKey
          ? resized(widgets, id, width + across, height + down)
          : down
            ? stepped(widgets, id, down)
            : moved(widgets, id, x + across, y);
      editing?.onChange(next);
      const now = next.find((it) => it.id === id) ?? widget;
      setSaid(`Column ${now.x + 1}, row ${now.y + 1}, ${now.width} wide and ${now.height} high`);
      const target = event.currentTarget;
      requestAnimationFrame(() => target.scrollIntoView({ block: "nearest" }));
    },
  });

  // While it is edited the order stays, as an element that moves in the page loses the focus and the pointer.
  return (
    <div
      ref={grid}
      className={cx("grid shrink-0 grid-cols-12", editing && "mb-40 select-none")}
      style={{ gap: GAP, gridAutoRows: ROW }}
    >
      {(editing ? shown : inReadingOrder(shown)).map((widget) => {
        const name = widget.title || "the widget";
        const held = drag?.widget.id === widget.id ? drag : undefined;
        const grip = editing && (
          <button
            type="button"
            aria-label={`Move ${name}`}
            title="Drag, or use the arrow keys. With Shift they resize."
            className="grid size-5 shrink-0 cursor-grab! touch-none place-items-center rounded text-faint after:absolute after:top-0 after:right-20 after:left-0 after:h-9 hover:text-ink"
            {...handle(widget, "move")}
          >
            <GripVertical />
          </button>
        );
        const tools = editing && (
          <>
            <IconButton small icon={Pencil} label={`Edit ${name}`} onClick={() => editing.onEdit(widget)} />
            <IconButton small icon={CopyPlus} label={`Duplicate ${name}`} onClick={() => editing.onCopy(widget)} />
            <IconButton
              small
              icon={Trash2}
              label={`Remove ${name}`}
              className="mr-1"
              onClick={() => editing.onChange(tidied(widgets.filter(({ id }) => id !== widget.id)))}
            />
          </>
        );
        // The card follows the pointer, and its cell shows where it will land.
        const translate =
          held?.what === "move"
            ? `${held.by.x - (widget.x - held.widget.x) * pitch.x}px ${held.by.y - (widget.y - held.widget.y) * pitch.y}px`
            : undefined;
        return (
          <div
            key={widget.id}
            style={area(widget)}
            className={cx(
              "min-w-0 break-inside-avoid rounded-xl",
              held && "z-20 bg-accent-soft outline-2 outline-accent outline-dashed",
            )}
          >
            <div
              className={cx("relative size-full rounded-xl", translate && "opacity-90 shadow-popup")}
              style={{ translate }}
            >
              <WidgetCard scope={scope} widget={widget} grip={grip} tools={tools} />
              {editing && (
                <button
                  type="button"
                  aria-label={`Resize ${name}`}
                  className="absolute right-0 bottom-0 z-10 size-5 cursor-nwse-resize! touch-none rounded after:absolute after:right-1.5 after:bottom-1.5 after:size-2 after:rounded-br after:border-r-2 after:border-b-2 after:border-faint hover:after:border-accent"
                  {...handle(widget, "resize")}
                />
              )}
            </div>
          </div>
        );
      })}
      <p role="status" className="sr-only">
        {said}
      </p>
    </div>
  );
}
