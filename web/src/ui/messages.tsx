import { TriangleAlert } from "lucide-preact";
import { Failure, type Schema } from "../api/client";
import { visible } from "../format";
import { lookUp, t } from "../i18n";
import { language } from "../preferences";
import { word } from "../wording";

/** Text that has no translation, such as another system's error. Readers of other languages open it if they want it. */
export function English({ children }: { children?: string }) {
  if (!children) return null;
  const text = (
    <bdi class="english" lang="en">
      {visible(children)}
    </bdi>
  );
  return language.value === "en" ? (
    text
  ) : (
    <details>
      <summary>{t().common.inEnglish}</summary>
      {text}
    </details>
  );
}

/** A message in the reader's language or, if it has no wording there, its gist and the service's own text. */
export function Worded({ message, text, gist }: { message?: Schema["Message"]; text?: string; gist?: string }) {
  const own = message && word(message);
  return (
    <>
      {own ?? gist} <English>{own ? message.values?.cause : text}</English>
    </>
  );
}

/** What went wrong, and its cause in English if that adds anything. */
export function explain(error: Error): { title: string; cause?: string } {
  if (!(error instanceof Failure)) return { title: t().failures.other, cause: error.message };
  const { said, kind } = error;
  const title = word(said) ?? lookUp(t().failures, kind);
  const needsDetail = !title || (kind === "bad-field" && !said.code);
  return { title: title ?? t().failures.other, cause: said.values?.cause ?? (needsDetail ? said.detail : undefined) };
}

export function FailureNotice({ failure, note }: { failure: Error; note?: string }) {
  const { title, cause } = explain(failure);
  return (
    <div class="notice danger" role="alert">
      <TriangleAlert />
      <div>
        <strong>{title}</strong> {note} <English>{cause}</English>
      </div>
    </div>
  );
}
