// How cases are written. An operator has a reference, a tolerance and groups of cases; a group
// has factors (shape, dtype, options...) and builds a call's arguments from one value of each.
//
// A group's combinations are ranked by depth, so that a slow device can stop early: depth 1 uses
// each value of each factor, depth 2 each pair of values, depth 3 the whole product if it is small.

import { range, sizeOf } from "./host.js";

const LARGEST_PRODUCT = 200;

export const SHAPES = [
  [11, 11],
  [7, 13, 27],
  [2, 17, 27, 31],
  [5, 15, 8, 6],
];
/** Scalars, empties, the top rank, and one either side of each vector width. */
export const EDGE_SHAPES = [
  [],
  [0],
  [2, 0, 3],
  [2, 1, 2, 1, 2, 1, 2, 3],
  ...[1, 3, 4, 5, 7, 9, 15, 16, 17, 65].map((n) => [n]),
];
/** A frame, a photo of 13 million elements, and a batch. */
export const LARGE_SHAPES = [
  [1083, 1921],
  [3117, 4159],
  [4, 2, 64, 512],
];

/**
 * `build(factors, data)` gives the arguments, with a `Host` for each tensor. `extra` may hold a
 * `tolerance` for this group, or the error code with which its calls are `refused`.
 */
export const group = (factors, build, extra) => ({ factors, build, tier: "small", ...extra });
export const large = (factors, build, extra) => group(factors, build, { tier: "large", ...extra });
/** For cases that each compile shaders which other operators try: a GPU runs only the first few, unless
 * OPWEAVE_DEPTH is set. */
export const fewOnGpu = (factors, build) => group(factors, build, { gpuCount: 4 });
export const refused = (code, factors, build) => group(factors, build, { refused: code });

/** `reference` takes the operator's own arguments, and gives its result as `Host`s. */
export const operator = (name, reference, tolerance, groups) => ({
  name,
  reference,
  tolerance,
  groups,
});

const pairsOf = (row) =>
  row.flatMap((a, i) => row.slice(0, i).map((b, j) => `${j}:${b},${i}:${a}`));

/** A row that holds the values `fixed` and, greedily, as many pairs not yet `covered` as it can. */
function completeRow(counts, fixed, covered) {
  const row = counts.map((_, i) => fixed[i]);
  counts.forEach((count, i) => {
    if (row[i] !== undefined) return;
    const key = (value, j) =>
      j < i ? `${j}:${row[j]},${i}:${value}` : `${i}:${value},${j}:${row[j]}`;
    const gain = (value) =>
      row.filter((other, j) => other !== undefined && !covered.has(key(value, j))).length;
    const values = range(count).map((value) => (value + covered.size) % count);
    row[i] = values.reduce((best, value) => (gain(value) > gain(best) ? value : best));
  });
  return row;
}

/** Rows of indices into factors that have `counts` values. */
export function combine(counts, depth) {
  const rows = new Map();
  const covered = new Set();
  const add = (row) => {
    rows.set(String(row), row);
    for (const pair of pairsOf(row)) covered.add(pair);
  };
  for (const i of range(Math.max(1, ...counts))) add(counts.map((count) => i % count));
  for (const i of depth >= 2 ? range(counts.length) : []) {
    for (const j of range(i)) {
      for (const k of range(counts[i] * counts[j])) {
        const [a, b] = [k % counts[i], Math.floor(k / counts[i])];
        if (!covered.has(`${j}:${b},${i}:${a}`))
          add(completeRow(counts, { [i]: a, [j]: b }, covered));
      }
    }
  }
  if (depth >= 3 && sizeOf(counts) <= LARGEST_PRODUCT) {
    for (const k of range(sizeOf(counts))) {
      add(counts.map((count, i) => Math.floor(k / sizeOf(counts.slice(0, i))) % count));
    }
  }
  return [...rows.values()];
}

export const show = (value) =>
  JSON.stringify(value, (_, item) => {
    if (typeof item === "bigint") return `${item}n`;
    if (typeof item === "number" && !Number.isFinite(item)) return String(item);
    return ArrayBuffer.isView(item) ? `${item.constructor.name}(${item})` : item;
  })?.replaceAll('"', "");

/** An operator's cases: `{ name, operator, factors, args(data), reference, tolerance, refused }`. */
export function casesOf(
  { name, reference, tolerance, groups },
  { tier = "small", depth = 1 } = {},
) {
  return groups.flatMap((each, index) => {
    if (each.tier !== tier) return [];
    const entries = Object.entries(each.factors);
    return combine(
      entries.map(([, values]) => values.length),
      depth,
    ).map((row, position) => {
      const factors = Object.fromEntries(entries.map(([key, values], i) => [key, values[row[i]]]));
      return {
        name: `${name} #${index} ${show(factors)}`,
        operator: name,
        factors,
        args: (data, changed) => each.build({ ...factors, ...changed }, data),
        reference,
        tolerance: each.tolerance ?? tolerance,
        refused: each.refused,
        isSlowOnGpu: position >= (each.gpuCount ?? Infinity),
      };
    });
  });
}
