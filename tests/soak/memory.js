// Memory that is forgotten, filled, or too short for the work at hand.

import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { add, init, memory, ones, reduceSum, reshape, scope, trace, zeros } from "opweave";
import { checkEqual, checkRefused, checkResult } from "../framework/check.js";
import { findAll, Host } from "../framework/host.js";
import { RUNNERS } from "../framework/runners.js";
import { identical } from "../framework/tolerances.js";
import { OPERATORS } from "../operators/index.js";
import { isUnsolvable } from "../operators/linear-algebra.js";
import { callOn } from "./calls.js";
import { chance, drawCall } from "./draw.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

/** `memory()` without the GPU's pool, which comes and goes with time. */
export function inUse() {
  const { tensors, cpuBytes, gpuBytes } = memory();
  return { tensors, cpuBytes, gpuBytes };
}

async function withCap(bytes, work) {
  await init({ maxMemory: memory().cpuBytes + bytes });
  return work().finally(() => init({ maxMemory: Infinity }));
}

/** A call that may run out of memory at any of its allocations gives the same, or says so. */
export async function soakScarceMemory(index, data) {
  const definition = OPERATORS[index % OPERATORS.length];
  const { name } = definition;
  const args = drawCall(definition, data);
  const roomy = await callOn("cpu", name, args).catch((error) => error);
  // The random calls check that these refusals of data are right.
  if (/^(index-out-of-range|limit-exceeded)$/.test(roomy.code) || isUnsolvable(roomy))
    return "refused";
  const needed = findAll([args, roomy], Host).reduce((n, host) => n + host.encode().byteLength, 0);
  const traced = async () => {
    const results = RUNNERS.find((runner) => runner.name === "program cpu").results(name, args);
    return (await results.next().finally(() => results.return())).value[1];
  };
  const work = chance(data, 0.5) ? () => callOn("cpu", name, args) : traced;
  const expected = await work();
  try {
    const actual = await withCap(Math.round(needed * data.number(0.3, 2.5)), work);
    checkResult(actual, expected, identical, "cpu", name);
    return "fitted";
  } catch (error) {
    if (error.code !== "out-of-memory") throw error;
    checkResult(await work(), expected, identical, "cpu", `${name}, after out-of-memory`);
    return "out of memory, then ran";
  }
}

export function soakFullMemory(_, data) {
  const cap = 2 ** 24;
  return withCap(cap, async () => {
    const held = [];
    for (let round = 0; round < 20; round++) {
      await checkRefused(() => {
        for (;;) held.push(zeros([data.integer(1, 2 ** 16)]));
      }, "out-of-memory");
      const free = cap - memory().cpuBytes;
      if (free < 0 || free > 2 ** 19) throw new Error(`refused with ${free} bytes free`);
      for (const each of held.splice(data.integer(0, held.length - 40), 40)) each.dispose();
      const [sum] = scope(() => reduceSum(add(ones([1000]), 1)).dataSync());
      checkEqual(sum, 2000, "a sum after out-of-memory");
    }
    for (const each of held) each.dispose();
    return "filled 20 times";
  });
}

async function forget(device) {
  for (let i = 0; i < 500; i++) reshape(add(ones([64], { device }), i), [8, 8]);
  const weights = ones([64]);
  const spec = { dtype: "float32", shape: [64] };
  const program = trace({ x: spec }, ({ x }) => ({ y: add(x, weights) }));
  await (await program.compile({ device })).runTensors({ x: new Float32Array(64) });
}

export async function soakCollector(_, __, devices) {
  const before = JSON.stringify(inUse());
  for (const device of devices) await forget(device);
  if (memory().tensors === 0) throw new Error("nothing was forgotten");
  for (let turn = 0; turn < 100 && JSON.stringify(inUse()) !== before; turn++) {
    await setImmediate();
    collectGarbage();
  }
  return "collected";
}
