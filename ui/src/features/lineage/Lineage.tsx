/** Where an object's rows come from and what reads them. Each node is a link, so Tab walks the graph from left to right. */

import { useQuery } from "@tanstack/react-query";
import {
  BaseEdge,
  type Edge,
  type EdgeProps,
  getSmoothStepPath,
  Handle,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  useReactFlow,
} from "@xyflow/react";
import { FileText } from "lucide-react";
import { type FocusEvent, useMemo } from "react";
import type { CatalogObject, LineageGraph } from "@/api/catalog";
import { api, DATA, ok } from "@/api/client";
import type { Dataset } from "@/api/types";
import { EDGE, QUIET, Zoom } from "@/components/Graph";
import { Loaded } from "@/components/States";
import { ColumnLineage } from "@/features/prep/PreparedTable";
import { cx } from "@/lib/cx";
import { formatList, plural } from "@/lib/format";
import { groupBy } from "@/lib/groupBy";
import { layOut } from "./layout";
import { KINDS, ObjectLink } from "./objects";

const [WIDTH, HEIGHT, COLUMN, ROW] = [188, 52, 344, 68];
const LONGEST_LABEL = 17;
const FIT = { maxZoom: 1, minZoom: 0.65, padding: 0.03 };

/** A file has no object. `reads` says in full what its edges abbreviate. */
type BoxNode = Node<{ name: string; object?: CatalogObject; current?: boolean; reads?: string }>;

function Box({ data: { name, object, current, reads }, positionAbsoluteX, positionAbsoluteY }: NodeProps<BoxNode>) {
  const flow = useReactFlow();
  const { icon: Icon, label } = object ? KINDS[object.kind] : { icon: FileText, label: "File" };
  const kind = current ? `This ${label.toLowerCase()}` : label;
  const reveal = ({ currentTarget }: FocusEvent) => {
    if (!currentTarget.matches(":focus-visible")) return;
    void flow.setCenter(positionAbsoluteX + WIDTH / 2, positionAbsoluteY + HEIGHT / 2, { zoom: flow.getZoom() });
  };
  const common = {
    title: [name, reads].filter(Boolean).join("\n"),
    "aria-label": [`${kind}: ${name}`, reads].filter(Boolean).join(". "),
    className: cx(
      "pointer-events-auto flex size-full items-center gap-2.5 rounded-lg border bg-raised px-3 shadow-control",
      current ? "border-accent ring-3 ring-accent-soft" : "border-line-strong",
      object && !current && "hover:border-accent",
    ),
    onFocus: reveal,
    children: (
      <>
        <Icon className={cx("size-4!", object ? "text-accent" : "text-faint")} />
        <span className="min-w-0">
          <span className="block truncate font-medium">{name}</span>
          <span className="block text-xs text-faint">{kind}</span>
        </span>
      </>
    ),
  };
  return (
    <>
      <Handle type="target" position={Position.Left} isConnectable={false} className="opacity-0" />
      {object && !current ? (
        <ObjectLink object={object} tab="lineage" {...common} />
      ) : (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the focus brings a node into view
        <figure tabIndex={0} {...common} />
      )}
      <Handle type="source" position={Position.Right} isConnectable={false} className="opacity-0" />
    </>
  );
}

/** A node's only input. It turns early and is labelled last, so that each of many labels stands beside its own node. */
function Branch({ sourceX, sourceY, targetX, targetY, label, markerEnd }: EdgeProps) {
  const ends = { sourceX, sourceY, targetX, targetY, sourcePosition: Position.Right, targetPosition: Position.Left };
  const [path] = getSmoothStepPath({ ...ends, centerX: sourceX + 20, borderRadius: 8 });
  return <BaseEdge {...EDGE} path={path} markerEnd={markerEnd} label={label} labelX={targetX - 68} labelY={targetY} />;
}

const NODE_TYPES = { box: Box };
const EDGE_TYPES = { branch: Branch };

const keyOf = ({ kind, id }: Pick<CatalogObject, "kind" | "id">) => `${kind}-${id}`;

function columnsRead(columns: string[] | null): string {
  if (!columns) return "all columns";
  return columns.length > 0 ? formatList(columns, 50) : "no column";
}

