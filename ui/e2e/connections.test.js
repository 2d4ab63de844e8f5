/** Connections, against the real PostgreSQL and MariaDB that `scripts/test` starts. */

import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { openApp } from "./support/app.js";
import { call, find, join } from "./support/people.js";
import { exported, menuItem } from "./support/workbench.js";

const { TEST_POSTGRES, TEST_MARIADB, CI } = process.env;
const available = Boolean(TEST_POSTGRES && TEST_MARIADB);
if (CI && !available) throw new Error("TEST_POSTGRES and TEST_MARIADB are not set. Run scripts/test.");

const PASSWORD = "test-password";
const CLIENTS = {
  postgres: (database = "postgres", sql) =>
    execFileSync("psql", ["-Xq", "-c", sql, `postgres://tarn:${PASSWORD}@127.0.0.1:${TEST_POSTGRES}/${database}`]),
  mysql: (database = "mysql", sql) =>
    execFileSync(
      "mariadb",
      ["--no-defaults", "-h127.0.0.1", `-P${TEST_MARIADB}`, "-utarn", `-p${PASSWORD}`, "-e", sql, database],
      { stdio: "pipe" },
    ),
};

/** A new database, with the fields of a connection to it. */
function database(kind, setup) {
  const name = `ui_${randomUUID().replaceAll("-", "")}`;
  CLIENTS[kind](undefined, `CREATE DATABASE ${name}`);
  const run = (sql) => CLIENTS[kind](name, sql);
  run(setup);
  const port = kind === "postgres" ? TEST_POSTGRES : TEST_MARIADB;
  return { kind, run, fields: { host: "127.0.0.1", port, database: name, username: "tarn", password: PASSWORD } };
}

