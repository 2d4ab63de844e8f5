import axe from "axe-core";
import { expect, test } from "vitest";
import { openApp } from "./support/app.js";
import { call } from "./support/people.js";

const app = openApp();

const SCREENS = `/data /data/1 /data/flows /data/metrics /data/glossary /data/trash /data/import /workbench /workflows
  /dashboards /integrations /integrations/new /integrations/new?kind=postgres /integrations/apps /integrations/apps/new
  /runs /account /admin/users /admin/groups /admin/access /admin/audit /admin/activity /admin/storage /admin/backups
  /agents /agents/new /admin/models /manual/operating`.split(/\s+/);

test("the demo fills the screens", async () => {
  const { page } = app;
  const run = await call(page, "POST", "/demo");
  await expect
    .poll(async () => (await call(page, "GET", `/runs/${run.id}`)).status, { timeout: 55_000 })
    .toBe("succeeded");
});

/** Runs in the page. Colours are measured once they have stopped changing, and the dark theme changes only them. */
async function violations() {
  const found = [];
  for (const theme of ["light", "dark"]) {
    document.documentElement.dataset.theme = theme;
    for (const animation of document.getAnimations()) animation.cancel();
    const result = await window.axe.run({
      resultTypes: ["violations"],
      ...(theme === "dark" && { runOnly: "color-contrast" }),
    });
    for (const { id, nodes } of result.violations) {
      found.push(
        ...nodes.slice(0, 3).map((node) => `${theme} ${id}: ${node.html.slice(0, 200)} ${node.failureSummary}`),
      );
    }
  }
  return found;
}

async function check() {
  await app.page.locator("main :is(h1, h2, [role=tab])").first().waitFor({ state: "attached" });
  await expect.poll(() => app.page.getByRole("status", { name: /^Loading/ }).count()).toBe(0);
  await app.page.evaluate(axe.source);
  // A panel is dimmed while its data is on the way.
  await expect.poll(() => app.page.evaluate(violations)).toEqual([]);
}

test.each(SCREENS)("%s passes axe", async (path) => {
  await app.page.goto(path);
  await check();
});

test.each(["/data/flows", "/data/metrics", "/workflows", "/dashboards"])("the first of %s passes axe", async (path) => {
  await app.page.goto(path);
  await app.page.locator(`main a[href^="${path}/"]:not([href$="/new"])`).first().click();
  await app.page.waitForURL(/\/\d+/);
  await app.page.reload();
  await check();
});

test("the sign-in page passes axe", async () => {
  app.page = await app.newPage();
  await app.page.goto("/data");
  await check();
});
