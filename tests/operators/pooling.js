// Pools, and resampling.

import { group, large, operator, refused } from "../framework/cases.js";
import { clampTo, FLOATS, isFloat, NUMERIC, ORDERED, roundEven } from "../framework/dtypes.js";
import { axesOf, Host, range, relayout, sizeOf, sum } from "../framework/host.js";
import { exact, identical, summed } from "../framework/tolerances.js";

/** `fold` gets the window's values, padding left out, and gives `[value, magnitude]`.
 * A window of padding alone gives 0. */
const pool =
  (fold) =>
  (x, options = {}) => {
    const {
      layout = "nchw",
      padding = [0, 0, 0, 0],
      strides = [1, 1],
      dilations = [1, 1],
    } = options;
    const [N, C, ...size] = relayout(x.shape, layout, "nchw");
    const { windowDimensions: window = size, outputShapeRounding = "floor" } = options;
    const outputSize = size.map((length, d) => {
      const room =
        length + padding[2 * d] + padding[2 * d + 1] - ((window[d] - 1) * dilations[d] + 1);
      return options.outputSizes?.[d] ?? Math[outputShapeRounding](room / strides[d]) + 1;
    });
    const covered = outputSize.map((count, d) =>
      range(count).map((at) =>
        range(window[d])
          .map((tap) => at * strides[d] + tap * dilations[d] - padding[2 * d])
          .filter((i) => i >= 0 && i < size[d]),
      ),
    );
    return Host.sums(
      x.dtype,
      relayout([N, C, ...outputSize], "nchw", layout),
      sizeOf(window),
      (at) => {
        const [h, w] = [layout.indexOf("h"), layout.indexOf("w")];
        const [values, place] = [[], [...at]];
        for (place[h] of covered[0][at[h]]) {
          for (place[w] of covered[1][at[w]]) values.push(x.get(place));
        }
        return values.length ? fold(values) : [0, 0];
      },
    );
  };

const averagePool2d = pool((values) =>
  [sum(values), sum(values.map(Math.abs))].map((total) => total / values.length),
);
const l2Pool2d = pool((values) => Array(2).fill(Math.sqrt(sum(values.map((v) => v * v)))));
const maxPool2d = pool((values) => [
  values.reduce((best, v) => (v > best || Number.isNaN(v) ? v : best)),
  0,
]);

/** The `[index, weight]` of each input that output `at` reads. Integer numerators keep ties exact. */
function taps(mode, at, inputs, outputs) {
  const unit = 2 * outputs;
  const numerator = clampTo((2 * at + 1) * inputs - outputs, 0, (inputs - 1) * unit);
  const [position, rest] = [numerator / unit, numerator % unit];
  if (mode !== "linear") return [[Math.abs(Math.ceil(position - 0.5)), 1]];
  return [
    [Math.floor(position), (unit - rest) / unit],
    [Math.ceil(position), rest / unit],
  ];
}

function resample2d(x, { mode, scales = [1, 1], sizes, axes = [2, 3] } = {}) {
  const [h, w] = axesOf(axes, x.rank);
  const lengths = sizes ?? [h, w].map((axis, d) => Math.floor(x.shape[axis] * scales[d]));
  const shape = x.shape.with(h, lengths[0]).with(w, lengths[1]);
  // Only weights that float32 holds exactly decide an integer's ties.
  const isDoubling = lengths[0] === 2 * x.shape[h] && lengths[1] === 2 * x.shape[w];
  const unrounded = mode === "linear" && !isDoubling;
  const result = Host.sums(x.dtype, shape, 4, (at) => {
    let [total, magnitude] = [0, 0];
    for (const [i, rowWeight] of taps(mode, at[h], x.shape[h], lengths[0])) {
      for (const [j, columnWeight] of taps(mode, at[w], x.shape[w], lengths[1])) {
        const value = x.get(at.with(h, i).with(w, j));
        if (mode !== "linear") return [value, 0];
        total += value * rowWeight * columnWeight;
        magnitude = Math.max(magnitude, Math.abs(value));
      }
    }
    return [isFloat(x.dtype) || unrounded ? total : roundEven(total), magnitude];
  });
  return Object.assign(result, { unrounded });
}

const WINDOWS = [
  [[2, 5, 11, 19], { windowDimensions: [3, 3], strides: [2, 2], padding: [1, 1, 1, 1] }],
  [[1, 17, 8, 34], { windowDimensions: [2, 2], strides: [2, 2] }],
  [[2, 17, 27, 31], {}],
  [[1, 3, 9, 21], { windowDimensions: [3, 3], padding: [1, 1, 1, 1] }],
  [
    [1, 4, 13, 12],
    { windowDimensions: [2, 3], dilations: [3, 2], strides: [1, 3], padding: [1, 0, 2, 1] },
  ],
  [[1, 8, 7, 10], { windowDimensions: [2, 3], strides: [2, 2], outputShapeRounding: "ceil" }],
  [
    [1, 2, 8, 8],
    {
      windowDimensions: [3, 3],
      strides: [2, 2],
      padding: [1, 1, 1, 1],
      outputShapeRounding: "ceil",
    },
  ],
  [[1, 2, 7, 7], { windowDimensions: [4, 4], strides: [2, 2], outputSizes: [3, 3] }],
  [[1, 2, 2, 2], { windowDimensions: [5, 5], padding: [2, 2, 2, 2] }],
  [[1, 2, 2, 3], { windowDimensions: [2, 2], padding: [3, 0, 0, 2] }],
  [[1, 1, 1, 1], { windowDimensions: [1, 1] }],
  [[0, 2, 3, 3], { windowDimensions: [2, 2] }],
  // Long rows, whose maxima take two passes.
  [[1, 2, 2, 70], { windowDimensions: [1, 27], padding: [0, 0, 30, 13] }],
  [[1, 2, 3, 90], { windowDimensions: [2, 53], strides: [1, 2], padding: [1, 0, 2, 60] }],
];
const LAYOUTS = ["nchw", "nhwc"];

