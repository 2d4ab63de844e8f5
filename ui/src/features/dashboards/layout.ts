/** Places on the grid of 12 columns. After every change, no two widgets overlap and each has risen as far as it can. */

export const COLUMNS = 12;
/** In pixels. */
export const [ROW, GAP] = [44, 12];
const [LEAST_WIDTH, LEAST_HEIGHT, MOST_HEIGHT] = [2, 1, 24];

export interface Box {
  id: string;
  x: number;
  y: number;
  width: number;
  height: number;
}

const sideBySide = (a: Box, b: Box) => a.x >= b.x + b.width || b.x >= a.x + a.width;
const clamp = (value: number, least: number, most: number) => Math.max(least, Math.min(most, value));

export const inReadingOrder = <T extends Box>(boxes: T[]) => boxes.toSorted((a, b) => a.y - b.y || a.x - b.x);

/** Drops each box, in turn, onto those before it. */
function stacked<T extends Box>(boxes: T[]): T[] {
  const placed: T[] = [];
  for (const box of boxes) {
    const y = Math.max(0, ...placed.filter((other) => !sideBySide(box, other)).map((other) => other.y + other.height));
    placed.push({ ...box, y });
  }
  return placed;
}

const inOrderOf = <T extends Box>(boxes: T[], placed: T[]) =>
  boxes.map((box) => placed.find(({ id }) => id === box.id) ?? box);

export const tidied = <T extends Box>(boxes: T[]) => inOrderOf(boxes, stacked(inReadingOrder(boxes)));

/** Puts a box as near to a place as it can rest. The others make room. */
export function moved<T extends Box>(boxes: T[], id: string, x: number, y: number): T[] {
  const box = boxes.find((it) => it.id === id);
  if (!box) return boxes;
  const wanted = { ...box, x: clamp(x, 0, COLUMNS - box.width) };
  const others = inReadingOrder(stacked(inReadingOrder(boxes.filter((it) => it !== box))));
  // It goes below those in its way whose middle it has passed.
  const after = others.findLastIndex((other) => !sideBySide(wanted, other) && other.y + other.height / 2 <= y);
  return inOrderOf(boxes, stacked(others.toSpliced(after + 1, 0, wanted)));
}

/** Moves a box past its next neighbour above or below. */
export function stepped<T extends Box>(boxes: T[], id: string, direction: -1 | 1): T[] {
  const box = boxes.find((it) => it.id === id);
  const bottom = Math.max(...boxes.map(({ y, height }) => y + height));
  for (let y = (box?.y ?? -1) + direction; box && y >= 0 && y <= bottom; y += direction) {
    const next = moved(boxes, id, box.x, y);
    if (((next.find((it) => it.id === id)?.y ?? 0) - box.y) * direction > 0) return next;
  }
  return boxes;
}

export function resized<T extends Box>(boxes: T[], id: string, width: number, height: number): T[] {
  const sized = (box: T) => ({
    ...box,
    width: clamp(width, Math.min(LEAST_WIDTH, COLUMNS - box.x), COLUMNS - box.x),
    height: clamp(height, LEAST_HEIGHT, MOST_HEIGHT),
  });
  return inOrderOf(boxes, stacked(inReadingOrder(boxes).map((box) => (box.id === id ? sized(box) : box))));
}

/** The highest place with nothing below it, and of those the leftmost. */
export function freePlace(boxes: Box[], width: number, height: number): Omit<Box, "id"> {
  const places = Array.from({ length: COLUMNS - width + 1 }, (_, x) => {
    const box = { id: "", x, y: 0, width, height };
    return {
      x,
      y: Math.max(0, ...boxes.filter((other) => !sideBySide(box, other)).map((other) => other.y + other.height)),
      width,
      height,
    };
  });
  return places.reduce((best, place) => (place.y < best.y ? place : best));
}
