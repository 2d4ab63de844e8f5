import { useMutation } from "@tanstack/react-query";
import type { CatalogObject } from "@/api/catalog";
import { ActionDialog } from "@/components/Dialog";
import { Checkbox } from "@/components/Field";
import { ScheduleFields } from "./ScheduleFields";
import { type ScheduleDraft, saveSchedule, useScheduleDraft } from "./schedules";
import { isComplete } from "./timing";

interface ScheduleDialogProps {
  object: CatalogObject;
  initial: ScheduleDraft | undefined;
  /** Why `initial` was refused. */
  error?: unknown;
  onClose(): void;
}

export function ScheduleDialog({ object, initial, error, onClose }: ScheduleDialogProps) {
  const [draft, setDraft] = useScheduleDraft(initial);
  const save = useMutation({ mutationFn: () => saveSchedule(object, draft) });
  return (
    <ActionDialog
      title={`Schedule ${object.name}`}
      action="Save schedule"
      disabled={!isComplete(draft.timing)}
      pending={save.isPending}
      error={save.isIdle ? error : save.error}
      onAction={() => save.mutate(undefined, { onSuccess: onClose })}
      onClose={onClose}
    >
      {object.kind === "workflow" && (
        <p className="text-muted">The published version runs, with its parameters' defaults.</p>
      )}
      {object.kind === "dashboard" && (
        <p className="text-muted">
          This refreshes the widgets that read a live connection. The others follow their tables by themselves.
        </p>
      )}
      <ScheduleFields
        value={draft}
        hasSources={object.kind === "flow" || object.kind === "workflow"}
        onChange={setDraft}
      />
      {draft.timing && (
        <Checkbox checked={draft.paused} onChange={(paused) => setDraft({ ...draft, paused })}>
          Paused
        </Checkbox>
      )}
      <p className="text-muted">
        It runs with its owner's rights, and never twice at once. The owner gets a notice if it begins to fail.
      </p>
    </ActionDialog>
  );
}
