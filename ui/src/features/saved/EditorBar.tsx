/** The bar above a definition: its name, its state, and all that every kind of definition can do. */

import { Link } from "@tanstack/react-router";
import {
  CalendarClock,
  CopyPlus,
  Ellipsis,
  Eraser,
  GitFork,
  History,
  type LucideIcon,
  Pencil,
  Redo2,
  Save,
  Trash2,
  Undo2,
  UserRoundPlus,
} from "lucide-react";
import { lazy, type ReactNode, useState } from "react";
import type { Definitions, SavedKind } from "@/api/saved";
import { useCanWrite } from "@/api/session";
import { useCommands } from "@/commands/registry";
import { Button, IconButton } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { Menu, MenuItem } from "@/components/Menu";
import { Badge } from "@/components/Notice";
import { Boundary } from "@/components/States";
import { toast, toastError } from "@/components/Toasts";
import { TimingText } from "@/features/schedules/parts";
import { ScheduleDialog } from "@/features/schedules/ScheduleDialog";
import { useSchedules } from "@/features/schedules/schedules";
import { ShareDialog } from "@/features/sharing/ShareDialog";
import { useTitle } from "@/lib/hooks";
import { ConflictDialog, CopyDialog, DeleteDialog, DetailsDialog } from "./dialogs";
import type { Draft } from "./draft";
import { SAVED_KINDS } from "./kinds";
import { RevisionsDialog } from "./Revisions";

const LineageOf = lazy(async () => ({ default: (await import("@/features/lineage/Lineage")).LineageOf }));

export interface BarAction {
  title: string;
  icon: LucideIcon;
  keys?: string;
  danger?: boolean;
  run(): void;
}

interface EditorBarProps<K extends SavedKind> {
  draft: Draft<K>;
  /** It is being read, so nothing that edits it is offered. */
  reading?: boolean;
  badges?: ReactNode;
  /** For the menu and the palette. */
  more?: BarAction[];
  onSaved?(): void;
  children?: ReactNode;
}

type Open = "details" | "revisions" | "lineage" | "schedule" | "share" | "copy" | "delete";

