// `--baseline`: races this checkout's build against another opweave package, and prints the new time
// over the old for every row.

import { execFile } from "node:child_process";
import { mkdtempDisposableSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { load as loadCopy } from "../libraries/copy.ts";
import { jobOf, Lacking, type Library, type Loader, type Runner } from "../libraries/library.ts";
import { checkout } from "../libraries/package.ts";
import { batchesOf, coldStart, modelsToRace } from "../models/catalogue.ts";
import { opweave, runnerOf } from "../models/contestants.ts";
import { duration, figure, tableHead, tableRow } from "./markdown.ts";
import { inShard, type Options } from "./options.ts";
import { problemOf } from "./race.ts";
import { settle, timeInterleaved } from "./timing.ts";

const LIMIT = 1.05;
/** A row that seems too slow is raced this often in all, and the middle ratio counts. */
const ATTEMPTS = 3;
const WORST_SHOWN = 8;
/** Lets one package's workers fall asleep before the other's need the cores. */
const SETTLE_MS = 3;
const COLD_STARTS = 3;

interface Times {
  newMs: number;
  oldMs: number;
  /** The plain copy's time, for work whose goal is in copies. */
  copyMs?: number | undefined;
}
type Row = { name: string } & (Times | { problem: string } | { lacking: string });

interface Pairing {
  name: string;
  /** Sets both sides up afresh, and times them. */
  measure(): Promise<Times>;
}

const ratioOf = ({ newMs, oldMs }: Times): number => newMs / oldMs;

/** Other work on the machine only ever adds time, so this is steadier than the median. */
const fastest = (times: number[]): number => Math.min(...times);

/** Whether an error says that a package has no such operator, or no such choice for an option. */
const isLack = (error: unknown): error is Error =>
  error instanceof Error && / is not a function$|, but must be one of /.test(error.message);

/** The runners are the new package's, the old one's, and perhaps the plain copy. */
async function timePair(runners: Runner[], seconds: number, { threads }: Options): Promise<Times> {
  const after = threads > 1 ? () => setTimeout(SETTLE_MS) : undefined;
  const timings = await timeInterleaved(
    runners.map((runner) => ({ ...runner, after })),
    seconds,
  );
  const [newMs, oldMs, copyMs] = timings.map(({ samples, error }, side) => {
    if (error) throw side === 1 && isLack(error) ? new Lacking(error.message) : error;
    return fastest(samples);
  });
  return { newMs, oldMs, copyMs };
}

async function* workloadPairings(roots: string[], options: Options, gpu?: GPU) {
  const libraries: Library[] = [];
  for (const root of roots) {
    const query = new URLSearchParams({ root });
    const { load }: { load: Loader } = await import(`../libraries/opweave.ts?${query}`);
    libraries.push(await load(gpu, options));
  }
  const copy = await loadCopy(undefined, options);
  for (const workload of options.workloads) {
    const job = jobOf(workload);
    const sides = libraries.map(({ entrants }) => entrants(job));
    for (const [i, { mode, method }] of sides[0].entries()) {
      if (mode === "alone") continue;
      yield {
        name: `${workload.name}: ${method}${mode === "arrays" ? ", arrays" : ""}`,
        async measure() {
          await using cleanup = new AsyncDisposableStack();
          const runners: Runner[] = [];
          for (const entrants of sides) runners.push(await entrants[i].prepare(cleanup));
          if (workload.goals.copies && mode === "resident" && !gpu)
            runners.push(await copy.entrants(job)[0].prepare(cleanup));
          return await timePair(runners, options.seconds, options);
        },
      };
    }
  }
}

function modelPairings(roots: string[], options: Options, gpu?: GPU): Pairing[] {
  const { threads, plain, seconds } = options;
  return modelsToRace(options).flatMap((model) =>
    batchesOf(model, gpu).map((batch) => ({
      name: `${model.name}, batch ${batch}`,
      async measure() {
        await using cleanup = new AsyncDisposableStack();
        const task = { path: await model.path(), feeds: model.feeds(batch), gpu, threads, plain };
        const runners: Runner[] = [];
        for (const root of roots) {
          const contestant = await opweave(task, root);
          cleanup.defer(async () => void (await contestant.dispose()));
          runners.push(runnerOf(contestant, gpu));
        }
        if (gpu) await settle(runners.map((runner) => async () => runner.launch()));
        return await timePair(runners, seconds * 4, options);
      },
    })),
  );
}

const coldPairings = (roots: string[], options: Options): Pairing[] =>
  modelsToRace(options).map((model) => ({
    name: `${model.name}: first result`,
    async measure() {
      await model.path();
      const starts = Array.from({ length: COLD_STARTS }, () =>
        roots.map((root) => coldStart("opweave", model, options.device, root)),
      );
      const [newMs, oldMs] = [0, 1].map((side) => fastest(starts.map((pair) => pair[side])));
      return { newMs, oldMs };
    },
  }));

async function rowOf({ name, measure }: Pairing): Promise<Row> {
  try {
    const attempts = [await measure()];
    while (ratioOf(attempts[0]) > LIMIT && attempts.length < ATTEMPTS) {
      attempts.push(await measure());
    }
    return { name, ...attempts.sort((a, b) => ratioOf(a) - ratioOf(b))[attempts.length >> 1] };
  } catch (error) {
    const { kind, detail } = problemOf(error);
    return kind === "lacking" ? { name, lacking: detail } : { name, problem: detail };
  }
}

function cellsOf(row: Row): string[] {
  if ("problem" in row) return [row.name, "", "", `**failed**: ${row.problem}`];
  if ("lacking" in row) return [row.name, "", "lacking", ""];
  const time = (ms: number) =>
    duration(ms) + (row.copyMs ? ` (${figure(ms / row.copyMs)} copies)` : "");
  const ratio = ratioOf(row).toFixed(3);
  const judged = ratioOf(row) > LIMIT ? `**${ratio}**` : ratio;
  return [row.name, time(row.newMs), time(row.oldMs), judged];
}

async function raceHere(baseline: string, options: Options, gpu?: GPU): Promise<Row[]> {
  // A short race could otherwise end before the engine has optimised one side's wasm.
  setFlagsFromString("--no-liftoff");
  const roots = [checkout, baseline];
  const pairings = options.models
    ? (options.cold ? coldPairings : modelPairings)(roots, options, gpu).filter(inShard(options))
    : workloadPairings(roots, options, gpu);
  const rows: Row[] = [];
  for await (const pairing of pairings) {
    const row = await rowOf(pairing);
    rows.push(row);
    console.log(tableRow(cellsOf(row)));
  }
  return rows;
}

/** Runs this same command once for each shard, all at once. */
async function raceInProcesses(count: number): Promise<Row[]> {
  using folder = mkdtempDisposableSync(join(tmpdir(), "opweave-bench-"));
  const shards = Array.from({ length: count }, async (_, i): Promise<Row[]> => {
    const [shard, file] = [`${i + 1}/${count}`, join(folder.path, `${i}.json`)];
    const args = [...process.argv.slice(1), "--processes", "1", "--shard", shard, "--json", file];
    const stderr = await new Promise<string>((resolve) =>
      execFile(process.execPath, args, (_error, _stdout, stderr) => resolve(stderr)),
    );
    try {
      return JSON.parse(readFileSync(file, "utf8")).baseline;
    } catch {
      return [{ name: `shard ${shard}`, problem: stderr.trim().slice(-300) || "it crashed" }];
    }
  });
  const rows = (await Promise.all(shards)).flat().sort((a, b) => a.name.localeCompare(b.name));
  for (const row of rows) console.log(tableRow(cellsOf(row)));
  return rows;
}

export async function printBaseline(baseline: string, options: Options, gpu?: GPU): Promise<Row[]> {
  const head = tableHead(["work", "new", "old", "new over old"]);
  console.log(head);
  const rows = await (options.processes > 1
    ? raceInProcesses(options.processes)
    : raceHere(baseline, options, gpu));
  const failed = rows.filter((row) => "problem" in row);
  const lacking = rows.filter((row) => "lacking" in row);
  const timed = rows.filter((row) => "newMs" in row).sort((a, b) => ratioOf(b) - ratioOf(a));
  const slower = timed.filter((row) => ratioOf(row) > LIMIT);
  const logs = timed.reduce((sum, row) => sum + Math.log(ratioOf(row)), 0);
  console.log(`\nThe worst:\n\n${head}`);
  for (const row of [...failed, ...timed.slice(0, Math.max(WORST_SHOWN, slower.length))]) {
    console.log(tableRow(cellsOf(row)));
  }
  console.log(
    `\nOf ${rows.length} rows, ${slower.length} are over ${LIMIT} and ${failed.length} failed.`,
    `The old package lacks ${lacking.length}.`,
    timed.length > 0 ? `The geometric mean is ${Math.exp(logs / timed.length).toFixed(3)}.` : "",
  );
  if (slower.length + failed.length > 0) process.exitCode = 1;
  return rows;
}
