/** Lists at the left; the open queries in the middle; at the right, a summary of the result or of a table. */

import { useQuery } from "@tanstack/react-query";
import { useLocation, useSearch } from "@tanstack/react-router";
import { PanelRight, Plus, Undo2 } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { schemaQuery } from "@/api/datasets";
import type { TableSchema } from "@/api/types";
import { useCommands } from "@/commands/registry";
import { IconButton } from "@/components/Button";
import { Splitter } from "@/components/Splitter";
import { Boundary } from "@/components/States";
import { toast, toastError } from "@/components/Toasts";
import type { EditorHandle } from "@/editor/SqlEditor";
import { useEnginePreload } from "@/engine/preload";
import { PREFIX } from "@/lib/address";
import { useLatest, useTitle } from "@/lib/hooks";
import { savedStore, useSaved, useStore } from "@/lib/store";
import { DraftTabs } from "./DraftTabs";
import { blankDraft, changeDraft, type Draft, draftWith, useDraftStore, useShowDraft } from "./drafts";
import { EngineFailure } from "./EngineMenu";
import { linkedSql } from "./links";
import { QueryPane } from "./QueryPane";
import { ResultSummary } from "./ResultSummary";
import { runOf } from "./runs";
import { SaveControls } from "./SaveControls";
import { Sidebar } from "./Sidebar";
import { TableInspector } from "./TableInspector";

/** The shown tab: the one that the address names or links to, or else the last one shown. */
function useActiveDraft(): Draft | undefined {
  const store = useDraftStore();
  const drafts = useStore(store);
  const show = useLatest(useShowDraft());
  const { hash } = useLocation();
  const lastShown = savedStore("last-draft", "", "sessionStorage");
  const wanted = useSearch({ from: "/app/workbench" }).tab ?? lastShown.get();
  const active = drafts.find((draft) => draft.id === wanted) ?? drafts.at(-1);
  const [id, savedId] = [active?.id, active?.saved?.id];

  // biome-ignore lint/correctness/useExhaustiveDependencies: saving or deleting changes the tab's address
  useEffect(() => {
    if (!/^\/(workbench|queries\/\d+)$/.test(location.pathname.slice(PREFIX.length))) return;
    lastShown.set(id ?? "");
    let draft = store.get().find((draft) => draft.id === id);
    try {
      const sql = linkedSql(hash);
      if (sql !== undefined) draft = draftWith(store, "Linked query", sql);
    } catch (error) {
      toastError(error);
    }
    if (draft) show.current(draft);
  }, [store, show, lastShown, hash, id, savedId]);
  return active;
}

export function WorkbenchPage() {
  useEnginePreload();
  const schema = useQuery(schemaQuery);
  const editor = useRef<EditorHandle>(null);
  const [treeWidth, setTreeWidth] = useSaved("tree-width", 248);
  const [summaryOpen, setSummaryOpen] = useSaved("summary-open", innerWidth >= 1360);
  const [inspected, setInspected] = useState<TableSchema>();
  const [closed, setClosed] = useState<Draft[]>([]);

  const store = useDraftStore();
  const drafts = useStore(store);
  const show = useShowDraft();
  const active = useActiveDraft();
  const [visited, setVisited] = useState<string[]>([]);
  if (active && !visited.includes(active.id)) setVisited([...visited, active.id]);
  useTitle(active?.saved ? active.title : "Workbench");

  const open = (draft: Draft) => {
    setClosed((all) => all.filter(({ id }) => id !== draft.id));
    store.update((all) => [...all.filter(({ id }) => id !== draft.id), draft]);
    show(draft);
  };
  const close = (draft: Draft) => {
    const rest = drafts.filter((other) => other !== draft);
    runOf(draft.id).close();
    store.set(rest.length > 0 ? rest : [blankDraft([])]);
    if (!draft.sql.trim()) return;
    setClosed([draft, ...closed]);
    toast(`Closed ${draft.title}`, { label: "Undo", run: () => open(draft) });
  };
  const toggleSummary = () => {
    setSummaryOpen(inspected !== undefined || !summaryOpen);
    setInspected(undefined);
  };
  const group = "Workbench";
  useCommands([
    { group, title: "New query", icon: Plus, keys: "n", run: () => open(blankDraft(drafts)) },
    {
      group,
      title: "Reopen the closed query",
      icon: Undo2,
      disabled: !closed[0],
      run: () => closed[0] && open(closed[0]),
    },
    { group, title: "Show or hide the summary", icon: PanelRight, run: toggleSummary },
  ]);

  return (
    <div className="flex min-h-0 grow">
      <h1 className="sr-only">Workbench</h1>
      <aside aria-label="Tables and queries" className="flex shrink-0 flex-col" style={{ width: treeWidth }}>
        <Sidebar
          savedId={active?.saved?.id}
          connection={active?.connection}
          onInsert={(text) => editor.current?.insert(text)}
          onInspect={setInspected}
        />
      </aside>
      <Splitter
        label="Tree width"
        orientation="vertical"
        size={treeWidth}
        min={220}
        max={520}
        onResize={setTreeWidth}
      />
      <div className="flex min-w-0 grow basis-0 flex-col">
        <DraftTabs
          drafts={drafts}
          activeId={active?.id}
          onPick={show}
          onClose={close}
          onAdd={() => open(blankDraft(drafts))}
          onRename={(draft, title) => changeDraft(store, draft.id, { title })}
        >
          {active && <SaveControls key={active.id} draft={active} />}
          {(!summaryOpen || inspected) && (
            <IconButton icon={PanelRight} label="Show the summary" onClick={toggleSummary} />
          )}
        </DraftTabs>
        <EngineFailure />
        {drafts
          .filter(({ id }) => visited.includes(id))
          .map((draft) => (
            <Boundary key={draft.id} what="the editor">
              <QueryPane
                draft={draft}
                active={draft === active}
                tables={schema.data}
                editorRef={draft === active ? editor : undefined}
                onChange={(change) => changeDraft(store, draft.id, change)}
              />
            </Boundary>
          ))}
      </div>
      {active && (inspected || summaryOpen) && (
        <aside
          aria-label={inspected ? "Table details" : "Result summary"}
          className="flex w-76 shrink-0 flex-col border-l"
        >
          <Boundary key={inspected?.id} what="this panel">
            {inspected ? (
              <TableInspector table={inspected} onClose={() => setInspected(undefined)} />
            ) : (
              <ResultSummary run={runOf(active.id)} onClose={toggleSummary} />
            )}
          </Boundary>
        </aside>
      )}
    </div>
  );
}
