/** A folder on the server as a source: crawled, queried, chosen for, mounted and imported. */

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { openApp } from "./support/app.js";

const root = mkdtempSync(join(tmpdir(), "tarn-files-"));
const app = openApp({ settings: { TARN_STORES_FOLDER_ROOTS: root } });
afterAll(() => rmSync(root, { recursive: true }));

function folder(name, files) {
  for (const [key, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name, key)), { recursive: true });
    writeFileSync(join(root, name, key), content);
  }
  return join(root, name);
}

const dialog = () => app.page.locator("[role=dialog][aria-label]");
const inDialog = (name) => dialog().getByRole("button", { name, exact: true });

test("a source is added, crawled and queried, and an ambiguous column is settled", async () => {
  const path = folder("share", {
    "sales/year=2023/part-0.csv": "day,total\n03/04/2023,1.10\n",
    "sales/year=2024/part-0.csv": "day,total\n05/06/2024,2.25\n",
    "broken.parquet": "not Parquet",
  });
  await app.page.goto("/data");
  await app.link("Add source").click();
  await app.link(/^Folder on the server/).click();
  await app.field("Name").fill("share");
  await app.field("Path").fill(path);
  await app.button("Save connection").click();
  await app.see("Unreadable");
  await app.see("Needs a choice");

  await app.button("Query sales").click();
  await app.expectCells([
    ["03/04/2023", "1.10", "2023"],
    ["05/06/2024", "2.25", "2024"],
  ]);
  await app.see("could be 3 April 2023 or 4 March 2023");

  await app.page.goBack();
  await app.button("sales").click();
  await dialog().getByRole("tab", { name: "Files" }).click();
  await app.see("sales/year=2024/part-0.csv");
  await inDialog("Day first").click();
  await app.see("sales has 2 rows");
  await app.link("Open in the catalog").click();
  await app.button("Fetch a preview").click();
  await expect.poll(async () => (await app.cells("Preview"))[0]?.[0]).toBe("2023-04-03");
});

test("files are regrouped, the mount moves, and a table is imported", async () => {
  const path = folder("drop", { "stock/east.csv": "id,n\n1,5\n", "stock/west.csv": "id,n\n2,7\n" });
  await app.server.command("connect", "drop", "--kind", "folder", "--set", `path=${path}`);
  await app.page.goto("/integrations");
  await app.link("drop").click();
  await app.button("stock").click();
  await dialog().getByRole("tab", { name: "Settings" }).click();
  await dialog().getByText("A table for each file").click();
  await inDialog("Regroup and crawl").click();
  await app.see("drop has 2 tables");

  await app.button("Move").click();
  await app.field("Folder").fill("sources.drop");
  await inDialog("Mount").click();
  await app.link("sources.drop").waitFor();
  expect(await app.server.rows("SELECT n FROM sources.drop.west")).toEqual([[7]]);

  await app.button("east").click();
  await inDialog("Import").click();
  await dialog().getByLabel("Table name").waitFor();
  await inDialog("Import").click();
  await app.see("Imported drop_copies.east");
  expect(await app.server.rows("SELECT n FROM drop_copies.east")).toEqual([[5]]);
});
