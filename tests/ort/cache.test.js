// Outputs that are fed back, changed or forgotten.

import { memory } from "opweave";
import { InferenceSession } from "opweave/ort";
import { afterEach, describe, expect, test, vi } from "vitest";
import { Tensor as Value } from "../../pkg/tensor.js";
import { devices } from "../setup.js";
import { appender, HEADS, isSame, positions } from "./models.js";

const WIDTH = 256;
const MIB = 2 ** 20;
const PLACES = [
  ["cpu", "cpu"],
  ["webgpu", "gpu-buffer"],
  ["webgpu", "cpu"],
].filter(([device]) => devices.includes(device));

// The budget is shared, so an output that one test left behind would be spilled and read in the next.
const [sessions, outputs] = [new Set(), []];
afterEach(async () => {
  vi.restoreAllMocks();
  for (const output of outputs.splice(0)) output.dispose();
  for (const session of sessions) await release(session);
  expect(memory()).toMatchObject({ tensors: 0, cpuBytes: 0, gpuBytes: 0 });
});

async function open(width, options) {
  const session = await InferenceSession.create(appender(width), options);
  sessions.add(session);
  return session;
}

function release(session) {
  sessions.delete(session);
  return session.release();
}

async function append(session, past, next) {
  const { present } = await session.run({ past, next });
  outputs.push(present);
  return present;
}

describe.each(PLACES)("on %s, with outputs in %s", (device, location) => {
  const options = { executionProviders: [device], preferredOutputLocation: location };
  // The GPU's results must be read at once if the caller is to have them on the CPU.
  const isReadAtOnce = device !== "cpu" && location === "cpu";
  const bytesInUse = () => memory()[device === "cpu" ? "cpuBytes" : "gpuBytes"];
  const holds = async (cache, length, width = WIDTH) =>
    isSame(await cache.getData(), positions(0, length, width).data);

  /** Gives the cache after each step, none of them read or disposed. */
  async function generate(session, prompt, steps, width = WIDTH) {
    const caches = [positions(0, 0, width)];
    for (let end = prompt; end <= prompt + steps; end++) {
      const past = caches.at(-1);
      const next = positions(past.dims[1], end, width);
      caches.push(await append(session, past, next));
    }
    return caches.slice(1);
  }

  test("a cache that is fed back unread grows in place", async () => {
    const session = await open(WIDTH, options);
    const reads = ["data", "dataSync"].map((name) => vi.spyOn(Value.prototype, name));
    const before = bytesInUse();
    const caches = await generate(session, 70, 40);
    expect(bytesInUse() - before).toBeLessThan(2 * caches.at(-1).size * 4);
    if (!isReadAtOnce) for (const read of reads) expect(read).not.toBeCalled();
    expect(caches[0].location).toBe(location);
    expect([await holds(caches[3], 73), await holds(caches[40], 110)]).toEqual([true, true]);
    for (const cache of caches) cache.dispose();
    await release(session);
    expect(bytesInUse()).toBeLessThanOrEqual(before);
    await expect(caches[5].getData()).rejects.toThrow(/disposed/);
  });

  test("a cache that the caller changed is honoured, and leaves the others alone", async () => {
    const session = await open(WIDTH, options);
    const [older, past] = await generate(session, 8, 1);
    (await past.getData())[0] = -1;
    const present = await append(session, past, positions(9, 10, WIDTH));
    await release(session);
    expect([(await present.getData())[0], await holds(older, 8)]).toEqual([-1, true]);
  });

  test("a cache whose dims were written has that shape", async () => {
    const [past] = await generate(await open(WIDTH, options), 8, 0);
    const session = await open(2 * WIDTH, options);
    past.dims = [HEADS, 4, 2 * WIDTH];
    const present = await append(session, past, positions(0, 0, 2 * WIDTH));
    expect([present.dims, await holds(present, 8)]).toEqual([past.dims, true]);
  });

  test("a cache can go on in a session on the CPU", async () => {
    const [past] = await generate(await open(WIDTH, options), 8, 0);
    const session = await open(WIDTH);
    const present = await append(session, past, positions(8, 9, WIDTH));
    expect(await holds(present, 9)).toBe(true);
  });

  test("outputs that are never disposed stay within the budget, and keep their values", async () => {
    const session = await open(WIDTH, options);
    const before = bytesInUse();
    const caches = await generate(session, 8, 20);
    const read = vi.spyOn(Value.prototype, "data");
    // Each of these takes 24 MiB.
    const [past, next, forgotten] = [positions(0, 0, WIDTH), positions(0, 6144, WIDTH), []];
    for (let run = 0; run < 9; run++) forgotten.push(await append(session, past, next));
    expect(bytesInUse() - before).toBeLessThanOrEqual((128 + 2 * 24) * MIB);
    // All of those caches share one storage, which is read once.
    expect(read.mock.contexts.filter(({ shape }) => shape[1] >= 11 && shape[1] <= 28)).toHaveLength(
      isReadAtOnce ? 0 : 1,
    );
    expect([await holds(caches[1], 9), await holds(forgotten[0], 6144)]).toEqual([true, true]);
    if (location !== "cpu") expect(caches[5].gpuBuffer.size).toBe(caches[5].size * 4);
    for (const past of caches.slice(5, 7)) {
      const end = past.dims[1] + 1;
      const present = await append(session, past, positions(end - 1, end, WIDTH));
      expect(await holds(present, end)).toBe(true);
    }
  });
});
