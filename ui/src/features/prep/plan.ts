/** The server compiles a flow, and the page only runs the SQL that it is given: a preview is what a run would make. */

import { keepPreviousData, queryOptions, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, DATA, ok, queryClient } from "@/api/client";
import { useSession } from "@/api/session";
import { runSql } from "@/engine/run";
import { useDebounced } from "@/lib/hooks";
import { AS_ARROW, rowsOf } from "@/results/server";
import type { Flow } from "./steps";

export const planFlow = (definition: Flow, step: number, signal?: AbortSignal) =>
  ok(api.POST("/flows/plan", { body: { definition, step }, signal }));

/** `flow` and `asked` are what it answers. Its SQL is that of `shown`: the last step up to `asked` that compiles. */
export type Plan = Awaited<ReturnType<typeof planFlow>> & { flow: Flow; asked: number; shown: number };
export type FlowColumn = NonNullable<Plan["steps"][number]["columns"]>[number];

const TYPING_PAUSE_MS = 120;

/** The flow to preview. An edit is followed at once, unless a preview is still on its way: then typing waits for a pause. */
export function usePaced(flow: Flow): Flow {
  const [paced, setPaced] = useState(flow);
  const paused = useDebounced(flow, TYPING_PAUSE_MS) === flow;
  if (paced === flow) return flow;
  // A step that is added, moved or removed changes what the chosen step's number means.
  const shape = ({ steps }: Flow) => steps?.map(({ type }) => type).join();
  const busy = ["flow-plan", "flow-rows"].some((name) => queryClient.isFetching({ queryKey: [DATA, name] }) > 0);
  if (busy && !paused && shape(paced) === shape(flow)) return paced;
  setPaced(flow);
  return flow;
}

const SHOWN_ROWS = 1000;
/** Cancelling a job restarts the browser's engine, so one that typing has overtaken gets time to end by itself. */
const LINGER_MS = 1000;

function lingering(signal: AbortSignal): AbortSignal {
  const later = new AbortController();
  signal.addEventListener("abort", () => setTimeout(() => later.abort(), LINGER_MS));
  return later.signal;
}

const rowsQuery = (sql: string, snapshot: boolean, timeZone: string) =>
  queryOptions({
    queryKey: [DATA, "flow-rows", sql, snapshot],
    async queryFn({ signal }) {
      const request = { sql, limit: SHOWN_ROWS };
      if (!snapshot) return runSql({ ...request, timeZone }, lingering(signal));
      const rows = await rowsOf(api.POST("/query", { body: { ...request, snapshot }, ...AS_ARROW, signal }), timeZone);
      return { ...rows, engine: "server" as const, why: "It reads snapshots of external tables." };
    },
    structuralSharing: false,
    refetchOnWindowFocus: false,
    gcTime: 30_000,
  });

export const usesSnapshots = (plan: Pick<Plan, "inputs"> | undefined) =>
  plan?.inputs.some(({ external }) => external) ?? false;

/** `withRows` asks for the rows as soon as their SQL is known, ahead of drawing the plan. */
export function usePlan({ base, steps, checks }: Flow, asked: number, withRows: boolean) {
  const flow = { name: "", base, steps, checks };
  const timeZone = useSession().time_zone;
  return useQuery({
    queryKey: [DATA, "flow-plan", flow, asked],
    async queryFn({ signal }): Promise<Plan> {
      const plan = await planFlow(flow, asked, signal);
      const broken = plan.steps.findIndex(({ error }) => error);
      const shown = plan.sql || broken < 1 ? asked : broken - 1;
      const { sql } = shown === asked ? plan : await planFlow(flow, shown, signal);
      if (sql && withRows) void queryClient.prefetchQuery(rowsQuery(sql, usesSnapshots(plan), timeZone));
      return { ...plan, sql, flow, asked, shown };
    },
    enabled: base !== "",
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
    gcTime: 30_000,
  });
}

/** The rows of a plan's SQL. With `keep`, the last rows stay until the next arrive. */
export function usePlannedRows(sql: string | null | undefined, snapshot: boolean, keep = false) {
  const timeZone = useSession().time_zone;
  return useQuery({
    ...rowsQuery(sql ?? "", snapshot, timeZone),
    enabled: !!sql,
    placeholderData: keep ? keepPreviousData : undefined,
  });
}
