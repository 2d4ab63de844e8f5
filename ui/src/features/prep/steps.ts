/** How each kind of step is named, drawn, begun and put in words. */

import {
  ArrowDownUp,
  Columns3,
  CopyMinus,
  Eraser,
  FlipHorizontal2,
  Funnel,
  ListPlus,
  type LucideIcon,
  Merge,
  Replace,
  Scissors,
  Shapes,
  Sigma,
  SquareFunction,
  TableProperties,
  TextCursorInput,
} from "lucide-react";
import type { Schemas } from "@/api/saved";
import { COLUMN_TYPES } from "@/components/columnTypes";
import { plural } from "@/lib/format";
import { describeCondition } from "./Conditions";

export type Flow = Schemas["Flow"];
export type Step = Schemas["FlowStep"];
export type Check = Schemas["FlowCheck"];
export type StepType = Step["type"];
export type StepOf<T extends StepType> = Extract<Step, { type: T }>;

/** A step's number, where 0 is the base, or one of the two ends that every flow has. */
export type Selection = number | "checks" | "output";

interface StepKind<T extends StepType> {
  label: string;
  icon: LucideIcon;
  purpose: string;
  blank: StepOf<T>;
  describe(step: StepOf<T>): string;
}

const listed = (names: string[] | undefined) => names?.filter(Boolean).join(", ") ?? "";

export const STEPS: { [T in StepType]: StepKind<T> } = {
  join: {
    label: "Join",
    icon: Merge,
    purpose: "Bring in the columns of another table",
    blank: { type: "join", table: "", how: "left", on: [] },
    describe: ({ how, on }) => (on[0]?.left ? `${how} on ${listed(on.map(({ left }) => left))}` : ""),
  },
  append: {
    label: "Append",
    icon: ListPlus,
    purpose: "Add the rows of another table, matching columns by name",
    blank: { type: "append", table: "", rows: "all" },
    describe: ({ table, rows }) => table && (rows === "distinct" ? "distinct rows" : "all rows"),
  },
  filter: {
    label: "Filter",
    icon: Funnel,
    purpose: "Keep the rows that meet conditions",
    blank: { type: "filter", combine: "and", conditions: [{ column: "", operator: "equals" }] },
    describe: ({ conditions, combine = "and" }) =>
      listed([
        conditions
          .filter(({ column }) => column)
          .map(describeCondition)
          .join(` ${combine} `),
      ]),
  },
  calc: {
    label: "Calculate",
    icon: SquareFunction,
    purpose: "Make a column from a formula",
    blank: { type: "calc", name: "", expression: "" },
    describe: ({ name, expression }) => name && `${name} = ${expression}`,
  },
  aggregate: {
    label: "Aggregate",
    icon: Sigma,
    purpose: "Group rows, and total or count each group",
    blank: { type: "aggregate", group_by: [], measures: [] },
    describe: ({ group_by, measures }) =>
      group_by?.length ? `by ${listed(group_by)}` : listed(measures?.map(({ name }) => name)),
  },
  sort: {
    label: "Sort",
    icon: ArrowDownUp,
    purpose: "Order the rows, with NULLs last",
    blank: { type: "sort", by: [{ column: "" }] },
    describe: ({ by }) => listed(by.map(({ column, descending }) => column && `${column} ${descending ? "↓" : "↑"}`)),
  },
  select: {
    label: "Select",
    icon: Columns3,
    purpose: "Keep only some columns, in the order that you choose them",
    blank: { type: "select", columns: [] },
    describe: ({ columns }) => listed(columns),
  },
  drop: {
    label: "Drop",
    icon: Eraser,
    purpose: "Remove some columns",
    blank: { type: "drop", columns: [] },
    describe: ({ columns }) => listed(columns),
  },
  rename: {
    label: "Rename",
    icon: TextCursorInput,
    purpose: "Give columns other names",
    blank: { type: "rename", columns: [{ from: "", to: "" }] },
    describe: ({ columns }) => listed(columns.map(({ from, to }) => from && `${from} → ${to}`)),
  },
  change_type: {
    label: "Change type",
    icon: Shapes,
    purpose: "Read a column as another type",
    blank: { type: "change_type", column: "", column_type: "text" },
    describe: ({ column, column_type }) => column && `${column} as ${COLUMN_TYPES[column_type].label.toLowerCase()}`,
  },
  replace: {
    label: "Replace",
    icon: Replace,
    purpose: "Swap values, or parts of them",
    blank: { type: "replace", column: "", mode: "whole", find: "", with: "" },
    describe: ({ column, find }) => column && `${find ?? "NULL"} in ${column}`,
  },
  split: {
    label: "Split",
    icon: Scissors,
    purpose: "Cut a column into several at a delimiter",
    blank: { type: "split", column: "", delimiter: ",", into: ["part_1", "part_2"] },
    describe: ({ column, into }) => column && `${column} into ${plural(into.length, "part")}`,
  },
  dedupe: {
    label: "Dedupe",
    icon: CopyMinus,
    purpose: "Keep one row of each set of duplicates",
    blank: { type: "dedupe", columns: [] },
    describe: ({ columns }) => `by ${listed(columns) || "whole rows"}`,
  },
  pivot: {
    label: "Pivot",
    icon: TableProperties,
    purpose: "Turn the values of a column into columns",
    blank: { type: "pivot", group_by: [], on: "", function: "count_rows" },
    describe: ({ on }) => on && `on ${on}`,
  },
  unpivot: {
    label: "Unpivot",
    icon: FlipHorizontal2,
    purpose: "Turn columns into rows of a name and a value",
    blank: { type: "unpivot", columns: [], names_to: "name", values_to: "value" },
    describe: ({ columns }) => listed(columns),
  },
};

export const STEP_TYPES = Object.keys(STEPS) as StepType[];

/** Empty until the step has been given something to do. */
export const describeStep = (step: Step) => (STEPS[step.type] as StepKind<StepType>).describe(step);

export const tableOf = (step: Step) => ("table" in step ? step.table : undefined);

export const FUNCTIONS: { value: Schemas["AggregateFunction"]; label: string }[] = [
  { value: "sum", label: "Sum" },
  { value: "average", label: "Average" },
  { value: "count_rows", label: "Count rows" },
  { value: "count_distinct", label: "Count distinct" },
  { value: "minimum", label: "Minimum" },
  { value: "maximum", label: "Maximum" },
];

/** The types under which the palette's items are dragged. */
export const DRAGGED = { table: "application/x-tarn-table", step: "application/x-tarn-step" };
