import { balancer, button, call, confirm, expect, go, row, signIn, test, topDialog } from "./fixtures";

test("the printed link signs in once, and leaves no secret behind", async ({ page, context, deployment, expected }) => {
  const service = await deployment.serve();
  await page.goto(service.link);
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
  expect(page.url()).toBe(`${service.url}/#/overview`);
  expect(await context.cookies()).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);
  expect(await page.evaluate(() => document.cookie)).toBe("");
  expect(service.process.output.split(service.link.split("=")[1] as string)).toHaveLength(2);
  await page.reload();

  await button(page, "Sign out").click();
  await expect(page.getByLabel("Token")).toBeFocused();
  expected.push(401);
  await page.goto(service.link);
  await expect(page.getByRole("alert")).toContainText("That link has been used");
  await signIn(page, "dlock_wrong");
  await expect(page.getByRole("alert")).toContainText("The token is not accepted");
  await signIn(page, ` ${service.token} `);
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
});

test("it works under a prefix, behind a proxy that alternates between instances", async ({ page, deployment }) => {
  await deployment.startRedis();
  const instances = [await deployment.serve(), await deployment.serve()];
  const url = await balancer(
    "/locks",
    instances.map(({ url }) => url),
  );

  await page.goto(`${url}/#${instances[0]?.link.split("#")[1]}`);
  const choices = page.getByRole("group", { name: "This instance" }).getByRole("button");
  await expect(choices).toHaveCount(2);
  await choices.last().click();
  await expect(page.getByText("Only the calls made by")).toContainText(await choices.last().innerText());
  await go(page, "Tokens");
  await button(page, "New token").click();
  await page.getByLabel("Name").fill("etl");
  await page.getByRole("radio", { name: "Locker" }).check();
  await page.getByLabel("Key prefixes").fill("jobs:, import:");
  await confirm(page, "Create");
  await expect(row(page, "etl")).toContainText("Locker jobs:, import:");
});

test("tokens are made, reset and removed, even one's own", async ({ page, deployment, expected }) => {
  const service = await deployment.serve();
  await page.goto(service.link);
  await go(page, "Tokens");
  await button(page, "New token").click();
  await page.getByLabel("Name").fill("安妮");
  await page.getByRole("radio", { name: "Operator" }).check();
  await confirm(page, "Create");
  const ann = { ...service, token: await page.getByRole("textbox", { name: "Secret" }).inputValue() };
  expect(await call(ann, "GET", "/me")).toEqual({ name: "安妮", role: "operator" });
  await button(page, "Done").click();

  expected.push(401);
  await button(row(page, "admin"), "Reset").click();
  await confirm(page, "Reset");
  service.token = await page.getByRole("textbox", { name: "Secret" }).inputValue();
  expect(await call(service, "GET", "/me")).toMatchObject({ name: "admin" });
  await button(page, "Done").click();
  await button(row(page, "安妮"), "Delete").click();
  await confirm(page, "Delete");
  await go(page, "Audit log");
  await expect(row(page, "Deleted a token")).toContainText("安妮");

  expected.push(409);
  await go(page, "Tokens");
  await button(row(page, "admin"), "Delete").click();
  await button(topDialog(page), "Delete").click();
  await expect(page.getByRole("alert")).toContainText("the last operator’s token");

  await call(service, "POST", "/tokens", { name: "bob", role: "operator" });
  await call(service, "DELETE", "/tokens/admin");
  await expect(page.getByRole("status")).toContainText("because your token was deleted");
  await expect(page.getByText("dlock token create NAME --role operator")).toBeVisible();
});

test("a viewer sees no action", async ({ page, deployment }) => {
  const service = await deployment.serve("--demo");
  const viewer = await call<{ token: string }>(service, "POST", "/tokens", { name: "vi", role: "viewer" });
  await page.goto(service.url);
  await signIn(page, viewer.token);
  await expect(page.locator(".tour a")).toHaveCount(2);
  await expect(page.getByRole("navigation")).not.toContainText("Flash sale");

  // Those that are left choose what is shown.
  const actions = page.locator("main button:not([aria-pressed]), main input:enabled:not([type=search])").filter({ hasNotText: "Pause" });
  for (const name of ["Products", "Orders", "Jobs", "Settings", "Tokens", "Audit log", "Locks"]) {
    await go(page, name);
    await expect(page.getByRole("heading", { name, exact: true })).toBeVisible();
    await expect(page.locator("tbody tr, .field").first()).toBeVisible();
    await expect(actions).toHaveCount(0);
  }
  await page.getByRole("link", { name: "demo:nightly-report" }).click();
  await expect(topDialog(page)).toContainText("task=report");
  await expect(button(page, "Revoke")).toHaveCount(0);
});

test("without the shop or the demo, their pages do not exist", async ({ page, deployment }) => {
  const links = page.getByRole("navigation").getByRole("link");
  const plain = await deployment.serve();
  await page.goto(plain.link);
  await expect(links).toHaveText(["Overview", "Locks", "Wait graph", "Products", "Orders", "Jobs", "Settings", "Tokens", "Audit log"]);
  await expect(page.locator(".tour")).toHaveCount(0);

  const bare = await deployment.serve("--shop", "off", "--db", "other.db");
  await page.goto(bare.link);
  await expect(links).toHaveText(["Overview", "Locks", "Wait graph", "Tokens", "Audit log"]);
  await page.goto(`${bare.url}/#/products`);
  await expect(page.getByText("There is no such page")).toBeVisible();

  await page.goto(`${plain.url}/#/sale`); // which is still signed in, though it has the same host
  await expect(page.getByText("There is no such page")).toBeVisible();
});

test("the language and the theme are remembered", async ({ page, deployment }) => {
  await page.goto((await deployment.serve()).link);
  await expect(page).toHaveTitle("Overview · dlock");
  await button(page, "中文").click();
  await button(page, "深色").click();
  await page.reload();
  await expect(page).toHaveTitle("概览 · dlock");
  await expect(page.locator("html")).toHaveAttribute("lang", "zh-CN");
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
});
