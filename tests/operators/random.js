// Random numbers. With a seed they are a function of their arguments, like any other result.

import { group, large, operator, refused } from "../framework/cases.js";
import { FLOATS, roundFloat, ulp } from "../framework/dtypes.js";
import { Host, range, sizeOf, sum } from "../framework/host.js";
import { arithmetic, identical, transcendental } from "../framework/tolerances.js";

/** Philox4x32-10. */
export function philox(counter, key) {
  let [words, [low, high]] = [counter, key];
  const product = (a, b) => [Number((BigInt(a) * BigInt(b)) >> 32n), Math.imul(a, b)];
  for (let round = 0; round < 10; round++) {
    const [first, second] = [product(words[0], 0xd2511f53), product(words[2], 0xcd9e8d57)];
    words = [second[0] ^ words[1] ^ low, second[1], first[0] ^ words[3] ^ high, first[1]];
    words = words.map((word) => word >>> 0);
    [low, high] = [low + 0x9e3779b9, high + 0xbb67ae85];
  }
  return words;
}

function bits(count, seed, stream) {
  const key = new Uint32Array(Float64Array.of(seed + 0).buffer);
  return range(Math.ceil(count / 4)).flatMap((block) => philox([block, stream, 0, 0], key));
}

function fractions(dtype, shape, seed, stream) {
  const low = dtype === "float64" ? bits(sizeOf(shape), seed, 2 * stream + 1) : [];
  const high = bits(sizeOf(shape), seed, 2 * stream);
  return high.map((word, i) => (word >>> 8) * 2 ** -24 + (low[i] >>> 8) * 2 ** -48);
}

function randomUniform(shape, { low = 0, high = 1, seed, dtype = "float32" }) {
  const [from, to] = [low, high].map((end) => roundFloat(dtype, end));
  const last = Math.max(from, to - ulp(dtype, to > 0 ? to - ulp(dtype, to) / 2 : to));
  const drawn = fractions(dtype, shape, seed, 0);
  return Host.sums(dtype, shape, 2, (_, i) => {
    const terms = [from * (1 - drawn[i]), to * drawn[i]];
    return [Math.min(sum(terms), last), sum(terms.map(Math.abs))];
  });
}

function randomNormal(shape, { mean = 0, scale = 1, seed, dtype = "float32" }) {
  const [tails, turns] = [0, 1].map((stream) => fractions(dtype, shape, seed, stream));
  return Host.sums(dtype, shape, 2, (_, i) => {
    const [radius, angle] = [scale * Math.sqrt(-2 * Math.log1p(-tails[i])), 2 * Math.PI * turns[i]];
    // The rounding of the angle moves the result by a share of the radius.
    return [mean + radius * Math.cos(angle), Math.abs(mean) + radius * (1 + angle)];
  });
}

/** For each sample, where it falls from 0 to 1, and the running sums of its row's chances. */
function draws(logits, { count = 1, seed }) {
  const classes = logits.shape.at(-1);
  const rows = range(logits.size / classes).map((row) => {
    const own = Array.from(logits.values.subarray(row * classes, (row + 1) * classes), (logit) =>
      Number.isNaN(logit) ? -Infinity : Number(logit),
    );
    const most = own.reduce((a, b) => Math.max(a, b));
    if (most === -Infinity) return [];
    const weights = own.map((logit) => (logit === most ? 1 : Math.exp(logit - most)));
    const total = sum(weights);
    let passed = 0;
    return weights.map((weight) => {
      passed += weight;
      return passed / total;
    });
  });
  const words = bits(rows.length * count, seed, 0).slice(0, rows.length * count);
  return words.map((word, i) => [word / 2 ** 32, rows[Math.floor(i / count)]]);
}

function multinomial(logits, options) {
  const found = draws(logits, options).map(([at, bounds]) => bounds.findIndex((end) => end > at));
  return new Host(options.dtype ?? "int32", logits.shape.with(-1, options.count ?? 1), found);
}

/** Whether no sample falls so near the end of a class that rounding could decide it. */
export const isFarFromBounds = (logits, options) =>
  draws(logits, options).every(([at, bounds]) => bounds.every((end) => Math.abs(end - at) > 3e-6));

/** The call with the first seed that gives it one right answer. */
function decided(logits, options) {
  const seed = range(100).find((each) => isFarFromBounds(logits, { ...options, seed: each }));
  return [logits, { ...options, seed }];
}

const SHAPES = [[7, 13], [], [0, 3], [1], [15], [16], [17], [4099]];
const SEEDS = [1, 0, -2.5, 2 ** 53 - 1];
const drawing = ({ shape, dtype, seed, options }) => [shape, { dtype, seed, ...options }];

const floatGroups = (options, wrong) => [
  group({ dtype: FLOATS, options, seed: SEEDS, shape: [SHAPES[0]] }, drawing),
  group({ shape: SHAPES, dtype: ["float32"], seed: SEEDS }, drawing),
  refused("invalid-argument", { options: wrong, shape: [[2]] }, drawing),
  large({ shape: [[300007]], dtype: ["float32"], seed: [5] }, drawing),
];

export default [
  operator(
    "randomUniform",
    randomUniform,
    arithmetic,
    floatGroups(
      [{}, { low: -3, high: 5 }, { low: 1000, high: 1001 }, { low: -2, high: -2 }],
      [{ low: 2 }, { high: Infinity }, { high: 1e5, dtype: "float16" }, { dtype: "int32" }],
    ),
  ),
  operator(
    "randomNormal",
    randomNormal,
    transcendental,
    floatGroups(
      [{}, { mean: -3, scale: 0.25 }, { mean: 7, scale: 0 }],
      [{ scale: -1 }, { mean: Infinity }],
    ),
  ),
  operator("multinomial", multinomial, identical, [
    group(
      {
        shape: [[3, 10], [1], [2, 3, 16], [2, 17], [0, 4], [300]],
        dtype: FLOATS,
        count: [1, 4, 33, 0],
        index: ["int32", "int64"],
      },
      (c, data) =>
        decided(data.uniform(c.dtype, c.shape, -3, 3), { count: c.count, dtype: c.index }),
    ),
    group({ dtype: FLOATS, count: [2, 9] }, (c, data) => [
      data.among(c.dtype, [40, 3], [-Infinity, -Infinity, NaN, Infinity, 0, -60000]),
      { count: c.count, seed: 1 },
    ]),
    refused("shape-mismatch", { shape: [[], [2, 0]] }, (c) => [new Host("float32", c.shape)]),
    // Most classes have no chance, which leaves the others wide enough for one right answer.
    large(
      {
        shape: [
          [4, 50257],
          [20011, 3],
        ],
      },
      (c, data) => {
        const period = Math.ceil(c.shape[1] / 100);
        const logits = Host.fill("float32", c.shape, (i) =>
          i % period ? -Infinity : Math.fround(data.number(-3, 3)),
        );
        return decided(logits, { count: 3 });
      },
    ),
  ]),
];
