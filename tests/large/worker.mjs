// One process of run.mjs. It runs each case that it is sent on every device, and on the CPU both on
// the plain build and on the one with relaxed SIMD and threads.

import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { init } from "opweave";
import { largeChecks } from "../checks.js";
import { checkEqual } from "../framework/check.js";
import { platformGpu } from "../framework/gpu.js";
import { RUNNERS, runnersOf } from "../framework/runners.js";

/** An odd count, so that few sizes divide evenly. */
const THREADS = 3;

const { settings, copy, dawn } = JSON.parse(process.argv[2]);
const gpu = settings.devices.includes("webgpu") && (await platformGpu(dawn));
const capabilities = await init({ gpu, relaxedSimd: false });
const runsOn = gpu ? [`GPU: ${capabilities.gpu.name} [${capabilities.gpu.features}]`] : [];
const runners = [...RUNNERS];

if (settings.devices.includes("cpu")) {
  const threaded = await import(pathToFileURL(join(copy, "node.js")));
  const { notes } = await threaded.init({ threads: THREADS });
  checkEqual(notes, [], "what the threaded build lacks");
  const own = runnersOf(threaded).filter(({ device }) => device === "cpu");
  runners.push(...own.map((runner) => ({ ...runner, name: `${runner.name} on threads` })));
  runsOn.push(`CPU: plain SIMD on one thread, and relaxed SIMD on ${THREADS}`);
}

const checks = largeChecks(settings, runners);
process.on("message", async ({ index }) => {
  if (index === undefined) process.exit(0);
  const began = performance.now();
  const error = await checks[index].run().catch((cause) => String(cause?.message ?? cause));
  process.send({ error, seconds: (performance.now() - began) / 1000 });
});
process.send({ runsOn: runsOn.join("\n") });
