/** What the palette finds besides commands. The server searches tables and definitions; queries and terms are few. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { BookOpen, Search, SquareTerminal, Table2 } from "lucide-react";
import { termsQuery } from "@/api/catalog";
import { api, DATA, ok } from "@/api/client";
import { savedSearchQuery } from "@/api/saved";
import { addressOf, SAVED_KINDS } from "@/features/saved/kinds";
import { formatCount, formatList } from "@/lib/format";
import { useDebounced } from "@/lib/hooks";
import { matcher } from "@/lib/search";
import type { Command } from "./registry";

export type Result = Command & { id?: number; detail?: string };

const MOST = 6;

export function useCatalogResults(search: string): { results: Result[]; searching: boolean; failures: string[] } {
  const navigate = useNavigate();
  const q = useDebounced(search, 60);
  const tables = useQuery({
    queryKey: [DATA, "palette", "tables", q],
    queryFn: ({ signal }) => ok(api.GET("/search", { params: { query: { q, limit: MOST } }, signal })),
    enabled: q !== "",
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const queries = useQuery({
    queryKey: [DATA, "palette", "queries"],
    queryFn: ({ signal }) => ok(api.GET("/queries", { signal })),
    gcTime: 0,
  });
  const saved = useQuery(savedSearchQuery(q));
  const terms = useQuery(termsQuery);
  if (!search) return { results: [], searching: false, failures: [] };

  const matches = matcher(search);
  /** Matches in the name come first. */
  const best = <T extends { name: string }>(all: T[] | undefined, about: (item: T) => string) =>
    (all ?? [])
      .filter((item) => matches(`${item.name} ${about(item)}`))
      .sort((a, b) => Number(matches(b.name)) - Number(matches(a.name)))
      .slice(0, MOST);
  const { hits = [], total = 0 } = tables.data ?? {};
  const everyTable = {
    group: "Tables",
    title: `Show all ${formatCount(total)} matching tables`,
    icon: Search,
    run: () => void navigate({ to: "/data", search: { q: search } }),
  };
  const results = [
    ...hits.map(({ id, name, description, matched_columns }) => ({
      id,
      group: "Tables",
      title: name,
      detail: matched_columns.length > 0 ? `Matches in ${formatList(matched_columns)}` : description,
      icon: Table2,
      run: () => void navigate({ to: "/data/$id", params: { id } }),
    })),
    ...(total > hits.length ? [everyTable] : []),
    ...best(queries.data, (query) => query.description).map(({ id, name, description }) => ({
      id,
      group: "Saved queries",
      title: name,
      detail: description,
      icon: SquareTerminal,
      run: () => void navigate({ to: "/queries/$id", params: { id } }),
    })),
    ...(["dashboard", "workflow", "flow", "metrics"] as const).flatMap((kind) =>
      (saved.data ?? [])
        .filter((item) => item.kind === kind)
        .sort((a, b) => Number(matches(b.name)) - Number(matches(a.name)))
        .slice(0, MOST)
        .map(({ id, name, description }) => ({
          id,
          group: SAVED_KINDS[kind].title,
          title: name,
          detail: description,
          icon: SAVED_KINDS[kind].icon,
          run: () => void navigate(addressOf(kind, id)),
        })),
    ),
    ...best(terms.data, (term) => term.definition).map(({ id, name, definition }) => ({
      id,
      group: "Glossary",
      title: name,
      detail: definition,
      icon: BookOpen,
      run: () => void navigate({ to: "/data/glossary", search: { term: id } }),
    })),
  ];
  return {
    results,
    searching: q !== search || tables.isFetching || queries.isPending || saved.isFetching || terms.isPending,
    failures: Object.entries({
      Tables: tables,
      "Saved queries": queries,
      "Dashboards, workflows, flows and metrics": saved,
      Terms: terms,
    }).flatMap(([what, { error }]) => (error ? `${what} can't be searched: ${error.message}` : [])),
  };
}
