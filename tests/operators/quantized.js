// Block-quantised weights: making them, and multiplying by them.

import { group, large, operator, refused } from "../framework/cases.js";
import { clampTo, DTYPES, isFloat, roundEven, roundFloat } from "../framework/dtypes.js";
import { Host, range } from "../framework/host.js";
import { arithmetic, roundedTerms } from "../framework/tolerances.js";

/** Integer `i` of those that are packed from byte `start` on. */
const unpacked = ({ values }, start, i, bits) =>
  (values[start + ((i * bits) >> 3)] >> ((i * bits) % 8)) % 2 ** bits;

const packedBytes = (count, bits) => Math.ceil((count * bits) / 8);

function matmulQuantized(x, weights, scales, options = {}) {
  const { zeroPoints, bits = 4, blockSize = 32, roundInput } = options;
  const [depth, [columns, blocks, blockBytes]] = [x.shape.at(-1), weights.shape];
  const matrix = Host.build("float64", [columns, depth], ([column, k]) => {
    const block = Math.floor(k / blockSize);
    const zero = zeroPoints
      ? unpacked(zeroPoints, column * packedBytes(blocks, bits), block, bits)
      : 2 ** (bits - 1);
    const integer = unpacked(weights, column * blocks * blockBytes, k, bits);
    return (integer - zero) * scales.values[column * blocks + block];
  });
  // Rounding moves an element by at most half a step, and 127 steps reach its block's largest.
  const halfSteps = new Float64Array(x.size);
  for (let at = 0; roundInput && at < x.size; ) {
    const end = at + Math.min(blockSize, depth - (at % depth));
    halfSteps.fill(Math.max(...x.values.subarray(at, end).map(Math.abs)) / 254, at, end);
    at = end;
  }
  const rounding = [];
  const result = Host.sums(x.dtype, x.shape.with(-1, columns), depth, (at, i) => {
    const [rowAt, columnAt] = [Math.floor(i / columns) * depth, at.at(-1) * depth];
    let [total, size, lost] = [0, 0, 0];
    for (let k = 0; k < depth; k++) {
      const weight = matrix.values[columnAt + k];
      total += x.values[rowAt + k] * weight;
      size += Math.abs(x.values[rowAt + k] * weight);
      lost += halfSteps[rowAt + k] * Math.abs(weight);
    }
    rounding.push(lost);
    return [total, size];
  });
  return Object.assign(result, { rounding });
}

/** For each column, its blocks: the scale, and the zero point and each weight in unrounded steps. */
function measureBlocks(matrix, { bits = 4, blockSize = 32, symmetric } = {}) {
  const [[depth, columns], middle] = [matrix.shape, 2 ** (bits - 1)];
  const measure = (column, block) => {
    const values = range(blockSize)
      .map((i) => block * blockSize + i)
      .map((k) => (k < depth ? matrix.values[k * columns + column] : 0));
    const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
    const scale = symmetric ? (high > -low ? high : low) / -middle : (high - low) / (2 ** bits - 1);
    const stored = roundFloat(matrix.dtype, scale);
    const inSteps = (value) => (stored === 0 ? 0 : value / stored);
    return { scale, zero: symmetric ? middle : inSteps(-low), steps: values.map(inSteps) };
  };
  const blocks = range(Math.ceil(depth / blockSize));
  return range(columns).map((column) => blocks.map((block) => measure(column, block)));
}

/** Whether an error in a scale's last digits would leave every integer as it is. */
export function isFarFromTies(matrix, options) {
  const error = (matrix.dtype === "float16" ? 1 : 16) * DTYPES[matrix.dtype].epsilon;
  const isFar = (steps) => Math.abs((Math.abs(steps) % 1) - 0.5) > Math.abs(steps) * error;
  return measureBlocks(matrix, options)
    .flat()
    .every(({ zero, steps }) => [zero, ...steps].every(isFar));
}

function quantizeBlocks(matrix, options = {}) {
  const { bits = 4, blockSize = 32 } = options;
  const [columns, blocks] = [matrix.shape[1], Math.ceil(matrix.shape[0] / blockSize)];
  const measured = measureBlocks(matrix, options);
  const fitted = (integer) => clampTo(integer, 0, 2 ** bits - 1);
  const zeroOf = (block) => (block ? fitted(roundEven(block.zero)) : 0);
  const byte = (at, integer) =>
    range(8 / bits).reduce((total, i) => total + (integer((at * 8) / bits + i) << (i * bits)), 0);
  return {
    weights: Host.build("uint8", [columns, blocks, packedBytes(blockSize, bits)], ([n, b, at]) =>
      byte(at, (i) => fitted(roundEven(measured[n][b].steps[i]) + zeroOf(measured[n][b]))),
    ),
    scales: Host.build(matrix.dtype, [columns, blocks], ([n, b]) => measured[n][b].scale),
    zeroPoints: Host.build("uint8", [columns, packedBytes(blocks, bits)], ([n, at]) =>
      byte(at, (b) => zeroOf(measured[n][b])),
    ),
  };
}

