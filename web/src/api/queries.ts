import { keepPreviousData, MutationCache, QueryCache, QueryClient, type QueryKey, useQuery } from "@tanstack/preact-query";
import { useState } from "preact/hooks";
import { live } from "../preferences";
import { api, Failure, type Schema, unwrap } from "./client";

const POLL_EVERY = 2000;
const HISTORY_SPAN = 5 * 60_000;

export const sessionKey = ["session"];

function checkSession(error: Error) {
  if (error instanceof Failure && [401, 403].includes(error.status)) void queryClient.invalidateQueries({ queryKey: sessionKey });
}

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError: (error, query) => query.queryKey[0] === sessionKey[0] || checkSession(error) }),
  mutationCache: new MutationCache({ onError: checkSession, onSettled: () => void queryClient.invalidateQueries() }),
  // networkMode: a browser that is "offline" may still reach a server on the same machine or network.
  defaultOptions: {
    queries: { retry: false, networkMode: "always", refetchOnWindowFocus: false, gcTime: 30_000 },
    mutations: { networkMode: "always" },
  },
});

/** Use it only for routes that do not ask Redis, or that answer from the shared snapshot. Otherwise each tab would add load. */
export const polling = () => ({ refetchInterval: live.value && POLL_EVERY, refetchOnWindowFocus: live.value });

const STALE_LIMIT = 60_000;

/**
 * Follows a view of the store's snapshot. Behind a load balancer each instance has
 * its own, so one that is a little older than what we show is passed over.
 */
export function useSnapshot<T extends { at: string }>(queryKey: QueryKey, read: (shown?: T) => Promise<T>) {
  return useQuery({
    queryKey,
    queryFn: async () => {
      const shown = queryClient.getQueryData<T>(queryKey);
      const next = await read(shown);
      const behind = shown ? Date.parse(shown.at) - Date.parse(next.at) : 0;
      return shown && behind > 0 && behind < STALE_LIMIT ? shown : next;
    },
    placeholderData: keepPreviousData,
    ...polling(),
  });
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

export type Instance = Schema["Instance"] & { seenAt: number };

const instancesKey = ["instances"];
const FORGET_AFTER = 30_000;

/** The instances that have answered lately, in the order in which they first did. */
export const useInstances = () =>
  useQuery({
    queryKey: instancesKey,
    queryFn: async () => {
      const latest: Instance = { ...(await unwrap(api.GET("/api/v1/instance"))), seenAt: Date.now() };
      const known = new Map([...(queryClient.getQueryData<Instance[]>(instancesKey) ?? []), latest].map((one) => [one.identity, one]));
      return [...known.values()].filter((one) => one.seenAt > latest.seenAt - FORGET_AFTER);
    },
    ...polling(),
  });

const PAGE_SIZE = 50;

export type Page<T> = { items: T[]; next?: string };
export type Paging = { previous?: () => void; next?: () => void };

/** Follows one page of a list in the database. A new key starts again from the first. */
export function usePages<T>(queryKey: QueryKey, read: (window: { after?: string; limit: number }) => Promise<Page<T>>, polls = true) {
  const list = JSON.stringify(queryKey);
  const [visited, setVisited] = useState({ list, cursors: [] as string[] });
  const cursors = visited.list === list ? visited.cursors : [];
  const after = cursors.at(-1);
  const query = useQuery({ queryKey: [...queryKey, after], queryFn: () => read({ after, limit: PAGE_SIZE }), ...(polls && polling()) });
  const next = query.data?.next;
  const paging: Paging = {
    previous: after ? () => setVisited({ list, cursors: cursors.slice(0, -1) }) : undefined,
    next: next ? () => setVisited({ list, cursors: [...cursors, next] }) : undefined,
  };
  return { query, paging };
}

/** A list of the one record that a lookup finds, or of none. */
export const pageOfOne = <T>(record: Promise<T>): Promise<Page<T>> =>
  record.then(
    (item) => ({ items: [item] }),
    (error: Failure) => (error.status === 404 ? { items: [] } : Promise.reject(error)),
  );
