// Freshdesk: page numbers that edits shift and that end at 300, and only 30 days of tickets by default.
import { all, basic, DAY, instant, isoSeconds, KEY, need, numbered, seconds, turnPage, world } from "./world.mjs";

export const about = { stream: "tickets", column: "subject", deletes: true, streams: 4 };

export function handle({ path, query, headers, url }) {
  need(headers.authorization === basic(KEY, "X"), 401, {
    code: "invalid_credentials",
    message: "You have to be logged in",
  });
  const [, name] = /^\/api\/v2\/(tickets|contacts|companies|agents)$/.exec(path);
  const hidden = query.get("filter") ?? query.get("state");
  if (!hidden && query.get("per_page") !== "1") turnPage();
  need(name !== "tickets" || query.get("page") <= 300, 400, {
    description: "Validation failed",
    errors: [{ field: "page", message: "At most 300" }],
  });
  const since = query.get({ tickets: "updated_since", contacts: "_updated_since" }[name]);
  const isRecent = (record) =>
    since ? record.updated >= instant(since) : name !== "tickets" || record.created > world.now - 30 * DAY;
  const state = (record) =>
    record.deleted ? (record.n % 2 ? "deleted" : { tickets: "spam", contacts: "blocked" }[name]) : null;
  const rank = (record) => (query.get("order_by") === "updated_at" ? seconds(record.updated) : 0);
  const found = all().filter((record) => state(record) === hidden && isRecent(record));
  const [page, link] = numbered(
    found.sort((a, b) => rank(a) - rank(b) || a.n - b.n),
    url,
  );
  return [
    200,
    page.map((record) => ({ id: record.n, subject: record.value, updated_at: isoSeconds(record.updated) })),
    link,
  ];
}
