import { useMutation } from "@tanstack/preact-query";
import { ShieldOff } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { linkFailure, signIn, useSession } from "../api/session";
import { t } from "../i18n";
import { Brand, Preferences } from "../ui/brand";
import { Field, fieldsOf } from "../ui/dialog";
import { Empty, FailureNotice } from "../ui/query-states";

export function SignIn() {
  const text = t().signIn;
  const attempt = useMutation({ mutationFn: signIn, gcTime: 0 });
  const failure = attempt.isIdle ? linkFailure.value : attempt.error;
  useEffect(() => {
    document.title = `${text.title} · dlock`;
    document.querySelector("input")?.focus();
  }, [text]);
  return (
    <main class="sign-in">
      <Brand />
      <form
        class="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate(fieldsOf(event.currentTarget).text("token"));
        }}
      >
        <div>
          <h1>{text.title}</h1>
          <p class="muted">{text.lead}</p>
        </div>
        {failure && <FailureNotice failure={failure} />}
        <Field label={text.token} name="token" secret autocomplete="current-password" />
        <button type="submit" class="primary" aria-busy={attempt.isPending}>
          {text.title}
        </button>
        <small>
          {text.help} <code>dlock token create NAME</code>
        </small>
      </form>
      <Preferences />
    </main>
  );
}

/** Takes the place of the form inside another app, whose sign-in counts. */
export function NotAllowed() {
  const session = useSession();
  return (
    <main class="sign-in">
      <Brand />
      <Empty Icon={ShieldOff} title={t().signIn.notAllowed} hint={t().signIn.notAllowedHint}>
        <button type="button" onClick={() => session.refetch()}>
          {t().states.retry}
        </button>
      </Empty>
      <Preferences />
    </main>
  );
}
