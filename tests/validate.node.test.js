// `.validate`: what it says of known calls, and that it always agrees with the call itself.

import * as opweave from "opweave";
import { beforeAll, describe, expect, test } from "vitest";
import { casesOf, show } from "./framework/cases.js";
import { Data } from "./framework/data.js";
import { STORED } from "./framework/dtypes.js";
import { findAll, Host, mapAll, sizeOf, withOptions } from "./framework/host.js";
import { mutate } from "./framework/mutate.js";
import { specsOf, upload } from "./framework/runners.js";
import { OPERATORS } from "./operators/index.js";
import { isUnsolvable } from "./operators/linear-algebra.js";
import { errorWith, settings, start } from "./setup.js";

const { add, memory, reshape, scope, spaceToDepth, Tensor } = opweave;
const MUTATIONS = 120;
const LARGEST_RUN = 2 ** 20;

beforeAll(() => start());

test.each(["small", "large"])("every exported operator has %s cases", (tier) => {
  const exported = Object.keys(opweave).filter(
    (name) => typeof opweave[name]?.validate === "function",
  );
  const tested = OPERATORS.filter((operator) => casesOf(operator, { tier }).length).map(
    ({ name }) => name,
  );
  expect(tested.toSorted()).toEqual(exported.toSorted());
});

describe("spaceToDepth of float32 [1, 2, 16, 32]", () => {
  const x = { dtype: "float32", shape: [1, 2, 16, 32] };
  const out = { dtype: "float32", shape: [1, 8, 8, 16] };

  test("accepts an out of [1, 8, 8, 16]", () => {
    expect(spaceToDepth.validate(x, 2)).toEqual({ ok: true, outputs: [out] });
    expect(spaceToDepth.validate(x, 2, { out })).toEqual({ ok: true, outputs: [out] });
  });

  test.each([
    [
      "a float16 out",
      [x, 2, { out: { ...out, dtype: "float16" } }],
      "dtype-mismatch",
      /out.*float16/,
    ],
    [
      "an out of [1, 8, 16, 8]",
      [x, 2, { out: { ...out, shape: [1, 8, 16, 8] } }],
      "shape-mismatch",
      /out.*1, ?8, ?16, ?8/,
    ],
    ["a block of -2", [x, -2], "invalid-argument", /blockSize.*-2/],
    ["rank 5", [{ ...x, shape: [1, 1, 2, 16, 32] }, 2], "shape-mismatch", /rank/],
  ])("refuses %s", (_, args, code, message) => {
    const { ok, error } = spaceToDepth.validate(...args);
    expect([ok, error]).toEqual([false, errorWith(code)]);
    expect(error.message).toMatch(/spaceToDepth/);
    expect(error.message).toMatch(message);
  });
});

test("sizes are exact up to 2⁵³ − 1 elements, and nothing is allocated", () => {
  const { tensors, cpuBytes, gpuBytes } = memory();
  const x = { dtype: "bool", shape: [50000, 50000] };
  const gives = (shape) => ({ ok: true, outputs: [{ dtype: "bool", shape }] });
  expect(reshape.validate(x, [2500000000])).toEqual(gives([2500000000]));
  expect(reshape.validate(x, BigInt64Array.of(1n, 2500000000n))).toEqual(gives([1, 2500000000]));
  expect(reshape.validate(x, [-1])).toEqual(gives([2500000000]));
  expect(reshape.validate(x, [2500000001]).error).toEqual(errorWith("shape-mismatch"));
  expect(reshape.validate(x, [2500000000 + 2 ** 32]).error).toEqual(errorWith("shape-mismatch"));
  expect(reshape.validate({ ...x, shape: [6361, 69431, 20394401] }, [-1])).toEqual(
    gives([2 ** 53 - 1]),
  );
  expect(reshape.validate({ ...x, shape: [2 ** 32, 2 ** 32] }, [-1]).error).toEqual(
    errorWith("limit-exceeded"),
  );
  expect(memory()).toMatchObject({ tensors, cpuBytes, gpuBytes });
});

test("a spec's device counts", () => {
  const on = (device, dtype = "float32") => ({ dtype, shape: [2], device });
  expect(add.validate(on("cpu"), on("webgpu")).error).toEqual(errorWith("device-mismatch"));
  expect(add.validate(on("webgpu", "float64"), 1).error).toEqual(errorWith("unsupported"));
  expect(add.validate(on("cpu", "float64"), 1).ok).toBe(true);
});

const outline = (outputs) => outputs.map(({ dtype, shape }) => ({ dtype, shape }));

const zeroed = (args) => mapAll(args, Host, ({ dtype, shape }) => new Host(dtype, shape));

function outcomeOf(operator, args) {
  try {
    return scope(() =>
      outline(findAll(operator(...mapAll(args, Host, (host) => upload(host, "cpu"))), Tensor)),
    );
  } catch (error) {
    if (!(error instanceof opweave.OpweaveError)) throw error;
    return isUnsolvable(error) ? "unsolvable" : error.code;
  }
}

describe.each(OPERATORS.filter(({ name }) => new RegExp(settings.operators).test(name)))(
  "$name",
  (definition) => {
    const operator = opweave[definition.name];
    const cases = casesOf(definition).filter(({ refused }) => !refused);

    test("validate agrees with the call on spoiled arguments", () => {
      const data = new Data(definition.name);
      const calls = Array.from({ length: 8 }, () => data.pick(cases).args(data));
      let refusals = 0;
      for (let i = 0; i < MUTATIONS; i++) {
        const args = mutate(data.pick(calls), data);
        const what = show(specsOf(args));
        const { ok, outputs, error } = operator.validate(...specsOf(args, "cpu"));
        // Whether a huge result fits in memory is not for validate to say.
        if (ok && outputs.some(({ shape }) => Math.max(sizeOf(shape), ...shape) > LARGEST_RUN))
          continue;
        let outcome = outcomeOf(operator, args);
        // A sum or product may overflow. If the elements are the cause, zeros must pass.
        if (ok && outcome === "limit-exceeded") outcome = outcomeOf(operator, zeroed(args));
        expect(outcome, what).not.toBe("internal");
        // Nor can it see the values of indices, or that a matrix is singular.
        if (ok && ["index-out-of-range", "unsolvable"].includes(outcome)) continue;
        expect(outcome, what).toEqual(ok ? outline(outputs) : error.code);
        if (!ok) refusals++;
      }
      expect(refusals).toBeGreaterThan(0);
      expect(memory().tensors).toBe(0);
    });

    test("takes a label, which errors quote, and no unknown option", () => {
      const args = cases[0].args(new Data("options"));
      const validate = (options) =>
        operator.validate(...specsOf(withOptions(args, options), "cpu"));
      expect(validate({ label: "stem" }).ok).toBe(true);
      const { error } = validate({ label: "stem", colour: 1 });
      expect(error).toEqual(errorWith("invalid-argument"));
      expect(error.message).toMatch(new RegExp(`${definition.name}.*stem.*colour`));
    });

    test("has cases in every dtype that it takes", () => {
      const typed = cases.filter(({ factors }) => factors.dtype);
      const tested = new Set(typed.map(({ factors }) => factors.dtype));
      const takes = (dtype) =>
        operator.validate(...specsOf(typed[0].args(new Data(dtype), { dtype }), "cpu")).ok;
      expect(STORED.filter((dtype) => !tested.has(dtype) && takes(dtype))).toEqual([]);
    });
  },
);
