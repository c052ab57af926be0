// Times runners in turns, so that a machine's drift in speed reaches all of them alike.

import type { Runner } from "../libraries/library.ts";

/** Fewer are made where so many would outlast the runner's share of the time. */
const GPU_LAUNCHES_PER_WAIT = 10;
/** A CPU sample repeats its call for about this long, which makes the clock's own cost vanish. */
const SAMPLE_MS = 5;
/** Waived for a runner so slow that it has used the whole budget by itself. */
const MIN_SAMPLES = 3;
const WARM_UP_SHARE = 0.25;

/** Milliseconds a launch, a sample at a time; or what the runner threw. */
export type Timing = { samples: number[]; error?: unknown };

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** The milliseconds that `work` took, and its result. */
export async function timed<T>(work: () => Promise<T>): Promise<[number, T]> {
  const start = performance.now();
  const result = await work();
  return [performance.now() - start, result];
}

async function elapsed(runner: Runner, launches: number): Promise<number> {
  if (runner.before) await runner.before();
  const start = performance.now();
  for (let i = 0; i < launches; i++) {
    const pending = runner.launch();
    if (pending) await pending;
  }
  if (runner.wait) await runner.wait();
  const ms = performance.now() - start;
  if (runner.after) await runner.after();
  return ms;
}

/** A runner that is ahead of its share of the time sits a round out, so slow ones spread evenly. */
async function takeTurns(
  runners: Runner[],
  budgetMs: number,
  minSamples: number,
  launches: number[],
): Promise<Timing[]> {
  const timings: Timing[] = runners.map(() => ({ samples: [] }));
  const spent = runners.map(() => 0);
  const share = budgetMs / runners.length;
  const isDone = (i: number) =>
    "error" in timings[i] ||
    spent[i] >= budgetMs ||
    (spent[i] >= share && timings[i].samples.length >= minSamples);
  for (let allowance = SAMPLE_MS; !runners.every((_, i) => isDone(i)); allowance += SAMPLE_MS) {
    for (const [i, runner] of runners.entries()) {
      if (isDone(i) || spent[i] > allowance) continue;
      try {
        // An untimed launch brings the data back to the caches, or the GPU to this library's device.
        if (launches[i] > 1) await elapsed(runner, 1);
        const ms = await elapsed(runner, launches[i]);
        const perLaunch = ms / launches[i];
        spent[i] += ms;
        timings[i].samples.push(perLaunch);
        launches[i] = Math.ceil(
          runner.wait
            ? Math.min(share / perLaunch, GPU_LAUNCHES_PER_WAIT)
            : Math.min(SAMPLE_MS / perLaunch, launches[i] * 10),
        );
      } catch (error) {
        timings[i].error = error;
      }
    }
    // Finalizers and the GPU's callbacks run only between tasks.
    await new Promise(setImmediate);
  }
  return timings;
}

export async function timeInterleaved(runners: Runner[], seconds: number): Promise<Timing[]> {
  const launches = runners.map(() => 1);
  const warmUp = await takeTurns(runners, seconds * 1000 * WARM_UP_SHARE, 1, launches);
  const timings = await takeTurns(runners, seconds * 1000, MIN_SAMPLES, launches);
  return timings.map((timing, i) => ("error" in warmUp[i] ? warmUp[i] : timing));
}

/** A session on WebGPU starts to merge its kernels after this many runs, and takes about this long. */
export const SETTLING = { runs: 16, ms: 1500 };

/** Brings runs on a GPU to their steady speed. One that takes over a second for its first runs is let off. */
export async function settle(runs: (() => Promise<unknown>)[]): Promise<void> {
  const quick: typeof runs = [];
  for (const run of runs) {
    const end = performance.now() + 1000;
    let count = 0;
    for (; count < SETTLING.runs && performance.now() < end; count++) await run();
    if (count === SETTLING.runs) quick.push(run);
  }
  const end = performance.now() + SETTLING.ms;
  while (quick.length > 0 && performance.now() < end) {
    for (const run of quick) await run();
    await new Promise(setImmediate);
  }
}

/** The longest that `work` kept the event loop waiting, in milliseconds, and its result. */
export async function longestGap<T>(work: () => Promise<T>): Promise<[number, T]> {
  let [last, longest] = [performance.now(), 0];
  function tick(): void {
    const now = performance.now();
    longest = Math.max(longest, now - last);
    last = now;
  }
  const timer = setInterval(tick, 1);
  const result = await work().finally(() => clearInterval(timer));
  tick();
  return [longest, result];
}
