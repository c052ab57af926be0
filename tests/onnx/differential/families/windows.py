"""Convolutions and pools: all that slides a window."""

import math

import numpy as np
from case import INFINITIES, SPECIAL, generates, ints


def window(c, rank, is_pool=False):
    """Sets the attributes of a window. Gives its taps, and sizes that it mostly fits."""
    is_large = is_pool and rank < 3 and c.chance(0.3)
    taps = c.several(rank, 1, 11 if is_large else 3)
    c.maybe(strides=c.several(rank, 1, 5 if is_large else 3), dilations=c.several(rank, 1, 2), kernel_shape=taps)
    if is_pool:
        c.set(kernel_shape=taps)
    if c.has("auto_pad") and c.chance(0.35):
        c.set(auto_pad=c.pick("SAME_UPPER", "SAME_LOWER", "VALID", "NOTSET"))
    elif c.chance(0.7):
        c.set(pads=[c.between(0, size - 1 if is_pool else 2) for size in taps * 2])
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(taps, c.get("dilations", [1] * rank))]
    return taps, [c.between(1, span) if c.chance(0.08) else span + c.between(0, 3 if rank < 3 else 1) for span in spans]


def convolution_shapes(c, most_depth=2):
    taps, sizes = window(c, c.pick(1, 1, 2, 2, 2, 3))
    c.maybe(group=c.between(1, 3))
    groups, depth = c.get("group", 1), c.between(1, most_depth)
    return [min(c.size(2), 2), groups * depth, *sizes], [groups * c.between(1, 2), depth, *taps]


@generates("Conv", "summed")
def convolution(c):
    (image, weights), dtype = convolution_shapes(c), c.dtype()
    c.input(c.data(image, dtype))
    c.input(c.data(weights, dtype))
    c.optional(c.data(weights[:1], dtype))


@generates("ConvTranspose", "summed")
def transposed(c):
    rank, dtype = c.pick(1, 1, 2, 2, 2, 3), c.dtype()
    taps, sizes = window(c, rank)[0], c.several(rank, 1, 3)
    c.maybe(group=c.between(1, 2))
    groups, strides, depth = c.get("group", 1), c.get("strides", [1] * rank), c.between(1, 2)
    c.maybe(output_padding=[c.between(0, stride - 1) for stride in strides])
    if c.chance(0.25):
        spans = zip(sizes, strides, taps, c.get("dilations", [1] * rank))
        c.set(output_shape=[max(1, (size - 1) * stride + (own - 1) * dilation + c.between(-2, 2)) for size, stride, own, dilation in spans])
    x = c.input(c.data([min(c.size(2), 2), groups * c.between(1, 2), *sizes], dtype))
    c.input(c.data([x.shape[1], depth, *taps], dtype))
    c.optional(c.data([groups * depth], dtype))


def window_counts(c, sizes, taps):
    rank = len(taps)
    pads, strides, dilations = c.get("pads", [0] * 2 * rank), c.get("strides", [1] * rank), c.get("dilations", [1] * rank)
    return [max(0, (sizes[i] + pads[i] + pads[rank + i] - (taps[i] - 1) * dilations[i] - 1) // strides[i] + 1) for i in range(rank)]


@generates("Col2Im", "summed")
def columns_to_image(c):
    taps, sizes = window(c, c.pick(1, 2, 2, 2, 3, 4) if c.chance(0.3) else 2)
    if c.chance(0.25):
        c.set(strides=taps, dilations=[1] * len(taps))
    elif len(taps) == 2 and c.chance(0.2):
        taps[0], sizes[0] = taps[0] + 4, sizes[0] + 8
    sizes = sizes if len(taps) < 4 else [min(size, 3) for size in sizes]
    shape = [min(c.size(2), 2), c.between(1, 2) * math.prod(taps), math.prod(window_counts(c, sizes, taps))]
    dtype = c.dtype()
    c.input(c.data(shape, dtype, INFINITIES if dtype.kind == "f" else ()))
    c.input(ints(sizes))
    c.input(ints(taps))


@generates("CausalConvWithState", "summed")
def causal(c):
    batch, channels, taps, dtype = c.between(1, 2), c.between(1, 4), c.between(1, 4), c.dtype()
    c.maybe(activation=c.pick("none", "silu", "swish"), dilation=c.between(1, 3))
    c.input(c.data([batch, channels, c.size()], dtype))
    c.input(c.data([channels, 1, taps], dtype))
    c.optional(c.data([channels], dtype))
    c.optional(c.data([batch, channels, (taps - 1) * c.get("dilation", 1)], dtype))
    c.all_outputs(2)


@generates("MaxPool", "exact")
@generates("AveragePool LpPool", "summed")
def pool(c):
    sizes = window(c, c.pick(1, 1, 2, 2, 2, 3), is_pool=True)[1]
    extremes = [math.inf, 100.0]
    c.input(c.data([min(c.size(2), 2), c.between(1, 2), *sizes], c.dtype(), extremes))
    c.flags("ceil_mode", "count_include_pad", "storage_order")
    c.maybe(p=c.between(1, 3))
    c.some_outputs()


@generates("GlobalMaxPool", "exact")
@generates("GlobalAveragePool GlobalLpPool", "summed")
def global_pool(c):
    c.any_data(3, 5, [math.inf])
    c.maybe(p=c.between(1, 3))


@generates("MaxUnpool", "exact")
def unpool(c):
    rank = c.between(1, 3)
    taps, counts = window(c, rank, is_pool=True)[0], c.several(rank, 1, 3)
    pads, strides = c.get("pads", [0] * 2 * rank), c.get("strides", [1] * rank)
    sizes = [(counts[i] - 1) * strides[i] + taps[i] - pads[i] - pads[rank + i] for i in range(rank)]
    x = c.input(c.data([c.between(1, 2), c.between(1, 2), *counts], c.dtype(), SPECIAL))
    shape = [*x.shape[:2], *(max(size, 1) for size in sizes)]
    c.input(c.uniform(x.shape, np.int64, 0, math.prod(shape) - 1))
    c.optional(ints([*shape[:2], *(size + c.between(0, 1) for size in shape[2:])]), 0.3)


@generates("ConvInteger QLinearConv", "exact")
def integer_convolution(c):
    image, weights = convolution_shapes(c, c.pick(2, 2, 80))
    if c.chance(0.3):
        weights[0] *= 8
    per_filter = c.pick([], [1], weights[:1])
    if c.operator == "ConvInteger":
        x, w = c.input(c.quantized(image, c.dtype(0))), c.input(c.quantized(weights, c.dtype(1)))
        c.optional(c.quantized(c.pick([], [1]), x.dtype))
        c.optional(c.quantized(per_filter, w.dtype))
        return c.avoid_saturation(0, 1)
    dtype = c.dtype()
    for shape, own, parameters in [(image, dtype, []), (weights, c.pick(dtype, np.int8), per_filter)]:
        c.input(c.quantized(shape, own))
        c.input(c.array(parameters, np.float32, lambda: c.pick(1 / 8, 1 / 16, 1 / 64)))
        c.input(np.full(parameters, c.quantized([], own)))
    c.input(np.float32(c.pick(0.25, 1, 2)))
    c.input(c.quantized([], dtype))
    c.optional(c.uniform(weights[:1], np.int32, -999, 999))
    c.avoid_saturation(0, 3)
