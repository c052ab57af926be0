// Fourier transforms, and the arithmetic of complex numbers.

import { group, large, operator, refused } from "../framework/cases.js";
import { axesOf, axisOf, broadcastShapes, eachLane, Host, range } from "../framework/host.js";
import { identical, spectral } from "../framework/tolerances.js";

export const complexData = (data, shape, size = 1) =>
  Host.ofPairs(data.uniform("float32", [...shape, 2], -size, size));

export const hasComplex = (args) => args.some((arg) => arg?.dtype === "complex64");

const ROOTS = new Map();

/** The cosines and the sines of the `length` turns of a transform. */
function rootsOf(length) {
  if (!ROOTS.has(length)) {
    const angles = Float64Array.from(range(length), (turn) => (-2 * Math.PI * turn) / length);
    ROOTS.set(length, [angles.map(Math.cos), angles.map(Math.sin)]);
  }
  return ROOTS.get(length);
}

/** The transform of every `step`th point from `start`, by the least factor of its length. */
function spectrumOf(points, start, step) {
  const length = points.length / step;
  if (length === 1) return points[start];
  let factor = 2;
  while (factor < length && length % factor !== 0) factor++;
  const [[cosines, sines], sums] = [rootsOf(length), new Array(2 * length).fill(0)];
  for (let first = 0; first < factor && length > 0; first++) {
    const part = spectrumOf(points, start + first * step, step * factor);
    for (let k = 0, at = 0, turn = 0; k < length; k++) {
      sums[2 * k] += part[at] * cosines[turn] - part[at + 1] * sines[turn];
      sums[2 * k + 1] += part[at] * sines[turn] + part[at + 1] * cosines[turn];
      at = (at + 2) % part.length;
      turn = (turn + first) % length;
    }
  }
  return sums;
}

/** The forward transform of `[re, im]` pairs. */
export function forward(points) {
  const parts = spectrumOf(points, 0, 1);
  return points.map((_, k) => [parts[2 * k], parts[2 * k + 1]]);
}

const inverse = (points) =>
  forward(points).map((_, k, all) => all.at(-k).map((part) => part / all.length));

const fitted = (points, length) => range(length).map((i) => points[i] ?? [0, 0]);

/** `transform` turns one line into `size` points. The result's `magnitude` is its line's largest. */
function alongAxis(x, axis, size, transform) {
  const [along, pairs] = [axisOf(axis, x.rank), x.asPairs().values];
  const shape = x.shape.with(along, size);
  const result = new Host("float32", [...shape, 2]);
  const [lines, magnitude] = [[], new Float64Array(result.size)];
  eachLane(x, [along], (_, offsets) =>
    lines.push(transform(offsets.map((at) => [pairs[2 * at], pairs[2 * at + 1]]))),
  );
  eachLane(new Host("bool", shape), [along], (_, offsets, index) => {
    const peak = lines[index].reduce((most, point) => Math.max(most, Math.hypot(...point)), 0);
    offsets.forEach((at, i) => {
      result.values.set(lines[index][i], 2 * at);
      magnitude.fill(peak, 2 * at, 2 * at + 2);
    });
  });
  return Host.ofPairs(Object.assign(result, { magnitude }));
}

const part = (which) => (x) => {
  const { values, magnitude } = x.asPairs();
  return Host.sums("float32", x.shape, 1, (_, i) => [values[2 * i + which], magnitude?.[2 * i]]);
};

const transformBy =
  (transform, sizeOf = (length) => length) =>
  (x, { axis = -1, length = x.shape.at(axis) } = {}) =>
    alongAxis(x, axis, sizeOf(length), (points) => transform(fitted(points, length)));

export function irfft(x, { axis = -1, length = 2 * (x.shape.at(axis) - 1) } = {}) {
  const mirrored = (points) =>
    range(length).map((k) => {
      const [re, im] = points[Math.min(k, length - k)] ?? [0, 0];
      return [re, k === 0 ? 0 : im * Math.sign(length - 2 * k)];
    });
  return part(0)(alongAxis(x, axis, length, (points) => inverse(mirrored(points))));
}

/** The result's `magnitude` is the largest of its plane. */
const twiceBy =
  (transform) =>
  (x, { axes = [-2, -1], lengths = [] } = {}) => {
    const along = (own, axis, i) => transformBy(transform)(own, { axis, length: lengths[i] });
    const result = axes.reduce(along, x);
    const { magnitude } = result.pairs;
    eachLane(result, axesOf(axes, x.rank), (_, offsets) => {
      const peak = offsets.reduce((most, at) => Math.max(most, magnitude[2 * at]), 0);
      for (const at of offsets) magnitude.fill(peak, 2 * at, 2 * at + 2);
    });
    return result;
  };

function complex(re, im) {
  const shape = [...broadcastShapes(re.shape, im.shape), 2];
  return Host.ofPairs(
    Host.build("float32", shape, (at) => [re, im][at.at(-1)].get(at.slice(0, -1))),
  );
}

function conjugate(x) {
  const { shape, values } = x.asPairs();
  return Host.ofPairs(Host.fill("float32", shape, (i) => (i % 2 ? -values[i] : values[i])));
}

export const modulus = (x) => {
  const { values } = x.asPairs();
  return Host.fill("float32", x.shape, (i) => Math.hypot(values[2 * i], values[2 * i + 1]));
};

