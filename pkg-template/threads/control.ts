// How threads agree on who runs which chunk. The caller and the workers run this same code.

/** What a worker is started with. */
export interface WorkerSetup {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  words: Int32Array;
  /** From 1; the caller is thread 0. */
  thread: number;
  stackBytes: number;
}

/** The exports of `kernels/src/cpu/parallel/pool.rs`, and those that the build's tools add. */
export interface ThreadExports {
  useThreads(threads: number, leastCost: number): void;
  makeRoom(bytes: number): number;
  runChunk(work: number, turn: number, thread: number): void;
  /** From wasm-bindgen. In every instance but the first, it allocates a stack at `__stack_alloc`. */
  __wbindgen_start(stackBytes: number): void;
  __stack_alloc: WebAssembly.Global;
  /** From wasm-opt. The instance traps before its stack pointer leaves these addresses. */
  __set_stack_limits(highest: number, lowest: number): void;
}

/** A new instance's limits are both 0, so no code can run until they are set. */
export const liftStackLimits = (wasm: ThreadExports): void =>
  wasm.__set_stack_limits(2 ** 32 - 1, 0);

/** Places among the shared words. Those that threads race for have a cache line each. */
export const Word = {
  /** Chunks that nobody has taken, or less once there are none. Idle workers sleep on it. */
  untaken: 0,
  unfinished: 16,
  work: 32,
  chunks: 33,
  /** Threads in use. The others sleep on it. */
  inUse: 34,
  /** The length of the first fault's text, which follows, a character a word. */
  fault: 47,
} as const;

export const FAULT_LENGTH = 128;
export const WORDS = Word.fault + 1 + FAULT_LENGTH;

/**
 * Waking a thread takes about as long as a small operator, so it stays up for the next one. Not for
 * long: where cores are short, it spins in the place of a thread that has work.
 */
const SPIN_MS = 0.15;
/**
 * The threads of a long job finish further apart, and sleepers wake one after another. So each also
 * stays up for this share of the time that it has worked, up to a limit.
 */
const LINGER = { share: 0.25, ms: 2 };

const pause = (Atomics as { pause?: () => void }).pause ?? (() => {});

/** Returns true once the word is not `value`, or false if it stays so for a while. */
export function spin(words: Int32Array, word: number, value: number, workedMs: number): boolean {
  let end: number | undefined;
  for (let turn = 1; Atomics.load(words, word) === value; turn++) {
    pause();
    if (turn % 256 > 0) continue;
    end ??= performance.now() + SPIN_MS + Math.min(workedMs * LINGER.share, LINGER.ms);
    if (performance.now() > end) return false;
  }
  return true;
}

export function finishChunk(words: Int32Array): void {
  if (Atomics.sub(words, Word.unfinished, 1) === 1) Atomics.notify(words, Word.unfinished);
}

/** Takes chunks and runs them until none is left. If one traps, it throws and leaves it unfinished. */
export function takeChunks(words: Int32Array, wasm: ThreadExports, thread: number): void {
  while (Atomics.load(words, Word.untaken) > 0) {
    // Unlike an exchange, a subtraction need not be tried again when many threads race.
    const left = Atomics.sub(words, Word.untaken, 1);
    if (left <= 0) return;
    // While a chunk is unfinished, the caller posts no other work.
    wasm.runChunk(words[Word.work] as number, (words[Word.chunks] as number) - left, thread);
    finishChunk(words);
  }
}
