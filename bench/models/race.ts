// Races whole ONNX models against ONNX Runtime Web, with arrays in and out on either device.

import { setTimeout } from "node:timers/promises";
import { cosine } from "../harness/arrays.ts";
import { atMost, duration, figure, judged, tableHead, tableRow } from "../harness/markdown.ts";
import type { Options } from "../harness/options.ts";
import { median, settle, timeInterleaved } from "../harness/timing.ts";
import { SPIN_MS } from "../libraries/ort.ts";
import { importEntry } from "../libraries/package.ts";
import { batchesOf, coldStart, type Model, modelsToRace } from "./catalogue.ts";
import { type Contestant, opweave, ort, runnerOf, type Task } from "./contestants.ts";

const COLD_STARTS = 5;
const COLD_GOAL = 2;
const MEMORY_GOAL = 2.2;

/** Every way to set ONNX Runtime up that works for this model; its plain one must. */
async function peersFor(task: Task): Promise<Contestant[]> {
  const peers = [await ort(task)];
  const others = [
    ["NHWC", false],
    ["NCHW", true],
    ["NHWC", true],
  ] as const;
  for (const [layout, captured] of task.gpu ? others : []) {
    try {
      const peer = await ort(task, layout, captured);
      await peer.run();
      peers.push(peer);
    } catch (error) {
      console.error(`ONNX Runtime, ${layout}, captured ${captured}: ${(error as Error).message}`);
    }
  }
  return peers;
}

async function race(model: Model, batch: number, options: Options, gpu?: GPU): Promise<string[]> {
  const { threads, plain, seconds } = options;
  const task = { path: await model.path(), feeds: model.feeds(batch), gpu, threads, plain };
  const [own, ...peers] = [await opweave(task), ...(await peersFor(task))];
  // A classifier's labels are BigInts.
  const numbers = async ({ run }: Contestant) => Float32Array.from(await run(), Number);
  const agreement = cosine(await numbers(own), await numbers(peers[0]));
  if (!(agreement >= model.agreement)) throw new Error(`${model.name}: the cosine is ${agreement}`);

  const after = threads > 1 ? () => setTimeout(SPIN_MS) : undefined;
  const runners = [runnerOf(own, gpu), ...peers.map((peer) => ({ ...runnerOf(peer, gpu), after }))];
  const { model: original, limits } = model.unquantised ?? {};
  const floats = original && (await opweave({ ...task, path: await original.path() }));
  if (floats) runners.push(runnerOf(floats, gpu));
  if (gpu) await settle([own, ...peers, ...(floats ? [floats] : [])].map(({ run }) => run));
  const { init } = await importEntry("opweave");
  const alone = { before: () => init({ threads: 1 }), after: () => init({ threads }) };
  if (threads > 1) runners.push({ ...runnerOf(own, gpu), ...alone });
  const times = (await timeInterleaved(runners, seconds * 2)).map(({ samples, error }) => {
    if (error) throw error;
    return median(samples);
  });
  const peerTimes = times.slice(1, 1 + peers.length);
  const best = Math.min(...peerTimes);
  const cells = [
    gpu ? `${model.name}, batch ${batch}` : model.name,
    duration(times[0]),
    `${duration(best)}${gpu ? ` (${peers[peerTimes.indexOf(best)].method})` : ""}`,
    judged(best / times[0], model.goals[gpu ? "webgpu" : threads]),
    floats ? atMost(times[0] / times[1 + peers.length], limits?.[gpu ? "webgpu" : "cpu"]) : "",
    `${figure((own.explain?.().peakBytes ?? Number.NaN) / 1e6)} MB`,
    ...(threads > 1 ? [`${figure(times[times.length - 1] / times[0])}×`] : []),
  ];
  for (const each of [own, floats, ...peers]) await each?.dispose();
  return cells;
}

async function coldRow(model: Model, device: string): Promise<string[]> {
  await model.path();
  const measure = (what: string) => coldStart(what, model, device);
  const starts = Array.from({ length: COLD_STARTS }, () => ["opweave", "ort"].map(measure));
  const [own, peer] = [0, 1].map((side) => median(starts.map((pair) => pair[side])));
  const held = atMost(measure("memory"), MEMORY_GOAL);
  return [model.name, duration(own), duration(peer), judged(peer / own, COLD_GOAL), held];
}

export async function printModels(options: Options, gpu?: GPU): Promise<string[][]> {
  const chosen = modelsToRace(options);
  const rows: string[][] = [];
  const print = (cells: string[]) => console.log(tableRow(rows[rows.push(cells) - 1]));
  const titles = ["opweave", "ONNX Runtime", "ratio"];
  if (options.cold) {
    console.log(tableHead(["first result", ...titles, "wasm memory over the file's size"]));
    for (const model of chosen) print(await coldRow(model, options.device));
    return rows;
  }
  const scaling = options.threads > 1 ? ["over one thread"] : [];
  console.log(tableHead(["model", ...titles, "time over float32", "activations", ...scaling]));
  for (const model of chosen) {
    for (const batch of batchesOf(model, gpu)) print(await race(model, batch, options, gpu));
  }
  return rows;
}
