// `npm run test:large`: the operators' large cases, shared out between processes as they fall idle.
// The variables of framework/settings.js select cases. Without OPWEAVE_DEVICE, WebGPU runs only on a
// real GPU.
//
//   node tests/large/run.mjs [--processes N] [--dawn FLAG]...

import { fork } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { softwareGpuEnv } from "../../scripts/lib/chromium.mjs";
import { root } from "../../scripts/lib/shell.mjs";
import { ensureNode } from "../../scripts/lib/toolchain.mjs";
import { largeChecks } from "../checks.js";
import { platformGpu } from "../framework/gpu.js";
import { readSettings } from "../framework/settings.js";

const BYTES_PER_PROCESS = 3e9;
const GPU_LEFT_OUT = `WebGPU was LEFT OUT, since this machine has no real GPU and a software one is very slow.
To run it all the same: OPWEAVE_DEVICE=webgpu npm run test:large`;

const { values } = parseArgs({
  options: { processes: { type: "string" }, dawn: { type: "string", multiple: true } },
});
const processes = Number(
  values.processes ?? Math.min(availableParallelism(), Math.ceil(totalmem() / BYTES_PER_PROCESS)),
);
if (!Number.isInteger(processes) || processes < 1) throw new Error("--processes must be 1 or more");

const settings = readSettings(process.env);
const gpu = settings.devices.includes("webgpu") && (await platformGpu(values.dawn));
const adapter = gpu && (await gpu.requestAdapter());
const hasRealGpu = Boolean(adapter) && !adapter.info.isFallbackAdapter;
const leavesGpuOut = !hasRealGpu && !process.env.OPWEAVE_DEVICE;
if (leavesGpuOut) settings.devices = ["cpu"];

const names = largeChecks(settings).map(({ name }) => name);
const waiting = [...names.keys()];
const failures = [];
let passed = 0;
let described = false;

/** Gives one process cases until none is left. If it dies, its case fails and another takes over. */
async function work(copy) {
  const child = fork(
    new URL("worker.mjs", import.meta.url),
    [JSON.stringify({ settings, copy, dawn: values.dawn })],
    {
      // Older versions lack relaxed SIMD.
      execPath: ensureNode(24),
      env: { ...process.env, ...(!hasRealGpu && softwareGpuEnv()) },
    },
  );
  let current;
  const report = ({ error, seconds }) => {
    if (error === undefined) passed++;
    else failures.push(`FAIL ${names[current]}\n     ${error}`);
    console.log(
      error === undefined ? `ok   ${names[current]} ${seconds.toFixed(1)} s` : failures.at(-1),
    );
  };
  child.on("message", (message) => {
    if (current !== undefined) report(message);
    else if (!described) console.log(message.runsOn);
    described = true;
    current = waiting.shift();
    child.send({ index: current });
  });
  const [status, signal] = await once(child, "close");
  if (current === undefined) return;
  report({ error: `its process ended with ${signal ?? `status ${status}`}` });
  await work(copy);
}

// A copy of the package can start another build in the same process.
const copy = mkdtempSync(join(tmpdir(), "opweave-large-"));
process.on("exit", () => rmSync(copy, { recursive: true }));
process.on("SIGINT", () => process.exit(130));
cpSync(join(root, "pkg"), copy, { recursive: true });
writeFileSync(join(copy, "package.json"), '{ "type": "module" }');
await Promise.all(names.slice(0, processes).map(() => work(copy)));

const seconds = (performance.now() / 1000).toFixed(0);
console.log(["", ...failures].join("\n"));
console.log(
  `${passed} of ${names.length} passed on ${settings.devices.join(" and ")}, in ${seconds} s`,
);
if (leavesGpuOut) console.log(GPU_LEFT_OUT);
process.exit(passed > 0 && passed === names.length ? 0 : 1);
