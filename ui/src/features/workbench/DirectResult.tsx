/** The result of a connection's own SQL. Tarn's SQL cannot wrap it, so it has no sort, chart or summary. */

import { DatabaseZap, Hash, Plug } from "lucide-react";
import { useState } from "react";
import { useCanWrite } from "@/api/session";
import { Button } from "@/components/Button";
import type { EngineResult } from "@/engine/run";
import { FetchDialog } from "@/features/connections/FetchDialog";
import { Grid } from "@/grid/Grid";
import { formatDuration, plural } from "@/lib/format";
import { useStore } from "@/lib/store";
import { ResultNotes } from "@/results/ResultNotes";
import { RowCount } from "@/results/RowCount";
import { ExportMenu } from "./ExportMenu";
import type { TabRun } from "./runs";

interface DirectResultProps {
  title: string;
  run: TabRun;
  active: boolean;
  result: EngineResult;
}

export function DirectResult({ title, run, active, result }: DirectResultProps) {
  const { request, counting } = useStore(run.state);
  const canWrite = useCanWrite();
  const [importing, setImporting] = useState(false);
  if (!request?.connection) return null;
  const { connection, sql } = request;
  const status = (
    <>
      <RowCount result={result} />
      {result.totalRows === null && (
        <Button
          variant="ghost"
          icon={Hash}
          title="The database runs the query again to count them"
          className="text-accent!"
          busy={counting}
          onClick={() => void run.count()}
        >
          Count rows
        </Button>
      )}
      <span>{plural(result.table.columns.length, "column")}</span>
      <span>{formatDuration(result.elapsedMs)}</span>
    </>
  );
  return (
    <>
      <div className="flex h-10 shrink-0 items-center gap-1.5 border-b pr-1 pl-3 whitespace-nowrap text-muted">
        <Plug />
        <span className="font-medium">Ran on {connection.name}</span>
        <span className="ml-1 grow truncate text-sm text-faint">Sort with ORDER BY. To chart it, import it.</span>
        {canWrite && (
          <Button variant="ghost" icon={DatabaseZap} onClick={() => setImporting(true)}>
            Import as a table
          </Button>
        )}
        {active && <ExportMenu run={run} name={title} rows={result.totalRows} />}
      </div>
      <ResultNotes table={result.table} />
      <Grid
        label="Result"
        table={result.table}
        status={status}
        emptyText="The query ran and found no rows."
        capped={result.truncated}
      />
      {importing && <FetchDialog connection={connection} sql={sql} onClose={() => setImporting(false)} />}
    </>
  );
}
