/** One set of metrics: exploring it, and defining it. */

import { useParams, useSearch } from "@tanstack/react-router";
import { useEffect, useMemo, useState } from "react";
import { Card } from "@/components/Page";
import { Boundary } from "@/components/States";
import { Tabs } from "@/components/Tabs";
import { useEnginePreload } from "@/engine/preload";
import { type Opened, useDraft } from "@/features/saved/draft";
import { EditorBar } from "@/features/saved/EditorBar";
import { Open } from "@/features/saved/Open";
import { useLatest } from "@/lib/hooks";
import type { MetricQuery, MetricSet } from "./chart";
import { Define } from "./Define";
import { Explore } from "./Explore";
import { useDimensions } from "./Question";

const BLANK: MetricSet = { name: "", table: "", measures: [{ name: "row_count", function: "count_rows" }] };

const TABS = [
  { value: "explore", label: "Explore" },
  { value: "define", label: "Define" },
] as const;

function MetricSetEditor(opened: Opened<"metrics">) {
  const draft = useDraft(opened, BLANK);
  const [tab, setTab] = useState<"explore" | "define">(draft.saved ? "explore" : "define");
  const [asked, setQuery] = useState<MetricQuery>();
  const dated = useDimensions(draft.definition).find(({ type }) => type === "date");
  const first = useMemo<MetricQuery>(
    () => ({ measures: [], time: dated?.name ? { dimension: dated.name, grain: "month" } : undefined }),
    [dated?.name],
  );
  const { table } = useSearch({ from: "/app/data/metrics/$id" });
  const latest = useLatest(draft);
  useEffect(() => {
    const { saved, definition, change } = latest.current;
    if (table && !saved && definition.table !== table) change({ table, name: `${table.split(".").at(-1)}_metrics` });
  }, [table, latest]);
  return (
    <>
      <EditorBar draft={draft} />
      <div className="flex min-h-0 grow flex-col px-5 pt-2 pb-4">
        <Tabs label="Metrics" value={tab} tabs={TABS} onChange={(next) => setTab(next)}>
          <Card>
            <Boundary what="the metrics">
              {tab === "define" ? (
                <Define draft={draft} />
              ) : (
                <Explore draft={draft} query={asked ?? first} onQuery={setQuery} />
              )}
            </Boundary>
          </Card>
        </Tabs>
      </div>
    </>
  );
}

export function MetricSetPage() {
  useEnginePreload();
  return <Open kind="metrics" id={useParams({ from: "/app/data/metrics/$id" }).id} editor={MetricSetEditor} />;
}
