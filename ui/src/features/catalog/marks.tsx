/** The small signs that a table carries wherever it is shown. */

import { useMutation } from "@tanstack/react-query";
import {
  Archive,
  BadgeCheck,
  Cloud,
  DatabaseZap,
  FileUp,
  Link2,
  Lock,
  type LucideIcon,
  PencilLine,
  RefreshCw,
  Star,
  Workflow,
} from "lucide-react";
import { isLive, type Origin, type TableStatus } from "@/api/catalog";
import { api, byId, ok, refreshData } from "@/api/client";
import type { DatasetSummary } from "@/api/types";
import { viewedUser } from "@/api/viewAs";
import { IconButton } from "@/components/Button";
import { Badge, type Tone } from "@/components/Notice";
import { toastError } from "@/components/Toasts";
import { cx } from "@/lib/cx";

interface Mark {
  label: string;
  icon: LucideIcon;
  detail: string;
}

const ORIGINS: Record<Origin, Mark> = {
  uploaded: { label: "Uploaded", icon: FileUp, detail: "From a file" },
  synced: { label: "Synced", icon: RefreshCw, detail: "From an app" },
  imported: { label: "Imported", icon: DatabaseZap, detail: "Copied from a connection" },
  prepared: { label: "Prepared", icon: Workflow, detail: "Made by a flow" },
  linked: { label: "Linked", icon: Link2, detail: "Queried in its database" },
  bucket: { label: "Bucket", icon: Cloud, detail: "Mounted from a bucket, a folder or a table catalog" },
};

const STATUSES: Record<TableStatus, Mark & { tone: Tone }> = {
  draft: { label: "Draft", icon: PencilLine, detail: "Not vouched for", tone: "neutral" },
  certified: { label: "Certified", icon: BadgeCheck, detail: "Fit to rely on", tone: "success" },
  deprecated: { label: "Deprecated", icon: Archive, detail: "No longer to be used", tone: "warning" },
};

const optionsOf = <T extends string>(marks: Record<T, Mark>) =>
  (Object.keys(marks) as T[]).map((value) => ({ value, ...marks[value] }));

export const ORIGIN_OPTIONS = optionsOf(ORIGINS);
export const STATUS_OPTIONS = optionsOf(STATUSES);

export function OriginMark({ origin }: { origin: Origin }) {
  const { label, icon: Icon, detail } = ORIGINS[origin];
  return (
    <span title={detail} className="inline-flex items-center gap-1.5">
      <Icon className="text-accent" />
      {label}
    </span>
  );
}

export function StatusBadge({ status }: { status: TableStatus }) {
  const { label, icon: Icon, tone } = STATUSES[status];
  return (
    <Badge tone={tone}>
      <Icon className="size-3!" />
      {label}
    </Badge>
  );
}

export function RestrictedBadge() {
  return (
    <Badge>
      <Lock className="size-3!" />
      Restricted
    </Badge>
  );
}

interface FigureProps {
  value: number | null;
  origin?: Origin;
  format(value: number): string;
}

/** A figure, or a dash where the table is linked or a policy keeps it from the reader. */
export function Figure({ value, origin, format }: FigureProps) {
  if (value !== null) return format(value);
  const [label, title] = isLive(origin)
    ? ["Unknown", "Unknown, as its rows stay at their source"]
    : ["Withheld", "Withheld, as your access is restricted"];
  return (
    <span role="img" aria-label={label} title={title} className="text-faint">
      —
    </span>
  );
}

export function FavouriteButton({ table: { id, name, favourite } }: { table: DatasetSummary }) {
  const change = useMutation({
    mutationFn: (wanted: boolean) =>
      ok(wanted ? api.PUT("/datasets/{id}/favourite", byId(id)) : api.DELETE("/datasets/{id}/favourite", byId(id))),
    scope: { id: `favourite ${id}` },
    onSuccess: refreshData,
    onError: toastError,
  });
  const shown = change.isPending ? change.variables : favourite;
  return (
    <IconButton
      icon={Star}
      label={`Favourite ${name}`}
      disabled={Boolean(viewedUser)}
      aria-pressed={shown}
      className={cx("relative", shown && "*:fill-warning *:text-warning")}
      onClick={() => change.mutate(!shown)}
    />
  );
}
