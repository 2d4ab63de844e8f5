import { readFile } from "node:fs/promises";
import { beforeAll, expect, test } from "vitest";
import { openApp } from "./support/app.js";
import { analystPage, chooseEngine, exported, filesBuilt } from "./support/workbench.js";

const app = openApp({ engine: "browser", settings: { TARN_TIME_ZONE: "America/New_York" } });
const RUNAWAY = "SELECT sum(hash(a.range + b.range)) FROM range(10000000) a, range(10000000) b";

const csv = (header, count, row) =>
  [header, ...Array.from({ length: count }, (_, n) => row(n + 1).join(","))].join("\n");
const day = (n) => new Date(Date.UTC(2023, 0, 1 + ((n * 37) % 700))).toISOString().slice(0, 10);

beforeAll(async () => {
  const orders = csv("order_id,customer_id,status,placed,paid_at,total,discount,quantity,rush,note", 900, (n) => [
    n,
    1 + ((n * 7) % 36),
    ["paid", "shipped", "paid", "refunded", "open"][n % 5],
    day(n),
    n % 9 ? `${day(n)} ${10 + (n % 14)}:${10 + (n % 50)}:07.${100001 + n}` : "",
    (((n * 7919) % 90000) / 100 - 50).toFixed(2),
    n % 3 ? `0.${(n % 4) * 7}` : "",
    1 + (n % 11),
    n % 4 === 0,
    n % 6 ? `${["gift wrap", "call first", "Ünïcode ✓"][n % 3]} #${n % 17}` : "",
  ]);
  const customers = csv("customer_id,name,country,referrer,external_id", 40, (n) => [
    n,
    `${["Zoë ", "émile ", "Åsa ", "o'neil_", "李 ", "Straße "][n % 6]}${n}`,
    ["France", "Japan", "Brazil", ""][n % 4],
    n > 1 ? n >> 1 : "",
    9007199254740993n + BigInt(n) * 230000000000000001n,
  ]);
  await app.server.importCsv("shop.orders", orders);
  await app.server.importCsv("shop.crm.customers", customers);
  await app.server.importCsv("rates", "since,rate\n2023-01-01,1.0825\n2023-06-15,1.1\n2024-02-29,0.98765\n");
  await app.server.importCsv("orders", "order_id,flag\n1,a\n2,b\n");
});

async function ranIn(engine, why) {
  const button = app.button(engine === "browser" ? "Ran in the browser" : "Ran on the server");
  await button.waitFor({ timeout: 45_000 });
  if (why) await expect.poll(() => button.getAttribute("title")).toMatch(why);
}

/** Drives the editor from inside the page, since a round trip for each step would take minutes. */
async function runAll({ queries, engine }) {
  localStorage["tarn.engine"] = JSON.stringify(engine);
  dispatchEvent(new StorageEvent("storage", { key: "tarn.engine" }));
  const editor = document.querySelector(".cm-content");
  const panel = document.querySelector("[aria-label='Query result']");
  const all = (selector, within = panel) => [...within.querySelectorAll(selector)];
  const press = (key) => {
    const mod = /Mac/.test(navigator.platform) ? "metaKey" : "ctrlKey";
    editor.dispatchEvent(new KeyboardEvent("keydown", { key, [mod]: true, bubbles: true, cancelable: true }));
  };
  const tick = () => new Promise((resolve) => setTimeout(resolve));
  const outcomes = [];
  for (const sql of queries) {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", sql);
    press("a");
    editor.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
    await tick();
    const finished = () => panel.querySelector("[role=grid], [role=alert]");
    const before = finished();
    press("Enter");
    while (!finished() || finished() === before) await tick();
    const ran = all("button").find(({ textContent }) => textContent.startsWith("Ran "));
    const rows = all("[role=row]:has([role=gridcell])").map((row) => [...row.children].map((cell) => cell.innerHTML));
    const columns = all("[role=columnheader]").map(({ title }) => title);
    const size = ["aria-rowcount", "aria-colcount"].map((name) => Number(finished().getAttribute(name)));
    const inView = size[0] === rows.length + 1 && size[1] === columns.length;
    outcomes.push({ sql, why: ran?.title ?? panel.textContent, inView, columns, rows });
  }
  return outcomes;
}

test("analysts' queries give the same names, types and values on both engines", { timeout: 240_000 }, async () => {
  const text = await readFile(new URL("./support/analyst.sql", import.meta.url), "utf8");
  const queries = text.split("\n").filter((line) => line && !line.startsWith("--"));
  await filesBuilt(app.page, "FROM shop.orders, shop.crm.customers, rates, orders");
  await app.page.setViewportSize({ width: 1900, height: 1400 });
  await app.page.addInitScript(() => localStorage.setItem("tarn.summary-open", "false"));
  await app.run("SELECT 1");
  await ranIn("browser");
  const browser = await app.page.evaluate(runAll, { queries, engine: "browser" });
  const server = await app.page.evaluate(runAll, { queries, engine: "server" });
  for (const [at, outcome] of server.entries()) {
    expect.soft(outcome, outcome.sql).toMatchObject({ why: "You chose the server.", inView: true });
    expect
      .soft(browser[at], outcome.sql)
      .toEqual({ ...outcome, why: expect.stringMatching(/^It (ran on this computer|may combine decimals)/) });
  }
  expect(browser.filter(({ why }) => why.startsWith("It ran on this computer")).length).toBeGreaterThanOrEqual(100);
});

