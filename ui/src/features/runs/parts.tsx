/** Pieces of a run that other screens show too. */

import { useMutation } from "@tanstack/react-query";
import { Ban, CircleCheck, CircleX, Clock, Download, LoaderCircle, TriangleAlert } from "lucide-react";
import { cancelRun } from "@/api/runs";
import type { Run } from "@/api/types";
import { Button } from "@/components/Button";
import { Badge } from "@/components/Notice";
import { Progress } from "@/components/Progress";
import { toastError } from "@/components/Toasts";
import { API_ROOT } from "@/lib/address";
import { cx } from "@/lib/cx";
import { plural } from "@/lib/format";

const STATUSES = {
  queued: { label: "Queued", tone: "neutral", icon: Clock },
  running: { label: "Running", tone: "accent", icon: LoaderCircle },
  succeeded: { label: "Succeeded", tone: "success", icon: CircleCheck },
  failed: { label: "Failed", tone: "danger", icon: CircleX },
  partial: { label: "Partial", tone: "warning", icon: TriangleAlert },
  cancelled: { label: "Cancelled", tone: "neutral", icon: Ban },
} as const;

export function RunStatus({ status, error }: { status: Run["status"]; error?: Run["error"] }) {
  const { label, tone, icon: Icon } = STATUSES[error?.code === "partial_sync" ? "partial" : status];
  return (
    <Badge tone={tone}>
      <Icon className={cx("size-3", status === "running" && "animate-spin")} />
      {label}
    </Badge>
  );
}

export function RunProgress({ run }: { run: Run }) {
  const cancel = useMutation({ mutationFn: () => cancelRun(run.id), onError: toastError });
  return (
    <div className="flex w-full flex-col gap-2">
      <Progress label={run.title} value={run.progress} />
      <div className="flex items-center gap-2 text-muted">
        <span className="truncate">{run.status === "queued" ? "Waiting for its turn" : run.stage || "Working"}</span>
        <span className="grow tabular-nums">{run.progress != null && `${Math.floor(run.progress * 100)}%`}</span>
        <Button busy={cancel.isPending || cancel.isSuccess} onClick={() => cancel.mutate()}>
          Cancel run
        </Button>
      </div>
    </div>
  );
}

export function RejectsLink({ run }: { run: Run }) {
  const count = run.outcome?.rejected_rows;
  if (!count) return null;
  return (
    <a download href={`${API_ROOT}/runs/${run.id}/rejects`} className="link flex w-fit items-center gap-1.5">
      <Download /> Download the {plural(count, "skipped row")}
    </a>
  );
}
