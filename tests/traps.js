// Kinds of fault that users have met in web tensor libraries, each cut down to a small input.
// Loading faults are in core/loading.*.test.js.

import * as ow from "opweave";
import { checkEqual, checkRefused } from "./framework/check.js";
import { range } from "./framework/host.js";
import { download } from "./framework/runners.js";

/** Reads the tensor that `compute` makes, and frees it and all its inputs. */
async function read(compute) {
  const result = ow.scope(compute);
  return download(result).finally(() => result.dispose());
}

/** `compute` gets a `tensor` function and the options for the device under test. */
const gives = (expected, compute) => async (device) => {
  const tensor = (data, shape, dtype) =>
    ow.tensor(data, shape, { device, ...(dtype && { dtype }) });
  const { values, shape } = await read(() => compute(tensor, { device }));
  if (expected.shape) checkEqual(shape, expected.shape, "shape");
  if (Array.isArray(expected)) checkEqual([...values], expected, "values");
  else
    checkEqual(
      values.findIndex((value, i) => value !== expected.each(i)),
      -1,
      "first wrong element",
    );
};

const MIB = 2 ** 20;

/** Runs `check` while `count` tensors of 64 MiB are alive on the CPU. */
async function whileHolding(count, check) {
  const held = range(count).map(() => ow.zeros([64 * MIB], { dtype: "uint8" }));
  try {
    await check();
  } finally {
    for (const each of held) each.dispose();
  }
}