function productCall(c, data) {
  const { dtype = "float32", rows, bits = 4, blockSize = 32, zeros, isFlat, roundInput } = c;
  const [depth, columns] = c.size;
  const blocks = Math.ceil(depth / blockSize);
  const bytes = (shape) => data.uniform("uint8", shape, 0, 255);
  const perColumn = (count) => (isFlat ? [columns * count] : [columns, count]);
  return [
    data.uniform(dtype, [...rows, depth], -2, 2),
    bytes([columns, blocks, packedBytes(blockSize, bits)]),
    data.uniform(dtype, perColumn(blocks), -0.1, 0.1),
    {
      bits,
      blockSize,
      ...(roundInput && { roundInput }),
      ...(zeros && { zeroPoints: bytes(perColumn(packedBytes(blocks, bits))) }),
    },
  ];
}

/** Each block is whole steps and a little noise, so that no weight is near a tie. */
function weightsCall({ dtype, size: [depth, columns], bits, blockSize, symmetric }, data) {
  const [matrix, top] = [new Host("float64", [depth, columns]), 2 ** bits - 1];
  for (const column of range(columns)) {
    for (let first = 0; first < depth; first += blockSize) {
      const step = data.pick([0, 1, 1, 1, -1, -1]) * data.number(0.01, 3);
      const zero = symmetric ? 2 ** (bits - 1) : data.integer(0, top);
      for (const i of range(Math.min(blockSize, depth - first))) {
        const integer = [0, top][i] ?? data.integer(1, top - 1) + data.number(-0.1, 0.1);
        matrix.values[(first + i) * columns + column] = (integer - zero) * step;
      }
    }
  }
  const stored = (i) => (isFloat(dtype) ? roundFloat(dtype, matrix.values[i]) : 0);
  return [Host.fill(dtype, matrix.shape, stored), { bits, blockSize, symmetric }];
}

const FORMATS = {
  dtype: ["float32", "float16"],
  bits: [4, 8, 2],
  blockSize: [32, 16, 64, 128, 256],
};
/** [k, n]: whole blocks and tiles, and ragged ones. */
const SIZES = [
  [64, 16],
  [256, 8],
  [100, 13],
  [576, 35],
  [1, 1],
  [33, 70],
  [777, 5],
];
const PRODUCTS = { size: SIZES, ...FORMATS, zeros: [false, true, true, false] };
/** A token, a few, and a prompt: each has a kernel of its own. */
const ROWS = [[1], [2], [5], [], [3], [40], [4], [2, 9]];

export default [
  operator("matmulQuantized", matmulQuantized, roundedTerms, [
    group({ rows: ROWS, ...PRODUCTS }, productCall),
    group({ rows: ROWS, ...PRODUCTS, roundInput: [true] }, productCall),
    group({ rows: [[2]], size: [[70, 3]], zeros: [true], isFlat: [true] }, productCall),
    group(
      {
        site: [
          { rows: [2], size: [0, 3] },
          { rows: [0], size: [32, 3] },
          { rows: [2], size: [32, 0] },
        ],
      },
      (c, data) => productCall(c.site, data),
    ),
    // A NaN spoils its own row alone, and a block of zeros has no step to divide by.
    group({ rows: [[3], [9]], roundInput: [true, false, false, true] }, (c, data) => {
      const [x, ...rest] = productCall({ ...c, size: [70, 9] }, data);
      x.values.fill(0, 0, 32).fill(NaN, 110, 111);
      return [x, ...rest];
    }),
    refused(
      "invalid-argument",
      { change: [{ bits: 3 }, { blockSize: 8 }, { blockSize: 48 }] },
      (c, data) => productCall({ rows: [1], size: [96, 2], ...c.change }, data),
    ),
    refused("shape-mismatch", { wrong: [0, 1, 2] }, (c, data) => {
      const [right, other] = [64, 65].map((k) => productCall({ rows: [1], size: [k, 2] }, data));
      return right.with(c.wrong, other[c.wrong]);
    }),
    large(
      {
        rows: [[1], [130]],
        size: [
          [1536, 576],
          [576, 4159],
        ],
        ...FORMATS,
        roundInput: [false, true, true],
      },
      productCall,
    ),
  ]),
  operator("quantizeBlocks", quantizeBlocks, arithmetic, [
    group(
      { size: [...SIZES, [0, 3], [40, 0]], ...FORMATS, symmetric: [false, true, true, false] },
      weightsCall,
    ),
    // The ends of a block are further apart than the largest number.
    group({ dtype: FORMATS.dtype }, ({ dtype }) => {
      const { largest } = DTYPES[dtype];
      return [new Host(dtype, [3, 1], [largest, -largest / 2, 0])];
    }),
    refused("shape-mismatch", {}, (_, data) => [data.uniform("float32", [32])]),
    refused("invalid-argument", {}, (_, data) => [data.uniform("float32", [32, 2]), { bits: 5 }]),
    large(
      {
        size: [[576, 1031]],
        dtype: FORMATS.dtype,
        bits: [4, 8],
        blockSize: [32, 128],
        symmetric: [false, true],
      },
      weightsCall,
    ),
  ]),
];
