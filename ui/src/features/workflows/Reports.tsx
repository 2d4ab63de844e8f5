/** What became of each query in a validation or a run. */

import { CircleCheck, CircleDashed, CircleSlash, CircleX, Combine } from "lucide-react";
import { Badge, Prose } from "@/components/Notice";
import { cx } from "@/lib/cx";
import { formatCount, formatDuration } from "@/lib/format";
import type { Report } from "./model";

export const STATUSES = {
  valid: { label: "Valid", tone: "success", color: "text-success", icon: CircleCheck },
  succeeded: { label: "Succeeded", tone: "success", color: "text-success", icon: CircleCheck },
  inlined: { label: "Inlined", tone: "accent", color: "text-accent", icon: Combine },
  skipped: { label: "Skipped", tone: "neutral", color: "text-faint", icon: CircleSlash },
  failed: { label: "Failed", tone: "danger", color: "text-danger", icon: CircleX },
} as const;

export function StatusIcon({ report }: { report: Report | undefined }) {
  const {
    label,
    color,
    icon: Icon,
  } = report ? STATUSES[report.status] : { label: "Not validated", color: "text-faint", icon: CircleDashed };
  return <Icon role="img" aria-hidden={false} aria-label={label} className={color} />;
}

export function ColumnChips({ columns }: { columns: NonNullable<Report["columns"]> }) {
  return (
    <div className="flex flex-wrap gap-1">
      {columns.map(({ name, type }, at) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: names may repeat
        <span key={at} className="max-w-full truncate rounded bg-hover px-1.5 text-sm text-ink">
          {name} <span className="font-mono text-xs text-muted lowercase">{type}</span>
        </span>
      ))}
    </div>
  );
}

function Outcome({ report: { error, status, columns, is_procedure } }: { report: Report }) {
  if (error) {
    return (
      <p className={cx("whitespace-pre-wrap wrap-anywhere", status === "failed" && "text-danger")}>
        <Prose text={[error.message, error.hint].filter(Boolean).join(" ")} />
      </p>
    );
  }
  if (status === "skipped") return "A query that it reads failed.";
  if (columns) return <ColumnChips columns={columns} />;
  return is_procedure
    ? "A procedure's columns are known only once it is called."
    : status === "inlined" && "It ran inside a later query.";
}

export function Reports({ reports, onOpen }: { reports: Report[]; onOpen?(name: string): void }) {
  const ran = reports.some(({ status }) => status === "succeeded");
  return (
    <table aria-label="Queries" className="w-full [&_:is(td,th)]:px-3 [&_:is(td,th)]:py-1.5 [&_td]:align-top">
      <thead className="border-b text-left text-sm text-faint *:*:font-medium">
        <tr>
          <th>Query</th>
          <th>Status</th>
          <th className="w-full">Columns</th>
          {ran && <th className="text-right">Rows</th>}
          {ran && <th className="text-right">Took</th>}
        </tr>
      </thead>
      <tbody className="text-muted">
        {reports.map((report) => {
          const { name, status, rows, elapsed_ms } = report;
          return (
            <tr key={name} className="border-b border-line-soft last:border-0">
              <td className="font-medium text-ink">
                {onOpen ? (
                  <button type="button" className="link" onClick={() => onOpen(name)}>
                    {name}
                  </button>
                ) : (
                  name
                )}
              </td>
              <td>
                <Badge tone={STATUSES[status].tone}>{STATUSES[status].label}</Badge>
              </td>
              <td>
                <Outcome report={report} />
              </td>
              {ran && <td className="text-right tabular-nums">{rows != null && formatCount(rows)}</td>}
              {ran && (
                <td className="text-right whitespace-nowrap tabular-nums">
                  {status === "succeeded" && formatDuration(elapsed_ms)}
                </td>
              )}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
