// Sessions on the least device that WebGPU allows.

import * as ow from "opweave";
import { beforeEach, expect, test } from "vitest";
import { heap } from "../../pkg/core.js";
import { compiled, floats, runOnce } from "../programs/helpers.js";
import { errorWith, valuesOf } from "../setup.js";
import { intercept, loseDevice, restart } from "./adapters.js";

const device = "webgpu";
const numbers = ({ data }) => [...data];

beforeEach(() => restart({ requiredLimits: {} }));

/** Gives a function that lists the passes begun since. */
function watchPasses() {
  const gpu = ow.gpuDevice();
  const create = gpu.createCommandEncoder.bind(gpu);
  const passes = [];
  function value(descriptor) {
    const encoder = create(descriptor);
    passes.push(intercept(encoder, "beginComputePass"));
    return encoder;
  }
  Object.defineProperty(gpu, "createCommandEncoder", { value });
  return () => passes.flat();
}

/** More kernels than an eager batch holds, after a gather, whose indices are checked. */
const longProgram = () =>
  ow.trace({ order: { dtype: "int32", shape: [2] } }, ({ order }) => {
    let y = ow.gather(ow.tensor([[0, 1]]), order, { axis: 1 });
    const swap = ow.tensor([0, 1, 1, 0], [2, 2]);
    for (let i = 0; i < 200; i++) y = ow.add(ow.matmul(y, swap), 1);
    return { y };
  });

test("a long run is submitted as it goes, and later runs make nothing new", async () => {
  const session = await compiled(longProgram(), device);
  const order = await ow.tensor(Int32Array.of(1, 0)).to(device);
  const [gpu, passes] = [ow.gpuDevice(), watchPasses()];
  const [submits, shaders] = [intercept(gpu.queue, "submit"), intercept(gpu, "createShaderModule")];
  expect(numbers((await session.run({ order })).y)).toEqual([201, 200]);
  expect(session.explain().kernels).toHaveLength(201);
  expect([passes().length, submits.length, shaders.length]).toEqual([2, 2, 0]);

  await session.run({ order });
  const made = ["createBuffer", "createBindGroup"].map((method) => intercept(gpu, method));
  submits.length = 0;
  (await session.runTensors({ order })).y.dispose();
  await new Promise((resolve) => setTimeout(resolve));
  expect([submits.length, ...made.flat()]).toEqual([2]);
});

test("a run of long kernels is submitted before all are recorded", async () => {
  const program = ow.trace({ x: floats(1024, 1024) }, ({ x }) => ({
    y: ow.matmul(ow.matmul(x, x), x),
  }));
  const session = await compiled(program, device);
  const x = ow.zeros([1024, 1024], { device });
  await ow.synchronize();
  // The work is dropped, since a software adapter would take seconds over it.
  const submits = intercept(ow.gpuDevice().queue, "submit", () => []);
  (await session.runTensors({ x })).y.dispose();
  x.dispose();
  await ow.synchronize();
  expect(submits).toHaveLength(2);
});

const threeShaders = () =>
  ow.trace({ x: floats(2, 2) }, ({ x }) => ({
    y: ow.cumulativeSum(ow.softmax(ow.matmul(x, x), 1), 1),
  }));

test("a session's shaders compile side by side, off the caller's thread", async () => {
  const gpu = ow.gpuDevice();
  const [blocking, compile] = [
    intercept(gpu, "createComputePipeline"),
    gpu.createComputePipelineAsync.bind(gpu),
  ];
  const events = [];
  function value(descriptor) {
    events.push("start");
    return compile(descriptor).finally(() => events.push("end"));
  }
  Object.defineProperty(gpu, "createComputePipelineAsync", { value });
  const session = await compiled(threeShaders(), device);
  expect(events).toEqual(["start", "start", "start", "end", "end", "end"]);
  expect(numbers((await session.run({ x: new Float32Array(4) })).y)).toEqual([0.5, 1, 0.5, 1]);
  expect(blocking).toEqual([]);
});

test("`explain` does not wait for the shaders of a new shape", async () => {
  const program = ow.trace({ x: floats("n", 2) }, ({ x }) => ({ y: ow.softmax(x, 1) }));
  const session = await compiled(program, device);
  expect(session.explain({ x: [2, 2] }).kernels).toHaveLength(1);
  expect(numbers((await session.run({ x: new Float32Array(4) })).y)).toEqual([0.5, 0.5, 0.5, 0.5]);
});

test("a session's shader that does not compile fails the run, and is tried again", async () => {
  let isBroken = true;
  intercept(ow.gpuDevice(), "createShaderModule", (module) =>
    isBroken && module.label === "norm" ? { code: "nonsense" } : module,
  );
  const session = await compiled(threeShaders(), device);
  const x = new Float32Array(4);
  await expect(session.run({ x })).rejects.toEqual(errorWith("internal"));
  await expect(ow.synchronize()).rejects.toEqual(errorWith("internal"));
  isBroken = false;
  expect(numbers((await session.run({ x })).y)).toEqual([0.5, 1, 0.5, 1]);
});

