import { api, type Schema, unwrap } from "../api/client";
import type { View } from "../api/live";
import { useApp } from "../api/session";
import { number } from "../format";
import { t } from "../i18n";
import type { Question } from "../ui/dialog";
import { Worded } from "../ui/messages";
import { Card, Text } from "../ui/page";
import { Loaded } from "../ui/query-states";
import { Table } from "../ui/table";
import { follow } from "./queued-orders";

const pathParams = (id: string) => ({ params: { path: { id } } });

const about = (id: string, effect: string) => (
  <>
    <p class="facts code">{id}</p>
    <p>{effect}</p>
  </>
);

export function Queue({ queue, ask }: { queue: View<Schema["Queue"]>; ask: (question: Question) => void }) {
  const text = t().queue;
  const orderOf = (id: string) => queue.data?.orders.find((order) => order.id === id) as Schema["Order"]; // each dead letter has one
  const isBusy = queue.data && queue.data.waiting + queue.data.dead_letters.length > 0;
  if (useApp().instance.strategy !== "queue" && !isBusy) return null;

  const retry = (id: string): Question => ({
    title: text.retryTitle,
    confirm: text.retry,
    body: about(id, text.retryEffect),
    act: () => unwrap(api.POST("/api/v1/queue/dead-letters/{id}/retry", pathParams(id))).then(() => follow(orderOf(id))),
  });
  const discard = (id: string): Question => ({
    title: text.discardTitle,
    confirm: text.discard,
    danger: true,
    body: about(id, text.discardEffect),
    act: () => unwrap(api.DELETE("/api/v1/queue/dead-letters/{id}", pathParams(id))).then(() => t().common.removed),
  });
  return (
    <Card title={text.title}>
      <Loaded view={queue}>
        {({ waiting, capacity, dead_letters }) => (
          <>
            <p class="padded muted">{text.state(number(waiting), number(capacity), number(dead_letters.length))}</p>
            {dead_letters.length > 0 && (
              <Table
                rows={dead_letters}
                id={(letter) => letter.id}
                columns={[
                  { head: t().orders.id, cell: (letter) => <span class="code">{letter.id}</span> },
                  { head: text.failure, cell: (letter) => <Worded message={orderOf(letter.id)?.message} text={letter.failure} /> },
                  { head: text.payload, cell: (letter) => <Text code>{letter.payload}</Text> },
                ]}
                actions={({ id }) => (
                  <>
                    <button type="button" class="quiet" onClick={() => ask(retry(id))}>
                      {text.retry}
                    </button>
                    <button type="button" class="quiet risky" onClick={() => ask(discard(id))}>
                      {text.discard}
                    </button>
                  </>
                )}
              />
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
