/** What keeps a source's table from being read, or from being read with certainty, and what to do about it. */

import { Link } from "@tanstack/react-router";
import { useRef } from "react";
import { api, byId, ok } from "@/api/client";
import { useRunAction } from "@/api/runs";
import { useCanWrite } from "@/api/session";
import type { OpenColumn, StoreTable } from "@/api/stores";
import type { ColumnOptions, ReadOptions } from "@/api/types";
import { Button } from "@/components/Button";
import { ErrorNotice, Notice, Prose } from "@/components/Notice";
import { toast } from "@/components/Toasts";
import { RunProgress } from "@/features/runs/parts";
import { plural } from "@/lib/format";

const ANSWERS: Record<OpenColumn["about"], [string, Partial<ColumnOptions>][]> = {
  date_order: [
    ["Day first", { date_order: "day_first" }],
    ["Month first", { date_order: "month_first" }],
  ],
  decimal_mark: [
    ["Decimal point", { decimal_mark: "point" }],
    ["Decimal comma", { decimal_mark: "comma" }],
  ],
};

/** Reads every row with other options. */
export function useRead(connection: number, table: string, onDone?: () => void) {
  const wanted = useRef<ReadOptions>({});
  const action = useRunAction(
    () =>
      ok(api.POST("/connections/{id}/store/read", { ...byId(connection), body: { table, options: wanted.current } })),
    ({ outcome }) => {
      toast(outcome?.summary ?? `Read ${table}`);
      onDone?.();
    },
  );
  const start = (options: ReadOptions) => {
    wanted.current = options;
    action.start();
  };
  return { ...action, start };
}

/** `owned` is the connection's id, for someone who may change how it is read. */
export function Findings({ table, owned }: { table: StoreTable; owned?: number }) {
  const { name, options, refusal, problems, open, provisional, unreadable_files } = table;
  const read = useRead(owned ?? 0, name);
  const canWrite = useCanWrite();
  const answer = (column: string, choice: Partial<ColumnOptions>) =>
    read.start({ ...options, columns: { ...options.columns, [column]: { ...options.columns?.[column], ...choice } } });
  return (
    <>
      {refusal && (
        <Notice>
          <p>
            {refusal}{" "}
            {canWrite && refusal.includes("Trino") && (
              <Link to="/integrations/new" className="link underline">
                Add one
              </Link>
            )}
          </p>
        </Notice>
      )}
      {problems.length > 0 && (
        <Notice
          tone="danger"
          title={unreadable_files ? `${plural(unreadable_files, "file")} cannot be read` : "It cannot be described"}
        >
          {problems.slice(0, 3).map((problem) => (
            <p key={problem}>
              <Prose text={problem} />
            </p>
          ))}
        </Notice>
      )}
      {open.slice(0, 3).map(({ column, about, message }) => (
        <Notice key={column} tone="warning">
          <p>
            <Prose text={message} />
          </p>
          {owned !== undefined && (
            <fieldset aria-label={`How to read ${column}`} disabled={read.pending} className="flex gap-2">
              {ANSWERS[about].map(([label, choice]) => (
                <Button key={label} onClick={() => answer(column, choice)}>
                  {label}
                </Button>
              ))}
            </fieldset>
          )}
        </Notice>
      ))}
      {provisional && problems.length + open.length === 0 && (
        <Notice>
          <p>
            <span className="font-medium text-ink">Its types are provisional.</span> They come from a sample, and the
            first query settles them from every row.{" "}
            {owned !== undefined && !read.pending && (
              <button type="button" className="link underline" onClick={() => read.start(options)}>
                Read every row
              </button>
            )}
          </p>
        </Notice>
      )}
      {read.run && <RunProgress run={read.run} />}
      {read.error && <ErrorNotice error={read.error} />}
    </>
  );
}
