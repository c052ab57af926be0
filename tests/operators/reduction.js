// Reductions, and running sums and products.

import { fewOnGpu, group, LARGE_SHAPES, large, operator, refused } from "../framework/cases.js";
import { DTYPES, FLOATS, fitInteger, isFloat, ORDERED } from "../framework/dtypes.js";
import {
  axesOf,
  axisOf,
  eachLane,
  Host,
  range,
  sizeOf,
  sum,
  withOptions,
} from "../framework/host.js";
import { exact, normalized, summed } from "../framework/tolerances.js";
import { LANES, LARGE_LANES } from "./normalization.js";
import { abs } from "./special.js";

function widened(dtype, { outputDataType } = {}) {
  if (outputDataType) return outputDataType;
  if (isFloat(dtype) || DTYPES[dtype].bits >= 32) return dtype;
  return dtype.startsWith("u") ? "uint32" : "int32";
}

/** Whether the call must be refused: the total was widened to 32 bits, and does not fit them. */
const overflows = (input, dtype, total) =>
  dtype !== input && DTYPES[dtype].bits === 32 && BigInt(fitInteger(dtype, total)) !== total;

/** Asks for 64 bits where the reference says that 32 are too few. */
function roomy(reference, args) {
  const { dtype } = args[0];
  if (widened(dtype) === dtype || !reference(...args).overflows) return args;
  return withOptions(args, { outputDataType: "int64" });
}

/** `fold(lane, dtype)` gives `[value, magnitude]`, and `resultType` the dtype from the input's. */
const reduce =
  (resultType, fold) =>
  (x, options = {}) => {
    const axes = axesOf(options.axes ?? range(x.rank), x.rank);
    const kept = options.keepDimensions ? [1] : [];
    const shape = x.shape.flatMap((n, axis) => (axes.includes(axis) ? kept : [n]));
    const dtype = resultType(x.dtype, options);
    const results = [];
    eachLane(x, axes, (lane) => results.push(fold(lane, dtype)));
    return Host.sums(dtype, shape, sizeOf(axes.map((axis) => x.shape[axis])), (_, i) => results[i]);
  };

const same = (dtype) => dtype;
const floatSum = (terms) => [sum(terms), terms.reduce((size, v) => size + Math.abs(v), 0)];

/** `floats(lane)` gives `[value, magnitude]`, and `integers(lane)` the total as a bigint. */
const total = (floats, integers) => (x, options) => {
  let anyOverflows = false;
  const result = reduce(widened, (lane, dtype) => {
    if (isFloat(dtype)) return floats(lane);
    const value = integers(lane.map(BigInt));
    anyOverflows ||= overflows(x.dtype, dtype, value);
    return [fitInteger(dtype, value), 0];
  })(x, options);
  return Object.assign(result, { overflows: anyOverflows });
};

const sumOf = (term) =>
  total(
    (lane) => floatSum(lane.map(term)),
    (lane) => lane.reduce((sum, v) => sum + term(v), 0n),
  );

/** Keeps a product's low 64 bits, and the fact that it has more. */
const shortened = (n) => (abs(n) >> 64n ? BigInt.asUintN(64, n) + (1n << 64n) : n);

const reduceProduct = total(
  (lane) => {
    const product = lane.reduce((product, v) => product * v, 1);
    return [product, 2 * abs(product)];
  },
  (lane) => lane.reduce((product, v) => shortened(product * v), 1n),
);

const meanType = (dtype) => (isFloat(dtype) ? dtype : "float32");

const reduceMean = reduce(meanType, (lane) =>
  floatSum(lane.map(Number)).map((total) => total / lane.length),
);

const reduceL2 = reduce(same, (lane) => floatSum(lane.map((v) => v * v)).map(Math.sqrt));

// A logarithm turns the sum's relative error into an absolute one.
const reduceLogSum = reduce(same, (lane) => {
  const [total, size] = floatSum(lane);
  return [Math.log(total), size / total];
});

