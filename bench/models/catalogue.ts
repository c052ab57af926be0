// The models that are measured, their inputs and their goals over ONNX Runtime Web.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import {
  DETR,
  DISTILGPT2,
  ensureExported,
  ensureExporter,
  ensureFolder,
  ensureHubOnnx,
  MINILM,
  modelsFolder,
  WHISPER,
} from "../../scripts/lib/models.mjs";
import { run } from "../../scripts/lib/shell.mjs";
import { ensureRecorded } from "../../tests/models/domains/catalogue.js";
import type { Options } from "../harness/options.ts";
import { checkout } from "../libraries/package.ts";

export interface Feed {
  data: Float32Array | BigInt64Array | Uint8Array;
  shape: number[];
  dtype: "float32" | "int64" | "bool";
}

export interface Model {
  name: string;
  /** Gives the path of its file, which is made if need be. */
  path(): Promise<string>;
  feeds(batch: number): Record<string, Feed>;
  /** The second batch size that is raced on WebGPU, if it is not 32. */
  largeBatch?: number;
  /** By the number of threads, or on WebGPU. */
  goals: Record<string, number>;
  /** The least cosine between the two libraries' outputs. */
  agreement: number;
  /** Its float32 form, and the most time that it may take over that on each device. */
  unquantised?: { model: Model; limits?: { cpu?: number; webgpu?: number } };
}

export const batchesOf = ({ largeBatch = 32 }: Model, gpu?: GPU): number[] =>
  gpu ? [1, largeBatch] : [1];

const TOKENS = 128;

const exported = (name: string, script?: string) => async () => {
  ensureExported([name], script);
  return join(modelsFolder, name, "model.onnx");
};

export function noise(...shape: number[]): Feed {
  const length = shape.reduce((a, b) => a * b);
  return {
    data: Float32Array.from({ length }, (_, i) => Math.sin(i * i)),
    shape,
    dtype: "float32",
  };
}

export const integers = (batch: number, length: number, value: (i: number) => number): Feed => ({
  data: BigInt64Array.from({ length: batch * length }, (_, i) => BigInt(value(i))),
  shape: [batch, length],
  dtype: "int64",
});

const token = (position: number): number => 1000 + ((position * 7919) % 19000);

export const sentences = (batch: number, length = TOKENS): Record<string, Feed> => ({
  input_ids: integers(batch, length, token),
  attention_mask: integers(batch, length, () => 1),
  token_type_ids: integers(batch, length, () => 0),
});

/** distilgpt2 takes each as `past_key_values.PART` and gives it as `present.PART`. */
export const CACHE_PARTS = [0, 1, 2, 3, 4, 5].flatMap((i) => [`${i}.key`, `${i}.value`]);

/** distilgpt2's inputs for `length` tokens after `past` others. The cache is there only if empty. */
export const decoderFeeds = (past: number, length: number): Record<string, Feed> => ({
  input_ids: integers(1, length, (i) => token(past + i)),
  attention_mask: integers(1, past + length, () => 1),
  position_ids: integers(1, length, (i) => past + i),
  ...(past === 0 &&
    Object.fromEntries(
      CACHE_PARTS.map((part) => [`past_key_values.${part}`, noise(1, 12, 0, 64)]),
    )),
});

export const resnet18: Model = {
  name: "ResNet-18, 3×224×224",
  path: exported("resnet18"),
  feeds: (batch) => ({ image: noise(batch, 3, 224, 224) }),
  goals: { 1: 1.6, 2: 1.6, webgpu: 1.5 },
  agreement: 0.999999,
};

const resnet18Qdq: Model = {
  name: "ResNet-18 int8 (QDQ), 3×224×224",
  path: exported("resnet18-qdq"),
  feeds: resnet18.feeds,
  goals: {},
  agreement: 0.99,
  unquantised: { model: resnet18 },
};

export const minilm: Model = {
  name: `MiniLM, ${TOKENS} tokens`,
  path: () => ensureHubOnnx(MINILM, "model"),
  feeds: sentences,
  goals: { 1: 1.3, 2: 2, webgpu: 2 },
  agreement: 0.999999,
};

