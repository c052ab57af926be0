import { group, large, operator, refused } from "../../framework/cases.js";
import { Host, range, sum } from "../../framework/host.js";
import { exact, summed } from "../../framework/tolerances.js";
import {
  BORDERS,
  extent,
  FRAME,
  GRAY_FRAME,
  gridSum,
  IMAGES,
  nth,
  PIXELS,
  paint,
  paintSums,
  picture,
  reader,
  roundEven,
  saturated,
} from "./pixels.js";

const pair = (size) => [nth(size, 0), nth(size, 1)];

export function correlate(
  image,
  [height, width],
  weight,
  { dtype = image.dtype, offset = 0, ...options },
) {
  const read = reader(image, { border: "reflection", ...options });
  return paintSums(dtype, image.shape, height * width, (n, y, x, c) => {
    const [total, magnitude] = gridSum(
      height,
      width,
      (i, j) => weight(i, j) * read(n, y + i - (height >> 1), x + j - (width >> 1), c),
    );
    return [total + offset, magnitude + Math.abs(offset)];
  });
}

export const separable = (image, column, row, options) =>
  correlate(image, [column.length, row.length], (i, j) => column[i] * row[j], options);

const USUAL = [
  [1],
  [1, 2, 1],
  [1, 4, 6, 4, 1],
  [2, 7, 14, 18, 14, 7, 2],
  [4, 13, 30, 51, 60, 51, 30, 13, 4],
];

function gaussian(size, sigma, isByte) {
  const half = size >> 1;
  const spread = sigma || 0.3 * (half - 1) + 0.8;
  const bell =
    (!sigma && USUAL[half]) ||
    range(size).map((i) => Math.exp(-((i - half) ** 2) / (2 * spread ** 2)));
  const weights = bell.map((weight) => weight / sum(bell));
  if (!isByte) return weights;
  // Rounding the running sums to 256ths spreads the error.
  const upTo = (end) => roundEven(256 * sum(weights.slice(0, end))) / 256;
  const side = range(half).map((i) => upTo(i + 1) - upTo(i));
  return [...side, 1 - 2 * sum(side), ...side.toReversed()];
}

export function gaussianBlur(image, size, { sigma = 0, ...options } = {}) {
  const isByte = image.dtype === "uint8";
  const [column, row] = pair(size).map((length, axis) =>
    gaussian(length, nth(sigma, axis), isByte),
  );
  const result = separable(image, column, row, options);
  return isByte ? new Host("uint8", image.shape, result.values.map(Math.round)) : result;
}

export const boxBlur = (image, size, options = {}) =>
  separable(image, ...pair(size).map((length) => Array(length).fill(1 / length)), options);

const filter2d = (image, kernel, options = {}) =>
  correlate(image, kernel.shape, (i, j) => kernel.values[i * kernel.shape[1] + j], options);

function bilateralFilter(image, size, sigmaColor, sigmaSpace, options = {}) {
  const read = reader(image, { border: "reflection", ...options });
  const [radius, channels] = [size >> 1, range(extent(image)[3])];
  const steps = range(size * size)
    .map((i) => [Math.floor(i / size) - radius, (i % size) - radius])
    .filter(([i, j]) => i * i + j * j <= radius * radius);
  return paintSums(image.dtype, image.shape, steps.length, (n, y, x, c) => {
    let [total, weighted, magnitude] = [0, 0, 0];
    for (const [i, j] of steps) {
      const gap = sum(channels.map((c) => Math.abs(read(n, y + i, x + j, c) - read(n, y, x, c))));
      const exponent = ((i * i + j * j) / sigmaSpace ** 2 + (gap / sigmaColor) ** 2) / 2;
      const [weight, value] = [Math.exp(-exponent), read(n, y + i, x + j, c)];
      total += weight;
      weighted += weight * value;
      // The exponent's rounding moves the weight by as much more as the exponent is large.
      magnitude += weight && weight * (1 + exponent) * Math.abs(value - read(n, y, x, c));
    }
    return [weighted / total, Math.abs(read(n, y, x, c)) + magnitude / total];
  });
}

