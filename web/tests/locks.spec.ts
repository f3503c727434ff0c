import { button, call, confirm, expect, gate, go, holdAndQueue, row, test, topDialog } from "./fixtures";

test("a stuck lock is found, and revoked by keyboard alone", async ({ page, deployment }) => {
  await deployment.startRedis();
  const service = await deployment.serve();
  await page.goto(service.link);
  await go(page, "Locks");
  await expect(page.getByText("No lock is held")).toBeVisible();

  await holdAndQueue(deployment, service, "old", 1);
  const [holder, first, second] = await holdAndQueue(deployment, service, "hot", 3);
  await expect(page.locator("tbody a")).toHaveText(["old", "hot"]);
  await button(page, "Most contended").click();
  await expect(page.locator("tbody a")).toHaveText(["hot", "old"]);
  await page.getByRole("searchbox").pressSequentially("nothing-like-it", { delay: 205 }); // just past each of its pauses
  await expect(page.getByRole("searchbox")).toHaveValue("nothing-like-it");
  await expect(page.getByText("No lock matches")).toBeVisible();
  await page.getByRole("searchbox").fill(`:${second?.child.pid}`); // a waiter
  await expect(page.locator("tbody a")).toHaveText(["hot"]);
  await page.getByRole("searchbox").fill("HOT");
  await expect(page.locator("tbody a")).toHaveText(["hot"]);

  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const claims = (name: string) => page.getByRole("list", { name }).locator("strong");
  const pids = (...processes: (typeof holder)[]) => processes.map((process) => new RegExp(`:${process?.child.pid}$`));
  await press("Tab", "Tab", "Tab", "Tab", "Enter");
  await expect(claims("Waiters, in order")).toHaveText(pids(first, second));
  await press("Tab", "Tab", "Enter");
  await expect(topDialog(page)).toContainText("Revoke this lock?");
  await press("Escape");
  await expect(button(topDialog(page), "Revoke")).toBeFocused();
  await expect(claims("Holders")).toHaveText(pids(holder));

  await press("Enter");
  await expect(topDialog(page)).toContainText("Revoke this lock?");
  await press("Tab", "Tab", "Enter");
  expect(await holder?.exited).not.toBe(0);
  await expect(claims("Holders")).toHaveText(pids(first));
  await expect(topDialog(page).getByRole("status")).toContainText("Revoked.");
  await expect(topDialog(page).getByRole("status")).toBeFocused();
  await expect(button(topDialog(page), "Revoke")).toHaveCount(0);
  await press("Tab", "Enter");
  await expect(button(topDialog(page), "Revoke")).toBeVisible();
  await expect(topDialog(page)).toBeFocused();
  await press("Escape");
  await expect(page.getByRole("link", { name: "hot" })).toBeFocused();
});

test("a lock that changes hands during the question is left alone", async ({ page, deployment, expected }) => {
  await deployment.startRedis();
  const service = await deployment.serve();
  const [holder, next] = await holdAndQueue(deployment, service, "k", 2);
  await page.goto(service.link);
  await go(page, "Locks");
  await button(page, "Revoke").click();
  holder?.child.stdin.end();
  await expect(page.locator("tbody")).toContainText(`:${next?.child.pid}`);

  expected.push(409);
  await button(topDialog(page), "Revoke").click();
  await expect(page.getByRole("alert")).toContainText("That holder has already let go");
  expect(await call(service, "GET", "/locks/inspect?key=k")).toMatchObject({ holders: [{ revoked: false }] });
});

test("any key stays text, and leads to its own lock", async ({ page, deployment }) => {
  await deployment.startRedis();
  const service = await deployment.serve();
  const markup = `<img src=x onerror="alert(1)"> a+b&claim=%zz#?`;
  const [holder] = await holdAndQueue(deployment, service, markup, 2);
  await deployment.redis("SET", Buffer.from("lock:a\xfe", "latin1"), "theirs", "EX", "900");
  await deployment.redis("SET", Buffer.from("lock:a\xff", "latin1"), "theirs");
  await deployment.redis("SET", `lock:b\n\u202e${"w".repeat(1000)}`, "theirs");
  await page.goto(service.link);
  await expect(page.getByRole("link", { name: markup })).toHaveCount(2);
  await go(page, "Wait graph");
  await expect(page.getByRole("link", { name: markup })).toHaveCount(1);

  await go(page, "Locks");
  await button(page, "By key").click();
  await expect(page.locator("tbody a")).toHaveText([markup, "a\\xfe", "a\\xff", /^b\\u\{a\}\\u\{202e\}w+$/]);
  await expect(button(page, "Revoke")).toHaveCount(1);
  expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
  await page.getByRole("link", { name: "a\\xfe" }).click();
  await page.reload();
  await expect(topDialog(page)).toContainText(/not dlock.*Time left1[45] min/);
  await button(page, "Close").click();

  await button(page, "Revoke").click();
  await confirm(page, "Revoke");
  expect(await holder?.exited).not.toBe(0);
  await go(page, "Audit log");
  await expect(row(page, "Revoked a lock")).toContainText(markup);
  await expect(page.locator("main img")).toHaveCount(0);
});

