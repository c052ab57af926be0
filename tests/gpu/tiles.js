// Products large enough for each tile, which the operators' own cases are too small to reach. Their
// values are small whole numbers, so both devices are exact, whatever their order of summing.

import * as ow from "opweave";

const whole = (shape, step, dtype) => {
  const length = shape.reduce((count, size) => count * size, 1);
  const values = Float32Array.from({ length }, (_, i) => (((i * step) % 1009) % 7) - 3);
  return ow.tensor(values, shape, { dtype });
};

const product = (m, k, n, dtype) => ({
  shapes: [[m, k], [k, n], [n]],
  dtype,
  call: (a, b, c) => ow.gemm(a, b, { c }),
});

const convolution = (image, filter, options) => ({
  shapes: [image, filter, [filter[0]]],
  call: (x, w, bias) => ow.conv2d(x, w, { bias, padding: [1, 1, 1, 1], ...options }),
});

export const LARGE_PRODUCTS = {
  "a tall result": product(3060, 67, 124),
  "a wide, odd result": product(61, 135, 1531),
  "a small square in float16": product(250, 67, 380, "float16"),
  "few columns": product(1531, 199, 28),
  "a long sum": product(61, 3001, 63),
  "a short product": product(120, 200, 190),
  "few rows": product(7, 270, 900),
  "one row": product(1, 333, 70),
  "one column": product(1500, 268, 1),
  "few filters": convolution([2, 15, 27, 28], [30, 15, 3, 3]),
  "an odd plane": convolution([1, 200, 7, 7], [70, 200, 3, 3]),
  "a window of over 32 rows and columns": convolution([1, 2, 4, 40], [6, 2, 2, 33], {
    padding: [1, 0, 16, 16],
  }),
  "channels last": convolution([3, 55, 37, 8], [60, 3, 3, 8], {
    inputLayout: "nhwc",
    filterLayout: "ohwi",
    strides: [2, 1],
  }),
  "a depthwise convolution in bands": convolution([2, 32, 67, 65], [32, 1, 3, 3], { groups: 32 }),
  "in bands of quads": convolution([2, 64, 67, 68], [64, 1, 3, 3], { groups: 64 }),
  "two filters a channel, on quads": convolution([1, 3, 6, 8], [6, 1, 2, 5], {
    groups: 3,
    padding: [0, 2, 4, 4],
  }),
  "quads with no padding on the left, in float16": {
    ...convolution([2, 3, 7, 12], [3, 1, 5, 4], { groups: 3, padding: [3, 0, 0, 3] }),
    dtype: "float16",
  },
};

/** Throws unless both devices give the same result. */
export async function checkProduct(name) {
  const { shapes, dtype, call } = LARGE_PRODUCTS[name];
  const inputs = shapes.map((shape, i) => whole(shape, 31 + 6 * i, dtype));
  const moved = await Promise.all(inputs.map((input) => input.to("webgpu")));
  const results = [call(...inputs), call(...moved)];
  const [expected, actual] = await Promise.all(results.map((result) => result.data()));
  for (const each of [...inputs, ...moved, ...results]) each.dispose();
  const at = expected.findIndex((value, i) => value !== actual[i]);
  if (at >= 0) throw new Error(`${name}: element ${at} is ${actual[at]}, not ${expected[at]}`);
}
