import { X } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { t } from "../i18n";
import { type Fields, Form, useForm } from "./form";
import { toast } from "./toast";

type DialogProps = { title: ComponentChildren; drawer?: boolean; onClose?: () => void; children: ComponentChildren };

/**
 * A modal dialog for as long as it is rendered. The browser keeps the focus in it, and gives that back.
 * Without `onClose`, neither Esc nor its own button closes it.
 */
export function Dialog({ title, drawer, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector("input")?.focus();
    return () => element?.close();
  }, []);
  // "close" fires a frame late, and could then close the next dialog. So it is used only where a browser skips "cancel".
  const onClosed = (event: Event) => (event.target as Node).isConnected && (onClose ? onClose() : dialog.current?.showModal());
  return (
    <dialog
      ref={dialog}
      class={drawer ? "drawer" : ""}
      closedby={!onClose ? "none" : drawer ? "any" : "closerequest"}
      aria-labelledby={titleId}
      onCancel={(event) => (onClose ? onClose() : event.preventDefault())}
      onClose={onClosed}
    >
      <div class="dialog-head">
        <h2 id={titleId}>{title}</h2>
        <button type="button" class="icon" aria-label={t().common.close} disabled={!onClose} onClick={onClose}>
          <X />
        </button>
      </div>
      {children}
    </dialog>
  );
}

export type Question = {
  title: string;
  confirm: string;
  danger?: boolean;
  body: ComponentChildren;
  /** Makes the change, and returns what to tell the user, if anything. */
  act: (fields: Fields) => Promise<string | undefined>;
};

/** Returns a function that asks before a change, and the dialog in which it does. A failure stays there, with what was typed. */
export function useAsk(): [ask: (question: Question) => void, dialog: VNode | undefined] {
  const [question, ask] = useState<Question | undefined>(undefined);
  const close = () => ask((asked) => (asked === question ? undefined : asked));
  return [(next) => ask({ ...next }), question && <QuestionDialog {...question} onClose={close} />];
}

/** It stays open while it is busy: closing would look like calling the change off, and hide its failure. */
function QuestionDialog({ title, confirm, danger, body, act, onClose }: Question & { onClose: () => void }) {
  const form = useForm(async (fields) => {
    const outcome = await act(fields);
    onClose();
    if (outcome) toast(outcome);
  });
  return (
    <Dialog title={title} onClose={form.busy ? undefined : onClose}>
      <Form form={form} class="stack">
        {body}
        {form.notice}
        <div class="row end">
          <button type="button" disabled={form.busy} onClick={onClose}>
            {t().common.back}
          </button>
          <button type="submit" class={danger ? "danger" : "primary"} aria-busy={form.busy}>
            {confirm}
          </button>
        </div>
      </Form>
    </Dialog>
  );
}
