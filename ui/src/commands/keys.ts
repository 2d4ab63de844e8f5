/** Shortcuts are written `mod+k` (Ctrl, or Cmd on a Mac), `?`, or `g d` for one key after another. */

const isMac = typeof navigator !== "undefined" && /Mac|iPhone|iPad/.test(navigator.userAgent);

type KeyPress = Pick<KeyboardEvent, "key" | "ctrlKey" | "metaKey" | "altKey" | "shiftKey">;

export function strokeOf({ key, ctrlKey, metaKey, altKey, shiftKey }: KeyPress): string {
  // Shift is part of how a sign such as "?" is typed, and layouts differ in which signs need it.
  const shift = shiftKey && (key.length > 1 || /\p{L}/u.test(key));
  return [(ctrlKey || metaKey) && "mod", altKey && "alt", shift && "shift", key.toLowerCase()]
    .filter(Boolean)
    .join("+");
}

const LABELS: Record<string, string> = {
  mod: isMac ? "⌘" : "Ctrl",
  alt: isMac ? "⌥" : "Alt",
  escape: "Esc",
  arrowleft: "←",
  arrowright: "→",
  arrowup: "↑",
  arrowdown: "↓",
};

export function keyLabels(keys: string): string[] {
  return keys
    .replace(" ", "+then+")
    .split("+")
    .map((key) => LABELS[key] ?? (key === "then" ? key : key.charAt(0).toUpperCase() + key.slice(1)));
}
