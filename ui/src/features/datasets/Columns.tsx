/** A table's columns, one to a line, each opening in place to its profile. */

import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { Link, useSearch } from "@tanstack/react-router";
import { useVirtualizer } from "@tanstack/react-virtual";
import { BookOpen, ChevronRight, Ellipsis, Trash2 } from "lucide-react";
import { useMemo, useRef, useState } from "react";
import { type ColumnNote, isLive, useRights } from "@/api/catalog";
import type { components } from "@/api/schema.gen";
import { storeTableQuery } from "@/api/stores";
import type { Column, ColumnType, Dataset } from "@/api/types";
import { Button, IconButton } from "@/components/Button";
import { COLUMN_TYPE_OPTIONS, COLUMN_TYPES } from "@/components/columnTypes";
import { EditableText } from "@/components/EditableText";
import { SearchField } from "@/components/Field";
import { Clipped } from "@/components/List";
import { Menu, MenuItem } from "@/components/Menu";
import { Badge, Code } from "@/components/Notice";
import { Select } from "@/components/Select";
import { Loaded, NoMatches, Spinner } from "@/components/States";
import { AttachDialog } from "@/features/glossary/TermDialogs";
import { cx } from "@/lib/cx";
import { plural } from "@/lib/format";
import { matcher } from "@/lib/search";
import { ProfileDetails, ProfileSummary } from "@/profiles/ColumnProfile";
import { useTableProfile } from "@/profiles/useTableProfile";
import { DropDialog, RetypeDialog } from "./ColumnDialogs";
import { changeColumn, notesQuery } from "./changes";

type ProfileQuery = UseQueryResult<components["schemas"]["Profile"]>;
type Action = { column: Column } & ({ kind: "retype"; type: ColumnType } | { kind: "drop" | "terms" });

const TRACKS = "grid grid-cols-[minmax(96px,1fr)_minmax(64px,1.6fr)_124px_140px_28px] gap-x-4 pr-2 pl-3";
const CELL = "flex min-h-7 min-w-0 items-center gap-1.5";
const ROW_HEIGHT = 37;

interface RowProps {
  dataset: Dataset;
  column: Column;
  note: ColumnNote | undefined;
  profile: ProfileQuery;
  unasked: boolean;
  expanded: boolean;
  onToggle(): void;
  onAction(action: Action): void;
}

function Row({ dataset, column, note, profile, unasked, expanded, onToggle, onAction }: RowProps) {
  const { canEdit } = useRights(dataset);
  const stored = !isLive(dataset.origin);
  const { name } = column;
  const { icon: Icon, label } = COLUMN_TYPES[column.type];
  const description = note?.description ?? "";
  const measured = profile.data?.columns.find((it) => it.name === name);
  const terms = note?.terms.map((term) => (
    <Link
      key={term.id}
      to="/data/glossary"
      search={{ term: term.id }}
      title={term.name}
      className="flex h-5 max-w-40 items-center gap-1 rounded bg-accent-soft px-1.5 text-sm font-medium text-accent hover:underline"
    >
      <BookOpen className="size-3!" />
      <span className="truncate">{term.name}</span>
    </Link>
  ));
  return (
    <>
      <div className={cx(TRACKS, "items-start py-1 text-muted")}>
        <button
          type="button"
          aria-label={name}
          aria-expanded={expanded}
          className={cx(CELL, "rounded-md")}
          onClick={onToggle}
        >
          <ChevronRight className={cx("text-faint", expanded && "rotate-90")} />
          <Clipped className="font-medium text-ink">{name}</Clipped>
          {dataset.key.includes(name) && <Badge tone="accent">Key</Badge>}
        </button>
        <div className="min-w-0">
          <div className={CELL}>
            {canEdit ? (
              <EditableText
                oneLine={!expanded}
                label={`Description of ${name}`}
                placeholder="Add a description"
                value={description}
                onSave={(description) => changeColumn(dataset.id, { column: name, description })}
              />
            ) : (
              <span title={description} className={expanded ? "py-1 whitespace-pre-wrap wrap-anywhere" : "truncate"}>
                {description}
              </span>
            )}
          </div>
          <div className="flex flex-wrap gap-1 pb-1 empty:hidden">{terms}</div>
        </div>
        {canEdit && stored ? (
          <Select
            label={`Type of ${name}`}
            className="text-ink not-hover:border-transparent not-hover:bg-transparent not-hover:shadow-none"
            value={column.type}
            options={COLUMN_TYPE_OPTIONS}
            onChange={(type) => type !== column.type && onAction({ kind: "retype", column, type })}
          />
        ) : (
          <div className={cx(CELL, "px-2.25")}>
            <Icon /> {label}
          </div>
        )}
        <div className={CELL}>
          {measured && profile.data && <ProfileSummary profile={measured} rows={profile.data.rows} />}
          {profile.isPending && !unasked && <div className="h-4 w-22 animate-appear rounded-xs bg-hover" />}
        </div>
        {canEdit && (
          <Menu trigger={<IconButton icon={Ellipsis} label={`Actions for ${name}`} />}>
            <MenuItem icon={BookOpen} onClick={() => onAction({ kind: "terms", column })}>
              Glossary terms
            </MenuItem>
            {stored && dataset.columns.length > 1 && (
              <MenuItem danger icon={Trash2} onClick={() => onAction({ kind: "drop", column })}>
                Drop column
              </MenuItem>
            )}
          </Menu>
        )}
      </div>
      {expanded && (
        <div className="flex flex-col border-t border-line-soft bg-canvas px-8 py-2.5">
          {/* As tall as the longest profile, so that nothing moves when it arrives. */}
          <div hidden={unasked} className={cx("flex min-h-54 flex-col", profile.isPending && "h-54")}>
            <Loaded query={profile} what="the profile">
              {({ rows }) =>
                measured && (
                  <ProfileDetails
                    profile={column.type === "id" ? { ...measured, sum: null } : measured}
                    rows={rows}
                    className="grow"
                  />
                )
              }
            </Loaded>
          </div>
          <p className="text-sm wrap-anywhere text-faint">
            {stored ? "Stored" : "Read"} as <Code>{column.sql_type}</Code>
            {column.label && column.label !== name && (
              <>
                , from the header <Code>{column.label}</Code>
              </>
            )}
          </p>
        </div>
      )}
    </>
  );
}

