// Changes of dtype: cast and linear quantisation.

import { EDGE_SHAPES, group, LARGE_SHAPES, large, operator, SHAPES } from "../framework/cases.js";
import { clampTo, fitInteger, INTEGERS, isFloat, ORDERED, roundEven } from "../framework/dtypes.js";
import { Host, range, remap } from "../framework/host.js";
import { exact } from "../framework/tolerances.js";
import { mapValues } from "./pointwise.js";
import { abs } from "./special.js";

/** A bigint as a float64 that rounds to a narrower float as the bigint itself would. */
const roundToOdd = (value) =>
  abs(value) < 2n ** 53n || value % 2048n === 0n
    ? Number(value)
    : Number(((value >> 11n) | 1n) << 11n);

function truncate(dtype, value) {
  const whole = Number.isNaN(value) ? 0n : BigInt(Math.trunc(clampTo(value, -1e30, 1e30)));
  return fitInteger(dtype, whole, "saturate");
}

function cast(x, dtype, { overflow } = {}) {
  return mapValues(dtype, [x], (value) => {
    if (dtype === "bool") return Number(value) !== 0;
    if (isFloat(dtype))
      return typeof value === "bigint" && dtype !== "float64" ? roundToOdd(value) : Number(value);
    return isFloat(x.dtype) ? truncate(dtype, value) : fitInteger(dtype, BigInt(value), overflow);
  });
}

/** Spreads a scale or zero point over `x`: each of its elements serves one block. */
function spreadBlocks(parameter, x) {
  const extra = x.rank - parameter.rank;
  return remap(parameter, x.shape, (at) =>
    parameter.shape.map((n, axis) => Math.floor((at[axis + extra] * n) / x.shape[axis + extra])),
  );
}

const quantizeLinear = (x, scale, zeroPoint) =>
  mapValues(
    zeroPoint.dtype,
    [x, spreadBlocks(scale, x), spreadBlocks(zeroPoint, x)],
    (value, step, zero) => truncate(zeroPoint.dtype, roundEven(Math.fround(value / step)) + zero),
  );

const dequantizeLinear = (x, scale, zeroPoint) =>
  mapValues(
    scale.dtype,
    [x, spreadBlocks(scale, x), spreadBlocks(zeroPoint, x)],
    (value, step, zero) => Math.fround(Math.fround(value - zero) * step),
  );

const CASTABLE = [...ORDERED, "bfloat16"];

const QUANTIZED = {
  shapes: [
    [
      [7, 13, 27],
      [1, 1, 1],
    ],
    [
      [7, 13, 27],
      [1, 13, 1],
    ],
    [
      [6, 32],
      [3, 4],
    ],
    [
      [5, 17],
      [5, 17],
    ],
    [[], []],
    [
      [0, 4],
      [1, 4],
    ],
  ],
  dtype: ["float32", "float16"],
  quantized: ["uint8", "int8", "int32", "uint16", "int16", "uint32"],
};

const LARGE_QUANTIZED = {
  shapes: [
    [
      [271, 1921],
      [271, 1],
    ],
    [
      [1024, 512],
      [1024, 16],
    ],
  ],
  dtype: QUANTIZED.dtype,
  quantized: ["uint8", "int8"],
};

/** Scales are powers of two, so that the quotient is exact and its ties are true ties. */
const quantizeCall = ({ shapes, dtype, quantized }, data) => [
  data.any(dtype, shapes[0]),
  data.among(dtype, shapes[1], [1, 2, 0.5, 1 / 16]),
  data.uniform(quantized, shapes[1], -128, 128),
];

const dequantizeCall = ({ shapes, dtype, quantized }, data) => [
  data.uniform(quantized, shapes[0], -(2 ** 22), 2 ** 22),
  data.uniform(dtype, shapes[1], 0.001, 2),
  data.uniform(quantized, shapes[1], -128, 255),
];

export default [
  operator("cast", cast, exact, [
    // Each dtype is paired with the one 1, 4 and 9 places on, so that even a short run converts from
    // and to every dtype three times.
    ...[1, 4, 9].map((turn) =>
      group(
        {
          dtype: CASTABLE,
          to: range(CASTABLE.length).map((i) => CASTABLE[(i + turn) % CASTABLE.length]),
        },
        (c, data) => [turn === 4 ? data.edges(c.dtype) : data.any(c.dtype, SHAPES[1]), c.to],
      ),
    ),
    group({ dtype: INTEGERS, to: INTEGERS.toReversed() }, (c, data) => [
      data.any(c.dtype, [999]),
      c.to,
      { overflow: "saturate" },
    ]),
    group(
      {
        shape: [...SHAPES, ...EDGE_SHAPES],
        types: [
          ["uint8", "float32"],
          ["float32", "uint8"],
          ["float32", "float16"],
        ],
      },
      (c, data) => [data.any(c.types[0], c.shape), c.types[1]],
    ),
    large(
      {
        shape: LARGE_SHAPES,
        dtype: ["float32", "uint8", "int64"],
        to: ["float16", "float32", "int8"],
      },
      (c, data) => [data.any(c.dtype, c.shape), c.to],
    ),
  ]),

  operator("quantizeLinear", quantizeLinear, exact, [
    group(QUANTIZED, quantizeCall),
    group({ quantized: ["uint8", "int8"] }, ({ quantized }, data) => [
      Host.fill("float32", [601], (i) => Math.fround((i - 300 + data.number(-0.49, 0.49)) * 0.37)),
      new Host("float32", [1], [Math.fround(0.37)]),
      data.uniform(quantized, [1], -100, 100),
    ]),
    large(LARGE_QUANTIZED, quantizeCall),
  ]),

  operator("dequantizeLinear", dequantizeLinear, exact, [
    group(QUANTIZED, dequantizeCall),
    large(LARGE_QUANTIZED, dequantizeCall),
  ]),
];
