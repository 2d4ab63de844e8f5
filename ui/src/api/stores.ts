/** Reads of buckets, server folders and table catalogs. */

import { queryOptions } from "@tanstack/react-query";
import { api, byId, DATA, ok } from "./client";
import type { Family } from "./connections";
import type { components } from "./schema.gen";

type Schemas = components["schemas"];

export type Grouping = Schemas["FileGrouping"];
export type OpenColumn = Schemas["OpenColumn"];
export type StoreFile = Schemas["StoreFile"];
export type StoreListing = Schemas["StoreListing"];
export type StoreTable = Schemas["StoreTable"];

/** Whether it is Tarn's crawl that finds its tables. */
export const isCrawled = (family: Family) => family === "store" || family === "catalog";

export const storeQuery = (id: number) =>
  queryOptions({
    queryKey: [DATA, "store", id],
    queryFn: ({ signal }) => ok(api.GET("/connections/{id}/store", { ...byId(id), signal })),
    // A query may have settled types meanwhile.
    staleTime: 0,
  });

export const storeTableQuery = (datasetId: number) =>
  queryOptions({
    queryKey: [DATA, "store-table", datasetId],
    queryFn: ({ signal }) => ok(api.GET("/datasets/{id}/store", { ...byId(datasetId), signal })),
    staleTime: 0,
  });
