// Tensors in plain JavaScript, and the index arithmetic that the references share.

import { DTYPES, fromHalfBits, isBig, isComplex, isFloat, toHalfBits } from "./dtypes.js";

export function range(length) {
  const all = new Array(length > 0 ? Math.floor(length) : 0);
  for (let i = 0; i < all.length; i++) all[i] = i;
  return all;
}

export const sizeOf = (shape) => shape.reduce((size, length) => size * length, 1);
export const axisOf = (axis, rank) => (axis < 0 ? axis + rank : axis);
export const axesOf = (axes, rank) => [axes].flat().map((axis) => axisOf(axis, rank));
export const sameShape = (a, b) => a.length === b.length && a.every((n, i) => n === b[i]);

const isHalf = (dtype) => isFloat(dtype) && DTYPES[dtype].array === Uint16Array;
const truncated = (value) => BigInt(typeof value === "number" ? Math.trunc(value) : value);

/**
 * Values are float64, or bigints for the 64-bit integers. In a complex tensor that is only moved,
 * the one number v stands for the element (v, −v). Any other has its parts in `pairs`.
 *
 * A reference leaves its float values unrounded, and may add what the tolerances need: `magnitude`
 * (each value's sum of absolute terms), `terms` (how many), and `sensitivity(i)` (|x · f′(x)|).
 */
export class Host {
  constructor(dtype, shape, values) {
    const Values = isBig(dtype) ? DTYPES[dtype].array : Float64Array;
    this.dtype = dtype;
    this.shape = [...shape];
    this.values =
      values && isBig(dtype) ? Values.from(values, BigInt) : new Values(values ?? sizeOf(shape));
  }

  /** `element` gets the flat index. */
  static fill(dtype, shape, element) {
    const host = new Host(dtype, shape);
    const { values } = host;
    if (isBig(dtype)) for (let i = 0; i < values.length; i++) values[i] = truncated(element(i));
    else for (let i = 0; i < values.length; i++) values[i] = Number(element(i));
    return host;
  }

  /** `element` gets the coordinates. */
  static build(dtype, shape, element) {
    const at = shape.map(() => 0);
    return Host.fill(dtype, shape, (i) => {
      const value = element(at, i);
      for (let axis = shape.length - 1; axis >= 0 && ++at[axis] === shape[axis]; axis--)
        at[axis] = 0;
      return value;
    });
  }

  /** As `build`, where `element` gives `[value, magnitude]` of a sum of `terms` terms. */
  static sums(dtype, shape, terms, element) {
    const magnitude = new Float64Array(sizeOf(shape));
    const host = Host.build(dtype, shape, (at, i) => {
      const sum = element(at, i);
      magnitude[i] = sum[1];
      return sum[0];
    });
    return Object.assign(host, { magnitude, terms });
  }

  /** The complex numbers whose parts lie along the last axis of a float32 tensor. */
  static ofPairs(pairs) {
    const real = Host.fill("complex64", pairs.shape.slice(0, -1), (i) => pairs.values[2 * i]);
    return Object.assign(real, { pairs });
  }

  /** From the array that `Tensor.data()` gives. */
  static decode({ dtype, shape }, data) {
    const length = sizeOf(shape) * (isComplex(dtype) ? 2 : 1);
    if (!(data instanceof DTYPES[dtype].array) || data.length !== length) {
      throw new Error(`${dtype} [${shape}] came as a ${data.constructor.name} of ${data.length}`);
    }
    if (isHalf(dtype)) return decodeHalves(dtype, shape, data);
    if (!isComplex(dtype)) {
      const host = new Host(dtype, shape);
      host.values.set(data);
      return host;
    }
    const moved = (i) => (data[2 * i] === -data[2 * i + 1] ? data[2 * i] : NaN);
    const pairs = new Host(dtype === "complex64" ? "float32" : "float64", [...shape, 2], data);
    return Object.assign(Host.fill(dtype, shape, moved), { pairs });
  }

  /** The array that `tensor()` takes. */
  encode() {
    const { dtype, values } = this;
    const Data = DTYPES[dtype].array;
    if (isHalf(dtype)) return encodeHalves(dtype, values);
    return new Data(isComplex(dtype) ? this.asPairs().values : values);
  }

