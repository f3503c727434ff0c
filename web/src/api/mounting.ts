// Inside another app, the console has no sign-in of its own, and sends whatever that app's pages would.

type Mounting = { header: string; prefix: string; storage: string };

const settings = document.getElementById("console")?.dataset.mounting;
const mounting: Mounting | undefined = settings ? JSON.parse(settings) : undefined;

export const isMounted = mounting !== undefined;

/** Marks our requests, and the answers that are the console's own. */
export const OWN_HEADER = "Dlock-Console";

type Host = Window & { dlockConsoleHeaders?: () => HeadersInit | Promise<HeadersInit> };

function storedToken(name: string) {
  const cookie = document.cookie.split("; ").find((pair) => pair.startsWith(`${name}=`));
  const stored = sessionStorage.getItem(name) ?? localStorage.getItem(name) ?? decodeURIComponent(cookie?.slice(name.length + 1) ?? "");
  return stored.replace(/^"(.*)"$/, "$1"); // some apps store it as JSON
}

/** Is asked for each request, since the app may have renewed its token. */
export async function addAppHeaders(headers: Headers) {
  if (!mounting) return;
  headers.set(OWN_HEADER, "1");
  const token = mounting.storage && storedToken(mounting.storage);
  if (token) headers.set(mounting.header, token.startsWith(mounting.prefix) ? token : mounting.prefix + token);
  for (const [name, value] of new Headers(await (parent as Host).dlockConsoleHeaders?.())) headers.set(name, value);
}
