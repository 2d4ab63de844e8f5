/** Flows, workflows, metrics, dashboards and agents: definitions that are saved with revisions, in one way. */

import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { api, byId, DATA, ok, queryClient, refreshData } from "./client";
import type { components } from "./schema.gen";

export type Schemas = components["schemas"];
export type SavedSummary = Schemas["SavedSummary"];

export interface Definitions {
  flow: Schemas["Flow"];
  workflow: Schemas["Workflow"];
  metrics: Schemas["MetricSet"];
  dashboard: Schemas["Dashboard"];
  agent: Schemas["Agent"];
}

export type SavedKind = keyof Definitions;
export type Saved<K extends SavedKind> = SavedSummary & { definition: Definitions[K] };

const PATHS = {
  flow: "/flows",
  workflow: "/workflows",
  metrics: "/metrics",
  dashboard: "/dashboards",
  agent: "/agents",
};

/** The kinds' routes differ only in their definition, which the client's types cannot say. */
const pathOf = (kind: SavedKind) => PATHS[kind] as "/flows";

export const savedListQuery = (kind: SavedKind) =>
  queryOptions({
    queryKey: [DATA, "saved", kind],
    queryFn: ({ signal }) => ok(api.GET("/saved", { params: { query: { kind } }, signal })),
  });

/** Also by the names inside, such as a widget's or a measure's. */
export const savedSearchQuery = (q: string) =>
  queryOptions({
    queryKey: [DATA, "saved-search", q],
    queryFn: ({ signal }) => ok(api.GET("/saved", { params: { query: { q } }, signal })),
    enabled: q !== "",
    placeholderData: keepPreviousData,
    gcTime: 0,
  });

export async function fetchSaved<K extends SavedKind>(kind: K, id: number, revision?: number): Promise<Saved<K>> {
  return (await ok(api.GET(`${pathOf(kind)}/{id}`, { params: { path: { id }, query: { revision } } }))) as Saved<K>;
}

export const savedQuery = <K extends SavedKind>(kind: K, id: number) =>
  queryOptions({ queryKey: [DATA, "saved", kind, id], queryFn: () => fetchSaved(kind, id) });

/** With `over`, it changes that object, unless someone else has since. */
export async function saveDefinition<K extends SavedKind>(
  kind: K,
  definition: Definitions[K],
  over?: { id: number; revision: number },
): Promise<Saved<K>> {
  const [path, body] = [pathOf(kind), { definition: definition as Schemas["Flow"], revision: over?.revision }];
  const saved = (await ok(
    over ? api.PUT(`${path}/{id}`, { ...byId(over.id), body }) : api.POST(path, { body }),
  )) as Saved<K>;
  queryClient.setQueryData<Saved<K>>([DATA, "saved", kind, saved.id], saved);
  void refreshData();
  return saved;
}