const ranked =
  (pick) =>
  (image, size, { shape = "rectangle", ...options } = {}) => {
    const [height, width] = pair(size);
    const [tall, wide] = [height >> 1, width >> 1];
    const takes = {
      rectangle: () => true,
      cross: ([y, x]) => !y || !x,
      ellipse: ([y, x]) =>
        Math.abs(x) <= (tall && roundEven(wide * Math.sqrt(1 - (y / tall) ** 2))),
    }[shape];
    const steps = range(height * width)
      .map((i) => [Math.floor(i / width) - tall, (i % width) - wide])
      .filter(takes);
    const read = reader(image, options);
    const values = new Float64Array(steps.length);
    return paint(image.dtype, image.shape, (n, y, x, c) => {
      for (let k = 0; k < steps.length; k++)
        values[k] = read(n, y + steps[k][0], x + steps[k][1], c);
      values.sort();
      return Number.isNaN(values.at(-1)) ? NaN : values.at(pick(values.length));
    });
  };

function morphology(image, operation, size, { iterations = 1, ...options } = {}) {
  const [erode, dilate] = [0, -1].map(
    (rank) => (start) =>
      range(iterations).reduce((x) => ranked(() => rank)(x, size, options), start),
  );
  const less = (a, b) =>
    Host.fill(a.dtype, a.shape, (i) => saturated(a.dtype, a.values[i] - b.values[i]));
  return {
    erode,
    dilate,
    open: (x) => dilate(erode(x)),
    close: (x) => erode(dilate(x)),
    gradient: (x) => less(dilate(x), erode(x)),
    topHat: (x) => less(x, dilate(erode(x))),
    blackHat: (x) => less(erode(dilate(x)), x),
  }[operation](image);
}

export const edges = BORDERS.map((border) => ({ border, borderValue: 7 }));
const sized = ({ shape, dtype, size, edge, options }, data) => [
  picture(data, dtype, shape),
  size,
  { ...edge, ...options },
];

const windowGroups = (sizes, options = [{}]) => [
  group({ shape: IMAGES, dtype: ["uint8"], size: sizes, edge: [{}, ...edges], options }, sized),
  group({ shape: [...IMAGES.slice(0, 5), [0, 3, 3]], dtype: PIXELS.slice(1), size: sizes }, sized),
  group(
    {
      shape: [[6, 40, 3]],
      dtype: ["uint8"],
      size: sizes.slice(1, 2),
      edge: [{ border: "constant", borderValue: [9, 0, 255] }],
    },
    sized,
  ),
  large({ shape: [FRAME, GRAY_FRAME], dtype: ["uint8"], size: sizes.slice(0, 2) }, sized),
  refused(
    "invalid-argument",
    { shape: [[4, 4]], dtype: ["uint8"], size: [0, 257, [3, 3, 3]] },
    sized,
  ),
];

const withNaN = group({ size: [3, 5] }, ({ size }, data) => [
  data.sprinkle(picture(data, "float32", [14, 23]), [NaN, Infinity, -Infinity], 40),
  size,
]);

const SHAPES = [{}, { shape: "cross" }, { shape: "ellipse" }];
const extreme = (name, pick) =>
  operator(name, ranked(pick), exact, [
    ...windowGroups([3, 5, [1, 7], [9, 7]], SHAPES),
    group(
      { shape: IMAGES.slice(0, 3), dtype: ["uint8", "float32"], size: [2, [4, 1], [8, 31]] },
      sized,
    ),
    withNaN,
  ]);

function filterCall({ shape, dtype, size, whole, edge, options }, data) {
  const kernel = data.uniform("float32", size, -0.5, 0.5);
  if (whole) kernel.values = kernel.values.map((weight) => Math.round(whole * weight));
  return [picture(data, dtype, shape), kernel, { ...edge, ...options }];
}

const morphologyCall = ({ operation, ...rest }, data) =>
  sized(rest, data).toSpliced(1, 0, operation);

