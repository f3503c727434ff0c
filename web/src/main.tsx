import "uplot/dist/uPlot.min.css";
import "./styles/theme.css";
import "./styles/shell.css";
import "./styles/controls.css";
import "./styles/states.css";
import "./styles/table.css";
import "./styles/dialog.css";
import "./styles/pages.css";
import "./styles/touch.css";

import { QueryClientProvider } from "@tanstack/preact-query";
import { render } from "preact";
import { queryClient } from "./api/live";
import { isMounted } from "./api/mounting";
import { useSession } from "./api/session";
import { SecretDialog } from "./pages/secret";
import { NotAllowed, SignIn } from "./pages/sign-in";
import { Shell } from "./shell";
import { Loaded } from "./ui/query-states";
import { ignoreStrayClicks, keepFocus } from "./ui/slips";

function Console() {
  const session = useSession();
  return (
    <>
      <Loaded view={session} quiet>
        {({ actor, ended }) =>
          actor ? <Shell actor={actor} /> : isMounted ? <NotAllowed hasEnded={!!ended} retry={session.refetch} /> : <SignIn ended={ended} />
        }
      </Loaded>
      {/* Outside the shell, or resetting one's own token would end the session and hide the new secret. */}
      <SecretDialog />
    </>
  );
}

ignoreStrayClicks();
keepFocus();
render(
  <QueryClientProvider client={queryClient}>
    <Console />
  </QueryClientProvider>,
  document.getElementById("console") as HTMLElement,
);
