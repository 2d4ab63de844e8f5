/** The sidebar that the catalog's screens share: its lists, its folders and its other pages. */

import { useQuery } from "@tanstack/react-query";
import { Link, Outlet, useLocation } from "@tanstack/react-router";
import { BookOpen, FolderPlus, Gauge, Library, Star, Trash2, Workflow } from "lucide-react";
import { useState } from "react";
import { foldersQuery } from "@/api/catalog";
import { useCanWrite } from "@/api/session";
import { useCommands } from "@/commands/registry";
import { IconButton } from "@/components/Button";
import { Splitter } from "@/components/Splitter";
import { Loaded } from "@/components/States";
import { cx } from "@/lib/cx";
import { useSaved } from "@/lib/store";
import { NewFolderDialog } from "./FolderActions";
import { FolderTree } from "./FolderTree";
import { parseFilters } from "./filters";

const entry = (chosen: boolean) =>
  cx(
    "flex h-7 items-center gap-2 rounded-md px-2 font-medium",
    chosen ? "bg-accent-soft text-accent" : "text-muted hover:bg-hover hover:text-ink",
  );

export function CatalogFrame() {
  const canWrite = useCanWrite();
  const folders = useQuery(foldersQuery);
  const [width, setWidth] = useSaved("catalog.sidebar", 216);
  const [adding, setAdding] = useState(false);
  const { pathname, search } = useLocation();
  const listing = pathname === "/data";
  const { folder, favourite } = parseFilters(listing ? search : {});
  useCommands(
    canWrite ? [{ group: "Catalog", title: "New folder", icon: FolderPlus, run: () => setAdding(true) }] : [],
  );

  return (
    <div className="flex min-h-0 grow">
      <nav aria-label="Catalog" className="flex shrink-0 flex-col bg-surface" style={{ width }}>
        <div className="flex flex-col gap-px p-2 pt-3">
          <Link to="/data" activeOptions={{ exact: true }} className={entry(listing && !folder && !favourite)}>
            <Library /> All tables
          </Link>
          <Link to="/data" search={{ favourite: true }} className={entry(Boolean(favourite))}>
            <Star /> Favourites
          </Link>
          <Link to="/data/flows" className={entry(pathname === "/data/flows")}>
            <Workflow /> Data preparation
          </Link>
          <Link to="/data/metrics" className={entry(pathname === "/data/metrics")}>
            <Gauge /> Metrics
          </Link>
          <Link to="/data/glossary" className={entry(pathname === "/data/glossary")}>
            <BookOpen /> Glossary
          </Link>
          {canWrite && (
            <Link to="/data/trash" className={entry(pathname === "/data/trash")}>
              <Trash2 /> Trash
            </Link>
          )}
        </div>
        <div className="flex h-9 shrink-0 items-center justify-between border-t pt-1 pr-2 pl-4 text-sm font-medium text-faint">
          Folders
          {canWrite && <IconButton icon={FolderPlus} label="New folder" onClick={() => setAdding(true)} />}
        </div>
        <Loaded query={folders} what="the folders">
          {(items) =>
            items.length > 0 ? (
              <FolderTree folders={items} current={folder} />
            ) : (
              <p className="px-4 text-sm text-faint">None yet.</p>
            )
          }
        </Loaded>
      </nav>
      <Splitter
        label="Width of the sidebar"
        orientation="vertical"
        size={width}
        min={160}
        max={420}
        onResize={setWidth}
      />
      <div className="flex min-w-0 grow flex-col">
        <Outlet />
      </div>
      {adding && <NewFolderDialog parent={undefined} onClose={() => setAdding(false)} />}
    </div>
  );
}
