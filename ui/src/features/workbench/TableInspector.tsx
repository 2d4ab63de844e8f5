/** A table's columns, profiles and first rows, without leaving the query. */

import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { ArrowUpRight, ChartNoAxesColumn, Rows3 } from "lucide-react";
import { useMemo, useState } from "react";
import { isLive } from "@/api/catalog";
import { datasetQuery } from "@/api/datasets";
import type { Dataset, TableSchema } from "@/api/types";
import { Button, IconButton } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { Loaded } from "@/components/States";
import { When } from "@/components/When";
import { Grid } from "@/grid/Grid";
import { plural } from "@/lib/format";
import { selectAll } from "@/lib/sql";
import { useTableProfile } from "@/profiles/useTableProfile";
import { withMeaning } from "@/results/display";
import { useRows } from "@/results/hooks";
import { RowCount } from "@/results/RowCount";
import { describeType } from "@/results/table";
import { PanelHeader, ProfileRow } from "./Profiles";

function Preview({ dataset, onClose }: { dataset: Dataset; onClose(): void }) {
  const rows = useRows(selectAll(dataset.sql_name), 200, dataset.version);
  const found = rows.data?.table;
  const table = useMemo(
    () => found && { ...found, columns: found.columns.map((column, at) => withMeaning(column, dataset.columns[at])) },
    [found, dataset],
  );
  return (
    <Dialog wide title={dataset.name} onClose={onClose}>
      <div className="flex h-[55vh] flex-col overflow-hidden rounded-lg border">
        <Loaded query={rows} what="the rows">
          {(result) =>
            table && (
              <Grid label="Preview" table={table} capped={result.truncated} status={<RowCount result={result} />} />
            )
          }
        </Loaded>
      </div>
    </Dialog>
  );
}

function Details({ dataset }: { dataset: Dataset }) {
  const { version, columns, description } = dataset;
  const [previewing, setPreviewing] = useState(false);
  const { profile, unasked } = useTableProfile(dataset);
  const linked = isLive(dataset.origin);
  const meanings = new Map(columns.map((column) => [column.name, column]));
  return (
    <div className="flex min-h-0 grow flex-col overflow-y-auto">
      <div className="flex flex-col items-start gap-2 p-3">
        {description && <p className="line-clamp-6 wrap-anywhere">{description}</p>}
        <p className="text-sm text-faint">
          {profile.data && `${plural(profile.data.rows, "row")} · `}
          {linked ? (
            "Linked: a preview or a profile fetches the whole table."
          ) : (
            <>
              Version {version} · <When time={dataset.updated_at} />
            </>
          )}
        </p>
        <Button icon={Rows3} onClick={() => setPreviewing(true)}>
          Preview rows
        </Button>
      </div>
      {unasked ? (
        <Button className="mx-3 self-start" icon={ChartNoAxesColumn} onClick={() => void profile.refetch()}>
          Profile
        </Button>
      ) : (
        <Loaded query={profile} what="the profile">
          {({ rows, columns }) => (
            <ul className="px-1.5 pb-1.5">
              {columns.map((profile) => {
                const { name, sql_type } = profile;
                const column = withMeaning({ name, ...describeType(sql_type), text: () => null }, meanings.get(name));
                return <ProfileRow key={name} column={column} profile={profile} rows={rows} />;
              })}
            </ul>
          )}
        </Loaded>
      )}
      {previewing && <Preview dataset={dataset} onClose={() => setPreviewing(false)} />}
    </div>
  );
}

export function TableInspector({ table: { id, name }, onClose }: { table: TableSchema; onClose(): void }) {
  const navigate = useNavigate();
  return (
    <>
      <PanelHeader title={name} onClose={onClose}>
        <IconButton
          icon={ArrowUpRight}
          label="Open the table's page"
          onClick={() => void navigate({ to: "/data/$id", params: { id } })}
        />
      </PanelHeader>
      <Loaded query={useQuery(datasetQuery(id))} what="the table">
        {(dataset) => <Details dataset={dataset} />}
      </Loaded>
    </>
  );
}
