import { Package, Plus, SearchX } from "lucide-preact";
import { api, type Failure, newKey, type Schema, unwrap } from "../api/client";
import { usePages } from "../api/queries";
import { useApp } from "../api/session";
import { number, visible } from "../format";
import { t } from "../i18n";
import { type Question, useAsk } from "../ui/dialog";
import { Field } from "../ui/form";
import { Badge, Card, PageHead, SearchBox, searchText, Text } from "../ui/page";
import { Empty } from "../ui/query-states";
import { List } from "../ui/table";
import { placeOrder } from "./order-form";
import { OfSale, SALE_SKU } from "./sale-product";

const MAX_UNITS = 1_000_000_000;

export function ProductsPage() {
  const text = t().products;
  const search = searchText();
  const pages = usePages(["products", search], (window) =>
    unwrap(api.GET("/api/v1/products", { params: { query: { ...window, search } } })),
  );
  const [ask, dialog] = useAsk();
  return (
    <>
      <PageHead text={text}>
        {useApp().mayChange && (
          <button type="button" class="primary" onClick={() => ask(create())}>
            <Plus /> {text.add}
          </button>
        )}
      </PageHead>
      <div class="toolbar">
        <SearchBox label={text.search} />
      </div>
      <Card>
        <List
          pages={pages}
          id={(product) => product.sku}
          empty={search ? <Empty Icon={SearchX} title={text.noMatch} /> : <Empty Icon={Package} title={text.empty} hint={text.emptyHint} />}
          columns={[
            { head: text.name, cell: (product) => <Text>{product.name}</Text> },
            { head: text.sku, cell: (product) => <Text code>{product.sku}</Text> },
            {
              head: text.stock,
              kind: "number",
              cell: ({ stock }) => (stock > 0 ? number(stock) : <Badge tone="warning">{text.soldOut}</Badge>),
            },
          ]}
          actions={(product) =>
            product.sku === SALE_SKU ? (
              <OfSale />
            ) : (
              <>
                <button type="button" class="quiet" onClick={() => ask(placeOrder(product.sku))}>
                  {text.order}
                </button>
                <button type="button" class="quiet" onClick={() => ask(edit(product))}>
                  {t().common.edit}
                </button>
                <button type="button" class="quiet risky" onClick={() => ask(remove(product))}>
                  {t().common.remove}
                </button>
              </>
            )
          }
        />
      </Card>
      {dialog}
    </>
  );
}

function create(): Question {
  const text = t().products;
  return {
    title: text.add,
    confirm: t().common.create,
    body: (
      <>
        <Field label={text.sku} name="sku" hint={text.skuHint} />
        <Field label={text.name} name="name" />
        <Field label={text.stock} name="stock" min={0} max={MAX_UNITS} />
      </>
    ),
    act: async (fields) => {
      await unwrap(
        api.POST("/api/v1/products", { body: { sku: fields.text("sku"), name: fields.text("name"), stock: fields.number("stock") } }),
      );
      return t().common.saved;
    },
  };
}

/** Sends a change of stock, since a new total would undo the sales made while the dialog is open. */
function edit({ sku, name, stock }: Schema["Product"]): Question {
  const text = t().products;
  const header = { "Idempotency-Key": newKey() };
  let seen = name;
  return {
    title: text.editTitle(visible(sku)),
    confirm: t().common.save,
    body: (
      <>
        <Field label={text.name} name="name" defaultValue={name} />
        <Field
          label={text.addStock}
          name="add_stock"
          defaultValue="0"
          min={-MAX_UNITS}
          max={MAX_UNITS}
          hint={text.addStockHint(number(stock))}
        />
      </>
    ),
    act: async (fields) => {
      const isRenamed = fields.text("name") !== name;
      const params = { path: { sku }, header, query: { if_name: isRenamed ? seen : undefined } };
      const body = { name: isRenamed ? fields.text("name") : undefined, add_stock: fields.number("add_stock") };
      await unwrap(api.PATCH("/api/v1/products/{sku}", { params, body })).catch((failure: Failure) => {
        if (failure.said.code === "changed") seen = failure.said.values?.now ?? seen; // the field now shows it
        throw failure;
      });
      return t().common.saved;
    },
  };
}

const remove = ({ sku, name, stock }: Schema["Product"]): Question => ({
  title: t().products.removeTitle(visible(name)),
  confirm: t().common.remove,
  danger: true,
  body: <p>{t().products.removeEffect(number(stock))}</p>,
  act: () =>
    unwrap(api.DELETE("/api/v1/products/{sku}", { params: { path: { sku }, query: { if_name: name, if_stock: stock } } })).then(
      () => t().common.removed,
    ),
});
