/** Where the disk goes: by kind of file, by cache and by table. */

import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { RotateCw, Table2 } from "lucide-react";
import type { ReactNode } from "react";
import { api, DATA, ok, refreshData } from "@/api/client";
import type { SystemStatus, TableSpace } from "@/api/types";
import { IconButton } from "@/components/Button";
import { List, type ListColumn, ROW_TARGET } from "@/components/List";
import { Badge, Notice } from "@/components/Notice";
import { Card, Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/States";
import { cx } from "@/lib/cx";
import { formatBytes, formatCount } from "@/lib/format";

type Area = SystemStatus["stores"][number];

const AREAS: Record<Area["name"], string> = {
  tables: "Tables, with their history",
  state: "Users, definitions and audit log",
  uploads: "Uploads and skipped rows",
  work_in_progress: "Work in progress",
  backups: "Backups",
  hot_copies: "Hot copies of tables",
  buckets: "Files from buckets",
  dashboard_snapshots: "Dashboard snapshots",
  dashboard_answers: "Dashboard answers, in memory",
};

const LOW_SPACE = 2 ** 30;

function Box({ title, children }: { title: string; children: ReactNode }) {
  return (
    <section aria-label={title} className="flex min-w-0 flex-col gap-1.5 rounded-lg border bg-surface px-4 py-3">
      <h2 className="font-semibold">{title}</h2>
      {children}
    </section>
  );
}

function Areas({ title, areas }: { title: string; areas: Area[] }) {
  return (
    <Box title={title}>
      <dl className="flex flex-col gap-1">
        {areas.map(({ name, bytes, limit }) => (
          <div key={name} className="flex justify-between gap-3">
            <dt className="truncate text-muted">{AREAS[name]}</dt>
            <dd className="shrink-0 tabular-nums">
              {formatBytes(bytes)}
              {limit !== null && <span className="text-faint"> of {formatBytes(limit)}</span>}
            </dd>
          </div>
        ))}
      </dl>
    </Box>
  );
}

function Overview({ status }: { status: SystemStatus }) {
  const { disk_bytes: size, disk_free_bytes: free } = status;
  const isLow = free < LOW_SPACE;
  return (
    <>
      {isLow && (
        <Notice tone="warning" title="The disk is nearly full">
          Imports and large queries may fail. Empty the trash, delete tables, or give Tarn more space.
        </Notice>
      )}
      <div className="grid shrink-0 grid-cols-[2fr_3fr_3.5fr] gap-3">
        <Box title="Disk">
          <p className="text-muted">
            <span className="text-xl font-semibold tracking-tight text-ink tabular-nums">{formatBytes(free)}</span> free
          </p>
          <div className="mt-auto h-1.5 overflow-hidden rounded-full bg-line">
            <div
              className={cx("h-full", isLow ? "bg-warning" : "bg-accent")}
              style={{ width: `${100 - (100 * free) / size}%` }}
            />
          </div>
          <p className="text-faint tabular-nums">
            {formatBytes(size - free)} of {formatBytes(size)} in use
          </p>
        </Box>
        <Areas title="Stored" areas={status.stores} />
        <Areas title="Caches" areas={status.caches} />
      </div>
    </>
  );
}

const sizeColumn = (title: string, bytes: (table: TableSpace) => number): ListColumn<TableSpace> => ({
  title,
  width: "130px",
  right: true,
  sortBy: bytes,
  cell: (table) => (bytes(table) > 0 ? formatBytes(bytes(table)) : "–"),
});

const COLUMNS: ListColumn<TableSpace>[] = [
  {
    title: "Table",
    width: "minmax(0,1fr)",
    sortBy: (table) => table.name.toLowerCase(),
    cell: ({ id, name, in_trash }) =>
      in_trash ? (
        <>
          <Link to="/data/trash" className={ROW_TARGET}>
            {name}
          </Link>
          <Badge>In the trash</Badge>
        </>
      ) : (
        <Link to="/data/$id" params={{ id }} className={ROW_TARGET}>
          {name}
        </Link>
      ),
  },
  {
    title: "Versions",
    width: "90px",
    right: true,
    sortBy: (it) => it.versions,
    cell: (it) => formatCount(it.versions),
  },
  sizeColumn("Current version", (it) => it.current_bytes),
  sizeColumn("Earlier versions", (it) => it.history_bytes),
  sizeColumn("Hot copies", (it) => it.hot_copy_bytes),
  sizeColumn("Total", (it) => it.current_bytes + it.history_bytes + it.hot_copy_bytes),
];

export function StoragePage() {
  const query = useQuery({
    queryKey: [DATA, "storage"],
    queryFn: ({ signal }) =>
      Promise.all([ok(api.GET("/system", { signal })), ok(api.GET("/system/tables", { signal }))]),
  });
  return (
    <Page
      title="Storage"
      summary={query.data && `Data is in ${query.data[0].data_dir}`}
      actions={<IconButton icon={RotateCw} label="Refresh" onClick={() => void refreshData()} />}
    >
      <Loaded query={query} what="the disk's use">
        {([status, tables]) => (
          <>
            <Overview status={status} />
            <Card>
              {tables.length > 0 ? (
                <List label="Disk by table" items={tables} columns={COLUMNS} itemKey={(table) => table.id} />
              ) : (
                <Empty icon={Table2} title="No table is stored yet">
                  Linked and mounted tables keep their rows at the source.
                </Empty>
              )}
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
