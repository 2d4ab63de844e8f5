/** The connections that the user may use, with their health. */

import { Link } from "@tanstack/react-router";
import { Plug, Plus } from "lucide-react";
import { useState } from "react";
import { type Connection, useConnections } from "@/api/connections";
import { useCanWrite } from "@/api/session";
import { buttonClass } from "@/components/Button";
import { SearchField } from "@/components/Field";
import { Clipped, List, type ListColumn, ROW_TARGET } from "@/components/List";
import { Card, Page } from "@/components/Page";
import { Empty, Loaded, NoMatches } from "@/components/States";
import { IntegrationTabs } from "@/features/apps/IntegrationTabs";
import { matcher } from "@/lib/search";
import { failureKind, HealthBadge, HealthTime, OldCredentials, useConnectorTitle } from "./marks";

const owner = (connection: Connection) => connection.owner ?? "Command line";

function Connections({ connections }: { connections: Connection[] }) {
  const titleOf = useConnectorTitle();
  const [search, setSearch] = useState("");
  const matches = matcher(search);
  const found = connections.filter((it) => matches(`${it.name} ${titleOf(it.kind)} ${owner(it)}`));
  const columns: ListColumn<Connection>[] = [
    {
      title: "Name",
      width: "minmax(0,2fr)",
      sortBy: (it) => it.name,
      cell: (it) => (
        <>
          <Plug className="text-accent" />
          <Link to="/integrations/$id" params={{ id: it.id }} className={ROW_TARGET}>
            {it.name}
          </Link>
          <OldCredentials connection={it} />
        </>
      ),
    },
    {
      title: "Kind",
      width: "minmax(0,1fr)",
      sortBy: (it) => titleOf(it.kind),
      cell: (it) => <Clipped>{titleOf(it.kind)}</Clipped>,
    },
    {
      title: "Health",
      width: "minmax(0,3fr)",
      sortBy: ({ health }) => (health ? (health.error ? 0 : 2) : 1),
      cell: ({ health }) => (
        <>
          <HealthBadge health={health} />
          <HealthTime health={health} />
          {health?.error && <span className="shrink-0 text-ink">{failureKind(health.error)}</span>}
        </>
      ),
    },
    { title: "Owner", width: "120px", right: true, sortBy: owner, cell: (it) => <Clipped>{owner(it)}</Clipped> },
  ];
  return (
    <>
      <div className="shrink-0 border-b px-3 py-2">
        <SearchField label="Search connections" className="w-64" value={search} onChange={setSearch} />
      </div>
      {found.length === 0 ? (
        <NoMatches search={search} onClear={() => setSearch("")} />
      ) : (
        <List label="Connections" items={found} columns={columns} itemKey={(it) => it.id} />
      )}
    </>
  );
}

export function ConnectionsPage() {
  // The server checks their health on its own.
  const connections = useConnections(["database", "store", "catalog"], 30_000);
  const add = useCanWrite() && (
    <Link to="/integrations/new" className={buttonClass("primary")}>
      <Plus /> Add connection
    </Link>
  );
  return (
    <Page
      title="Data Sources"
      summary="Databases, warehouses and buckets to query in place, import from or link to."
      actions={connections.data?.length !== 0 && add}
    >
      <IntegrationTabs />
      <Card>
        <Loaded query={connections} what="the connections">
          {(items) =>
            items.length > 0 ? (
              <Connections connections={items} />
            ) : (
              <Empty icon={Plug} title={add ? "No connections yet" : "No connection is shared with you"} action={add}>
                A connection only reads, and is private until its owner shares it.
              </Empty>
            )
          }
        </Loaded>
      </Card>
    </Page>
  );
}
