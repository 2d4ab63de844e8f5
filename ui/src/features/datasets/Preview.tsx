/** A table's first rows, formatted by what its columns mean. */

import { useMemo } from "react";
import { isLive } from "@/api/catalog";
import type { Dataset } from "@/api/types";
import { Loaded } from "@/components/States";
import { Grid } from "@/grid/Grid";
import { selectAll } from "@/lib/sql";
import { withMeaning } from "@/results/display";
import { useRows } from "@/results/hooks";
import { RowCount } from "@/results/RowCount";
import type { QueryResult } from "@/results/runner";
import { LinkedPreview } from "./LinkedPreview";

const PREVIEW_ROWS = 1000;

function PreviewGrid({ result, columns }: { result: QueryResult; columns: Dataset["columns"] }) {
  const rows = result.table;
  const table = useMemo(() => {
    const meanings = new Map(columns.map((column) => [column.name, column]));
    return { ...rows, columns: rows.columns.map((column) => withMeaning(column, meanings.get(column.name))) };
  }, [rows, columns]);
  return (
    <Grid label="Preview" table={table} status={<RowCount result={result} />} emptyText="There are no rows to show." />
  );
}

function StoredPreview({ dataset: { sql_name, version, columns, rows: total } }: { dataset: Dataset }) {
  // Where the row count is known, the server need not read on to count. Under a filter it counts the reader's rows.
  const rows = useRows(selectAll(sql_name) + (total === null ? "" : ` LIMIT ${PREVIEW_ROWS}`), PREVIEW_ROWS, version);
  return (
    <Loaded query={rows} what="the rows">
      {(result) => (
        <PreviewGrid
          columns={columns}
          result={total === null ? result : { ...result, totalRows: total, truncated: total > result.table.rowCount }}
        />
      )}
    </Loaded>
  );
}

export function Preview({ dataset }: { dataset: Dataset }) {
  return isLive(dataset.origin) ? <LinkedPreview dataset={dataset} /> : <StoredPreview dataset={dataset} />;
}
