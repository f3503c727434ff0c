import { signal } from "@preact/signals";
import { Copy } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Schema } from "../api/client";
import { t } from "../i18n";
import { Dialog } from "../ui/dialog";

export const revealed = signal<Schema["NewToken"] | undefined>(undefined);

export const SecretDialog = () => revealed.value && <Secret token={revealed.value} />;

/** No click sooner than this was meant for a button of the secret's. */
const SHOWN_AT_LEAST = 1000;

/** It is shown only once, so nothing closes it but its own button. */
function Secret({ token }: { token: Schema["NewToken"] }) {
  const text = t().tokens;
  const input = useRef<HTMLInputElement>(null);
  const [copied, setCopied] = useState(false);
  const [isSeen, setSeen] = useState(false);
  useEffect(() => {
    setTimeout(() => setSeen(true), SHOWN_AT_LEAST);
    const askFirst = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", askFirst);
    return () => removeEventListener("beforeunload", askFirst);
  }, []);
  const copy = () => {
    input.current?.select(); // on plain HTTP there is no clipboard, and the user copies the selection
    navigator.clipboard?.writeText(token.token).then(() => setCopied(true));
  };
  return (
    <Dialog title={text.secretTitle(token.name)}>
      <div class="stack">
        <p>{text.secretHint}</p>
        <input ref={input} type="text" class="code" readOnly aria-label={text.secret} value={token.token} />
        <div class="row end">
          <button type="button" onClick={copy}>
            <Copy /> {copied ? text.copied : navigator.clipboard ? text.copy : text.select}
          </button>
          <button type="button" class="primary" disabled={!isSeen} onClick={() => (revealed.value = undefined)}>
            {text.done}
          </button>
        </div>
      </div>
    </Dialog>
  );
}
