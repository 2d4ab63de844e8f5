/** The rows behind a widget, and how they were asked for. */

import { useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useState } from "react";
import { Button } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { Segmented } from "@/components/Field";
import { Menu } from "@/components/Menu";
import { Badge } from "@/components/Notice";
import { Loaded } from "@/components/States";
import { SqlView } from "@/editor/SqlParts";
import { Grid } from "@/grid/Grid";
import { ExportItems } from "@/results/ExportItems";
import { RowCount } from "@/results/RowCount";
import { asColumnsOf, type Sort, sortedSql } from "@/results/whole";
import type { WidgetData } from "./data";

const SHOWN_ROWS = 10_000;
const VIEWS = [
  { value: "rows", label: "Rows" },
  { value: "sql", label: "SQL" },
] as const;

export default function RowsDialog({ title, data, onClose }: { title: string; data: WidgetData; onClose(): void }) {
  const { source, sql, parameters, fetchFile } = data;
  const [view, setView] = useState<"rows" | "sql">("rows");
  const [sort, setSort] = useState<Sort>();
  const rows = useQuery({
    queryKey: ["widget-rows", source.key, sort],
    async queryFn({ signal }) {
      const result = await source.run(
        sort ? sortedSql(source.body, source.columns, sort) : source.body,
        SHOWN_ROWS,
        signal,
      );
      return { ...result, table: asColumnsOf(source.columns, result.table) };
    },
    structuralSharing: false,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const exporting = (
    <Menu
      trigger={
        <Button variant="ghost" icon={Download}>
          Export
        </Button>
      }
    >
      <ExportItems name={title} fetchFile={fetchFile} />
    </Menu>
  );
  return (
    <Dialog wide="very" title={title} onClose={onClose}>
      <div className="flex flex-wrap items-center gap-2 empty:hidden">
        {sql && <Segmented label="View" value={view} options={VIEWS} onChange={(next) => setView(next)} />}
        {parameters.map(
          ({ name, values }) =>
            values.length > 0 && <Badge key={name}>{`${name}: ${values.join(", ")}`.slice(0, 80)}</Badge>,
        )}
      </div>
      <div className="flex h-[62vh] flex-col overflow-hidden rounded-lg border bg-surface">
        {view === "sql" && sql ? (
          <SqlView label="SQL of the widget" sql={sql} />
        ) : (
          <Loaded query={rows} what="the rows">
            {(result) => (
              <Grid
                label="Rows"
                table={result.table}
                capped={result.truncated}
                sort={sort}
                onSort={setSort}
                status={<RowCount result={result} />}
                actions={exporting}
              />
            )}
          </Loaded>
        )}
      </div>
    </Dialog>
  );
}
