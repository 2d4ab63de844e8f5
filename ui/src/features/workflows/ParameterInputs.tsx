/** The controls that give parameters their values, in a workflow and as a dashboard's filters. */

import { useQuery } from "@tanstack/react-query";
import { Calendar, Lock, X } from "lucide-react";
import { type ReactNode, useId, useRef } from "react";
import { api, DATA, ok } from "@/api/client";
import { IconButton } from "@/components/Button";
import { Finder } from "@/components/Finder";
import { SettledInput, ValuesInput } from "@/components/Form";
import { MultiSelect, Select } from "@/components/Select";
import { quoteName } from "@/lib/sql";
import type { Arguments, Parameter } from "./model";
import { relativeInWords } from "./relative";

type Value = Arguments[string];

/** Fetches the options of a parameter that takes them from a column. */
export interface OptionSource {
  key: unknown;
  fetch(parameter: Parameter, signal: AbortSignal): Promise<{ values: string[]; truncated: boolean }>;
}

const MOST_OPTIONS = 1000;
const SEARCH_FROM = 25;
const RELATIVE = [
  "today",
  "today-7d",
  "today-30d",
  "today-90d",
  "start_of_week",
  "start_of_month",
  "start_of_quarter",
  "start_of_year",
];

/** With the user's own rights. */
const OWN_OPTIONS: OptionSource = {
  key: "own",
  async fetch({ options_from: from }, signal) {
    const [column, table] = [quoteName(from?.column ?? ""), from?.table.split(".").map(quoteName).join(".")];
    const sql = `SELECT ${column}::VARCHAR AS "option value" FROM ${table} WHERE ${column} IS NOT NULL GROUP BY ${column} ORDER BY ${column}`;
    const { rows, truncated } = (await ok(api.POST("/query", { body: { sql, limit: MOST_OPTIONS }, signal }))) as {
      rows: unknown[][];
      truncated: boolean;
    };
    return { values: rows.map(([value]) => String(value)), truncated };
  },
};

export const titleOf = ({ label, name }: Parameter) => label || name;
const listOf = (value: Value | null | undefined) => [value ?? []].flat().filter((text) => text !== "");

interface InputProps {
  parameter: Parameter;
  label: string;
  /** Without one, the default applies. */
  value: Value | null | undefined;
  source?: OptionSource;
  onChange(value: Value | undefined): void;
}

function Choice({ parameter, label, value, source = OWN_OPTIONS, onChange }: InputProps) {
  const fetched = useQuery({
    queryKey: [DATA, "options", source.key, parameter.name, parameter.options_from],
    queryFn: ({ signal }) => source.fetch(parameter, signal),
    enabled: !!parameter.options_from?.column,
    staleTime: 60_000,
  });
  const chosen = listOf(value ?? parameter.default);
  const offered =
    (parameter.type === "boolean"
      ? ["true", "false"]
      : parameter.options_from
        ? fetched.data?.values
        : parameter.options) ?? [];
  const options = [...new Set([...offered, ...chosen])].filter(Boolean).map((value) => ({ value, label: value }));
  const many = parameter.type === "multi_select";
  const className = "w-full";
  // Where the list is not whole, any value can be typed.
  if (fetched.isError || fetched.data?.truncated) {
    return (
      <>
        <ValuesInput
          label={label}
          className={className}
          values={chosen}
          suggestions={offered}
          onChange={(values) => onChange(many ? values : values.at(-1))}
        />
        {fetched.error && (
          <p role="alert" title={fetched.error.message} className="truncate text-sm text-danger">
            Couldn't load the options
          </p>
        )}
      </>
    );
  }
  const placeholder = fetched.isLoading ? "Loading…" : parameter.required ? "Choose" : many ? "All" : "No value";
  const common = { label, className, options, placeholder };
  if (many) return <MultiSelect {...common} value={chosen} onChange={onChange} />;
  const Picker = options.length < SEARCH_FROM ? Select<string> : Finder;
  return (
    <Picker {...common} value={chosen[0] ?? null} onChange={(next: string | null) => onChange(next ?? undefined)} />
  );
}

