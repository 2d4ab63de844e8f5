/**
 * A chart's data as ECharts options. Series and slices are named by number and labelled by functions, so that no text
 * of a user's is read as a template. Axes round their ticks; tooltips give the exact values.
 */

import type { EChartsCoreOption } from "echarts/core";
import { asCurrency } from "@/results/numbers";
import type { TableColumn } from "@/results/table";
import { type ChartData, coordinate, hasScale, shown } from "./data";
import type { Look } from "./look";
import { isAdditive, isDated, isYear, measureTitle } from "./spec";
import { tooltip } from "./tooltip";

interface Pointed {
  dataIndex: number;
  name: string;
  value: number[];
}

const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 6 });
const rough = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const share = new Intl.NumberFormat("en-US", { style: "percent", maximumFractionDigits: 1 });
const clipped = (text: string, most = 28) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const rowsOf = ({ table }: ChartData) => Array.from({ length: table.rowCount }, (_, row) => row);
const finite = (value: number) => (Number.isFinite(value) ? value : null);
const unit = ({ type, currency }: TableColumn) =>
  type === "currency" || type === "percent" ? `${type} ${currency}` : "";

function tick(column: TableColumn, value: number, format = short): string {
  if (isYear(column)) return String(value);
  if (column.type === "percent") return `${format.format(value * 100)}%`;
  const mark = column.type === "currency" ? asCurrency("0", column.currency).slice(0, -1) : "";
  return `${value < 0 ? "-" : ""}${mark}${format.format(Math.abs(value))}`;
}

function axis(look: Look, column: TableColumn, extra: object = {}) {
  const dated = isDated(column);
  const months = { year: "{yyyy}", month: "{MMM} {yyyy}", day: "{d} {MMM}" };
  return {
    type: dated ? "time" : "value",
    minInterval: column.sqlType === "DATE" ? 86_400_000 : column.type === "integer" ? 1 : undefined,
    axisLine: { lineStyle: { color: look["line-strong"] } },
    axisTick: { show: false },
    splitLine: { lineStyle: { color: look.line } },
    axisLabel: {
      color: look.muted,
      hideOverlap: true,
      formatter: dated ? months : (value: number) => tick(column, value),
    },
    nameTextStyle: { color: look.muted },
    nameLocation: "middle",
    nameGap: 30,
    ...extra,
  };
}

function legend(look: Look, labels: string[]) {
  return {
    show: labels.length > 1,
    type: "scroll",
    top: 4,
    icon: "circle",
    itemWidth: 9,
    itemHeight: 9,
    itemGap: 16,
    textStyle: { color: look.muted },
    pageTextStyle: { color: look.muted },
    pageIconColor: look.muted,
    inactiveColor: look["line-strong"],
    formatter: (name: string) => clipped(labels[Number(name)] ?? ""),
  };
}

const grid = (hasLegend: boolean) => ({
  left: 16,
  right: 24,
  top: hasLegend ? 40 : 20,
  bottom: 12,
  outerBoundsMode: "same",
});

