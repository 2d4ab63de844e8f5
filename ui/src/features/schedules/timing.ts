/** A schedule's timing, in words and as a form. Null is on demand. */

import type { components } from "@/api/schema.gen";

export type Timing = components["schemas"]["Timing"];

export const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
export const LAST_DAY = 31;

/** What each choice starts as. The time of day carries over from the choice before. */
export function timingFor(every: Timing["every"], before: Timing | null): Timing {
  const at = before && "at" in before ? before.at : "06:00";
  const timings: Record<Timing["every"], Timing> = {
    hour: { every: "hour", minute: 0 },
    day: { every: "day", at },
    week: { every: "week", weekday: 1, at },
    month: { every: "month", day: 1, at },
    cron: { every: "cron", expression: "" },
    change: { every: "change", table_id: 0 },
    source: { every: "source" },
  };
  return timings[every];
}

export function isComplete(timing: Timing | null): boolean {
  if (timing?.every === "cron") return timing.expression.trim() !== "";
  if (timing?.every === "change") return timing.table_id !== 0;
  return !timing || !("at" in timing) || timing.at !== "";
}

/** `tableName` is that of the table whose changes start it. */
export function describeTiming(timing: Timing, zone: string, tableName = "another table"): string {
  switch (timing.every) {
    case "hour":
      return `Hourly at :${String(timing.minute).padStart(2, "0")}, ${zone}`;
    case "day":
      return `Daily at ${timing.at}, ${zone}`;
    case "week":
      return `${WEEKDAYS[timing.weekday - 1]}s at ${timing.at}, ${zone}`;
    case "month":
      return `Monthly on ${timing.day === LAST_DAY ? "the last day" : `day ${timing.day}`} at ${timing.at}, ${zone}`;
    case "cron":
      return `Cron ${timing.expression}, ${zone}`;
    case "source":
      return "When a source changes";
    case "change":
      return `After ${tableName} changes`;
  }
}
