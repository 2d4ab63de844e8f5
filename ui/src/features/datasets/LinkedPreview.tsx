/** A linked table's first rows, fetched only on request. */

import { useQuery } from "@tanstack/react-query";
import { Link2, Rows3 } from "lucide-react";
import { useState } from "react";
import { queryClient, refreshData } from "@/api/client";
import { connectionsQuery, remoteSchemaQuery } from "@/api/connections";
import { useSession } from "@/api/session";
import type { Dataset } from "@/api/types";
import { Button } from "@/components/Button";
import { Empty, Loaded } from "@/components/States";
import { remoteName } from "@/features/connections/names";
import { Grid } from "@/grid/Grid";
import { selectAll } from "@/lib/sql";
import { ResultNotes } from "@/results/ResultNotes";
import { RowCount } from "@/results/RowCount";
import { serverRunner } from "@/results/server";

const PREVIEW_ROWS = 1000;

export function LinkedPreview({ dataset: { id, sql_name, upstream, origin } }: { dataset: Dataset }) {
  const timeZone = useSession().time_zone;
  const [wanted, setWanted] = useState(false);
  // The connection itself can stop after the first rows. Through the link, the whole table is fetched.
  const connection = useQuery(connectionsQuery).data?.find(
    ({ id, family }) => id === upstream?.connection_id && family === "database",
  );
  const rows = useQuery({
    queryKey: ["linked-rows", id],
    async queryFn({ signal }) {
      const schema = connection && (await queryClient.ensureQueryData(remoteSchemaQuery(connection.id)));
      const name = schema ? remoteName(schema.quoting, upstream?.table ?? []) : sql_name;
      const result = await serverRunner.run(
        { sql: selectAll(name), connection, limit: PREVIEW_ROWS, timeZone },
        signal,
      );
      // That may have settled its types.
      if (origin === "bucket") void refreshData();
      return result;
    },
    enabled: wanted,
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
    structuralSharing: false,
    gcTime: 0,
  });
  if (!wanted) {
    const action = (
      <Button icon={Rows3} onClick={() => setWanted(true)}>
        Fetch a preview
      </Button>
    );
    return (
      <Empty
        icon={Link2}
        title={`Its rows stay in their ${origin === "bucket" ? "files" : "database"}`}
        action={action}
      >
        {origin === "bucket"
          ? "A preview reads them there."
          : connection
            ? `A preview asks ${connection.name} for the first rows.`
            : "A preview fetches the whole table from it."}
      </Empty>
    );
  }
  return (
    <Loaded query={rows} what="the rows">
      {(result) => (
        <>
          <ResultNotes table={result.table} />
          <Grid
            label="Preview"
            table={result.table}
            capped={result.truncated}
            status={<RowCount result={result} />}
            emptyText="There are no rows to show."
          />
        </>
      )}
    </Loaded>
  );
}
