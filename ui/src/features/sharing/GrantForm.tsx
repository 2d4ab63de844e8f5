/** Makes or changes one grant. A restriction is saved with its grant, so nobody reads everything in between. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { isLive } from "@/api/catalog";
import { api, ok, refreshData } from "@/api/client";
import { datasetQuery } from "@/api/datasets";
import { toProblem } from "@/api/errors";
import type { Grant } from "@/api/types";
import { Button } from "@/components/Button";
import { Segmented } from "@/components/Field";
import { Finder } from "@/components/Finder";
import { ErrorNotice } from "@/components/Notice";
import { audienceQuery, LEVELS, PRINCIPAL_ICONS, principalsQuery } from "./grants";
import { KINDS, type SharedObject } from "./objects";
import { type PolicyDraft, PolicyFields } from "./PolicyFields";
import { Avatar, Caution } from "./parts";
import { lifted } from "./reasons";

const LEVEL_OPTIONS = (["read", "edit"] as const).map((value) => ({ value, label: LEVELS[value] }));
const FILTER_ERRORS = ["invalid_sql", "sql_not_allowed", "query_failed", "policy_failed", "unknown_table"];

interface Draft extends PolicyDraft {
  to: string | null;
  level: "read" | "edit";
}

function draftOf(grant: Grant | undefined): Draft {
  return {
    to: grant?.to.name ?? null,
    level: grant?.level === "edit" ? "edit" : "read",
    filter: grant?.policy?.filter ?? null,
    hidden: grant?.policy?.hidden.length ? grant.policy.hidden : null,
  };
}

/** The grant to change may have been picked far down the list. */
const reveal = (form: HTMLElement | null) => form?.focus();

interface GrantFormProps {
  object: SharedObject;
  grants: Grant[];
  editing: Grant | undefined;
  /** Someone was picked who has a grant already, which a new one would replace unseen. */
  onEdit(grant: Grant): void;
  onUnsaved(unsaved: boolean): void;
  onDone(): void;
}

export function GrantForm({ object, grants, editing, onEdit, onUnsaved, onDone }: GrantFormProps) {
  const [draft, setDraft] = useState(() => draftOf(editing));
  const principals = useQuery(principalsQuery);
  const audience = useQuery(audienceQuery(object));
  const { to, level } = draft;
  const table = useQuery({ ...datasetQuery(object.id), enabled: object.kind === "table" });
  const linked = object.kind === "table" && isLive(table.data?.origin);
  const canRestrict = object.kind === "table" && level === "read" && !linked;
  const { filter, hidden } = canRestrict ? draft : { filter: null, hidden: null };

  const unsaved = to !== null && JSON.stringify(draft) !== JSON.stringify(draftOf(editing));
  useEffect(() => onUnsaved(unsaved), [unsaved, onUnsaved]);

  const save = useMutation({
    async mutationFn(to: string) {
      await ok(
        api.POST("/grants", { body: { kind: object.kind, id: object.id, to, level, filter, hidden: hidden ?? [] } }),
      );
      await refreshData();
    },
    onSuccess: onDone,
  });
  const change = (part: Partial<Draft>) => {
    if (save.isError) save.reset();
    setDraft((draft) => ({ ...draft, ...part }));
  };
  const pick = (name: string | null) => {
    const existing = grants.find((grant) => grant.to.name === name);
    if (existing) onEdit(existing);
    else change({ to: name });
  };

  const missing = filter?.trim() === "" ? "Write the condition." : hidden?.length === 0 && "Tick the columns to hide.";
  const filterError = filter !== null && FILTER_ERRORS.includes(toProblem(save.error).code) ? save.error : null;
  const rights = audience.data?.find(({ user }) => user.name === to)?.reasons ?? [];
  const others = rights.filter(({ grant_id }) => grant_id !== editing?.id);
  const exposed = (filter !== null || hidden !== null) && lifted({ filter, hidden: hidden ?? [] }, others);
  const options = principals.data?.map(({ kind, name }) => ({
    value: name,
    label: name,
    icon: PRINCIPAL_ICONS[kind],
    detail: grants.some((grant) => grant.to.name === name) ? "Has a grant" : kind === "group" ? "Group" : undefined,
  }));

  return (
    <fieldset
      ref={editing && reveal}
      tabIndex={-1}
      aria-label="Grant"
      className="flex min-w-0 shrink-0 scroll-mt-3 flex-col gap-2.5 rounded-lg border bg-canvas p-3 outline-none"
    >
      <div className="flex items-center gap-2">
        {editing ? (
          <>
            <Avatar {...editing.to} />
            <span className="grow truncate font-medium">{editing.to.name}</span>
          </>
        ) : (
          <Finder
            label="User or group"
            placeholder="Add a user or group"
            className="grow"
            options={options}
            error={principals.error}
            value={to}
            onChange={pick}
          />
        )}
        {KINDS[object.kind].edit && (
          <Segmented label="Level" value={level} options={LEVEL_OPTIONS} onChange={(level) => change({ level })} />
        )}
      </div>
      {to !== null && (
        <>
          {canRestrict && <PolicyFields {...draft} tableId={object.id} filterError={filterError} onChange={change} />}
          {!canRestrict && (draft.filter !== null || draft.hidden !== null) && (
            <Caution>Whoever can edit a table reads all of it, so the restriction will be dropped.</Caution>
          )}
          {linked && (
            <p className="text-muted">
              A table that is read live is shared whole. To filter rows or hide columns, import it.
            </p>
          )}
          {exposed && (
            <Caution>
              This restriction will not hold: {to} reads {exposed}.
            </Caution>
          )}
          {save.isError && !filterError && <ErrorNotice error={save.error} />}
          <div className="flex items-center gap-2">
            <span className="grow text-sm text-faint">
              {missing || `${LEVELS[level]}: ${KINDS[object.kind][level]?.toLowerCase()}.`}
            </span>
            <Button onClick={onDone}>Cancel</Button>
            <Button variant="primary" disabled={Boolean(missing)} busy={save.isPending} onClick={() => save.mutate(to)}>
              {editing ? "Save grant" : "Add grant"}
            </Button>
          </div>
        </>
      )}
    </fieldset>
  );
}
