// Calls whose answers fit their dtype although a square, a partial sum or a masked term does not,
// and widened integer sums whose answers do not fit. Each runs eagerly and as a program.

import * as opweave from "opweave";
import { checkEqual, checkRefused, checkResult } from "./framework/check.js";
import { DTYPES, isFloat, roundFloat } from "./framework/dtypes.js";
import { findAll, Host } from "./framework/host.js";
import { RUNNERS } from "./framework/runners.js";
import { OPERATORS } from "./operators/index.js";

/** A tensor that repeats `values`. */
const cycle = (dtype, shape, values) =>
  Host.fill(dtype, shape, (i) => {
    const value = values[i % values.length];
    return isFloat(dtype) ? roundFloat(dtype, value) : value;
  });
const vector = (dtype, values) => cycle(dtype, [values.length], values);

/** Far tighter than any fault of range, and wide enough for the rounding of the inputs. */
const NEARLY = {
  name: "nearly",
  bound: ({ dtype, values }, i) => 32 * DTYPES[dtype].epsilon * Math.abs(values[i]),
};

const runnersOn = (device) => RUNNERS.filter((runner) => runner.device === device);

async function checkCall(device, [name, ...args], expected, tolerance = NEARLY) {
  if (device !== "cpu" && findAll(args, Host)[0].dtype === "float64") return;
  for (const runner of runnersOn(device)) {
    for await (const [how, actual] of runner.results(name, args, expected)) {
      const what = `${name} of ${args[0].dtype}[${args[0].shape}] ${args[0].values[0]}…`;
      checkResult(actual, expected, tolerance, device, `${what}, ${runner.name}, ${how}`);
    }
  }
}

/** For float32, whose extremes are ordinary numbers to the float64 references. */
function checkByReference(device, name, ...args) {
  const { reference, tolerance } = OPERATORS.find((operator) => operator.name === name);
  return checkCall(device, [name, ...args], reference(...args), tolerance);
}

async function checkTooLarge(device, [name, ...args]) {
  for (const runner of runnersOn(device)) {
    const error = await checkRefused(() => runner.results(name, args).next(), "limit-exceeded");
    checkEqual(error.message.includes("outputDataType"), true, error.message);
    if (device !== "cpu") await opweave.synchronize().catch(() => {});
  }
}

/** For each float dtype: a number near the largest, and two whose squares are out of range. */
const EXTREMES = [
  { dtype: "float32", top: 3e38, huge: 1e20, tiny: 1e-30 },
  { dtype: "float64", top: 1.5e308, huge: 1e200, tiny: 1e-200 },
];

/** The sizes of neighbouring lanes, on both sides of each edge where a kernel changes its unit. */
const SIZES = [1, 2e19, 1e-30, 3e38, 0, 1e-36, 2 ** 44, 2 ** -39, 2 ** 96, 1e-20];

/** Lanes along `axis` of each of the `SIZES`, whose elements differ by up to a factor of 4. */
function lanesOfEverySize(shape, axis, sizes = SIZES) {
  const lane = (at) => at.reduce((n, i, k) => (k === axis ? n : n * shape[k] + i), 0);
  const element = (i) => [0.5, -1, 0.25, 0.75, -0.375, 1, -0.875][i % 7];
  return Host.build("float32", shape, (at) =>
    Math.fround(sizes[lane(at) % sizes.length] * element(at[axis])),
  );
}

/** Short, strided, long and split lanes, and so many that the GPU holds each in registers. */
const LANES = [
  [[20, 3], 1],
  [[21, 20], 0],
  [[10, 300], 1],
  [[4, 40000], 1],
  [[2700, 100], 1],
];

