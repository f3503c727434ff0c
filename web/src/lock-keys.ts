// A lock's key can be any bytes. One that is not UTF-8 travels as base64.
import type { Key } from "./api/client";
import { visible } from "./format";
import { hrefWith, route } from "./router";

const escapeBytes = (base64: string, which: RegExp, prefix: string) =>
  atob(base64).replace(which, (byte) => prefix + byte.charCodeAt(0).toString(16).padStart(2, "0"));

export const keyText = ({ key, key_base64 }: Key) => (key_base64 ? escapeBytes(key_base64, /[^ -~]/g, "\\x") : visible(key));

export const keyId = ({ key, key_base64 }: Key) => `${key_base64 ?? ""} ${key}`;

/** The options of a request whose query has the key's exact bytes. */
export function keyQuery<T extends Record<string, string>>(key: Key, more: T) {
  const exact = key.key_base64 ? escapeBytes(key.key_base64, /\W/g, "%") : encodeURIComponent(key.key);
  return { params: { query: { key: key.key, ...more } }, querySerializer: () => `key=${exact}&${new URLSearchParams(more)}` };
}

/** The address that opens a lock over the present page. */
export const lockHref = (key: Key) => hrefWith({ lock: key.key, bytes: key.key_base64 });

export function openKey(): Key | undefined {
  const { lock, bytes } = route.value.params;
  const isBase64 = /^([a-z\d+/]{4})*([a-z\d+/]{2}==|[a-z\d+/]{3}=)?$/i.test(bytes ?? "");
  return lock ? { key: lock, key_base64: isBase64 ? bytes : undefined } : undefined;
}