  /** The real and imaginary parts, along a new last axis. */
  asPairs() {
    const part = (i) =>
      i % 2 === 0 ? this.values[i / 2] : isComplex(this.dtype) && -this.values[i >> 1];
    return this.pairs ?? Host.fill("float32", [...this.shape, 2], part);
  }

  get rank() {
    return this.shape.length;
  }

  get size() {
    return this.values.length;
  }

  /** The flat index of `at`, broadcasting: extra leading coordinates and axes of one are ignored. */
  offset(at) {
    const { shape } = this;
    const extra = at.length - shape.length;
    let offset = 0;
    for (let axis = 0; axis < shape.length; axis++) {
      if (shape[axis] !== 1) offset = offset * shape[axis] + at[axis + extra];
    }
    return offset;
  }

  get(at) {
    return this.values[this.offset(at)];
  }

  reshaped(shape) {
    return Object.assign(new Host(this.dtype, []), this, { shape });
  }
}

const HALVES = {};

function decodeHalves(dtype, shape, data) {
  HALVES[dtype] ??= new Float64Array(2 ** 16).map((_, bits) => fromHalfBits(dtype, bits));
  const [host, table] = [new Host(dtype, shape), HALVES[dtype]];
  const { values } = host;
  for (let i = 0; i < values.length; i++) values[i] = table[data[i]];
  return host;
}

function encodeHalves(dtype, values) {
  const data = new Uint16Array(values.length);
  for (let i = 0; i < data.length; i++) data[i] = toHalfBits(dtype, values[i]);
  return data;
}

export function broadcastShapes(...shapes) {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  return range(rank).map(
    (axis) => shapes.map((s) => s[axis - rank + s.length] ?? 1).find((n) => n !== 1) ?? 1,
  );
}

/** A tensor whose every element is the one of `x` at `source(at)`, or `fill` where that is null. */
export const remap = (x, shape, source, fill = 0) =>
  Host.build(x.dtype, shape, (at) => {
    const from = source(at);
    return from ? x.get(from) : fill;
  });

/** The flat index of each place along `axes`, where the other coordinates are 0. */
function offsetsOver(shape, axes) {
  return axes.reduce(
    (outer, axis) => {
      const [length, stride] = [shape[axis], sizeOf(shape.slice(axis + 1))];
      const offsets = new Array(outer.length * length);
      for (let i = 0; i < outer.length; i++) {
        for (let j = 0; j < length; j++) offsets[i * length + j] = outer[i] + j * stride;
      }
      return offsets;
    },
    [0],
  );
}

/** Calls `visit(values, offsets, index)` for each run of elements that `axes` span. */
export function eachLane({ shape, values }, axes, visit) {
  const steps = offsetsOver(shape, axes);
  const others = range(shape.length).filter((axis) => !axes.includes(axis));
  offsetsOver(shape, others).forEach((start, index) => {
    const [lane, offsets] = [new Array(steps.length), new Array(steps.length)];
    for (let i = 0; i < steps.length; i++) {
      offsets[i] = start + steps[i];
      lane[i] = values[offsets[i]];
    }
    visit(lane, offsets, index);
  });
}

/** A compensated sum, so that a long float64 reference is better than what it judges. */
export function sum(values) {
  let total = 0;
  let lost = 0;
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    const next = total + value;
    lost += Math.abs(total) >= Math.abs(value) ? total - next + value : value - next + total;
    total = next;
  }
  return Number.isFinite(total) ? total + lost : total;
}

/** Reorders `items`, which follow the letters of `from`, to follow those of `to`. */
export const relayout = (items, from, to) => [...to].map((letter) => items[from.indexOf(letter)]);

const isPlain = (value) => value?.constructor === Object;

/** Copies nested arrays and plain objects, replacing each instance of `type`. */
export function mapAll(value, type, replace) {
  if (value instanceof type) return replace(value);
  if (Array.isArray(value)) return value.map((item) => mapAll(item, type, replace));
  if (!isPlain(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapAll(item, type, replace)]),
  );
}

export function findAll(value, type) {
  const found = [];
  mapAll(value, type, (item) => found.push(item));
  return found;
}

/** The arguments of a call, with more options. */
export const withOptions = (args, options) =>
  isPlain(args.at(-1))
    ? [...args.slice(0, -1), { ...args.at(-1), ...options }]
    : [...args, options];
