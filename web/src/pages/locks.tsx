import { LockOpen, SearchX } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { api, type Schema, unwrap } from "../api/client";
import { useSnapshot, useSummary } from "../api/queries";
import { useApp } from "../api/session";
import { number, span } from "../format";
import { t } from "../i18n";
import { keyId, keyText, lockHref } from "../lock-keys";
import { route, setParams } from "../router";
import { useAsk } from "../ui/dialog";
import { Badge, Choice, PageHead, SearchBox, searchText } from "../ui/page";
import { Empty, Loaded } from "../ui/query-states";
import { type Column, Pager, Table } from "../ui/table";
import { Identity, Mode, RevokeButton, Warnings } from "./claims";

const PAGE_SIZE = 50;

export function LocksPage() {
  const text = t().locks;
  const knowsWaiters = useApp().instance.lists_waiters;
  const orders = knowsWaiters ? (["age", "waiters", "key"] as const) : (["age", "key"] as const);
  const { params } = route.value;
  const order = orders.find((order) => order === params.order) ?? "age";
  const offset = Number(params.offset?.match(/^\d{1,9}$/) ?? 0);
  const query = { search: searchText(), order, offset, limit: PAGE_SIZE };
  const matches = useSnapshot(["locks", query], () => unwrap(api.GET("/api/v1/snapshot/locks", { params: { query } })));
  const partial = useSummary().data?.partial;
  const [ask, dialog] = useAsk();

  const goTo = (offset: number) => setParams({ offset: offset > 0 ? String(offset) : "" });
  const pastTheEnd = offset > 0 && !matches.isPlaceholder && matches.data?.locks.length === 0;
  useEffect(() => {
    if (pastTheEnd) goTo(0);
  }, [pastTheEnd]);

  return (
    <>
      <PageHead text={text} />
      <div class="toolbar">
        <SearchBox label={text.search} />
        <Choice
          label={text.order}
          options={orders.map((o) => [o, text.orders[o]])}
          value={order}
          onChange={(order) => setParams({ order, offset: "" })}
        />
      </div>
      <section class="card steady">
        <Loaded view={matches}>
          {({ locks, total }) =>
            total === 0 ? (
              <NoLocks />
            ) : (
              <>
                <Table
                  rows={locks}
                  id={keyId}
                  columns={columns(knowsWaiters)}
                  actions={(lock) =>
                    lock.holder_count === 1 && lock.holders[0] && <RevokeButton lockKey={lock} claim={lock.holders[0]} ask={ask} />
                  }
                />
                <Pager
                  previous={offset > 0 ? () => goTo(offset - PAGE_SIZE) : undefined}
                  next={offset + PAGE_SIZE < total ? () => goTo(offset + PAGE_SIZE) : undefined}
                >
                  {text.range(number(offset + 1), number(offset + locks.length), number(total))} {partial && t().overview.partial}
                </Pager>
              </>
            )
          }
        </Loaded>
      </section>
      {dialog}
    </>
  );
}

const NoLocks = () =>
  searchText() ? (
    <Empty Icon={SearchX} title={t().locks.noMatch} hint={t().locks.noMatchHint} />
  ) : (
    <Empty Icon={LockOpen} title={t().locks.empty} hint={t().locks.emptyHint} />
  );

function columns(knowsWaiters: boolean): Column<Schema["LockRow"]>[] {
  const text = t().locks;
  const all: Column<Schema["LockRow"]>[] = [
    {
      head: text.key,
      cell: (lock) => (
        <span class="row">
          <a class="code clamped" href={lockHref(lock)}>
            {keyText(lock)}
          </a>
          <Warnings deadlocked={lock.deadlocked} revoked={lock.holders[0]?.revoked} ticket={lock.holders[0]?.ticket} />
          {lock.error && <Badge tone="warning">{text.unreadable}</Badge>}
        </span>
      ),
    },
    {
      head: text.mode,
      kind: "tight",
      cell: ({ holders: [first], holder_count }) => first && <Mode claim={first} holders={holder_count} />,
    },
    {
      head: text.holder,
      cell: ({ holders: [first], holder_count }) =>
        first && (
          <span class="clamped">
            <Identity claim={first} /> {holder_count > 1 && <small>+{number(holder_count - 1)}</small>}
          </span>
        ),
    },
    { head: text.heldFor, kind: "number", cell: (lock) => span(lock.holders[0]?.age_ms) },
    { head: text.timeLeft, kind: "number", cell: (lock) => span(lock.holders[0]?.time_left_ms) },
    {
      head: text.waiters,
      kind: "number",
      cell: ({ waiter_count }) => (waiter_count > 0 ? <Badge tone="warning">{number(waiter_count)}</Badge> : <span class="muted">0</span>),
    },
  ];
  return knowsWaiters ? all : all.slice(0, -1);
}
