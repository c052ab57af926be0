// Images that trip the obvious arithmetic: hidden colours, infinities, huge values and huge boxes.

import * as ow from "opweave";
import { beforeAll, describe, expect, test } from "vitest";
import { unsharedDevices as devices, errorWith, start, valuesOf } from "../setup.js";

beforeAll(() => start());

const INF = Infinity;
const WEIGHTED = [
  {},
  { filter: "bicubic" },
  { filter: "lanczos" },
  { filter: "area" },
  { antialias: false },
];

describe.each(devices.flatMap((device) => [false, true].map((traced) => [device, traced])))(
  "on %s, traced: %s",
  (device, traced) => {
    const make = (values, shape, dtype = "float32") => ow.tensor(values, shape, { dtype, device });

    /** The values that `operator` gives for these tensors. */
    async function run(operator, ...inputs) {
      if (!traced) return valuesOf(operator(...inputs));
      const named = (change) => Object.fromEntries(inputs.map((x, i) => [`x${i}`, change(x)]));
      const program = ow.trace(
        named(({ dtype, shape }) => ({ dtype, shape })),
        (xs) => ({ y: operator(...Object.values(xs)) }),
      );
      const session = await program.compile({ device });
      const { y } = await session.run(named((x) => x));
      session.dispose();
      return y instanceof ow.Tensor ? valuesOf(y) : [...y.data];
    }

    function expectRatios(values, expected) {
      expect(values.map((x, i) => Number((x / expected[i]).toFixed(5)))).toEqual(
        expected.map(() => 1),
      );
    }

    test.each([1, 5])("a grid that is not finite samples an edge of %i channels", async (count) => {
      const image = make(Array(count).fill([1, 2, 3]).flat(), [1, count, 1, 3]);
      const grid = make([INF, 0, -INF, 0, NaN, 0, 1e20, 0], [1, 1, 4, 2]);
      const sampled = (paddingMode) =>
        run((x, at) => ow.gridSample(x, at, { paddingMode }), image, grid);
      expect(await sampled("border")).toEqual(Array(count).fill([3, 1, 1, 3]).flat());
      expect((await sampled("zeros")).map(Math.abs)).toEqual(Array(4 * count).fill(0));
    });

    test("a bilateral filter spreads an infinity over its window alone", async () => {
      const filter = (x) => ow.bilateralFilter(x, 3, 1, 1);
      expect(await run(filter, make([7, 7, INF, 7, 7], [1, 5]))).toEqual([7, NaN, NaN, NaN, 7]);
    });

    test.each(WEIGHTED)("a transparent colour stays hidden, with %j", async (options) => {
      const toOne = (x) => ow.resize(x, [1, 1], options);
      for (const shape of [
        [1, 2, 4],
        [2, 1, 4],
      ]) {
        const image = make([255, 0, 0, 255, 0, 255, 0, 0], shape, "uint8");
        expect(await run(toOne, image)).toEqual([255, 0, 0, 128]);
        const plain = (x) => ow.resize(x, [1, 1], { ...options, alpha: false });
        expect(await run(plain, image)).toEqual([128, 128, 0, 128]);
      }
      expect(await run(toOne, make([9, 65534, 500, 0], [1, 2, 2], "uint16"))).toEqual([9, 32767]);
    });

    test("floats have alpha only on request", async () => {
      const image = make([0.25, 1, 0.75, 0], [1, 2, 2]);
      expect(await run((x) => ow.resize(x, [1, 1]), image)).toEqual([0.5, 0.5]);
      expect(await run((x) => ow.resize(x, [1, 1], { alpha: true }), image)).toEqual([0.25, 0.5]);
    });

    test("one transparent pixel is found anywhere in an opaque image", async () => {
      const [height, width] = [37, 41];
      for (const at of [0, 20 * width + 7, height * width - 1]) {
        const pixels = new Uint32Array(height * width).fill(0xff000000);
        pixels[at] = 0x00ffffff;
        const image = make(new Uint8Array(pixels.buffer), [height, width, 4], "uint8");
        for (const [size, filter] of [
          [[30, 30], "bilinear"],
          [[20, 41], "bicubic"],
          [[30, 30], "area"],
        ]) {
          const values = await run((x) => ow.resize(x, size, { filter }), image);
          expect(values.filter((value, i) => i % 4 < 3 && value > 0)).toEqual([]);
        }
      }
    });

    const halfRight = (options) => (x) => ow.warpAffine(x, [1, 0, 0.5, 0, 1, 0], options);

    test("a warp keeps a transparent colour hidden", async () => {
      const image = make([255, 0, 0, 255, 0, 255, 0, 0], [1, 2, 4], "uint8");
      const tilted = (x) => ow.warpPerspective(x, [2, 0, 1, 0, 2, 0, 0, 0, 2]);
      for (const warp of [halfRight(), tilted]) {
        expect((await run(warp, image)).slice(4)).toEqual([255, 0, 0, 128]);
      }
      expect((await run(halfRight({ alpha: false }), image)).slice(4)).toEqual([128, 128, 0, 128]);
      const gray = make([9, 65534, 500, 0], [1, 2, 2], "uint16");
      expect(await run(halfRight(), gray)).toEqual([9, 32767, 9, 32767]);
      const floats = make([0.25, 1, INF, 0], [1, 2, 2]);
      expect(await run(halfRight(), floats)).toEqual([0.125, 0.5, INF, 0.5]);
      expect(await run(halfRight({ alpha: true }), floats)).toEqual([0.25, 0.5, 0.25, 0.5]);
    });

    test("a warp's border is a pixel like any other", async () => {
      const red = make([200, 0, 0, 255], [1, 1, 4], "uint8");
      const beside = (borderValue) => run(halfRight({ borderValue, size: [1, 3] }), red);
      for (const [fill, rim] of [
        [
          [0, 0, 0, 0],
          [200, 0, 0, 128],
        ],
        [
          [0, 0, 100, 0],
          [200, 0, 0, 128],
        ],
        [
          [0, 0, 100, 85],
          [150, 0, 25, 170],
        ],
        [
          [0, 0, 100, 255],
          [100, 0, 50, 255],
        ],
      ]) {
        expect(await beside(fill)).toEqual([...rim, ...rim, ...fill]);
      }
    });

    test.each([
      ["uint8", 4, 255],
      ["uint8", 2, 255],
      ["uint16", 4, 65535],
    ])("a warp finds one transparent pixel in %s with %i channels", async (dtype, count, full) => {
      const shape = [3, 270, count];
      const image = (element) =>
        make(
          Array.from({ length: 3 * 270 * count }, (_, i) =>
            element(Math.floor(i / count), i % count === count - 1),
          ),
          shape,
          dtype,
        );
      const warp = (alpha) => (x) =>
        ow.warpAffine(x, [1, 0, 0.3, 0, 1, 0.6], { border: "edge", alpha });
      for (const at of [0, 400, 524, 525, 526, 536, 537, 538, 809]) {
        const values = await run(
          warp(true),
          image((pixel, isAlpha) => (isAlpha === (pixel === at) ? 0 : full)),
        );
        // The first pixel of all lies wholly on the border, which repeats the transparent one.
        const shown = values.slice(count).filter((value, i) => i % count < count - 1 && value > 0);
        expect(shown).toEqual([]);
      }
      const opaque = image((pixel, isAlpha) => (isAlpha ? full : (pixel * 7919) % full));
      expect(await run(warp(true), opaque)).toEqual(await run(warp(false), opaque));
    });

    test("a warp finds its pixels millions of places away", async () => {
      const image = make([10, 20, 30, 40, 50], [1, 5], "uint8");
      for (const by of [3999995, 4194300, -4194305, 16000000]) {
        const shifted = (x) => ow.warpAffine(x, [1, 0, by, 0, 1, 0], { border: "wrap" });
        expect(await run(shifted, image)).toEqual([10, 20, 30, 40, 50]);
      }
    });

    test("a warp by whole pixels changes none, however transparent", async () => {
      const values = Array.from({ length: 96 }, (_, i) => (i % 12 === 3 ? 0 : (i * 37) % 256));
      const identity = (x) => ow.warpAffine(x, [1, 0, 0, 0, 1, 0]);
      expect(await run(identity, make(values, [4, 6, 4], "uint8"))).toEqual(values);
    });

    test("area averages an axis that shrinks while the other grows", async () => {
      const area = (size) => (x) => ow.resize(x, size, { filter: "area" });
      expect(await run(area([2, 1]), make([0, 30, 150], [1, 3], "uint8"))).toEqual([60, 60]);
      expect(await run(area([1, 2]), make([0, 30, 150], [3, 1], "uint8"))).toEqual([60, 60]);
      // A reciprocal of 49 falls just short, and would pick the pixel before.
      expect((await run(area([1, 98]), make([0, 200], [1, 2], "uint8")))[49]).toBe(200);
    });

    test("a warp moves an infinity, and mixes it only into pixels that it touches", async () => {
      const values = Array.from({ length: 24 }, (_, i) => (i === 9 ? INF : i));
      const image = make(values, [3, 8]);
      const shifted = (by, options) => (x) => ow.warpAffine(x, [1, 0, by, 0, 1, 0], options);
      expect(await run(shifted(0, { borderValue: -INF }), image)).toEqual(values);
      const halfway = await run(shifted(0.5), image);
      expect(halfway.slice(8, 12)).toEqual([4, INF, INF, 10.5]);
      expect(halfway.filter((value) => !Number.isFinite(value))).toHaveLength(2);
      const identity = (x) => ow.warpPerspective(x, [1, 0, 0, 0, 1, 0, 0, 0, 1]);
      expect(await run(identity, image)).toEqual(values);
      expect((await run(shifted(0.5), make([3e38, -3e38], [1, 2])))[1]).toBe(0);
    });

    test.each(["bicubic", "lanczos"])("%s skips a pixel whose weight is 0", async (filter) => {
      // Shrinking by 3, the pixel under one output's centre has no weight in the others.
      const values = Array(15).fill(0).with(7, INF);
      const resized = (size) => (x) => ow.resize(x, size, { filter });
      expect(await run(resized([1, 5]), make(values, [1, 15]))).toEqual([0, 0, INF, 0, 0]);
      expect(await run(resized([5, 1]), make(values, [15, 1]))).toEqual([0, 0, INF, 0, 0]);
    });

    test("filters and averages skip a pixel whose weight is 0", async () => {
      const [image, ones] = [make([1, INF, 3], [1, 3]), make([1, 1, 1], [1, 3])];
      const filtered = (x, kernel) => ow.filter2d(x, kernel, { offset: 1 });
      expect(await run(filtered, image, make([0, 1, 0], [1, 3]))).toEqual([2, INF, 4]);
      expect(await run(filtered, image, make([0, 0, 0], [1, 3]))).toEqual([1, 1, 1]);
      expect(await run((x, y) => ow.accumulateWeighted(x, y, 0), image, ones)).toEqual([1, 1, 1]);
      expect(await run((x, y) => ow.accumulateWeighted(x, y, 1), ones, image)).toEqual([1, 1, 1]);
    });

    test.each(["average", "max"])("roiAlign's %s skips a pixel of weight 0", async (mode) => {
      const values = [1, INF, 3, 4];
      const aligned = (x, boxes) => ow.roiAlign(x, boxes, [2, 2], { mode });
      const boxes = make([0, 0, 2, 2], [1, 4]);
      expect(await run(aligned, make(values, [1, 2, 2, 1]), boxes)).toEqual(values);
    });

    test("a bin far larger than the image has a sample for each pixel of its size", async () => {
      // Samples lie on whole pixels from −1 to 2, and so each pixel of the 2×2 image counts 4 times.
      const image = make([1, 2, 3, 4], [1, 2, 2, 1]);
      const reaches = [50, 1000, 1e6];
      const boxes = make(
        reaches.flatMap((reach) => [-reach, -reach, reach, reach]),
        [3, 4],
      );
      const aligned = (mode) => (x, boxes) => ow.roiAlign(x, boxes, [1, 1], { mode });
      const means = reaches.map((reach) => 40 / (2 * reach) ** 2);
      expectRatios(await run(aligned("average"), image, boxes), means);
      expect(await run(aligned("max"), image, boxes)).toEqual([4, 4, 4]);
      const endless = make([-1e30, -1e30, 1e30, 1e30, 0, 0, INF, INF], [2, 4]);
      expect(await run(aligned("average"), image, endless)).toEqual([0, 0]);
    });

    test.each([1, 1e20, 1e-30, 3e37])("boxes of size %d overlap as any others", async (size) => {
      // Against the first, the others' shares are 0.9, 1/3 and 0.
      const corners = [-10, 0, 10, 10, -10, 0, 10, 9, -10, -5, 10, 5, 0, 0, 0, 0];
      const boxes = make(
        corners.map((x) => x * size),
        [4, 4],
      );
      const picked = (boxes, scores) => ow.nonMaxSuppression(boxes, scores).indices;
      expect(await run(picked, boxes, make([4, 3, 2, 1], [4]))).toEqual([0, 2, 3, -1]);
    });

    test("classes that differ only past 32 bits stay apart", async () => {
      const boxes = make(Array(3).fill([0, 0, 1, 1]).flat(), [3, 4]);
      const classes = make([0n, 1n << 32n, 1n << 32n], [3], "int64");
      const picked = (boxes, scores, classes) =>
        ow.nonMaxSuppression(boxes, scores, { classes }).indices;
      expect(await run(picked, boxes, make([3, 2, 1], [3]), classes)).toEqual([0, 1, -1]);
    });

    test("a histogram may span all the positive floats", async () => {
      const counted = (x) => ow.histogram(x, { bins: 4, range: [0, 3e38] });
      expect(await run(counted, make([1e37, 1e38, 2e38, 2.9e38], [1, 4]))).toEqual([1, 1, 1, 1]);
    });

    describe("a normalised coefficient of floats", () => {
      const [rows, columns, side] = [12, 40, 10];
      const pattern = (length) => Array.from({ length }, (_, i) => Number((i * i) % 37 < 3));
      const match = (x, template) => ow.matchTemplate(x, template, "coefficientNormalized");
      const scores = (paint) =>
        run(
          match,
          make(pattern(rows * columns).map(paint), [rows, columns]),
          make(pattern(side * side), [side, side]),
        );

      test("is the same for a faint texture as for a strong one", async () => {
        const [strong, faint] = [await scores((x) => x), await scores((x) => 1 + x / 1024)];
        expect(Math.max(...strong)).toBeGreaterThan(0.2);
        expect(Math.max(...faint.map((x, i) => Math.abs(x - strong[i])))).toBeLessThan(1e-3);
      });

      test("finds nothing in the last bit", async () => {
        expect(new Set(await scores((x) => 1 + x * 2 ** -23))).toEqual(new Set([0]));
      });
    });

    test("an integral image never wraps", async () => {
      const filled = (value) => make(new Uint16Array(90000).fill(value), [300, 300], "uint16");
      expect((await run(ow.integralImage, filled(40000))).at(-1)).toBe(3.6e9);
      await expect(run(ow.integralImage, filled(65535))).rejects.toEqual(
        errorWith("limit-exceeded"),
      );
      const wide = (x) => ow.integralImage(x, { outputDataType: "uint64" });
      expect((await run(wide, filled(65535))).at(-1)).toBe(65535n * 90000n);
    });

    test("a result that fits is not lost to the size of its terms", async () => {
      const sides = [make([3e20, 3e-30], [1, 2]), make([4e20, -4e-30], [1, 2])];
      expectRatios(await run(ow.magnitude, ...sides), [5e20, 5e-30]);
      const huge = make(Array(4).fill(3e38), [1, 2, 2, 1]);
      expectRatios(await run((x) => ow.boxBlur(x, 9), huge), Array(4).fill(3e38));
      const aligned = (x, boxes) => ow.roiAlign(x, boxes, [1, 1]);
      expectRatios(await run(aligned, huge, make([0, 0, 2, 2], [1, 4])), [3e38]);
    });
  },
);
