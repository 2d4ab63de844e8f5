/** One connection: its tables, health and crawls and, for its owner, its settings. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { Link, Navigate, useNavigate, useParams, useSearch } from "@tanstack/react-router";
import { Ellipsis, Pencil, PlugZap, Radar, SquareTerminal, Trash2, UserRoundPlus } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useRights } from "@/api/catalog";
import { api, byId, ok, queryClient, refreshData } from "@/api/client";
import { type Connection, connectionQuery, connectorsQuery, type Family, remoteSchemaQuery } from "@/api/connections";
import { useRunAction } from "@/api/runs";
import { isCrawled, storeQuery } from "@/api/stores";
import { viewedUser } from "@/api/viewAs";
import { Button, IconButton } from "@/components/Button";
import { Fact, Section } from "@/components/Facts";
import { Clipped } from "@/components/List";
import { Menu, MenuItem } from "@/components/Menu";
import { ErrorNotice, Notice } from "@/components/Notice";
import { Card, Page } from "@/components/Page";
import { Loaded } from "@/components/States";
import { toast, toastError } from "@/components/Toasts";
import { When } from "@/components/When";
import { RunProgress } from "@/features/runs/parts";
import { ScheduleSummary } from "@/features/schedules/ScheduleSummary";
import { OwnerDialog } from "@/features/sharing/OwnerDialog";
import { ShareDialog } from "@/features/sharing/ShareDialog";
import { useOpenQuery } from "@/features/workbench/drafts";
import { formatDuration } from "@/lib/format";
import { ConnectionForm } from "./ConnectionForm";
import { DeleteDialog } from "./DeleteDialog";
import { HealthBadge, HealthTime, OldCredentials, TestResult, useConnectorTitle } from "./marks";
import { RemoteTables } from "./RemoteTables";
import { Mount } from "./store/Mount";
import { StoreTables } from "./store/StoreTables";

const parent = <Link to="/integrations">Data Sources</Link>;

const CRAWLS: Partial<Record<Family, string>> = {
  database: "Links every table in the catalog, and reports columns that change. It copies no rows.",
  store: "Finds new tables, and reports those that change or go. Queries see new files without it.",
  catalog: "Reads its tables, columns and comments, and reports those that change.",
};

/** A bucket, a folder or a table catalog shows nothing before its first crawl, so that starts by itself. */
function useCrawl({ id, name, family }: Connection, owns: boolean) {
  const crawl = useRunAction(
    () => ok(api.POST("/connections/{id}/crawl", byId(id))),
    (run) => {
      toast(run.outcome?.summary ?? `Crawled ${name}`);
      void queryClient.invalidateQueries(remoteSchemaQuery(id));
    },
  );
  const isNew = useQuery({ ...storeQuery(id), enabled: owns && isCrawled(family) }).data?.crawled_at === null;
  const started = useRef(false);
  useEffect(() => {
    if (!isNew || !owns || started.current) return;
    started.current = true;
    crawl.start();
  });
  return crawl;
}

function Crawl({
  connection: { id, name, family },
  crawl,
}: {
  connection: Connection;
  crawl: ReturnType<typeof useCrawl>;
}) {
  return (
    <Section title="Crawl">
      <p className="text-muted">{CRAWLS[family]}</p>
      <ScheduleSummary object={{ kind: "connection", id, name }} canChange />
      {crawl.run ? (
        <RunProgress run={crawl.run} />
      ) : (
        <Button icon={Radar} busy={crawl.pending} onClick={crawl.start}>
          Crawl now
        </Button>
      )}
      {crawl.error && <ErrorNotice error={crawl.error} />}
    </Section>
  );
}

function Settings({ connection, onDone }: { connection: Connection; onDone(): void }) {
  return (
    <Page
      title={`Edit ${connection.name}`}
      parent={parent}
      summary="Its linked tables, its imports and those it is shared with all use these settings."
      actions={<Button onClick={onDone}>Cancel</Button>}
    >
      <Card>
        <Loaded query={useQuery(connectorsQuery)} what="the form">
          {(all) => {
            const connector = all.find(({ kind }) => kind === connection.kind);
            const initial = connection.fields ?? {};
            return connector && <ConnectionForm {...{ connector, initial }} stored={connection} onSaved={onDone} />;
          }}
        </Loaded>
      </Card>
    </Page>
  );
}

