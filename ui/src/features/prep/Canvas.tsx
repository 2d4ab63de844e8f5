/** A flow as a row of steps, with the tables that they bring in above them. A step's place is its order. */

import { Background, type Edge, ReactFlow, ReactFlowProvider, useReactFlow, type XYPosition } from "@xyflow/react";
import { Database, ShieldCheck, Table2 } from "lucide-react";
import { type DragEvent, type KeyboardEvent, useEffect, useRef, useState } from "react";
import { strokeOf } from "@/commands/keys";
import { QUIET, Zoom } from "@/components/Graph";
import { plural } from "@/lib/format";
import { type BoxNode, type LooseNode, NODE_TYPES } from "./nodes";
import type { Plan } from "./plan";
import { DRAGGED, describeStep, type Selection, STEPS, type StepType, tableOf } from "./steps";
import type { FlowEditing } from "./useFlow";

const [WIDTH, HEIGHT, PITCH, ABOVE, MARGIN] = [126, 64, 146, -62, 18];
const FIT = { maxZoom: 1, padding: 0.04 };

const sized = (width: number, height: number) => ({ width, height, measured: { width, height } });
const placeAt = (x: number) => Math.round(x / PITCH);

interface CanvasProps {
  flow: FlowEditing;
  plan: Plan | undefined;
  height: number;
}

