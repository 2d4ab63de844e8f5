/**
 * Turns either engine's Arrow stream into a `Table`. A cell is decoded only when it is asked for.
 * Nested values are walked here because flechette's objects lose the order and repeats of field names,
 * and its intervals overflow.
 */

import {
  type Batch,
  type Column,
  type DataType,
  DateUnit,
  IntervalUnit,
  Precision,
  Type,
  tableFromIPC,
} from "@uwdata/flechette";
import { decimalText, doubleText, floatText } from "./numbers";
import { describeType, type Table } from "./table";
import { clockText, dateText, intervalText, timestampText, toNanos } from "./temporal";

type AnyBatch = Batch<unknown>;

/** A value's text, and whether JSON can hold that text without quotes. */
type Cell = { text: string; bare: boolean } | null;

const bare = (text: string): Cell => ({ text, bare: true });
const quoted = (text: string): Cell => ({ text, bare: false });
const json = (cell: Cell) => (cell === null ? "null" : cell.bare ? cell.text : JSON.stringify(cell.text));

function blobText(bytes: Uint8Array): string {
  let text = "";
  for (const byte of bytes) {
    const printable = byte >= 32 && byte < 127 && byte !== 92;
    text += printable ? String.fromCharCode(byte) : `\\x${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  }
  return text;
}

function interval(batch: AnyBatch, index: number, unit: number): string {
  const view = new DataView(batch.values.buffer, batch.values.byteOffset);
  const int = (at: number) => view.getInt32(at, true);
  if (unit === IntervalUnit.YEAR_MONTH) return intervalText(int(index * 4), 0, 0n);
  if (unit === IntervalUnit.DAY_TIME) return intervalText(0, int(index * 8), toNanos(BigInt(int(index * 8 + 4)), 1));
  return intervalText(int(index * 16), int(index * 16 + 4), view.getBigInt64(index * 16 + 8, true));
}

/** The positions in a list's or map's child that make up one value. */
function items(batch: AnyBatch, index: number): number[] {
  const { type, offsets, sizes } = batch;
  const fixed = type.typeId === Type.FixedSizeList;
  const start = fixed ? index * type.stride : Number(offsets[index]);
  const length = fixed ? type.stride : sizes ? Number(sizes[index]) : Number(offsets[index + 1]) - start;
  return Array.from({ length }, (_, step) => start + step);
}

function scalar(type: DataType, value: unknown, zone: string): Cell {
  if (value === null || value === undefined) return null;
  switch (type.typeId) {
    case Type.Dictionary:
      return scalar(type.dictionary, value, zone);
    case Type.Bool:
    case Type.Int:
      return bare(String(value));
    case Type.Float: {
      const text = (type.precision === Precision.DOUBLE ? doubleText : floatText)(value as number);
      return { text, bare: Number.isFinite(value) };
    }
    case Type.Decimal:
      return bare(decimalText(BigInt(value as bigint | number), type.scale));
    case Type.Date:
      return quoted(dateText((type.unit === DateUnit.DAY ? Math.round : Math.floor)((value as number) / 86_400_000)));
    case Type.Time:
    case Type.Duration:
      return quoted(clockText(toNanos(BigInt(value as bigint | number), type.unit)));
    case Type.Timestamp:
      return quoted(timestampText(value as bigint, type.unit, type.timezone ? zone : undefined));
    default:
      return quoted(value instanceof Uint8Array ? blobText(value) : String(value));
  }
}

function cell(batch: AnyBatch, index: number, zone: string): Cell {
  const { type } = batch;
  if (type.typeId === Type.Null || (batch.nullCount > 0 && batch.validity?.length && !batch.isValid(index)))
    return null;
  const child = (position: number, of = batch) => of.children[position] as AnyBatch;
  switch (type.typeId) {
    case Type.Interval:
      return quoted(interval(batch, index, type.unit));
    case Type.List:
    case Type.LargeList:
    case Type.ListView:
    case Type.LargeListView:
    case Type.FixedSizeList:
      return bare(
        `[${items(batch, index)
          .map((item) => json(cell(child(0), item, zone)))
          .join(", ")}]`,
      );
    case Type.Struct: {
      const fields = type.children.map(
        ({ name }, at) => `${JSON.stringify(name)}: ${json(cell(child(at), index, zone))}`,
      );
      return bare(`{${fields.join(", ")}}`);
    }
    case Type.Map: {
      const [keys, values] = [child(0, child(0)), child(1, child(0))];
      const entries = items(batch, index).map(
        (item) => `${JSON.stringify(cell(keys, item, zone)?.text ?? null)}: ${json(cell(values, item, zone))}`,
      );
      return bare(`{${entries.join(", ")}}`);
    }
    case Type.Union: {
      const member = type.typeMap[(batch as AnyBatch & { typeIds: Int8Array }).typeIds[index] as number] as number;
      return cell(child(member), type.mode ? Number(batch.offsets[index]) : index, zone);
    }
    default:
      return scalar(type, batch.at(index), zone);
  }
}

function reader({ data, offsets }: Column<unknown>, zone: string): (row: number) => string | null {
  // Rows are mostly asked for in order, so the search starts from the last batch found.
  let at = 0;
  return (row) => {
    while (at > 0 && row < (offsets[at] as number)) at--;
    while (at < data.length - 1 && row >= (offsets[at + 1] as number)) at++;
    return cell(data[at] as AnyBatch, row - (offsets[at] as number), zone)?.text ?? null;
  };
}

/** The server names each column's SQL type in the stream; the browser's engine gives them as `sqlTypes`. */
export function decodeArrow(
  bytes: ArrayBuffer | Uint8Array | Uint8Array[],
  timeZone: string,
  sqlTypes?: string[],
): Table {
  const table = tableFromIPC(bytes, { useBigInt: true, useDecimalInt: true, useBigIntTimestamp: true });
  const columns = table.schema.fields.map(({ name, metadata }, index) => ({
    name,
    ...describeType(sqlTypes?.[index] ?? metadata?.get("tarn:sql_type") ?? ""),
    text: reader(table.getChildAt(index), timeZone),
  }));
  const notes = table.schema.metadata?.get("tarn:notes");
  return { columns, rowCount: table.numRows, ...(notes && { notes: JSON.parse(notes) as string[] }) };
}
