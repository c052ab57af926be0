// Each path of the kernels for block-quantised products and attention, beside plain loops. The
// operators' own cases are too small to reach most of them.

import { add, attention, concat, gpuDevice, init, matmulQuantized, tensor, trace } from "opweave";
import { loadOnnx } from "opweave/onnx";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { plainest, platformGpu } from "../framework/gpu.js";
import { model, node, port, weights } from "../onnx/write.js";
import { intercept, loseDevice, restart } from "./adapters.js";

const count = (shape) => shape.reduce((product, size) => product * size, 1);

/** Whole numbers below `limit`, the same in every run. */
function integers(length, limit, seed) {
  let state = seed;
  return Array.from({ length }, () => {
    state = (state * 48271) % 2147483647;
    return (state >> 8) % limit;
  });
}

/** Sixteenths from -2 to 2, which float16 holds exactly. */
const sixteenths = (shape, seed) => integers(count(shape), 65, seed).map((n) => n / 16 - 2);

/** Disposes of something when the test ends. */
function forTest(owned) {
  onTestFinished(() => owned.dispose());
  return owned;
}

const onGpu = (values, shape, dtype) => forTest(tensor(values, shape, { dtype, device: "webgpu" }));

/** Allows `slack` for the order of the sums, and one rounding to float16. */
async function expectClose(result, expected, slack) {
  const actual = (await result.toArray()).flat(Infinity);
  const rounding = result.dtype === "float16" ? 2 ** -11 : 0;
  const isClose = (value, i) =>
    Object.is(actual[i], value) ||
    Math.abs(actual[i] - value) <= slack + rounding * Math.abs(value);
  const at = expected.findIndex((value, i) => !isClose(value, i));
  expect(actual).toHaveLength(expected.length);
  expect(at, `element ${at} is ${actual[at]}, not ${expected[at]}`).toBe(-1);
}

async function checkProduct({ m, k, n, bits = 4, blockSize = 32, hasZeroPoints, dtype }) {
  const blocks = Math.ceil(k / blockSize);
  const [blockBytes, zeroBytes] = [(blockSize * bits) / 8, Math.ceil((blocks * bits) / 8)];
  const x = integers(m * k, 7, 1).map((value) => value - 3);
  const bytes = integers(n * blocks * blockBytes, 256, 2);
  const scales = integers(n * blocks, 7, 3).map((value) => (value - 3) / 8);
  const zeros = integers(n * zeroBytes, 256, 4);
  const field = (from, start, i) =>
    (from[start + ((i * bits) >> 3)] >> ((i * bits) % 8)) % 2 ** bits;

  const expected = Array.from({ length: m * n }, (_, at) => {
    const [row, column] = [Math.floor(at / n), at % n];
    let sum = 0;
    for (let i = 0; i < k; i++) {
      const block = Math.floor(i / blockSize);
      const zero = hasZeroPoints ? field(zeros, column * zeroBytes, block) : 2 ** (bits - 1);
      const weight = field(bytes, column * blocks * blockBytes, i) - zero;
      sum += x[row * k + i] * weight * scales[column * blocks + block];
    }
    return sum;
  });
  const input = onGpu(x, [m, k], dtype);
  const packed = onGpu(bytes, [n, blocks, blockBytes], "uint8");
  const factors = onGpu(scales, [n, blocks], dtype);
  const zeroPoints = hasZeroPoints ? onGpu(zeros, [n, zeroBytes], "uint8") : undefined;
  const result = forTest(matmulQuantized(input, packed, factors, { zeroPoints, bits, blockSize }));
  // Every sum is a small number of eighths, so it is exact in any order.
  await expectClose(result, expected, 0);
}

/** `softmax(scores) × values` for one query, where each key that it sees is `{ score, value }`. */
function attend(seen, width) {
  const peak = Math.max(...seen.map(({ score }) => score));
  const weights = seen.map(({ score }) => Math.exp(score - peak));
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  return Array.from({ length: width }, (_, e) =>
    seen.reduce((sum, { value }, j) => sum + (weights[j] / total) * value[e], 0),
  );
}

const rowOf = (values, row, size) => values.slice(row * size, (row + 1) * size);
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

