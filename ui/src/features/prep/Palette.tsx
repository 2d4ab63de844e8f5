/** The tables and steps that a flow is built from. Each is dragged to the canvas, or added with a click or Enter. */

import { useQuery } from "@tanstack/react-query";
import { Link2, Table2 } from "lucide-react";
import { type DragEvent, useState } from "react";
import { isLive } from "@/api/catalog";
import { datasetsQuery } from "@/api/datasets";
import type { DatasetSummary } from "@/api/types";
import { SearchField } from "@/components/Field";
import { Loaded } from "@/components/States";
import { formatCompact, formatCount } from "@/lib/format";
import { matcher } from "@/lib/search";
import { DRAGGED, STEP_TYPES, STEPS, type StepType } from "./steps";

const MOST_SHOWN = 100;
const HEADING = "px-2 pt-2 pb-1 text-sm font-medium text-faint";
const ITEM =
  "flex h-7 w-full items-center gap-1.5 rounded-md px-2 text-left -outline-offset-2 enabled:cursor-grab! enabled:hover:bg-hover disabled:opacity-50";

const isExternal = ({ origin }: DatasetSummary) => isLive(origin);

const carry = (type: string, value: string) => (event: DragEvent) => {
  event.dataTransfer.setData(type, value);
  event.dataTransfer.effectAllowed = "copy";
};

function Tables({ title, tables, onTable }: { title: string; tables: DatasetSummary[]; onTable(name: string): void }) {
  return (
    <section aria-label={title}>
      <h2 className={HEADING}>{title}</h2>
      {tables.slice(0, MOST_SHOWN).map((table) => {
        const { id, name, rows } = table;
        const Icon = isExternal(table) ? Link2 : Table2;
        return (
          <button
            key={id}
            type="button"
            draggable
            aria-label={name}
            title={name}
            className={ITEM}
            onDragStart={carry(DRAGGED.table, name)}
            onClick={() => onTable(name)}
          >
            <Icon className="text-faint" />
            <span className="grow truncate">{name}</span>
            {rows !== null && (
              <span data-rows={formatCompact(rows)} className="text-xs text-faint after:content-[attr(data-rows)]" />
            )}
          </button>
        );
      })}
      {tables.length === 0 && <p className="px-2 text-sm text-faint">None</p>}
      {tables.length > MOST_SHOWN && (
        <p className="px-2 py-1 text-sm text-faint">Search to find {formatCount(tables.length - MOST_SHOWN)} more.</p>
      )}
    </section>
  );
}

interface PaletteProps {
  /** The flow's own table, which it cannot read. */
  output: number | null | undefined;
  onTable(name: string): void;
  /** Absent until there is a base. */
  onStep?(type: StepType): void;
}

export function Palette({ output, onTable, onStep }: PaletteProps) {
  const tables = useQuery(datasetsQuery);
  const [search, setSearch] = useState("");
  const matches = matcher(search);
  return (
    <aside aria-label="Palette" className="flex w-60 shrink-0 flex-col border-r bg-surface">
      <SearchField label="Search tables" className="m-2 mb-0" value={search} onChange={setSearch} />
      <div className="flex min-h-0 grow flex-col overflow-y-auto px-1.5 pb-2">
        <Loaded query={tables} what="the tables">
          {(all) => {
            const found = all.filter(({ id, name }) => id !== output && matches(name));
            return (
              <>
                <Tables title="Local tables" tables={found.filter((table) => !isExternal(table))} onTable={onTable} />
                <Tables title="External tables" tables={found.filter(isExternal)} onTable={onTable} />
              </>
            );
          }}
        </Loaded>
      </div>
      <section aria-label="Steps to add" className="grid shrink-0 grid-cols-2 border-t px-1.5 pb-2">
        <h2 className={`${HEADING} col-span-2`}>Steps</h2>
        {STEP_TYPES.map((type) => {
          const { label, purpose, icon: Icon } = STEPS[type];
          return (
            <button
              key={type}
              type="button"
              draggable={!!onStep}
              disabled={!onStep}
              title={purpose}
              className={`${ITEM} pr-0 whitespace-nowrap`}
              onDragStart={carry(DRAGGED.step, type)}
              onClick={() => onStep?.(type)}
            >
              <Icon className="text-accent" />
              {label}
            </button>
          );
        })}
      </section>
    </aside>
  );
}
