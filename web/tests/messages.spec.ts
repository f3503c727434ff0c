// Messages are for people, in their language.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import type { Locator } from "@playwright/test";
import { en } from "../src/i18n/en";
import { zh } from "../src/i18n/zh";
import { button, call, card, confirm, expect, go, row, test, topDialog } from "./fixtures";

test("every code in the Go source has its Chinese, and no wording names a value that it lacks", () => {
  const files = execFileSync("git", ["grep", "-l", "--untracked", "internal/message", "--", "*.go", ":!*_test.go"], {
    cwd: "..",
    encoding: "utf8",
  });
  const source = files.split("\n").flatMap((file) => (file ? readFileSync(`../${file}`, "utf8") : []));
  const found = [...source.join("").matchAll(/message\.New(?:Form)?\(\s*"([\w-]+)",\s*("(?:[^"\\]|\\.)*"|`[^`]*`)/g)];
  const forms = new Map(found.map(([, code, form]) => [code, form ?? ""]));
  expect([...forms.keys()].sort()).toEqual(
    Object.keys(zh.messages)
      .filter((code) => !code.includes("."))
      .sort(),
  );
  for (const [code, wording] of [...Object.entries(en.messages), ...Object.entries(zh.messages)]) {
    for (const [name] of wording.matchAll(/\{\w+/g)) expect(forms.get(code.split(".")[0]), code).toContain(`${name}}`);
  }
});

test("a product is picked, and each fault is shown at its field", async ({ page, deployment, expected }, info) => {
  const service = await deployment.serve();
  await call(service, "PUT", "/products/t-1", { name: "Green Tea", stock: 3 });
  await call(service, "PUT", "/products/c-1", { name: "Cup", stock: 11 });
  await page.goto(service.link);
  await go(page, "Orders");
  await button(page, "New order").click();
  const [products, quantities] = [page.getByRole("combobox"), page.getByLabel("Quantity")];
  await page.keyboard.type("GREEN");
  await expect(page.getByRole("option")).toHaveText(["Green Tea · 3 in stock t-1"]);
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await expect(products).toHaveValue("t-1");
  await button(page, "Add an item").click();
  await expect(products.last()).toBeFocused();

  expected.push(404, 409, 422);
  const wantFault = async (submit: string, field: Locator, fault: string) => {
    await button(topDialog(page), submit).click();
    await expect(page.getByRole("alert")).toHaveText(fault);
    await expect(field).toHaveAttribute("aria-invalid", "true");
    await expect(field).toBeFocused();
  };
  await wantFault("Place order", products.last(), "This is required.");
  await page.keyboard.type("pot");
  await wantFault("Place order", products.last(), "No product has the SKU “pot”.");
  await products.last().fill("cu");
  await page.getByRole("option", { name: "Cup" }).click();
  await quantities.first().fill("4");
  await wantFault("Place order", quantities.first(), "There is not enough of t-1: 4 ordered, 3 left.");
  await page.screenshot({ path: info.outputPath("line.png") });
  await button(page, "Go back").click();

  await go(page, "Products");
  await button(row(page, "Cup"), "Edit").click();
  await page.getByLabel("Add to stock").fill("-12");
  await wantFault("Save", page.getByLabel("Add to stock"), "Stock is 11, so no more than that can be taken away.");
});

test("a queued order has a row, and whoever placed it is told the outcome", async ({ page, deployment }) => {
  await deployment.startRedis();
  const service = await deployment.serve("--strategy", "queue");
  await call(service, "PUT", "/products/tea", { name: "Tea", stock: 1 });
  const worker = deployment.lock("queue:worker");
  await expect.poll(async () => JSON.stringify(await call(service, "GET", "/locks?prefix=queue:"))).toContain("holders");
  await call(service, "POST", "/orders", { items: [{ sku: "tea", quantity: 1 }] });
  await page.goto(service.link);
  await go(page, "Orders");
  await button(page, "New order").click();
  await page.keyboard.type("tea");
  await confirm(page, "Place order");
  await expect(page.locator("tbody .badge")).toHaveText(["Queued", "Queued"]);

  await go(page, "Jobs");
  await page.reload();
  worker.child.stdin.end();
  await expect(page.locator(".toasts")).toHaveText("Your order of tea × 1 was rejected. There is not enough of tea: 1 ordered, 0 left.");
  await button(page.locator(".toasts"), "Close").click();
  await expect(page.locator(".toasts p")).toHaveCount(0);
});

test("a schedule says what it means, and in which zone", async ({ page, deployment }) => {
  const service = await deployment.serve("--jobs-cancel-unpaid", "@every 5m", "--jobs-warm-cache", "CRON_TZ=Asia/Shanghai 0 9 * * MON");
  await page.goto(service.link);
  await go(page, "Jobs");
  await expect(row(page, "Cancel unpaid").first()).toContainText("Every 5 min");
  await expect(row(page, "Warm the cache").first()).toContainText("At 09:00, only on Monday (Asia/Shanghai)");
  await expect(row(page, "Delete old records").first()).toContainText("At 03:30 (UTC)");
});

test("Chinese pages have no English sentence, even in an outage", async ({ page, deployment, expected }, info) => {
  const redis = await deployment.startRedis();
  const service = await deployment.serve("--demo");
  await call(service, "PATCH", "/settings", { audit_days: 9 });
  for (const job of ["cancel_unpaid", "warm_cache", "prune"]) await call(service, "POST", `/jobs/${job}/runs`);
  await page.goto(service.link);
  await expect(card(page, "Doctor")).toContainText("a restart forgets locks");
  await button(page, "中文").click();
  const wantChinese = async (part: string) => {
    await expect(page.locator("main")).toContainText(part);
    expect((await page.locator("main").innerText()).match(/[a-z]+( [a-z]+){2,}/gi)).toBeNull();
  };
  await page.getByText("项检查通过").click();
  await wantChinese("重启会丢失锁");
  await expect(page.locator(".english")).toHaveCount(0);
  for (const [name, part] of [
    ["jobs?job=prune", "已删除 0 笔订单"],
    ["audit", "审计日志保留天数 9"],
  ] as const) {
    await page.goto(`${service.url}/#/${name}`);
    await wantChinese(part);
    await expect(page.locator(".english")).toHaveCount(0);
  }

  expected.push(503);
  await redis.kill();
  await page.goto(`${service.url}/#/overview`);
  await wantChinese("无法正常连接存储");
  await page.screenshot({ path: info.outputPath("outage.png") });
});
