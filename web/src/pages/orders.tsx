import { Plus, Receipt, SearchX } from "lucide-preact";
import { api, type Schema, unwrap } from "../api/client";
import { useLive } from "../api/live";
import { pageOfOne, usePages } from "../api/queries";
import { useApp } from "../api/session";
import { dateTime, number } from "../format";
import { t } from "../i18n";
import { route, setParams } from "../router";
import { type Question, useAsk } from "../ui/dialog";
import { Worded } from "../ui/messages";
import { Badge, Card, Choice, PageHead, SearchBox, searchText, Text, type Tone } from "../ui/page";
import { Empty } from "../ui/query-states";
import { List } from "../ui/table";
import { placeOrder } from "./order-form";
import { Queue } from "./queue";
import { followed } from "./queued-orders";
import { OfSale, SALE_SKU } from "./sale-product";

type Order = Schema["Order"];
type Step = "pay" | "ship" | "cancel";

const stored = ["created", "paid", "shipped", "cancelled", "rejected"] as const;
const steps: Partial<Record<Order["status"], Step[]>> = { created: ["pay", "cancel"], paid: ["ship", "cancel"] };
const tones: Record<Order["status"], Tone> = {
  queued: "neutral",
  failed: "danger",
  rejected: "danger",
  created: "warning",
  paid: "accent",
  shipped: "good",
  cancelled: "neutral",
};

export function OrdersPage() {
  const text = t().orders;
  const id = searchText().toLowerCase();
  const status = stored.find((status) => status === route.value.params.status);
  const pages = usePages(["orders", status, id], (window) =>
    id
      ? pageOfOne(unwrap(api.GET("/api/v1/orders/{id}", { params: { path: { id } } })))
      : unwrap(api.GET("/api/v1/orders", { params: { query: { ...window, status } } })),
  );
  const queue = useLive(["queue"], () => unwrap(api.GET("/api/v1/queue")));
  const waiting = id || status || pages.paging.previous || queue.trouble ? [] : [...followed.value, ...(queue.data?.orders ?? [])];
  const settled = pages.view.data;
  const [ask, dialog] = useAsk();
  return (
    <>
      <PageHead text={text}>
        {useApp().mayChange && (
          <button type="button" class="primary" onClick={() => ask(placeOrder())}>
            <Plus /> {text.add}
          </button>
        )}
      </PageHead>
      <Queue queue={queue} ask={ask} />
      <div class="toolbar">
        <SearchBox label={text.search} />
        <Choice
          label={text.status}
          options={[["", text.all], ...stored.map((status): [string, string] => [status, text.statuses[status]])]}
          value={status ?? ""}
          onChange={(status) => setParams({ status, search: "" })}
        />
      </div>
      <Card>
        <List
          pages={{ ...pages, view: { ...pages.view, data: settled && { items: withQueued(settled.items, waiting) } } }}
          id={(order) => order.id}
          empty={
            id || status ? <Empty Icon={SearchX} title={text.noMatch} /> : <Empty Icon={Receipt} title={text.empty} hint={text.emptyHint} />
          }
          columns={[
            { head: text.items, cell: (order) => <Items order={order} /> },
            { head: text.status, kind: "tight", cell: ({ status }) => <Badge tone={tones[status]}>{text.statuses[status]}</Badge> },
            { head: text.id, cell: (order) => <span class="code muted">{order.id}</span> },
            { head: text.placedAt, kind: "tight", cell: (order) => dateTime(order.created_at) },
          ]}
          actions={(order) =>
            order.items[0]?.sku === SALE_SKU ? (
              <OfSale />
            ) : (
              steps[order.status]?.map((step) => (
                <button
                  key={step}
                  type="button"
                  class={step === "cancel" ? "quiet risky" : "quiet"}
                  onClick={() => ask(change(order, step))}
                >
                  {text.steps[step].name}
                </button>
              ))
            )
          }
        />
      </Card>
      {dialog}
    </>
  );
}

/** Puts first those that still wait. */
function withQueued(settled: Order[], inQueue: Order[]) {
  const waiting = new Map(inQueue.filter(({ status }) => status === "queued").map((order) => [order.id, order]));
  for (const { id } of settled) waiting.delete(id);
  return [...[...waiting.values()].sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at)), ...settled];
}

const Items = ({ order: { items, reason, message } }: { order: Order }) => (
  <>
    {items.map(({ sku, quantity }) => (
      <div key={sku}>
        <Text code>{sku}</Text> <span class="muted">× {number(quantity)}</span>
      </div>
    ))}
    {reason && (
      <div class="muted small">
        <Worded message={message} text={reason} />
      </div>
    )}
  </>
);

function change(order: Order, step: Step): Question {
  const text = t().orders;
  const { name, question, effect } = text.steps[step];
  return {
    title: question,
    confirm: name,
    danger: step === "cancel",
    body: (
      <>
        <dl class="facts">
          <dt>{text.id}</dt>
          <dd class="code">{order.id}</dd>
          <dt>{text.status}</dt>
          <dd>{text.statuses[order.status]}</dd>
          <dt>{text.placedAt}</dt>
          <dd>{dateTime(order.created_at)}</dd>
          <dt>{text.items}</dt>
          <dd>
            <Items order={order} />
          </dd>
        </dl>
        <p>{effect}</p>
      </>
    ),
    act: () =>
      unwrap(api.POST(`/api/v1/orders/{id}/${step}`, { params: { path: { id: order.id }, query: { if_status: order.status } } })).then(
        () => t().common.saved,
      ),
  };
}
