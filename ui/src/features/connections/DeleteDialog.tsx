/** Deleting a connection is forced only after the user has seen what depends on it. */

import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, ok, refreshData } from "@/api/client";
import type { Connection } from "@/api/connections";
import { toProblem } from "@/api/errors";
import { ActionDialog } from "@/components/Dialog";
import { Notice, Prose } from "@/components/Notice";
import { toast } from "@/components/Toasts";

interface DeleteDialogProps {
  connection: Connection;
  onDeleted(): Promise<void>;
  onClose(): void;
}

export function DeleteDialog({ connection: { id, name }, onDeleted, onClose }: DeleteDialogProps) {
  const [dependents, setDependents] = useState<string>();
  const force = dependents !== undefined;
  const remove = useMutation({
    mutationFn: () => ok(api.DELETE("/connections/{id}", { params: { path: { id }, query: { force } } })),
    async onSuccess() {
      await onDeleted();
      toast(`Deleted ${name}`);
      await refreshData();
    },
    onError: (error) => toProblem(error).code === "has_dependents" && setDependents(error.message),
  });
  return (
    <ActionDialog
      danger
      title={`Delete ${name}?`}
      action={force ? "Delete anyway" : "Delete"}
      pending={remove.isPending}
      error={toProblem(remove.error).code === "has_dependents" ? null : remove.error}
      onAction={remove.mutate}
      onClose={onClose}
    >
      <p className="text-muted">Its settings and credentials are erased for good. The source is untouched.</p>
      {force && (
        <Notice tone="warning" title={<Prose text={dependents} />}>
          <p>
            Linked and mounted tables stop working. Imported and synced ones keep their rows, and can no longer be
            refreshed.
          </p>
        </Notice>
      )}
    </ActionDialog>
  );
}
