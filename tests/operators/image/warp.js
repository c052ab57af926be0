import { group, large, operator, refused } from "../../framework/cases.js";
import { summed } from "../../framework/tolerances.js";
import {
  BORDERS,
  extent,
  FRAME,
  gridSum,
  IMAGES,
  PIXELS,
  paintSums,
  picture,
  reader,
  roundEven,
  withSize,
} from "./pixels.js";

const cross = (a, b) =>
  [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);

function warp(image, matrix, options = {}) {
  const { size = extent(image).slice(1, 3), inverse } = options;
  const entries = [...matrix, 0, 0, 1];
  const columns = [0, 1, 2].map((i) => [entries[i], entries[3 + i], entries[6 + i]]);
  // An inverse need only be right up to a factor.
  const rows = [0, 1, 2].map((i) =>
    inverse ? entries.slice(3 * i, 3 * i + 3) : cross(columns[(i + 1) % 3], columns[(i + 2) % 3]),
  );
  const along = (row, y, x) => row[0] * x + row[1] * y + row[2];
  return sampled(image, size, options, (y, x) => {
    const depth = along(rows[2], y, x);
    return [along(rows[0], y, x) / depth, along(rows[1], y, x) / depth];
  });
}

const remap = (image, xs, ys, options = {}) =>
  sampled(image, xs.shape, options, (y, x) => [xs.get([y, x]), ys.get([y, x])]);

function sampled(image, size, options, placeOf) {
  const { filter, border = "constant", borderValue } = options;
  const { alpha = image.dtype.startsWith("uint") } = options;
  const last = extent(image)[3] - 1;
  const read = reader(image, { border, borderValue });
  return paintSums(image.dtype, withSize(image, size), 4, (n, y, x, c) => {
    const [across, down] = placeOf(y, x);
    if (filter === "nearest") return [read(n, roundEven(down), roundEven(across), c), 0];
    const [left, top] = [Math.floor(across), Math.floor(down)];
    const share = (place, at) => 1 - Math.abs(place - at);
    const mix = (valueAt) =>
      gridSum(2, 2, (i, j) => {
        const weight = share(down, top + i) * share(across, left + j);
        return weight && weight * valueAt(top + i, left + j);
      })[0];
    const around = (valueAt) => gridSum(4, 4, (i, j) => valueAt(top + i - 1, left + j - 1) / 4)[1];
    const colorAt = (y, x) => read(n, y, x, c);
    // Coordinates are float32, so the result moves by their rounding times the neighbours' contrast.
    const reach = 1 + x + y + Math.abs(across) + Math.abs(down);
    const plain = [mix(colorAt), around(colorAt) * reach];
    if (!alpha || last % 2 === 0 || c === last) return plain;

    const alphaAt = (y, x) => read(n, y, x, last);
    const weighedAt = (y, x) => alphaAt(y, x) && alphaAt(y, x) * colorAt(y, x);
    const opacity = mix(alphaAt);
    const color = opacity <= 0 ? plain[0] : mix(weighedAt) / opacity;
    // The rounding of either sum moves their quotient: to any colour, as the opacity nears 0.
    const terms = around(weighedAt) + Math.abs(color) * around(alphaAt);
    return [color, plain[1] + (terms && (terms * reach) / Math.abs(opacity))];
  });
}

const call = ({ shape, dtype, matrix, border, options }, data) => [
  picture(data, dtype, shape),
  matrix,
  { border, borderValue: 9, ...options },
];

/** `exactly` is a matrix whose coordinates float32 holds, so that the nearest pixel is certain. */
const groups = (matrices, exactly, singular) => [
  group(
    {
      shape: IMAGES,
      dtype: PIXELS,
      matrix: matrices,
      border: [undefined, ...BORDERS],
      options: [{}, { size: [11, 29], inverse: true }],
    },
    call,
  ),
  group(
    {
      shape: IMAGES,
      dtype: PIXELS,
      matrix: [exactly],
      border: BORDERS,
      options: [{ filter: "nearest", inverse: true }],
    },
    call,
  ),
  group(
    {
      shape: IMAGES.slice(1, 4),
      dtype: PIXELS,
      matrix: matrices.slice(0, 1),
      options: [{ alpha: true }, { alpha: false }],
    },
    call,
  ),
  large({ shape: [FRAME], dtype: ["uint8"], matrix: matrices.slice(0, 1) }, call),
  refused(
    "invalid-argument",
    { shape: [[3, 3]], dtype: ["uint8"], matrix: [singular, [1, 0, 0]] },
    call,
  ),
];

function remapCall({ shape, dtype, size = [5, 27], other = size, border, options }, data) {
  const [, height, width] = extent({ shape });
  const [xs, ys] = [
    [size, width],
    [other, height],
  ].map(([own, length]) => data.uniform("float32", own, -3, length + 2));
  return [picture(data, dtype, shape), xs, ys, { border, borderValue: 9, ...options }];
}

export default [
  operator("remap", remap, summed, [
    group(
      {
        shape: IMAGES,
        dtype: PIXELS,
        size: [
          [5, 27],
          [1, 1],
          [2, 261],
          [0, 3],
        ],
        border: [undefined, ...BORDERS],
        options: [{}, { filter: "nearest" }, { alpha: false }],
      },
      remapCall,
    ),
    large({ shape: [FRAME], dtype: ["uint8"], size: [[300, 1001]] }, remapCall),
    refused(
      "shape-mismatch",
      {
        shape: [[3, 3]],
        dtype: ["uint8"],
        other: [
          [5, 26],
          [5, 27, 1],
        ],
      },
      remapCall,
    ),
  ]),
  operator(
    "warpAffine",
    warp,
    summed,
    groups(
      [
        [0.9, 0.3, -2.2, -0.25, 1.1, 3.7],
        [1, 0, 0, 0, 1, 0],
        [-2.5, 0, 20, 0, 0.4, 1],
      ],
      [0.75, 0.25, -3, -0.5, 1.25, 2],
      [1, 2, 0, 2, 4, 0],
    ),
  ),
  operator(
    "warpPerspective",
    warp,
    summed,
    groups(
      [
        [1.1, 0.2, -1.5, 0.05, 0.9, 2, 0.0003, -0.002, 1],
        [2, 0, 1, 0, 2, -3, 0, 0, 4],
      ],
      [1.5, 0.5, -3, -1, 2.5, 2, 0, 0, 2],
      [1, 0, 0, 0, 1, 0, 1, 1, 0],
    ),
  ),
];
