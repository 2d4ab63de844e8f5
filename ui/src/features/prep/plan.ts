/** The server compiles a flow, and the page only runs the SQL that it is given: a preview is what a run would make. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, DATA, ok } from "@/api/client";
import { useSession } from "@/api/session";
import { runSql } from "@/engine/run";
import { AS_ARROW, rowsOf } from "@/results/server";
import type { Flow } from "./steps";

export const planFlow = (definition: Flow, step: number, signal?: AbortSignal) =>
  ok(api.POST("/flows/plan", { body: { definition, step }, signal }));

/** `flow` and `asked` are what it answers. Its SQL is that of `shown`: the last step up to `asked` that compiles. */
export type Plan = Awaited<ReturnType<typeof planFlow>> & { flow: Flow; asked: number; shown: number };
export type FlowColumn = NonNullable<Plan["steps"][number]["columns"]>[number];

export function usePlan({ base, steps, checks }: Flow, asked: number) {
  const flow = { name: "", base, steps, checks };
  return useQuery({
    queryKey: [DATA, "flow-plan", flow, asked],
    async queryFn({ signal }): Promise<Plan> {
      const plan = await planFlow(flow, asked, signal);
      const broken = plan.steps.findIndex(({ error }) => error);
      if (plan.sql || broken < 1) return { ...plan, flow, asked, shown: asked };
      return { ...plan, sql: (await planFlow(flow, broken - 1, signal)).sql, flow, asked, shown: broken - 1 };
    },
    enabled: base !== "",
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
    gcTime: 30_000,
  });
}

export const usesSnapshots = (plan: Plan | undefined) => plan?.inputs.some(({ external }) => external) ?? false;

const SHOWN_ROWS = 1000;

/** The rows of a plan's SQL. With `keep`, the last rows stay until the next arrive. */
export function usePlannedRows(sql: string | null | undefined, snapshot: boolean, keep = false) {
  const timeZone = useSession().time_zone;
  return useQuery({
    queryKey: [DATA, "flow-rows", sql, snapshot],
    async queryFn({ signal }) {
      const request = { sql: sql ?? "", limit: SHOWN_ROWS };
      if (!snapshot) return runSql({ ...request, timeZone }, signal);
      const rows = await rowsOf(api.POST("/query", { body: { ...request, snapshot }, ...AS_ARROW, signal }), timeZone);
      return { ...rows, engine: "server" as const, why: "It reads snapshots of external tables." };
    },
    enabled: !!sql,
    placeholderData: keep ? keepPreviousData : undefined,
    structuralSharing: false,
    refetchOnWindowFocus: false,
    gcTime: 30_000,
  });
}
