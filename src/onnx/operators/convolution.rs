//! Convolutions over one to three axes, all of which are lowered to 2-D ones.

use super::integer::{self, Dequantized};
use super::prelude::*;
use super::window::*;
use crate::kernel::{Binary, OutOfRange};
use crate::plan::{IndexedAxis, Indexing, Kernel};

/// From this many taps down on, blocks that overlap are summed one axis at a time.
const LEAST_SEPARATED_TAPS: i64 = 5;

choices! {
    enum StateActivation { None = "none", Silu = "silu", Swish = "swish" }
}

onnx_operators! {
    domain Onnx;

    struct Conv(x: Tensor [FLOAT], filter: Tensor [like x], bias: Option<Tensor> [like x]) -> [like x] {
        group: i64 = 1,
        kernel_shape: Vec<i64> = vec![],
        window: WindowAttributes,
    }
    op Conv { history: FIXED_IN_0_2 } = Conv::expand;

    struct ConvTranspose(
        x: Tensor [FLOAT],
        filter: Tensor [like x],
        bias: Option<Tensor> [like x],
    ) -> [like x] {
        group: i64 = 1,
        kernel_shape: Vec<i64> = vec![],
        output_padding: Vec<i64> = vec![],
        output_shape: Vec<i64> = vec![],
        window: WindowAttributes,
    }
    op ConvTranspose { history: FIXED_IN_0_2 } = ConvTranspose::expand;

    struct Col2Im(
        columns: Tensor [COMPUTING],
        image_shape: OnHost [INT64],
        block_shape: OnHost [INT64],
    ) -> [like columns] {
        dilations: Vec<i64> = vec![],
        pads: Vec<i64> = vec![],
        strides: Vec<i64> = vec![],
    }
    op Col2Im { history: FIXED_IN_0_2 } = Col2Im::expand;

    struct CausalConvWithState(
        x: Tensor [FLOAT],
        filter: Tensor [like x],
        bias: Option<Tensor> [like x],
        past_state: Option<Tensor> [like x],
    ) -> [like x], [like x] {
        activation: StateActivation = StateActivation::None,
        dilation: i64 = 1,
    }
    op CausalConvWithState = CausalConvWithState::expand;
}

impl<'a> Conv<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let &Self { x, filter, .. } = self;
        let taps = filter_taps(filter, &self.kernel_shape)?;
        let window = self.window.over(cx, x.sizes_from(2), taps, Fit::Inside)?;
        match self.on_bytes() {
            Some(result) => result,
            None => convolve_floats([x, filter], self.bias, self.group, &window),
        }
    }

    /// The result from the operands' bytes, if both were dequantised.
    fn on_bytes(&self) -> Option<Result<Tensor<'a>>> {
        let (x, filter) =
            (Dequantized::find(self.x, None)?, Dequantized::find(self.filter, Some(0))?);
        let suits = !integer::is_nearly_depthwise(self.filter, self.group)
            && shape::product(self.filter.sizes_from(1)) <= ops::MAX_INT32_DEPTH
            && self.bias.is_none_or(|bias| bias.shape() == [self.filter.size(0)]);
        suits.then(|| {
            let (group, window) = (self.group, &self.window);
            let sums = integer::convolve(x.integers(), filter.integers(), group, &[], window)?;
            let per_channel = |list: Tensor<'a>| list.flatten().on_axis(1, sums.rank());
            Ok((sums.cast(F32) * per_channel(x.scale * filter.scale))
                .plus(self.bias.map(per_channel)))
        })
    }
}

pub fn convolve_floats<'a>(
    [x, filter]: [Tensor<'a>; 2],
    bias: Option<Tensor<'a>>,
    groups: i64,
    window: &[WindowAxis],
) -> Result<Tensor<'a>> {
    if window.len() == 3 {
        let each = |part: fn(&WindowAxis) -> i64| Vec::from_iter(window.iter().map(part));
        return Ok(x.cx().call(
            ops::conv3d(x, filter)
                .padding(Vec::from_iter(window.iter().flat_map(|axis| [axis.before, axis.after])))
                .strides(each(|axis| axis.stride))
                .dilations(each(|axis| axis.dilation))
                .groups(groups)
                .bias(bias),
        ));
    }
    in_the_plane(x.size(0), [x, filter], window, &|[images, filter], [height, width]| {
        x.cx().call(
            ops::conv2d(images, filter)
                .padding([height.before, height.after, width.before, width.after])
                .strides([height.stride, width.stride])
                .dilations([height.dilation, width.dilation])
                .groups(groups)
                .bias(bias),
        )
    })
}

/// Moves the first axis's windows into the batch, and their taps into the channels.
fn planes(padded: Tensor, depth: WindowAxis) -> Tensor {
    let windows = padded.windows(2, depth.count, depth.stride, depth.taps, depth.dilation);
    let leading = [padded.size(0) * depth.count, padded.size(1) * depth.taps];
    windows.swap(1, 2).reshape(&[&leading, padded.sizes_from(3)].concat())
}

