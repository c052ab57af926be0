// The sweep's cases, as ONNX files and the arrays that they are fed.

import * as onnx from "../../tests/onnx/write.js";
import { sizeOf } from "../harness/arrays.ts";
import { ARRAYS, type Case, Draw, type Dtype, type Operand } from "./draw.ts";
import { control } from "./families/control.ts";
import { elementwise } from "./families/elementwise.ts";
import { matrices } from "./families/matrix.ts";
import { movement } from "./families/movement.ts";
import { reduction } from "./families/reduction.ts";
import { sampling } from "./families/sampling.ts";
import { windows } from "./families/windows.ts";

const OPSET = 21;

export interface HostTensor {
  dtype: Dtype;
  shape: number[];
  data: InstanceType<(typeof ARRAYS)[Dtype]>;
}

export interface Drawn {
  /** Its dtypes, shapes and attributes. */
  description: string;
  file: Uint8Array;
  feeds(): Record<string, HostTensor>;
  isRandom: boolean;
  rounding: number;
}

export interface Slot {
  /** Like `Conv/7`. */
  name: string;
  /** Another `attempt` gives another case. */
  draw(seed: string, attempt: number, mostElements: number): Drawn;
}

function filled({ dtype, shape, element }: Operand, draw: Draw): HostTensor {
  const length = sizeOf(shape);
  const values = new Float64Array(length);
  const isFloat = dtype.startsWith("float");
  for (let i = 0; i < length; i++) {
    const value = element(draw.random(), i);
    values[i] = isFloat ? value : Math.floor(value);
  }
  if (dtype !== "int64") return { dtype, shape, data: new ARRAYS[dtype](values) };
  const data = new BigInt64Array(length);
  for (let i = 0; i < length; i++) data[i] = BigInt(values[i]);
  return { dtype, shape, data };
}

function describeOperand(operand: Operand | undefined): string {
  if (!operand) return "none";
  const { dtype, shape, element, isConstant } = operand;
  const isSetting = isConstant && dtype === "int64" && shape.length < 2 && sizeOf(shape) <= 10;
  if (isSetting) return `(${Array.from({ length: sizeOf(shape) }, (_, i) => element(0, i))})`;
  return `${isConstant ? "constant " : ""}${dtype}[${shape}]`;
}

function describe({ inputs, attributes = {}, outputs = 1 }: Case): string {
  const operands = inputs.map(describeOperand);
  const isRepeated = operands.length > 2 && new Set(operands).size === 1;
  const settings = Object.entries(attributes).filter(([, value]) => !ArrayBuffer.isView(value));
  return [
    ...(isRepeated ? [`${operands.length} of ${operands[0]}`] : operands),
    ...settings.map(([name, value]) => `${name}=${value}`),
    ...(outputs > 1 ? [`${outputs} outputs`] : []),
  ].join(" ");
}

function written(operator: string, made: Case, draw: Draw): Drawn {
  const { inputs, attributes, ownInputs, outputs = 1, opset = OPSET, reader } = made;
  const names = inputs.map((input, i) => (input ? `x${i}` : ""));
  const named = inputs.flatMap((input, i) => (input ? [{ ...input, name: names[i] }] : []));
  const fed = named.filter(({ isConstant }) => !isConstant);
  const results = Array.from({ length: outputs }, (_, i) => `y${i}`);
  const nodes = [
    onnx.node(operator, names.slice(0, ownInputs), reader ? ["made"] : results, attributes),
  ];
  if (reader) nodes.push(onnx.node(reader.operator, ["made"], results, reader.attributes));
  const parts = {
    nodes,
    initializers: named
      .filter(({ isConstant }) => isConstant)
      .map((one) => onnx.weights(one.name, one.dtype, one.shape, filled(one, draw).data)),
    inputs: fed.map(({ name, dtype, shape }) => onnx.port(name, dtype, shape)),
    outputs: results.map((name) => onnx.port(name)),
  };
  return {
    description: describe(made),
    file: onnx.model(parts, { "": opset }),
    feeds: () => Object.fromEntries(fed.map((input) => [input.name, filled(input, draw)])),
    isRandom: made.isRandom ?? false,
    rounding: made.rounding ?? 0,
  };
}

const families = [elementwise, reduction, movement, matrices, windows, sampling, control].flat();

export const slots: Slot[] = families.flatMap(({ operators, count, generate }) =>
  operators.split(" ").flatMap((operator) =>
    Array.from({ length: count }, (_, i) => ({
      name: `${operator}/${i}`,
      draw(seed: string, attempt: number, mostElements: number) {
        const draw = new Draw(`${seed} ${operator} ${i} ${attempt}`, mostElements);
        return written(operator, generate(draw, operator), draw);
      },
    })),
  ),
);