/** `mask(query, key)` gives a number or a boolean. The keys in `spoiled` and their values are NaN. */
async function checkAttention(given) {
  const { batch = 1, heads = 1, keyHeads = heads, queries, keys, ...rest } = given;
  const { depth = 8, width = depth, dtype, mask, spoiled = [], ...options } = rest;
  const { causal, offset = 0, window = Infinity, softcap } = options;
  const shapes = [
    [batch, heads, queries, depth],
    [batch, keyHeads, keys, depth],
    [batch, keyHeads, keys, width],
  ];
  const [q, k, v] = shapes.map((shape, i) =>
    sixteenths(shape, 5 + i).map((value, at) =>
      i > 0 && spoiled.includes(Math.floor(at / shape[3]) % keys) ? NaN : value,
    ),
  );
  const terms = Array.from({ length: queries * keys }, (_, at) =>
    mask ? mask(Math.floor(at / keys), at % keys) : true,
  );

  const expected = Array.from({ length: batch * heads * queries }, (_, row) => {
    const [i, firstKey] = [row % queries, Math.floor(row / queries / (heads / keyHeads)) * keys];
    const seen = [];
    for (let j = 0; j < keys; j++) {
      const [term, behind] = [terms[i * keys + j], offset + i - j];
      const isOutside = (causal || window < Infinity) && (behind < 0 || behind >= window);
      if (isOutside || term === false || term === -Infinity) continue;
      let score = dot(rowOf(q, row, depth), rowOf(k, firstKey + j, depth)) / Math.sqrt(depth);
      if (softcap) score = softcap * Math.tanh(score / softcap);
      seen.push({
        score: term === true ? score : score + term,
        value: rowOf(v, firstKey + j, width),
      });
    }
    return attend(seen, width);
  });
  const query = onGpu(q, shapes[0], dtype);
  const key = onGpu(k, shapes[1], dtype);
  const value = onGpu(v, shapes[2], dtype);
  const maskType = typeof terms[0] === "boolean" ? "bool" : dtype;
  const masks = mask && onGpu(terms.map(Number), [queries, keys], maskType);
  const result = forTest(attention(query, key, value, { ...options, mask: masks }));
  await expectClose(result, expected.flat(), 1e-5);
}

const dtype = "float16";

const PRODUCTS = {
  "one row": { m: 1, k: 576, n: 40 },
  "one long row in float16, of odd width": { m: 1, k: 2400, n: 13, dtype },
  "2 bits in blocks of 16": { m: 3, k: 83, n: 7, bits: 2, blockSize: 16, hasZeroPoints: true },
  "2 bits in long blocks": { m: 2, k: 300, n: 8, bits: 2, blockSize: 128 },
  "4 bits in blocks of 16, in float16": { m: 3, k: 48, n: 5, blockSize: 16, dtype },
  "8 bits": { m: 8, k: 70, n: 12, bits: 8, blockSize: 16, hasZeroPoints: true },
  "tiles of 4 bits in float16": { m: 37, k: 96, n: 44, hasZeroPoints: true, dtype },
  "large tiles": { m: 61, k: 64, n: 3071 },
  "tiles of 2 bits": { m: 9, k: 333, n: 35, bits: 2, blockSize: 16, hasZeroPoints: true },
  "tiles of 8 bits, split along k": { m: 9, k: 4100, n: 6, bits: 8, blockSize: 64 },
};

const grouped = { heads: 6, keyHeads: 2, causal: true };
const gaps = { mask: (_, j) => j % 7 !== 3, spoiled: [3, 66] };
/** Query 0 sees no key, query 1 has a score of +∞, and query 2 has only the lowest scores. */
const extremes = (i, j) =>
  [-Infinity, j === 5 ? Infinity : 0, j < 4 ? -(2 ** 127) : -Infinity][i] ?? (j % 5) * 8;

const ATTENTIONS = {
  "one query": { ...grouped, batch: 2, queries: 1, keys: 300, offset: 299, depth: 64 },
  "a window on a long cache": { queries: 2, keys: 1500, offset: 1400, window: 70, spoiled: [1330] },
  "a split cache": { ...grouped, ...gaps, queries: 2, keys: 1100, offset: 1090, dtype },
  "a split cache that is mostly unused": { queries: 1, keys: 1100, causal: true, offset: 9 },
  "odd heads, and extreme scores": { queries: 4, keys: 9, depth: 5, width: 3, mask: extremes },
  "many queries in float16": { ...grouped, ...gaps, batch: 2, queries: 70, keys: 70, dtype },
  "many queries, some before the first key": { queries: 90, keys: 80, offset: -20, window: 30 },
  "many queries, some of which see NaN": { queries: 20, keys: 20, causal: true, spoiled: [11] },
  "many queries on a split cache": { queries: 5, keys: 1030, softcap: 2, mask: extremes },
  "many queries with wide values": { ...gaps, queries: 9, keys: 70, depth: 40, width: 100 },
  "one query with the largest heads": { queries: 1, keys: 130, depth: 512, width: 509, dtype },
  "the largest heads": { queries: 6, keys: 130, depth: 512, width: 509, dtype },
};

/** Compiles a program for the GPU, and disposes of it. */
const compiled = (program) =>
  program.compile({ device: "webgpu" }).finally(() => program.dispose());

