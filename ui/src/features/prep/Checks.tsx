/** The checks that a flow's result must pass before it is saved, tried on the present data. */

import { CircleCheck, ShieldCheck } from "lucide-react";
import { ApiError } from "@/api/errors";
import { ColumnPicker, ColumnsPicker } from "@/components/ColumnPicker";
import { Input, Repeated, SHARE, ValuesInput } from "@/components/Form";
import { Badge, ErrorNotice } from "@/components/Notice";
import { Select } from "@/components/Select";
import { Empty, Loading } from "@/components/States";
import { FormulaField } from "@/editor/SqlParts";
import { Grid } from "@/grid/Grid";
import { formatList } from "@/lib/format";
import { RowCount } from "@/results/RowCount";
import { type FlowColumn, type Plan, usePlannedRows, usesSnapshots } from "./plan";
import type { Check } from "./steps";

const KINDS: { value: Check["type"]; label: string; detail: string; blank: Check }[] = [
  {
    value: "unique",
    label: "Unique",
    detail: "No two rows agree in these columns",
    blank: { type: "unique", columns: [] },
  },
  {
    value: "not_null",
    label: "Not null",
    detail: "These columns always have a value",
    blank: { type: "not_null", columns: [] },
  },
  {
    value: "accepted_values",
    label: "Accepted values",
    detail: "Only these, or NULL",
    blank: { type: "accepted_values", column: "", values: [] },
  },
  { value: "row_count", label: "Row count", detail: "Within bounds", blank: { type: "row_count", min: 1 } },
  {
    value: "condition",
    label: "Condition",
    detail: "True for every row",
    blank: { type: "condition", expression: "" },
  },
];

function describeCheck(check: Check): string {
  const kind = KINDS.find(({ value }) => value === check.type)?.label;
  if ("columns" in check) return `${kind}: ${formatList(check.columns)}`;
  if (check.type === "row_count")
    return `${kind}: ${check.min ?? 0} ${check.max == null ? "or more" : `to ${check.max}`}`;
  return `${kind}: ${check.type === "condition" ? check.expression : check.column}`;
}

interface FieldsProps {
  check: Check;
  columns: FlowColumn[] | undefined;
  set(check: Check): void;
}

function Fields({ check, columns, set }: FieldsProps) {
  const count = (text: string) => (/\d/.test(text) ? Number(text.replace(/\D/g, "").slice(0, 15)) : undefined);
  switch (check.type) {
    case "unique":
    case "not_null":
      return (
        <ColumnsPicker
          label="Columns"
          columns={columns}
          value={check.columns}
          onChange={(columns) => set({ ...check, columns })}
        />
      );
    case "accepted_values":
      return (
        <>
          <ColumnPicker
            label="Column"
            columns={columns}
            value={check.column}
            onChange={(column) => set({ ...check, column })}
          />
          <ValuesInput label="Values" values={check.values} onChange={(values) => set({ ...check, values })} />
        </>
      );
    case "row_count":
      return (
        <div className="flex gap-1.5">
          <Input
            label="At least"
            placeholder="At least"
            inputMode="numeric"
            className={SHARE}
            value={check.min?.toString()}
            onChange={(text) => set({ ...check, min: count(text) })}
          />
          <Input
            label="At most"
            placeholder="At most"
            inputMode="numeric"
            className={SHARE}
            value={check.max?.toString()}
            onChange={(text) => set({ ...check, max: count(text) })}
          />
        </div>
      );
    case "condition":
      return (
        <FormulaField
          label="Condition"
          placeholder="amount >= 0"
          columns={columns}
          value={check.expression}
          onChange={(expression) => set({ ...check, expression })}
        />
      );
  }
}

export function ChecksForm({
  checks,
  columns,
  onChange,
}: {
  checks: Check[];
  columns: FlowColumn[] | undefined;
  onChange(checks: Check[]): void;
}) {
  return (
    <Repeated<Check>
      boxed
      noun="check"
      items={checks}
      blank={() => ({ type: "unique", columns: [] })}
      onChange={onChange}
    >
      {(check, set) => (
        <>
          <Select
            label="Kind of check"
            value={check.type}
            options={KINDS}
            onChange={(type) => type !== check.type && set(KINDS.find(({ value }) => value === type)?.blank ?? check)}
          />
          <Fields check={check} columns={columns} set={set} />
        </>
      )}
    </Repeated>
  );
}

function Outcome({
  check,
  planned,
  snapshot,
}: {
  check: Check;
  planned: Plan["checks"][number] | undefined;
  snapshot: boolean;
}) {
  const rows = usePlannedRows(planned?.sql, snapshot);
  const error = planned?.error ? new ApiError(planned.error) : rows.error;
  const offending = !error && rows.data && rows.data.table.rowCount > 0 ? rows.data : undefined;
  const title = describeCheck(check);
  return (
    <li className="shrink-0 overflow-hidden rounded-lg border">
      <div className="flex h-9 items-center justify-between gap-3 px-3">
        <span className="truncate font-medium">{title}</span>
        {error ? (
          <Badge tone="warning">Cannot be tried</Badge>
        ) : !planned?.sql ? (
          <Badge>Waits for the steps</Badge>
        ) : offending ? (
          <Badge tone="danger">Fails</Badge>
        ) : rows.data ? (
          <Badge tone="success">
            <CircleCheck className="size-3!" /> {snapshot ? "Passes on the snapshots" : "Passes"}
          </Badge>
        ) : (
          <Badge>Checking…</Badge>
        )}
      </div>
      {error && (
        <div className="px-2 pb-2">
          <ErrorNotice error={error} />
        </div>
      )}
      {offending && (
        <div className="flex border-t" style={{ height: Math.min(offending.table.rowCount, 6) * 28 + 84 }}>
          <Grid
            label={`Offending rows of ${title}`}
            table={offending.table}
            capped={offending.truncated}
            status={<RowCount result={offending} />}
          />
        </div>
      )}
    </li>
  );
}

export function CheckOutcomes({ plan }: { plan: Plan | undefined }) {
  if (!plan) return <Loading what="the checks" />;
  if (!plan.flow.checks?.length) {
    return (
      <Empty icon={ShieldCheck} title="No checks yet">
        A check that fails stops the run, keeps the last good table, and shows the rows at fault.
      </Empty>
    );
  }
  return (
    <ul aria-label="Outcomes of the checks" className="flex min-h-0 grow flex-col gap-2 overflow-y-auto p-3">
      {plan.flow.checks.map((check, at) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: checks have no identity but their place
        <Outcome key={at} check={check} planned={plan.checks[at]} snapshot={usesSnapshots(plan)} />
      ))}
    </ul>
  );
}
