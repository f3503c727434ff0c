import { Info, ShieldOff } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { linkFailure, type Session, signIn } from "../api/session";
import { t } from "../i18n";
import { Brand, Preferences } from "../ui/brand";
import { Field, Form, useForm } from "../ui/form";
import { FailureNotice } from "../ui/messages";
import { Empty } from "../ui/query-states";

export function SignIn({ ended }: Pick<Session, "ended">) {
  const text = t().signIn;
  const attempt = useForm((fields) => {
    linkFailure.value = undefined;
    return signIn(fields.text("token"));
  });
  useEffect(() => {
    document.title = `${text.title} · dlock`;
    document.querySelector("input")?.focus();
  }, [text]);
  return (
    <main class="sign-in">
      <Brand />
      <Form form={attempt} class="card stack">
        <div>
          <h1>{text.title}</h1>
          <p class="muted">{text.lead}</p>
        </div>
        {ended && (
          <div class="notice warning" role="status">
            <Info /> {text.ended[ended]}
          </div>
        )}
        {linkFailure.value ? <FailureNotice failure={linkFailure.value} /> : attempt.notice}
        <Field label={text.token} name="token" secret autocomplete="current-password" />
        <button type="submit" class="primary" aria-busy={attempt.busy}>
          {text.title}
        </button>
        <small>
          {text.help} <code>dlock token create NAME --role operator</code>
        </small>
      </Form>
      <Preferences />
    </main>
  );
}

/** Takes the place of the form inside another app, whose sign-in counts. */
export function NotAllowed({ hasEnded, retry }: { hasEnded: boolean; retry: () => void }) {
  return (
    <main class="sign-in">
      <Brand />
      <Empty Icon={ShieldOff} title={t().signIn.notAllowed} hint={hasEnded ? t().signIn.noLongerAllowedHint : t().signIn.notAllowedHint}>
        <button type="button" onClick={retry}>
          {t().states.retry}
        </button>
      </Empty>
      <Preferences />
    </main>
  );
}
