/** Picking columns by name. One that was chosen and has since gone stays in view, marked as missing. */

import { CircleAlert } from "lucide-react";
import type { ColumnType } from "@/api/types";
import { COLUMN_TYPES } from "./columnTypes";
import { MultiSelect, type Option, Select } from "./Select";

export interface NamedColumn {
  name: string;
  type?: ColumnType;
  description?: string;
}

interface PickerProps<T> {
  label: string;
  /** Undefined while they are not known. */
  columns: NamedColumn[] | undefined;
  value: T;
  placeholder?: string;
  className?: string;
}

function optionsOf(columns: NamedColumn[] | undefined, chosen: string[]): Option<string>[] {
  const names = new Set(columns?.map(({ name }) => name));
  const missing = chosen.filter((name) => name && !names.has(name));
  return [
    ...missing.map((value) => ({ value, label: value, ...(columns && { icon: CircleAlert, detail: "Missing" }) })),
    ...(columns ?? []).map(({ name, type, description }) => ({
      value: name,
      label: name,
      detail: description,
      icon: type && COLUMN_TYPES[type].icon,
    })),
  ];
}

export function ColumnPicker({
  columns,
  value,
  ...rest
}: PickerProps<string | null | undefined> & { onChange(name: string): void }) {
  return <Select placeholder="Column" value={value || null} options={optionsOf(columns, [value ?? ""])} {...rest} />;
}

export function ColumnsPicker({
  columns,
  value = [],
  ...rest
}: PickerProps<string[] | undefined> & { onChange(names: string[]): void }) {
  return <MultiSelect placeholder="Choose columns" value={value} options={optionsOf(columns, value)} {...rest} />;
}