describe.skipIf(!available)("connections", () => {
  const app = openApp();
  const connect = (name, { kind, fields }) => call(app.page, "POST", "/connections", { name, kind, fields });
  const dialog = () => app.page.locator("[role=dialog][aria-label]");
  const confirm = (name) => dialog().getByRole("button", { name, exact: true }).click();

  test("PostgreSQL is connected, imported on a schedule, and joined to MariaDB and an upload", async () => {
    const shop = database(
      "postgres",
      "CREATE TABLE orders (id int, customer int, total numeric(9, 2)); INSERT INTO orders VALUES (1, 1, 10.10), (2, 2, 5.25)",
    );
    const crm = database(
      "mysql",
      "CREATE TABLE customers (id int, region varchar(9)); INSERT INTO customers VALUES (1, 'n'), (2, 's')",
    );
    await app.page.goto("/integrations");
    await app.link("Add connection").click();
    await app.link(/^PostgreSQL/).click();
    const { host, port, database: name } = shop.fields;
    const typed = { Name: "shop", Host: host, Port: port, Database: name, "User name": "tarn", Password: "wrong" };
    for (const [label, value] of Object.entries(typed)) await app.field(label).fill(value);
    await app.button("Test connection").click();
    await app.see("Login failed");
    await app.field("Password").fill(PASSWORD);
    await app.button("Test connection").click();
    await app.see("Connected in");
    await app.button("Save connection").click();
    await app.see("Healthy");
    await app.button("Link public.orders").click();
    await confirm("Link");
    await app.see("Linked shop.orders");

    await app.button("Import public.orders").click();
    await app.see("cannot replace each other");
    await app.field("Table name").fill("copied");
    await app.page.getByRole("radio", { name: "New and changed rows" }).check();
    await app.pick("Cursor", "id");
    await app.pick("Key", "id");
    await app.page.keyboard.press("Escape");
    await app.pick("Schedule", "Weekly");
    await app.field("Time of day").fill("07:30");
    await find(app, "Time zone", "Europe/Berlin");
    await confirm("Import and schedule");
    await dialog().waitFor({ state: "detached" });
    expect(await call(app.page, "GET", "/schedules")).toMatchObject([
      { object: { name: "copied" }, timing: { every: "week", weekday: 1, at: "07:30" }, time_zone: "Europe/Berlin" },
    ]);
    await app.link("Runs").click();
    await app.page.getByRole("tab", { name: "Schedules" }).click();
    await app.button("Pause copied").click();
    await app.see("Paused");
    await app.link("copied").click();
    await app.see("Mondays at 07:30, Europe/Berlin");
    shop.run("DELETE FROM orders WHERE id = 1; INSERT INTO orders VALUES (3, 2, 1.01)");
    const ids = () => expect.poll(async () => (await app.cells("Preview")).map(([id]) => id).sort());
    await app.button("Refresh now").click();
    await ids().toEqual(["1", "2", "3"]);
    await expect.poll(() => app.button("Refresh now").isEnabled()).toBe(true);
    await app.button("More actions").click();
    await menuItem(app, "Refresh fully");
    await ids().toEqual(["2", "3"]);

    await call(app.page, "POST", "/queries", { name: "Buyers", sql: "SELECT customer FROM copied" });
    shop.run("ALTER TABLE orders RENAME customer TO buyer");
    await expect.poll(() => app.button("Refresh now").isEnabled()).toBe(true);
    await app.button("More actions").click();
    await menuItem(app, "Refresh fully");
    await app.see("Buyers");
    await app.button("Refresh anyway").click();
    await app.page.getByRole("columnheader", { name: "buyer" }).waitFor();
    shop.run("ALTER TABLE orders RENAME buyer TO customer");

    await app.page.goto(`/integrations/${(await connect("crm", crm)).id}`);
    await app.button(`Link ${crm.fields.database}.customers`).click();
    await confirm("Link");
    await app.see("Linked crm.customers");
    await app.server.importCsv("regions", "code,title\nn,North\ns,South\n");
    const scans = [];
    app.page.on("request", (request) => /\/(profile|query)(\?|$)/.test(request.url()) && scans.push(request.url()));
    await app.button("Open table").last().click();
    await app.see("Its rows stay in their database");
    await app.page.getByRole("tab", { name: "Columns" }).click();
    await app.see("Profiling fetches the whole table");
    expect(scans).toEqual([]);
    await app.button("Profile").click();
    await app.see("Profiled from 2 rows");

    await app.page.setViewportSize({ width: 1440, height: 900 });
    await app.run(`SELECT title, sum(total) FROM shop.orders o JOIN crm.customers c ON c.id = o.customer
      JOIN regions ON code = region GROUP BY ALL`);
    await app.expectCells([["South", "6.26"]]);
    await app.see("Not summarised yet");
  });

  test("a tab runs a connection's own SQL, and never takes a capped result for the whole", async () => {
    await connect("big", database("postgres", `CREATE TABLE "Steps" AS SELECT generate_series(1, 10500) AS n`));
    await app.page.goto("/workbench");
    await app.pick("Run on", "big");
    await app.page.getByRole("treeitem", { name: "Steps" }).waitFor();
    await app.type("SELECT n FROM ");
    await app.page.keyboard.type("Ste");
    await app.page.getByRole("option", { name: "public.Steps" }).click();
    await app.button("Run").click();
    await app.see("Showing the first 10,000 rows");
    expect(await app.button("Save").isDisabled()).toBe(true);
    await app.button("Count rows").click();
    await app.see("10,500 rows");
    expect((await exported(app, "CSV")).bytes.toString().trim().split("\n")).toHaveLength(10_501);

    await app.server.importCsv("steps", "n\n1\n");
    await app.server.importCsv("walks", "m\n1\n");
    await call(app.page, "POST", "/queries", { name: "Walked", sql: "SELECT m FROM walks" });
    await app.button("Import as a table").click();
    await app.field("Table name").fill("walks");
    await app.page.getByRole("checkbox", { name: "Replace it" }).check();
    await confirm("Import");
    await app.see("Walked");
    await app.button("Import anyway").waitFor();
    await app.field("Table name").fill("Steps");
    await app.see("steps exists already");
    expect(await app.button("Import").isDisabled()).toBe(true);
    await app.page.getByRole("checkbox", { name: "Replace it" }).check();
    await app.pick("Schedule", "Cron expression");
    await app.field("Cron expression").fill("often");
    app.allowStatus(400);
    await confirm("Import and schedule");
    await dialog().getByText("is not a cron expression").waitFor();
    await app.field("Cron expression").fill("0 3 1 1 *");
    await confirm("Save schedule");
    await dialog().waitFor({ state: "detached" });
    expect(await app.server.rows("SELECT count(*) FROM steps")).toEqual([[10_500]]);
  });

  test("secrets stay stored, failures reach the inbox, and a grantee can only use a connection", async () => {
    const { id } = await connect("ledger", database("postgres", "CREATE TABLE entries AS SELECT 7 AS n"));
    const owner = app.page;
    await app.page.goto(`/integrations/${id}`);
    await app.button("Crawl now").click();
    await expect
      .poll(async () => (await call(owner, "GET", "/datasets")).map(({ name }) => name))
      .toContain("ledger_public.entries");
    await app.button("Edit").click();
    await app.see(/^Stored$/);
    expect(await app.field("Password").inputValue()).toBe("");
    await app.button("Test connection").click();
    await app.see("Connected in");
    await app.field("Host").fill("localhost");
    await app.see("Host has changed, so enter this again.");
    expect(await app.button("Save connection").isDisabled()).toBe(true);
    await app.button("Cancel").click();

    const grantee = await join(app, "grace", "analyst");
    await app.button("Share").click();
    await find(app, "User or group", "grace");
    expect(await dialog().getByRole("radio").count()).toBe(0);
    await confirm("Add grant");
    await app.button("Add grant").waitFor({ state: "detached" });
    await confirm("Done");
    app.page = grantee;
    await app.page.goto(`/integrations/${id}?edit=true`);
    await app.see("It runs with its owner's login");
    expect(await app.page.getByRole("button", { name: /^(Edit|Share|Hand over|Crawl now|More)/ }).count()).toBe(0);
    await app.button("Query public.entries").click();
    await app.expectCells([["7"]]);

    app.page = owner;
    app.allowStatus(409, 424);
    await app.button("Edit").click();
    await app.field("Password").fill("wrong");
    await app.button("Save connection").click();
    await app.see(/Failing\s*since \d/);
    await app.link("Data Catalog").click();
    await app.page.getByRole("button", { name: /^Inbox, \d unread/ }).click();
    await app.page.getByRole("list", { name: "Notices" }).getByRole("link").first().click();
    await app.see("Login failed");
    await app.button("Inbox").waitFor();

    await app.button("More actions").click();
    await menuItem(app, "Delete connection");
    await confirm("Delete");
    await dialog().getByText("ledger_public.entries").waitFor();
    await confirm("Delete anyway");
    await app.see("Deleted ledger");
  });
});