const reduceLogSumExp = reduce(same, (lane) => {
  const top = lane.reduce((a, b) => Math.max(a, b), -Infinity);
  return Number.isFinite(top)
    ? [top + Math.log(sum(lane.map((v) => Math.exp(v - top)))), 1]
    : [top, 0];
});

/** The first NaN, or else the first of the best. */
function bestIndex(lane, isBetter) {
  const nan = lane.findIndex(Number.isNaN);
  return nan >= 0 ? nan : lane.reduce((best, v, i) => (isBetter(v, lane[best]) ? i : best), 0);
}

/** Of no values, the dtype's worst. */
const extreme = (isBetter) =>
  reduce(same, (lane, dtype) => {
    const { min = -Infinity, max = Infinity } = DTYPES[dtype];
    return [lane[bestIndex(lane, isBetter)] ?? (isBetter(min, max) ? max : min), 0];
  });

const argExtreme = (isBetter) => (x, axis, options) =>
  reduce(
    (_, { outputDataType = "int32" }) => outputDataType,
    (lane) => [bestIndex(lane, isBetter), 0],
  )(x, { ...options, axes: [axis] });

/** Differences from the first element are exact for integers, and are what the operator rounds. */
const spread =
  (isRoot) =>
  (x, options = {}) =>
    reduce(meanType, (lane) => {
      const offsets = lane.map((v) => Number(v - lane[0]));
      const [mean, divisor] = [
        sum(offsets) / lane.length,
        Math.max(lane.length - (options.correction ?? 0), 0),
      ];
      const variance = sum(offsets.map((v) => (v - mean) ** 2)) / divisor;
      const magnitude = variance + sum(offsets.map((v) => abs(v * (v - mean)))) / divisor;
      return isRoot
        ? [Math.sqrt(variance), magnitude / Math.sqrt(variance)]
        : [variance, magnitude];
    })(x, options);

const logical = (method) =>
  reduce(
    () => "bool",
    (lane) => [lane[method]((v) => Number(v) !== 0), 0],
  );

/** `step(total, v)` gives the next total, and `grow(size, v, total)` the next magnitude. */
const running =
  (start, step, grow) =>
  (x, axis, { exclusive = false, reversed = false, ...options } = {}) => {
    const dtype = widened(x.dtype, options);
    const result = Object.assign(new Host(dtype, x.shape), {
      magnitude: new Float64Array(x.size),
      terms: x.shape.at(axis),
    });
    const element = isFloat(dtype) ? Number : BigInt;
    eachLane(x, [axisOf(axis, x.rank)], (_, offsets) => {
      let [total, size] = [element(start), 0];
      for (const offset of reversed ? offsets.toReversed() : offsets) {
        const before = total;
        total = step(total, element(x.values[offset]));
        const value = exclusive ? before : total;
        size = grow(size, Number(x.values[offset]), Number(value));
        result.values[offset] = isFloat(dtype) ? value : fitInteger(dtype, value);
        result.magnitude[offset] = size;
        result.overflows ||= !isFloat(dtype) && overflows(x.dtype, dtype, value);
      }
    });
    return result;
  };

const cumulativeSum = running(
  0,
  (total, v) => total + v,
  (size, v) => size + abs(v),
);
const cumulativeProduct = running(
  1,
  (total, v) => (typeof v === "bigint" ? shortened(total * v) : total * v),
  (_, __, total) => 2 * abs(total),
);

const SITES = [
  ...LANES.map(([shape, axis]) => [shape, [axis]]),
  [[2, 17, 27, 31], undefined],
  [
    [2, 17, 27, 31],
    [2, 3],
  ],
  [
    [5, 15, 8, 6],
    [0, 2],
  ],
  [
    [5, 15, 8, 6],
    [-1, 1],
  ],
  [
    [2, 3, 2, 3, 2, 3, 2, 3],
    [0, 2, 4, 6],
  ],
  [[5, 3], []],
  [[], undefined],
  [[70001], [0]],
];
const EMPTY_SITES = [
  [[3, 0], [1]],
  [[0], undefined],
];
/** The whole photo is in the place that takes float32, since its totals overflow float16. */
const LARGE_SITES = LARGE_LANES.map(([shape, axis]) => [shape, [axis]]).toSpliced(4, 0, [
  LARGE_SHAPES[1],
  undefined,
]);

