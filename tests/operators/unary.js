// Elementwise functions of one tensor, the activations among them.

import { group, operator } from "../framework/cases.js";
import {
  clampTo,
  DTYPES,
  FLOATS,
  INTEGERS,
  isFloat,
  NUMERIC,
  roundEven,
  SIGNED,
} from "../framework/dtypes.js";
import { arithmetic, exact, quotient, transcendental } from "../framework/tolerances.js";
import { complexData, hasComplex, modulus } from "./fourier.js";
import { asHost, largest, mapValues, pointwise, unaryGroups } from "./pointwise.js";
import { abs, erf, erfc, sigmoid } from "./special.js";

const unary = (name, dtypes, tolerance, rule, options, groups = []) =>
  operator(name, pointwise(1, rule), tolerance, [...unaryGroups(dtypes, options), ...groups]);

const smooth = (name, float, rule, options, groups) =>
  unary(name, FLOATS, transcendental, { float, smooth: true, ...rule }, options, groups);

/** x · gate(x), where the gate falls to 0 faster than x grows. */
const gated = (gate) => (x) => (x === -Infinity ? 0 : x * gate(x));

const affine = (alphaDefault, betaDefault, finish) => ({
  float: (x, { alpha = alphaDefault, beta = betaDefault }) => finish(alpha * x + beta),
  magnitude: (x, { alpha = alphaDefault, beta = betaDefault }) =>
    Math.min(abs(alpha * x), 2 * abs(beta)),
});

function clamp(x, { minValue, maxValue } = {}) {
  const limit = (value, none) => {
    if (value === undefined || Number.isNaN(value)) return none;
    if (isFloat(x.dtype)) return asHost(value, x.dtype).values[0];
    const { min, max } = DTYPES[x.dtype];
    return clampTo(typeof value === "number" ? Math.trunc(value) : value, min, max);
  };
  const [low, high] = [limit(minValue, -Infinity), limit(maxValue, Infinity)];
  return mapValues(x.dtype, [x], (value) => clampTo(value, low, high));
}

const realAbs = unary("abs", NUMERIC, exact, { float: abs, integer: abs });

const MATH =
  "exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh".split(
    " ",
  );

export default [
  {
    ...realAbs,
    reference: (x) => (hasComplex([x]) ? modulus(x) : realAbs.reference(x)),
    groups: [
      ...realAbs.groups,
      group(
        { scale: [1, 1e30, 1e-30], dtype: ["complex64"] },
        (c, data) => [complexData(data, [7, 13], c.scale)],
        { tolerance: arithmetic },
      ),
      largest(["float32", "float16"], 1),
    ],
  },
  unary("neg", [...FLOATS, ...SIGNED], exact, { float: (x) => -x, integer: (x) => -x }),
  unary("sign", NUMERIC, exact, { float: Math.sign, integer: (x) => clampTo(x, -1n, 1n) }),
  unary("ceil", FLOATS, exact, { float: Math.ceil }),
  unary("floor", FLOATS, exact, { float: Math.floor }),
  unary("roundEven", FLOATS, exact, { float: roundEven }),
  unary("sqrt", FLOATS, quotient, { float: Math.sqrt }),
  unary("reciprocal", FLOATS, quotient, { float: (x) => 1 / x }),
  unary("rsqrt", FLOATS, arithmetic, { float: (x) => 1 / Math.sqrt(x) }),
  ...MATH.map((name) => smooth(name, Math[name])),
  smooth("erf", erf),

  unary("isNaN", FLOATS, exact, { test: Number.isNaN }),
  unary("isInfinite", FLOATS, exact, { test: (x) => abs(x) === Infinity }),
  unary("logicalNot", ["bool", "uint8"], exact, { test: (x) => !x }),
  unary("bitwiseNot", INTEGERS, exact, { integer: (x) => ~x }),

  unary("relu", NUMERIC, exact, {
    float: (x) => Math.max(x, 0),
    integer: (x) => (x < 0n ? 0n : x),
  }),
  smooth("sigmoid", sigmoid, {}, [{}], [largest(["float32"], 1)]),
  smooth("silu", gated(sigmoid), {
    magnitude: (x) => (x < -80 && x > -Infinity ? -x * 2 ** -103 : 0),
  }),
  smooth("softplus", (x) => Math.max(x, 0) + Math.log1p(Math.exp(-abs(x)))),
  smooth("elu", (x, { alpha = 1 }) => (x > 0 ? x : alpha * Math.expm1(x)), {}, [
    {},
    { alpha: 0.3 },
  ]),
  // In x/2 · (1 + erf), the sum cancels for negative x, until erf is −1 in every dtype.
  smooth(
    "gelu",
    gated((x) => erfc(-x * Math.SQRT1_2) / 2),
    { magnitude: (x) => (x > -9 ? abs(x) / 2 : 2 ** -30) },
  ),
  unary("softsign", FLOATS, arithmetic, {
    float: (x) => (abs(x) === Infinity ? Math.sign(x) : x / (1 + abs(x))),
  }),
  unary(
    "leakyRelu",
    FLOATS,
    arithmetic,
    { float: (x, { alpha = 0.01 }) => (x < 0 ? alpha * x : x) },
    [{}, { alpha: -0.7 }, { alpha: 1e-50 }],
  ),
  unary(
    "linear",
    FLOATS,
    arithmetic,
    affine(1, 0, (y) => y),
    [{ alpha: -0.3, beta: 1.7 }, {}, { alpha: 1e-50 }],
  ),
  unary(
    "hardSigmoid",
    FLOATS,
    arithmetic,
    affine(0.2, 0.5, (y) => clampTo(y, 0, 1)),
    [{}, { alpha: 0.7, beta: -0.1 }],
  ),
  unary("hardSwish", FLOATS, arithmetic, {
    float: gated((x) => clampTo(x + 3, 0, 6) / 6),
    magnitude: (x) => (abs(x) <= 3 ? abs(x) / 2 : 0),
  }),

  operator("clamp", clamp, exact, [
    ...unaryGroups(NUMERIC, [{ minValue: 2, maxValue: 100 }, { minValue: 1 }, { maxValue: 3 }, {}]),
    group({ dtype: ["float32", "float16", "int64"] }, (c, data) => [
      data.any(c.dtype, [300]),
      isFloat(c.dtype)
        ? { minValue: -0.3, maxValue: Infinity }
        : { minValue: -(2n ** 53n) - 1n, maxValue: 2n ** 62n + 1n },
    ]),
  ]),
];