test("ids above 2^53 show and export every digit on both engines", async () => {
  const rows = [
    ["9007199254740993", "app"],
    ["730155902448617329", "web"],
    ["730155902448617331", "phone"],
    ["9223372036854775807", "kiosk"],
  ];
  await app.server.importCsv("events", `event_id,channel\n${rows.join("\n")}\n`);
  await filesBuilt(app.page, "FROM events");
  for (const engine of ["browser", "server"]) {
    await app.run("SELECT * FROM events");
    await ranIn(engine);
    await app.expectCells(rows);
    const { bytes } = await exported(app, "CSV");
    expect(String(bytes).trim().split(/\r?\n/).slice(1)).toEqual(rows.map(String));
    await chooseEngine(app, "Always the server");
  }
});

test("what the browser cannot do goes to the server, which says why", async () => {
  app.allowStatus(400);
  await app.run("SELECT range AS n, range AS n FROM range(25000) -- capped");
  await ranIn("browser");
  await app.see("25,000 rows");
  await app.see("Showing the first 10,000");
  await app.button("Sort by n").first().click();
  await app.button("Sort by n").first().click();
  await expect.poll(async () => (await app.cells())[0]).toEqual(["24999", "24999"]);
  await ranIn("browser");
  await app.page.getByRole("radio", { name: "Chart" }).check();
  await app.pick("Chart kind", "Single number");
  await app.see("312,487,500");
  await app.page.getByRole("radio", { name: "Table", exact: true }).check();

  await app.run("SELECT ROUND(2.675::DOUBLE, 2), levenshtein('é', 'e'), string_split('', '')");
  await ranIn("server", /round\(\) differently/);
  await app.expectCells([["2.67", "1", "[]"]]);
  await app.run("SELECT INTERVAL '5000000 hours'");
  await ranIn("server", /type INTERVAL/);
  await app.expectCells([["5000000:00:00"]]);
  await app.run("SELECT TIMESTAMPTZ '2024-01-01 00:00:00+00'");
  await ranIn("server", /time zones/);
  await app.expectCells([["2023-12-31 19:00:00-05"]]);
  await app.run("SELECT count(*) > 100 FROM pg_timezone_names()");
  await app.expectCells([["true"]]);
  await app.run("SELECT nope FROM range(3)");
  await app.see("Go to line 1, column 8");
  await app.run("COPY (SELECT 1) TO 'out.csv'");
  await app.see("Only statements that read are allowed.");
});

test("a runaway query leaves the page responsive, and cancelling ends its worker", async () => {
  await filesBuilt(app.page, "FROM rates");
  await app.run("SELECT count(*) FROM rates");
  await ranIn("browser");
  const [worker] = app.page.workers();
  const ended = new Promise((resolve) => worker.once("close", resolve));
  const planned = app.page.waitForResponse("**/query/plan");
  await app.run(RUNAWAY);
  await planned;
  await app.field("Filter tables and columns").fill("no such table");
  await app.see("No matches");
  await app.button("Cancel").click();
  await app.see("Query cancelled");
  await ended;
  await app.run("SELECT count(*) + 1 FROM rates");
  await app.expectCells([["4"]]);
  await ranIn("browser");
});

test("a new version, a row filter and a revoked grant are each seen at once", async () => {
  app.allowStatus(400, 404);
  await app.server.importCsv("stock", "shop,units\nnorth,1\nsouth,20\n");
  app.page = await analystPage(app, "bo");
  const total = async (expected) => {
    await filesBuilt(app.page, "FROM stock");
    await app.run("SELECT sum(units) FROM stock");
    await app.expectCells([[expected]]);
    await ranIn("browser");
  };
  const held = async (count) => {
    await app.button("Ran in the browser").click();
    await app.page.getByRole("menuitem", { name: "Engine check" }).click();
    await app.field("It answers a query: Passed").waitFor();
    const files = app.field("Tables held in this tab").getByText(/^Version/);
    await expect.poll(() => files.allTextContents()).toEqual(count);
    await app.page.goBack();
  };
  await app.server.command("grant", "read", "stock", "--to", "bo");
  await total("21");
  await app.server.importCsv("stock", "shop,units\nnorth,300\nsouth,4000\n");
  await total("4300");
  await held(["Version 2"]);
  await app.server.command("grant", "read", "stock", "--to", "bo", "--where", "shop = 'north'");
  await total("300");
  await app.server.command("grant", "revoke", "stock", "--from", "bo");
  await app.run("SELECT sum(units) FROM stock");
  await app.see("The query failed");
  await app.run("SELECT 1");
  await held([]);
});

test("the server answers while the engine is on its way, which shows its progress", async () => {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await app.page.addInitScript(() => localStorage.setItem("tarn.engine", '"auto"'));
  await app.page.route("**/*.wasm", (route) => released.then(() => route.continue()));
  await app.page.goto("/workbench");
  await app.page.getByRole("progressbar", { name: "Starting the SQL engine" }).waitFor();
  await app.run("SELECT 1");
  await ranIn("server", /still starting/);
  const fetched = app.page.waitForResponse("**/*.wasm");
  release();
  expect((await fetched).headers()).toMatchObject({
    "cache-control": expect.stringContaining("immutable"),
    "content-encoding": "gzip",
  });
  await app.page.getByRole("progressbar").waitFor({ state: "detached", timeout: 45_000 });
  await app.run("SELECT 2");
  await ranIn("browser");
});

test.each([
  ["WebAssembly", "WebAssembly is blocked", "WebAssembly is allowed: Failed"],
  ["Worker", "Web workers are blocked", "A web worker starts: Failed"],
])("without %s the server keeps working, and the check names the stage", async (feature, notice, stage) => {
  await app.page.addInitScript((name) => delete globalThis[name], feature);
  await app.run("SELECT 6 * 7");
  await app.expectCells([["42"]]);
  await ranIn("server", new RegExp(notice));
  await app.see(notice);
  await app.link("Engine check").click();
  await app.field(stage).waitFor();
  await app.field("The engine starts: Not reached").waitFor();
});