export const TRAPS = {
  "over 65,535 workgroups": gives({ shape: [65536, 1, 1], each: () => 6 }, (_, on) =>
    ow.matmul(ow.full([65536, 1, 1], 2, on), ow.full([65536, 1, 1], 3, on)),
  ),
  "over 65,535 rows": gives({ shape: [70000, 2], each: () => 0.5 }, (_, on) =>
    ow.softmax(ow.ones([70000, 2], on), 1),
  ),
  "a NaN beside a huge angle": gives([1], (tensor) => {
    const cosines = ow.cos(tensor([2 ** 24, 0, 0, 0, NaN, ...Array(11).fill(0)]));
    return ow.sign(ow.slice(cosines, [0], [1]));
  }),
  "over the binding size": (device) =>
    gives({ shape: [33_792_000], each: () => 1 }, (_, on) => ow.exp(ow.zeros([33_792_000], on)))(
      device,
    ).catch((error) => {
      if (device === "cpu" || error.code !== "limit-exceeded") throw error;
    }),
  "over the binding count": gives(range(32), (tensor) =>
    ow.concat(
      range(32).map((i) => tensor([i])),
      0,
    ),
  ),
  "overflow inside tanh": gives([1, -1], (tensor) => ow.tanh(tensor([1000, -1000]))),
  "overflow inside gelu": gives([500], (tensor) => ow.gelu(tensor([500]))),
  "exact powers": gives([4_000_000, 24], (tensor) =>
    ow.pow(tensor([-2000, 576]), tensor([2, 0.5])),
  ),
  "an exact square, by a number": gives([4_000_000], (tensor) => ow.pow(tensor([-2000]), 2)),
  "an exact root, by a number": gives([24], (tensor) => ow.pow(tensor([576]), 0.5)),
  "an exact quotient": gives([11], (tensor) => ow.ceil(ow.div(tensor([165]), tensor([15])))),
  "every exact quotient of small integers": gives(
    { shape: [255, 255], each: (i) => 1 + (i % 255) },
    (_, on) => {
      const row = ow.arange(1, 256, 1, { ...on, dtype: "float32" });
      const column = ow.reshape(row, [255, 1]);
      return ow.div(ow.mul(column, row), column);
    },
  ),
  "float16 subnormals, infinities and NaN lost in widening": async (device) => {
    const bits = Uint16Array.from(range(2 ** 16));
    const exact = (word) => {
      const [exponent, fraction] = [(word >> 10) & 31, word & 1023];
      const finite = (exponent ? 1024 + fraction : 2 * fraction) * 2 ** (exponent - 25);
      return (word >> 15 ? -1 : 1) * (exponent < 31 ? finite : fraction ? Number.NaN : Infinity);
    };
    const { values } = await read(() =>
      ow.cast(ow.tensor(bits, [2 ** 16], { dtype: "float16", device }), "float32"),
    );
    const isWrong = (value, word) => !Object.is(value, exact(word));
    checkEqual(values.findIndex(isWrong), -1, "first wrong element");
  },
  "sums kept in float16": gives(
    { shape: [1, 1, 256, 256], each: (i) => (i % 2 ? 1 : -1) },
    (tensor) =>
      ow.instanceNormalization(
        tensor(
          range(65536).map((i) => (i % 2 ? 3 : 1)),
          [1, 1, 256, 256],
          "float16",
        ),
      ),
  ),
  "channels that do not fill a vector": gives([30], (tensor, on) =>
    ow.convTranspose2d(tensor([1, 2, 3, 4, 5], [1, 5, 1, 1]), ow.full([5, 1, 1, 1], 2, on)),
  ),
  "uneven padding": gives([9, 6, 6, 4], (_, on) =>
    ow.conv2d(ow.ones([1, 1, 4, 4], on), ow.ones([1, 1, 3, 3], on), {
      strides: [2, 2],
      padding: [0, 1, 0, 1],
    }),
  ),
  "rounded-up pooling": gives([2, 4, 5], (tensor) =>
    ow.maxPool2d(tensor([1, 2, 3, 4, 5], [1, 1, 1, 5]), {
      windowDimensions: [1, 2],
      strides: [1, 2],
      outputShapeRounding: "ceil",
    }),
  ),
  "a window larger than the input": (device) =>
    checkRefused(
      () =>
        read(() =>
          ow.averagePool2d(ow.ones([1, 1, 3, 1], { device }), { windowDimensions: [2, 2] }),
        ),
      "shape-mismatch",
    ).then(() => {}),
  "empty tensors": gives({ shape: [2, 0] }, (_, on) =>
    ow.add(ow.zeros([2, 0], on), ow.ones([2, 1], on)),
  ),
  "packed byte tails": gives([1, 1, 1, 0, 0, 0, 1, 1, 1], (tensor) =>
    ow.expand(tensor([1, 0, 1], [3, 1], "bool"), [3, 3]),
  ),
  "integers through floats": gives([16777219], (tensor) =>
    ow.reduceSum(tensor(Int32Array.of(16777216, 1, 1, 1))),
  ),
  "a subarray as input": gives([3, 4], (tensor) =>
    ow.add(tensor(Float32Array.of(1, 2, 3, 4).subarray(2)), 0),
  ),
  async "memory growth"(device) {
    const earlier = ow.scope(() => ow.add(ow.tensor([1, 2], [2], { device }), 1));
    const [before, pending] = [await earlier.data(), earlier.data()];
    await whileHolding(8, async () => {
      const arrays = [before, await pending, await earlier.data()];
      checkEqual(
        arrays.map((array) => [...array]),
        [
          [2, 3],
          [2, 3],
          [2, 3],
        ],
        "read before, across and after",
      );
    }).finally(() => earlier.dispose());
  },
  "high addresses": (device) =>
    whileHolding(32, async () => {
      await gives([4, 6], (tensor) => ow.add(tensor([1, 2]), tensor([3, 4])))(device);
      // A small tensor may fit a gap lower down; one of 64 MiB cannot.
      await gives([4, 6], () => {
        const data = new Float32Array(16 * MIB).fill(1).fill(3, -1);
        return ow.slice(ow.add(ow.tensor(data), 3), [data.length - 2], [2]);
      })(device);
    }),
  // NVIDIA's compiler can lose a negation where it joins two maxima or minima.
  "a negated integer among several maxima": async (device) => {
    const spec = { dtype: "int32", shape: [2] };
    const program = ow.trace({ a: spec, b: spec }, ({ a, b }) => ({
      sizes: ow.max(ow.abs(a), b),
      greatest: ow.max(ow.max(ow.neg(a), b), 1),
      least: ow.min(ow.min(ow.neg(b), a), -1),
    }));
    const session = await program.compile({ device }).finally(() => program.dispose());
    const feeds = { a: Int32Array.of(-7, 5), b: Int32Array.of(2, 3) };
    const outputs = await session.run(feeds).finally(() => session.dispose());
    checkEqual(
      Object.values(outputs).flatMap(({ data }) => [...data]),
      [7, 5, 7, 3, -7, -3],
      "values",
    );
  },
  "shader cache keys": async (device) => {
    const convolved = (activation) => (tensor) =>
      activation(ow.conv2d(tensor([-4, 9], [1, 1, 1, 2]), tensor([2], [1, 1, 1, 1])));
    await gives([0, 18], convolved(ow.relu))(device);
    await gives(
      [0, 6],
      convolved((y) => ow.clamp(y, { minValue: 0, maxValue: 6 })),
    )(device);
    await gives(
      [-1, 5],
      convolved((y) => ow.clamp(y, { minValue: -1, maxValue: 5 })),
    )(device);
  },
};
