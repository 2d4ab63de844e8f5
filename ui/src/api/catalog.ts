/** Reads of the catalog that several screens share. */

import { queryOptions } from "@tanstack/react-query";
import { api, byId, DATA, ok } from "./client";
import type { components } from "./schema.gen";
import { allows, useCanWrite } from "./session";

type Schemas = components["schemas"];

export type ColumnNote = Schemas["ColumnNote"];
export type Folder = Schemas["Folder"];
export type Origin = Schemas["Origin"];
export type SchemaEvent = Schemas["SchemaEvent"];
export type SearchHit = Schemas["SearchHit"];
export type TableStatus = Schemas["TableStatus"];
export type Term = Schemas["Term"];
export type CatalogObject = Schemas["NamedObject"];
export type Dependents = Schemas["Dependents"];
export type LineageGraph = Schemas["LineageGraph"];

/** Whether a table's rows stay at their source, and are read there for each query. */
export const isLive = (origin: Origin | undefined) => origin === "linked" || origin === "bucket";

export const foldersQuery = queryOptions({
  queryKey: [DATA, "folders"],
  queryFn: ({ signal }) => ok(api.GET("/folders", { signal })),
});

export const termsQuery = queryOptions({
  queryKey: [DATA, "terms"],
  queryFn: ({ signal }) => ok(api.GET("/terms", { signal })),
});

export const schemaChangesQuery = (id: number) =>
  queryOptions({
    queryKey: [DATA, "schema-changes", id],
    queryFn: ({ signal }) => ok(api.GET("/datasets/{id}/schema-changes", { ...byId(id), signal })),
  });

/** Which actions to offer on a table or a folder. The server checks each again. */
export function useRights({ access }: { access: Schemas["AccessLevel"] | null }) {
  const writer = useCanWrite();
  return { canEdit: writer && allows(access, "edit"), owns: writer && allows(access, "own") };
}
