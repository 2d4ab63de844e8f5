import { expect, test } from "vitest";
import { rounded } from "./rounded";

test.each([
  ["1234.567890123", "currency", "1234.57"],
  ["0.4285714285714", "percent", "0.429"],
  ["0.0000123456", "decimal", "0.0000123"],
  ["90071992547409931.123456789", "decimal", "90071992547409931.12"],
  ["1.23456789", "decimal", "1.23456789"],
  ["NaN", "decimal", "NaN"],
])("%s as %s reads %s", (text, type, expected) => expect(rounded(text, type)).toBe(expected));
