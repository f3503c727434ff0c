import createClient from "openapi-fetch";
import { addAppHeaders, isMounted, OWN_HEADER } from "./mounting";
import type { components, paths } from "./schema";

export type Schema = components["schemas"];
export type Key = Schema["Key"];

/** A request that failed. Its status is 0 if nothing answered. */
export class Failure extends Error {
  constructor(
    readonly status: number,
    readonly kind: string,
    readonly said: Schema["Message"] & { field?: string; detail?: string } = {},
  ) {
    super(kind);
  }
}

const READ_TIMEOUT = 20_000;
const WRITE_TIMEOUT = 70_000;

async function send(request: Request) {
  await addAppHeaders(request.headers);
  const signal = AbortSignal.timeout(request.method === "GET" ? READ_TIMEOUT : WRITE_TIMEOUT);
  const response = await fetch(request, { signal, redirect: isMounted ? "manual" : "follow" });
  if (!isMounted || response.headers.has(OWN_HEADER) || response.status > 403) return response;
  // The app's sign-in has answered in our place: with a refusal, a redirect, or its envelope and a 200.
  return Response.json({ type: "unauthorized" }, { status: 401 });
}

export const api = createClient<paths>({ baseUrl: new URL(".", location.href).href, fetch: send });

/** An Idempotency-Key. (crypto.randomUUID is missing on plain HTTP.) */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Returns a call's data, or throws a Failure. */
export async function unwrap<T>(call: Promise<{ data?: T; error?: Schema["Problem"]; response: Response }>): Promise<T> {
  const { data, error, response } = await call.catch(() => {
    throw new Failure(0, "unreachable");
  });
  if (response.ok) return data as T;
  if (!error?.type) throw new Failure(response.status, "unreachable", { values: { cause: `HTTP ${response.status}` } }); // a proxy's own page
  throw new Failure(response.status, error.type.replace("urn:dlock:problem:", ""), { detail: error.title, ...error });
}
