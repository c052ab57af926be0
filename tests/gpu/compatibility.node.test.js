// A device in WebGPU's compatibility mode, with that mode's least limits.

import { init } from "opweave";
import { beforeAll, describe, expect, test } from "vitest";
import { operatorChecks } from "../checks.js";
import { plainest, platformGpu } from "../framework/gpu.js";
import { RUNNERS } from "../framework/runners.js";
import { errorWith, settings } from "../setup.js";
import { checkProduct } from "./tiles.js";

const dawn = await platformGpu();
const compatible = plainest({
  requestAdapter: (options) => dawn.requestAdapter({ ...options, featureLevel: "compatibility" }),
});

test("a device with still less is refused, with the limit that is too low", async () => {
  const tiny = {
    async requestAdapter(options) {
      const adapter = await compatible.requestAdapter(options);
      const device = await adapter.requestDevice();
      const limits = new Proxy(device.limits, {
        get: (real, name) => (name === "maxComputeInvocationsPerWorkgroup" ? 64 : real[name]),
      });
      Object.defineProperty(device, "limits", { value: limits });
      return {
        features: adapter.features,
        limits: adapter.limits,
        requestDevice: async () => device,
      };
    },
  };
  await expect(init({ gpu: tiny })).rejects.toEqual(errorWith("unsupported"));
  await expect(init({ gpu: tiny })).rejects.toThrow(/maxComputeInvocationsPerWorkgroup is 64/);
});

describe("with 128 invocations", () => {
  beforeAll(async () => {
    const { gpu } = await init({ gpu: compatible });
    expect(gpu.limits.maxComputeInvocationsPerWorkgroup).toBe(128);
  });

  // By default, one operator for each way of sharing work within a workgroup. OPWEAVE_OP picks others.
  const chosen = { ...settings, devices: ["webgpu"], depth: 1 };
  if (!process.env.OPWEAVE_OP) {
    chosen.gpuOperators = "^(reduceMean|softmax|transpose|histogram|nonMaxSuppression)$";
  }
  const eager = RUNNERS.filter(({ name }) => name === "eager webgpu");
  for (const { name, run } of operatorChecks(chosen, eager)) test(name, run);

  test.each(["a tall result", "a long sum", "few rows", "few filters", "in bands of quads"])(
    "a product: %s",
    (name) => checkProduct(name),
  );
});
