// The command line.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { type LibraryName, peers } from "../libraries/index.ts";
import { workloads } from "../workloads/index.ts";
import { forThreads } from "../workloads/linear.ts";
import { judgedOn, shrunk } from "../workloads/workload.ts";

export const usage = `npm run bench -- [options]

  --device cpu|webgpu  where to race (cpu)
  --threads N          race on N threads, and beside opweave on one
  --plain              opweave on plain SIMD128, without relaxed SIMD
  --only REGEX         the workloads whose names match, ignoring case
  --peers none|LIST    some of ${peers.cpu.join(",")} (all that the device has)
  --seconds N          time spent on each workload, shared by its contestants (2; 0.3 with --baseline, 0.08 with --sweep)
  --json FILE          also write every measurement to FILE
  --models             race whole ONNX models, which are first exported with PyTorch
  --cold               with --models, the time to a first result and the memory of loading
  --decoder            race language models: loading, a prompt and a token
  --no-native          with --decoder, leave out native ONNX Runtime, which needs Python
  --wllama             with --decoder, also race wllama in Chromium
  --speech             race text-to-speech models, at a new length each run
  --signal             race Fourier transforms, and other ONNX operators with their own kernels
  --contours           race contours and polygons beside OpenCV.js; with --scale, at 4K and ten times that
  --sweep              race single ONNX nodes of many shapes and dtypes, drawn from --seed TEXT (1)
  --webnn              time WebNN graphs beside the same traced programs
  --shapes             time runs at shapes that a session has never seen
  --weights            the memory that models take, and how long loading blocks
  --large              load, run and abort a model with --gigabytes N of external data (6)
  --baseline FOLDER    race against the opweave package there; also with --models and --cold
  --processes N        with --baseline, share the rows among N processes
  --shard I/N          only every Nth workload, from the Ith
  --scale              in place of the race, check time and memory at ten times the work
  --size               print only the download size
  --shrink N           cut every dimension to N, to try the benchmark on a slow device
  --list               print the workloads' names`;

const TABLES = [
  "decoder",
  "speech",
  "signal",
  "sweep",
  "webnn",
  "shapes",
  "weights",
  "large",
] as const;
/** The modes of which a run takes at most one. */
const SOLE_MODES = [...TABLES, "scale", "baseline"] as const;
/** The modes whose rows are not the workloads. */
const OWN_ROWS = [...TABLES, "models", "contours"] as const;

function positive(name: string, text: string): number {
  const value = Number(text);
  if (!(value > 0 && Number.isFinite(value)))
    throw new Error(`--${name} must be a positive number, not "${text}"`);
  return value;
}

function choosePeers(list: string | undefined, available: LibraryName[]): LibraryName[] {
  if (list === undefined) return available;
  const names = list === "none" ? [] : list.split(",");
  const unknown = names.find((name) => !available.some((peer) => peer === name));
  if (unknown !== undefined)
    throw new Error(`--peers takes none or some of ${available}, not "${unknown}"`);
  return available.filter((peer) => names.includes(peer));
}

function readShard(text: string): { index: number; count: number } {
  const [first, count] = text.split("/").map(Number);
  if (!(/^\d+\/\d+$/.test(text) && first >= 1 && first <= count))
    throw new Error(`--shard is like 3/16, not "${text}"`);
  return { index: first - 1, count };
}

/** A filter that keeps this process's share of a list. */
export const inShard =
  ({ shard }: { shard: ReturnType<typeof readShard> }) =>
  (_: unknown, i: number): boolean =>
    i % shard.count === shard.index;

/** npm runs scripts in the checkout, and says in INIT_CWD where the user was. */
function findPackage(folder: string): string {
  const root = resolve(process.env.INIT_CWD ?? "", folder);
  if (!["package.json", "pkg"].every((name) => existsSync(join(root, name))))
    throw new Error(`--baseline takes a folder with package.json and pkg/, which ${root} is not`);
  return root;
}

export function readOptions() {
  const { values } = parseArgs({
    options: {
      device: { type: "string", default: "cpu" },
      threads: { type: "string" },
      plain: { type: "boolean" },
      only: { type: "string" },
      peers: { type: "string" },
      seconds: { type: "string" },
      json: { type: "string" },
      models: { type: "boolean" },
      cold: { type: "boolean" },
      decoder: { type: "boolean" },
      "no-native": { type: "boolean" },
      wllama: { type: "boolean" },
      sweep: { type: "boolean" },
      seed: { type: "string", default: "1" },
      speech: { type: "boolean" },
      signal: { type: "boolean" },
      contours: { type: "boolean" },
      webnn: { type: "boolean" },
      shapes: { type: "boolean" },
      weights: { type: "boolean" },
      large: { type: "boolean" },
      gigabytes: { type: "string", default: "6" },
      baseline: { type: "string" },
      processes: { type: "string", default: "1" },
      shard: { type: "string", default: "1/1" },
      scale: { type: "boolean" },
      size: { type: "boolean" },
      shrink: { type: "string" },
      list: { type: "boolean" },
      help: { type: "boolean" },
    },
  });
  const { device } = values;
  if (device !== "cpu" && device !== "webgpu")
    throw new Error(`--device is cpu or webgpu, not "${device}"`);
  if (values.scale && device !== "cpu") throw new Error("--scale checks the CPU only");
  const modes = SOLE_MODES.filter((mode) => values[mode]);
  if (modes.length > 1) throw new Error(`--${modes.join(" and --")} do not go together`);
  const shard = readShard(values.shard);
  const threads = Math.ceil(positive("threads", values.threads ?? "1"));
  const threaded = device === "cpu" && values.threads !== undefined;
  const pattern = new RegExp(values.only ?? "", "i");
  const limit =
    values.shrink === undefined
      ? Number.POSITIVE_INFINITY
      : Math.ceil(positive("shrink", values.shrink));
  const chosen = [...workloads[device], ...(threaded ? forThreads : [])].filter(({ name }) =>
    pattern.test(name),
  );
  const hasOwnRows = OWN_ROWS.some((mode) => values[mode]);
  if (chosen.length === 0 && !hasOwnRows)
    throw new Error(`no workload matches ${pattern}; --list names them`);
  return {
    ...values,
    device,
    threads,
    pattern,
    shard,
    baseline: values.baseline && findPackage(values.baseline),
    processes: Math.ceil(positive("processes", values.processes)),
    gigabytes: positive("gigabytes", values.gigabytes),
    workloads: chosen
      .filter(inShard({ shard }))
      .map((workload) => judgedOn(shrunk(workload, limit), threads, !values.plain)),
    peers: values.scale ? [] : choosePeers(values.peers, peers[threaded ? "threads" : device]),
    seconds: positive(
      "seconds",
      values.seconds ?? (values.sweep ? "0.08" : values.baseline ? "0.3" : "2"),
    ),
  };
}

export type Options = ReturnType<typeof readOptions>;