function Measured({ profile }: { profile: ProfileQuery }) {
  if (profile.isSuccess) return `Profiled from ${plural(profile.data.rows, "row")}`;
  if (profile.isPending) {
    return (
      <>
        <Spinner /> Profiling…
      </>
    );
  }
  return (
    <>
      <span className="truncate text-danger">Couldn't load the profiles: {profile.error.message}</span>
      <button type="button" className="link shrink-0" onClick={() => void profile.refetch()}>
        Try again
      </button>
    </>
  );
}

function ColumnList({ dataset, notes, linked }: { dataset: Dataset; notes: ColumnNote[]; linked: string | undefined }) {
  const { id, columns } = dataset;
  const scroller = useRef<HTMLDivElement>(null);
  const [search, setSearch] = useState("");
  const [expanded, setExpanded] = useState(linked ? [linked] : []);
  const [action, setAction] = useState<Action>();
  const close = () => setAction(undefined);
  const { profile, unasked } = useTableProfile(dataset);
  const refusal = useQuery({ ...storeTableQuery(dataset.id), enabled: dataset.origin === "bucket" }).data?.refusal;
  const noteOf = useMemo(() => new Map(notes.map((note) => [note.column, note])), [notes]);
  const found = useMemo(() => {
    const matches = matcher(search);
    return columns.filter(({ name, label }) => {
      const note = noteOf.get(name);
      return matches([name, label, note?.description, ...(note?.terms.map((term) => term.name) ?? [])].join(" "));
    });
  }, [columns, noteOf, search]);
  const rows = useVirtualizer({
    count: found.length,
    getScrollElement: () => scroller.current,
    getItemKey: (index) => found[index]?.name ?? index,
    estimateSize: () => ROW_HEIGHT,
    initialOffset: () => Math.max(0, columns.findIndex(({ name }) => name === linked) - 3) * ROW_HEIGHT,
    overscan: 8,
  });

  return (
    <>
      <div className="flex shrink-0 items-center justify-between gap-3 border-b px-3 py-2">
        <SearchField label="Search columns" className="w-64 shrink-0" value={search} onChange={setSearch} />
        <span role="status" className="flex min-w-0 items-center gap-2 text-sm text-faint">
          {refusal ? null : unasked ? (
            <>
              <span className="truncate">Profiling fetches the whole table.</span>
              <Button onClick={() => void profile.refetch()}>Profile</Button>
            </>
          ) : (
            <Measured profile={profile} />
          )}
        </span>
      </div>
      <div ref={scroller} className="flex min-h-0 grow scroll-pt-8 flex-col overflow-auto">
        <div
          aria-hidden
          className={cx(
            TRACKS,
            "sticky top-0 z-10 h-8 shrink-0 items-center border-b bg-surface text-sm font-medium text-faint",
          )}
        >
          <span className="pl-5">Name</span>
          <span>Description</span>
          <span className="pl-2.25">Type</span>
          <span className="flex justify-between">
            <span>Values</span>
            <span>NULL</span>
          </span>
        </div>
        {found.length === 0 && <NoMatches search={search} onClear={() => setSearch("")} />}
        <ul aria-label="Columns" className="relative shrink-0" style={{ height: rows.getTotalSize() }}>
          {rows.getVirtualItems().map(({ index, start }) => {
            const column = found[index] as Column;
            const { name } = column;
            const open = expanded.includes(name);
            return (
              <li
                key={name}
                ref={rows.measureElement}
                data-index={index}
                aria-posinset={index + 1}
                aria-setsize={found.length}
                className="absolute inset-x-0 border-b border-line-soft"
                style={{ top: start }}
              >
                <Row
                  dataset={dataset}
                  column={column}
                  note={noteOf.get(name)}
                  profile={profile}
                  unasked={unasked}
                  expanded={open}
                  onToggle={() => setExpanded(open ? expanded.filter((other) => other !== name) : [...expanded, name])}
                  onAction={setAction}
                />
              </li>
            );
          })}
        </ul>
      </div>
      {action?.kind === "retype" && (
        <RetypeDialog dataset={dataset} column={action.column} type={action.type} onClose={close} />
      )}
      {action?.kind === "drop" && <DropDialog dataset={dataset} column={action.column.name} onClose={close} />}
      {action?.kind === "terms" && (
        <AttachDialog
          column={action.column.name}
          attached={noteOf.get(action.column.name)?.terms.map((term) => term.id) ?? []}
          save={(terms) => changeColumn(id, { column: action.column.name, terms })}
          onClose={close}
        />
      )}
    </>
  );
}

export function Columns({ dataset }: { dataset: Dataset }) {
  const linked = useSearch({ from: "/app/data/$id" }).column;
  return (
    <Loaded query={useQuery(notesQuery(dataset.id))} what="the columns">
      {(notes) => <ColumnList key={linked} dataset={dataset} notes={notes} linked={linked} />}
    </Loaded>
  );
}