function bilateralCall({ shape, dtype, size, contrast = 0.2, sigmaSpace = 2, edge }, data) {
  const span = { uint8: 255, float32: 2 }[dtype] ?? 65535;
  return [picture(data, dtype, shape), size, contrast * span, sigmaSpace, { ...edge }];
}

export default [
  operator(
    "gaussianBlur",
    gaussianBlur,
    summed,
    windowGroups([3, 5, [7, 1], [9, 13]], [{}, { sigma: 1.3 }, { sigma: [0.4, 6] }]),
  ),
  operator("boxBlur", boxBlur, summed, windowGroups([3, 5, [2, 4], 13, [5, 60]])),
  operator(
    "medianBlur",
    ranked((count) => count >> 1),
    exact,
    [...windowGroups([3, 5, [1, 9], [7, 3]]), withNaN],
  ),
  extreme("erode", () => 0),
  extreme("dilate", () => -1),
  operator("morphology", morphology, exact, [
    group(
      {
        shape: [...IMAGES.slice(0, 7), [0, 3]],
        dtype: PIXELS,
        operation: ["erode", "dilate", "open", "close", "gradient", "topHat", "blackHat"],
        size: [3, [1, 5]],
        edge: [{}, edges[0]],
        options: [{}, { shape: "cross", iterations: 2 }, { shape: "ellipse" }],
      },
      morphologyCall,
    ),
    refused(
      "invalid-argument",
      {
        shape: [[4, 4]],
        dtype: ["uint8"],
        operation: ["open"],
        size: [2],
        options: [{ shape: "cross" }, { iterations: 0 }, { iterations: 101 }],
      },
      morphologyCall,
    ),
    large(
      { shape: [GRAY_FRAME], dtype: ["uint8"], operation: ["topHat"], size: [3] },
      morphologyCall,
    ),
  ]),
  operator("bilateralFilter", bilateralFilter, summed, [
    group(
      {
        shape: [...IMAGES.slice(0, 7), [2, 270], [0, 3]],
        dtype: PIXELS,
        size: [3, 5],
        contrast: [0.2, 0.001, 50],
        sigmaSpace: [2, 0.6],
        edge: [{}, ...edges],
      },
      bilateralCall,
    ),
    group({ shape: [[12, 13]], dtype: ["uint8"], size: [15] }, bilateralCall),
    large({ shape: [[271, 700, 3]], dtype: ["uint8"], size: [5] }, bilateralCall),
    refused(
      "invalid-argument",
      { shape: [[4, 4]], dtype: ["uint8"], size: [1, 4, 257] },
      bilateralCall,
    ),
    refused(
      "invalid-argument",
      { shape: [[4, 4]], dtype: ["uint8"], size: [3], contrast: [0] },
      bilateralCall,
    ),
  ]),
  operator("filter2d", filter2d, summed, [
    group(
      {
        shape: IMAGES,
        dtype: PIXELS,
        size: [
          [3, 3],
          [1, 1],
          [2, 5],
          [6, 1],
        ],
        edge: edges,
        options: [{}, { dtype: "float32", offset: -3.5 }],
      },
      filterCall,
    ),
    group(
      {
        shape: IMAGES.slice(0, 3),
        dtype: ["uint8"],
        size: [[3, 3]],
        whole: [0.5, 5, 200],
        options: [{}, { dtype: "int16" }, { offset: 128 }, { dtype: "uint16" }],
      },
      filterCall,
    ),
    // Equal terms all round the same way, so one long sum of them would drift.
    group({ size: [23, 45] }, ({ size }) => [
      Host.fill("float32", [3, 5], () => 1),
      Host.fill("float32", [size, size], () => Math.fround(0.1)),
      { border: "constant", borderValue: 1 },
    ]),
    large(
      {
        shape: [FRAME, GRAY_FRAME],
        dtype: ["uint8", "float32"],
        size: [
          [3, 3],
          [5, 7],
        ],
      },
      filterCall,
    ),
  ]),
];
