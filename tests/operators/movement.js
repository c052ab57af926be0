// Operators that reshape, cut, join and reorder tensors.

import {
  EDGE_SHAPES,
  fewOnGpu,
  group,
  LARGE_SHAPES,
  large,
  operator,
  refused,
  SHAPES,
} from "../framework/cases.js";
import { clampTo, ORDERED, STORED, WIDTHS } from "../framework/dtypes.js";
import { axesOf, axisOf, broadcastShapes, Host, range, remap, sizeOf } from "../framework/host.js";
import { identical } from "../framework/tolerances.js";

/**
 * Each call is `[shape, ...arguments]`, or has a list of shapes for a list of tensors. The first
 * runs in every dtype, and all in every element size.
 */
export function moving(name, reference, { calls, big = [], bad = {}, dtypes = STORED }) {
  const build = ({ dtype, call: [shape, ...rest] }, data) => [
    Array.isArray(shape[0])
      ? shape.map((each) => data.moved(dtype, each))
      : data.moved(dtype, shape),
    ...rest,
  ];
  return operator(name, reference, identical, [
    group({ dtype: dtypes, call: calls.slice(0, 1) }, build),
    group({ call: calls, dtype: WIDTHS }, build),
    ...Object.entries(bad).map(([code, call]) =>
      refused(code, { call, dtype: ["float32"] }, build),
    ),
    ...(big.length ? [large({ call: big, dtype: WIDTHS.slice(0, 3) }, build)] : []),
  ]);
}

function reshape(x, lengths) {
  const shape = Array.from(lengths, Number);
  return x.reshaped(shape.map((n) => (n === -1 ? x.size / -sizeOf(shape) : n)));
}

const squeeze = (x, { axes } = {}) =>
  x.reshaped(x.shape.filter((n, axis) => (axes ? !axesOf(axes, x.rank).includes(axis) : n !== 1)));

function unsqueeze(x, axes) {
  const rank = x.rank + axes.length;
  const rest = [...x.shape];
  return x.reshaped(
    range(rank).map((axis) => (axesOf(axes, rank).includes(axis) ? 1 : rest.shift())),
  );
}

function transpose(x, { permutation = range(x.rank).reverse() } = {}) {
  const order = axesOf(permutation, x.rank);
  const inverse = range(x.rank).map((axis) => order.indexOf(axis));
  return remap(
    x,
    order.map((axis) => x.shape[axis]),
    (at) => inverse.map((axis) => at[axis]),
  );
}

const sliceBy = (x, starts, counts, steps) =>
  remap(x, counts, (at) => at.map((i, axis) => starts[axis] + i * steps[axis]));

const slice = (x, starts, sizes, { strides = sizes.map(() => 1) } = {}) =>
  sliceBy(
    x,
    starts,
    sizes.map((size, axis) => Math.ceil(size / strides[axis])),
    strides,
  );

function stridedSlice(
  x,
  starts,
  ends,
  { axes = range(starts.length), steps = starts.map(() => 1) } = {},
) {
  const [first, counts, strides] = [x.shape.map(() => 0), [...x.shape], x.shape.map(() => 1)];
  axesOf(axes, x.rank).forEach((axis, k) => {
    const length = x.shape[axis];
    const place = (i) =>
      steps[k] > 0
        ? clampTo(axisOf(i, length), 0, length)
        : clampTo(axisOf(i, length), -1, length - 1);
    first[axis] = place(starts[k]);
    counts[axis] = Math.max(0, Math.ceil((place(ends[k]) - first[axis]) / steps[k]));
    strides[axis] = steps[k];
  });
  return sliceBy(x, first, counts, strides);
}

function concat(inputs, signedAxis) {
  const [{ dtype, shape, rank }] = inputs;
  const axis = axisOf(signedAxis, rank);
  const sources = inputs.flatMap((input) => range(input.shape[axis]).map((i) => [input, i]));
  return Host.build(dtype, shape.with(axis, sources.length), (at) => {
    const [input, i] = sources[at[axis]];
    return input.get(at.with(axis, i));
  });
}

const stack = (inputs, axis) =>
  concat(
    inputs.map((input) => unsqueeze(input, [axis])),
    axis,
  );

