//! Transposed convolution, by phases.
//!
//! Input `i` and tap `t` meet at output `i · stride + t · dilation − padding`. The outputs of one
//! phase (one remainder by the stride) all use the same few taps, so each phase is an ordinary
//! convolution of stride 1, and nothing is multiplied by an inserted zero. Neighbouring phases of
//! the same geometry share one convolution, as more output channels.

use super::Layout;
use super::convolution::{Arrangement, Convolution, bias_alone, convolve};
use super::prelude::*;
use super::sliding::{MAX_POSITION, Movement, Slide};
use crate::kernel::Padding;
use crate::plan::Sliding;
use std::collections::BTreeMap;

/// In 0.1.0, an infinite weight gave NaN in outputs near the border that it does not reach.
const HISTORY: History = History::changed(&[Change::fixed("0.2.0", "")]);

choices! {
    enum TransposedFilterLayout { Iohw = "iohw", Hwoi = "hwoi", Ohwi = "ohwi" }
}

operators! {
    struct ConvTranspose2d(input: View [DTypes::FLOAT], filter: View [like input]) {
        padding: Vec<Dim> = [0; 4],
        strides: Vec<i64> = [1; 2],
        dilations: Vec<i64> = [1; 2],
        output_padding: Vec<Dim> = [0; 2],
        output_sizes: Option<Vec<Dim>>,
        groups: Dim = 1,
        input_layout: Layout = Layout::Nchw,
        filter_layout: TransposedFilterLayout = TransposedFilterLayout::Iohw,
        bias: Option<View> [like input],
    }
    /// Spreads each input pixel through filters: the transpose of `conv2d`. `padding` crops the
    /// result; `outputPadding` or `outputSizes` extends its end.
    fn conv_transpose2d { lower: lower, accuracy: Accuracy::Summed, history: HISTORY }
}

impl ConvTranspose2d {
    /// Checks the call, and gives its operands, the window and the output's `[n, c, h, w]`.
    fn geometry(&self) -> Result<(Convolution<'_>, [Slide; 2], [Dim; 4])> {
        let convolution = Convolution {
            input: Arrangement::new(&self.input, *self.input_layout)?,
            filter: Arrangement::new(&self.filter, *self.filter_layout)?,
            movement: Movement::new(2, &self.strides, &self.dilations, &self.padding)?,
            groups: &self.groups,
            bias: &self.bias,
        };
        let (input, filter) = (convolution.input.sizes, convolution.filter.sizes);
        let slides = convolution.slides()?;
        let channels = filter[0] * self.groups.groups_of(&input[1..2])?;
        convolution.check_channels(filter[1])?;
        self.bias.expect_shape(&[channels])?;

        let extension = self.output_padding.counted_sizes(2, 0)?;
        let asked = self.output_sizes.counted_sizes(2, 0)?;
        let (name, given) = match *self.output_sizes {
            Some(_) => (self.output_sizes.name, &self.output_sizes.given),
            None => (self.output_padding.name, &self.output_padding.given),
        };
        let mut output = [input[0], channels, Dim::ZERO, Dim::ZERO];
        for (axis, slide) in slides.iter().enumerate() {
            let full = (slide.input - 1) * slide.stride + slide.reach();
            let cropped = slide.padding[0] + slide.padding[1];
            slide.check_span(full)?;
            let least = full - cropped;
            let most = least + slide.stride.at_least(slide.dilation) - 1;
            let size = asked.get(axis).copied().unwrap_or(least + extension[axis]);
            ensure!(
                !size.is_below(0),
                ShapeMismatch,
                "padding crops {cropped} positions, but the result has {}",
                size + cropped
            );
            ensure!(
                !size.is_below(least) && !size.exceeds(most),
                InvalidArgument,
                "{name} is {given}, which makes a size {size}, but it must be from {least} to {most}"
            );
            slide.check_span(size + cropped)?;
            output[2 + axis] = size;
        }
        Ok((convolution, slides, output))
    }

    fn infer(&self) -> Result<Specs> {
        let (convolution, _, output) = self.geometry()?;
        shaped(&self.input, convolution.input.order.shape(output))
    }
}

/// The outputs `start + phase + period · stride` of one axis, for each phase and period.
#[derive(Clone, Copy, Default, PartialEq)]
struct Run {
    start: usize,
    phases: usize,
    periods: Dim,
    /// The first phase's first tap; each further phase starts one tap later.
    first_tap: usize,
    /// How many taps each phase has: 0 where no input reaches it.
    taps: usize,
    /// The padding of the convolution that computes the run.
    padding: isize,
}

/// One axis, cut into runs that cover the output once.
struct Phases {
    runs: Vec<Run>,
    stride: usize,
    /// The distance between one phase's taps: in the filter, and in the input.
    tap_step: usize,
    dilation: usize,
}

