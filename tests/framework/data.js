// Seeded test data. A case's name is its seed, so it gets the same values on every run.

import {
  clampTo,
  DTYPES,
  fitInteger,
  isComplex,
  isFloat,
  powerOfTwo,
  roundFloat,
  ulp,
} from "./dtypes.js";
import { Host } from "./host.js";

const SIGNS = [1, -1];

export class Data {
  #state = 0;
  #subnormals;

  /** With `subnormals` false there are no float32 subnormals, which WebGPU may take for zero. */
  constructor(seed, { subnormals = true } = {}) {
    for (const letter of seed)
      this.#state = Math.imul(this.#state ^ letter.codePointAt(0), 0x01000193) + 1;
    this.#subnormals = subnormals;
  }

  #word() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let word = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
    return (word ^ (word >>> 16)) >>> 0;
  }

  /** A number in [low, high). */
  number(low = 0, high = 1) {
    return low + ((this.#word() + (this.#word() >>> 11) / 2 ** 21) / 2 ** 32) * (high - low);
  }

  /** An integer in [low, high]. */
  integer(low, high) {
    return low + Math.floor((this.#word() / 2 ** 32) * (high - low + 1));
  }

  pick(items) {
    return items[this.integer(0, items.length - 1)];
  }

  #keepsSubnormals(dtype) {
    return this.#subnormals || dtype === "float16";
  }

  /** The values of `dtype` where arithmetic tends to go wrong, as a vector. */
  edges(dtype) {
    const values = isFloat(dtype) ? this.#floatEdges(dtype) : integerEdges(dtype);
    return new Host(dtype, [values.length], values);
  }

  #floatEdges(dtype) {
    const { largest, smallestNormal, epsilon } = DTYPES[dtype];
    const sizes = [
      0,
      smallestNormal,
      0.5,
      1 - epsilon / 2,
      1,
      1 + epsilon,
      1.5,
      2,
      2.5,
      3,
      128,
      256,
    ];
    sizes.push(1 / epsilon - 0.5, 2 / epsilon, largest);
    if (this.#keepsSubnormals(dtype)) sizes.push(ulp(dtype, 0));
    const finite = sizes.flatMap((size) => [size, -size]);
    return isComplex(dtype) ? finite : [...finite, Infinity, -Infinity, NaN];
  }

  #anyFloat(dtype) {
    const { maxExponent, precision } = DTYPES[dtype];
    const kind = this.integer(0, 3);
    if (kind < 2) return roundFloat(dtype, kind ? this.number(-1, 1) : this.number(-12, 12));
    const lowest = 1 - maxExponent - (this.#keepsSubnormals(dtype) ? precision : 0);
    const exponent = kind === 2 ? this.integer(-8, 8) : this.integer(lowest, maxExponent);
    return roundFloat(dtype, this.pick(SIGNS) * this.number(1, 1.99) * powerOfTwo(exponent));
  }

  #anyInteger(dtype) {
    if (dtype === "bool") return this.integer(0, 1);
    const { bits, signed } = DTYPES[dtype];
    const dropped = this.integer(0, 1) * this.integer(0, bits - 1);
    if (bits === 64) {
      return (
        fitInteger(dtype, (BigInt(this.#word()) << 32n) | BigInt(this.#word())) >> BigInt(dropped)
      );
    }
    const shift = 32 - bits + dropped;
    return signed ? this.#word() >> shift : this.#word() >>> shift;
  }

  /** Values of every size that `dtype` holds, one in eight of them an edge. */
  any(dtype, shape) {
    const edges = this.edges(dtype).values;
    const draw = isFloat(dtype) ? () => this.#anyFloat(dtype) : () => this.#anyInteger(dtype);
    return Host.fill(dtype, shape, () => (this.integer(0, 7) ? draw() : this.pick(edges)));
  }

  /** As `any`, with subnormals on every device: moving data must keep them. */
  moved(dtype, shape) {
    return new Data(String(this.#word())).any(dtype, shape);
  }

  uniform(dtype, shape, low = -1, high = 1) {
    if (isFloat(dtype))
      return Host.fill(dtype, shape, () => roundFloat(dtype, this.number(low, high)));
    const { min, max } = DTYPES[dtype];
    const [first, last] = [low, high].map((end) => clampTo(end, Number(min), Number(max)));
    return Host.fill(dtype, shape, () => this.integer(first, last));
  }

  /** Values drawn from `pool`, so that many are equal. */
  among(dtype, shape, pool = this.any(dtype, [7]).values) {
    return Host.fill(dtype, shape, () => this.pick(pool));
  }

  /** Puts one of `values` in about one place in `period`. */
  sprinkle(host, values, period) {
    return Host.fill(host.dtype, host.shape, (i) =>
      this.integer(1, period) > 1 ? host.values[i] : this.pick(values),
    );
  }
}

function integerEdges(dtype) {
  const { min, max, bits } = DTYPES[dtype];
  const powers = [7n, 8n, 16n, 24n, 31n, 32n, 53n].flatMap((n) => [1n << n, (1n << n) + 1n]);
  const sizes = [
    0n,
    1n,
    2n,
    3n,
    BigInt(bits - 1),
    BigInt(bits),
    ...powers,
    max / 2n + 1n,
    max - 1n,
    max,
  ];
  const values = new Set([min, ...sizes, ...sizes.map((size) => -size)]);
  return [...values]
    .filter((value) => value >= min && value <= max)
    .map((value) => fitInteger(dtype, value));
}
