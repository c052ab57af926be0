import { between, type Draw, data, family, list, type Operand, scalar } from "../draw.ts";

/** Rows of two corners, which lie within `extent`. */
const boxes = (shape: number[], extent: number): Operand => ({
  dtype: "float32",
  shape,
  element: (random, index) => (extent * (random + (index % 4 < 2 ? 0 : 1))) / 2,
});

const features = (draw: Draw) => data("float32", draw.fit([1, draw.pick(3, 64, 256), 0, 0]));

export const sampling = [
  family("Resize", 18, (draw) => {
    const mode = draw.pick("nearest", "linear", "linear", "cubic");
    const [rank, scale] = [
      mode === "cubic" ? 2 : draw.pick(1, 2, 2, 2, 3),
      draw.pick(0.3, 0.5, 1.7, 2),
    ];
    const elements = draw.elements / Math.max(1, scale) ** rank;
    const isChannelsLast = rank === 2 && draw.random() < 0.25;
    const shape = isChannelsLast
      ? draw.fit([1, 0, 0, 3], elements)
      : // ONNX Runtime's float32 coordinates are too coarse for one very long line.
        draw.image(rank, rank === 1 ? 32 : undefined, elements);
    const scales = isChannelsLast ? [1, scale, scale, 1] : [1, 1, ...Array(rank).fill(scale)];
    const sizes = shape.map((size, at) => Math.ceil(size * scales[at]));
    const dtype = draw.pick("float32", "float32", "uint8");
    return {
      inputs: [data(dtype, shape), undefined, undefined, list(sizes)],
      rounding: dtype === "uint8" ? 1 : 0,
      attributes: { mode, antialias: mode !== "nearest" && scale < 1 ? draw.pick(0, 1) : 0 },
    };
  }),
  family("GridSample", 6, (draw) => {
    const shape = draw.image(2, draw.pick(1, 3, 32), draw.elements / 4);
    return {
      inputs: [data("float32", shape), data("float32", [shape[0], shape[2], shape[3], 2])],
      attributes: {
        mode: draw.pick("nearest", "linear", "linear", "cubic"),
        padding_mode: draw.pick("zeros", "border", "reflection"),
      },
    };
  }),
  family("AffineGrid", 2, (draw) => {
    const shape = draw.image(2, 2);
    return { inputs: [data("float32", [shape[0], 2, 3]), list(shape)] };
  }),
  family("RoiAlign", 4, (draw) => {
    const x = features(draw);
    const [count] = draw.fit([0, x.shape[1], 7, 7], draw.elements / 8);
    return {
      inputs: [x, boxes([count, 4], x.shape[2]), between("int64", [count], 0, 1)],
      attributes: {
        output_height: 7,
        output_width: 7,
        sampling_ratio: 2,
        mode: draw.pick("avg", "max"),
      },
    };
  }),
  family("MaxRoiPool", 2, (draw) => {
    const x = features(draw);
    const corners = boxes([], x.shape[2]).element;
    const element = (random: number, i: number) => (i % 5 ? corners(random, (i % 5) - 1) : 0);
    return {
      inputs: [x, { dtype: "float32", shape: [16, 5], element }],
      attributes: { pooled_shape: [7, 7] },
    };
  }),
  family("NonMaxSuppression", 5, (draw) => {
    const [classes, count] = draw.fit([draw.pick(1, 20, 80), 0], draw.elements / 2);
    const candidates = Math.min(count, 25200);
    const scores = between("float32", [1, classes, candidates], 0, 1);
    const thresholds = [0.5, draw.pick(0.9, 0.999)].map((value) => scalar(value, "float32"));
    return { inputs: [boxes([1, candidates, 4], 640), scores, scalar(100), ...thresholds] };
  }),
  family("DFT", 6, (draw) => {
    const [length, parts] = [draw.pick(8, 64, 400, 1024, 16384), draw.pick(1, 2)];
    const [batch] = draw.fit([0, length], draw.elements / 16);
    return {
      inputs: [data("float32", [batch, length, parts])],
      attributes: { [parts === 1 ? "onesided" : "inverse"]: draw.pick(0, 1) },
    };
  }),
  family("STFT", 4, (draw) => {
    const length = draw.pick(20, 400, 512, 2048);
    const signal = data("float32", [1, length + Math.round(draw.elements / 32), 1]);
    return {
      inputs: [signal, scalar(length / 4), { ...data("float32", [length]), isConstant: true }],
    };
  }),
  family("HannWindow HammingWindow BlackmanWindow", 1, (draw) => ({
    inputs: [{ ...scalar(draw.pick(400, 2048, 65536)), isConstant: false }],
  })),
  family("MelWeightMatrix", 1, (draw) => {
    const sizes = [draw.pick(80, 128), draw.pick(512, 2048), 16000].map((size) => scalar(size));
    const inputs = [...sizes, scalar(0, "float32"), scalar(7600, "float32")];
    return { inputs: inputs.map((input) => ({ ...input, isConstant: false })) };
  }),
];
