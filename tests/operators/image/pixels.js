// What the image references and cases share.

import { Host } from "../../framework/host.js";

export const PIXELS = ["uint8", "int16", "uint16", "float32"];
export const RANGES = {
  uint8: [0, 255],
  int8: [-128, 127],
  int16: [-32768, 32767],
  uint16: [0, 65535],
};
export const BORDERS = ["constant", "edge", "reflection", "symmetric", "wrap"];

/** Each rank and number of channels; one pixel; lines; and widths around the vectors and strips. */
export const IMAGES = [
  [19, 37],
  [9, 32, 4],
  [17, 21, 3],
  [2, 7, 18, 2],
  [1, 1, 3],
  [1, 23],
  [18, 1, 4],
  [2, 1100, 4],
];
export const FRAME = [271, 1921, 4];
export const GRAY_FRAME = FRAME.slice(0, 2);

export const picture = (data, dtype, shape) =>
  data.uniform(dtype, shape, ...(RANGES[dtype] ?? [-1, 1]));

/** `[count, height, width, channels]`. */
export const extent = ({ shape }) =>
  shape.length === 4 ? shape : [1, shape[0], shape[1], shape[2] ?? 1];

export const withSize = ({ shape }, size) => shape.toSpliced(shape.length >> 2, 2, ...size);

/** `[H, W]`, or `[N, H, W, 1]` for a batch. */
export const withOneChannel = (shape) =>
  shape.length === 4 ? shape.with(3, 1) : shape.slice(0, 2);

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const saturated = (dtype, value) =>
  RANGES[dtype] ? clamp(value, RANGES[dtype][0], RANGES[dtype][1]) : value;
export const roundEven = (value) =>
  Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
export const nth = (values, i) => (typeof values === "number" ? values : (values[i] ?? values[0]));

function inside(at, len, border) {
  if (at >= 0 && at < len) return at;
  if (border === "constant") return undefined;
  if (border === "edge" || len === 1) return clamp(at, 0, len - 1);
  if (border === "wrap") return ((at % len) + len) % len;
  const repeats = Number(border === "symmetric");
  return inside(at < 0 ? -at - repeats : 2 * len - 2 - at + repeats, len, border);
}

/** A function from `(n, y, x, c)`, inside the image or not, to its value. */
export function reader(image, { border = "edge", borderValue = 0 } = {}) {
  const [, height, width, channels] = extent(image);
  return (n, y, x, c) => {
    const row = inside(y, height, border);
    const column = inside(x, width, border);
    if (row === undefined || column === undefined) return nth(borderValue, c);
    return image.values[((n * height + row) * width + column) * channels + c];
  };
}

/** An image from `(n, y, x, c)`. */
export const paint = (dtype, shape, element) =>
  Host.build(dtype, extent({ shape }), (at) => element(at[0], at[1], at[2], at[3])).reshaped(shape);

/** An image from `[sum, magnitude]` at `(n, y, x, c)`, which integers hold rounded and saturated. */
export function paintSums(dtype, shape, terms, element) {
  const sums = Host.sums(dtype, extent({ shape }), terms, (at) => {
    const sum = element(at[0], at[1], at[2], at[3]);
    return [saturated(dtype, sum[0]), sum[1]];
  });
  return Object.assign(sums.reshaped(shape), { unrounded: true });
}

/** `[sum, magnitude]` of `term(i, j)` over a grid. */
export function gridSum(rows, columns, term) {
  const result = [0, 0];
  for (let i = 0; i < rows; i++) {
    for (let j = 0; j < columns; j++) {
      const value = term(i, j);
      result[0] += value;
      result[1] += Math.abs(value);
    }
  }
  return result;
}
