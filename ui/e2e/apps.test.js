/** Apps, against the fakes in `tests/servers/apps/`. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { openApp } from "./support/app.js";
import { call, join } from "./support/people.js";
import { menuItem } from "./support/workbench.js";

async function startFake(kind, count) {
  const script = fileURLToPath(new URL("../../tests/servers/apps/main.mjs", import.meta.url));
  const child = spawn(process.execPath, [script, kind], { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => child.kill());
  const about = JSON.parse((await once(child.stdout, "data"))[0]);
  const act = (...actions) => fetch(`${about.base}/_world`, { method: "POST", body: JSON.stringify(actions) });
  await act({ put: { n: 0, count, age: 864e5, step: 6e4 } });
  return { ...about, act };
}

describe("apps", () => {
  const app = openApp({ settings: { TARN_OUTBOUND_RETRY_DELAY: "1ms" } });
  const dialog = () => app.page.locator("[role=dialog][aria-label]");
  const confirm = (name) => dialog().getByRole("button", { name, exact: true }).click();
  const row = (name) => app.page.getByRole("row").filter({ has: app.field(`Sync ${name}`) });
  const act = async (stream, action) => {
    await app.button(`Actions for ${stream}`).click();
    await menuItem(app, action);
  };
  async function open(name, kind, count) {
    const fake = await startFake(kind, count);
    const { id } = await call(app.page, "POST", "/connections", { name, kind, fields: fake.fields });
    await app.page.goto(`/integrations/${id}`);
    await app.see("Look for new streams");
    return { ...fake, id };
  }

  test("Jira is connected, a project is synced without a column, and its issues are queried", async () => {
    const jira = await startFake("jira", 30);
    await app.page.goto("/integrations");
    await app.link("Apps").click();
    await app.see("No apps yet");
    await app.link("Add app").click();
    await app.page.getByRole("link", { name: "Jira" }).click();
    await app.field("Name").fill("jira");
    await app.field("Site").fill(`${jira.base}/browse/ENG-1`);
    await app.field("Account email").fill(jira.fields.email);
    await app.field("API token").fill("wrong");
    await app.button("Test connection").click();
    await app.see("Jira refused the credentials");
    await app.field("API token").fill(jira.fields.api_key);
    await app.button("Save connection").click();

    await app.field("Sync issues:OPS").click();
    await app.see("1 of 2 chosen");
    await act("issues:ENG", "Choose columns");
    await app.field("Search columns").fill("email");
    await app.field("assignee_email_address").uncheck();
    await confirm("Save");
    await app.see("1 left out");
    await app.button("Sync now").click();
    await row("issues:ENG").getByText("30 rows · 1 left out").waitFor();
    await row("issues:OPS").getByText("Not yet").waitFor();

    await app.link("jira.issues_eng").click();
    await app.page.getByRole("complementary").getByRole("link", { name: "jira", exact: true }).last().waitFor();
    expect(await app.button("Update data").count()).toBe(0);
    await app.run("SELECT status_name, count(*), sum(story_points) FROM jira.issues_eng GROUP BY 1 ORDER BY 1");
    await app.expectCells([
      ["Done", "20", "40"],
      ["To Do", "10", "20"],
    ]);
    expect(await app.server.command("table", "show", "jira.issues_eng")).not.toContain("email");
  });

  test("a sync shows its progress, can be cancelled, and says which stream failed", async () => {
    const jira = await open("tracker", "jira", 150);
    await jira.act({ plant: { page: 18, action: { set: { fault: "stall" } } } });
    await app.button("Sync now").click();
    await app.see("Reading issues:ENG (1 of 2): 100 records");
    await app.page.reload();
    await app.button("Cancel run").click();
    await jira.act({ calm: {} }, { set: { switches: { hidden: "OPS" } } });
    await app.button("Sync now").click();
    await app.see("The sync was partial: 1 of 2 streams failed.");
    await row("issues:OPS").getByText("Failed").waitFor();
    await row("issues:ENG").getByText("150 rows", { exact: true }).waitFor();

    await jira.act({ forget: { n: 0, count: 10 } });
    await act("issues:ENG", "Start over");
    await confirm("Start over");
    await row("issues:ENG").getByText("140 rows", { exact: true }).waitFor();
  });

  test("a table that has shrunk is restored from its notice", async () => {
    const base = await open("base", "airtable", 20);
    await app.button("Sync now").click();
    await app.page.getByText("20 rows", { exact: true }).waitFor();
    await base.act({ remove: { n: 2, count: 18 } });
    await app.button("Sync now").click();
    await app.page.getByText("2 rows", { exact: true }).waitFor();
    await app.page.getByRole("button", { name: /^Inbox/ }).click();
    await app.see("base.tasks has shrunk from 20 rows to 2");
    await app.button("Restore version 1").click();
    await confirm("Restore");
    await app.page.getByText("20 rows", { exact: true }).waitFor();
  });

  test("someone it is shared with can sync it, and gets none of its tables", async () => {
    const { id } = await open("shared", "asana", 5);
    const bea = await join(app, "bea", "analyst");
    await call(app.page, "POST", "/grants", { kind: "connection", id, to: "bea", level: "read" });
    app.page = bea;
    await app.page.goto(`/integrations/apps/${id}`);
    await app.button("Sync now").click();
    await row("tasks:77").getByText("Synced").waitFor();
    expect(await row("tasks:77").textContent()).not.toContain("5 rows");
    expect(await app.field("Sync tasks:77").isDisabled()).toBe(true);
  });
});
