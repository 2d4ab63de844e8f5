// What the fake apps share: one list of records that every stream shows in its vendor's shape, a clock that
// tests move, and the events that tests plant between pages.
import { generateKeyPairSync, randomUUID, verify } from "node:crypto";

export const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];
export const KEY = "right-key-0123456789";

export const world = {
  now: Date.parse("2027-01-02T15:00:00Z"),
  // By number: { n, value, created, updated, changed, deleted, more }. `changed` also counts quiet updates.
  records: new Map(),
  // Apps may give shorter pages than were asked for.
  pageCap: 7,
  revision: 0,
  served: new Set(),
  pages: 0,
  // Each is [the page that it comes before, an action].
  planted: [],
  fault: null,
  tokens: new Set(),
  // Requests that the real app would refuse or misread.
  mistakes: [],
  switches: {},
};

export function need(condition, status, body, headers) {
  if (!condition) throw Object.assign(new Error("refused"), { answer: [status, body, headers] });
}

export function expect(condition, mistake) {
  if (!condition) world.mistakes.push(mistake);
  need(condition, 400, { message: mistake });
}

export const actions = {
  // Creates or edits. `age` stamps it earlier than now, and `quiet` leaves `updated` alone.
  put({ n, age = 0, quiet, value, more, count = 1, step = 0 }) {
    for (let at = 0; at < count; at++) {
      const [time, old] = [world.now - age + at * step, world.records.get(n + at)];
      const stamps = { created: old?.created ?? time, updated: quiet ? old.updated : time, changed: time };
      const text = value ?? `v${n + at}-${++world.revision}`;
      world.records.set(n + at, { n: n + at, value: text, ...stamps, deleted: false, more });
    }
  },
  remove({ n, count = 1 }) {
    for (let at = n; at < n + count; at++)
      if (world.records.has(at))
        Object.assign(world.records.get(at), { deleted: true, updated: world.now, changed: world.now });
  },
  // Without a trace.
  forget({ n, count }) {
    for (let at = n; at < n + count; at++) world.records.delete(at);
  },
  advance: ({ by }) => (world.now += by),
  // `fault` is throttle or expire, which pass, or fail, lie or stall, which last until it is null.
  set: (values) => Object.assign(world, values),
  plant: ({ page, action }) => world.planted.push([world.pages + page, action]),
  calm: () => Object.assign(world, { fault: null, planted: [], stalled: false }),
};

export function act(action) {
  for (const [name, values] of Object.entries(action)) actions[name](values);
}

export const all = () => [...world.records.values()];
export const live = () => all().filter((record) => !record.deleted);
export const iso = (time) => new Date(time).toISOString();
export const isoSeconds = (time) => iso(time).replace(/\.\d+/, "");
export const seconds = (time) => Math.floor(time / SECOND);
export const basic = (user, password) => `Basic ${btoa(`${user}:${password}`)}`;

export function instant(text) {
  expect(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/.test(text), `${text} is no time in UTC`);
  return Date.parse(text);
}

// Called before each page of records is put together. `faults` has the vendor's answer for each.
export function turnPage(faults) {
  world.pages++;
  for (const [, action] of world.planted.filter(([page]) => page === world.pages)) act(action);
  const { fault } = world;
  if (fault === "throttle" || fault === "expire") world.fault = null;
  if (fault === "expire") world.tokens.clear();
  const usual = {
    throttle: [429, { message: "Slow down" }, { "retry-after": "0" }],
    fail: [500, { message: "Internal error" }],
    lie: [200, { message: "Something went wrong" }],
    stall: [0],
  };
  const answer = faults?.[fault] ?? usual[fault];
  if (answer) need(false, ...answer);
}

export function serve(records, size) {
  const page = records.slice(0, Math.min(size, world.pageCap));
  for (const record of page) world.served.add(record.n);
  return page;
}

// A page after an opaque token, in the order of `rank`. Gives the page, and the next token or null.
export function after(records, token, size, rank = (record) => record.created) {
  const compare = (a, b) => a[0] - b[0] || a[1] - b[1];
  const place = (record) => [rank(record), record.n];
  const last = token && JSON.parse(atob(token));
  const rest = records
    .filter((record) => !last || compare(place(record), last) > 0)
    .sort((a, b) => compare(place(a), place(b)));
  const page = serve(rest, size);
  return [page, rest.length > page.length ? btoa(JSON.stringify(place(page.at(-1)))) : null];
}

// A page by its number, with its Link header. An edit moves records from page to page.
export function numbered(records, url) {
  const size = Math.min(+url.searchParams.get("per_page") || 30, 100, world.pageCap);
  const page = +url.searchParams.get("page") || 1;
  const next = new URL(url);
  next.searchParams.set("page", page + 1);
  return [
    serve(records.slice((page - 1) * size), size),
    records.length > page * size ? { link: `<${next}>; rel="next"` } : {},
  ];
}

function issue() {
  const token = `granted-${randomUUID()}`;
  world.tokens.add(token);
  return token;
}

export const CLIENT = { client_id: "client", client_secret: KEY };

export function grant({ form }, more) {
  expect(form.get("grant_type") === "client_credentials", "another grant");
  const isRight = form.get("client_id") === CLIENT.client_id && form.get("client_secret") === KEY;
  need(isRight, 400, {
    error: "invalid_client",
    error_description: `No client has the secret ${form.get("client_secret")}`,
  });
  return [200, { access_token: issue(), ...more }];
}

export const isGranted = (header) => world.tokens.has(header?.replace(/^Bearer /, ""));

// Google's side of a service account.
export function google(scope) {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const file = (email, base) =>
    JSON.stringify({
      client_email: email,
      private_key: privateKey.export({ type: "pkcs8", format: "pem" }),
      token_uri: `${base}/token`,
    });
  return {
    fields: (base) => ({ service_account: file("tarn@example.org", base) }),
    wrong: (base) => ({ service_account: file("other@example.org", base) }),
    token({ form }) {
      const [head, body, signature] = form.get("assertion").split(".");
      const claims = JSON.parse(Buffer.from(body, "base64url"));
      expect(
        verify("sha256", Buffer.from(`${head}.${body}`), publicKey, Buffer.from(signature, "base64url")),
        "a bad signature",
      );
      expect(
        claims.scope === `https://www.googleapis.com/auth/${scope}` &&
          claims.aud === "https://oauth2.googleapis.com/token",
        "other claims",
      );
      need(claims.iss === "tarn@example.org", 400, { error: "invalid_grant", error_description: "No such account" });
      return [200, { access_token: issue(), expires_in: 3600 }];
    },
  };
}
