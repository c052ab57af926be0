// The ways to run a case. A runner is `{ name, device, depth, results }`, where
// `results(operatorName, args, expected)` yields `[how, result]` for each way it makes the call,
// with `Host`s for tensors on both sides. `expected` is undefined when the call should be refused.

import * as opweave from "opweave";
import { checkEqual, checkResult } from "./check.js";
import { isFloat } from "./dtypes.js";
import { findAll, Host, mapAll, sameShape, withOptions } from "./host.js";
import { identical } from "./tolerances.js";

export const upload = (host, device, library = opweave) =>
  library.tensor(host.encode(), host.shape, { dtype: host.dtype, device });

/** Reads back every tensor in `result`. */
export async function download(result, library = opweave) {
  const tensors = findAll(result, library.Tensor);
  const hosts = await Promise.all(
    tensors.map(async (each) => Host.decode(each, await each.data())),
  );
  return mapAll(result, library.Tensor, () => hosts.shift());
}

export const specsOf = (args, device) =>
  mapAll(args, Host, ({ dtype, shape }) => ({ dtype, shape, device }));

/** A tensor that differs from `expected` everywhere, so that an element left unwritten shows. */
function poison({ dtype, shape, values }) {
  if (isFloat(dtype)) return Host.fill(dtype, shape, (i) => (Number.isNaN(values[i]) ? 1 : NaN));
  return Host.fill(dtype, shape, (i) =>
    dtype === "bool" ? 1 - values[i] : Number(values[i]) === 85 ? 42 : 85,
  );
}

function checkValidation(operator, args, expected, device) {
  const verdict = operator.validate(...specsOf(args, device));
  if (!verdict.ok) throw new Error(`validate refused a call that ran: ${verdict.error.message}`);
  const outline = (outputs) => outputs.map(({ dtype, shape }) => [dtype, shape]);
  checkEqual(outline(verdict.outputs), outline(findAll(expected, Host)), "validate");
}

const TAKES_NO_TENSOR = /^(random.*|linspace|eye|.*Window|melFilterBank)$/;

/** An operator that takes no tensor is told its device. */
export const placed = (name, args, device) =>
  TAKES_NO_TENSOR.test(name) ? withOptions(args, { device }) : args;

async function* eagerResults(library, device, name, given, expected) {
  const args = placed(name, given, device);
  const operator = library[name];
  const live = library.memory().tensors;
  const made = [];
  const own = (result) => {
    made.push(...findAll(result, library.Tensor));
    return result;
  };
  try {
    const call = mapAll(args, Host, (host) => own(upload(host, device, library)));
    const inputs = findAll(call, library.Tensor);
    const callInto = (out) => {
      if (operator(...withOptions(call, { out })) !== out)
        throw new Error("`out` was not returned");
      return download(out, library);
    };
    yield ["result", await download(own(operator(...call)), library)];
    checkValidation(operator, args, expected, device);

    const single = expected instanceof Host;
    if (single)
      yield ["poisoned out", await callInto(own(upload(poison(expected), device, library)))];
    checkResult(
      await download(inputs, library),
      findAll(args, Host),
      identical,
      device,
      "inputs after the call",
    );

    const fits = (input) =>
      input.dtype === expected.dtype && sameShape(input.shape, expected.shape);
    const aliases = single ? inputs.filter(fits) : [];
    // The size picks which input, so that the cases between them try each.
    if (aliases.length)
      yield ["an input as out", await callInto(aliases[expected.size % aliases.length])];
  } finally {
    for (const each of made) each.dispose();
  }
  checkEqual(library.memory().tensors, live, "live tensors after the case");
}

const eager = (library, device, depth) => ({
  name: `eager ${device}`,
  device,
  depth,
  results: (...call) => eagerResults(library, device, ...call),
});

/** Traces a call whose `variables` are inputs, with `shapeOf` each; other tensors are constants. */
function traceCall(library, name, args, variables, shapeOf) {
  const specs = variables.map((host, i) => [`x${i}`, { dtype: host.dtype, shape: shapeOf(host) }]);
  let result;
  const program = library.trace(Object.fromEntries(specs), (inputs) => {
    const value = (host) => inputs[`x${variables.indexOf(host)}`] ?? upload(host, "cpu", library);
    result = library[name](...mapAll(args, Host, value));
    const values = "dtype" in result ? [result] : Object.values(result);
    return Object.fromEntries(values.map((each, i) => [`y${i}`, each]));
  });
  const regroup = (hosts) => {
    if ("dtype" in result) return hosts[0];
    if (Array.isArray(result)) return hosts;
    return Object.fromEntries(Object.keys(result).map((key, i) => [key, hosts[i]]));
  };
  return { program, regroup };
}

async function runProgram({ program, regroup }, variables, device) {
  const session = await program.compile({ device }).finally(() => program.dispose());
  const feeds = variables.map((host, i) => [`x${i}`, { data: host.encode(), shape: host.shape }]);
  const outputs = await session.run(Object.fromEntries(feeds)).finally(() => session.dispose());
  return regroup(Object.values(outputs).map((output) => Host.decode(output, output.data)));
}

async function* programResults(library, device, name, args) {
  const before = library.memory();
  const all = [...new Set(findAll(args, Host))];
  const fixed = (host) => host.shape;
  yield ["traced", await runProgram(traceCall(library, name, args, all, fixed), all, device)];

  if (device === "cpu") {
    // All but the first are weights, which are folded and packed; the first has a named size.
    const first = all.slice(0, 1);
    const named = ({ shape }) => shape.map((size, axis) => (axis ? size : "n"));
    let traced;
    try {
      traced = traceCall(library, name, args, first, named);
    } catch (error) {
      if (!/fixed size/.test(error.message)) throw error;
      traced = traceCall(library, name, args, first, fixed);
    }
    const bytes = await traced.program.save().finally(() => traced.program.dispose());
    const program = await library.loadProgram(bytes);
    yield ["saved and reloaded", await runProgram({ ...traced, program }, first, device)];
  }
  const after = library.memory();
  checkEqual([after.tensors, after.cpuBytes], [before.tensors, before.cpuBytes], "memory");
}

const program = (library, device, depth) => ({
  name: `program ${device}`,
  device,
  depth,
  results: (...call) => programResults(library, device, ...call),
});

/**
 * The runners of one copy of the package. A software GPU takes tens of milliseconds to compile each
 * shader, so it runs fewer combinations.
 */
export const runnersOf = (library) => [
  eager(library, "cpu", 3),
  program(library, "cpu", 3),
  eager(library, "webgpu", 1),
  program(library, "webgpu", 1),
];

export const RUNNERS = runnersOf(opweave);
