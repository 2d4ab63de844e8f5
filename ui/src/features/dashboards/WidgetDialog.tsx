/** Adding or changing a widget, beside a live preview of it. */

import { useQuery } from "@tanstack/react-query";
import { ChartColumn } from "lucide-react";
import { useState } from "react";
import { Trouble } from "@/charts/brief";
import { Chart } from "@/charts/Chart";
import { ChartSettings } from "@/charts/ChartSettings";
import { forReading } from "@/charts/rounded";
import { readSpec } from "@/charts/spec";
import { chartFor, sampleOf, suggestKinds } from "@/charts/suggest";
import { Button } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { Checkbox, Segmented } from "@/components/Field";
import { LabelledInput } from "@/components/Form";
import { Markdown } from "@/components/Markdown";
import { Boundary, Empty, Loading } from "@/components/States";
import { complete, MetricChartSettings } from "@/features/metrics/Question";
import type { Parameter } from "@/features/workflows/model";
import { formatList } from "@/lib/format";
import { useDebounced } from "@/lib/hooks";
import { asColumnsOf } from "@/results/whole";
import { type Scope, specOf, useWidget } from "./data";
import { type Content, type Source, type Widget, withFilters } from "./model";
import { MetricForm, SavedQueryForm, WorkflowForm } from "./SourceForms";

const SOURCES: { value: Source["type"]; label: string; blank: Source }[] = [
  { value: "workflow", label: "Workflow", blank: { type: "workflow", workflow: "", query: "" } },
  { value: "metric", label: "Metric", blank: { type: "metric", metrics: "", query: { measures: [] } } },
  { value: "saved_query", label: "Query", blank: { type: "saved_query", query: "" } },
  { value: "markdown", label: "Text", blank: { type: "markdown", text: "" } },
];

const SAMPLE_ROWS = 2000;

const isChosen = (source: Source) =>
  (source.type === "markdown" ? source.text : source.type === "metric" ? source.metrics : source.query) !== "";

/** Without the rows of its form that are still being filled in. */
const finished = (source: Source): Source =>
  source.type === "metric"
    ? { ...source, query: complete(source.query), filters: source.filters?.filter(({ dimension }) => dimension) }
    : source;

interface WidgetDialogProps {
  scope: Scope;
  /** Absent for a new one. */
  widget: Widget | undefined;
  /** `filters` are those that the widget needs the dashboard to have. */
  onApply(content: Content, filters: Parameter[]): void;
  onClose(): void;
}

