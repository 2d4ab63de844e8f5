/** Publishing a revision, or an older one again, after seeing what that changes for dashboards. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { LayoutDashboard, Lock, Rocket, Undo2 } from "lucide-react";
import { useState } from "react";
import { api, byId, DATA, ok, refreshData } from "@/api/client";
import { Button } from "@/components/Button";
import { ActionDialog } from "@/components/Dialog";
import { TextField } from "@/components/Field";
import { Group } from "@/components/Form";
import { Clipped, List } from "@/components/List";
import { Badge, Notice, Prose } from "@/components/Notice";
import { Empty, Loaded } from "@/components/States";
import { toast } from "@/components/Toasts";
import { When } from "@/components/When";
import { addressOf } from "@/features/saved/kinds";
import { plural } from "@/lib/format";

export const publicationsQuery = (id: number) => ({
  queryKey: [DATA, "publications", id],
  queryFn: () => ok(api.GET("/workflows/{id}/publications", byId(id))),
});

const CHANGES = {
  added: { label: "Added", tone: "success" },
  removed: { label: "Removed", tone: "danger" },
  renamed: { label: "Renamed", tone: "accent" },
  changed: { label: "Changed", tone: "warning" },
} as const;

const ITEMS = "divide-y divide-line-soft rounded-lg border *:flex *:gap-2 *:px-3 *:py-2";

export interface Publishing {
  id: number;
  revision: number;
  /** The earlier version that this goes back to. */
  rollback?: number;
}

export function PublishDialog({ id, revision, rollback, onClose }: Publishing & { onClose(): void }) {
  const [note, setNote] = useState(rollback ? `Back to version ${rollback}` : "");
  const changes = useQuery({
    queryKey: ["workflow-changes", id, revision],
    queryFn: ({ signal }) => ok(api.POST("/workflows/{id}/changes", { ...byId(id), body: { revision }, signal })),
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const publish = useMutation({
    mutationFn: () => ok(api.POST("/workflows/{id}/publications", { ...byId(id), body: { revision, note } })),
    async onSuccess({ number }) {
      await refreshData();
      toast(`Published version ${number}`);
      onClose();
    },
  });
  const failed = changes.data?.reports.filter(({ status }) => status === "failed") ?? [];
  const breaks = changes.data?.widgets.some((widget) => widget.breaks);
  const verb = rollback ? "Roll back" : "Publish";
  return (
    <ActionDialog
      wide
      title={rollback ? `Roll back to version ${rollback}` : "Publish the workflow"}
      action={breaks ? `${verb} anyway` : verb}
      danger={breaks}
      disabled={!changes.isSuccess || failed.length > 0}
      pending={publish.isPending}
      error={publish.error}
      onAction={() => publish.mutate()}
      onClose={onClose}
    >
      <p className="text-muted">Dashboards, schedules and the API follow the published version, never the draft.</p>
      <Loaded query={changes} what="the changes">
        {({ queries, widgets, hidden_widgets }) => (
          <>
            {failed.map(({ name, error }) => (
              <Notice key={name} tone="danger" title={`${name} is not valid`}>
                <p className="whitespace-pre-wrap">
                  <Prose text={error?.message} />
                </p>
              </Notice>
            ))}
            <Group title="Queries">
              <ul aria-label="Changed queries" className={ITEMS}>
                {queries.map(({ name, change, former_name, columns }) => (
                  <li key={`${change} ${name}`}>
                    <span className="w-20 shrink-0">
                      <Badge tone={CHANGES[change].tone}>{CHANGES[change].label}</Badge>
                    </span>
                    <div className="min-w-0 wrap-anywhere">
                      <span className="font-medium">{name}</span>{" "}
                      {former_name && <span className="text-muted">was {former_name}</span>}
                      {columns.map((sentence) => (
                        <p key={sentence} className="text-muted">
                          <Prose text={sentence} />
                        </p>
                      ))}
                    </div>
                  </li>
                ))}
                {queries.length === 0 && <li className="text-muted">No query changes.</li>}
              </ul>
            </Group>
            <Group title="Affected widgets">
              <ul aria-label="Affected widgets" className={`${ITEMS} *:items-center`}>
                {widgets.map(({ dashboard, title, query, breaks }, at) => (
                  // biome-ignore lint/suspicious/noArrayIndexKey: titles may repeat
                  <li key={at}>
                    <LayoutDashboard className="text-faint" />
                    <Link {...addressOf("dashboard", dashboard.id)} className="link truncate">
                      {dashboard.name}
                    </Link>
                    <span className="grow truncate">
                      {title} <span className="text-muted">reads {query}</span>
                    </span>
                    {breaks && <Badge tone="danger">Will break</Badge>}
                  </li>
                ))}
                {hidden_widgets > 0 && (
                  <li className="text-muted">
                    <Lock /> {plural(hidden_widgets, "widget")} on dashboards that are not shared with you
                  </li>
                )}
                {widgets.length + hidden_widgets === 0 && <li className="text-muted">None.</li>}
              </ul>
            </Group>
          </>
        )}
      </Loaded>
      <TextField
        label="Note"
        placeholder="What changed, and why"
        value={note}
        onChange={(event) => setNote(event.target.value)}
      />
    </ActionDialog>
  );
}

const UNPUBLISHED = (
  <Empty icon={Rocket} title="Not published yet">
    Publish it for dashboards, schedules and the API to use. You can go on editing the draft without disturbing them.
  </Empty>
);

export function Publications({ id, onRollBack }: { id: number | undefined; onRollBack?(to: Publishing): void }) {
  const publications = useQuery({ ...publicationsQuery(id ?? 0), enabled: id !== undefined });
  if (id === undefined) return UNPUBLISHED;
  return (
    <Loaded query={publications} what="the versions">
      {(items) =>
        items.length === 0 ? (
          UNPUBLISHED
        ) : (
          <List
            label="Published versions"
            items={items}
            rowHeight={40}
            itemKey={({ number }) => number}
            columns={[
              {
                title: "Version",
                width: "90px",
                cell: ({ number }) => <span className="font-medium text-ink">Version {number}</span>,
              },
              { title: "Note", width: "minmax(0,1fr)", cell: ({ note }) => <Clipped>{note ?? ""}</Clipped> },
              { title: "Of", width: "90px", cell: ({ revision }) => `Revision ${revision}` },
              { title: "By", width: "110px", cell: ({ author }) => <Clipped>{author ?? "Command line"}</Clipped> },
              { title: "Published", width: "110px", cell: ({ created_at }) => <When time={created_at} /> },
              {
                title: "State",
                hideTitle: true,
                right: true,
                width: "104px",
                cell: ({ number, revision }) =>
                  number === items[0]?.number ? (
                    <Badge tone="success">Live</Badge>
                  ) : (
                    onRollBack && (
                      <Button
                        icon={Undo2}
                        aria-label={`Roll back to version ${number}`}
                        onClick={() => onRollBack({ id, revision, rollback: number })}
                      >
                        Roll back
                      </Button>
                    )
                  ),
              },
            ]}
          />
        )
      }
    </Loaded>
  );
}