function Moment({ parameter, label, value, onChange }: InputProps) {
  const list = useId();
  const picker = useRef<HTMLInputElement>(null);
  const dated = parameter.type === "date";
  const text = listOf(value ?? parameter.default)[0] ?? "";
  return (
    <div className="relative">
      <SettledInput
        label={label}
        list={list}
        className="peer w-full pr-7 [&::-webkit-calendar-picker-indicator]:hidden!"
        placeholder={dated ? "YYYY-MM-DD" : "YYYY-MM-DD hh:mm"}
        value={text}
        onChange={(next) => onChange(next.trim() || undefined)}
      />
      {relativeInWords(text) && (
        <span
          aria-hidden="true"
          className="pointer-events-none absolute inset-y-1 right-7 left-2.25 truncate bg-surface peer-focus:hidden"
        >
          {relativeInWords(text)}
        </span>
      )}
      <datalist id={list}>
        {(dated ? RELATIVE : ["now", "now-1h", "now-24h", ...RELATIVE]).map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
      <input
        ref={picker}
        type={dated ? "date" : "datetime-local"}
        aria-hidden="true"
        tabIndex={-1}
        className="pointer-events-none absolute inset-0 w-full opacity-0"
        value={(dated ? /^\d{4}-\d\d-\d\d$/ : /^\d{4}-\d\d-\d\d \d\d:\d\d$/).test(text) ? text.replace(" ", "T") : ""}
        onChange={(event) => onChange(event.target.value.replace("T", " ") || undefined)}
      />
      <IconButton
        small
        icon={Calendar}
        label={`Pick ${label} from a calendar`}
        className="absolute top-1 right-1"
        onClick={() => picker.current?.showPicker()}
      />
    </div>
  );
}

export function ParameterInput(props: InputProps) {
  const { parameter, label, value, onChange } = props;
  const { type } = parameter;
  if (type === "dropdown" || type === "multi_select" || type === "boolean") return <Choice {...props} />;
  if (type === "date" || type === "datetime") return <Moment {...props} />;
  return (
    <SettledInput
      label={label}
      className="w-full"
      inputMode={type === "text" ? undefined : "decimal"}
      placeholder={parameter.required ? "Required" : "No value"}
      value={listOf(value ?? parameter.default)[0]}
      onChange={(next) => onChange(next || undefined)}
    />
  );
}

interface ParameterInputsProps {
  parameters: Parameter[];
  values: Arguments;
  source?: OptionSource;
  /** Stands beside a parameter's title. */
  aside?(parameter: Parameter, at: number): ReactNode;
  onChange(values: Arguments): void;
}

export function ParameterInputs({ parameters, values, source, aside, onChange }: ParameterInputsProps) {
  return parameters.map((parameter, at) => {
    const { name, fixed } = parameter;
    const { [name]: value, ...others } = values;
    const label = titleOf(parameter);
    const given = Object.hasOwn(values, name) ? value : undefined;
    return (
      <div key={name} className="flex w-44 flex-col gap-0.5">
        <div className="flex h-5 items-center text-sm font-medium text-muted">
          <span className="grow truncate">{label}</span>
          {given !== undefined && !fixed && (
            <IconButton
              small
              icon={X}
              label={`Reset ${label}`}
              className="print:hidden"
              onClick={() => onChange(others)}
            />
          )}
          {aside?.(parameter, at)}
        </div>
        {fixed ? (
          <p title="Fixed by its author" className="flex h-7 items-center gap-1.5 rounded-md bg-hover px-2 text-muted">
            <Lock /> <span className="truncate">{listOf(parameter.default).join(", ")}</span>
          </p>
        ) : (
          <ParameterInput
            parameter={parameter}
            label={label}
            value={given}
            source={source}
            onChange={(next) => onChange(next === undefined ? others : { ...others, [name]: next })}
          />
        )}
      </div>
    );
  });
}
