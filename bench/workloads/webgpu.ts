// The work that `--device webgpu` races, sized for a discrete GPU.

import { floats, pair, type Workload, weights } from "./workload.ts";

export const webgpu: Workload[] = [
  {
    name: "matmul 4096x4096x4096",
    operator: "matmul",
    inputs: pair("float32", [4096, 4096]),
    goals: { resident: 1.8 },
  },
  {
    name: "conv2d 3x3, 32x64x56x56 to 64",
    operator: "conv2d",
    inputs: [floats([32, 64, 56, 56]), weights([64, 64, 3, 3])],
    settings: { padding: 1 },
    goals: { resident: 2 },
  },
  {
    name: "depthwise 3x3, 32x96x112x112",
    operator: "depthwiseConv2d",
    inputs: [floats([32, 96, 112, 112]), weights([96, 1, 3, 3])],
    settings: { padding: 1 },
    goals: { resident: 1.3 },
  },
  {
    name: "spaceToDepth 1x64x512x512, block 2",
    operator: "spaceToDepth",
    inputs: [floats([1, 64, 512, 512])],
    settings: { block: 2 },
    goals: { resident: 5 },
  },
  {
    name: "transpose NCHW to NHWC, 1x64x512x512",
    operator: "toChannelsLast",
    inputs: [floats([1, 64, 512, 512])],
    goals: { resident: 3 },
  },
  {
    name: "l2Normalize 16384x768",
    operator: "l2Normalize",
    inputs: [floats([16384, 768])],
    goals: { resident: 2 },
  },
  {
    name: "layerNormalization 16384x768",
    operator: "layerNormalization",
    inputs: [floats([16384, 768]), weights([768]), weights([768])],
    goals: { resident: 2.5 },
  },
  {
    name: "softmax 16384x768",
    operator: "softmax",
    inputs: [floats([16384, 768])],
    goals: { resident: 1.3 },
  },
  {
    name: "gelu 16384x768",
    operator: "gelu",
    inputs: [floats([16384, 768])],
    goals: { resident: 1 },
  },
  {
    name: "absDiff uint8 2160x3840x4",
    operator: "absDiff",
    inputs: pair("uint8", [2160, 3840, 4]),
    goals: { resident: 1 },
  },
  {
    name: "matmul float16 4096x4096x4096",
    operator: "matmul",
    inputs: pair("float16", [4096, 4096]),
    goals: { resident: 1 },
  },
  {
    name: "matmul matrix-vector 4096x4096x1",
    operator: "matmul",
    inputs: [floats([4096, 4096]), floats([4096, 1])],
    goals: { resident: 1 },
  },
  {
    name: "matmul vector-matrix 1x4096x4096",
    operator: "matmul",
    inputs: [floats([1, 4096]), weights([4096, 4096])],
    goals: { resident: 1 },
  },
  {
    name: "reduceSum one row of 16M",
    operator: "reduceSum",
    inputs: [floats([1, 2 ** 24])],
    settings: { axis: 1 },
    // The terms nearly cancel, so the order of summation shows in the result.
    tolerance: 1e-3,
    goals: { resident: 1 },
  },
];