function cartesian(data: ChartData, look: Look, bare: boolean) {
  const { spec } = data;
  const [x, ...values] = data.table.columns as [TableColumn, ...TableColumn[]];
  const scaled = hasScale(spec, x);
  const rows = rowsOf(data).filter((row) => !scaled || Number.isFinite(coordinate(x, row)));
  const labels = rows.map((row) => shown(x, row));
  // Money and counts cannot share a scale, so a second unit gets the axis at the right.
  const units = [...new Set(values.map(unit))];
  const dual = units.length === 2;
  const stacked = spec.stacked && spec.measures.every(isAdditive) && units.length === 1;
  const sideways =
    spec.kind === "bar" && !dual && !isDated(x) && rows.length <= 15 && labels.some(({ length }) => length > 14);
  const named = (columns: TableColumn[]) => {
    const measure = spec.measures.length === 1 ? spec.measures[0] : undefined;
    return clipped(measure ? measureTitle(measure) : columns.length === 1 ? (columns[0]?.name ?? "") : "", 40);
  };
  const valueAxes = (dual ? units.map((kind) => values.filter((column) => unit(column) === kind)) : [values]).map(
    (columns, at) => {
      const column = { ...(columns[0] ?? x), name: "", ...(units.length > 2 && { type: "decimal" as const }) };
      return axis(look, column, {
        name: bare && !dual ? "" : named(columns),
        alignTicks: at > 0,
        minInterval: undefined,
        ...(at > 0 && { splitLine: { show: false } }),
      });
    },
  );
  const keyAxis = scaled
    ? axis(look, x, { splitLine: { show: false }, min: "dataMin", max: "dataMax" })
    : axis(look, x, {
        type: "category",
        data: labels,
        inverse: sideways,
        splitLine: { show: false },
        axisLabel: {
          color: look.muted,
          hideOverlap: true,
          ...(!sideways && !isDated(x) && !x.numeric && { interval: 0, rotate: labels.join("").length > 70 ? 40 : 0 }),
          formatter: (label: string) => clipped(label, sideways ? 32 : 20),
        },
      });
  return {
    grid: grid(values.length > 1),
    legend: legend(
      look,
      values.map(({ name }) => name),
    ),
    xAxis: sideways ? valueAxes : keyAxis,
    yAxis: sideways ? keyAxis : valueAxes,
    tooltip: {
      trigger: "axis",
      axisPointer: {
        type: spec.kind === "bar" ? "shadow" : "line",
        lineStyle: { color: look["line-strong"] },
        shadowStyle: { color: look.hover },
      },
      formatter([pointed]: Pointed[]) {
        const row = rows[pointed?.dataIndex ?? 0] ?? 0;
        const lines = values.flatMap((column, at) =>
          column.isBlank?.(row)
            ? []
            : { color: look.series[at % look.series.length], name: column.name, value: shown(column, row) },
        );
        return tooltip(shown(x, row), lines);
      },
    },
    series: values.map((column, at) => ({
      name: String(at),
      type: spec.kind === "bar" ? "bar" : "line",
      yAxisIndex: dual ? units.indexOf(unit(column)) : 0,
      stack: stacked ? "all" : undefined,
      barMaxWidth: 56,
      itemStyle: { borderRadius: stacked ? 0 : 2 },
      areaStyle: spec.kind === "area" ? { opacity: stacked && values.length > 1 ? 0.55 : 0.18 } : undefined,
      symbol: "circle",
      // A point between two gaps has no line, and only its symbol shows it.
      symbolSize: rows.length <= 60 ? 5 : 2,
      showAllSymbol: true,
      data: rows.map((row) => {
        const value = stacked && spec.kind !== "bar" && column.isBlank?.(row) ? 0 : finite(coordinate(column, row));
        return scaled ? [coordinate(x, row), value] : value;
      }),
    })),
  };
}

function pie(data: ChartData, look: Look, bare: boolean) {
  const [key, value] = data.table.columns as [TableColumn, TableColumn];
  const sizes = rowsOf(data).map((row) => finite(coordinate(value, row)) ?? 0);
  const whole = sizes.reduce((sum, size) => sum + size, 0);
  // Averages and distinct counts are no parts of a whole.
  const part = (row: number) =>
    data.spec.measures.every(isAdditive) && whole > 0 ? share.format((sizes[row] ?? 0) / whole) : "";
  return {
    tooltip: {
      formatter: ({ dataIndex: row }: Pointed) =>
        tooltip(shown(key, row), [
          { name: value.name, value: shown(value, row) },
          ...(part(row) ? [{ name: "Share", value: part(row) }] : []),
        ]),
    },
    series: {
      type: "pie",
      radius: bare ? ["44%", "68%"] : ["42%", "72%"],
      labelLine: bare ? { length: 8, length2: 8 } : {},
      stillShowZeroSum: false,
      itemStyle: { borderColor: look.surface, borderWidth: 2, borderRadius: 3 },
      label: {
        color: look.ink,
        formatter: ({ dataIndex: row }: Pointed) => [clipped(shown(key, row)), part(row)].join(bare ? "\n" : "  "),
        lineHeight: 15,
      },
      data: sizes.map((size, row) => ({ name: String(row), value: size })),
    },
  };
}

function pointTooltip({ table }: ChartData) {
  return {
    formatter: ({ value: [, , row = 0] }: Pointed) =>
      tooltip(
        undefined,
        table.columns.map((column) => ({ name: column.name, value: shown(column, row) })),
      ),
  };
}

