/** Single numbers as a widget shows them, sized to fit. Every digit shows on hover. */

import type { Table } from "@/results/table";
import { shown } from "./data";

export function Tiles({ table, title }: { table: Table; title: string }) {
  const several = table.columns.length > 1;
  return (
    <dl className="flex min-h-0 grow gap-4 px-4 pb-2">
      {table.columns.map((column, at) => {
        const value = column.text(0) === null ? "—" : shown(column, 0);
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: the same value may be chosen twice
          <div key={at} className="flex min-w-0 grow basis-0 flex-col justify-center @container-[size]">
            <dt className={several || !title ? "truncate text-sm text-muted" : "sr-only"}>{column.name}</dt>
            <dd
              title={column.text(0) ?? "No value"}
              className="leading-tight font-semibold tracking-tight whitespace-nowrap"
              style={{ fontSize: `min(56px, ${several ? 45 : 58}cqh, ${160 / value.length}cqw)` }}
            >
              {value}
            </dd>
          </div>
        );
      })}
    </dl>
  );
}
