/** Choosing what a widget shows, and which filters reach it. */

import { useQuery } from "@tanstack/react-query";
import { Gauge, Network, SquareTerminal } from "lucide-react";
import { useEffect } from "react";
import { fetchSaved, savedListQuery, savedQuery } from "@/api/saved";
import { ColumnPicker, type NamedColumn } from "@/components/ColumnPicker";
import { Finder } from "@/components/Finder";
import { Group, Repeated, SHARE } from "@/components/Form";
import { ErrorNotice } from "@/components/Notice";
import { Select } from "@/components/Select";
import { toastError } from "@/components/Toasts";
import { fitted, type MetricSet } from "@/features/metrics/chart";
import { Question, useDimensions } from "@/features/metrics/Question";
import { OPERATOR_OPTIONS } from "@/features/prep/Conditions";
import { savedQueriesQuery } from "@/features/workbench/saved";
import type { Parameter } from "@/features/workflows/model";
import { ParameterInput, titleOf } from "@/features/workflows/ParameterInputs";
import { publishedQuery } from "@/features/workflows/Runs";
import { useLatest } from "@/lib/hooks";
import type { Content, Source, SourceOf } from "./model";

interface FormProps<T extends Source["type"]> {
  source: SourceOf<T>;
  filters: Parameter[];
  /** `chart` and `title` are offered along with a new choice of rows. */
  onChange(source: Source, offered?: Pick<Content, "chart" | "title">): void;
}

const [DEFAULT, FIXED, NEW_FILTER] = ["=default", "=fixed", "=new"];

function Binding({ parameter, source, filters, onChange }: FormProps<"workflow"> & { parameter: Parameter }) {
  const { name } = parameter;
  const { [name]: fixed, ...otherFixed } = source.fixed ?? {};
  const { [name]: bound, ...otherFilters } = source.filters ?? {};
  const exists = filters.some((filter) => filter.name === name);
  const value = fixed !== undefined ? FIXED : bound === "" ? DEFAULT : (bound ?? (exists ? name : NEW_FILTER));
  const options = [
    ...(exists ? [] : [{ value: NEW_FILTER, label: "A new filter" }]),
    ...filters.map((filter) => ({ value: filter.name, label: `The filter ${titleOf(filter)}` })),
    { value: FIXED, label: "A fixed value" },
    { value: DEFAULT, label: "Its default" },
  ];
  const choose = (next: string) =>
    onChange({
      ...source,
      fixed: next === FIXED ? { ...otherFixed, [name]: parameter.default ?? "" } : otherFixed,
      filters: [FIXED, NEW_FILTER, name].includes(next)
        ? otherFilters
        : { ...otherFilters, [name]: next === DEFAULT ? "" : next },
    });
  return (
    <Group title={`${titleOf(parameter)} comes from`} hint={value === FIXED && "No viewer can change it."}>
      <Select label={`${titleOf(parameter)} comes from`} value={value} options={options} onChange={choose} />
      {value === FIXED && (
        <ParameterInput
          parameter={parameter}
          label={`Fixed value of ${titleOf(parameter)}`}
          value={fixed}
          onChange={(next) => onChange({ ...source, fixed: { ...otherFixed, [name]: next ?? "" } })}
        />
      )}
    </Group>
  );
}

export function WorkflowForm(props: FormProps<"workflow"> & { onWanted(parameters: Parameter[]): void }) {
  const { source, onChange } = props;
  const workflows = useQuery(savedListQuery("workflow"));
  const id = workflows.data?.find(({ name, published }) => name === source.workflow && published != null)?.id;
  const published = useQuery({ ...publishedQuery(id ?? 0), enabled: id !== undefined });
  const definition = published.data?.definition;
  const onWanted = useLatest(props.onWanted);
  useEffect(() => {
    onWanted.current(
      definition?.parameters?.filter(
        ({ name }) => source.filters?.[name] === undefined && source.fixed?.[name] === undefined,
      ) ?? [],
    );
    return () => onWanted.current([]);
  }, [definition, source.filters, source.fixed, onWanted]);
  const options = workflows.data?.flatMap(({ name, published }) =>
    published == null ? [] : { value: name, label: name, icon: Network, detail: `Version ${published}` },
  );
  return (
    <>
      <Group title="Workflow" hint={options?.length === 0 && "No workflow is published yet."}>
        <Finder
          label="Workflow"
          placeholder={source.workflow || "Find a published workflow"}
          options={options}
          error={workflows.error}
          value={source.workflow}
          onChange={(workflow) => workflow && onChange({ type: "workflow", workflow, query: "" }, {})}
        />
      </Group>
      {published.error && <ErrorNotice error={published.error} />}
      {definition && (
        <Group title="Query">
          <ColumnPicker
            label="Query"
            placeholder="Choose a query"
            columns={definition.queries}
            value={source.query}
            onChange={(query) => onChange({ ...source, query }, { title: query })}
          />
        </Group>
      )}
      {definition?.parameters?.map((parameter) => (
        <Binding key={parameter.name} {...props} parameter={parameter} />
      ))}
    </>
  );
}

