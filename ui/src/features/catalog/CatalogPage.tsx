/** Every table that the user may read, searched and paged by the server. */

import { keepPreviousData, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import { Cloud } from "lucide-react";
import { useMemo } from "react";
import { foldersQuery } from "@/api/catalog";
import { api, DATA, ok } from "@/api/client";
import { useCanWrite } from "@/api/session";
import { buttonClass } from "@/components/Button";
import { Card, Page } from "@/components/Page";
import { Loaded } from "@/components/States";
import { useEnginePreload } from "@/engine/preload";
import { ChooseFiles, PasteRows } from "@/features/import/Pickers";
import { SavedMatches } from "@/features/saved/SavedMatches";
import { formatCount, plural } from "@/lib/format";
import { FilterBar } from "./FilterBar";
import { FolderActions } from "./FolderActions";
import { type Filters, isNarrowed, parseFilters } from "./filters";
import { Nothing } from "./Nothing";
import { TableList } from "./TableList";

/** The first page is small, as every keystroke asks for one. */
const FIRST_PAGE = 50;
const LATER_PAGES = 1000;

function useTables(filters: Filters) {
  return useInfiniteQuery({
    queryKey: [DATA, "search", filters],
    async queryFn({ pageParam: offset, signal }) {
      const query = { ...filters, offset, limit: offset ? LATER_PAGES : FIRST_PAGE };
      return { ...(await ok(api.GET("/search", { params: { query }, signal }))), filters };
    },
    initialPageParam: 0,
    getNextPageParam: ({ hits, total }, _, offset) =>
      hits.length > 0 && offset + hits.length < total ? offset + hits.length : undefined,
    placeholderData: keepPreviousData,
    gcTime: 30_000,
  });
}

export function CatalogPage() {
  useEnginePreload();
  const canWrite = useCanWrite();
  const navigate = useNavigate();
  const filters = parseFilters(useSearch({ from: "/app/catalog/data" }));
  const folders = useQuery(foldersQuery);
  const tables = useTables(filters);
  const pages = tables.isError ? undefined : tables.data?.pages;
  // A table that is added between two pages shifts another into both.
  const hits = useMemo(
    () => [...new Map(pages?.flatMap((page) => page.hits).map((hit) => [hit.id, hit])).values()],
    [pages],
  );
  const first = pages?.[0];
  // While the next answer is on its way, the list and its words still describe the last one.
  const shown = first?.filters ?? filters;
  const folder = folders.data?.find(({ name }) => name === filters.folder);
  const bare = first?.total === 0 && !isNarrowed(shown) && !isNarrowed(filters);
  const welcome = bare && !shown.folder && !shown.favourite;

  const show = (search: Filters) => void navigate({ to: "/data", search, replace: true });
  const clear = () => show({ folder: filters.folder, favourite: filters.favourite });
  const summary = first && (
    <span role="status">
      {plural(first.total, isNarrowed(shown) ? "matching table" : "table")}
      {tables.isFetchingNextPage && ` · ${formatCount(hits.length)} loaded so far…`}
    </span>
  );
  const actions = (
    <>
      {folder && <FolderActions key={folder.id} folder={folder} />}
      {canWrite && (
        <Link to="/integrations/new" search={{ kind: "files" }} className={buttonClass()}>
          <Cloud /> Add source
        </Link>
      )}
      {canWrite && !welcome && (
        <>
          <PasteRows />
          <ChooseFiles />
        </>
      )}
    </>
  );
  return (
    <Page
      title={filters.folder ?? (filters.favourite ? "Favourites" : "Data Catalog")}
      summary={welcome ? "No tables yet" : summary}
      actions={actions}
    >
      <Card>
        {!bare && (
          <FilterBar
            filters={filters}
            choices={first}
            onChange={(change) => show({ ...filters, ...change })}
            onClear={clear}
          />
        )}
        <Loaded query={tables} what="the tables">
          {() =>
            hits.length > 0 ? (
              <TableList
                key={JSON.stringify(shown)}
                hits={hits}
                loadMore={tables.hasNextPage && !tables.isFetching ? () => void tables.fetchNextPage() : undefined}
              />
            ) : (
              <Nothing
                filters={shown}
                unknownFolder={Boolean(filters.folder) && folders.isSuccess && !folders.isFetching && !folder}
                onClear={clear}
              />
            )
          }
        </Loaded>
        <SavedMatches search={filters.q} />
      </Card>
    </Page>
  );
}