function split(x, splits, { axis = 0 } = {}) {
  const lengths = Array.isArray(splits)
    ? splits
    : range(splits).map(() => x.shape.at(axis) / splits);
  let end = 0;
  return lengths.map((length) => {
    end += length;
    return stridedSlice(x, [end - length], [end], { axes: [axis] });
  });
}

const PAD_SOURCE = {
  constant: (i) => i,
  edge: (i, length) => clampTo(i, 0, length - 1),
  reflection: (i, length) => (i < length ? Math.abs(i) : 2 * (length - 1) - i),
};

export const within = (at, shape) => (at.every((i, axis) => i >= 0 && i < shape[axis]) ? at : null);

function pad(x, before, after, { mode = "constant", value = 0 } = {}) {
  const shape = x.shape.map((n, axis) => before[axis] + n + after[axis]);
  const source = (at) =>
    within(
      at.map((i, axis) => PAD_SOURCE[mode](i - before[axis], x.shape[axis])),
      x.shape,
    );
  return remap(x, shape, source, value);
}

const unstack = (x, axis) =>
  range(x.shape.at(axis)).map((index) => {
    const along = axisOf(axis, x.rank);
    return remap(x, x.shape.toSpliced(along, 1), (at) => at.toSpliced(along, 0, index));
  });

function roll(x, shifts, { axes } = {}) {
  if (!axes) return roll(x.reshaped([x.size]), shifts, { axes: [0] }).reshaped(x.shape);
  const [rolled, steps] = [axesOf(axes, x.rank), [shifts].flat()];
  return remap(x, x.shape, (at) =>
    at.map((i, axis) => {
      const [k, length] = [rolled.indexOf(axis), x.shape[axis]];
      return k < 0 ? i : (((i - steps[k % steps.length]) % length) + length) % length;
    }),
  );
}

function reverse(x, { axes = range(x.rank) } = {}) {
  const flipped = axesOf(axes, x.rank);
  return remap(x, x.shape, (at) =>
    at.map((i, axis) => (flipped.includes(axis) ? x.shape[axis] - 1 - i : i)),
  );
}

const expand = (x, shape) => remap(x, broadcastShapes(x.shape, shape), (at) => at);

const tile = (x, repetitions) =>
  remap(
    x,
    x.shape.map((n, axis) => n * repetitions[axis]),
    (at) => at.map((i, axis) => i % x.shape[axis]),
  );

const triangular = (x, { upper = true, diagonal = 0 } = {}) =>
  remap(x, x.shape, (at) =>
    (at.at(-1) - at.at(-2) - diagonal) * (upper ? 1 : -1) >= 0 ? at : null,
  );

const alone = (shapes) => shapes.map((shape) => [shape]);

/** For the operators that only lay out the copies that the others try in full. */
const rearranging = (name, reference, [first, ...sites], wrong, big) => {
  const build = ({ site: [shape, ...rest], dtype = "float32" }, data) => [
    data.moved(dtype, shape),
    ...rest,
  ];
  return operator(name, reference, identical, [
    fewOnGpu({ dtype: STORED, site: [first] }, build),
    group({ site: sites }, build),
    refused(wrong.code, { site: wrong.sites }, build),
    large({ site: [big] }, build),
  ]);
};

