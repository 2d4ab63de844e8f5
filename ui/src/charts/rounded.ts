import type { ColumnType } from "@/api/types";
import { grouped } from "@/results/numbers";
import { isQuantity } from "@/results/table";
import type { ChartSource } from "./data";

/**
 * A quotient such as 0.4285714285714, cut for reading: to two places, a percent to one, but to no fewer than three
 * digits that matter. Whole digits are never lost, and a number with up to eight places is left as it is.
 */
export function rounded(text: string, type: ColumnType): string {
  if (!/^-?\d+\.\d{9,}$/.test(text)) return text;
  const format = new Intl.NumberFormat("en-US", {
    useGrouping: false,
    maximumFractionDigits: type === "percent" ? 3 : 2,
    maximumSignificantDigits: 3,
    roundingPriority: "morePrecision",
  });
  return format.format(text as Intl.StringNumericLiteral);
}

/** For dashboards and metrics. Copies, exports and a widget's rows keep every digit. */
export function forReading(source: ChartSource): ChartSource {
  const columns = source.columns.map((column) => {
    const { display = grouped, type } = column;
    return isQuantity(column) && (column.display || type !== "integer")
      ? { ...column, display: (text: string) => display(rounded(text, type)) }
      : column;
  });
  return { ...source, columns };
}