/** An input's dtype, and an `outputDataType` for it. */
const WIDE_TYPES = [
  ["uint8", "int64"],
  ["int16", "int64"],
  ["int32", "int64"],
  ["uint32", "uint64"],
  ["bool", "uint64"],
];

const spreadOver = (low, high) => (dtype, shape, data) =>
  isFloat(dtype) ? data.uniform(dtype, shape, low, high) : data.any(dtype, shape);

function reduction(name, reference, tolerance, { dtypes, draw = spreadOver(-2, 2), groups = [] }) {
  const call = (x, { site: [, axes], keepDimensions }) => [
    x,
    { ...(axes && { axes }), ...(keepDimensions && { keepDimensions }) },
  ];
  const build = (c, data) => roomy(reference, call(draw(c.dtype, c.site[0], data), c));
  const hot = ["float32", "float16", "int32", "uint8"].filter((dtype) => dtypes.includes(dtype));
  return operator(name, reference, tolerance, [
    group(
      {
        dtype: dtypes,
        site: [
          [[7, 13, 27], [2]],
          [[7, 13, 27], [1]],
          [[3, 1500], [1]],
        ],
      },
      build,
    ),
    group(
      { site: [...SITES, ...EMPTY_SITES], dtype: hot, keepDimensions: [false, false, true] },
      build,
    ),
    group(
      {
        special: [NaN, Infinity, -Infinity],
        site: [
          [[19, 21], [1]],
          [[19, 21], [0]],
        ],
        dtype: FLOATS.slice(0, 2),
      },
      (c, data) => call(data.sprinkle(draw(c.dtype, c.site[0], data), [c.special], 30), c),
    ),
    refused("invalid-argument", { axes: [[2], [-3], [0, -2]] }, (c, data) => [
      data.any("float32", [2, 3]),
      { axes: c.axes },
    ]),
    large({ site: LARGE_SITES, dtype: hot }, build),
    ...groups.map((each) => each(call)),
  ]);
}

/** Small whole numbers sum exactly in any order, so one term lost from a long sum shows. */
const wholeNumbers = (call) =>
  group({ site: SITES }, (c, data) => call(data.among("float32", c.site[0], [1, 2, 3]), c), {
    tolerance: exact,
  });

/** As above, with totals that stay below 2²⁴. */
const manyWholeNumbers = (call) =>
  large(
    { site: LARGE_SITES.slice(2, 5) },
    (c, data) => call(data.among("float32", c.site[0], [1, 1, 1, 2]), c),
    { tolerance: exact },
  );

const in64Bits = (call) =>
  group(
    {
      types: WIDE_TYPES,
      site: [
        [[7, 13, 27], [1]],
        [[3, 9000], [1]],
        [[3, 0], [1]],
      ],
    },
    ({ types: [dtype, outputDataType], ...c }, data) =>
      withOptions(call(data.any(dtype, c.site[0]), c), { outputDataType }),
  );

const badOutputTypes = () =>
  refused(
    "dtype-mismatch",
    {
      types: [
        ["float32", "int64"],
        ["int8", "uint64"],
        ["uint64", "int64"],
      ],
    },
    ({ types: [dtype, outputDataType] }, data) => [data.any(dtype, [3]), { outputDataType }],
  );

const anyFinite = (dtype, shape, data) => {
  const x = data.any(dtype, shape);
  return isFloat(dtype)
    ? Host.fill(dtype, shape, (i) => (Number.isFinite(x.values[i]) ? x.values[i] : -1))
    : x;
};

/** Unlike `any`, leaves the extreme of a long lane in one place. */
const distinct = (dtype, shape, data) =>
  dtype === "float32" || dtype === "int32"
    ? data.uniform(dtype, shape, -1e9, 1e9)
    : anyFinite(dtype, shape, data);

