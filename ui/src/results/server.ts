/** Runs SQL on the server. Dropping the request is what cancels it there. */

import { api } from "@/api/client";
import { refusal } from "@/api/errors";
import { decodeArrow } from "./arrow";
import type { QueryResult, Runner } from "./runner";

/** The options of a call that answers with rows. */
export const AS_ARROW = { headers: { Accept: "application/vnd.apache.arrow.stream" }, parseAs: "arrayBuffer" } as const;

export async function rowsOf(
  call: Promise<{ data?: ArrayBuffer; error?: unknown; response: Response }>,
  timeZone: string,
): Promise<QueryResult> {
  const { data, error, response } = await call;
  if (!data) throw refusal(response.status, error);
  const total = response.headers.get("X-Total-Rows");
  return {
    table: decodeArrow(data, timeZone),
    totalRows: total ? Number(total) : null,
    truncated: response.headers.get("X-Truncated") === "true",
    elapsedMs: Number(response.headers.get("X-Elapsed-Ms")),
  };
}

export const serverRunner: Runner = {
  run: ({ sql, connection, limit, timeZone }, signal) =>
    rowsOf(api.POST("/query", { body: { sql, connection: connection?.name, limit }, ...AS_ARROW, signal }), timeZone),
};
