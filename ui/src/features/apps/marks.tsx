/** Small pieces that the screens of apps share. */

import { Link } from "@tanstack/react-router";
import { CircleCheck, CircleX, TriangleAlert } from "lucide-react";
import { Badge } from "@/components/Notice";
import { Moment } from "@/components/When";
import type { Stream } from "./streams";

export const appsLink = <Link to="/integrations/apps">Apps</Link>;

export const MODES = { incremental: "Incremental", full_refresh: "Full refresh" };

const RESULTS = {
  synced: { label: "Synced", tone: "success", icon: CircleCheck },
  warned: { label: "May be incomplete", tone: "warning", icon: TriangleAlert },
  partial: { label: "Partial", tone: "warning", icon: TriangleAlert },
  failed: { label: "Failed", tone: "danger", icon: CircleX },
} as const;

export function ResultBadge({ status }: { status: keyof typeof RESULTS }) {
  const { label, tone, icon: Icon } = RESULTS[status];
  return (
    <Badge tone={tone}>
      <Icon className="size-3" />
      {label}
    </Badge>
  );
}

export const statusOf = ({ status, warnings }: NonNullable<Stream["result"]>) =>
  status === "synced" && warnings.length > 0 ? "warned" : status;

export function Mark({ stream: { mark, counts, starts_over, mode } }: { stream: Stream }) {
  if (mark) return counts ? mark : <Moment time={mark} />;
  return <span className="text-faint">{starts_over && mode === "incremental" ? "Starts over" : "None"}</span>;
}
