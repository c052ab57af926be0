//! Convolutions. Most run as an implicit GEMM, which reads patches straight from the image. A
//! direct loop is used where a group has few filters, as in a depthwise convolution.

use super::gemm::{self, Gemm, stride_of};
use super::gemm_operand::{Addressing, GemmOperand};
use super::{KernelContext, image};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Padding, Sliding, View};

/// With this many filters in a group or fewer, three quarters of the smallest tile would be empty.
const FEW_FILTERS: usize = 4;
/// The choices for how many output rows a thread computes in the direct loop. On an H200, a
/// depthwise 3×3 of 32×96×112×112 took 0.22 ms with 2, 0.14 ms with 4, and 0.117 ms with 8 or 16.
const ROWS: [usize; 2] = [8, 4];
/// The same choices, where a thread computes a quad of each row.
const QUAD_ROWS: [usize; 2] = [4, 2];
/// Threads get more rows only while at least this many threads remain.
const LEAST_THREADS: usize = 32768;

pub fn run(cx: &KernelContext, sliding: &Sliding, groups: usize, padding: Padding) -> Result<()> {
    let (filters, skips_padding) = (cx.operand(1).1.shape[0] / groups, padding == Padding::Skipped);
    if filters <= FEW_FILTERS {
        direct(cx, sliding, filters, skips_padding)
    } else {
        tiled(cx, sliding, groups, skips_padding)
    }
}

fn direct(
    cx: &KernelContext,
    sliding: &Sliding,
    filters: usize,
    skips_padding: bool,
) -> Result<()> {
    let (view, filter) = (cx.operand(0).1, cx.operand(1).1);
    let (size, height) = (cx.step.size(), sliding.output[0]);
    let in_quads = !skips_padding && filter.shape[1] == 1 && slides_over_quads(view, sliding);
    let (source, choices, size) = if in_quads {
        (wgsl!("direct_quads.wgsl"), QUAD_ROWS, size / 4)
    } else {
        (wgsl!("direct.wgsl"), ROWS, size)
    };
    let fits = |&rows: &usize| height >= rows * 3 / 2 && size / rows >= LEAST_THREADS;
    let rows = choices.into_iter().find(fits).unwrap_or(1);
    let bands = height.div_ceil(rows);
    let threads = size / height * bands;

    let mut shader = cx.shader("direct", source);
    if in_quads {
        shader.constant("LINES", rows + sliding.window[0] - 1);
        shader.constant("PAD_LEFT", sliding.padding[1] as usize);
    }
    image::declare(&mut shader, view, sliding, filter.shape[0]);
    shader.constant("ROWS", rows).flag("DEPTHWISE", filter.shape[1] == 1);
    shader.constant("WINDOW_Y", sliding.window[0]).constant("WINDOW_X", sliding.window[1]);
    shader.constant("STRIDE", sliding.strides[0]).constant("DILATION", sliding.dilations[0]);
    shader.uniform("threads", threads).uniform("bands", bands);
    shader.uniform("filters", filters).uniform("channels", filter.shape[1]);
    let names = ["filter_step", "filter_channel", "filter_y", "filter_x"];
    for (name, &stride) in names.into_iter().zip(&filter.strides) {
        shader.uniform(name, stride as usize);
    }
    shader.input("x", cx.operand(0), in_quads).input("filter", cx.operand(1), false);
    shader.flag("SKIPS_PADDING", skips_padding).finish(DType::F32, in_quads);
    let outputs_a_group = cx.threads() * rows * if in_quads { 4 } else { 1 };
    shader.work(outputs_a_group as u64 * (filter.len() / filter.shape[0]) as u64);
    shader.dispatch(cx.threads(), threads.div_ceil(cx.threads()))
}

/// Whether each quad of outputs reads only the aligned input quad at its position and the two
/// beside it.
fn slides_over_quads(image: &View, sliding: &Sliding) -> bool {
    !sliding.channels_last
        && (sliding.strides, sliding.dilations) == ([1, 1], [1, 1])
        && sliding.window.iter().all(|len| (1..=5).contains(len))
        && (0..=4).contains(&sliding.padding[1])
        && (image.shape[3] | sliding.output[1]).is_multiple_of(4)
        && image.strides[3] == 1
        && image.strides[..3].iter().all(|stride| stride % 4 == 0)
}

fn tiled(cx: &KernelContext, sliding: &Sliding, groups: usize, skips_padding: bool) -> Result<()> {
    let (view, filter) = (cx.operand(0).1, cx.operand(1).1);
    let Sliding { window, strides, dilations, padding, output, channels_last } = *sliding;
    let (out_channels, channels) = (filter.shape[0], filter.shape[1]);
    let (filters, plane) = (out_channels / groups, output[0] * output[1]);
    let batches = |count: usize, stride: isize| {
        let stride = if groups > 1 { stride.wrapping_mul(count as isize) } else { 0 };
        View { strides: [stride][..].into(), ..View::dense(0, view.dtype, &[groups]) }
    };
    let padded = [0, 1].into_iter().any(|axis| {
        let reach =
            (output[axis] - 1) * strides[axis] + window[axis].saturating_sub(1) * dilations[axis];
        padding[axis] > 0 || reach.wrapping_add_signed(-padding[axis]) >= view.shape[2 + axis]
    });
    let tap = |axis: usize| match window[axis] {
        1 => 0,
        _ => view.strides[2 + axis].wrapping_mul(dilations[axis] as isize),
    };
    let pointwise = window == [1, 1] && strides == [1, 1] && padding == [0, 0];
    let patches = GemmOperand {
        operand: cx.operand(0),
        addressing: Addressing::Patches { padded },
        len: view.shape[0] * plane,
        stride: if channels_last { view.shape[1] as isize } else { 1 },
        k_strides: [stride_of(view, 1), tap(0), tap(1)],
        in_quads: pointwise && !channels_last && view.shape[2..] == output && plane % 4 == 0,
        batches: batches(channels, view.strides[1]),
        zero_points: None,
    };
    let weights = GemmOperand {
        operand: cx.operand(1),
        addressing: Addressing::Strided,
        len: filters,
        stride: filter.strides[0],
        k_strides: [1, 2, 3].map(|axis| stride_of(filter, axis)),
        in_quads: filter.strides[0] == 1,
        batches: batches(filters, filter.strides[0]),
        zero_points: None,
    };
    let gemm = if channels_last {
        Gemm {
            operands: [patches, weights],
            channels,
            window,
            run: [8, 4].into_iter().find(|run| channels % run == 0).unwrap_or(1),
            out_batch: filters,
            out_row: out_channels,
            out_run: filters,
            out_jump: 0,
        }
    } else {
        Gemm {
            operands: [weights, patches],
            channels,
            window,
            run: 1,
            out_batch: filters * plane,
            out_row: plane,
            out_run: plane,
            out_jump: out_channels * plane,
        }
    };
    let mut shader = gemm::shader(cx, skips_padding && padded);
    image::declare(&mut shader, view, sliding, out_channels);
    shader.include(wgsl!("patches.wgsl"));
    gemm.run(cx, shader)
}
