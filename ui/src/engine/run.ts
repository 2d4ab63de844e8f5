/**
 * Runs a statement on whichever engine can answer it now. The server plans every run: it checks the statement and the
 * rights, and nothing that it has not passed reaches the browser's engine. Whatever that engine cannot do, for any
 * cause but a cancel, is done again on the server, so errors are always the server's.
 */

import { api, ok } from "@/api/client";
import { toProblem } from "@/api/errors";
import type { QueryPlan } from "@/api/types";
import { decodeArrow } from "@/results/arrow";
import { withMeanings } from "@/results/meaning";
import type { QueryRequest, QueryResult } from "@/results/runner";
import { serverRunner } from "@/results/server";
import { differingFunction } from "./faithful";
import { dropReplaced, fetchFiles, reviewFiles, takeFiles } from "./files";
import { isFree, runJob, startEngine, whenFree } from "./host";
import { type EngineChoice, engineChoice, engineStatus, FAILURES } from "./status";

export interface EngineResult extends QueryResult {
  engine: "browser" | "server";
  /** Why that engine ran it, as a sentence. */
  why: string;
  /** The statement, fit for use as a subquery. Null for EXPLAIN, and for a connection's own SQL. */
  body: string | null;
  /** Running it again may fetch from a database again. */
  remote: boolean;
}

const SERVER_ONLY: Record<NonNullable<QueryPlan["server_only"]>, string> = {
  needs_extensions: "It uses JSON, the clock, time zones or collations, which only the server has.",
  decimals: "It may combine decimals of several scales, which only the server does without rounding.",
  about_the_server: "It asks for a plan or a list of tables, which only the server has.",
  linked: "It reads a linked table, which only the server can reach.",
  too_large: "Its tables are too large to copy to the browser.",
  not_ready: "The browser's copy of a table is still being built.",
};

/** How long an automatic run waits for its files, or for another job, before it asks the server. */
const PATIENCE_MS = 150;

/** Settles with `work`, or with nothing after `ms`. An abort rejects it at once. */
function within<T>(work: Promise<T>, signal: AbortSignal, ms?: number): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    if (ms !== undefined) setTimeout(resolve, ms);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Why the browser's engine is out of the question before any plan is made. */
async function unavailable(sql: string, choice: EngineChoice, signal: AbortSignal): Promise<string | undefined> {
  if (choice === "server") return "You chose the server.";
  const differing = differingFunction(sql);
  if (differing) return `The browser engine computes ${differing}() differently for some values.`;
  if (choice === "browser") await within(startEngine(), signal);
  const status = engineStatus.get();
  if (status.state === "failed") return `${FAILURES[status.stage]}.`;
  return status.state === "ready" ? undefined : "The browser engine was still starting.";
}

/** The result, or why the server must give it. */
async function inBrowser(
  { tables, body }: QueryPlan,
  { limit, timeZone }: QueryRequest,
  choice: EngineChoice,
  signal: AbortSignal,
): Promise<QueryResult | string> {
  const wait = (work: Promise<unknown>) => within(work, signal, choice === "auto" ? PATIENCE_MS : undefined);
  await wait(whenFree());
  await wait(fetchFiles(tables));
  if (choice === "browser") await wait(whenFree());
  signal.throwIfAborted();
  if (!isFree()) return "The browser engine was busy with another query.";
  const files = takeFiles(tables);
  if (!files) return "Its tables were still being copied to the browser.";

  const started = performance.now();
  const views = tables.map(({ path, key }) => ({ path, key }));
  const reply = await within(runJob({ files, views, body: body ?? "", limit }, signal), signal);
  if (reply?.kind === "unfaithful") return `Only the server delivers the type ${reply.sqlType} exactly.`;
  if (reply?.kind !== "rows") throw new Error(reply?.kind === "error" ? reply.message : "It gave no result.");
  const { arrow, sqlTypes, shown, total } = reply.rows;
  return {
    table: { ...decodeArrow(arrow, timeZone, sqlTypes), rowCount: shown },
    totalRows: total,
    truncated: total > shown,
    elapsedMs: performance.now() - started,
  };
}

export async function runSql(request: QueryRequest, signal: AbortSignal): Promise<EngineResult> {
  if (request.connection) {
    const result = await serverRunner.run(request, signal);
    return { ...result, engine: "server", why: `It ran on ${request.connection.name}.`, body: null, remote: true };
  }
  const choice = engineChoice.get();
  let why = await unavailable(request.sql, choice, signal);
  const call = api.POST("/query/plan", { body: { sql: request.sql, for_browser: !why }, signal });
  const plan = await ok(call).catch((error: unknown) => {
    if (["unknown_table", "forbidden"].includes(toProblem(error).code)) reviewFiles();
    throw error;
  });
  dropReplaced(plan.tables);
  const finish = (result: QueryResult, engine: EngineResult["engine"], why: string): EngineResult => ({
    ...result,
    table: withMeanings(result.table, plan.meanings),
    body: plan.body,
    remote: plan.server_only === "linked" || (plan.server_only === "about_the_server" && plan.tables.length > 0),
    engine,
    why,
  });

  if (plan.server_only && choice !== "server") why = SERVER_ONLY[plan.server_only];
  if (!why) {
    const outcome = await inBrowser(plan, request, choice, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      return `The browser engine could not run it: ${toProblem(error).message.split("\n")[0]}`;
    });
    if (typeof outcome !== "string")
      return finish(outcome, "browser", "It ran on this computer, on copies of its tables.");
    why = outcome;
  }
  return finish(await serverRunner.run(request, signal), "server", why);
}
