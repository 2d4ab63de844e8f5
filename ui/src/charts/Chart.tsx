/** The one chart. Given settings and a source, it fetches its own figures, and loads and fails by itself. */

import { useQuery } from "@tanstack/react-query";
import { ChartColumn, ImageDown, Info, Square, Table2 } from "lucide-react";
import { lazy, useMemo, useRef, useState } from "react";
import { queryClient } from "@/api/client";
import { Button } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { Boundary, Empty, Failed, Spinner } from "@/components/States";
import { toastError } from "@/components/Toasts";
import { Grid } from "@/grid/Grid";
import { saveFile } from "@/lib/download";
import { formatCount, formatList, plural } from "@/lib/format";
import { describeType, type Table } from "@/results/table";
import { Remark, Trouble, Waiting } from "./brief";
import { type ChartData, type ChartSource, fetchChart, labelOf, shown } from "./data";
import type { PlotHandle } from "./Plot";
import { PIXEL_RATIO, picture } from "./picture";
import { type ChartSpec, fieldsOf, problemWith } from "./spec";
import { Tiles } from "./Tiles";

const Plot = lazy(() => import("./Plot"));

interface ChartProps {
  title: string;
  spec: ChartSpec;
  source: ChartSource;
  /** For a widget, whose frame has the title and the actions. */
  bare?: boolean;
}

function Numbers({ table }: { table: Table }) {
  return (
    <div className="@container flex min-h-0 grow overflow-auto p-6">
      <dl className="m-auto flex flex-wrap justify-center gap-x-14 gap-y-6 text-center">
        {table.columns.map((column, at) => {
          const value = shown(column, 0);
          const fontSize = `min(${table.columns.length > 1 ? 36 : 56}px, ${150 / value.length}cqw)`;
          return (
            // biome-ignore lint/suspicious/noArrayIndexKey: the same value may be chosen twice
            <div key={at}>
              <dt className="text-muted">{column.name}</dt>
              <dd className="leading-tight font-semibold tracking-tight" style={{ fontSize }}>
                {value}
              </dd>
            </div>
          );
        })}
      </dl>
    </div>
  );
}

function Unmatched({ places }: { places: NonNullable<ChartData["unmatched"]> }) {
  const [open, setOpen] = useState(false);
  const [table] = useState<Table>(() => ({
    rowCount: places.length,
    columns: [
      { name: "Place", ...describeType("VARCHAR"), text: (row) => places[row]?.place ?? null },
      { name: "Rows", ...describeType("BIGINT"), text: (row) => String(places[row]?.rows) },
    ],
  }));
  const names = places.map(({ place }) => labelOf(place).slice(0, 30));
  return (
    <span>
      Not on the map: {formatList(names)}.{" "}
      <button type="button" className="link" onClick={() => setOpen(true)}>
        List {places.length === 1 ? "it" : `all ${formatCount(places.length)}`}
      </button>
      {open && (
        <Dialog title="Places not on the map" onClose={() => setOpen(false)}>
          <div className="flex h-80 overflow-hidden rounded-lg border">
            <Grid label="Unmatched places" table={table} status={plural(places.length, "place")} />
          </div>
        </Dialog>
      )}
    </span>
  );
}

function Drawn({ title, data, bare }: { title: string; data: ChartData; bare?: boolean }) {
  const plot = useRef<PlotHandle>(null);
  const [asValues, setAsValues] = useState(false);
  const { spec, table, notes, refusal, unmatched = [] } = data;
  const tabular = spec.kind === "table" || spec.kind === "pivot";
  const drawable = !refusal && table.rowCount > 0;
  const save = () =>
    picture(title, data, plot.current?.draw(PIXEL_RATIO)).then((blob) => saveFile(blob, title, "png"), toastError);

  const remarks = notes.length + unmatched.length > 0 && (
    <div className="flex min-w-0 items-center gap-1.5 py-0.5 text-sm whitespace-normal text-warning">
      <Info />
      <p className="min-w-0 wrap-anywhere">
        {notes.join(" ")} {unmatched.length > 0 && <Unmatched places={unmatched} />}
      </p>
    </div>
  );
  const actions = drawable && !bare && (
    <>
      {!tabular && spec.kind !== "number" && (
        <Button variant="ghost" icon={asValues ? ChartColumn : Table2} onClick={() => setAsValues(!asValues)}>
          {asValues ? "Show chart" : "Show values"}
        </Button>
      )}
      <Button variant="ghost" icon={ImageDown} onClick={save}>
        Save as PNG
      </Button>
    </>
  );
  if (drawable && (tabular || asValues)) {
    return (
      <Grid
        label={bare ? title : "Chart values"}
        bare={bare}
        table={table}
        capped={notes.length > 0}
        status={remarks}
        actions={actions}
      />
    );
  }
  return (
    <>
      <Boundary what="the chart">
        {!drawable && bare ? (
          <Remark>{refusal ?? "No rows to show."}</Remark>
        ) : !drawable ? (
          <Empty icon={ChartColumn} title="Nothing to draw">
            {refusal ?? "The result has no rows that this chart can show."}
          </Empty>
        ) : spec.kind === "number" ? (
          bare ? (
            <Tiles table={table} title={title} />
          ) : (
            <Numbers table={table} />
          )
        ) : (
          <Plot ref={plot} bare={bare} data={data} label={`${title}, as a ${spec.kind} chart`} />
        )}
      </Boundary>
      <figcaption hidden={bare && !remarks} className="flex min-h-9 shrink-0 items-center gap-1 border-t pr-1 pl-3">
        <div className="min-w-0 grow">{remarks}</div>
        {actions}
      </figcaption>
    </>
  );
}

export function Chart({ title, spec, source, bare }: ChartProps) {
  const problem = problemWith(spec, fieldsOf(source.columns));
  const queryKey = ["chart", source.key, { ...spec, stacked: undefined }];
  const query = useQuery({
    queryKey,
    queryFn: ({ signal }) => fetchChart(spec, source, signal),
    enabled: !problem,
    staleTime: Number.POSITIVE_INFINITY,
    structuralSharing: false,
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
  });
  const { data } = query;
  const current = useMemo(
    () => data && { ...data, spec: { ...data.spec, stacked: spec.stacked } },
    [data, spec.stacked],
  );

  function content() {
    if (bare && problem) return <Trouble error={problem} />;
    if (bare && query.isFetching) return <Waiting />;
    if (bare && query.isError) return <Trouble error={query.error} onRetry={() => void query.refetch()} />;
    if (problem) {
      return (
        <Empty icon={ChartColumn} title="This chart needs more">
          {problem}
        </Empty>
      );
    }
    if (query.isFetching) {
      return (
        <div className="m-auto flex animate-appear items-center gap-2 text-muted">
          <Spinner className="size-4" />
          <span role="status">Drawing from every row</span>
          <Button icon={Square} className="ml-2" onClick={() => void queryClient.cancelQueries({ queryKey })}>
            Stop
          </Button>
        </div>
      );
    }
    if (query.isError) return <Failed what="the chart" error={query.error} onRetry={() => void query.refetch()} />;
    if (current) return <Drawn key={query.dataUpdatedAt} title={title} data={current} bare={bare} />;
    return (
      <Empty icon={Square} title="Stopped" action={<Button onClick={() => void query.refetch()}>Draw it</Button>} />
    );
  }

  return (
    <figure aria-label={bare ? `Chart of ${title}` : "Chart"} className="flex min-h-0 min-w-0 grow basis-0 flex-col">
      {content()}
    </figure>
  );
}
