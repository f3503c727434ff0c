import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { type AddressInfo, connect, createServer as createTcpServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { test as base, expect, type Page } from "@playwright/test";
import { command, editor } from "./build-command";

export { expect };

class Process {
  output = "";
  readonly exited: Promise<number | null>;

  constructor(readonly child: ChildProcessWithoutNullStreams) {
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (this.output += text));
    this.exited = once(child, "exit").then(([status]) => status);
  }

  async awaitOutput(pattern: RegExp) {
    await expect.poll(() => this.output, { intervals: [20] }).toMatch(pattern);
  }

  /** Stops it with its sockets open, and returns the function that lets it go on. */
  freeze() {
    this.child.kill("SIGSTOP");
    return () => void this.child.kill("SIGCONT");
  }

  async kill() {
    this.child.kill("SIGKILL");
    this.child.stdin.destroy();
    await this.exited;
  }
}

export type Service = { process: Process; url: string; link: string; token: string };

/** The processes of one test, in a directory of their own. */
export class Deployment {
  private readonly dir = mkdtempSync(join(tmpdir(), "dlock-"));
  private readonly socket = join(this.dir, "redis");
  private readonly processes: Process[] = [];
  backend = "mem://";
  private token = "";

  private start(program: string, ...args: string[]) {
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("DLOCK_")));
    const started = new Process(
      spawn(program, args, { cwd: this.dir, env: { ...env, PATH: `${env.PATH}:/usr/sbin`, PORT: "0", JWT_SECRET: "secret" } }),
    );
    this.processes.push(started);
    return started;
  }

  /** Whatever starts after this keeps its locks there. */
  async startRedis() {
    const redis = this.start(process.env.DLOCK_TEST_REDIS || "redis-server", "--port", "0", "--unixsocket", this.socket, "--save", "");
    await redis.awaitOutput(/ready to accept/i);
    this.backend = `unix://${this.socket}`;
    return redis;
  }

  /** Sends Redis one command, and returns the reply as it came. */
  async redis(...words: (string | Buffer)[]): Promise<string> {
    const connection = connect(this.socket);
    connection.write(`*${words.length}\r\n`);
    for (const word of words) for (const part of [`$${Buffer.byteLength(word)}\r\n`, word, "\r\n"]) connection.write(part);
    connection.write("QUIT\r\n");
    return (await connection.toArray()).join("");
  }

  async serve(...flags: string[]): Promise<Service> {
    const process = this.start(command, "serve", "--listen", "127.0.0.1:0", "--backend", this.backend, ...flags);
    await process.awaitOutput(/Listening on \S+\n/);
    const printed = (pattern: RegExp) => process.output.match(pattern)?.[1] ?? "";
    this.token ||= printed(/Admin token.*: (\S+)/);
    return { process, url: printed(/Listening on (\S+)/), link: printed(/Console.*: (\S+)/), token: this.token };
  }

  /** Starts an instance of examples/editor, and returns its address. */
  async editor() {
    const process = this.start(editor);
    await process.awaitOutput(/Listening on \S+\n/);
    return { process, url: process.output.match(/Listening on (\S+)/)?.[1] ?? "" };
  }

  /** Serves `upstream` under `prefix`, and returns that address. */
  async nginx(prefix: string, upstream: string) {
    const socket = join(this.dir, "nginx");
    const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`).join(" ");
    const site = `listen unix:${socket}; location ${prefix}/ { proxy_pass ${upstream}/; proxy_set_header Host $http_host; }`;
    const settings = `daemon off; master_process off; pid pid; error_log stderr notice; events {} http { access_log off; ${temporary} server { ${site} } }`;
    writeFileSync(join(this.dir, "nginx.conf"), settings);
    await this.start("nginx", "-p", this.dir, "-c", "nginx.conf", "-e", "stderr").awaitOutput(/nginx\//);

    // It cannot choose a free port, so one of ours leads to its socket.
    const front = createTcpServer((client) => pipeline(client, connect(socket), client, () => {})).unref();
    await once(front.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(front.address() as AddressInfo).port}${prefix}`;
  }

  /** Has another process take a lock, or queue for it, until that is killed. */
  lock(key: string, ...flags: string[]) {
    return this.start(command, "run", "--backend", this.backend, ...flags, key, "--", "cat");
  }

  async close() {
    await Promise.all(this.processes.map((process) => process.kill()));
    rmSync(this.dir, { recursive: true });
  }
}

