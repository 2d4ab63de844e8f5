/** The same for a table in the catalog that is read from a source. */

import { useQuery } from "@tanstack/react-query";
import { connectionsQuery } from "@/api/connections";
import { useCanWrite } from "@/api/session";
import { storeTableQuery } from "@/api/stores";
import type { Dataset } from "@/api/types";
import { ErrorNotice } from "@/components/Notice";
import { Findings } from "./Findings";

export function MountedFindings({ dataset: { id, upstream } }: { dataset: Dataset }) {
  const table = useQuery(storeTableQuery(id));
  const connection = useQuery(connectionsQuery).data?.find(({ id }) => id === upstream?.connection_id);
  const owned = useCanWrite() && connection?.access === "own" ? connection.id : undefined;
  if (table.error) return <ErrorNotice error={table.error} />;
  return table.data && <Findings table={table.data} owned={owned} />;
}
