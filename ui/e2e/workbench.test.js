import { expect, test } from "vitest";
import { openApp } from "./support/app.js";

const app = openApp({ settings: { TARN_TIME_ZONE: "Asia/Kolkata" } });
const press = async (...keys) => {
  for (const key of keys) await app.page.keyboard.press(key);
};

test("an empty install loads demo data, which the tree can query by keyboard", async () => {
  await app.page.goto("/");
  await app.button("Load demo data").click();
  await app.link("demo.stores").waitFor();
  await press("g", "w");
  await app.field("Filter tables and columns").fill("stores");
  await expect.poll(() => app.page.getByRole("treeitem", { name: "customers" }).count()).toBe(0);
  await press("ArrowDown", "ArrowDown", "Shift+Enter");
  const [[count]] = await app.server.rows("SELECT count(*) FROM demo.stores");
  await app.see(`${count} rows`);
});

test("tables, columns and aliases are completed", async () => {
  await app.server.importCsv("zoo.animals", "species,leg_count\nemu,2\n");
  await app.page.goto("/workbench");
  await app.page.getByRole("treeitem", { name: "animals" }).waitFor();
  await app.type("SELECT 1 FROM ");
  for (const [typed, offered] of [
    ["anim", "zoo.animals"],
    [" a WHERE leg_", "leg_count"],
    [" = 2 AND a.sp", "species"],
  ]) {
    await app.page.keyboard.type(typed);
    await app.page.getByRole("option", { name: offered }).click();
  }
  expect(await app.page.getByRole("textbox", { name: "SQL" }).textContent()).toBe(
    "SELECT 1 FROM zoo.animals a WHERE leg_count = 2 AND a.species",
  );
});

test("ids above 2^53 show every digit, in a result and in the table's preview", async () => {
  const rows = [
    ["9007199254740993", "app"],
    ["730155902448617329", "web"],
    ["730155902448617331", "phone"],
    ["9223372036854775807", "kiosk"],
  ];
  await app.server.importCsv("events", `event_id,channel\n${rows.join("\n")}\n`);
  await app.run("SELECT * FROM events");
  await app.expectCells(rows);
  const cut = await app.page
    .getByRole("gridcell")
    .evaluateAll((cells) => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length);
  expect(cut).toBe(0);
  await app.link("Data Catalog").click();
  await app.link("events").click();
  await app.expectCells(rows, "Preview");
});

