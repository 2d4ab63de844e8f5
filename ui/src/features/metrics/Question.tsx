/** The controls that put a question to a set of metrics, and choose how its answer is drawn. */

import { KIND_LOOKS } from "@/charts/ChartSettings";
import { type ChartSpec, GRAINS } from "@/charts/spec";
import { ColumnsPicker } from "@/components/ColumnPicker";
import { Checkbox } from "@/components/Field";
import { Group, Input, SHARE } from "@/components/Form";
import { Select } from "@/components/Select";
import { useTable } from "@/components/TablePicker";
import { Conditions } from "@/features/prep/Conditions";
import { SortKeys } from "@/features/prep/StepForms";
import { fitted, type MetricQuery, type MetricSet, type MetricShape, metricKinds, metricSpec } from "./chart";

const NO_TIME = "";
const GRAIN_OPTIONS = GRAINS.map((value) => ({ value, label: `By ${value}` }));

/** A dimension has its column's type. That of an expression is not known here. */
export function useDimensions({ table, dimensions = [] }: MetricSet) {
  const columns = useTable(table)?.columns;
  return dimensions.map(({ name, description, expression }) => ({
    name,
    description,
    type: columns?.find((column) => column.name === (expression ?? name))?.type,
  }));
}

export function Question({
  set,
  query,
  onChange,
}: {
  set: MetricSet;
  query: MetricQuery;
  onChange(query: MetricQuery): void;
}) {
  const dimensions = useDimensions(set);
  const edit = (change: Partial<MetricQuery>) => onChange(fitted({ ...query, ...change }, set));
  const { time } = query;
  const times = dimensions
    .filter(({ type }) => type === "date" || type === undefined)
    .map(({ name }) => ({ value: name, label: name }));
  const shown = [...(time ? [time.dimension] : []), ...(query.dimensions ?? []), ...query.measures].map((name) => ({
    name,
  }));
  return (
    <>
      <Group title="Measures">
        <ColumnsPicker
          label="Measures"
          columns={set.measures ?? []}
          value={query.measures}
          onChange={(measures) => edit({ measures })}
        />
      </Group>
      <Group title="Over time">
        <div className="flex gap-1.5">
          <Select
            label="Over time"
            className={SHARE}
            value={time?.dimension ?? NO_TIME}
            options={[{ value: NO_TIME, label: "All time" }, ...times]}
            onChange={(dimension) =>
              edit({ time: dimension ? { dimension, grain: time?.grain ?? "month" } : undefined })
            }
          />
          {time && (
            <Select
              label="Grain"
              className="w-28"
              value={time.grain}
              options={GRAIN_OPTIONS}
              onChange={(grain) => edit({ time: { ...time, grain } })}
            />
          )}
        </div>
      </Group>
      <Group title="By">
        <ColumnsPicker
          label="By"
          placeholder="No dimension"
          columns={dimensions.filter(({ name }) => name !== time?.dimension)}
          value={query.dimensions}
          onChange={(dimensions) => edit({ dimensions })}
        />
      </Group>
      <Group title="Only">
        {!!set.filters?.length && (
          <ColumnsPicker
            label="Named filters"
            placeholder="No named filter"
            columns={set.filters}
            value={query.filters}
            onChange={(filters) => edit({ filters })}
          />
        )}
        <Conditions
          conditions={query.conditions ?? []}
          columns={dimensions}
          onChange={(conditions) => edit({ conditions })}
        />
      </Group>
      <Group title="Order">
        <SortKeys columns={shown} value={query.order} onChange={(order) => edit({ order })} />
        <Input
          label="Keep the first"
          placeholder="Keep the first… (all rows)"
          inputMode="numeric"
          value={query.top?.toString()}
          onChange={(text) => edit({ top: Number(text.replace(/\D/g, "").slice(0, 7)) || undefined })}
        />
      </Group>
    </>
  );
}

/** Without the rows that are still being filled in. */
export function complete(query: MetricQuery): MetricQuery {
  return {
    ...query,
    conditions: query.conditions?.filter(({ column }) => column),
    order: query.order?.filter(({ column }) => column),
  };
}

export function MetricChartSettings({
  shape,
  spec,
  onChange,
}: {
  shape: MetricShape;
  spec: ChartSpec;
  onChange(spec: ChartSpec): void;
}) {
  const stacks = (spec.kind === "bar" || spec.kind === "area") && metricSpec(shape, { ...spec, stacked: true }).stacked;
  return (
    <>
      <Select
        label="Chart kind"
        className="w-40"
        value={spec.kind}
        options={metricKinds(shape).map((value) => ({ value, ...KIND_LOOKS[value] }))}
        onChange={(kind) => onChange(metricSpec(shape, { ...spec, kind }))}
      />
      {stacks && (
        <Checkbox
          checked={spec.stacked ?? false}
          onChange={(stacked) => onChange(metricSpec(shape, { ...spec, stacked }))}
        >
          Stacked
        </Checkbox>
      )}
    </>
  );
}
