// Asana: offsets that expire, and changes that count although they move no stamp.
import { after, expect, instant, iso, KEY, live, need, turnPage } from "./world.mjs";

export const about = { stream: "tasks:77", column: "name", streams: 1 };

export function handle({ path, query, headers }) {
  need(headers.authorization === `Bearer ${KEY}`, 401, { errors: [{ message: "Not Authorized" }] });
  if (path === "/api/1.0/users/me") return [200, { data: {} }];
  expect(query.get("limit") > 0 && query.get("limit") <= 100, "no limit, and so no next_page");
  if (path === "/api/1.0/workspaces") return [200, { data: [{ gid: "1", name: "Acme" }], next_page: null }];
  if (path === "/api/1.0/projects") return [200, { data: [{ gid: "77", name: "Launch" }], next_page: null }];
  if (path !== "/api/1.0/tasks" || query.get("project") !== "77") return;
  turnPage({ expire: [400, { errors: [{ message: "offset: Your pagination token has expired." }] }] });
  expect(query.get("opt_fields").includes("modified_at"), "compact records");
  const from = query.has("modified_since") ? instant(query.get("modified_since")) : 0;
  const [page, offset] = after(
    live().filter((record) => record.changed >= from),
    query.get("offset"),
    100,
  );
  const custom = [{ gid: "9", name: "Effort", number_value: 1.25, display_value: "1" }];
  const data = page.map((record) => ({
    gid: `${1e15 + record.n}`,
    name: record.value,
    modified_at: iso(record.updated),
    custom_fields: custom,
  }));
  return [200, { data, next_page: offset && { offset } }];
}
