// Convolutions.

import { group, large, operator, refused } from "../framework/cases.js";
import { FLOATS, roundFloat } from "../framework/dtypes.js";
import { Host, relayout, sizeOf } from "../framework/host.js";
import { summed, winograd } from "../framework/tolerances.js";
import { dot } from "./matrix.js";

/** A tensor's lengths and strides in the order of the letters of `order`. */
export const viewAs = (x, layout, order) => [
  relayout(x.shape, layout, order),
  relayout(
    x.shape.map((_, axis) => sizeOf(x.shape.slice(axis + 1))),
    layout,
    order,
  ),
];

/** Both kinds of convolution sum over a window; they differ in which input a tap meets. */
function convolve(x, filter, options, transposed) {
  const {
    padding = [0, 0, 0, 0],
    strides = [1, 1],
    dilations = [1, 1],
    groups = 1,
    bias,
  } = options;
  const {
    inputLayout = "nchw",
    filterLayout = transposed ? "iohw" : "oihw",
    outputPadding = [0, 0],
  } = options;
  const [[N, C, ...size], xStep] = viewAs(x, inputLayout, "nchw");
  const [[O, , ...window], fStep] = viewAs(filter, filterLayout, "oihw");
  const [inputs, outputs] = [C / groups, transposed ? O : O / groups];

  const outputSize = size.map((length, d) => {
    const [reach, padded] = [
      (window[d] - 1) * dilations[d] + 1,
      padding[2 * d] + padding[2 * d + 1],
    ];
    if (!transposed) return Math.floor((length + padded - reach) / strides[d]) + 1;
    return (
      options.outputSizes?.[d] ?? (length - 1) * strides[d] + reach - padded + outputPadding[d]
    );
  });
  const source = (d, at, tap) => {
    const shift = tap * dilations[d] - padding[2 * d];
    const i = transposed ? (at - shift) / strides[d] : at * strides[d] + shift;
    return Number.isInteger(i) && i >= 0 && i < size[d] ? i : -1;
  };

  const shape = relayout([N, outputs * groups, ...outputSize], "nchw", inputLayout);
  return Host.sums(x.dtype, shape, inputs * sizeOf(window), (at) => {
    const [n, o, row, column] = relayout(at, inputLayout, "nchw");
    const first = Math.floor(o / outputs) * inputs;
    const filterStart = transposed ? (o % outputs) * fStep[0] + first * fStep[1] : o * fStep[0];
    let total = bias?.values[o] ?? 0;
    let magnitude = Math.abs(total);
    for (let p = 0; p < window[0]; p++) {
      for (let q = 0; q < window[1]; q++) {
        const [i, j] = [source(0, row, p), source(1, column, q)];
        if (i < 0 || j < 0) continue;
        const xStart = n * xStep[0] + first * xStep[1] + i * xStep[2] + j * xStep[3];
        const part = dot(
          inputs,
          x,
          xStart,
          xStep[1],
          filter,
          filterStart + p * fStep[2] + q * fStep[3],
          fStep[1],
        );
        total += part[0];
        magnitude += part[1];
      }
    }
    return [total, magnitude];
  });
}

const conv2d = (x, filter, options = {}) => convolve(x, filter, options, false);
const convTranspose2d = (x, filter, options = {}) => convolve(x, filter, options, true);

function conv1d(x, filter, options = {}) {
  const {
    padding = [0, 0],
    stride = 1,
    dilation = 1,
    inputLayout = "ncw",
    filterLayout = "oiw",
  } = options;
  const [x2, filter2] = [x, filter].map((each) => each.reshaped([1, ...each.shape]));
  const layouts = { inputLayout: `h${inputLayout}`, filterLayout: `h${filterLayout}` };
  const y = conv2d(x2, filter2, {
    ...options,
    ...layouts,
    padding: [0, 0, ...padding],
    strides: [1, stride],
    dilations: [1, dilation],
  });
  return y.reshaped(y.shape.slice(1));
}

/** A site is `[input shape, filter shape, options]`, with the shapes in the `orders` given. */
const callWith =
  (orders) =>
  (
    {
      dtype,
      site: [shape, filterShape, options],
      inputLayout = orders[0],
      filterLayout = orders[1],
      bias,
    },
    data,
  ) => {
    const channels =
      orders[1] === "iohw" ? filterShape[1] * (options?.groups ?? 1) : filterShape[0];
    return [
      data.uniform(dtype, relayout(shape, orders[0], inputLayout)),
      data.uniform(dtype, relayout(filterShape, orders[1], filterLayout)),
      {
        ...options,
        ...(inputLayout !== orders[0] && { inputLayout }),
        ...(filterLayout !== orders[1] && { filterLayout }),
        ...(bias && { bias: data.uniform(dtype, [channels]) }),
      },
    ];
  };

