import { button, call, confirm, expect, gate, go, row, test, topDialog } from "./fixtures";

const oneTea = { items: [{ sku: "tea", quantity: 1 }] };

test("a product is made, sold, edited and deleted", async ({ page, deployment, expected }, info) => {
  const service = await deployment.serve();
  const [sku, name] = ["茶/a+b?#", "<b>Tea</b>"];
  await page.goto(service.link);
  await go(page, "Products");
  await expect(page.getByText("No products yet")).toBeVisible();
  await button(page, "New product").click();
  await expect(topDialog(page).getByLabel("SKU")).toBeFocused();
  await page.keyboard.type(`${sku} `);
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Stock").fill("10");
  await confirm(page, "Create");

  await button(row(page, name), "Edit").click();
  await page.getByLabel("Add to stock").fill("5");
  await call(service, "POST", "/orders", { items: [{ sku, quantity: 2 }] });
  await expect(row(page, name).locator(".number")).toHaveText("8");
  await page.screenshot({ path: info.outputPath("edit.png") });
  await confirm(page, "Save");
  await expect(row(page, name).locator(".number")).toHaveText("13");

  expected.push(409);
  await button(row(page, name), "Order").click();
  await page.getByLabel("Quantity").fill("14");
  await button(page, "Place order").click();
  await expect(page.getByRole("alert")).toContainText("14 ordered, 13 left");
  await page.screenshot({ path: info.outputPath("order.png") });
  await page.getByLabel("Quantity").fill("13");
  await confirm(page, "Place order");
  await expect(row(page, name)).toContainText("Sold out");

  await go(page, "Orders");
  for (const [order, step] of [
    ["× 2", "Mark paid"],
    ["× 2", "Ship"],
    ["× 13", "Cancel order"],
  ] as const) {
    await button(row(page, order), step).click();
    await confirm(page, step);
  }
  await expect(page.locator("tbody .badge")).toHaveText(["Cancelled", "Shipped"]);
  await button(page, "Shipped").click();
  await expect(page.locator("tbody .badge")).toHaveText(["Shipped"]);

  await go(page, "Products");
  await page.getByRole("searchbox").fill(sku);
  await expect(page).toHaveURL(/search=/);
  await expect(row(page, name).locator(".number")).toHaveText("13");
  await button(row(page, name), "Delete").click();
  await confirm(page, "Delete");
  await expect(page.getByText("No product matches")).toBeVisible();
});

