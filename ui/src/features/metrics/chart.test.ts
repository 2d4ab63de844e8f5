import { expect, test } from "vitest";
import { isAdditive } from "@/charts/spec";
import { describeType } from "@/results/table";
import { metricKinds, metricSpec } from "./chart";

function shape(query, nonAdditive = []) {
  const column = (sqlType) => (name) => ({ name, ...describeType(sqlType), text: () => null });
  const keys = [...(query.time ? [query.time.dimension] : []), ...(query.dimensions ?? [])];
  return { query, nonAdditive, columns: [...keys.map(column("VARCHAR")), ...query.measures.map(column("DOUBLE"))] };
}

test("a ratio is never put in a pie, a stack or a total, whatever was saved", () => {
  const byRegion = shape({ measures: ["rate"], dimensions: ["region"] }, ["rate"]);
  expect(metricKinds(byRegion)).toEqual(["bar", "table"]);
  for (const kind of ["pie", "pivot", "number"]) expect(metricSpec(byRegion, { kind }).kind).toBe("bar");
  const overTime = shape({ measures: ["rate"], dimensions: ["region"], time: { dimension: "day", grain: "month" } }, [
    "rate",
  ]);
  const spec = metricSpec(overTime, { kind: "area", stacked: true, grain: "year", by: [] });
  expect(spec).toMatchObject({ by: ["day"], series: "region", grain: "month", stacked: undefined });
  expect(spec.measures.some(isAdditive)).toBe(false);
});

test("a sum can be a pie, unless only its top rows are asked for", () => {
  expect(metricKinds(shape({ measures: ["revenue"], dimensions: ["region"] }))).toContain("pie");
  expect(metricKinds(shape({ measures: ["revenue"], dimensions: ["region"], top: 3 }))).toEqual(["bar", "table"]);
});
