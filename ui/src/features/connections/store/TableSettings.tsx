/** An owner's choices for a source's table: how its folder is grouped, and how its text is read. */

import { useState } from "react";
import { api, byId, ok } from "@/api/client";
import { useRunAction } from "@/api/runs";
import type { Grouping, StoreListing, StoreTable } from "@/api/stores";
import type { ColumnOptions, ReadOptions } from "@/api/types";
import { Button } from "@/components/Button";
import { Checkbox, Segmented, TextField } from "@/components/Field";
import { Code, ErrorNotice } from "@/components/Notice";
import { Select } from "@/components/Select";
import { toast } from "@/components/Toasts";
import { RunProgress } from "@/features/runs/parts";
import { formatList } from "@/lib/format";
import { useRead } from "./Findings";

const GROUPINGS = [
  { value: "auto", label: "By names and columns" },
  { value: "together", label: "All in one table" },
  { value: "separate", label: "A table for each file" },
] as const;

const DELIMITERS = [
  { value: "auto", label: "Detected" },
  { value: ",", label: "Comma" },
  { value: ";", label: "Semicolon" },
  { value: "\t", label: "Tab" },
  { value: "|", label: "Bar" },
];

interface SettingsProps {
  connection: number;
  listing: StoreListing;
  table: StoreTable;
}

function Regroup({ connection, listing, table }: SettingsProps) {
  const around = ["", ...[...table.folder.matchAll(/\//g)].map(({ index }) => table.folder.slice(0, index + 1))];
  const [folder, setFolder] = useState(around.findLast((it) => listing.groupings[it]) ?? table.folder);
  const stored = listing.groupings[folder] ?? "auto";
  const [chosen, setChosen] = useState<Grouping>();
  const grouping = chosen ?? stored;
  const regroup = useRunAction(
    () => ok(api.POST("/connections/{id}/store/regroup", { ...byId(connection), body: { folder, grouping } })),
    undefined,
    async ({ outcome }) => void toast(outcome?.summary ?? "Crawled"),
  );
  return (
    <section className="flex flex-col gap-2">
      <h3 className="font-medium">How files make tables</h3>
      <Select
        inlineLabel
        label="Below"
        className="h-8"
        value={folder || "/"}
        options={around.map((it) => ({ value: it || "/", label: it || "The whole source" }))}
        onChange={(next) => setFolder(next === "/" ? "" : next)}
      />
      <div className="flex items-center justify-between gap-2">
        <Segmented<Grouping> label="Grouping" value={grouping} options={GROUPINGS} onChange={setChosen} />
        <Button disabled={grouping === stored} busy={regroup.pending} onClick={regroup.start}>
          Regroup and crawl
        </Button>
      </div>
      <p className="text-sm text-faint">Tables below that folder may then go, and others take their place.</p>
      {regroup.run && <RunProgress run={regroup.run} />}
      {regroup.error && <ErrorNotice error={regroup.error} />}
    </section>
  );
}

const describe = ({ date_order, decimal_mark, type, skip }: ColumnOptions) =>
  formatList([date_order, decimal_mark, type, skip && "left out"].flatMap((it) => (it ? it.replace("_", " ") : [])));

function TextOptions({ connection, table }: SettingsProps) {
  const [options, setOptions] = useState(table.options);
  const read = useRead(connection, table.name);
  const change = (part: Partial<ReadOptions>) => setOptions({ ...options, ...part });
  const { columns = {} } = options;
  return (
    <section className="flex flex-col gap-2 border-t pt-3">
      <h3 className="font-medium">How its text is read</h3>
      <div className="grid grid-cols-3 items-end gap-3">
        {table.format !== "json" && (
          <>
            <div className="flex flex-col gap-1">
              <span className="font-medium">Delimiter</span>
              <Select
                label="Delimiter"
                className="h-8"
                placeholder={options.delimiter ?? ""}
                value={options.delimiter ?? "auto"}
                options={DELIMITERS}
                onChange={(next) => change({ delimiter: next === "auto" ? undefined : next })}
              />
            </div>
            <TextField
              label="Header row"
              inputMode="numeric"
              placeholder="Detected; 0 for none"
              value={options.header_row ?? ""}
              onChange={({ target }) => {
                const digits = target.value.replace(/\D/g, "").slice(0, 6);
                change({ header_row: digits ? Number(digits) : undefined });
              }}
            />
          </>
        )}
        <TextField
          label="Encoding"
          placeholder="Detected"
          value={options.encoding ?? ""}
          onChange={({ target }) => change({ encoding: target.value || undefined })}
        />
      </div>
      <Checkbox checked={Boolean(options.skip_bad_rows)} onChange={(skip_bad_rows) => change({ skip_bad_rows })}>
        Leave out rows that cannot be read, and say so with each result
      </Checkbox>
      <Checkbox checked={Boolean(options.keep_footer)} onChange={(keep_footer) => change({ keep_footer })}>
        Keep last rows that look like a total or a remark
      </Checkbox>
      {Object.entries(columns).map(([name, chosen]) => (
        <p key={name} className="text-muted">
          <Code>{name}</Code> is read as {describe(chosen)}.{" "}
          <button
            type="button"
            aria-label={`Undo the choice for ${name}`}
            className="link underline"
            onClick={() =>
              change({ columns: Object.fromEntries(Object.entries(columns).filter(([it]) => it !== name)) })
            }
          >
            Undo
          </button>
        </p>
      ))}
      <Button
        className="self-end"
        disabled={options === table.options}
        busy={read.pending}
        onClick={() => read.start(options)}
      >
        Save and read
      </Button>
      {read.run && <RunProgress run={read.run} />}
      {read.error && <ErrorNotice error={read.error} />}
    </section>
  );
}

export function TableSettings(props: SettingsProps) {
  const { format, options } = props.table;
  return (
    <div className="flex flex-col gap-3 overflow-y-auto p-4">
      <Regroup {...props} />
      {["csv", "json", "files"].includes(format) && <TextOptions key={JSON.stringify(options)} {...props} />}
    </div>
  );
}
