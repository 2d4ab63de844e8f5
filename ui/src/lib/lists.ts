/** A copy in which the item at `from` has the place `to`. Places outside the list change nothing. */
export function moveItem<T>(items: T[], from: number, to: number): T[] {
  if (!(from in items && to in items)) return items;
  return items.toSpliced(from, 1).toSpliced(to, 0, items[from] as T);
}

/** `stem`, or else `stem_2`, `stem_3` and so on. */
export function unusedName(stem: string, taken: (string | undefined)[]): string {
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}_${number}`;
  return name;
}
