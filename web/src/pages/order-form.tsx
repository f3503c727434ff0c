import { Plus, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, type Failure, newKey, unwrap } from "../api/client";
import { t } from "../i18n";
import { Field, type Question } from "../ui/dialog";

const MAX_LINES = 100;

/** The key is kept while the outcome is unknown, so that trying again places no second order. */
export function placeOrder(sku = ""): Question {
  const text = t().orders;
  let key = newKey();
  return {
    title: text.add,
    confirm: text.place,
    body: <Lines sku={sku} />,
    act: async (fields) => {
      const items = fields.all("sku").map((sku, line) => ({ sku, quantity: Number(fields.all("quantity")[line]) }));
      const order = await unwrap(api.POST("/api/v1/orders", { params: { header: { "Idempotency-Key": key } }, body: { items } })).catch(
        (failure: Failure) => {
          if (["out-of-stock", "bad-field", "contended", "lock-busy"].includes(failure.kind)) key = newKey();
          throw failure;
        },
      );
      return order.status === "queued" ? text.queued : text.placed;
    },
  };
}

function Lines({ sku }: { sku: string }) {
  const text = t().orders;
  const [lines, setLines] = useState([0]);
  return (
    <>
      {lines.map((line) => (
        <div key={line} class="order-line">
          <Field label={t().products.sku} name="sku" defaultValue={line === 0 ? sku : ""} />
          <Field label={text.quantity} name="quantity" defaultValue="1" min={1} max={1_000_000_000} />
          <button
            type="button"
            class="icon"
            aria-label={text.dropLine}
            disabled={lines.length === 1}
            onClick={() => setLines(lines.filter((l) => l !== line))}
          >
            <X />
          </button>
        </div>
      ))}
      <div>
        <button
          type="button"
          class="quiet"
          disabled={lines.length === MAX_LINES}
          onClick={() => setLines([...lines, Math.max(...lines) + 1])}
        >
          <Plus /> {text.addLine}
        </button>
      </div>
    </>
  );
}
