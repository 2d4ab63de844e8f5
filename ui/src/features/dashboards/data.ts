/** A widget's result stays on the server. Charts, grids and exports ask about the whole of it, as the table `result`. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useRef } from "react";
import { api, DATA, ok } from "@/api/client";
import { toProblem } from "@/api/errors";
import type { Schemas } from "@/api/saved";
import { useSession } from "@/api/session";
import type { ChartSource } from "@/charts/data";
import { type ChartSpec, readSpec } from "@/charts/spec";
import { metricSpec } from "@/features/metrics/chart";
import type { Arguments } from "@/features/workflows/model";
import type { ExportFormat } from "@/results/export";
import { withMeanings } from "@/results/meaning";
import { AS_ARROW, rowsOf } from "@/results/server";
import { describeType } from "@/results/table";
import type { Dashboard, Widget } from "./model";

export type WidgetRequest = Schemas["WidgetRequest"];

/** What widgets are read from: a saved dashboard, or one that is being edited. */
export interface Scope {
  /** Absent for a draft, which runs with the user's own rights. */
  saved: { id: number; revision: number } | undefined;
  dashboard: Dashboard;
  values: Arguments;
}

/** A draft's request holds only what decides the rows, so that moving or retitling a widget fetches nothing. */
export function requestFor({ saved, dashboard, values }: Scope, widget?: Widget): WidgetRequest {
  if (saved) return { dashboard: saved.id, widget: widget?.id ?? "", filters: values };
  const widgets = widget ? [{ id: widget.id, x: 0, y: 0, width: 2, height: 2, source: widget.source }] : [];
  return { draft: { name: "draft", filters: dashboard.filters, widgets }, widget: widget?.id ?? "", filters: values };
}

const REOPEN_MS = 60_000;

export function useWidget(scope: Scope, widget: Widget, enabled = true) {
  const timeZone = useSession().time_zone;
  const request = requestFor(scope, widget);
  const afresh = useRef(false);
  const query = useQuery({
    queryKey: [DATA, "widget", scope.saved?.revision, request],
    async queryFn({ signal }) {
      const refresh = afresh.current;
      afresh.current = false;
      const opened = await ok(api.POST("/widgets/open", { body: { ...request, refresh }, signal }));
      const pinned = { ...request, snapshot: opened.snapshot };
      // The server has let the rows go. Opening again gives a new key, and so a new chart.
      const reopen = (error: unknown): never => {
        if (toProblem(error).code === "conflict") void query.refetch();
        throw error;
      };
      const columns = opened.columns.map(({ name, type }) => ({ name, ...describeType(type), text: () => null }));
      const source: ChartSource = {
        key: JSON.stringify([opened.key, pinned]),
        body: "FROM result",
        columns: withMeanings({ columns, rowCount: 0 }, opened.meanings).columns,
        run: (sql, limit, signal) =>
          rowsOf(
            api.POST("/widgets/query", { body: { request: pinned, sql, limit }, ...AS_ARROW, signal }),
            timeZone,
          ).catch(reopen),
      };
      const fetchFile = (format: ExportFormat, signal: AbortSignal): Promise<Blob> =>
        ok(api.POST("/widgets/export", { body: { request: pinned, format }, parseAs: "blob", signal })).catch(reopen);
      const metric =
        widget.source.type === "metric"
          ? { query: widget.source.query, columns: source.columns, nonAdditive: opened.non_additive }
          : undefined;
      return { ...opened, source, fetchFile, metric };
    },
    enabled,
    placeholderData: keepPreviousData,
    structuralSharing: false,
    refetchOnWindowFocus: false,
    // A dashboard on a wall follows its tables. A live source is asked again only by a person or a schedule.
    refetchInterval: ({ state }) => (state.data && !state.data.is_live ? REOPEN_MS : false),
  });
  const refresh = (): void => {
    afresh.current = true;
    void query.refetch();
  };
  return { query, refresh };
}

export type WidgetData = NonNullable<ReturnType<typeof useWidget>["query"]["data"]>;

const AS_TABLE: ChartSpec = { kind: "table", by: [], measures: [] };

/** A metric's chart follows from its query, whatever was saved, so that no ratio is ever added up. */
export function specOf({ metric }: WidgetData, chart: unknown): ChartSpec {
  return metric ? metricSpec(metric, readSpec(chart)) : (readSpec(chart) ?? AS_TABLE);
}
