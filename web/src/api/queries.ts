import type { QueryKey } from "@tanstack/preact-query";
import { useState } from "preact/hooks";
import { api, type Failure, type Schema, unwrap } from "./client";
import { useLive } from "./live";

const HISTORY_SPAN = 5 * 60_000;

const STALE_LIMIT = 60_000;

/**
 * Follows a view of the store's snapshot. Behind a load balancer each instance has
 * its own, so one that is a little older than what we show is passed over.
 */
export function useSnapshot<T extends { at: string }>(queryKey: QueryKey, read: (shown?: T) => Promise<T>) {
  const latest = async (shown?: T) => {
    const next = await read(shown);
    const behind = shown ? Date.parse(shown.at) - Date.parse(next.at) : 0;
    return shown && behind > 0 && behind < STALE_LIMIT ? shown : next;
  };
  return useLive(queryKey, latest, { readAt: (snapshot) => snapshot.at, keepsLast: true });
}

/** The store's totals, with the history that any instance has told us of. */
export const useSummary = () =>
  useSnapshot<Schema["Summary"]>(["summary"], async (shown) => {
    const next = await unwrap(api.GET("/api/v1/snapshot"));
    const end = Date.parse(next.at);
    const byTime = new Map([...(shown?.history ?? []), ...next.history].map((totals) => [Date.parse(totals.at), totals]));
    const recent = [...byTime].filter(([at]) => at > end - HISTORY_SPAN && at <= end).sort(([a], [b]) => a - b);
    return { ...next, history: recent.map(([, totals]) => totals) };
  });

/** Behind a load balancer, one that is `silent` has not answered while others have. */
export type Instance = Schema["Instance"] & { seenAt: number; silent?: boolean };

const SILENT_AFTER = 10_000;
const FORGET_AFTER = 30_000;

/** The instances that have answered lately, in a steady order, with the silent ones last. */
export const useInstances = () =>
  useLive<Instance[]>(["instances"], async (earlier = []) => {
    const latest: Instance = { ...(await unwrap(api.GET("/api/v1/instance"))), seenAt: Date.now() };
    const mayRun = (one: Instance) => one.seenAt > latest.seenAt - FORGET_AFTER && Date.parse(one.at) >= Date.parse(latest.started_at);
    return [...new Map([...earlier.filter(mayRun), latest].map((one) => [one.identity, one])).values()]
      .map((one) => ({ ...one, silent: one.seenAt < latest.seenAt - SILENT_AFTER }))
      .sort((a, b) => Number(a.silent) - Number(b.silent));
  });

const PAGE_SIZE = 50;

export type Page<T> = { items: T[]; next?: string };
export type Paging = { previous?: () => void; next?: () => void };

/** Follows one page of a list in the database. A new key starts again from the first. */
export function usePages<T>(queryKey: QueryKey, read: (window: { after?: string; limit: number }) => Promise<Page<T>>) {
  const list = JSON.stringify(queryKey);
  const [visited, setVisited] = useState({ list, cursors: [] as string[] });
  const cursors = visited.list === list ? visited.cursors : [];
  const after = cursors.at(-1);
  const view = useLive([...queryKey, after], () => read({ after, limit: PAGE_SIZE }));
  const next = view.data?.next;
  const paging: Paging = {
    previous: after ? () => setVisited({ list, cursors: cursors.slice(0, -1) }) : undefined,
    next: next ? () => setVisited({ list, cursors: [...cursors, next] }) : undefined,
  };
  return { view, paging };
}

/** A list of the one record that a lookup finds, or of none. */
export const pageOfOne = <T>(record: Promise<T>): Promise<Page<T>> =>
  record.then(
    (item) => ({ items: [item] }),
    (error: Failure) => (error.status === 404 ? { items: [] } : Promise.reject(error)),
  );
