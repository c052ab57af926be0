// Running programs: inputs, results, queueing, progress and lifetimes.

import * as ow from "opweave";
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { devices, errorWith, start, valuesOf } from "../setup.js";
import { compiled, floats, runOnce, wave, waves } from "./helpers.js";

beforeAll(() => start());
afterEach(() => expect(ow.memory()).toMatchObject({ tensors: 0, cpuBytes: 0 }));

const sum = () =>
  ow.trace({ a: floats("n", 2), b: floats("n", 2) }, ({ a, b }) => ({ y: ow.add(a, b) }));
const pair = (...values) => Float32Array.from(values);

describe.each(devices)("on %s", (device) => {
  test("an input is a tensor, an array with its shape, a bare array or a result", async () => {
    const session = await compiled(sum(), device);
    const tensor = ow.tensor([[1, 2]], undefined, { device });
    const { y } = await session.run({ a: tensor, b: pair(0, 10, 20).subarray(1) });
    expect(y).toEqual({ data: pair(11, 22), shape: [1, 2], dtype: "float32" });
    const again = await session.runTensors({ a: y, b: { data: pair(1, 1), shape: [1, 2] } });
    expect([again.y.device, await valuesOf(again.y)]).toEqual([device, [12, 23]]);
    for (const each of [session, tensor, again.y]) each.dispose();
  });

  test.each([
    ["a missing input", { a: pair(1, 2) }, "invalid-argument", /"b"/],
    ["an unknown input", { a: pair(1, 2), b: pair(1, 2), c: 1 }, "invalid-argument", /"c"/],
    ["a plain array", { a: [1, 2], b: pair(1, 2) }, "invalid-argument", /"a"/],
    ["another array type", { a: new Int32Array(2), b: pair(1, 2) }, "dtype-mismatch", /"a"/],
    ["another dtype", { a: { data: pair(1, 2), dtype: "int8" }, b: 1 }, "dtype-mismatch", /int8/],
    ["a length that fits no shape", { a: pair(1, 2, 3), b: pair(1, 2) }, "shape-mismatch", /"a"/],
    ["two sizes for one name", { a: pair(1, 2), b: pair(1, 2, 3, 4) }, "shape-mismatch", /"b"/],
    [
      "a shape that lies",
      { a: { data: pair(1, 2), shape: [9, 2] }, b: pair(1, 2) },
      "shape-mismatch",
      /"a"/,
    ],
    ["no object", [pair(1, 2)], "invalid-argument", /\[a, b\]/],
  ])("%s is refused, and the next run works", async (_, inputs, code, message) => {
    const session = await compiled(sum(), device);
    const error = await session.run(inputs).catch((thrown) => thrown);
    expect([error.code, error.message]).toEqual([code, expect.stringMatching(message)]);
    expect((await session.run({ a: pair(1, 2), b: pair(3, 4) })).y.data).toEqual(pair(4, 6));
    session.dispose();
  });

  test("overlapping runs take their inputs at the call, and outlive the session", async () => {
    const session = await compiled(sum(), device);
    const [a, b] = [pair(0, 0), ow.ones([1, 2], { device })];
    const { signal } = new AbortController();
    const runs = [1, 2, 3, 4].map((value) =>
      session.run({ a: a.fill(value), b }, value % 2 ? { signal } : undefined),
    );
    b.dispose();
    session.dispose();
    expect((await Promise.all(runs)).map(({ y }) => y.data[0])).toEqual([2, 3, 4, 5]);
    await expect(session.run({ a, b: a })).rejects.toEqual(errorWith("disposed"));
  });

  test("results that share a value, or are an input, are each the caller's own", async () => {
    const program = ow.trace({ x: floats(2) }, ({ x }) => {
      const y = ow.neg(x);
      return { x, y, same: y };
    });
    const session = await compiled(program, device);
    const first = await ow.scope(() => ({ run: session.runTensors({ x: pair(1, 2) }) })).run;
    first.y.write(pair(0, 0));
    await session.run({ x: pair(8, 9) });
    expect(await Promise.all([first.x, first.same].map(valuesOf))).toEqual([
      [1, 2],
      [-1, -2],
    ]);
    for (const each of [session, ...Object.values(first)]) each.dispose();
  });

  test("an index out of range fails its run alone", async () => {
    const ids = { dtype: "int32", shape: [1] };
    const program = ow.trace({ ids }, ({ ids }) => ({ y: ow.gather(ow.tensor([5, 6]), ids) }));
    const session = await compiled(program, device);
    const [bad, good] = [7, 1].map((id) => session.run({ ids: Int32Array.of(id) }));
    await expect(bad).rejects.toEqual(errorWith("index-out-of-range"));
    expect((await good).y.data).toEqual(pair(6));
    await ow.synchronize().catch(() => {});
    session.dispose();
  });

  test("empty inputs, bools and names such as __proto__ pass through", async () => {
    const specs = Object.fromEntries([
      ["__proto__", floats("n")],
      ["flag", { dtype: "bool", shape: [2] }],
    ]);
    const program = ow.trace(specs, (inputs) => {
      const [x, flag] = Object.values(inputs);
      return { total: ow.reduceSum(x), count: ow.reduceSum(flag) };
    });
    const inputs = Object.fromEntries([
      ["__proto__", pair()],
      ["flag", Uint8Array.of(1, 1)],
    ]);
    const { total, count } = await runOnce(program, inputs, device);
    expect([total.data[0], count.data[0]]).toEqual([0, 2]);
  });

  test("profile times each kernel that explain lists", async () => {
    const program = ow.trace({ x: floats("n", 64) }, ({ x }) => ({
      y: ow.softmax(ow.matmul(x, waves([64, 64]), { label: "dense" }), 1),
    }));
    const session = await compiled(program, device);
    const { kernels, milliseconds } = await session.profile({ x: wave(640) });
    expect(kernels).toMatchObject(session.explain().kernels);
    expect(kernels.map(({ kernel, device }) => [kernel, device])).toEqual([
      ["matmul", device],
      ["norm", device],
    ]);
    expect(kernels[0].nodes).toEqual(['matmul "dense" (node 0)']);
    expect(milliseconds).toBe(kernels[0].milliseconds + kernels[1].milliseconds);
    expect(session.explain({ x: [3, 64] }).kernels[1].shape).toEqual([3, 64]);
    session.dispose();
  });
});

