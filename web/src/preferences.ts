import { computed, effect, type Signal, signal } from "@preact/signals";

/** A value that this browser remembers, or only this tab, if it allows that. */
export function remembered<T>(name: string, initial: T, storage: "localStorage" | "sessionStorage" = "localStorage"): Signal<T> {
  const key = `dlock.${name}`;
  const value = signal(initial);
  try {
    value.value = JSON.parse(window[storage].getItem(key) ?? "null") ?? initial;
    value.subscribe((next) => window[storage].setItem(key, JSON.stringify(next)));
    addEventListener("storage", (fromOtherTab) => {
      if (fromOtherTab.key === key) value.value = JSON.parse(fromOtherTab.newValue ?? "null") ?? initial;
    });
  } catch {
    // Storage is blocked, so the value lasts as long as the tab.
  }
  return value;
}

export const chosenLanguage = remembered<"en" | "zh-CN" | null>("language", null);
export const language = computed(() => chosenLanguage.value ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en"));

function media(query: string) {
  const list = matchMedia(query);
  const matches = signal(list.matches);
  list.addEventListener("change", () => {
    matches.value = list.matches;
  });
  return matches;
}

export const isNarrow = media("(max-width: 860px)");

const systemIsDark = media("(prefers-color-scheme: dark)");

export const chosenTheme = remembered<"light" | "dark" | null>("theme", null);
export const theme = computed(() => chosenTheme.value ?? (systemIsDark.value ? "dark" : "light"));

effect(() => {
  document.documentElement.lang = language.value;
  document.documentElement.dataset.theme = theme.value;
});
