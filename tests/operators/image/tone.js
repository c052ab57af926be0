import { group, large, operator, refused } from "../../framework/cases.js";
import { Host, range, sum } from "../../framework/host.js";
import { arithmetic, exact, summed } from "../../framework/tolerances.js";
import {
  extent,
  FRAME,
  IMAGES,
  nth,
  PIXELS,
  paint,
  paintSums,
  picture,
  RANGES,
  reader,
  roundEven,
  withSize,
} from "./pixels.js";

const lookup = (image, table) =>
  Host.fill(table.dtype, image.shape, (i) => table.get([i % extent(image)[3], image.values[i]]));

export function histogram(image, { bins = 256, range: given } = {}) {
  const [least, most] = RANGES[image.dtype] ?? [0, 0];
  const [low, high] = given ?? [least, most + 1];
  const [, height, width, channels] = extent(image);
  const counts = new Host("int32", [...withSize(image, []), bins]);
  image.values.forEach((x, i) => {
    const plane = Math.floor(i / (height * width * channels)) * channels + (i % channels);
    if (x >= low && x < high)
      counts.values[plane * bins + Math.floor(((x - low) * bins) / (high - low))]++;
  });
  return counts;
}

function equalizeHistogram(image) {
  const [count, height, width, channels] = extent(image);
  const { values } = histogram(image);
  const tables = range(count * channels).map((plane) => {
    const counts = values.subarray(256 * plane, 256 * plane + 256);
    const darkest = counts.find(Boolean);
    const rest = height * width - darkest;
    return range(256).map((x) =>
      rest ? ((sum(counts.subarray(0, x + 1)) - darkest) * 255) / rest : x,
    );
  });
  const read = reader(image);
  return paintSums("uint8", image.shape, 0, (n, y, x, c) => [
    tables[n * channels + c][read(n, y, x, c)],
    0,
  ]);
}

function clahe(image, { clipLimit = 40, tiles = 8 } = {}) {
  const single = Math.fround;
  const [, height, width] = extent(image);
  const grid = [nth(tiles, 0), nth(tiles, 1)];
  const spare = Number(height % grid[0] > 0 || width % grid[1] > 0);
  const tile = [height, width].map((size, axis) => Math.floor(size / grid[axis]) + spare);
  const area = tile[0] * tile[1];
  const limit = clipLimit ? Math.max(1, Math.floor((clipLimit * area) / 256)) : area;
  const read = reader(image, { border: "reflection" });
  const tables = new Map();
  const tableOf = (n, row, column, c) => {
    const counts = Array(256).fill(0);
    for (const at of range(area)) {
      counts[
        read(n, row * tile[0] + Math.floor(at / tile[1]), column * tile[1] + (at % tile[1]), c)
      ]++;
    }
    const excess = sum(counts.map((count) => Math.max(0, count - limit)));
    const clipped = counts.map((count) => Math.min(count, limit) + (excess >> 8));
    for (const i of range(excess % 256)) clipped[i * Math.floor(256 / (excess % 256))]++;
    let total = 0;
    return clipped.map((count) => {
      total += count;
      return roundEven(single(total * single(255 / area)));
    });
  };
  // OpenCV rounds every step to float32, which decides the many ties.
  const between = (at, axis, entry) => {
    const place = single(single(at * single(1 / tile[axis])) - 0.5);
    const [first, share] = [Math.floor(place), single(place - Math.floor(place))];
    const [a, b] = [Math.max(first, 0), Math.min(first + 1, grid[axis] - 1)].map(entry);
    return single(single(a * single(1 - share)) + single(b * share));
  };
  return paint("uint8", image.shape, (n, y, x, c) => {
    const entry = (row, column) => {
      const key = ((n * 64 + row) * 64 + column) * 4 + c;
      if (!tables.has(key)) tables.set(key, tableOf(n, row, column, c));
      return tables.get(key)[read(n, y, x, c)];
    };
    return roundEven(between(y, 0, (row) => between(x, 1, (column) => entry(row, column))));
  });
}

function integralImage(image, { outputDataType } = {}) {
  const [, height, width, channels] = extent(image);
  if (outputDataType) {
    const { shape, values } = integralImage(image);
    return Host.fill(outputDataType, shape, (i) => values[i]);
  }
  const dtype = { int16: "int32", float32: "float32" }[image.dtype] ?? "uint32";
  const read = reader(image);
  const row = (width + 1) * channels;
  const sums = (term) => {
    const shape = withSize(image, [height + 1, width + 1]);
    const result = paint(dtype, shape, (n, y, x, c) =>
      y && x ? term(read(n, y - 1, x - 1, c)) : NaN,
    );
    result.values.forEach((x, i, all) => {
      all[i] = Number.isNaN(x) ? 0 : x + all[i - row] + all[i - channels] - all[i - row - channels];
    });
    return result;
  };
  return Object.assign(
    sums((x) => x),
    { magnitude: sums(Math.abs).values, terms: height + width },
  );
}

