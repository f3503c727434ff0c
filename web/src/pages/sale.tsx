import { signal } from "@preact/signals";
import { Play, Zap } from "lucide-preact";
import { api, type Schema, unwrap } from "../api/client";
import { useApp } from "../api/session";
import { t } from "../i18n";
import { remembered } from "../preferences";
import { Field, fieldsOf } from "../ui/dialog";
import { Card, PageHead } from "../ui/page";
import { Empty, FailureNotice } from "../ui/query-states";
import { Results, type Run } from "./sale-results";

const strategies = ["none", "lock", "striped", "optimistic", "atomic", "queue"] as const;
const MAX_BUYERS = 2000;
const KEPT_RUNS = 12;

/** Newest first. They are kept here so that runs on different backends can be compared across restarts. */
const runs = remembered<Run[]>("sales", []);

// A series of sales goes on while another page is shown.
const running = signal<Schema["SaleStrategy"] | undefined>(undefined);
const failure = signal<Error | undefined>(undefined);

async function sell(plans: Schema["SalePlan"][], backend: string) {
  failure.value = undefined;
  try {
    for (const plan of plans) {
      running.value = plan.strategy;
      const sale = await unwrap(api.POST("/api/v1/demo/sales", { body: plan }));
      runs.value = [{ ...sale, backend, number: (runs.value[0]?.number ?? 0) + 1 }, ...runs.value].slice(0, KEPT_RUNS);
    }
  } catch (error) {
    failure.value = error as Error;
  }
  running.value = undefined;
}

export function SalePage() {
  const text = t().sale;
  const { backend } = useApp().instance;
  return (
    <>
      <PageHead text={text} />
      <form
        class="card padded stack"
        onSubmit={(event) => {
          event.preventDefault();
          const form = fieldsOf(event.currentTarget);
          const chosen = strategies.filter((name) => name === form.text("strategy") || event.submitter?.dataset.all);
          const plans = chosen.map((strategy) => ({ strategy, buyers: form.number("buyers"), stock: form.number("stock") }));
          if (!running.value) void sell(plans, backend);
        }}
      >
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
          <button type="submit" class="primary" aria-busy={!!running.value}>
            <Play /> {text.run}
          </button>
          <button type="submit" data-all="true" aria-disabled={!!running.value}>
            {text.runAll}
          </button>
          <small role="status">{running.value && text.running(text.strategies[running.value].name)}</small>
        </div>
        {failure.value && <FailureNotice failure={failure.value} />}
      </form>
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
