// Drives examples/editor: its edit lock, the client, and the console that is mounted in it.
import type { Page } from "@playwright/test";
import { balancer, button, expect, test } from "./fixtures";

async function signInTo(page: Page, url: string, name: string) {
  await page.goto(`${url}/`);
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill("example");
  await button(page, "Sign in").click();
  await expect(button(page, "Edit")).toBeVisible();
  return page;
}

async function press(page: Page, name: string, outcome: string | RegExp) {
  await button(page, name).click();
  await expect(page.getByRole("status")).toContainText(outcome);
}

test("two users on two instances edit one record", async ({ context, deployment, expected }) => {
  expected.push(409, 410);
  const [a, b] = [await deployment.editor(), await deployment.editor()];
  const ann = await signInTo(await context.newPage(), a.url, "ann");
  const boss = await signInTo(await context.newPage(), b.url, "boss");
  const li = await signInTo(await context.newPage(), b.url, "li");

  await press(ann, "Edit", "You are editing.");
  await ann.getByLabel("Article").fill("Ann's first draft");
  await press(ann, "Save", "Saved.");
  await press(li, "Edit", /ann has been editing since \d/);
  await expect(button(li, "Take over")).toBeHidden();

  await press(boss, "Edit", "ann has been editing");
  await press(boss, "Take over", "You are editing.");
  await expect(boss.getByLabel("Article")).toHaveValue("Ann's first draft");
  await ann.getByLabel("Article").fill("Ann's late draft");
  await press(ann, "Save", "Not saved");

  await boss.close({ runBeforeUnload: true });
  await expect(async () => {
    await button(li, "Edit").click();
    await expect(li.getByRole("status")).toHaveText("You are editing.", { timeout: 1000 });
  }).toPass({ timeout: 30_000 }); // far sooner than the TTL
  await expect(li.getByLabel("Article")).toHaveValue("Ann's first draft");
});

test("a tab that slept past its TTL knows that it has lost the record", async ({ page, deployment }) => {
  await page.clock.install();
  await signInTo(page, (await deployment.editor()).url, "ann");
  await press(page, "Edit", "You are editing.");
  await page.clock.setSystemTime(Date.now() + 3_600_000); // as after a sleep, which timers do not count
  await expect(page.getByRole("status")).toContainText("You no longer have the article.");
  await expect(button(page, "Save")).toBeHidden();
});

test("the mounted console works in an iframe, under a proxy's prefix, with the app's token", async ({ context, deployment, expected }) => {
  expected.push(410);
  const instances = [await deployment.editor(), await deployment.editor()];
  const url = await balancer(
    "/back/office",
    instances.map(({ url }) => url),
  );
  const ann = await signInTo(await context.newPage(), url, "ann");
  await press(ann, "Edit", "You are editing.");
  const lockIn = (page: Page) => page.frameLocator("iframe").locator("tbody tr", { hasText: "article:1" });
  await expect(lockIn(ann)).toContainText(/Ticket.*ann/);
  await expect(button(lockIn(ann), "Revoke")).toHaveCount(0);

  const boss = await signInTo(await context.newPage(), url, "boss");
  const frame = boss.frameLocator("iframe");
  await button(lockIn(boss), "Revoke").click();
  await frame.locator("dialog button[type=submit]").click();
  await expect(lockIn(boss)).toContainText("Revoked");
  await boss.screenshot({ path: test.info().outputPath("mounted.png") });
  await expect.poll(() => instances.map(({ process }) => process.output).join("")).toMatch(/lock revoked by=boss key=article:1/);
  await press(ann, "Save", "Not saved");

  await boss.goto(`${url}/admin/locks`);
  await expect(boss.getByRole("navigation").getByRole("link")).toHaveText(["Overview", "Locks", "Wait graph"]);
  await expect(boss.getByText("Doctor", { exact: true })).toBeVisible();
  await expect(button(boss, "Sign out")).toHaveCount(0);
});

test("the mounted console says when the app has signed its user out", async ({ page, deployment, expected }) => {
  expected.push(401);
  await signInTo(page, (await deployment.editor()).url, "ann");
  const frame = page.frameLocator("iframe");
  const [refusal, locks] = [frame.getByText("You cannot see the locks"), frame.getByRole("heading", { name: "Locks" })];
  await expect(locks).toBeVisible();
  await page.evaluate(() => {
    const Authorization = `Bearer ${sessionStorage.getItem("token")}`;
    sessionStorage.clear();
    Object.assign(window, { restore: () => Object.assign(window, { dlockConsoleHeaders: async () => ({ Authorization }) }) });
  });
  await expect(refusal).toBeVisible();
  await expect(frame.getByText("The application has signed you out")).toBeVisible();

  await page.evaluate("void restore()");
  await button(frame, "Try again").click();
  await expect(locks).toBeVisible();

  await page.route("**/admin/locks/{session,api/**}", (route) => route.fulfill({ json: { code: 7, msg: "Sign in again" } }));
  await expect(refusal).toBeVisible();
});