function scatter(data: ChartData, look: Look) {
  const [x, y, split] = data.table.columns as [TableColumn, TableColumn, TableColumn?];
  const groups = new Map<string, number[]>();
  for (const row of rowsOf(data)) {
    const label = split ? shown(split, row) : "";
    (groups.get(label) ?? (groups.set(label, []).get(label) as number[])).push(row);
  }
  const series = [...groups].sort(([, a], [, b]) => b.length - a.length);
  if (series.length > look.series.length) {
    const rest = series.splice(look.series.length - 1);
    series.push([`${rest.length} others`, rest.flatMap(([, rows]) => rows)]);
  }
  return {
    grid: grid(series.length > 1),
    legend: legend(
      look,
      series.map(([label]) => label),
    ),
    xAxis: axis(look, x, { scale: true, name: clipped(x.name, 40) }),
    yAxis: axis(look, y, { scale: true, name: clipped(y.name, 40) }),
    tooltip: pointTooltip(data),
    series: series.map(([, rows], at) => ({
      name: String(at),
      type: "scatter",
      progressive: 0,
      symbolSize: data.table.rowCount > 500 ? 5 : 9,
      itemStyle: { opacity: 0.65 },
      data: rows.map((row) => [coordinate(x, row), coordinate(y, row), row]),
    })),
  };
}

function outline({ atlas }: ChartData, look: Look, bare: boolean) {
  return {
    map: atlas?.id,
    roam: !bare,
    left: 12,
    right: 12,
    top: 12,
    bottom: 12,
    preserveAspect: true,
    aspectScale: atlas?.id === "us_state" ? 1 : 0.85,
    scaleLimit: { min: 0.2, max: 60 },
    itemStyle: { areaColor: look.line, borderColor: look.surface, borderWidth: 0.6 },
    emphasis: { label: { show: false }, itemStyle: { areaColor: "inherit", borderColor: look.ink, borderWidth: 1 } },
    selectedMode: false,
  };
}

function regions(data: ChartData, look: Look, bare: boolean) {
  const value = data.table.columns[1] as TableColumn;
  const sizes = rowsOf(data).map((row) => finite(coordinate(value, row)));
  const known = sizes.filter((size) => size !== null);
  const [min, max] = known.length > 0 ? [Math.min(...known), Math.max(...known)] : [0, 0];
  return {
    tooltip: {
      formatter({ name }: Pointed) {
        const row = data.regions?.indexOf(name) ?? -1;
        return tooltip(data.atlas?.nameOf(name), [
          { name: value.name, value: row < 0 ? "No rows" : shown(value, row) },
        ]);
      },
    },
    visualMap: {
      min: min === max ? min - 1 : min,
      max,
      text: [max, min].map((end) => tick({ ...value, name: "" }, end, rough)),
      left: 12,
      bottom: 8,
      itemWidth: 10,
      itemHeight: bare ? 48 : 90,
      hoverLink: false,
      textStyle: { color: look.muted },
      inRange: { color: look.ramp },
    },
    series: {
      type: "map",
      ...outline(data, look, bare),
      data: sizes.map((size, row) => ({ name: data.regions?.[row], value: size })),
    },
  };
}

function pins(data: ChartData, look: Look, bare: boolean) {
  const [x, y] = data.table.columns as [TableColumn, TableColumn];
  const points = rowsOf(data).map((row) => [coordinate(x, row), coordinate(y, row), row] as const);
  const [xs, ys] = [points.map(([at]) => at), points.map(([, at]) => at)];
  const margin = 6;
  const boundingCoords = [
    [Math.min(...xs) - margin, Math.max(...ys) + margin],
    [Math.max(...xs) + margin, Math.min(...ys) - margin],
  ];
  return {
    geo: { ...outline(data, look, bare), boundingCoords, emphasis: { disabled: true }, tooltip: { show: false } },
    tooltip: pointTooltip(data),
    series: {
      type: "scatter",
      coordinateSystem: "geo",
      tooltip: { show: true },
      progressive: 0,
      symbolSize: points.length > 500 ? 4 : 8,
      itemStyle: { opacity: 0.8 },
      data: points,
    },
  };
}

/** A `bare` chart stands under a title, on a page that scrolls: its axis needs no name, and the wheel is not its own. */
export function optionsFor(data: ChartData, look: Look, bare = false): EChartsCoreOption {
  const { kind, places } = data.spec;
  const build =
    kind === "map"
      ? places === "points"
        ? pins
        : regions
      : kind === "pie"
        ? pie
        : kind === "scatter"
          ? scatter
          : cartesian;
  const own = build(data, look, bare);
  return {
    ...own,
    useUTC: true,
    animation: false,
    color: look.series,
    textStyle: { fontFamily: look.font },
    tooltip: {
      confine: true,
      padding: [6, 10],
      backgroundColor: look.raised,
      borderColor: look.line,
      transitionDuration: 0,
      ...own.tooltip,
    },
  };
}
