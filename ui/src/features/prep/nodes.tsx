/** The boxes on a flow's canvas. */

import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { CircleAlert, type LucideIcon, Table2, TriangleAlert, X } from "lucide-react";
import type { KeyboardEvent } from "react";
import { Button, IconButton } from "@/components/Button";
import { cx } from "@/lib/cx";

export type BoxNode = Node<
  {
    title: string;
    detail: string;
    /** Says what the box is to someone who cannot see the canvas. */
    name: string;
    icon: LucideIcon;
    tone: "table" | "step" | "output";
    selected?: boolean;
    disabled?: boolean;
    problem?: "error" | "warning";
    /** A table that feeds the step below it. That step stands for it in the keyboard's order. */
    feeds?: boolean;
    onSelect(): void;
    onKeyDown?(event: KeyboardEvent): void;
  },
  "box"
>;

export type LooseNode = Node<{ table: string; onUse(type: "join" | "append"): void; onRemove(): void }, "loose">;

const TONES = {
  table: "bg-hover text-muted",
  step: "bg-accent-soft text-accent",
  output: "bg-success-soft text-success",
};
const HIDDEN = "opacity-0";

function Box({ data, dragging }: NodeProps<BoxNode>) {
  const { title, detail, name, icon: Icon, tone, selected, disabled, problem, feeds } = data;
  return (
    <>
      <Handle type="target" id="in" position={Position.Left} isConnectable={false} className={HIDDEN} />
      <Handle type="target" id="top" position={Position.Top} isConnectable={false} className={HIDDEN} />
      <button
        type="button"
        aria-label={name}
        aria-current={selected ? "step" : undefined}
        tabIndex={selected ? 0 : -1}
        title={`${title}\n${detail}`}
        className={cx(
          "pointer-events-auto relative flex size-full flex-col gap-0.5 rounded-lg border bg-raised px-2 py-1.5 text-left",
          dragging ? "cursor-grabbing! shadow-popup" : "shadow-control",
          selected
            ? "border-accent ring-3 ring-accent-soft"
            : problem === "error"
              ? "border-danger"
              : "border-line-strong hover:border-accent",
          disabled && "border-dashed bg-canvas! shadow-none!",
        )}
        onClick={data.onSelect}
        onKeyDown={data.onKeyDown}
      >
        <span className="flex items-center gap-1.5">
          <span
            className={cx("grid size-5 shrink-0 place-items-center rounded-[5px]", TONES[disabled ? "table" : tone])}
          >
            <Icon />
          </span>
          <span className={cx("truncate font-medium", disabled && "text-faint line-through")}>{title}</span>
        </span>{" "}
        {!feeds && <span className="line-clamp-2 text-xs leading-3.5 wrap-anywhere text-muted">{detail}</span>}
        {problem && (
          <span
            className={cx(
              "absolute -top-2 -right-1.5 rounded-full bg-raised p-px",
              problem === "error" ? "text-danger" : "text-warning",
            )}
          >
            {problem === "error" ? <CircleAlert className="size-4!" /> : <TriangleAlert className="size-4!" />}
          </span>
        )}
      </button>
      <Handle
        type="source"
        position={feeds ? Position.Bottom : Position.Right}
        isConnectable={false}
        className={HIDDEN}
      />
    </>
  );
}

function Loose({ data: { table, onUse, onRemove } }: NodeProps<LooseNode>) {
  return (
    <fieldset
      aria-label={`${table}, not connected`}
      className="pointer-events-auto flex size-full min-w-0 cursor-grab flex-col justify-center gap-1 rounded-lg border border-dashed border-accent bg-raised px-2 shadow-control"
    >
      <div className="flex items-center gap-1.5">
        <Table2 className="text-muted" />
        <span className="grow truncate font-medium">{table}</span>
        <IconButton small icon={X} label={`Take ${table} off the canvas`} onClick={onRemove} />
      </div>
      <div className="flex gap-1 *:h-6! *:grow">
        <Button autoFocus onClick={() => onUse("join")}>
          Join
        </Button>
        <Button onClick={() => onUse("append")}>Append</Button>
      </div>
      <Handle
        type="source"
        position={Position.Bottom}
        title="Drag to a step, to join after it"
        className="size-3! rounded-full border-2 border-raised bg-accent!"
      />
    </fieldset>
  );
}

export const NODE_TYPES = { box: Box, loose: Loose };
