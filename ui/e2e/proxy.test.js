import { afterAll, beforeAll, expect, test } from "vitest";
import { ADMIN, openApp } from "./support/app.js";
import { freePort, startNginx } from "./support/nginx.js";
import { signIn } from "./support/people.js";
import { downloaded, menuItem } from "./support/workbench.js";

// Anything outside the prefix is a 404 from nginx, and that fails a test.
const port = await freePort();
const upstream = `127.0.0.1:${await freePort()}`;
const base = `http://127.0.0.1:${port}/tarn`;
const app = openApp({
  signedIn: false,
  engine: "browser",
  settings: { TARN_LISTEN: upstream, TARN_PUBLIC_URL: base, TARN_TRUSTED_PROXIES: "127.0.0.1" },
});

let stopNginx;
beforeAll(async () => {
  stopNginx = await startNginx(port, upstream);
});
afterAll(() => stopNginx?.());

async function open(path) {
  await app.page.goto(base + path);
  await signIn(app, ADMIN.name, ADMIN.password);
  await app.button(/^Account menu/).waitFor();
}

test("the setup link leads to an upload larger than nginx's default limit", async () => {
  await app.page.goto(app.server.setupLink);
  await app.field("User name").fill(ADMIN.name);
  for (const field of await app.page.locator("input[type=password]").all()) await field.fill(ADMIN.password);
  await app.page.keyboard.press("Enter");
  await app.page.waitForURL(`${base}/data`);
  expect((await app.page.context().cookies()).map((cookie) => cookie.path)).toEqual(["/tarn"]);

  await app.page.goto(`${base}/data/import`);
  const rows = Array.from({ length: 100_000 }, (_, n) => `${n},row number ${n}`);
  await app.upload({ "orders.csv": ["id,note", ...rows].join("\n") });
  await app.button(/^Import/).click({ timeout: 45_000 });
  await app.page.getByText("orders is ready").waitFor({ timeout: 45_000 });
  expect(await app.server.rows("SELECT count(*) FROM orders")).toEqual([[100_000]]);
});

test("the browser's engine loads and reads a table", async () => {
  await open("/workbench");
  const inBrowser = async () => {
    await app.run("SELECT max(id) FROM orders");
    await app.expectCells([["99999"]]);
    return app.button("Ran in the browser").count();
  };
  await expect.poll(inBrowser, { timeout: 50_000, interval: 1000 }).toBe(1);
  await app.page.reload();
  await app.see("SELECT max(id) FROM orders");
  expect(app.page.url()).toContain(`${base}/workbench?tab=`);
});

test("downloads, the manual and signing out stay below the prefix", async () => {
  await open("/admin/audit");
  const { bytes } = await downloaded(app, () => app.page.locator("a[download]").click());
  expect(String(bytes)).toContain("session.open");
  await app.button(/^Account menu/).click();
  await menuItem(app, "Manual");
  await app.page.getByRole("article").waitFor();
  await app.button(/^Account menu/).click();
  await menuItem(app, "Sign out");
  await app.button("Sign in").waitFor();
  expect(app.page.url()).toContain(`${base}/`);
});