export default function WidgetDialog({ scope, widget, onApply, onClose }: WidgetDialogProps) {
  const [source, setSource] = useState<Source>(widget?.source ?? { type: "workflow", workflow: "", query: "" });
  const [chart, setChart] = useState<unknown>(widget?.chart);
  const [typedTitle, setTypedTitle] = useState(widget && (widget.title ?? ""));
  const [offeredTitle, setOfferedTitle] = useState("");
  const [direct, setDirect] = useState(widget?.direct ?? false);
  const [wanted, setWanted] = useState<Parameter[]>([]);
  const title = typedTitle ?? (source.type === "metric" ? formatList(source.query.measures) : offeredTitle);
  const { filters = [] } = scope.dashboard;
  const onChange = (next: Source, offered?: Pick<Content, "chart" | "title">) => {
    setSource(next);
    if (!offered) return;
    setChart(offered.chart);
    setOfferedTitle(offered.title ?? "");
  };

  const settled = useDebounced(source, 150);
  const shows = source.type !== "markdown" && isChosen(source);
  const asked = shows && settled.type === source.type && isChosen(settled);
  const previewed = { id: "preview", x: 0, y: 0, width: 2, height: 2, source: finished(settled) };
  const { query, refresh } = useWidget(
    { ...scope, saved: undefined, dashboard: withFilters(scope.dashboard, wanted) },
    previewed,
    asked,
  );
  const data = asked && query.isSuccess ? query.data : undefined;
  const sample = useQuery({
    queryKey: ["widget-sample", data?.source.key],
    async queryFn({ signal }) {
      const { body, columns, run } = (data as NonNullable<typeof data>).source;
      const result = await run(body, SAMPLE_ROWS, signal);
      return sampleOf({ ...result, table: asColumnsOf(columns, result.table) });
    },
    enabled: data !== undefined && !data.metric,
    structuralSharing: false,
    refetchOnWindowFocus: false,
  });
  const spec = data?.metric ? specOf(data, chart) : sample.data && chartFor(sample.data, readSpec(chart));
  const error = asked && (query.error ?? sample.error);
  // A widget whose rows cannot be read just now keeps the chart that it had.
  const ready =
    source.type === "markdown" ? isChosen(source) : settled === source && !query.isPlaceholderData && !!(spec || error);
  const apply = () => {
    const content = {
      title: title || undefined,
      source: finished(source),
      chart: shows ? (spec ?? chart) : undefined,
      direct,
    };
    onApply(content, wanted);
    onClose();
  };

  function preview() {
    if (source.type === "markdown") return <Markdown text={source.text} className="grow overflow-y-auto p-4" />;
    if (!shows) {
      return (
        <Empty icon={ChartColumn} title="Choose what to show">
          A query of a published workflow, a metric or a saved query.
        </Empty>
      );
    }
    if (error) return <Trouble error={error} onRetry={refresh} />;
    if (!data || !spec) return <Loading what="the preview" />;
    return (
      <>
        {sample.data && !data.metric && (
          <ChartSettings spec={spec} sample={sample.data} suggested={suggestKinds(sample.data)} onChange={setChart} />
        )}
        <div className="flex min-w-0 grow flex-col">
          {data.metric && (
            <div className="flex h-11 shrink-0 items-center gap-3 border-b px-3">
              <MetricChartSettings shape={data.metric} spec={spec} onChange={setChart} />
            </div>
          )}
          <Chart title={title || "Preview"} spec={spec} source={forReading(data.source)} />
        </div>
      </>
    );
  }

  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button variant="primary" disabled={!ready} onClick={apply}>
        {widget ? "Apply" : "Add the widget"}
      </Button>
    </>
  );
  const form = { filters, onChange };
  return (
    <Dialog wide="very" title={widget ? "Edit the widget" : "Add a widget"} footer={footer} onClose={onClose}>
      <div className="flex h-[66vh] gap-3">
        <div className="-m-1 flex w-82 shrink-0 flex-col gap-3 overflow-y-auto p-1 pr-2 *:shrink-0">
          <Segmented
            label="Kind of widget"
            value={source.type}
            options={SOURCES}
            onChange={(type) => onChange(SOURCES.find(({ value }) => value === type)?.blank ?? source, {})}
          />
          <LabelledInput label="Title" value={title} onChange={setTypedTitle} />
          {source.type === "workflow" && <WorkflowForm {...form} source={source} onWanted={setWanted} />}
          {source.type === "saved_query" && <SavedQueryForm {...form} source={source} />}
          {source.type === "metric" && <MetricForm {...form} source={source} />}
          {source.type === "markdown" && (
            <textarea
              aria-label="Markdown"
              placeholder="## A heading, or notes in Markdown"
              className="control h-auto grow resize-none py-1.5 font-mono text-sm"
              value={source.text}
              onChange={(event) => setSource({ ...source, text: event.target.value })}
            />
          )}
          {(data?.is_live || direct) && (
            <Checkbox checked={direct} onChange={setDirect}>
              Ask the connection each time
              <span className="block text-sm font-normal text-faint">
                Otherwise the dashboard's schedule, if it has one, refreshes it.
              </span>
            </Checkbox>
          )}
        </div>
        <section
          aria-label="Preview of the widget"
          className="flex min-w-0 grow overflow-hidden rounded-lg border bg-surface"
        >
          <Boundary what="the preview">{preview()}</Boundary>
        </section>
      </div>
    </Dialog>
  );
}
