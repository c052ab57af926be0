// Drivers reset a GPU that spends seconds on one submit, so a long kernel is cut into several.

import * as ow from "opweave";
import { expect, test } from "vitest";
import { valuesOf } from "../setup.js";
import { intercept, restart } from "./adapters.js";

/** NVIDIA's GPUs are given eight times as much work at once. */
const lengthened = (size) => (ow.gpuDevice().adapterInfo.vendor === "nvidia" ? 8 * size : size);

test("a long product spans several submits, and the last gives the CPU's result", async () => {
  await restart();
  // Products of 64-bit integers are the slowest, so they need the fewest terms to count as long.
  const [rows, terms, columns] = [1100, lengthened(256), 1000];
  const inputs = [
    [rows, terms],
    [terms, columns],
  ].map((shape) => {
    const values = BigInt64Array.from({ length: shape[0] * shape[1] }, (_, i) => BigInt(i % 1009));
    return ow.tensor(values, shape);
  });
  const moved = await Promise.all(inputs.map((input) => input.to("webgpu")));
  // A software adapter would take too long over the first piece, so that one is dropped.
  const submits = intercept(ow.gpuDevice().queue, "submit", (commands) =>
    submits.length > 1 ? commands : [],
  );
  const product = await ow.matmul(...moved).to("cpu");
  expect(submits.length).toBeGreaterThan(1);
  const lastRow = (matrix) => ow.slice(matrix, [rows - 1, 0], [1, matrix.shape[1]]);
  const expected = ow.matmul(lastRow(inputs[0]), inputs[1]);
  expect(await valuesOf(lastRow(product))).toEqual(await valuesOf(expected));
});

const image = () => ow.ones([lengthened(2048), 2048, 1], { device: "webgpu" });

test.each([
  ["filter", () => ow.filter2d(image(), ow.ones([99, 99], { device: "webgpu" }))],
  ["median", () => ow.medianBlur(image(), 15)],
])("a %s over a large window spans several submits", async (_, compute) => {
  await restart();
  // Only the cuts matter here, and a software adapter would take minutes over the work itself.
  const submits = intercept(ow.gpuDevice().queue, "submit", () => []);
  ow.scope(() => void compute());
  expect(submits.length).toBeGreaterThan(1);
});

test.each([2, 200])("a long sequence through %i units spans several submits", async (size) => {
  await restart();
  const submits = intercept(ow.gpuDevice().queue, "submit", () => []);
  const ones = (...shape) => ow.ones(shape, { device: "webgpu" });
  const steps = 5000;
  ow.scope(
    () =>
      void ow.gru(ones(steps, 1, 1), ones(1, 3 * size, 1), ones(1, 3 * size, size), steps, size),
  );
  expect(submits.length).toBeGreaterThan(1);
});
