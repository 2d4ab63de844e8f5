import { expect, test } from "vitest";
import { openApp } from "./support/app.js";
import { catalogSteps } from "./support/catalog.js";

const app = openApp();
const { call, tableId, openTable, saveQuery, choose, confirm, become, expectTables } = catalogSteps(app);
const folder = (name) => app.page.getByRole("treeitem").filter({ has: app.page.getByTitle(name, { exact: true }) });

test("a search finds columns and descriptions, and its filters survive a reload", async () => {
  await app.server.importCsv("shop.orders", "order_id,freight_cost\n1,5\n");
  await app.server.importCsv("shop.eu.ports", "port\nOslo\n");
  await app.server.importCsv("staff", "name\nAnn\n");
  const change = { description: "Where freight lands", status: "certified", tags: ["geo"] };
  await call("PATCH", `/datasets/${await tableId("shop.eu.ports")}`, change);
  await call("PUT", "/owner", { kind: "table", id: await tableId("staff"), owner: "ada" });

  await app.page.goto("/data");
  await app.field("Search tables").pressSequentially("freig");
  await app.see("2 matching tables");
  await app.link("freight_cost").waitFor();
  await app.pick("Status", "Certified");
  await app.pick("Tag", "geo");
  await app.page.reload();
  await expectTables(["shop.eu.ports"]);
  expect(await app.field("Search tables").inputValue()).toBe("freig");
  await app.pick("Origin", "Synced");
  await app.see("No matches");
  await app.button("Clear the search").click();
  await expectTables(["shop.eu.ports", "shop.orders", "staff"]);
  await app.pick("Owner", "ada");
  await expectTables(["staff"]);

  await app.button("Favourite staff").click();
  await app.link("Favourites").click();
  await app.page.getByRole("heading", { name: "Favourites" }).waitFor();
  await expectTables(["staff"]);
  await app.button("Favourite staff").click();
  await app.see("No favourites yet");
});

test("folders are made, walked by keyboard, moved and deleted", async () => {
  await app.server.importCsv("north.depot.bins", "n\n1\n");
  await app.page.goto("/data");
  await app.button("New folder").click();
  await app.field("Name").fill("Archive");
  await confirm("Create");
  await app.see("This folder holds no tables");

  await app.upload({ "old.csv": "a\n1\n" });
  await app.see("Everyone with access to the folder archive");
  expect(await app.field("Table name").inputValue()).toBe("archive.old");
  await app.page.goBack();

  await folder("north").click();
  await folder("north.depot").waitFor();
  await app.page.keyboard.press("ArrowDown");
  await app.page.keyboard.press("Enter");
  await app.page.getByRole("heading", { name: "north.depot" }).waitFor();
  await choose("Folder actions", "Rename or move");
  await app.field("Name").fill("store");
  await app.pick("In folder", "archive");
  await app.see("A move changes who inherits access");
  await confirm("Save");
  await expectTables(["archive.store.bins"]);
  expect(await app.server.rows("FROM archive.store.bins")).toEqual([[1]]);
  await app.button("Share").click();
  await app.page.getByRole("dialog", { name: /archive\.store/ }).waitFor();
  await app.page.keyboard.press("Escape");

  await folder("north").click();
  await app.see("This folder holds no tables");
  await choose("Folder actions", "Delete folder");
  await confirm("Delete folder");
  await folder("north").waitFor({ state: "detached" });
  await app.page.goto("/data?folder=north");
  await app.see("No such folder");
});

test("a saved query keeps running after its table is renamed and moved", async () => {
  await app.server.importCsv("takings", "n\n20\n22\n");
  await call("POST", "/folders", { name: "finance" });
  const { id } = await saveQuery("Total takings", "SELECT sum(n) FROM takings");
  await openTable("takings");
  await choose("More actions", "Rename");
  await app.field("Name").fill("income");
  await confirm("Rename");
  await choose("More actions", "Move to a folder");
  await app.pick("In folder", "finance");
  await app.see("Everyone with access to finance gets the same access");
  await confirm("Move");
  await app.page.getByRole("heading", { name: "finance.income" }).waitFor();

  await app.page.goto(`/queries/${id}`);
  await app.page.getByRole("textbox", { name: "SQL" }).getByText("income").click();
  await app.page.keyboard.press("ControlOrMeta+Enter");
  await app.expectCells([["42"]]);
});

test("what is written about tables and terms is saved, found, and stays text", async () => {
  const markup = (what) => `<img src=x onerror=alert(1)><b>${what}</b>`;
  const expectText = async (...all) => {
    for (const what of all) await app.see(markup(what));
    expect(await app.page.locator("body :is(img, b)").count()).toBe(0);
  };
  const write = async (label, text) => {
    await app.page.getByRole("button", { name: `Edit ${label}:` }).click();
    await app.field(label).fill(text);
    await app.page.keyboard.press("Enter");
    await app.field(label).waitFor({ state: "detached" });
  };
  await app.server.importCsv("leads", "amount\n1\n");
  await app.page.goto("/data/glossary");
  await app.see("No terms yet");
  await app.button("New term").click();
  await app.field("Term").fill(markup("term"));
  await app.field("Definition").fill(markup("definition"));
  await confirm("Save");

  await openTable("leads", "columns");
  await write("Description", markup("table"));
  await write("Description of amount", markup("column"));
  for (const tag of ["stale", markup("tag")]) {
    await app.field("Add a tag").fill(tag);
    await app.page.keyboard.press("Enter");
  }
  await app.button("Remove the tag stale").click();
  await app.pick("Status", "Deprecated");
  await app.see("This table is deprecated");
  await choose("Actions for amount", "Glossary terms");
  await app.field(markup("term")).check();
  await confirm("Save");
  await app.page.reload();
  await expectText("table", "column", "tag", "term");
  expect((await call("GET", `/datasets/${await tableId("leads")}`)).tags).toEqual([markup("tag")]);

  await app.link(markup("term")).click();
  await app.link("leads.amount").waitFor();
  await expectText("definition");
  await app.link("Show their tables").click();
  await expectTables(["leads"]);
  await expectText("table", "tag");

  await app.link("Glossary").click();
  await app.button("Edit").click();
  await app.field("Term").fill("Pipeline");
  await confirm("Save");
  await app.page.getByRole("heading", { name: "Pipeline" }).waitFor();
  await app.button("Delete term").click();
  await confirm("Delete");
  await app.see("No terms yet");
});

