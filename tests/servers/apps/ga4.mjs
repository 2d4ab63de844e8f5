// Google Analytics 4: a record is a row of the day on which it was created.
import { expect, google, isGranted, iso, live, need, serve, turnPage, world } from "./world.mjs";

const account = google("analytics.readonly");
export const about = {
  fields: (base) => ({ ...account.fields(base), property_id: "123" }),
  wrong: account.wrong,
  stream: "pages",
  column: "page_path",
  deletes: true,
  streams: 5,
};

export function handle(call) {
  const { path, headers, body } = call;
  if (path === "/token") return account.token(call);
  if (path.endsWith(":runReport")) turnPage({ throttle: [429, { error: { status: "RESOURCE_EXHAUSTED" } }] });
  need(isGranted(headers.authorization), 401, { error: { status: "UNAUTHENTICATED", message: "Invalid credentials" } });
  if (path === "/v1beta/properties/123/metadata") return [200, { dimensions: [] }];
  if (path !== "/v1beta/properties/123:runReport") return;
  const [{ startDate, endDate }] = body.dateRanges;
  expect(
    body.orderBys.length === body.dimensions.length && body.limit <= 250000 && startDate <= endDate,
    "pages in no order",
  );
  const rows = new Map();
  for (const { n, created, value, more } of live()) {
    const day = iso(created).slice(0, 10);
    const date = more?.rare && startDate !== endDate ? "(other)" : day.replaceAll("-", "");
    const dimensions = body.dimensions.map(({ name }) => (name === "date" ? date : value));
    const key = dimensions.join(" ");
    if (day >= startDate && day <= endDate)
      rows.set(key, { n, dimensions, total: (rows.get(key)?.total ?? 0) + (more?.views ?? 1) });
  }
  const page = serve(
    [...rows.keys()]
      .sort()
      .slice(body.offset)
      .map((key) => rows.get(key)),
    body.limit,
  ).map(({ dimensions, total }) => ({
    dimensionValues: dimensions.map((value) => ({ value })),
    metricValues: body.metrics.map(() => ({ value: `${total}` })),
  }));
  const metricHeaders = body.metrics.map(({ name }) => ({ name, type: "TYPE_INTEGER" }));
  return [
    200,
    {
      metricHeaders,
      metadata: { timeZone: "Etc/UTC", ...world.switches },
      ...(rows.size && { rows: page, rowCount: rows.size }),
    },
  ];
}
