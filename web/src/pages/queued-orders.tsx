// Whoever has queued an order is told what came of it, on any page and after a reload.
import { useEffect } from "preact/hooks";
import { api, type Schema, unwrap } from "../api/client";
import { useLive } from "../api/live";
import { pageOfOne } from "../api/queries";
import { number, visible } from "../format";
import { t } from "../i18n";
import { remembered } from "../preferences";
import { toast } from "../ui/toast";
import { word } from "../wording";

type Order = Schema["Order"];

export const followed = remembered<Order[]>("queued", [], "sessionStorage");

/** Returns what to tell the user meanwhile. */
export function follow(order: Order) {
  followed.value = [
    ...followed.value.filter(({ id }) => id !== order.id),
    { ...order, status: "queued", reason: undefined, message: undefined },
  ];
  return t().orders.queued;
}

export const QueuedOutcomes = () => (
  <>
    {followed.value.map((order) => (
      <Outcome key={order.id} order={order} />
    ))}
  </>
);

function Outcome({ order: { id, items } }: { order: Order }) {
  const found = useLive(["followed", id], () => pageOfOne(unwrap(api.GET("/api/v1/orders/{id}", { params: { path: { id } } })))).data;
  useEffect(() => {
    const order = found?.items[0];
    if (!found || order?.status === "queued") return;
    const text = t().orders.outcomes;
    const what = items.map(({ sku, quantity }) => `${visible(sku)} × ${number(quantity)}`).join(", ") || id;
    const outcome = !order ? "lost" : order.status === "rejected" || order.status === "failed" ? order.status : "placed";
    toast(`${text[outcome](what)} ${word(order?.message ?? {}) ?? ""}`, outcome !== "placed");
    followed.value = followed.value.filter((one) => one.id !== id);
  }, [found]);
  return null;
}
