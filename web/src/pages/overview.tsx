import { ArrowRight, Database, Server } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Schema } from "../api/client";
import { late, type View } from "../api/live";
import { isMounted } from "../api/mounting";
import { useInstances, useSummary } from "../api/queries";
import { useApp } from "../api/session";
import { number, span } from "../format";
import { lookUp, t } from "../i18n";
import { keyId, keyText, lockHref } from "../lock-keys";
import { href } from "../router";
import { Metric } from "../ui/metric";
import { Card, Choice, PageHead } from "../ui/page";
import { Dated, Loaded } from "../ui/query-states";
import { Doctor } from "./doctor";

export function OverviewPage() {
  const { instance } = useApp();
  const summary = useSummary();
  const text = t().overview;
  return (
    <>
      <PageHead text={text} />
      {instance.demo && <Tour />}
      <div class="scope">
        <h2>
          <Database /> {text.store}
        </h2>
        <p>{text.storeScope(lookUp(t().backends, instance.backend) ?? instance.backend)}</p>
      </div>
      <Loaded view={summary}>{(data) => <StoreFigures summary={data} />}</Loaded>
      <div class="thirds">
        <Rankings summary={summary} />
        <Doctor />
      </div>
      {!isMounted && <InstanceFigures />}
    </>
  );
}

function Tour() {
  const { instance, mayChange } = useApp();
  const text = t().tour;
  const stops = [
    { ...text.locks, to: href("locks", { lock: "demo:nightly-report" }) },
    ...(instance.lists_waiters ? [{ ...text.graph, to: href("graph") }] : []),
    ...(instance.shop && mayChange ? [{ ...text.sale, to: href("sale") }] : []),
  ];
  return (
    <section class="tour">
      <p>
        <strong>{text.title}</strong> {text.lead}
      </p>
      <div class="thirds">
        {stops.map(({ to, title, lead }) => (
          <a key={to} href={to}>
            <strong>
              {title} <ArrowRight />
            </strong>
            {lead}
          </a>
        ))}
      </div>
    </section>
  );
}

function StoreFigures({ summary: { history, partial } }: { summary: Schema["Summary"] }) {
  const text = t().overview;
  const now = history.at(-1) as Schema["Totals"];
  const knowsWaiters = useApp().instance.lists_waiters;
  return (
    <div class="thirds">
      <Metric
        title={text.held}
        value={number(now.locks)}
        note={partial ? text.partial : ""}
        points={history}
        lines={[{ name: text.held, color: "c0", of: (p) => p.locks }]}
      />
      {knowsWaiters && (
        <>
          <Metric
            title={text.waiters}
            value={number(now.waiters)}
            note={now.contended > 0 ? text.onLocks(now.contended) : ""}
            points={history}
            lines={[{ name: text.waiters, color: "c1", of: (p) => p.waiters }]}
          />
          <Metric
            title={text.deadlocked}
            value={number(now.deadlocked)}
            note={now.deadlocked > 0 ? text.selfHealing : ""}
            points={history}
            lines={[{ name: text.deadlocked, color: "c2", of: (p) => p.deadlocked }]}
          />
        </>
      )}
    </div>
  );
}

function Rankings({ summary }: { summary: View<Schema["Summary"]> }) {
  const text = t().overview;
  const knowsWaiters = useApp().instance.lists_waiters;
  if (!summary.data) return null;
  const board = (title: string, order: string, locks: Schema["LockRow"][], none: string, figure: (lock: Schema["LockRow"]) => string) => (
    <Card title={title} aside={<a href={href("locks", { order })}>{text.all}</a>}>
      <Dated {...summary}>
        {locks.length === 0 && <p class="nothing">{none}</p>}
        <ol class="rankings">
          {locks.map((lock) => (
            <li key={keyId(lock)}>
              <a class="code" href={lockHref(lock)}>
                {keyText(lock)}
              </a>
              <span>{figure(lock)}</span>
            </li>
          ))}
        </ol>
      </Dated>
    </Card>
  );
  return (
    <>
      {board(t().locks.orders.age, "age", summary.data.oldest, t().locks.empty, (lock) => span(lock.holders[0]?.age_ms))}
      {board(t().locks.orders.waiters, "waiters", summary.data.busiest, knowsWaiters ? t().graph.empty : t().graph.unknown, (lock) =>
        text.waiting(lock.waiter_count),
      )}
    </>
  );
}

/** How many of the latest samples a headline figure covers. */
const RECENT = 5;

function InstanceFigures() {
  const text = t().overview;
  const instances = useInstances();
  const known = instances.data ?? [];
  const [chosen, choose] = useState("");
  const instance = known.find((one) => one.identity === chosen) ?? known[0];
  if (!instance) return null;

  const { activity } = instance;
  const recent = activity.slice(-RECENT);
  const sum = (samples: Schema["Sample"][], of: (sample: Schema["Sample"]) => number) => samples.reduce((total, s) => total + of(s), 0);
  const granted = sum(recent, (s) => s.granted);
  return (
    <>
      <div class="scope">
        <h2>
          <Server /> {text.instance}
        </h2>
        <p>{text.instanceScope(instance.identity, instance.demo)}</p>
        {known.length > 1 && (
          <Choice
            label={text.instance}
            options={known.map((one) => [one.identity, one.identity])}
            value={instance.identity}
            onChange={choose}
          />
        )}
      </div>
      <Dated asOf={instance.seenAt} trouble={instances.trouble ?? (instance.silent ? late : undefined)}>
        <div class="thirds">
          <Metric
            title={text.grants}
            value={number(granted / (sum(recent, (s) => s.seconds) || 1), 1)}
            note={text.lately}
            points={activity}
            lines={[{ name: text.grants, color: "c3", of: (s) => s.granted / s.seconds }]}
          />
          <Metric
            title={text.wait}
            value={span(granted ? sum(recent, (s) => s.mean_wait_ms * s.granted) / granted : null)}
            note={text.lately}
            points={activity}
            format={span}
            lines={[
              { name: text.longest, color: "c4", of: (s) => s.longest_wait_ms },
              { name: text.mean, color: "c0", of: (s) => s.mean_wait_ms },
            ]}
          />
          <Metric
            title={text.failures}
            value={number(sum(activity, (s) => s.failed + s.lost))}
            note={text.inHistory}
            points={activity}
            lines={[
              { name: text.failedWaits, color: "c1", of: (s) => s.failed },
              { name: text.lostLeases, color: "c2", of: (s) => s.lost },
            ]}
          />
        </div>
      </Dated>
    </>
  );
}