impl Phases {
    fn new(slide: &Slide, output: Dim) -> Self {
        // A longer stride or dilation is never taken.
        let [stride, dilation, window, padding] =
            [slide.stride, slide.dilation, slide.window, slide.padding[0]]
                .map(|size| size.at_most(MAX_POSITION).size());
        let (mut common, mut rest) = (stride, dilation);
        while rest != 0 {
            (common, rest) = (rest, common % rest);
        }
        let (tap_step, input_step) = (stride / common, dilation / common);
        let periods = |start: usize| (output - start).div_ceil(stride);

        let mut reached = BTreeMap::<usize, Run>::new();
        let mut last = 0;
        for first_tap in 0..window.min(tap_step) {
            let position = (first_tap * dilation) as isize - padding as isize;
            let start = position.rem_euclid(stride as isize) as usize;
            if output <= start {
                continue;
            }
            let taps = (window - first_tap).div_ceil(tap_step);
            let padding = ((taps - 1) * input_step) as isize + position.div_euclid(stride as isize);
            let run = Run { start, phases: 1, periods: periods(start), first_tap, taps, padding };
            match reached.get_mut(&last).filter(|before| before.next_phase() == run) {
                Some(before) => before.phases += 1,
                None => {
                    reached.insert(start, run);
                    last = start;
                }
            }
        }

        let (mut runs, mut start, end) = (Vec::new(), 0, output.at_most(stride).size());
        while start < end {
            let run = reached.get(&start).copied().unwrap_or_else(|| {
                // Phases from `output % stride` on have one period fewer.
                let remainder = (output % stride).size();
                let same_periods = if start < remainder { remainder } else { end };
                let next = reached.range(start..).next().map_or(end, |(&next, _)| next);
                let phases = next.min(same_periods) - start;
                Run { start, phases, periods: periods(start), ..Run::default() }
            });
            start += run.phases;
            runs.push(run);
        }
        Self { runs, stride, tap_step, dilation: input_step }
    }

    /// Splits `axis` of the output into the run's `[phases, periods]`.
    fn place(&self, output: View, axis: usize, run: &Run) -> View {
        split(output, axis, run.start, [run.phases.into(), run.periods], self.stride.into())
    }

    /// Splits `axis` of the filter into the run's `[phases, taps]`, the taps from last to first.
    fn taps(&self, filter: View, axis: usize, run: &Run) -> View {
        split(
            filter,
            axis,
            run.first_tap,
            [run.phases, run.taps].map(Dim::from),
            self.tap_step.into(),
        )
        .flipped(axis + 1)
    }
}

impl Run {
    /// The single phase that would extend this run.
    fn next_phase(self) -> Self {
        let (start, first_tap) = (self.start + self.phases, self.first_tap + self.phases);
        Self { start, first_tap, phases: 1, ..self }
    }
}

/// Replaces `axis` by two: one over neighbours from `start`, and one that moves by `step`.
fn split(view: View, axis: usize, start: usize, sizes: [Dim; 2], step: Dim) -> View {
    let stride = view.strides[axis];
    let mut view = view.sliced(axis, start, sizes[1], step).with_axis(axis, sizes[0]);
    view.strides[axis] = stride;
    view
}

/// Splits `axis` into `[groups, the rest]`.
fn grouped(view: View, axis: usize, groups: usize) -> View {
    let each = view.shape[axis] / groups;
    split(view, axis, 0, [each, groups.into()], each).swapped(axis, axis + 1)
}

fn lower(op: &ConvTranspose2d, cx: &mut Lowering) -> Result<Views> {
    let (convolution, slides, output) = op.geometry()?;
    let (layout, shape) = (&convolution.input.order, cx.shape());
    let (input, bias, groups) = (&*op.input, op.bias.as_ref(), op.groups.size());
    let unreached = bias_alone(cx.plan, input, bias).broadcast(&output);
    if input.is_empty() {
        return one(layout.restore(&unreached));
    }
    let image = layout.standard(&cx.plan.dense(input));
    let filter = convolution.filter.standard();
    let whole = layout.standard(&View::dense(0, input.dtype, shape));
    let [down, across] = [0, 1].map(|axis| Phases::new(&slides[axis], output[2 + axis]));

    let mut parts = Vec::new();
    for rows in &down.runs {
        if rows.taps == 0 {
            parts
                .push((down.place(unreached.clone(), 2, rows), down.place(whole.clone(), 2, rows)));
            continue;
        }
        for columns in &across.runs {
            // Gives [n, group, row phase, column phase, channel, row period, column period].
            let cut = |view: &View| {
                let view = down.place(across.place(view.clone(), 3, columns), 2, rows);
                grouped(view, 1, groups).permuted(&[0, 1, 3, 5, 2, 4, 6])
            };
            let place = cut(&whole);
            if columns.taps == 0 {
                parts.push((cut(&unreached), place));
                continue;
            }
            let channels = shape::product(&place.shape[1..5]);
            let window = [rows.taps, columns.taps].map(Dim::from);
            let taps = down.taps(across.taps(filter.clone(), 3, columns), 2, rows);
            let taps = grouped(taps, 1, groups).permuted(&[1, 3, 5, 0, 2, 4, 6]);
            let taps = cx.plan.reshape(&taps, &[channels, taps.shape[4], window[0], window[1]]);
            let bias = bias
                .map(|_| cx.plan.reshape(&cut(&unreached).at(6, 0).at(5, 0).at(0, 0), &[channels]));
            let sliding = Sliding {
                window,
                strides: [1, 1],
                dilations: [(rows, &down), (columns, &across)]
                    .map(|(run, axis)| if run.taps > 1 { axis.dilation } else { 1 }),
                padding: [rows, columns].map(|run| Dim::new(run.padding as i64)),
                output: [rows.periods, columns.periods],
                channels_last: layout.channels_last(),
            };
            let result = convolve(
                cx.plan,
                [&image, &taps],
                bias.as_ref(),
                sliding,
                groups,
                Padding::Skipped,
            );
            if result.shape[..] == output {
                return one(layout.restore(&result));
            }
            parts.push((cx.plan.reshape(&result, &place.shape), place));
        }
    }
    one(cx.plan.assemble(input.dtype, shape, parts))
}