test("steady runs allocate nothing, and many sizes share one copy of the weights", async () => {
  const program = ow.trace({ x: floats("n", 256) }, ({ x }) => ({
    y: ow.softmax(ow.matmul(x, waves([256, 256])), 1),
  }));
  const session = await compiled(program);
  const after = async (rows) => {
    await session.run({ x: wave(rows * 256) });
    return ow.memory().cpuBytes;
  };
  const steady = await after(40);
  expect(await after(40)).toBe(steady);
  for (let rows = 41; rows < 100; rows++) await after(rows);
  expect(await after(40)).toBeLessThan(steady + 100 * 256 * 4);
  session.dispose();
});

const long = () =>
  ow.trace({ x: floats(128, 256) }, ({ x }) => {
    const weight = waves([256, 256]);
    let y = x;
    for (let layer = 0; layer < 400; layer++) y = ow.add(ow.tanh(ow.matmul(y, weight)), x);
    return { y };
  });

test("compiling reports progress to its end, and can be aborted on the way", async () => {
  const program = long();
  const seen = [];
  (await program.compile({ onProgress: (progress) => seen.push(progress) })).dispose();
  expect([...new Set(seen.map(({ phase }) => phase))]).toEqual(["plan", "pack"]);
  expect(seen.at(-1)).toEqual({ phase: "pack", done: 400, total: 400 });

  const controller = new AbortController();
  const onProgress = ({ done }) => done === 5 && controller.abort("enough");
  const error = await program.compile({ onProgress, signal: controller.signal }).catch((e) => e);
  expect([error.code, error.cause]).toEqual(["aborted", "enough"]);
  program.dispose();
});

