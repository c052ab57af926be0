// Convolutions and pools over three axes, and local response normalisation.

import { fewOnGpu, group, large, operator, refused } from "../framework/cases.js";
import { FLOATS, isFloat, NUMERIC } from "../framework/dtypes.js";
import { axisOf, Host, range, relayout, sizeOf, sum } from "../framework/host.js";
import { exact, normalized, summed } from "../framework/tolerances.js";
import { viewAs } from "./convolution.js";

/** For each axis and each window on it, the `[tap, position]` of every tap inside the input. */
function windowsOf(sizes, window, options) {
  const { padding = Array(6).fill(0), strides = [1, 1, 1], dilations = [1, 1, 1] } = options;
  return sizes.map((size, d) => {
    const room = size + padding[2 * d] + padding[2 * d + 1] - (window[d] - 1) * dilations[d] - 1;
    return range(Math[options.outputShapeRounding ?? "floor"](room / strides[d]) + 1).map((at) =>
      range(window[d])
        .map((tap) => [tap, at * strides[d] + tap * dilations[d] - padding[2 * d]])
        .filter(([, i]) => i >= 0 && i < size),
    );
  });
}

/** A function from a place, in the order of `order`, to the element of `x` there. */
function readerOf(x, layout, order) {
  const [, [A, B, D, H, W]] = viewAs(x, layout, order);
  return (a, b, d, h, w) => x.values[a * A + b * B + d * D + h * H + w * W];
}

/** `fold(read, channel, taps)` gives one result; each tap has a `[tap, position]` for each axis. */
function slide(x, layout, channels, window, options, fold) {
  const [N, C, ...sizes] = relayout(x.shape, layout, "ncdhw");
  const windows = windowsOf(sizes, window, options);
  const shape = [N, channels ?? C, ...windows.map(({ length }) => length)];
  const element = readerOf(x, layout, "ncdhw");
  return Host.sums(x.dtype, relayout(shape, "ncdhw", layout), sizeOf(window), (at) => {
    const [n, channel, ...place] = relayout(at, layout, "ncdhw");
    const [ds, hs, ws] = place.map((index, d) => windows[d][index]);
    const taps = [];
    for (const d of ds) for (const h of hs) for (const w of ws) taps.push([d, h, w]);
    return fold((c, [d, h, w]) => element(n, c, d[1], h[1], w[1]), channel, taps);
  });
}

function conv3d(x, filter, options = {}) {
  const { inputLayout = "ncdhw", filterLayout = "oidhw", groups = 1, bias } = options;
  const [O, I, ...window] = relayout(filter.shape, filterLayout, "oidhw");
  const element = readerOf(filter, filterLayout, "oidhw");
  const result = slide(x, inputLayout, O, window, options, (read, o, taps) => {
    const first = Math.floor(o / (O / groups)) * I;
    const weight = (i, [d, h, w]) => element(o, i, d[0], h[0], w[0]);
    const terms = [];
    for (const i of range(I))
      for (const tap of taps) terms.push(read(first + i, tap) * weight(i, tap));
    terms.push(bias?.values[o] ?? 0);
    return [sum(terms), sum(terms.map(Math.abs))];
  });
  return Object.assign(result, { terms: I * result.terms });
}

const pool =
  (fold) =>
  (x, options = {}) => {
    const { layout = "ncdhw", windowDimensions = relayout(x.shape, layout, "dhw") } = options;
    return slide(x, layout, undefined, windowDimensions, options, (read, channel, taps) =>
      taps.length ? fold(taps.map((tap) => read(channel, tap))) : [0, 0],
    );
  };

const averagePool3d = pool((values) =>
  [sum(values), sum(values.map(Math.abs))].map((total) => total / values.length),
);
const maxPool3d = pool((values) => [
  values.reduce((a, b) => (b > a || Number.isNaN(b) ? b : a)),
  0,
]);

function localResponseNormalization(
  x,
  size,
  { alpha = 1e-4, beta = 0.75, bias = 1, axis = 1 } = {},
) {
  const along = axisOf(axis, x.rank);
  return Host.sums(x.dtype, x.shape, Math.min(size, x.shape[along]), (at, i) => {
    const isNear = (c) => 2 * (at[along] - c) < size && 2 * (c - at[along]) <= size;
    const squares = range(x.shape[along])
      .filter(isNear)
      .map((c) => x.get(at.with(along, c)) ** 2);
    const value = x.values[i] / (bias + (alpha / size) * sum(squares)) ** beta;
    return [value, Math.abs(value) * 2 * Math.abs(beta)];
  });
}

const MOVING = { padding: [1, 0, 0, 2, 1, 1], strides: [2, 1, 3], dilations: [1, 2, 1] };
const SAME = { padding: [1, 1, 1, 1, 1, 1] };
const LAYOUTS = ["ncdhw", "ndhwc"];

