/** The form of a set of metrics: its table, and its measures, dimensions and filters. */

import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/saved";
import type { ColumnType } from "@/api/types";
import { ColumnPicker, ColumnsPicker } from "@/components/ColumnPicker";
import { COLUMN_TYPE_OPTIONS } from "@/components/columnTypes";
import { Group, Input, LabelledInput, Repeated, SHARE } from "@/components/Form";
import { Select } from "@/components/Select";
import { TablePicker, useTable } from "@/components/TablePicker";
import { FormulaField } from "@/editor/SqlParts";
import { FUNCTIONS } from "@/features/prep/steps";
import type { Draft } from "@/features/saved/draft";

type Measure = Schemas["MetricMeasure"];

const HOWS = [...FUNCTIONS, { value: "ratio" as const, label: "Ratio" }];
const FORMATS = [
  { value: "auto" as const, label: "Usual format" },
  ...COLUMN_TYPE_OPTIONS.filter(({ value }) => ["integer", "decimal", "currency", "percent"].includes(value)),
];
const NAME = "w-44 shrink-0 font-mono font-medium";

function Part({ title, purpose, children }: { title: string; purpose: string; children: ReactNode }) {
  return (
    <section aria-label={title} className="grid grid-cols-[13rem_minmax(0,1fr)] gap-6 border-b p-4 last:border-0">
      <div>
        <h2 className="font-semibold">{title}</h2>
        <p className="text-sm text-muted">{purpose}</p>
      </div>
      <div className="flex max-w-4xl flex-col gap-2">{children}</div>
    </section>
  );
}

function Description<T extends { description?: string }>({ item, set }: { item: T; set(item: T): void }) {
  return (
    <Input
      label="Description"
      placeholder="What it means"
      className={SHARE}
      value={item.description}
      onChange={(text) => set({ ...item, description: text || undefined })}
    />
  );
}

