// Normalisations and softmax.

import { group, LARGE_SHAPES, large, operator, SHAPES } from "../framework/cases.js";
import { FLOATS } from "../framework/dtypes.js";
import { axesOf, axisOf, eachLane, Host, range, relayout, sizeOf, sum } from "../framework/host.js";
import { normalized, unitLength } from "../framework/tolerances.js";

/** `prepare(lane)` gives a function from a value and its place in the lane to `[result, magnitude]`. */
export function mapLanes(x, axes, prepare) {
  const result = new Host(x.dtype, x.shape);
  result.magnitude = new Float64Array(x.size);
  result.terms = sizeOf(axes.map((axis) => x.shape[axis]));
  eachLane(x, axes, (lane, offsets) => {
    const element = prepare(lane);
    offsets.forEach((offset, i) => {
      [result.values[offset], result.magnitude[offset]] = element(lane[i], i);
    });
  });
  return result;
}

const mean = (values) => sum(values) / values.length;

const standardize = (x, axes, epsilon) =>
  mapLanes(x, axes, (lane) => {
    const center = mean(lane);
    const size = mean(lane.map(Math.abs));
    const deviation = Math.sqrt(mean(lane.map((v) => (v - center) ** 2)) + epsilon);
    return (v) => [(v - center) / deviation, (Math.abs(v - center) + size) / deviation];
  });

const divideByRoot = (x, axes, square) =>
  mapLanes(x, axes, (lane) => {
    const root = Math.sqrt(square(lane.map((v) => v * v)));
    return (v) => [v / root, Math.abs(v / root)];
  });

/** y · scale + bias, where the two span `axes` of y, in that order. */
const affine = (y, axes, { scale, bias }) =>
  Host.sums(y.dtype, y.shape, y.terms, (at, i) => {
    const place = axes.map((axis) => at[axis]);
    const [factor, offset] = [scale?.get(place) ?? 1, bias?.get(place) ?? 0];
    return [y.values[i] * factor + offset, y.magnitude[i] * Math.abs(factor) + Math.abs(offset)];
  });

function l2Normalize(x, { axis = -1, epsilon = 1e-12 } = {}) {
  return divideByRoot(x, axesOf(axis, x.rank), (squares) => Math.max(sum(squares), epsilon));
}

function layerNormalization(x, options = {}) {
  const axes = axesOf(options.axes ?? range(x.rank).slice(1), x.rank);
  return affine(standardize(x, axes, options.epsilon ?? 1e-5), axes, options);
}

function rmsNormalization(x, options = {}) {
  const axes = axesOf(options.axes ?? [-1], x.rank);
  return affine(
    divideByRoot(x, axes, (squares) => mean(squares) + (options.epsilon ?? 1e-5)),
    axes,
    options,
  );
}

function groupNormalization(x, groups, options = {}) {
  const channel = (options.layout ?? "nchw").indexOf("c");
  const size = groups && x.shape[channel] / groups;
  const grouped = x.reshaped(x.shape.toSpliced(channel, 1, groups, size));
  const y = standardize(
    grouped,
    [1, 2, 3, 4].filter((axis) => axis !== channel),
    options.epsilon ?? 1e-5,
  );
  return affine(y.reshaped(x.shape), [channel], options);
}

const instanceNormalization = (x, options = {}) =>
  groupNormalization(x, x.shape[(options.layout ?? "nchw").indexOf("c")], options);

function batchNormalization(x, means, variances, options = {}) {
  const axis = axisOf(options.axis ?? 1, x.rank);
  const y = Host.sums(x.dtype, x.shape, 0, (at, i) => {
    const center = means.values[at[axis]];
    const deviation = Math.sqrt(variances.values[at[axis]] + (options.epsilon ?? 1e-5));
    return [
      (x.values[i] - center) / deviation,
      (Math.abs(x.values[i]) + Math.abs(center)) / deviation,
    ];
  });
  return affine(y, [axis], options);
}

