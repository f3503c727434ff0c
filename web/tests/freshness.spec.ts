// Every view is current, or says that it is not.
import { button, call, card, expect, gate, go, holdAndQueue, row, signIn, status, test, topDialog } from "./fixtures";

test("the doctor follows a store that dies and comes back", async ({ page, deployment, expected }) => {
  const redis = await deployment.startRedis();
  const service = await deployment.serve();
  await page.goto(service.link);
  const verdict = card(page, "Doctor").locator(".card-head .badge");
  await expect(verdict).toHaveText("Warning");

  expected.push(503);
  await redis.kill();
  await expect(status(page)).toContainText("The lock store is unavailable");
  expect(await verdict.innerText()).toMatch(/Not known|Danger/);
  await expect(verdict).toHaveText("Danger");

  await deployment.startRedis();
  await expect(status(page)).toContainText("Live");
  expect(await call(service, "GET", "/doctor")).toMatchObject({ severity: "warning" });
  await expect(verdict).toHaveText("Warning");
});

test("a frozen store shows at the end of a long list, and in a lock's drawer", async ({ page, deployment, expected }, info) => {
  const redis = await deployment.startRedis();
  await deployment.redis("EVAL", "for i = 10, 59 do redis.call('SET', 'lock:job:' .. i, 'theirs') end", "0");
  await page.goto((await deployment.serve()).link);
  await go(page, "Locks");
  await row(page, "job:59").scrollIntoViewIfNeeded();

  expected.push(503);
  const thaw = redis.freeze();
  await expect(page.getByRole("alert")).toContainText("The lock store is unavailable");
  await expect(page.getByRole("alert")).toBeInViewport();
  await page.screenshot({ path: info.outputPath("scrolled.png") });
  await status(page).getByText("Not current").click(); // which is no button
  thaw();
  await expect(status(page)).toContainText("Live");

  await page.getByRole("link", { name: "job:59" }).click();
  await expect(topDialog(page)).toContainText("not dlock");
  redis.freeze();
  await expect(status(page.locator("main"))).toContainText("Not current");
  expect(await status(topDialog(page)).innerText()).toContain("Not current");
});

test("an answer that does not come marks its view", async ({ page, deployment }) => {
  await page.goto((await deployment.serve()).link);
  await go(page, "Tokens");
  await expect(row(page, "admin")).toBeVisible();
  const answer = gate();
  await page.route("**/tokens?*", (route) => answer.opened.then(() => route.continue()));
  await expect(status(page)).toContainText("slow to answer");
  await expect(page.locator(".stale")).toContainText("This is how it stood at");
  answer.open();
  await expect(page.locator(".stale")).toHaveCount(0);
});

test("under a moving pointer a released lock is marked, and a new one shows", async ({ page, deployment }) => {
  await deployment.startRedis();
  const service = await deployment.serve();
  const [released] = await holdAndQueue(deployment, service, "released", 1);
  await holdAndQueue(deployment, service, "kept", 1);
  await page.clock.install();
  await page.goto(service.link);
  await go(page, "Locks");
  await expect(page.locator("tbody a")).toHaveText(["released", "kept"]);
  await page.clock.pauseAt(Date.now() + 600_000);
  await row(page, "kept").hover();

  released?.child.stdin.end();
  deployment.lock("new");
  await expect(async () => {
    await row(page, "kept").hover();
    await page.clock.runFor(1000);
    expect(await page.locator("tbody").innerText()).toMatch(/released.*Not listed.*kept.*new/s);
  }).toPass({ timeout: 30_000, intervals: [50] });
  await expect(button(row(page, "released"), "Revoke")).toHaveCount(0);
});

test("what a search has found is refreshed", async ({ page, deployment }) => {
  const service = await deployment.serve();
  await call(service, "PUT", "/products/tea", { name: "Green Tea", stock: 5 });
  await call(service, "PUT", "/products/cup", { name: "Cup", stock: 5 });
  await page.goto(service.link);
  await go(page, "Products");
  await page.getByRole("searchbox").fill("REEN");
  await expect(page.locator("tbody .number")).toHaveText(["5"]);
  const { id } = await call<{ id: string }>(service, "POST", "/orders", { items: [{ sku: "tea", quantity: 1 }] });
  await expect(page.locator("tbody .number")).toHaveText(["4"]);

  await page.goto(`${service.url}/#/orders?search=${id}`);
  await expect(row(page, id)).toContainText("Unpaid");
  await call(service, "POST", `/orders/${id}/pay`);
  await expect(row(page, id)).toContainText("Paid");
});

test("the settings come back after an outage", async ({ page, deployment, expected }) => {
  const redis = await deployment.startRedis();
  await page.goto((await deployment.serve()).link);
  await expect(status(page)).toBeVisible();
  expected.push(503);
  await redis.kill();
  await go(page, "Settings");
  await expect(button(page, "Try again")).toBeVisible();
  await deployment.startRedis();
  await expect(page.getByLabel("Days of history")).toHaveValue("30");
});

test("a pause ends with the session", async ({ page, deployment }) => {
  const service = await deployment.serve();
  await page.goto(service.link);
  await button(page, "Pause").click();
  await expect(status(page)).toContainText("Paused");
  await button(page, "Sign out").click();
  await signIn(page, service.token);
  await expect(status(page)).toContainText("Live");
});

test("after a restart, this instance is the new one", async ({ page, deployment, expected }) => {
  const first = await deployment.serve();
  await page.goto(first.link);
  const scope = page.getByText("Only the calls made by");
  await expect(scope).toContainText(`:${first.process.child.pid}`);
  expected.push("ERR_");
  await first.process.kill();
  await expect(page.locator(".stale").last()).toBeVisible();

  const second = await deployment.serve("--listen", new URL(first.url).host);
  await expect(status(page)).toContainText("Live");
  expect(await scope.innerText()).toContain(`:${second.process.child.pid}`);
  await expect(page.getByRole("group", { name: "This instance" })).toHaveCount(0);
});
