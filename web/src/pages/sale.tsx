import { signal } from "@preact/signals";
import { Play, Zap } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { api, type Failure, newKey, type Schema, unwrap } from "../api/client";
import { useApp } from "../api/session";
import { t } from "../i18n";
import { remembered } from "../preferences";
import { Field, Form, useForm } from "../ui/form";
import { FailureNotice } from "../ui/messages";
import { Card, PageHead } from "../ui/page";
import { Empty } from "../ui/query-states";
import { Results, type Run } from "./sale-results";

const strategies = ["none", "lock", "striped", "optimistic", "atomic", "queue"] as const;
const MAX_BUYERS = 2000;
const KEPT_RUNS = 12;

/** Newest first. They are kept here so that runs on different backends can be compared across restarts. */
const runs = remembered<Run[]>("sales", []);

/** The sales to come, which go on while another page is shown. After a reload, the first one's key fetches its result. */
const planned = remembered<{ key: string; at: number; plan: Schema["SalePlan"] }[]>("planned-sales", [], "sessionStorage");
const failure = signal<Error | undefined>(undefined);
let isSelling = false;

const SETTLE = 1000;
const RESULT_KEPT_FOR = 10 * 60_000;

async function sell(backend: string) {
  if (isSelling) return;
  isSelling = true;
  planned.value = planned.value.filter(({ at }) => at > Date.now() - RESULT_KEPT_FOR); // or one would run again
  for (let next = planned.value[0]; next; next = planned.value[0]) {
    try {
      const sale = await unwrap(api.POST("/api/v1/demo/sales", { params: { header: { "Idempotency-Key": next.key } }, body: next.plan }));
      runs.value = [{ ...sale, backend, number: (runs.value[0]?.number ?? 0) + 1 }, ...runs.value].slice(0, KEPT_RUNS);
      planned.value = planned.value.slice(1);
    } catch (error) {
      await new Promise((resolve) => setTimeout(resolve, SETTLE)); // a reload fails the request too, and must find the plan
      if ((error as Failure).kind !== "in-flight") {
        failure.value = error as Failure;
        planned.value = [];
      }
    }
  }
  isSelling = false;
}

export function SalePage() {
  const text = t().sale;
  const { backend } = useApp().instance;
  const running = planned.value[0]?.plan.strategy;
  useEffect(() => void sell(backend), [running]);
  useEffect(
    () => () => {
      failure.value = undefined;
    },
    [],
  );
  const form = useForm(async (fields) => {
    if (planned.value.length > 0) return;
    const chosen = strategies.filter((name) => name === fields.text("strategy") || fields.text("all"));
    failure.value = undefined;
    planned.value = chosen.map((strategy) => ({
      key: newKey(),
      at: Date.now(),
      plan: { strategy, buyers: fields.number("buyers"), stock: fields.number("stock") },
    }));
  });
  return (
    <>
      <PageHead text={text} />
      <Form form={form} class="card padded stack">
        <fieldset class="options strategies" aria-label={text.strategy}>
          {strategies.map((name) => (
            <label key={name}>
              <input type="radio" name="strategy" value={name} defaultChecked={name === "none"} />
              <strong>{text.strategies[name].name}</strong>
              <small>{text.strategies[name].hint}</small>
            </label>
          ))}
        </fieldset>
        <div class="row sale-plan">
          <Field label={text.buyers} name="buyers" defaultValue="300" min={1} max={MAX_BUYERS} />
          <Field label={t().products.stock} name="stock" defaultValue="100" min={1} max={MAX_BUYERS} />
          <button type="submit" class="primary" aria-busy={!!running}>
            <Play /> {text.run}
          </button>
          <button type="submit" name="all" value="yes" aria-disabled={!!running}>
            {text.runAll}
          </button>
          <small role="status">{running && text.running(text.strategies[running].name)}</small>
        </div>
        {failure.value && <FailureNotice failure={failure.value} />}
      </Form>
      {runs.value.length > 0 ? (
        <Results runs={runs.value} onClear={() => (runs.value = [])} />
      ) : (
        <Card>
          <Empty Icon={Zap} title={text.empty} hint={text.emptyHint} />
        </Card>
      )}
    </>
  );
}
