import { beforeAll, expect, test } from "vitest";
import { openApp } from "./support/app.js";
import { catalogSteps } from "./support/catalog.js";
import { formSteps } from "./support/forms.js";
import { find, join } from "./support/people.js";
import { downloaded, menuItem } from "./support/workbench.js";

const app = openApp();
const { call, choose, confirm } = catalogSteps(app);
const { region, tab, pick, toggle, write } = formSteps(app);
const dialog = () => app.page.getByRole("dialog");

beforeAll(async () => {
  const rows = [
    "Ada,north,2026-01-05,$100.00",
    "Ada,north,2025-12-01,$7.00",
    "Grace,south,2026-02-01,$250.50",
    "Alan,north,2026-03-01,$20.00",
  ];
  await app.server.importCsv("sales.payments", `customer,area,paid_on,amount\n${rows.join("\n")}\n`);
});

async function enter(label, text) {
  await app.field(label).fill(text);
  await app.page.keyboard.press("Enter");
}

async function renameQuery(name) {
  await enter("Query name", name);
  await region("Queries, in order").getByText(name, { exact: true }).waitFor();
}

async function addWidget(query, kind) {
  await app.button("Add a widget").first().click();
  await find(app, "Workflow", "customer_spend");
  await pick(dialog(), "Query", query);
  await pick(dialog(), "Chart kind", kind);
  await app.button("Add the widget").click();
}

test("a workflow is built, validated and published, and a restricted viewer filters its widgets", async () => {
  await app.page.goto("/workflows");
  await app.link("New workflow").click();
  await app.field("Name of the workflow").fill("customer_spend");
  await app.button("Add a parameter").click();
  await app.field("Name").fill("since");
  await pick(dialog(), "Type", "Date");
  await enter("Default", "2026-01-01");
  await app.button("Apply").click();

  await write(app.page, "SQL of cell 1", "FROM sales.payments WHERE paid_on >= ");
  await app.page.keyboard.type("{{si");
  await app.page.getByRole("option", { name: /^since/ }).click();
  await app.button("Add a query").click();
  await write(app.page, "SQL of cell 1", "SELECT customer, amount FROM query_1");
  await app.button("Add SQL").click();
  await write(app.page, "SQL of cell 2", "SELECT customer, sum(amont) AS spent FROM cell_1 GROUP BY ALL ORDER BY 1");
  await region("Cell 2").getByRole("alert").getByText("amont").first().waitFor();
  await write(app.page, "SQL of cell 2", "SELECT customer, sum(amount) AS spent FROM cell_1 GROUP BY ALL ORDER BY 1");
  await renameQuery("spend");
  await app.button("Run cell 2").click();
  await expect
    .poll(async () => (await app.cells("Result of cell 2")).map(([name]) => name))
    .toEqual(["Ada", "Alan", "Grace"]);

  await region("Queries, in order").getByText("query_1").click();
  await renameQuery("recent");
  await region("Queries, in order").getByText("spend").click();
  await region("Cell 1").getByText("FROM recent").waitFor();

  await app.button("Validate").click();
  await app.see("Both queries are valid");
  await region("Dependency graph").getByText("sales.payments").waitFor();
  await app.button("Publish").click();
  await confirm("Publish");
  await app.see("Published as version 1");

  await app.link("Dashboards").click();
  await app.link("New dashboard").click();
  await app.field("Name of the dashboard").fill("Spend");
  await addWidget("spend", "Table");
  await addWidget("recent", "Single number");
  await app.button("Save").click();
  await app.button("Edit").waitFor();
  const total = () => region("recent").getByRole("definition").innerText();
  await expect.poll(total).toBe("$370.50");
  const address = app.page.url();

  const viewer = await join(app, "vera", "viewer");
  await app.server.command("grant", "read", "sales.payments", "--to", "vera", "--where", "area = 'north'");
  for (const { kind, id } of await call("GET", "/saved"))
    await call("POST", "/grants", { kind, id, to: "vera", level: "read" });
  app.page = viewer;
  await app.page.goto(address);
  await expect.poll(total).toBe("$120.00");
  expect(await app.button("Edit").count()).toBe(0);
  await enter("since", "2025-01-01");
  await expect.poll(total).toBe("$127.00");
  await app.page.reload();
  await expect.poll(total).toBe("$127.00");
  await expect.poll(async () => (await app.cells("spend")).map(([name]) => name)).toEqual(["Ada", "Alan"]);
  await app.button("Actions for spend").click();
  const { bytes } = await downloaded(app, () => menuItem(app, "Export as CSV"));
  expect(bytes.toString()).toMatch(/Ada,107(\.00)?\s+Alan,20(\.00)?\s*$/);
});

