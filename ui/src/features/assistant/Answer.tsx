/** One answer of an agent. Its sources come from the queries that ran, never from what the model wrote. */

import { Link } from "@tanstack/react-router";
import { Calculator, ChevronRight, Gauge, SquareTerminal, Table2, TriangleAlert, Wrench } from "lucide-react";
import { ApiError } from "@/api/errors";
import type { Schemas } from "@/api/saved";
import { Markdown } from "@/components/Markdown";
import { Badge, ErrorNotice } from "@/components/Notice";
import { sqlFragment } from "@/features/workbench/links";
import { plural } from "@/lib/format";
import { Verbatim } from "./parts";

export type Step = Schemas["ToolStep"];
export type Turn = Schemas["ChatTurn"];

const ICONS = new Map([
  ["sql_query", SquareTerminal],
  ["calculator", Calculator],
  ["metrics", Gauge],
  ["list_tables", Table2],
  ["describe_table", Table2],
]);
const SHOWN_OUTPUT = 3000;

/** A lone text stands for itself. */
function argumentsOf({ arguments: text }: Step): string {
  try {
    const values = Object.values(JSON.parse(text));
    return values.length === 1 && typeof values[0] === "string" ? values[0] : text;
  } catch {
    return text;
  }
}

function ToolCall({ step }: { step: Step }) {
  const Icon = ICONS.get(step.tool) ?? Wrench;
  return (
    <>
      {step.said && <Markdown text={step.said} className="text-muted" />}
      <details className="group rounded-lg border">
        <summary className="flex h-8 cursor-pointer list-none items-center gap-2 rounded-lg px-2 hover:bg-hover">
          <ChevronRight className="text-faint group-open:rotate-90" />
          <Icon className="text-muted" />
          <span className="shrink-0 font-medium">{step.tool}</span>
          <span className="min-w-0 grow truncate font-mono text-sm text-muted">{argumentsOf(step)}</span>
          {step.failed && <Badge tone="danger">Failed</Badge>}
        </summary>
        <div className="flex flex-col gap-1.5 border-t p-2">
          <Verbatim>{argumentsOf(step)}</Verbatim>
          <span className="text-sm text-faint">
            {step.output.length > SHOWN_OUTPUT ? "The start of what the model got back" : "What the model got back"}
          </span>
          <Verbatim>{step.output.slice(0, SHOWN_OUTPUT)}</Verbatim>
        </div>
      </details>
    </>
  );
}

export function Steps({ steps }: { steps: Step[] }) {
  // biome-ignore lint/suspicious/noArrayIndexKey: steps are only ever added
  return steps.map((step, at) => <ToolCall key={at} step={step} />);
}

function Sources({ steps }: { steps: Step[] }) {
  const ran = steps.flatMap(({ source }) => (source?.tables.length ? [source] : []));
  const sources = [...new Map(ran.map((source) => [JSON.stringify(source), source]))];
  if (sources.length === 0) {
    return (
      <div>
        <Badge tone="warning">
          <TriangleAlert className="size-3!" /> No table was queried for this answer
        </Badge>
      </div>
    );
  }
  return (
    <section aria-label="Sources" className="flex flex-col gap-2">
      <h2 className="text-sm font-medium text-faint">Sources</h2>
      {sources.map(([key, { sql, tables, total_rows, truncated }]) => (
        <div key={key} className="flex flex-col gap-1.5">
          <div className="flex flex-wrap items-center gap-x-3 gap-y-1">
            {tables.map(({ id, name, version }) => (
              <span key={`${id}@${version}`} className="flex items-center gap-1.5">
                <Table2 className="text-muted" />
                <Link to="/data/$id" params={{ id }} className="link">
                  {name}
                </Link>
                <Badge>{version == null ? "Live" : `Version ${version}`}</Badge>
              </span>
            ))}
            {total_rows != null && <span className="text-sm text-faint">{plural(total_rows, "row")} returned</span>}
            {truncated && <Badge tone="warning">The model saw only the first rows</Badge>}
            <Link to="/workbench" hash={sqlFragment(sql)} className="link ml-auto">
              Open in the workbench
            </Link>
          </div>
          <Verbatim>{sql}</Verbatim>
        </div>
      ))}
    </section>
  );
}

export function Answer({ turn: { steps, answer, error } }: { turn: Turn }) {
  return (
    <>
      <Steps steps={steps} />
      {error?.code === "cancelled" ? (
        <p className="text-faint">Stopped.</p>
      ) : error ? (
        <ErrorNotice error={new ApiError(error)} />
      ) : (
        <>
          <Markdown text={answer} />
          <Sources steps={steps} />
        </>
      )}
    </>
  );
}