/// Convolves images with a filter over the window's last two axes. A third axis must already have
/// been folded away by [`planes`].
fn in_the_plane<'a>(
    batch: Dim,
    operands: [Tensor<'a>; 2],
    window: &[WindowAxis],
    convolve: &dyn Fn([Tensor<'a>; 2], [WindowAxis; 2]) -> Tensor<'a>,
) -> Result<Tensor<'a>> {
    let plane = last_two(window);
    Ok(match window {
        [_] => convolve(operands.map(|operand| operand.unsqueeze(2)), plane).at(2, 0),
        [_, _] => convolve(operands, plane),
        [depth, _, _] => {
            let result = convolve(operands, plane);
            result.reshape(&spliced(result.shape(), 0..1, &[batch, depth.count])).swap(1, 2)
        }
        _ => bail!(Unsupported, "a convolution may have at most three axes"),
    })
}

impl<'a> ConvTranspose<'a> {
    /// The window of the transposed convolution, whose counts are the sizes of the result.
    fn placed_window(&self, cx: Cx<'a>) -> Result<Vec<WindowAxis>> {
        let mut window = self.window.stated(cx, filter_taps(self.filter, &self.kernel_shape)?)?;
        let (rank, extra, asked) = (window.len(), &self.output_padding, &self.output_shape);
        let fits = self.x.rank() == rank + 2
            && [0, rank].contains(&extra.len())
            && extra.iter().all(|&count| count >= 0);
        cx.require(fits, "the input and output_padding must fit the window")?;
        cx.require([0, rank, rank + 2].contains(&asked.len()), "output_shape must fit the window")?;
        let asked = &asked[asked.len().saturating_sub(rank)..];
        for (position, (axis, &size)) in window.iter_mut().zip(self.x.sizes_from(2)).enumerate() {
            let full = axis.span(size) + extra.get(position).copied().unwrap_or(0);
            let same = self.window.auto_pad.is_same().then(|| size * axis.stride);
            if let Some(count) = asked.get(position).copied().map(Dim::new).or(same) {
                axis.count = count;
                axis.pad_evenly(full - count, self.window.auto_pad);
            } else {
                axis.count = full - axis.before - axis.after;
            }
        }
        Ok(window)
    }

    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let &Self { x, filter, bias, .. } = self;
        let mut window = self.placed_window(cx)?;
        // The result may end in positions that no tap reaches.
        let mut unreached = Vec::new();
        for (axis, &size) in window.iter_mut().zip(x.sizes_from(2)) {
            let cropped = axis.span(size) - axis.before - axis.count;
            let gap = axis.stride.max(if self.output_shape.is_empty() { axis.dilation } else { 1 });
            cx.require(
                -cropped < gap,
                "the output may exceed the last window only by less than a stride or dilation",
            )?;
            axis.after = cropped.at_least(0);
            unreached.push([Dim::ZERO, axis.after - cropped]);
        }
        let mut operands = [x, filter];
        if let [depth, _, _] = window[..] {
            // Along the first axis, it is a plain convolution of the input with zeros between its planes.
            let (gap, reach) = (Dim::new(depth.stride - 1), depth.span(Dim::ONE) - 1);
            let cropped = depth.after - std::mem::take(&mut unreached[0][1]);
            let spread = x.unsqueeze(3).pad_axis(3, [Dim::ZERO, gap], None).merge(2..4);
            let padded = spread.pad_axis(2, [reach, (reach - gap - cropped).at_least(0)], None);
            let images = planes(padded.skip(2, depth.before), WindowAxis { stride: 1, ..depth });
            operands = [images, filter.flip(2).swap(1, 2).merge(0..2)];
        }
        let reaches_all = unreached.iter().all(|[_, count]| *count == 0);
        let result =
            in_the_plane(x.size(0), operands, &window, &|[images, filter], [height, width]| {
                cx.call(
                    ops::conv_transpose2d(images, filter)
                        .padding([height.before, height.after, width.before, width.after])
                        .strides([height.stride, width.stride])
                        .dilations([height.dilation, width.dilation])
                        .groups(self.group)
                        .bias(bias.filter(|_| reaches_all)),
                )
            })?;
        if reaches_all {
            return Ok(result);
        }
        Ok(result.pad(&unreached, None).plus(bias.map(|bias| bias.on_axis(1, x.rank()))))
    }
}

impl<'a> Col2Im<'a> {
    /// Adds each entry of the columns to the pixel that it stands for, and crops the padding.
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let (columns, sizes) = (self.columns, self.image_shape.to_sizes());
        let attributes = WindowAttributes::explicit(&self.dilations, &self.pads, &self.strides);
        let window = attributes.over(cx, &sizes, &self.block_shape.to_sizes(), Fit::Inside)?;
        let (batch, channels) = (columns.size(0), columns.size(1) / tap_count(&window));
        let fits = columns.rank() == 3 && columns.size(2) == window_count(&window);
        cx.require(fits, "the input must have a column for each position of the block")?;

