/** The apps that the user may sync, with how their last sync went. */

import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Blocks, Plus } from "lucide-react";
import { useState } from "react";
import { type Connection, useConnections } from "@/api/connections";
import { useCanWrite } from "@/api/session";
import { buttonClass } from "@/components/Button";
import { SearchField } from "@/components/Field";
import { Clipped, List, type ListColumn, ROW_TARGET } from "@/components/List";
import { Card, Page } from "@/components/Page";
import { Empty, Loaded, NoMatches } from "@/components/States";
import { When } from "@/components/When";
import { HealthBadge, OldCredentials, useConnectorTitle } from "@/features/connections/marks";
import { TimingText } from "@/features/schedules/parts";
import { useSchedules } from "@/features/schedules/schedules";
import { plural } from "@/lib/format";
import { matcher } from "@/lib/search";
import { IntegrationTabs } from "./IntegrationTabs";
import { ResultBadge, statusOf } from "./marks";
import { streamsQuery } from "./streams";

const owner = (app: Connection) => app.owner ?? "Command line";

function LastSync({ id }: { id: number }) {
  const streams = useQuery({ ...streamsQuery(id), refetchInterval: 30_000 });
  if (streams.isError) return <span className="text-danger">Couldn't be loaded</span>;
  if (streams.isPending) return null;
  const results = streams.data.flatMap(({ chosen, result }) => (chosen && result ? result : []));
  const latest = results
    .map(({ at }) => at)
    .sort()
    .at(-1);
  if (!latest) return <span className="text-faint">Not yet</span>;
  const chosen = streams.data.filter((stream) => stream.chosen).length;
  const states = new Set(results.map(statusOf));
  const isMixed = states.has("partial") || (states.has("failed") && states.size > 1);
  return (
    <>
      <ResultBadge
        status={isMixed ? "partial" : states.has("failed") ? "failed" : states.has("warned") ? "warned" : "synced"}
      />
      <span className="truncate">
        {results.length < chosen && `${results.length} of `}
        {plural(chosen, "stream")}, <When time={latest} />
      </span>
    </>
  );
}

function Timing({ id }: { id: number }) {
  const schedules = useSchedules();
  const schedule = schedules.data?.find(({ object }) => object.kind === "connection" && object.id === id);
  if (schedules.isError) return <span className="text-danger">Couldn't be loaded</span>;
  if (!schedule) return schedules.isSuccess && "On demand";
  return <span className="truncate">{schedule.paused ? "Paused" : <TimingText schedule={schedule} />}</span>;
}

function Apps({ apps }: { apps: Connection[] }) {
  const titleOf = useConnectorTitle();
  const [search, setSearch] = useState("");
  const matches = matcher(search);
  const found = apps.filter((it) => matches(`${it.name} ${titleOf(it.kind)} ${owner(it)}`));
  const columns: ListColumn<Connection>[] = [
    {
      title: "Name",
      width: "minmax(0,2fr)",
      sortBy: (it) => it.name,
      cell: (it) => (
        <>
          <Blocks className="text-accent" />
          <Link to="/integrations/apps/$id" params={{ id: it.id }} className={ROW_TARGET}>
            {it.name}
          </Link>
          {it.health?.error && <HealthBadge health={it.health} />}
          <OldCredentials connection={it} />
        </>
      ),
    },
    {
      title: "App",
      width: "minmax(0,1fr)",
      sortBy: (it) => titleOf(it.kind),
      cell: (it) => <Clipped>{titleOf(it.kind)}</Clipped>,
    },
    { title: "Last sync", width: "minmax(0,2.5fr)", cell: (it) => <LastSync id={it.id} /> },
    { title: "Schedule", width: "minmax(0,1.5fr)", cell: (it) => <Timing id={it.id} /> },
    { title: "Owner", width: "120px", right: true, sortBy: owner, cell: (it) => <Clipped>{owner(it)}</Clipped> },
  ];
  return (
    <>
      <div className="shrink-0 border-b px-3 py-2">
        <SearchField label="Search apps" className="w-64" value={search} onChange={setSearch} />
      </div>
      {found.length === 0 ? (
        <NoMatches search={search} onClear={() => setSearch("")} />
      ) : (
        <List label="Apps" items={found} columns={columns} itemKey={(it) => it.id} />
      )}
    </>
  );
}

export function AppsPage() {
  const apps = useConnections(["app"], 30_000);
  const add = useCanWrite() && (
    <Link to="/integrations/apps/new" className={buttonClass("primary")}>
      <Plus /> Add app
    </Link>
  );
  return (
    <Page
      title="Apps"
      summary="Services whose records are synced into tables."
      actions={apps.data?.length !== 0 && add}
    >
      <IntegrationTabs />
      <Card>
        <Loaded query={apps} what="the apps">
          {(items) =>
            items.length > 0 ? (
              <Apps apps={items} />
            ) : (
              <Empty icon={Blocks} title={add ? "No apps yet" : "No app is shared with you"} action={add}>
                Sync Salesforce, Jira, Stripe and others, or your own API. Each stream becomes a table.
              </Empty>
            )
          }
        </Loaded>
      </Card>
    </Page>
  );
}
