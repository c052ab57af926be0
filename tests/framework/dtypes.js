// The element types as the tests see them: their ranges, their rounding and their bits.

const integer = (array, bits, signed) => ({
  array,
  bits,
  signed,
  min: signed ? -(1n << BigInt(bits - 1)) : 0n,
  max: (1n << BigInt(signed ? bits - 1 : bits)) - 1n,
});

const float = (array, precision, maxExponent) => ({
  array,
  precision,
  maxExponent,
  epsilon: 2 ** (1 - precision),
  smallestNormal: 2 ** (1 - maxExponent),
  largest: (2 - 2 ** (1 - precision)) * 2 ** maxExponent,
});

export const DTYPES = {
  bool: { array: Uint8Array, bits: 8, signed: false, min: 0n, max: 1n },
  uint8: integer(Uint8Array, 8, false),
  int8: integer(Int8Array, 8, true),
  uint16: integer(Uint16Array, 16, false),
  int16: integer(Int16Array, 16, true),
  uint32: integer(Uint32Array, 32, false),
  int32: integer(Int32Array, 32, true),
  uint64: integer(BigUint64Array, 64, false),
  int64: integer(BigInt64Array, 64, true),
  float16: float(Uint16Array, 11, 15),
  float32: float(Float32Array, 24, 127),
  float64: float(Float64Array, 53, 1023),
  bfloat16: float(Uint16Array, 8, 127),
  complex64: float(Float32Array, 24, 127),
  complex128: float(Float64Array, 53, 1023),
};

export const FLOATS = ["float32", "float16", "float64"];
export const SIGNED = ["int32", "int8", "int16", "int64"];
export const INTEGERS = [...SIGNED, "uint8", "uint16", "uint32", "uint64"];
export const NUMERIC = [...FLOATS, ...INTEGERS];
export const ORDERED = [...NUMERIC, "bool"];
export const STORED = [...ORDERED, "bfloat16", "complex64", "complex128"];
/** One dtype of each element size, for kernels that only move data. */
export const WIDTHS = ["float32", "uint8", "float16", "int64"];

export const isFloat = (dtype) => "precision" in DTYPES[dtype];
export const isBig = (dtype) => DTYPES[dtype].bits === 64;
export const isComplex = (dtype) => dtype.startsWith("complex");

const scratch = new DataView(new ArrayBuffer(8));
const POWERS_OF_TWO = Float64Array.from({ length: 2099 }, (_, i) => 2 ** (i - 1074));
export const powerOfTwo = (exponent) => POWERS_OF_TWO[exponent + 1074];

function exponentOf({ maxExponent }, value) {
  scratch.setFloat64(0, value);
  return Math.max(((scratch.getUint16(0) >> 4) & 0x7ff) - 1023, 1 - maxExponent);
}

const gapAround = (format, value) => powerOfTwo(exponentOf(format, value) + 1 - format.precision);

/** The gap between the floats of `dtype` around `value`. */
export const ulp = (dtype, value) => gapAround(DTYPES[dtype], value);

export function roundEven(value) {
  const nearest = Math.round(value);
  return nearest - value === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

/** The float of `dtype` nearest to `value`, ties to even. */
export function roundFloat(dtype, value) {
  const format = DTYPES[dtype];
  if (format.precision === 24) return Math.fround(value);
  if (format.precision === 53 || !Number.isFinite(value)) return value;
  const gap = gapAround(format, value);
  const rounded = roundEven(value / gap) * gap;
  return Math.abs(rounded) > format.largest ? rounded * Infinity : rounded;
}

export const clampTo = (value, low, high) => (value < low ? low : value > high ? high : value);

/** A bigint as an element of an integer dtype. */
export function fitInteger(dtype, value, overflow = "wrap") {
  const { bits, signed, min, max } = DTYPES[dtype];
  const wrap = signed ? BigInt.asIntN : BigInt.asUintN;
  const fitted = overflow === "wrap" ? wrap(bits, value) : clampTo(value, min, max);
  return bits === 64 ? fitted : Number(fitted);
}

/** The bits of a float16 or bfloat16. */
export function toHalfBits(dtype, value) {
  const format = DTYPES[dtype];
  const { precision, maxExponent } = format;
  const infinity = (2 * maxExponent + 1) << (precision - 1);
  if (Number.isNaN(value)) return infinity | (1 << (precision - 2));
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  const exponent = exponentOf(format, value);
  // Steps that round up to the next power of two carry into the exponent.
  const steps = roundEven(Math.abs(value) / powerOfTwo(exponent + 1 - precision));
  return sign | Math.min(((exponent + maxExponent - 1) << (precision - 1)) + steps, infinity);
}

export function fromHalfBits(dtype, bits) {
  const { precision, maxExponent } = DTYPES[dtype];
  const one = 1 << (precision - 1);
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits & 0x7fff) >> (precision - 1);
  const fraction = bits & (one - 1);
  if (exponent === 2 * maxExponent + 1) return fraction ? NaN : sign * Infinity;
  const gap = powerOfTwo(Math.max(exponent, 1) - maxExponent - precision + 1);
  return sign * (exponent ? one + fraction : fraction) * gap;
}