const SAME = { padding: [1, 1, 1, 1] };
const GENERAL = [
  [[2, 3, 11, 13], [5, 3, 3, 3], SAME],
  [
    [1, 1, 1, 1],
    [1, 1, 1, 1],
  ],
  [[1, 3, 27, 31], [17, 3, 7, 7], { strides: [2, 2], padding: [3, 3, 3, 3] }],
  [[2, 17, 9, 10], [9, 17, 3, 3], { strides: [2, 2], padding: [0, 1, 0, 1] }],
  [[1, 5, 13, 17], [7, 5, 2, 4], { strides: [3, 1], dilations: [2, 3], padding: [4, 0, 1, 2] }],
  [
    [1, 130, 5, 6],
    [6, 130, 3, 2],
  ],
  [
    [1, 2, 3, 3],
    [3, 2, 3, 3],
  ],
  [[1, 2, 2, 2], [3, 2, 2, 2], { padding: [5, 0, 0, 4] }],
  [[2, 12, 7, 9], [10, 6, 3, 3], { ...SAME, groups: 2 }],
  [
    [0, 2, 4, 4],
    [3, 2, 3, 3],
  ],
  [[1, 2, 0, 3], [3, 2, 2, 2], SAME],
  [[1, 2, 4, 5], [3, 2, 2, 1], { strides: [2 ** 40, 1], dilations: [1, 2 ** 32] }],
  // Pointwise.
  [
    [2, 19, 9, 15],
    [35, 19, 1, 1],
  ],
  [
    [1, 300, 3, 3],
    [70, 300, 1, 1],
  ],
  [[1, 8, 9, 9], [12, 8, 1, 1], { strides: [2, 2] }],
  [[1, 8, 5, 5], [4, 8, 1, 1], SAME],
  [[2, 12, 4, 5], [9, 4, 1, 1], { groups: 3 }],
  // Depthwise.
  [[2, 17, 11, 19], [17, 1, 3, 3], { ...SAME, groups: 17 }],
  [[1, 8, 14, 37], [8, 1, 3, 3], { padding: [0, 1, 0, 1], strides: [2, 2], groups: 8 }],
  [[1, 5, 9, 21], [5, 1, 5, 5], { padding: [2, 2, 2, 2], groups: 5 }],
  [[1, 6, 12, 13], [6, 1, 3, 2], { dilations: [2, 3], strides: [1, 3], groups: 6 }],
  [[1, 3, 7, 7], [6, 1, 3, 3], { ...SAME, groups: 3 }],
  [[1, 4, 1, 2], [4, 1, 3, 3], { ...SAME, groups: 4 }],
  // Long rows that are left over, many channels for few filters, and whole panels of patches.
  [[1, 2, 6, 75], [2, 1, 3, 3], { ...SAME, groups: 2 }],
  [[1, 33, 9, 41], [1, 33, 3, 3], SAME],
  [[1, 20, 4, 70], [2, 20, 2, 3], { strides: [1, 2] }],
  [[1, 2, 5, 29], [5, 2, 3, 3], { dilations: [1, 2], padding: [1, 1, 2, 2] }],
  // Blocks that are read where they lie, rows that no tap reads, and a long sum for one filter.
  [[2, 4, 9, 31], [4, 2, 1, 1], { groups: 2 }],
  [[1, 3, 33, 33], [6, 3, 1, 1], {}],
  [[2, 3, 9, 45], [3, 1, 3, 2], { groups: 3, strides: [2, 1], dilations: [1, 2] }],
  [[1, 3, 37, 41], [3, 1, 1, 2], { groups: 3, strides: [2, 3], padding: [1, 0, 0, 1] }],
  [[1, 24, 6, 9], [1, 24, 5, 5], { padding: [2, 2, 2, 2] }],
  // Filters in fours, over whole rows and over parts of them.
  [[2, 4, 6, 21], [8, 2, 3, 3], { ...SAME, groups: 2, strides: [2, 1] }],
  [[1, 2, 2, 520], [8, 2, 1, 2], { padding: [0, 0, 1, 0] }],
];
const DENSE_3X3 = [
  [[1, 16, 12, 12], [16, 16, 3, 3], SAME],
  [[2, 17, 13, 19], [19, 17, 3, 3], SAME],
  [
    [1, 33, 9, 30],
    [18, 33, 3, 3],
  ],
  [[1, 16, 37, 35], [20, 16, 3, 3], { padding: [2, 0, 0, 1] }],
  [[1, 64, 7, 7], [65, 64, 3, 3], SAME],
  [[1, 32, 10, 10], [32, 16, 3, 3], { ...SAME, groups: 2 }],
];
const LARGE_GENERAL = [
  [[1, 3, 224, 224], [32, 3, 7, 7], { strides: [2, 2], padding: [3, 3, 3, 3] }],
  [[1, 96, 112, 112], [96, 1, 3, 3], { ...SAME, groups: 96 }],
  [
    [1, 256, 28, 28],
    [129, 256, 1, 1],
  ],
  [[4, 2, 64, 512], [5, 2, 3, 3], SAME],
  [[1, 64, 57, 57], [64, 2, 3, 3], { ...SAME, groups: 32 }],
];

