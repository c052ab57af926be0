import { group, large, operator, refused } from "../../framework/cases.js";
import { Host, range } from "../../framework/host.js";
import { exact } from "../../framework/tolerances.js";
import { boxBlur, gaussianBlur } from "./filter.js";
import {
  extent,
  FRAME,
  IMAGES,
  nth,
  PIXELS,
  paint,
  picture,
  RANGES,
  reader,
  roundEven,
  saturated,
  withOneChannel,
  withSize,
} from "./pixels.js";
import { histogram } from "./tone.js";

function thresholded(image, levelAt, { mode = "binary", maxValue }) {
  const { dtype } = image;
  const high = maxValue ?? RANGES[dtype]?.[1] ?? 1;
  return Host.fill(dtype, image.shape, (i) => {
    const [x, level] = [image.values[i], levelAt(i)];
    const outcomes = {
      binary: [high, 0],
      binaryInverse: [0, high],
      truncate: [saturated(dtype, level), x],
      toZero: [x, 0],
      toZeroInverse: [0, x],
    };
    return outcomes[mode][x > level ? 0 : 1];
  });
}

function threshold(image, given, options = {}) {
  const level = RANGES[image.dtype] ? Math.floor(given) : Math.fround(given);
  return thresholded(image, () => level, options);
}

function adaptiveThreshold(image, size, { method, offset = 0, ...options } = {}) {
  const blur = method === "gaussian" ? gaussianBlur : boxBlur;
  const means = blur(new Host("float32", image.shape, image.values), size, { border: "edge" });
  const less = options.mode === "binaryInverse" ? Math.floor(offset) : Math.ceil(offset);
  return thresholded(image, (i) => roundEven(means.values[i]) - less, options);
}

/** For each channel, the levels that part it best, in exact arithmetic. */
function bestLevels(image) {
  const { values } = histogram(image);
  return range(values.length / 256).map((plane) => {
    const counts = Array.from(values.subarray(256 * plane, 256 * plane + 256), BigInt);
    const total = counts.reduce((a, b) => a + b);
    const moment = counts.reduce((a, b, level) => a + b * BigInt(level), 0n);
    let [dark, darkMoment, best, levels] = [0n, 0n, [0n, 1n], [0]];
    counts.forEach((count, level) => {
      [dark, darkMoment] = [dark + count, darkMoment + count * BigInt(level)];
      if (!count || dark === total) return;
      const variance = [(darkMoment * total - moment * dark) ** 2n, dark * (total - dark)];
      const gain = variance[0] * best[1] - best[0] * variance[1];
      if (gain > 0n) [best, levels] = [variance, []];
      if (gain >= 0n) levels.push(level);
    });
    return levels;
  });
}

/** Where two levels are equally good, rounding picks one. tests/image holds that to OpenCV's. */
export const hasOneBestLevel = (image) => bestLevels(image).every((levels) => levels.length === 1);

function otsuThreshold(image, options = {}) {
  const [, height, width, channels] = extent(image);
  const levels = bestLevels(image).map(([first]) => first);
  const planeOf = (i) => Math.floor(i / (height * width * channels)) * channels + (i % channels);
  return {
    output: thresholded(image, (i) => levels[planeOf(i)], options),
    level: new Host("uint8", withSize(image, []), levels),
  };
}

function inRange(image, low, high) {
  const [read, rounded] = [reader(image), RANGES[image.dtype] ? roundEven : Math.fround];
  const holds = (x, c) => x >= rounded(nth(low, c)) && x <= rounded(nth(high, c));
  return paint("uint8", withOneChannel(image.shape), (n, y, x) =>
    range(extent(image)[3]).every((c) => holds(read(n, y, x, c), c)) ? 255 : 0,
  );
}

const MODES = ["binary", "binaryInverse", "truncate", "toZero", "toZeroInverse"];

const alone = ({ shape, dtype, options = {} }, data) => [picture(data, dtype, shape), options];
const adaptiveCall = ({ shape, dtype, size, span = [0, 255], ...options }, data) => [
  data.uniform(dtype, shape, ...span),
  size,
  options,
];

function rangeCall({ shape, dtype, bounds }, data) {
  const [least, most] = RANGES[dtype] ?? [-1, 1];
  const at = (share) => least + share * (most - least);
  const own = (bound) =>
    Array.isArray(bound) ? bound.slice(0, extent({ shape })[3]).map(at) : at(bound);
  const ends = data.edges(dtype).values;
  return [data.sprinkle(picture(data, dtype, shape), ends, 9), ...bounds.map(own)];
}

export default [
  operator("threshold", threshold, exact, [
    group(
      {
        shape: IMAGES.slice(0, 4),
        dtype: PIXELS,
        level: [0.3, 127, -0.5, 255, -1e9, Infinity],
        mode: MODES,
        maxValue: [undefined, 3],
      },
      ({ shape, dtype, level, mode, maxValue }, data) => [
        picture(data, dtype, shape),
        level,
        { mode, maxValue },
      ],
    ),
    large({ shape: [FRAME] }, (c, data) => [picture(data, "uint8", c.shape), 127]),
  ]),
  operator("adaptiveThreshold", adaptiveThreshold, exact, [
    group(
      {
        shape: [...IMAGES.slice(0, 7), [0, 3]],
        dtype: ["uint8"],
        size: [3, 9, [5, 1], 17],
        method: ["mean", "gaussian"],
        offset: [0, 2, -1.5, 0.5, 300, -300],
        mode: MODES.slice(0, 2),
        maxValue: [undefined, 3],
        span: [
          [0, 255],
          [0, 5],
          [250, 255],
        ],
      },
      adaptiveCall,
    ),
    large({ shape: [FRAME], dtype: ["uint8"], size: [5] }, adaptiveCall),
    refused(
      "invalid-argument",
      { shape: [[4, 4]], dtype: ["uint8"], size: [2, 257] },
      adaptiveCall,
    ),
  ]),
  operator("otsuThreshold", otsuThreshold, exact, [
    group(
      {
        shape: IMAGES,
        dtype: ["uint8"],
        options: [...MODES.map((mode) => ({ mode })), { maxValue: 1 }],
      },
      alone,
    ),
    large({ shape: [FRAME], dtype: ["uint8"] }, alone),
    refused("shape-mismatch", { shape: [[0, 4], [4]], dtype: ["uint8"] }, alone),
  ]),
  operator("inRange", inRange, exact, [
    group(
      {
        shape: [...IMAGES, [2, 0, 3]],
        dtype: PIXELS,
        bounds: [
          [0.1, 0.9],
          [
            [0, 0.3, 0.1, 0.2],
            [0.7, 1, 0.8, 2],
          ],
          [-Infinity, Infinity],
          [1.1, 2],
          [-2, -0.1],
          [0.6, 0.4],
        ],
      },
      rangeCall,
    ),
    large({ shape: [FRAME], dtype: ["uint8"], bounds: [[0.1, 0.9]] }, rangeCall),
    refused(
      "invalid-argument",
      { shape: [[2, 2, 3]], dtype: ["uint8"], bounds: [[[0, 0], 1]] },
      rangeCall,
    ),
  ]),
];