// Odd integers never multiply to zero, and floats this near ±1 neither overflow nor vanish.
function factors(dtype, shape, data) {
  if (isFloat(dtype)) return data.sprinkle(data.uniform(dtype, shape, 0.998, 1.002), [-1], 5);
  if (dtype === "bool") return data.sprinkle(data.among(dtype, shape, [1]), [0], 50);
  return data.among(dtype, shape, DTYPES[dtype].signed ? [1, -1, 3, -127] : [1, 3, 5, 255]);
}

/** Equal factors round alike, so the errors of a plain float32 product add up. */
const equalFactors = (call) =>
  group(
    {
      factor: [1.0001, -0.9999],
      site: [
        [[70001], [0]],
        [[3, 20000], [1]],
        [[20001, 3], [0]],
      ],
    },
    (c, data) => call(data.among("float32", c.site[0], [Math.fround(c.factor)]), c),
  );

const argGroups = [
  group(
    {
      dtype: ORDERED,
      site: [
        [[7, 13, 27], 2],
        [[7, 13, 27], 1],
        [[3, 1500], 1],
      ],
    },
    (c, data) => [data.among(c.dtype, c.site[0]), c.site[1]],
  ),
  group(
    {
      site: [...LANES, [[70001], 0], [[2, 5, 35], 1], [[3, 1027], 0]],
      dtype: ["float32", "uint8", "float16"],
      options: [{}, { keepDimensions: true }, {}, { outputDataType: "int64" }],
    },
    (c, data) => [distinct(c.dtype, c.site[0], data), c.site[1], c.options],
  ),
  group(
    { pool: [[0, -0], [1, 2, 3, 4, 5, 6, NaN], [-Infinity], [Infinity]], axis: [1, 1, 0] },
    (c, data) => [data.among("float32", [19, 37], c.pool), c.axis],
  ),
  large({ site: LARGE_LANES }, (c, data) => [distinct("float32", c.site[0], data), c.site[1]]),
];

const scanCall = (c, data) => [
  spreadOver(-2, 2)(c.dtype, c.site[0], data),
  c.site[1],
  { exclusive: c.exclusive ?? false, reversed: c.reversed ?? false },
];

/** For the operators that add a step or two to a reduction, whose kernel the others try in full. */
const derivedGroups = (draw, options = [{}]) => [
  fewOnGpu({ dtype: ORDERED }, (c, data) => [draw(c.dtype, [5, 7], data), { axes: [1] }]),
  group(
    {
      site: [
        [
          [5, 3, 8, 6],
          [0, 2],
        ],
        [[3, 1500], [-1]],
        [[4, 1], [1]],
        [[], undefined],
        ...EMPTY_SITES,
      ],
      options,
    },
    ({ site: [shape, axes], ...c }, data) => [draw("float32", shape, data), { axes, ...c.options }],
  ),
];

const largeDerived = (draw) =>
  large(
    { site: LARGE_SITES.filter(([shape]) => shape !== LARGE_SHAPES[1]).slice(0, 3) },
    ({ site: [shape, axes] }, data) => [draw(shape, data), { axes }],
  );

/** About half of the lanes have a rare value. */
const fewOf = (usual, rare) => (shape, data) =>
  data.sprinkle(data.among("float32", shape, [usual]), [rare], Math.max(...shape));

