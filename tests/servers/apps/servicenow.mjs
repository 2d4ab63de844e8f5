// ServiceNow: access rules that apply after the limit, and pages that are cut off inside a 200.
import { all, basic, expect, isoSeconds, KEY, live, need, turnPage, world } from "./world.mjs";

export const about = {
  fields: { username: "tarn", password: KEY },
  wrong: { password: "wrong-key-0123456789" },
  stream: "incident",
  column: "short_description",
  deletes: true,
  streams: 2,
};

const id = (n) => (n * 100).toString(16).padStart(32, "0");
const stamp = (time) => isoSeconds(time).replace("T", " ").replace("Z", "");
// More of them in a row than a page holds.
const HIDDEN = Array.from({ length: 40 }, (_, at) => ({
  sys_id: (501 + at).toString(16).padStart(32, "0"),
  sys_updated_on: "2999-01-01 00:00:00",
  hidden: true,
}));

export function handle({ path, query, headers }) {
  need(headers.authorization === basic("tarn", KEY), 401, { error: { message: "User Not Authenticated" } });
  expect(headers.accept === "application/json" && !headers.cookie, "the wrong headers");
  const [, table] = /^\/api\/now\/v2\/table\/(\w+)$/.exec(path);
  need(table !== "cmdb_ci" && !(table === "sys_audit_delete" && world.switches.unaudited), 403, {
    error: { message: "Insufficient rights" },
  });
  need(["incident", "sys_user", "sys_audit_delete"].includes(table), 400, {
    error: { message: `Invalid table ${table}` },
  });
  if (!query.has("sysparm_query")) return [200, { result: [] }];
  expect(query.get("sysparm_display_value") === "false", "times in the user's zone");
  const [limit, offset] = [+query.get("sysparm_limit"), +query.get("sysparm_offset")];
  if (limit > 100 * world.pageCap) return [200, '{"result":[{"sys_id":"0'];
  if (limit > 2.5 * world.pageCap)
    return [200, { result: [], error: { message: "Transaction cancelled: maximum execution time exceeded" } }];
  const isAudit = table === "sys_audit_delete";
  if (!isAudit)
    turnPage({ lie: [200, "<html>Your instance is hibernating</html>"], throttle: [429, "", { "retry-after": "0" }] });
  const rows = isAudit
    ? all()
        .filter((record) => record.deleted)
        .map(({ n, updated }) => ({
          sys_id: id(n),
          tablename: "incident",
          documentkey: id(n),
          sys_created_on: stamp(updated),
        }))
    : [
        ...HIDDEN,
        ...live().map(({ n, value, updated }) => ({
          sys_id: id(n),
          sys_updated_on: stamp(updated),
          short_description: value,
          closed_at: "",
          priority: `${n % 5}`,
        })),
      ];
  const terms = query.get("sysparm_query").split("^");
  expect(terms.pop() === "ORDERBYsys_id", "another order");
  const holds = (row, term) => {
    const [, name, sign, value] = /^(\w+)(>=|>|=)(.+)$/.exec(term);
    return !(name in row) || { ">=": row[name] >= value, ">": row[name] > value, "=": row[name] === value }[sign];
  };
  const found = rows
    .filter((row) => terms.every((term) => holds(row, term)))
    .sort((a, b) => (a.sys_id < b.sys_id ? -1 : 1));
  const result = found.slice(offset, offset + limit).filter((row) => !row.hidden);
  if (!isAudit) for (const row of result) world.served.add(Number.parseInt(row.sys_id, 16) / 100);
  return [200, { result }, { "x-total-count": found.length }];
}
