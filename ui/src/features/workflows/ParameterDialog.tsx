/** Declares a workflow's parameter, or a dashboard's filter. */

import { useState } from "react";
import { Button } from "@/components/Button";
import { ColumnPicker } from "@/components/ColumnPicker";
import { Dialog } from "@/components/Dialog";
import { Checkbox, Segmented } from "@/components/Field";
import { Group, LabelledInput, ValuesInput } from "@/components/Form";
import { Select } from "@/components/Select";
import { TablePicker, useTable } from "@/components/TablePicker";
import type { Parameter } from "./model";
import { ParameterInput } from "./ParameterInputs";

export const PARAMETER_TYPES: { value: Parameter["type"]; label: string }[] = [
  { value: "text", label: "Text" },
  { value: "integer", label: "Integer" },
  { value: "decimal", label: "Decimal" },
  { value: "boolean", label: "Boolean" },
  { value: "date", label: "Date" },
  { value: "datetime", label: "Date and time" },
  { value: "dropdown", label: "Dropdown" },
  { value: "multi_select", label: "Multi-select" },
];
const OPTION_TYPES = PARAMETER_TYPES.filter(({ value }) => ["text", "integer", "decimal", "date"].includes(value));
const ORIGINS = [
  { value: "list", label: "A list" },
  { value: "column", label: "The values of a column" },
] as const;

interface ParameterDialogProps {
  noun: "parameter" | "filter";
  /** Those that exist, and which of them is edited. Past their end, one is added. */
  all: Parameter[];
  at: number;
  onChange(all: Parameter[]): void;
  onClose(): void;
}

function problemWith(
  { name, type, options, options_from, fixed, default: usual }: Parameter,
  others: Parameter[],
): string | undefined {
  if (!/^\p{L}[\p{L}\p{N}_]*$/u.test(name) || name !== name.toLowerCase())
    return "Start with a letter, and use lower-case letters, digits and _.";
  if (others.some((other) => other.name === name)) return "That name is taken.";
  if ((type === "dropdown" || type === "multi_select") && !options?.length && !options_from?.column)
    return "It needs options.";
  return fixed && !usual?.length ? "A fixed filter needs a default." : undefined;
}

function Options({ parameter, set }: { parameter: Parameter; set(change: Partial<Parameter>): void }) {
  const from = parameter.options_from;
  const columns = useTable(from?.table)?.columns;
  return (
    <Group title="Options">
      <Segmented
        label="Options come from"
        value={from ? "column" : "list"}
        options={ORIGINS}
        onChange={(origin) =>
          set({ options: undefined, options_from: origin === "column" ? { table: "", column: "" } : undefined })
        }
      />
      {from ? (
        <div className="grid grid-cols-2 gap-3">
          <TablePicker
            label="Table"
            value={from.table}
            onChange={(table) => set({ options_from: { table, column: "" } })}
          />
          <ColumnPicker
            label="Column"
            columns={columns}
            value={from.column}
            onChange={(column) => set({ options_from: { ...from, column } })}
          />
        </div>
      ) : (
        <ValuesInput label="Options" values={parameter.options ?? []} onChange={(options) => set({ options })} />
      )}
      <Select
        inlineLabel
        label="They are"
        value={parameter.option_type ?? "text"}
        options={OPTION_TYPES}
        onChange={(type) => set({ option_type: type === "text" ? undefined : type })}
      />
    </Group>
  );
}

export function ParameterDialog({ noun, all, at, onChange, onClose }: ParameterDialogProps) {
  const [parameter, setParameter] = useState<Parameter>(all[at] ?? { name: "", type: "text" });
  const set = (change: Partial<Parameter>) => setParameter((before) => ({ ...before, ...change }));
  const { name, type, label, required, fixed } = parameter;
  const others = all.toSpliced(at, 1);
  const problem = problemWith(parameter, others);
  const hasOptions = type === "dropdown" || type === "multi_select";
  const finish = (next: Parameter[]) => {
    onChange(next);
    onClose();
  };
  const footer = (
    <>
      {at in all && (
        <Button variant="ghost" className="text-danger!" onClick={() => finish(others)}>
          Remove
        </Button>
      )}
      <p className="grow text-sm text-danger">{name && problem}</p>
      <Button onClick={onClose}>Cancel</Button>
      <Button variant="primary" disabled={!!problem} onClick={() => finish(all.toSpliced(at, 1, parameter))}>
        Apply
      </Button>
    </>
  );
  const usage =
    noun === "filter"
      ? "It feeds the workflow parameters of the same name. A metric widget chooses what it narrows."
      : type === "multi_select"
        ? `Write column IN ({{${name || "name"}}}). With nothing chosen, that holds for every row.`
        : `Write {{${name || "name"}}} in SQL. It is bound as a value, and is NULL when it has none.`;
  return (
    <Dialog title={at in all ? `Edit the ${noun}` : `Add a ${noun}`} footer={footer} onClose={onClose}>
      <div className="grid grid-cols-2 gap-3">
        <LabelledInput label="Name" className="font-mono" value={name} onChange={(name) => set({ name })} />
        <LabelledInput
          label="Label"
          placeholder={name}
          value={label}
          onChange={(label) => set({ label: label || undefined })}
        />
        <Group title="Type">
          <Select
            label="Type"
            value={type}
            options={PARAMETER_TYPES}
            onChange={(next) => next !== type && setParameter({ name, label, required, fixed, type: next })}
          />
        </Group>
        <Group title="Default">
          <ParameterInput
            key={type}
            label="Default"
            parameter={{ ...parameter, default: undefined, required: false }}
            value={parameter.default}
            onChange={(value) => set({ default: value?.length ? value : undefined })}
          />
        </Group>
        {!hasOptions && type !== "boolean" && (
          <>
            <LabelledInput
              label={type === "text" ? "Shortest length" : "At least"}
              value={parameter.min}
              onChange={(min) => set({ min: min || undefined })}
            />
            <LabelledInput
              label={type === "text" ? "Longest length" : "At most"}
              value={parameter.max}
              onChange={(max) => set({ max: max || undefined })}
            />
          </>
        )}
      </div>
      {type.startsWith("date") && (
        <p className="text-sm text-faint">
          A date may be relative, such as today-30d, start_of_month or start_of_year-1y.
        </p>
      )}
      {hasOptions && <Options parameter={parameter} set={set} />}
      <Checkbox checked={required ?? false} onChange={(required) => set({ required })}>
        Required
      </Checkbox>
      {noun === "filter" && (
        <Checkbox checked={fixed ?? false} onChange={(fixed) => set({ fixed })}>
          Fixed <span className="font-normal text-muted">at its default. The server refuses any other value.</span>
        </Checkbox>
      )}
      <p className="text-muted">{usage}</p>
    </Dialog>
  );
}
