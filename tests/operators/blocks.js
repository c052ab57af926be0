// Operators that move blocks between axes, and those that pad sequences.

import { group, large, operator, refused } from "../framework/cases.js";
import { STORED, WIDTHS } from "../framework/dtypes.js";
import { axisOf, Host, range, relayout, remap, sum } from "../framework/host.js";
import { identical } from "../framework/tolerances.js";
import { moving, within } from "./movement.js";

/** As `remap`, with shapes and coordinates in NCHW order whatever the layout. */
function remapImage(x, layout, shapeFrom, source) {
  const shape = relayout(x.shape, layout, "nchw");
  return remap(x, relayout(shapeFrom(shape), "nchw", layout), (at) => {
    const from = within(source(relayout(at, layout, "nchw"), shape), shape);
    return from && relayout(from, "nchw", layout);
  });
}

const divide = (a, b) => [Math.floor(a / b), a % b];

const spaceToDepth = (x, b, { layout = "nchw", mode = "dcr" } = {}) =>
  remapImage(
    x,
    layout,
    ([N, C, H, W]) => [N, C * b * b, H / b, W / b],
    ([n, depth, y, z], [, C]) => {
      const [cell, c] = mode === "dcr" ? divide(depth, C) : divide(depth, b * b).reverse();
      const [dy, dz] = divide(cell, b);
      return [n, c, y * b + dy, z * b + dz];
    },
  );

const depthToSpace = (x, b, { layout = "nchw", mode = "dcr" } = {}) =>
  remapImage(
    x,
    layout,
    ([N, C, H, W]) => [N, C / (b * b), H * b, W * b],
    ([n, c, y, z], [, C]) => {
      const cell = (y % b) * b + (z % b);
      const depth = mode === "dcr" ? (cell * C) / (b * b) + c : c * b * b + cell;
      return [n, depth, Math.floor(y / b), Math.floor(z / b)];
    },
  );

function spaceToBatch(
  x,
  [bh, bw],
  { padding: [top, bottom, left, right] = [0, 0, 0, 0], layout = "nchw" } = {},
) {
  const shapeFrom = ([N, C, H, W]) => [
    N * bh * bw,
    C,
    (top + H + bottom) / bh,
    (left + W + right) / bw,
  ];
  return remapImage(x, layout, shapeFrom, ([batch, c, y, z], [N]) => {
    const [cell, n] = divide(batch, N);
    const [dy, dz] = divide(cell, bw);
    return [n, c, y * bh + dy - top, z * bw + dz - left];
  });
}

function batchToSpace(
  x,
  [bh, bw],
  { crops: [top, bottom, left, right] = [0, 0, 0, 0], layout = "nchw" } = {},
) {
  const shapeFrom = ([N, C, H, W]) => [
    N / (bh * bw),
    C,
    H * bh - top - bottom,
    W * bw - left - right,
  ];
  return remapImage(x, layout, shapeFrom, ([n, c, y, z], [N]) => {
    const [[row, dy], [column, dz]] = [divide(y + top, bh), divide(z + left, bw)];
    return [((dy * bw + dz) * N) / (bh * bw) + n, c, row, column];
  });
}

function channelShuffle(x, groups, options = {}) {
  const axis = axisOf(options.axis ?? 1, x.rank);
  return remap(x, x.shape, (at) => {
    const [member, from] = divide(at[axis], groups);
    return at.with(axis, (from * x.shape[axis]) / groups + member);
  });
}

function sequencePad(x, lengthList, { paddedLength, value = 0 } = {}) {
  const lengths = Array.from(lengthList, Number);
  const starts = lengths.map((_, b) => sum(lengths.slice(0, b)));
  const shape = [lengths.length, paddedLength ?? Math.max(0, ...lengths), ...x.shape.slice(1)];
  return Host.build(x.dtype, shape, ([b, t, ...step]) => {
    if (t < lengths[b]) return x.get([starts[b] + t, ...step]);
    return value instanceof Host ? value.get(step) : value;
  });
}

function sequenceUnpad(x, lengths) {
  const rows = Array.from(lengths, Number).flatMap((length, b) => range(length).map((t) => [b, t]));
  return remap(x, [rows.length, ...x.shape.slice(2)], ([row, ...step]) => [...rows[row], ...step]);
}

