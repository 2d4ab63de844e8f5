// Shopify: GraphQL with errors inside a 200, a limit on cost, and paging that ends at 25,000.
import {
  after,
  CLIENT,
  DAY,
  expect,
  grant,
  instant,
  isGranted,
  isoSeconds,
  live,
  need,
  seconds,
  turnPage,
  world,
} from "./world.mjs";

export const about = {
  fields: CLIENT,
  wrong: { client_secret: "wrong-key-0123456789" },
  stream: "orders",
  column: "name",
  streams: 3,
};

const failure = (code, more) => [200, { errors: [{ message: code, extensions: { code } }], ...more }];
const cost = { requestedQueryCost: 102, throttleStatus: { currentlyAvailable: 101, restoreRate: 100 } };

export function handle(call) {
  if (call.path === "/admin/oauth/access_token") return grant(call, { expires_in: 86399 });
  if (call.path !== "/admin/api/2026-10/graphql.json") return;
  const { query, variables } = call.body;
  const [, name, first, filter] =
    /\{(\w+)\(first:(\d+), after:\$c, sortKey:UPDATED_AT(?:, query:"(.+?)")?\)/.exec(query) ?? [];
  const partial = { data: { [name]: { nodes: [], pageInfo: { hasNextPage: false } } } };
  if (name)
    turnPage({ throttle: failure("THROTTLED", { extensions: { cost } }), lie: failure("ACCESS_DENIED", partial) });
  need(isGranted(call.headers["x-shopify-access-token"]), 401, { errors: "Invalid API key or access token" });
  const scopes = [{ handle: world.switches.recent ? "read_orders" : "read_all_orders" }];
  if (!name) return [200, { data: { shop: { name: "Acme" }, currentAppInstallation: { accessScopes: scopes } } }];
  if (name === "orders" && first > 50) return failure("MAX_COST_EXCEEDED");
  expect(!filter || /^updated_at:>='.+'$/.test(filter), "an unquoted time");
  const from = Math.max(filter ? instant(filter.split("'")[1]) : 0, world.switches.recent ? world.now - 60 * DAY : 0);
  const [count, token] = variables.c?.split(":") ?? [0];
  if (count >= 25000) return failure("PAGINATION_LIMIT");
  const size = world.switches.size ?? first;
  const [page, next] = after(
    live().filter((record) => record.updated >= from),
    token,
    size,
    (record) => seconds(record.updated),
  );
  const nodes = page.map((record) => ({
    id: `gid://shopify/Order/${record.n}`,
    updatedAt: isoSeconds(record.updated),
    name: record.value,
    tags: ["a", "b"],
    totalPriceSet: { shopMoney: { amount: "19.90" } },
  }));
  const pageInfo = { hasNextPage: !!next, endCursor: `${+count + page.length}:${next}` };
  return [200, { data: { [name]: { nodes, pageInfo } } }, { "x-shopify-api-version": "2026-10" }];
}
