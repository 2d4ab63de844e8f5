// Stripe: newest first, with a key that may not read everything, and lists that hide records by default.
import { DAY, expect, KEY, live, need, seconds, serve, turnPage, world } from "./world.mjs";

export const about = { stream: "refunds", column: "description", streams: 13, indent: 2 };

export function handle({ path, query, headers }) {
  need(headers.authorization === `Bearer ${KEY}`, 401, {
    error: { message: `Invalid API Key provided: ${headers.authorization}` },
  });
  expect(headers["stripe-version"], "no version");
  if (path.endsWith("/lines"))
    return [200, { data: query.get("starting_after") === "il_1" ? [{ id: "il_2" }] : [], has_more: false }];
  const [, name] = /^\/v1\/(\w+)$/.exec(path);
  need(name !== "disputes", 403, { error: { message: "The key lacks rak_dispute_read" } });
  if (query.get("limit") === "1") return [200, { data: [], has_more: false }];
  turnPage();
  const shows = {
    events: (record) => record.created > world.now - 30 * DAY,
    subscriptions: (record) => query.get("status") === "all" || record.n % 2,
    prices: (record) => `${record.n % 2 === 1}` === (query.get("active") ?? "true"),
  }[name];
  const order = (a, b) => b.created - a.created || b.n - a.n;
  const last = query.has("starting_after") && world.records.get(+query.get("starting_after").slice(3));
  const found = live().filter(
    (record) =>
      (shows?.(record) ?? true) &&
      seconds(record.created) >= query.get("created[gte]") &&
      (!last || order(record, last) > 0),
  );
  const page = serve(found.sort(order), query.get("limit"));
  const lines = (n) =>
    name === "invoices" ? { data: [{ id: "il_1" }], has_more: true, url: `/v1/invoices/ob_${n}/lines` } : undefined;
  const data = page.map(({ n, value, created, more }) => ({
    id: `ob_${n}`,
    created: seconds(created),
    description: value,
    lines: lines(n),
    ...more,
  }));
  return [200, { data, has_more: found.length > page.length }];
}