test("a deadlock is drawn as a cycle, and kept once it is over", async ({ page, deployment }) => {
  await page.goto((await deployment.serve("--demo")).link);
  await page.getByRole("link", { name: "Watch a deadlock break" }).click();
  await expect(page.locator(".subgraph.deadlocked")).toBeVisible();
  const over = page.locator(".subgraph.over");
  await expect(over).toContainText("Deadlock over");
  await expect(over.locator(".arrow.deadlocked")).toHaveCount(4);
  await expect(over.getByRole("img")).toHaveAccessibleName(
    /demo:account:a is held by demo-backoffice.*demo-billing waits for demo:account:a/,
  );
  await expect(page.locator(".subgraph", { hasText: "demo:nightly-report" }).locator(".deadlocked.arrow")).toHaveCount(0);

  await go(page, "Locks");
  const [answer] = await Promise.all([page.waitForResponse("**/snapshot/graph"), go(page, "Wait graph")]);
  const graph = await answer.json();
  await page.route("**/snapshot/graph", (route) => route.fulfill({ json: { ...graph, nodes: [], edges: [] } }));
  await page.reload(); // so it can know of the deadlock only from what the service has kept
  await expect(over).toContainText("Deadlock over");
});

test("50,000 locks are counted, paged and searched, fifty rows at a time", async ({ page, deployment }) => {
  await deployment.startRedis();
  await deployment.redis("EVAL", "for i = 10000, 59999 do redis.call('SET', 'lock:job:' .. i, 'theirs') end", "0");
  await page.goto((await deployment.serve()).link);
  await expect(page.locator(".metric strong").first()).toHaveText("50,000");
  await go(page, "Locks");
  await button(page, "Next").click();
  await expect(page.getByText("51–100 of 50,000")).toBeVisible();
  await expect(page.locator("tbody a").first()).toHaveText("job:10050");
  await expect(page.locator("tbody tr")).toHaveCount(50);
  await page.getByRole("searchbox").fill(":5999");
  await expect(page.getByText("1–10 of 10")).toBeVisible();
});

test("ten tabs on any pages ask Redis for no more than the shared snapshot", async ({ context, page, deployment }) => {
  await deployment.startRedis();
  await deployment.redis("SET", "lock:k", "theirs");
  const service = await deployment.serve("--shop", "off");
  await page.goto(service.link);
  await expect(page.getByText("checks passed")).toBeVisible();
  for (const name of [
    "overview",
    "overview",
    "locks",
    "locks?search=a",
    "locks?order=key",
    "locks?lock=k",
    "locks?lock=b",
    "graph",
    "graph",
  ]) {
    const tab = await context.newPage();
    await tab.goto(`${service.url}/#/${name}`);
    await expect(tab.getByText("As of").first()).toBeVisible();
  }

  // The snapshots are two seconds apart however slow the machine is, and the doctor scans once in ten.
  const began = Date.now();
  await deployment.redis("CONFIG", "RESETSTAT");
  for (let poll = 0; poll < 40; poll++) await context.waitForEvent("response", (response) => response.url().includes("/snapshot"));
  const scans = Number((await deployment.redis("INFO", "commandstats")).match(/cmdstat_scan:calls=(\d+)/)?.[1]);
  const seconds = (Date.now() - began) / 1000;
  expect(scans).toBeLessThanOrEqual(Math.ceil(seconds / 2) + Math.ceil(seconds / 10) + 1);
});

test("an outage of the store or the service shows, and passes by itself", async ({ page, deployment, expected }, info) => {
  const redis = await deployment.startRedis();
  await deployment.redis("SET", "lock:k", "theirs");
  const service = await deployment.serve();
  await page.goto(service.link);
  await expect(page.locator(".rankings a")).toHaveText(["k"]);

  expected.push(503, "ERR_");
  await redis.kill();
  await expect(page.getByRole("alert")).toContainText("The lock store is unavailable");
  await expect(page.getByText("may be out of date").first()).toBeVisible();
  await page.screenshot({ path: info.outputPath("overview.png") });
  await go(page, "Locks");
  await expect(button(page, "Try again")).toBeVisible();
  await page.screenshot({ path: info.outputPath("locks.png") });
  await go(page, "Tokens");
  await expect(row(page, "admin")).toBeVisible();

  await deployment.startRedis();
  await go(page, "Locks");
  await expect(page.getByText("No lock is held")).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);
  await service.process.kill();
  await expect(page.getByRole("alert")).toContainText("The service does not answer");
});

test("a slow answer shows as loading", async ({ page, deployment }) => {
  const service = await deployment.serve();
  const answer = gate();
  await page.route("**/snapshot/locks*", (route) => answer.opened.then(() => route.continue()));
  await page.goto(service.link);
  await go(page, "Locks");
  await expect(page.getByRole("heading", { name: "Locks", exact: true })).toBeVisible();
  await expect(page.getByRole("status", { name: "Loading" })).toBeVisible();
  answer.open();
  await expect(page.getByText("No lock is held")).toBeVisible();
});
