// Products of matrices.

import { group, large, operator, refused } from "../framework/cases.js";
import { DTYPES, FLOATS, fitInteger, isBig, isFloat } from "../framework/dtypes.js";
import { broadcastShapes, Host, remap } from "../framework/host.js";
import { exact, summed } from "../framework/tolerances.js";

/** `[Σ a·b, Σ |a·b|]` over `count` elements of each, from an offset and with a stride. */
export function dot(count, a, aStart, aStep, b, bStart, bStep) {
  let [total, size] = [0, 0];
  for (let k = 0; k < count; k++) {
    const term = a.values[aStart + k * aStep] * b.values[bStart + k * bStep];
    total += term;
    size += Math.abs(term);
  }
  return [total, size];
}

/** As `dot`, for 32-bit integers, which wrap. */
function integerDot(count, a, aStart, aStep, b, bStart, bStep) {
  let total = 0;
  for (let k = 0; k < count; k++)
    total = (total + Math.imul(a.values[aStart + k * aStep], b.values[bStart + k * bStep])) | 0;
  return [a.dtype === "uint32" ? total >>> 0 : total, 0];
}

/** As `dot`, for 64-bit integers, which wrap. */
function bigDot(count, a, aStart, aStep, b, bStart, bStep) {
  let total = 0n;
  for (let k = 0; k < count; k++)
    total += a.values[aStart + k * aStep] * b.values[bStart + k * bStep];
  return [fitInteger(a.dtype, total), 0];
}

function matmul(a, b) {
  if (a.rank === 1 || b.rank === 1) {
    const [left, right, axis] =
      b.rank === 1 ? [a, b.reshaped([b.size, 1]), -1] : [a.reshaped([1, a.size]), b, -2];
    const result = matmul(left, right);
    return result.reshaped(result.shape.toSpliced(axis, 1));
  }
  const product = isFloat(a.dtype) ? dot : isBig(a.dtype) ? bigDot : integerDot;
  const [[M, K], N] = [a.shape.slice(-2), b.shape.at(-1)];
  const shape = [...broadcastShapes(a.shape.slice(0, -2), b.shape.slice(0, -2)), M, N];
  return Host.sums(a.dtype, shape, K, (at) =>
    product(K, a, a.offset(at.with(-1, 0)), 1, b, b.offset(at.with(-2, 0)), N),
  );
}

const swapLast = (items) => [...items.slice(0, -2), items.at(-1), items.at(-2)];
const transposed = (x) => remap(x, swapLast(x.shape), swapLast);

function gemm(a, b, { c, alpha = 1, beta = 1, aTranspose, bTranspose } = {}) {
  const product = matmul(aTranspose ? transposed(a) : a, bTranspose ? transposed(b) : b);
  return Host.sums(a.dtype, product.shape, product.terms, (at, i) => {
    const added = c && beta !== 0 ? beta * c.get(at) : 0;
    return [
      alpha * product.values[i] + added,
      Math.abs(alpha) * product.magnitude[i] + Math.abs(added),
    ];
  });
}

function matmulInteger(a, b, { aZeroPoint, bZeroPoint, outputDataType = "int32" } = {}) {
  const centered = (x, zero, axis) =>
    Host.build("float64", x.shape, (at, i) => x.values[i] - (zero?.get([at.at(axis)]) ?? 0));
  const { shape, values } = matmul(centered(a, aZeroPoint, -2), centered(b, bZeroPoint, -1));
  const overflows = outputDataType === "int32" && values.some((total) => total !== (total | 0));
  return Object.assign(
    Host.fill(outputDataType, shape, (i) => values[i]),
    { overflows },
  );
}

/** [M, K, N], about the edges of register tiles, cache blocks and workgroups, and vectors. */
const SIZES = [
  [11, 11, 11],
  [7, 13, 27],
  [1, 1, 1],
  [4, 8, 8],
  [5, 3, 9],
  [1, 131, 67],
  [67, 131, 1],
  [1, 1031, 1],
  [2, 300, 35],
  [64, 64, 64],
  [65, 33, 63],
  [131, 17, 133],
  [13, 1100, 19],
  [270, 5, 9],
  [6, 7, 1100],
  [0, 3, 2],
  [3, 0, 2],
  [700, 3, 9],
  [90, 3, 3],
  [2, 70, 67],
  [3, 70, 5],
];
const LARGE_SIZES = [
  [127, 383, 769],
  [512, 512, 512],
  [1, 3117, 4159],
  [1083, 1921, 1],
  [1083, 33, 1921],
];
const BATCHES = [
  [[3], [3]],
  [[2, 3], []],
  [[], [5]],
  [[2, 1], [3]],
  [[1], [1, 1]],
  [[0], [1]],
  [[70], [70]],
];

function operands({ dtype, bType = dtype, size: [M, K, N], batches = [[], []] }, draw) {
  return [draw(dtype, [...batches[0], M, K]), draw(bType, [...batches[1], K, N])];
}
const matmulCall = (c, data) => operands(c, (dtype, shape) => data.uniform(dtype, shape));

function gemmCall(c, data) {
  const [a, b] = matmulCall(c, data);
  const [M, , N] = c.size;
  const [aTranspose, bTranspose] = [c.flip.includes("a"), c.flip.includes("b")];
  const addend = { full: [M, N], row: [N], column: [M, 1], scalar: [] }[c.c];
  const options = {
    aTranspose,
    bTranspose,
    ...c.scaling,
    ...(addend && { c: data.uniform(c.dtype, addend) }),
  };
  return [aTranspose ? transposed(a) : a, bTranspose ? transposed(b) : b, options];
}
const GEMM_OPTIONS = {
  flip: ["", "b", "a", "ab"],
  c: ["row", "none", "full", "column", "scalar"],
  scaling: [{}, { alpha: 0.3, beta: -1.7 }, { alpha: -2 }],
};