/** `finish(shifted, total)` gets x − max and Σ exp(x − max). Rounding x − max scales exp's error. */
const exponential = (finish) => (x, axis) =>
  mapLanes(x, axesOf(axis, x.rank), (lane) => {
    const top = lane.reduce((a, b) => Math.max(a, b), -Infinity);
    const total = sum(lane.map((v) => Math.exp(v - top)));
    return (v) => finish(v - top, total);
  });

const softmax = exponential((shifted, total) => [
  Math.exp(shifted) / total,
  (Math.exp(shifted) / total) * (1 - shifted / 2),
]);
const logSoftmax = exponential((shifted, total) => [shifted - Math.log(total), 1 - shifted / 2]);

/** Ranges of values. Far from zero, a one-pass variance cancels and float16 squares overflow. */
const SPREADS = { plain: [-3, 3], offset: [1000, 1010], tiny: [-1e-3, 1e-3], zeros: [0, 0] };
const SPREAD_NAMES = Object.keys(SPREADS);
const values = ({ dtype, spread = "plain" }, shape, data) =>
  data.uniform(dtype, shape, ...SPREADS[spread]);
const HALF_AND_SINGLE = FLOATS.slice(0, 2);

function parameters({ dtype, given = [], epsilon }, shape, data) {
  const options = Object.fromEntries(
    given.map((name) => [name, data.uniform(dtype, shape, -2, 2)]),
  );
  return epsilon ? { ...options, epsilon } : options;
}

const AFFINE = {
  given: [["scale", "bias"], [], ["scale"], ["bias"]],
  epsilon: [undefined, undefined, 0.1],
};

/** `[shape, axis]`: every axis of the usual shapes, then rows about the vector and workgroup sizes. */
export const LANES = [
  ...SHAPES.flatMap((shape) => shape.map((_, axis) => [shape, axis])),
  ...[1, 3, 4, 5, 15, 17, 255, 257, 1025, 9001].map((n) => [[3, n], -1]),
  [[1030, 5], 0],
  [[0, 4], 1],
];
export const LARGE_LANES = [
  [LARGE_SHAPES[0], -1],
  [LARGE_SHAPES[1], -1],
  [[300007, 3], 0],
  [LARGE_SHAPES[0], 0],
  [LARGE_SHAPES[2], 2],
  [LARGE_SHAPES[2], -1],
  [[43691, 12], -1],
];

/** Enough short lanes for the GPU to hold each in registers. */
const MANY_LANES = [[2623, 100], -1];

const AXIS_LISTS = [
  [[11, 11], undefined],
  [[7, 13, 27], undefined],
  [
    [5, 15, 8, 6],
    [3, 1],
  ],
  [
    [5, 15, 8, 6],
    [0, 2],
  ],
  [
    [2, 17, 27, 31],
    [-2, -1],
  ],
  [[4, 0], [1]],
];
const listed = (lanes) => lanes.map(([shape, axis]) => [shape, [axis]]);

/** The groups of a normalisation, from its `sites`: the shapes and axes that it is tried on. */
const normGroups = (build, sites, largeSites, factors = {}) => [
  group(
    { dtype: FLOATS, site: sites.slice(0, 1), given: factors.given?.slice(0, 1) ?? [[]] },
    build,
  ),
  group({ site: sites, dtype: HALF_AND_SINGLE, ...factors }, build),
  group({ spread: SPREAD_NAMES, dtype: HALF_AND_SINGLE, site: sites.slice(0, 3) }, build),
  group({ spread: ["offset"], dtype: HALF_AND_SINGLE, site: sites.slice(1, 2) }, build),
  large(
    { site: largeSites, dtype: HALF_AND_SINGLE, given: factors.given?.slice(0, 1) ?? [[]] },
    build,
  ),
];

const overAxes = (defaultAxes) => (c, data) => {
  const [shape, axes] = c.site;
  const spanned = (axes ?? defaultAxes(shape)).map((axis) => shape.at(axis));
  return [values(c, shape, data), { ...parameters(c, spanned, data), ...(axes && { axes }) }];
};

