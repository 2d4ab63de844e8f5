/** Reads of connections that several features share. */

import { queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { api, byId, DATA, ok, queryClient } from "./client";
import type { components } from "./schema.gen";

type Schemas = components["schemas"];

export type Connection = Schemas["Connection"];
export type Connector = Schemas["Connector"];
export type ConnectorField = Schemas["ConnectorField"];
export type Family = Connector["family"];
export type Health = Schemas["ConnectionHealth"];
export type RemoteSchema = Schemas["RemoteSchema"];
export type RemoteTable = Schemas["RemoteTable"];

export const connectorsQuery = queryOptions({
  queryKey: ["connectors"],
  queryFn: ({ signal }) => ok(api.GET("/connectors", { signal })),
  staleTime: Number.POSITIVE_INFINITY,
});

export const connectionsQuery = queryOptions({
  queryKey: [DATA, "connections"],
  queryFn: ({ signal }) => ok(api.GET("/connections", { signal })),
});

/** The connections of some families. */
export function useConnections(families: Family[], refetchInterval?: number) {
  return useQuery({
    ...connectionsQuery,
    refetchInterval,
    select: (all) => all.filter(({ family }) => families.includes(family)),
  });
}

export const connectionQuery = (id: number) =>
  queryOptions({
    queryKey: [DATA, "connections", id],
    queryFn: ({ signal }) => ok(api.GET("/connections/{id}", { ...byId(id), signal })),
  });

/** The server answers from its last listing, if it has one. */
export const remoteSchemaQuery = (id: number) =>
  queryOptions({
    queryKey: ["remote-schema", id],
    queryFn: ({ signal }) => ok(api.GET("/connections/{id}/schema", { ...byId(id), signal })),
    refetchOnWindowFocus: false,
  });

/** Has the database list its tables again. */
export function useRelist(id: number) {
  return useMutation({
    mutationFn: () => ok(api.GET("/connections/{id}/schema", { params: { path: { id }, query: { afresh: true } } })),
    onSuccess: (schema) => queryClient.setQueryData(remoteSchemaQuery(id).queryKey, schema),
  });
}
