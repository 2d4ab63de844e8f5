/** The form of each kind of step but the join. `columns` are those that reach the step. */

import type { Schemas } from "@/api/saved";
import type { ColumnType } from "@/api/types";
import { ColumnPicker, ColumnsPicker, type NamedColumn } from "@/components/ColumnPicker";
import { COLUMN_TYPE_OPTIONS } from "@/components/columnTypes";
import { Checkbox, Segmented } from "@/components/Field";
import { Group, Input, LabelledInput, Repeated, SHARE } from "@/components/Form";
import { Select } from "@/components/Select";
import { TablePicker, useTable } from "@/components/TablePicker";
import { FormulaField } from "@/editor/SqlParts";
import { unusedName } from "@/lib/lists";
import { Conditions } from "./Conditions";
import type { FlowColumn } from "./plan";
import { FUNCTIONS, type StepOf, type StepType } from "./steps";

export interface FormProps<T extends StepType> {
  step: StepOf<T>;
  columns: FlowColumn[] | undefined;
  set(change: Partial<StepOf<T>>): void;
}

interface PickProps<T> {
  label: string;
  hint?: string;
  placeholder?: string;
  columns: NamedColumn[] | undefined;
  value: T | null | undefined;
  onChange(value: T): void;
}

const One = ({ hint, ...rest }: PickProps<string>) => (
  <Group title={rest.label} hint={hint}>
    <ColumnPicker {...rest} />
  </Group>
);

/** About as many characters as a picker shows. */
const ONE_LINE = 40;

const Several = ({ hint, value, ...rest }: PickProps<string[]>) => (
  <Group title={rest.label} hint={hint}>
    <ColumnsPicker value={value ?? []} {...rest} />
    {value && value.join(", ").length > ONE_LINE && (
      <p className="text-sm wrap-anywhere text-muted">{value.join(", ")}</p>
    )}
  </Group>
);

const DIRECTIONS = [
  { value: "up", label: "Ascending" },
  { value: "down", label: "Descending" },
] as const;

export function SortKeys({ columns, value, onChange }: Omit<PickProps<Schemas["SortKey"][]>, "label">) {
  return (
    <Repeated<Schemas["SortKey"]>
      noun="sort column"
      items={value ?? []}
      blank={() => ({ column: "" })}
      onChange={onChange}
    >
      {(key, set) => (
        <>
          <ColumnPicker
            label="Sort by"
            className={SHARE}
            columns={columns}
            value={key.column}
            onChange={(column) => set({ ...key, column })}
          />
          <Select
            label="Direction"
            className="w-28"
            value={key.descending ? "down" : "up"}
            options={DIRECTIONS}
            onChange={(way) => set({ ...key, descending: way === "down" })}
          />
        </>
      )}
    </Repeated>
  );
}

const COMBINE = [
  { value: "and", label: "All must hold" },
  { value: "or", label: "Any may hold" },
] as const;

function Filter({ step, columns, set }: FormProps<"filter">) {
  return (
    <>
      {step.conditions.length > 1 && (
        <Segmented
          label="Combine"
          value={step.combine ?? "and"}
          options={COMBINE}
          onChange={(combine) => set({ combine })}
        />
      )}
      <Conditions conditions={step.conditions} columns={columns} onChange={(conditions) => set({ conditions })} />
    </>
  );
}

const RESULT_TYPES = [{ value: "auto" as const, label: "As the formula gives it" }, ...COLUMN_TYPE_OPTIONS];

function Calc({ step, columns, set }: FormProps<"calc">) {
  const replaces = columns?.some(({ name }) => name === step.name);
  return (
    <>
      <LabelledInput
        label="Column name"
        hint={replaces && "It replaces the column of this name."}
        value={step.name}
        onChange={(name) => set({ name })}
      />
      <Group title="Formula" hint="One DuckDB expression. Window functions work.">
        <FormulaField
          tall
          label="Formula"
          placeholder="price * quantity"
          columns={columns}
          value={step.expression}
          onChange={(expression) => set({ expression })}
        />
      </Group>
      <Group title="Result type">
        <Select<ColumnType | "auto">
          label="Result type"
          value={step.column_type ?? "auto"}
          options={RESULT_TYPES}
          onChange={(type) => set({ column_type: type === "auto" ? undefined : type })}
        />
      </Group>
    </>
  );
}

type Measure = Schemas["FlowMeasure"];

const usualName = ({ function: how, column }: Measure) =>
  how === "count_rows" ? "row_count" : `${how}_${column ?? ""}`.replace(/_$/, "");

