// The framework's assertions. They need no test runner, and throw a plain Error.

import { show } from "./cases.js";
import { isFloat, roundFloat, ulp } from "./dtypes.js";
import { findAll, Host, mapAll } from "./host.js";
import { allowedError } from "./tolerances.js";

export function checkEqual(actual, expected, what) {
  if (show(actual) !== show(expected))
    throw new Error(`${what}: got ${show(actual)}, expected ${show(expected)}`);
}

/** Checks that `action` throws, or rejects with, an `OpweaveError` of `code`, and gives it. */
export async function checkRefused(action, code) {
  try {
    await action();
  } catch (error) {
    if (error.name === "OpweaveError" && error.code === code) return error;
    throw new Error(`expected ${code}, got ${error.code ?? error.name}: ${error.message}`, {
      cause: error,
    });
  }
  throw new Error(`expected ${code}, but the call succeeded`);
}

function isCloseInteger(got, expected, i, tolerance, device) {
  if (!expected.unrounded) return got === expected.values[i];
  return Math.abs(got - expected.values[i]) <= 0.5 + tolerance.bound(expected, i, device);
}

function isCloseFloat(got, expected, i, tolerance, device) {
  const { dtype } = expected;
  const wanted = expected.values[i];
  const rounded = roundFloat(dtype, wanted);
  if (Object.is(got, rounded)) return true;
  if (got === rounded) return !tolerance.signedZeros;
  if (!Number.isFinite(wanted)) return false;
  const allowed = allowedError(tolerance, expected, i, device);
  if (Number.isFinite(got)) return Math.abs(got - wanted) <= allowed;
  return got === roundFloat(dtype, wanted + Math.sign(got) * allowed);
}

/** Two words for each value. Equal words are the same value in every dtype, and quick to compare. */
const wordsOf = ({ values }) => new Int32Array(values.buffer, values.byteOffset, 2 * values.length);

function checkValues(actual, expected, accepted, tolerance, device, what) {
  if (expected.pairs) {
    const parts = [actual.asPairs(), expected.pairs, accepted?.asPairs()];
    return checkValues(...parts, tolerance, device, what);
  }
  const isClose = isFloat(expected.dtype) ? isCloseFloat : isCloseInteger;
  const [own, known] = [actual, accepted ?? expected].map(wordsOf);
  let first;
  let wrong = 0;
  for (let i = 0, { size } = expected; i < size; i++) {
    if (own[2 * i] === known[2 * i] && own[2 * i + 1] === known[2 * i + 1]) continue;
    if (isClose(actual.values[i], expected, i, tolerance, device)) continue;
    first ??= i;
    wrong++;
  }
  if (!wrong) return;
  const [got, wanted] = [actual.values[first], expected.values[first]];
  const text = (value) => (Object.is(value, -0) ? "-0" : String(value));
  let detail = `[${first}] is ${text(got)}, expected ${text(wanted)}`;
  if (isFloat(expected.dtype)) {
    const inUlps = (error) => (error / ulp(expected.dtype, wanted)).toPrecision(3);
    const allowed = inUlps(allowedError(tolerance, expected, first, device));
    detail += ` (${inUlps(Math.abs(got - wanted))} ULP off, "${tolerance.name}" allows ${allowed})`;
  }
  const operands = expected.operands
    ? ` from ${expected.operands(first).map(text).join(", ")}`
    : "";
  throw new Error(`${what}: ${wrong} of ${expected.size} wrong; ${detail}${operands}`);
}

/**
 * Compares results: one `Host`, or several in an array or an object. `accepted` may be a result that
 * has passed the same check, whose values need not be judged again.
 */
export function checkResult(actual, expected, tolerance, device, what, accepted) {
  const outline = (result) => mapAll(result, Host, ({ dtype, shape }) => `${dtype}[${shape}]`);
  checkEqual(outline(actual), outline(expected), what);
  const [wanted, known] = [expected, accepted].map((result) => findAll(result, Host));
  findAll(actual, Host).forEach((host, i) => {
    const part = wanted.length > 1 ? `${what}, output ${i}` : what;
    checkValues(host, wanted[i], known[i], tolerance, device, part);
  });
}
