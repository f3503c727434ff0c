// An action applies to what the person saw, a slip loses nothing, and the focus stays somewhere sensible.
import type { Page } from "@playwright/test";
import { button, call, confirm, expect, go, row, test, topDialog } from "./fixtures";

const oneTea = { items: [{ sku: "tea", quantity: 1 }] };

function countChanges(page: Page) {
  const changes: string[] = [];
  page.on("request", (request) => request.method() !== "GET" && changes.push(request.url()));
  return changes;
}

test("an order that was paid meanwhile is not cancelled", async ({ page, deployment, expected }) => {
  const service = await deployment.serve();
  await call(service, "PUT", "/products/tea", { name: "Tea", stock: 5 });
  const { id } = await call<{ id: string }>(service, "POST", "/orders", oneTea);
  await page.goto(service.link);
  await go(page, "Orders");
  await button(page, "Cancel order").click();
  await call(service, "POST", `/orders/${id}/pay`);
  expected.push(409);
  await button(topDialog(page), "Cancel order").click();
  await expect(page.getByRole("alert")).toContainText("This order was “Unpaid”, and is now “Paid”");
  expect(await call(service, "GET", `/orders/${id}`)).toMatchObject({ status: "paid" });

  await button(page, "Go back").click();
  await expect(button(row(page, id), "Cancel order")).toBeFocused();
  await button(page, "Ship").click();
  await confirm(page, "Ship");
  await expect(row(page, id)).toContainText("Shipped");
  await expect(row(page, id)).toBeFocused();
});

test("a setting that somebody else has changed is not reported as saved", async ({ page, deployment, expected }) => {
  const service = await deployment.serve();
  await page.goto(service.link);
  await go(page, "Settings");
  const minutes = page.getByLabel("Minutes to pay");
  await minutes.fill("30");
  await call(service, "PATCH", "/settings", { unpaid_order_minutes: 500, audit_days: 9 });
  await expect(page.getByLabel("Days of audit log")).toHaveAccessibleDescription(/changed this from 365 to 9/);
  await expect(minutes).toHaveValue("30");

  expected.push(409);
  await button(page, "Save").click();
  await expect(minutes).toHaveAccessibleDescription(/from 30 to 500, so nothing was saved/);
  await expect(minutes).toBeFocused();
  await button(page, "Save").click();
  await expect(page.getByText("Saved.", { exact: true })).toBeVisible();
  expect(await call(service, "GET", "/settings")).toMatchObject({ unpaid_order_minutes: 30, audit_days: 9 });

  await page.reload();
  await expect(minutes).toHaveValue("30");
  await call(service, "PATCH", "/settings", { unpaid_order_minutes: 501 });
  await button(page, "Save").click(); // with nothing edited
  await expect(page.getByRole("alert")).toContainText("from 30 to 501");
});

test("no slip closes a secret", async ({ page, deployment }) => {
  const service = await deployment.serve();
  await page.goto(service.link);
  await go(page, "Tokens");
  const changes = countChanges(page);
  const secret = page.getByRole("textbox", { name: "Secret" });
  await button(page, "New token").click();
  await page.getByLabel("Name").fill("ann");
  for (const key of ["Enter", "Enter"]) await page.keyboard.press(key);
  await expect(secret).toBeFocused();
  for (const key of ["Enter", "Escape", "Escape", "Escape"]) await page.keyboard.press(key);
  await expect(secret).toBeVisible();
  await button(page, "Done").click();
  await expect(button(page, "New token")).toBeFocused();

  await button(row(page, "ann"), "Reset").click();
  await button(topDialog(page), "Reset").click();
  await button(page, "Done").hover();
  await expect(button(page, "Done")).toBeEnabled();
  await page.mouse.down({ clickCount: 2 }); // the rest of a double click
  await page.mouse.up({ clickCount: 2 });
  expect(await call({ ...service, token: await secret.inputValue() }, "GET", "/me")).toMatchObject({ name: "ann" });
  expect(changes).toHaveLength(2);
});

test("two clicks within one frame send one request", async ({ page, deployment }) => {
  const service = await deployment.serve();
  await page.goto(service.link);
  await go(page, "Jobs");
  const changes = countChanges(page);
  await button(row(page, "Warm the cache"), "Run now").click();
  await button(topDialog(page), "Run now").evaluate((submit: HTMLElement) => {
    submit.click();
    submit.click();
  });
  await expect(row(page, "Cache entries rebuilt")).toBeVisible();
  expect(changes).toHaveLength(1);
});

test("a sale's product cannot be changed, and a reload loses no result", async ({ page, context, deployment, expected }) => {
  await deployment.startRedis();
  const service = await deployment.serve("--demo");
  const holder = deployment.lock("product:(flash sale)"); // which holds the sale up
  await expect.poll(async () => JSON.stringify(await call(service, "GET", "/locks?prefix=product:("))).toContain("holders");
  await page.goto(service.link);
  await go(page, "Flash sale");
  const other = await context.newPage();
  await other.goto(`${service.url}/#/products`);
  await page.getByRole("radio", { name: "One lock" }).check();
  await page.getByLabel("Buyers", { exact: true }).fill("1");
  await button(page, "Start the sale").click();

  await expect(row(other, "(flash sale)")).toContainText("Used by a flash sale");
  await expect(row(other, "(flash sale)").getByRole("button")).toHaveCount(0);
  expected.push(409, "ERR_");
  await page.reload();
  await expect(page.getByText("Selling: One lock")).toBeVisible();
  holder.child.stdin.end();
  await expect(row(page, "#1 One lock")).toContainText(/1 buyer ·.*Exact/);
  expect(JSON.stringify(await call(service, "GET", "/audit")).match(/demo\.sale/g)).toHaveLength(1);
});

test("an order that is changed after its answer was lost is explained", async ({ page, deployment, expected }) => {
  const service = await deployment.serve();
  await call(service, "PUT", "/products/tea", { name: "Tea", stock: 5 });
  await page.goto(service.link);
  await go(page, "Products");
  await button(page, "Order").click();
  expected.push("ERR_FAILED", 422);
  await page.route("**/orders", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Place order").click();
  await expect(page.getByRole("alert")).toContainText("It may have taken effect all the same");
  await page.getByLabel("Quantity").fill("2");
  await button(page, "Place order").click();
  await expect(page.getByRole("alert")).toHaveText(/^Your earlier attempt did arrive[^.]*\.[^.]*\.\s*$/);
});