const IMAGES = [
  [2, 6, 27, 31],
  [5, 12, 8, 6],
  [1, 18, 1, 1],
  [1, 6, 70, 71],
  [0, 6, 2, 2],
];
const inLayouts = (shapes) =>
  shapes.flatMap((shape) => [
    [shape, "nchw"],
    [shape, "nhwc"],
  ]);
const LARGE_IMAGES = inLayouts([[4, 6, 64, 512]]);

function imageCall(c, data) {
  const [shape, layout] = c.site;
  return [
    values(c, relayout(shape, "nchw", layout), data),
    { ...parameters(c, [shape[1]], data), layout },
  ];
}

function l2Call(c, data) {
  const [shape, axis] = c.site;
  return [
    values(c, shape, data),
    { ...parameters(c, [], data), ...(axis !== undefined && { axis }) },
  ];
}

function batchCall(c, data) {
  const [shape, axis] = c.site;
  const channels = [shape.at(axis)];
  const options = { ...parameters(c, channels, data), ...(axis !== 1 && { axis }) };
  return [
    values(c, shape, data),
    values(c, channels, data),
    data.uniform(c.dtype, channels, 0, 4),
    options,
  ];
}

const softmaxGroups = [
  ...normGroups((c, data) => [values(c, c.site[0], data), c.site[1]], LANES, LARGE_LANES),
  group(
    { special: [-Infinity, NaN, 60000, -60000], dtype: HALF_AND_SINGLE, axis: [1, 1, 0] },
    (c, data) => [data.sprinkle(data.uniform(c.dtype, [19, 21], -40, 40), [c.special], 30), c.axis],
  ),
  group({ dtype: ["float32"] }, (c, data) => [
    data.sprinkle(data.uniform(c.dtype, MANY_LANES[0], -40, 40), [-Infinity, NaN], 300),
    -1,
  ]),
];

export default [
  operator(
    "l2Normalize",
    l2Normalize,
    unitLength,
    normGroups(l2Call, [...LANES, ...AXIS_LISTS, MANY_LANES], LARGE_LANES, {
      epsilon: [undefined, undefined, 40],
    }),
  ),
  operator("layerNormalization", layerNormalization, normalized, [
    ...normGroups(
      overAxes((shape) => range(shape.length).slice(1)),
      [...AXIS_LISTS, ...listed(LANES), [[5], []], [[], undefined], ...listed([MANY_LANES])],
      listed(LARGE_LANES),
      AFFINE,
    ),
    group({ dtype: HALF_AND_SINGLE }, (c, data) => [
      data.sprinkle(values(c, [19, 21], data), [NaN], 60),
    ]),
  ]),
  operator(
    "rmsNormalization",
    rmsNormalization,
    normalized,
    normGroups(
      overAxes(() => [-1]),
      [...AXIS_LISTS, ...listed(LANES)],
      listed(LARGE_LANES),
      { ...AFFINE, given: [["scale"], [], ["scale"]] },
    ),
  ),
  operator(
    "instanceNormalization",
    instanceNormalization,
    normalized,
    normGroups(imageCall, inLayouts(IMAGES), LARGE_IMAGES, AFFINE),
  ),
  operator(
    "groupNormalization",
    groupNormalization,
    normalized,
    normGroups(
      (c, data) => imageCall(c, data).toSpliced(1, 0, c.groups ?? 3),
      inLayouts(IMAGES),
      LARGE_IMAGES,
      { ...AFFINE, groups: [2, 3, 1, 6, 3] },
    ),
  ),
  operator(
    "batchNormalization",
    batchNormalization,
    normalized,
    normGroups(batchCall, LANES, LARGE_LANES, AFFINE),
  ),
  operator("softmax", softmax, normalized, softmaxGroups),
  operator("logSoftmax", logSoftmax, normalized, softmaxGroups),
];
