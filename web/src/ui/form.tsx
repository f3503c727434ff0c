import { useMutation } from "@tanstack/preact-query";
import { type ComponentChildren, createContext, type InputHTMLAttributes } from "preact";
import { useContext, useId, useLayoutEffect, useRef } from "preact/hooks";
import { Failure } from "../api/client";
import { t } from "../i18n";
import { explain, FailureNotice } from "./messages";

/** A change that is never sent again while it is under way. */
export function useAction<T = void>(act: (input: T) => Promise<void>) {
  const isRunning = useRef(false); // the mutation's own state comes too late for a second click
  const change = useMutation({ mutationFn: act, onSettled: () => (isRunning.current = false) });
  const run = (input: T) => {
    if (!isRunning.current) change.mutate(input);
    isRunning.current = true;
  };
  return { run, busy: change.isPending, failure: change.error ?? undefined, forget: change.reset };
}

/** Checks what the browser would, whose own messages are not in the page's language. */
function fieldsOf(form: HTMLFormElement, submitter: HTMLElement | null) {
  const wrong = form.querySelector<HTMLInputElement>("input:invalid");
  if (wrong) {
    const code = wrong.validity.valueMissing && !wrong.validity.badInput ? "required" : "range";
    throw new Failure(422, "bad-field", { code, field: wrong.name, values: { least: wrong.min, most: wrong.max } });
  }
  const data = new FormData(form, submitter);
  const text = (name: string) => String(data.get(name) ?? "").trim();
  return { text, number: (name: string) => Number(text(name)) };
}

export type Fields = ReturnType<typeof fieldsOf>;

/** The failure that a field of the form shows. */
export const FieldFailure = createContext<{ failure?: Failure; forget?: () => void }>({});

/** After these, nobody knows whether the change was made. */
const uncertain = ["unreachable", "outage", "lock-lost"];

/** Returns what a <Form> needs. A failure is shown at the field that it names, and otherwise as the `notice`. */
export function useForm(act: (fields: Fields) => Promise<void>) {
  const ref = useRef<HTMLFormElement>(null);
  const action = useAction(async (submitter: HTMLElement | null) => act(fieldsOf(ref.current as HTMLFormElement, submitter)));
  const failure = action.failure instanceof Failure ? action.failure : undefined;
  const field = ref.current?.elements.namedItem(failure?.said.field ?? "");
  const marked = field instanceof HTMLInputElement ? field : undefined;
  useLayoutEffect(() => marked?.focus(), [failure]);
  const note = uncertain.includes(failure?.kind ?? "") ? t().states.uncertain : undefined;
  return {
    ...action,
    ref,
    atField: marked ? { failure, forget: action.forget } : {},
    notice: action.failure && !marked && <FailureNotice failure={action.failure} note={note} />,
  };
}

type FormProps = { form: ReturnType<typeof useForm>; class: string; children: ComponentChildren };

export const Form = ({ form, class: className, children }: FormProps) => (
  <form
    ref={form.ref}
    class={className}
    noValidate
    onInput={form.atField.forget}
    onSubmit={(event) => {
      event.preventDefault();
      form.run(event.submitter);
    }}
  >
    <FieldFailure value={form.atField}>{children}</FieldFailure>
  </form>
);

type FieldProps = Omit<InputHTMLAttributes<HTMLInputElement>, "type" | "role" | "list"> & {
  name: string;
  label: string;
  hint?: string;
  secret?: boolean;
  /** Makes it a combobox. */
  options?: ComponentChildren;
};

/** An input that is required by default, and is for a whole number if it has a `max`. */
export function Field({ label, hint, secret, options, ...input }: FieldProps) {
  const id = useId();
  const { failure } = useContext(FieldFailure);
  const fault = failure?.said.field === input.name ? explain(failure).title : undefined;
  const attributes = {
    id,
    type: secret ? "password" : input.max ? "number" : "text",
    role: options === undefined ? undefined : "combobox",
    required: true,
    autocomplete: "off",
    "aria-invalid": !!fault,
    "aria-describedby": `${id}-about`,
    ...input,
  } as InputHTMLAttributes<HTMLInputElement>;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <div>
        <input {...attributes} />
        {options}
      </div>
      <div id={`${id}-about`}>
        {fault && <strong role="alert">{fault}</strong>}
        {hint && <small>{hint}</small>}
      </div>
    </div>
  );
}
