import { useId, useState } from "preact/hooks";
import { api, unwrap } from "../api/client";
import { useLive } from "../api/live";
import { pageOfOne } from "../api/queries";
import { number, visible } from "../format";
import { t } from "../i18n";
import { Field } from "../ui/form";
import { Text } from "../ui/page";
import { SALE_SKU } from "./sale-product";

const SUGGESTIONS = 5;

/** A field for a SKU, which offers the products whose SKU or name has what is typed. */
export function ProductPicker({ name, initial }: { name: string; initial: string }) {
  const text = t().products;
  const [typed, setTyped] = useState(initial);
  const [active, setActive] = useState<number | undefined>(undefined); // the list is open unless this is undefined
  const id = useId();
  const query = { search: typed.trim(), limit: SUGGESTIONS };
  const isSearching = active !== undefined; // a search reads every product, so it stops with the list
  const read = async () =>
    isSearching
      ? unwrap(api.GET("/api/v1/products", { params: { query } }))
      : query.search
        ? pageOfOne(unwrap(api.GET("/api/v1/products/{sku}", { params: { path: { sku: query.search } } })))
        : { items: [] };
  const found = useLive(["suggestions", query, isSearching], read, { keepsLast: true });
  const products = found.trouble ? [] : (found.data?.items.filter(({ sku }) => sku !== SALE_SKU) ?? []);
  const chosen = products.find(({ sku }) => sku === query.search);
  const isOpen = isSearching && products.length > (chosen ? 1 : 0);

  const pick = (sku: string) => {
    setTyped(sku);
    setActive(undefined);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const pointed = products[active ?? -1];
    if (event.isComposing) return;
    if (event.key === "ArrowDown") setActive(Math.min((active ?? -1) + 1, products.length - 1));
    else if (event.key === "ArrowUp") setActive(Math.max((active ?? 0) - 1, 0));
    else if (isOpen && event.key === "Escape") setActive(undefined);
    else if (isOpen && event.key === "Enter" && pointed) pick(pointed.sku);
    else return;
    event.preventDefault();
  };
  return (
    <Field
      label={t().orders.product}
      name={name}
      placeholder={text.pick}
      hint={chosen && text.inStock(visible(chosen.name), number(chosen.stock))}
      value={typed}
      aria-expanded={isOpen}
      aria-controls={id}
      aria-activedescendant={isOpen && active >= 0 ? `${id}-${active}` : undefined}
      onInput={(event) => {
        setTyped(event.currentTarget.value);
        setActive(-1);
      }}
      onClick={() => setActive(-1)}
      onBlur={() => setActive(undefined)}
      onKeyDown={onKeyDown}
      options={
        <div id={id} role="listbox" aria-label={text.title} hidden={!isOpen}>
          {products.map(({ sku, name, stock }, i) => (
            <div
              key={sku}
              id={`${id}-${i}`}
              role="option"
              tabIndex={-1}
              aria-selected={i === active}
              onMouseDown={(event) => {
                event.preventDefault(); // the field keeps the focus
                pick(sku);
              }}
            >
              {text.inStock(visible(name), number(stock))} <Text code>{sku}</Text>
            </div>
          ))}
        </div>
      }
    />
  );
}
