/** "Add to dashboard". A widget shows a saved query, so the tab is saved on the way. */

import { LayoutDashboard } from "lucide-react";
import { useState } from "react";
import { allows, useCanWrite } from "@/api/session";
import { useCommands } from "@/commands/registry";
import { IconButton } from "@/components/Button";
import { AddToDashboard } from "@/features/dashboards/AddToDashboard";
import { changeDraft, type Draft, shownCharts, useDraftStore } from "./drafts";
import { linkTo, saveQuery } from "./saved";

/** `sql` is the statement that gave the result, which may be only a selection of the tab's text. */
export function AddQuery({ draft, sql }: { draft: Draft; sql: string }) {
  const store = useDraftStore();
  const canWrite = useCanWrite();
  const [open, setOpen] = useState(false);
  useCommands([
    {
      group: "Workbench",
      title: "Add to dashboard",
      icon: LayoutDashboard,
      disabled: !canWrite,
      run: () => setOpen(true),
    },
  ]);
  if (!canWrite) return null;

  const whole = sql.trim() === draft.sql.trim();
  const same = draft.saved?.sql.trim() === sql.trim() ? draft.saved : undefined;
  const over = whole && allows(draft.saved?.access, "edit") ? draft.saved : undefined;
  async function content(title: string) {
    const chart = draft.view === "chart" ? (shownCharts.get(draft.id) ?? draft.chart) : undefined;
    const shown = (name: string, id: number) => ({
      source: { type: "saved_query", query: `${name}#${id}` } as const,
      chart,
    });
    if (same) return shown(draft.title, same.id);
    const text = {
      name: over ? draft.title : title,
      description: over?.description ?? "",
      sql: whole ? draft.sql : sql,
      chart: chart ?? draft.chart,
    };
    const query = await saveQuery(text, over);
    if (whole) changeDraft(store, draft.id, { ...linkTo(query), chart: text.chart });
    return shown(query.name, query.id);
  }
  return (
    <>
      <IconButton icon={LayoutDashboard} label="Add to dashboard" onClick={() => setOpen(true)} />
      {open && (
        <AddToDashboard title={draft.title} content={content} onClose={() => setOpen(false)}>
          {!same && (
            <p className="text-muted">
              {over
                ? `Your changes to ${draft.title} are saved too.`
                : "The query is saved under this title, for the widget to follow."}
            </p>
          )}
        </AddToDashboard>
      )}
    </>
  );
}
