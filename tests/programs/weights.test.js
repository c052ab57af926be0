// Each weight is held once, in the form that its kernel reads, and can be had back from that form.

import * as ow from "opweave";
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { devices, errorWith, start } from "../setup.js";
import { compiled, floats, largestGap, wave, waves } from "./helpers.js";

beforeAll(() => start());
afterEach(() => expect(ow.memory()).toMatchObject({ tensors: 0, cpuBytes: 0, gpuBytes: 0 }));

// Neither size is a whole number of panels or of pairs, and the depth takes two blocks.
const [K, N] = [601, 70];

const sizeOf = (shape) => shape.reduce((count, size) => count * size, 1);
const pattern = (shape) => Array.from({ length: sizeOf(shape) }, (_, i) => (i * i) % 251);
const bytes = (shape, Typed = Uint8Array) => ow.tensor(Typed.from(pattern(shape)), shape);
const halves = (shape) => ow.cast(ow.pow(waves(shape), 5), "float16");
const inFloat32 = (y) => ow.cast(y, "float32");
const quantized = (x) => ow.cast(ow.mul(ow.abs(x), 255), "uint8");

/** Each makes its weights, and multiplies rows of `K` floats by them. */
const products = {
  float32: [() => [waves([K, N])], (x, w) => ow.matmul(x, w)],
  float16: [() => [halves([K, N])], (x, w) => inFloat32(ow.matmul(ow.cast(x, "float16"), w))],
  "uint8 with a zero point for each column": [
    () => [bytes([K, N]), bytes([N])],
    (x, w, bZeroPoint) => inFloat32(ow.matmulInteger(quantized(x), w, { bZeroPoint })),
  ],
  int8: [() => [bytes([K, N], Int8Array)], (x, w) => inFloat32(ow.matmulInteger(quantized(x), w))],
};

function traced(make, apply, spec) {
  return ow.scope(() => {
    const weights = make();
    return ow.trace({ x: spec }, ({ x }) => ({ y: apply(x, ...weights) }));
  });
}

async function reloaded(program) {
  const file = await program.save().finally(() => program.dispose());
  return ow.loadProgram(file);
}

async function expectEager(session, [make, apply], shape) {
  const x = { data: wave(sizeOf(shape), 2), shape };
  const eager = ow.scope(() => apply(ow.tensor(x.data, shape), ...make()));
  const expected = await eager.data().finally(() => eager.dispose());
  const { y } = await session.run({ x });
  const largest = expected.reduce((most, value) => Math.max(most, Math.abs(value)), 1);
  // One step of float16 is the coarsest rounding here.
  expect(largestGap(y.data, expected)).toBeLessThanOrEqual(largest * 2 ** -10);
}

const sameBytes = (a, b) => a.length === b.length && a.every((byte, i) => byte === b[i]);

describe.each([
  ["traced", (program) => program],
  ["loaded", reloaded],
])("of a %s program", (_, open) => {
  test.each(Object.entries(products))("%s weights are held once", async (_, product) => {
    const [make, apply] = product;
    const program = await open(traced(make, apply, floats("n", K)));
    const [file, stored] = [await program.save(), ow.memory().cpuBytes];
    const [session, other] = [await program.compile(), await program.compile()];
    for (const rows of [1, 3, 5, 30]) await expectEager(session, product, [rows, K]);
    const { weightBytes } = session.explain();
    for (const rows of [1, 2]) await expectEager(other, product, [rows, K]);
    expect(other.explain().weightBytes).toBe(weightBytes);
    expect(weightBytes / stored).toBeLessThan(1.1);
    session.dispose();
    expect(ow.memory().cpuBytes - weightBytes).toBeLessThan(4 * 4 * K);
    other.dispose();
    expect(sameBytes(await program.save(), file)).toBe(true);
    program.dispose();
  });
});

const filter = (shape) => () => [waves(shape), waves([shape[0]], 1), waves([shape[0]], 2)];
const normalized = (options) => (x, w, mean, spread) =>
  ow.batchNormalization(ow.conv2d(x, w, options), mean, ow.add(ow.abs(spread), 1), {
    axis: options.inputLayout ? 3 : 1,
  });
const padding = [1, 1, 1, 1];

