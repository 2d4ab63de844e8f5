/** The dialogs that every kind of definition has. */

import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { useState } from "react";
import { api, ok, refreshData } from "@/api/client";
import { toProblem } from "@/api/errors";
import { type Definitions, type Saved, type SavedKind, saveDefinition } from "@/api/saved";
import { Button } from "@/components/Button";
import { Confirm } from "@/components/Confirm";
import { ActionDialog, Dialog } from "@/components/Dialog";
import { TextField } from "@/components/Field";
import { toast } from "@/components/Toasts";
import { When } from "@/components/When";
import { Difference } from "./Difference";
import type { Draft } from "./draft";
import { addressOf, SAVED_KINDS } from "./kinds";

interface DraftDialogProps<K extends SavedKind> {
  draft: Draft<K>;
  onClose(): void;
}

export function DetailsDialog<K extends SavedKind>({ draft, onClose }: DraftDialogProps<K>) {
  const { definition, kind } = draft;
  const [name, setName] = useState(definition.name);
  const [description, setDescription] = useState(definition.description ?? "");
  const [folder, setFolder] = useState((definition as { folder?: string }).folder ?? "");
  const apply = async () =>
    draft.change({
      name,
      description: description || undefined,
      ...(kind === "workflow" && { folder: folder || undefined }),
    } as Partial<Definitions[K]>);
  return (
    <Confirm title="Name and description" action="Apply" run={apply} onClose={onClose}>
      <TextField
        label="Name"
        hint={kind === "flow" && "Also the name of its table. Dots file it in folders."}
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
      <TextField label="Description" value={description} onChange={(event) => setDescription(event.target.value)} />
      {kind === "workflow" && (
        <TextField
          label="Folder"
          hint="Write / between nested folders. A folder orders the list, and shares nothing."
          value={folder}
          onChange={(event) => setFolder(event.target.value)}
        />
      )}
    </Confirm>
  );
}

export function CopyDialog<K extends SavedKind>({ draft, onClose }: DraftDialogProps<K>) {
  const navigate = useNavigate();
  const { definition, kind } = draft;
  const [name, setName] = useState(definition.name + (kind === "dashboard" ? " (copy)" : "_copy"));
  async function copy() {
    // A copy would otherwise lend its maker's rights without their having chosen to.
    const { id } = await saveDefinition(kind, {
      ...definition,
      name,
      ...(kind === "dashboard" && { run_as_owner: false }),
    });
    draft.dismissConflict();
    draft.discard();
    await navigate(addressOf(kind, id));
  }
  return (
    <Confirm title="Save as a copy" action="Save the copy" disabled={!name.trim()} run={copy} onClose={onClose}>
      <TextField label="Name" value={name} onChange={(event) => setName(event.target.value)} />
      {draft.changed && (
        <p className="text-muted">Your unsaved changes go to the copy, and the original stays as it is saved.</p>
      )}
    </Confirm>
  );
}

interface ConflictProps<K extends SavedKind> {
  draft: Draft<K>;
  theirs: Saved<K>;
  onCopy(): void;
}

export function ConflictDialog<K extends SavedKind>({ draft, theirs, onCopy }: ConflictProps<K>) {
  const takeTheirs = () => {
    draft.discard();
    draft.dismissConflict();
    void refreshData();
  };
  const footer = (
    <>
      <Button className="mr-auto" onClick={takeTheirs}>
        Drop my changes
      </Button>
      <Button busy={draft.saving} onClick={() => void draft.save(theirs.revision)}>
        Save mine over theirs
      </Button>
      <Button variant="primary" onClick={onCopy}>
        Save mine as a copy
      </Button>
    </>
  );
  return (
    <Dialog wide title={`Someone else changed ${theirs.name}`} footer={footer} onClose={draft.dismissConflict}>
      <p className="text-muted">
        Revision {theirs.revision} was saved <When time={theirs.updated_at} />, after you began. Nothing of yours is
        saved yet. Saving over it would make these changes, and keep theirs among the revisions.
      </p>
      <Difference before={theirs.definition} after={draft.definition} />
    </Dialog>
  );
}

const LEFT_BEHIND: Record<SavedKind, string> = {
  flow: "Its table stays, and is no longer rebuilt.",
  workflow: "Tables that it saved stay.",
  metrics: "Its table stays.",
  dashboard: "The queries, workflows and metrics that it shows stay.",
  agent: "Every conversation with it, and each token that is scoped to it, is deleted too.",
};

export function DeleteDialog({
  object,
  onClose,
}: {
  object: { kind: SavedKind; id: number; name: string };
  onClose(): void;
}) {
  const navigate = useNavigate();
  const { kind, id, name } = object;
  const remove = useMutation({
    mutationFn: (force: boolean) => ok(api.DELETE("/saved/{id}", { params: { path: { id }, query: { force } } })),
    async onSuccess() {
      await navigate({ to: SAVED_KINDS[kind].list });
      toast(`Deleted ${name}`);
      void refreshData();
    },
  });
  const warned = toProblem(remove.error).code === "has_dependents";
  return (
    <ActionDialog
      danger
      title={`Delete ${name}?`}
      action={warned ? "Delete anyway" : "Delete"}
      pending={remove.isPending}
      error={remove.error}
      onAction={() => remove.mutate(warned)}
      onClose={onClose}
    >
      <p className="text-muted">
        The {SAVED_KINDS[kind].noun} and all its revisions are deleted for good. {LEFT_BEHIND[kind]}
      </p>
    </ActionDialog>
  );
}
