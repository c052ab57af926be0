// A worker's life: make an instance of the wasm over the shared memory, then take chunks for ever.

import {
  FAULT_LENGTH,
  finishChunk,
  liftStackLimits,
  spin,
  type ThreadExports,
  takeChunks,
  Word,
  type WorkerSetup,
} from "./control.js";

/** A function that calls no other may use this much stack without moving the stack pointer. */
const RED_ZONE_BYTES = 128;

function refuse(): never {
  throw new Error("a kernel called JavaScript");
}

/** A worker needs none of wasm-bindgen's glue, as it handles no JavaScript values. */
function instantiate({ module, memory, stackBytes }: WorkerSetup): ThreadExports {
  const imports: WebAssembly.Imports = {};
  for (const { module: from, name, kind } of WebAssembly.Module.imports(module)) {
    const stub = name === "__wbindgen_init_externref_table" ? () => {} : refuse;
    imports[from] = { ...imports[from], [name]: kind === "memory" ? memory : stub };
  }
  const wasm = new WebAssembly.Instance(module, imports).exports as unknown as ThreadExports;
  liftStackLimits(wasm);
  wasm.__wbindgen_start(stackBytes);
  const stack: number = wasm.__stack_alloc.value;
  wasm.__set_stack_limits(stack + stackBytes, stack + RED_ZONE_BYTES);
  return wasm;
}

function report(words: Int32Array, fault: unknown): void {
  const text = String(fault).slice(0, FAULT_LENGTH);
  if (Atomics.compareExchange(words, Word.fault, 0, text.length || 1) !== 0) return;
  for (let i = 0; i < text.length; i++) words[Word.fault + 1 + i] = text.charCodeAt(i);
}

/** Returns when there may be chunks to take, or fewer threads in use. */
function awaitWork(words: Int32Array, workedMs: number): void {
  for (;;) {
    const left = Atomics.load(words, Word.untaken);
    if (left > 0) return;
    if (!spin(words, Word.untaken, left, workedMs))
      return void Atomics.wait(words, Word.untaken, left);
  }
}

/** Returns only after a trap, which it reports to the caller. */
export function serve(setup: WorkerSetup, ready: () => void): void {
  const { words, thread } = setup;
  const wasm = instantiate(setup);
  ready();
  try {
    for (;;) {
      const inUse = Atomics.load(words, Word.inUse);
      if (thread >= inUse) Atomics.wait(words, Word.inUse, inUse);
      else {
        const start = performance.now();
        takeChunks(words, wasm, thread);
        awaitWork(words, performance.now() - start);
      }
    }
  } catch (fault) {
    report(words, fault);
    finishChunk(words);
  }
}