/** The terms of the real and the imaginary part. A real number has no imaginary part at all. */
const TERMS = {
  add: ([a, b = 0], [c, d = 0]) => [
    [a, c],
    [b, d],
  ],
  sub: ([a, b = 0], [c, d = 0]) => [
    [a, -c],
    [b, -d],
  ],
  mul: ([a, b], [c, d]) =>
    b === undefined || d === undefined
      ? [[a * c], [b === undefined ? a * d : b * c]]
      : [
          [a * c, -b * d],
          [a * d, b * c],
        ],
};

/** The reference of `add`, `sub` or `mul`, where an operand is complex. */
export function complexArithmetic(name, ...operands) {
  const pairs = operands.map((x) => (x instanceof Host ? x.asPairs() : Math.fround(Number(x))));
  const shape = broadcastShapes(...operands.map((x) => x.shape ?? []));
  const point = (x, at) => (x instanceof Host ? [0, 1].map((i) => x.get(at.with(-1, i))) : [x]);
  const result = Host.sums("float32", [...shape, 2], 2, (at) => {
    const [first, second] = TERMS[name](...pairs.map((x) => point(x, at)))[at.at(-1)];
    return [second === undefined ? first : first + second, Math.abs(first) + Math.abs(second ?? 0)];
  });
  return Host.ofPairs(result);
}

/** Every radix, alone and mixed; primes either side of the largest radix; and several tiles of the GPU. */
const LENGTHS = [
  1, 2, 3, 4, 5, 6, 7, 8, 16, 20, 32, 45, 61, 67, 72, 134, 242, 400, 536, 1031, 2048,
];

const inputOf = ({ dtype }, data, shape) =>
  dtype === "complex64" ? complexData(data, shape) : data.uniform(dtype, shape);

function transformGroups(dtypes, sizeOf = (length) => length) {
  const lines = (c, data) => [inputOf(c, data, [c.rows, sizeOf(c.length)]), { length: c.length }];
  const dtype = dtypes.slice(0, 1);
  return [
    group(
      {
        dtype: dtypes,
        options: [{}, { axis: 0 }, { axis: 1, length: 4 }, { length: 25 }, { axis: -2, length: 9 }],
        shape: [[3, 7, 10]],
      },
      (c, data) => [inputOf(c, data, c.shape), c.options],
    ),
    group({ length: LENGTHS, rows: [1, 5], dtype }, lines),
    group({ length: [20, 15, 6], rows: [70, 0], dtype }, lines),
    group({ length: [3 ** 7], rows: [1], dtype }, lines),
    group({ shape: [[3, 0]], dtype }, (c, data) => [inputOf(c, data, c.shape), { length: 4 }]),
    refused("shape-mismatch", { shape: [[3, 0]] }, (c) => [new Host(dtype[0], c.shape)]),
    refused("invalid-argument", { length: [0, -1] }, (c) => [new Host(dtype[0], [4]), c]),
    refused("limit-exceeded", { length: [2 ** 24 + 1] }, (c) => [new Host(dtype[0], [4]), c]),
    large({ length: [2 ** 18, 30030, 4 * 4099], rows: [3], dtype }, lines),
  ];
}

const half = (length) => Math.floor(length / 2) + 1;
const ANY = ["complex64", "float32", "float16"];
const ofComplex = [
  group({ shape: [[7, 13], [], [0, 3], [1], [17]], dtype: ["complex64"] }, (c, data) => [
    inputOf(c, data, c.shape),
  ]),
  large({ shape: [[271, 1921]] }, (c, data) => [complexData(data, c.shape)]),
];

const PLANES = [
  [[2, 7, 10], {}],
  [[6, 2, 5], { axes: [2, 0], lengths: [3, 8] }],
  [[1, 1], {}],
  [[0, 3, 4], {}],
];
const planeGroups = [
  group({ site: PLANES, dtype: ANY }, (c, data) => [inputOf(c, data, c.site[0]), c.site[1]]),
  refused("shape-mismatch", { shape: [[0, 3]] }, (c) => [new Host("float32", c.shape)]),
  large({ shape: [[256, 360]] }, (c, data) => [complexData(data, c.shape)]),
];

export default [
  operator("fft", transformBy(forward), spectral, transformGroups(ANY)),
  operator("ifft", transformBy(inverse), spectral, transformGroups(ANY)),
  operator("rfft", transformBy(forward, half), spectral, transformGroups(ANY.slice(1))),
  operator("irfft", irfft, spectral, transformGroups(["complex64"], half)),
  operator("fft2", twiceBy(forward), spectral, planeGroups),
  operator("ifft2", twiceBy(inverse), spectral, planeGroups),
  operator("complex", complex, identical, [
    group({ shape: [[7, 13], [13], [], [0, 13]], dtype: ["float32"] }, (c, data) => [
      data.moved(c.dtype, c.shape),
      data.moved(c.dtype, [2, 1, 13]),
    ]),
    large({ shape: [[271, 1921]] }, (c, data) => [
      data.moved("float32", c.shape),
      data.moved("float32", c.shape),
    ]),
  ]),
  operator("real", part(0), identical, ofComplex),
  operator("imag", part(1), identical, ofComplex),
  operator("conjugate", conjugate, identical, ofComplex),
];