describe("at the default limits", () => {
  beforeAll(() => restart({ requiredLimits: {} }));

  test.each(Object.keys(PRODUCTS))("a product: %s", (name) => checkProduct(PRODUCTS[name]));
  test.each(Object.keys(ATTENTIONS))("attention: %s", (name) => checkAttention(ATTENTIONS[name]));

  test("a cache that grows in place is read between its gaps", async () => {
    const heads = (length) => ({ dtype: "float32", shape: [1, 2, length, 64] });
    const step = ({ past, entry }) => {
      const present = concat([past, entry], 2);
      return { present, result: attention(entry, present, present) };
    };
    const session = forTest(await compiled(trace({ past: heads("past"), entry: heads(1) }, step)));
    const cached = [1, 2].map((seed) => sixteenths([8, 64], seed));
    let past = onGpu(cached.flat(), [1, 2, 8, 64]);
    for (let length = 9; length < 13; length++) {
      const entries = [1, 2].map((seed) => sixteenths([64], seed * length));
      const entry = onGpu(entries.flat(), [1, 2, 1, 64]);
      const outputs = await session.runTensors({ past, entry });
      const result = forTest(outputs.result);
      past = forTest(outputs.present);
      const expected = entries.flatMap((query, head) => {
        cached[head].push(...query);
        const values = Array.from({ length }, (_, j) => rowOf(cached[head], j, 64));
        const seen = values.map((value) => ({ score: dot(query, value) / 8, value }));
        return attend(seen, 64);
      });
      await expectClose(result, expected, 1e-5);
    }
  });

  test.each([12, 1100])("offsets and sinks, with room for %i keys", async (room) => {
    const [lasts, sinks] = [
      [room - 1, 3],
      [2.5, -Infinity],
    ];
    const shapes = {
      q: [2, 1, 16],
      k: [2, 1, 8],
      v: [2, 1, 8],
      keys: [2, 1, room, 8],
      values: [2, 1, room, 8],
    };
    const data = Object.fromEntries(
      Object.entries(shapes).map(([name, shape], i) => [name, sixteenths(shape, 1 + i)]),
    );
    const inputs = Object.entries(shapes).map(([name, shape]) => port(name, "float32", shape));
    inputs.push(port("lasts", "int32", [2]), port("sinks", "float32", [2]));
    const names = [...Object.keys(shapes), "lasts", "total", "", "", "", "", "sinks"];
    const heads = { num_heads: 2, kv_num_heads: 1 };
    const graph = {
      nodes: [node("GroupQueryAttention", names, ["y", "a", "b"], heads, "com.microsoft")],
      initializers: [weights("total", "int32", [], Int32Array.of(room))],
      inputs,
      outputs: [port("y")],
    };
    const session = forTest(
      await compiled(await loadOnnx(model(graph, { "": 21, "com.microsoft": 1 }))),
    );
    const floats = Object.entries({ ...data, sinks }).map(([name, own]) => [
      name,
      Float32Array.from(own),
    ]);
    const outputs = await session.runTensors({
      ...Object.fromEntries(floats),
      lasts: Int32Array.from(lasts),
    });
    const result = forTest(outputs.y);

    const expected = lasts.flatMap((last, batch) =>
      sinks.flatMap((sink, head) => {
        const at = (past, entry, j) =>
          j < last ? rowOf(past, batch * room + j, 8) : rowOf(entry, batch, 8);
        const seen = Array.from({ length: last + 1 }, (_, j) => ({
          score: dot(rowOf(data.q, 2 * batch + head, 8), at(data.keys, data.k, j)) / Math.sqrt(8),
          value: at(data.values, data.v, j),
        }));
        return attend([...seen, { score: sink, value: Array(8).fill(0) }], 8);
      }),
    );
    await expectClose(result, expected, 1e-5);
  });
});

describe("in compatibility mode", () => {
  let newShaders;
  beforeAll(async () => {
    const dawn = await platformGpu();
    const requestAdapter = (options) =>
      dawn.requestAdapter({ ...options, featureLevel: "compatibility" });
    await loseDevice();
    await init({ gpu: plainest({ requestAdapter }) });
    // Reading float16 as numbers takes a shader of its own.
    const halves = tensor([1, 2, 3, 4], [4], { dtype, device: "webgpu" });
    await halves.toArray().finally(() => halves.dispose());
    const shaders = intercept(gpuDevice(), "createShaderModule");
    newShaders = () => shaders.splice(0).map(({ label }) => label);
  });

  test("a row's product and what follows it are one shader, in float16 too", async () => {
    const bytes = forTest(tensor(Array(6 * 32).fill(0x9a), [6, 2, 16], { dtype: "uint8" }));
    const scales = forTest(tensor(Array(12).fill(0.5), [6, 2], { dtype }));
    const inputs = { x: { dtype, shape: [1, 64] }, skip: { dtype, shape: [1, 6] } };
    const layer = ({ x, skip }) => ({ y: add(matmulQuantized(x, bytes, scales), skip) });
    const session = forTest(await compiled(trace(inputs, layer)));
    const x = onGpu(Array(64).fill(1), [1, 64], dtype);
    const skip = onGpu([0, 1, 2, 3, 4, 5], [1, 6], dtype);
    const y = forTest((await session.runTensors({ x, skip })).y);
    await expectClose(y, [48, 49, 50, 51, 52, 53], 0);
    expect(newShaders()).toEqual(["quantized"]);
  });

  test("all short caches share one shader, and all long ones two", async () => {
    const step = (keys) =>
      checkAttention({ ...grouped, queries: 1, keys, offset: keys - 1, dtype });
    for (const keys of [1, 2, 301, 1024]) await step(keys);
    expect(newShaders()).toEqual(["attention"]);
    for (const keys of [1025, 2000]) await step(keys);
    expect(newShaders()).toEqual(["attention", "attention parts"]);
  });
});
