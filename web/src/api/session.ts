import { signal } from "@preact/signals";
import { useQuery } from "@tanstack/preact-query";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { takeLink } from "../router";
import { api, type Failure, type Schema, unwrap } from "./client";
import { isMounted } from "./mounting";
import { queryClient, sessionKey } from "./queries";

let link = takeLink();
addEventListener("hashchange", () => {
  link = takeLink() ?? link;
  if (link) void queryClient.invalidateQueries({ queryKey: sessionKey });
});

/** Why the link that opened the page did not sign in. */
export const linkFailure = signal<Failure | undefined>(undefined);

async function readSession(): Promise<Schema["Session"]> {
  if (link) {
    await unwrap(api.POST("/session", { body: { link } })).catch((failure: Failure) => {
      if (failure.status === 0 || failure.status >= 500) throw failure; // the link is kept for another try
      linkFailure.value = failure;
    });
    link = undefined;
  }
  return unwrap(api.GET("/session")).catch((failure: Failure) =>
    isMounted && [401, 403].includes(failure.status) ? {} : Promise.reject(failure),
  );
}

// Another tab may sign out, or in as somebody else.
export const useSession = () => useQuery({ queryKey: sessionKey, queryFn: readSession, refetchOnWindowFocus: true });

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
