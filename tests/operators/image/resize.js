import { group, large, operator, refused } from "../../framework/cases.js";
import { Host, range, sum } from "../../framework/host.js";
import { arithmetic, summed } from "../../framework/tolerances.js";
import { convertColor } from "./color.js";
import {
  clamp,
  extent,
  FRAME,
  gridSum,
  nth,
  PIXELS,
  paint,
  paintSums,
  picture,
  reader,
  roundEven,
  withSize,
} from "./pixels.js";

const sinc = (x) => (x ? Math.sin(Math.PI * x) / (Math.PI * x) : 1);
const cubic = (a, x) =>
  x < 1 ? (a + 2) * x ** 3 - (a + 3) * x ** 2 + 1 : a * (x ** 3 - 5 * x ** 2 + 8 * x - 4);
const RADII = { bilinear: 1, bicubic: 2, lanczos: 3 };

function curve(filter, antialias, x) {
  if (x >= RADII[filter]) return 0;
  if (filter === "lanczos") return sinc(x) * sinc(x / 3);
  return filter === "bilinear" ? 1 - x : cubic(antialias ? -0.5 : -0.75, x);
}

/** For each of `to` outputs, its `[position, weight]`s. Positions outside repeat the edge. */
function taps(from, to, { filter, antialias }) {
  const scale = from / to;
  let running = -scale / 2;
  return range(to).map((at) => {
    running = at ? running + scale : scale / 2;
    if (filter === "nearest")
      return [[Math.floor(antialias ? running : Math.fround(at * Math.fround(scale))), 1]];
    const [start, end] = [(at * from) / to, ((at + 1) * from) / to];
    const stretch = antialias ? Math.max(scale, 1) : 1;
    const weightAt = (x) => {
      if (antialias && (x < 0 || x >= from)) return 0;
      const covered = Math.max(0, Math.min(x + 1, end) - Math.max(x, start));
      if (filter === "area") return antialias ? covered : Math.ceil(covered);
      return curve(filter, antialias, Math.abs(x + 0.5 - (start + end) / 2) / stretch);
    };
    const near = range(Math.ceil(7 * stretch + scale) + 2).map(
      (i) => Math.floor(start - 3 * stretch) + i,
    );
    const total = sum(near.map(weightAt));
    return near.map((x) => [x, weightAt(x) / total]).filter(([, weight]) => weight);
  });
}

/** One axis of Pillow's: 22-bit weights, and a result in bytes. */
function resizeBytes(image, axis, to, filter) {
  const size = extent(image).slice(1, 3);
  const all = taps(size[axis], to, { filter, antialias: true });
  const read = reader(image);
  const fixed = (weight) => Math.sign(weight) * Math.round(Math.abs(weight) * 2 ** 22);
  return paint("uint8", withSize(image, size.with(axis, to)), (n, y, x, c) => {
    const terms = all[axis ? x : y].map(
      ([at, weight]) => fixed(weight) * (axis ? read(n, y, at, c) : read(n, at, x, c)),
    );
    return clamp(Math.round(sum(terms) / 2 ** 22), 0, 255);
  });
}

/** Changes each colour of a byte image by its pixel's alpha. */
function withAlpha(image, change) {
  const [last, read] = [extent(image)[3] - 1, reader(image)];
  return paint("uint8", image.shape, (n, y, x, c) =>
    c === last ? read(n, y, x, c) : change(read(n, y, x, c), read(n, y, x, last)),
  );
}

const premultiplied = (color, alpha) => Math.round((color * alpha) / 255);
const unpremultiplied = (color, alpha) =>
  alpha ? Math.min(Math.floor((color * 255) / alpha), 255) : color;

function resize(image, size, options = {}) {
  const { filter = "bilinear", antialias = true, alpha = image.dtype.startsWith("uint") } = options;
  const [, height, width, channels] = extent(image);
  const isUnchanged = height === size[0] && width === size[1];
  const hasAlpha = alpha && channels % 2 === 0 && filter !== "nearest" && !isUnchanged;
  if (image.dtype === "uint8" && antialias && RADII[filter]) {
    const order = height - size[0] > Math.max(0, 2 * (width - size[1])) ? [0, 1] : [1, 0];
    const resized = order.reduce(
      (result, axis) => resizeBytes(result, axis, size[axis], filter),
      hasAlpha ? withAlpha(image, premultiplied) : image,
    );
    return hasAlpha ? withAlpha(resized, unpremultiplied) : resized;
  }
  const method = { filter, antialias };
  const [rows, columns] = [taps(height, size[0], method), taps(width, size[1], method)];
  const read = reader(image);
  const terms = (rows[0]?.length ?? 0) + (columns[0]?.length ?? 0);
  return paintSums(image.dtype, withSize(image, size), terms, (n, y, x, c) => {
    const sumOf = (value) =>
      gridSum(
        rows[y].length,
        columns[x].length,
        (i, j) => value(rows[y][i][0], columns[x][j][0]) * rows[y][i][1] * columns[x][j][1],
      );
    if (!hasAlpha || c === channels - 1) return sumOf((y, x) => read(n, y, x, c));
    const alphaAt = (y, x) => read(n, y, x, channels - 1);
    const [opacity, opacityTerms] = sumOf(alphaAt);
    const [color, colorTerms] = sumOf((y, x) => alphaAt(y, x) && alphaAt(y, x) * read(n, y, x, c));
    if (opacity <= 0) return [0, 0];
    // The rounding of either sum moves their quotient.
    return [color / opacity, (colorTerms + Math.abs(color / opacity) * opacityTerms) / opacity];
  });
}

