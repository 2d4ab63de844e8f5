/** Sharing for any kind of object: its grants, who can read it and why, and its owner. */

import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useCanWrite, useUser } from "@/api/session";
import type { Grant } from "@/api/types";
import { Button } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { Loaded } from "@/components/States";
import { Tabs } from "@/components/Tabs";
import { isSavedKind } from "@/features/saved/kinds";
import { AudienceList } from "./AudienceList";
import { GrantForm } from "./GrantForm";
import { GrantList } from "./GrantList";
import { audienceQuery, grantsQuery } from "./grants";
import { OwnerDialog } from "./OwnerDialog";
import type { SharedObject } from "./objects";
import { Caution, RevokeGrantDialog } from "./parts";
import { isOwnership } from "./reasons";

interface ShareDialogProps {
  object: SharedObject;
  open: boolean;
  /** A grant to start by changing. */
  grant?: Grant;
  onOpenChange(open: boolean): void;
}

export function ShareDialog({ open, ...rest }: ShareDialogProps) {
  return open ? <Sharing {...rest} /> : null;
}

function Sharing({ object, grant, onOpenChange }: Omit<ShareDialogProps, "open">) {
  const canWrite = useCanWrite();
  // Flows and their like run with their owner's rights, so only an admin picks that owner.
  const mayHandOver = useUser().role === "admin" || !isSavedKind(object.kind);
  const grants = useQuery(grantsQuery(object));
  const audience = useQuery(audienceQuery(object));
  const [tab, setTab] = useState<"grants" | "audience">("grants");
  const [form, setForm] = useState({ key: 0, editing: grant, warned: false });
  const [unsaved, setUnsaved] = useState(false);
  const [revoking, setRevoking] = useState<Grant>();
  const [handingOver, setHandingOver] = useState(false);
  const edit = (editing?: Grant) => setForm(({ key }) => ({ key: key + 1, editing, warned: false }));
  const close = () => onOpenChange(false);
  // Leaving quietly would let an owner believe that a restriction is in force.
  const leave = () => (unsaved ? setForm({ ...form, warned: true }) : close());
  const warned = unsaved && form.warned;
  const owner = audience.data?.find(({ reasons }) => reasons.some(isOwnership))?.user.name;

  if (revoking) return <RevokeGrantDialog grant={revoking} onClose={() => setRevoking(undefined)} />;
  if (handingOver) {
    return <OwnerDialog object={object} current={owner} onChanged={close} onClose={() => setHandingOver(false)} />;
  }

  const footer = warned ? (
    <>
      <div role="alert" className="grow">
        <Caution>The grant above is not saved yet.</Caution>
      </div>
      <Button onClick={close}>Discard it</Button>
    </>
  ) : (
    <>
      {audience.isSuccess && (
        <div className="flex min-w-0 grow gap-2 text-muted">
          <span className="truncate">{owner ? `Owned by ${owner}` : "No active user owns it"}</span>
          {canWrite && !unsaved && mayHandOver && (
            <button type="button" className="link shrink-0" onClick={() => setHandingOver(true)}>
              Hand over
            </button>
          )}
        </div>
      )}
      <Button onClick={leave}>Done</Button>
    </>
  );
  const tabs = [
    { value: "grants", label: "Grants", count: grants.data?.length },
    { value: "audience", label: "Who can read it", count: audience.data?.length },
  ] as const;
  const revoke = (grant: Grant) => {
    edit();
    setRevoking(grant);
  };
  const list = (items: Grant[]) => (
    <>
      {/* Without the audience, grants can still be revoked, but "not shared" cannot be claimed. */}
      {(items.length > 0 || audience.isSuccess) && (
        <GrantList
          grants={items}
          audience={audience.data ?? []}
          readOnly={!canWrite || unsaved}
          onEdit={edit}
          onRevoke={revoke}
        />
      )}
      <Loaded query={audience} what="who else can read it">
        {() => null}
      </Loaded>
    </>
  );

  return (
    <Dialog wide title={`Share ${object.name}`} footer={footer} onClose={leave}>
      {canWrite && grants.data && (
        <GrantForm
          key={form.key}
          object={object}
          grants={grants.data}
          editing={form.editing}
          onEdit={edit}
          onUnsaved={setUnsaved}
          onDone={() => edit()}
        />
      )}
      {object.kind === "dashboard" && (
        <p className="text-muted">Share its tables too, unless the dashboard is set to run as its owner.</p>
      )}
      <div className="flex min-h-56 shrink-0 flex-col">
        <Tabs label="Sharing" value={tab} tabs={tabs} onChange={(tab) => setTab(tab)}>
          {tab === "audience" ? (
            <AudienceList object={object} />
          ) : (
            <Loaded query={grants} what="the grants">
              {list}
            </Loaded>
          )}
        </Tabs>
      </div>
    </Dialog>
  );
}
