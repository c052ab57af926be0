// Elementwise functions of two or three tensors, with broadcasting.

import { group, LARGE_SHAPES, large, operator, refused, SHAPES } from "../framework/cases.js";
import {
  FLOATS,
  fitInteger,
  INTEGERS,
  isFloat,
  NUMERIC,
  ORDERED,
  SIGNED,
} from "../framework/dtypes.js";
import { Host } from "../framework/host.js";
import { arithmetic, exact, identical, quotient, transcendental } from "../framework/tolerances.js";
import { complexArithmetic, complexData, hasComplex } from "./fourier.js";
import { asHost, binaryGroups, edgePairs, largest, mapValues, pointwise } from "./pointwise.js";
import { abs, pow } from "./special.js";

const binary = (name, dtypes, tolerance, rule, groups = []) =>
  operator(name, pointwise(2, rule), tolerance, [...binaryGroups(dtypes), ...groups]);

/** Numbers that the tensor's dtype cannot hold, beside values that bring some answers into range. */
const beyondDtype = (singles = [1e40, -5e38, 1e300, 1e-50, -1e-300]) =>
  Object.entries({
    float16: [
      [1e5, -1e-9, 2049, 0.1],
      [60000, -2048, 2048, 1, 0.5, 2 ** -10, 0, Infinity, NaN],
    ],
    float32: [
      singles,
      [2 ** 127, 1.75 * -(2 ** 127), 3, -2, 0.5, 0.0625, 2 ** -100, 0, Infinity, -Infinity],
    ],
  })
    .filter(([, [numbers]]) => numbers.length > 0)
    .flatMap(([dtype, [numbers, values]]) =>
      [0, 1].map((numberAt) =>
        group({ number: numbers, dtype: [dtype], numberAt: [numberAt] }, (c) =>
          [new Host(dtype, [values.length], values)].toSpliced(numberAt, 0, c.number),
        ),
      ),
    );

const both = (f) => ({ float: f, integer: f });

const withOption = (dtypes, options) => [
  group({ dtype: dtypes }, (c, data) => [...edgePairs(data, c.dtype), options]),
  group({ dtype: dtypes }, (c, data) => [
    data.any(c.dtype, [999]),
    data.any(c.dtype, [999]),
    options,
  ]),
];

function ring(name, f, groups = []) {
  const real = binary(name, NUMERIC, exact, both(f), [
    ...withOption(INTEGERS, { overflow: "saturate" }),
    ...beyondDtype(),
    refused("shape-mismatch", {}, (_, data) => [
      data.any("float32", [2, 3]),
      data.any("float32", [2]),
    ]),
    refused("dtype-mismatch", {}, (_, data) => [data.any("float32", [2]), data.any("int32", [2])]),
    group(
      { other: [[5, 7], [7], [2, 1, 1], [], 2.5], otherAt: [0, 1], dtype: ["complex64"] },
      ({ other, otherAt }, data) =>
        [complexData(data, [5, 7])].toSpliced(
          otherAt,
          0,
          other === 2.5 ? other : complexData(data, other),
        ),
      { tolerance: arithmetic },
    ),
    ...groups,
  ]);
  const reference = (a, b, options) =>
    hasComplex([a, b]) ? complexArithmetic(name, a, b) : real.reference(a, b, options);
  return { ...real, reference };
}

const comparison = (name, test) =>
  binary(name, ORDERED, exact, { test }, [
    ...beyondDtype(),
    group({ dtype: NUMERIC }, (c, data) => {
      const pool = data.any(c.dtype, [4]).values;
      return [data.among(c.dtype, [99], pool), data.among(c.dtype, [99], pool)];
    }),
  ]);

const logical = (name, test) =>
  binary(name, ["bool", "uint8"], exact, { test: (a, b) => test(a !== 0, b !== 0) });

const bitwise = (name, integer, groups) => binary(name, INTEGERS, exact, { integer }, groups);

const shift = (name, move) =>
  bitwise(
    name,
    (x, count, { bits }) => move(x, count < 0n || count > bits ? BigInt(bits) : count),
    [
      group({ dtype: INTEGERS }, (c, data) => [
        data.any(c.dtype, [999]),
        data.uniform(c.dtype, [999], -2, 66),
      ]),
    ],
  );

function mod(a, b, { truncated = false }) {
  const rest = a % b;
  return !truncated && abs(rest) > 0 && rest < 0 !== b < 0 ? rest + b : rest;
}

/** A negative power truncates as 1 / xⁿ does, and 1 / 0 is 0. */
function integerPow(base, exponent) {
  if (exponent < 0n) return abs(base) === 1n ? base ** (-exponent % 2n) : 0n;
  let result = 1n;
  for (const bit of exponent.toString(2))
    result = BigInt.asUintN(64, result * result * (bit === "1" ? base : 1n));
  return result;
}

function absDiff(a, b, options = {}) {
  const dtypes = [a, b].filter((operand) => operand instanceof Host).map(({ dtype }) => dtype);
  const dtype = options.dtype ?? (dtypes.includes("int16") ? "int16" : dtypes[0]);
  const integer = (x, y) => fitInteger(dtype, abs(BigInt(x) - BigInt(y)), "saturate");
  return mapValues(
    dtype,
    [asHost(a, dtype), asHost(b, dtype)],
    isFloat(dtype) ? (x, y) => abs(x - y) : integer,
  );
}