export function SavedQueryForm({ source, onChange }: FormProps<"saved_query">) {
  const queries = useQuery(savedQueriesQuery);
  const key = ({ name, id }: { name: string; id: number }) => `${name}#${id}`;
  const find = (wanted: string | null) =>
    queries.data?.find((query) => key(query) === wanted) ?? queries.data?.find(({ name }) => name === wanted);
  const chosen = find(source.query);
  const choose = (wanted: string | null) => {
    const query = find(wanted);
    if (query) onChange({ ...source, query: key(query) }, { title: query.name, chart: query.chart });
  };
  return (
    <Group
      title="Saved query"
      hint={
        queries.data?.length === 0
          ? "Save one in the workbench first."
          : "It takes no filters. For those, use a workflow or a metric."
      }
    >
      <Finder
        label="Saved query"
        placeholder={source.query || "Find a saved query"}
        options={queries.data?.map((query) => ({
          value: key(query),
          label: query.name,
          icon: SquareTerminal,
          detail: query.owner ?? undefined,
        }))}
        error={queries.error}
        value={chosen ? key(chosen) : null}
        onChange={choose}
      />
    </Group>
  );
}

type MetricBinding = NonNullable<SourceOf<"metric">["filters"]>[number];

function usualBinding({ name, type }: Parameter, dimensions: NamedColumn[]): MetricBinding {
  const dated = type.startsWith("date");
  const dimension =
    dimensions.find((it) => it.name === name) ?? (dated ? dimensions.find((it) => it.type === "date") : undefined);
  return {
    filter: name,
    dimension: dimension?.name ?? "",
    operator: type === "multi_select" ? "in" : dated ? "at_least" : "equals",
  };
}

function MetricBindings({ source, filters, set, onChange }: FormProps<"metric"> & { set: MetricSet }) {
  const dimensions = useDimensions(set);
  const bindings = source.filters ?? [];
  const next = filters.find(({ name }) => !bindings.some(({ filter }) => filter === name)) ?? filters[0];
  if (!next) return <p className="text-sm text-faint">Add a filter to the dashboard, and it can narrow this widget.</p>;
  return (
    <Group title="The dashboard's filters">
      <Repeated
        boxed
        noun="filter"
        items={bindings}
        blank={() => usualBinding(next, dimensions)}
        onChange={(filters) => onChange({ ...source, filters })}
      >
        {(binding, put) => (
          <>
            <div className="flex gap-1.5">
              <ColumnPicker
                label="Dimension"
                placeholder="Dimension"
                className={SHARE}
                columns={dimensions}
                value={binding.dimension}
                onChange={(dimension) => put({ ...binding, dimension })}
              />
              <Select
                label="Operator"
                className={SHARE}
                value={binding.operator}
                options={OPERATOR_OPTIONS.filter(({ takes }) => takes === "one" || takes === "list")}
                onChange={(operator) => put({ ...binding, operator })}
              />
            </div>
            <Select
              inlineLabel
              label="The filter"
              value={binding.filter}
              options={filters.map((filter) => ({ value: filter.name, label: titleOf(filter) }))}
              onChange={(filter) => put({ ...binding, filter })}
            />
          </>
        )}
      </Repeated>
    </Group>
  );
}

export function MetricForm(props: FormProps<"metric">) {
  const { source, filters, onChange } = props;
  const sets = useQuery(savedListQuery("metrics"));
  const idOf = (wanted: string | null) => sets.data?.find(({ name }) => name === wanted)?.id;
  const id = idOf(source.metrics);
  const saved = useQuery({ ...savedQuery("metrics", id ?? 0), enabled: id !== undefined });
  const set = saved.data?.definition;
  async function choose(name: string | null) {
    const id = idOf(name);
    if (id === undefined) return;
    const { definition } = await fetchSaved("metrics", id);
    const dimensions = definition.dimensions ?? [];
    const bindings = filters.map((filter) => usualBinding(filter, dimensions)).filter(({ dimension }) => dimension);
    onChange(
      { type: "metric", metrics: definition.name, query: fitted({ measures: [] }, definition), filters: bindings },
      {},
    );
  }
  return (
    <>
      <Group title="Metrics" hint={sets.data?.length === 0 && "Define some under Data Catalog, Metrics."}>
        <Finder
          label="Metrics"
          placeholder={source.metrics || "Find a set of metrics"}
          options={sets.data?.map(({ name }) => ({ value: name, label: name, icon: Gauge }))}
          error={sets.error}
          value={source.metrics}
          onChange={(name) => void choose(name).catch(toastError)}
        />
      </Group>
      {saved.error && <ErrorNotice error={saved.error} />}
      {set && (
        <>
          <Question set={set} query={source.query} onChange={(query) => onChange({ ...source, query })} />
          <MetricBindings {...props} set={set} />
        </>
      )}
    </>
  );
}
