import { signal } from "@preact/signals";
import { useQuery } from "@tanstack/preact-query";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { takeLink } from "../router";
import { api, type Failure, type Schema, unwrap } from "./client";
import { POLL_EVERY, queryClient, sessionKey, useFailure, type View } from "./live";
import { isMounted } from "./mounting";

let link = takeLink();
addEventListener("hashchange", () => {
  link = takeLink() ?? link;
  if (link) void queryClient.invalidateQueries({ queryKey: sessionKey });
});

/** Why the link that opened the page did not sign in. */
export const linkFailure = signal<Failure | undefined>(undefined);

/** The service says why a cookie no longer works. The page adds that it was signed out elsewhere. */
export type Session = Pick<Schema["Session"], "actor"> & { ended?: Schema["Session"]["ended"] | "elsewhere" };

async function readSession(): Promise<Session> {
  if (link) {
    await unwrap(api.POST("/session", { body: { link } })).catch((failure: Failure) => {
      if (failure.status === 0 || failure.status >= 500) throw failure; // the link is kept for another try
      linkFailure.value = failure;
    });
    link = undefined;
  }
  const session: Session = await unwrap(api.GET("/session")).catch((failure: Failure) =>
    isMounted && [401, 403].includes(failure.status) ? {} : Promise.reject(failure),
  );
  const before = queryClient.getQueryData<Session>(sessionKey);
  return session.actor ? session : { ended: session.ended ?? before?.ended ?? (before?.actor && "elsewhere") };
}

/** Is read again when a request is refused, and when the tab is shown: another may have signed out, or in as somebody else. */
export function useSession(): View<Session> {
  const query = useQuery({ queryKey: sessionKey, queryFn: readSession, refetchInterval: ({ state }) => !state.data && POLL_EVERY });
  return { data: query.data, trouble: useFailure(query), refetch: () => void query.refetch() };
}

function show(session: Schema["Session"]) {
  linkFailure.value = undefined;
  void queryClient.cancelQueries({ queryKey: sessionKey });
  queryClient.setQueryData(sessionKey, session);
}

export const signIn = async (token: string) => show(await unwrap(api.POST("/session", { body: { token } })));

export async function signOut() {
  await unwrap(api.DELETE("/session"));
  show({});
  queryClient.removeQueries({ predicate: (query) => query.queryKey[0] !== sessionKey[0] });
}

/** Who is signed in, and what the instance that answers offers. */
export type App = { actor: Schema["Actor"]; mayChange: boolean; instance: Schema["Instance"] };

export const AppContext = createContext<App | undefined>(undefined);

/** For any component within the shell. */
export const useApp = () => useContext(AppContext) as App;
