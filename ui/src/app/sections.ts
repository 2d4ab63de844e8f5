/** The main navigation. Each entry also becomes a palette command and a shortcut. */

import { Activity, Bot, Database, LayoutDashboard, Network, Plug, SquareTerminal } from "lucide-react";

export const SECTIONS = [
  { title: "Data Catalog", to: "/data", icon: Database, keys: "g d", writersOnly: false },
  { title: "Workbench", to: "/workbench", icon: SquareTerminal, keys: "g w", writersOnly: false },
  { title: "Data Workflows", to: "/workflows", icon: Network, keys: "g f", writersOnly: false },
  { title: "Dashboards", to: "/dashboards", icon: LayoutDashboard, keys: "g b", writersOnly: false },
  { title: "Agents", to: "/agents", icon: Bot, keys: "g e", writersOnly: false },
  { title: "Integrations", to: "/integrations", icon: Plug, keys: "g n", writersOnly: false },
  { title: "Runs", to: "/runs", icon: Activity, keys: "g r", writersOnly: true },
] as const;
