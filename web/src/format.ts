import { t } from "./i18n";
import { language } from "./preferences";

export const number = (n: number, decimals = 0) => n.toLocaleString(language.value, { maximumFractionDigits: decimals });

export const compact = (n: number) => n.toLocaleString(language.value, { notation: "compact", maximumFractionDigits: 1 });

export const clock = (time: string | number) => new Date(time).toLocaleTimeString(language.value, { hourCycle: "h23" });

/** In the browser's time zone, which "long" names. */
export const dateTime = (time: string, timeStyle: "medium" | "long" = "medium") =>
  new Date(time).toLocaleString(language.value, { dateStyle: "medium", timeStyle, hourCycle: "h23" });

/** A length of time, in at most two units. */
export function span(ms: number | null | undefined): string {
  if (ms == null) return "—";
  const unit = t().units;
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (ms < 999.5) return `${number(ms, ms < 10 ? 1 : 0)} ${unit.ms}`;
  if (seconds < 60) return `${number(ms / 1000, 1)} ${unit.s}`;
  if (minutes < 60) return `${minutes} ${unit.min} ${seconds % 60} ${unit.s}`;
  if (hours < 24) return `${hours} ${unit.h} ${minutes % 60} ${unit.min}`;
  return `${Math.floor(hours / 24)} ${unit.d} ${hours % 24} ${unit.h}`;
}

/** Spells out the characters that would hide in text, or reorder it. */
export const visible = (text: string) =>
  text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
