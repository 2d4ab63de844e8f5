/** What the graphs share: the look of an edge, and the zoom buttons. */

import "@xyflow/react/dist/base.css";
import { type FitViewOptions, Panel, useReactFlow } from "@xyflow/react";
import { Maximize, ZoomIn, ZoomOut } from "lucide-react";
import { IconButton } from "./Button";

export const EDGE = {
  style: { stroke: "var(--color-faint)", strokeWidth: 1.25 },
  markerEnd: { type: "arrowclosed", color: "var(--color-faint)" },
  labelStyle: { fill: "var(--color-muted)", fontSize: 11 },
  labelBgStyle: { fill: "var(--color-surface)" },
} as const;

/** Nodes hold their own links and buttons, so the library neither selects nor focuses anything. */
export const QUIET = {
  minZoom: 0.05,
  defaultEdgeOptions: EDGE,
  nodesDraggable: false,
  nodesConnectable: false,
  nodesFocusable: false,
  edgesFocusable: false,
  elementsSelectable: false,
  deleteKeyCode: null,
  panActivationKeyCode: null,
  proOptions: { hideAttribution: true },
};

export function Zoom({ fit }: { fit: FitViewOptions }) {
  const flow = useReactFlow();
  return (
    <Panel position="bottom-right" className="m-2! flex rounded-lg border bg-raised p-0.5 shadow-control">
      <IconButton icon={ZoomOut} label="Zoom out" onClick={() => void flow.zoomOut()} />
      <IconButton icon={ZoomIn} label="Zoom in" onClick={() => void flow.zoomIn()} />
      <IconButton icon={Maximize} label="Show all" onClick={() => void flow.fitView({ ...fit, minZoom: 0.05 })} />
    </Panel>
  );
}
