/** The editor of a row filter, with all that a filter may use one click away. */

import { useEffect, useRef } from "react";
import { toProblem } from "@/api/errors";
import type { Dataset } from "@/api/types";
import { ErrorNotice } from "@/components/Notice";
import { errorSpan } from "@/editor/position";
import { type EditorHandle, SqlEditor } from "@/editor/SqlEditor";
import { cx } from "@/lib/cx";
import { useLatest } from "@/lib/hooks";
import { quoteName } from "@/lib/sql";

const HELPERS = [
  { name: "user_name()", meaning: "The reader's name", example: "owner = user_name()" },
  { name: "user_groups()", meaning: "A list of their groups", example: "team IN user_groups()" },
  {
    name: "user_attribute('name')",
    meaning: "Set by an admin, else NULL",
    example: "area = user_attribute('area')",
  },
  { name: "current_date", meaning: "Today, in Tarn's time zone", example: "day > current_date - 30" },
];

const CHIP = "w-fit rounded bg-hover px-1.5 font-mono text-sm text-ink hover:bg-accent-soft hover:text-accent";

interface FilterEditorProps {
  table: Dataset;
  value: string;
  /** The server's refusal of this very text. */
  error: unknown;
  onChange(value: string): void;
}

export function FilterEditor({ table, value, error, onChange }: FilterEditorProps) {
  const editor = useRef<EditorHandle>(null);
  const text = useLatest(value);
  useEffect(() => {
    const { line, column } = toProblem(error);
    // The server counts from the first character that is not blank.
    const blank = text.current.length - text.current.trimStart().length;
    const span = line && column ? errorSpan(text.current.trimStart(), line, column) : null;
    editor.current?.markError(span && { from: span.from + blank, to: span.to + blank });
  }, [error, text]);

  return (
    <div className="flex flex-col gap-2">
      {/* biome-ignore lint/a11y/noStaticElementInteractions: it only keeps keys of the editor inside from going further */}
      <div
        // In a form, Tab moves on instead of indenting, and Escape closes a completion but not the dialog.
        onKeyDownCapture={(event) => event.key === "Tab" && event.stopPropagation()}
        onKeyDown={(event) => event.key === "Escape" && event.stopPropagation()}
        className={cx(
          "flex h-16 flex-col p-0.5 rounded-md border bg-surface -outline-offset-1 focus-within:outline-2",
          error ? "border-danger outline-danger" : "border-line-strong outline-accent",
        )}
      >
        <SqlEditor
          ref={editor}
          label="Row filter"
          value={value}
          tables={undefined}
          subject={table}
          placeholder="A condition that each row must meet"
          onChange={onChange}
        />
      </div>
      {error != null && <ErrorNotice error={error} />}
      <div className="flex max-h-16 flex-wrap gap-1 overflow-y-auto">
        <span className="mr-1 text-sm text-faint">Columns</span>
        {table.columns.map(({ name, sql_type }) => (
          <button
            key={name}
            type="button"
            title={sql_type}
            className={CHIP}
            onClick={() => editor.current?.insert(quoteName(name))}
          >
            {name}
          </button>
        ))}
      </div>
      <dl className="grid grid-cols-[auto_auto_1fr] gap-x-3 gap-y-1 text-sm">
        {HELPERS.map(({ name, meaning, example }) => (
          <div key={name} className="contents">
            <dt>
              <button type="button" className={CHIP} onClick={() => editor.current?.insert(name)}>
                {name}
              </button>
            </dt>
            <dd className="text-muted">{meaning}</dd>
            <dd className="truncate font-mono text-faint">{example}</dd>
          </div>
        ))}
      </dl>
    </div>
  );
}
