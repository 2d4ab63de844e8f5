/** One of a source's tables: its columns, its files as they are now, and how they are read. */

import { useInfiniteQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Columns3 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { api, DATA, ok } from "@/api/client";
import type { StoreFile, StoreListing, StoreTable } from "@/api/stores";
import type { Column } from "@/api/types";
import { buttonClass } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { Clipped, List, type ListColumn } from "@/components/List";
import { Badge, Prose } from "@/components/Notice";
import { Card } from "@/components/Page";
import { Empty, Loaded } from "@/components/States";
import { Tabs } from "@/components/Tabs";
import { formatBytes, formatCount, plural } from "@/lib/format";
import { Findings } from "./Findings";
import { formatTitle } from "./marks";
import { TableSettings } from "./TableSettings";

const FILE_COLUMNS: ListColumn<StoreFile>[] = [
  { title: "File", width: "minmax(0,3fr)", cell: ({ key }) => <Clipped className="text-ink">{key}</Clipped> },
  {
    title: "Columns",
    width: "minmax(0,2fr)",
    cell: ({ problem, columns }) =>
      problem ? (
        <Clipped className="text-danger">{problem}</Clipped>
      ) : (
        <Clipped>{columns.map(({ name }) => name).join(", ")}</Clipped>
      ),
  },
  { title: "Rows", width: "80px", right: true, cell: ({ rows }) => (rows === null ? "" : formatCount(rows)) },
  { title: "Size", width: "70px", right: true, cell: ({ bytes }) => formatBytes(bytes) },
];

function Files({ connection: id, table }: { connection: number; table: string }) {
  const files = useInfiniteQuery({
    queryKey: [DATA, "store-files", id, table],
    queryFn: ({ pageParam: offset, signal }) =>
      ok(api.GET("/connections/{id}/store/files", { params: { path: { id }, query: { table, offset } }, signal })),
    initialPageParam: 0,
    getNextPageParam: ({ files, total }, _, offset) =>
      offset + files.length < total ? offset + files.length : undefined,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  return (
    <Loaded query={files} what="the files">
      {({ pages }) => (
        <List
          label="Files"
          rowHeight={30}
          items={pages.flatMap((page) => page.files)}
          columns={FILE_COLUMNS}
          itemKey={({ key }) => key}
          loadMore={files.hasNextPage && !files.isFetching ? () => void files.fetchNextPage() : undefined}
        />
      )}
    </Loaded>
  );
}

function Columns({ table: { columns, partitioned_by, comments } }: { table: StoreTable }) {
  if (columns.length === 0) return <Empty icon={Columns3} title="Its columns are not known" />;
  const shown: ListColumn<Column>[] = [
    {
      title: "Column",
      width: "minmax(0,1fr)",
      cell: ({ name }) => (
        <>
          <Clipped className="font-medium text-ink">{name}</Clipped>
          {partitioned_by.includes(name) && <Badge>Partition</Badge>}
        </>
      ),
    },
    {
      title: "Type",
      width: "minmax(0,1fr)",
      cell: ({ sql_type }) => <Clipped className="font-mono text-sm">{sql_type}</Clipped>,
    },
  ];
  if (Object.keys(comments).some(Boolean)) {
    shown.push({
      title: "Comment",
      width: "minmax(0,1fr)",
      cell: ({ name }) => <Clipped>{comments[name] ?? ""}</Clipped>,
    });
  }
  return <List label="Columns" rowHeight={30} items={columns} columns={shown} itemKey={({ name }) => name} />;
}

interface TableDialogProps {
  connection: number;
  listing: StoreListing;
  table: StoreTable;
  owns: boolean;
  actions: ReactNode;
  onClose(): void;
}

export function TableDialog({ connection, listing, table, owns, actions, onClose }: TableDialogProps) {
  const [tab, setTab] = useState("columns");
  const { name, location, format, files, bytes, rows, notes, refusal, partitioned_by, dataset_id } = table;
  const tabs = [
    { value: "columns", label: "Columns", count: table.columns.length },
    ...(refusal ? [] : [{ value: "files", label: "Files", count: files }]),
    ...(notes.length > 0 ? [{ value: "notes", label: "Notes", count: notes.length }] : []),
    ...(owns && !refusal ? [{ value: "settings", label: "Settings" }] : []),
  ];
  const shown = tabs.some(({ value }) => value === tab) ? tab : "columns";
  const facts = [
    location,
    formatTitle(format),
    files > 0 && `${plural(files, "file")} of ${formatBytes(bytes)}`,
    rows !== null && `${plural(rows, "row")} when last read`,
    refusal && partitioned_by.length > 0 && `Partitioned by ${partitioned_by.join(", ")}`,
  ];
  const footer = (dataset_id !== null || actions) && (
    <>
      {dataset_id !== null && (
        <Link to="/data/$id" params={{ id: dataset_id }} className={`${buttonClass()} mr-auto`}>
          Open in the catalog
        </Link>
      )}
      {actions}
    </>
  );
  return (
    <Dialog wide title={name} footer={footer} onClose={onClose}>
      <p className="wrap-anywhere text-muted">{facts.filter(Boolean).join(" · ")}</p>
      {table.comments[""] && <p className="line-clamp-3 shrink-0">{table.comments[""]}</p>}
      <Findings table={table} owned={owns ? connection : undefined} />
      <div className="flex h-96 min-h-48 flex-col">
        <Tabs label="About this table" value={shown} tabs={tabs} onChange={setTab}>
          <Card>
            {shown === "columns" && <Columns table={table} />}
            {shown === "files" && <Files connection={connection} table={name} />}
            {shown === "settings" && <TableSettings {...{ connection, listing, table }} />}
            {shown === "notes" && (
              <ul className="flex flex-col gap-2 overflow-y-auto p-4 wrap-anywhere text-muted">
                {notes.map((note) => (
                  <li key={note}>
                    <Prose text={note} />
                  </li>
                ))}
              </ul>
            )}
          </Card>
        </Tabs>
      </div>
    </Dialog>
  );
}
