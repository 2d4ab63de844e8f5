/** Beside the tables that a search of the catalog finds, the saved work that it finds. */

import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { savedSearchQuery } from "@/api/saved";
import { formatCount } from "@/lib/format";
import { addressOf, isSavedKind, SAVED_KINDS } from "./kinds";

const MOST_SHOWN = 6;

export function SavedMatches({ search = "" }: { search: string | undefined }) {
  const { data = [], error } = useQuery(savedSearchQuery(search));
  if (!search || (data.length === 0 && !error)) return null;
  return (
    <nav aria-label="Matching saved work" className="flex shrink-0 flex-wrap items-center gap-x-4 border-t px-4 py-2">
      <span className="text-muted">{error ? `Saved work can't be searched: ${error.message}` : "Also in"}</span>
      {data.slice(0, MOST_SHOWN).map(({ kind, id, name }) => {
        if (!isSavedKind(kind)) return null;
        const { label, icon: Icon } = SAVED_KINDS[kind];
        return (
          <Link key={id} {...addressOf(kind, id)} title={label} className="link flex max-w-56 items-center gap-1.5">
            <Icon /> <span className="truncate">{name}</span>
          </Link>
        );
      })}
      {data.length > MOST_SHOWN && <span className="text-faint">and {formatCount(data.length - MOST_SHOWN)} more</span>}
    </nav>
  );
}