function Aggregate({ step, columns, set }: FormProps<"aggregate">) {
  const measures = step.measures ?? [];
  const blank = (): Measure => ({
    name: unusedName(
      "row_count",
      measures.map(({ name }) => name),
    ),
    function: "count_rows",
  });
  return (
    <>
      <Several
        label="Group by"
        placeholder="Nothing: one row for all"
        columns={columns}
        value={step.group_by}
        onChange={(group_by) => set({ group_by })}
      />
      <Group title="Measures">
        <Repeated boxed noun="measure" items={measures} blank={blank} onChange={(measures) => set({ measures })}>
          {(measure, put) => {
            // A name that the user has not touched follows what is measured.
            const edit = (change: Partial<Measure>) => {
              const next = { ...measure, ...change };
              put(measure.name.replace(/_\d+$/, "") === usualName(measure) ? { ...next, name: usualName(next) } : next);
            };
            return (
              <>
                <div className="flex gap-1.5">
                  <Select
                    label="Function"
                    className={SHARE}
                    value={measure.function}
                    options={FUNCTIONS}
                    onChange={(how) => edit({ function: how, ...(how === "count_rows" && { column: undefined }) })}
                  />
                  {measure.function !== "count_rows" && (
                    <ColumnPicker
                      label="Of"
                      className={SHARE}
                      columns={columns}
                      value={measure.column}
                      onChange={(column) => edit({ column })}
                    />
                  )}
                </div>
                <Input
                  label="Name"
                  placeholder="Name"
                  value={measure.name}
                  onChange={(name) => put({ ...measure, name })}
                />
              </>
            );
          }}
        </Repeated>
      </Group>
    </>
  );
}

const APPENDED = [
  { value: "all", label: "All rows" },
  { value: "distinct", label: "Distinct rows" },
] as const;

function Append({ step, columns, set }: FormProps<"append">) {
  const theirs = useTable(step.table)?.columns.filter(({ name }) => !columns?.some((ours) => ours.name === name));
  return (
    <>
      <Group title="Table">
        <TablePicker label="Table to append" value={step.table} onChange={(table) => set({ table })} />
      </Group>
      <Several
        label="Columns to keep"
        placeholder="All of both tables"
        hint="A column that one side lacks is NULL in its rows."
        columns={columns && [...columns, ...(theirs ?? [])]}
        value={step.columns}
        onChange={(columns) => set({ columns })}
      />
      <Segmented label="Rows" value={step.rows ?? "all"} options={APPENDED} onChange={(rows) => set({ rows })} />
    </>
  );
}

function Pivot({ step, columns, set }: FormProps<"pivot">) {
  return (
    <>
      <Several
        label="Group by"
        placeholder="Nothing: one row for all"
        columns={columns}
        value={step.group_by}
        onChange={(group_by) => set({ group_by })}
      />
      <One
        label="A column for each value of"
        hint="New values become new columns on the next run."
        columns={columns}
        value={step.on}
        onChange={(on) => set({ on })}
      />
      <Group title="Each cell holds">
        <div className="flex gap-1.5">
          <Select
            label="Function"
            className={SHARE}
            value={step.function}
            options={FUNCTIONS}
            onChange={(how) => set({ function: how, ...(how === "count_rows" && { column: undefined }) })}
          />
          {step.function !== "count_rows" && (
            <ColumnPicker
              label="Of"
              className={SHARE}
              columns={columns}
              value={step.column}
              onChange={(column) => set({ column })}
            />
          )}
        </div>
      </Group>
    </>
  );
}

function Unpivot({ step, columns, set }: FormProps<"unpivot">) {
  return (
    <>
      <Several
        label="Columns to turn into rows"
        columns={columns}
        value={step.columns}
        onChange={(columns) => set({ columns })}
      />
      <LabelledInput label="Their names go to" value={step.names_to} onChange={(names_to) => set({ names_to })} />
      <LabelledInput label="Their values go to" value={step.values_to} onChange={(values_to) => set({ values_to })} />
      <Checkbox checked={step.drop_nulls ?? false} onChange={(drop_nulls) => set({ drop_nulls })}>
        Leave out NULL cells
      </Checkbox>
    </>
  );
}

function Split({ step, columns, set }: FormProps<"split">) {
  return (
    <>
      <One label="Column" columns={columns} value={step.column} onChange={(column) => set({ column })} />
      <LabelledInput
        label="Delimiter"
        className="font-mono"
        hint={/^\s|\s$/.test(step.delimiter) && `Spaces count: “${step.delimiter}”`}
        value={step.delimiter}
        onChange={(delimiter) => set({ delimiter })}
      />
      <Group title="Into" hint="The last gets all that remains.">
        <Repeated
          noun="part"
          items={step.into}
          blank={() => unusedName(`part_${step.into.length + 1}`, step.into)}
          onChange={(into) => set({ into })}
        >
          {(name, put) => <Input label="Name" className={SHARE} value={name} onChange={put} />}
        </Repeated>
      </Group>
    </>
  );
}

