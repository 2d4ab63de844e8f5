// Unity Catalog, and under /iceberg an Iceberg REST catalog. Both page awkwardly. Prints its port.
import { listen, need } from "./warehouse.mjs";

const UNITY = "/api/2.1/unity-catalog/";
let listings = 0;
let busy = true;

// One item to a page, after an empty first page.
function page(items, token) {
  const at = token ? Number(token.replace("p +", "")) : -1;
  need(!token || token.startsWith("p +"), 400, { message: "Unknown page token" });
  return [items.slice(Math.max(at, 0), at + 1), at + 1 < items.length ? `p +${at + 1}` : null];
}

function unityTables() {
  const column = (name, position, type, more) => ({
    name,
    position,
    type_json: JSON.stringify({ name, type }),
    ...more,
  });
  const comment = `Comment ${listings}`;
  const columns = [
    column("day", 1, "date", { partition_index: 0, comment: "Of delivery" }),
    column("shape", 2, "geography(4326)", { type_name: "SOMETHING_NEW" }),
    column("prices", 0, { type: "array", elementType: "decimal(12,2)" }, { partition_index: null }),
  ];
  return [
    { name: "orders", table_type: "MANAGED", data_source_format: "DELTA", comment, columns },
    { name: "recent", table_type: "VIEW", comment, columns: [{ name: "n", position: 0, type_text: "bigint" }] },
  ];
}

function unity({ path, query, headers }) {
  const refusal = (message) => ({ error_code: "REFUSED", message });
  need(headers.authorization === "Bearer dapi-marker", 401, refusal("Invalid token"));
  need(query.get("max_results") === "0", 400, refusal("max_results is at most 50"));
  const [what, token] = [path.slice(UNITY.length), query.get("page_token")];
  need(what === "catalogs" || query.get("catalog_name") === "main", 404, refusal("No such catalog"));
  if (what === "tables") {
    need(query.get("schema_name") === "sales & eu", 404, refusal("No such schema"));
    busy = !busy;
    need(!busy, 429, refusal("Slow down"));
    listings += token ? 0 : 1;
    need(listings < 3 || token !== "p +1", 500, refusal("The listing broke"));
  }
  const named = (...names) => names.map((name) => ({ name }));
  const all = {
    catalogs: named("system", "main"),
    schemas: named("information_schema", "sales & eu"),
    tables: unityTables(),
  };
  const [items, next] = page(all[what], token);
  return [200, { ...(items.length > 0 && { [what]: items }), next_page_token: next }];
}

const field = (id, name, type) => ({ id, name, type, required: false });
const metadata = {
  "current-schema-id": 1,
  schemas: [
    {
      "schema-id": 1,
      fields: [
        field(1, "id", "long"),
        field(2, "extra", {
          type: "struct",
          fields: [field(4, "a b", { type: "map", key: "string", value: { type: "list", element: "date" } })],
        }),
        field(3, "odd", "int); SELECT 1"),
      ],
    },
    { "schema-id": 2, fields: [field(9, "rolled_back", "int")] },
  ],
};
let token = 0;
let uses = 0;

function iceberg({ path, query, headers, text }) {
  const refusal = (message) => ({ error: { message, type: "Refused" } });
  if (path === "/iceberg/v1/oauth/tokens") {
    const form = new URLSearchParams(text);
    const sent = ["grant_type", "client_id", "client_secret", "scope"].map((name) => form.get(name)).join();
    need(sent === "client_credentials,tarn,s&cret,catalog", 400, { error: "invalid_client", error_description: sent });
    uses = 0;
    return [200, { access_token: `token-${++token}` }];
  }
  need(headers.authorization === `Bearer token-${token}` && uses++ < 5, 419, refusal("The token has expired"));
  if (path === "/iceberg/v1/config") {
    need(query.get("warehouse") === "w 1", 400, refusal("No such warehouse"));
    return [200, { defaults: { prefix: "wrong" }, overrides: { prefix: "ws/1" } }];
  }
  const [, namespace, table] =
    /^\/iceberg\/v1\/ws\/1\/namespaces(?:\/([^/]+)\/tables(?:\/(.+))?)?$/.exec(path) ?? need(false, 404);
  if (table) {
    need(table === "Order%20Lines", 403, refusal("Not for you"));
    return [200, { metadata, config: { "s3.secret-access-key": "vended-marker" } }];
  }
  const children = { "": [["shop"]], shop: [["shop", "eu/west"]], "shop\x1feu/west": [] };
  const tables = { shop: [{ name: "closed" }], "shop%1Feu%2Fwest": [{ name: "Order Lines" }] };
  const [items, next] = page(
    namespace ? tables[namespace] : children[query.get("parent") ?? ""],
    query.get("pageToken"),
  );
  return [200, { [namespace ? "identifiers" : "namespaces"]: items, "next-page-token": next }];
}

console.log(String(await listen((request) => (request.path.startsWith(UNITY) ? unity : iceberg)(request))));
