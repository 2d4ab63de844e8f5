/**
 * Charts of a metric query. Its rows are already aggregated, so a chart groups by exactly the query's keys and each
 * figure is one row's. Kinds that would add rows up are offered only where every measure can be added.
 */

import type { Schemas } from "@/api/saved";
import type { ChartSpec, Kind } from "@/charts/spec";
import { isQuantity, type TableColumn } from "@/results/table";

export type MetricSet = Schemas["MetricSet"];
export type MetricQuery = Schemas["MetricQuery"];

export interface MetricShape {
  query: MetricQuery;
  columns: TableColumn[];
  nonAdditive: string[];
}

const keysOf = ({ time, dimensions = [] }: MetricQuery) => [...(time ? [time.dimension] : []), ...dimensions];

/** The kinds that show it truly, the best first. */
export function metricKinds({ query, columns, nonAdditive }: MetricShape): Kind[] {
  const keys = keysOf(query);
  const values = columns.slice(keys.length);
  if (!values.every(isQuantity)) return ["table"];
  if (keys.length === 0) return ["number", "table"];
  // The top rows are no whole either.
  const adds = query.top == null && query.measures.every((name) => !nonAdditive.includes(name));
  const single = adds && keys.length === 1 && values.length === 1;
  const isPlace = ["country", "us_state"].includes(columns[0]?.location ?? "");
  const drawn: Kind[] = query.time ? ["line", "area", "bar"] : ["bar"];
  const kinds: (Kind | false)[] = [
    ...(keys.length <= 2 ? drawn : []),
    single && "pie",
    single && isPlace && "map",
    "table",
    adds && "pivot",
  ];
  return kinds.filter((kind) => kind !== false);
}

export function metricSpec(
  shape: MetricShape,
  chosen: Partial<Pick<ChartSpec, "kind" | "stacked">> | undefined,
): ChartSpec {
  const { query, columns, nonAdditive } = shape;
  const kinds = metricKinds(shape);
  const kind = kinds.find((it) => it === chosen?.kind) ?? kinds[0] ?? "table";
  if (kind === "table") return { kind, by: [], measures: [] };
  const keys = keysOf(query);
  const by = keys.length > 1 ? keys.slice(0, -1) : keys;
  // Of one row, the maximum is its value too, and charts never add maximums up.
  const measures = query.measures.map((name) => ({
    column: name,
    label: name,
    aggregate: nonAdditive.includes(name) ? ("max" as const) : ("sum" as const),
  }));
  return {
    kind,
    by,
    series: keys.length > 1 ? keys.at(-1) : undefined,
    measures,
    // The query's own grain changes no value, and names the periods.
    grain: by.length === 1 ? query.time?.grain : undefined,
    order: query.order?.length && !query.time ? "result" : undefined,
    stacked:
      (chosen?.stacked && keys.length > 1 && measures.length === 1 && measures[0]?.aggregate === "sum") || undefined,
    places: kind === "map" ? (columns[0]?.location === "us_state" ? "us_state" : "country") : undefined,
  };
}

/** Leaves out what the set no longer has, and asks for its first measure if nothing else is left. */
export function fitted(query: MetricQuery, set: MetricSet): MetricQuery {
  const among = (items: { name: string }[] | undefined) => (name: string) =>
    items?.some((it) => it.name === name) ?? false;
  const kept = query.measures.filter(among(set.measures));
  const measures = kept.length > 0 ? kept : (set.measures?.slice(0, 1).map(({ name }) => name) ?? []);
  const time = query.time && among(set.dimensions)(query.time.dimension) ? query.time : undefined;
  const dimensions = query.dimensions?.filter(among(set.dimensions)).filter((name) => name !== time?.dimension);
  const shown = [...measures, ...(dimensions ?? []), time?.dimension, ""];
  return {
    ...query,
    measures,
    time,
    dimensions,
    filters: query.filters?.filter(among(set.filters)),
    order: query.order?.filter(({ column }) => shown.includes(column)),
  };
}
