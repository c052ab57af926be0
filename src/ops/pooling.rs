//! Pools: one value from each position of a window that slides over an image.

use super::layout::{AxisOrder, Layout};
use super::prelude::*;
use super::reduction::{RANGE_FIXED, mean, reduce, root_of_squares};
use super::sliding::{Movement, Slide, sliding};
use crate::kernel::{Pool, Reduction};
use crate::plan::Kernel;

/// From this size on, a window is faster as two passes.
const LEAST_SEPARATED_SIDE: i64 = 5;
/// The maximum of a row of this many taps for each step is faster as two passes too.
const LEAST_SPLIT_ROW: i64 = 24;

choices! {
    /// Whether a last window may hang over the end of the padded input.
    enum Rounding { Floor = "floor", Ceil = "ceil" }
}

operators! {
    struct Pool2d(input: View [DTYPES]) {
        window_dimensions: Option<Vec<Dim>>,
        padding: Vec<Dim> = [0; 4],
        strides: Vec<i64> = [1; 2],
        dilations: Vec<i64> = [1; 2],
        layout: Layout = Layout::Nchw,
        output_shape_rounding: Rounding = Rounding::Floor,
        output_sizes: Option<Vec<Dim>>,
    }
    /// Takes the mean of each window, by default the whole image. Padding,
    /// `[top, bottom, left, right]`, is not counted.
    fn average_pool2d [DTypes::FLOAT] {
        lower: |op, cx| op.lower(cx, Pool::Average),
        accuracy: Accuracy::Summed,
        history: RANGE_FIXED,
    }
    /// Takes `sqrt(Σx²)` of each window, by default the whole image.
    fn l2_pool2d [DTypes::FLOAT] {
        lower: |op, cx| op.lower(cx, Pool::L2),
        accuracy: Accuracy::Summed,
        history: RANGE_FIXED,
    }
    /// Takes the greatest value of each window, by default the whole image. Padding is left out,
    /// and a window of padding alone gives 0.
    fn max_pool2d [DTypes::NUMERIC] { lower: |op, cx| op.lower(cx, Pool::Max) }
}

impl Pool2d {
    /// Checks the call, and gives the window and the output's `[n, c, h, w]`.
    fn geometry(&self) -> Result<([Slide; 2], [Dim; 4])> {
        let mut sizes = AxisOrder::of(*self.layout).sizes(&self.input)?;
        let window = self.window_dimensions.counted_sizes(2, 1)?;
        let window = if window.is_empty() { &sizes[2..] } else { &window };
        let movement = Movement::new(2, &self.strides, &self.dilations, &self.padding)?;
        let slides = movement.slides(&sizes[2..], window)?;
        let asked = self.output_sizes.counted_sizes(2, 1)?;
        for (axis, slide) in slides.iter().enumerate() {
            sizes[2 + axis] = match asked.get(axis) {
                None => slide.output(*self.output_shape_rounding == Rounding::Ceil)?,
                Some(&size) => {
                    let floor = slide.output(false)?;
                    let ceil = if size.differs(floor) { slide.output(true)? } else { size };
                    ensure!(
                        !size.differs(ceil),
                        InvalidArgument,
                        "outputSizes has {size}, but must have {floor} (rounded down) or {ceil} (up)"
                    );
                    size
                }
            };
        }
        Ok((slides, sizes))
    }

    fn infer(&self) -> Result<Specs> {
        shaped(&self.input, AxisOrder::of(*self.layout).shape(self.geometry()?.1))
    }

