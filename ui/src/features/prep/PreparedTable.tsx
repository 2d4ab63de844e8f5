/** For a table's page: what makes it, where each column comes from, and what can be built on it. */

import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { api, byId, DATA, ok } from "@/api/client";
import { type SavedKind, savedListQuery } from "@/api/saved";
import { allows, useCanWrite } from "@/api/session";
import type { Dataset } from "@/api/types";
import { COLUMN_TYPES } from "@/components/columnTypes";
import { Section } from "@/components/Facts";
import { Clipped, List, ROW_TARGET } from "@/components/List";
import { Loaded } from "@/components/States";
import { addressOf, isSavedKind, NEW, SAVED_KINDS } from "@/features/saved/kinds";
import { ScheduleSummary } from "@/features/schedules/ScheduleSummary";

export function useBuildOn(table: string) {
  const navigate = useNavigate();
  const allowed = useCanWrite();
  const action = (kind: "flow" | "metrics", title: string) => ({
    allowed,
    title,
    icon: SAVED_KINDS[kind].icon,
    danger: false,
    run: () => void navigate({ ...addressOf(kind, NEW), search: { table } }),
  });
  return [action("flow", "Prepare in a flow"), action("metrics", "Define metrics")];
}

function Maker({ kind, id }: { kind: SavedKind; id: number }) {
  const list = useQuery(savedListQuery(kind));
  const maker = list.data?.find((it) => it.id === id);
  const { noun, icon: Icon } = SAVED_KINDS[kind];
  return (
    <Section title={`Made by the ${noun}`}>
      {maker ? (
        <>
          <Link {...addressOf(kind, id)} className="link flex items-center gap-1.5">
            <Icon /> <span className="truncate">{maker.name}</span>
          </Link>
          <ScheduleSummary object={{ kind, id, name: maker.name }} canChange={allows(maker.access, "own")} />
        </>
      ) : (
        <p className="min-h-5 text-faint">{list.isSuccess ? "Deleted, or not shared with you" : list.error?.message}</p>
      )}
    </Section>
  );
}

export function MadeBy({ dataset: { made_by } }: { dataset: Dataset }) {
  return made_by && isSavedKind(made_by.kind) && <Maker kind={made_by.kind} id={made_by.id} />;
}

export function ColumnLineage({ flow, table }: { flow: number; table: number }) {
  const visible = useQuery(savedListQuery("flow")).data?.some(({ id }) => id === flow);
  const columns = useQuery({
    queryKey: [DATA, "flow-columns", flow],
    queryFn: ({ signal }) => ok(api.GET("/flows/{id}/columns", { ...byId(flow), signal })),
    enabled: visible === true,
  });
  if (!visible) return null;
  return (
    <div className="flex h-2/5 shrink-0 flex-col border-t">
      <Loaded query={columns} what="the lineage of the columns">
        {(items) => (
          <List
            label="Column lineage"
            items={items}
            rowHeight={30}
            itemKey={({ name }) => name}
            columns={[
              {
                title: "Column",
                width: "minmax(0,1fr)",
                cell({ name, type }) {
                  const Icon = COLUMN_TYPES[type].icon;
                  return (
                    <>
                      <Icon className="text-faint" />{" "}
                      <Link
                        to="/data/$id"
                        params={{ id: table }}
                        search={{ tab: "columns", column: name }}
                        className={ROW_TARGET}
                      >
                        {name}
                      </Link>
                    </>
                  );
                },
              },
              {
                title: "Comes from",
                width: "minmax(0,3fr)",
                cell: ({ sources }) =>
                  sources.length > 0 ? (
                    <Clipped className="relative font-mono text-sm">
                      {sources.map(({ table, column }) => `${table}.${column}`).join(", ")}
                    </Clipped>
                  ) : (
                    <span className="text-faint">No column: a count or a constant</span>
                  ),
              },
            ]}
          />
        )}
      </Loaded>
    </div>
  );
}
