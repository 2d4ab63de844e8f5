/** The controls that edit a chart's settings. They offer only what the columns' types allow. */

import {
  ChartArea,
  ChartColumn,
  ChartLine,
  ChartPie,
  ChartScatter,
  Earth,
  Hash,
  type LucideIcon,
  Plus,
  Table2,
  TableProperties,
  X,
} from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "@/components/Button";
import { COLUMN_TYPES } from "@/components/columnTypes";
import { Checkbox } from "@/components/Field";
import { type Option, Select } from "@/components/Select";
import {
  AGGREGATES,
  aggregatesOf,
  type ChartSpec,
  COUNT_ROWS,
  type Field,
  GRAINS,
  isAdditive,
  isContinuous,
  isDated,
  isPoints,
  KINDS,
  type Kind,
  type Measure,
} from "./spec";
import { grainFor, measureOf, type Sample, suggestSpec } from "./suggest";

export const KIND_LOOKS: Record<Kind, { label: string; icon: LucideIcon }> = {
  bar: { label: "Bar", icon: ChartColumn },
  line: { label: "Line", icon: ChartLine },
  area: { label: "Area", icon: ChartArea },
  scatter: { label: "Scatter", icon: ChartScatter },
  pie: { label: "Pie", icon: ChartPie },
  number: { label: "Single number", icon: Hash },
  table: { label: "Table", icon: Table2 },
  pivot: { label: "Pivot table", icon: TableProperties },
  map: { label: "Map", icon: Earth },
};
const ORDERS = [
  { value: "value", label: "Largest first" },
  { value: "label", label: "By label" },
  { value: "result", label: "As in the result" },
] as const;
const PLACES = [
  { value: "country", label: "Countries" },
  { value: "us_state", label: "US states" },
  { value: "points", label: "Points" },
] as const;
const PERIODS = [
  { value: "exact" as const, label: "Each value" },
  ...GRAINS.map((value) => ({ value, label: `By ${value}` })),
];
const NONE = -1;
const MOST_MEASURES = 6;
const GROUPED: Kind[] = ["bar", "line", "area", "pie", "pivot"];

interface SettingsProps {
  spec: ChartSpec;
  sample: Sample;
  suggested: Kind[];
  onChange(spec: ChartSpec): void;
}

function Group({ title, action, children }: { title: string; action?: ReactNode; children: ReactNode }) {
  return (
    <div className="flex flex-col gap-1">
      <div className="flex h-5 items-center justify-between text-sm font-medium text-muted">
        {title}
        {action}
      </div>
      {children}
    </div>
  );
}

interface FieldSelectProps {
  label: string;
  fields: Field[];
  value: string | null | undefined;
  /** What choosing no column is called, where that is allowed. */
  none?: string;
  onChange(field: Field | undefined): void;
}

function FieldSelect({ label, fields, value, none, onChange }: FieldSelectProps) {
  const options: Option<number>[] = fields.map(({ at, name, type }) => ({
    value: at,
    label: name,
    icon: COLUMN_TYPES[type].icon,
  }));
  return (
    <Select
      label={label}
      className="w-full"
      placeholder="Choose a column"
      value={fields.find(({ name }) => name === value)?.at ?? (none ? NONE : null)}
      options={none ? [{ value: NONE, label: none }, ...options] : options}
      onChange={(chosen) => onChange(fields.find(({ at }) => at === chosen))}
    />
  );
}

function Measures({ spec, sample: { fields }, onChange }: SettingsProps) {
  const { kind, measures } = spec;
  const set = (next: Measure[]) => onChange({ ...spec, measures: next });
  const unused = fields.find(
    (field) => aggregatesOf(field).includes("sum") && !measures.some(({ column }) => column === field.name),
  );
  const add = kind !== "pie" && kind !== "map" && measures.length < MOST_MEASURES && (
    <IconButton
      small
      icon={Plus}
      label="Add a value"
      onClick={() => set([...measures, unused ? measureOf(unused) : COUNT_ROWS])}
    />
  );
  return (
    <Group title="Values" action={add}>
      {measures.map((measure, at) => {
        const field = fields.find(({ name }) => name === measure.column);
        const suffix = at > 0 ? ` ${at + 1}` : "";
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: values have no identity but their place
          <div key={at} className="flex flex-col gap-1 not-last:mb-1.5">
            <div className="flex items-center gap-1">
              <FieldSelect
                label={`Value${suffix}`}
                fields={fields}
                none="Count of rows"
                value={measure.column}
                onChange={(next) => set(measures.with(at, next ? measureOf(next) : COUNT_ROWS))}
              />
              {measures.length > 1 && (
                <IconButton
                  small
                  icon={X}
                  label={`Remove value ${at + 1}`}
                  onClick={() => set(measures.toSpliced(at, 1))}
                />
              )}
            </div>
            {field && (
              <Select
                label={`Summary${suffix}`}
                value={measure.aggregate}
                options={aggregatesOf(field).map((value) => ({ value, label: AGGREGATES[value] }))}
                onChange={(aggregate) => set(measures.with(at, { ...measure, aggregate }))}
              />
            )}
          </div>
        );
      })}
    </Group>
  );
}

