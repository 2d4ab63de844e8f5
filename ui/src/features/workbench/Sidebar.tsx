/** Tables, saved queries or history, at the left of the workbench. */

import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Database, FileCode2, History, RefreshCw } from "lucide-react";
import { useRelist } from "@/api/connections";
import { schemaQuery } from "@/api/datasets";
import { useCanWrite } from "@/api/session";
import type { TableSchema } from "@/api/types";
import { useCommands } from "@/commands/registry";
import { Button, buttonClass } from "@/components/Button";
import { Segmented } from "@/components/Field";
import { Boundary, Empty, Loaded } from "@/components/States";
import { toastError } from "@/components/Toasts";
import { When } from "@/components/When";
import { selectAll } from "@/lib/sql";
import { savedStore, useStore } from "@/lib/store";
import { useRemoteTables } from "./direct";
import { useOpenQuery } from "./drafts";
import { HistoryList } from "./HistoryList";
import { SavedList } from "./SavedList";
import { TableTree } from "./TableTree";

const LISTS = [
  { value: "tables", label: "Tables", icon: Database, title: "Show tables" },
  { value: "saved", label: "Saved", icon: FileCode2, title: "Show saved queries" },
  { value: "history", label: "History", icon: History, title: "Show query history" },
] as const;

interface SidebarProps {
  savedId: number | undefined;
  /** The shown tab's. */
  connection: number | undefined;
  onInsert(text: string): void;
  onInspect(table: TableSchema | undefined): void;
}

function Tables({ onInsert, onInspect }: SidebarProps) {
  const openQuery = useOpenQuery();
  const add = useCanWrite() && (
    <Link to="/data" className={buttonClass()}>
      Add data
    </Link>
  );
  return (
    <Loaded query={useQuery(schemaQuery)} what="the tables">
      {(tables) =>
        tables.length === 0 ? (
          <Empty icon={Database} title="No tables yet" action={add}>
            Tables and their columns will be listed here.
          </Empty>
        ) : (
          <TableTree
            tables={tables}
            onInsert={onInsert}
            onInspect={({ name }) => onInspect(tables.find((table) => table.name === name))}
            onQuery={(table) => openQuery(table.name, selectAll(table.sql_name))}
          />
        )
      }
    </Loaded>
  );
}

function RemoteTree({ id, onInsert }: { id: number; onInsert(text: string): void }) {
  const openQuery = useOpenQuery();
  const { query, tables } = useRemoteTables(id);
  const relist = useRelist(id);
  return (
    <Loaded query={query} what="the connection's tables">
      {({ listed_at }) => (
        <>
          {tables?.length ? (
            <TableTree
              tables={tables}
              onInsert={onInsert}
              onQuery={(table) => openQuery(table.name, selectAll(table.sql_name), id)}
            />
          ) : (
            <Empty icon={Database} title="No tables">
              The connection has none that its credentials can see.
            </Empty>
          )}
          <div className="flex h-9 shrink-0 items-center justify-between border-t pr-1 pl-3">
            <span className="truncate text-sm text-faint">
              Listed <When time={listed_at} />
            </span>
            <Button
              variant="ghost"
              icon={RefreshCw}
              busy={relist.isPending}
              onClick={() => relist.mutate(undefined, { onError: toastError })}
            >
              List again
            </Button>
          </div>
        </>
      )}
    </Loaded>
  );
}

export function Sidebar(props: SidebarProps) {
  const store = savedStore<(typeof LISTS)[number]["value"]>("sidebar", "tables", "sessionStorage");
  const list = useStore(store);
  useCommands(
    LISTS.map(({ value, title, icon }) => ({ group: "Workbench", title, icon, run: () => store.set(value) })),
  );
  return (
    <>
      <div className="px-2 pt-2">
        <Segmented label="List" value={list} options={LISTS} onChange={store.set} />
      </div>
      <Boundary key={list} what="this list">
        {list === "saved" ? (
          <SavedList shownId={props.savedId} />
        ) : list === "history" ? (
          <HistoryList />
        ) : props.connection !== undefined ? (
          <RemoteTree key={props.connection} id={props.connection} onInsert={props.onInsert} />
        ) : (
          <Tables {...props} />
        )}
      </Boundary>
    </>
  );
}
