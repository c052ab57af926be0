// The framework itself: a checker that cannot fail, or a wrong reference, would hide every fault.

import { expect, test } from "vitest";
import { combine } from "./framework/cases.js";
import { checkResult } from "./framework/check.js";
import { Data } from "./framework/data.js";
import { fromHalfBits, roundFloat, toHalfBits } from "./framework/dtypes.js";
import { Host, range } from "./framework/host.js";
import { exact, identical, transcendental } from "./framework/tolerances.js";
import { erf, erfc } from "./operators/special.js";

test.each(["float16", "bfloat16"])("every %s survives decoding and encoding", (dtype) => {
  const changed = range(65536).filter((bits) => {
    const value = fromHalfBits(dtype, bits);
    return !Number.isNaN(value) && toHalfBits(dtype, value) !== bits;
  });
  expect(changed).toEqual([]);
});

test("float16 has IEEE's values and rounding", () => {
  expect([0x3c00, 0x7bff, 0x0001, 0xc000].map((bits) => fromHalfBits("float16", bits))).toEqual([
    1,
    65504,
    2 ** -24,
    -2,
  ]);
  expect([2049, 2051, 65519, 65520, 2 ** -25].map((x) => roundFloat("float16", x))).toEqual([
    2048,
    2052,
    65504,
    Infinity,
    0,
  ]);
});

test("erf and erfc match the C library's", () => {
  const pairs = [
    [erf(1e-5), 1.1283791670579e-5],
    [erf(0.5), 0.5204998778130465],
    [erf(0.99), 0.8385080695553698],
    [erf(1), 0.8427007929497149],
    [erf(-2.5), -0.999593047982555],
    [erfc(1.5), 0.033894853524689274],
    [erfc(6), 2.1519736712498916e-17],
  ];
  for (const [actual, expected] of pairs)
    expect(Math.abs(actual / expected - 1)).toBeLessThan(5e-16);
});

test.each([
  ["float32", 1 + 4 * 2 ** -23, 1, transcendental, true],
  ["float32", 1 + 5 * 2 ** -23, 1, transcendental, false],
  ["float16", 1 + 2 ** -10, 1, transcendental, true],
  ["float16", 1 + 2 ** -9, 1, transcendental, false],
  ["float32", 1 + 2 ** -23, 1, exact, false],
  ["float32", NaN, 1, transcendental, false],
  ["float32", 1, NaN, transcendental, false],
  ["float32", Infinity, 3e38, transcendental, false],
  ["float32", Infinity, 4e38, transcendental, true],
  ["float32", 0, -0, identical, false],
  ["int64", 2n ** 53n, 2n ** 53n + 1n, transcendental, false],
])("%s %s against %s", (dtype, got, wanted, tolerance, accepted) => {
  const check = () =>
    checkResult(
      new Host(dtype, [], [got]),
      new Host(dtype, [], [wanted]),
      tolerance,
      "cpu",
      "value",
    );
  if (accepted) expect(check).not.toThrow();
  else expect(check).toThrow(/1 of 1 wrong/);
});

test("a result that has passed excuses only the values that are the same", () => {
  const [expected, accepted] = [
    [1, 2, 0],
    [1 + 2 ** -23, 2, 0],
  ].map((values) => new Host("float32", [3], values));
  const check = (values, tolerance, known) => () =>
    checkResult(new Host("float32", [3], values), expected, tolerance, "cpu", "value", known);
  expect(check([1 + 2 ** -23, 2 + 2 ** -22, 0], transcendental, accepted)).not.toThrow();
  expect(check([1 + 2 ** -23, 2.001, 0], transcendental, accepted)).toThrow(/1 of 3 wrong; \[1\]/);
  expect(check([1, 2, -0], identical, expected)).toThrow(/1 of 3 wrong; \[2\]/);
});

test("depth 2 covers every pair of values", () => {
  const counts = [7, 2, 5, 3];
  const rows = combine(counts, 2);
  for (const i of range(counts.length)) {
    for (const j of range(i))
      expect(new Set(rows.map((row) => `${row[i]},${row[j]}`)).size).toBe(counts[i] * counts[j]);
  }
  expect(rows.length).toBeLessThan(50);
});

test("data follows its seed and reaches the ends of the range", () => {
  const draw = (seed) => [...new Data(seed).any("int64", [2000]).values];
  expect(draw("a")).toEqual(draw("a"));
  expect(draw("a")).not.toEqual(draw("b"));
  expect(draw("a")).toEqual(expect.arrayContaining([-(2n ** 63n), 2n ** 63n - 1n]));
});
