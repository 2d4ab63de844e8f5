/** How each kind of saved definition is named, drawn and reached. */

import { Bot, Gauge, LayoutDashboard, Network, Workflow } from "lucide-react";
import type { SavedKind } from "@/api/saved";

export const SAVED_KINDS = {
  flow: { noun: "flow", label: "Flow", title: "Data preparation", icon: Workflow, list: "/data/flows" },
  workflow: { noun: "workflow", label: "Workflow", title: "Data Workflows", icon: Network, list: "/workflows" },
  metrics: { noun: "metric set", label: "Metric set", title: "Metrics", icon: Gauge, list: "/data/metrics" },
  dashboard: { noun: "dashboard", label: "Dashboard", title: "Dashboards", icon: LayoutDashboard, list: "/dashboards" },
  agent: { noun: "agent", label: "Agent", title: "Agents", icon: Bot, list: "/agents" },
} as const;

/** The id of one that has not been saved yet. */
export const NEW = 0;

export const isSavedKind = (kind: string): kind is SavedKind => kind in SAVED_KINDS;

export const addressOf = (kind: SavedKind, id: number) =>
  ({ to: `${SAVED_KINDS[kind].list}/$id`, params: { id } }) as const;