function poolGroups(dtypes) {
  // Mostly negative values show padding that was taken for zero.
  const build = ({ dtype, site: [nchw, options], layout = "nchw", special }, data) => {
    const shape = relayout(nchw, "nchw", layout);
    const x = isFloat(dtype) ? data.uniform(dtype, shape, -9, 1) : data.any(dtype, shape);
    return [special ? data.sprinkle(x, [NaN, -Infinity], 20) : x, { ...options, layout }];
  };
  const first = WINDOWS.slice(0, 1);
  return [
    group({ dtype: dtypes, site: first, layout: LAYOUTS }, build),
    ...LAYOUTS.map((layout) =>
      group({ site: WINDOWS, dtype: ["float32", "float32", "float16"], layout: [layout] }, build),
    ),
    group({ layout: LAYOUTS, site: first, dtype: ["float32"], special: [true] }, build),
    // The 3×3 loops look for a NaN in few places, so one alone is tried under each tap.
    ...[
      ["nchw", [1, 1, 3, 21], 1],
      ["nhwc", [1, 3, 7, 4], 4],
    ].map(([layout, shape, step]) =>
      group({ nan: range(sizeOf(shape) / step) }, ({ nan }) => [
        Host.fill("float32", shape, (i) => (i === nan * step ? NaN : i % 7)),
        { windowDimensions: [3, 3], strides: [2, 2], layout },
      ]),
    ),
    refused(
      "shape-mismatch",
      { site: [[[1, 1, 3, 1], { windowDimensions: [2, 2] }]], dtype: ["float32"] },
      build,
    ),
    large(
      {
        layout: LAYOUTS,
        site: [
          [[1, 64, 112, 112], WINDOWS[0][1]],
          [[4, 2, 64, 512], {}],
          [[4, 2, 64, 512], WINDOWS[3][1]],
          [[1, 5, 64, 67], { windowDimensions: [13, 13], padding: [6, 6, 6, 6] }],
          [[1, 2, 90, 97], { windowDimensions: [31, 31] }],
        ],
        dtype: ["float32"],
      },
      build,
    ),
  ];
}

const RESAMPLINGS = [
  [[2, 3, 5, 7], { scales: [2, 2] }],
  [[1, 2, 12, 18], { scales: [0.5, 0.5] }],
  [[1, 2, 7, 9], { scales: [1.5, 0.75] }],
  [[1, 5, 11, 13], { sizes: [17, 6] }],
  [[2, 6, 10, 5], { sizes: [9, 35], axes: [1, 2] }],
  [[3, 4, 2, 5], { sizes: [7, 2], axes: [3, 0] }],
  [[1, 1, 2, 1000], { sizes: [3, 1337] }],
  [[1, 2, 1, 1], { sizes: [3, 4], scales: [9, 9] }],
  [[1, 2, 3, 4], {}],
  [[1, 2, 12, 12], { sizes: [4, 3] }],
  [[1, 40, 50, 3], { sizes: [31, 77], axes: [1, 2] }],
  [[0, 2, 3, 3], { scales: [2, 2] }],
  [[1, 9, 7, 21], { sizes: [4, 13] }],
];

const resampleCall = ({ dtype, site: [shape, options], mode }, data) =>
  mode
    ? [data.uniform(dtype, shape, -60000, 60000), { ...options, mode }]
    : [data.any(dtype, shape), options];

export default [
  operator("averagePool2d", averagePool2d, summed, poolGroups(FLOATS)),
  operator("l2Pool2d", l2Pool2d, summed, poolGroups(FLOATS)),
  operator("maxPool2d", maxPool2d, exact, poolGroups(NUMERIC)),
  operator("resample2d", resample2d, summed, [
    group({ site: RESAMPLINGS, dtype: FLOATS.slice(0, 2), mode: ["linear"] }, resampleCall),
    // Doubling has weights of ¼ and ¾, so an integer's ties are exact.
    group(
      {
        site: RESAMPLINGS.slice(0, 1),
        dtype: [...FLOATS, "uint8", "int8", "uint16", "int16"],
        mode: ["linear"],
      },
      resampleCall,
    ),
    group({ site: RESAMPLINGS.slice(2, 3), dtype: ORDERED }, resampleCall, {
      tolerance: identical,
    }),
    group({ site: RESAMPLINGS, dtype: FLOATS.slice(0, 2) }, resampleCall, { tolerance: identical }),
    large(
      {
        site: [
          [[1, 1, 1083, 1921], { sizes: [720, 1280] }],
          [[4, 2, 64, 512], { scales: [2, 2] }],
        ],
        dtype: ["float32"],
        mode: ["linear", undefined],
      },
      resampleCall,
    ),
  ]),
];
