/** What a chart shows in place of its figures, small enough for any widget. */

import { CircleAlert, Lock } from "lucide-react";
import type { ReactNode } from "react";
import { toProblem } from "@/api/errors";
import { Prose } from "@/components/Notice";
import { Spinner } from "@/components/States";

export function Waiting() {
  return (
    <div role="status" aria-label="Loading" className="m-auto animate-appear">
      <Spinner className="size-4" />
    </div>
  );
}

export function Remark({ alert, children }: { alert?: boolean; children: ReactNode }) {
  return (
    <div role={alert ? "alert" : undefined} className="flex min-h-0 grow overflow-auto px-4 pb-2">
      <div className="m-auto flex max-w-md gap-2 text-muted">{children}</div>
    </div>
  );
}

export function Trouble({ error, onRetry }: { error: unknown; onRetry?(): void }) {
  const { code, message, hint: given } = toProblem(error);
  const hint = given || (code === "unknown_table" && "It is gone, or it is not shared with you.");
  return (
    <Remark alert>
      {code === "forbidden" ? <Lock className="mt-0.75" /> : <CircleAlert className="mt-0.75 text-danger" />}
      <p className="min-w-0 wrap-anywhere">
        <Prose text={[message, hint].filter(Boolean).join(" ")} />{" "}
        {onRetry && (
          <button type="button" className="link print:hidden" onClick={onRetry}>
            Try again
          </button>
        )}
      </p>
    </Remark>
  );
}