const TRANSPOSED = [
  [
    [2, 3, 5, 7],
    [3, 5, 3, 3],
  ],
  [
    [1, 5, 1, 1],
    [5, 1, 1, 1],
  ],
  [[1, 17, 6, 9], [17, 9, 2, 2], { strides: [2, 2] }],
  [[1, 8, 7, 7], [8, 19, 4, 4], { ...SAME, strides: [2, 2] }],
  [[2, 4, 5, 4], [4, 3, 3, 3], { ...SAME, strides: [2, 3], outputPadding: [1, 2] }],
  [[1, 2, 3, 3], [2, 2, 3, 3], { strides: [3, 2], outputSizes: [10, 8] }],
  [
    [1, 6, 5, 6],
    [6, 2, 2, 3],
    { groups: 3, dilations: [3, 2], strides: [2, 2], padding: [2, 0, 1, 3] },
  ],
  [[1, 5, 4, 11], [5, 1, 3, 3], { groups: 5, strides: [2, 2] }],
  [[1, 3, 3, 3], [3, 2, 1, 2], { strides: [4, 3] }],
  [
    [0, 2, 3, 3],
    [2, 2, 2, 2],
  ],
  // Phases that no tap reaches, that are cropped away, and that end a period early.
  [[1, 2, 2, 3], [2, 2, 2, 3], { strides: [40, 7], padding: [1, 0, 9, 1], outputPadding: [5, 0] }],
  [[1, 2, 1, 1], [2, 2, 2, 2], { strides: [2 ** 40, 2 ** 32], dilations: [1, 3] }],
  [[1, 4, 4, 3], [4, 3, 7, 5], { strides: [3, 5], groups: 2, padding: [2, 3, 1, 2] }],
  [[1, 2, 3, 4], [2, 2, 5, 4], { strides: [6, 3], dilations: [4, 5], padding: [7, 2, 0, 6] }],
  [[1, 2, 6, 6], [2, 3, 2, 2], { padding: [3, 2, 0, 4] }],
  [[1, 0, 2, 2], [0, 3, 2, 2], { strides: [2, 2] }],
];

const LINES = [
  [[2, 3, 31], [5, 3, 3], { padding: [1, 1] }],
  [[1, 17, 130], [19, 17, 5], { stride: 2, padding: [0, 3] }],
  [[2, 6, 40], [4, 3, 4], { groups: 2, dilation: 3 }],
  [[1, 9, 67], [9, 1, 7], { groups: 9, padding: [6, 0] }],
  [[2, 3, 203], [6, 1, 5], { groups: 3, stride: 2, padding: [2, 2] }],
  [[1, 57, 1100], [1, 57, 2], { padding: [1, 1] }],
  [
    [3, 20, 9],
    [11, 20, 1],
  ],
  [
    [0, 2, 5],
    [2, 2, 2],
  ],
];

/**
 * A 3×3 convolution in which a huge value meets a zero, so that it is no part of its neighbours'
 * results. A method that multiplies it by other taps and subtracts that again would lose them.
 */
function withOutlier({ outlier, place, channels, inputLayout, dtype = "float32" }) {
  const build = (shape, layout, value) =>
    Host.build(dtype, relayout(shape, "nchw", layout), (at) =>
      roundFloat(dtype, value(...relayout(at, layout, "nchw"))),
    );
  const x = build([1, channels, 9, 11], inputLayout, (_, c, y, x) => {
    const isOdd = y === 4 && x === 5 && (c === 3 || place === "every channel");
    return !isOdd ? 0.3 : place === "filter" ? 0 : outlier;
  });
  const filter = build([channels, channels, 3, 3], "nchw", (o, c, y, x) => {
    if (place === "filter" && o === 5 && c === 3 && y === 0 && x === 2) return outlier;
    return Number(o === c && y === 1 && x === 1);
  });
  return [x, filter, { ...SAME, inputLayout }];
}

