/** A step's rows, column profiles and SQL. What is shown while the next answer is on its way is dimmed. */

import { useInfiniteQuery } from "@tanstack/react-query";
import { Camera, Table2 } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { api, DATA, ok } from "@/api/client";
import { Button } from "@/components/Button";
import { Segmented } from "@/components/Field";
import { Badge, ErrorNotice } from "@/components/Notice";
import { Boundary, Empty, Loaded, Loading, Spinner } from "@/components/States";
import { SqlView } from "@/editor/SqlParts";
import { useOpenQuery } from "@/features/workbench/drafts";
import { ProfileRow } from "@/features/workbench/Profiles";
import { Grid } from "@/grid/Grid";
import { cx } from "@/lib/cx";
import { formatDuration, formatList, plural } from "@/lib/format";
import { withMeaning } from "@/results/display";
import { RowCount } from "@/results/RowCount";
import { describeType } from "@/results/table";
import { type FlowColumn, type Plan, usePlannedRows, usesSnapshots } from "./plan";

export type View = "rows" | "profiles" | "sql" | "runs";

const VIEWS = [
  { value: "rows", label: "Rows" },
  { value: "profiles", label: "Profiles" },
  { value: "sql", label: "SQL" },
  { value: "runs", label: "Runs" },
] as const;

const COLUMNS_AT_ONCE = 30;

interface ContentProps {
  sql: string;
  columns: FlowColumn[];
  snapshot: boolean;
}

const dimmed = (stale: boolean) => cx("flex min-h-0 grow flex-col transition-opacity", stale && "opacity-50 delay-200");

function Rows({ sql, columns, snapshot }: ContentProps) {
  const rows = usePlannedRows(sql, snapshot, true);
  const { data } = rows;
  // Every plan brings its own columns, and a new table has the grid measure all of them again.
  const described = JSON.stringify(columns);
  const table = useMemo(() => {
    const meanings = new Map((JSON.parse(described) as FlowColumn[]).map((column) => [column.name, column]));
    return (
      data && {
        ...data.table,
        columns: data.table.columns.map((column) => withMeaning(column, meanings.get(column.name))),
      }
    );
  }, [data, described]);
  if (rows.isError) {
    return (
      <div className="overflow-auto p-3">
        <ErrorNotice error={rows.error}>
          <Button className="self-start" onClick={() => void rows.refetch()}>
            Try again
          </Button>
        </ErrorNotice>
      </div>
    );
  }
  if (!data || !table) return <Loading what="the preview" />;
  const status = (
    <>
      <RowCount result={data} />
      <span>{plural(table.columns.length, "column")}</span>
      <span title={data.why} className="truncate text-faint">
        {formatDuration(data.elapsedMs)} {data.engine === "browser" ? "in the browser" : "on the server"}
      </span>
    </>
  );
  return (
    <div aria-busy={rows.isFetching} className={dimmed(rows.isFetching)}>
      <Grid
        label="Preview"
        table={table}
        capped={data.truncated}
        status={status}
        emptyText="No rows are left at this step."
      />
    </div>
  );
}

function Profiles({ sql, columns, snapshot }: ContentProps) {
  const query = useInfiniteQuery({
    queryKey: [DATA, "flow-profile", sql, snapshot],
    queryFn({ pageParam: first, signal }) {
      const places = columns.map((_, at) => at).slice(first, first + COLUMNS_AT_ONCE);
      return ok(api.POST("/query/profile", { body: { sql, columns: places, snapshot }, signal }));
    },
    initialPageParam: 0,
    getNextPageParam: (_page, _pages, first) =>
      first + COLUMNS_AT_ONCE < columns.length ? first + COLUMNS_AT_ONCE : undefined,
    refetchOnWindowFocus: false,
  });
  return (
    <Loaded query={query} what="the profiles">
      {({ pages }) => {
        const profiles = pages.flatMap(({ rows, columns }) => columns.map((profile) => ({ profile, rows })));
        return (
          <div className="min-h-0 grow overflow-y-auto px-1.5 pb-1.5">
            <p className="flex justify-between px-1.5 py-2 text-sm text-faint">
              <span>Profiles cover {plural(profiles[0]?.rows ?? 0, "row")}</span>
              <span className="pr-0.5">NULL</span>
            </p>
            <ul aria-label="Profiles">
              {columns.map((column, at) => {
                const shown = withMeaning(
                  { name: column.name, ...describeType(column.sql_type), text: () => null },
                  column,
                );
                return profiles[at] && <ProfileRow key={column.name} column={shown} {...profiles[at]} />;
              })}
            </ul>
            {query.hasNextPage && (
              <Button
                className="mt-1.5 w-full"
                busy={query.isFetchingNextPage}
                onClick={() => void query.fetchNextPage()}
              >
                Profile more columns
              </Button>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

function Snapshots({ plan }: { plan: Plan }) {
  const inputs = plan.inputs.filter(({ external, step }) => external && step <= plan.shown);
  if (inputs.length === 0) return null;
  const sizes = inputs.map(({ name, snapshot }) =>
    snapshot ? `${snapshot.truncated ? "the first" : "all"} ${plural(snapshot.rows, "row")} of ${name}` : name,
  );
  return (
    <p className="flex shrink-0 gap-1.5 border-b bg-warning-soft px-3 py-1 text-sm text-warning">
      <Camera className="mt-0.5" /> This preview reads a snapshot: {formatList(sizes)}. A run reads everything.
    </p>
  );
}

interface PreviewProps {
  plan: Plan | undefined;
  /** The plan is not yet that of the latest edit. */
  stale: boolean;
  view: View;
  runs: ReactNode;
  onView(view: View): void;
}

export function Preview({ plan, stale, view, runs, onView }: PreviewProps) {
  const openQuery = useOpenQuery();
  function content() {
    if (!plan) return <Loading what="the preview" />;
    const { sql } = plan;
    const columns = plan.steps[plan.shown]?.columns;
    if (!sql || !columns) {
      return (
        <Empty icon={Table2} title="No rows to show">
          The base table cannot be read.
        </Empty>
      );
    }
    if (view === "sql")
      return <SqlView label="SQL of this step" sql={sql} onOpen={() => openQuery(`Step ${plan.shown}`, sql)} />;
    const Content = view === "rows" ? Rows : Profiles;
    return <Content sql={sql} columns={columns} snapshot={usesSnapshots(plan)} />;
  }
  return (
    <>
      <div className="flex h-10 shrink-0 items-center gap-2 border-b px-3">
        <Segmented label="View" value={view} options={VIEWS} onChange={onView} />
        {view !== "runs" && plan && (
          <>
            {plan.shown < plan.asked && <Badge tone="warning">Before step {plan.shown + 1}, which is not ready</Badge>}
            {stale && (
              <span className="animate-appear">
                <Spinner />
              </span>
            )}
          </>
        )}
      </div>
      {view !== "runs" && plan && <Snapshots plan={plan} />}
      <Boundary key={view} what="the preview">
        {view === "runs" ? runs : <div className={dimmed(stale)}>{content()}</div>}
      </Boundary>
    </>
  );
}
