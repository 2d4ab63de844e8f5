import type { ColumnType } from "@/api/types";

/**
 * A quotient such as 0.4285714285714, cut for reading: to two places, a percent to one, but to no fewer than three
 * digits that matter. Whole digits are never lost, and a number with few places is left as it is.
 */
export function rounded(text: string | null, type: ColumnType): string | null {
  if (text === null || !/^-?\d+\.\d{5,}$/.test(text)) return text;
  const format = new Intl.NumberFormat("en-US", {
    useGrouping: false,
    maximumFractionDigits: type === "percent" ? 3 : 2,
    maximumSignificantDigits: 3,
    roundingPriority: "morePrecision",
  });
  return format.format(text as Intl.StringNumericLiteral);
}
