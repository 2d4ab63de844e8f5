/** A chart's settings, as they are saved. Columns go by name, so that a chart outlives changes to its query. */

import { YEAR } from "@/results/display";
import { isQuantity, type TableColumn } from "@/results/table";

export const KINDS = ["bar", "line", "area", "scatter", "pie", "number", "table", "pivot", "map"] as const;
export const GRAINS = ["hour", "day", "week", "month", "quarter", "year"] as const;
const ORDERS = ["value", "label", "result"] as const;
const PLACES = ["country", "us_state", "points"] as const;

export const AGGREGATES = {
  sum: "Sum",
  avg: "Average",
  median: "Median",
  min: "Minimum",
  max: "Maximum",
  distinct: "Distinct count",
  count: "Count",
};

export type Kind = (typeof KINDS)[number];
export type Aggregate = keyof typeof AGGREGATES;

export interface Measure {
  /** Null counts rows. */
  column: string | null;
  aggregate: Aggregate;
  /** In place of "Sum of …". */
  label?: string;
}

export interface ChartSpec {
  kind: Kind;
  /** What rows are grouped by: one column, or several for a pivot table. For points, x and y, or longitude and latitude. */
  by: string[];
  /** Splits the values into coloured series, or a pivot table's columns. On a map of points, it labels them. */
  series?: string;
  measures: Measure[];
  /** The period that dates in `by` are cut to. */
  grain?: (typeof GRAINS)[number];
  order?: (typeof ORDERS)[number];
  stacked?: boolean;
  places?: (typeof PLACES)[number];
}

/** A result column, with its position and a name that no other has. */
export interface Field extends TableColumn {
  at: number;
}

export const COUNT_ROWS: Measure = { column: null, aggregate: "count" };

export function fieldsOf(columns: TableColumn[]): Field[] {
  const taken = new Set<string>();
  return columns.map((column, at) => {
    let name = column.name;
    for (let copy = 2; taken.has(name); copy++) name = `${column.name} (${copy})`;
    taken.add(name);
    return { ...column, name, at };
  });
}

export const isDated = (field: TableColumn) => /^(DATE|TIMESTAMP)/.test(field.sqlType) && !field.nested;
export const isYear = (field: TableColumn) => field.type === "integer" && YEAR.test(field.name.toLowerCase());
export const isContinuous = (field: TableColumn) => isDated(field) || (field.numeric && field.type !== "id");
export const isAdditive = ({ aggregate }: Measure) => aggregate === "sum" || aggregate === "count";
export const isPoints = ({ kind, places }: ChartSpec) => kind === "scatter" || (kind === "map" && places === "points");

/** What may be asked of a column, the likeliest first. */
export function aggregatesOf(field: Field): Aggregate[] {
  if (!isQuantity(field)) return ["distinct", "count"];
  const rest: Aggregate[] = ["median", "min", "max", "distinct", "count"];
  const isRate =
    field.type === "percent" || /(^|_)(avg|average|mean|median|rate|ratio|pct|share)(\(|_|$)/i.test(field.name);
  return isRate ? ["avg", "sum", ...rest] : ["sum", "avg", ...rest];
}

export function measureTitle({ column, aggregate, label }: Measure): string {
  if (label) return label;
  return column === null ? "Rows" : `${AGGREGATES[aggregate]} of ${column}`;
}

export function missingColumn({ by, series, measures }: ChartSpec, fields: Field[]): string | undefined {
  const names = new Set(fields.map(({ name }) => name));
  return (
    [...by, series, ...measures.map(({ column }) => column)].find((name) => name != null && !names.has(name)) ??
    undefined
  );
}

/** What stops these settings from being drawn on these columns, as a sentence. */
export function problemWith(spec: ChartSpec, fields: Field[]): string | undefined {
  const { kind, by, measures } = spec;
  const find = (name: string | null) => fields.find((field) => field.name === name);
  const missing = missingColumn(spec, fields);
  if (missing) return `The result has no column called ${missing}.`;
  for (const measure of measures) {
    const field = find(measure.column);
    if (field && !aggregatesOf(field).includes(measure.aggregate)) return `${field.name} can only be counted.`;
  }
  if (kind === "table") return undefined;
  if (isPoints(spec)) {
    const [x, y] = by.map(find);
    if (x && y && isContinuous(x) && y.numeric) return undefined;
    return kind === "map" ? "Choose a longitude and a latitude." : "A scatter plot needs two columns of numbers.";
  }
  if (measures.length === 0) return "Choose a value to show.";
  return kind === "number" || by.length > 0 ? undefined : "Choose a column to group by.";
}

/** Saved settings are any JSON that a client of the API chose to store, and parts of them reach SQL. */
export function readSpec(saved: unknown): ChartSpec | undefined {
  const record = (value: unknown) => (typeof value === "object" && value ? (value as Record<string, unknown>) : {});
  const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
  const oneOf = <T>(options: readonly T[], value: unknown) => options.find((option) => option === value);
  const { kind, by, series, measures, grain, order, stacked, places } = record(saved);
  const known = oneOf(KINDS, kind);
  if (!known) return undefined;
  return {
    kind: known,
    by: list(by).filter((name) => typeof name === "string"),
    series: typeof series === "string" ? series : undefined,
    measures: list(measures).flatMap((item) => {
      const { column, aggregate, label } = record(item);
      const how = oneOf(Object.keys(AGGREGATES) as Aggregate[], aggregate);
      if (!how) return [];
      const measure = typeof column === "string" ? { column, aggregate: how } : COUNT_ROWS;
      return typeof label === "string" ? { ...measure, label } : measure;
    }),
    grain: oneOf(GRAINS, grain),
    order: oneOf(ORDERS, order),
    stacked: stacked === true || undefined,
    places: oneOf(PLACES, places),
  };
}
