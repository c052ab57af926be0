import { group, large, operator, refused } from "../../framework/cases.js";
import { Host } from "../../framework/host.js";
import { summed, transcendental } from "../../framework/tolerances.js";
import { correlate, edges, separable } from "./filter.js";
import { BORDERS, FRAME, GRAY_FRAME, IMAGES, PIXELS, picture } from "./pixels.js";

const SOBEL = {
  3: [
    [1, 2, 1],
    [-1, 0, 1],
  ],
  5: [
    [1, 4, 6, 4, 1],
    [-1, -2, 0, 2, 1],
  ],
  7: [
    [1, 6, 15, 20, 15, 6, 1],
    [-1, -4, -5, 0, 5, 4, 1],
  ],
};

/** For each size of a Laplacian: the weights that smooth, and those of the second derivative. */
const CURVES = {
  1: [
    [0, 1, 0],
    [1, -2, 1],
  ],
  3: [SOBEL[3][0], [1, -2, 1]],
  5: [SOBEL[5][0], [1, 0, -2, 0, 1]],
  7: [SOBEL[7][0], [1, 2, -1, -4, -1, 2, 1]],
};

const widened = (image, options) => ({
  ...options,
  dtype: options.dtype ?? (image.dtype === "uint8" ? "int16" : "float32"),
});

function slope(image, direction, weights, { scale = 1, ...options }) {
  const [column, row] = direction === "x" ? weights : weights.toReversed();
  const scaled = row.map((weight) => weight * scale);
  return separable(image, column, scaled, widened(image, options));
}

const sobel = (image, direction, options = {}) =>
  slope(image, direction, SOBEL[options.size ?? 3], options);
const scharr = (image, direction, options = {}) =>
  slope(
    image,
    direction,
    [
      [3, 10, 3],
      [-1, 0, 1],
    ],
    options,
  );

function laplacian(image, { size = 1, scale = 1, ...options } = {}) {
  const [smooth, curve] = CURVES[size];
  const weight = (i, j) => scale * (smooth[i] * curve[j] + curve[i] * smooth[j]);
  return correlate(image, [curve.length, curve.length], weight, widened(image, options));
}

const phase = (x, y, { degrees } = {}) =>
  Host.fill("float32", x.shape, (i) => {
    // Adding 0 takes the sign off a zero.
    const angle = Math.atan2(y.values[i] + 0, x.values[i] + 0);
    return (y.values[i] < 0 ? angle + 2 * Math.PI : angle) * (degrees ? 180 / Math.PI : 1);
  });

function cornerHarris(image, block, { size = 3, k = 0.04, border = "reflection" } = {}) {
  const isByte = image.dtype === "uint8";
  const scale = 1 / (2 ** (size - 1) * block * (isByte ? 255 : 1));
  const [dx, dy] = ["x", "y"].map((axis) =>
    sobel(image, axis, { size, scale, border, dtype: "float32" }),
  );
  const ones = Array(block).fill(1);
  const total = (term) =>
    separable(Host.fill("float32", image.shape, term), ones, ones, { border }).values;
  const [xx, xy, yy] = [
    [dx, dx],
    [dx, dy],
    [dy, dy],
  ].map(([a, b]) => total((i) => a.values[i] * b.values[i]));
  // The gradients of bytes are exact. Those of floats are off by a share of their own terms.
  const own = (i) => dx.magnitude[i] + dy.magnitude[i];
  const length = (i) => Math.hypot(dx.values[i], dy.values[i]) + (isByte ? 0 : own(i) * 2 ** -23);
  const sizes = total((i) => length(i) ** 2);
  const terms = total((i) => length(i) * (isByte ? length(i) : own(i)));
  return Host.sums("float32", image.shape, block * block, (_, i) => {
    const trace = xx[i] + yy[i];
    return [
      xx[i] * yy[i] - xy[i] ** 2 - k * trace ** 2,
      (1 + 2 * Math.abs(k)) * sizes[i] * terms[i],
    ];
  });
}

const sobelCall = ({ shape, dtype, direction, size, edge, options }, data) => [
  picture(data, dtype, shape),
  direction,
  { size, ...edge, ...options },
];

const laplacianCall = (factors, data) => sobelCall(factors, data).toSpliced(1, 1);
const scharrCall = ({ shape, dtype, direction, edge, options }, data) => [
  picture(data, dtype, shape),
  direction,
  { ...edge, ...options },
];
const phaseCall = ({ shape, dtype, degrees }, data) => [
  data.any(dtype, shape),
  data.any(dtype, shape),
  { degrees },
];
const harrisCall = ({ shape, dtype, block, ...options }, data) => [
  picture(data, dtype, shape),
  block,
  options,
];

const DERIVATIVES = {
  shape: [...IMAGES, [0, 3]],
  dtype: PIXELS,
  edge: [{}, ...edges],
  options: [{}, { dtype: "float32", scale: 0.3 }, {}],
};

export default [
  operator("sobel", sobel, summed, [
    group(
      {
        shape: IMAGES,
        dtype: PIXELS,
        direction: ["x", "y"],
        size: [3, 5, 7],
        edge: edges,
        options: [{}, { dtype: "float32", scale: 0.3 }],
      },
      sobelCall,
    ),
    group(
      {
        shape: IMAGES.slice(0, 3),
        dtype: ["uint8"],
        direction: ["y", "x"],
        size: [3, 5, 7],
        options: [{}, { dtype: "uint8" }],
      },
      sobelCall,
    ),
    large({ shape: [FRAME], dtype: ["uint8"], direction: ["x"] }, sobelCall),
  ]),
  operator("scharr", scharr, summed, [
    group({ ...DERIVATIVES, direction: ["x", "y"] }, scharrCall),
    large({ shape: [GRAY_FRAME], dtype: ["float32"], direction: ["y"] }, scharrCall),
  ]),
  operator("laplacian", laplacian, summed, [
    group({ ...DERIVATIVES, size: [1, 3, 5, 7] }, laplacianCall),
    group({ shape: IMAGES.slice(0, 2), dtype: ["uint8"], size: [1, 3, 5, 7] }, laplacianCall),
    refused(
      "invalid-argument",
      { shape: [[4, 4]], dtype: ["uint8"], size: [0, 2, 9] },
      laplacianCall,
    ),
    large({ shape: [GRAY_FRAME], dtype: ["uint8"], size: [3] }, laplacianCall),
  ]),
  operator("phase", phase, transcendental, [
    group(
      { shape: [...IMAGES.slice(0, 5), [0, 3]], dtype: PIXELS, degrees: [false, true] },
      phaseCall,
    ),
    large({ shape: [GRAY_FRAME], dtype: ["int16"] }, phaseCall),
  ]),
  operator("cornerHarris", cornerHarris, summed, [
    group(
      {
        shape: [...IMAGES.slice(0, 7), [0, 3]],
        dtype: ["uint8", "float32"],
        block: [2, 3, 7],
        size: [3, 5, 7],
        k: [undefined, 0.15],
        border: [undefined, ...BORDERS],
      },
      harrisCall,
    ),
    refused("invalid-argument", { shape: [[4, 4]], dtype: ["uint8"], block: [0, 256] }, harrisCall),
    large({ shape: [GRAY_FRAME], dtype: ["uint8"], block: [2] }, harrisCall),
  ]),
];