function edgeLabel(columns: string[] | null): string {
  if (!columns?.length) return columnsRead(columns);
  return columns.join(", ").length > LONGEST_LABEL ? plural(columns.length, "column") : columns.join(", ");
}

function drawing(
  subject: CatalogObject,
  files: string[] | undefined,
  graph: LineageGraph,
): { nodes: BoxNode[]; edges: Edge[] } {
  const own = keyOf(subject);
  const names = new Map(graph.nodes.map((object) => [keyOf(object), object.name]));
  const inputs = groupBy(graph.edges, ({ to }) => keyOf(to));
  const boxes = new Map<string, BoxNode["data"]>();
  const edges = new Map<string, Edge>();
  const connect = (source: string, target: string, label?: string) => {
    const id = `${source}-${target}`;
    edges.set(id, {
      id,
      source,
      target,
      label,
      type: label && inputs.get(target)?.length === 1 ? "branch" : "default",
    });
  };
  for (const [at, name] of [...new Set(files)].entries()) {
    boxes.set(`file-${at}`, { name });
    connect(`file-${at}`, own);
  }
  for (const object of graph.nodes) {
    const key = keyOf(object);
    const reads = inputs
      .get(key)
      ?.map(({ from, columns }) =>
        from.kind === "table"
          ? `Reads ${columnsRead(columns)} of ${names.get(keyOf(from))}`
          : `From ${names.get(keyOf(from))}`,
      );
    boxes.set(key, { name: object.name, object, current: key === own, reads: reads?.join(". ") });
  }
  for (const { from, to, columns } of graph.edges)
    connect(keyOf(from), keyOf(to), from.kind === "table" ? edgeLabel(columns) : undefined);
  const places = layOut([...boxes.keys()], [...edges.values()]);
  // Only edges with labels need the whole gap.
  const labelled = new Set(
    [...edges.values()].flatMap(({ label, target }) => (label ? places.get(target)?.column : [])),
  );
  const leftOf = (column: number): number =>
    column === 0 ? 0 : leftOf(column - 1) + (labelled.has(column) ? COLUMN : WIDTH + 56);
  const nodes = [...places].map(([id, { column, row }]) => ({
    id,
    type: "box",
    position: { x: leftOf(column), y: row * ROW },
    width: WIDTH,
    height: HEIGHT,
    data: boxes.get(id) as BoxNode["data"],
  }));
  return { nodes, edges: [...edges.values()] };
}

interface LineageProps {
  object: CatalogObject;
  /** Those that a table was imported from. */
  files?: string[];
}

function Graph({ object: { kind, id, name }, files, graph }: LineageProps & { graph: LineageGraph }) {
  const { nodes, edges } = useMemo(() => drawing({ kind, id, name }, files, graph), [kind, id, name, files, graph]);
  const isRead = kind !== "table" || graph.edges.some(({ from }) => from.kind === kind && from.id === id);
  return (
    <>
      <section aria-label="Lineage graph" className="relative min-h-0 grow">
        <div className="absolute inset-0 [--xy-background-color:transparent]">
          <ReactFlow
            fitView
            fitViewOptions={FIT}
            {...QUIET}
            nodes={nodes}
            edges={edges}
            nodeTypes={NODE_TYPES}
            edgeTypes={EDGE_TYPES}
          >
            <Zoom fit={FIT} />
          </ReactFlow>
        </div>
      </section>
      <p className="shrink-0 border-t px-3 py-1.5 text-sm text-faint">
        {isRead ? "Arrows name the columns that are read." : "No saved work that you can see reads this table."} Only
        what you have access to is shown.
      </p>
    </>
  );
}

export function LineageOf({ object, files }: LineageProps) {
  const { kind, id } = object;
  const graph = useQuery({
    queryKey: [DATA, "lineage", kind, id],
    queryFn: ({ signal }) => ok(api.GET("/lineage", { params: { query: { kind, id } }, signal })),
    gcTime: 0,
  });
  return (
    <Loaded query={graph} what="the lineage">
      {(data) => <Graph object={object} files={files} graph={data} />}
    </Loaded>
  );
}

export function Lineage({ dataset: { id, name, files, made_by } }: { dataset: Dataset }) {
  return (
    <>
      <LineageOf object={{ kind: "table", id, name }} files={files} />
      {made_by?.kind === "flow" && <ColumnLineage flow={made_by.id} table={id} />}
    </>
  );
}