test("publishing shows the widgets that would break, and a rollback mends them", async () => {
  const definition = { name: "totals", folder: "Finance/Monthly", queries: [{ name: "total", sql: "SELECT 41 AS n" }] };
  const { id, revision } = await call("POST", "/workflows", { definition });
  await call("POST", `/workflows/${id}/publications`, { revision });
  const chart = { kind: "number", by: [], measures: [{ column: "n", aggregate: "sum" }] };
  const widget = {
    id: "a",
    title: "Total",
    x: 0,
    y: 0,
    width: 4,
    height: 3,
    chart,
    source: { type: "workflow", workflow: "totals", query: "total" },
  };
  const board = await call("POST", "/dashboards", { definition: { name: "Totals", widgets: [widget] } });

  await app.page.goto("/workflows");
  await app.page.getByRole("navigation", { name: "Folders" }).getByText("Finance").click();
  await app.link("totals").click();
  await write(app.page, "SQL of cell 1", "SELECT 42 AS m");
  await app.button("Publish").click();
  await app.see("Will break");
  await confirm("Publish anyway");
  await tab("Versions");
  await app.button("Roll back to version 1").click();
  await confirm("Roll back");
  await tab("Runs");
  await app.button("Run version 3").click();
  await region("Run")
    .getByRole("row", { name: /^total Succeeded n/ })
    .waitFor();
  await app.page.goto(`/dashboards/${board.id}`);
  await region("Total").getByText("41", { exact: true }).waitFor();
});

test("a failure skips only its dependants, and a second editor gets a conflict", async () => {
  app.allowStatus(409);
  const parameters = [
    { name: "areas", type: "multi_select", options_from: { table: "sales.payments", column: "area" } },
  ];
  const queries = [
    { name: "bad", sql: "SELECT customer::INTEGER AS n FROM sales.payments" },
    { name: "after_bad", sql: "FROM bad" },
    { name: "fine", sql: "FROM sales.payments WHERE area IN ({{areas}})" },
  ];
  const saved = await call("POST", "/workflows", { definition: { name: "mixed", parameters, queries } });
  await app.page.goto(`/workflows/${saved.id}`);
  await toggle(app.page, "areas", "south");
  await app.button("Try").click();
  for (const name of [/^bad Failed/, /^after_bad Skipped/, /^fine Succeeded .* 1 /])
    await app.page.getByRole("row", { name }).waitFor();

  await choose("Actions for fine", "Run earlier");
  await call("PUT", `/workflows/${saved.id}`, {
    revision: saved.revision,
    definition: { ...saved.definition, description: "Theirs" },
  });
  await app.button("Save").click();
  await region("Changes").getByText("description: Theirs").waitFor();
  await app.button("Save mine as a copy").click();
  await confirm("Save the copy");
  await expect.poll(() => app.field("Name of the workflow").inputValue()).toBe("mixed_copy");
  await expect
    .poll(() => region("Queries, in order").getByRole("listitem").allInnerTexts())
    .toEqual(["bad", "fine", "after_bad"]);
  expect((await call("GET", `/workflows/${saved.id}`)).definition.description).toBe("Theirs");
});
