// Operators that read or write where a tensor of indices says.

import { group, large, operator, refused } from "../framework/cases.js";
import {
  clampTo,
  DTYPES,
  fitInteger,
  isFloat,
  ORDERED,
  STORED,
  WIDTHS,
} from "../framework/dtypes.js";
import { axisOf, Host, remap } from "../framework/host.js";
import { exact, identical } from "../framework/tolerances.js";

/** Clamping changes no index in range, so the references always clamp. */
const place = (index, length) => axisOf(clampTo(Number(index), -length, length - 1), length);

function gather(x, indices, options = {}) {
  const axis = axisOf(options.axis ?? 0, x.rank);
  return remap(x, x.shape.toSpliced(axis, 1, ...indices.shape), (at) =>
    at.toSpliced(
      axis,
      indices.rank,
      place(indices.get(at.slice(axis, axis + indices.rank)), x.shape[axis]),
    ),
  );
}

// A selection is the shape of what the indices pick, and where in x each of its elements lies.
const elementSelection = (x, indices, { axis = 0 } = {}) => [
  indices.shape,
  (at) => at.with(axis, place(indices.get(at), x.shape.at(axis))),
];

function tupleSelection(x, indices) {
  const [outer, depth] = [indices.rank - 1, indices.shape.at(-1)];
  const tuple = (at) =>
    x.shape.slice(0, depth).map((length, k) => place(indices.get([...at, k]), length));
  return [
    [...indices.shape.slice(0, -1), ...x.shape.slice(depth)],
    (at) => [...tuple(at.slice(0, outer)), ...at.slice(outer)],
  ];
}

const gathering = (select) => (x, indices, options) => remap(x, ...select(x, indices, options));

const REDUCTIONS = {
  add: (a, b) => a + b,
  mul: (a, b) => a * b,
  min: (a, b) => (a < b || Number.isNaN(a) ? a : b),
  max: (a, b) => (a > b || Number.isNaN(a) ? a : b),
};

/** What a place holds after one update. Floats round at each step, so the order shows. */
function updated(dtype, held, update, reduction = "none") {
  if (reduction === "none") return update;
  const combine = REDUCTIONS[reduction];
  if (dtype === "bool") return Number(combine(held, update) > 0);
  if (!isFloat(dtype)) return fitInteger(dtype, combine(BigInt(held), BigInt(update)));
  return dtype === "float64" ? combine(held, update) : Math.fround(combine(held, update));
}

const scattering = (select) => (x, indices, updates, options) => {
  const [shape, target] = select(x, indices, options);
  const result = new Host(x.dtype, x.shape, x.values);
  Host.build("int32", shape, (at) => x.offset(target(at))).values.forEach((offset, i) => {
    const held = result.values[offset];
    result.values[offset] = updated(x.dtype, held, updates.values[i], options?.reduction);
  });
  return result;
};

function oneHot(indices, depth, { axis = -1, dtype = "float32", onValue = 1, offValue = 0 } = {}) {
  const hot = axisOf(axis, indices.rank + 1);
  return Host.build(dtype, indices.shape.toSpliced(hot, 0, depth), (at) =>
    place(indices.get(at.toSpliced(hot, 1)), depth) === at[hot] ? onValue : offValue,
  );
}

const INDEX_TYPES = ["int32", "int64", "uint32"];

/** Indices into `lengths` in turn. `stray` is one to plant out of range; "any" makes many. */
function indicesFor({ index = "int32", stray }, shape, lengths, data) {
  const { signed } = DTYPES[index];
  const indices = Host.fill(index, shape, (i) => {
    const length = lengths[i % lengths.length];
    return data.integer(signed ? -length : 0, length - 1);
  });
  if (stray === "any") return data.sprinkle(indices, data.edges(index).values, 2);
  if (!stray) return indices;
  const length = lengths.at(-1);
  const planted = {
    above: length,
    below: -length - 1,
    wrapping: 2 ** 32,
    largest: DTYPES[index].max,
  }[stray];
  return Host.fill(index, shape, (i) => (i === indices.size - 1 ? planted : indices.values[i]));
}

function indexGroups(call, sites, largeSites, dtypes = STORED) {
  const first = sites.slice(0, 1);
  const build = (c, data) => call(c, data, c.stray === "any" ? { outOfRange: "clamp" } : {});
  const fixed = { site: first, dtype: ["float32"] };
  return [
    group({ dtype: dtypes, site: first }, build),
    group({ site: sites, dtype: WIDTHS, index: INDEX_TYPES }, build),
    group({ ...fixed, index: INDEX_TYPES, stray: ["any"] }, build),
    refused("index-out-of-range", { ...fixed, index: ["int32"], stray: ["above", "below"] }, build),
    refused("index-out-of-range", { ...fixed, index: ["int64"], stray: ["wrapping"] }, build),
    refused("index-out-of-range", { ...fixed, index: ["uint32"], stray: ["largest"] }, build),
    large({ site: largeSites, dtype: WIDTHS }, build),
  ];
}

function alongAxis(c, data, options) {
  const [shape, indexShape, axis] = c.site;
  return [
    data.moved(c.dtype, shape),
    indicesFor(c, indexShape, [shape.at(axis)], data),
    axis ? { ...options, axis } : options,
  ];
}

function byTuples(c, data, options) {
  const [shape, indexShape] = c.site;
  return [
    data.moved(c.dtype, shape),
    indicesFor(c, indexShape, shape.slice(0, indexShape.at(-1)), data),
    options,
  ];
}