export const RANGES = {
  async "norms of huge and tiny lanes"(device) {
    for (const { dtype, huge, tiny } of EXTREMES) {
      for (const size of [huge, tiny]) {
        const [x, options] = [cycle(dtype, [1, 2], [size, -size]), { epsilon: 0 }];
        const ones = cycle(dtype, [1, 2], [1, -1]);
        await checkCall(device, ["layerNormalization", x, options], ones);
        await checkCall(device, ["rmsNormalization", x, options], ones);
      }
    }
    for (const [shape, axis] of LANES) {
      const x = lanesOfEverySize(shape, axis);
      for (const epsilon of shape[0] > 20 || shape[1] > 300 ? [1e-70] : [0, 1e-5, 1e-70, 1e50]) {
        await checkByReference(device, "layerNormalization", x, { axes: [axis], epsilon });
        await checkByReference(device, "rmsNormalization", x, { axes: [axis], epsilon });
        await checkByReference(device, "l2Normalize", x, { axis, epsilon });
      }
    }
    const image = lanesOfEverySize([10, 12], 1).reshaped([1, 10, 3, 4]);
    await checkByReference(device, "instanceNormalization", image, {});
    await checkByReference(device, "groupNormalization", image, 5, {});
    await checkByReference(device, "layerNormalization", cycle("float32", [2, 8], [3e38]), {});
  },

  async "batch normalisation with extreme statistics"(device) {
    const x = cycle("float32", [2, 4], [3e38, 1e-20, 1e30, 2]);
    const [mean, variance, scale] = [
      [-3e38, 0, 0, 1],
      [1e38, 0, 1e38, 4],
      [1, 1e38, 1e-30, 3],
    ].map((values) => vector("float32", values));
    await checkByReference(device, "batchNormalization", x, mean, variance, { scale });
  },

  async "softmax across the whole range"(device) {
    const x = cycle("float32", [4, 2], [3e38, -3e38, -3.4e38, -Infinity, -Infinity, -Infinity]);
    const expected = cycle("float32", [4, 2], [1, 0, 1, 0, NaN, NaN]);
    await checkCall(device, ["softmax", x, 1], expected);
    await checkByReference(device, "reduceLogSumExp", x, { axes: [1] });
  },

  async "sums, means and roots"(device) {
    for (const { dtype, top, huge, tiny } of EXTREMES) {
      const gives = (name, values, answer) =>
        checkCall(device, [name, vector(dtype, values)], cycle(dtype, [], [answer]));
      for (const size of [huge, tiny]) await gives("reduceL2", [3 * size, 4 * size], 5 * size);
      await gives("reduceMean", [top, top, top], top);
      await gives("reduceLogSum", [top, top], Math.log(top) + Math.LN2);
      await gives("reduceSum", [top, top, top, -top, -top], top);
      await gives("reduceSum", [top, top], Infinity);
      await gives("reduceL2", [huge, Infinity], Infinity);
      await gives("reduceL2", [tiny, NaN], NaN);
      await checkCall(
        device,
        ["cumulativeSum", vector(dtype, [top, top, -top]), 0],
        vector(dtype, [top, Infinity, top]),
      );
    }
    for (const [shape, axis] of LANES.slice(0, 4)) {
      const x = lanesOfEverySize(shape, axis);
      for (const name of ["reduceL2", "reduceMean"])
        await checkByReference(device, name, x, { axes: [axis] });
    }
    await checkByReference(device, "reduceSumSquare", cycle("float32", [40000], [2e-21]), {});
  },

  async products(device) {
    for (const dtype of ["float32", "float64"]) {
      const [up, down] = [Array(40).fill(2 ** 100), Array(40).fill(2 ** -100)];
      const lanes = [
        [[...up, ...down, -3], -3],
        [[...down, 5, ...up], 5],
        [[...up, ...up, 0], 0],
        [[...down, ...down, Infinity], Infinity],
        [[...up, ...up, -1], -Infinity],
        [[...down, ...down, 1], 0],
        [[...up, ...up.slice(1), Infinity, 0], NaN],
      ];
      const answers = vector(
        dtype,
        lanes.map(([, answer]) => answer),
      );
      const rows = Host.build(dtype, [lanes.length, 81], ([i, j]) => lanes[i][0][j]);
      const columns = Host.build(dtype, [81, lanes.length], ([j, i]) => lanes[i][0][j]);
      await checkCall(device, ["reduceProduct", rows, { axes: [1] }], answers);
      await checkCall(device, ["reduceProduct", columns, { axes: [0] }], answers);
    }
    // The first and third make a subnormal, which has lost most of its bits.
    const factors = vector("float64", [1.1e-160, 1e150, 1.3e-160, 1e150]);
    const [big, small] = [2 ** 100, 2 ** -100];
    const few = [
      [big, big, small, small, 3],
      [small, small, 5, big, big],
      [big, big, 1, 1, 0],
    ];
    await checkCall(
      device,
      ["reduceProduct", Host.build("float32", [3, 5], ([i, j]) => few[i][j]), { axes: [1] }],
      vector("float32", [3, 5, 0]),
    );
    await checkCall(device, ["reduceProduct", factors], cycle("float64", [], [1.43e-20]));
  },

  async pools(device) {
    const windows = [
      { windowDimensions: [2, 2], strides: [2, 2] },
      { windowDimensions: [3, 3], padding: [1, 1, 1, 1], layout: "nhwc" },
      { windowDimensions: [5, 4] },
      {},
    ];
    const image = lanesOfEverySize([10, 96], 1, SIZES.with(3, 2e38)).reshaped([1, 10, 8, 12]);
    const bright = cycle("float32", image.shape, [3e38, 2e38, 1e38]);
    for (const options of windows) {
      await checkByReference(device, "l2Pool2d", image, options);
      await checkByReference(device, "averagePool2d", bright, options);
    }
    const { dtype, top, huge, tiny } = EXTREMES[1];
    const [from, to] = [5, 4].map((width) => [1, 1, width - 3, width]);
    for (const [name, size, answer] of [
      ["averagePool2d", top, top],
      ["l2Pool2d", huge, 2 * huge],
      ["l2Pool2d", tiny, 2 * tiny],
    ]) {
      const call = [name, cycle(dtype, from, [size]), { windowDimensions: [2, 2] }];
      await checkCall(device, call, cycle(dtype, to, [answer]));
    }
  },

  async "padding and exclusive sums beside an infinity"(device) {
    const image = cycle("float32", [1, 1, 4, 4], [Infinity, ...Array(15).fill(1)]);
    for (const name of ["averagePool2d", "l2Pool2d", "maxPool2d"]) {
      for (const side of [2, 4]) {
        const options = { windowDimensions: [side, side], padding: [2, 2, 2, 2] };
        await checkByReference(device, name, image, options);
      }
    }
    const call = ["cumulativeSum", vector("float32", [1, Infinity, 1]), 0, { exclusive: true }];
    await checkCall(device, call, vector("float32", [0, 1, Infinity]));
  },

  async "gemm leaves c out where beta is 0"(device) {
    const [a, c] = [cycle("float32", [2, 1], [2]), vector("float32", [NaN, Infinity])];
    const call = ["gemm", a, a, { bTranspose: true, c, beta: 0 }];
    await checkCall(device, call, cycle("float32", [2, 2], [4]));
  },

  async "attention ignores what it hides"(device) {
    for (const dtype of ["float32", "float16", "float64"]) {
      const query = cycle(dtype, [2, 3, 1], [1]);
      const key = cycle(dtype, [3, 1], [0, 0, NaN]);
      const value = cycle(
        dtype,
        [2, 3, 2],
        [2, 4, 6, Infinity, NaN, -Infinity, 1, 1, 3, 3, 5, NaN],
      );
      const seeing = (...rows) => cycle(dtype, [2, 3, 2], rows.flat());
      const [first, second] = [
        [4, Infinity],
        [2, 2],
      ];
      const firstTwo = seeing(first, first, first, second, second, second);
      for (const mask of [vector("bool", [1, 1, 0]), vector(dtype, [0, 0, -Infinity])])
        await checkCall(device, ["attention", query, key, value, { mask }], firstTwo);
      const causal = seeing([2, 4], first, [NaN, NaN], [1, 1], second, [NaN, NaN]);
      await checkCall(device, ["attention", query, key, value, { causal: true }], causal);
      const mask = vector("bool", [0, 0, 0]);
      await checkCall(device, ["attention", query, key, value, { mask }], seeing([0]));
    }
  },

  async "products that an option brings back into range"(device) {
    const matrix = (shape, values) => cycle("float32", shape, values);
    const gemm = (a, b, options, answers) =>
      checkCall(
        device,
        ["gemm", matrix([a.length, 1], a), matrix([1, 1], [b]), options],
        matrix([a.length, 1], answers),
      );
    await gemm([1e20, -2, Infinity], 1e20, { alpha: 1e-10 }, [1e30, -2e10, Infinity]);
    await gemm([1e-25, 3], 1e-25, { alpha: -1e30 }, [-1e-20, -3e5]);
    await gemm([3e38], 3e38, { alpha: 1e-76, c: matrix([1], [1]), beta: 2 }, [11]);
    // These would leave the range if `alpha` were applied first.
    await gemm([1e-37], 1e37, { alpha: 1e-20 }, [1e-20]);
    await gemm([1e37], 1e-37, { alpha: 1e20 }, [1e20]);

    const [query, value] = [matrix([1, 1], [1e20]), matrix([2, 1], [3, 5])];
    for (const [keys, options, answer] of [
      [[1e20, 2e20], { scale: 1e-10 }, 5],
      [[1e20, 2e20], { scale: 1e-10, causal: true }, 3],
      [[0, 1e20], { scale: 1e-40 * Math.log(3) }, 4.5],
    ]) {
      const call = ["attention", query, matrix([2, 1], keys), value, options];
      await checkCall(device, call, matrix([1, 1], [answer]));
    }

    for (const { dtype, top } of EXTREMES) {
      const call = ["linear", vector(dtype, [top, 0, -top]), { alpha: 2, beta: -top }];
      await checkCall(device, call, vector(dtype, [top, -top, -Infinity]));
    }
  },

  async "widened sums fail rather than wrap"(device) {
    const tooLarge = [
      ["reduceSumSquare", cycle("uint8", [90000], [255])],
      ["reduceSum", cycle("uint16", [65538], [65535])],
      ["reduceSum", cycle("int16", [65537], [-32768])],
      ["reduceL1", cycle("int16", [65536], [-32768])],
      ["reduceProduct", cycle("int8", [5], [-127])],
      ["cumulativeSum", cycle("int16", [70000], [32767]), 0],
    ];
    for (const call of tooLarge) {
      await checkTooLarge(device, call);
      await checkByReference(device, ...call, { outputDataType: "int64" });
    }
    // In 64 bits, this one wraps to exactly 0.
    await checkTooLarge(device, ["reduceProduct", cycle("uint8", [16], [16])]);
  },

  async "widened sums that only just fit"(device) {
    const fitting = [
      ["reduceSumSquare", cycle("uint8", [90000], [255, 0]), "uint32", 45000 * 255 ** 2],
      [
        "reduceSum",
        cycle("uint16", [65538], [0, ...Array(65537).fill(65535)]),
        "uint32",
        2 ** 32 - 1,
      ],
      ["reduceSum", cycle("int16", [65536], [-32768]), "int32", -(2 ** 31)],
      ["reduceProduct", cycle("int8", [31], [-2]), "int32", -(2 ** 31)],
      ["reduceProduct", cycle("uint8", [41], [...Array(40).fill(255), 0]), "uint32", 0],
      ["reduceMean", cycle("int32", [2], [2e9]), "float32", 2e9],
    ];
    for (const [name, x, dtype, answer] of fitting)
      await checkCall(device, [name, x], cycle(dtype, [], [answer]));
    await checkByReference(device, "cumulativeSum", cycle("int16", [70000], [32767, -32768]), 0);
  },
};
