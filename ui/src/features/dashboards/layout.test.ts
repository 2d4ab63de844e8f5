import { expect, test } from "vitest";
import { seeded } from "@/testing/random";
import { COLUMNS, freePlace, moved, resized, stepped } from "./layout";

const box = (id, x, y, width, height) => ({ id, x, y, width, height });
const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

test("no run of additions, moves and resizes loses a widget, overlaps two or leaves the grid", () => {
  const random = seeded(8);
  for (let round = 0; round < 60; round++) {
    let boxes = [];
    for (let step = 0; step < 30; step++) {
      const ids = boxes.map(({ id }) => id);
      const id = ids[random(ids.length || 1)];
      const action = ids.length < 2 ? 0 : random(4);
      if (action === 0) {
        ids.push(`w${step}`);
        boxes = [...boxes, { id: `w${step}`, ...freePlace(boxes, 2 + random(11), 1 + random(6)) }];
      } else if (action === 1) boxes = moved(boxes, id, random(20) - 4, random(30) - 4);
      else if (action === 2) boxes = resized(boxes, id, random(16) - 2, random(10) - 2);
      else boxes = stepped(boxes, id, random(2) ? 1 : -1);
      expect(boxes.map(({ id }) => id)).toEqual(ids);
      expect(
        boxes.filter(
          (a) =>
            a.x < 0 ||
            a.y < 0 ||
            a.height < 1 ||
            a.x + a.width > COLUMNS ||
            boxes.some((b) => a !== b && overlap(a, b)),
        ),
      ).toEqual([]);
    }
  }
});

test("a step swaps a widget with its neighbour, and a step back undoes that", () => {
  const boxes = [box("a", 0, 0, 6, 2), box("b", 0, 2, 12, 6), box("c", 0, 8, 6, 3)];
  const down = stepped(boxes, "a", 1);
  expect(down.map(({ y }) => y)).toEqual([6, 0, 8]);
  expect(stepped(down, "a", -1)).toEqual(boxes);
  expect(stepped(boxes, "a", -1)).toEqual(boxes);
});

test("a widget that grows pushes down those in its way", () => {
  const boxes = [box("a", 0, 0, 6, 2), box("b", 6, 0, 6, 2)];
  expect(resized(boxes, "a", 7, 2)).toEqual([box("a", 0, 0, 7, 2), box("b", 6, 2, 6, 2)]);
});
