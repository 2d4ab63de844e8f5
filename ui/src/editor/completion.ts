/** Completes tables by any part of their name, the columns of tables that the text mentions, functions and keywords. */

import { type Completion, type CompletionSource, ifNotIn } from "@codemirror/autocomplete";
import { keywordCompletionSource, schemaCompletionSource } from "@codemirror/lang-sql";
import type { ColumnType } from "@/api/types";
import { quoteName } from "@/lib/sql";
import { duckDb } from "./dialect";

/** One of Tarn's tables, or of a connection's. */
export interface SqlTable {
  name: string;
  sql_name: string;
  rows?: number | null;
  /** `sql_name` is given where Tarn's own quoting does not apply. */
  columns: { name: string; sql_type: string; type?: ColumnType; sql_name?: string }[];
}

const WORD = /[\p{L}\p{N}_]*/u;
const WHOLE_WORD = /^[\p{L}\p{N}_]*$/u;
const DOTTED_NAME = /[\p{L}\p{N}_.]+/gu;

/** A single letter is mostly an alias, which Enter must not turn into something else. */
const SHORTEST = 2;

function columnsOf(table: SqlTable): Completion[] {
  return table.columns.map(({ name, sql_type, sql_name }) => ({
    label: name,
    apply: sql_name ?? quoteName(name),
    detail: sql_type.toLowerCase(),
    type: "column",
    boost: 2,
  }));
}

export function completionSources(
  tables: SqlTable[],
  functions: Completion[],
  subject?: SqlTable,
  direct = false,
): CompletionSource[] {
  // A database finds a table without its schema.
  const spellings = ({ name }: SqlTable) => (direct ? [name, name.slice(name.lastIndexOf(".") + 1)] : [name]);
  const fold = (text: string) => text.replace(direct ? /["`[\]]/g : /"/g, "").toLowerCase();
  const byName = new Map(tables.flatMap((table) => spellings(table).map((name) => [fold(name), table] as const)));
  const names = tables.map<Completion>(({ name, sql_name }) => ({ label: name, apply: sql_name, type: "table" }));
  const mentioned = (sql: string) => {
    const words = new Set(fold(sql).match(DOTTED_NAME));
    return [...words].flatMap((word) => byName.get(word.replace(/\.$/, "")) ?? []);
  };

  const source: CompletionSource = (context) => {
    const word = context.matchBefore(WORD);
    if (!word) return null;
    const used = [...new Set([...(subject ? [subject] : []), ...mentioned(context.state.doc.toString())])];
    const before = context.state.sliceDoc(Math.max(0, word.from - 40), word.from);
    if (before.endsWith(".")) {
      // The library follows folders and aliases. Only mentioned tables need their columns listed.
      const schema = Object.fromEntries([
        ...tables.map((table) => [table.name, []]),
        ...used.flatMap((table) => [table.name, table.name.split(".").at(-1)].map((name) => [name, columnsOf(table)])),
      ]);
      return schemaCompletionSource({ dialect: duckDb, schema })(context);
    }

    const wantsTable = /\b(from|join|describe|summarize|pivot|unpivot)\s+$/i.test(before);
    if (word.text.length < (wantsTable ? 1 : SHORTEST) && !context.explicit) return null;
    const options = wantsTable
      ? names.map((name) => ({ ...name, boost: 5 }))
      : [...used.flatMap(columnsOf), ...(direct ? [] : functions)];
    return { from: word.from, options, validFor: WHOLE_WORD };
  };

  const keywords = keywordCompletionSource(duckDb, true);
  return [
    ifNotIn(["String", "LineComment", "BlockComment", "QuotedIdentifier", "Number"], source),
    (context) =>
      context.explicit || (context.matchBefore(WORD)?.text.length ?? 0) >= SHORTEST ? keywords(context) : null,
  ];
}

const PARAMETER = /\{\{\s*\w*/;

/** After `{{`, only parameters complete. */
export function withParameters(sources: CompletionSource[], names: string[] | undefined): CompletionSource[] {
  if (!names) return sources;
  const parameters: CompletionSource = (context) => {
    const typed = context.matchBefore(PARAMETER);
    if (!typed) return null;
    const end = /^\s*\}/.test(context.state.sliceDoc(context.pos, context.pos + 4)) ? "" : "}}";
    const options = names.map((label) => ({ label, apply: label + end, detail: "parameter" }));
    return { from: typed.from + typed.text.search(/\w*$/), options, validFor: /^\w*$/ };
  };
  return [
    parameters,
    ...sources.map<CompletionSource>(
      (source) => (context) => (context.matchBefore(PARAMETER) ? null : source(context)),
    ),
  ];
}
