/** Where an imported or a linked table comes from, and when it is read again. */

import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { isLive, useRights } from "@/api/catalog";
import { connectionsQuery } from "@/api/connections";
import type { Dataset } from "@/api/types";
import { Fact, Section } from "@/components/Facts";
import { Clipped } from "@/components/List";
import { ScheduleSummary } from "@/features/schedules/ScheduleSummary";

export const isRemote = ({ origin }: Dataset) => origin === "imported" || isLive(origin);

function Upstream({ from, rowKey }: { from: NonNullable<Dataset["upstream"]>; rowKey: string[] }) {
  const connections = useQuery(connectionsQuery);
  const connection = connections.data?.find(({ id }) => id === from.connection_id);
  return (
    <Section title="Source">
      <dl>
        <Fact name="Connection">
          {connection ? (
            <Link to="/integrations/$id" params={{ id: connection.id }} className="link truncate">
              {connection.name}
            </Link>
          ) : (
            <Clipped className="text-faint">
              {connections.isSuccess ? "Deleted, or not shared" : (connections.error?.message ?? "")}
            </Clipped>
          )}
        </Fact>
        {!from.sql && (
          <Fact name="Table">
            <Clipped>{from.table?.join(".") ?? ""}</Clipped>
          </Fact>
        )}
        {from.cursor && (
          <>
            <Fact name="Cursor">
              <Clipped>{from.mark ? `${from.cursor} ≥ ${from.mark.value}` : from.cursor}</Clipped>
            </Fact>
            <Fact name="Key">
              <Clipped>{rowKey.join(", ")}</Clipped>
            </Fact>
          </>
        )}
      </dl>
      {from.sql && (
        <pre className="max-h-32 overflow-y-auto rounded-md border bg-canvas p-2 font-mono text-sm whitespace-pre-wrap wrap-anywhere">
          {from.sql}
        </pre>
      )}
      {from.cursor && <p className="text-sm text-faint">Rows deleted at the source stay until you refresh fully.</p>}
    </Section>
  );
}

export function Source({ dataset }: { dataset: Dataset }) {
  const { id, name, upstream, origin } = dataset;
  const { owns } = useRights(dataset);
  return (
    <>
      {upstream && <Upstream from={upstream} rowKey={dataset.key} />}
      {origin !== "bucket" && (
        <Section title={origin === "linked" ? "Refresh of its columns" : "Refresh"}>
          <ScheduleSummary object={{ kind: "table", id, name }} canChange={owns} />
        </Section>
      )}
    </>
  );
}
