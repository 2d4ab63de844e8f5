/** The one code editor. Its owner holds the text; Ctrl/Cmd+Enter is left to the command registry. */

import {
  acceptCompletion,
  autocompletion,
  type CompletionSource,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { Annotation, EditorState, Prec, StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  drawSelection,
  EditorView,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
  tooltips,
} from "@codemirror/view";
import { type Ref, useImperativeHandle, useLayoutEffect, useMemo, useRef } from "react";
import { useLatest } from "@/lib/hooks";
import { cspNonce } from "@/lib/nonce";
import { completionSources, type SqlTable, withParameters } from "./completion";
import { duckDb } from "./dialect";
import { useFunctions } from "./functions";
import type { Span } from "./position";
import { editorTheme } from "./theme";

export interface EditorHandle {
  focus(): void;
  /** The selection or, if that is blank, everything; with where it starts. Closes any open completion. */
  takeStatement(): { sql: string; from: number };
  insert(text: string): void;
  /** Replaces a span, as one step that can be undone. */
  replace(span: Span, text: string): void;
  /** Underlines a span until the next edit. */
  markError(span: Span | null): void;
  goTo(offset: number): void;
}

interface SqlEditorProps {
  ref?: Ref<EditorHandle>;
  label: string;
  value: string;
  tables: SqlTable[] | undefined;
  /** The SQL is for a connection, which has none of Tarn's functions. */
  direct?: boolean;
  /** A table whose columns complete although the text does not name it, as in a row filter. */
  subject?: SqlTable;
  placeholder?: string;
  /** Names that complete after `{{`. */
  parameters?: string[];
  /** A pane fills its box. A cell grows with its text, and so does a field, which Tab leaves. */
  shape?: "pane" | "cell" | "field";
  readOnly?: boolean;
  onChange?(value: string): void;
  onSelect?(hasSelection: boolean): void;
}

const setError = StateEffect.define<Span | null>();
const errorMark = Decoration.mark({ class: "cm-sql-error" });
const errorField = StateField.define({
  create: () => Decoration.none,
  update(marks, transaction) {
    for (const effect of transaction.effects) {
      if (!effect.is(setError)) continue;
      const span = effect.value;
      return span && span.to > span.from ? Decoration.set(errorMark.range(span.from, span.to)) : Decoration.none;
    }
    return transaction.docChanged ? Decoration.none : marks;
  },
  provide: (field) => EditorView.decorations.from(field),
});

/** Left to itself, Chromium types over coloured text by writing a style attribute, which the page's policy refuses. */
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { from, to } = view.state.selection.main;
    if (inputType !== "insertText" || !data || from === to) return false;
    const insert = () =>
      view.state.update(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    const handled = view.state.facet(EditorView.inputHandler).some((handle) => handle(view, from, to, data, insert));
    if (!handled) view.dispatch(insert());
    return true;
  },
});

/** Marks text that came from the owner, which is no edit to report back. */
const given = Annotation.define<boolean>();

const common = [
  EditorView.cspNonce.of(cspNonce),
  EditorState.allowMultipleSelections.of(true),
  duckDb.language,
  editorTheme,
  errorField,
  typeOverSelection,
  highlightSpecialChars(),
  highlightSelectionMatches(),
  drawSelection(),
  history(),
  bracketMatching(),
  closeBrackets(),
  keymap.of([
    { key: "Tab", run: acceptCompletion },
    ...closeBracketsKeymap,
    ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"),
    ...historyKeymap,
    ...searchKeymap,
  ]),
];

const pane = [lineNumbers(), highlightActiveLineGutter(), keymap.of([indentWithTab])];
/** Completions that were still being gathered would otherwise open over the next control. */
const closeOnBlur = EditorView.domEventObservers({
  blur: (_, view) => void setTimeout(() => view.hasFocus || closeCompletion(view)),
});
const field = [EditorView.lineWrapping, Prec.high(EditorView.theme({ ".cm-content": { padding: "2.5px 0" } }))];
const fixed = [EditorState.readOnly.of(true), EditorView.lineWrapping, lineNumbers()];

function selected({ state }: EditorView): { sql: string; from: number } | undefined {
  const { from, to } = state.selection.main;
  const sql = state.sliceDoc(from, to);
  return sql.trim() ? { sql, from } : undefined;
}

export function SqlEditor(props: SqlEditorProps) {
  const { ref, value, tables, subject, direct, parameters, shape = "pane" } = props;
  const parent = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);
  const latest = useLatest(props);
  const functions = useFunctions();
  // The editor is never reconfigured for these, as that would drop the completions that are open.
  const sources = useLatest(
    useMemo(
      () => withParameters(completionSources(tables ?? [], functions, subject, direct), parameters),
      [tables, functions, subject, direct, parameters],
    ),
  );

  useLayoutEffect(() => {
    const { value, label, shape, readOnly } = latest.current;
    const view = new EditorView({
      parent: parent.current ?? undefined,
      doc: value,
      selection: { anchor: value.length },
      extensions: [
        common,
        autocompletion({
          icons: false,
          override: sources.current.map<CompletionSource>(
            (_, at) => (context) => sources.current[at]?.(context) ?? null,
          ),
        }),
        readOnly ? fixed : shape === "field" ? field : pane,
        parent.current?.closest("fieldset:disabled") ? EditorState.readOnly.of(true) : [],
        // A panel that scrolls would cut the completions off.
        shape ? [tooltips({ position: "fixed" }), closeOnBlur] : [],
        placeholder(latest.current.placeholder ?? "SELECT * FROM …"),
        EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
        EditorView.updateListener.of((update) => {
          const text = update.docChanged ? update.state.doc.toString() : undefined;
          if (text !== undefined && !update.transactions.some((it) => it.annotation(given)))
            latest.current.onChange?.(text);
          if (update.docChanged || update.selectionSet) latest.current.onSelect?.(selected(update.view) !== undefined);
        }),
      ],
    });
    editor.current = view;
    return () => view.destroy();
  }, [latest, sources]);

  useLayoutEffect(() => {
    const view = editor.current;
    if (view && view.state.doc.toString() !== value) {
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: value }, annotations: given.of(true) });
    }
  }, [value]);

  useImperativeHandle(ref, () => {
    const view = () => editor.current as EditorView;
    return {
      focus: () => view().focus(),
      takeStatement() {
        closeCompletion(view());
        return selected(view()) ?? { sql: view().state.doc.toString(), from: 0 };
      },
      insert(text) {
        const { state } = view();
        const { from } = state.selection.main;
        const gap = /[^\s.(]/.test(state.sliceDoc(Math.max(0, from - 1), from)) ? " " : "";
        view().dispatch(state.replaceSelection(gap + text), { scrollIntoView: true });
        view().focus();
      },
      replace({ from, to }, insert) {
        view().dispatch({ changes: { from, to, insert }, selection: { anchor: from + insert.length } });
        view().focus();
      },
      markError: (span) =>
        view().dispatch({
          effects: span ? [setError.of(span), EditorView.scrollIntoView(span.from)] : setError.of(null),
        }),
      goTo(offset) {
        view().dispatch({ selection: { anchor: Math.min(offset, view().state.doc.length) }, scrollIntoView: true });
        view().focus();
      },
    };
  }, []);

  return <div ref={parent} className={shape === "pane" ? "min-h-0 grow basis-0" : undefined} />;
}
