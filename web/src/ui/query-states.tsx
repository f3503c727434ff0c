import type { UseQueryResult } from "@tanstack/preact-query";
import { CloudOff, Inbox, type LucideIcon, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { Failure } from "../api/client";
import { lookUp, t } from "../i18n";

/** A query's last error. Unlike query.error it is kept during a retry, so that the notice does not flicker. */
export function useFailure<T>(query: UseQueryResult<T>): Error | undefined {
  const failure = useRef<Error | undefined>(undefined);
  if (query.error || query.isSuccess || query.errorUpdateCount === 0) failure.current = query.error ?? undefined;
  return failure.current;
}

const titleOf = (error: Error) => (error instanceof Failure && lookUp(t().failures, error.kind)) || t().failures.other;
const detailOf = (error: Error) => (error instanceof Failure ? error.detail : error.message);

export const FailureNotice = ({ failure, note }: { failure: Error; note?: string }) => (
  <div class="notice danger" role="alert">
    <TriangleAlert />
    <div>
      <strong>{titleOf(failure)}</strong> {note}
      {detailOf(failure) && <p lang="en">{detailOf(failure)}</p>}
    </div>
  </div>
);

type LoadedProps<T> = { query: UseQueryResult<T>; quiet?: boolean; children: (data: T) => ComponentChildren };

/** Shows a query's data, or why there is none. Data that could not be refreshed is marked, unless `quiet`. */
export function Loaded<T>({ query, quiet, children }: LoadedProps<T>) {
  const failure = useFailure(query);
  if (query.data !== undefined) {
    return (
      <>
        {failure && !quiet && (
          <p class="stale">
            <CloudOff /> {t().states.stale}
          </p>
        )}
        {children(query.data)}
      </>
    );
  }
  if (!failure) {
    return (
      <div class="skeleton" role="status" aria-label={t().states.loading}>
        <i />
        <i />
        <i />
      </div>
    );
  }
  return (
    <Empty Icon={CloudOff} title={titleOf(failure)} hint={detailOf(failure)}>
      <button type="button" onClick={() => query.refetch()}>
        {t().states.retry}
      </button>
    </Empty>
  );
}

type EmptyProps = { Icon?: LucideIcon; title: string; hint?: string; children?: ComponentChildren };

export const Empty = ({ Icon = Inbox, title, hint, children }: EmptyProps) => (
  <div class="empty">
    <Icon />
    <strong>{title}</strong>
    {hint && <p>{hint}</p>}
    {children}
  </div>
);
