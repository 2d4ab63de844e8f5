/** The editor's look, from the same tokens as the rest of the page. */

import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const color = (name: string) => `var(--color-${name})`;

const frame = EditorView.theme({
  "&": { height: "100%", fontSize: "13px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--font-mono)", lineHeight: "21px" },
  ".cm-content": { padding: "10px 0" },
  ".cm-line": { padding: "0 12px 0 6px" },
  ".cm-cursor": { borderLeft: `2px solid ${color("accent")}` },
  ".cm-placeholder": { color: color("faint") },
  ".cm-gutters": { background: color("surface"), color: color("faint"), border: "none", fontSize: "12px" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "40px", padding: "0 8px" },
  ".cm-activeLineGutter": { background: "none" },
  "&.cm-focused .cm-activeLineGutter": { color: color("ink") },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
    background: `color-mix(in srgb, ${color("accent")} 22%, transparent)`,
  },
  ".cm-selectionMatch, &.cm-focused .cm-matchingBracket": { background: color("accent-soft"), borderRadius: "2px" },
  ".cm-searchMatch": { background: `color-mix(in srgb, ${color("warning")} 30%, transparent)` },
  ".cm-sql-error": {
    textDecoration: `underline wavy ${color("danger")}`,
    textDecorationSkipInk: "none",
    textUnderlineOffset: "3px",
    background: color("danger-soft"),
  },
  ".cm-panels": { background: color("canvas"), color: color("ink"), borderColor: color("line"), zIndex: "10" },
  ".cm-textfield, .cm-button": {
    background: color("surface"),
    border: `1px solid ${color("line-strong")}`,
    borderRadius: "6px",
    fontSize: "12px",
  },
  ".cm-tooltip": {
    background: color("raised"),
    border: `1px solid ${color("line")}`,
    borderRadius: "8px",
    boxShadow: "var(--shadow-popup)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--font-mono)", padding: "4px", maxHeight: "224px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": {
    display: "flex",
    padding: "0 8px",
    lineHeight: "24px",
    borderRadius: "5px",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": {
    background: color("accent-soft"),
    color: color("ink"),
  },
  ".cm-tooltip.cm-completionInfo": { padding: "6px 10px", maxWidth: "320px", fontSize: "12px", margin: "0 4px" },
  ".cm-completionMatchedText": { textDecoration: "none", fontWeight: "700", color: color("accent") },
  ".cm-completionDetail": {
    marginLeft: "auto",
    paddingLeft: "24px",
    fontStyle: "normal",
    fontSize: "11px",
    color: color("muted"),
  },
});

const syntax = HighlightStyle.define([
  { tag: tags.keyword, color: color("code-keyword"), fontWeight: "500" },
  { tag: tags.typeName, color: color("accent") },
  { tag: tags.string, color: color("code-string") },
  { tag: tags.special(tags.string), color: color("ink") },
  { tag: [tags.number, tags.bool, tags.null], color: color("code-number") },
  { tag: [tags.operator, tags.punctuation], color: color("muted") },
  { tag: tags.comment, color: color("faint") },
]);

export const editorTheme = [frame, syntaxHighlighting(syntax)];
