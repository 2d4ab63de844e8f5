/** The editor as a field of a form, and as a view of SQL that Tarn wrote. */

import { Copy, SquareTerminal } from "lucide-react";
import { useMemo } from "react";
import { Button } from "@/components/Button";
import { copyText } from "@/components/Toasts";
import { cx } from "@/lib/cx";
import type { SqlTable } from "./completion";
import { SqlEditor } from "./SqlEditor";

interface FormulaFieldProps {
  label: string;
  value: string | null | undefined;
  columns: SqlTable["columns"] | undefined;
  placeholder: string;
  tall?: boolean;
  onChange(value: string): void;
}

/** One expression over the given columns. */
export function FormulaField({ value, columns, tall, ...rest }: FormulaFieldProps) {
  const subject = useMemo(() => ({ name: "", sql_name: "", columns: columns ?? [] }), [columns]);
  return (
    <div
      className={cx(
        "control h-auto min-w-0 px-0.5 outline-accent focus-within:outline-2",
        tall && "[&_.cm-content]:min-h-18!",
      )}
    >
      <SqlEditor shape="field" value={value ?? ""} tables={undefined} subject={subject} {...rest} />
    </div>
  );
}

export function SqlView({ label, sql, onOpen }: { label: string; sql: string; onOpen?(): void }) {
  return (
    <>
      <SqlEditor readOnly label={label} value={sql} tables={undefined} />
      <div className="flex h-9 shrink-0 items-center justify-end border-t pr-1">
        {onOpen && (
          <Button variant="ghost" icon={SquareTerminal} onClick={onOpen}>
            Open in the workbench
          </Button>
        )}
        <Button variant="ghost" icon={Copy} onClick={() => copyText(sql, "the SQL")}>
          Copy SQL
        </Button>
      </div>
    </>
  );
}
