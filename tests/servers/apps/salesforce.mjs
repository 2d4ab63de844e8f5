// Salesforce: SOQL with locators that die with their token, a recycle bin, and a limit on addresses.
import {
  all,
  CLIENT,
  DAY,
  expect,
  grant,
  instant,
  isGranted,
  isoSeconds,
  need,
  serve,
  turnPage,
  world,
} from "./world.mjs";

export const about = {
  fields: CLIENT,
  wrong: { client_secret: "wrong-key-0123456789" },
  stream: "Account",
  column: "name",
  deletes: true,
  streams: 2,
  gzip: true,
};

const API = "/services/data/v68.0";
const locators = new Map();
const failure = (errorCode) => [{ message: errorCode, errorCode }];
const id = (record) => `001${`${record.n}`.padStart(12, "0")}AAA`;
const fields = () => [
  ...["Id", "Name", "Photo", "IsDeleted", "SystemModstamp"].map((name) => ({
    name,
    type: name === "Photo" ? "base64" : "string",
  })),
  { name: "Rgn__c", label: "Sales Region", type: "string" },
  ...Array.from({ length: world.switches.wide ?? 0 }, (_, at) => ({
    name: `A_field_with_a_long_name_${at}__c`,
    label: `Wide ${at}`,
    type: "double",
  })),
];

function select(soql) {
  const [, list, condition] =
    /^SELECT (\S+) FROM (?:Account|Invoice__c)(?: WHERE (.+?))?(?: ORDER BY SystemModstamp)?$/.exec(soql);
  const names = list.split(",");
  expect(!names.includes("Photo") && names.includes("Id"), "the wrong fields");
  const bound = (sign) => new RegExp(`SystemModstamp ${sign} (\\S+)`).exec(condition)?.[1];
  const [from, to] = [bound(">=") ? instant(bound(">=")) : 0, bound("<") ? instant(bound("<")) : Infinity];
  const ids = /^Id IN \('(.+)'\)$/.exec(condition)?.[1].split("','");
  const found = all().filter(
    (record) => record.updated >= from && record.updated < to && (!ids || ids.includes(id(record))),
  );
  const span = Math.min(to, world.now) - from;
  need(!(world.switches.slow && !ids && found.length > 1 && span > 400 * DAY), 400, failure("QUERY_TIMEOUT"));
  const render = (record) => {
    const stamp = isoSeconds(record.updated).replace("Z", ".000+0000");
    const cells = {
      Id: id(record),
      Name: record.value,
      IsDeleted: record.deleted,
      SystemModstamp: stamp,
      Rgn__c: "North",
    };
    return {
      attributes: { type: "Account" },
      ...Object.fromEntries(names.map((name) => [name, cells[name] ?? record.n])),
    };
  };
  return found.sort((a, b) => a.updated - b.updated).map((record) => ({ n: record.n, shown: render(record) }));
}

export function handle(call) {
  const { path, query, headers, url } = call;
  if (path === "/services/oauth2/token") return grant(call, { instance_url: call.base });
  need(url.href.length <= 16384, 414, "");
  if (path === `${API}/queryAll` || path.startsWith(`${API}/query/`))
    turnPage({ throttle: [420, failure("SERVER_BUSY")] });
  need(isGranted(headers.authorization), 401, failure("INVALID_SESSION_ID"));
  if (path === `${API}/query`) return [200, { done: true, records: [] }];
  const objects = ["Account", "Invoice__c", "Vote"].map((name) => ({ name, label: name, queryable: true }));
  if (path === `${API}/sobjects`) return [200, { sobjects: [...objects, { name: "Case", queryable: false }] }];
  if (path.endsWith("/describe")) return [200, { fields: fields() }];
  const rest = path === `${API}/queryAll` ? select(query.get("q")) : locators.get(`${headers.authorization} ${path}`);
  need(rest, 400, failure("INVALID_QUERY_LOCATOR"));
  const page = serve(rest, 2000);
  const [done, next] = [page.length === rest.length, `${API}/query/01g-${locators.size}`];
  locators.set(`${headers.authorization} ${next}`, rest.slice(page.length));
  return [200, { done, records: page.map(({ shown }) => shown), nextRecordsUrl: done ? undefined : next }];
}
