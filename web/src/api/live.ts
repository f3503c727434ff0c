// Every view reads through useLive, and so is either current or says that it is not.
import { computed, signal } from "@preact/signals";
import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  type QueryKey,
  type UseQueryResult,
  useQuery,
} from "@tanstack/preact-query";
import { useEffect, useMemo, useReducer, useRef } from "preact/hooks";
import { Failure, newKey } from "./client";

export const POLL_EVERY = 2000;

/** How long a view may go without an answer. */
const LATE_AFTER = 5000;

export const late = new Failure(0, "late");

export const sessionKey = ["session"];

function checkSession(error: Error) {
  if (error instanceof Failure && [401, 403].includes(error.status)) void queryClient.invalidateQueries({ queryKey: sessionKey });
}

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError: (error, query) => query.queryKey[0] === sessionKey[0] || checkSession(error) }),
  mutationCache: new MutationCache({ onError: checkSession, onSettled: () => void queryClient.invalidateQueries() }),
  // networkMode: a browser that is "offline" may still reach a server on the same machine or network.
  // gcTime: what was read for a page that has been left is not kept, since nothing refreshes it.
  defaultOptions: {
    queries: { retry: false, networkMode: "always", gcTime: 0 },
    mutations: { networkMode: "always", gcTime: 0 },
  },
});

export const paused = signal(false);

export function setPaused(next: boolean) {
  if (paused.value && !next) void queryClient.invalidateQueries();
  paused.value = next;
}

/** When something was read, and why it may not be current. */
export type Freshness = { asOf?: number; trouble?: Error };

export type View<T> = Freshness & { data?: T; isPlaceholder?: boolean; refetch: () => void };

const shown = signal<Record<string, Freshness>>({});

/** The first of these is the likeliest cause of the others. */
const causes = ["unreachable", "store-unavailable", "outage"];

/** That of the oldest view on the page. */
export const freshness = computed((): Freshness => {
  const views = Object.values(shown.value);
  const troubles = views.flatMap((view) => view.trouble ?? []);
  const cause = causes.flatMap((kind) => troubles.filter((trouble) => trouble instanceof Failure && trouble.kind === kind))[0];
  const times = views.flatMap((view) => view.asOf ?? []);
  return { asOf: times.length > 0 ? Math.min(...times) : undefined, trouble: cause ?? troubles.find((one) => one !== late) ?? troubles[0] };
});

/** A query's last error. Unlike query.error it is kept during a retry, so that the notice does not flicker. */
export function useFailure<T>(query: UseQueryResult<T>): Error | undefined {
  const failure = useRef<Error | undefined>(undefined);
  if (query.error || (query.isSuccess && !query.isPlaceholderData) || query.errorUpdateCount === 0)
    failure.current = query.error ?? undefined;
  return failure.current;
}

function useIsPast(deadline: number) {
  const [, render] = useReducer<number, void>((renders) => renders + 1, 0);
  useEffect(() => {
    const timer = setTimeout(() => render(), deadline - Date.now() + 10);
    return () => clearTimeout(timer);
  }, [deadline]);
  return Date.now() > deadline;
}

type Options<T> = {
  /** When the service read it, if that can be earlier than its answer. */
  readAt?: (data: T) => string;
  /** Shows what the last key gave until this one has been answered. */
  keepsLast?: boolean;
};

/** Polls `read`, which is given what it returned last. */
export function useLive<T>(queryKey: QueryKey, read: (last?: T) => Promise<T>, { readAt, keepsLast }: Options<T> = {}): View<T> {
  const polls = !paused.value;
  const query = useQuery<T>({
    queryKey,
    queryFn: () => read(queryClient.getQueryData<T>(queryKey)),
    placeholderData: keepsLast ? keepPreviousData : undefined,
    refetchInterval: polls && POLL_EVERY,
    refetchOnWindowFocus: polls,
  });
  const askedAt = useMemo(() => Date.now(), [JSON.stringify(queryKey)]);
  const isLate = useIsPast((query.dataUpdatedAt || askedAt) + LATE_AFTER);
  const trouble = useFailure(query) ?? (isLate && polls ? late : undefined);
  const asOf = query.data && readAt ? Date.parse(readAt(query.data)) : query.dataUpdatedAt || undefined;

  const id = useMemo(newKey, []);
  useEffect(() => {
    shown.value = { ...shown.peek(), [id]: { asOf, trouble } };
    return () => {
      const { [id]: _, ...others } = shown.peek();
      shown.value = others;
    };
  }, [asOf, trouble]);
  const data = trouble && query.isPlaceholderData ? undefined : query.data;
  return { data, asOf, trouble, isPlaceholder: query.isPlaceholderData, refetch: () => void query.refetch() };
}
