import { Plus, X } from "lucide-preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, type Failure, newKey, unwrap } from "../api/client";
import { t } from "../i18n";
import type { Question } from "../ui/dialog";
import { Field, FieldFailure } from "../ui/form";
import { ProductPicker } from "./product-picker";
import { follow } from "./queued-orders";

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
      const items = Array.from({ length: fields.number("lines") }, (_, i) => ({
        sku: fields.text(`items[${i}].sku`),
        quantity: fields.number(`items[${i}].quantity`),
      }));
      const order = await unwrap(api.POST("/api/v1/orders", { params: { header: { "Idempotency-Key": key } }, body: { items } })).catch(
        (failure: Failure) => {
          if (["out-of-stock", "bad-field", "contended", "lock-busy"].includes(failure.kind)) key = newKey();
          throw failure;
        },
      );
      return order.status === "created" ? text.placed : follow(order);
    },
  };
}

function Lines({ sku }: { sku: string }) {
  const text = t().orders;
  const [lines, setLines] = useState([0]);
  const { forget } = useContext(FieldFailure);
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    forget?.(); // it names a line by its place
    [...(list.current?.querySelectorAll<HTMLElement>("[role=combobox]") ?? [])].at(-1)?.focus();
  }, [lines]);
  return (
    <div ref={list} class="stack order-lines">
      {lines.map((line, i) => (
        <div key={line} class="order-line">
          <ProductPicker name={`items[${i}].sku`} initial={line === 0 ? sku : ""} />
          <Field label={text.quantity} name={`items[${i}].quantity`} defaultValue="1" min={1} max={1_000_000_000} />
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
      <input type="hidden" name="lines" value={lines.length} />
    </div>
  );
}
