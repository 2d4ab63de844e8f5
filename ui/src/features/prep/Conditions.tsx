/** Conditions on columns, for a flow's filter and for a question put to metrics. */

import type { Schemas } from "@/api/saved";
import { ColumnPicker, type NamedColumn } from "@/components/ColumnPicker";
import { Checkbox } from "@/components/Field";
import { Input, Repeated, SHARE, ValuesInput } from "@/components/Form";
import { Select } from "@/components/Select";

export type Condition = Schemas["ColumnCondition"];
export type Operator = Condition["operator"];

const OPERATORS: Record<Operator, { label: string; takes: "one" | "two" | "list" | "none"; detail?: string }> = {
  equals: { label: "equals", takes: "one" },
  not_equals: { label: "does not equal", takes: "one" },
  less_than: { label: "is less than", takes: "one" },
  at_most: { label: "is at most", takes: "one" },
  greater_than: { label: "is greater than", takes: "one" },
  at_least: { label: "is at least", takes: "one" },
  between: { label: "is between", takes: "two", detail: "Both ends count" },
  in: { label: "is one of", takes: "list" },
  not_in: { label: "is none of", takes: "list" },
  contains: { label: "contains", takes: "one" },
  not_contains: { label: "does not contain", takes: "one" },
  starts_with: { label: "starts with", takes: "one" },
  ends_with: { label: "ends with", takes: "one" },
  is_empty: { label: "is empty", takes: "none", detail: "NULL or blank" },
  is_not_empty: { label: "is not empty", takes: "none" },
  is_null: { label: "is null", takes: "none" },
  is_not_null: { label: "is not null", takes: "none" },
  equals_blank: { label: "equals blank", takes: "none", detail: "Text of no length" },
};

export const OPERATOR_OPTIONS = (Object.keys(OPERATORS) as Operator[]).map((value) => ({ value, ...OPERATORS[value] }));

export function describeCondition({ column, operator, value, values = [] }: Condition): string {
  const { label, takes } = OPERATORS[operator];
  return `${column} ${label} ${value ?? values.join(takes === "two" ? " and " : ", ")}`.trim();
}

/** Keeps what was typed, in the shape that the new operator takes. */
function withOperator({ value, values, ...rest }: Condition, operator: Operator): Condition {
  const typed = (values?.length ? values : [value ?? ""]).filter(Boolean);
  const shapes = {
    one: { value: typed[0] },
    two: { values: [typed[0] ?? "", typed[1] ?? ""] },
    list: { values: typed },
    none: { ignore_case: undefined },
  };
  return { ...rest, operator, ...shapes[OPERATORS[operator].takes] };
}

interface ConditionsProps {
  conditions: Condition[];
  columns: NamedColumn[] | undefined;
  onChange(conditions: Condition[]): void;
}

export function Conditions({ conditions, columns, onChange }: ConditionsProps) {
  return (
    <Repeated<Condition>
      boxed
      noun="condition"
      items={conditions}
      blank={() => ({ column: "", operator: "equals" })}
      onChange={onChange}
    >
      {(condition, set) => {
        const { takes } = OPERATORS[condition.operator];
        const type = columns?.find(({ name }) => name === condition.column)?.type;
        const placeholder =
          type === "date"
            ? "2026-01-31"
            : type === "percent"
              ? "0.125 for 12.5%"
              : type === "boolean"
                ? "true or false"
                : "Value";
        const [low = "", high = ""] = condition.values ?? [];
        const isText = type === "text" || type === "category";
        return (
          <>
            <div className="flex gap-1.5">
              <ColumnPicker
                label="Column"
                className={SHARE}
                columns={columns}
                value={condition.column}
                onChange={(column) => set({ ...condition, column })}
              />
              <Select
                label="Operator"
                className={SHARE}
                value={condition.operator}
                options={OPERATOR_OPTIONS}
                onChange={(operator) => set(withOperator(condition, operator))}
              />
            </div>
            {takes === "one" && (
              <Input
                label="Value"
                placeholder={placeholder}
                value={condition.value}
                onChange={(value) => set({ ...condition, value: value || undefined })}
              />
            )}
            {takes === "list" && (
              <ValuesInput
                label="Values"
                values={condition.values ?? []}
                onChange={(values) => set({ ...condition, values })}
              />
            )}
            {takes === "two" && (
              <div className="flex items-center gap-1.5 text-muted *:[input]:text-ink">
                <Input
                  label="From"
                  className={SHARE}
                  placeholder={placeholder}
                  value={low}
                  onChange={(next) => set({ ...condition, values: [next, high] })}
                />
                and
                <Input
                  label="To"
                  className={SHARE}
                  placeholder={placeholder}
                  value={high}
                  onChange={(next) => set({ ...condition, values: [low, next] })}
                />
              </div>
            )}
            {takes !== "none" && (isText || condition.ignore_case) && (
              <Checkbox
                checked={condition.ignore_case ?? false}
                onChange={(ignore_case) => set({ ...condition, ignore_case })}
              >
                <span className="font-normal text-muted">Ignore case</span>
              </Checkbox>
            )}
          </>
        );
      }}
    </Repeated>
  );
}
