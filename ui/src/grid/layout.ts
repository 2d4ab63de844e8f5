/** The grid's measurements. */

import type { Table, TableColumn } from "@/results/table";
import { clamp } from "./selection";

export const ROW_HEIGHT = 28;
export const HEADER_HEIGHT = 30;
export const MIN_WIDTH = 48;
/** Browsers cap an element's height. Past this, a pixel of scrolling stands for more than a pixel of rows. */
export const MAX_SCROLL_HEIGHT = 15_000_000;

const MOST_CHARACTERS = 400;

/** What a cell shows of a value: one line, and no more than can be seen. */
export function cellText(column: TableColumn, text: string): string {
  const shown = column.display?.(text) ?? text;
  return (shown.length > MOST_CHARACTERS ? `${shown.slice(0, MOST_CHARACTERS)}…` : shown).replace(/\r\n?|\n/g, "↵");
}

/** A generous estimate, which needs neither a layout nor a loaded font. */
function textWidth(text: string): number {
  let width = 0;
  for (const character of text) {
    if (character > "\u2e7f" || "mwMW@%".includes(character)) width += 13;
    else if (character >= "A" && character <= "Z") width += 9.4;
    else if (character >= "a" && character <= "z") width += "ijlft".includes(character) ? 4.6 : 7.7;
    else width += " .,:'".includes(character) ? 4.4 : 8.5;
  }
  return width;
}

/** A width that fits the header and these rows. Numbers are never cut short; text is, at `most`. */
export function fitWidth(column: TableColumn, rows: number[], most: number, sortable = false): number {
  let widest = 40;
  for (const row of rows) widest = Math.max(widest, textWidth(cellText(column, column.text(row) ?? "")));
  const header = Math.min(textWidth(column.name) * 1.03 + (sortable ? 38 : 20), most);
  return Math.ceil(Math.max(header, column.numeric ? widest : Math.min(widest, most)) + 24);
}

export function initialWidths({ columns, rowCount }: Table, sortable = false): number[] {
  const each = Math.min(rowCount, clamp(Math.floor(5000 / columns.length), 10, 100));
  const first = Array.from({ length: each }, (_, row) => row);
  const spread = first.map((step) => rowCount - 1 - Math.floor((step * rowCount) / each));
  return columns.map((column) => fitWidth(column, [...first, ...spread], 340, sortable));
}

/** Each column's left edge, then the right edge of the last. */
export function edgesOf(widths: number[]): number[] {
  let edge = 0;
  return [0, ...widths.map((width) => (edge += width))];
}

export function columnAt(edges: number[], x: number): number {
  const after = edges.findIndex((edge) => edge > x);
  return after < 0 ? edges.length - 2 : Math.max(0, after - 1);
}

export function gutterWidth(rowCount: number): number {
  return Math.max(40, String(rowCount).length * 8 + 18);
}

/** Widens columns in proportion, where they would leave part of the room empty. */
export function stretched(widths: number[], room: number): number[] {
  const total = widths.reduce((sum, width) => sum + width, 0);
  return total < room ? widths.map((width) => Math.floor((width * room) / total)) : widths;
}