function integerCall(c, data) {
  const [a, b] = operands(c, (dtype, shape) => data.any(dtype, shape));
  const zeroPoint = (name, { dtype }, kind, length) =>
    kind && { [name]: data.any(dtype, kind === "scalar" ? [] : [length]) };
  return [
    a,
    b,
    {
      ...zeroPoint("aZeroPoint", a, c.zeros[0], c.size[0]),
      ...zeroPoint("bZeroPoint", b, c.zeros[1], c.size[2]),
    },
  ];
}
const INTEGER_OPTIONS = {
  dtype: ["uint8", "int8"],
  bType: ["int8", "int8", "uint8", "uint8"],
  zeros: [[], ["scalar", "scalar"], ["vector", "vector"], ["scalar", "vector"], [null, "scalar"]],
};

/** Every term is 255², so 33,026 of them pass int32's range. */
const brightest = (c) => [
  ...operands({ ...c, dtype: "uint8" }, (dtype, shape) => Host.fill(dtype, shape, () => 255)),
  c.options,
];

const HOT = FLOATS.slice(0, 2);

export default [
  operator("matmul", matmul, summed, [
    group({ size: SIZES, dtype: FLOATS }, matmulCall),
    group({ ranks: ["2 1", "1 2", "1 1", "3 1", "1 3"], depth: [13, 13, 0] }, (c, data) =>
      c.ranks.split(" ").map((rank, side) => {
        const shape = side && rank > 1 ? [2, c.depth, 5] : [2, 7, c.depth];
        return data.uniform("float32", shape.slice(-rank));
      }),
    ),
    group(
      {
        size: [
          [7, 13, 27],
          [65, 33, 63],
          [1, 131, 67],
          [67, 131, 1],
          [5, 1100, 3],
          [3, 0, 2],
          [4, 8, 8],
        ],
        dtype: ["int32", "uint32", "int64", "uint64"],
      },
      (c, data) => operands(c, (dtype, shape) => data.any(dtype, shape)),
    ),
    group(
      { size: SIZES },
      (c, data) => operands(c, (_, shape) => data.among("float32", shape, [-2, -1, 1, 2, 3])),
      { tolerance: exact },
    ),
    group(
      {
        batches: BATCHES,
        size: [
          [7, 13, 27],
          [1, 9, 5],
          [4, 4, 4],
        ],
        dtype: HOT,
      },
      matmulCall,
    ),
    group(
      { dtype: [...FLOATS, "int32", "int64"], batches: [[[9], [9]]], size: [[6, 17, 1]] },
      (c, data) => operands(c, (dtype, shape) => data.among(dtype, shape, [-2, -1, 1, 2, 3])),
      { tolerance: exact },
    ),
    group({ special: [NaN, Infinity], size: [[19, 21, 23]], dtype: HOT }, (c, data) =>
      matmulCall(c, data).map((x) => data.sprinkle(x, [c.special, 0], 90)),
    ),
    refused("shape-mismatch", {}, (_, data) => [
      data.any("float32", [2, 3]),
      data.any("float32", [2, 3]),
    ]),
    large({ size: LARGE_SIZES, dtype: HOT }, matmulCall),
    large({ batches: [[[30011], [30011]]], size: [[4, 4, 4]], dtype: ["float32"] }, matmulCall),
    large({ size: [[131, 257, 67]], dtype: ["int32", "int64"] }, (c, data) =>
      operands(c, (dtype, shape) => data.any(dtype, shape)),
    ),
    // Whole numbers sum exactly, so one term lost from a split sum shows.
    large(
      { size: [[33, 40003, 35]] },
      (c, data) => operands(c, (_, shape) => data.among("float32", shape, [-2, -1, 1, 2, 3])),
      { tolerance: exact },
    ),
  ]),
  operator("gemm", gemm, summed, [
    group({ size: SIZES, dtype: FLOATS, ...GEMM_OPTIONS }, gemmCall),
    large({ size: LARGE_SIZES, dtype: HOT, ...GEMM_OPTIONS }, gemmCall),
  ]),
  operator("matmulInteger", matmulInteger, exact, [
    group({ size: SIZES, ...INTEGER_OPTIONS }, integerCall),
    group({ batches: BATCHES, size: [[7, 13, 27]], ...INTEGER_OPTIONS }, integerCall),
    // The largest products, which saturate a 16-bit sum of pairs and pass 2²⁴ in total.
    group(
      { dtype: ["uint8", "int8"], bType: ["int8", "int8", "uint8", "uint8"], size: [[5, 1101, 9]] },
      (c) =>
        operands(c, (dtype, shape) =>
          Host.fill(dtype, shape, () => DTYPES[dtype].min || DTYPES[dtype].max),
        ),
    ),
    group(
      {
        size: [
          [2, 70001, 3],
          [1, 32769, 1],
        ],
        dtype: ["int8"],
        zeros: [[]],
      },
      integerCall,
    ),
    group({ size: [[2, 33025, 3]], options: [{}] }, brightest),
    group(
      {
        size: [
          [2, 70001, 3],
          [7, 13, 27],
          [3, 0, 2],
        ],
        options: [{ outputDataType: "int64" }],
      },
      brightest,
    ),
    refused("limit-exceeded", { size: [[2, 33026, 3]], options: [{}] }, brightest),
    large({ size: LARGE_SIZES, ...INTEGER_OPTIONS }, integerCall),
  ]),
];
