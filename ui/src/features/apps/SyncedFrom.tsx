/** The app behind a synced table, for those who may see it. */

import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { api, DATA, ok } from "@/api/client";
import { Fact } from "@/components/Facts";

export function SyncedFrom({ id }: { id: number }) {
  const lineage = useQuery({
    queryKey: [DATA, "synced-from", id],
    queryFn: ({ signal }) => ok(api.GET("/lineage", { params: { query: { kind: "table", id } }, signal })),
  });
  const app = lineage.data?.nodes.find(({ kind }) => kind === "connection");
  return (
    app && (
      <Fact name="App">
        <Link to="/integrations/apps/$id" params={{ id: app.id }} className="link truncate">
          {app.name}
        </Link>
      </Fact>
    )
  );
}