const withUpdates = (call, select) => (c, data, options) => {
  const args = call(c, data, options);
  return args.toSpliced(2, 0, data.moved(c.dtype, select(...args)[0]));
};

function reducingGroups(call, select, sites, crowdedSite, largeSite) {
  const build = (c, data) => {
    const [{ shape }, indices, options] = call(c, data, { reduction: c.reduction });
    const draw = (sizes) =>
      isFloat(c.dtype)
        ? data.sprinkle(data.uniform(c.dtype, sizes, 0.5, 1.5), c.special ?? [-1], 50)
        : data.any(c.dtype, sizes);
    const x = draw(shape);
    return [x, indices, draw(select(x, indices, options)[0]), options];
  };
  const [reduction, checked] = [Object.keys(REDUCTIONS), { tolerance: exact }];
  const floats = { dtype: ["float32"], site: sites.slice(0, 1) };
  return [
    ...reduction.map((name) =>
      group({ ...floats, dtype: ORDERED, reduction: [name] }, build, checked),
    ),
    group({ site: sites, dtype: WIDTHS, index: INDEX_TYPES, reduction }, build, checked),
    group({ ...floats, reduction, special: [[NaN, Infinity]] }, build, checked),
    // More updates for one place than the GPU takes in a dispatch.
    group({ ...floats, site: [crowdedSite], reduction: ["add"] }, build, checked),
    refused("index-out-of-range", { ...floats, reduction: ["add"], stray: ["above"] }, build),
    refused("dtype-mismatch", { ...floats, dtype: ["bfloat16"], reduction: ["add"] }, (c, data) =>
      withUpdates(call, select)(c, data, { reduction: c.reduction }),
    ),
    large(
      { site: [largeSite], dtype: ["float32", "int32"], reduction: ["add", "max"] },
      build,
      checked,
    ),
  ];
}

// Sites are [shape, shape of the indices, axis]. More indices than places forces duplicates.
const GATHER_SITES = [
  [[7, 13, 27], [5, 3], 1],
  [[11, 11], [17], 0],
  [[5, 15, 8, 6], [2, 1, 9], -1],
  [[7, 13, 27], [], 1],
  [[33], [], 0],
  [[300], [1031], 0],
  [[4, 3], [0], 0],
  [[4, 0], [2], 0],
];
const ELEMENT_SITES = [
  [[7, 13, 27], [7, 5, 27], 1],
  [[11, 11], [30, 11], 0],
  [[5, 15, 8, 6], [5, 15, 8, 9], -1],
  [[5], [1031], 0],
  [[1], [1], 0],
  [[4, 3], [0, 3], 0],
];
const TUPLE_SITES = [
  [
    [7, 13, 27],
    [9, 2],
  ],
  [
    [11, 11],
    [3, 50, 2],
  ],
  [
    [5, 15, 8, 6],
    [7, 1],
  ],
  [[7, 13, 27], [3]],
  [[5], [1031, 1]],
  [
    [4, 3],
    [0, 1],
  ],
];
const LARGE_ELEMENTS = [
  [[1083, 1921], [1083, 1921], 0],
  [[4, 2, 64, 512], [4, 2, 64, 700], 3],
];
const LARGE_TUPLES = [
  [
    [1083, 1921],
    [900, 1],
  ],
  [
    [1083, 1921],
    [500000, 2],
  ],
];

function oneHotCall(c, data, options) {
  const [shape, depth, more] = c.site;
  return [indicesFor(c, shape, [depth], data), depth, { ...options, ...more, dtype: c.dtype }];
}
const ONE_HOT_SITES = [
  [[5, 3], 7],
  [[5, 3], 7, { axis: 0, onValue: 9, offValue: 2 }],
  [[2, 17, 3], 33, { axis: -2 }],
  [[], 4],
  [[9], 1],
  [[0], 3],
];

export default [
  operator(
    "gather",
    gather,
    identical,
    indexGroups(alongAxis, GATHER_SITES, [
      [[3117, 4159], [1000], 0],
      [[1083, 1921], [2000], 1],
      [[300007, 3], [300007], 0],
    ]),
  ),
  operator(
    "gatherElements",
    gathering(elementSelection),
    identical,
    indexGroups(alongAxis, ELEMENT_SITES, LARGE_ELEMENTS),
  ),
  operator(
    "gatherND",
    gathering(tupleSelection),
    identical,
    indexGroups(byTuples, TUPLE_SITES, LARGE_TUPLES),
  ),
  operator("scatterElements", scattering(elementSelection), identical, [
    ...indexGroups(withUpdates(alongAxis, elementSelection), ELEMENT_SITES, LARGE_ELEMENTS),
    ...reducingGroups(
      alongAxis,
      elementSelection,
      ELEMENT_SITES,
      [[2], [70001], 0],
      [[5003, 16], [50021, 16], 0],
    ),
  ]),
  operator("scatterND", scattering(tupleSelection), identical, [
    ...indexGroups(withUpdates(byTuples, tupleSelection), TUPLE_SITES, LARGE_TUPLES),
    ...reducingGroups(
      byTuples,
      tupleSelection,
      TUPLE_SITES,
      [
        [1, 2],
        [33001, 1],
      ],
      [
        [5003, 16],
        [50021, 1],
      ],
    ),
  ]),
  operator(
    "oneHot",
    oneHot,
    identical,
    indexGroups(oneHotCall, ONE_HOT_SITES, [[[1083], 1921]], ORDERED),
  ),
];
