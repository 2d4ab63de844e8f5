// These tests follow one install from its first start, so each builds on the one before.

import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { ADMIN, openApp } from "./support/app.js";

const app = openApp({ signedIn: false });

async function signIn({ name, password } = ADMIN) {
  await app.field("User name").fill(name);
  await app.field("Password").fill(password);
  await app.button("Sign in").click();
}

test("without its link, a new install says where the link is", async () => {
  await app.page.goto("/");
  await app.see("Tarn printed the whole link when it started");
  expect(await app.page.locator("input").count()).toBe(0);
});

test("from setup through two uploads to a join with the right answer", async () => {
  await app.page.goto(app.server.setupLink);
  await app.field("User name").fill(ADMIN.name);
  await app.field("Password").fill(ADMIN.password);
  await app.field("Repeat the password").fill("something else");
  await app.button("Create account").click();
  await app.see("The two passwords differ.");
  await app.field("Repeat the password").fill(ADMIN.password);
  await app.button("Create account").click();

  await app.see("Bring in your first table");
  await app.upload({
    "Customers.csv": "CustomerId,Full Name\n1,Grace\n2,Edsger\n3,Barbara\n",
    "Orders.csv": "OrderId,CustomerId,UnitPrice\n10,1,0.10\n11,1,0.20\n12,2,19.99\n13,1,100.05\n",
  });
  await app.page.getByRole("button", { name: /^Customers\.csv/ }).click();
  await expect.poll(() => app.field("Table name").inputValue()).toBe("customers");
  await app.button("Import 3 rows").click();
  await app.button("Import 4 rows").click();
  await app.see("orders is ready");
  await app.button("Query data").click();
  await app.see("4 rows");

  await app.run(
    "SELECT full_name, count(*), sum(unit_price) FROM orders JOIN customers USING (customer_id) GROUP BY 1 ORDER BY 1",
  );
  await app.expectCells([
    ["Edsger", "1", "19.99"],
    ["Grace", "3", "100.35"],
  ]);
});

test("signing in keeps the address, and signing out ends the session", async () => {
  app.allowStatus(401);
  await app.page.goto("/runs");
  await signIn({ ...ADMIN, password: "not the password" });
  await app.page.getByRole("alert").waitFor();
  await signIn();
  await app.see("Import Orders.csv into orders");

  const cookies = await app.page.context().cookies();
  await app.button(/^Account menu/).click();
  await app.page.getByRole("menuitem", { name: "Sign out" }).click();
  await app.button("Sign in").waitFor();
  await app.page.context().addCookies(cookies);
  expect((await app.page.request.get("/api/v1/datasets")).status()).toBe(401);
});

test("a session that ends leads to sign-in, and the draft is still there", async () => {
  app.allowStatus(401);
  await app.page.goto("/workbench");
  await signIn();
  await app.type("SELECT 42");
  await app.page.context().clearCookies();
  await app.button("Run").click();
  await signIn();
  await app.button("Run").click();
  await app.expectCells([["42"]]);
});

test("a token is shown once, works, and stops working when revoked", async () => {
  await app.page.goto("/account");
  await signIn();
  await app.button("New token").click();
  await app.field("Name").fill("nightly report");
  await app.page.keyboard.press("Enter");
  const headers = { Authorization: `Bearer ${await app.field("Token").inputValue()}` };
  const status = async () => (await fetch(`${app.server.origin}/api/v1/datasets`, { headers })).status;
  await app.button("Done").click();
  expect(await status()).toBe(200);
  await app.button("Revoke").click();
  await app.button("Revoke token").click();
  await app.see("No tokens yet");
  expect(await status()).toBe(401);
});

test("a viewer sets a password, can query, and is offered nothing that writes", async () => {
  const printed = await app.server.command("user", "add", "vera", "--role", "viewer");
  await app.server.command("grant", "read", "orders", "--to", "vera");
  await app.page.goto(/\/set-password#token=\S+/.exec(printed)[0]);
  await app.field("Password").fill("a long enough one");
  await app.field("Repeat the password").fill("a long enough one");
  await app.button("Set password").click();
  const writes = app.page.getByText(/Upload files|Paste rows|Update data|Trash|Runs/);
  await app.link("orders").waitFor();
  expect(await writes.count()).toBe(0);
  await app.link("orders").click();
  await app.button("Query data").waitFor();
  expect(await writes.count()).toBe(0);
  await app.button("Query data").click();
  await app.page.getByRole("grid", { name: "Result" }).getByText("100.05").waitFor();
});

test("the first screen needs at most 250 KB of compressed script", async () => {
  const scripts = [];
  app.page.on(
    "response",
    (response) => response.request().resourceType() === "script" && scripts.push(response.body()),
  );
  await app.page.goto("/");
  await signIn();
  await app.link("orders").waitFor();
  const bytes = (await Promise.all(scripts)).reduce((sum, body) => sum + gzipSync(body).length, 0);
  expect(bytes).toBeGreaterThan(50_000);
  expect(bytes).toBeLessThan(250_000);
});
