/** Imports a connection's table or query, or links its table. Replacing a table takes the user's word. */

import { skipToken, useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { useState } from "react";
import { isLive } from "@/api/catalog";
import { api, ok } from "@/api/client";
import type { Connection, RemoteTable } from "@/api/connections";
import { datasetsQuery } from "@/api/datasets";
import { ApiError, toProblem } from "@/api/errors";
import { useRunAction } from "@/api/runs";
import type { Run } from "@/api/types";
import { ActionDialog } from "@/components/Dialog";
import { Checkbox, Segmented, TextField } from "@/components/Field";
import { Notice } from "@/components/Notice";
import { MultiSelect, Select } from "@/components/Select";
import { toast } from "@/components/Toasts";
import { folderOf, stored } from "@/features/catalog/names";
import { RunProgress } from "@/features/runs/parts";
import { ScheduleDialog } from "@/features/schedules/ScheduleDialog";
import { ScheduleFields } from "@/features/schedules/ScheduleFields";
import { saveSchedule, useScheduleDraft } from "@/features/schedules/schedules";
import { isComplete } from "@/features/schedules/timing";
import { suggestedName } from "./names";

const MODES = [
  { value: "full", label: "Every row" },
  { value: "cursor", label: "New and changed rows" },
] as const;

interface FetchDialogProps {
  connection: Pick<Connection, "id" | "name"> & Partial<Pick<Connection, "family">>;
  /** Either this or `sql`. */
  table?: RemoteTable;
  sql?: string;
  link?: boolean;
  onClose(): void;
}

export function FetchDialog({ connection, table, sql, link = false, onClose }: FetchDialogProps) {
  const navigate = useNavigate();
  const hasFiles = connection.family === "store";
  const [typed, setTyped] = useState(
    // The folder of a source's own name holds its mounted tables.
    suggestedName(hasFiles ? `${connection.name} copies` : connection.name, table?.path.at(-1) ?? "result"),
  );
  const name = stored(typed);
  const [mode, setMode] = useState<"full" | "cursor">("full");
  const [cursor, setCursor] = useState<string | null>(null);
  const [key, setKey] = useState<string[]>([]);
  const [schedule, setSchedule] = useScheduleDraft();
  const [confirmed, setConfirmed] = useState<string>();
  const [unscheduled, setUnscheduled] = useState<{ id: number; error: unknown }>();
  const byCursor = mode === "cursor";

  const datasets = useQuery({ ...datasetsQuery, staleTime: 0 });
  const described = useQuery({
    queryKey: ["described", connection.id, sql],
    queryFn:
      sql === undefined || !byCursor
        ? skipToken
        : ({ signal }) => ok(api.POST("/query/describe", { body: { sql, connection: connection.name }, signal })),
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const columns = (table?.columns ?? described.data)?.map(({ name, type }) => ({
    value: name,
    label: name,
    detail: type,
  }));

  /** This happens even if the dialog has been hidden. */
  async function finish({ outcome }: Run) {
    const id = outcome?.dataset_id;
    if (id == null) return;
    const open = { label: "Open table", run: () => void navigate({ to: "/data/$id", params: { id } }) };
    toast(`${link ? "Linked" : "Imported"} ${name}`, open);
    try {
      if (schedule.timing) await saveSchedule({ kind: "table", id }, schedule);
    } catch (cause) {
      const problem = toProblem(cause);
      const error = new ApiError({
        ...problem,
        message: `${name} is imported, but its schedule was not set. ${problem.message}`,
      });
      setUnscheduled({ id, error });
      throw error;
    }
  }
  const from = { connection_id: connection.id, table: table?.path, sql, link, cursor: byCursor ? cursor : null };
  const fetch = useRunAction(
    (force) => ok(api.POST("/fetches", { body: { name, from, key: byCursor ? key : [], force } })),
    onClose,
    finish,
  );
  if (unscheduled) {
    const { id, error } = unscheduled;
    return <ScheduleDialog object={{ kind: "table", id, name }} initial={schedule} error={error} onClose={onClose} />;
  }

  const existing = fetch.pending ? undefined : datasets.data?.find((dataset) => dataset.name === name);
  const clashes = existing !== undefined && isLive(existing.origin) !== link;
  const nameIsFree = datasets.isSuccess && (!existing || (!clashes && confirmed === name));
  const verb = link ? "Link" : "Import";
  const folder = folderOf(name);
  return (
    <ActionDialog
      title={`${verb} ${table?.path.join(".") ?? "this query"}`}
      danger={fetch.hasDependents}
      action={fetch.hasDependents ? `${verb} anyway` : schedule.timing ? `${verb} and schedule` : verb}
      disabled={!name || !nameIsFree || !isComplete(schedule.timing) || (byCursor && (!cursor || key.length === 0))}
      pending={fetch.pending}
      error={fetch.error ?? datasets.error ?? (byCursor ? described.error : null)}
      onAction={fetch.hasDependents ? fetch.force : fetch.start}
      onClose={onClose}
    >
      <p className="text-muted">
        {link
          ? `Its rows stay on ${connection.name}, and are fetched for each query. You can join it to any other table.`
          : `Copies every row from ${connection.name} into a table in Tarn.`}
      </p>
      <fieldset
        disabled={fetch.pending}
        inert={fetch.pending}
        className="flex min-w-0 flex-col gap-3 disabled:opacity-60"
      >
        <TextField
          label="Table name"
          autoComplete="off"
          hint={
            folder
              ? `Everyone with access to the folder ${folder} gets access to it.`
              : "Dots file it in folders, as in sales.orders."
          }
          value={typed}
          onChange={(event) => {
            setTyped(event.target.value);
            // A refusal was about the table of the old name, and gives no leave to force another.
            fetch.reset();
          }}
        />
        {existing && (
          <Notice tone="warning" title={`${name} exists already`}>
            {clashes ? (
              <p>A table that is read live and a stored one cannot replace each other. Pick another name.</p>
            ) : (
              <>
                <p>
                  It will come from here instead{!link && ", and its present rows stay as an earlier version"}. Its
                  grants stay, and so does its schedule unless you set another.
                </p>
                <Checkbox checked={confirmed === name} onChange={(yes) => setConfirmed(yes ? name : undefined)}>
                  Replace it
                </Checkbox>
              </>
            )}
          </Notice>
        )}
        {!link && !hasFiles && (
          <div className="flex flex-col gap-1.5">
            <span className="font-medium">Each refresh reads</span>
            <Segmented label="Each refresh reads" value={mode} options={MODES} onChange={(next) => setMode(next)} />
            {byCursor && (
              <>
                <Select
                  inlineLabel
                  label="Cursor"
                  className="h-8"
                  placeholder={
                    described.isFetching ? "Asking for the columns…" : "A column that grows with each change"
                  }
                  value={cursor}
                  options={columns ?? []}
                  onChange={(next) => setCursor(next)}
                />
                <MultiSelect
                  inlineLabel
                  label="Key"
                  className="h-8"
                  placeholder="The columns that identify a row"
                  value={key}
                  options={columns ?? []}
                  onChange={setKey}
                />
                <p className="text-sm text-faint">
                  The cursor must be a number, a date or a timestamp. Rows that are deleted at the source stay here
                  until you refresh fully.
                </p>
              </>
            )}
          </div>
        )}
        {!link && <ScheduleFields value={schedule} onChange={setSchedule} />}
      </fieldset>
      {fetch.run && <RunProgress run={fetch.run} />}
      {fetch.run && schedule.timing && (
        <p className="text-sm text-faint">Keep Tarn open until this ends: the schedule is set then.</p>
      )}
    </ActionDialog>
  );
}
