/** How a source's table stands, in a word. */

import type { StoreTable } from "@/api/stores";
import { Badge } from "@/components/Notice";

const FORMATS: Record<string, string> = { csv: "CSV", json: "JSON", orc: "ORC", hive_acid: "Hive", files: "Unknown" };

export const formatTitle = (format: string) =>
  FORMATS[format] ?? format.charAt(0).toUpperCase() + format.slice(1).replaceAll("_", " ");

export function TableBadge({ table }: { table: StoreTable }) {
  if (table.problems.length > 0) return <Badge tone="danger">Unreadable</Badge>;
  if (table.refusal) return table.files > 0 && <Badge>Not queryable</Badge>;
  if (table.open.length > 0) return <Badge tone="warning">Needs a choice</Badge>;
  return table.provisional && <Badge>Provisional</Badge>;
}
