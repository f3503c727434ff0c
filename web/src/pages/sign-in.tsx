import { useMutation } from "@tanstack/preact-query";
import { useEffect } from "preact/hooks";
import { linkFailure, signIn } from "../api/session";
import { t } from "../i18n";
import { Brand, Preferences } from "../ui/brand";
import { Field, fieldsOf } from "../ui/dialog";
import { FailureNotice } from "../ui/query-states";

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
