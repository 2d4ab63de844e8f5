/** Offers a reload once the server is another release than this page. It never reloads unasked, as work may be unsaved. */

import { RefreshCw } from "lucide-react";
import { isOutdated } from "@/api/client";
import { useStore } from "@/lib/store";

export function Upgraded() {
  if (!useStore(isOutdated)) return null;
  return (
    <div
      role="status"
      className="flex h-8 shrink-0 items-center justify-center gap-2 border-b bg-surface bg-linear-to-r from-accent-soft to-accent-soft print:hidden"
    >
      <RefreshCw className="text-accent" />
      Tarn has been updated. Some screens won't open until you reload.
      <button type="button" className="link underline" onClick={() => location.reload()}>
        Reload
      </button>
    </div>
  );
}
