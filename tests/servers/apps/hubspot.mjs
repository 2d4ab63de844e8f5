// HubSpot: a search that ends at 10,000, hides deleted records, and gives only the properties that are named.
import { after, all, expect, iso, KEY, live, need, serve, turnPage, world } from "./world.mjs";

export const about = { stream: "contacts", column: "lastname", deletes: true, streams: 4 };

export function handle({ path, query, headers, body }) {
  need(headers.authorization === `Bearer ${KEY}`, 401, {
    status: "error",
    message: `${headers.authorization} is not valid`,
  });
  if (path === "/crm-object-schemas/2026-09/schemas")
    return [200, { results: [{ objectTypeId: "2-7", name: "cars" }] }];
  const [, area, type, search] = /^\/crm\/(objects|properties)\/2026-09\/([\w-]+)(\/search)?$/.exec(path);
  need(type !== "tickets", 403, {
    status: "error",
    category: "MISSING_SCOPES",
    message: "This needs the scope tickets",
  });
  const stamp = type === "contacts" ? "lastmodifieddate" : "hs_lastmodifieddate";
  if (area === "properties")
    return [200, { results: ["lastname", "amount", "hs_merged_object_ids", stamp].map((name) => ({ name })) }];
  const id = (record) => record.n + 1;
  if (!search) {
    const archived = query.get("archived") === "true";
    const [page, next] = after(
      all().filter((record) => archived && record.deleted),
      query.get("after"),
      100,
    );
    return [
      200,
      {
        results: page.map((record) => ({ id: `${id(record)}`, archived })),
        paging: next ? { next: { after: next } } : undefined,
      },
    ];
  }
  turnPage({ throttle: [429, { status: "error", policyName: "TEN_SECONDLY_ROLLING" }] });
  expect(
    !body.after && body.limit <= 200 && body.sorts[0].propertyName === "hs_object_id",
    "paging that ends at 10,000",
  );
  const tests = {
    [`${stamp} GTE`]: (record, value) => record.updated >= value,
    "hs_object_id GT": (record, value) => id(record) > value,
  };
  const passes = (record) =>
    body.filterGroups[0].filters.every((one) => tests[`${one.propertyName} ${one.operator}`](record, +one.value));
  const found = live()
    .filter(passes)
    .sort((a, b) => a.n - b.n);
  const results = serve(found, world.switches.size ?? body.limit).map((record) => {
    const values = {
      lastname: record.value,
      amount: record.n % 2 ? "12.50" : "",
      [stamp]: iso(record.updated),
      ...record.more,
    };
    return {
      id: `${id(record)}`,
      properties: Object.fromEntries(body.properties.map((name) => [name, values[name] ?? null])),
      archived: false,
    };
  });
  return [
    200,
    { total: found.length, results, paging: found.length > results.length ? { next: { after: "200" } } : undefined },
  ];
}
