import { group, large, operator, refused } from "../../framework/cases.js";
import { Host, range, relayout, sizeOf, sum } from "../../framework/host.js";
import { exact, summed } from "../../framework/tolerances.js";
import { clamp, PIXELS, picture } from "./pixels.js";

function roiAlign(input, boxes, size, options = {}) {
  const { batchIndices, scale = 1, samplingRatio, mode, aligned = true, layout = "nhwc" } = options;
  const [, height, width, channels] = relayout(input.shape, layout, "nhwc");
  const shape = relayout([boxes.shape[0], ...size, channels], "nhwc", layout);
  const largest = input.values.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
  return Host.sums(input.dtype === "float16" ? "float16" : "float32", shape, 16, (at) => {
    const [region, y, x, c] = relayout(at, layout, "nhwc");
    // For each sample along an axis, the two pixels around it with their weights.
    const samples = (corner, bin, bins, len) => {
      const [start, end] = [corner, corner + 2].map(
        (i) => boxes.get([region, i]) * scale - (aligned ? 0.5 : 0),
      );
      const step = (aligned ? end - start : Math.max(end - start, 1)) / bins;
      const count = samplingRatio || Math.max(0, Math.ceil(step));
      return range(count).map((i) => {
        const place = start + step * (bin + (i + 0.5) / count);
        const inside = clamp(place, 0, len - 1);
        const hits = Number(place >= -1 && place <= len);
        return [
          [Math.floor(inside), hits * (1 - (inside % 1))],
          [Math.ceil(inside), hits * (inside % 1)],
        ];
      });
    };
    const n = Number(batchIndices?.values[region] ?? 0);
    const columns = samples(0, x, size[1], width).flat();
    const terms = samples(1, y, size[0], height)
      .flat()
      .flatMap(([row, tall]) =>
        columns.map(
          ([column, wide]) =>
            tall * wide && tall * wide * input.get(relayout([n, row, column, c], "nhwc", layout)),
        ),
      );
    const value = mode === "max" ? Math.max(...terms) : (4 * sum(terms)) / terms.length;
    // Coordinates are float32, so the result moves by their rounding times the contrast.
    return [terms.length ? value : 0, largest * (height + width)];
  });
}

function nonMaxSuppression(boxes, scores, options = {}) {
  const { iouThreshold = 0.5, scoreThreshold = -Infinity, maxCount = Infinity, classes } = options;
  const [lanes, len] = [scores.shape.slice(0, -1), scores.shape.at(-1)];
  const keep = Math.min(maxCount, len);
  const spans = (at) => {
    const [a, b, c, d] = boxes.values.subarray(4 * at);
    const ends =
      options.format === "center"
        ? [
            [a - c / 2, a + c / 2],
            [b - d / 2, b + d / 2],
          ]
        : [
            [a, c],
            [b, d],
          ];
    return ends.map((pair) => pair.sort((p, q) => p - q));
  };
  const area = (sides) =>
    sides.reduce((product, [low, high]) => product * Math.max(high - low, 0), 1);
  const clash = (i, j) => {
    const [a, b] = [spans(i), spans(j)];
    const both = area([0, 1].map((k) => [Math.max(a[k][0], b[k][0]), Math.min(a[k][1], b[k][1])]));
    return (
      classes?.values[i] === classes?.values[j] && both / (area(a) + area(b) - both) > iouThreshold
    );
  };
  const picks = range(sizeOf(lanes)).map((lane) => {
    const first = Math.floor(lane / (scores.rank === boxes.rank ? lanes.at(-1) : 1)) * len;
    const score = (i) => scores.values[lane * len + i];
    const picked = [];
    for (const i of range(len)
      .filter((i) => score(i) > scoreThreshold)
      .sort((i, j) => score(j) - score(i))) {
      if (picked.length < keep && !picked.some((j) => clash(first + i, first + j))) picked.push(i);
    }
    return picked;
  });
  return {
    indices: Host.fill(
      "int32",
      [...lanes, keep],
      (i) => picks[Math.floor(i / keep)][i % keep] ?? -1,
    ),
    count: Host.fill("int32", lanes, (lane) => picks[lane].length),
  };
}

function regionCall({ dtype, shape, count, indexType, options }, data) {
  const input = picture(data, dtype, relayout(shape, "nhwc", options.layout ?? "nhwc"));
  // Some reach past the image, and some are turned inside out.
  const boxes = Host.fill("float32", [count, 4], (i) =>
    Math.fround(i % 4 < 2 ? data.number(-3, 6) : data.number(4, 16)),
  );
  const batchIndices = indexType && data.uniform(indexType, [count], 0, shape[0] - 1);
  return [input, boxes, [3, 2], { batchIndices, ...options }];
}

// Whole coordinates make areas exact, and scores of a few values make ties.
function suppressionCall({ dtype, site: [sets, lists, len], classType, options }, data) {
  const boxes = Host.fill(dtype, [...sets, len, 4], () => data.integer(0, 24));
  const scores = Host.fill(dtype, [...sets, ...lists, len], () =>
    data.integer(0, 30) || !dtype.startsWith("float") ? data.integer(-8, 32) / 32 : NaN,
  );
  const classes = classType && data.uniform(classType, [...sets, len], 0, 2);
  return [boxes, scores, { classes, ...options }];
}

export default [
  operator("roiAlign", roiAlign, summed, [
    group(
      {
        dtype: [...PIXELS, "float16"],
        shape: [
          [2, 11, 13, 3],
          [1, 12, 9, 10],
          [3, 1, 1, 1],
        ],
        count: [5, 1, 7, 0],
        indexType: ["int32", "int64", undefined],
        options: [
          {},
          { layout: "nchw", samplingRatio: 2, aligned: false },
          { mode: "max", scale: 0.5 },
        ],
      },
      regionCall,
    ),
    refused(
      "index-out-of-range",
      { dtype: ["float32"], shape: [[2, 4, 4, 1]], count: [1], options: [{}] },
      (factors, data) =>
        regionCall({ ...factors, options: { batchIndices: new Host("int32", [1], [2]) } }, data),
    ),
    large(
      {
        dtype: ["float32", "uint8"],
        shape: [[2, 17, 19, 32]],
        count: [200],
        indexType: ["int32"],
        options: [{ layout: "nchw", samplingRatio: 2 }, {}],
      },
      regionCall,
    ),
  ]),
  operator("nonMaxSuppression", nonMaxSuppression, exact, [
    group(
      {
        dtype: ["float32", "float16"],
        site: [
          [[], [], 40],
          [[2], [3], 21],
          [[], [], 300],
          [[3], [], 1],
          [[], [2], 0],
        ],
        classType: [undefined, "int32", "int64"],
        options: [
          {},
          { maxCount: 6, iouThreshold: 0.25 },
          { scoreThreshold: 0.25, format: "center" },
          { iouThreshold: 0 },
          { maxCount: 0 },
        ],
      },
      suppressionCall,
    ),
    large(
      { dtype: ["float32"], site: [[[], [], 8400]], options: [{ maxCount: 300 }] },
      suppressionCall,
    ),
    large(
      {
        dtype: ["float32"],
        site: [[[1], [20], 8400]],
        options: [{ maxCount: 20, scoreThreshold: 0.25 }],
      },
      suppressionCall,
    ),
  ]),
];
