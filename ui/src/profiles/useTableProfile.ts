import { useQuery } from "@tanstack/react-query";
import { isLive } from "@/api/catalog";
import { api, DATA, ok } from "@/api/client";
import type { Dataset } from "@/api/types";

/** Profiling a linked table fetches all of it, so that happens only through `refetch`. `unasked` holds until then. */
export function useTableProfile({ id, version, origin }: Dataset) {
  const query = useQuery({
    queryKey: [DATA, "profile", id, version],
    queryFn: ({ signal }) =>
      ok(api.GET("/datasets/{id}/profile", { params: { path: { id }, query: { version } }, signal })),
    ...(isLive(origin) && { enabled: false, gcTime: 0 }),
  });
  return { profile: query, unasked: query.isPending && !query.isFetching && isLive(origin) };
}