test("an order or an edit whose answer is lost is made once", async ({ page, deployment, expected }) => {
  const service = await deployment.serve();
  await call(service, "PUT", "/products/tea", { name: "Tea", stock: 5 });
  await page.goto(service.link);
  await go(page, "Products");
  await button(page, "Order").click();
  expected.push("ERR_FAILED");
  await page.route("**/orders", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Place order").click();
  await expect(page.getByRole("alert")).toContainText("does not answer");
  await confirm(page, "Place order");
  expect(await call(service, "GET", "/products/tea")).toMatchObject({ stock: 4 });

  await button(page, "Edit").click();
  await page.getByLabel("Add to stock").fill("100");
  const [sent, lose] = [page.waitForRequest("**/products/tea"), gate()];
  await page.route(
    "**/products/tea",
    (route) =>
      route
        .fetch()
        .then(() => lose.opened)
        .then(() => route.abort()),
    { times: 1 },
  );
  await button(page, "Save").click();
  await sent;
  await expect(button(page, "Go back")).toBeDisabled();
  await page.keyboard.press("Escape");
  lose.open();
  await expect(page.getByRole("alert")).toContainText("does not answer");
  await confirm(page, "Save");
  expect(await call(service, "GET", "/products/tea")).toMatchObject({ stock: 104 });
});

test("rows keep still under a moving pointer", async ({ page, deployment }) => {
  const service = await deployment.serve();
  await call(service, "PUT", "/products/tea", { name: "Tea", stock: 5 });
  const aimedAt = await call<{ id: string }>(service, "POST", "/orders", oneTea);
  await page.clock.install();
  await page.goto(service.link);
  await go(page, "Orders");
  await expect(page.locator("tbody tr")).toHaveCount(1);
  await page.clock.pauseAt(Date.now() + 600_000);
  await button(page, "Cancel order").hover();

  await call(service, "POST", "/orders", oneTea);
  await call(service, "POST", `/orders/${aimedAt.id}/pay`);
  await expect(async () => {
    await button(row(page, aimedAt.id), "Cancel order").hover();
    await page.clock.runFor(1000);
    expect(await row(page, aimedAt.id).innerText()).toContain("Paid");
  }).toPass({ timeout: 30_000, intervals: [50] });
  await expect(page.locator("tbody .badge")).toHaveText(["Paid", "Unpaid"]);
  await page.mouse.move(0, 0);
  await expect(page.locator("tbody .badge")).toHaveText(["Unpaid", "Paid"]);
});

test("long lists are paged", async ({ page, deployment }) => {
  const service = await deployment.serve();
  await call(service, "PUT", "/products/tea", { name: "Tea", stock: 99 });
  for (let i = 0; i < 53; i++) await call(service, "POST", "/orders", oneTea);
  await page.goto(service.link);
  await go(page, "Orders");
  await expect(page.locator("tbody tr")).toHaveCount(50);
  await button(page, "Next").click();
  await expect(page.locator("tbody tr")).toHaveCount(3);
  await button(page, "Previous").click();
  await expect(page.locator("tbody tr")).toHaveCount(50);
});

test("a dead letter is retried, and then discarded", async ({ page, deployment }, info) => {
  await deployment.startRedis();
  const service = await deployment.serve("--strategy", "queue");
  await call(service, "PUT", "/products/tea", { name: "Tea", stock: 5 });
  await call(service, "POST", "/orders", oneTea);
  const stream = (await deployment.redis("KEYS", "dlock:shop:*:orders")).match(/dlock:\S+/)?.[0] ?? "";
  const id = "01a2b229-e95b-7a08-902e-536afb7acb0f";
  await deployment.redis("HSET", stream.replace(/orders$/, "payloads"), id, '{"format":99}');
  await deployment.redis("HSET", stream.replace(/orders$/, "dead"), id, "an earlier fault");
  await page.goto(service.link);
  await go(page, "Orders");
  await button(row(page, "an earlier fault"), "Retry").click();
  await confirm(page, "Retry");

  await expect(page.locator(".toasts")).toContainText("is now a dead letter");
  await expect(page.getByText("0 waiting")).toBeVisible();
  await expect(row(page, "cannot read the message")).toBeVisible();
  await page.screenshot({ path: info.outputPath("queue.png") });
  await button(row(page, id), "Discard").click();
  await confirm(page, "Discard");
  await expect(page.getByText("Dead letters: 0")).toBeVisible();
});

test("a job is run by hand, and a setting changed beside somebody else's", async ({ page, deployment }) => {
  const service = await deployment.serve("--jobs-prune", "off");
  await page.goto(service.link);
  await go(page, "Jobs");
  await button(row(page, "Delete old records"), "Run now").click();
  await confirm(page, "Run now");
  await expect(row(page, "Deleted orders: 0")).toContainText(/Succeeded\s*admin/);

  await go(page, "Settings");
  await page.getByLabel("Days of history").fill("7");
  await call(service, "PATCH", "/settings", { audit_days: 9 });
  await button(page, "Save").click();
  await expect(page.getByLabel("Days of audit log")).toHaveValue("9");
  expect(await call(service, "GET", "/settings")).toEqual({ unpaid_order_minutes: 30, history_days: 7, audit_days: 9 });
});

test("a flash sale is shown beside earlier ones", async ({ page, deployment }) => {
  await page.goto((await deployment.serve("--demo")).link);
  await page.getByRole("link", { name: "Run a flash sale" }).click();
  await page.getByLabel("Stock", { exact: true }).fill("3");
  await button(page, "Start the sale").click();
  await expect(row(page, "#1 No protection")).toContainText("Oversold by");
  await page.getByRole("radio", { name: "One lock" }).check();
  await button(page, "Start the sale").click();
  await expect(row(page, "#2 One lock")).toContainText(/Exact\s*sold 3 of 3; stock says 0/);

  await page.reload();
  await expect(page.locator(".legend span")).toHaveText(["#1 No protection", "#2 One lock"]);
  await button(page, "Clear").click();
  await expect(page.getByText("No sales yet")).toBeVisible();
});
