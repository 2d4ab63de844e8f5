/** How one definition differs from another, line by line. */

import { diffArrays } from "diff";
import { useMemo } from "react";
import { cx } from "@/lib/cx";

const CONTEXT = 2;

/** A definition as an outline. Text of several lines, such as SQL, keeps them. */
function outline(value: unknown, indent = ""): string[] {
  return Object.entries(value ?? {}).flatMap(([key, item]) => {
    const head = indent + (Array.isArray(value) ? "-" : `${key}:`);
    if (item == null || item === false) return [];
    const lines =
      typeof item === "object"
        ? outline(item, `${indent}  `)
        : String(item)
            .split("\n")
            .map((line) => `${indent}  ${line}`);
    const [first, ...rest] = lines;
    if (first === undefined) return [];
    const inline = Array.isArray(value) || (typeof item !== "object" && rest.length === 0);
    return inline ? [`${head} ${first.slice(indent.length + 2)}`, ...rest] : [head, ...lines];
  });
}

/** Keys in one order, whether the server or the page made the object. */
function ordered(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(ordered);
  if (typeof value !== "object" || !value) return value;
  const rank = (key: string) => (["type", "name", "title"].includes(key) ? ` ${key}` : key);
  const entries = Object.entries(value).sort(([a], [b]) => (rank(a) < rank(b) ? -1 : 1));
  return Object.fromEntries(entries.map(([key, item]) => [key, ordered(item)]));
}

export function Difference({ before, after }: { before: unknown; after: unknown }) {
  const lines = useMemo(() => {
    const all = diffArrays(outline(ordered(before)), outline(ordered(after))).flatMap(({ value, added, removed }) =>
      value.map((text) => ({ text, sign: added ? "+" : removed ? "−" : "" })),
    );
    const near = (at: number) => all.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(({ sign }) => sign);
    return all.flatMap((line, at) =>
      near(at) ? { ...line, at } : at > 0 && near(at - 1) ? { text: "⋯", sign: "", at } : [],
    );
  }, [before, after]);
  if (lines.length === 0) return <p className="rounded-lg border bg-canvas p-3 text-muted">They are the same.</p>;
  return (
    <section
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
      tabIndex={0}
      aria-label="Changes"
      className="min-h-0 overflow-auto rounded-lg border bg-surface py-1.5 font-mono text-sm"
    >
      {lines.map(({ text, sign, at }) => (
        <div
          key={at}
          className={cx("flex pr-3", sign === "+" ? "bg-success-soft" : sign ? "bg-danger-soft" : "text-muted")}
        >
          <span className="w-7 shrink-0 text-center text-muted">{sign}</span>
          <span className="whitespace-pre-wrap wrap-anywhere">{text}</span>
        </div>
      ))}
    </section>
  );
}
