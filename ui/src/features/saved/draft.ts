/**
 * Editing a saved definition. Unsaved changes stay in this browser with the revision that they were made to, so a
 * reload loses nothing, and saving over someone else's work is a conflict.
 */

import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { toProblem } from "@/api/errors";
import { type Definitions, fetchSaved, type Saved, type SavedKind, saveDefinition } from "@/api/saved";
import { allows, useCanWrite, useUser } from "@/api/session";
import { toastError } from "@/components/Toasts";
import { savedStore, useStore } from "@/lib/store";
import { NEW } from "./kinds";

const MOST_UNDONE = 200;
const TYPING_PAUSE_MS = 1500;

/** The same text for equal definitions, although the server leaves defaults out. */
export function canonical(definition: unknown, indent?: number): string {
  const tidy = (_: string, value: unknown) => {
    if (value === null || value === false || (Array.isArray(value) && value.length === 0)) return undefined;
    if (typeof value !== "object" || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  };
  return JSON.stringify(definition, tidy, indent) ?? "";
}

export interface Opened<K extends SavedKind> {
  kind: K;
  saved: Saved<K> | undefined;
  onCreated(id: number): void;
}

export function useDraft<K extends SavedKind>({ kind, saved, onCreated }: Opened<K>, blank: Definitions[K]) {
  type Definition = Definitions[K];
  const user = useUser();
  const storeOf = (id: number) =>
    savedStore<{ definition: Definition; revision: number } | null>(`draft.${user.id}.${kind}.${id}`, null);
  const store = storeOf(saved?.id ?? NEW);
  const canWrite = useCanWrite();
  const editable = canWrite && (!saved || allows(saved.access, "edit"));
  const stored = useStore(store);
  const base = saved?.definition ?? blank;
  const current = () => store.get()?.definition ?? base;
  const [history] = useState({
    past: [] as Definition[],
    future: [] as Definition[],
    field: null as Element | null,
    at: 0,
  });
  const [theirs, setTheirs] = useState<Saved<K>>();
  const [, setTravels] = useState(0);

  const put = (definition: Definition) => {
    const revision = store.get()?.revision ?? saved?.revision ?? 0;
    store.set(canonical(definition) === canonical(base) ? null : { definition, revision });
  };

  function change(next: Partial<Definition> | ((definition: Definition) => Partial<Definition>)) {
    if (!editable) return;
    const before = current();
    const field = document.activeElement?.closest("input:not([type], [role]), textarea, [contenteditable]") ?? null;
    // A burst of typing in one field is undone as one.
    if (!field || field !== history.field || Date.now() - history.at > TYPING_PAUSE_MS) {
      history.past = [...history.past.slice(1 - MOST_UNDONE), before];
    }
    Object.assign(history, { future: [], field, at: Date.now() });
    put({ ...before, ...(typeof next === "function" ? next(before) : next) });
  }

  function travel(from: Definition[], to: Definition[]) {
    const definition = from.pop();
    if (!definition) return;
    to.push(current());
    history.field = null;
    put(definition);
    setTravels((count) => count + 1);
  }

  /** Replaces everything, as a step that can be undone. */
  function replace(definition: Definition) {
    Object.assign(history, { past: [...history.past, current()], future: [], field: null });
    put(definition);
  }

  const save = useMutation({
    async mutationFn(over: number | undefined) {
      const sent = store.get();
      const revision = over ?? sent?.revision ?? saved?.revision ?? 0;
      const result = await saveDefinition(kind, current(), saved && { id: saved.id, revision });
      const later = store.get();
      store.set(null);
      // Edits that were made while it was being saved are the next draft.
      if (later && later !== sent) storeOf(result.id).set({ ...later, revision: result.revision });
      if (!saved) onCreated(result.id);
      return result;
    },
    onSuccess: () => setTheirs(undefined),
    async onError(error) {
      const latest =
        saved && toProblem(error).code === "conflict" && (await fetchSaved(kind, saved.id).catch(() => {}));
      if (latest && latest.revision !== (store.get()?.revision ?? saved.revision)) setTheirs(latest);
      else toastError(error);
    },
  });

  const changed = editable && stored !== null;
  return {
    kind,
    saved,
    editable,
    owns: canWrite && allows(saved?.access, "own"),
    changed,
    definition: changed ? stored.definition : base,
    change,
    replace,
    undo: history.past.length > 0 ? () => travel(history.past, history.future) : undefined,
    redo: history.future.length > 0 ? () => travel(history.future, history.past) : undefined,
    discard: () => replace(base),
    saving: save.isPending,
    /** Gives what is then saved, or nothing after a failure, which it has shown. */
    save: async (over?: number) => (saved && !store.get() ? saved : save.mutateAsync(over).catch(() => undefined)),
    /** The revision that someone else saved first. */
    theirs,
    dismissConflict: () => setTheirs(undefined),
  };
}

export type Draft<K extends SavedKind> = ReturnType<typeof useDraft<K>>;
