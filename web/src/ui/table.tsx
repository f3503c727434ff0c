import { signal } from "@preact/signals";
import { ChevronLeft, ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { View } from "../api/live";
import type { Page, Paging } from "../api/queries";
import { useApp } from "../api/session";
import { t } from "../i18n";
import { Loaded } from "./query-states";

export type Column<T> = { head: string; cell: (row: T) => ComponentChildren; kind?: "number" | "tight" };

type TableProps<T> = {
  columns: Column<T>[];
  id: (row: T) => string;
  /** The buttons that change a row. Viewers never see them. */
  actions?: (row: T) => ComponentChildren;
};

const FREEZE_FOR = 3000;

/** Whether a table has rows out of their order. */
export const rowsAreHeld = signal(false);

/**
 * Keeps rows in their places while the pointer moves over them, so that a click hits the one that
 * it was aimed at. Meanwhile a row that has gone is marked, and new ones come last.
 */
function useStableRows<T>(rows: T[], id: (row: T) => string) {
  const [pinned, setPinned] = useState<T[] | undefined>(undefined);
  const timer = useRef<ReturnType<typeof setTimeout> | undefined>(undefined);
  const onPointerLeave = () => setPinned(undefined);
  const onPointerMove = () => {
    setPinned(pinned ?? rows);
    clearTimeout(timer.current);
    timer.current = setTimeout(onPointerLeave, FREEZE_FOR);
  };
  const current = new Map(rows.map((row) => [id(row), row]));
  const placed = new Map([...(pinned ?? []), ...rows].map((row) => [id(row), row]));
  const isHeld = [...placed.keys()].join() !== [...current.keys()].join();
  useEffect(() => {
    rowsAreHeld.value = isHeld;
    return () => {
      rowsAreHeld.value = false;
    };
  }, [isHeld]);
  return [[...placed].map(([key, row]) => ({ key, row, isGone: !current.has(key) })), { onPointerMove, onPointerLeave }] as const;
}

export function Table<T>({ rows, columns, id, actions }: TableProps<T> & { rows: T[] }) {
  const shownActions = useApp().mayChange && actions;
  const [shownRows, pointer] = useStableRows(rows, id);
  return (
    <table>
      <thead>
        <tr>
          {columns.map(({ head, kind }) => (
            <th key={head} class={kind}>
              {head}
            </th>
          ))}
          {shownActions && (
            <th>
              <span class="unseen">{t().common.actions}</span>
            </th>
          )}
        </tr>
      </thead>
      <tbody {...(shownActions && pointer)}>
        {shownRows.map(({ key, row, isGone }) => (
          <tr key={key} class={isGone ? "gone" : undefined}>
            {columns.map(({ head, cell, kind }) => (
              <td key={head} class={kind} data-head={head}>
                <div>{cell(row)}</div>
              </td>
            ))}
            {shownActions && <td class="actions">{isGone ? <span class="badge">{t().states.gone}</span> : shownActions(row)}</td>}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Pager({ previous, next, children }: Paging & { children?: ComponentChildren }) {
  if (!previous && !next && !children) return null;
  return (
    <div class="pager">
      <small>{children}</small>
      {(previous || next) && (
        <div class="row">
          <button type="button" disabled={!previous} onClick={previous}>
            <ChevronLeft /> {t().common.previous}
          </button>
          <button type="button" disabled={!next} onClick={next}>
            {t().common.next} <ChevronRight />
          </button>
        </div>
      )}
    </div>
  );
}

type ListProps<T> = TableProps<T> & { pages: { view: View<Page<T>>; paging: Paging }; empty: ComponentChildren };

/** A list from the database, in each of its states. */
export const List = <T,>({ pages, empty, ...table }: ListProps<T>) => (
  <>
    <Loaded view={pages.view}>{({ items }) => (items.length > 0 ? <Table rows={items} {...table} /> : empty)}</Loaded>
    <Pager {...pages.paging} />
  </>
);
