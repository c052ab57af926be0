// The CPU's kernels choose their loops by shape and by value. These shapes lie on both sides of each
// choice, and the results must equal those of plain loops.

import * as ow from "opweave";
import { beforeAll, expect, test } from "vitest";
import { start } from "../setup.js";

beforeAll(() => start());

const ARRAYS = {
  uint8: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
};
const { fround } = Math;
const range = (length) => [...Array(length).keys()];
const sizeOf = (shape) => shape.reduce((count, size) => count * size, 1);
const isLong = (dtype) => dtype.endsWith("int64");

let state = 1;
function below(limit) {
  state = (state * 48271) % 0x7fffffff;
  return state % limit;
}

function made(dtype, shape, element) {
  const values = range(sizeOf(shape)).map(element);
  const data = ARRAYS[dtype].from(isLong(dtype) ? values.map(BigInt) : values);
  return { data, tensor: ow.tensor(data, shape, { dtype }) };
}

function expectElements(tensor, expected, what) {
  const [found, wanted] = [tensor.dataSync(), ARRAYS[tensor.dtype].from(expected)];
  const at = wanted.findIndex((value, i) => !Object.is(value, found[i]));
  expect([found.length, at, found[at]], `${what}`).toEqual([wanted.length, -1, wanted[at]]);
}

const scoped = (name, body) => test(name, () => ow.scope(() => void body()));

/** The positions of each lane along the middle axis. */
const lanesOf = ([outer, len, inner]) =>
  range(outer * inner).map((lane) =>
    range(len).map((at) => (Math.floor(lane / inner) * len + at) * inner + (lane % inner)),
  );

const LANES = [
  [700, 2, 1],
  [90, 9, 1],
  [30, 43, 1],
  [2, 2500, 1],
  [150, 3, 3],
  [20, 40, 2],
  [60, 4, 4],
  [40, 7, 7],
  [2, 400, 3],
  [3, 20, 13],
  [2, 9, 300],
  [1, 6, 1030],
];

scoped("running sums and products", () => {
  for (const dtype of ["float32", "float64", "int32", "int64", "int16"]) {
    for (const [i, shape] of LANES.entries()) {
      const { data, tensor } = made(dtype, shape, () => 2 * below(2) - 1);
      const options = { exclusive: i % 3 === 1, reversed: i % 2 === 1 };
      for (const [scan, identity, join] of [
        [ow.cumulativeSum, 0, (a, b) => a + b],
        [ow.cumulativeProduct, 1, (a, b) => a * b],
      ]) {
        const expected = Array(data.length);
        for (const lane of lanesOf(shape)) {
          let total = isLong(dtype) ? BigInt(identity) : identity;
          for (const at of options.reversed ? lane.toReversed() : lane) {
            expected[at] = options.exclusive ? total : join(total, data[at]);
            total = join(total, data[at]);
          }
        }
        expectElements(scan(tensor, 1, options), expected, [dtype, shape]);
      }
    }
  }
});

scoped("sums, the positions of extremes, and the first few in order", () => {
  const elements = [
    ["float32", () => (below(300) ? below(50) : Number.NaN)],
    ["float64", () => 1 + below(50) * 2 ** -40],
    ["int64", () => below(50) - 25],
    ["int64", () => 2 ** 40 * (below(3) - 1) + below(50)],
    ["int64", () => (below(2000) ? below(50) : 2 ** 31)],
    ["int8", () => below(256)],
    ["uint8", () => below(256)],
  ];
  for (const [dtype, element] of elements) {
    for (const shape of LANES) {
      const { data, tensor } = made(dtype, shape, element);
      const lanes = lanesOf(shape).map((lane) => lane.map((at) => data[at]));
      const sums = lanes.map((lane) => lane.reduce((sum, value) => sum + value));
      expectElements(ow.reduceSum(tensor, { axes: [1] }), sums, [dtype, shape]);
      const orders = lanes.map((lane) => {
        const rank = (at) => (Number.isNaN(lane[at]) ? -1e30 : Number(lane[at]));
        return range(lane.length).sort((a, b) => rank(b) - rank(a));
      });
      const firsts = lanes.map((lane, i) =>
        lane.some(Number.isNaN) ? lane.findIndex(Number.isNaN) : orders[i][0],
      );
      expectElements(ow.argMax(tensor, 1), firsts, [dtype, shape]);
      for (const k of [1, 5, 16, 17].filter((k) => k <= shape[1])) {
        const expected = Array(orders.length * k);
        for (const [i, lane] of lanesOf(shape.with(1, k)).entries())
          for (const [rank, at] of lane.entries()) expected[at] = orders[i][rank];
        expectElements(ow.topK(tensor, k, { axis: 1 }).indices, expected, [dtype, shape, k]);
      }
    }
  }
});

