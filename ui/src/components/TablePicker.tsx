import { useQuery } from "@tanstack/react-query";
import { Table2 } from "lucide-react";
import { useMemo } from "react";
import { schemaQuery } from "@/api/datasets";
import { Finder } from "./Finder";

interface TablePickerProps {
  label: string;
  value: string;
  onChange(name: string): void;
}

/** The table of this name with its columns, once they are known. */
export function useTable(name: string | undefined) {
  return useQuery(schemaQuery).data?.find((table) => table.name === name);
}

/** Picks one of the tables that the user can read, by name. */
export function TablePicker({ label, value, onChange }: TablePickerProps) {
  const tables = useQuery(schemaQuery);
  const options = useMemo(
    () => tables.data?.map(({ name }) => ({ value: name, label: name, icon: Table2 })),
    [tables.data],
  );
  return (
    <Finder
      label={label}
      placeholder={value || "Find a table"}
      options={options}
      error={tables.error}
      value={value}
      onChange={(name) => name && onChange(name)}
    />
  );
}
