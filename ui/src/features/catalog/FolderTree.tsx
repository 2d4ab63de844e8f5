/** The folders, as a virtualized tree with one tab stop. Arrow keys move, open and close. */

import { useNavigate } from "@tanstack/react-router";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronRight, FolderClosed, FolderOpen } from "lucide-react";
import { type KeyboardEvent, useEffect, useId, useMemo, useRef, useState } from "react";
import type { Folder } from "@/api/catalog";
import { cx } from "@/lib/cx";
import { formatCount } from "@/lib/format";
import { groupBy } from "@/lib/groupBy";
import { createStore, useStore } from "@/lib/store";
import { folderOf, foldersAround, leafOf } from "./names";

const opened = createStore<ReadonlySet<string>>(new Set());

function setOpen(names: string[], open: boolean) {
  opened.update((all) => new Set(open ? [...all, ...names] : [...all].filter((name) => !names.includes(name))));
}

function rowsOf(folders: Folder[], open: ReadonlySet<string>) {
  const children = groupBy(folders, ({ name }) => folderOf(name));
  const below = (parent: string, level: number): (Folder & { level: number; expanded: boolean | undefined })[] =>
    (children.get(parent) ?? []).flatMap((folder) => {
      const expanded = children.has(folder.name) ? open.has(folder.name) : undefined;
      return [{ ...folder, level, expanded }, ...(expanded ? below(folder.name, level + 1) : [])];
    });
  return below("", 1);
}

export function FolderTree({ folders, current }: { folders: Folder[]; current: string | undefined }) {
  const id = useId();
  const navigate = useNavigate();
  const scroller = useRef<HTMLDivElement>(null);
  const open = useStore(opened);
  const rows = useMemo(() => rowsOf(folders, open), [folders, open]);
  const [focused, setFocused] = useState(current);
  const active = Math.max(
    0,
    rows.findIndex(({ name }) => name === focused),
  );
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => 28,
    overscan: 10,
  });
  useEffect(() => {
    if (!current) return;
    setOpen([...foldersAround(current), current], true);
    setFocused(current);
  }, [current]);

  const choose = (folder: string) => void navigate({ to: "/data", search: { folder } });
  const moveTo = (index: number) => {
    if (!rows[index]) return;
    setFocused(rows[index].name);
    virtual.scrollToIndex(index);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const row = rows[active];
    if (!row || event.altKey) return;
    const act = {
      ArrowDown: () => moveTo(active + 1),
      ArrowUp: () => moveTo(active - 1),
      Home: () => moveTo(0),
      End: () => moveTo(rows.length - 1),
      ArrowRight: () => (row.expanded ? moveTo(active + 1) : setOpen([row.name], true)),
      ArrowLeft: () =>
        row.expanded ? setOpen([row.name], false) : moveTo(rows.findIndex(({ name }) => name === folderOf(row.name))),
      Enter: () => choose(row.name),
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  };

  return (
    <div
      ref={scroller}
      role="tree"
      tabIndex={0}
      aria-label="Folders"
      aria-activedescendant={`${id}-${active}`}
      className="group min-h-0 grow overflow-y-auto px-2 outline-none"
      onKeyDown={onKeyDown}
    >
      <div className="relative" style={{ height: virtual.getTotalSize() }}>
        {virtual.getVirtualItems().map(({ index, start }) => {
          const { name, level, expanded, tables } = rows[index] as (typeof rows)[number];
          const Icon = name === current ? FolderOpen : FolderClosed;
          return (
            // biome-ignore lint/a11y/useFocusableInteractive lint/a11y/useKeyWithClickEvents: the tree takes the focus and the keys
            <div
              key={name}
              id={`${id}-${index}`}
              role="treeitem"
              aria-level={level}
              aria-expanded={expanded}
              aria-selected={name === current}
              className={cx(
                "absolute inset-x-0 flex h-7 cursor-pointer items-center gap-1.5 rounded-md pr-2 -outline-offset-2 outline-accent select-none",
                name === current
                  ? "bg-accent-soft font-medium text-accent"
                  : "text-muted hover:bg-hover hover:text-ink",
                index === active && "group-focus-visible:outline-2",
              )}
              style={{ top: start, paddingLeft: (level - 1) * 12 }}
              onClick={({ target }) =>
                (target as Element).closest("[data-toggle]") ? setOpen([name], !expanded) : choose(name)
              }
            >
              <span data-toggle={expanded} className="-mr-1.5 grid h-full w-5.5 shrink-0 place-items-center text-faint">
                {expanded !== undefined && <ChevronRight className={cx(expanded && "rotate-90")} />}
              </span>
              <Icon />
              <span title={name} className="grow truncate">
                {leafOf(name)}
              </span>
              <span className="text-sm font-normal text-faint tabular-nums">{formatCount(tables)}</span>
            </div>
          );
        })}
      </div>
    </div>
  );
}
