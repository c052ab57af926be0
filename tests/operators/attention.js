// Attention, and the rotation of its queries and keys.

import { group, large, operator, refused } from "../framework/cases.js";
import { FLOATS, isFloat } from "../framework/dtypes.js";
import { broadcastShapes, Host, range, remap, sum } from "../framework/host.js";
import { normalized, summed } from "../framework/tolerances.js";
import { dot } from "./matrix.js";

/** Keys or values, with each head repeated for the run of the query's heads that it serves. */
function forEachHead(x, query) {
  const [own = 1, heads = 1] = [x, query].map(({ shape }) => shape.at(-3));
  if (own <= 1 || own >= heads) return x;
  const served = (at) => at.with(-3, Math.floor((at.at(-3) * own) / heads));
  return remap(x, x.shape.with(-3, heads), served);
}

function attention(q, key, value, options = {}) {
  const [queries, depth] = q.shape.slice(-2);
  const { mask, causal, scale = (depth || 1) ** -0.5, offset = 0, window, softcap } = options;
  const [k, v] = [key, value].map((x) => forEachHead(x, q));
  const [keys, width] = v.shape.slice(-2);
  const batch = broadcastShapes(...[q, k, v].map(({ shape }) => shape.slice(0, -2)));

  /** The keys that a query sees, each with its weight. */
  function weigh(row) {
    const [queryAt, maskAt] = [q.offset(row), mask?.offset(row)];
    const keysAt = k.offset(row.with(-2, 0));
    const position = offset + row.at(-2);
    const seen = range(keys).flatMap((j) => {
      const given = mask?.values[maskAt + j * Number(mask.shape.at(-1) > 1)];
      const added = !mask ? 0 : isFloat(mask.dtype) ? given : given ? 0 : -Infinity;
      const isOutside = ((causal || window) && j > position) || j <= position - window;
      if (isOutside || added === -Infinity) return [];
      const [product, size] = dot(depth, q, queryAt, 1, k, keysAt + j * depth, 1);
      const score = softcap ? softcap * Math.tanh((scale * product) / softcap) : scale * product;
      const logit = score + added;
      return logit === -Infinity ? [] : [{ j, logit, size: Math.abs(scale) * size }];
    });
    const top = Math.max(...seen.map(({ logit }) => logit));
    const total = sum(seen.map(({ logit }) => Math.exp(logit - top)));
    const weights = seen.map(({ j, logit }) => [j, Math.exp(logit - top) / total]);
    return { weights, scoreSize: Math.max(0, ...seen.map(({ size }) => size)) };
  }

  let row;
  return Host.sums(q.dtype, [...batch, queries, width], keys, (at) => {
    if (at.at(-1) === 0) row = weigh(at);
    const valuesAt = v.offset(at.with(-2, 0));
    let [total, size] = [0, 0];
    for (const [j, weight] of row.weights) {
      const term = weight * v.values[valuesAt + j * width];
      total += term;
      size += Math.abs(term);
    }
    // An absolute error in a score is a relative error in its weight.
    return [total, size * (1 + row.scoreSize)];
  });
}

function rotaryEmbedding(x, cos, sin, { positions, interleaved } = {}) {
  const pairs = cos.shape.at(-1);
  return Host.sums(x.dtype, x.shape, 2, (at, i) => {
    const [batch, , step, element] = at;
    if (element >= 2 * pairs) return [x.values[i], 0];
    const pair = interleaved ? element >> 1 : element % pairs;
    const isSecond = interleaved ? element % 2 === 1 : element >= pairs;
    const partner = x.values[i + (isSecond ? -1 : 1) * (interleaved ? 1 : pairs)];
    const position = positions && Number(positions.get([batch, step]));
    const place = positions
      ? [position < 0 ? position + cos.shape[0] : position, pair]
      : [batch, step, pair];
    const [own, other] = [x.values[i] * cos.get(place), partner * sin.get(place)];
    return [isSecond ? own + other : own - other, Math.abs(own) + Math.abs(other)];
  });
}

