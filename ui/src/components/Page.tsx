/** The frame of a screen: a heading with its actions, then content that fills the rest. */

import type { ReactNode } from "react";
import { useTitle } from "@/lib/hooks";

interface PageProps {
  title: string;
  /** A link to the screen above this one. */
  parent?: ReactNode;
  summary?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, parent, summary, actions, children }: PageProps) {
  useTitle(title);
  return (
    <div className="flex min-h-0 grow flex-col gap-3 px-6 pt-5 pb-5">
      <header className="flex shrink-0 items-start gap-4">
        <div className="min-w-0 grow">
          <div className="flex items-baseline gap-2 text-xl tracking-tight">
            {parent && (
              <>
                <span className="text-muted *:rounded-sm *:hover:text-ink">{parent}</span>
                <span aria-hidden className="text-faint">
                  /
                </span>
              </>
            )}
            <h1 className="truncate font-semibold">{title}</h1>
          </div>
          <div className="mt-0.5 min-h-5 text-muted">{summary}</div>
        </div>
        <div className="flex shrink-0 items-center gap-2">{actions}</div>
      </header>
      {children}
    </div>
  );
}

/** A bordered surface that takes the room left in a column. */
export function Card({ children }: { children: ReactNode }) {
  return (
    <div className="flex min-h-0 min-w-0 grow basis-0 flex-col overflow-hidden rounded-lg border bg-surface">
      {children}
    </div>
  );
}
