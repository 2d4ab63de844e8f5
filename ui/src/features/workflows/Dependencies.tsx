/** Which queries and tables each query reads, as the server's parser found them. */

import { type Edge, Handle, type Node, type NodeProps, Position, ReactFlow } from "@xyflow/react";
import { Table2 } from "lucide-react";
import { QUIET, Zoom } from "@/components/Graph";
import { layOut } from "@/features/lineage/layout";
import { cx } from "@/lib/cx";
import { plural } from "@/lib/format";
import type { Query, Report } from "./model";
import { StatusIcon } from "./Reports";

const [WIDTH, HEIGHT, COLUMN, ROW] = [196, 46, 248, 66];
const FIT = { maxZoom: 1, padding: 0.08 };

type BoxNode = Node<{ name: string; detail: string; report?: Report; onOpen?(): void }>;

function Box({ data: { name, detail, report, onOpen } }: NodeProps<BoxNode>) {
  const Frame = onOpen ? "button" : "div";
  return (
    <>
      <Handle type="target" position={Position.Left} isConnectable={false} className="opacity-0" />
      <Frame
        title={name}
        className={cx(
          "pointer-events-auto flex size-full items-center gap-2.5 rounded-lg border px-3 text-left",
          report ? "bg-raised shadow-control hover:border-accent" : "border-dashed bg-canvas",
          report?.status === "failed" ? "border-danger" : "border-line-strong",
        )}
        onClick={onOpen}
      >
        {report ? <StatusIcon report={report} /> : <Table2 className="text-faint" />}
        <span className="min-w-0">
          <span className="block truncate font-medium">{name}</span>
          <span className="block truncate text-xs text-faint">{detail}</span>
        </span>
      </Frame>
      <Handle type="source" position={Position.Right} isConnectable={false} className="opacity-0" />
    </>
  );
}

const NODE_TYPES = { box: Box };

export default function Dependencies({
  queries,
  reports,
  onOpen,
}: {
  queries: Query[];
  reports: Report[];
  onOpen(name: string): void;
}) {
  const boxes = new Map<string, BoxNode["data"]>();
  const edges: Edge[] = [];
  for (const report of reports) {
    const { name, tables, reads, rows, is_procedure } = report;
    const place = queries.find((query) => query.name === name)?.connection ?? "DuckDB";
    const detail = [is_procedure ? `Procedure on ${place}` : place, rows != null && plural(rows, "row")]
      .filter(Boolean)
      .join(" · ");
    for (const table of tables) boxes.set(`table ${table}`, { name: table, detail: "Table" });
    boxes.set(`query ${name}`, { name, detail, report, onOpen: () => onOpen(name) });
    for (const source of [...tables.map((table) => `table ${table}`), ...reads.map((query) => `query ${query}`)]) {
      edges.push({ id: `${source} to ${name}`, source, target: `query ${name}` });
    }
  }
  const places = layOut([...boxes.keys()], edges);
  // A table stands just before its first reader, so that its edge passes behind no query.
  for (const [id, place] of places) {
    const readers = edges.flatMap(({ source, target }) => (source === id ? (places.get(target) ?? []) : []));
    const column = Math.min(...readers.map((reader) => reader.column)) - 1;
    if (!id.startsWith("table ") || column <= place.column) continue;
    const rows = [...places.values()].filter((other) => other.column === column).map(({ row }) => row);
    places.set(id, { column, row: Math.max(-1, ...rows) + 1 });
  }
  const first = [...places].filter(([, { column }]) => column === 0);
  for (const [at, [id]] of first.entries()) places.set(id, { column: 0, row: at - (first.length - 1) / 2 });
  const size = { width: WIDTH, height: HEIGHT };
  const nodes = [...places].map(([id, { column, row }]) => ({
    id,
    type: "box",
    position: { x: column * COLUMN, y: row * ROW },
    ...size,
    measured: size,
    data: boxes.get(id) as BoxNode["data"],
  }));
  return (
    <section aria-label="Dependency graph" className="size-full [--xy-background-color:transparent]">
      <ReactFlow
        key={edges.map(({ id }) => id).join() + nodes.length}
        {...QUIET}
        fitView
        fitViewOptions={FIT}
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
      >
        <Zoom fit={FIT} />
      </ReactFlow>
    </section>
  );
}