export function EditorBar<K extends SavedKind>({
  draft,
  reading,
  badges,
  more = [],
  onSaved,
  children,
}: EditorBarProps<K>) {
  const { kind, saved, definition, changed, owns } = draft;
  const { title, list, noun, label, icon: Icon } = SAVED_KINDS[kind];
  const [open, setOpen] = useState<Open>();
  const close = () => setOpen(undefined);
  const canWrite = useCanWrite();
  const editing = draft.editable && !reading;
  const object = saved && { kind, id: saved.id, name: saved.name };
  const schedules = useSchedules();
  const schedule = schedules.data?.find((it) => it.object.kind === kind && it.object.id === saved?.id);
  useTitle(definition.name || `New ${noun}`);

  const save = async () => {
    if (draft.saving || !(await draft.save())) return;
    if (changed || !saved) toast(`Saved ${definition.name}`);
    onSaved?.();
  };
  const discard = () => {
    draft.discard();
    toast("Discarded the unsaved changes", { label: "Undo", run: () => draft.replace(definition) });
  };
  // Without the present schedule, the dialog would offer to replace it with none.
  const editSchedule = () => (schedules.isError ? toastError(schedules.error) : setOpen("schedule"));
  const opens = (what: Open) => () => setOpen(what);
  const offered: (BarAction | false | undefined)[] = [
    ...more,
    editing && { title: "Name and description", icon: Pencil, run: opens("details") },
    owns && kind !== "metrics" && kind !== "agent" && { title: "Schedule", icon: CalendarClock, run: editSchedule },
    saved && { title: "Revisions", icon: History, run: opens("revisions") },
    saved && { title: "Lineage", icon: GitFork, run: opens("lineage") },
    saved && canWrite && { title: "Save as a copy", icon: CopyPlus, run: opens("copy") },
    changed && { title: "Discard changes", icon: Eraser, run: discard },
    owns && { title: "Delete", icon: Trash2, danger: true, run: opens("delete") },
  ];
  const actions = offered.filter((action) => !!action);
  useCommands(
    [
      ...(editing
        ? [
            { title: `Save the ${noun}`, icon: Save, keys: "mod+s", run: () => void save() },
            { title: "Undo", icon: Undo2, keys: "mod+z", run: () => draft.undo?.() },
            { title: "Redo", icon: Redo2, keys: "mod+shift+z", run: () => draft.redo?.() },
          ]
        : []),
      ...(owns ? [{ title: "Share", icon: UserRoundPlus, run: opens("share") }] : []),
      ...actions,
    ].map((command) => ({ group: label, ...command })),
  );

  return (
    <header className="flex h-12 shrink-0 items-center gap-1.5 border-b bg-surface px-3 print:border-0">
      <Link
        to={list}
        className="flex shrink-0 items-center gap-1.5 rounded-sm px-1 text-muted hover:text-ink print:hidden"
      >
        <Icon /> {title}
      </Link>
      <span className="text-line-strong print:hidden">/</span>
      <h1 className="min-w-16 truncate text-lg font-semibold tracking-tight">
        {editing ? (
          <input
            aria-label={`Name of the ${noun}`}
            placeholder={`Name this ${noun}`}
            spellCheck={false}
            className="field-sizing-content h-8 max-w-full rounded-md px-1.5 -outline-offset-2 placeholder:font-normal placeholder:text-faint hover:bg-hover"
            value={definition.name}
            onChange={(event) => draft.change({ name: event.target.value } as Partial<Definitions[K]>)}
          />
        ) : (
          <span className="px-1.5">{definition.name}</span>
        )}
      </h1>
      <div className="flex min-w-0 grow basis-0 items-center gap-1.5 overflow-hidden print:hidden">
        {changed && <Badge tone="warning">Unsaved</Badge>}
        {badges}
        {schedule && (
          <button
            type="button"
            disabled={!owns}
            title={schedule.failure ?? undefined}
            className="flex rounded -outline-offset-2"
            onClick={editSchedule}
          >
            <Badge tone={schedule.failure ? "danger" : "neutral"}>
              <CalendarClock className="size-3!" />
              {schedule.paused ? "Paused" : <TimingText schedule={schedule} />}
              {schedule.failure && " · Failing"}
            </Badge>
          </button>
        )}
      </div>
      <div className="flex shrink-0 items-center gap-1.5 print:hidden">
        <div className="flex">
          {editing && (
            <>
              <IconButton icon={Undo2} label="Undo" disabled={!draft.undo} onClick={draft.undo} />
              <IconButton icon={Redo2} label="Redo" disabled={!draft.redo} onClick={draft.redo} />
            </>
          )}
          <Menu trigger={<IconButton icon={Ellipsis} label="More actions" />}>
            {actions.map(({ title, icon, danger, run }) => (
              <MenuItem key={title} icon={icon} danger={danger} onClick={run}>
                {title}
              </MenuItem>
            ))}
          </Menu>
        </div>
        {owns && (
          <Button icon={UserRoundPlus} onClick={opens("share")}>
            Share
          </Button>
        )}
        {editing && !onSaved && (
          <Button icon={Save} busy={draft.saving} disabled={saved && !changed} onClick={() => void save()}>
            {saved && !changed ? "Saved" : "Save"}
          </Button>
        )}
        {children}
        {editing && onSaved && (
          <Button variant="primary" icon={Save} busy={draft.saving} onClick={() => void save()}>
            {saved && !changed ? "Done" : "Save"}
          </Button>
        )}
      </div>
      {open === "details" && <DetailsDialog draft={draft} onClose={close} />}
      {open === "copy" && <CopyDialog draft={draft} onClose={close} />}
      {draft.theirs && open !== "copy" && <ConflictDialog draft={draft} theirs={draft.theirs} onCopy={opens("copy")} />}
      {object && open === "revisions" && <RevisionsDialog draft={draft} id={object.id} onClose={close} />}
      {object && open === "delete" && <DeleteDialog object={object} onClose={close} />}
      {object && open === "share" && <ShareDialog open object={object} onOpenChange={close} />}
      {object && open === "schedule" && schedules.data && (
        <ScheduleDialog object={object} initial={schedule} onClose={close} />
      )}
      {object && open === "lineage" && (
        <Dialog wide="very" title={`Lineage of ${object.name}`} onClose={close}>
          <div className="flex h-112 flex-col overflow-hidden rounded-lg border bg-surface">
            <Boundary what="the lineage">
              <LineageOf object={object} />
            </Boundary>
          </div>
        </Dialog>
      )}
    </header>
  );
}