function Dedupe({ step, columns, set }: FormProps<"dedupe">) {
  return (
    <>
      <Several
        label="Duplicates agree in"
        placeholder="Every column"
        columns={columns}
        value={step.columns}
        onChange={(columns) => set({ columns })}
      />
      <Group
        title="Keep the first by"
        hint="Ties go by an earlier sort, then by the other columns from left to right, so every run keeps the same row."
      >
        <SortKeys columns={columns} value={step.order} onChange={(order) => set({ order })} />
      </Group>
    </>
  );
}

const MODES = [
  { value: "whole", label: "Whole value" },
  { value: "substring", label: "Substring" },
  { value: "regex", label: "Regex" },
] as const;

function Replace({ step, columns, set }: FormProps<"replace">) {
  const mode = step.mode ?? "whole";
  const side = (key: "find" | "with", label: string, hint?: string | false) => (
    <Group title={label} hint={hint}>
      <div className="flex items-center gap-3">
        <Input
          label={label}
          className={`${SHARE} font-mono`}
          disabled={mode === "whole" && step[key] == null}
          value={step[key]}
          onChange={(text) => set({ [key]: text })}
        />
        {mode === "whole" && (
          <Checkbox checked={step[key] == null} onChange={(isNull) => set({ [key]: isNull ? undefined : "" })}>
            <span className="sr-only">{label} </span>NULL
          </Checkbox>
        )}
      </div>
    </Group>
  );
  return (
    <>
      <One label="Column" columns={columns} value={step.column} onChange={(column) => set({ column })} />
      <Segmented label="Match" value={mode} options={MODES} onChange={(mode) => set({ mode })} />
      {side("find", "Find")}
      {side("with", "Replace with", mode === "regex" && "\\1 stands for the first group.")}
    </>
  );
}

function Columns({ step, columns, set }: FormProps<"select"> | FormProps<"drop">) {
  return (
    <Several
      label={step.type === "select" ? "Columns to keep" : "Columns to drop"}
      columns={columns}
      value={step.columns}
      onChange={(columns) => set({ columns })}
    />
  );
}

function Rename({ step, columns, set }: FormProps<"rename">) {
  return (
    <Repeated
      noun="renaming"
      items={step.columns}
      blank={() => ({ from: "", to: "" })}
      onChange={(columns) => set({ columns })}
    >
      {({ from, to }, put) => (
        <>
          <ColumnPicker
            label="Column"
            className={SHARE}
            columns={columns}
            value={from}
            onChange={(from) => put({ from, to })}
          />
          <span className="text-faint">to</span>
          <Input
            label="New name"
            className={SHARE}
            placeholder="New name"
            value={to}
            onChange={(to) => put({ from, to })}
          />
        </>
      )}
    </Repeated>
  );
}

const MARKS = [
  { value: "plain", label: "Plain numbers", detail: "1234.5" },
  { value: ".", label: "Point", detail: "1,234.5" },
  { value: ",", label: "Comma", detail: "1.234,5" },
];

function ChangeType({ step, columns, set }: FormProps<"change_type">) {
  const fromText = columns?.find(({ name }) => name === step.column)?.sql_type === "VARCHAR";
  const toNumber = ["integer", "decimal", "currency", "percent"].includes(step.column_type);
  const plain = { date_format: undefined, decimal_mark: undefined };
  return (
    <>
      <One label="Column" columns={columns} value={step.column} onChange={(column) => set({ column, ...plain })} />
      <Group title="New type">
        <Select
          label="New type"
          value={step.column_type}
          options={COLUMN_TYPE_OPTIONS}
          onChange={(column_type) => set({ column_type, ...plain })}
        />
      </Group>
      {fromText && step.column_type === "date" && (
        <LabelledInput
          label="Date format"
          className="font-mono"
          placeholder="%Y-%m-%d"
          hint="Such as %d/%m/%Y for 31/01/2026."
          value={step.date_format}
          onChange={(format) => set({ date_format: format || undefined })}
        />
      )}
      {fromText && toNumber && (
        <Group title="Decimal mark">
          <Select
            label="Decimal mark"
            value={step.decimal_mark ?? "plain"}
            options={MARKS}
            onChange={(mark) => set({ decimal_mark: mark === "plain" ? undefined : mark })}
          />
        </Group>
      )}
      <Checkbox checked={step.accept_loss ?? false} onChange={(accept_loss) => set({ accept_loss })}>
        Values that do not fit become NULL
        <span className="block text-sm font-normal text-faint">Otherwise one such value fails the run.</span>
      </Checkbox>
    </>
  );
}

function Sort({ step, columns, set }: FormProps<"sort">) {
  return <SortKeys columns={columns} value={step.by} onChange={(by) => set({ by })} />;
}

export const FORMS = {
  filter: Filter,
  calc: Calc,
  aggregate: Aggregate,
  append: Append,
  pivot: Pivot,
  unpivot: Unpivot,
  split: Split,
  dedupe: Dedupe,
  replace: Replace,
  select: Columns,
  drop: Columns,
  rename: Rename,
  change_type: ChangeType,
  sort: Sort,
};