function Axes({ spec, sample: { fields }, onChange }: SettingsProps) {
  const titles = spec.kind === "map" ? ["Longitude", "Latitude"] : ["X axis", "Y axis"];
  return titles.map((title, at) => {
    const offered = fields.filter((field) => isContinuous(field) && (field.numeric || title === "X axis"));
    const choose = (field: Field | undefined) =>
      field &&
      onChange({ ...spec, by: [0, 1].map((place) => (place === at ? undefined : spec.by[place]) ?? field.name) });
    return (
      <Group key={title} title={title}>
        <FieldSelect label={title} fields={offered} value={spec.by[at]} onChange={choose} />
      </Group>
    );
  });
}

function Grouping({ spec, sample, onChange }: SettingsProps) {
  const { kind, by } = spec;
  const title = kind === "map" ? "Place" : kind === "pivot" ? "Rows" : "Group by";
  const named = (names: string[]) => names.flatMap((name) => sample.fields.find((field) => field.name === name) ?? []);
  const set = (next: string[]) => onChange({ ...spec, by: next, grain: grainFor(named(next).find(isDated), sample) });
  const slots = kind === "pivot" ? Math.min(by.length + 1, 4) : 1;
  const [first] = named(by);
  const continuous = first !== undefined && isContinuous(first);
  const usualOrder = kind === "pivot" || continuous ? "label" : kind === "bar" ? "value" : "result";
  return (
    <Group title={title}>
      {Array.from({ length: slots }, (_, at) => at).map((at) => (
        <FieldSelect
          key={at}
          label={at > 0 ? `Then by ${at}` : title}
          fields={sample.fields}
          none={at === 0 ? undefined : at < by.length ? "Nothing" : "Then by…"}
          value={by[at]}
          onChange={(field) => set(field ? by.toSpliced(at, 1, field.name) : by.toSpliced(at, 1))}
        />
      ))}
      {kind !== "map" && named(by).some(isDated) && (
        <Select
          label="Period"
          value={spec.grain ?? "exact"}
          options={PERIODS}
          onChange={(grain) => onChange({ ...spec, grain: grain === "exact" ? undefined : grain })}
        />
      )}
      {(kind === "bar" || kind === "pivot" || ((kind === "line" || kind === "area") && !continuous)) && (
        <Select
          label="Order"
          value={spec.order ?? usualOrder}
          options={ORDERS}
          onChange={(order) => onChange({ ...spec, order })}
        />
      )}
    </Group>
  );
}

/** Keeps the user's columns where the new kind has a use for them. */
function asKind(kind: Kind, spec: ChartSpec, sample: Sample): ChartSpec {
  if (!GROUPED.includes(kind) || !GROUPED.includes(spec.kind)) return suggestSpec(kind, sample);
  const by = spec.by.slice(0, kind === "pivot" ? undefined : 1);
  if (kind === "pie") return { kind, by, grain: spec.grain, measures: spec.measures.slice(0, 1) };
  if (kind === "pivot" && spec.series === undefined) {
    const { by: rows, series } = suggestSpec(kind, sample);
    return { ...spec, kind, series: series && [series, ...rows].find((name) => !by.includes(name)) };
  }
  return { ...spec, kind, by, stacked: spec.stacked ?? (kind === "area" || undefined) };
}

export function ChartSettings(props: SettingsProps) {
  const { spec, sample, suggested, onChange } = props;
  const { kind, measures } = spec;
  const points = isPoints(spec);
  const kinds = KINDS.map((value) => ({
    value,
    ...KIND_LOOKS[value],
    detail: suggested.includes(value) ? "Suggested" : "",
  }));
  const splits = points || (GROUPED.includes(kind) && kind !== "pie");
  const splitTitle = kind === "pivot" ? "Columns" : kind === "map" ? "Label" : "Colour by";
  const stacks = (kind === "bar" || kind === "area") && (spec.series !== undefined || measures.length > 1);
  return (
    <section
      aria-label="Chart settings"
      className="flex w-52 shrink-0 flex-col gap-2.5 overflow-y-auto border-r p-3 *:shrink-0"
    >
      <Select
        label="Chart kind"
        value={kind}
        options={kinds}
        onChange={(next) => onChange(asKind(next, spec, sample))}
      />
      {kind === "map" && (
        <Select
          label="Map of"
          value={spec.places ?? "country"}
          options={PLACES}
          onChange={(places) => onChange(suggestSpec("map", sample, places))}
        />
      )}
      {points ? <Axes {...props} /> : kind !== "number" && kind !== "table" && <Grouping {...props} />}
      {!points && kind !== "table" && <Measures {...props} />}
      {splits && (
        <Group title={splitTitle}>
          <FieldSelect
            label={splitTitle}
            fields={sample.fields}
            none="Nothing"
            value={spec.series}
            onChange={(field) => onChange({ ...spec, series: field?.name })}
          />
        </Group>
      )}
      {stacks && measures.every(isAdditive) && (
        <Checkbox
          checked={spec.stacked ?? false}
          onChange={(stacked) => onChange({ ...spec, stacked: stacked || undefined })}
        >
          Stacked
        </Checkbox>
      )}
    </section>
  );
}