test("compiling can be aborted between planning and packing", async () => {
  const program = ow.trace({ x: floats(2) }, ({ x }) => {
    for (let step = 0; step < 20000; step++) x = ow.add(x, step);
    return { x };
  });
  const controller = new AbortController();
  const phases = new Set();
  function onProgress({ phase, done, total }) {
    phases.add(phase);
    if (done === total - 1) setTimeout(() => controller.abort());
  }
  const compiling = compiled(program, "cpu", { onProgress, signal: controller.signal });
  await expect(compiling).rejects.toEqual(errorWith("aborted"));
  expect([...phases]).toEqual(["plan"]);
});

test("a timer can abort a loop of short runs", async () => {
  const session = await compiled(sum());
  const [inputs, signal] = [{ a: pair(1, 2), b: pair(3, 4) }, AbortSignal.timeout(1)];
  async function loop() {
    const end = performance.now() + 10_000;
    while (performance.now() < end) await session.run(inputs, { signal });
  }
  await expect(loop()).rejects.toEqual(errorWith("aborted"));
  session.dispose();
});

test("a timer can abort a long run, and the session goes on", async () => {
  const session = await compiled(long());
  const inputs = { x: wave(128 * 256) };
  let reached = 0;
  const onProgress = ({ done }) => {
    reached = done;
  };
  const run = session.run(inputs, { signal: AbortSignal.timeout(1), onProgress });
  await expect(run).rejects.toEqual(errorWith("aborted"));
  expect(reached).toBeLessThan(399);
  const own = new RangeError("mine");
  const fail = () => {
    throw own;
  };
  await expect(session.run(inputs, { onProgress: fail })).rejects.toBe(own);
  await expect(session.run(inputs, { signal: AbortSignal.abort() })).rejects.toEqual(
    errorWith("aborted"),
  );
  expect((await session.run(inputs)).y.shape).toEqual([128, 256]);
  session.dispose();
});

test.each([
  [{ device: "tpu" }],
  [{ fallback: 1 }],
  [{ signal: {} }],
  [{ onProgress: 1 }],
  [{ threads: 2 }],
])("compile refuses %j", async (options) => {
  await expect(compiled(sum(), undefined, options)).rejects.toEqual(errorWith("invalid-argument"));
});

test("a disposed program refuses, and disposing twice is harmless", async () => {
  const program = sum();
  const saving = program.save();
  program.dispose();
  program.dispose();
  expect((await saving).length).toBeGreaterThan(0);
  await expect(program.compile()).rejects.toEqual(errorWith("disposed"));
  await expect(program.save()).rejects.toEqual(errorWith("disposed"));
});

test("a wrong shape or length is blamed on its own input", async () => {
  const session = await compiled(sum());
  const [shape, b] = [ow.tensor([1, 2]), pair(1, 2)];
  await expect(session.run({ a: { data: b, shape }, b })).rejects.toThrow(/"a": shape is/);
  await expect(session.run({ a: pair(1, 2, 3, 4), b })).rejects.toThrow(/"b".*make \[2, 2\]/);
  for (const each of [shape, session]) each.dispose();
});

test("a run ends on a report of its end, even with no kernels", async () => {
  const session = await compiled(ow.trace({ x: floats(2) }, ({ x }) => ({ x })));
  const seen = [];
  await session.run({ x: pair(1, 2) }, { onProgress: (progress) => seen.push(progress) });
  expect(seen).toEqual([{ phase: "run", done: 1, total: 1 }]);
  session.dispose();
});

test("programs and sessions are frozen, which keeps frameworks from wrapping them in proxies", async () => {
  const program = sum();
  const session = await compiled(program);
  expect([program, session].map(Object.isFrozen)).toEqual([true, true]);
  session.dispose();
});
