// Klaviyo: each list with its own filter and page size, and records that show only when asked for.
import { after, expect, instant, isoSeconds, KEY, live, need, turnPage } from "./world.mjs";

export const about = { stream: "campaigns", column: "name", streams: 7 };

const LISTS = {
  profiles: ["greater-than", "updated", 100],
  events: ["greater-or-equal", "datetime", 200],
  lists: ["greater-than", "updated", 10],
  segments: ["greater-than", "updated", 10],
  campaigns: ["greater-or-equal", "updated_at", 100],
  flows: ["greater-or-equal", "updated", 50],
  metrics: [null, "updated", 0],
};

export function handle({ path, query, headers, url }) {
  need(headers.authorization === `Klaviyo-API-Key ${KEY}`, 401, {
    errors: [{ code: "not_authenticated", detail: "Incorrect credentials" }],
  });
  expect(headers.revision === "2026-07-15" && headers.accept === "application/vnd.api+json", "a missing header");
  const name = path.replace("/api/", "");
  if (name === "accounts") return [200, { data: [] }];
  turnPage();
  const [[comparison, cursor, most], filter] = [LISTS[name], query.get("filter") ?? ""];
  const [, used, field, time] = /(greater-[a-z-]+)\((\w+),(.+?)\)/.exec(filter) ?? [];
  const channel = /equals\(messages\.channel,'(\w+)'\)/.exec(filter)?.[1];
  expect(
    query.get("page[size]") <= most &&
      (!used || (used === comparison && field === cursor)) &&
      !!channel === (name === "campaigns"),
    "another filter",
  );
  const shows = ({ n, updated }) =>
    (!time || updated >= instant(time) + (used === "greater-than" ? 1000 : 0)) &&
    (!channel || channel === ["email", "sms", "mobile_push"][n % 3]) &&
    (!["campaigns", "flows"].includes(name) || filter.includes("equals(archived,true)") === (n % 4 === 0)) &&
    (name !== "segments" || n % 2 || filter.includes("any(is_active,[true,false])"));
  const [page, token] = after(live().filter(shows), query.get("page[cursor]"), most || 200);
  url.searchParams.set("page[cursor]", token);
  const relationships = { metric: { data: { id: "M1" }, links: { self: "https://acme.example" } } };
  const data = page.map(({ n, value, updated }) => ({
    type: name,
    id: `K${n}`,
    attributes: { name: value, [cursor]: isoSeconds(updated) },
    relationships,
  }));
  return [200, { data, links: { next: token && `${url}` } }];
}