export const minilmInt8: Model = {
  name: `MiniLM int8, ${TOKENS} tokens`,
  path: () => ensureHubOnnx(MINILM, "model_quantized"),
  feeds: sentences,
  goals: { 1: 2 },
  agreement: 0.99,
  unquantised: { model: minilm, limits: { webgpu: 1 } },
};

const minilmFloat16: Model = {
  name: `MiniLM float16, ${TOKENS} tokens`,
  async path() {
    const source = await minilm.path();
    const folder = ensureFolder(join(modelsFolder, "minilm-float16"), (partial) =>
      run(ensureExporter(), ["bench/models/halve.py", source, join(partial, "model.onnx")]),
    );
    return join(folder, "model.onnx");
  },
  feeds: sentences,
  goals: {},
  agreement: 0.999,
  unquantised: { model: minilm, limits: { cpu: 1 } },
};

const whisperEncoder: Model = {
  name: "whisper-tiny's encoder, 30 seconds",
  path: () => ensureHubOnnx(WHISPER, "encoder_model"),
  feeds: (batch) => ({ input_features: noise(batch, 80, 3000) }),
  // ONNX Runtime holds 54 MB of scores for each recording.
  largeBatch: 4,
  goals: { webgpu: 2 },
  agreement: 0.999999,
};

const vit: Model = {
  name: "ViT-B/16, 3×224×224",
  path: exported("vit-traced", "bench/models/export.py"),
  feeds: (batch) => ({ pixel_values: noise(batch, 3, 224, 224) }),
  goals: { webgpu: 2 },
  agreement: 0.999999,
};

export const distilgpt2: Model = {
  name: "distilgpt2, 8 tokens",
  path: () => ensureHubOnnx(DISTILGPT2, "model"),
  feeds: () => decoderFeeds(0, 8),
  goals: {},
  agreement: 0.999999,
};

const wav2vec2: Model = {
  name: "wav2vec2, one second",
  path: exported("wav2vec2", "bench/models/export.py"),
  feeds: (batch) => ({ input_values: noise(batch, 16000) }),
  goals: {},
  agreement: 0.999999,
};

const detrInt8: Model = {
  name: "DETR int8, 3×224×224",
  path: () => ensureHubOnnx(DETR, "model_quantized"),
  feeds: (batch) => ({ pixel_values: noise(batch, 3, 224, 224) }),
  goals: {},
  agreement: 0.99,
};

const forest = (title: string, name: string): Model[] =>
  [1, 1000].map((rows) => ({
    name: `${title}, ${rows === 1 ? "one row" : "1,000 rows"}`,
    path: async () => join(await ensureRecorded(name), "model.onnx"),
    feeds: () => ({ X: noise(rows, 12) }),
    goals: {},
    agreement: 0.999999,
  }));

/** `--models` races these too, on the CPU. A baseline may be too old to run them. */
export const forests = [
  ...forest("a random forest of 1,000 trees", "random-forest"),
  ...forest("XGBoost's 3,000 trees", "xgboost-regression"),
];

/** Those that `--models` races. */
export const models = [
  resnet18,
  resnet18Qdq,
  minilm,
  minilmInt8,
  minilmFloat16,
  whisperEncoder,
  vit,
];

/** Those whose memory `--weights` measures. */
export const weighed = [minilm, minilmInt8, resnet18, distilgpt2, wav2vec2, detrInt8];

export const modelsToRace = ({ pattern, device, baseline }: Options): Model[] =>
  [...models, ...(device === "cpu" && !baseline ? forests : [])].filter(({ name }) =>
    pattern.test(name),
  );

/** What cold.ts prints, with opweave from the package at `root`. The model must have been made. */
export function coldStart(what: string, model: Model, device: string, root = checkout): number {
  const script = fileURLToPath(new URL("cold.ts", import.meta.url));
  const args = [script, what, model.name, device, root];
  // Drivers keep compiled shaders on disk, which a first visit would not find.
  const env = { ...process.env, __GL_SHADER_DISK_CACHE: "0", MESA_SHADER_CACHE_DISABLE: "true" };
  return Number(execFileSync(process.execPath, args, { encoding: "utf8", env }));
}
