/** Asking a set of metrics by dimension and grain. The server writes the SQL, which is always in view. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Download, Gauge, LayoutDashboard } from "lucide-react";
import { useState } from "react";
import { api, DATA, ok } from "@/api/client";
import { useCanWrite, useSession } from "@/api/session";
import { Chart } from "@/charts/Chart";
import { forReading } from "@/charts/rounded";
import type { ChartSpec } from "@/charts/spec";
import { Button } from "@/components/Button";
import { Menu } from "@/components/Menu";
import { ErrorNotice } from "@/components/Notice";
import { Empty, Loading } from "@/components/States";
import { SqlView } from "@/editor/SqlParts";
import { runSql } from "@/engine/run";
import { AddToDashboard } from "@/features/dashboards/AddToDashboard";
import type { Draft } from "@/features/saved/draft";
import { useOpenQuery } from "@/features/workbench/drafts";
import { cx } from "@/lib/cx";
import { formatList } from "@/lib/format";
import { useDebounced } from "@/lib/hooks";
import { ExportItems } from "@/results/ExportItems";
import { fetchExport } from "@/results/export";
import { withMeanings } from "@/results/meaning";
import { fitted, type MetricQuery, metricSpec } from "./chart";
import { complete, MetricChartSettings, Question } from "./Question";

interface ExploreProps {
  draft: Draft<"metrics">;
  query: MetricQuery;
  onQuery(query: MetricQuery): void;
}

export function Explore({ draft, query: wanted, onQuery }: ExploreProps) {
  const { definition } = draft;
  const timeZone = useSession().time_zone;
  const canWrite = useCanWrite();
  const openQuery = useOpenQuery();
  const [chosen, setChosen] = useState<ChartSpec>();
  const [adding, setAdding] = useState(false);
  const query = fitted(wanted, definition);
  const asked = complete(fitted(useDebounced(wanted, 150), definition));
  const answer = useQuery({
    queryKey: [DATA, "metrics", definition, asked],
    async queryFn({ signal }) {
      const body = { definition: { ...definition, name: definition.name || "draft" }, query: asked };
      const { sql, meanings, non_additive } = await ok(api.POST("/metrics/sql", { body, signal }));
      const result = await runSql({ sql, limit: 1, timeZone }, signal);
      const shape = { query: asked, columns: withMeanings(result.table, meanings).columns, nonAdditive: non_additive };
      return { sql, shape, key: `${Date.now()} ${sql}`, body: result.body ?? sql };
    },
    enabled: asked.measures.length > 0,
    placeholderData: keepPreviousData,
    structuralSharing: false,
    refetchOnWindowFocus: false,
  });
  if (query.measures.length === 0) {
    return (
      <Empty icon={Gauge} title="No measures yet">
        Define one, then ask for it here by any dimension and period.
      </Empty>
    );
  }

  function content() {
    if (answer.isError) {
      return (
        <div className="p-3">
          <ErrorNotice error={answer.error} />
        </div>
      );
    }
    if (!answer.data) return <Loading what="the answer" />;
    const { sql, shape, key, body } = answer.data;
    const spec = metricSpec(shape, chosen);
    const keys = [shape.query.time?.grain, ...(shape.query.dimensions ?? [])].filter((name) => name !== undefined);
    const title = formatList(shape.query.measures) + (keys.length > 0 ? ` by ${formatList(keys)}` : "");
    async function widget() {
      const saved = await draft.save();
      if (!saved) throw new Error("The metrics must be saved first.");
      return { source: { type: "metric", metrics: saved.name, query: shape.query } as const, chart: spec };
    }
    return (
      <div
        aria-busy={answer.isPlaceholderData}
        className={cx(
          "flex min-h-0 grow flex-col transition-opacity",
          answer.isPlaceholderData && "opacity-50 delay-200",
        )}
      >
        <div className="flex h-11 shrink-0 items-center gap-2 border-b pr-1.5 pl-3">
          <h2 className="grow truncate font-semibold">{title}</h2>
          <MetricChartSettings shape={shape} spec={spec} onChange={setChosen} />
          <Menu
            trigger={
              <Button variant="ghost" icon={Download}>
                Export
              </Button>
            }
          >
            <ExportItems name={title} fetchFile={(format, signal) => fetchExport({ sql }, format, signal, () => {})} />
          </Menu>
          {canWrite && (
            <Button variant="ghost" icon={LayoutDashboard} onClick={() => setAdding(true)}>
              Add to dashboard
            </Button>
          )}
        </div>
        <Chart
          title={title}
          spec={spec}
          source={forReading({
            key,
            body,
            columns: shape.columns,
            run: (sql, limit, signal) => runSql({ sql, limit, timeZone }, signal),
          })}
        />
        <div className="flex h-44 shrink-0 flex-col border-t">
          <SqlView label="SQL of this answer" sql={sql} onOpen={() => openQuery(title, sql)} />
        </div>
        {adding && <AddToDashboard title={title} content={widget} onClose={() => setAdding(false)} />}
      </div>
    );
  }

  return (
    <div className="flex min-h-0 grow">
      <section
        aria-label="Question"
        className="flex w-76 shrink-0 flex-col gap-3 overflow-y-auto border-r p-3 *:shrink-0"
      >
        <Question set={definition} query={query} onChange={onQuery} />
      </section>
      <section aria-label="Answer" className="flex min-w-0 grow flex-col">
        {content()}
      </section>
    </div>
  );
}
