import { ChevronDown, Download, X } from "lucide-react";
import { useCommands } from "@/commands/registry";
import { Button, IconButton } from "@/components/Button";
import { Menu, MenuItem } from "@/components/Menu";
import { Progress } from "@/components/Progress";
import { formatBytes, plural } from "@/lib/format";
import { useStore } from "@/lib/store";
import { FORMATS } from "@/results/ExportItems";
import type { TabRun } from "./runs";

/** An export goes on when its tab runs something else, and so does this. */
export function ExportProgress({ run }: { run: TabRun }) {
  const { exporting } = useStore(run.state);
  if (!exporting) return null;
  const { format, received, size } = exporting;
  return (
    <div className="flex h-9 shrink-0 animate-appear items-center gap-3 border-t pr-2 pl-3 whitespace-nowrap text-muted tabular-nums">
      {size ? `Downloading ${formatBytes(received)} of ${formatBytes(size)}` : `Writing the .${format} file…`}
      <Progress label="Export" value={size ? received / size : undefined} />
      <IconButton small icon={X} label="Cancel the export" onClick={run.cancelExport} />
    </div>
  );
}

interface ExportMenuProps {
  run: TabRun;
  name: string;
  rows: number | null;
}

export function ExportMenu({ run, name, rows }: ExportMenuProps) {
  const { exporting, sorted } = useStore(run.state);
  const busy = exporting !== undefined;
  useCommands(
    FORMATS.map(({ format, label, icon }) => ({
      group: "Workbench",
      title: `Export as ${label}`,
      icon,
      disabled: busy,
      run: () => void run.export(format, name),
    })),
  );
  const trigger = (
    <Button variant="ghost" icon={Download} disabled={busy} className="pr-1.5!">
      Export <ChevronDown />
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      <p className="px-2 py-1 text-sm text-faint">
        {rows === null || rows < 2 ? "The whole result" : `All ${plural(rows, "row")}`}
        {sorted && ", as sorted"}
      </p>
      {FORMATS.map(({ format, label, icon }) => (
        <MenuItem key={format} icon={icon} onClick={() => void run.export(format, name)}>
          {label}
        </MenuItem>
      ))}
    </Menu>
  );
}
