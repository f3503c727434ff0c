import axe from "axe-core";
import { expect, test } from "./fixtures";

const pages = [
  "overview",
  "locks",
  "locks?lock=demo:nightly-report",
  "graph",
  "sale",
  "products",
  "orders",
  "jobs",
  "settings",
  "tokens",
  "audit",
];
const desktop = { width: 1360, height: 900 };
const phone = { width: 360, height: 740 };

declare const window: { axe: typeof axe };

/** Runs in the browser. */
const findViolations = () => window.axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21aa"], resultTypes: ["violations"] });

const findSmallTargets = () =>
  [...document.querySelectorAll("button, a, summary, input:not([type=radio]), .options label")]
    .filter(
      (target) => target.checkVisibility() && Math.min(target.getBoundingClientRect().width, target.getBoundingClientRect().height) < 43.9,
    )
    .map((target) => target.outerHTML);

// Each leaves a picture of every page in test-results, for a person to look at.
for (const [locale, colorScheme, viewport] of [
  ["en-US", "light", desktop],
  ["zh-CN", "dark", desktop],
  ["en-US", "dark", phone],
  ["zh-CN", "light", phone],
] as const) {
  test.describe(`${locale} ${colorScheme} ${viewport.width}`, () => {
    test.use({ locale, colorScheme, viewport });

    test("every page fits, is accessible and is in the language", async ({ page, deployment }, info) => {
      const review = async (name: string) => {
        await expect(page.locator("h1")).toHaveText(locale === "zh-CN" ? /\p{Script=Han}/u : /^[ -~]+$/);
        await expect(page.locator(".skeleton")).toHaveCount(0);
        await page.screenshot({ path: info.outputPath(`${name.replace(/\W+/g, "-")}.png`), fullPage: !name.includes("?") });
        expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBeLessThanOrEqual(viewport.width);
        if (viewport === phone) expect(await page.evaluate(findSmallTargets), name).toEqual([]);
        const { violations } = await page.evaluate(findViolations);
        expect(violations.map(({ id, nodes }) => `${name}: ${id} ${nodes[0]?.html} ${nodes[0]?.failureSummary}`)).toEqual([]);
      };

      await page.addInitScript(axe.source); // once, since loading it takes longer than checking a page
      await deployment.startRedis();
      const service = await deployment.serve("--demo", "--jobs-cancel-unpaid", "@every 5s");
      await page.goto(service.url);
      await review("sign-in");
      await page.goto(service.link);
      await expect(page.locator("html")).toHaveAttribute("data-theme", colorScheme);
      await page.locator(".tour a").last().click();
      await page.locator("[name=all]").click();
      await expect(page.locator("tbody tr")).toHaveCount(6);

      for (const name of pages) {
        await page.goto(`${service.url}/#/${name}`);
        await expect(page.locator(`nav a[aria-current=page][href="#/${name.split("?")[0]}"]`)).toBeAttached();
        if (name === "graph") await expect(page.locator(".subgraph.deadlocked")).toBeVisible();
        await review(name);
      }
      await page.goto(`${service.url}/#/orders`);
      await page.locator(".page-head button").click();
      await page.getByRole("combobox").fill("TEA");
      await expect(page.getByRole("option")).toHaveCount(3);
      await review("orders?new");
    });
  });
}