/** For each axis: the resized image's size, and where it starts in the result. */
function placements(source, { size, fit, cropFraction = 1 }) {
  const outer = size.map((length) => Math.floor(length / cropFraction + 1e-6));
  const ratios = outer.map((length, axis) => length / source[axis]);
  const ratio = fit === "crop" ? Math.max(...ratios) : Math.min(...ratios);
  return size.map((length, axis) => {
    if (fit === "stretch") return [length, 0];
    const exact = ratios[axis] === ratio ? outer[axis] : source[axis] * ratio;
    const full = fit === "crop" ? Math.floor(exact + 1e-9) : Math.max(1, roundEven(exact));
    return [full, fit === "crop" ? -roundEven((full - length) / 2) : (length - full) >> 1];
  });
}

function preprocess(image, options) {
  const { size, color = "rgb", mean = 0, std = 1, dtype = "float32" } = options;
  const { scale = dtype.startsWith("float") ? 1 / 255 : 1, padValue = 114 } = options;
  const [count, height, width, channels] = extent(image);
  const [[tall, top], [wide, left]] = placements([height, width], options);
  let resized = resize(image, [tall, wide], { ...options, alpha: false });
  const from = { 1: "gray", 3: "rgb", 4: "rgba" }[channels];
  resized = convertColor(resized, from, color);
  const read = reader(resized, { border: "constant", borderValue: padValue });
  // The terms of a grey can cancel, unless they are bytes.
  const readTerms = reader(new Host("float64", resized.shape, resized.magnitude), {
    border: "constant",
    borderValue: 0,
  });
  const colors = color === "gray" ? 1 : 3;
  const result = paintSums(dtype, [count, ...size, colors], 0, (n, y, x, c) => {
    const value = read(n, y - top, x - left, c) * scale;
    const terms = image.dtype === "uint8" ? 0 : readTerms(n, y - top, x - left, c) * scale;
    const size = Math.max(Math.abs(value), Math.abs(terms));
    const magnitude = (size + Math.abs(nth(mean, c))) / Math.abs(nth(std, c));
    return [(value - nth(mean, c)) / nth(std, c), magnitude];
  });
  if (options.layout === "nhwc") return result;
  const planar = Host.sums(dtype, [count, colors, ...size], 0, ([n, c, y, x]) => {
    const at = result.offset([n, y, x, c]);
    return [result.values[at], result.magnitude[at]];
  });
  return Object.assign(planar, { unrounded: true });
}

function boxesToSource(boxes, source, options) {
  const placed = placements(source, options);
  return Host.sums(boxes.dtype, boxes.shape, 0, (_, i) => {
    const axis = 1 - (i % 2);
    const [full, start] = placed[axis];
    return [clamp(((boxes.values[i] - start) * source[axis]) / full, 0, source[axis]), 0];
  });
}

const RESIZES = [
  [
    [37, 53],
    [11, 17],
  ],
  [
    [9, 12, 4],
    [20, 70],
  ],
  [
    [21, 300, 3],
    [18, 67],
  ],
  [
    [2, 19, 11, 2],
    [5, 23],
  ],
  [
    [1, 1, 3],
    [3, 5],
  ],
  [
    [40, 33, 4],
    [1, 1],
  ],
  [
    [16, 24, 4],
    [8, 24],
  ],
  [
    [5, 1],
    [5, 7],
  ],
  [
    [4, 6, 3],
    [4, 6],
  ],
  [
    [0, 4, 6, 3],
    [2, 0],
  ],
];
/** Tall enough for the nearest pixels to be picked a vector at a time. */
const PICKED = [
  [
    [20, 90, 3],
    [17, 50],
  ],
  [
    [9, 70],
    [16, 33],
  ],
  [
    [2, 5, 40, 4],
    [16, 27],
  ],
  [
    [3, 9, 2],
    [16, 75],
  ],
];
const METHODS = [
  ...["nearest", "bilinear", "bicubic", "area"].flatMap((filter) => [
    { filter },
    { filter, antialias: false },
  ]),
  { filter: "lanczos" },
];
const resizeCall = ({ site: [shape, size], dtype, method }, data) => [
  picture(data, dtype, shape),
  size,
  method,
];

