// `npm test -- [--quick] [step...]`: sets up, builds, and runs every check, or the named ones.
// A failed step does not stop the others. `--quick` tests the quick builds instead of the release.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { parseArgs } from "node:util";
import { softwareGpuEnv } from "./lib/chromium.mjs";
import { ALL_BUILDS, buildPackage } from "./lib/package.mjs";
import { commandLine, main, root, StepError } from "./lib/shell.mjs";
import { ensureRustTestTools, WASM_TARGET } from "./lib/toolchain.mjs";

const clippy = (/** @type {string} */ target) =>
  `cargo clippy --locked --all-targets ${target} -- -D warnings`;
const nodeTest = (/** @type {string[]} */ ...names) =>
  `node --test --test-reporter=spec ${names.map((name) => `tests/package/${name}.js`).join(" ")}`;

/**
 * A step is given the software GPU, unless it has `realGpu`.
 * @typedef {{ commands: string[], env?: object, onRequest?: boolean, realGpu?: boolean }} Step
 */

/** @type {Record<string, Step>} */
const STEPS = {
  rustfmt: { commands: ["cargo fmt --check"] },
  clippy: {
    commands: [
      clippy(""),
      clippy(`--all-features --target ${WASM_TARGET}`),
      `cargo clippy --locked --no-default-features --target ${WASM_TARGET} -- -D warnings`,
    ],
  },
  biome: { commands: ["biome check --error-on-warnings"] },
  types: { commands: ["tsc -p pkg-template --noEmit", "tsc -p .", "tsc -p www", "tsc -p bench"] },
  generated: { commands: ["node scripts/generate.mjs --check"] },
  native: { commands: ["cargo test --locked"] },
  wasm: {
    commands: ["wasm-pack test --headless --chrome --mode no-install --test web"],
    env: { WASM_BINDGEN_TEST_TIMEOUT: "300" },
  },
  node: { commands: ["vitest run --project node"] },
  chromium: { commands: ["vitest run --project chromium"] },
  package: {
    commands: [
      nodeTest("example", "scripts", "tarball", "environments", "threads", "lite", "stand-in"),
    ],
  },
  engines: { commands: ["node --test --test-reporter=spec tests/engines/run.js"] },
  demo: { commands: [nodeTest("demo")] },
  samples: { commands: ["node --test --test-reporter=spec tests/docs/samples.js"] },
  webnn: { commands: ["node --test --test-reporter=spec tests/webnn/client/tiny.js"] },
  soak: { commands: ["node tests/soak/run.mjs --calls 3200 --programs 80 --gpu-every 16"] },
  size: { commands: [nodeTest("size")] },
  onnx: { commands: ["node tests/onnx/conformance.mjs --device cpu"] },
  differential: { commands: ["node tests/onnx/differential/run.mjs --count 12"] },
  "onnx-gpu": { commands: ["node tests/onnx/conformance.mjs --device webgpu"], onRequest: true },
  large: { commands: ["node tests/large/run.mjs"], onRequest: true, realGpu: true },
  models: {
    commands: ["node tests/models/run.mjs", "node tests/models/domains/run.mjs"],
    onRequest: true,
  },
  "demo-models": {
    commands: [nodeTest("demo-models")],
    env: { OPWEAVE_TIER: "large" },
    onRequest: true,
  },
  "whole-webnn": {
    commands: [
      "node tests/webnn/run.mjs",
      "node --test --test-reporter=spec tests/webnn/client/models.js",
    ],
    onRequest: true,
  },
  signals: { commands: ["node tests/signal/run.mjs"], onRequest: true },
  "whole-soak": { commands: ["node tests/soak/run.mjs"], onRequest: true },
  "whole-differential": { commands: ["node tests/onnx/differential/run.mjs"], onRequest: true },
  arm: { commands: ["node --test --test-reporter=spec tests/engines/arm.js"], onRequest: true },
  examples: { commands: [nodeTest("example-models")], onRequest: true },
  next: { commands: [nodeTest("next")], onRequest: true },
  git: { commands: [nodeTest("git-install")], onRequest: true },
};

const THIRD_LANE =
  /^(rustfmt|clippy|biome|types|generated|native|wasm|engines|soak|onnx|differential)$/;

/**
 * @param {[string, Step][]} steps
 * @param {boolean} held whether each command's output waits until it has ended
 */
async function runSteps(steps, held) {
  const results = [];
  for (const [name, { commands, env, realGpu }] of steps) {
    const start = performance.now();
    let passed = true;
    for (const command of commands) {
      const [program = "", ...args] = command.split(/ +/);
      const printed = [`\n== ${name}: ${command}\n`];
      if (!held) process.stdout.write(printed.splice(0).join(""));
      const child = spawn(...commandLine(program, args), {
        cwd: root,
        env: { ...process.env, ...(!realGpu && softwareGpuEnv()), ...env },
        stdio: held ? "pipe" : "inherit",
      });
      for (const stream of [child.stdout, child.stderr]) {
        stream?.setEncoding("utf8").on("data", (text) => printed.push(text));
      }
      const [status] = await once(child, "close").catch((error) => [printed.push(`${error}\n`)]);
      process.stdout.write(printed.join(""));
      passed &&= status === 0;
    }
    results.push({ name, passed, seconds: (performance.now() - start) / 1000 });
  }
  return results;
}

await main(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { quick: { type: "boolean" } },
  });
  const unknown = positionals.find((name) => !Object.hasOwn(STEPS, name));
  if (unknown) {
    throw new StepError(`No step "${unknown}". The steps: ${Object.keys(STEPS).join(", ")}.`);
  }
  const chosen = Object.entries(STEPS).filter(([name, { onRequest }]) =>
    positionals.length > 0 ? positionals.includes(name) : !onRequest,
  );

  const tools = ["scripts/test-tools.mjs", ...chosen.map(([name]) => name)];
  const installing = once(spawn(process.execPath, tools, { cwd: root, stdio: "inherit" }), "close");
  await buildPackage({ quick: values.quick, builds: ALL_BUILDS });
  ensureRustTestTools();
  if ((await installing)[0] !== 0) throw new StepError("The tests' tools are not installed.");

  // Most steps keep only one core busy, so three lanes of them run side by side. Those that drive
  // pages come last in the first lane, by when the machine is quieter.
  const laneOf = (/** @type {[string, Step]} */ [name]) =>
    name === "chromium" ? 1 : THIRD_LANE.test(name) ? 2 : 0;
  const lanes = [0, 1, 2]
    .map((lane) => chosen.filter((step) => laneOf(step) === lane))
    .filter((steps) => steps.length > 0);
  const results = (await Promise.all(lanes.map((steps, i) => runSteps(steps, i > 0)))).flat();

  console.log();
  for (const { name, passed, seconds } of results) {
    console.log(`${passed ? "ok    " : "FAILED"} ${name.padEnd(10)} ${seconds.toFixed(0)} s`);
  }
  const failed = results.filter(({ passed }) => !passed).map(({ name }) => name);
  if (failed.length > 0) throw new StepError(`To repeat: npm test -- ${failed.join(" ")}`);
});