const WIDENING = [
  ["uint8", "int16", {}],
  ["int16", "uint8", {}],
  ["uint8", "uint8", { dtype: "int16" }],
];

function where(condition, ...choices) {
  const { dtype } = choices.find((choice) => choice instanceof Host);
  return mapValues(
    dtype,
    [condition, ...choices.map((choice) => asHost(choice, dtype))],
    (c, a, b) => (c ? a : b),
  );
}

const WHERE_SHAPES = [
  [
    [7, 13, 27],
    [7, 13, 27],
    [7, 13, 27],
  ],
  [[5, 1, 1], [3, 1], [17]],
  [[], [11, 11], []],
  [[33], [], [2, 33]],
  [[0, 1], [3], [1]],
];

export default [
  ring("add", (a, b) => a + b, [largest(["float32"], 2)]),
  ring("sub", (a, b) => a - b),
  ring("mul", (a, b) => a * b),
  binary(
    "div",
    NUMERIC,
    quotient,
    { float: (a, b) => a / b, integer: (a, b) => (b ? a / b : 0n) },
    [...beyondDtype(), group({}, () => [new Host("float16", [1], [297.25]), Math.SQRT2])],
  ),
  binary(
    "mod",
    NUMERIC,
    exact,
    { float: mod, integer: (a, b, options) => (b ? mod(a, b, options) : 0n) },
    [...withOption(NUMERIC, { truncated: true }), ...beyondDtype([])],
  ),
  binary("max", NUMERIC, exact, {
    float: (a, b) => Math.max(a, b),
    integer: (a, b) => (a > b ? a : b),
  }),
  binary("min", NUMERIC, exact, {
    float: (a, b) => Math.min(a, b),
    integer: (a, b) => (a < b ? a : b),
  }),
  binary("pow", NUMERIC, transcendental, { float: pow, integer: integerPow, smooth: true }, [
    ...beyondDtype(),
    group({ dtype: NUMERIC }, (c, data) => [
      data.uniform(c.dtype, [999], -9, 9),
      data.among(c.dtype, [999], [0, 1, 2, 3, 4, 7]),
    ]),
    group({ most: [2, 20, 300] }, (c, data) => [
      data.uniform("float64", [999], 0, 4),
      data.uniform("float64", [999], -c.most, c.most),
    ]),
    group({ exponent: [2, 0.5, -1, 0, 1, -0.5, 1.7] }, (c, data) => [
      data.any("float32", [999]),
      c.exponent,
    ]),
  ]),
  binary("atan2", FLOATS, transcendental, { float: Math.atan2, smooth: true }, beyondDtype()),
  binary(
    "prelu",
    [...FLOATS, ...SIGNED],
    exact,
    both((x, slope) => (x < 0 ? x * slope : x)),
    beyondDtype([1e40]),
  ),

  operator("absDiff", absDiff, exact, [
    ...binaryGroups(NUMERIC),
    ...beyondDtype(),
    group({ shape: SHAPES, dtype: ["uint8", "int16"] }, (c, data) => [
      data.any(c.dtype, c.shape),
      data.any(c.dtype, c.shape),
    ]),
    group({ types: WIDENING }, ({ types: [a, b, options] }, data) => [
      ...edgePairs(data, a, b),
      options,
    ]),
    group(
      { types: WIDENING, shape: [...SHAPES, [], [0], [15], [17]] },
      ({ types: [a, b, options], shape }, data) => [
        data.any(a, shape),
        data.any(b, shape),
        options,
      ],
    ),
    largest(["uint8"], 2),
  ]),

  comparison("equal", (a, b) => a === b),
  comparison("notEqual", (a, b) => a !== b),
  comparison("greater", (a, b) => a > b),
  comparison("greaterOrEqual", (a, b) => a >= b),
  comparison("lesser", (a, b) => a < b),
  comparison("lesserOrEqual", (a, b) => a <= b),
  logical("logicalAnd", (a, b) => a && b),
  logical("logicalOr", (a, b) => a || b),
  logical("logicalXor", (a, b) => a !== b),

  bitwise("bitwiseAnd", (a, b) => a & b),
  bitwise("bitwiseOr", (a, b) => a | b),
  bitwise("bitwiseXor", (a, b) => a ^ b),
  shift("shiftLeft", (x, count) => x << count),
  shift("shiftRight", (x, count) => x >> count),

  operator("where", where, identical, [
    ...[
      { dtype: ORDERED, shapes: WHERE_SHAPES.slice(0, 1) },
      { dtype: ["float32", "uint8", "int64"], shapes: WHERE_SHAPES },
    ].map((factors) =>
      group({ ...factors, condition: ["bool", "uint8"] }, ({ dtype, shapes, condition }, data) => [
        data.among(condition, shapes[0], condition === "bool" ? [0, 1] : [0, 0, 1, 2, 128]),
        data.any(dtype, shapes[1]),
        data.any(dtype, shapes[2]),
      ]),
    ),
    large({ shape: [LARGE_SHAPES[0], LARGE_SHAPES[2]], dtype: ["float32", "uint8"] }, (c, data) => [
      data.any("bool", c.shape),
      data.any(c.dtype, c.shape),
      data.any(c.dtype, c.shape.slice(-1)),
    ]),
  ]),
];
