/** One dashboard, read or edited. */

import { useParams } from "@tanstack/react-router";
import { KeyRound, LayoutDashboard, Link2, Maximize, Minimize, Pencil, Plus, Printer, RefreshCw } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { useCommands } from "@/commands/registry";
import { Button, IconButton } from "@/components/Button";
import { Confirm } from "@/components/Confirm";
import { Badge, Notice } from "@/components/Notice";
import { Empty } from "@/components/States";
import { copyText } from "@/components/Toasts";
import { type Draft, type Opened, useDraft } from "@/features/saved/draft";
import { EditorBar } from "@/features/saved/EditorBar";
import { Open } from "@/features/saved/Open";
import { cx } from "@/lib/cx";
import { newId } from "@/lib/store";
import { Board, type BoardEditing } from "./Board";
import type { Scope } from "./data";
import { printPage, useFullScreen, usePrintLayout } from "./display";
import { Filters, useFilterValues } from "./Filters";
import { freePlace } from "./layout";
import { type Dashboard, type Widget, withFilters, withWidget } from "./model";
import { refreshing } from "./WidgetCard";

const WidgetDialog = lazy(() => import("./WidgetDialog"));

const BLANK: Dashboard = { name: "" };

function RightsDialog({ draft, onClose }: { draft: Draft<"dashboard">; onClose(): void }) {
  const lent = draft.definition.run_as_owner;
  async function toggle() {
    draft.change({ run_as_owner: !lent });
    await draft.save();
  }
  return (
    <Confirm
      title={lent ? "Run with each viewer's rights?" : "Run as its owner?"}
      action={lent ? "Use viewers' rights" : "Run as the owner"}
      run={toggle}
      onClose={onClose}
    >
      {lent ? (
        <p className="text-muted">
          Each viewer will see only the data that is shared with them, and widgets over other data will fail for them.
        </p>
      ) : (
        <>
          <p className="text-muted">
            Viewers get the widgets' results as the owner would, and no other access to the tables behind them.
          </p>
          <Notice tone="warning">
            Everyone who can view it can open and export every row of each widget, for any value of a filter that is not
            fixed.
          </Notice>
        </>
      )}
      {draft.changed && <p className="text-muted">Your unsaved changes are saved too.</p>}
    </Confirm>
  );
}

