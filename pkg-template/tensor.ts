import { bytesOf, checkedBytes, DTYPES, isComplex, newArray, viewAs } from "./arrays.js";
import { core, instance } from "./core.js";
import { invalid, OpweaveError, OWNER, THIS_BUILD } from "./errors.js";
import { Frame, readResults, Tag, WRITE } from "./frame.js";
import { scope, track, unscoped, untrack, yieldToCollector } from "./lifetime.js";
import type { ArrayOf, DataOf, Device, DType, ElementOf, GpuBuffer, Nested } from "./types.js";

/** The same symbol that compilers use for `using` where the platform has none. */
export const DISPOSE: typeof Symbol.dispose =
  Symbol.dispose ?? (Symbol.for("Symbol.dispose") as typeof Symbol.dispose);

/** No handle is this large. */
const DISPOSED = 2 ** 32 - 1;
const MAX_NESTED_ITEMS = 2 ** 26;
const SHOWN_VALUES = 16;
const PRIVATE = Symbol("private");

/** The number with the fewest digits that is the same `float32`: 0.1, not 0.10000000149011612. */
function shortened(value: number): number {
  for (let digits = 1; digits < 10; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}

/** An array of numbers with a shape, on one device. It is a value: no other tensor changes with it. */
export class Tensor<D extends DType = DType> {
  readonly dtype: D;
  readonly shape: readonly number[];
  readonly device: Device;
  #handle: number;
  readonly #instance = instance();

  private constructor(key: symbol, handle: number, dtype: D, shape: number[], device: Device) {
    if (key !== PRIVATE) throw new OpweaveError("invalid-argument", "make a Tensor with tensor()");
    this.dtype = dtype;
    this.shape = Object.freeze(shape);
    this.device = device;
    this.#handle = handle;
    // Wasm relies on these fields, and frameworks leave a frozen object out of their proxies.
    Object.freeze(this);
    track(this, handle);
  }

  /** @internal Takes over a handle that wasm gave. */
  static adopt(this: void, handle: number, dtype: DType, shape: number[], device: Device): Tensor {
    return new Tensor(PRIVATE, handle, dtype, shape, device);
  }

  /** @internal The one tensor that an export left at `address`. */
  static at<D extends DType>(address: number): Tensor<D> {
    return readResults(address, Tensor.adopt)[0] as Tensor<D>;
  }

  /** @internal */
  [WRITE](frame: Frame): void {
    this.#instance.check();
    frame.words.push(Tag.tensor, this.#handle);
  }

  /** @internal See `storage_of` in `src/js/tensors.rs`. */
  storage(): [id: number, bytes: number, rows: number] {
    return [...core().storageOf(this.#live("storage"))] as [number, number, number];
  }

  /** The number of elements. */
  get size(): number {
    return this.shape.reduce((count, size) => count * size, 1);
  }

  /** A copy of the elements, in a new array or in `into`. 16-bit floats come as their bits. */
  data(): Promise<ArrayOf<D>>;
  data<A extends DataOf<D>>(into: A): Promise<A>;
  async data(into?: DataOf<D>): Promise<DataOf<D>> {
    if (this.device === "cpu") return yieldToCollector(this.#read("data", into));
    const target = () => checkedBytes("data: into", into, this.dtype, this.size);
    if (into !== undefined) target();
    const bytes = (await core().readGpu(this.#live("data"))) as Uint8Array<ArrayBuffer>;
    if (into === undefined) return viewAs(this.dtype, bytes);
    // Checked again: the array may have been detached meanwhile.
    target().set(bytes);
    return into;
  }

  /** As `data`, at once. For tensors on the CPU only. */
  dataSync(): ArrayOf<D>;
  dataSync<A extends DataOf<D>>(into: A): A;
  dataSync(into?: DataOf<D>): DataOf<D> {
    return this.#read("dataSync", into);
  }

  /** The elements as nested arrays, or one value for rank 0. */
  async toArray(): Promise<Nested<ElementOf<D>>> {
    const items = this.shape.reduce((count, size) => count * Math.max(size, 1), 1);
    if (items > MAX_NESTED_ITEMS) {
      const message = `toArray: shape [${this.shape.join(", ")}] passes 2^26 items; use data()`;
      throw new OpweaveError("limit-exceeded", message);
    }
    const readable = this.#readable("toArray");
    const reading = readable.data();
    readable.dispose();
    const values = this.#elements(await reading);
    let next = 0;
    const nest = (axis: number): Nested<ElementOf<D>> =>
      axis === this.shape.length
        ? (values[next++] as ElementOf<D>)
        : Array.from({ length: this.shape[axis] as number }, () => nest(axis + 1));
    return nest(0);
  }

  /** Replaces the elements with a copy of `data`, which has this tensor's type and length. */
  write(data: DataOf<D>): void {
    core().write(this.#live("write"), checkedBytes("write: data", data, this.dtype, this.size));
  }

  /** The same value as a new tensor on `device`. */
  async to(device: Device): Promise<Tensor<D>> {
    if (device === undefined) throw invalid("to", "device", device, "cpu or webgpu");
    if (this.device === "cpu" || device !== "cpu") {
      return yieldToCollector(unscoped(this.#converted("to", this.dtype, device)));
    }
    const data = await this.data();
    new Frame().value(this.dtype).value(this.shape).value(device).send();
    return Tensor.at(core().tensorFromBytes(bytesOf(data), storedAs(this.dtype)));
  }

  /**
   * The `GPUBuffer` of a tensor on WebGPU, with all work on it submitted. It is lent for reading,
   * until the tensor is disposed, written or used as `out`; it may be longer than the elements.
   */
  gpuBuffer(): GpuBuffer {
    return core().gpuBuffer(this.#live("gpuBuffer")) as GPUBuffer;
  }

  /** Frees the tensor at once. A second call does nothing. */
  dispose(): void {
    if (this.#handle === DISPOSED) return;
    // In a later instance, the same handle is another tensor's.
    if (!this.#instance.crashed) {
      untrack(this, this.#handle);
      core().dispose(this.#handle);
    }
    this.#handle = DISPOSED;
  }

  declare [Symbol.dispose]: () => void;

  /** The dtype, the shape and the device, and on the CPU the first values. */
  toString(): string {
    const head = `Tensor ${this.dtype} [${this.shape.join(", ")}] on ${this.device}`;
    if (this.#handle === DISPOSED) return `${head} (disposed)`;
    if (this.#instance.crashed) return `${head} (lost in a crash)`;
    if (this.device !== "cpu" || this.size === 0) return head;
    const values = scope(() => {
      const first = this.#apply("reshape", [-1]).#apply(
        "slice",
        [0],
        [Math.min(this.size, SHOWN_VALUES)],
      );
      return Array.from(this.#elements(first.#readable("toString").dataSync()));
    });
    const isSingle = /float(16|32)|complex64/.test(this.dtype);
    const show = (value: unknown): string =>
      Array.isArray(value)
        ? `(${value.map(show)})`
        : String(isSingle ? shortened(value as number) : value);
    return `${head}: ${values.map(show).join(", ")}${this.size > SHOWN_VALUES ? ", …" : ""}`;
  }

  /** A tensor is no number, so this always throws. Without it, `x > 3` would just be false. */
  valueOf(): never {
    const message =
      `a Tensor ${this.dtype} [${this.shape.join(", ")}] was used as a number; read its value with ` +
      "`(await x.data())[0]`, use an operator such as add or greater, or get its text with String(x)";
    throw new OpweaveError("invalid-argument", message);
  }

  #live(caller: string): number {
    this.#instance.check();
    if (this.#handle !== DISPOSED) return this.#handle;
    throw new OpweaveError("disposed", `${caller}: the tensor was used after it was disposed`);
  }

  #read(caller: string, into: DataOf<D> | undefined): DataOf<D> {
    const handle = this.#live(caller);
    if (into === undefined) return readArray(handle, this.dtype, this.size);
    core().readInto(handle, checkedBytes(`${caller}: into`, into, this.dtype, this.size));
    return into;
  }

  #converted<To extends DType>(caller: string, dtype: To, device: Device): Tensor<To> {
    const handle = this.#live(caller);
    new Frame().value(dtype).value([]).value(device).send();
    return Tensor.at(core().convert(handle, caller));
  }

  /** Calls an operator by its name, as the operators' own module imports this one. */
  #apply(name: string, ...lists: number[][]): Tensor<D> {
    const operator = core().operatorId(name) as number;
    const frame = new Frame().value(this);
    for (const list of lists) frame.value(list);
    frame.options(undefined).send();
    return Tensor.at(core().runOperator(operator));
  }

  /** A tensor whose array holds numbers rather than bits. */
  #readable(caller: string): Tensor {
    const isBits = this.dtype === "float16" || this.dtype === "bfloat16";
    return this.#converted(caller, isBits ? "float32" : this.dtype, this.device);
  }

  #elements(data: ArrayLike<number | bigint>): ArrayLike<unknown> {
    if (this.dtype === "bool") return Array.from(data, Boolean);
    if (!isComplex(this.dtype)) return data;
    return Array.from({ length: data.length / 2 }, (_, i) => [data[2 * i], data[2 * i + 1]]);
  }
}

Tensor.prototype[DISPOSE] = Tensor.prototype.dispose;
// Node, Deno and Bun call this in `console.log`.
Object.defineProperty(Tensor.prototype, Symbol.for("nodejs.util.inspect.custom"), {
  value: Tensor.prototype.toString,
});
Object.defineProperty(Tensor.prototype, OWNER, { value: THIS_BUILD });

/** @internal The elements of a CPU tensor, in a new array. */
export function readArray<D extends DType>(handle: number, dtype: D, size: number): ArrayOf<D> {
  const lent = core().lendBytes(handle);
  const array = newArray(dtype, size, lent);
  if (!lent) core().readInto(handle, bytesOf(array));
  return array;
}

/** @internal The position among the dtypes of the array type that holds `dtype`. */
export function storedAs(dtype: DType): number {
  const arrays: Partial<Record<DType, DType>> = { complex64: "float32", complex128: "float64" };
  return DTYPES.indexOf(arrays[dtype] ?? dtype);
}