const ONE_IN_A_THOUSAND = {
  name: "1 in 1,000",
  bound: (expected, i) => expected.magnitude[i] / 1000,
};

const HOT = FLOATS.slice(0, 2);

function convolution(
  name,
  reference,
  [inputLayouts, filterLayouts],
  sites,
  largeSites,
  more = () => [],
) {
  const build = callWith([inputLayouts[0], filterLayouts[0]]);
  const variety = {
    dtype: ["float32", "float32", "float16"],
    filterLayout: filterLayouts,
    bias: [true, false],
  };
  const inEachLayout = (make, site, extra) =>
    inputLayouts.map((layout) => make({ site, inputLayout: [layout], ...variety }, build, extra));
  return operator(name, reference, summed, [
    group({ dtype: FLOATS, site: sites.slice(0, 1), bias: [true] }, build),
    ...inEachLayout(group, sites),
    ...inEachLayout(large, largeSites),
    ...more(inEachLayout, build),
  ]);
}

export default [
  convolution(
    "conv2d",
    conv2d,
    [
      ["nchw", "nhwc"],
      ["oihw", "hwio", "ohwi", "ihwo"],
    ],
    GENERAL,
    LARGE_GENERAL,
    (inEachLayout, build) => [
      ...inEachLayout(group, DENSE_3X3, { tolerance: winograd }),
      ...inEachLayout(
        large,
        [
          [[1, 64, 56, 56], [64, 64, 3, 3], SAME],
          [[1, 256, 14, 14], [130, 256, 3, 3], SAME],
        ],
        { tolerance: winograd },
      ),
      ...["pixel", "every channel", "filter"].map((place) =>
        group(
          {
            place: [place],
            outlier: [1e8, 500, 3000, -1e5, 3e38, 1e-9],
            channels: [16, 37, 16],
            inputLayout: ["nchw", "nhwc"],
          },
          withOutlier,
          { tolerance: ONE_IN_A_THOUSAND },
        ),
      ),
      group(
        {
          place: ["pixel"],
          outlier: [Infinity, NaN, 60000],
          channels: [18],
          inputLayout: ["nchw", "nhwc"],
          dtype: HOT,
        },
        withOutlier,
        { tolerance: ONE_IN_A_THOUSAND },
      ),
      // A NaN reaches the outputs whose window holds it, and no others.
      group(
        { site: [GENERAL[0], GENERAL[17], DENSE_3X3[1]], dtype: HOT },
        (c, data) => {
          const [x, ...rest] = build(c, data);
          x.values[x.size - 45] = NaN;
          return [x, ...rest];
        },
        { tolerance: winograd },
      ),
      refused(
        "shape-mismatch",
        {
          site: [
            [
              [1, 3, 4, 4],
              [2, 2, 3, 3],
            ],
            [
              [1, 1, 2, 4],
              [1, 1, 3, 3],
            ],
          ],
          dtype: ["float32"],
        },
        build,
      ),
    ],
  ),
  convolution(
    "convTranspose2d",
    convTranspose2d,
    [
      ["nchw", "nhwc"],
      ["iohw", "hwoi", "ohwi"],
    ],
    TRANSPOSED,
    [[[1, 64, 56, 56], [64, 17, 4, 4], { ...SAME, strides: [2, 2] }]],
    (_, build) => [
      // An infinite weight reaches only the outputs that an input meets it at.
      group(
        {
          site: [
            [
              [1, 1, 4, 4],
              [1, 1, 2, 2],
            ],
            [
              [2, 3, 5, 6],
              [3, 9, 3, 3],
            ],
            [[1, 4, 5, 3], [4, 6, 4, 4], { strides: [2, 2], groups: 2 }],
            [
              [1, 16, 6, 6],
              [16, 16, 3, 3],
            ],
          ],
          inputLayout: ["nchw", "nhwc"],
          dtype: FLOATS,
        },
        (c, data) => {
          const [x, filter, options] = build(c, data);
          filter.values[0] = Infinity;
          return [x, filter, options];
        },
        { tolerance: winograd },
      ),
    ],
  ),
  convolution(
    "conv1d",
    conv1d,
    [
      ["ncw", "nwc"],
      ["oiw", "wio", "owi", "iwo"],
    ],
    LINES,
    [[[1, 80, 3000], [33, 80, 3], { padding: [1, 1] }]],
  ),
];
