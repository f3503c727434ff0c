import { CloudOff, Inbox, type LucideIcon, Pause, Play } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { type Freshness, freshness, paused, setPaused, type View } from "../api/live";
import { clock } from "../format";
import { t } from "../i18n";
import { English, explain, FailureNotice } from "./messages";

/** Stays in view, and says whether all that the page shows is current. */
export function Status({ note }: { note?: string }) {
  const text = t().states;
  const { asOf, trouble } = freshness.value;
  const state = paused.value ? "paused" : trouble ? "stale" : "live";
  return (
    <div class="status" data-state={state}>
      <div class="row end">
        <small>{note}</small>
        {asOf && <small>{text.asOf(clock(asOf))}</small>}
        <strong>
          <i class="pulse" /> {text[state]}
        </strong>
        <button type="button" class="quiet" onClick={() => setPaused(!paused.value)}>
          {paused.value ? <Play /> : <Pause />} {paused.value ? text.resume : text.pause}
        </button>
      </div>
      {trouble && <FailureNotice failure={trouble} note={paused.value ? undefined : text.retrying} />}
    </div>
  );
}

/** Marks what is in it as old, if it is. */
export const Dated = ({ asOf, trouble, children }: Freshness & { children: ComponentChildren }) => (
  <div class="dated" data-stale={!!trouble}>
    {trouble && asOf && (
      <p class="stale">
        <CloudOff /> {t().states.old(clock(asOf))}
      </p>
    )}
    {children}
  </div>
);

type LoadedProps<T> = { view: View<T>; quiet?: boolean; children: (data: T) => ComponentChildren };

/** Shows a view's data, or why there is none. Data that could not be refreshed is marked, unless `quiet`. */
export function Loaded<T>({ view, quiet, children }: LoadedProps<T>) {
  if (view.data !== undefined) return quiet ? children(view.data) : <Dated {...view}>{children(view.data)}</Dated>;
  if (!view.trouble) {
    return (
      <div class="skeleton" role="status" aria-label={t().states.loading}>
        <i />
        <i />
        <i />
      </div>
    );
  }
  const { title, cause } = explain(view.trouble);
  return (
    <Empty Icon={CloudOff} title={title}>
      <English>{cause}</English>
      <button type="button" onClick={view.refetch}>
        {t().states.retry}
      </button>
    </Empty>
  );
}

type EmptyProps = { Icon?: LucideIcon; title: string; hint?: string; children?: ComponentChildren };

export const Empty = ({ Icon = Inbox, title, hint, children }: EmptyProps) => (
  <div class="empty">
    <Icon />
    <strong>{title}</strong>
    {hint && <p>{hint}</p>}
    {children}
  </div>
);
