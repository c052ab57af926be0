// The calling thread's side of the pool: it starts the workers, posts work, and takes its part.

import { platform, type Thread } from "../platform.js";
import { finishChunk, spin, type ThreadExports, takeChunks, WORDS, Word } from "./control.js";

/** In pages of 64 KiB: enough for the module's stack and data. */
const INITIAL_PAGES = 48;
/** A shared memory reserves its maximum at once, and some systems, such as iOS, refuse 4 GiB. */
const MAXIMUM_PAGES = [65536, 32768, 16384, 8192, 4096];

/** As large as the caller's, so that whatever fits there fits a worker. */
const STACK_BYTES = 2 ** 20;
/** For a worker's thread-local variables, and the allocator's own records. */
const SPARE_BYTES = 2 ** 16;
const START_LIMIT_MS = 20_000;

/** A thread is worth waking for this many vector operations, about 40 µs of work. */
const LEAST_COST = 80_000;

/**
 * No event can tell a waiting caller that a worker has died. So it gives a worker this long, and
 * this many times as long as its own share of the work took.
 */
const PATIENCE = { ms: 10_000, factor: 50 };
/** Time is counted in steps of at most this, so that a pause of the whole process does not count. */
const WAIT_STEP_MS = 100;

/** A memory for the threaded builds, or why there is none. */
export function sharedMemory(): WebAssembly.Memory | string {
  if (typeof SharedArrayBuffer === "undefined") return "there is no SharedArrayBuffer here";
  let refusal: unknown;
  for (const maximum of MAXIMUM_PAGES) {
    try {
      return new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum, shared: true });
    } catch (error) {
      refusal = error;
    }
  }
  return `shared memory was refused (${refusal})`;
}

/** Whether this thread may sleep in `Atomics.wait`. A page's main thread may not. */
function mayBlock(words: Int32Array): boolean {
  try {
    return Atomics.wait(words, Word.fault, -1, 0) === "not-equal";
  } catch {
    return false;
  }
}

export class Pool {
  /** Threads, the caller included. */
  readonly size: number;
  readonly #words = new Int32Array(new SharedArrayBuffer(WORDS * 4));
  readonly #mayBlock = mayBlock(this.#words);
  readonly #workers: Thread[] = [];
  #wasm!: ThreadExports;

  constructor(size: number) {
    this.size = size;
  }

  get inUse(): number {
    return Atomics.load(this.#words, Word.inUse);
  }

  /** Starts the workers beside the caller's instance, whose exports are `wasm`. */
  async start(module: WebAssembly.Module, memory: WebAssembly.Memory, wasm: ThreadExports) {
    this.#wasm = wasm;
    if (!wasm.makeRoom((this.size - 1) * (STACK_BYTES + SPARE_BYTES))) {
      throw new Error("no memory is left for its stack");
    }
    let timer: ReturnType<typeof setTimeout> | undefined;
    try {
      const setup = { module, memory, words: this.#words, stackBytes: STACK_BYTES };
      for (let thread = 1; thread < this.size; thread++) {
        const worker = platform.spawn({ ...setup, thread });
        worker.started.catch(() => {});
        this.#workers.push(worker);
      }
      const late = new Promise((_, reject) => {
        timer = setTimeout(reject, START_LIMIT_MS, new Error("it gave no answer in time"));
      });
      await Promise.race([Promise.all(this.#workers.map(({ started }) => started)), late]);
    } catch (error) {
      this.stop();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Uses up to `threads` of the threads. */
  use(threads: number): void {
    const count = Math.min(threads, this.size);
    this.#wasm.useThreads(count, LEAST_COST);
    Atomics.store(this.#words, Word.inUse, count);
    Atomics.notify(this.#words, Word.inUse);
    Atomics.notify(this.#words, Word.untaken);
  }

  stop(): void {
    for (const worker of this.#workers) worker.stop();
  }

  /**
   * The wasm's import `run`. What it throws ends the instance, so a worker that is given up for
   * dead can spoil nothing if it wakes.
   */
  run(work: number, chunks: number, threads: number): void {
    const words = this.#words;
    words[Word.work] = work;
    words[Word.chunks] = words[Word.unfinished] = chunks;
    Atomics.store(words, Word.untaken, chunks - 1);
    Atomics.notify(words, Word.untaken, threads - 1);

    const start = performance.now();
    this.#wasm.runChunk(work, 0, 0);
    finishChunk(words);
    takeChunks(words, this.#wasm, 0);
    this.#waitForWorkers(performance.now() - start);

    const length = Atomics.load(words, Word.fault);
    if (length === 0) return;
    const text = String.fromCharCode(...words.subarray(Word.fault + 1, Word.fault + 1 + length));
    throw new Error(`a thread failed: ${text}`);
  }

  #waitForWorkers(workedMs: number): void {
    const words = this.#words;
    const patienceMs = PATIENCE.ms + PATIENCE.factor * workedMs;
    for (let waitedMs = 0; ; ) {
      const left = Atomics.load(words, Word.unfinished);
      if (left === 0) return;
      if (waitedMs > patienceMs) throw new Error("a thread failed: it stopped answering");
      const start = performance.now();
      if (!spin(words, Word.unfinished, left, workedMs) && this.#mayBlock) {
        Atomics.wait(words, Word.unfinished, left, WAIT_STEP_MS);
      }
      waitedMs += Math.min(performance.now() - start, WAIT_STEP_MS);
    }
  }
}