function attentionCall(
  { dtype, size: [queries, keys, depth, width], batch = [2], keyBatch = batch, mask, options },
  data,
) {
  const draw = (shape) => data.uniform(dtype, shape, -1.5, 1.5);
  const masks = {
    bool: () => data.any("bool", [queries, keys]),
    keys: () => data.among("uint8", [...batch, 1, keys], [0, 1, 200]),
    rows: () => data.any("bool", [queries, 1]),
    added: () => data.sprinkle(data.uniform(dtype, [...batch, queries, keys]), [-Infinity], 3),
    // Whole blocks of keys are masked before the first that counts.
    late: () => Host.fill(dtype, [keys], (j) => (j < keys - 2 ? -Infinity : 0)),
  };
  return [
    draw([...batch, queries, depth]),
    draw([...keyBatch, keys, depth]),
    draw([...keyBatch, keys, width]),
    { ...options, ...(mask && { mask: masks[mask]() }) },
  ];
}
const ATTENTION_OPTIONS = {
  mask: [undefined, "bool", "added", "keys", "late", "rows", undefined],
  options: [{}, { causal: true }, { scale: 0.9 }, { causal: true }, {}],
};

const CHUNKED = [
  { size: [1100, 1000, 2, 2], batch: [], mask: "keys", options: { causal: true } },
  { size: [600, 600, 2, 1], batch: [1, 3], mask: "rows" },
  { size: [128, 64, 1, 1], batch: [130], mask: "keys", options: { causal: true } },
];

/** [queries, keys, depth, width]: a token after a cache, and a prompt after one. */
const DECODER_SIZES = [
  [1, 1, 8, 8],
  [1, 37, 64, 64],
  [1, 600, 16, 16],
  [1, 257, 7, 5],
  [2, 130, 6, 10],
  [4, 65, 64, 64],
  [17, 17, 32, 32],
  [40, 110, 9, 3],
  [9, 600, 4, 4],
  [7, 3, 5, 5],
];
/** The leading sizes of the queries, and those of the keys. */
const HEADS = [
  [
    [1, 6],
    [1, 2],
  ],
  [[2, 4], [2]],
  [[3], [1]],
  [
    [2, 2, 4],
    [2, 1, 2],
  ],
  [[1], [2, 2]],
  [[10], [2]],
];
/** Which keys a query sees, given how many came before the first query. */
const SIGHTS = {
  causal: (offset) => ({ causal: true, offset }),
  window: (offset) => ({ window: 20, offset }),
  itself: (offset) => ({ window: 1, offset, causal: true }),
  capped: (offset) => ({ softcap: 0.75, causal: true, offset }),
  "past the keys": (offset) => ({ window: 3, offset: offset + 4 }),
  "a vast window": () => ({ window: 2 ** 40, offset: 2 }),
  all: () => ({ softcap: 30 }),
};

function decoderCall({ heads: [batch, keyBatch], sight, scale, ...c }, data) {
  const options = { ...SIGHTS[sight](c.size[1] - c.size[0]), ...(scale && { scale }) };
  return attentionCall({ ...c, batch, keyBatch, options }, data);
}

/** Whatever the window, the future or the mask hides from every query is `special`. */
function spoiledCall({ dtype, size, special }, data) {
  const [queries, keys] = size;
  const [offset, window] = [keys - queries - 5, 41];
  const mask = Host.fill("bool", [keys], (j) => j % 7 !== 3);
  const isSeen = (j) => mask.values[j] && j > offset - window && j < offset + queries;
  const [query, ...cache] = attentionCall({ dtype, size, batch: [4], keyBatch: [2] }, data);
  const spoiled = (x) => Host.build(dtype, x.shape, (at) => (isSeen(at[1]) ? x.get(at) : special));
  return [query, ...cache.slice(0, 2).map(spoiled), { mask, offset, window }];
}

function rotaryCall(
  { dtype, size: [batch, heads, steps, size, pairs], angles, interleaved },
  data,
) {
  const [shape, positions] = {
    "for each step": () => [[steps, pairs]],
    "for each row": () => [[batch, steps, pairs]],
    "by int64 positions": () => [[23, pairs], data.uniform("int64", [batch, steps], 0, 22)],
    "by shared positions": () => [[23, pairs], data.uniform("int32", [steps], 0, 22)],
  }[angles]();
  return [
    data.uniform(dtype, [batch, heads, steps, size], -4, 4),
    data.uniform(dtype, shape),
    data.uniform(dtype, shape),
    { interleaved, ...(positions && { positions }) },
  ];
}

const HOT = FLOATS.slice(0, 2);