type Fixtures = {
  deployment: Deployment;
  /** The statuses and network errors that the test provokes. Any other complaint of the browser's fails it. */
  expected: (string | number)[];
};

export const test = base.extend<Fixtures>({
  deployment: async ({ context }, use) => {
    const deployment = new Deployment();
    await use(deployment);
    for (const page of context.pages()) await page.close(); // before the service goes from under it
    await deployment.close();
  },
  expected: [
    async ({ context }, use) => {
      const [complaints, expected]: [string[], (string | number)[]] = [[], []];
      context.on("console", (message) => ["error", "warning"].includes(message.type()) && complaints.push(message.text()));
      context.on("weberror", (error) => complaints.push(String(error.error().stack)));
      context.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || complaints.push(`it asked for ${request.url()}`));
      await use(expected);
      const isExpected = (text: string) =>
        text.startsWith("Failed to load resource") && expected.some((part) => text.includes(String(part)));
      expect(complaints.filter((text) => !isExpected(text))).toEqual([]);
    },
    { auto: true },
  ],
});

export const button = (within: Pick<Page, "getByRole">, name: string) => within.getByRole("button", { name, exact: true });
export const row = (page: Page, text: string) => page.locator("tbody tr").filter({ hasText: text });
export const topDialog = (page: Page) => page.getByRole("dialog").last();
export const status = (within: Pick<Page, "locator">) => within.locator(".status");
export const card = (page: Page, title: string) => page.locator(".card", { has: page.getByRole("heading", { name: title, exact: true }) });
export const go = (page: Page, name: string) => page.getByRole("navigation").getByRole("link", { name, exact: true }).click();

/** Presses the dialog's button, and waits until the change has been made. */
export async function confirm(page: Page, name: string) {
  const submit = page.locator("dialog button[type=submit]", { hasText: name });
  await submit.click();
  await expect(submit).toHaveCount(0);
}

/** Calls the API as another operator would. */
export async function call<T>({ url, token }: Service, method: string, path: string, body?: object): Promise<T> {
  const response = await fetch(`${url}/api/v1${path}`, {
    method,
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  expect(response.ok, text).toBe(true);
  return JSON.parse(text || "null");
}

export async function signIn(page: Page, token: string) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

/** Serves `urls` under `prefix`. They take turns at each path. */
export async function balancer(prefix: string, urls: string[]) {
  const turns = new Map<string, number>();
  const proxy = createServer((incoming, outgoing) => {
    if (!incoming.url?.startsWith(`${prefix}/`)) return void outgoing.writeHead(404).end();
    const path = incoming.url.slice(prefix.length);
    turns.set(path, (turns.get(path) ?? 0) + 1);
    const upstream = urls[(turns.get(path) ?? 0) % urls.length] + path;
    const forwarded = request(upstream, { method: incoming.method, headers: incoming.headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(forwarded).on("error", () => outgoing.destroy());
  }).unref();
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}${prefix}`;
}

/** Something for a test to hold up, until it opens. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

/** Has processes take a lock and queue for it, one after another. */
export async function holdAndQueue(deployment: Deployment, service: Service, key: string, count: number) {
  const processes = [];
  while (processes.length < count) {
    processes.push(deployment.lock(key));
    const inspect = () => call<{ holders: object[]; waiters: object[] }>(service, "GET", `/locks/inspect?key=${encodeURIComponent(key)}`);
    await expect.poll(() => inspect().then((lock) => lock.holders.length + lock.waiters.length)).toBe(processes.length);
  }
  return processes;
}
