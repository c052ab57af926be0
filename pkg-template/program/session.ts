import { arrayLength, bytesOf, checkArrayType, viewAs } from "../arrays.js";
import { core } from "../core.js";
import {
  asOpweaveError,
  checkOptions,
  describe,
  invalid,
  isForeign,
  OpweaveError,
} from "../errors.js";
import { Frame, readResults } from "../frame.js";
import { unscoped, yieldToCollector } from "../lifetime.js";
import { PROGRESS_OPTIONS, type ProgressOptions, Watch } from "../progress.js";
import { DISPOSE, readArray, Tensor } from "../tensor.js";
import type { TensorArg } from "../traced.js";
import type { ArrayOf, DataOf, Device, DType, Integers, TypedArray } from "../types.js";
import type { SessionCore } from "../wasm/opweave.js";
import type { Port, Signature } from "./program.js";
import type { Explanation, Profile } from "./reports.js";

/** A bare array will do where its length tells the shape. */
export type Input<D extends DType = DType> =
  | TensorArg<D>
  | DataOf<D>
  | { data: DataOf<D>; shape?: Integers | undefined; dtype?: D | undefined };

/** A result. It is the caller's own: there is nothing to free, and no later run changes it. */
export interface Output<D extends DType = DType> {
  data: ArrayOf<D>;
  shape: number[];
  dtype: D;
}

type Inputs<I extends Signature> = { readonly [Name in keyof I]: Input<I[Name]> };

/** @internal */
export type NamedPort = Port & { name: string };

const PRIVATE = Symbol("private");

const listNames = (ports: NamedPort[]) => `[${ports.map(({ name }) => name).join(", ")}]`;

/** Frees the handle; on the GPU, the read keeps the value. */
function readOutput(
  handle: number,
  dtype: DType,
  shape: number[],
  device: Device,
): Output | Promise<Output> {
  try {
    if (device !== "cpu") {
      const reading = core().readGpu(handle) as Promise<Uint8Array<ArrayBuffer>>;
      return reading.then((bytes) => ({ data: viewAs(dtype, bytes), shape, dtype }));
    }
    const size = shape.reduce((count, size) => count * size, 1);
    return { data: readArray(handle, dtype, size), shape, dtype };
  } catch (error) {
    // Not thrown, so that the other results are freed too.
    return Promise.reject(error);
  } finally {
    core().dispose(handle);
  }
}

/** Writes an input that is no tensor to the frame, and gives its bytes. */
function writeArray(frame: Frame, input: unknown, { name, dtype }: NamedPort): Uint8Array {
  const what = `run: input "${name}"`;
  const isBare =
    ArrayBuffer.isView(input) ||
    !(typeof input === "object" && input && "data" in input) ||
    isForeign(input);
  const parts = (isBare ? { data: input } : input) as { [key: string]: unknown };
  const { data, dtype: stated = dtype } = parts;
  if (stated !== dtype) {
    const message = `${what} has dtype ${describe(stated)}, but must be ${dtype}`;
    throw new OpweaveError("dtype-mismatch", message);
  }
  checkArrayType(what, data, dtype);
  const count = data.length / arrayLength(dtype, 1);
  if (count % 1) throw new OpweaveError("shape-mismatch", `${what} has half a complex number`);
  const { shape } = parts;
  // In the frame, it would pass for the input itself.
  if (shape instanceof Tensor) throw invalid(what, "shape", shape, "an array of whole numbers");
  frame.value(shape).words.push(count);
  return bytesOf(data as TypedArray);
}

/** A program, compiled for one device. Runs that overlap take their turns. */
export class Session<I extends Signature = Signature, O extends Signature = Signature> {
  readonly device: Device;
  readonly #inputs: NamedPort[];
  readonly #optionalInputs: NamedPort[];
  readonly #outputs: NamedPort[];
  #core: SessionCore | undefined;
  /** Resolves when the last run that had to wait has ended. */
  #queue: Promise<unknown> | undefined;
  /** The calls that are under way. They may call the user's functions, which may dispose of this. */
  #calls = 0;

  private constructor(
    key: symbol,
    core: SessionCore,
    device: Device,
    inputs: NamedPort[],
    outputs: NamedPort[],
  ) {
    if (key !== PRIVATE)
      throw new OpweaveError("invalid-argument", "make a Session with compile()");
    this.#core = core;
    this.device = device;
    this.#inputs = inputs;
    this.#optionalInputs = core.optionalInputs();
    this.#outputs = outputs;
    Object.freeze(this);
  }

  /** @internal */
  static adopt<I extends Signature, O extends Signature>(
    core: SessionCore,
    device: Device,
    inputs: NamedPort[],
    outputs: NamedPort[],
  ): Session<I, O> {
    return new Session(PRIVATE, core, device, inputs, outputs);
  }

  /** @internal The inputs and the outputs, in the order that an object cannot keep. */
  ports(): [NamedPort[], NamedPort[]] {
    return [this.#inputs, this.#outputs];
  }

  /** Runs the program, and gives its results as plain arrays. */
  async run(
    inputs: Inputs<I>,
    options?: ProgressOptions,
  ): Promise<{ [Name in keyof O]: Output<O[Name]> }> {
    return this.#run(inputs, options, false, (session) => {
      const results = readResults(session.results(false), (...result) => result);
      const outputs = results.map((result) => readOutput(...result));
      if (!outputs.some((output) => output instanceof Promise)) return this.#deliver(outputs);
      return Promise.all(outputs).then((read) => this.#deliver(read));
    });
  }

