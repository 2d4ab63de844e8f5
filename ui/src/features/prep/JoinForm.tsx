/** A join's table, kind and keys, and how many rows of each side find a match. */

import { useQuery } from "@tanstack/react-query";
import { Sparkles } from "lucide-react";
import { api, DATA, ok } from "@/api/client";
import { ColumnPicker } from "@/components/ColumnPicker";
import { Segmented } from "@/components/Field";
import { Group, Repeated, SHARE } from "@/components/Form";
import { ErrorNotice, Notice, Prose } from "@/components/Notice";
import { TablePicker, useTable } from "@/components/TablePicker";
import { formatCount, plural } from "@/lib/format";
import { type Plan, usesSnapshots } from "./plan";
import type { FormProps } from "./StepForms";

const KINDS = [
  { value: "left", label: "Left", keeps: "Keeps every row so far, matched or not." },
  { value: "inner", label: "Inner", keeps: "Keeps only rows that match." },
  { value: "right", label: "Right", keeps: "Keeps every row of the other table, matched or not." },
  { value: "full", label: "Full", keeps: "Keeps every row of both sides." },
  { value: "anti", label: "Anti", keeps: "Keeps only the rows so far that have no match." },
] as const;

function Side({
  name,
  counts: { rows, matched, unmatched },
}: {
  name: string;
  counts: { rows: number; matched: number; unmatched: number };
}) {
  return (
    <div>
      <div className="flex justify-between gap-2 text-sm tabular-nums">
        <span className="truncate font-medium">{name}</span>
        <span className="shrink-0 text-muted">
          {formatCount(matched)} matched,{" "}
          <span className={unmatched > 0 ? "font-medium text-warning" : undefined}>
            {formatCount(unmatched)} unmatched
          </span>
        </span>
      </div>
      <div aria-hidden="true" className="mt-0.5 flex h-1.5 gap-px overflow-hidden rounded-full bg-line">
        {matched > 0 && <div className="min-w-1 bg-accent" style={{ flexGrow: (matched / rows) * 100 }} />}
        {unmatched > 0 && <div className="min-w-1 bg-warning/60" style={{ flexGrow: (unmatched / rows) * 100 }} />}
      </div>
    </div>
  );
}

function Matches({ plan, table }: { plan: Plan; table: string }) {
  const definition = { name: "", base: plan.flow.base, steps: plan.flow.steps?.slice(0, plan.asked) };
  const counts = useQuery({
    queryKey: [DATA, "flow-join", definition],
    queryFn: ({ signal }) => ok(api.POST("/flows/join", { body: { definition, step: plan.asked }, signal })),
    refetchOnWindowFocus: false,
  });
  if (counts.isError) return <ErrorNotice error={counts.error} />;
  if (counts.isPending)
    return <div role="status" aria-label="Counting matches" className="h-26 animate-appear rounded-lg bg-hover" />;
  const { left, right, rows, warnings } = counts.data;
  return (
    <>
      <section aria-label="Matches" className="rounded-lg border bg-canvas p-2.5">
        <div className="flex flex-col gap-2">
          <Side name="Rows so far" counts={left} />
          <Side name={table} counts={right} />
        </div>
        <p className="mt-2 text-sm text-muted">
          The join gives {plural(rows, "row")}
          {usesSnapshots(plan) && " from the snapshots"}.
        </p>
      </section>
      {warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          <p>
            <Prose text={warning} />
          </p>
        </Notice>
      ))}
    </>
  );
}

/** `plan` is given once it is that of this very step. */
export function JoinForm({ step, columns, set, plan }: FormProps<"join"> & { plan: Plan | undefined }) {
  const theirs = useTable(step.table)?.columns;
  const chosen = step.on.filter(({ left, right }) => left && right);
  const suggested = (plan?.steps[plan.asked]?.suggested_keys ?? []).filter(
    (pair) => !chosen.some(({ left }) => left === pair.left),
  );
  return (
    <>
      <TablePicker label="Table to join" value={step.table} onChange={(table) => set({ table, on: [] })} />
      <div className="flex flex-col gap-1">
        <Segmented label="Kind of join" value={step.how} options={KINDS} onChange={(how) => set({ how })} />
        <p className="text-sm text-faint">{KINDS.find(({ value }) => value === step.how)?.keeps}</p>
      </div>
      <Group title="Keys">
        <Repeated noun="key" items={step.on} blank={() => ({ left: "", right: "" })} onChange={(on) => set({ on })}>
          {({ left, right }, put) => (
            <>
              <ColumnPicker
                label="Key so far"
                className={SHARE}
                columns={columns}
                value={left}
                onChange={(left) => put({ left, right })}
              />
              <span className="text-faint">=</span>
              <ColumnPicker
                label="Key of the other table"
                className={SHARE}
                columns={theirs}
                value={right}
                onChange={(right) => put({ left, right })}
              />
            </>
          )}
        </Repeated>
        {suggested.slice(0, chosen.length > 0 ? 1 : 4).map((pair) => (
          <button
            key={`${pair.left} ${pair.right}`}
            type="button"
            className="link flex items-center gap-1.5 text-left text-sm"
            onClick={() => set({ on: [...chosen, pair] })}
          >
            <Sparkles /> Match {pair.left} = {pair.right}
          </button>
        ))}
      </Group>
      {plan?.sql && plan.shown === plan.asked && !step.disabled && <Matches plan={plan} table={step.table} />}
      <p className="text-sm text-faint">A column whose name is already taken gets its table's name in front.</p>
    </>
  );
}
