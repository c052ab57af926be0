// Runs the operator cases, the traps and the accuracy sweeps with Node alone, on whatever GPU Dawn
// finds. The variables of framework/settings.js select cases.
//
//   node tests/run.mjs [operators] [traps] [ranges] [accuracy] [tiles] [--dawn FLAG]...
//                      [--default-limits] [--no-features] [--shard 3/16]

import { parseArgs } from "node:util";
import { init } from "opweave";
import { SWEEPS } from "./accuracy.js";
import { deviceChecks, largeChecks, operatorChecks } from "./checks.js";
import { platformGpu, restricted } from "./framework/gpu.js";
import { readSettings } from "./framework/settings.js";
import { checkProduct, LARGE_PRODUCTS } from "./gpu/tiles.js";
import { RANGES } from "./ranges.js";
import { TRAPS } from "./traps.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    dawn: { type: "string", multiple: true },
    "default-limits": { type: "boolean" },
    "no-features": { type: "boolean" },
    shard: { type: "string", default: "1/1" },
  },
});
const settings = readSettings(process.env);
const suites = {
  operators: () => (settings.tier === "large" ? largeChecks : operatorChecks)(settings),
  traps: () => deviceChecks(settings, TRAPS),
  ranges: () => deviceChecks(settings, RANGES),
  accuracy: () => deviceChecks(settings, SWEEPS),
  tiles: () => Object.keys(LARGE_PRODUCTS).map((name) => ({ name, run: () => checkProduct(name) })),
};
const all = (positionals.length ? positionals : ["operators"]).flatMap((name) => {
  if (!Object.hasOwn(suites, name))
    throw new Error(`No suite "${name}": try ${Object.keys(suites).join(", ")}`);
  return suites[name]();
});
const [shard, shards] = values.shard.split("/").map(Number);
const checks = all.filter((_, i) => i % shards === shard - 1);
if (!all.length) {
  console.error(
    `Nothing matches ${settings.operators}. OPWEAVE_OP takes JavaScript's names, such as ` +
      "leakyRelu, of operators that have cases in tests/operators/.",
  );
}

const gpu = settings.devices.includes("webgpu") && (await platformGpu(values.dawn));
const changes = {
  ...(values["default-limits"] && { requiredLimits: {} }),
  ...(values["no-features"] && { requiredFeatures: [] }),
};
const capabilities = await init({ gpu: gpu && restricted(gpu, changes) });
if (gpu) console.log(`GPU: ${capabilities.gpu.name} [${capabilities.gpu.features}]`);

let failed = 0;
for (const { name, run } of checks) {
  const began = performance.now();
  try {
    const note = await run();
    console.log(
      `ok   ${name} ${(performance.now() - began).toFixed(0)} ms${note ? `: ${note}` : ""}`,
    );
  } catch (error) {
    console.log(`FAIL ${name}: ${error.message}`);
    failed++;
  }
}
console.log(`${checks.length - failed} of ${checks.length} passed`);
process.exit(failed || !checks.length ? 1 : 0);
