/** Where a source's tables are in the catalog. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useState } from "react";
import { api, byId, ok, refreshData } from "@/api/client";
import type { Connection } from "@/api/connections";
import { toProblem } from "@/api/errors";
import { storeQuery } from "@/api/stores";
import { ActionDialog } from "@/components/Dialog";
import { Section } from "@/components/Facts";
import { TextField } from "@/components/Field";
import { toast } from "@/components/Toasts";
import { stored } from "@/features/catalog/names";

interface MountDialogProps {
  connection: Connection;
  current: string | null;
  off: boolean;
  onClose(): void;
}

function MountDialog({ connection: { id, name }, current, off, onClose }: MountDialogProps) {
  const [typed, setTyped] = useState(current ?? name.replaceAll("-", "_"));
  const folder = off ? null : stored(typed);
  const mount = useMutation({
    mutationFn: (force: boolean) => ok(api.PUT("/connections/{id}/mount", { ...byId(id), body: { folder, force } })),
    async onSuccess({ remarks }) {
      await refreshData();
      toast([off ? `Unmounted ${name}.` : `Mounted under ${folder}.`, ...remarks.slice(0, 3)].join(" "));
      onClose();
    },
  });
  const force = toProblem(mount.error).code === "has_dependents";
  return (
    <ActionDialog
      danger={off}
      title={off ? `Unmount ${name}?` : `Mount ${name}`}
      action={force ? "Unmount anyway" : off ? "Unmount" : "Mount"}
      disabled={folder === "" || folder === current}
      pending={mount.isPending}
      error={mount.error}
      onAction={() => mount.mutate(force)}
      onClose={onClose}
    >
      {off ? (
        <p className="text-muted">
          Its tables move to the trash, and come back when you mount it again. No file is touched.
        </p>
      ) : (
        <TextField
          label="Folder"
          autoComplete="off"
          hint="Everyone with access to the folder can read its tables, those that later crawls find included."
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
      )}
    </ActionDialog>
  );
}

export function Mount({ connection }: { connection: Connection }) {
  const listing = useQuery(storeQuery(connection.id)).data;
  const [open, setOpen] = useState<"on" | "off">();
  if (!listing) return null;
  const folder = listing.mounted_at;
  return (
    <Section title="In the catalog">
      <p className="wrap-anywhere text-muted">
        {folder === null ? (
          "Not mounted."
        ) : (
          <>
            Mounted under{" "}
            <Link to="/data" search={{ folder }} className="link underline">
              {folder}
            </Link>
            {connection.family === "store" ? ", where its tables join with all others." : "."}
          </>
        )}
      </p>
      <div className="flex gap-3">
        <button type="button" className="link text-sm" onClick={() => setOpen("on")}>
          {folder === null ? "Mount" : "Move"}
        </button>
        {folder !== null && (
          <button type="button" className="link text-sm" onClick={() => setOpen("off")}>
            Unmount
          </button>
        )}
      </div>
      {open && (
        <MountDialog connection={connection} current={folder} off={open === "off"} onClose={() => setOpen(undefined)} />
      )}
    </Section>
  );
}
