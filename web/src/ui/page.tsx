import { Search } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { visible } from "../format";
import { route, setParams } from "../router";

type Parent = { children?: ComponentChildren };

export const PageHead = ({ text, children }: Parent & { text: { title: string; lead: string } }) => (
  <div class="page-head">
    <div>
      <h1>{text.title}</h1>
      <p>{text.lead}</p>
    </div>
    <div class="row">{children}</div>
  </div>
);

export const Card = ({ title, aside, children }: Parent & { title?: string; aside?: ComponentChildren }) => (
  <section class="card">
    {title && (
      <div class="card-head">
        <h2>{title}</h2>
        {aside}
      </div>
    )}
    {children}
  </section>
);

export type Tone = "neutral" | "accent" | "good" | "warning" | "danger";

export const Badge = ({ tone = "neutral", children }: Parent & { tone?: Tone }) => <span class={`badge ${tone}`}>{children}</span>;

/** Untrusted text, with its hidden characters spelt out and its direction isolated. */
export const Text = ({ children, code }: { children: string; code?: boolean }) => <bdi class={code ? "code" : ""}>{visible(children)}</bdi>;

type ChoiceProps<T> = { label: string; options: [T, string][]; value: T; onChange: (value: T) => void };

export const Choice = <T extends string>({ label, options, value, onChange }: ChoiceProps<T>) => (
  <fieldset class="choice" aria-label={label}>
    {options.map(([option, name]) => (
      <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
        {name}
      </button>
    ))}
  </fieldset>
);

const TYPING_PAUSE = 200;

export const searchText = () => route.value.params.search?.trim() ?? "";

/** Keeps the route's "search" parameter up with what is typed. */
export function SearchBox({ label }: { label: string }) {
  const search = route.value.params.search ?? "";
  const [typed, setTyped] = useState(search);
  const sent = useRef(search);
  useEffect(() => {
    if (search !== sent.current) setTyped(search); // only if a link changed it: our own update may lag, and would undo a keystroke
    sent.current = search;
  }, [search]);
  useEffect(() => {
    if (typed === search) return;
    const timer = setTimeout(() => {
      sent.current = typed;
      setParams({ search: typed, offset: "" });
    }, TYPING_PAUSE);
    return () => clearTimeout(timer);
  }, [typed, search]);
  return (
    <label class="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={1024}
        value={typed}
        onInput={(e) => setTyped(e.currentTarget.value)}
      />
    </label>
  );
}