function DashboardEditor(opened: Opened<"dashboard">) {
  const draft = useDraft(opened, BLANK);
  const { definition, saved, change } = draft;
  const { widgets = [], description } = definition;
  const [wantsEdit, setWantsEdit] = useState(!saved);
  // Unsaved changes are never shown as if they were the dashboard.
  const editing = draft.editable && (wantsEdit || draft.changed);
  const [open, setOpen] = useState<"new" | "rights" | Widget>();
  const close = () => setOpen(undefined);
  const [page, setPage] = useState<HTMLElement | null>(null);
  const [full, setFull] = useFullScreen();
  usePrintLayout(page);
  const values = useFilterValues(definition.filters);
  const scope: Scope = {
    saved: saved && !editing ? { id: saved.id, revision: saved.revision } : undefined,
    dashboard: definition,
    values,
  };

  const refresh = () => refreshing.set(null);
  const group = "Dashboard";
  useCommands(
    editing
      ? [
          { group, title: "Add a widget", icon: Plus, keys: "a", run: () => setOpen("new") },
          { group, title: "Move a widget, from its grip", keys: "arrows" },
          { group, title: "Resize it", keys: "shift+arrows" },
        ]
      : [
          {
            group,
            title: "Edit the dashboard",
            icon: Pencil,
            keys: "e",
            disabled: !draft.editable || full,
            run: () => setWantsEdit(true),
          },
          { group, title: "Refresh every widget", icon: RefreshCw, keys: "r", run: refresh },
          {
            group,
            title: full ? "Leave full screen" : "Full screen",
            icon: Maximize,
            keys: full ? "escape" : "f",
            run: () => setFull(!full),
          },
        ],
  );
  const board: BoardEditing = {
    onChange: (widgets) => change({ widgets }),
    onEdit: setOpen,
    onCopy: (widget) =>
      change({
        widgets: [
          ...widgets,
          { ...widget, id: newId().slice(0, 8), ...freePlace(widgets, widget.width, widget.height) },
        ],
      }),
  };
  const more = [
    ...(editing ? [] : [{ title: "Print", icon: Printer, keys: "mod+p", run: printPage }]),
    ...(saved
      ? [{ title: "Copy link", icon: Link2, run: () => copyText(location.href, "the link, with its filters") }]
      : []),
    ...(draft.owns || (draft.editable && definition.run_as_owner)
      ? [
          {
            title: definition.run_as_owner ? "Run with viewers' rights" : "Run as its owner",
            icon: KeyRound,
            run: () => setOpen("rights"),
          },
        ]
      : []),
  ];
  const badge = definition.run_as_owner && (
    <Badge tone="accent">
      <KeyRound className="size-3!" /> Runs as {saved?.owner ?? "its owner"}
    </Badge>
  );
  const add = (
    <Button icon={Plus} onClick={() => setOpen("new")}>
      Add a widget
    </Button>
  );
  const edited = typeof open === "object" ? open : undefined;

  return (
    <>
      <EditorBar draft={draft} reading={!editing} badges={badge} more={more} onSaved={() => setWantsEdit(false)}>
        {editing ? (
          add
        ) : (
          <>
            <Button icon={RefreshCw} onClick={refresh}>
              Refresh
            </Button>
            <Button icon={Maximize} onClick={() => setFull(true)}>
              Full screen
            </Button>
            {draft.editable && (
              <Button variant="primary" icon={Pencil} onClick={() => setWantsEdit(true)}>
                Edit
              </Button>
            )}
          </>
        )}
      </EditorBar>
      <div
        className={cx(
          "flex min-h-0 grow flex-col overflow-y-auto print:overflow-visible",
          full && "fixed inset-0 z-20 bg-canvas",
        )}
      >
        <div ref={setPage} className="flex grow flex-col gap-3 px-5 pt-3 pb-5 print:block print:space-y-3">
          {full && (
            <div className="flex items-center justify-between pt-1">
              <p className="text-xl font-semibold tracking-tight">{definition.name}</p>
              <IconButton icon={Minimize} label="Leave full screen" onClick={() => setFull(false)} />
            </div>
          )}
          <div className="flex items-end justify-between gap-8 empty:hidden">
            <Filters scope={scope} onEdit={editing ? change : undefined} />
            {description && <p className="max-w-xl shrink-[4] py-1 text-muted not-first:text-right">{description}</p>}
          </div>
          {widgets.length > 0 ? (
            <Board scope={scope} editing={editing ? board : undefined} />
          ) : (
            <Empty icon={LayoutDashboard} title="No widgets yet" action={editing && add}>
              A widget shows a workflow's query, a metric, a saved query or some text.
            </Empty>
          )}
        </div>
      </div>
      {open === "rights" && <RightsDialog draft={draft} onClose={close} />}
      <Suspense>
        {(open === "new" || edited) && (
          <WidgetDialog
            scope={scope}
            widget={edited}
            onApply={(content, filters) =>
              change((dashboard) =>
                edited
                  ? withFilters(
                      {
                        ...dashboard,
                        widgets: widgets.map((it) => (it.id === edited.id ? { ...it, ...content } : it)),
                      },
                      filters,
                    )
                  : withWidget(dashboard, content, filters),
              )
            }
            onClose={close}
          />
        )}
      </Suspense>
    </>
  );
}

export function DashboardPage() {
  return <Open kind="dashboard" id={useParams({ from: "/app/dashboards/$id" }).id} editor={DashboardEditor} />;
}