test.each([
  ["row-major", [160, 128, 1, 1], [1, 128, 5, 5], {}, 1.1],
  ["as panels", [140, 64, 3, 3], [1, 7, 7, 128], { inputLayout: "nhwc", groups: 2, padding }, 1.1],
  ["for Winograd's method", [160, 32, 3, 3], [1, 32, 6, 6], { padding }, 2.9],
])("a filter that is read %s is held once", async (_, weights, image, options, most) => {
  const convolution = [filter(weights), normalized(options)];
  const program = await reloaded(traced(...convolution, floats(...image)));
  const [file, stored] = [await program.save(), ow.memory().cpuBytes];
  const session = await program.compile();
  await expectEager(session, convolution, image);
  expect(session.explain().weightBytes / stored).toBeLessThan(most);
  expect(sameBytes(await program.save(), file)).toBe(true);
  session.dispose();
  program.dispose();
});

test("a row's result does not depend on the rows beside it", async () => {
  const session = await compiled(traced(...products.float32, floats("n", K)));
  const firstRow = async (rows) => (await session.run({ x: wave(rows * K) })).y.data.slice(0, N);
  expect(await firstRow(1)).toEqual(await firstRow(30));
  session.dispose();
});

test("compiles that overlap, or are aborted at any point, leave one whole copy", async () => {
  const wide = [() => [waves([K, 1500])], products.float32[1]];
  const program = await reloaded(traced(...wide, floats(2, K)));
  const stored = ow.memory().cpuBytes;
  for (const last of [1, 2, 3]) {
    const [controller, phases] = [new AbortController(), []];
    const onProgress = ({ phase }) =>
      phase === "pack" && phases.push(phase) === last && controller.abort();
    const compiling = program.compile({ signal: controller.signal, onProgress });
    await expect(compiling).rejects.toEqual(errorWith("aborted"));
    expect(ow.memory().cpuBytes).toBe(stored);
  }
  // A report that takes this long is followed by a pause, in which the other compile goes on.
  const onProgress = ({ phase }) => {
    for (const end = performance.now() + 26; phase === "pack" && performance.now() < end; );
  };
  const sessions = await Promise.all([0, 1].map(() => program.compile({ onProgress })));
  program.dispose();
  expect(ow.memory().cpuBytes / stored).toBeLessThan(1.01);
  for (const session of sessions) {
    await expectEager(session, wide, [2, K]);
    session.dispose();
  }
});

describe.runIf(devices.includes("webgpu"))("on webgpu", () => {
  const device = "webgpu";

  test("sessions share their uploads, and the CPU's copy goes with the program", async () => {
    const program = await reloaded(traced(...products.float32, floats(1, K)));
    const sessions = [await program.compile({ device }), await program.compile({ device })];
    expect(ow.memory()).toMatchObject({ cpuBytes: 4 * K * N, gpuBytes: 4 * K * N });
    program.dispose();
    expect(ow.memory()).toMatchObject({ cpuBytes: 0, gpuBytes: 4 * K * N });
    for (const session of sessions) {
      await expectEager(session, products.float32, [1, K]);
      expect(session.explain().weightBytes).toBe(4 * K * N);
      session.dispose();
    }
  });

  test("a weight that the CPU has packed is uploaded", async () => {
    const product = products.float16;
    const program = await reloaded(traced(...product, floats(1, K)));
    (await program.compile()).dispose();
    const session = await compiled(program, device);
    await expectEager(session, product, [1, K]);
    session.dispose();
  });

  test("a later plan that must look at an uploaded weight has it read back", async () => {
    // One element is written into the expression that reads it, and more are read from a buffer.
    const apply = (x, w) => ow.add(x, ow.slice(w, [0], [x.shape[0]]));
    const sum = [() => [waves([2 ** 18], 1)], apply];
    const session = await compiled(await reloaded(traced(...sum, floats("n"))), device);
    await expectEager(session, sum, [8]);
    expect(ow.memory().cpuBytes).toBeLessThan(2 ** 10);
    await expectEager(session, sum, [1]);
    expect(ow.memory().cpuBytes).toBeGreaterThanOrEqual(2 ** 20);
    session.dispose();
  });
});
