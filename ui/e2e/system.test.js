import { expect, test } from "vitest";
import { openApp } from "./support/app.js";
import { call, downloaded } from "./support/workbench.js";

const app = openApp();
const ENDLESS = "SELECT sum(hash(i)) FROM range(1000000000000) AS t(i)";

test("storage shows each table, and a failed read as a failure", async () => {
  await app.page.goto("/admin/storage");
  await app.see("No table is stored yet");
  await app.server.importCsv("sales.orders", "a\n1\n");
  await app.button("Refresh").click();
  await app.link("sales.orders").waitFor();

  app.allowStatus(500);
  await app.page.route("**/system/tables", (route) => route.fulfill({ status: 500 }));
  await app.button("Refresh").click();
  await app.see("Couldn't load the disk's use");
});

test("an admin stops a running query", async () => {
  app.allowStatus(409);
  const asking = app.page;
  await app.run(ENDLESS);
  app.page = await asking.context().newPage();
  await app.page.goto("/admin/activity");
  await app.button("Stop…").click();
  await app.button("Stop query").click();
  await app.see("No query is running");
  app.page = asking;
  await app.see(/cancelled/i);
});

test("an admin cancels a job", async () => {
  const definition = { name: "slow", queries: [{ name: "q", sql: ENDLESS }] };
  await call(app.page, "POST", "/workflows", { definition });
  await call(app.page, "POST", "/workflows/1/publications", { revision: 1 });
  await call(app.page, "POST", "/workflows/1/runs", {});
  await app.page.goto("/admin/activity");
  await app.button(/^Cancel .*slow/).click();
  await app.see("No job is running");
});

test("an admin makes and downloads a backup", async () => {
  await app.page.goto("/admin/backups");
  await app.see("No backups yet");
  await app.button("Back up now").click();
  const { bytes } = await downloaded(app, () => app.link(/^Download /).click());
  expect(bytes.subarray(0, 2).toString()).toBe("PK");
});

test("the manual is searched, and its links lead to their headings", async () => {
  await app.page.goto("/manual/install");
  await app.link("reverse proxy").click();
  await app.page.waitForURL("**/manual/operating#behind-a-reverse-proxy");
  const top = (id) => expect.poll(async () => (await app.page.locator(id).boundingBox()).y);
  await top("#behind-a-reverse-proxy").toBeLessThan(100);
  await app.field("Search the manual").fill("shell completions");
  await app.link(/^Shell completions/).click();
  await top("#shell-completions").toBeLessThan(800);
});

test("an open page notices an upgraded server", async () => {
  await app.page.goto("/admin/storage");
  await app.see("Hot copies of tables");
  expect(await app.button("Reload").count()).toBe(0);
  await app.page.route("**/api/v1/**", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, headers: { ...response.headers(), "x-tarn-build": "9.0.0+0" } });
  });
  await app.button("Refresh").click();
  await app.see("Tarn has been updated");
  await app.page.unrouteAll({ behavior: "wait" });
  await Promise.all([app.page.waitForEvent("load"), app.button("Reload").click()]);
  await app.see("Hot copies of tables");
  expect(await app.button("Reload").count()).toBe(0);
});