export default [
  rearranging(
    "roll",
    roll,
    [
      [[3, 7], 4],
      [[4, 5, 9], [1, -13], { axes: [0, -1] }],
      [[4, 6], 4, { axes: [0, 1] }],
      [[], 3],
      [[2, 0], 1],
    ],
    {
      code: "invalid-argument",
      sites: [
        [
          [4, 5],
          [1, 2],
        ],
        [[4], 2 ** 31],
      ],
    },
    [LARGE_SHAPES[0], [500, -7], { axes: [0, 1] }],
  ),
  rearranging(
    "unstack",
    unstack,
    [
      [[3, 7], 0],
      [[4, 2, 9], -2],
      [[1], 0],
      [[2, 0], 0],
    ],
    {
      code: "shape-mismatch",
      sites: [[[0, 2], 0]],
    },
    [[300007, 3], 1],
  ),
  moving("identity", (x) => x, {
    calls: alone([...SHAPES, ...EDGE_SHAPES]),
    big: [[LARGE_SHAPES[2]]],
  }),
  moving("reshape", reshape, {
    calls: [
      [
        [7, 13, 27],
        [27, 91],
      ],
      [[11, 11], [-1]],
      [[2, 17, 27, 31], new Int32Array([34, -1, 31])],
      [[5, 15, 8, 6], new BigInt64Array([75n, -1n])],
      [[6], [2n, 3n]],
      [[], [1, 1]],
      [[1, 1], []],
      [
        [2, 0, 3],
        [0, 7],
      ],
    ],
    big: LARGE_SHAPES.map((shape) => [shape, [-1, shape[0]]]),
    bad: {
      "shape-mismatch": [
        [[2, 3], [4]],
        [
          [2, 3],
          [0, 3],
        ],
        [
          [2, 3],
          [4, -1],
        ],
      ],
      "invalid-argument": [
        [
          [2, 3],
          [-1, -1],
        ],
        [
          [2, 3],
          [-2, 3],
        ],
      ],
    },
  }),
  moving("squeeze", squeeze, {
    calls: [
      [[1, 5, 1, 3]],
      [[1, 5, 1, 3], { axes: [-2] }],
      [[1, 1]],
      [[1, 0], { axes: [0] }],
      [[]],
    ],
    big: [[[512, 1, 513]]],
  }),
  moving("unsqueeze", unsqueeze, {
    calls: [
      [
        [5, 3],
        [0, -1],
      ],
      [
        [5, 3],
        [2, 1],
      ],
      [[], [0]],
      [[0], [1]],
    ],
    big: [[[512, 513], [1]]],
  }),
  moving("transpose", transpose, {
    calls: [
      [[7, 13, 27], { permutation: [1, 2, 0] }],
      ...alone([
        ...SHAPES,
        [],
        [5],
        [2, 0, 3],
        [4, 4],
        [16, 16],
        [67, 131],
        [130, 3],
        [2, 3, 1, 2, 3, 2, 1, 2],
      ]),
      [[2, 17, 27, 31], { permutation: [0, 2, 3, 1] }],
      [[2, 17, 27, 3], { permutation: [0, -1, 1, 2] }],
      [[5, 15, 8, 6], { permutation: [0, 2, 1, 3] }],
      [[5, 15, 8, 6], { permutation: [0, 1, 2, 3] }],
    ],
    big: [...alone(LARGE_SHAPES), [[4, 2, 64, 512], { permutation: [0, 2, 3, 1] }]],
    bad: {
      "invalid-argument": [
        [[2, 3], { permutation: [0, 0] }],
        [[2, 3], { permutation: [0, 2] }],
      ],
    },
  }),
  moving("slice", slice, {
    calls: [
      [
        [7, 13, 27],
        [1, 2, 3],
        [5, 7, 17],
      ],
      [
        [11, 11],
        [0, 0],
        [11, 11],
      ],
      [
        [11, 11],
        [3, 0],
        [5, 11],
      ],
      [[2, 17, 27, 31], [1, 0, 2, 1], [1, 17, 25, 30], { strides: [1, 3, 2, 4] }],
      [
        [5, 15, 8, 6],
        [0, 14, 0, 5],
        [5, 1, 8, 1],
      ],
      [[9], [4], [0]],
      [[3, 41], [0, 2], [3, 39], { strides: [1, 2] }],
      [[], [], []],
    ],
    big: LARGE_SHAPES.map((shape) => [shape, shape.map(() => 1), shape.map((n) => n - 1)]),
  }),
  moving("stridedSlice", stridedSlice, {
    calls: [
      [[7, 13, 27], [1, -2, 3], [100, 0, -3], { steps: [2, -3, 1] }],
      [[11, 11], [2], [-2]],
      [[11, 11], [-1, 100], [-100, -100], { steps: [-1, -4] }],
      [[2, 17, 27, 31], [-100, 5], [30, 6], { axes: [-1, 1], steps: [7, 100] }],
      [[5, 15, 8, 6], [3], [1], { axes: [2] }],
      [[17], [-100], [5], { steps: [-1] }],
      [[0, 3], [-1], [-9], { steps: [-1] }],
    ],
    big: LARGE_SHAPES.map((shape) => [shape, [-1, 1], [0, 1e6], { axes: [0, -1], steps: [-1, 2] }]),
    bad: { "invalid-argument": [[[4], [0], [4], { steps: [0] }]] },
  }),
  moving("concat", concat, {
    calls: [
      [
        [
          [7, 3],
          [7, 1],
          [7, 17],
        ],
        1,
      ],
      [[[3], [5], [1], [2]], 0],
      [
        [
          [2, 17, 9, 31],
          [2, 4, 9, 31],
        ],
        -3,
      ],
      [
        [
          [2, 0],
          [2, 5],
          [2, 0],
        ],
        -1,
      ],
      [
        [
          [0, 2],
          [0, 3],
        ],
        1,
      ],
      [[[11, 11]], 0],
      [range(19).map((i) => [3, 1 + (i % 3)]), 1],
    ],
    big: LARGE_SHAPES.map((shape) => [[shape, shape.with(1, 3)], 1]),
    bad: {
      "shape-mismatch": [
        [
          [
            [2, 3],
            [3, 3],
          ],
          1,
        ],
      ],
    },
  }),
  moving("stack", stack, {
    calls: [
      [
        [
          [7, 5],
          [7, 5],
          [7, 5],
        ],
        -1,
      ],
      [
        [
          [7, 5],
          [7, 5],
        ],
        0,
      ],
      [
        [
          [3, 17],
          [3, 17],
        ],
        1,
      ],
      [[[], [], []], 0],
      [[[0], [0]], 1],
    ],
    big: [[Array(3).fill([271, 641]), -1]],
  }),
  moving("split", split, {
    calls: [
      [[7, 13, 27], 3, { axis: -1 }],
      [
        [11, 11],
        [1, 7, 3],
      ],
      [[5, 15, 8, 6], [14, 0, 1], { axis: 1 }],
      [[5], 1],
      [[24], 12],
      [[4, 0], 2],
    ],
    big: [
      [[3117, 4159], [1, 4158], { axis: 1 }],
      [[1083, 1921], 3],
      [[300007, 3], 3, { axis: 1 }],
    ],
  }),
  moving("expand", expand, {
    calls: [
      [
        [3, 1],
        [2, 3, 7],
      ],
      [[], [17]],
      [
        [13, 1, 27],
        [5, 1],
      ],
      [
        [1, 5],
        [33, 5],
      ],
      [
        [2, 1],
        [2, 0],
      ],
      [
        [11, 11],
        [11, 11],
      ],
    ],
    big: [
      [
        [1083, 1],
        [1083, 1921],
      ],
      [[4159], [3117, 4159]],
    ],
    bad: { "shape-mismatch": [[[3], [4]]] },
  }),
  moving("pad", pad, {
    calls: [
      [
        [7, 5],
        [1, 2],
        [3, 0],
      ],
      ...[{ value: 7 }, { mode: "edge" }, { mode: "reflection" }].flatMap((options) => [
        [[2, 5, 9, 11], [0, 1, 4, 10], [1, 0, 8, 3], options],
        [[17], [3], [16], options],
        [[3, 4], [0, 0], [0, 0], options],
      ]),
      [[1, 2], [5, 0], [4, 9], { mode: "edge" }],
      [[0, 2], [1, 1], [1, 0], { value: 3 }],
      [[], [], []],
    ],
    big: ["constant", "edge", "reflection"].map((mode) => [[1083, 1921], [2, 3], [1, 4], { mode }]),
  }),
  moving("reverse", reverse, {
    calls: [
      [[7, 13, 27]],
      [[11, 11], { axes: [0] }],
      [[5, 15, 8, 6], { axes: [-1, 1] }],
      [[5], { axes: [] }],
      ...alone([[], [0, 2], [15], [17]]),
    ],
    big: alone(LARGE_SHAPES),
  }),
  moving("tile", tile, {
    calls: [
      [
        [3, 5],
        [2, 3],
      ],
      [[1], [17]],
      [
        [2, 1, 3, 7],
        [1, 4, 2, 1],
      ],
      [
        [3, 2],
        [0, 2],
      ],
      [[], []],
      [
        [2, 1, 2, 2, 1, 2],
        [2, 2, 2, 2, 2, 2],
      ],
    ],
    big: [
      [
        [361, 17],
        [3, 113],
      ],
    ],
  }),
  moving("triangular", triangular, {
    dtypes: ORDERED,
    calls: [
      [[7, 13, 27]],
      [[11, 11], { upper: false }],
      ...[2, -3, 100, -100].flatMap((diagonal) =>
        [true, false].map((upper) => [[2, 9, 6], { upper, diagonal }]),
      ),
      [[0, 3]],
    ],
    big: [[[1083, 1921], { diagonal: 5 }]],
  }),
];