    fn lower(&self, cx: &mut Lowering, kind: Pool) -> Result<Views> {
        let (slides, output) = self.geometry()?;
        let (input, shape, order) = (&*self.input, cx.shape(), AxisOrder::of(*self.layout));
        if input.is_empty() {
            return one(cx.plan.scalar(0, input.dtype).broadcast(shape));
        }
        let is_global = |slide: &Slide| {
            slide.padding.iter().all(|side| side.is_same(0)) && slide.window.is_same(slide.input)
        };
        if shape::attempt(|| slides.iter().all(is_global).then_some(())).is_some() {
            let axes = &[self.layout.height_axis(), self.layout.height_axis() + 1];
            return one(match kind {
                Pool::Average => mean(cx.plan, input, axes),
                Pool::L2 => root_of_squares(cx.plan, input, axes),
                Pool::Max => reduce(cx.plan, input, axes, Reduction::Max, input.dtype),
            });
        }
        let image = order.standard(&cx.plan.dense(input));
        let [height, width] = slides.map(|slide| slide.window.fixed().unwrap_or(1));
        let shared_rows = slides[0].stride.fixed().is_some_and(|stride| 2 * stride <= height);
        if height.min(width) >= LEAST_SEPARATED_SIDE && shared_rows {
            let pooled =
                by_axis(cx.plan, kind, &image, slides, &output[2..], order.channels_last());
            let in_layout =
                if order.channels_last() { pooled.permuted(&[0, 2, 3, 1]) } else { pooled };
            return one(cx.plan.cast(&in_layout, input.dtype));
        }
        let (mut image, mut slides, row) = (image, slides, slides[1]);
        let overlaps = row.stride.fixed().is_some_and(|stride| width / LEAST_SPLIT_ROW >= stride);
        if kind == Pool::Max && overlaps && !order.channels_last() && row.dilation.is_same(1) {
            (image, slides[1]) = partial_maxima(cx.plan, image, row, width);
        }
        let sliding = sliding(&slides, &output[2..], order.channels_last());
        one(cx.plan.step(Kernel::Pool { kind, sliding }, vec![image], input.dtype, shape))
    }
}

/// Pools `[n, c, h, w]` down its columns, and then along its rows. That takes `h + w` taps, not `h · w`.
fn by_axis(
    plan: &mut Plan,
    kind: Pool,
    image: &View,
    slides: [Slide; 2],
    output: &[Dim],
    channels_last: bool,
) -> View {
    let order = if channels_last { [0, 2, 3, 1] } else { [0, 1, 2, 3] };
    let back = if channels_last { [0, 3, 1, 2] } else { order };
    // Means are rounded to `float16` only once.
    let dtype = if kind == Pool::Max { image.dtype } else { image.dtype.computed() };
    let mut image = plan.cast(&image.permuted(&order), dtype).permuted(&back);
    // Windows that the padding cuts short fill vectors only across their rows, so those are transposed.
    let turns = !channels_last && slides[1].padding.iter().any(|side| !side.is_same(0));
    for (axis, slide) in slides.into_iter().enumerate() {
        let along = if turns { 0 } else { axis };
        if along != axis {
            image = plan.copy(&image.swapped(2, 3));
        }
        let mut shape = image.shape.clone();
        let mut own = [Slide::still(shape[3 - along]); 2];
        (own[along], shape[2 + along]) = (slide, output[axis]);
        let kernel = Kernel::Pool { kind, sliding: sliding(&own, &shape[2..], channels_last) };
        image = plan.step(kernel, vec![image], dtype, &order.map(|at| shape[at])).permuted(&back);
    }
    if turns { image.swapped(2, 3) } else { image }
}

/// Takes the maxima of short runs along the rows of `[n, c, h, w]`, and gives the slide that finishes
/// the long windows from those. Together they take about `2 · √taps` taps.
fn partial_maxima(plan: &mut Plan, image: View, row: Slide, taps: i64) -> (View, Slide) {
    let count = taps.isqrt();
    let (window, dilation) =
        (Dim::new(taps - (count - 1) * (taps / count)), Dim::new(taps / count));
    // A run of padding alone would give 0, so those stay padding.
    let (before, mut shape) = (row.padding[0].at_most(window - 1), image.shape.clone());
    shape[3] += before;
    let runs = Slide { window, padding: [before, window - 1], ..Slide::still(row.input) };
    let sliding = sliding(&[Slide::still(shape[2]), runs], &shape[2..], false);
    let (dtype, padding) = (image.dtype, [row.padding[0] - before, row.padding[1]]);
    let maxima = plan.step(Kernel::Pool { kind: Pool::Max, sliding }, vec![image], dtype, &shape);
    (maxima, Slide { input: shape[3], window: Dim::new(count), dilation, padding, ..row })
}
