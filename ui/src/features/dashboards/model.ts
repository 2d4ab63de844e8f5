/** A dashboard's parts, and adding to it. */

import type { Schemas } from "@/api/saved";
import { readSpec } from "@/charts/spec";
import type { Parameter } from "@/features/workflows/model";
import { newId } from "@/lib/store";
import { freePlace } from "./layout";

export type Dashboard = Schemas["Dashboard"];
export type Widget = Schemas["Widget"];
export type Source = Widget["source"];
export type SourceOf<T extends Source["type"]> = Extract<Source, { type: T }>;
export type Content = Pick<Widget, "title" | "source" | "chart" | "direct">;

/** Adds the widget where there is room, and each of `wanted` that the dashboard has no filter for. */
export function withWidget(dashboard: Dashboard, content: Content, wanted: Parameter[] = []): Dashboard {
  const { widgets = [] } = dashboard;
  const small = content.source.type === "markdown" || readSpec(content.chart)?.kind === "number";
  const place = small ? freePlace(widgets, 3, 2) : freePlace(widgets, 6, 6);
  return withFilters(
    { ...dashboard, widgets: [...widgets, { id: newId().slice(0, 8), ...place, ...content }] },
    wanted,
  );
}

export function withFilters(dashboard: Dashboard, wanted: Parameter[]): Dashboard {
  const { filters = [] } = dashboard;
  return {
    ...dashboard,
    filters: [...filters, ...wanted.filter(({ name }) => !filters.some((filter) => filter.name === name))],
  };
}

/** Follows a filter that is renamed or, without a new name, removed. */
export function rebound(widget: Widget, from: string, to: string | undefined): Widget {
  const { source } = widget;
  if (source.type === "metric") {
    const filters = source.filters?.flatMap((binding) =>
      binding.filter !== from ? binding : to ? { ...binding, filter: to } : [],
    );
    return { ...widget, source: { ...source, filters } };
  }
  if (source.type !== "workflow" || !source.filters) return widget;
  const filters = Object.fromEntries(
    Object.entries(source.filters).map(([parameter, filter]) => [parameter, filter === from ? (to ?? "") : filter]),
  );
  return { ...widget, source: { ...source, filters } };
}
