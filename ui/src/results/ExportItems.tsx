/** The formats that a whole result is exported in. */

import { Braces, Columns3, FileSpreadsheet, FileText } from "lucide-react";
import { MenuItem } from "@/components/Menu";
import { toast, toastError } from "@/components/Toasts";
import { saveFile } from "@/lib/download";
import type { ExportFormat } from "./export";

export const FORMATS = [
  { format: "csv", label: "CSV", icon: FileText },
  { format: "xlsx", label: "Excel", icon: FileSpreadsheet },
  { format: "parquet", label: "Parquet", icon: Columns3 },
  { format: "json", label: "JSON", icon: Braces },
] as const;

interface ExportItemsProps {
  name: string;
  fetchFile(format: ExportFormat, signal: AbortSignal): Promise<Blob>;
}

/** Items for a menu. An export goes on after the menu has closed. */
export function ExportItems({ name, fetchFile }: ExportItemsProps) {
  function start(format: ExportFormat) {
    const stop = new AbortController();
    const slow = setTimeout(() => toast(`Exporting ${name}…`, { label: "Cancel", run: () => stop.abort() }), 600);
    fetchFile(format, stop.signal)
      .then((blob) => saveFile(blob, name, format))
      .catch((error: unknown) => stop.signal.aborted || toastError(error))
      .finally(() => clearTimeout(slow));
  }
  return FORMATS.map(({ format, label, icon }) => (
    <MenuItem key={format} icon={icon} onClick={() => start(format)}>
      Export as {label}
    </MenuItem>
  ));
}
