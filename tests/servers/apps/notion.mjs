// Notion: stamps that are rounded to the minute, relations that stop at 25, and a query that says it is done at its cap.
import { after, all, expect, instant, iso, KEY, MINUTE, need, turnPage, world } from "./world.mjs";

export const about = { stream: "Road map", column: "name", deletes: true, streams: 1 };

// In place of 10,000.
const CAP = 21;
const minute = (time) => time - (time % MINUTE);
const related = (from, count) => Array.from({ length: count }, (_, at) => ({ id: `r${from + at}` }));

const render = (record) => ({
  object: "page",
  id: `page-${record.n}`,
  created_time: iso(minute(record.created)),
  last_edited_time: iso(minute(record.updated)),
  in_trash: record.deleted,
  properties: {
    Name: {
      id: "title",
      type: "title",
      title: [{ plain_text: record.value.slice(0, 1) }, { plain_text: record.value.slice(1) }],
    },
    Stage: { id: "a%3Bb", type: "select", select: record.n % 2 ? { name: "Next" } : null },
    Score: { id: "f", type: "formula", formula: { type: "number", number: 1.5 } },
    Blocks: { id: "r%3F", type: "relation", relation: related(0, record.n === 1 ? 25 : 0), has_more: record.n === 1 },
  },
});

export function handle({ path, query, headers, body }) {
  need(headers.authorization === `Bearer ${KEY}`, 401, { code: "unauthorized", message: "API token is invalid." });
  expect(headers["notion-version"] === "2026-03-11", "no version");
  if (path === "/v1/users/me") return [200, {}];
  if (path === "/v1/search")
    return [
      200,
      { results: [{ id: "ds-1", title: [{ plain_text: world.switches.title ?? "Road map" }] }], has_more: false },
    ];
  if (path === "/v1/pages/page-1/properties/r%3F") {
    const more = !query.has("start_cursor");
    return [
      200,
      {
        results: related(more ? 0 : 25, more ? 25 : 5).map((relation) => ({ relation })),
        has_more: more,
        next_cursor: more ? "n" : null,
      },
    ];
  }
  if (path !== "/v1/data_sources/ds-1/query") return;
  if (!body.in_trash) turnPage({ throttle: [529, { code: "service_overload" }, { "retry-after": "0" }] });
  expect(body.result_type === "page" && body.sorts[0].timestamp === "created_time", "another order");
  const holds = (record, term) =>
    minute(term.timestamp === "created_time" ? record.created : record.updated) >=
    instant(term[term.timestamp].on_or_after);
  const terms = body.filter ? (body.filter.and ?? [body.filter]) : [];
  const found = all().filter(
    (record) => record.deleted === !!body.in_trash && terms.every((term) => holds(record, term)),
  );
  const [count, token] = body.start_cursor?.split(":") ?? [0];
  const [page, next] = after(found, token, CAP - count, (record) => minute(record.created));
  const isCapped = next && +count + page.length >= CAP;
  const paging = { has_more: !!next && !isCapped, next_cursor: `${+count + page.length}:${next}` };
  return [
    200,
    { results: page.map(render), ...paging, request_status: { type: isCapped ? "incomplete" : "complete" } },
  ];
}