function Board({ flow, plan, height }: CanvasProps) {
  const view = useReactFlow();
  const frame = useRef<HTMLElement>(null);
  const [dragged, setDragged] = useState<{ id: string; position: XYPosition }>();
  const { definition, steps, selection, editable, loose } = flow;
  const order: Selection[] = [0, ...steps.map((_, at) => at + 1), "checks", "output"];
  const place = order.indexOf(selection);
  const within = (number: number) => Math.max(1, Math.min(steps.length, number));

  // The chosen step stays in view, and keeps the focus while the keyboard is on the canvas.
  const keyed = useRef(false);
  useEffect(() => {
    const { x, y, zoom } = view.getViewport();
    const room = frame.current?.clientWidth ?? 0;
    const [left, right] = [place * PITCH * zoom + x, (place * PITCH + WIDTH) * zoom + x];
    const shift = left < MARGIN ? MARGIN - left : Math.min(0, room - MARGIN - right);
    if (shift !== 0 && room > 0) void view.setViewport({ x: x + shift, y, zoom }, { duration: 150 });
  }, [place, view]);
  useEffect(() => {
    if (!keyed.current) return;
    keyed.current = false;
    frame.current?.querySelector<HTMLElement>(`[data-id="${selection}"] button`)?.focus({ preventScroll: true });
  });

  function onKeyDown(event: KeyboardEvent) {
    const number = typeof selection === "number" && selection > 0 && editable ? selection : undefined;
    const onStep = (act: (number: number) => void) => (number === undefined ? undefined : () => act(number));
    const go = (to: number) => () => flow.select(order[to] ?? selection);
    const keys: Record<string, (() => void) | undefined> = {
      arrowleft: go(place - 1),
      arrowright: go(place + 1),
      home: go(0),
      end: go(order.length - 1),
      "alt+arrowleft": onStep((number) => flow.move(number, number - 1)),
      "alt+arrowright": onStep((number) => flow.move(number, number + 1)),
      delete: onStep(flow.remove),
      backspace: onStep(flow.remove),
      e: onStep(flow.toggle),
    };
    const act = keys[strokeOf(event)];
    if (!act) return;
    event.preventDefault();
    keyed.current = true;
    act();
  }

  // While a step is dragged, the others make room for it.
  const from = Number(dragged?.id);
  const to = dragged && from > 0 ? within(placeAt(dragged.position.x)) : from;
  const slotOf = (at: number) => (at > from && at <= to ? at - 1 : at < from && at >= to ? at + 1 : at);
  const nodes: (BoxNode | LooseNode)[] = [];
  const edges: Edge[] = [];
  for (const [at, it] of order.entries()) {
    const step = typeof it === "number" ? steps[it - 1] : undefined;
    const report = typeof it === "number" ? plan?.steps[it] : undefined;
    const failing = it === "checks" ? plan?.checks.some(({ error }) => error) : report?.error;
    const checks = definition.checks?.length ?? 0;
    const look = step
      ? {
          title: STEPS[step.type].label,
          detail: step.disabled ? "Disabled" : describeStep(step) || "Not set up yet",
          icon: STEPS[step.type].icon,
          tone: "step" as const,
        }
      : it === "checks"
        ? {
            title: "Checks",
            detail: checks > 0 ? plural(checks, "check") : "None",
            icon: ShieldCheck,
            tone: checks > 0 ? ("step" as const) : ("table" as const),
          }
        : it === "output"
          ? { title: "Output", detail: definition.name || "Not named yet", icon: Database, tone: "output" as const }
          : {
              title: definition.base.split(".").at(-1) ?? "",
              detail: "Base table",
              icon: Table2,
              tone: "table" as const,
            };
    const id = String(it);
    const position = dragged?.id === id ? dragged.position : { x: slotOf(at) * PITCH, y: 0 };
    const onSelect = () => flow.select(it);
    const name = `${step ? `Step ${it}, ` : ""}${look.title}: ${look.detail}${failing ? ". It has an error" : ""}`;
    const problem = failing ? "error" : report?.warnings.length ? "warning" : undefined;
    nodes.push({
      id,
      type: "box",
      position,
      ...sized(WIDTH, HEIGHT),
      draggable: editable && step !== undefined,
      dragging: dragged?.id === id,
      zIndex: dragged?.id === id ? 10 : 0,
      data: { ...look, name, problem, selected: it === selection, disabled: step?.disabled, onSelect, onKeyDown },
    });
    if (at > 0 && !(from > 0))
      edges.push({ id: `to ${id}`, source: String(order[at - 1]), target: id, targetHandle: "in" });
    const table = step && tableOf(step);
    if (!table) continue;
    const data = {
      title: table.split(".").at(-1) ?? "",
      detail: table,
      name: `Table ${table}`,
      icon: Table2,
      tone: "table",
      feeds: true,
      disabled: step.disabled,
      onSelect,
    } as const;
    nodes.push({
      id: `table ${id}`,
      type: "box",
      position: { x: position.x, y: position.y + ABOVE },
      ...sized(WIDTH, 34),
      data,
    });
    edges.push({ id: `feeds ${id}`, source: `table ${id}`, target: id, targetHandle: "top" });
  }
  for (const [at, { table, position }] of loose.entries()) {
    const id = `loose ${table}`;
    nodes.push({
      id,
      type: "loose",
      position:
        dragged?.id === id ? dragged.position : (position ?? { x: (steps.length + 1) * PITCH + at * 176, y: -90 }),
      ...sized(164, 64),
      draggable: true,
      connectable: true,
      data: { table, onUse: (type) => void flow.connect(table, type), onRemove: () => flow.takeOff(table) },
    });
  }

  const pointOf = ({ clientX, clientY }: { clientX: number; clientY: number }) =>
    view.screenToFlowPosition({ x: clientX, y: clientY });
  /** The number of the step under a point. The checks and the output count as the last step. */
  const stepAt = ({ x, y }: XYPosition) => {
    const at = Math.floor((x + (PITCH - WIDTH) / 2) / PITCH);
    return y > -12 && y < HEIGHT + 12 && at in order ? Math.min(at, steps.length) : undefined;
  };
  function onDrop(event: DragEvent) {
    const [table, type] = [event.dataTransfer.getData(DRAGGED.table), event.dataTransfer.getData(DRAGGED.step)];
    const point = pointOf(event);
    const onto = stepAt(point);
    if (type in STEPS) flow.add(type as StepType, Math.max(0, Math.min(steps.length, Math.floor(point.x / PITCH))));
    else if (table && onto !== undefined) void flow.connect(table, "join", onto);
    else if (table) flow.put(table, { x: point.x - 82, y: point.y - 32 });
  }

  return (
    <section
      ref={frame}
      aria-label="Canvas"
      className="relative shrink-0 [--xy-background-color:transparent] [--xy-connectionline-stroke:var(--color-accent)]"
      style={{ height }}
      onDragOver={(event) =>
        Object.values(DRAGGED).some((type) => event.dataTransfer.types.includes(type)) && event.preventDefault()
      }
      onDrop={onDrop}
    >
      <ReactFlow
        {...QUIET}
        panOnScroll
        zoomOnDoubleClick={false}
        nodeDragThreshold={4}
        maxZoom={1.5}
        defaultViewport={{ x: MARGIN, y: height / 2 - 4, zoom: 1 }}
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        onNodeDrag={(_, { id, position }) => setDragged({ id, position })}
        onNodeDragStop={(_, node) => {
          setDragged(undefined);
          if (node.type === "loose") flow.put(node.data.table, node.position);
          else flow.move(Number(node.id), within(placeAt(node.position.x)));
        }}
        onConnectEnd={(event, { fromNode }) => {
          const pointer = "changedTouches" in event ? event.changedTouches[0] : event;
          const after = pointer && stepAt(pointOf(pointer));
          if (fromNode && after !== undefined) void flow.connect(String(fromNode.data.table), "join", after);
        }}
      >
        <Background gap={16} size={1.25} color="var(--color-line-strong)" />
        <Zoom fit={FIT} />
      </ReactFlow>
    </section>
  );
}

export function Canvas(props: CanvasProps) {
  return (
    <ReactFlowProvider>
      <Board {...props} />
    </ReactFlowProvider>
  );
}