scoped("gathers and scatters of elements, and of long rows", () => {
  for (const shape of [...LANES, [5, 33, 33]]) {
    for (const axis of [1, 2]) {
      const { data, tensor } = made("int16", shape, (at) => at);
      const indices = made("int32", shape, () => below(shape[axis]));
      const stride = sizeOf(shape.slice(axis + 1));
      const place = (at) =>
        at + (indices.data[at] - (Math.floor(at / stride) % shape[axis])) * stride;
      const picked = range(data.length).map((at) => data[place(at)]);
      expectElements(ow.gatherElements(tensor, indices.tensor, { axis }), picked, shape);
      const written = data.slice();
      for (const [at, value] of data.entries()) written[place(at)] = value;
      expectElements(ow.scatterElements(tensor, indices.tensor, tensor, { axis }), written, shape);
    }
  }
  const rows = ow.tensor(Int32Array.of(1, 0, 1), [3, 1]);
  for (const dtype of ["int8", "uint32", "int64", "float64"]) {
    for (const len of [5, 64, 131]) {
      const [old, updates] = [2, 3].map((count) => made(dtype, [count, len], () => below(256)));
      const expected = old.data.slice();
      for (const [at, value] of updates.data.entries()) {
        const place = (1 - (Math.floor(at / len) % 2)) * len + (at % len);
        if (value > expected[place]) expected[place] = value;
      }
      const found = ow.scatterND(old.tensor, rows, updates.tensor, { reduction: "max" });
      expectElements(found, expected, [dtype, len]);
    }
  }
});

scoped("quotients, remainders, shifts and squares of integers of any size", () => {
  for (const dtype of Object.keys(ARRAYS).filter((dtype) => dtype.includes("int"))) {
    const bits = BigInt(8 * ARRAYS[dtype].BYTES_PER_ELEMENT);
    const narrow = (value) => (isLong(dtype) ? value : Number(BigInt.asIntN(32, value)));
    const signed = (size) => (dtype.startsWith("u") || below(2) ? size : -size);
    // Sizes grow along the list, so that the quick way is taken at first, and then left.
    const element = (length) => narrow(signed((1n << BigInt(length)) + BigInt(below(3) - 1)));
    const a = made(dtype, [650], (at) => element(Math.floor(at / 10)));
    const b = made(dtype, [650], (at) => element(below(1 + Math.floor(at / 10))));
    const check = (found, result) =>
      expectElements(
        found,
        range(650).map((at) => narrow(result(BigInt(a.data[at]), BigInt(b.data[at])))),
        dtype,
      );
    check(ow.div(a.tensor, b.tensor), (x, y) => y && x / y);
    check(ow.mod(a.tensor, b.tensor, { truncated: true }), (x, y) => y && x % y);
    check(ow.mod(a.tensor, b.tensor), (x, y) => y && ((x % y) + y) % y);
    check(ow.pow(a.tensor, made(dtype, [], () => 2).tensor), (x) => x * x);
    for (const count of [0n, 3n, bits - 1n, bits]) {
      check(ow.shiftLeft(a.tensor, Number(count)), (x) => x << count);
      check(ow.shiftRight(a.tensor, Number(count)), (x) => x >> count);
    }
  }
});

