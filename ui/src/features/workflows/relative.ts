import { plural } from "@/lib/format";

const UNITS: Record<string, string> = { h: "hour", d: "day", w: "week", m: "month", y: "year" };

/** A simple relative date in words, as in "30 days ago". Anything else reads best as it is written. */
export function relativeInWords(text: string): string | undefined {
  const [, anchor, count, unit = ""] =
    /^(today|now|start_of_(?:week|month|quarter|year))(?:-(\d+)([hdwmy]))?$/.exec(text) ?? [];
  if (!anchor) return undefined;
  const start = anchor.charAt(0).toUpperCase() + anchor.slice(1).replaceAll("_", " ");
  if (!count) return start;
  const span = plural(Number(count), UNITS[unit] ?? "");
  if (anchor === "now" || (anchor === "today" && unit !== "h")) return `${span} ago`;
  return anchor === `start_of_${UNITS[unit]}` ? `${span} back` : undefined;
}