export default [
  operator("attention", attention, normalized, [
    group({ dtype: FLOATS, size: [[11, 11, 8, 8]] }, attentionCall),
    group(
      {
        size: [
          [7, 13, 27, 5],
          [1, 1, 1, 1],
          [1, 300, 16, 16],
          [70, 70, 64, 64],
          [35, 9, 4, 33],
          [3, 1100, 8, 3],
          [140, 270, 5, 4],
          [5, 6, 130, 140],
          [0, 3, 2, 2],
          [2, 0, 2, 2],
        ],
        dtype: HOT,
        batch: [[2], [], [1, 2]],
        ...ATTENTION_OPTIONS,
      },
      attentionCall,
    ),
    // More scores than one chunk holds: cut by queries, and by batch. float64 is spelled out.
    group({ site: CHUNKED, dtype: ["float32", "float64"] }, (c, data) =>
      attentionCall({ dtype: c.dtype, ...c.site }, data),
    ),
    group(
      {
        size: DECODER_SIZES,
        dtype: FLOATS,
        heads: HEADS,
        sight: Object.keys(SIGHTS),
        mask: [undefined, "keys", undefined, "added"],
      },
      decoderCall,
    ),
    // A head that is too long for the kernel, and a scale that is too small for it.
    group(
      {
        site: [
          { size: [3, 9, 515, 3] },
          { size: [3, 9, 4, 515] },
          { size: [5, 9, 4, 3], scale: 1e-9 },
        ],
        heads: HEADS.slice(0, 3),
        sight: ["window", "capped", "causal"],
      },
      (c, data) => decoderCall({ dtype: "float32", ...c, ...c.site }, data),
    ),
    group(
      {
        size: [
          [1, 150, 8, 6],
          [19, 90, 7, 8],
        ],
        dtype: FLOATS,
        special: [NaN, Infinity],
      },
      spoiledCall,
    ),
    refused(
      "shape-mismatch",
      {
        heads: [
          [
            [2, 5],
            [2, 2],
          ],
          [[2], [4]],
        ],
      },
      (c, data) =>
        decoderCall({ dtype: "float32", size: [2, 3, 4, 4], sight: "causal", ...c }, data),
    ),
    refused(
      "invalid-argument",
      { options: [{ window: 0 }, { softcap: 0 }, { softcap: Infinity }, { offset: 2 ** 31 }] },
      (c, data) => attentionCall({ dtype: "float32", size: [2, 3, 4, 4], ...c }, data),
    ),
    large(
      {
        size: [
          [512, 512, 64, 64],
          [33, 4159, 32, 32],
        ],
        dtype: HOT,
        ...ATTENTION_OPTIONS,
      },
      attentionCall,
    ),
    // Caches long enough to be split between tasks, and prompts of many tiles.
    large(
      {
        size: [
          [1, 4159, 64, 64],
          [3, 9001, 16, 16],
          [1, 2049, 128, 128],
          [150, 1100, 32, 32],
        ],
        dtype: HOT,
        heads: [HEADS[0]],
        sight: ["causal", "all", "capped", "window"],
        mask: [undefined, "keys"],
      },
      decoderCall,
    ),
    large({ size: [[257, 300, 4, 515]], dtype: ["float32"], batch: [[]] }, attentionCall),
  ]),
  operator("rotaryEmbedding", rotaryEmbedding, summed, [
    group(
      {
        size: [
          [2, 3, 5, 8, 4],
          [1, 9, 1, 64, 32],
          [2, 2, 7, 11, 3],
          [3, 1, 2, 2, 1],
          [1, 2, 3, 4, 0],
          [1, 2, 0, 4, 2],
        ],
        dtype: FLOATS,
        angles: ["by int64 positions", "for each step", "for each row", "by shared positions"],
        interleaved: [false, true, true, false, false],
      },
      rotaryCall,
    ),
    refused("shape-mismatch", { size: [[1, 2, 3, 7, 4]] }, (c, data) =>
      rotaryCall({ dtype: "float32", angles: "for each step", ...c }, data),
    ),
    refused("index-out-of-range", {}, (_, data) => [
      ...[
        [1, 2, 1, 4],
        [5, 2],
        [5, 2],
      ].map((shape) => data.uniform("float32", shape)),
      { positions: new Host("int32", [1], [5]) },
    ]),
    large(
      {
        size: [[2, 4, 513, 128, 64]],
        dtype: HOT,
        angles: ["by int64 positions", "for each step"],
        interleaved: [false, true],
      },
      rotaryCall,
    ),
  ]),
];
