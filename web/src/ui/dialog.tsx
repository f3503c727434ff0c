import { useMutation } from "@tanstack/preact-query";
import { X } from "lucide-preact";
import type { ComponentChildren, InputHTMLAttributes, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { t } from "../i18n";
import { FailureNotice } from "./query-states";
import { toast } from "./toast";

type DialogProps = { title: ComponentChildren; drawer?: boolean; busy?: boolean; onClose: () => void; children: ComponentChildren };

/**
 * A modal dialog for as long as it is rendered. The browser keeps the focus in it, and gives that back.
 * While `busy` it stays open: closing would look like calling the change off, and hide its failure.
 */
export function Dialog({ title, drawer, busy, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("input:not([readonly])")?.focus();
    return () => element?.close();
  }, []);
  // "close" fires a frame late, and could then close the next dialog. So it is used only where a browser skips "cancel".
  const onClosed = (event: Event) => (event.target as Node).isConnected && onClose();
  return (
    <dialog
      ref={dialog}
      class={drawer ? "drawer" : ""}
      closedby={busy ? "none" : drawer ? "any" : "closerequest"}
      aria-labelledby={titleId}
      onCancel={(event) => (busy ? event.preventDefault() : onClose())}
      onClose={onClosed}
    >
      <div class="dialog-head">
        <h2 id={titleId}>{title}</h2>
        <button type="button" class="icon" aria-label={t().common.close} disabled={busy} onClick={onClose}>
          <X />
        </button>
      </div>
      {children}
    </dialog>
  );
}

/** Reads a form's fields by name. */
export const fieldsOf = (form: HTMLFormElement) => {
  const data = new FormData(form);
  const all = (name: string) => data.getAll(name).map((value) => String(value).trim());
  return { all, text: (name: string) => all(name)[0] ?? "", number: (name: string) => Number(all(name)[0]) };
};

export type Fields = ReturnType<typeof fieldsOf>;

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

function QuestionDialog({ title, confirm, danger, body, act, onClose }: Question & { onClose: () => void }) {
  const change = useMutation({
    mutationFn: act,
    onSuccess: (outcome) => {
      if (outcome) toast(outcome);
      onClose();
    },
  });
  return (
    <Dialog title={title} busy={change.isPending} onClose={onClose}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (!change.isPending) change.mutate(fieldsOf(event.currentTarget));
        }}
      >
        {body}
        {change.error && <FailureNotice failure={change.error} />}
        <div class="row end">
          <button type="button" disabled={change.isPending} onClick={onClose}>
            {t().common.back}
          </button>
          <button type="submit" class={danger ? "danger" : "primary"} aria-busy={change.isPending}>
            {confirm}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

type FieldProps = Pick<
  InputHTMLAttributes,
  "name" | "defaultValue" | "min" | "max" | "maxLength" | "disabled" | "autocomplete" | "required"
> & {
  label: string;
  hint?: string;
  secret?: boolean;
};

/** An input that is required by default, and is for a whole number if it has a `max`. */
export function Field({ label, hint, secret, ...input }: FieldProps) {
  const id = useId();
  const attributes = { id, required: true, autocomplete: "off", "aria-describedby": hint && `${id}-hint`, ...input };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {secret ? (
        <input type="password" {...attributes} />
      ) : input.max ? (
        <input type="number" {...attributes} />
      ) : (
        <input type="text" {...attributes} />
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
