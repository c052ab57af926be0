// What the elementwise families share: a reference from a scalar function, and the usual cases.

import { EDGE_SHAPES, group, LARGE_SHAPES, large, SHAPES } from "../framework/cases.js";
import { DTYPES, fitInteger, isFloat, WIDTHS } from "../framework/dtypes.js";
import { broadcastShapes, Host, range, sameShape } from "../framework/host.js";

const STEP = 2 ** -30;

/**
 * A number given for a tensor takes the dtype of the tensor beside it. Beside float16 it is a
 * float32, and it keeps its size where that is out of float32's range.
 */
export function asHost(operand, dtype) {
  if (operand instanceof Host) return operand;
  if (!isFloat(dtype)) return new Host(dtype, [], [operand]);
  const number = Number(operand);
  const scale = 2 ** Math.floor(Math.log2(Math.abs(number)));
  const rounded = dtype === "float64" ? number : Math.fround(number / scale) * scale || number;
  return new Host("float64", [], [rounded]);
}

/** Applies `element` to the broadcast values of one, two or three `inputs`. */
export function mapValues(dtype, inputs, element) {
  const shape = broadcastShapes(...inputs.map((input) => input.shape));
  const spread = inputs.map((input) =>
    sameShape(input.shape, shape)
      ? input.values
      : Host.build(input.dtype, shape, (at) => input.get(at)).values,
  );
  const [a, b, c] = spread;
  const operands = (i) => spread.map((values) => values[i]);
  return Object.assign(
    Host.fill(dtype, shape, (i) => element(a[i], b?.[i], c?.[i])),
    { operands },
  );
}

/** |x · f′(x)|, by a finite difference. */
function sensitivityOf(f, x, value) {
  const change = Math.abs(f(x * (1 - STEP)) - value) / STEP;
  return Number.isFinite(change) ? change : 0;
}

/**
 * A reference for one or two operands and then options. Each function of `rule` gets the operands'
 * values and the options: `float` numbers, `integer` bigints, `test` either (and the result is
 * bool), and `magnitude` gives the size of the terms that cancel in `float`. `smooth` says that the
 * GPU's error may grow with the function's slope.
 */
export const pointwise =
  (arity, rule) =>
  (...args) => {
    const { dtype } = args.find((arg) => arg instanceof Host);
    const inputs = args.slice(0, arity).map((arg) => asHost(arg, dtype));
    const options = args[arity] ?? {};
    const given = (f, last) => (arity === 1 ? (x) => f(x, last) : (x, y) => f(x, y, last));
    if (rule.test) return mapValues("bool", inputs, rule.test);
    if (!isFloat(dtype)) {
      const integer = given(rule.integer, { ...options, ...DTYPES[dtype] });
      return mapValues(dtype, inputs, (x, y = 0n) =>
        fitInteger(dtype, integer(BigInt(x), BigInt(y)), options.overflow),
      );
    }
    const float = given(rule.float, options);
    // float16 is computed in float32. Beside a float32 number, that rounding can land on a tie.
    const isMixed = dtype === "float16" && inputs.some((input) => input.dtype !== dtype);
    const result = mapValues(dtype, inputs, isMixed ? (x, y) => Math.fround(float(x, y)) : float);
    if (rule.magnitude)
      result.magnitude = mapValues(dtype, inputs, given(rule.magnitude, options)).values;
    if (rule.smooth) {
      result.sensitivity = (i) => {
        const [[x, y], value] = [result.operands(i), result.values[i]];
        const own = sensitivityOf((near) => float(near, y), x, value);
        return arity === 1 ? own : own + sensitivityOf((near) => float(x, near), y, value);
      };
    }
    return result;
  };

const preferred = (dtypes, count) =>
  [...new Set([...WIDTHS.filter((d) => dtypes.includes(d)), ...dtypes])].slice(0, count);

/** One kernel walks the elements of every function, so only a few also take the largest shape. */
const USUAL_LARGE = [LARGE_SHAPES[0], LARGE_SHAPES[2]];

export const largest = (dtypes, arity) =>
  large({ shape: [LARGE_SHAPES[1]], dtype: dtypes }, (c, data) =>
    range(arity).map(() => data.any(c.dtype, c.shape)),
  );

export const unaryGroups = (dtypes, options = [{}]) => [
  group({ dtype: dtypes, options }, (c, data) => [data.edges(c.dtype), c.options]),
  group({ dtype: dtypes, options }, (c, data) => [data.any(c.dtype, SHAPES[1]), c.options]),
  group({ shape: [SHAPES[0], ...EDGE_SHAPES], dtype: preferred(dtypes, 2) }, (c, data) => [
    data.any(c.dtype, c.shape),
    options[0],
  ]),
  large({ shape: USUAL_LARGE, dtype: preferred(dtypes, 2) }, (c, data) => [
    data.any(c.dtype, c.shape),
    options[0],
  ]),
];

const BROADCASTS = [
  [[11, 11], [11]],
  [
    [5, 15, 8, 6],
    [15, 1, 1],
  ],
  [
    [7, 1, 27],
    [13, 1],
  ],
  // Rows long enough to be taken whole.
  [
    [3, 1, 128],
    [2, 128],
  ],
  [
    [2, 3, 1],
    [3, 128],
  ],
  [
    [2, 3, 128],
    [2, 1, 1],
  ],
  [[128], [3, 1]],
  [[23, 192], [192]],
  // Periods that no block is a multiple of, and short rows that are gathered many at a time.
  [[67, 133], [133]],
  [
    [1500, 3],
    [1500, 1],
  ],
  [
    [40, 35, 3],
    [40, 1, 3],
  ],
  [[], [33]],
  [[33], []],
  [[], []],
  [
    [2, 0],
    [2, 1],
  ],
  [
    [2, 1, 2, 1, 2, 1, 2, 1],
    [3, 1, 3, 1, 3, 1, 3],
  ],
  ...[3, 5, 15, 17].map((n) => [[n], [n]]),
];

const LARGE_PAIRS = [
  ...USUAL_LARGE.map((shape) => [shape, shape]),
  [LARGE_SHAPES[2], LARGE_SHAPES[2].slice(-1)],
];

/** Every edge value against every other. */
export function edgePairs(data, first, second = first) {
  const [a, b] = [data.edges(first), data.edges(second)];
  const shape = [a.size, b.size];
  return [
    Host.build(first, shape, ([i]) => a.values[i]),
    Host.build(second, shape, ([, j]) => b.values[j]),
  ];
}

export function binaryGroups(dtypes, options = [{}]) {
  const pair = (dtype, shapes, data) => shapes.map((shape) => data.any(dtype, shape));
  return [
    ...options.flatMap((each) => [
      group({ dtype: dtypes, options: [each] }, (c, data) => [...edgePairs(data, c.dtype), each]),
      group({ dtype: dtypes, options: [each] }, (c, data) => [
        ...pair(c.dtype, [SHAPES[1], SHAPES[1]], data),
        each,
      ]),
    ]),
    group({ shapes: BROADCASTS, dtype: preferred(dtypes, 3) }, (c, data) =>
      pair(c.dtype, c.shapes, data),
    ),
    group({ numberAt: [1, 0], dtype: preferred(dtypes, 4) }, (c, data) => {
      const number = c.dtype === "bool" ? 1 : c.dtype === "int64" ? -(2n ** 53n) - 1n : 3;
      return [data.any(c.dtype, [67])].toSpliced(c.numberAt, 0, number);
    }),
    large({ shapes: LARGE_PAIRS, dtype: preferred(dtypes, 2) }, (c, data) =>
      pair(c.dtype, c.shapes, data),
    ),
  ];
}
