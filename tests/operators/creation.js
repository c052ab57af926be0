// The operators that make a tensor from numbers alone.

import { fewOnGpu, group, large, operator, refused } from "../framework/cases.js";
import { FLOATS, isFloat, NUMERIC, ORDERED } from "../framework/dtypes.js";
import { Host } from "../framework/host.js";
import { arithmetic, exact, identical } from "../framework/tolerances.js";

/** Tables are worked out in float64, so terms that cancel cost only that dtype's rounding. */
export const ofTable = (dtype, magnitude) => magnitude * (dtype === "float64" ? 1 : 2 ** -29);

function linspace(start, stop, count, { endpoint = true, dtype = "float32" } = {}) {
  const step = (stop - start) / (count - endpoint);
  return Host.fill(dtype, [count], (i) => {
    const value = i === 0 ? start : endpoint && i === count - 1 ? stop : start + i * step;
    return isFloat(dtype) ? value : Math.floor(value);
  });
}

const eye = (rows, { columns = rows, diagonal = 0, dtype = "float32" } = {}) =>
  Host.build(dtype, [rows, columns], ([row, column]) => Number(column - row === diagonal));

function hammingWindow(length, options = {}) {
  const { periodic = true, alpha = 0.54, beta = 0.46, dtype = "float32" } = options;
  return Host.sums(dtype, [length], 2, ([i]) => {
    const turn = Math.cos((2 * Math.PI * i) / (length - !periodic));
    const size = Math.abs(alpha) + 4 * Math.abs(beta);
    return [length === 1 ? 1 : alpha - beta * turn, ofTable(dtype, size)];
  });
}

export const hannWindow = (length, options) =>
  hammingWindow(length, { ...options, alpha: 0.5, beta: 0.5 });

const windowGroups = (options) => [
  group({ length: [400, 7, 2, 1, 0], dtype: FLOATS, options }, (c) => [
    c.length,
    { dtype: c.dtype, ...c.options },
  ]),
  refused("invalid-argument", { length: [-1] }, (c) => [c.length]),
  large({ length: [300007] }, (c) => [c.length]),
];

export default [
  operator("linspace", linspace, exact, [
    group({ dtype: NUMERIC }, (c) => [0.5, 100, 7, { dtype: c.dtype }]),
    group({ count: [50, 2, 1, 0], endpoint: [true, false], dtype: ["float32", "int8"] }, (c) => [
      3,
      -7.3,
      c.count,
      { endpoint: c.endpoint, dtype: c.dtype },
    ]),
    refused("invalid-argument", { stop: [Infinity, 256] }, (c) => [
      0,
      c.stop,
      3,
      { dtype: "uint8" },
    ]),
    large({ count: [2 ** 20 + 1] }, (c) => [-3, 5, c.count]),
  ]),
  operator("eye", eye, identical, [
    fewOnGpu({ dtype: ORDERED }, (c) => [5, { dtype: c.dtype }]),
    group(
      { rows: [7, 1, 0], columns: [9, 3], diagonal: [2, -1, 2 ** 40] },
      ({ rows, ...options }) => [rows, options],
    ),
    large({ rows: [1083] }, (c) => [c.rows, { columns: 1921, diagonal: 5 }]),
  ]),
  operator("hannWindow", hannWindow, arithmetic, windowGroups([{}, { periodic: false }])),
  operator(
    "hammingWindow",
    hammingWindow,
    arithmetic,
    windowGroups([{}, { periodic: false, alpha: 0.6, beta: 0.4 }]),
  ),
];
