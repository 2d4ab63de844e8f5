// Intercom, for a workspace at UTC+12, where the search for contacts starts on the next whole day.
import { after, all, DAY, expect, HOUR, KEY, live, need, seconds, turnPage, world } from "./world.mjs";

export const about = { stream: "conversations", column: "title", deletes: true, streams: 5 };

const day = (time) => Math.floor((time + 12 * HOUR) / DAY);
const render = (record) => ({ id: `${record.n}`, title: record.value, updated_at: seconds(record.updated) });

export function handle({ path, query, headers, body }) {
  need(headers.authorization === `Bearer ${KEY}`, 401, {
    type: "error.list",
    errors: [{ code: "unauthorized", message: "Access Token Invalid" }],
  });
  expect(headers["intercom-version"] === "2.16", "no version");
  const name = path.split("/")[1];
  const list = ["contacts", "tags"].includes(name) ? "data" : name;
  if (name === "me") return [200, {}];
  if (["admins", "teams", "tags"].includes(name)) return [200, { [list]: live().map(render) }];
  if (path === "/conversations/deleted") {
    expect(query.get("per_page") <= 60, "too large a page");
    const [gone, page] = [all().filter((record) => record.deleted), +query.get("page")];
    return [
      200,
      {
        conversations: gone.slice(page * 2 - 2, page * 2).map(render),
        pages: { next: gone.length > page * 2 ? `?page=${page + 1}` : null },
      },
    ];
  }
  if (path !== `/${name}/search`) return;
  turnPage({ throttle: [429, {}, { "x-ratelimit-reset": seconds(world.now) }] });
  expect(
    body.query.field === "updated_at" && body.query.operator === ">" && body.pagination.per_page <= 150,
    "another query",
  );
  const from = body.query.value * 1000;
  const found = live().filter((record) =>
    name === "contacts" ? day(record.updated) > day(from) : record.updated >= from,
  );
  const [page, next] = after(found, body.pagination.starting_after, 150);
  return [200, { [list]: page.map(render), pages: { next: next ? { starting_after: next } : undefined } }];
}
