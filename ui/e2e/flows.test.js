import { beforeAll, expect, test } from "vitest";
import { openApp } from "./support/app.js";
import { catalogSteps } from "./support/catalog.js";
import { formSteps } from "./support/forms.js";

const app = openApp();
const { call, choose, confirm, openTable } = catalogSteps(app);
const { group, region, pick, toggle, write, drag } = formSteps(app);

const ORDERS = `id,customer_id,status,revenue,cost
1,1,shipped,$100.00,$60.00
2,2,shipped,$50.50,$20.25
3,1,open,$70.00,$10.00
4,3,shipped,$30.00,$5.00
5,9,open,$1.00,$1.00
`;

beforeAll(async () => {
  await app.server.importCsv("orders", ORDERS);
  await app.server.importCsv("customers", "id,name,region\n1,Ada,North\n2,Grace,South\n3,Edsger,North\n4,Alan,West\n");
});

const palette = (name) =>
  app.page.getByRole("complementary", { name: "Palette" }).getByRole("button", { name, exact: true });
const node = (name) => region("Canvas").getByRole("button", { name });
const settings = () => region("Settings");
const expectSteps = (titles) =>
  expect
    .poll(() => node(/^Step /).evaluateAll((all) => all.map((it) => /, (.*?):/.exec(it.ariaLabel)[1])))
    .toEqual(titles);
const expectRows = (rows) => expect.poll(async () => (await app.cells("Preview")).sort()).toEqual(rows);

async function openFlow(name, steps, checks = []) {
  const { id } = await call("POST", "/flows", { definition: { name, base: "orders", steps, checks } });
  await app.page.goto(`/data/flows/${id}`);
  return id;
}

test("a flow that is built by hand runs, and its schedule rebuilds it when a source is replaced", async () => {
  await app.page.goto("/data");
  await app.link("Data preparation").click();
  await app.link("New flow").click();
  await palette("orders").dragTo(region("Canvas"));
  await app.see("5 rows");
  await app.field("Name of the flow").fill("shipped_margin");

  await palette("customers").dragTo(region("Canvas"), { targetPosition: { x: 600, y: 44 } });
  await drag(app.page.getByTitle("Drag to a step"), node(/^orders/));
  await node("Step 1, Join: left on customer_id").waitFor();
  await expect
    .poll(() => region("Matches").innerText())
    .toMatch(/4 matched, 1 unmatched\s+customers\s+3 matched, 1 unmatched/);

  await palette("Filter").click();
  await pick(settings(), "Column", "status");
  await app.field("Value").fill("shipped");
  await app.see("3 rows");

  await palette("Calculate").click();
  await app.field("Column name").fill("margin");
  await settings().getByRole("textbox", { name: "Formula" }).pressSequentially("reven");
  await app.page.getByRole("option", { name: /^revenue/ }).click();
  await app.page.keyboard.insertText(" - cost");
  await app.field("Column name").click();
  await pick(settings(), "Result type", "Currency");

  await palette("Aggregate").click();
  await toggle(settings(), "Group by", "region");
  await app.button("Add measure").click();
  await pick(group("measure 1"), "Function", "Sum");
  await pick(group("measure 1"), "Of", "margin");
  await group("measure 1").getByLabel("Name").fill("total_margin");
  await app.button("Add measure").click();
  await group("measure 2").getByLabel("Name").fill("orders");
  await expectRows([
    ["North", "$65.00", "2"],
    ["South", "$30.25", "1"],
  ]);

  await node(/^Checks/).click();
  await app.button("Add check").click();
  await toggle(settings(), "Columns", "region");
  await app.see("Passes");

  await app.button("Save and run").click();
  await app.page.getByRole("list", { name: "Runs" }).getByText("Succeeded").waitFor();
  const table = () => app.server.rows("SELECT region, total_margin::DOUBLE, orders FROM shipped_margin ORDER BY 1");
  expect(await table()).toEqual([
    ["North", 65, 2],
    ["South", 30.25, 1],
  ]);

  await app.button("Set a schedule").click();
  await app.pick("Schedule", "When a source changes");
  await confirm("Save schedule");
  await app.server.importCsv("orders", `${ORDERS}6,4,shipped,$9.00,$2.00\n`);
  await expect.poll(() => app.page.getByRole("list", { name: "Runs" }).getByText("Succeeded").count()).toBe(2);
  expect((await table()).at(-1)).toEqual(["West", 7, 1]);

  await openTable("shipped_margin", "lineage");
  const lineage = app.page.getByRole("table", { name: "Column lineage" });
  await expect
    .poll(() => lineage.getByRole("row", { name: /total_margin/ }).innerText())
    .toMatch(/orders\.(cost|revenue), orders\.(cost|revenue)/);
  await app.page.getByRole("complementary").getByRole("link", { name: "shipped_margin" }).click();
  await expectSteps(["Join", "Filter", "Calculate", "Aggregate"]);
});

