// The products of tiles.js, at WebGPU's default limits.

import { gpuDevice, init } from "opweave";
import { expect, test } from "vitest";
import { platformGpu } from "../framework/gpu.js";
import { intercept } from "./adapters.js";
import { checkProduct, LARGE_PRODUCTS } from "./tiles.js";

/** Tiles are chosen for the number of cores, which is estimated from the vendor. */
const ofNoVendor = (gpu) => ({
  async requestAdapter(options) {
    const adapter = await gpu.requestAdapter(options);
    const request = adapter.requestDevice.bind(adapter);
    async function value(descriptor) {
      const device = await request({ ...descriptor, requiredLimits: {} });
      const { architecture } = device.adapterInfo;
      return Object.defineProperty(device, "adapterInfo", { value: { architecture } });
    }
    return Object.defineProperty(adapter, "requestDevice", { value });
  },
});

test("every tile gives the CPU's answer", async () => {
  await init({ gpu: ofNoVendor(await platformGpu()) });
  const shaders = intercept(gpuDevice(), "createShaderModule");
  for (const name of Object.keys(LARGE_PRODUCTS)) await checkProduct(name);

  const tileOf = ({ code }) =>
    [...code.matchAll(/QUADS\d = (\d+)u/g)].map(([, n]) => 4 * n).join("×");
  const tiles = ["64×128", "64×64", "64×32", "32×64", "32×32", "16×32"];
  expect(shaders.map(tileOf)).toEqual(expect.arrayContaining(tiles));
  expect(shaders.map(({ label }) => label)).toContain("splits");
});
