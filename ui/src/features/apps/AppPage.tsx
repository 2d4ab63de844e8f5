/** One app: its streams, syncs and schedule and, for its owner, its settings. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { Navigate, useNavigate, useParams, useSearch } from "@tanstack/react-router";
import { Ellipsis, Pencil, PlugZap, RefreshCw, Trash2, UserRoundPlus } from "lucide-react";
import { useState } from "react";
import { useRights } from "@/api/catalog";
import { api, byId, ok, queryClient, refreshData } from "@/api/client";
import { type Connection, connectionQuery, connectorsQuery } from "@/api/connections";
import { toProblem } from "@/api/errors";
import { useCanWrite } from "@/api/session";
import { viewedUser } from "@/api/viewAs";
import { useCommands } from "@/commands/registry";
import { Button, IconButton } from "@/components/Button";
import { Fact, Section } from "@/components/Facts";
import { Clipped } from "@/components/List";
import { Menu, MenuItem } from "@/components/Menu";
import { ErrorNotice, Notice } from "@/components/Notice";
import { Card, Page } from "@/components/Page";
import { Loaded } from "@/components/States";
import { toast, toastError } from "@/components/Toasts";
import { When } from "@/components/When";
import { ConnectionForm } from "@/features/connections/ConnectionForm";
import { DeleteDialog } from "@/features/connections/DeleteDialog";
import { HealthBadge, HealthTime, OldCredentials, TestResult, useConnectorTitle } from "@/features/connections/marks";
import { RunProgress } from "@/features/runs/parts";
import { ScheduleSummary } from "@/features/schedules/ScheduleSummary";
import { OwnerDialog } from "@/features/sharing/OwnerDialog";
import { ShareDialog } from "@/features/sharing/ShareDialog";
import { formatDuration } from "@/lib/format";
import { appsLink } from "./marks";
import { Streams } from "./Streams";
import { streamsQuery, useSync } from "./streams";

function Settings({ app, onDone }: { app: Connection; onDone(): void }) {
  return (
    <Page
      title={`Edit ${app.name}`}
      parent={appsLink}
      summary="With another address or key, the next sync reads everything again."
      actions={<Button onClick={onDone}>Cancel</Button>}
    >
      <Card>
        <Loaded query={useQuery(connectorsQuery)} what="the form">
          {(all) => {
            const connector = all.find(({ kind }) => kind === app.kind);
            return (
              connector && (
                <ConnectionForm connector={connector} initial={app.fields ?? {}} stored={app} onSaved={onDone} />
              )
            );
          }}
        </Loaded>
      </Card>
    </Page>
  );
}

function Failure({ error }: { error: unknown }) {
  const { code, message } = toProblem(error);
  if (code === "cancelled") return <Notice>The sync was cancelled. Streams that had finished are stored.</Notice>;
  if (code !== "partial_sync") return <ErrorNotice error={error} />;
  const [title, ...causes] = message.split("\n");
  return (
    <Notice tone="warning" title={title}>
      <p className="whitespace-pre-wrap">{causes.join("\n")}</p>
    </Notice>
  );
}

function Details({ app }: { app: Connection }) {
  const { id, name, health, owner, credentials_at } = app;
  const object = { kind: "connection", id, name } as const;
  const navigate = useNavigate();
  const title = useConnectorTitle()(app.kind);
  const { owns } = useRights(app);
  const canSync = useCanWrite();
  const sync = useSync(app);
  const streams = useQuery(streamsQuery(id)).data;
  const isIdle = !sync.pending && (streams?.length === 0 || Boolean(streams?.some(({ chosen }) => chosen)));
  const editing = useSearch({ from: "/app/integrations/apps/$id" }).edit;
  const edit = (edit?: true) => void navigate({ to: "/integrations/apps/$id", params: { id }, search: { edit } });
  const [open, setOpen] = useState<"share" | "owner" | "delete">();
  const close = () => setOpen(undefined);
  const leave = async () => {
    await navigate({ to: "/integrations/apps" });
    queryClient.removeQueries(connectionQuery(id));
  };
  const test = useMutation({
    mutationFn: () => ok(api.POST("/connections/{id}/test", byId(id))),
    onSuccess({ error, elapsed_ms }) {
      if (!error) toast(`Connected in ${formatDuration(elapsed_ms)}`);
      return refreshData();
    },
    onError: toastError,
  });
  useCommands(
    canSync && isIdle && !editing
      ? [{ group: "This app", title: "Sync now", icon: RefreshCw, run: () => sync.start() }]
      : [],
  );
  if (editing && owns) return <Settings app={app} onDone={() => edit()} />;

  const summary = (
    <div className="flex items-center gap-2">
      <HealthBadge health={health} />
      <OldCredentials connection={app} />
      <HealthTime health={health} />
    </div>
  );
  const actions = (
    <>
      {owns && (
        <>
          <Menu trigger={<IconButton icon={Ellipsis} label="More actions" />}>
            <MenuItem danger icon={Trash2} onClick={() => setOpen("delete")}>
              Delete app
            </MenuItem>
          </Menu>
          <Button icon={UserRoundPlus} onClick={() => setOpen("share")}>
            Share
          </Button>
          <Button icon={Pencil} onClick={() => edit(true)}>
            Edit
          </Button>
        </>
      )}
      {!viewedUser && (
        <Button icon={PlugZap} busy={test.isPending} onClick={() => test.mutate()}>
          Test connection
        </Button>
      )}
      {canSync && (
        <Button variant="primary" icon={RefreshCw} disabled={!isIdle} busy={sync.pending} onClick={() => sync.start()}>
          Sync now
        </Button>
      )}
    </>
  );
  return (
    <Page title={name} parent={appsLink} summary={summary} actions={actions}>
      <div className="flex max-h-52 shrink-0 flex-col gap-3 overflow-y-auto empty:hidden">
        {sync.error && !sync.pending ? <Failure error={sync.error} /> : health?.error && <TestResult health={health} />}
      </div>
      <div className="flex min-h-0 grow gap-4">
        <Card>
          <Streams app={app} sync={sync} />
          {sync.run && (
            <div className="mt-auto shrink-0 border-t px-4 py-3">
              <RunProgress key={sync.run.id} run={sync.run} />
            </div>
          )}
        </Card>
        <aside aria-label="About this app" className="w-64 shrink-0 overflow-y-auto rounded-lg border bg-surface">
          <dl className="border-b px-4 py-3">
            <Fact name="App">
              <Clipped>{title}</Clipped>
            </Fact>
            <Fact name="Owner">
              <Clipped>{owner ?? "Command line"}</Clipped>
              {owns && (
                <button type="button" className="link shrink-0 text-sm" onClick={() => setOpen("owner")}>
                  Hand over
                </button>
              )}
            </Fact>
            {credentials_at && (
              <Fact name="Credentials">
                <span className="truncate">
                  Entered <When time={credentials_at} />
                </span>
              </Fact>
            )}
          </dl>
          <Section title="Schedule">
            <ScheduleSummary object={object} canChange={owns} />
          </Section>
          <p className="px-4 py-3 text-sm text-faint">
            Whoever starts a sync, it runs as the owner and fills the owner's tables. Sharing the app does not share
            them.
          </p>
        </aside>
      </div>
      {open === "share" && <ShareDialog open object={object} onOpenChange={close} />}
      {open === "owner" && <OwnerDialog object={object} current={owner ?? undefined} onLost={leave} onClose={close} />}
      {open === "delete" && <DeleteDialog connection={app} onDeleted={leave} onClose={close} />}
    </Page>
  );
}

export function AppPage() {
  const { id } = useParams({ from: "/app/integrations/apps/$id" });
  const app = useQuery(connectionQuery(id));
  if (app.isSuccess && app.data.family !== "app") return <Navigate replace to="/integrations/$id" params={{ id }} />;
  if (app.isSuccess) return <Details key={id} app={app.data} />;
  return (
    <Page title="App" parent={appsLink}>
      <Card>
        <Loaded query={app} what="this app">
          {() => null}
        </Loaded>
      </Card>
    </Page>
  );
}
