// Writes small ONNX files. A message is a list of its fields' bytes.

function varint(number) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(number));
  for (; rest >= 128n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Uint8Array.of(...bytes, Number(rest));
}

export function join(parts) {
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => bytes.set(part, at) ?? at + part.length, 0);
  return bytes;
}

/** From fields by number. A field is an integer, text, bytes, or an array of those. */
export function message(fields) {
  const parts = Object.entries(fields).flatMap(([tag, values]) =>
    [values ?? []].flat().flatMap((value) => {
      if (typeof value === "number") return [varint(tag * 8), varint(value)];
      const bytes = typeof value === "string" ? new TextEncoder().encode(value) : value;
      return [varint(tag * 8 + 2), varint(bytes.length), bytes];
    }),
  );
  return join(parts);
}

const CODES = {
  float32: 1,
  uint8: 2,
  int8: 3,
  int32: 6,
  int64: 7,
  string: 8,
  bool: 9,
  float16: 10,
  float64: 11,
  uint32: 12,
  uint64: 13,
  float8e4m3fn: 17,
  uint4: 21,
  int4: 22,
};
export const code = (dtype) => CODES[dtype];

/** A size is a number, a name, or `null` for neither. */
export function port(name, dtype, shape) {
  const size = (size) => message(typeof size === "string" ? { 2: size } : { 1: size });
  const tensor = message({ 1: code(dtype), 2: shape && message({ 1: shape.map(size) }) });
  return message({ 1: name, 2: dtype && message({ 1: tensor }) });
}

export const weights = (name, dtype, shape, data) =>
  message({ 1: shape, 2: code(dtype), 8: name, 9: new Uint8Array(data.buffer) });

export function externalWeights(name, dtype, shape, place) {
  const entries = Object.entries(place).map(([key, value]) => message({ 1: key, 2: `${value}` }));
  return message({ 1: shape, 2: code(dtype), 8: name, 13: entries, 14: 1 });
}

/**
 * An attribute is an integer or text, a list of either, a graph, `{ tensor }`, or `{ reference }` to
 * an attribute of the function around it.
 */
export function node(operator, inputs, outputs, attributes = {}, domain = "") {
  const attribute = ([name, value]) => {
    if (typeof value === "number") return message({ 1: name, 3: value, 20: 2 });
    if (typeof value === "string") return message({ 1: name, 4: value, 20: 3 });
    if (value.tensor) return message({ 1: name, 5: value.tensor, 20: 4 });
    if (value.reference) return message({ 1: name, 21: value.reference });
    if (typeof value[0] === "string") return message({ 1: name, 9: value, 20: 8 });
    return message(
      Array.isArray(value) ? { 1: name, 8: value, 20: 7 } : { 1: name, 6: value, 20: 5 },
    );
  };
  const listed = Object.entries(attributes).map(attribute);
  return message({ 1: inputs, 2: outputs, 4: operator, 5: listed, 7: domain });
}

/** A model's own function from `x` to `y`, in the domain "local". */
export const localFunction = (name, nodes, opset = 17) =>
  message({ 1: name, 4: "x", 5: "y", 7: nodes, 9: message({ 2: opset }), 10: "local" });

export const graph = ({ nodes, initializers, inputs, outputs }) =>
  message({ 1: nodes, 5: initializers, 11: inputs, 12: outputs });

export function model(parts, opsets = { "": 17 }) {
  const imports = Object.entries(opsets).map(([domain, version]) =>
    message({ 1: domain, 2: version }),
  );
  const metadata = message({ 1: "labels", 2: "cat,dog" });
  return join([
    message({ 1: 8, 2: "tests", 7: graph(parts), 8: imports }),
    message({ 14: metadata, 25: parts.functions }),
  ]);
}

/** y = x + w, for two floats. */
export const adder = (w = weights("w", "float32", [2], Float32Array.of(10, 20))) =>
  model({
    nodes: [node("Add", ["x", "w"], ["y"])],
    initializers: [w],
    inputs: [port("x", "float32", [2])],
    outputs: [port("y", "float32", [2])],
  });