const accumulateWeighted = (image, average, alpha) =>
  Host.sums("float32", image.shape, 0, (_, i) => {
    const [kept, added] = [average.values[i] * (1 - alpha), image.values[i] * alpha];
    return [kept + added, Math.abs(kept) + Math.abs(added)];
  });

const magnitude = (x, y) =>
  Host.fill("float32", x.shape, (i) => Math.hypot(x.values[i], y.values[i]));

const alone = ({ shape, dtype, options = {} }, data) => [picture(data, dtype, shape), options];

export default [
  operator("lookup", lookup, exact, [
    group(
      { shape: [...IMAGES, [101, 111, 3]], dtype: PIXELS, each: [false, true] },
      ({ shape, dtype, each }, data) => [
        picture(data, "uint8", shape),
        picture(data, dtype, each ? [extent({ shape })[3], 256] : [256]),
      ],
    ),
    large({ shape: [FRAME] }, (c, data) => [
      picture(data, "uint8", c.shape),
      picture(data, "uint8", [4, 256]),
    ]),
  ]),
  operator("histogram", histogram, exact, [
    group(
      {
        shape: IMAGES,
        dtype: ["uint8"],
        options: [{}, { bins: 100, range: [0, 100] }, { bins: 7, range: [10, 200] }],
      },
      alone,
    ),
    group({ shape: IMAGES, dtype: PIXELS, options: [{}, { bins: 2048 }, { bins: 1 }] }, alone),
    group({ shape: [[130, 131, 3]], dtype: ["uint8"] }, alone),
    // From half a megabyte, the CPU counts bytes in pairs.
    group(
      { shape: [1, 2, 3, 4].map((c) => [727, Math.ceil(725 / c), c]), dtype: ["uint8"] },
      alone,
    ),
    large({ shape: [FRAME], dtype: ["uint8"] }, alone),
  ]),
  operator("equalizeHistogram", equalizeHistogram, arithmetic, [
    group(
      {
        shape: IMAGES,
        dtype: ["uint8"],
        span: [
          [40, 90],
          [0, 255],
          [77, 77],
        ],
      },
      ({ shape, dtype, span }, data) => [data.uniform(dtype, shape, ...span)],
    ),
    large({ shape: [FRAME] }, (c, data) => [data.uniform("uint8", c.shape, 40, 90)]),
  ]),
  operator("clahe", clahe, exact, [
    group(
      {
        shape: [...IMAGES, [32, 48], [0, 5]],
        dtype: ["uint8"],
        options: [{}, { tiles: [2, 3], clipLimit: 2.5 }, { tiles: 1, clipLimit: 0 }],
        span: [
          [0, 255],
          [90, 99],
        ],
      },
      ({ shape, dtype, options, span }, data) => [data.uniform(dtype, shape, ...span), options],
    ),
    large({ shape: [FRAME], dtype: ["uint8"] }, alone),
    refused(
      "invalid-argument",
      {
        shape: [[4, 4]],
        dtype: ["uint8"],
        options: [{ tiles: 0 }, { tiles: 65 }, { clipLimit: -1 }],
      },
      alone,
    ),
  ]),
  operator("integralImage", integralImage, summed, [
    group({ shape: IMAGES, dtype: PIXELS }, alone),
    group({ shape: IMAGES.slice(0, 5), dtype: PIXELS.slice(0, 3) }, ({ shape, dtype }, data) => [
      picture(data, dtype, shape),
      { outputDataType: "int64" },
    ]),
    large({ shape: [FRAME], dtype: ["uint8"] }, alone),
  ]),
  operator("accumulateWeighted", accumulateWeighted, arithmetic, [
    group(
      { shape: IMAGES.slice(0, 4), dtype: PIXELS, alpha: [0.05, 1] },
      ({ shape, dtype, alpha }, data) => [
        picture(data, dtype, shape),
        data.uniform("float32", shape, 0, 255),
        alpha,
      ],
    ),
    large({ shape: [FRAME] }, (c, data) => [
      picture(data, "uint8", c.shape),
      data.uniform("float32", c.shape, 0, 255),
      0.05,
    ]),
  ]),
  operator("magnitude", magnitude, arithmetic, [
    group({ shape: IMAGES.slice(0, 4), dtype: PIXELS }, ({ shape, dtype }, data) => [
      picture(data, dtype, shape),
      picture(data, dtype, shape),
    ]),
    large({ shape: [FRAME] }, (c, data) => [
      picture(data, "int16", c.shape),
      picture(data, "int16", c.shape),
    ]),
  ]),
];
