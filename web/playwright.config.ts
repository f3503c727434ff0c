import { execFileSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

const find = (program: string) => execFileSync("sh", ["-c", `command -v ${program} || echo ${program}`], { encoding: "utf8" }).trim();
const chromium = process.env.DLOCK_TEST_CHROMIUM || find("chromium");
const firefox = process.env.DLOCK_TEST_FIREFOX || find("firefox-esr");

export default defineConfig({
  testDir: "tests",
  globalSetup: "./tests/build-command.ts",
  fullyParallel: true,
  workers: 2,
  forbidOnly: true,
  timeout: 240_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  use: {
    actionTimeout: 30_000,
    locale: "en-US",
    viewport: { width: 1360, height: 900 },
  },
  projects: [
    { name: "chromium", use: { launchOptions: { executablePath: chromium, args: ["--disable-gpu", "--disable-quic"] } } },
    // This channel drives an unpatched Firefox, over WebDriver BiDi. From 1.65 on, Playwright needs a command that ESR 153 lacks.
    {
      name: "firefox",
      testMatch: "flow.spec.ts",
      use: { browserName: "firefox", channel: "moz-firefox", launchOptions: { executablePath: firefox } },
    },
  ],
});