scoped("expressions whose operands are the same along each row", () => {
  const special = [0, -0, Number.NaN, Number.NEGATIVE_INFINITY];
  for (const shape of [
    [3, 70, 4],
    [2, 60, 49],
    [1, 2, 4099],
  ]) {
    const channel = (at) => Math.floor(at / shape[2]) % shape[1];
    for (const [dtype, round] of [
      ["float32", fround],
      ["float64", Number],
    ]) {
      const x = made(dtype, shape, () => special[below(40)] ?? below(999) / 7 - 70);
      const [mean, scale, bias] = range(3).map(() => made(dtype, [shape[1]], () => below(99) / 7));
      const variance = made(dtype, [shape[1]], () => 1).tensor;
      const options = { scale: scale.tensor, bias: bias.tensor, epsilon: 0 };
      const each = (result) => Array.from(x.data, (value, at) => result(value, channel(at)));
      expectElements(
        ow.batchNormalization(x.tensor, mean.tensor, variance, options),
        each((value, c) => round(round(value - mean.data[c]) * scale.data[c]) + bias.data[c]),
        [dtype, shape],
      );
      expectElements(
        ow.prelu(x.tensor, ow.reshape(scale.tensor, [-1, 1])),
        each((value, c) => (value < 0 ? value * scale.data[c] : value)),
        [dtype, shape],
      );
    }
  }
});

scoped("every float16 is classified and clamped as its float32 is", () => {
  const halves = ow.tensor(Uint16Array.from(range(2 ** 16)), undefined, { dtype: "float16" });
  const flipped = (x) => ow.reverse(x, { axes: [0] });
  const functions = [
    ow.sign,
    ow.isNaN,
    ow.isInfinite,
    ow.relu,
    (x) => ow.clamp(x, { minValue: -0.25, maxValue: 6 }),
    (x) => ow.min(x, 0),
    (x) => ow.max(x, flipped(x)),
    (x) => ow.min(x, flipped(x)),
  ];
  for (const apply of functions) {
    const [found, expected] = [halves, ow.cast(halves, "float32")].map((x) =>
      ow.cast(apply(x), "float32"),
    );
    expectElements(found, expected.dataSync(), apply);
  }
});

scoped("triangles of short rows, and of long ones", () => {
  for (const [rows, columns] of [2, 3, 5, 15, 16, 257].map((columns) => [70, columns])) {
    for (const dtype of ["uint8", "float32"]) {
      const ones = made(dtype, [2, rows, columns], () => 1).tensor;
      const above = (at) => (at % columns) - (Math.floor(at / columns) % rows);
      const triangle = range(2 * rows * columns).map((at) => Number(above(at) >= -40));
      expectElements(ow.triangular(ones, { diagonal: -40 }), triangle, columns);
      const line = range(rows * columns).map((at) => Number(above(at) === -40));
      expectElements(ow.eye(rows, { columns, diagonal: -40, dtype }), line, columns);
    }
  }
});

scoped("inputs that take turns at a large output", () => {
  const [left, right] = [2, 3].map((len) => made("float64", [1, 30_011, len], (at) => len * at));
  const joined = range(5 * 30_011).map((at) => {
    const [row, column] = [Math.floor(at / 5), at % 5];
    return column < 2 ? left.data[2 * row + column] : right.data[3 * row + column - 2];
  });
  expectElements(ow.concat([left.tensor, right.tensor], 2), joined, "concat");
});

scoped("one operation on long rows that end within a step", () => {
  const shape = [40, 3, 137];
  for (const dtype of ["int8", "float64"]) {
    const x = made(dtype, shape, () => below(100));
    for (const [other, place] of [
      [[40, 1, 137], (at) => 137 * Math.floor(at / 411) + (at % 137)],
      [[40, 3, 1], (at) => Math.floor(at / 137)],
    ]) {
      const y = made(dtype, other, () => below(100));
      const each = (result) => Array.from(x.data, (value, at) => result(value, y.data[place(at)]));
      expectElements(ow.max(y.tensor, x.tensor), each(Math.max), [dtype, other]);
      const lesser = ow.cast(ow.lesser(x.tensor, y.tensor), "uint8");
      expectElements(
        lesser,
        each((a, b) => Number(a < b)),
        [dtype, other],
      );
    }
  }
});