export function Define({ draft: { definition, editable, change } }: { draft: Draft<"metrics"> }) {
  const { table, measures = [], dimensions = [], filters = [] } = definition;
  const columns = useTable(table)?.columns;
  const unused = columns?.filter(
    ({ name, type }) =>
      ["category", "date", "boolean", "location"].includes(type) && !dimensions.some((it) => it.name === name),
  );
  const withHow = (
    { name, description, column_type, of, filters }: Measure,
    how: (typeof HOWS)[number]["value"],
  ): Measure =>
    how === "ratio"
      ? { name, description, column_type, filters }
      : { name, description, column_type, filters, function: how, of: how === "count_rows" ? undefined : of };
  return (
    <div className="min-h-0 grow overflow-y-auto">
      <fieldset disabled={!editable} className="min-w-0 disabled:pointer-events-none">
        <Part title="Table" purpose="Readers see only the rows and columns of it that are shared with them.">
          <div className="grid grid-cols-[16rem_1fr] gap-3">
            <Group title="Table">
              <TablePicker
                label="Table"
                value={table}
                onChange={(table) =>
                  change(({ name }) => ({ table, name: name || `${table.split(".").at(-1)}_metrics` }))
                }
              />
            </Group>
            <LabelledInput
              label="What these metrics are for"
              value={definition.description}
              onChange={(text) => change({ description: text || undefined })}
            />
          </div>
        </Part>
        <Part
          title="Measures"
          purpose="The numbers. Ratios and distinct counts are computed afresh at every grain, never added up."
        >
          <Repeated<Measure>
            boxed
            noun="measure"
            items={measures}
            blank={() => ({ name: "", function: "sum" })}
            onChange={(measures) => change({ measures })}
          >
            {(measure, set, at) => (
              <>
                <div className="flex items-start gap-1.5">
                  <Input
                    label="Name"
                    placeholder="revenue"
                    className={NAME}
                    value={measure.name}
                    onChange={(name) => set({ ...measure, name })}
                  />
                  <Select
                    label="Function"
                    className="w-36 shrink-0"
                    value={measure.function ?? "ratio"}
                    options={HOWS}
                    onChange={(how) => set(withHow(measure, how))}
                  />
                  {!measure.function ? (
                    <>
                      <ColumnPicker
                        label="Numerator"
                        placeholder="An earlier measure"
                        className={SHARE}
                        columns={measures.slice(0, at)}
                        value={measure.numerator}
                        onChange={(numerator) => set({ ...measure, numerator })}
                      />
                      <span className="py-1 text-muted">÷</span>
                      <ColumnPicker
                        label="Denominator"
                        placeholder="An earlier measure"
                        className={SHARE}
                        columns={measures.slice(0, at)}
                        value={measure.denominator}
                        onChange={(denominator) => set({ ...measure, denominator })}
                      />
                    </>
                  ) : (
                    measure.function !== "count_rows" && (
                      <div className={SHARE}>
                        <FormulaField
                          label="Of"
                          placeholder="A column, or an expression"
                          columns={columns}
                          value={measure.of}
                          onChange={(of) => set({ ...measure, of })}
                        />
                      </div>
                    )
                  )}
                </div>
                <div className="flex gap-1.5">
                  <Description item={measure} set={set} />
                  {filters.length > 0 && (
                    <ColumnsPicker
                      label="Counts only"
                      placeholder="All rows"
                      className="w-40"
                      columns={filters}
                      value={measure.filters}
                      onChange={(filters) => set({ ...measure, filters })}
                    />
                  )}
                  <Select<ColumnType | "auto">
                    label="Format"
                    className="w-36"
                    value={measure.column_type ?? "auto"}
                    options={FORMATS}
                    onChange={(type) => set({ ...measure, column_type: type === "auto" ? undefined : type })}
                  />
                </div>
              </>
            )}
          </Repeated>
        </Part>
        <Part title="Dimensions" purpose="What measures are broken down by. A date can be cut to any period.">
          <Repeated<Schemas["MetricDimension"]>
            noun="dimension"
            items={dimensions}
            blank={() => ({ name: "" })}
            onChange={(dimensions) => change({ dimensions })}
          >
            {(dimension, set) => (
              <>
                <Input
                  label="Name"
                  placeholder="region"
                  className={NAME}
                  value={dimension.name}
                  onChange={(name) => set({ ...dimension, name })}
                />
                <div className={SHARE}>
                  <FormulaField
                    label="Expression"
                    placeholder="The column of that name"
                    columns={columns}
                    value={dimension.expression}
                    onChange={(text) => set({ ...dimension, expression: text || undefined })}
                  />
                </div>
                <Description item={dimension} set={set} />
              </>
            )}
          </Repeated>
          {editable && !!unused?.length && (
            <div className="flex flex-wrap gap-1">
              {unused.slice(0, 12).map(({ name }) => (
                <button
                  key={name}
                  type="button"
                  aria-label={`Add the dimension ${name}`}
                  className="flex h-6 items-center gap-1 rounded-full border border-dashed border-line-strong pr-2.5 pl-1.5 text-sm text-muted hover:border-accent hover:text-accent"
                  onClick={() => change({ dimensions: [...dimensions, { name }] })}
                >
                  <Plus /> {name}
                </button>
              ))}
            </div>
          )}
        </Part>
        <Part
          title="Filters"
          purpose="Conditions with a name, such as active_customer, for measures and questions to reuse."
        >
          <Repeated<Schemas["MetricFilter"]>
            noun="filter"
            items={filters}
            blank={() => ({ name: "", condition: "" })}
            onChange={(filters) => change({ filters })}
          >
            {(filter, set) => (
              <>
                <Input
                  label="Name"
                  placeholder="active_customer"
                  className={NAME}
                  value={filter.name}
                  onChange={(name) => set({ ...filter, name })}
                />
                <div className={SHARE}>
                  <FormulaField
                    label="Condition"
                    placeholder="status = 'active'"
                    columns={columns}
                    value={filter.condition}
                    onChange={(condition) => set({ ...filter, condition })}
                  />
                </div>
                <Description item={filter} set={set} />
              </>
            )}
          </Repeated>
        </Part>
      </fieldset>
    </div>
  );
}
