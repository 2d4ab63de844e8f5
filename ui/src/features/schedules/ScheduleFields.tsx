/** The one schedule editor. */

import { useQuery } from "@tanstack/react-query";
import { Globe, Table2 } from "lucide-react";
import { useMemo } from "react";
import { datasetsQuery } from "@/api/datasets";
import { Finder } from "@/components/Finder";
import { Select } from "@/components/Select";
import type { ScheduleDraft } from "./schedules";
import { LAST_DAY, type Timing, timingFor, WEEKDAYS } from "./timing";

const CHOICES = [
  { value: "demand", label: "On demand" },
  { value: "source", label: "When a source changes" },
  { value: "hour", label: "Hourly" },
  { value: "day", label: "Daily" },
  { value: "week", label: "Weekly" },
  { value: "month", label: "Monthly" },
  { value: "cron", label: "Cron expression" },
  { value: "change", label: "After a table changes" },
] as const;

const MINUTES = Array.from({ length: 60 }, (_, value) => ({ value, label: String(value).padStart(2, "0") }));
const DAYS_OF_WEEK = WEEKDAYS.map((label, at) => ({ value: at + 1, label }));
const DAYS_OF_MONTH = [
  ...Array.from({ length: 28 }, (_, at) => ({ value: at + 1, label: `Day ${at + 1}` })),
  { value: LAST_DAY, label: "Last day" },
];
const PART = "h-8 min-w-0 grow basis-0";

function TableFinder({ id, onChange }: { id: number; onChange(id: number): void }) {
  const tables = useQuery(datasetsQuery);
  // Tarn does not learn when a linked table's rows change.
  const options = useMemo(
    () =>
      tables.data?.flatMap(({ id, name, origin }) =>
        origin === "linked" ? [] : { value: String(id), label: name, icon: Table2 },
      ),
    [tables.data],
  );
  return (
    <Finder
      label="Table to follow"
      options={options}
      error={tables.error}
      value={String(id)}
      onChange={(next) => onChange(Number(next))}
    />
  );
}

function ZoneFinder({ zone, onChange }: { zone: string; onChange(zone: string): void }) {
  const options = useMemo(
    () =>
      [...new Set([zone, "UTC", ...Intl.supportedValuesOf("timeZone")])].map((value) => ({
        value,
        label: value,
        icon: Globe,
      })),
    [zone],
  );
  return <Finder label="Time zone" options={options} value={zone} onChange={(next) => next && onChange(next)} />;
}

interface ScheduleFieldsProps {
  value: ScheduleDraft;
  /** What is scheduled reads tables of Tarn's, and can follow them. */
  hasSources?: boolean;
  onChange(value: ScheduleDraft): void;
}

export function ScheduleFields({ value, hasSources, onChange }: ScheduleFieldsProps) {
  const { timing } = value;
  const set = (timing: Timing | null) => onChange({ ...value, timing });
  return (
    <div className="flex flex-col gap-1.5">
      <span className="font-medium">Schedule</span>
      <div className="flex gap-1.5">
        <Select
          label="Schedule"
          className={PART}
          value={timing?.every ?? "demand"}
          options={CHOICES.filter(({ value }) => hasSources || value !== "source")}
          onChange={(every) => set(every === "demand" ? null : timingFor(every, timing))}
        />
        {timing?.every === "hour" && (
          <Select
            inlineLabel
            label="At minute"
            className={PART}
            value={timing.minute}
            options={MINUTES}
            onChange={(minute) => set({ ...timing, minute })}
          />
        )}
        {timing?.every === "week" && (
          <Select
            label="Weekday"
            className={PART}
            value={timing.weekday}
            options={DAYS_OF_WEEK}
            onChange={(weekday) => set({ ...timing, weekday })}
          />
        )}
        {timing?.every === "month" && (
          <Select
            label="Day of the month"
            className={PART}
            value={timing.day}
            options={DAYS_OF_MONTH}
            onChange={(day) => set({ ...timing, day })}
          />
        )}
        {timing && "at" in timing && (
          <input
            type="time"
            aria-label="Time of day"
            className={`control ${PART}`}
            value={timing.at}
            onChange={(event) => set({ ...timing, at: event.target.value })}
          />
        )}
        {timing?.every === "cron" && (
          <input
            aria-label="Cron expression"
            placeholder="*/15 6-18 * * 1-5"
            spellCheck={false}
            className={`control font-mono ${PART}`}
            value={timing.expression}
            onChange={(event) => set({ ...timing, expression: event.target.value })}
          />
        )}
      </div>
      {timing?.every === "change" ? (
        <TableFinder id={timing.table_id} onChange={(table_id) => set({ ...timing, table_id })} />
      ) : timing?.every === "source" ? (
        <p className="text-sm text-faint">
          After any table that it reads gets a new version. Tarn cannot tell when a linked or a bucket table changes.
        </p>
      ) : (
        timing && <ZoneFinder zone={value.time_zone} onChange={(time_zone) => onChange({ ...value, time_zone })} />
      )}
      {timing?.every === "cron" && (
        <p className="text-sm text-faint">Minute, hour, day of the month, month and weekday.</p>
      )}
    </div>
  );
}
