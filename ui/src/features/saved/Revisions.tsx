/** Every saved revision, and what each changed. Restoring one makes it the draft. */

import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId, DATA, ok } from "@/api/client";
import { fetchSaved, type SavedKind } from "@/api/saved";
import { Button } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { Loaded } from "@/components/States";
import { toast } from "@/components/Toasts";
import { When } from "@/components/When";
import { cx } from "@/lib/cx";
import { Difference } from "./Difference";
import type { Draft } from "./draft";

export function RevisionsDialog<K extends SavedKind>({
  draft,
  id,
  onClose,
}: {
  draft: Draft<K>;
  id: number;
  onClose(): void;
}) {
  const latest = draft.saved?.revision ?? 1;
  const [number, setNumber] = useState(latest);
  const revisions = useQuery({
    queryKey: [DATA, "revisions", id],
    queryFn: ({ signal }) => ok(api.GET("/saved/{id}/revisions", { ...byId(id), signal })),
  });
  // Only so many are kept.
  const isOldest = revisions.data?.every((it) => it.number >= number);
  const pair = useQuery({
    queryKey: ["revision", id, number],
    queryFn: () =>
      Promise.all([fetchSaved(draft.kind, id, number), isOldest ? null : fetchSaved(draft.kind, id, number - 1)]),
    enabled: !revisions.isPending,
    gcTime: 0,
  });
  const restore = () => {
    if (!pair.data) return;
    draft.replace(pair.data[0].definition);
    toast(`Revision ${number} is in the editor. Save to keep it.`);
    onClose();
  };
  const footer = draft.editable && (
    <Button variant="primary" disabled={number === latest || !pair.data} onClick={restore}>
      Restore revision {number}
    </Button>
  );
  return (
    <Dialog wide="very" title="Revisions" footer={footer} onClose={onClose}>
      <div className="flex h-[60vh] gap-3">
        <div className="flex w-48 shrink-0 flex-col gap-px overflow-y-auto">
          <Loaded query={revisions} what="the revisions">
            {(items) =>
              items.map((item) => (
                <button
                  key={item.number}
                  type="button"
                  aria-pressed={item.number === number}
                  className={cx(
                    "rounded-md px-2.5 py-1.5 text-left -outline-offset-2",
                    item.number === number ? "bg-accent-soft" : "hover:bg-hover",
                  )}
                  onClick={() => setNumber(item.number)}
                >
                  <span className="block font-medium">Revision {item.number}</span>
                  <span className="block truncate text-sm text-muted">
                    {item.author ?? "Command line"} · <When time={item.created_at} />
                  </span>
                </button>
              ))
            }
          </Loaded>
        </div>
        <div className="flex min-w-0 grow flex-col">
          <Loaded query={pair} what="the revision">
            {([chosen, before]) => <Difference before={before?.definition} after={chosen.definition} />}
          </Loaded>
        </div>
      </div>
    </Dialog>
  );
}