test("steps are reordered, disabled, removed and undone by keyboard and pointer, and a reload keeps the draft", async () => {
  await openFlow("keys", [
    { type: "filter", conditions: [{ column: "status", operator: "equals", value: "open" }] },
    { type: "sort", by: [{ column: "id" }] },
    { type: "select", columns: ["id"] },
  ]);
  await expectRows([["3"], ["5"]]);
  await node(/^Step 3/).click();
  await app.page.keyboard.press("Alt+ArrowLeft");
  await app.page.keyboard.press("Alt+ArrowLeft");
  await expectSteps(["Select", "Filter", "Sort"]);
  await app.page.keyboard.press("ArrowRight");
  await settings().getByRole("alert").getByText("status").waitFor();
  await app.see("Before step 2, which is not ready");
  await app.page.keyboard.press("e");
  await node("Step 2, Filter: Disabled").waitFor();
  await app.page.keyboard.press("Delete");
  await expectSteps(["Select", "Sort"]);
  await app.page.keyboard.press("ControlOrMeta+z");
  await expectSteps(["Select", "Filter", "Sort"]);

  await drag(node(/^Step 1/), { x: 310, y: 0 });
  await expectSteps(["Filter", "Sort", "Select"]);
  await app.page.reload();
  await node("Step 1, Filter: Disabled").waitFor();
  await app.button("Save").click();
  await app.button("Saved").waitFor();

  await choose("More actions", "Revisions");
  await region("Changes").getByText("disabled: true").waitFor();
  await app.page.getByRole("button", { name: /^Revision 1/ }).click();
  await app.button("Restore revision 1").click();
  await expectRows([["3"], ["5"]]);
});

test("every other kind of step can be set up from its form", async () => {
  await app.server.importCsv("notes", "tag,q1,q2\na-x,1,2\na-x,1,2\nb-y-z,3,\n");
  await app.server.importCsv("more_notes", "tag,q1,q2\nc-w,5,6\n");
  await app.page.goto("/data/flows/new");
  await palette("notes").click();
  await palette("more_notes").click();
  await group("more_notes, not connected").getByRole("button", { name: "Append" }).click();
  await app.see("4 rows");
  await palette("Dedupe").click();
  await app.see("3 rows");
  await palette("Split").click();
  await pick(settings(), "Column", "tag");
  await app.field("Delimiter").fill("-");
  await palette("Replace").click();
  await pick(settings(), "Column", "part_2");
  await settings().getByRole("radio", { name: "Substring" }).check();
  await app.field("Find").fill("-");
  await app.field("Replace with").fill("%");
  await palette("Select").click();
  await toggle(settings(), "Columns to keep", "part_1", "part_2", "q1", "q2");
  await palette("Drop").click();
  await toggle(settings(), "Columns to drop", "part_1");
  await palette("Rename").click();
  await pick(settings(), "Column", "part_2");
  await app.field("New name").fill("rest");
  await palette("Unpivot").click();
  await toggle(settings(), "Columns to turn into rows", "q1", "q2");
  await app.see("6 rows");
  await palette("Pivot").click();
  await toggle(settings(), "Group by", "rest");
  await pick(settings(), "A column for each value of", "name");
  await pick(settings(), "Function", "Sum");
  await pick(settings(), "Of", "value");
  await palette("Change type").click();
  await pick(settings(), "Column", "q1");
  await palette("Sort").click();
  await pick(settings(), "Sort by", "rest");
  await pick(settings(), "Direction", "Descending");
  await app.expectCells(
    [
      ["y%z", "3", null],
      ["x", "1", "2"],
      ["w", "5", "6"],
    ],
    "Preview",
  );
  await app.page.getByRole("radio", { name: "Profiles" }).check();
  await app.see("Profiles cover 3 rows");
  await app.page.getByRole("radio", { name: "SQL" }).check();
  await app.page.getByRole("textbox", { name: "SQL of this step" }).getByText("notes").first().waitFor();
});

test("a join warns of lost rows, and a failed check blocks the run and shows the rows at fault", async () => {
  await openFlow("checked", [
    { type: "join", table: "customers", how: "inner", on: [{ left: "customer_id", right: "id" }] },
    { type: "select", columns: ["id", "cost"] },
  ]);
  await node(/^Step 1/).click();
  await settings().getByText(/drops/).waitFor();
  await node(/^Checks/).click();
  await app.button("Add check").click();
  await pick(settings(), "Kind of check", "Condition");
  await write(settings(), "Condition", "cost < 50");
  await app.see("Fails");
  await app.button("Save and run").click();
  await app.button("Show the offending rows").click();
  await expect.poll(async () => (await app.cells("Offending rows")).map(([id]) => id)).toEqual(["1"]);
  expect((await call("GET", "/datasets")).map(({ name }) => name)).not.toContain("checked");

  await app.page.goto("/data");
  await app.page.getByRole("button", { name: /^Inbox/ }).click();
  await app.page
    .getByRole("list", { name: "Notices" })
    .getByRole("link", { name: /checked/ })
    .click();
  await expectSteps(["Join", "Select"]);
});
