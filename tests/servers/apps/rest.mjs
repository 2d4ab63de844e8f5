// An in-house API with one list under a path for each kind of paging. Its page numbers and offsets are in
// ascending order of change, so edits shift them.
import { after, all, basic, grant, instant, isGranted, iso, KEY, need, serve, turnPage, world } from "./world.mjs";

export const about = {
  fields: {
    api_key: KEY,
    paths: "token",
    records: "data.items",
    key: "id",
    paging: "token",
    next: "next",
    page_param: "at",
    cursor: "updated",
    cursor_param: "since",
    deleted: "gone",
  },
  stream: "token",
  column: "name",
  deletes: true,
  streams: 1,
};

const revision = ({ value }) => +value.split("-")[1];

export function handle(call) {
  const { path, query, headers, url } = call;
  if (path === "/oauth/token") return grant(call);
  const proofs = [
    [`Bearer ${KEY}`, basic("ann", KEY)].includes(headers.authorization),
    headers["x-key"] === KEY,
    query.get("key") === KEY,
  ];
  need(proofs.includes(true) || isGranted(headers.authorization), 401, {
    error: `${url} with ${headers.authorization} is not allowed`,
  });
  turnPage({ lie: [200, { error: "The database is away", data: { items: [] } }] });
  const found = all()
    .filter((record) => !query.has("since") || record.updated >= instant(query.get("since")))
    .filter((record) => revision(record) > query.get("revision"));
  const [at, byChange] = [query.get("at"), found.toSorted((a, b) => a.updated - b.updated || a.n - b.n)];
  const linked = (next) => {
    url.searchParams.set("at", next);
    return next && `${url}`.replace("127.0.0.1", world.switches.host ?? "127.0.0.1");
  };
  const pages = {
    "/token": () => after(found, at, 100),
    "/link": () => after(found, at, 100),
    "/page": () => [serve(byChange.slice(Math.max(at - (world.switches.first ?? 1), 0) * world.pageCap), 100)],
    "/offset": () => [serve(byChange.slice(+at), 100)],
    "/last": () => [
      serve(
        found.filter(({ n }) => at === null || n > at).sort((a, b) => a.n - b.n),
        100,
      ),
    ],
  };
  need(pages[path], 404, { error: "No such list" });
  const [page, next] = pages[path]();
  const items = page.map(({ n, value, updated, deleted, more }) => ({
    id: n,
    name: value,
    updated: iso(updated),
    gone: deleted,
    revision: world.switches.counts && revision({ value }),
    ...more,
  }));
  // A test writes a number that JavaScript would round as "#123".
  const body = JSON.stringify({
    data: { items },
    next: path === "/token" ? next : undefined,
    total: found.length,
  }).replace(/"#([\d.e-]+)"/g, "$1");
  return [200, body, path === "/link" && next ? { link: `<${linked(next)}>; rel="next"` } : {}];
}
