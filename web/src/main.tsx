import "uplot/dist/uPlot.min.css";
import "./styles/theme.css";
import "./styles/shell.css";
import "./styles/controls.css";
import "./styles/table.css";
import "./styles/dialog.css";
import "./styles/pages.css";

import { QueryClientProvider } from "@tanstack/preact-query";
import { render } from "preact";
import { isMounted } from "./api/mounting";
import { queryClient } from "./api/queries";
import { useSession } from "./api/session";
import { NotAllowed, SignIn } from "./pages/sign-in";
import { SecretDialog } from "./pages/tokens";
import { Shell } from "./shell";
import { Loaded } from "./ui/query-states";

function Console() {
  return (
    <>
      <Loaded query={useSession()}>{({ actor }) => (actor ? <Shell actor={actor} /> : isMounted ? <NotAllowed /> : <SignIn />)}</Loaded>
      {/* Outside the shell, or resetting one's own token would end the session and hide the new secret. */}
      <SecretDialog />
    </>
  );
}

render(
  <QueryClientProvider client={queryClient}>
    <Console />
  </QueryClientProvider>,
  document.getElementById("console") as HTMLElement,
);
