// Zendesk: an export that selects on its own stamp, repeats a page's last ticket, and can be closed.
import {
  after,
  all,
  CLIENT,
  DAY,
  expect,
  grant,
  isGranted,
  isoSeconds,
  live,
  need,
  serve,
  turnPage,
  world,
} from "./world.mjs";

export const about = {
  fields: CLIENT,
  wrong: { client_secret: "wrong-key-0123456789" },
  stream: "tickets",
  column: "subject",
  deletes: true,
  streams: 3,
};

// The export's order is that in which it learnt of each change.
const order = new Map();
const version = (record) => `${record.n} ${record.value} ${record.deleted} ${record.changed}`;

const render = (name) => (record) => ({
  id: record.n,
  subject: record.value,
  status: record.deleted ? "deleted" : "open",
  updated_at: isoSeconds(record.updated),
  custom_fields: name === "tickets" ? [{ id: 360, value: "gold" }] : undefined,
});

export function handle(call) {
  const { path, query, headers } = call;
  if (path === "/oauth/tokens") return grant(call, { expires_in: 1800 });
  const [, exported, listed] =
    /^\/api\/v2\/(?:incremental\/(tickets|users)\/cursor|(tickets|users|organizations|ticket_fields))$/.exec(path);
  if (exported) need(!world.switches.closed, 403, "");
  if (listed !== "ticket_fields" && query.get("page[size]") !== "1") turnPage();
  need(isGranted(headers.authorization), 401, { error: "invalid_token", description: "The access token has expired" });
  if (listed === "ticket_fields")
    return [200, { ticket_fields: [{ id: 360, title: "Support Tier" }], meta: { has_more: false } }];
  if (listed) {
    expect(query.has("page[size]"), "page numbers, which end at 10,000");
    const shown = live().filter((record) => listed !== "tickets" || record.updated > world.now - 120 * DAY);
    const rank = (record) => (query.get("sort") === "-updated_at" ? -record.updated : record.n);
    const [page, next] = after(shown, query.get("page[after]"), 100, rank);
    return [200, { [listed]: page.map(render(listed)), meta: { has_more: !!next, after_cursor: next } }];
  }
  expect(query.has("cursor") !== (query.get("start_time") === "0"), "no start");
  for (const record of all()) if (!order.has(version(record))) order.set(version(record), order.size + 1);
  const place = (record) => order.get(version(record));
  const from = +query.get("cursor")?.slice(1) || 0;
  const rest = all()
    .filter((record) => place(record) > from)
    .sort((a, b) => place(a) - place(b));
  const page = serve(rest, 1000);
  const isEnd = page.length === rest.length;
  const cursor = page.length ? `c${place(page.at(isEnd ? -1 : -2))}` : null;
  return [200, { [exported]: page.map(render(exported)), after_cursor: cursor, end_of_stream: isEnd }];
}
