/** Rows as the grid and the clipboard see them. Values are exact text, so no digit passes through a float. */

import type { Column, ColumnType } from "@/api/types";

export interface TableColumn {
  name: string;
  sqlType: string;
  type: ColumnType;
  currency?: string;
  location?: Column["location"];
  /** Holds numbers, which align right. An id may or may not. */
  numeric: boolean;
  /** A list, struct, map or JSON. Its text is JSON, unless the engine itself spelled it out. */
  nested: boolean;
  /** The exact value, or null for NULL. */
  text(row: number): string | null;
  /** Dresses a value for reading. It never rounds, and copies leave it out. */
  display?(text: string): string;
  /** Colours a cell to draw the eye. */
  tone?(row: number): "success" | "danger" | "warning" | undefined;
  /** In a pivot table: a total, or a place with no rows behind it, which is not the same as NULL. */
  isTotal?(row: number): boolean;
  isBlank?(row: number): boolean;
}

export interface Table {
  columns: TableColumn[];
  rowCount: number;
  /** How its files were read, where that bears on the values. */
  notes?: string[];
}

/** Whether adding up its values can mean anything. */
export function isQuantity({ numeric, type }: TableColumn): boolean {
  return numeric && type !== "id" && type !== "location";
}

const INTEGER = /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM)$/;
const FRACTION = /^(DECIMAL(\(\d+, ?\d+\))?|FLOAT|DOUBLE)$/;
const NESTED = /^(STRUCT|TUPLE|MAP|JSON)\b|\]$/;

/** What a column is, going by its SQL type alone. */
export function describeType(sqlType: string): Pick<TableColumn, "sqlType" | "type" | "numeric" | "nested"> {
  const nested = NESTED.test(sqlType);
  let type: ColumnType = "text";
  if (INTEGER.test(sqlType)) type = "integer";
  else if (FRACTION.test(sqlType)) type = "decimal";
  else if (sqlType === "BOOLEAN") type = "boolean";
  else if (sqlType === "UUID") type = "id";
  else if (!nested && /^(DATE|TIME|INTERVAL)/.test(sqlType)) type = "date";
  return { sqlType, type, nested, numeric: type === "integer" || type === "decimal" };
}