const FITS = ["stretch", "crop", "letterbox"];
const SOURCES = [
  [30, 47, 4],
  [41, 23, 3],
  [2, 9, 14, 1],
  [1, 1],
  [2, 200, 4],
];
const LEVELS = [
  {},
  { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225], color: "bgr", padValue: [1, 2, 3] },
  { layout: "nhwc", dtype: "uint8" },
  { color: "gray", scale: 1, mean: 127.5, std: 127.5, dtype: "float16", filter: "bicubic" },
  { layout: "nhwc", dtype: "int8", mean: 128, filter: "nearest", padValue: 0 },
];
const UNFILTERED = ["rgb", "gray"].map((color) => ({ filter: "nearest", mean: 0.5, color }));
const preprocessCall = ({ shape, dtype, fit, size = [12, 15], options }, data) => [
  picture(data, dtype, shape),
  { size, fit, ...options },
];

export default [
  operator("resize", resize, summed, [
    ...METHODS.map((method) =>
      group({ site: RESIZES, dtype: ["uint8"], method: [method] }, resizeCall),
    ),
    group({ site: RESIZES, dtype: PIXELS.slice(1), method: METHODS }, resizeCall),
    group(
      {
        site: [
          [
            [1, 90],
            [2, 50],
          ],
        ],
        dtype: ["uint8"],
        method: [{ filter: "area" }],
      },
      resizeCall,
    ),
    group(
      {
        site: RESIZES.filter(([shape]) => shape.length > 2 && shape.at(-1) % 2 === 0),
        dtype: PIXELS,
        method: [true, false].flatMap((alpha) => [{ alpha }, { alpha, filter: "area" }]),
      },
      resizeCall,
    ),
    group({ site: PICKED, dtype: PIXELS, method: METHODS.slice(0, 2) }, resizeCall),
    large(
      {
        site: [
          [FRAME, [224, 224]],
          [
            [150, 200, 3],
            [431, 997],
          ],
        ],
        dtype: ["uint8"],
        method: METHODS,
      },
      resizeCall,
    ),
    refused(
      "shape-mismatch",
      {
        site: [
          [
            [4, 4, 5],
            [2, 2],
          ],
          [
            [0, 4],
            [2, 2],
          ],
          [[4], [2, 2]],
        ],
        dtype: ["uint8"],
      },
      resizeCall,
    ),
    refused(
      "invalid-argument",
      {
        site: RESIZES.slice(0, 1),
        dtype: ["uint8"],
        method: [{ filter: "lanczos", antialias: false }],
      },
      resizeCall,
    ),
    large(
      {
        site: [
          [
            [271, 641, 3],
            [300, 224],
          ],
        ],
        dtype: ["float32", "uint16"],
        method: METHODS.slice(2, 4),
      },
      resizeCall,
    ),
  ]),
  operator("preprocess", preprocess, arithmetic, [
    group({ shape: SOURCES, dtype: ["uint8"], fit: FITS, options: LEVELS }, preprocessCall),
    group(
      {
        shape: SOURCES,
        dtype: PIXELS,
        fit: FITS,
        options: UNFILTERED,
        size: [
          [12, 15],
          [17, 25],
        ],
      },
      preprocessCall,
    ),
    group(
      {
        shape: SOURCES,
        dtype: ["uint8"],
        fit: ["crop"],
        options: [{ cropFraction: 0.875 }, { cropFraction: 0.4 }],
      },
      preprocessCall,
    ),
    large({ shape: [FRAME], dtype: ["uint8"], fit: FITS, size: [[224, 224]] }, preprocessCall),
    refused(
      "invalid-argument",
      {
        shape: SOURCES.slice(0, 1),
        dtype: ["uint8"],
        fit: ["crop"],
        options: [
          { fit: undefined },
          { std: 0 },
          { mean: [1, 2] },
          { padValue: 256 },
          { cropFraction: 0 },
          { cropFraction: 1.1 },
          { cropFraction: 0.9, fit: "stretch" },
        ],
      },
      preprocessCall,
    ),
  ]),
  operator("boxesToSource", boxesToSource, arithmetic, [
    group(
      {
        dtype: ["float16", "float32", "float64"],
        shape: [
          [5, 4],
          [2, 3, 34],
          [0, 4],
        ],
        source: [
          [108, 192],
          [75, 31],
        ],
        fit: FITS,
      },
      ({ dtype, shape, source, fit }, data) => [
        data.uniform(dtype, shape, -5, 70),
        source,
        { size: [64, 48], fit, cropFraction: fit === "crop" && source[0] > 100 ? 0.9 : 1 },
      ],
    ),
    large({ shape: [[9, 8400, 4]] }, (c, data) => [
      data.uniform("float32", c.shape, -5, 650),
      [1080, 1920],
      { size: [640, 640], fit: "letterbox" },
    ]),
  ]),
];
