// Runs clients/js in Node.js, against "dlock serve".
import { once } from "node:events";
import { inspect } from "node:util";
import { acquire, type Options, withLock } from "../../clients/js/dist/dlock.js";
import type { Schema } from "../src/api/client";
import { call, type Deployment, expect, test } from "./fixtures";

async function start(deployment: Deployment) {
  const service = await deployment.serve("--shop", "off");
  const url = `${service.url}/api/v1/leases`;
  const options: Options = { key: "k", ttlMs: 600_000, headers: async () => ({ Authorization: `Bearer ${service.token}` }) };
  const state = () => call<Schema["Lock"]>(service, "GET", "/locks/inspect?key=k");
  return { service, url, options, state };
}

test("a lock outlasts its TTL, and so does the wait of the next", async ({ deployment }) => {
  const { url, options, state } = await start(deployment);
  const brief = { ...options, ttlMs: 2000 };
  const first = await acquire(url, brief);
  expect(inspect(first)).not.toContain("dlock-ticket");
  await expect(acquire(url, brief)).rejects.toMatchObject({ code: "lock-busy", status: 409 });

  const next = withLock(url, { ...brief, waitMs: 60_000 }, (lock) => (lock.signal.aborted ? 0 : lock.token));
  await expect.poll(async () => (await state()).waiters[0]?.age_ms ?? 0, { intervals: [100] }).toBeGreaterThan(brief.ttlMs);
  expect([first.signal.aborted, await first.release()]).toEqual([false, true]);
  expect(await next).toBeGreaterThan(first.token);
  expect((await state()).holders).toEqual([]);
});

test("a revocation or an outage aborts the signal", async ({ deployment }) => {
  const { service, url, options, state } = await start(deployment);
  const brief = { ...options, ttlMs: 3000 };
  const revoked = withLock(url, brief, async ({ signal }) => {
    const aborted = once(signal, "abort");
    await call(service, "POST", `/locks/revoke?key=k&claim=${(await state()).holders[0]?.id}`);
    await aborted;
  });
  await expect(revoked).rejects.toMatchObject({ code: "ticket-ended" });

  const { signal } = await acquire(url, brief);
  service.process.child.kill("SIGSTOP");
  await once(signal, "abort");
  expect(signal.reason).toMatchObject({ code: "expired" });
});

test("a lost answer or an abandoned wait leaves no second hold", async ({ deployment }) => {
  const { url, options, state } = await start(deployment);
  let answers = 0;
  const lossy: Options["fetch"] = (url, init) =>
    fetch(url, init).then((answer) => (answers++ ? answer : Promise.reject(new Error("reset"))));
  const lock = await acquire(url, { ...options, limit: 2, fetch: lossy });
  expect([answers, (await state()).holders.length]).toEqual([2, 1]);

  const other = await acquire(url, { ...options, limit: 2 });
  const waiting = new AbortController();
  const abandoned = acquire(url, { ...options, limit: 2, waitMs: 60_000, signal: waiting.signal });
  await expect.poll(async () => (await state()).waiters.length).toBe(1);
  waiting.abort();
  await expect(abandoned).rejects.toMatchObject({ name: "AbortError" });
  await expect.poll(async () => (await state()).waiters.length).toBe(0);
  await Promise.all([lock.release(), other.release()]);
});

test("an app's envelope never passes for a renewal", async ({ deployment }) => {
  const { url, options } = await start(deployment);
  const enveloped: Options["fetch"] = async (url, init) => (url.endsWith("/renew") ? Response.json({ code: 7 }) : fetch(url, init));
  const { signal } = await acquire(url, { ...options, ttlMs: 2000, fetch: enveloped });
  await once(signal, "abort");
  expect(signal.reason.message).toContain("not as dlock does");
});

test("a page of another origin takes a lock, and leaving it releases that", async ({ page, deployment }) => {
  const { service, url, state } = await start(deployment);
  await page.goto((await deployment.editor()).url);
  await page.evaluate(`import("./dlock.js").then(({ acquire }) =>
    acquire("${url}", { key: "k", ttlMs: 600000, headers: async () => ({ Authorization: "Bearer ${service.token}" }) })).then(() => {})`);
  expect((await state()).holders).toHaveLength(1);
  await page.reload();
  await expect.poll(async () => (await state()).holders).toEqual([]);
});
