import { beforeAll, expect, test } from "vitest";
import { openApp } from "./support/app.js";
import { catalogSteps } from "./support/catalog.js";
import { formSteps } from "./support/forms.js";
import { find, join } from "./support/people.js";

const app = openApp();
const { call, choose, confirm, openTable } = catalogSteps(app);
const { group, region, tab, pick, toggle, write, drag } = formSteps(app);
const figure = (title) => expect.poll(() => region(title).getByRole("definition").innerText());

beforeAll(async () => {
  // More rows than any grid is given, so that a total from a capped result would be wrong.
  const rows = Array.from(
    { length: 12_000 },
    (_, n) => `${n % 3 ? "North" : "South"},2026-0${1 + (n % 2)}-1${n % 5},$2.00,${n % 3 ? "$1.00" : "$0.50"}`,
  );
  await app.server.importCsv("sales", `region,day,amount,profit\n${rows.join("\n")}`);
});

test("a chart goes from the workbench to a dashboard, where it is moved, resized and opened", async () => {
  await app.run("FROM sales");
  await app.page.getByRole("radio", { name: "Chart" }).check();
  await app.pick("Chart kind", "Single number");
  await app.button("Add to dashboard").click();
  await app.field("Title").fill("Takings");
  await app.field("Name of the dashboard").fill("Shop");
  await confirm("Add");
  await app.button("Open it").click();
  await figure("Takings").toBe("$24,000.00");

  await app.button("Edit").click();
  await app.button("Add a widget").click();
  await app.page.getByRole("radio", { name: "Text" }).check();
  await app.field("Title").fill("Note");
  await app
    .field("Markdown")
    .fill("**Bold** <b>raw</b> ![far](https://images.invalid/a.png) [bad](javascript:alert(1))");
  await app.button("Add the widget").click();
  await region("Note").locator("strong").waitFor();
  expect(await region("Note").locator("b, img, a").count()).toBe(0);

  await drag(app.button("Move Note"), { x: 315, y: 0 });
  await drag(app.button("Resize Note"), { x: 105, y: 56 });
  await app.button("Move Takings").focus();
  await app.page.keyboard.press("ArrowRight");
  await app.page.keyboard.press("Shift+ArrowDown");
  await app.button("Save").click();
  await app.button("Edit").waitFor();
  const { widgets } = (await call("GET", new URL(app.page.url()).pathname)).definition;
  expect(widgets.map(({ x, y, width, height }) => [x, y, width, height])).toEqual([
    [1, 0, 3, 3],
    [6, 0, 4, 3],
  ]);

  await choose("Actions for Takings", "Open the rows");
  await app.see("12,000 rows");
  await app.button("Close").click();
  await app.button("Full screen").click();
  await app.button("Leave full screen").click();
  await app.page.emulateMedia({ media: "print" });
  expect(await app.page.getByRole("button").count()).toBe(0);
  await figure("Takings").toBe("$24,000.00");
});

test("metrics are defined on a table, and explored with their SQL", async () => {
  await openTable("sales");
  await choose("More actions", "Define metrics");
  for (const [at, name, of] of [
    [2, "revenue", "amount"],
    [3, "earned", "profit"],
  ]) {
    await app.button("Add measure").click();
    await group(`measure ${at}`).getByLabel("Name").fill(name);
    await write(group(`measure ${at}`), "Of", of);
  }
  await app.button("Add measure").click();
  await group("measure 4").getByLabel("Name").fill("margin");
  await pick(group("measure 4"), "Function", "Ratio");
  await pick(group("measure 4"), "Numerator", "earned");
  await pick(group("measure 4"), "Denominator", "revenue");
  await pick(group("measure 4"), "Format", "Percent");
  await app.button("Add the dimension region").click();
  await app.button("Add the dimension day").click();
  await app.button("Save").click();
  await app.button("Saved").waitFor();

  await tab("Explore");
  await app.see("row_count by month");
  await pick(app.page, "Over time", "All time");
  await toggle(app.page, "Measures", "margin", "row_count");
  await toggle(app.page, "By", "region");
  await app.see("margin by region");
  await app.button("Show values").click();
  await app.expectCells(
    [
      ["North", "50%"],
      ["South", "25%"],
    ],
    "Chart values",
  );
  await pick(app.page, "Over time", "day");
  await expect.poll(() => app.page.getByRole("textbox", { name: "SQL of this answer" }).innerText()).toMatch(/month/i);
});

test("a filter narrows a metric's ratio, and the palette finds the metrics", async () => {
  const measures = [
    { name: "revenue", function: "sum", of: "amount" },
    { name: "earned", function: "sum", of: "profit" },
    { name: "margin", numerator: "earned", denominator: "revenue", column_type: "percent" },
  ];
  await call("POST", "/metrics", {
    definition: { name: "takings", table: "sales", measures, dimensions: [{ name: "region" }] },
  });
  await app.page.goto("/dashboards/new");
  await app.field("Name of the dashboard").fill("Margins");
  await app.button("Add a filter").click();
  await app.field("Name").fill("region");
  await pick(app.page, "Type", "Multi-select");
  await app.field("Options").fill("North");
  await app.page.keyboard.press("Enter");
  await app.button("Apply").click();
  await app.button("Add a widget").first().click();
  await app.page.getByRole("radio", { name: "Metric" }).check();
  await find(app, "Metrics", "takings");
  await toggle(app.page, "Measures", "margin", "revenue");
  await app.button("Add the widget").click();
  await figure("margin").toBe("41.7%");
  await toggle(app.page, "region", "North");
  await figure("margin").toBe("50%");

  await app.page.keyboard.press("ControlOrMeta+k");
  await app.page.keyboard.insertText("taki");
  await app.page.getByRole("option", { name: "takings", exact: true }).click();
  await region("Answer").waitFor();
  await choose("More actions", "Lineage");
  await region("Lineage graph").getByRole("link", { name: "Table: sales" }).waitFor();
});

test("a widget fails alone for a viewer without its table, until the dashboard runs as its owner", async () => {
  app.allowStatus(400, 403, 404);
  const chart = { kind: "number", by: [], measures: [{ column: "n", aggregate: "sum" }] };
  const widgets = [];
  const shared = [];
  for (const [name, sql] of Object.entries({ Private: "SELECT count(*) AS n FROM sales", Public: "SELECT 7 AS n" })) {
    shared.push({ kind: "query", id: (await call("POST", "/queries", { name, sql })).id });
    widgets.push({
      id: name,
      title: name,
      x: widgets.length * 4,
      y: 0,
      width: 4,
      height: 3,
      chart,
      source: { type: "saved_query", query: name },
    });
  }
  const { id } = await call("POST", "/dashboards", { definition: { name: "Lent", widgets } });
  const [owner, viewer] = [app.page, await join(app, "vera", "viewer")];
  for (const object of [...shared, { kind: "dashboard", id }])
    await call("POST", "/grants", { ...object, to: "vera", level: "read" });
  app.page = viewer;
  await app.page.goto(`/dashboards/${id}`);
  await region("Private").getByRole("alert").waitFor();
  await figure("Public").toBe("7");

  app.page = owner;
  await app.page.goto(`/dashboards/${id}`);
  await choose("More actions", "Run as its owner");
  await confirm("Run as the owner");
  app.page = viewer;
  await app.page.reload();
  await app.see("Runs as ada");
  await figure("Private").toBe("12,000");
});
