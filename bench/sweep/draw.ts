// A case of the sweep, and the seeded choices that its generator makes it from.

import { sizeOf } from "../harness/arrays.ts";

export const ARRAYS = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int8: Int8Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  float16: Float16Array,
  float32: Float32Array,
  float64: Float64Array,
};

export type Dtype = keyof typeof ARRAYS;

export interface Operand {
  dtype: Dtype;
  shape: number[];
  /** The element at `index`, given a random number from [0, 1). Integers are rounded down. */
  element(random: number, index: number): number;
  /** Whether the file holds it. */
  isConstant?: boolean;
}

export type Attributes = Record<string, number | string | number[] | Uint8Array>;

export interface Case {
  /** `undefined` leaves an optional input out. */
  inputs: (Operand | undefined)[];
  attributes?: Attributes;
  /** How many of the inputs the node takes, if only its graphs read the rest. */
  ownInputs?: number;
  outputs?: number;
  opset?: number;
  /** A node that takes the first output, where that is not a tensor. */
  reader?: { operator: string; attributes: Attributes };
  /** Whether two libraries need only agree on the shape. */
  isRandom?: boolean;
  /** How far apart two results may be because each was rounded to a whole number. */
  rounding?: number;
}

export interface Family {
  /** With spaces between them. */
  operators: string;
  /** How many cases each operator gets. */
  count: number;
  generate(draw: Draw, operator: string): Case;
}

export const family = (operators: string, count: number, generate: Family["generate"]): Family => ({
  operators,
  count,
  generate,
});

/** Uniform in [least, limit). */
export const between = (dtype: Dtype, shape: number[], least: number, limit: number): Operand => ({
  dtype,
  shape,
  element: (random) => least + random * (limit - least),
});

export function data(dtype: Dtype, shape: number[]): Operand {
  if (dtype.startsWith("float")) return between(dtype, shape, -1, 1);
  if (dtype === "bool") return between(dtype, shape, 0, 2);
  return between(dtype, shape, dtype.startsWith("u") ? 0 : -50, 50);
}

export const constant = (operand: Operand): Operand => ({ ...operand, isConstant: true });

export const weights = (dtype: Dtype, shape: number[]): Operand => constant(data(dtype, shape));

export const list = (items: number[], dtype: Dtype = "int64"): Operand =>
  constant({ dtype, shape: [items.length], element: (_, index) => items[index] });

export const scalar = (value: number, dtype: Dtype = "int64"): Operand => ({
  ...list([value], dtype),
  shape: [],
});

const MOST_ELEMENTS = 2 ** 20;

export class Draw {
  #state = 0x811c9dc5;
  /** About how many elements the case's largest tensor has. */
  readonly elements: number;

  constructor(seed: string, limit: number) {
    for (const letter of seed)
      this.#state = Math.imul(this.#state ^ letter.charCodeAt(0), 0x1000193);
    this.elements = Math.min(limit, Math.round(MOST_ELEMENTS / 8 ** this.random()));
  }

  random(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    const mixed = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    const again = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((again ^ (again >>> 16)) >>> 0) / 2 ** 32;
  }

  below(limit: number): number {
    return Math.floor(this.random() * limit);
  }

  pick<T extends string | number | object>(...choices: T[]): T {
    return choices[this.below(choices.length)];
  }

  shuffled(length: number): number[] {
    const keys = Array.from({ length }, () => this.random());
    return [...keys.keys()].sort((a, b) => keys[a] - keys[b]);
  }

  float(): Dtype {
    return this.pick("float32", "float32", "float32", "float16", "float64");
  }

  integer(): Dtype {
    return this.pick("int32", "int64", "int64", "uint8", "int8", "uint32");
  }

  number(): Dtype {
    return this.random() < 0.6 ? this.float() : this.integer();
  }

  /** Any dtype, for the operators that only move elements. */
  any(): Dtype {
    return this.pick("float32", "float32", "float16", "int64", "int32", "uint8", "bool");
  }

  /** Fills the zeros of `pattern` with one size, which makes about `elements` in all. */
  fit(pattern: number[], elements = this.elements): number[] {
    const fixed = pattern.filter((size) => size > 0);
    const size = (elements / sizeOf(fixed)) ** (1 / (pattern.length - fixed.length));
    return pattern.map((given) => given || Math.max(2, Math.round(size)));
  }

  /** Long and short axes come in every place. */
  shape(leastRank = 1, elements = this.elements): number[] {
    const short = this.pick(2, 3, 3, 4, 5, 12);
    const patterns = [
      [0],
      [0, 0],
      [0, short],
      [0, short],
      [short, 0],
      [0, short, 0],
      [0, short, short],
      [this.pick(1, 8), 0, this.pick(64, 384, 768)],
      [1, this.pick(3, 16, 64), 0, 0],
      [1, 0, 0, 3],
      [0, 256, 7, 7],
      [short, 0, 2, 0, 0],
    ];
    return this.fit(this.pick(...patterns.filter(({ length }) => length >= leastRank)), elements);
  }

  /** A batch, channels and `rank` axes of space. */
  image(
    rank: number,
    channels: number = this.pick(1, 3, 16, 64, 256),
    elements = this.elements,
  ): number[] {
    return this.fit([this.pick(1, 1, 4), channels, ...Array(rank).fill(0)], elements);
  }

  /** One that is longer than 1. */
  axis(shape: number[]): number {
    return this.pick(...[...shape.keys()].filter((axis) => shape[axis] > 1));
  }

  broadcastingTo(shape: number[]): number[] {
    const axis = this.axis(shape);
    const alone = shape.map((size, at) => (at === axis ? size : 1));
    return this.pick(shape, [], shape.slice(-1), shape.with(axis, 1), alone);
  }
}
