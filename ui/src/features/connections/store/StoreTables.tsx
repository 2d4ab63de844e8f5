/** The tables that the last crawl of a bucket, a folder or a table catalog found. */

import { useQuery } from "@tanstack/react-query";
import { File, Files, Radar, SquareTerminal, Table2 } from "lucide-react";
import { useDeferredValue, useMemo, useState } from "react";
import type { Connection } from "@/api/connections";
import { useCanWrite } from "@/api/session";
import { type StoreListing, type StoreTable, storeQuery } from "@/api/stores";
import { Button } from "@/components/Button";
import { SearchField } from "@/components/Field";
import { Clipped, List, type ListColumn, ROW_TARGET } from "@/components/List";
import { Empty, Loaded, NoMatches } from "@/components/States";
import { When } from "@/components/When";
import { useOpenQuery } from "@/features/workbench/drafts";
import { formatBytes, formatCount, plural } from "@/lib/format";
import { matcher } from "@/lib/search";
import { selectAll } from "@/lib/sql";
import { FetchDialog } from "../FetchDialog";
import { formatTitle, TableBadge } from "./marks";
import { TableDialog } from "./TableDialog";

interface StoreTablesProps {
  connection: Connection;
  owns: boolean;
  crawling: boolean;
}

function Listing({ connection, listing, owns, crawling }: StoreTablesProps & { listing: StoreListing }) {
  const { tables, crawled_at, other_files } = listing;
  const hasFiles = connection.family === "store";
  const canWrite = useCanWrite();
  const openQuery = useOpenQuery();
  const [typed, setTyped] = useState("");
  const search = useDeferredValue(typed);
  const [shown, setShown] = useState<string>();
  const [importing, setImporting] = useState<string>();
  const texts = useMemo(
    () =>
      tables.map(({ name, location, columns }) => `${name} ${location} ${columns.map(({ name }) => name).join(" ")}`),
    [tables],
  );
  const found = useMemo(() => {
    const matches = matcher(search);
    return tables.filter((_, at) => matches(texts[at] ?? ""));
  }, [tables, texts, search]);

  if (crawled_at === null || tables.length === 0) {
    const others = other_files > 0 ? ` It has ${plural(other_files, "file")} of other kinds.` : "";
    return (
      <Empty
        icon={Radar}
        title={crawling ? "Looking for tables" : crawled_at === null ? "Not crawled yet" : "No tables found"}
      >
        {crawled_at === null || crawling
          ? `A crawl finds its tables${hasFiles ? ", and reads only a little of each file" : ""}.`
          : hasFiles
            ? `Tarn reads Parquet, CSV, TSV, JSON, ORC and Avro.${others}`
            : "The catalog has none that these credentials can see."}
      </Empty>
    );
  }
  const query = ({ name, sql_name }: StoreTable) => openQuery(name, selectAll(sql_name), connection.id);
  const name: ListColumn<StoreTable> = {
    title: "Table",
    width: "minmax(0,3fr)",
    sortBy: (it) => it.name,
    cell: (it) => {
      const Icon = !hasFiles ? Table2 : it.location.endsWith("*") ? Files : File;
      return (
        <>
          <Icon className="text-faint" />
          <button type="button" title={it.name} className={ROW_TARGET} onClick={() => setShown(it.name)}>
            {it.name}
          </button>
          <TableBadge table={it} />
        </>
      );
    },
  };
  const format: ListColumn<StoreTable> = {
    title: "Format",
    width: "60px",
    sortBy: (it) => it.format,
    cell: (it) => <Clipped>{formatTitle(it.format)}</Clipped>,
  };
  const columns: ListColumn<StoreTable>[] = hasFiles
    ? [
        name,
        {
          title: "Location",
          width: "minmax(0,2fr)",
          sortBy: (it) => it.location,
          cell: (it) => <Clipped>{it.location}</Clipped>,
        },
        format,
        { title: "Files", width: "50px", right: true, sortBy: (it) => it.files, cell: (it) => formatCount(it.files) },
        { title: "Size", width: "60px", right: true, sortBy: (it) => it.bytes, cell: (it) => formatBytes(it.bytes) },
        {
          title: "Actions",
          hideTitle: true,
          right: true,
          width: "50px",
          cell: (it) =>
            !it.refusal && (
              <Button
                variant="ghost"
                aria-label={`Query ${it.name}`}
                className="relative -mr-2 text-accent!"
                onClick={() => query(it)}
              >
                Query
              </Button>
            ),
        },
      ]
    : [
        name,
        format,
        {
          title: "Columns",
          width: "minmax(0,3fr)",
          cell: (it) => <Clipped>{it.columns.map(({ name }) => name).join(", ")}</Clipped>,
        },
      ];
  const table = tables.find(({ name }) => name === shown);
  const actions = table && !table.refusal && (
    <>
      {canWrite && (
        <Button
          onClick={() => {
            setShown(undefined);
            setImporting(table.name);
          }}
        >
          Import
        </Button>
      )}
      <Button variant="primary" icon={SquareTerminal} onClick={() => query(table)}>
        Query data
      </Button>
    </>
  );
  return (
    <>
      <div className="flex shrink-0 items-center gap-3 border-b px-3 py-2">
        <SearchField label="Search tables and columns" className="w-64 shrink-0" value={typed} onChange={setTyped} />
        <span className="grow truncate text-right text-sm text-faint">
          {plural(tables.length, "table")}
          {other_files > 0 && ` and ${plural(other_files, "other file")}`}, crawled <When time={crawled_at} />
        </span>
      </div>
      {found.length === 0 ? (
        <NoMatches search={search} onClear={() => setTyped("")} />
      ) : (
        <List label="Tables" items={found} columns={columns} itemKey={(it) => it.name} />
      )}
      {table && (
        <TableDialog
          connection={connection.id}
          {...{ listing, table, owns, actions }}
          onClose={() => setShown(undefined)}
        />
      )}
      {importing && (
        <FetchDialog
          connection={connection}
          table={{ path: [importing], is_view: false, columns: [] }}
          onClose={() => setImporting(undefined)}
        />
      )}
    </>
  );
}

export function StoreTables(props: StoreTablesProps) {
  return (
    <Loaded query={useQuery(storeQuery(props.connection.id))} what="the tables">
      {(listing) => <Listing {...props} listing={listing} />}
    </Loaded>
  );
}
