// These tests follow one user from invitation to leaving, so each builds on the one before.

import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { openApp } from "./support/app.js";
import { call, find, importStaff, PASSWORD, signIn } from "./support/people.js";

const app = openApp();

const row = (text) => app.page.getByRole("row").filter({ hasText: text });

async function signedInAsIvan() {
  app.page = await app.newPage();
  await app.page.goto("/account");
  await signIn(app, "ivan");
  await app.button(/^Account menu/).waitFor();
  return app.page;
}

test("an invited user sets a password through the copied link, and has no admin pages", async () => {
  await app.page.goto("/admin");
  await app.button("Invite a user").click();
  await app.field("User name").fill("ivan");
  await app.page.getByRole("radio", { name: /^Analyst/ }).check();
  await app.button("Create link").click();
  await app.button("Copy").click();
  await app.see("Copied the link");
  const link = await app.clipboard();
  await app.button("Done").click();
  await row("ivan").getByText("Invited").waitFor();

  app.page = await app.newPage();
  await app.page.goto(link);
  await app.field("Password").fill(PASSWORD);
  await app.field("Repeat the password").fill(PASSWORD);
  await app.button("Set password").click();
  await app.link("Runs").waitFor();
  expect(await app.link("Admin").count()).toBe(0);
  for (const page of ["users", "groups", "access", "audit"]) {
    await app.page.goto(`/admin/${page}`);
    await app.see("You don't have access");
  }
});

test("a group and an attribute decide which rows a user reads", async () => {
  const admin = app.page;
  const id = await importStaff(app, "staff");
  await admin.goto("/admin/groups");
  await app.link("everyone").click();
  await app.see("Every user is in this group");
  expect(await app.button("Delete the group").count()).toBe(0);
  await app.button("New group").click();
  await app.field("Name").fill("payroll");
  await admin.keyboard.press("Enter");
  await find(app, "Add a member", "ivan");
  await app.button("Remove ivan").waitFor();
  const filter = "area = user_attribute('area')";
  await call(admin, "POST", "/grants", { kind: "table", id, to: "payroll", level: "read", filter });

  await app.link("Users").click();
  await app.link("ivan").click();
  await app.button("Edit attributes").click();
  await app.field("Attribute name").fill("area");
  await app.field("Attribute value").fill("south");
  await admin.keyboard.press("Enter");
  await admin.getByRole("region", { name: "Attributes" }).getByText("south").waitFor();
  const asIvan = () => app.server.command("query", "SELECT person FROM staff", "--as", "ivan", "--format", "csv");
  expect((await asIvan()).trim().split(/\s+/)).toEqual(["person", "Edsger"]);

  await app.button("Remove from payroll").click();
  await app.button("Remove from payroll").waitFor({ state: "detached" });
  await expect(asIvan()).rejects.toThrow("staff");
});

test("the last admin cannot step down, and is told what to do first", async () => {
  app.allowStatus(409);
  await app.page.goto("/admin/users");
  await app.link("ada").click();
  await app.button("Change role").click();
  await app.page.getByRole("radio", { name: /^Viewer/ }).check();
  await app.button("Save role").click();
  await app.see("ada is the last admin.");
  await app.see("Make someone else an admin first.");
  expect((await call(app.page, "GET", "/session")).user.role).toBe("admin");
});

test("a leaver's token is revoked, their open page ends at sign-in, and their objects move on", async () => {
  app.allowStatus(401);
  const admin = app.page;
  const ivan = await signedInAsIvan();
  const { token } = await call(ivan, "POST", "/tokens", { name: "laptop" });
  await call(ivan, "POST", "/folders", { name: "drafts" });

  app.page = admin;
  await admin.goto("/admin/users");
  await app.link("ivan").click();
  await app.button("Revoke").click();
  await app.button("Revoke token").click();
  await admin.getByRole("region", { name: "API tokens" }).getByText("None").waitFor();
  const headers = { Authorization: `Bearer ${token}` };
  expect((await fetch(`${app.server.origin}/api/v1/datasets`, { headers })).status).toBe(401);
  await app.button("Disable").click();
  await app.button("Disable user").click();
  await row("ivan").getByText("Disabled").waitFor();
  await app.button("Transfer").click();
  await find(app, "New owner", "ada");
  await app.button("Transfer all").click();
  await app.see("Transferred 1 object");

  app.page = ivan;
  // The page may already have noticed by itself, so there may be nothing left to click.
  await ivan.keyboard.type("gw");
  await app.button("Sign in").waitFor();
  app.page = admin;
  await app.button("Enable").click();
  await row("ivan").getByText("Active").waitFor();
  app.page = ivan;
  await signIn(app, "ivan");
  await app.button(/^Account menu/).waitFor();
});

test("the audit log filters by its address, pages, and exports what matches", async () => {
  for (let n = 1; n <= 105; n++) await call(app.page, "POST", "/query", { sql: `SELECT ${n} AS marked` });
  await app.page.goto("/admin/audit");
  await app.field("Search targets and details").fill("marked");
  await find(app, "Who", "ada");
  await app.pick("Action", "Queries");
  const address = () => Object.fromEntries(new URL(app.page.url()).searchParams);
  await expect.poll(address).toEqual({ q: "marked", actor: "ada", action: "query" });
  await app.page.reload();
  await app.see("SELECT 105 AS marked");
  await app.button("Older").click();
  await expect.poll(() => row("marked").count()).toBe(5);
  await row("SELECT 1 AS").getByRole("button").click();
  await app.page.getByRole("region", { name: "Detail" }).getByText("SELECT 1 AS marked").waitFor();

  const [download] = await Promise.all([app.page.waitForEvent("download"), app.link("Export CSV").click()]);
  const lines = (await readFile(await download.path(), "utf8")).trim().split("\n");
  expect(lines.length).toBe(106);
  await app.field("To").fill("2001-01-01");
  await app.button("Clear the filters").click();
  await app.see("audit.export");
  expect(address()).toEqual({});
});
