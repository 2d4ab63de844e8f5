// Google Sheets: rows far apart, with empty blocks between them, trailing cells left out, and dates as numbers.
import { expect, google, isGranted, live, need, turnPage, world } from "./world.mjs";

const account = google("spreadsheets.readonly");
export const about = {
  fields: (base) => ({ ...account.fields(base), spreadsheet: "https://docs.example/spreadsheets/d/S1/edit#gid=0" }),
  wrong: account.wrong,
  stream: "Ann's plan",
  column: "item",
  deletes: true,
  isFull: true,
  streams: 1,
};

const ROWS = 30000;

function grid() {
  const rows = live().length ? [[world.switches.header ?? "Item", "Due", "", "Item", "Amount"]] : [];
  live().forEach(({ n, value }, at) => {
    rows[at < 10 ? at + 1 : at < 20 ? 4985 + at : 16000 + at] =
      n % 2 ? [value, n === world.switches.plain ? 5000 : 46389, "", "again", 46389] : [value];
  });
  return rows;
}

function range(text) {
  const [, title, first, last] = /^'((?:[^']|'')+)'!(\d+):(\d+)$/.exec(text) ?? [];
  expect(title?.replaceAll("''", "'") === (world.switches.title ?? about.stream) && first <= ROWS, `the range ${text}`);
  const rows = Array.from(grid().slice(first - 1, last), (row) => row ?? []);
  while (rows.at(-1)?.length === 0) rows.pop();
  return rows;
}

export function handle(call) {
  const { path, query, headers } = call;
  if (path === "/token") return account.token(call);
  const [, cells] = /^\/v4\/spreadsheets\/S1(?:\/values\/(.+))?$/.exec(path);
  if (cells) turnPage({ throttle: [429, { error: { status: "RESOURCE_EXHAUSTED" } }] });
  need(isGranted(headers.authorization), 401, { error: { status: "UNAUTHENTICATED", message: "Invalid credentials" } });
  if (cells) {
    expect(query.get("valueRenderOption") === "UNFORMATTED_VALUE", "values that depend on the locale");
    const values = range(decodeURIComponent(cells));
    return [200, { range: cells, values: values.length ? values : undefined }];
  }
  if (query.get("includeGridData") === "true") {
    const format = (cell, column) =>
      column === 1 && cell === 46389 ? { effectiveFormat: { numberFormat: { type: "DATE" } } } : {};
    return [
      200,
      { sheets: [{ data: [{ rowData: range(query.get("ranges")).map((row) => ({ values: row.map(format) })) }] }] },
    ];
  }
  const own = {
    sheetId: 0,
    title: world.switches.title ?? about.stream,
    sheetType: "GRID",
    gridProperties: { rowCount: ROWS },
  };
  return [200, { sheets: [{ properties: own }, { properties: { sheetId: 5, title: "Chart", sheetType: "OBJECT" } }] }];
}
