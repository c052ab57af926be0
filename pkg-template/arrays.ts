// Which TypedArray goes with which dtype.

import { describe, OpweaveError } from "./errors.js";
import type { ArrayOf, DType, TypedArray } from "./types.js";

/** In the order of the crate's `DType::ALL`. */
const ARRAYS = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int8: Int8Array,
  uint16: Uint16Array,
  int16: Int16Array,
  uint32: Uint32Array,
  int32: Int32Array,
  uint64: BigUint64Array,
  int64: BigInt64Array,
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  bfloat16: Uint16Array,
  complex64: Float32Array,
  complex128: Float64Array,
} as const;

export const DTYPES = Object.keys(ARRAYS) as DType[];

const DTYPE_OF_ARRAY = new Map<unknown, DType>([
  ...DTYPES.slice(1, DTYPES.indexOf("bfloat16"))
    .filter((dtype) => dtype !== "float16")
    .map((dtype) => [ARRAYS[dtype].name, dtype] as const),
  ["Uint8ClampedArray", "uint8"],
  ["Float16Array", "float16"],
]);

/** The dtype that follows from a TypedArray of any realm; `undefined` for other values. */
export function dtypeOfArray(value: unknown): DType | undefined {
  if (!ArrayBuffer.isView(value)) return undefined;
  return DTYPE_OF_ARRAY.get((value as TypedArray)[Symbol.toStringTag]);
}

export const isComplex = (dtype: unknown): boolean =>
  dtype === "complex64" || dtype === "complex128";

/** The length of the array that holds `size` elements. */
export const arrayLength = (dtype: DType, size: number): number =>
  isComplex(dtype) ? 2 * size : size;

const NO_BYTES = new Uint8Array(0);

/** A detached array has no length, and its buffer cannot be viewed. */
export const bytesOf = (array: ArrayBufferView): Uint8Array =>
  array.byteLength ? new Uint8Array(array.buffer, array.byteOffset, array.byteLength) : NO_BYTES;

/** Zeros, or a copy of `bytes`, for which the engine need not clear the memory first. */
export function newArray<D extends DType>(dtype: D, size: number, bytes?: Uint8Array): ArrayOf<D> {
  try {
    if (bytes) return viewAs(dtype, new Uint8Array(bytes));
    return new ARRAYS[dtype](arrayLength(dtype, size)) as ArrayOf<D>;
  } catch (cause) {
    const message = `could not allocate an array of ${size} ${dtype} values`;
    throw new OpweaveError("out-of-memory", message, { cause });
  }
}

export function viewAs<D extends DType>(dtype: D, bytes: Uint8Array<ArrayBuffer>): ArrayOf<D> {
  const Typed = ARRAYS[dtype];
  const length = bytes.length / Typed.BYTES_PER_ELEMENT;
  return new Typed(bytes.buffer, bytes.byteOffset, length) as ArrayOf<D>;
}

/** Refuses anything but an array that holds the bits of `dtype` as they are. */
export function checkArrayType(
  what: string,
  array: unknown,
  dtype: DType,
): asserts array is TypedArray {
  const given = dtypeOfArray(array);
  if (given && ARRAYS[given] === ARRAYS[dtype] && (given !== "float16" || dtype === given)) return;
  const message = `${what} is ${describe(array)}, but ${dtype} takes a ${ARRAYS[dtype].name}`;
  throw new OpweaveError(given ? "dtype-mismatch" : "invalid-argument", message);
}

/** The bytes of an array that must hold exactly `size` elements of `dtype`. */
export function checkedBytes(what: string, array: unknown, dtype: DType, size: number): Uint8Array {
  checkArrayType(what, array, dtype);
  const length = arrayLength(dtype, size);
  if (array.length === length) return bytesOf(array);
  const message = `${what} has ${array.length} values, but the tensor has ${length}`;
  throw new OpweaveError("shape-mismatch", message);
}

export const bytesPerElement = (dtype: DType): number =>
  arrayLength(dtype, ARRAYS[dtype].BYTES_PER_ELEMENT);