const spreadGroups = [
  ...derivedGroups(spreadOver(-2, 2), [{}, { correction: 1, keepDimensions: true }]),
  // A mean that dwarfs the spread, equal elements, and squares that only fit as a mean.
  group(
    {
      pool: [
        [1e7, 1e7 + 1, 1e7 + 3],
        [Math.fround(0.1)],
        [2 ** 65, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
      ],
    },
    (c, data) => [data.among("float32", [1000], c.pool)],
  ),
  group({ dtype: ["int32"] }, (c, data) => [data.uniform(c.dtype, [50], 2e9, 2e9 + 9)]),
  largeDerived((shape, data) => data.uniform("float32", shape, 100, 104)),
];

const mostly = (usual, rare) => (dtype, shape, data) =>
  data.sprinkle(
    data.among(dtype, shape, usual),
    isFloat(dtype) ? rare : rare.filter(Number.isInteger),
    9,
  );

const greater = (a, b) => a > b;
const lesser = (a, b) => a < b;
const extremes = { dtypes: ORDERED, draw: distinct };

export default [
  reduction(
    "reduceSum",
    sumOf((v) => v),
    summed,
    { dtypes: ORDERED, groups: [wholeNumbers, in64Bits, badOutputTypes, manyWholeNumbers] },
  ),
  reduction("reduceL1", sumOf(abs), summed, { dtypes: ORDERED, groups: [in64Bits] }),
  reduction(
    "reduceSumSquare",
    sumOf((v) => v * v),
    summed,
    { dtypes: ORDERED, groups: [in64Bits] },
  ),
  reduction("reduceProduct", reduceProduct, summed, {
    dtypes: ORDERED,
    draw: factors,
    groups: [equalFactors, in64Bits],
  }),
  reduction("reduceMean", reduceMean, summed, { dtypes: ORDERED }),
  reduction("reduceL2", reduceL2, summed, { dtypes: FLOATS, draw: spreadOver(-300, 300) }),
  reduction("reduceLogSum", reduceLogSum, normalized, {
    dtypes: FLOATS,
    draw: spreadOver(0.01, 9),
  }),
  reduction("reduceLogSumExp", reduceLogSumExp, normalized, {
    dtypes: FLOATS,
    draw: spreadOver(190, 200),
  }),
  reduction("reduceMax", extreme(greater), exact, extremes),
  reduction("reduceMin", extreme(lesser), exact, extremes),
  operator("reduceVariance", spread(false), normalized, spreadGroups),
  operator("reduceStd", spread(true), normalized, spreadGroups),
  operator("reduceAll", logical("every"), exact, [
    ...derivedGroups(mostly([1], [0, -0, NaN])),
    largeDerived(fewOf(1, 0)),
  ]),
  operator("reduceAny", logical("some"), exact, [
    ...derivedGroups(mostly([0], [1, -0, NaN])),
    largeDerived(fewOf(0, 1)),
  ]),
  operator("cumulativeProduct", cumulativeProduct, summed, [
    fewOnGpu({ dtype: ORDERED }, (c, data) =>
      roomy(cumulativeProduct, [factors(c.dtype, [3, 9], data), 1]),
    ),
    group(
      {
        site: [
          [[7, 13, 5], 1],
          [[3000], 0],
          [[1], 0],
          [[2, 0], 1],
        ],
        exclusive: [false, true],
        reversed: [true, false, false],
      },
      ({ site: [shape, axis], ...options }, data) => [
        factors("float32", shape, data),
        axis,
        options,
      ],
    ),
    refused("limit-exceeded", {}, () => [Host.fill("uint8", [12], () => 128), 0]),
    large(
      {
        site: [
          [[3, 100003], 1],
          [[541, 961], 0],
        ],
      },
      (c, data) => [factors("float32", c.site[0], data), c.site[1]],
    ),
  ]),
  operator("argMax", argExtreme(greater), exact, argGroups),
  operator("argMin", argExtreme(lesser), exact, argGroups),
  operator("cumulativeSum", cumulativeSum, summed, [
    group(
      {
        dtype: ORDERED,
        site: [
          [[7, 13, 27], 2],
          [[7, 13, 27], 1],
        ],
      },
      scanCall,
    ),
    group(
      {
        site: [...LANES, [[70001], 0]],
        dtype: ["float32", "int32", "float16"],
        exclusive: [false, true],
        reversed: [false, false, true, true],
      },
      scanCall,
    ),
    group({ types: WIDE_TYPES, shape: [[13, 27], [70001]] }, (c, data) => [
      data.any(c.types[0], c.shape),
      0,
      { outputDataType: c.types[1] },
    ]),
    large({ site: LARGE_LANES, dtype: ["float32", "int32"] }, scanCall),
    // Whole numbers sum exactly, so a lost carry between blocks shows.
    large({ shape: [[2000003]] }, (c, data) => [data.among("float32", c.shape, [1, 2, 3]), 0], {
      tolerance: exact,
    }),
  ]),
];