  /** Runs the program, and gives tensors on the session's device, for the caller to dispose. */
  async runTensors(
    inputs: Inputs<I>,
    options?: ProgressOptions,
  ): Promise<{ [Name in keyof O]: Tensor<O[Name]> }> {
    return this.#run(inputs, options, false, (session) =>
      this.#deliver(readResults(session.results(true), Tensor.adopt).map(unscoped)),
    );
  }

  /** @internal As `runTensors`, in the outputs' order, for a program whose runs never have to wait. */
  runAtOnce(inputs: Inputs<I>): Tensor[] {
    const results = this.#run(inputs, undefined, false, (session) =>
      readResults(session.results(true), Tensor.adopt).map(unscoped),
    );
    if (Array.isArray(results)) return results;
    throw new OpweaveError("internal", "run: the program had to wait");
  }

  /** Runs the program, and times each kernel: on WebGPU by timestamp queries, where it has them. */
  async profile(inputs: Inputs<I>, options?: ProgressOptions): Promise<Profile> {
    return this.#run(inputs, options, true, (session) => {
      const kernels: Profile["kernels"] = session.timings();
      return { kernels, milliseconds: kernels.reduce((sum, each) => sum + each.milliseconds, 0) };
    });
  }

  /**
   * Lists the kernels for inputs of the given shapes, or else for the last run. Before any run,
   * named dimensions get small sizes.
   */
  explain(shapes?: { readonly [Name in keyof I]: Integers }): Explanation {
    if (shapes !== undefined) {
      const frame = new Frame();
      for (const [shape] of this.#inOrder("explain", shapes, frame)) {
        const given = shape instanceof Tensor ? shape.shape : shape;
        frame.value(given).words.push(-1);
      }
      frame.send();
    }
    this.#calls++;
    try {
      return this.#live("explain").explain(shapes !== undefined);
    } finally {
      this.#calls--;
    }
  }

  /** Frees the session, once the runs already asked for have ended. A second call does nothing. */
  dispose(): void {
    const session = this.#core;
    this.#core = undefined;
    const free = () => (this.#queue ? this.#queue.then(() => session?.free()) : session?.free());
    if (this.#calls > 0) queueMicrotask(free);
    else free();
  }

  declare [Symbol.dispose]: () => void;

  #live(caller: string): SessionCore {
    if (this.#core) return this.#core;
    throw new OpweaveError("disposed", `${caller}: the session was used after it was disposed`);
  }

  #deliver<T>(values: unknown[]): T | Promise<T> {
    const named = Object.fromEntries(this.#outputs.map(({ name }, at) => [name, values[at]]));
    return yieldToCollector(named as T);
  }

  #refuse(caller: string, problem: string): never {
    const optional = this.#optionalInputs;
    const others = optional.length > 0 ? ` and may take ${listNames(optional)}` : "";
    const message = `${caller}: ${problem}; it takes ${listNames(this.#inputs)}${others}`;
    throw new OpweaveError("invalid-argument", message);
  }

  /** Tells the frame which optional inputs are fed, and gives each fed input with its port. */
  #inOrder(caller: string, given: unknown, frame: Frame): [unknown, NamedPort][] {
    const [required, optional] = [this.#inputs, this.#optionalInputs];
    if (
      typeof given !== "object" ||
      !given ||
      Symbol.iterator in given ||
      given instanceof Tensor
    ) {
      throw invalid(caller, "inputs", given, `an object with ${listNames(required)}`);
    }
    const values = given as Record<string, unknown>;
    const fed = required.map((port): [unknown, NamedPort] => [
      values[port.name] ?? this.#refuse(caller, `input "${port.name}" is missing`),
      port,
    ]);
    for (const port of optional) {
      const value = Object.hasOwn(values, port.name) ? values[port.name] : undefined;
      frame.value(value !== undefined);
      if (value !== undefined) fed.push([value, port]);
    }
    const keys = Object.keys(given);
    if (keys.length > fed.length) {
      const known = new Set([...required, ...optional].map(({ name }) => name));
      const unknown = keys.find((key) => !known.has(key));
      if (unknown !== undefined)
        this.#refuse(caller, `the program has no input ${describe(unknown)}`);
    }
    return fed;
  }

  /** Copies the inputs now, and runs them in their turn: at once, if nothing is waiting. */
  #run<T>(
    inputs: unknown,
    options: ProgressOptions | undefined,
    timed: boolean,
    collect: (session: SessionCore) => T | Promise<T>,
  ): T | Promise<T> {
    if (options !== undefined) checkOptions("run", options, PROGRESS_OPTIONS);
    const watch = options && new Watch("run", options);
    const frame = new Frame();
    const arrays = this.#inOrder("run", inputs, frame).map(([input, port]) => {
      if (input instanceof Tensor) return void frame.value(input);
      return writeArray(frame, input, port);
    });
    const session = this.#live("run");
    frame.send();
    this.#calls++;
    try {
      session.take(arrays);
      if (watch || this.#queue) {
        const start = () =>
          watch
            ? watch.follow("run", (listener) => session.start(listener, timed))
            : session.start(undefined, timed);
        return this.#finish(this.#queue?.then(start) ?? start(), () => collect(session));
      }
      const running = session.start(undefined, timed);
      return running ? this.#finish(running, () => collect(session)) : collect(session);
    } catch (error) {
      throw asOpweaveError(error, "internal", "run");
    } finally {
      this.#calls--;
    }
  }

  /** The next run may start once the results are collected, while the GPU still reads them back. */
  async #finish<T>(running: Promise<unknown> | undefined, collect: () => T | Promise<T>) {
    const collected = Promise.resolve(running).then(() => ({ results: collect() }));
    const leave = () => {
      if (this.#queue === queue) this.#queue = undefined;
    };
    const queue: Promise<unknown> = collected.then(leave, leave);
    this.#queue = queue;
    return (await collected).results;
  }
}

Session.prototype[DISPOSE] = Session.prototype.dispose;
