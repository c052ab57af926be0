// How long work reports its progress, and is aborted.

import { invalid, OpweaveError } from "./errors.js";
import { platform } from "./platform.js";

export interface Progress {
  /** `"read"` counts bytes, `"plan"` nodes, `"pack"` and `"run"` kernels. Later releases may add. */
  phase: "read" | "plan" | "pack" | "run";
  done: number;
  /** `null` where the source does not tell its size. */
  total: number | null;
}

export interface ProgressOptions {
  onProgress?: ((progress: Progress) => void) | undefined;
  /** Aborting it rejects the call with the code `aborted`. */
  signal?: AbortSignal | undefined;
}

/** @internal */
export const PROGRESS_OPTIONS = ["onProgress", "signal"];

/** In the order of the crate's `Phase`. */
const PHASES = ["plan", "pack", "run"] as const;
/** How long work may keep timers, clicks and paints waiting. */
const SLICE_MS = 25;

/** When the first watched call since the event loop's last turn began. */
let turnStart: number | undefined;

/** Calls that follow each other share a slice, or a loop of short ones would never give way. */
function endOfSlice(): number {
  if (turnStart === undefined) {
    turnStart = performance.now();
    void platform.nextTask().then(() => {
      turnStart = undefined;
    });
  }
  return turnStart + SLICE_MS;
}

/** @internal Follows one call. */
export class Watch {
  readonly #caller: string;
  readonly #onProgress: ProgressOptions["onProgress"];
  readonly signal: AbortSignal | undefined;
  #last: Progress | undefined;
  #sliceEnd: number | undefined;
  /** What stopped the work, which wasm knows only as an abort. */
  #stopped: { by: unknown } | undefined;

  constructor(caller: string, { onProgress, signal }: ProgressOptions) {
    if (onProgress !== undefined && typeof onProgress !== "function") {
      throw invalid(caller, "onProgress", onProgress, "a function");
    }
    if (signal !== undefined && typeof signal?.aborted !== "boolean") {
      throw invalid(caller, "signal", signal, "an AbortSignal");
    }
    this.#caller = caller;
    this.#onProgress = onProgress;
    this.signal = signal;
    this.checkSignal();
  }

  checkSignal(): void {
    if (!this.signal?.aborted) return;
    const cause: unknown = this.signal.reason;
    throw new OpweaveError("aborted", `${this.#caller}: it was aborted`, { cause });
  }

  report(progress: Progress): void {
    this.#last = { ...progress };
    this.#onProgress?.(progress);
    this.checkSignal();
  }

  /** Whether the call is watched, and has kept the event loop waiting for long enough. */
  get isDue(): boolean {
    this.#sliceEnd ??= performance.now() + SLICE_MS;
    return this.#isWatched && performance.now() >= this.#sliceEnd;
  }

  get #isWatched(): boolean {
    return Boolean(this.signal || this.#onProgress);
  }

  /** Lets timers, clicks and paints through, if the call is watched. */
  async giveWay(): Promise<void> {
    if (this.#isWatched) await platform.nextTask();
    this.#sliceEnd = performance.now() + SLICE_MS;
    this.checkSignal();
  }

  /** Awaits work in wasm, with a listener if anyone is watching. */
  async attend<T>(work: (listener?: Listener) => T): Promise<Awaited<T>> {
    try {
      return await work(this.#isWatched ? this.#listen : undefined);
    } catch (error) {
      throw this.#stopped ? this.#stopped.by : error;
    }
  }

  /** As `attend`, and reports that `phase` ended. */
  async follow(
    phase: Progress["phase"],
    work: (listener?: Listener) => Promise<unknown> | undefined,
  ): Promise<void> {
    await this.attend(work);
    const total = (this.#last?.phase === phase && this.#last.total) || 1;
    this.report({ phase, done: total, total });
  }

  readonly #listen: Listener = (phase, done, total) => {
    try {
      if (total) this.report({ phase: PHASES[phase] as Progress["phase"], done, total });
      if (this.#sliceEnd !== undefined && performance.now() < this.#sliceEnd) return undefined;
      return this.#pause();
    } catch (by) {
      this.#stopped = { by };
      throw by;
    }
  };

  /** Unless the slice is spent, the first pause only lets the caller's own code finish, which may abort at once. */
  async #pause(): Promise<void> {
    const isDue = this.#sliceEnd !== undefined || performance.now() >= endOfSlice();
    await (isDue ? platform.nextTask() : undefined);
    this.#sliceEnd = isDue ? performance.now() + SLICE_MS : endOfSlice();
    try {
      this.checkSignal();
    } catch (by) {
      this.#stopped = { by };
      throw by;
    }
  }
}

type Listener = (phase: number, done: number, total: number) => Promise<void> | undefined;
