// Nodes that have a quick way to their results, which must be those of the plain way.

import { loadOnnx } from "opweave/onnx";
import { beforeAll, expect, test } from "vitest";
import { compiled } from "../programs/helpers.js";
import { devices, errorWith, start } from "../setup.js";
import { graph, model, node, port, weights } from "./write.js";

beforeAll(() => start());

const range = (length) => [...Array(length).keys()];
const long = (name, value) => weights(name, "int64", [], BigInt64Array.of(value));

async function run(parts, feeds, { device = "cpu", ...options } = {}) {
  const file = model({ outputs: [port("y")], ...parts }, { "": 21 });
  const session = await compiled(await loadOnnx(file), device);
  return session.run(feeds, options).finally(() => session.dispose());
}

test.each(devices)("the mean of 64-bit integers is exact, on %s", async (device) => {
  const edges = [0n, 1n, 2n ** 31n, 2n ** 32n + 1n, 3n * 2n ** 60n, 2n ** 63n - 1n];
  const sizes = [...edges, ...edges.map((edge) => ~edge)];
  const triples = sizes.flatMap((a) => sizes.flatMap((b) => sizes.map((c) => [a, b, c])));
  for (const [dtype, Elements] of [
    ["int64", BigInt64Array],
    ["uint64", BigUint64Array],
  ]) {
    const x = Elements.from(triples.flat());
    const sum = (row) => x[3 * row] + x[3 * row + 1] + x[3 * row + 2];
    const half = triples.length / 2;
    for (const [axes, expected] of [
      [[2n], range(2 * half).map((row) => sum(row) / 3n)],
      [[0n, 2n], range(half).map((row) => (sum(row) + sum(half + row)) / 6n)],
    ]) {
      const parts = {
        nodes: [node("ReduceMean", ["x", "axes"], ["y"])],
        initializers: [weights("axes", "int64", [axes.length], BigInt64Array.from(axes))],
        inputs: [port("x", dtype, [2, half, 3])],
      };
      expect([...(await run(parts, { x }, { device })).y.data]).toEqual(expected);
    }
  }
});

test("quantisation along an axis, and thresholds", async () => {
  const [channels, row] = [90, 49];
  const x = Float32Array.from(range(channels * row), (at) => 80 * Math.sin(at * at));
  const scale = Float32Array.from(range(channels), (at) => 0.3 + at / 70);
  const parts = {
    nodes: [
      node("QuantizeLinear", ["x", "scale", "zero"], ["q"], { axis: 0 }),
      node("DequantizeLinear", ["q", "scale", "zero"], ["y"], { axis: 0 }),
      node("ThresholdedRelu", ["x"], ["high"]),
      node("Shrink", ["x"], ["large"]),
    ],
    initializers: [
      weights("scale", "float32", [channels], scale),
      weights("zero", "uint8", [channels], Uint8Array.from(range(channels))),
    ],
    inputs: [port("x", "float32", [channels, row])],
    outputs: ["q", "y", "high", "large"].map((name) => port(name)),
  };
  const { q, y, high, large } = await run(parts, { x });
  const channel = (at) => Math.floor(at / row);
  // Adding and taking away 1.5 · 2⁵² rounds ties to even, and this array saturates.
  const steps = Uint8ClampedArray.from(x, (value, at) => {
    const [rounder, quotient] = [3 * 2 ** 51, Math.fround(value / scale[channel(at)])];
    return quotient + rounder - rounder + channel(at);
  });
  expect(q.data).toEqual(new Uint8Array(steps));
  expect(y.data).toEqual(x.map((_, at) => (steps[at] - channel(at)) * scale[channel(at)]));
  expect(high.data).toEqual(x.map((value) => (value > 1 ? value : 0)));
  expect(large.data).toEqual(x.map((value) => (Math.abs(value) > 0.5 ? value : 0)));
});

/** Each turn makes `[a, b]` into `[b, a + b]`, and `nodes` give its condition and its stacked results. */
function fibonacci(count, nodes, stacked) {
  const body = graph({
    nodes: [node("Add", ["a", "b"], ["sum"]), ...nodes],
    inputs: ["turn", "going", "a", "b"].map((name) => port(name)),
    outputs: ["still", "b", "sum", ...stacked].map((name) => port(name)),
  });
  const results = ["y", "z", ...stacked.map((name) => `all_${name}`)];
  return {
    nodes: [node("Loop", ["count", "", "x", "x"], results, { body })],
    initializers: [long("count", count), long("limit", 100n), long("last", 2n ** 21n)],
    inputs: [port("x", "int64", [])],
    outputs: results.map((name) => port(name)),
  };
}

test("a loop of one shape gives the same with and without a listener", async () => {
  const [keeps, stops] = [
    node("Identity", ["going"], ["still"]),
    node("Less", ["sum", "limit"], ["still"]),
  ];
  const feeds = { x: BigInt64Array.of(1n) };
  for (const options of [{}, { onProgress() {} }]) {
    const values = async (parts) =>
      Object.values(await run(parts, feeds, options)).map(({ data }) => [...data].map(Number));
    expect(await values(fibonacci(5n, [keeps], ["turn", "a", "limit"]))).toEqual([
      [8],
      [13],
      range(5),
      [1, 1, 2, 3, 5],
      Array(5).fill(100),
    ]);
    const negates = node("Neg", ["a"], ["minus"]);
    const negated = await values(fibonacci(4n, [keeps, negates], ["minus"]));
    expect(negated[2]).toEqual([-1, -1, -2, -3]);
    expect(await values(fibonacci(50n, [stops], []))).toEqual([[89], [144]]);
    expect((await values(fibonacci(50n, [stops], ["turn"])))[2]).toEqual(range(10));
  }
});

test("a loop of one shape fails at the limit of turns, and at an index out of range", async () => {
  const feeds = { x: BigInt64Array.of(1n) };
  const endless = fibonacci(2n ** 40n, [node("Less", ["turn", "last"], ["still"])], []);
  await expect(run(endless, feeds)).rejects.toEqual(errorWith("limit-exceeded"));
  const nodes = [
    node("Identity", ["going"], ["still"]),
    node("Gather", ["list", "turn"], ["item"]),
  ];
  const parts = fibonacci(5n, nodes, ["item"]);
  parts.initializers.push(weights("list", "int64", [3], new BigInt64Array(3)));
  await expect(run(parts, feeds)).rejects.toEqual(errorWith("index-out-of-range"));
});
