// Fused expressions give the very bits of their operators called one by one.

import * as ow from "opweave";
import { beforeAll, expect, test } from "vitest";
import { start } from "../setup.js";
import { floats, runOnce, wave, waves } from "./helpers.js";

beforeAll(() => start());

const NUMBERS = [0, -0, 0.5, -1.25, 3];
const SPECIALS = [0, -0, NaN, Infinity, -Infinity];

/** Each takes three tensors and a number. */
const OPERATIONS = [
  ...["add", "sub", "mul", "div", "max", "min"].flatMap((name) => [
    ([a, b]) => ow[name](a, b),
    ([a, b]) => ow[name](b, a),
    ([a], number) => ow[name](a, number),
    ([a], number) => ow[name](number, a),
  ]),
  ([a]) => ow.abs(a),
  ([a]) => ow.roundEven(a),
  ([a]) => ow.floor(a),
  ([a]) => ow.cast(ow.cast(a, "float16"), "float32"),
  ([a, b, c]) => ow.where(ow.lesser(b, c), a, b),
  ([a, b, c]) => ow.where(ow.lesser(a, c), b, a),
  ([a, b], number) => ow.where(ow.greater(b, number), a, number),
];

function expression(seed, leaves) {
  let state = seed + 1;
  const pick = (list) => {
    state = (state * 48271) % (2 ** 31 - 1);
    return list[(state >> 8) % list.length];
  };
  const values = [...leaves];
  for (let count = pick([2, 3, 6, 14]); count > 0; count--) {
    const operands = [
      pick([values.at(-1), values.at(-1), pick(values)]),
      pick(values),
      pick(values),
    ];
    values.push(pick(OPERATIONS)(operands, pick(NUMBERS)));
  }
  return ow.sub(values.at(-1), leaves[0]);
}

test.each([
  [1, 13],
  [3, 16],
  [700, 3],
  [41, 133],
  [3, 1111],
])("random expressions over [%i, %i], with broadcast rows and columns", async (rows, columns) => {
  const inputs = {
    x: { shape: [rows, columns], data: wave(rows * columns) },
    row: { shape: [columns], data: wave(columns, 1) },
    column: { shape: [rows, 1], data: wave(rows, 2) },
  };
  inputs.x.data.set(SPECIALS, 4);
  const entries = Object.entries(inputs);
  const specs = Object.fromEntries(entries.map(([name, { shape }]) => [name, floats(...shape)]));
  for (let seed = columns * 100; seed < columns * 100 + 40; seed++) {
    const program = ow.trace(specs, ({ x, row, column }) => ({
      y: expression(seed, [x, row, column]),
    }));
    const { y } = await runOnce(program, inputs, "cpu");
    const leaves = () => entries.map(([, { data, shape }]) => ow.tensor(data, shape));
    const eager = ow.scope(() => expression(seed, leaves()));
    const expected = await eager.data().finally(() => eager.dispose());
    const wrong = y.data.findIndex((value, at) => !Object.is(value, expected[at]));
    expect(wrong, `seed ${seed}`).toBe(-1);
  }
});

test("a float16 bias that is widened ahead of the run keeps its values", async () => {
  const biased = (x) => {
    const bias = ow.cast(waves([37], 1), "float16");
    return ow.add(ow.cast(x, "float16"), bias);
  };
  const program = ow.trace({ x: floats(5, 37) }, ({ x }) => ({ y: biased(x) }));
  const { y } = await runOnce(program, { x: { shape: [5, 37], data: wave(5 * 37) } }, "cpu");
  const eager = ow.scope(() => biased(waves([5, 37])));
  expect(y.data).toEqual(await eager.data().finally(() => eager.dispose()));
});

test.each([32, 37])(
  "a function after a product's bias is the eager one, for %i columns",
  async (columns) => {
    const layer = (x) => ow.gelu(ow.add(ow.matmul(x, waves([9, columns], 1)), waves([columns], 2)));
    const program = ow.trace({ x: floats(23, 9) }, ({ x }) => ({ y: layer(x) }));
    const { y } = await runOnce(program, { x: wave(23 * 9) }, "cpu");
    const eager = ow.scope(() => layer(waves([23, 9])));
    expect(y.data).toEqual(await eager.data().finally(() => eager.dispose()));
  },
);

test("float16 stays in float32 between the CPU's steps, unless a cast asks for it", async () => {
  const filled = (value) =>
    ow.cast(ow.tensor(new Float32Array(16 * 16).fill(value), [16, 16]), "float16");
  const program = ow.trace({ x: floats(5, 16) }, ({ x }) => {
    const shrunk = (large) => ow.cast(ow.matmul(large, filled(2 ** -10)), "float32");
    return {
      kept: shrunk(ow.matmul(ow.cast(x, "float16"), filled(1024))),
      rounded: shrunk(ow.cast(ow.mul(x, 16384), "float16")),
    };
  });
  const { kept, rounded } = await runOnce(program, { x: new Float32Array(80).fill(8) }, "cpu");
  expect(kept.data).toEqual(new Float32Array(80).fill(2048));
  expect(rounded.data).toEqual(new Float32Array(80).fill(Infinity));
});

test("whole powers of float64 are exact", async () => {
  const pairs = [];
  for (let base = -300; base <= 300; base++) {
    for (let power = 1; Math.abs(base) > 1 && Math.abs(base) ** power < 2 ** 53; power++) {
      pairs.push([base, power, Number(BigInt(base) ** BigInt(power))]);
      pairs.push([base * base, 0.5, Math.abs(base)]);
    }
  }
  const column = (at) => Float64Array.from(pairs, (pair) => pair[at]);
  const powers = ow.scope(() => ow.pow(ow.tensor(column(0)), ow.tensor(column(1))));
  expect(await powers.data().finally(() => powers.dispose())).toEqual(column(2));
});
