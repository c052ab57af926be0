// `--sweep`: single ONNX nodes over many kinds of shape and dtype, beside ONNX Runtime Web. It finds
// the cliffs that the shapes of the other rows miss.

import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import type * as Ort from "onnxruntime-web";
import { duration, figure, tableHead, tableRow } from "../harness/markdown.ts";
import { inShard, type Options } from "../harness/options.ts";
import { problemOf } from "../harness/race.ts";
import { timeInterleaved } from "../harness/timing.ts";
import { Lacking } from "../libraries/library.ts";
import { loadRuntime, SPIN_MS } from "../libraries/ort.ts";
import { startOpweave } from "../models/api.ts";
import { type Drawn, type HostTensor, type Slot, slots } from "./cases.ts";
import { enterOpweave, enterOrt } from "./entrants.ts";

const LIMITS = { cpu: 1.25, webgpu: 1.5 };
/** A case that ONNX Runtime Web cannot run is drawn again, mostly for another dtype. */
const ATTEMPTS = 6;
/** Of the largest value. Rounding may also tip this share of the elements into another result. */
const TOLERANCE = 0.02;

interface Timed {
  ownMs: number;
  peerMs: number;
  peakBytes: number;
  /** Of the inputs and the outputs. */
  dataBytes: number;
  agrees: boolean;
}

type Outcome = Timed | { problem: ReturnType<typeof problemOf> };
type Row = { name: string; description: string } & Outcome;

const ratioOf = ({ ownMs, peerMs }: Timed): number => ownMs / peerMs;

/** Loosely, to show that both did the same work. The differential test is the strict one. */
function isAlike(ours: HostTensor, theirs: HostTensor, { isRandom, rounding }: Drawn): boolean {
  if (ours.dtype !== theirs.dtype || `${ours.shape}` !== `${theirs.shape}`) return false;
  const { length } = ours.data;
  const step = Math.ceil(length / 1000);
  const sampled = ({ data }: HostTensor) =>
    Array.from({ length: isRandom ? 0 : length / step }, (_, i) => Number(data[i * step]));
  const [a, b] = [sampled(ours), sampled(theirs)];
  const allowed = Math.max(
    rounding,
    TOLERANCE * Math.max(0, ...b.filter(Number.isFinite).map(Math.abs)),
  );
  const far = a.filter(
    (value, i) => !Object.is(value, b[i]) && !(Math.abs(value - b[i]) <= allowed),
  );
  return far.length <= TOLERANCE * a.length;
}

async function time(drawn: Drawn, ort: typeof Ort, options: Options): Promise<Timed> {
  const { device, seconds, threads } = options;
  await using cleanup = new AsyncDisposableStack();
  const peer = await enterOrt(ort, drawn, device === "webgpu", cleanup);
  const own = await enterOpweave(drawn.file, peer.feeds, device, cleanup);
  if (threads > 1) peer.after = () => setTimeout(SPIN_MS);
  const fastest = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
  // So short a race is noisy, so a case that seems slow gets a second and longer one.
  for (const share of [1, 2]) {
    const timings = await timeInterleaved([own, peer], seconds * share);
    for (const [i, { samples, error }] of timings.entries()) {
      if (error) throw error;
      fastest[i] = Math.min(fastest[i], ...samples);
    }
    if (fastest[0] <= fastest[1] * LIMITS[device as "cpu"]) break;
  }
  const tensors = [...Object.values(peer.feeds), ...own.outputs];
  return {
    ownMs: fastest[0],
    peerMs: fastest[1],
    peakBytes: own.peakBytes,
    dataBytes: tensors.reduce((sum, { data }) => sum + data.byteLength, 0),
    agrees: own.outputs.every((output, i) => isAlike(output, peer.outputs[i], drawn)),
  };
}

async function rowOf({ name, draw }: Slot, ort: typeof Ort, options: Options): Promise<Row> {
  const mostElements = Number(options.shrink ?? Number.POSITIVE_INFINITY) ** 2;
  for (let attempt = 1; ; attempt++) {
    const drawn = draw(options.seed, attempt, mostElements);
    const { description } = drawn;
    try {
      return { name, description, ...(await time(drawn, ort, options)) };
    } catch (error) {
      if (error instanceof Lacking && attempt < ATTEMPTS) continue;
      return { name, description, problem: problemOf(error) };
    }
  }
}

function printReport(rows: Row[], limit: number): void {
  const timed = rows.filter((row) => "ownMs" in row).sort((a, b) => ratioOf(b) - ratioOf(a));
  const titles = [
    "opweave",
    "ONNX Runtime",
    "time over it",
    "peak memory",
    "over inputs and outputs",
  ];
  console.log(tableHead(["case", "node", ...titles]));
  for (const row of timed) {
    const ratio = `${figure(ratioOf(row))}×`;
    console.log(
      tableRow([
        row.name,
        `${row.description}${row.agrees ? "" : " (**the results differ**)"}`,
        duration(row.ownMs),
        duration(row.peerMs),
        ratioOf(row) > limit ? `**${ratio}**` : ratio,
        `${figure(row.peakBytes / 1e6)} MB`,
        `${figure(row.peakBytes / row.dataBytes)}×`,
      ]),
    );
  }
  const problems = rows.filter((row) => "problem" in row);
  const failed = problems.filter(({ problem }) => problem.kind !== "lacking");
  const lacked = problems.filter((row) => !failed.includes(row)).map(({ name }) => name);
  const count = (test: (row: Timed) => boolean) => timed.filter(test).length;
  const speed = Math.exp(
    timed.reduce((sum, row) => sum - Math.log(ratioOf(row)), 0) / timed.length,
  );
  const lines = [
    "",
    ...failed.map((row) => `- ${row.name} **failed**: ${row.problem.detail} (${row.description})`),
    ...(lacked.length > 0 ? [`- ONNX Runtime Web does not run: ${lacked.join(", ")}.`] : []),
    "",
    `Of ${timed.length} cases, ${count((row) => ratioOf(row) > 1)} are slower than ONNX Runtime Web, ` +
      `${count((row) => ratioOf(row) > limit)} take over ${limit} times as long, and ` +
      `${count((row) => !row.agrees)} differ. By the geometric mean, opweave is ${figure(speed)}× as fast.`,
  ];
  console.log(lines.join("\n"));
  if (failed.length > 0) process.exitCode = 1;
}

export async function printSweep(options: Options, gpu?: GPU): Promise<Row[]> {
  const chosen = slots.filter(({ name }) => options.pattern.test(name)).filter(inShard(options));
  if (chosen.length === 0) throw new Error(`${options.pattern} matches no case, such as Conv/7`);
  // A short race would otherwise end before the engine has optimised either side's wasm.
  // ONNX Runtime's build for WebGPU would take minutes to optimise.
  if (!gpu) setFlagsFromString("--no-liftoff");
  await startOpweave(gpu, options);
  const ort = await loadRuntime(gpu, options.threads);
  const rows: Row[] = [];
  for (const slot of chosen) {
    if (process.stderr.isTTY)
      process.stderr.write(`\x1b[K${rows.length} of ${chosen.length}: ${slot.name}\r`);
    rows.push(await rowOf(slot, ort, options));
  }
  printReport(rows, LIMITS[gpu ? "webgpu" : "cpu"]);
  return rows;
}