/** The input's and the filter's shapes, and options. */
const CONVOLUTIONS = [
  [[2, 3, 5, 6, 7], [4, 3, 2, 3, 2], MOVING],
  [[1, 4, 5, 3, 4], [6, 2, 3, 1, 3], { groups: 2, dilations: [2, 1, 1] }],
  [[2, 3, 2, 3, 5], [2, 3, 1, 1, 2], {}],
  [[1, 1, 1, 1, 1], [1, 1, 1, 1, 1], {}],
  [[2, 4, 5, 4, 7], [4, 2, 1, 1, 1], { strides: [2, 3, 2], groups: 2 }],
  [[0, 2, 3, 3, 3], [2, 2, 2, 2, 2], {}],
  [[1, 0, 3, 3, 3], [2, 0, 2, 2, 2], {}],
];

function convolutionCall({ site: [input, filter, options], dtype = "float32", layout }, data) {
  const [inputLayout, filterLayout] = layout === "ndhwc" ? [layout, "dhwio"] : ["ncdhw", "oidhw"];
  return [
    data.uniform(dtype, relayout(input, "ncdhw", inputLayout)),
    data.uniform(dtype, relayout(filter, "oidhw", filterLayout)),
    { ...options, inputLayout, filterLayout, bias: data.uniform(dtype, filter.slice(0, 1)) },
  ];
}

const POOLS = [
  [[2, 3, 5, 6, 7], { windowDimensions: [2, 3, 2], ...MOVING }],
  [
    [1, 2, 5, 4, 7],
    { windowDimensions: [2, 3, 2], strides: [2, 2, 2], outputShapeRounding: "ceil" },
  ],
  [[2, 2, 3, 4, 5], {}],
  [[1, 2, 2, 2, 2], { windowDimensions: [2, 1, 1], padding: [3, 0, 0, 1, 0, 0] }],
  [[1, 1, 1, 1, 1], {}],
  [[0, 2, 3, 3, 3], {}],
];

function poolCall({ site: [ncdhw, options], dtype = "float32", layout = "ncdhw" }, data) {
  const shape = relayout(ncdhw, "ncdhw", layout);
  // Mostly negative values show padding that was taken for zero.
  const x = isFloat(dtype) ? data.uniform(dtype, shape, -9, 1) : data.any(dtype, shape);
  return [x, { ...options, layout }];
}

const poolGroups = (dtype) => [
  fewOnGpu({ dtype, site: POOLS.slice(0, 1) }, poolCall),
  group({ site: POOLS, layout: LAYOUTS }, poolCall),
  refused(
    "shape-mismatch",
    { site: [[[1, 1, 2, 2, 2], { windowDimensions: [3, 1, 1] }]] },
    poolCall,
  ),
  large(
    {
      site: [[[1, 5, 24, 45, 49], { windowDimensions: [3, 3, 3], strides: [2, 2, 2], ...SAME }]],
      layout: LAYOUTS,
    },
    poolCall,
  ),
];

const RESPONSES = [
  [[2, 7, 3, 5], 5, { alpha: 0.5 }],
  [[3, 4, 9], 4, { alpha: 2, beta: 0.4, bias: 0.5, axis: -1 }],
  [[2, 3], 2 ** 40, { alpha: 2 ** 40 }],
  [[1, 1], 1, {}],
  [[2, 0, 3], 3, {}],
];

const responseCall = ({ site: [shape, ...rest], dtype }, data) => [
  data.uniform(dtype, shape, -9, 9),
  ...rest,
];

export default [
  operator("conv3d", conv3d, summed, [
    group({ dtype: FLOATS, site: CONVOLUTIONS.slice(0, 1), layout: LAYOUTS }, convolutionCall),
    group({ site: CONVOLUTIONS.slice(1), layout: LAYOUTS }, convolutionCall),
    refused("shape-mismatch", { site: [[[1, 3, 2, 2, 2], [2, 2, 1, 1, 1], {}]] }, convolutionCall),
    large(
      {
        site: [
          [[1, 4, 12, 21, 23], [9, 4, 3, 3, 3], SAME],
          [[1, 8, 16, 25, 27], [8, 1, 3, 3, 3], { ...SAME, groups: 8 }],
        ],
        layout: LAYOUTS,
      },
      convolutionCall,
    ),
  ]),
  operator("averagePool3d", averagePool3d, summed, poolGroups(FLOATS)),
  operator("maxPool3d", maxPool3d, exact, poolGroups(NUMERIC)),
  operator("localResponseNormalization", localResponseNormalization, normalized, [
    group({ site: RESPONSES, dtype: FLOATS }, responseCall),
    refused("invalid-argument", { size: [0] }, (c) => [new Host("float32", [2, 2]), c.size]),
    large({ site: [[[1, 96, 55, 55], 5, { alpha: 0.5 }]], dtype: ["float32"] }, responseCall),
  ]),
];
