// Words the service's messages in the reader's language, from their codes and values.
import type { Schema } from "./api/client";
import { number, visible } from "./format";
import { lookUp, t } from "./i18n";

/** How a placeholder such as {left:number} shows its value. */
const formats: Record<string, (value: string) => string | undefined> = {
  number: (value) => number(Number(value)),
  status: (value) => lookUp(t().orders.statuses, value),
  role: (value) => lookUp(t().roles, value),
  strategy: (value) => lookUp(t().sale.strategies, value)?.name,
  settings: (json) =>
    Object.entries<number>(JSON.parse(json))
      .map(([name, value]) => `${lookUp(t().settings.fields, name)?.label ?? name} ${number(value)}`)
      .join(" · "),
};

/** Returns nothing if this language has no wording for the code. One for "code.field" comes first. */
export function word({ code = "", values = {}, field }: Schema["Message"] & { field?: string }): string | undefined {
  const form = lookUp(t().messages, `${code}.${field}`) ?? lookUp(t().messages, code);
  return form?.replace(/\{(\w+):?(\w*)\}/g, (_, name: string, format: string) => {
    const value = values[name] ?? "";
    return formats[format]?.(value) ?? visible(value);
  });
}
