/** What the server has to say about how a result's files were read. */

import { TriangleAlert } from "lucide-react";
import { Prose } from "@/components/Notice";
import type { Table } from "./table";

export function ResultNotes({ table: { notes } }: { table: Table }) {
  if (!notes?.length) return null;
  return (
    <ul
      aria-label="Notes on this result"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
      tabIndex={0}
      className="max-h-24 shrink-0 overflow-y-auto border-b bg-warning-soft px-3 py-1.5 -outline-offset-2"
    >
      {notes.map((note) => (
        <li key={note} className="flex gap-2 py-0.5">
          <TriangleAlert className="mt-0.5 text-warning" />
          <span className="wrap-anywhere">
            <Prose text={note} />
          </span>
        </li>
      ))}
    </ul>
  );
}