        let taps: Vec<_> = window.iter().map(|axis| axis.taps).collect();
        let blocks =
            columns.reshape(&result_shape(&[&[batch * channels], &taps[..]].concat(), &window));
        let are_tiles = window.iter().all(|axis| axis.dilation == 1 && axis.taps == axis.stride);
        let covered = match window[..] {
            _ if are_tiles => side_by_side(blocks, &window),
            [down, across] if down.stride == 1 && down.taps >= LEAST_SEPARATED_TAPS => {
                overlaid_by_axis(blocks, [down, across])
            }
            _ => overlaid(blocks, &window),
        };
        let ends = |(axis, &size): (&WindowAxis, &Dim)| {
            [-axis.before, axis.before + size - axis.span(axis.count)]
        };
        let pads: Vec<_> = window.iter().zip(&sizes).map(ends).collect();
        Ok(covered.pad(&pads, None).reshape(&[&[batch, channels], &sizes[..]].concat()))
    }
}

/// The shape of the planes that `blocks` cover, which are `[planes, taps…, windows…]`.
fn covered_shape(blocks: Tensor, window: &[WindowAxis]) -> Vec<Dim> {
    [blocks.size(0)].into_iter().chain(window.iter().map(|axis| axis.span(axis.count))).collect()
}

/// Joins blocks that touch each other, and do not overlap.
fn side_by_side<'a>(blocks: Tensor<'a>, window: &[WindowAxis]) -> Tensor<'a> {
    let rank = window.len();
    let paired = (0..rank).fold(blocks, |own, axis| own.move_axis(1 + rank + axis, 1 + 2 * axis));
    paired.reshape(&covered_shape(blocks, window))
}

/// Sums blocks in their places. Each tap is one index, so its entries are added in whole rows.
fn overlaid<'a>(blocks: Tensor<'a>, window: &[WindowAxis]) -> Tensor<'a> {
    let (cx, rank, shape) = (blocks.cx(), window.len(), covered_shape(blocks, window));
    let entries = blocks.widened().merge(1..1 + rank);
    let zeros = cx.full(entries.dtype(), 0.0, &shape);
    if entries.is_empty() {
        return zeros;
    }
    let mut offsets = cx.scalar(I32, 0.0);
    for (at, axis) in window.iter().enumerate() {
        offsets = offsets * shape[1 + at] + (cx.iota(axis.taps) * axis.dilation).on_axis(at, rank);
    }
    let offsets = offsets.on_axis(0, 1 + rank).expand(entries.shape());
    cx.planned(&|plan| {
        let mut starts = View::dense(0, entries.dtype(), &shape);
        for (at, axis) in window.iter().enumerate() {
            starts = starts.sliced(1 + at, 0, axis.count, axis.stride);
        }
        let pixels = IndexedAxis { len: shape::product(&shape[1..]), stride: Dim::ONE };
        let scatter = Kernel::Scatter {
            indexing: Indexing {
                axes: [pixels].into_iter().collect(),
                out_of_range: OutOfRange::Clamp,
            },
            target: starts.with_axis(1, entries.size(1)).placement(),
            combine: Some(if entries.dtype() == Bool { Binary::Max } else { Binary::Add }),
        };
        let inputs = vec![plan.dense(zeros.view()), entries.view().clone(), offsets.view().clone()];
        Ok(plan.step(scatter, inputs, entries.dtype(), &shape))
    })
}

/// The same, down the columns first. That adds whole planes, and leaves few entries to add in rows.
fn overlaid_by_axis(blocks: Tensor, [down, across]: [WindowAxis; 2]) -> Tensor {
    let still = |count| WindowAxis { count, ..WindowAxis::STILL };
    let first = [still(across.taps), down, still(across.count)];
    let columns = overlaid(blocks.unsqueeze(2).unsqueeze(1), &first);
    overlaid(columns.unsqueeze(1), &[still(columns.size(2)), across])
}

impl<'a> CausalConvWithState<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<[Tensor<'a>; 2]> {
        let &Self { x, filter, bias, dilation, .. } = self;
        let (taps, channels) = (filter.size(2), x.size(1));
        let state_shape = x.shape_with(2, (taps - 1) * dilation);
        let past = self.past_state.unwrap_or_else(|| cx.full(x.dtype(), 0.0, &state_shape));
        let fits = filter.shape() == [channels, Dim::ONE, taps] && past.shape() == state_shape;
        cx.require(
            fits && dilation > 0,
            "the weights and the state must fit the input, and the dilation be positive",
        )?;
        let padded = cx.concat(&[past, x], 2);
        let state = padded.skip(2, x.size(2));
        if x.is_empty() {
            return Ok([x, state]);
        }
        let sums =
            cx.call(ops::conv1d(padded, filter).bias(bias).dilation(dilation).groups(channels));
        let is_plain = self.activation == StateActivation::None;
        Ok([if is_plain { sums } else { cx.call(ops::silu(sums)) }, state])
    }
}