function Details({ connection }: { connection: Connection }) {
  const { id, name, family, health, owner, credentials_at } = connection;
  const object = { kind: "connection", id, name } as const;
  const navigate = useNavigate();
  const openQuery = useOpenQuery();
  const title = useConnectorTitle()(connection.kind);
  const { owns } = useRights(connection);
  const crawl = useCrawl(connection, owns);
  const editing = useSearch({ from: "/app/integrations/$id" }).edit;
  const edit = (edit?: true) => void navigate({ to: "/integrations/$id", params: { id }, search: { edit } });
  const [open, setOpen] = useState<"share" | "owner" | "delete">();
  const close = () => setOpen(undefined);
  const leave = async () => {
    await navigate({ to: "/integrations" });
    queryClient.removeQueries(connectionQuery(id));
  };
  const test = useMutation({
    mutationFn: () => ok(api.POST("/connections/{id}/test", byId(id))),
    onSuccess({ error, elapsed_ms }) {
      if (!error) toast(`Connected in ${formatDuration(elapsed_ms)}`);
      if (!error) void queryClient.invalidateQueries(remoteSchemaQuery(id));
      return refreshData();
    },
    onError: toastError,
  });
  if (editing && owns) return <Settings connection={connection} onDone={() => edit()} />;

  const summary = (
    <div className="flex items-center gap-2">
      <HealthBadge health={health} />
      <OldCredentials connection={connection} />
      <HealthTime health={health} />
    </div>
  );
  const actions = (
    <>
      {owns && (
        <>
          <Menu trigger={<IconButton icon={Ellipsis} label="More actions" />}>
            <MenuItem danger icon={Trash2} onClick={() => setOpen("delete")}>
              Delete connection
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
      {family !== "catalog" && (
        <Button variant="primary" icon={SquareTerminal} onClick={() => openQuery(name, "", id)}>
          {family === "store" ? "Query data" : "New query"}
        </Button>
      )}
    </>
  );
  return (
    <Page title={name} parent={parent} summary={summary} actions={actions}>
      {health?.error && <TestResult health={health} />}
      {family === "catalog" && (
        <Notice>
          <p>
            This catalog only describes its tables, so they cannot be queried here. Query them through a Trino or
            Databricks connection.
          </p>
        </Notice>
      )}
      <div className="flex min-h-0 grow gap-4">
        <Card>
          {isCrawled(family) ? (
            <StoreTables connection={connection} owns={owns} crawling={crawl.pending} />
          ) : (
            <RemoteTables connection={connection} />
          )}
        </Card>
        <aside
          aria-label="About this connection"
          className="w-68 shrink-0 overflow-y-auto rounded-lg border bg-surface"
        >
          <dl className="border-b px-4 py-3">
            <Fact name="Kind">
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
          {owns ? (
            <>
              <Crawl connection={connection} crawl={crawl} />
              {isCrawled(family) && <Mount connection={connection} />}
            </>
          ) : (
            <p className="px-4 py-3 text-muted">
              It runs with its owner's login. Its settings are for its owner and the admins.
            </p>
          )}
        </aside>
      </div>
      {open === "share" && <ShareDialog open object={object} onOpenChange={close} />}
      {open === "owner" && <OwnerDialog object={object} current={owner ?? undefined} onLost={leave} onClose={close} />}
      {open === "delete" && <DeleteDialog connection={connection} onDeleted={leave} onClose={close} />}
    </Page>
  );
}

export function ConnectionPage() {
  const connection = useQuery(connectionQuery(useParams({ from: "/app/integrations/$id" }).id));
  if (connection.data?.family === "app")
    return <Navigate replace to="/integrations/apps/$id" params={{ id: connection.data.id }} />;
  if (connection.isSuccess) return <Details key={connection.data.id} connection={connection.data} />;
  return (
    <Page title="Connection" parent={parent}>
      <Card>
        <Loaded query={connection} what="this connection">
          {() => null}
        </Loaded>
      </Card>
    </Page>
  );
}