test("a description that is refused stays in its field", async () => {
  app.allowStatus(400, 413, 422);
  await app.server.importCsv("memos", "a\n1\n");
  await openTable("memos");
  await app.page.getByRole("button", { name: "Edit Description:" }).click();
  await app.field("Description").fill("x".repeat(10_001));
  await app.page.keyboard.press("Enter");
  await app.page.getByRole("alert").waitFor();
  expect(await app.field("Description").inputValue()).toHaveLength(10_001);
});

test("the palette opens tables by their columns, saved queries and terms", async () => {
  const jump = async (text) => {
    await app.page.goto("/data");
    await app.field("Search tables").waitFor();
    await app.page.keyboard.press("ControlOrMeta+k");
    await app.field("Search tables and commands").fill(text);
    await app.page.keyboard.press("Enter");
  };
  await app.server.importCsv("vans", "odometer\n1\n");
  const query = await saveQuery("Quarterly mileage", "FROM vans");
  const term = await call("POST", "/terms", { name: "Churn", definition: "Customers who left" });
  await jump("odom");
  await app.page.getByRole("heading", { name: "vans" }).waitFor();
  await jump("mileage");
  await app.page.waitForURL(`**/queries/${query.id}`);
  await jump("churn");
  await app.page.waitForURL(`**/data/glossary?term=${term.id}`);
});

test("a long list is fetched as it is scrolled, and whole when it is sorted", async () => {
  const [model] = (await call("GET", "/search?limit=1")).hits;
  const all = Array.from({ length: 5000 }, (_, at) => ({ ...model, id: at + 1, name: `t${at}`, rows: at }));
  await app.page.route("**/api/v1/search?*", (route) => {
    const [offset, limit] = ["offset", "limit"].map((key) =>
      Number(new URL(route.request().url()).searchParams.get(key)),
    );
    return route.fulfill({
      json: { total: all.length, hits: all.slice(offset, offset + limit), tags: [], owners: [] },
    });
  });
  await app.page.goto("/data");
  const list = app.page.getByRole("table", { name: "Tables" });
  await app.see("5,000 tables");
  expect(await list.getAttribute("aria-rowcount")).toBe("51");
  await list.evaluate((table) => table.parentElement.scrollTo(0, table.scrollHeight));
  await expect.poll(() => list.getAttribute("aria-rowcount")).toBe("1051");
  expect(await list.getByRole("row").count()).toBeLessThan(60);
  await list.evaluate((table) => table.parentElement.scrollTo(0, 0));
  await app.button("Rows").click();
  await app.button("Rows").click();
  await app.link("t4999").waitFor();
});

test("a restricted reader is told so, and gets no withheld count and no way to write", async () => {
  await app.server.importCsv("pay", `team,salary\n${"red,1\n".repeat(775)}blue,2\nblue,3\n`);
  await become("vera", "viewer");
  await app.page.goto("/data");
  await app.see("Nothing is shared with you yet");
  await app.server.command("grant", "read", "pay", "--to", "vera", "--where", "team = 'blue'", "--hide", "salary");
  await expect.poll(() => call("GET", "/datasets")).toHaveLength(1);
  await app.page.reload();
  await app.see("Restricted");
  expect(await app.field("Withheld").count()).toBe(2);
  expect(await app.button("New folder").count()).toBe(0);
  await app.link("pay").click();
  await app.see("Your access is restricted");
  await app.expectCells([["blue"], ["blue"]], "Preview");
  const writes = app.page.getByRole("button", { name: /^(Share|Update data|Hand over|Edit |Actions for|Restore)/ });
  for (const [tab, text] of [
    ["Columns", "Profiled from 2 rows"],
    ["Versions", "Current"],
  ]) {
    await app.page.getByRole("tab", { name: tab }).click();
    await app.see(text);
    expect(await app.page.locator("main").innerText()).not.toMatch(/777|salary/);
    expect(await writes.or(app.page.getByRole("combobox")).count()).toBe(0);
  }
  await app.button("More actions").click();
  await expect.poll(() => app.page.getByRole("menuitem").allTextContents()).toEqual(["Copy SQL name"]);
});

test("an owner who hands a table over no longer sees it", async () => {
  await app.server.importCsv("plans", "a\n1\n");
  await become("olga", "analyst");
  await app.server.command("grant", "owner", "plans", "--to", "olga");
  await expect.poll(() => call("GET", "/datasets")).toHaveLength(1);
  await openTable("plans");
  await app.expectCells([["1"]], "Preview");
  await app.button("Hand over").click();
  await app.pick("New owner", "ada");
  await confirm("Hand over");
  await app.see("ada now owns plans");
  await app.see("Nothing is shared with you yet");
});
