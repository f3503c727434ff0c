// The main flow behind nginx. cmd/dlock/console_test.go runs it on each other backend, and names that in the environment.
import { button, card, confirm, type Deployment, expect, go, holdAndQueue, row, status, test, topDialog } from "./fixtures";

/** Returns the function that freezes the store, and which returns the one that thaws it. */
async function useStore(deployment: Deployment): Promise<() => Promise<() => void>> {
  const { DLOCK_TEST_BACKEND: backend, DLOCK_TEST_FREEZE: control } = process.env;
  if (!backend || !control) {
    const redis = await deployment.startRedis();
    return async () => redis.freeze();
  }
  deployment.backend = backend;
  return async () => {
    const frozen = await fetch(control);
    return () => void frozen.body?.cancel();
  };
}

test("a lock is found and revoked, and an outage shows and passes", async ({ page, deployment, expected }) => {
  const freeze = await useStore(deployment);
  const service = await deployment.serve("--db", "dlock.db");
  const [stuck] = await holdAndQueue(deployment, service, "report:nightly", 1);
  await holdAndQueue(deployment, service, "other", 1);
  await page.goto(`${await deployment.nginx("/ops/locks", service.url)}/#${service.link.split("#")[1]}`);
  const verdict = card(page, "Doctor").locator(".card-head .badge");
  await expect(verdict).toHaveText(/Healthy|Warning/);

  await go(page, "Locks");
  await page.getByRole("searchbox").fill("NIGHTLY");
  await expect(page.locator("tbody a")).toHaveText(["report:nightly"]);
  await page.getByRole("link", { name: "report:nightly" }).click();
  await button(topDialog(page), "Revoke").click();
  await confirm(page, "Revoke");
  await expect(topDialog(page).getByRole("status")).toContainText("Revoked.");
  expect(await stuck?.exited).not.toBe(0);
  await expect(topDialog(page)).toContainText("This lock is free");
  await button(page, "Close").click();

  await go(page, "Overview");
  await expect(verdict).toHaveText(/Healthy|Warning/);
  expected.push(503);
  const thaw = await freeze();
  await expect(status(page)).toContainText("The lock store is unavailable");
  expect(await verdict.innerText()).toMatch(/Not known|Danger/);
  await expect(page.getByText("may be out of date").first()).toBeVisible();

  thaw();
  await expect(status(page)).toContainText("Live");
  await expect(verdict).toHaveText(/Healthy|Warning/);
  deployment.lock("afterwards");
  await go(page, "Locks");
  await expect(row(page, "afterwards")).toBeVisible();
});
