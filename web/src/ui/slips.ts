// Two rules for the whole page, whose parts come and go under the pointer and the keyboard.

/** Ignores the rest of a double click once the first click has sent a form, or has put something else under the pointer. */
export function ignoreStrayClicks() {
  let first: Element | null = null;
  const onEvent = (event: MouseEvent) => {
    const control = (event.target as Element).closest("button, a");
    if (event.detail < 2) {
      if (event.type === "click") first = control;
    } else if (first && (control !== first || first.matches("[type=submit]"))) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  for (const type of ["mousedown", "click"] as const) addEventListener(type, onEvent, { capture: true });
}

const places = "tr, li, form, .card, dialog, main";

const isUsable = (element: Element) => element.isConnected && !element.matches(":disabled");

/** When what has the focus goes, gives that to what opened its dialog, or else to the nearest row, form or card around it. */
export function keepFocus() {
  const paths = new WeakMap<Element, HTMLElement[]>(); // to what last had the focus, in each dialog and in the page
  let last: Element | undefined;
  addEventListener("focusin", (event) => {
    last = event.target as Element;
    const path = event.composedPath().filter((node) => node instanceof HTMLElement);
    paths.set(last.closest("dialog") ?? document.body, path);
  });
  new MutationObserver((changes) => {
    const hasMoved =
      document.activeElement === document.body &&
      changes.some(({ addedNodes }) => [...addedNodes].some((node) => node.contains(last ?? null)));
    if (!last || (isUsable(last) && !hasMoved)) return;
    const layer = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
    const place =
      paths.get(layer)?.find((element, i) => isUsable(element) && !element.matches("body") && (i === 0 || element.matches(places))) ??
      document.querySelector("main");
    if (place && place.tabIndex < 0) place.tabIndex = -1;
    place?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["disabled"] });
}