test("fusions split at the limit of eight buffers", async () => {
  const names = Array.from({ length: 20 }, (_, i) => `x${i}`);
  const specs = Object.fromEntries(names.map((name) => [name, floats(1, 1)]));
  const program = ow.trace(specs, (inputs) => {
    const [a, b, ...rest] = Object.values(inputs);
    return { y: rest.reduce((sum, x) => ow.add(sum, x), ow.matmul(a, b)) };
  });
  const session = await compiled(program, device);
  const feeds = Object.fromEntries(names.map((name, i) => [name, Float32Array.of(2 ** i)]));
  expect(numbers((await session.run(feeds)).y)).toEqual([2 ** 20 - 2]);
  expect(session.explain().kernels.length).toBeLessThanOrEqual(4);
});

// SwiftShader's compile time can double with each branch in a shader.
test.each([
  ["a map", (x) => x],
  ["a product", (x) => ow.matmul(x, ow.tensor([1, 0, 0, 1], [2, 2]))],
])("a long chain of functions with branches fuses into %s", async (_, first) => {
  const program = ow.trace({ x: floats(2, 2) }, ({ x }) => {
    let y = first(x);
    for (let i = 0; i < 4; i++) y = ow.mod(ow.div(ow.sqrt(ow.mul(y, y)), 0.5), 7);
    return { y };
  });
  const session = await compiled(program, device);
  expect(session.explain().kernels).toHaveLength(1);
  expect(numbers((await session.run({ x: Float32Array.of(1, 2, 3, 4) })).y)).toEqual([2, 4, 6, 1]);
});

test("float64 is refused by name, or with `fallback` runs on the CPU", async () => {
  const program = ow.trace({ x: floats(2) }, ({ x }) => {
    const precise = ow.add(ow.cast(ow.cumulativeSum(x, 0), "float64"), 2 ** 40);
    return { y: ow.cumulativeSum(ow.cast(ow.sub(precise, 2 ** 40), "float32"), 0) };
  });
  await expect(program.compile({ device })).rejects.toEqual(errorWith("unsupported"));
  await expect(program.compile({ device })).rejects.toThrow(/add.*\n.*sub/);

  const session = await compiled(program, device, { fallback: true });
  expect(numbers((await session.run({ x: Float32Array.of(1, 2) })).y)).toEqual([1, 4]);
  expect(session.explain().kernels.map((each) => each.device)).toEqual([device, "cpu", device]);
});

test.each([[["timestamp-query"]], [[]]])("profile times kernels with %j", async (features) => {
  await restart({ requiredFeatures: features });
  const program = ow.trace({ x: floats(64, 64) }, ({ x }) => ({
    y: ow.reduceSum(ow.cumulativeSum(x, 0)),
  }));
  const session = await compiled(program, device);
  const passes = watchPasses();
  const { kernels } = await session.profile({ x: new Float32Array(64 * 64) });
  expect(kernels.map(({ milliseconds }) => milliseconds > 0)).toEqual([true, true]);
  expect(passes().filter((pass) => pass.timestampWrites)).toHaveLength(2 * features.length);
});

test.each([
  ["(x · a) · b", (x) => ow.mul(ow.mul(x, 2 ** 100), 2 ** 90), [0, 2 ** -100], [0, 2 ** 90]],
  ["(x + a) + b", (x) => ow.add(ow.add(x, 2 ** 24), 1 - 2 ** 24), [0.5, 2], [1, 3]],
  ["x · a − (−x) · a", halvesApart, [2 ** 127, 1], [2 ** 127, 1]],
])("fused, %s keeps its grouping", async (_, formula, x, expected) => {
  const program = ow.trace({ x: floats(2) }, ({ x }) => ({ y: formula(x) }));
  const { y } = await runOnce(program, { x: Float32Array.from(x) }, device);
  expect(numbers(y)).toEqual(expected);
});

function halvesApart(x) {
  return ow.sub(ow.mul(x, 0.5), ow.mul(ow.neg(x), 0.5));
}

test("after the device is lost, a session refuses and its program compiles again", async () => {
  const weights = ow.tensor([10, 20], [2], { device });
  const program = ow.trace({ x: floats(2) }, ({ x }) => ({ y: ow.mul(x, weights) }));
  const x = Float32Array.of(1, 2);
  const before = await program.compile({ device });
  const pending = before.run({ x }).catch((error) => error);
  await loseDevice();
  expect(await pending).toEqual(errorWith("device-lost"));
  await expect(before.run({ x })).rejects.toEqual(errorWith("device-lost"));
  await expect(program.compile({ device })).rejects.toEqual(errorWith("device-lost"));

  await restart();
  await expect(before.run({ x })).rejects.toEqual(errorWith("device-lost"));
  const after = await program.compile({ device });
  expect(numbers((await after.run({ x })).y)).toEqual([10, 40]);
});

test("a repeated eager call works on the next device", async () => {
  const negated = () => valuesOf(ow.neg(ow.tensor([1, 2], [2], { device })));
  await negated();
  await negated();
  await restart();
  expect(await negated()).toEqual([-1, -2]);
});

test("every output arrives though wasm's memory grows while they are read", async () => {
  const count = 2000;
  const program = ow.trace({ x: { dtype: "int32", shape: [count] } }, ({ x }) => ({
    ...ow.split(x, count),
  }));
  const session = await program.compile({ device: "webgpu" });
  // With no gap left in the heap, the pending reads need new pages.
  const ballast = [];
  for (const { length } = heap(); heap().length === length; ) ballast.push(ow.zeros([64]));
  const x = Int32Array.from({ length: count }, (_, i) => i);
  const outputs = await session.run({ x });
  expect(Object.values(outputs).map(({ data }) => data[0])).toEqual([...x]);
  for (const each of [program, session, ...ballast]) each.dispose();
});