test("every kind of value is shown exactly", async () => {
  const values = {
    "170141183460469231731687303715884105727::HUGEINT": "170141183460469231731687303715884105727",
    "340282366920938463463374607431768211455::UHUGEINT": "340282366920938463463374607431768211455",
    "18446744073709551615::UBIGINT": "18446744073709551615",
    "-1234567890123456789012345678.0123456789::DECIMAL(38,10)": "-1234567890123456789012345678.0123456789",
    "-0.05::DECIMAL(4,2)": "-0.05",
    "0.1::FLOAT": "0.1",
    "'-inf'::DOUBLE": "-Infinity",
    "'nan'::DOUBLE": "NaN",
    true: "true",
    "DATE '1969-12-31'": "1969-12-31",
    "'infinity'::DATE": "infinity",
    "'-infinity'::TIMESTAMP": "-infinity",
    "TIME '23:59:59.000001'": "23:59:59.000001",
    "TIMETZ '10:00:00+02'": "10:00:00+02",
    "TIMESTAMP '2024-02-29 12:00:00.123456'": "2024-02-29 12:00:00.123456",
    "'2024-02-29 12:00:00.123456789'::TIMESTAMP_NS": "2024-02-29 12:00:00.123456789",
    "TIMESTAMPTZ '2024-12-31 20:00:00.000001+00'": "2025-01-01 01:30:00.000001+05:30",
    "INTERVAL '14 months 3 days 5000 hours 1 microsecond'": "1 year 2 months 3 days 5000:00:00.000001",
    "'00000000-0000-0000-0000-0000000000ff'::UUID": "00000000-0000-0000-0000-0000000000ff",
    "'a\\xFF'::BLOB": "a\\xFF",
    "'b'::ENUM('a', 'b')": "b",
    "[9007199254740993, NULL]": "[9007199254740993, null]",
    "[1.50, 2.25]::DECIMAL(5,2)[2]": "[1.50, 2.25]",
    "{'2': 'x', '1': [DATE '2024-01-01']}": '{"2": "x", "1": ["2024-01-01"]}',
    "MAP {1: 0.50}": '{"1": 0.50}',
    "union_value(n := 2)::UNION(s VARCHAR, n INT)": "2",
    "NULL::INT[]": "",
  };
  await app.run(`SELECT ${Object.keys(values).join(", ")}`);
  await app.page.getByRole("gridcell").first().click();
  await press("ControlOrMeta+a", "ControlOrMeta+c");
  await app.see(/^Copied/);
  // A spreadsheet would take text with a leading minus for a formula.
  const copied = (await app.clipboard()).split("\t").map((text) => text.replace(/^'-inf/, "-inf"));
  expect(copied).toEqual(Object.values(values));
});

test("NULL, empty text and the word NULL all look different", async () => {
  await app.run("SELECT NULL::VARCHAR AS a, '' AS b, 'NULL' AS c, NULL AS d");
  await app.expectCells([[null, "", "NULL", null]]);
});

test("an error in a selection is underlined where it is in the whole text", async () => {
  app.allowStatus(400);
  await app.page.goto("/workbench");
  await app.type("SELECT 1;\n\nSELECT '😀' AS a, nope FROM range(3)");
  await press("Shift+Home");
  await app.button("Run selection").click();
  await app.see("Go to line 3, column 18");
  expect(await app.page.locator(".cm-sql-error").allTextContents()).toEqual(["nope"]);
  expect(await app.page.getByRole("alert").textContent()).toContain("nope");
});

test("a runaway query can be cancelled, and the next one runs", async () => {
  await app.run("SELECT sum(hash(a.range + b.range)) FROM range(10000000) a, range(10000000) b");
  await app.button("Cancel").click();
  await app.see("Query cancelled");
  await app.run("SELECT 7");
  await app.expectCells([["7"]]);
});

test("a capped result gives its true size, and the keyboard reaches its far corner", async () => {
  const columns = Array.from({ length: 500 }, (_, n) => `(range * 1000 + ${n})::INT AS c${n}`);
  await app.run(`SELECT ${columns} FROM range(12345)`);
  await app.see("12,345 rows");
  await app.see("Showing the first 10,000");
  await app.page.getByRole("gridcell").first().click();
  await press("ControlOrMeta+End", "Shift+ArrowUp", "Shift+ArrowLeft", "ControlOrMeta+Shift+c");
  await expect.poll(app.clipboard).toBe("c498\tc499\n9998498\t9998499\n9999498\t9999499");
  await expect.poll(async () => (await app.cells()).at(-1).at(-1)).toBe("9999499");
  expect(await app.page.getByRole("gridcell").count()).toBeLessThan(500);
});

test("a million rows scroll to the last one", async () => {
  await app.page.goto("/workbench");
  await app.pick("Show up to", "1,000,000 rows");
  await app.run("FROM range(1000000)");
  await app.page.getByRole("grid").evaluate((grid) => grid.scrollTo(0, grid.scrollHeight));
  await expect.poll(async () => (await app.cells()).at(-1)).toEqual(["999999"]);
});

test("columns resize, and a nested value opens in full", async () => {
  await app.run("SELECT {'id': 9007199254740993} AS item");
  const header = app.page.getByRole("columnheader");
  const before = await header.boundingBox();
  await app.page.mouse.move(before.x + before.width, before.y + 10);
  await app.page.mouse.down();
  await app.page.mouse.move(before.x + before.width + 80, before.y + 10);
  await app.page.mouse.up();
  await expect.poll(async () => (await header.boundingBox()).width).toBe(before.width + 80);
  await app.page.mouse.dblclick(before.x + 20, before.y + 45);
  expect(await app.page.getByRole("dialog").locator("pre").textContent()).toBe('{\n  "id": 9007199254740993\n}');
});

test("a draft survives a reload and another table being opened, and can be explained", async () => {
  await app.server.importCsv("notes", "note\nhello\n");
  await app.page.goto("/workbench");
  await app.type("SELECT count(*) FROM range(5)");
  await press("ControlOrMeta+k");
  await app.field("Search tables and commands").fill("notes");
  await app.page.getByRole("option", { name: "notes" }).waitFor();
  await press("Enter");
  await app.button("Query data").click();
  await app.expectCells([["hello"]]);
  await app.page.reload();
  await app.button("Query 1").click();
  await app.button("Explain").click();
  expect(await app.field("Query plan").textContent()).toMatch(/aggregate/i);
});

test("a failed tree says so, and the editor still works", async () => {
  app.allowStatus(503);
  await app.page.route("**/api/v1/schema", (route) => route.fulfill({ status: 503, body: "" }));
  await app.run("SELECT 1");
  await app.expectCells([["1"]]);
  await app.see("Couldn't load the tables");
});

test("the theme is kept, and ? lists the shortcuts", async () => {
  await app.page.goto("/runs");
  await app.button(/^Account menu/).click();
  await app.page.getByRole("menuitemradio", { name: "Dark theme" }).click();
  await app.page.reload();
  await app.button(/^Account menu/).waitFor();
  expect(await app.page.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe("dark");
  await press("?");
  await app.page.getByRole("dialog", { name: "Keyboard shortcuts" }).getByText("Workbench").waitFor();
});
