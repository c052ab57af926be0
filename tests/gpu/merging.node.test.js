// A session that keeps running merges its small dispatches, and merging never changes a value.

import * as ow from "opweave";
import { describe, expect, onTestFinished, test } from "vitest";
import { compiled, floats, wave, waves } from "../programs/helpers.js";
import { errorWith } from "../setup.js";
import { intercept, restart } from "./adapters.js";

const device = "webgpu";
const RUNS_TO_MERGE = 16;

/** Gives `counted(work)`, for the number of dispatches and the result, and `merge(work)`. */
function watchDevice() {
  const gpu = ow.gpuDevice();
  const [createEncoder, compile] = [gpu.createCommandEncoder, gpu.createComputePipelineAsync];
  const [passes, compiling] = [[], []];
  const replace = (owner, name, value) => Object.defineProperty(owner, name, { value });
  replace(gpu, "createCommandEncoder", () => {
    const encoder = createEncoder.call(gpu);
    const begin = encoder.beginComputePass.bind(encoder);
    return replace(encoder, "beginComputePass", (descriptor) => {
      const pass = begin(descriptor);
      passes.push(intercept(pass, "dispatchWorkgroups"));
      return pass;
    });
  });
  replace(gpu, "createComputePipelineAsync", (descriptor) => {
    if (descriptor.label !== "merged") return compile.call(gpu, descriptor);
    compiling.push(compile.call(gpu, descriptor));
    return compiling.at(-1);
  });
  async function counted(work) {
    passes.length = 0;
    const result = await work();
    return [passes.flat().length, result];
  }
  /** Gives whether each new shader compiled. */
  async function merge(work) {
    for (let run = 0; run < RUNS_TO_MERGE; run++) await work();
    const outcomes = await Promise.allSettled(compiling.splice(0));
    await new Promise((resolve) => setTimeout(resolve));
    return outcomes.map(({ status }) => status === "fulfilled");
  }
  return { counted, merge };
}

/** Checks that merging takes a run from `before` dispatches to `after`, with the same results. */
async function checkMerging(inputs, body, [before, after]) {
  const session = await compiled(ow.trace(inputs, body), device);
  onTestFinished(() => session.dispose());
  const { counted, merge } = watchDevice();
  const feeds = (turn) =>
    Object.entries(inputs).map(([name, { shape }]) => [
      name,
      wave(shape[0] * shape[1], turn + name.length),
    ]);
  const run = (turn) => session.run(Object.fromEntries(feeds(turn)));
  const [count, expected] = await counted(() => run(0));
  // Other values come between, so that stale buffers cannot pass for results.
  const outcomes = await merge(() => run(1));
  expect([count, await counted(() => run(0))]).toEqual([before, [after, expected]]);
  return outcomes;
}

describe("at the default limits", () => {
  const start = () => restart({ requiredLimits: {} });

  test("a short result reaches a wider kernel, as other types too, and is still stored", async () => {
    await start();
    const body = ({ x, table }) => {
      const halves = ow.cast(ow.softmax(x, 1), "float16");
      return { halves, y: ow.mul(table, ow.cast(ow.reverse(halves), "float32")) };
    };
    await checkMerging({ x: floats(1, 64), table: floats(50, 64) }, body, [2, 1]);
  });

  test("independent kernels run side by side, but not one that needs a wide result", async () => {
    await start();
    const body = ({ a, bb }) => {
      const [first, second] = [ow.neg(a), ow.abs(bb)];
      return { first, second, third: ow.neg(ow.reverse(first)) };
    };
    await checkMerging({ a: floats(50, 64), bb: floats(70, 63) }, body, [3, 2]);
  });

  test("two products share workgroup memory, which has room for only one", async () => {
    await start();
    const body = ({ x }) => {
      const [query, key] = [1, 2].map((phase) => ow.matmul(x, waves([200, 64], phase)));
      return { query: ow.mul(query, 0.125), key };
    };
    await checkMerging({ x: floats(20, 200) }, body, [2, 1]);
  });

  test("a merged shader that WebGPU refuses costs nothing", async () => {
    await start();
    const spoiled = (module) => (module.label === "merged" ? { code: "nonsense" } : module);
    intercept(ow.gpuDevice(), "createShaderModule", spoiled);
    const body = ({ a, bb }) => ({ first: ow.neg(a), second: ow.abs(bb) });
    const inputs = { a: floats(2, 4), bb: floats(2, 3) };
    expect(await checkMerging(inputs, body, [2, 2])).toEqual([false]);
    await ow.synchronize();
  });

  test("a merged gather still reports its index", async () => {
    await start();
    const program = ow.trace({ at: { dtype: "int32", shape: [2] } }, ({ at }) => ({
      y: ow.softmax(ow.gather(ow.tensor([0, 1]), at), 0),
    }));
    const session = await compiled(program, device);
    onTestFinished(() => session.dispose());
    const { counted, merge } = watchDevice();
    const run = (last) => session.run({ at: Int32Array.of(0, last) });
    await merge(() => run(1));
    const [count, error] = await counted(() => run(2).catch((error) => error));
    expect([count, error]).toEqual([1, errorWith("index-out-of-range")]);
  });
});

test("a gated product is one dispatch with its norm", async () => {
  await restart();
  const options = { blockSize: 16 };
  const [gate, up] = [1, 2].map((phase) => ow.quantizeBlocks(waves([64, 520], phase), options));
  const product = (x, { weights, scales }) => ow.matmulQuantized(x, weights, scales, options);
  const body = ({ x }) => {
    const normed = ow.l2Normalize(x, { axis: 1 });
    return { y: ow.mul(ow.sigmoid(product(normed, gate)), product(normed, up)) };
  };
  await checkMerging({ x: floats(1, 64) }, body, [3, 1]);
});
