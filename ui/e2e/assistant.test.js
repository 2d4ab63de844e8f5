import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { afterAll, beforeAll, expect, test } from "vitest";
import { openApp } from "./support/app.js";
import { catalogSteps } from "./support/catalog.js";
import { startModel } from "./support/model.js";

const app = openApp();
const { call, openTable } = catalogSteps(app);
let model;

async function ask(question) {
  await app.field("Question").fill(question);
  await app.page.keyboard.press("Enter");
}

beforeAll(async () => {
  model = await startModel();
  await app.server.importCsv("orders", "id,region,total\n1,North,$1.10\n2,South,$2.20\n3,North,$3.30\n");
  await app.server.importCsv("salaries", "who,pay\nboss,987654\n");
});
afterAll(() => model.stop());

test("without a model Ask says how to set one up, and an admin tests and adds one", async () => {
  await app.page.goto("/workbench");
  await app.button("Ask").click();
  await app.link("Set up a model").click();
  await app.button("Add a model").click();
  await app.field("Address").fill(model.url);
  await app.field("Model id").fill("toy");
  await app.button("Test").click();
  await app.see("It answered in");
  await app.button("Save").click();
  await app.button("Change").waitFor();
  expect(await call("GET", "/models")).toMatchObject([{ name: "toy", is_default: true }]);
});

test("Ask shows what its SQL depends on, runs it only when told, fixes an error and can be stopped", async () => {
  await app.page.goto("/workbench");
  await app.button("Ask").click();
  model.reply = () => "```sql\nSELECT count(*) AS n FROM orders WHERE region = 'North'\n```\nEvery status counts.";
  await ask("How many orders are from the north?");
  await app.page.getByRole("definition").getByText("region = 'North'").waitFor();
  expect(await call("GET", "/history")).toEqual([]);
  await app.button("Use and run").click();
  await app.expectCells([["2"]]);

  app.allowStatus(400);
  await app.run("SELECT sum(totl) FROM orders");
  model.reply = (messages) => (/fails with: .*totl/.test(messages.at(-1).content) ? "SELECT max(id) FROM orders" : "?");
  await app.button("Fix this error").click();
  await app.button("Use and run").nth(1).click();
  await app.expectCells([["3"]]);

  model.reply = () => "About five.";
  await ask("And the west?");
  await app.see("No SQL was written");

  model.reply = () => undefined;
  await ask("And the south?");
  await app.see("Let me think");
  await app.button("Stop").click();
  await app.see("Stopped.");
});

test("Ask writes and runs a cell of a workflow", async () => {
  await app.page.goto("/workflows/new");
  await app.page.getByRole("button", { name: /^Ask for/ }).click();
  model.reply = () => "SELECT count(*) AS n FROM orders";
  await ask("How many orders?");
  await app.button("Use and run").click();
  await app.expectCells([["3"]], /^Result of/);
});

test("generated descriptions are marked until they are accepted", async () => {
  model.reply = () => JSON.stringify({ table: "One row for each order.", columns: { region: "Where it went." } });
  await openTable("orders");
  await app.button("Draft with a model").click();
  await app.button("Draft what is missing").click();
  await app.button("Discard for region").click();
  await app.button("Discard for region").waitFor({ state: "detached" });
  await app.page.getByRole("dialog").getByText("Generated", { exact: true }).waitFor();
  await app.button("Accept all").click();
  await app.button("Draft with a model").waitFor();
  expect((await call("GET", "/datasets/1")).description).toBe("One row for each order.");
  expect(await call("GET", "/datasets/1/notes")).toEqual([]);
});

test("an agent answers a counting question, with its table under Sources", async () => {
  const { page } = app;
  await page.goto("/agents/new");
  await app.field("Name of the agent").fill("Clerk");
  await page.getByRole("combobox", { name: "Allow a table" }).fill("ord");
  await page.getByRole("option", { name: "orders" }).click();
  await app.button("Save").click();
  await app.button("Saved").waitFor();
  await page.getByRole("tab", { name: "Chat" }).click();

  const count = { tool: "sql_query", sql: "SELECT count(*) AS n FROM orders" };
  const told = ({ content }) => `There are **${JSON.parse(content).rows[0][0]}** orders.`;
  model.reply = (messages) => (messages.at(-1).role === "tool" ? told(messages.at(-1)) : count);
  await ask("How many orders are there?");
  await app.see("There are 3 orders.");
  const sources = page.getByRole("region", { name: "Sources" });
  await sources.getByRole("link", { name: "orders" }).waitFor();
  await sources.getByText("Version 1").waitFor();

  model.reply = () => "Plenty. ![chart](https://images.invalid/a.png) <script>document.title = 'ran'</script>";
  await ask("And next year?");
  await app.see("No table was queried for this answer");
  expect(await page.getByRole("log").locator("img, script").count()).toBe(0);

  await page.reload();
  await app.see("Plenty.");
  await app.button("New conversation").click();
  await app.see("Ask Clerk");
  await app.button("How many orders are there?").click();
  await app.link("Open in the workbench").click();
  await expect.poll(() => page.getByRole("textbox", { name: "SQL" }).innerText()).toBe(count.sql);
});

test("the official MCP client lists the tools, and a scoped token reaches only its agent's tables", async () => {
  await app.page.goto("/account?tab=tokens");
  await app.button("New token").click();
  await app.field("Name").fill("Outside");
  await app.pick("Scope", "Only the agent Clerk, over MCP");
  await app.button("Create token").click();
  const requestInit = { headers: { Authorization: `Bearer ${await app.field("Token").inputValue()}` } };

  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", app.server.origin), { requestInit }));
  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect(names).toEqual(["list_tables", "describe_table", "sql_query", "calculator", "metrics"]);
  const query = (sql) => client.callTool({ name: "sql_query", arguments: { sql } });
  expect(JSON.parse((await query("SELECT sum(total) FROM orders")).content[0].text).rows).toEqual([["6.60"]]);
  expect(await query("FROM salaries")).toMatchObject({
    isError: true,
    content: [{ text: "There is no table salaries." }],
  });
  await client.close();
});
