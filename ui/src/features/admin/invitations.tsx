/** Inviting a user, and the one-time links with which a user sets a password. */

import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId, ok, refreshData } from "@/api/client";
import type { Account, Invitation, Role } from "@/api/types";
import { Button } from "@/components/Button";
import { CopyField } from "@/components/CopyField";
import { ActionDialog, Dialog } from "@/components/Dialog";
import { TextField } from "@/components/Field";
import { fullAddress } from "@/lib/address";
import { RoleChoice } from "./userDialogs";

function LinkDialog({ account, path, onClose }: Invitation & { onClose(): void }) {
  return (
    <Dialog
      title={`Send this link to ${account.name}`}
      onClose={onClose}
      footer={<Button onClick={onClose}>Done</Button>}
    >
      <p className="text-muted">
        It lets them choose a password, works once, and is shown only now. Whoever opens it is signed in as{" "}
        {account.name}, so send it privately.
      </p>
      <CopyField label="Link" value={fullAddress(path)} />
    </Dialog>
  );
}

export function InviteDialog({ onInvited, onClose }: { onInvited(account: Account): void; onClose(): void }) {
  const [name, setName] = useState("");
  const [role, setRole] = useState<Role>("viewer");
  const invite = useMutation({
    mutationFn: () => ok(api.POST("/users", { body: { name, role } })),
    onSuccess: ({ account }) => refreshData().then(() => onInvited(account)),
    gcTime: 0,
  });
  if (invite.data) return <LinkDialog {...invite.data} onClose={onClose} />;
  return (
    <ActionDialog
      title="Invite a user"
      action="Create link"
      disabled={!name.trim()}
      pending={invite.isPending}
      error={invite.error}
      onAction={invite.mutate}
      onClose={onClose}
    >
      <TextField
        label="User name"
        hint="They sign in with it. An email address will do, but Tarn sends no mail."
        autoComplete="off"
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
      <RoleChoice value={role} onChange={setRole} />
    </ActionDialog>
  );
}

export function NewLinkDialog({ account, onClose }: { account: Account; onClose(): void }) {
  const renew = useMutation({ mutationFn: () => ok(api.POST("/users/{id}/link", byId(account.id))), gcTime: 0 });
  if (renew.data) return <LinkDialog {...renew.data} onClose={onClose} />;
  return (
    <ActionDialog
      title={`New password link for ${account.name}`}
      action="Create link"
      pending={renew.isPending}
      error={renew.error}
      onAction={renew.mutate}
      onClose={onClose}
    >
      <p className="text-muted">
        Any earlier link stops working. A password that they have works until they use this one.
      </p>
    </ActionDialog>
  );
}