/** `shapeFrom` gives the input's NCHW shape from the block size and the sizes that it multiplies. */
function depthGroups(shapeFrom) {
  const options = { layout: ["nchw", "nhwc"], mode: ["dcr", "dcr", "crd", "crd"] };
  const build = ({ dtype, cells, block, layout, mode }, data) => [
    data.moved(dtype, relayout(shapeFrom(cells, block), "nchw", layout)),
    block,
    { layout, mode },
  ];
  const cells = [
    [2, 3, 5, 7],
    [1, 1, 1, 1],
    [1, 4, 2, 17],
    [1, 17, 3, 4],
    [1, 2, 8, 16],
    [0, 2, 1, 1],
    [1, 1, 3, 33],
  ];
  return [
    group({ dtype: STORED }, (c, data) => [data.moved(c.dtype, shapeFrom(cells[0], 2)), 2]),
    group({ cells, block: [2, 3, 4, 1, 5, 8], dtype: WIDTHS, ...options }, build),
    group({ cells: [[1, 3, 2, 19]], block: [2, 4], dtype: WIDTHS, ...options }, build),
    group(
      { cells: [[2, 3, 2, 36]], block: [2, 3], dtype: WIDTHS, ...options, layout: ["nchw"] },
      build,
    ),
    refused("invalid-argument", { block: [0, -2, 1.5] }, (c, data) => [
      data.any("float32", [1, 4, 4, 4]),
      c.block,
    ]),
    refused("shape-mismatch", {}, (_, data) => [data.any("float32", [1, 4, 4, 4]), 3]),
    large(
      {
        cells: [
          [4, 2, 32, 256],
          [1, 3, 181, 321],
        ],
        block: [2, 3, 2, 2],
        dtype: WIDTHS,
        ...options,
      },
      build,
    ),
  ];
}

const SEQUENCES = {
  lengths: [
    [3, 1, 4],
    new Int32Array([0, 5, 0, 2]),
    new BigInt64Array([2n, 2n]),
    [7],
    [0, 0],
    range(40).map((i) => (i * 7) % 5),
  ],
  step: [[5], [], [3, 6], [17], [0]],
  dtype: WIDTHS,
  spare: [undefined, 0, 3],
};
const LARGE_SEQUENCES = {
  lengths: [range(64).map((i) => (i * 37) % 200)],
  step: [[512]],
  dtype: ["float32", "uint8"],
  spare: [1],
};
const longest = (lengths) => Math.max(...Array.from(lengths, Number));

function paddedCall({ dtype, lengths, step, spare, value }, data) {
  const options = spare === undefined ? {} : { paddedLength: longest(lengths) + spare };
  if (value) options.value = value === "step" ? data.moved(dtype, step) : value;
  return [data.moved(dtype, [sum(Array.from(lengths, Number)), ...step]), lengths, options];
}

const unpaddedCall = ({ dtype, lengths, step, spare = 0 }, data) => [
  data.moved(dtype, [lengths.length, longest(lengths) + spare, ...step]),
  lengths,
];

export default [
  operator(
    "spaceToDepth",
    spaceToDepth,
    identical,
    depthGroups(([n, c, h, w], b) => [n, c, h * b, w * b]),
  ),
  operator(
    "depthToSpace",
    depthToSpace,
    identical,
    depthGroups(([n, c, h, w], b) => [n, c * b * b, h, w]),
  ),
  moving("spaceToBatch", spaceToBatch, {
    calls: [
      [
        [2, 3, 4, 9],
        [2, 3],
      ],
      [[2, 3, 5, 7], [3, 2], { padding: [1, 0, 2, 1] }],
      [[2, 5, 7, 3], [2, 4], { padding: [0, 1, 1, 0], layout: "nhwc" }],
      [
        [1, 2, 3, 3],
        [1, 1],
      ],
      [
        [0, 2, 2, 2],
        [2, 2],
      ],
    ],
    big: [
      [
        [4, 2, 64, 512],
        [2, 4],
      ],
    ],
  }),
  moving("batchToSpace", batchToSpace, {
    calls: [
      [
        [12, 3, 2, 3],
        [2, 3],
      ],
      [[12, 3, 2, 5], [3, 2], { crops: [1, 0, 2, 1] }],
      [[16, 3, 2, 3], [2, 4], { crops: [0, 1, 1, 0], layout: "nhwc" }],
      [
        [1, 2, 3, 3],
        [1, 1],
      ],
      [
        [0, 2, 2, 2],
        [2, 2],
      ],
    ],
    big: [
      [
        [4, 2, 64, 512],
        [2, 2],
      ],
    ],
  }),
  moving("channelShuffle", channelShuffle, {
    calls: [
      [[5, 15, 8, 6], 3],
      [[5, 15, 8, 6], 2, { axis: -1 }],
      [[12], 4, { axis: 0 }],
      [[2, 6], 1],
      [[2, 6], 6],
      [[0, 4], 2],
    ],
    big: [[[4, 2, 64, 512], 8, { axis: 2 }]],
  }),
  operator("sequencePad", sequencePad, identical, [
    group({ dtype: STORED, lengths: [[3, 1, 4]], step: [[5]] }, paddedCall),
    group({ ...SEQUENCES, value: [undefined, "step", 9, "step"] }, paddedCall),
    refused(
      "invalid-argument",
      { dtype: ["float32"], lengths: [[3, 1]], step: [[2]], spare: [-1] },
      paddedCall,
    ),
    refused("shape-mismatch", {}, (_, data) => [data.any("float32", [5, 2]), [3, 1]]),
    large(LARGE_SEQUENCES, paddedCall),
  ]),
  operator("sequenceUnpad", sequenceUnpad, identical, [
    group({ dtype: STORED, lengths: [[3, 1, 4]], step: [[5]] }, unpaddedCall),
    group(SEQUENCES, unpaddedCall),
    large(LARGE_SEQUENCES, unpaddedCall),
  ]),
];
