import { signal } from "@preact/signals";
import { X } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { t } from "../i18n";

const SHOWN_FOR = 5000;

type Toast = { text: string; stays: boolean };

const toasts = signal<Toast[]>([]);

const dismiss = (gone: Toast) => (toasts.value = toasts.value.filter((one) => one !== gone));

/** One that `stays` is for bad news that comes later, and waits until it is closed. */
export function toast(text: string, stays = false) {
  const added = { text, stays };
  toasts.value = [...toasts.value.filter((one) => one.stays), added];
  if (!stays) setTimeout(() => dismiss(added), SHOWN_FOR);
}

/** A popover that is shown again for each, which puts it above any dialog. */
export function Toasts() {
  const popover = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    popover.current?.togglePopover(false);
    popover.current?.togglePopover(true);
  }, [toasts.value]);
  useLayoutEffect(() => () => toasts.value.forEach(dismiss), []);
  return (
    <div ref={popover} popover="manual" class="toasts" aria-live="polite">
      {toasts.value.map((one) => (
        <p key={one.text}>
          {one.text}
          {one.stays && (
            <button type="button" class="icon" aria-label={t().common.close} onClick={() => dismiss(one)}>
              <X />
            </button>
          )}
        </p>
      ))}
    </div>
  );
}
