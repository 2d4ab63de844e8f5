/** A workflow's parts, and the names that its SQL can use. */

import type { Schemas } from "@/api/saved";
import type { SqlTable } from "@/editor/completion";
import { quoteName } from "@/lib/sql";

export type Workflow = Schemas["Workflow"];
export type Query = Schemas["WorkflowQuery"];
export type Cell = Schemas["WorkflowCell"];
export type Report = Schemas["QueryReport"];
export type Parameter = Schemas["Parameter"];
export type Arguments = Record<string, string | string[]>;

export const cellsOf = (query: Query): Cell[] => (query.cells?.length ? query.cells : [{ sql: query.sql ?? "" }]);

/** In the form that the server answers with, so that an edit which is taken back leaves no change. */
export function withCells(query: Query, cells: Cell[]): Query {
  const only = cells.length === 1 && !cells[0]?.name ? cells[0]?.sql : undefined;
  return only == null ? { ...query, sql: undefined, cells } : { ...query, sql: only, cells: undefined };
}

/** An earlier query or cell, as a table to complete. */
export function asTable(name: string, columns: Report["columns"] | undefined): SqlTable {
  return {
    name,
    sql_name: quoteName(name),
    columns: columns?.map(({ name, type }) => ({ name, sql_type: type })) ?? [],
  };
}

/** Leaves out values whose parameter is gone, which the server would refuse. */
export function argumentsFor(parameters: Parameter[] | undefined, values: Arguments): Arguments {
  return Object.fromEntries(
    Object.entries(values).filter(([name]) => parameters?.some((it) => it.name === name && !it.fixed)),
  );
}
