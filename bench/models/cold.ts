// In a process of its own: the time from `import` to a model's first result, and the wasm memory
// that `loadOnnx` adds. Prints one number.

import { statSync } from "node:fs";
import { watchWasmMemory } from "../harness/wasm-memory.ts";
import { importEntry } from "../libraries/package.ts";
import { forests, models } from "./catalogue.ts";
import { opweave, ort, type Task } from "./contestants.ts";

const [what, name, device, root] = process.argv.slice(2);
const [model] = [...models, ...forests].filter((each) => each.name === name);
const task: Task = { path: await model.path(), feeds: model.feeds(1), threads: 1 };

if (what === "memory") {
  const wasmBytes = watchWasmMemory();
  await (await importEntry("opweave", root)).init();
  await (await importEntry("opweave/onnx", root)).loadOnnx(task.path);
  console.log(wasmBytes() / statSync(task.path).size);
} else {
  const dawn = device === "webgpu" && (await (await import("../harness/dawn.ts")).openGpu());
  if (dawn) task.gpu = dawn.gpu;
  const start = performance.now();
  await (await (what === "ort" ? ort(task) : opweave(task, root))).run();
  console.log(performance.now() - start);
}
process.exit();
