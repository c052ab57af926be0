// Every tolerance of the test suite. Integers and bools are compared exactly, unless the reference
// marks its integers `unrounded`: those come from floats, and near a tie may round either way.
//
// A tolerance gives, for one element of a reference result, the error allowed in the type that the
// operator computes in (float32 for float16), or 0 for "the reference, rounded to nearest".

import { DTYPES, ulp } from "./dtypes.js";

/**
 * - `cpu`, `gpu`: ULPs of the result.
 * - `sums`, `gpuSums`: multiples of the usual error of a sum. Rounding errors add up as a random walk, so n
 *   terms whose sizes total M lose about √n · M · ε / 2, and the terms themselves 2 · M · ε.
 * - On the GPU a function may also be off by what 2 ε of its argument changes, as WGSL's own are
 *   (3 + 2|x| ULP for exp), and a subnormal result may be zero.
 */
function tolerance(name, { cpu, gpu, sums = 0, gpuSums = sums, cap = Infinity }) {
  const bound = (expected, i, device) => {
    const dtype = expected.dtype === "float64" ? "float64" : "float32";
    const { epsilon, smallestNormal } = DTYPES[dtype];
    const value = expected.values[i];
    const onGpu = device !== "cpu";
    const ulps = onGpu ? gpu : cpu;
    if (ulps === 0) return onGpu && Math.abs(value) < smallestNormal ? smallestNormal : 0;
    const summed =
      (onGpu ? gpuSums : sums) *
      (2 + Math.sqrt(expected.terms ?? 0) / 2) *
      (expected.magnitude?.[i] || 0);
    const shifted = onGpu ? 2 * (expected.sensitivity?.(i) || 0) : 0;
    const total = Math.min(ulps * ulp(dtype, value) + (summed + shifted) * epsilon, cap);
    return Math.abs(value) < 2 * smallestNormal ? total + smallestNormal : total;
  };
  return { name, bound };
}

/** Moved data: the very same value, down to the sign of a zero. */
export const identical = { name: "identical", bound: () => 0, signedZeros: true };

/** One IEEE operation or none: add, multiply, compare, round, convert. */
export const exact = tolerance("exact", { cpu: 0, gpu: 0 });

/** Division and square root: exact on the CPU, and WGSL's 2.5 ULP, rounded up, on the GPU. */
export const quotient = tolerance("quotient", { cpu: 0, gpu: 3 });

/** A few roundings, some of them of the options, as in `alpha · x + beta`. */
export const arithmetic = tolerance("arithmetic", { cpu: 2, gpu: 4, sums: 1 });

/** exp, log, erf, the trigonometric functions and what is made of them. */
export const transcendental = tolerance("transcendental", { cpu: 4, gpu: 8, sums: 1 });

/** Reductions, products of matrices, convolutions, pools and interpolation. */
export const summed = tolerance("summed", { cpu: 1, gpu: 3, sums: 1 });

/** A sum whose terms may first be rounded to integers: the reference says what that can cost. */
export const roundedTerms = {
  name: "roundedTerms",
  bound: (expected, i, device) => summed.bound(expected, i, device) + expected.rounding[i],
};

/** A sum and then a function of it: normalisations, softmax, attention, recurrent cells. */
export const normalized = tolerance("normalized", { cpu: 4, gpu: 8, sums: 1 });

/** Results of length one, which are also within 1e-6. */
export const unitLength = tolerance("unitLength", { cpu: 4, gpu: 8, sums: 1, cap: 1e-6 });

/** Winograd's transforms scale terms by up to 8 before they cancel. Only the CPU uses them. */
export const winograd = tolerance("winograd", { cpu: 1, gpu: 3, sums: 8, gpuSums: 1 });

/** Fourier transforms: a share of the largest result of the line, which is the `magnitude`. */
export const spectral = {
  name: "spectral",
  bound: (expected, i) => 1e-6 * expected.magnitude[i],
};

/** Histograms of gradients, which are scaled to a length of 1 however faint the gradients are. */
export const descriptor = { name: "descriptor", bound: () => 1e-4 };

/**
 * Optical flow stops at a step of 0.01 pixels, so rounding may add or save one on each of two levels.
 * The `magnitude` is how much a value changes with each pixel that its point moves.
 */
export const tracked = {
  name: "tracked",
  bound: (expected, i) => 0.02 * (expected.magnitude?.[i] ?? 1),
};

/** The error allowed in a stored element: float16 adds its one rounding, and 1 ULP is enough. */
export function allowedError(tolerance, expected, i, device) {
  const bound = tolerance.bound(expected, i, device);
  if (expected.dtype !== "float16" || bound < 2 ** -100) return bound;
  const gap = ulp("float16", expected.values[i]);
  return Math.max(gap, gap / 2 + bound);
}
