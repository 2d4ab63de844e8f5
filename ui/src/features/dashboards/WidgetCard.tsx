/** One widget. It loads and fails by itself, and says how old its data is. */

import { Ellipsis, RefreshCw, Table2 } from "lucide-react";
import { lazy, type ReactNode, Suspense, useEffect, useState } from "react";
import { Trouble, Waiting } from "@/charts/brief";
import { Chart } from "@/charts/Chart";
import { forReading } from "@/charts/rounded";
import { readSpec } from "@/charts/spec";
import { IconButton } from "@/components/Button";
import { Markdown } from "@/components/Markdown";
import { Menu, MenuItem, MenuSeparator } from "@/components/Menu";
import { Boundary, Spinner } from "@/components/States";
import { Moment, When } from "@/components/When";
import { cx } from "@/lib/cx";
import { useLatest } from "@/lib/hooks";
import { createStore } from "@/lib/store";
import { ExportItems } from "@/results/ExportItems";
import { type Scope, specOf, useWidget } from "./data";
import type { Widget } from "./model";

const RowsDialog = lazy(() => import("./RowsDialog"));

/** Setting it has every widget on the page ask its source again. */
export const refreshing = createStore(null);

interface CardProps {
  scope: Scope;
  widget: Widget;
  /** While the dashboard is edited: the grip before the title, and the buttons after it. */
  grip?: ReactNode;
  tools?: ReactNode;
}

const FRAME = "flex size-full flex-col overflow-hidden rounded-xl";
const SURFACE = "border bg-surface shadow-control";

function Header({ title, grip, children }: { title: string | undefined; grip: ReactNode; children: ReactNode }) {
  return (
    <header className={cx("flex h-9 shrink-0 items-center gap-0.5 pt-1 pr-1.5", grip ? "pl-1.5" : "pl-4")}>
      {grip}
      <div className="mr-1 min-w-0 grow">
        {title && (
          <h2 title={title} className="truncate font-semibold">
            {title}
          </h2>
        )}
      </div>
      {children}
    </header>
  );
}

function DataCard({ scope, widget, grip, tools }: CardProps) {
  const { query, refresh } = useWidget(scope, widget);
  const [open, setOpen] = useState(false);
  const latest = useLatest(refresh);
  useEffect(() => refreshing.subscribe(() => latest.current()), [latest]);
  const title = widget.title ?? "";
  const name = title || "Widget";
  const data = query.isError ? undefined : query.data;
  const spec = data && specOf(data, widget.chart);
  // The library loads while the figures do.
  const plotted = !["number", "table", "pivot"].includes(readSpec(widget.chart)?.kind ?? "table");
  useEffect(() => {
    if (plotted) import("@/charts/Plot").catch(() => {});
  }, [plotted]);
  return (
    <section aria-label={name} aria-busy={query.isFetching} className={cx(FRAME, SURFACE, "group/card")}>
      <Header title={title} grip={grip}>
        {data && query.isFetching && (
          <span className="animate-appear px-1">
            <Spinner />
          </span>
        )}
        {data?.as_of && !tools && (
          <span className="flex shrink-[2] gap-1 overflow-hidden text-xs whitespace-nowrap text-faint">
            <span className="sr-only">Data from</span>
            {data.is_live && "Live ·"}{" "}
            <span className="flex min-w-0 print:hidden">
              <When time={data.as_of} />
            </span>
            <span className="truncate not-print:hidden">
              <Moment time={data.as_of} />
            </span>
          </span>
        )}
        {tools ?? (
          <Menu
            trigger={<IconButton small icon={Ellipsis} label={`Actions for ${name}`} className="mx-1 print:hidden" />}
          >
            {data && (
              <>
                <MenuItem icon={Table2} onClick={() => setOpen(true)}>
                  Open the rows
                </MenuItem>
                <ExportItems name={name} fetchFile={data.fetchFile} />
                <MenuSeparator />
              </>
            )}
            <MenuItem icon={RefreshCw} onClick={refresh}>
              Refresh
            </MenuItem>
          </Menu>
        )}
      </Header>
      {query.isError ? (
        <Trouble error={query.error} onRetry={refresh} />
      ) : data && spec ? (
        <div
          className={cx(
            "flex min-h-0 grow transition-opacity",
            query.isPlaceholderData && "opacity-40",
            (spec.kind === "table" || spec.kind === "pivot") && "mt-1 border-t",
          )}
        >
          <Boundary what="the widget">
            <Chart bare title={title} spec={spec} source={forReading(data.source)} />
          </Boundary>
        </div>
      ) : (
        <Waiting />
      )}
      <Suspense>{open && data && <RowsDialog title={name} data={data} onClose={() => setOpen(false)} />}</Suspense>
    </section>
  );
}

export function WidgetCard(props: CardProps) {
  const { widget, grip, tools } = props;
  const { source, title } = widget;
  if (source.type !== "markdown") return <DataCard {...props} />;
  // Without a title it is part of the page, like a heading, and no card.
  if (!title) {
    return (
      <section
        aria-label="Text"
        className={cx(FRAME, "flex-row!", !!tools && "border border-dashed border-line-strong bg-canvas px-1.5")}
      >
        {grip && <div className="pt-2.5">{grip}</div>}
        <Markdown text={source.text} className="mt-auto max-h-full grow overflow-y-auto px-1 py-1" />
        {tools && <div className="flex items-start pt-2.5">{tools}</div>}
      </section>
    );
  }
  return (
    <section aria-label={title} className={cx(FRAME, SURFACE)}>
      <Header title={title} grip={grip}>
        {tools}
      </Header>
      <Markdown text={source.text} className="overflow-y-auto px-4 pb-3" />
    </section>
  );
}
