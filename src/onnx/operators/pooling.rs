//! Pools over any number of axes.

use super::prelude::*;
use super::window::*;
use crate::ops::{Call, Pool2d};

/// Up to this many taps, comparing them in pairs is always faster than searching each window.
const FEW_TAPS: i64 = 4;
/// With this many elements for each window, searching a row of each costs less than a pass over all.
const SPARSE_WINDOWS: i64 = 8;

onnx_operators! {
    domain Onnx;

    struct MaxPool(x: Tensor [NUMERIC]) -> [like x], [I64] {
        kernel_shape: Vec<i64>,
        ceil_mode: i64 = 0,
        storage_order: bool [0..=1] = false,
        window: WindowAttributes,
    }
    op MaxPool {
        history: History::changed(&[Change::fixed("0.2.0", ".pads"), Change::widened("0.2.0", "")]),
    } = MaxPool::expand;

    struct AveragePool(x: Tensor [FLOAT]) -> [like x] {
        kernel_shape: Vec<i64>,
        ceil_mode: i64 = 0,
        count_include_pad: bool = false,
        window: WindowAttributes,
    }
    op AveragePool { history: FIXED_IN_0_2 } = AveragePool::expand;

    struct LpPool(x: Tensor [FLOAT]) -> [like x] {
        kernel_shape: Vec<i64>,
        ceil_mode: i64 = 0,
        p: i64 = 2,
        window: WindowAttributes,
    }
    op LpPool { history: FIXED_IN_0_2 } = LpPool::expand;

    struct GlobalPool(x: Tensor [FLOAT]) -> [like x] {}
    op GlobalAveragePool { history: FIXED_IN_0_2 } = |op, _| op.x.reduce(Reduce::Mean, &image_axes(op.x));
    op GlobalMaxPool = |op, _| op.x.reduce(Reduce::Max, &image_axes(op.x));

    struct GlobalLpPool(x: Tensor [FLOAT]) -> [like x] {
        p: i64 = 2,
    }
    op GlobalLpPool { history: FIXED_IN_0_2 } = |op, _| norm(op.x, &image_axes(op.x), op.p);

    struct MaxUnpool(
        x: Tensor [FLOAT],
        indices: Tensor [INT64],
        output_shape: Option<OnHost> [INT64],
    ) -> [like x] {
        kernel_shape: Vec<i64>,
        pads: Vec<i64> = vec![],
        strides: Vec<i64> = vec![],
    }
    op MaxUnpool = MaxUnpool::expand;
}

/// The window of a pool over `images`, and the shape of its result.
fn placed(
    images: Tensor,
    attributes: &WindowAttributes,
    kernel_shape: &[i64],
    ceil_mode: i64,
) -> Result<(Vec<WindowAxis>, Vec<Dim>)> {
    let (taps, fit) = (sizes_or(None, kernel_shape), Fit::Pool { rounds_up: ceil_mode == 1 });
    let window = attributes.over(images.cx(), images.sizes_from(2), &taps, fit)?;
    let shape = result_shape(images.sizes_before(2), &window);
    let fits = !images.is_empty() || shape.contains(&Dim::ZERO);
    images.cx().require(fits, "the images must not be empty")?;
    Ok((window, shape))
}

impl<'a> MaxPool<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Vec<Tensor<'a>>> {
        let x = self.x;
        let (window, shape) = placed(x, &self.window, &self.kernel_shape, self.ceil_mode)?;
        if shape.contains(&Dim::ZERO) {
            return Ok(vec![cx.full(x.dtype(), 0.0, &shape); 2]);
        }
        let mut maxima = pool(ops::max_pool2d, x, &window);
        let mut places = cx.wants_output(1).then(|| self.places_of_maxima(cx, &window));
        for (at, (axis, &size)) in window.iter().zip(x.sizes_from(2)).enumerate() {
            if axis.misses(size) {
                let first = first_taps_inside(cx, axis);
                let end = starts(cx, axis) + axis.span(Dim::ONE);
                let has_values = first.lesser(end.min(size)).on_axis(at, window.len());
                // Our own pool gives 0 for a window without values, and ONNX Runtime the least finite number.
                let least = if x.dtype() == F64 { f64::MIN } else { f32::MIN.into() };
                maxima = has_values.select(maxima, cx.scalar(x.dtype(), least));
                places = places.map(|places| has_values.select(places, -1));
            }
        }
        Ok([maxima].into_iter().chain(places).collect())
    }

    /// Searches one axis at a time, from the last, which finds the first maximum in row-major order.
    fn places_of_maxima(&self, cx: Cx<'a>, window: &[WindowAxis]) -> Tensor<'a> {
        let (x, shape) = (self.x, result_shape(self.x.sizes_before(2), window));
        if x.is_empty() {
            return cx.full(I32, -1.0, &shape);
        }
        let (sizes, planes) = (x.sizes_from(2), x.size(0) * x.size(1));
        let (mut values, mut places) = (x, None::<Tensor>);
        // Where windows barely overlap, only the row that has the maximum is searched, and that last.
        let (last, row) = (window.len() - 1, &window[window.len() - 1]);
        let thins = row.stride.saturating_pow(window.len() as u32) >= SPARSE_WINDOWS
            && row.taps <= row.stride.saturating_mul(2);
        let finds_row =
            last > 0 && (thins || is_searched(row)) && row.dilation == 1 && !self.storage_order;
        if finds_row {
            let rows = x.reshape(&[planes, shape::product(&sizes[..last]), sizes[last]]);
            values = pool(ops::max_pool2d, rows, &window[last..]);
        }
        for (at, axis) in window[..window.len() - usize::from(finds_row)].iter().enumerate().rev() {
            let outer = planes * shape::product(&sizes[..at]);
            let lines = [outer, sizes[at], window_count(&window[at + 1..])];
            let taps;
            (values, taps) = first_maxima(values.reshape(&lines), axis);
            // Padding wins only where it ties with all the values, of which the first is then meant.
            let positions = taps * axis.dilation + starts(cx, axis).unsqueeze(1);
            let positions =
                positions.max(first_taps_inside(cx, axis).unsqueeze(1)).min(sizes[at] - 1);
            // With `storage_order`, the image's axes are counted in reverse order.
            let step =
                shape::product(if self.storage_order { &sizes[..at] } else { &sizes[at + 1..] });
            let later = places.map(|later| later.reshape(&lines).gather_elements(positions, 1));
            places = Some((positions * step).plus(later));
        }
        let corners = (cx.iota(planes) * shape::product(sizes)).unsqueeze(1);
        let places = corners.plus(places.map(|own| own.reshape(&[planes, window_count(window)])));
        if !finds_row {
            return places.reshape(&shape);
        }
        let columns =
            (starts(cx, row).unsqueeze(1) + cx.iota(row.taps)).max(0).min(sizes[last] - 1);
        let rows = planes * window_count(&window[..last]);
        let places = places.reshape(&[rows, row.count, Dim::ONE]) + columns;
        let taps = cx.call(ops::arg_max(x.flatten().gather(places, 0), 2).keep_dimensions(true));
        places.gather_elements(taps, 2).reshape(&shape)
    }
}

/// The position of each window's first tap.
fn starts<'a>(cx: Cx<'a>, axis: &WindowAxis) -> Tensor<'a> {
    cx.iota(axis.count) * axis.stride - axis.before
}

/// The first position of each window that is not negative, had it taps enough.
fn first_taps_inside<'a>(cx: Cx<'a>, axis: &WindowAxis) -> Tensor<'a> {
    let starts = starts(cx, axis);
    if axis.dilation == 1 { starts.max(0) } else { starts.max(starts % axis.dilation) }
}

/// Pads the middle axis of `lines` to just the positions that the windows span.
fn spanned<'a>(lines: Tensor<'a>, axis: &WindowAxis, fill: Option<Tensor<'a>>) -> Tensor<'a> {
    lines.pad_axis(1, [axis.before, axis.overhang], fill).narrow(1, 0, axis.span(axis.count))
}

/// Whether it is faster to search each window than to compare taps in pairs, for all windows at once.
fn is_searched(axis: &WindowAxis) -> bool {
    axis.taps > FEW_TAPS && axis.taps <= axis.stride.saturating_mul(2)
}

/// The greatest value of each window along the middle axis, and the first tap that has it.
fn first_maxima<'a>(lines: Tensor<'a>, axis: &WindowAxis) -> (Tensor<'a>, Tensor<'a>) {
    let (cx, all) = (lines.cx(), axis.taps.size() as i64);
    let mut values = spanned(lines, axis, Some(cx.scalar(lines.dtype(), f64::NEG_INFINITY)));
    if all == 1 || is_searched(axis) {
        let windows = values.windows(1, axis.count, axis.stride, axis.taps, axis.dilation);
        let taps = cx.call(ops::arg_max(windows, 2).keep_dimensions(true));
        return (windows.gather_elements(taps, 2).at(2, 0), taps.at(2, 0));
    }
    // Each pass joins two runs of taps, which may overlap, into one up to twice as long.
    let (mut taps, mut joined) = (cx.full(I32, 0.0, values.shape()), 1);
    while joined < all {
        let shift = joined.min(all - joined);
        joined += shift;
        let distance = Dim::new(shift) * axis.dilation;
        let (count, step) =
            if joined == all { (axis.count, axis.stride) } else { (values.size(1) - distance, 1) };
        let pair =
            |own: Tensor<'a>| [Dim::ZERO, distance].map(|start| own.slice(1, start, count, step));
        let ([first, second], [first_taps, second_taps]) = (pair(values), pair(taps));
        values = first.max(second);
        taps =
            (first.equal(values) | first.not_equal(first)).select(first_taps, second_taps + shift);
    }
    (values, taps)
}

impl<'a> AveragePool<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let (window, shape) = placed(self.x, &self.window, &self.kernel_shape, self.ceil_mode)?;
        if shape.contains(&Dim::ZERO) {
            return Ok(cx.full(self.x.dtype(), 0.0, &shape));
        }
        if !self.count_include_pad {
            return Ok(pool(ops::average_pool2d, self.x, &window));
        }
        // What `ceil_mode` adds to the padding is not counted, as in PyTorch, except in a dilated
        // window, which only ONNX has, and whose reference counts it.
        let counts_all = self.ceil_mode != 1 || window.iter().any(|axis| axis.dilation > 1);
        Ok(mean_with_zeros(self.x, window, counts_all))
    }
}

impl<'a> LpPool<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let x = self.x;
        let (window, shape) = placed(x, &self.window, &self.kernel_shape, self.ceil_mode)?;
        let taps = tap_count(&window);
        Ok(match self.p {
            _ if shape.contains(&Dim::ZERO) => cx.full(x.dtype(), 0.0, &shape),
            1 => mean_with_zeros(x.widened().abs(), window, true) * taps,
            2 => pool(ops::l2_pool2d, x, &window),
            order => window_norms(x, &window, order).reshape(&shape),
        })
    }
}

impl<'a> MaxUnpool<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let &Self { x, indices, .. } = self;
        let attributes = WindowAttributes::explicit(&[], &self.pads, &self.strides);
        let mut window = attributes.stated(cx, &sizes_or(None, &self.kernel_shape))?;
        for (position, axis) in window.iter_mut().enumerate() {
            axis.count = axis.span(x.size(position + 2)) - axis.before - axis.after;
        }
        let mut shape = sizes_or(self.output_shape, &[]);
        if shape.is_empty() {
            shape = result_shape(x.sizes_before(2), &window);
        }
        let fits =
            indices.shape() == x.shape() && x.rank() == window.len() + 2 && shape.len() == x.rank();
        cx.require(fits, "the indices, the window and output_shape must fit the input")?;
        let zeros = cx.full(x.dtype(), 0.0, &shape).flatten();
        Ok(cx.call(ops::scatter_elements(zeros, indices.flatten(), x.flatten())).reshape(&shape))
    }
}

fn image_axes(images: Tensor) -> Vec<usize> {
    let fits = images.size(0) == 0 || !images.sizes_from(2).contains(&Dim::ZERO);
    images.cx().expect(fits, "the images must not be empty");
    (2..images.rank()).collect()
}

/// The p-norm of this `order` over `axes`, which are kept.
fn norm<'a>(values: Tensor<'a>, axes: &[usize], order: i64) -> Tensor<'a> {
    values.cx().expect(order > 0, "p must be positive");
    if order <= 2 {
        return values.reduce(if order == 1 { Reduce::L1 } else { Reduce::L2 }, axes);
    }
    let magnitudes = values.widened().abs();
    let unit = magnitudes.reduce(Reduce::Max, axes).as_divisor();
    (magnitudes / unit).pow(order).reduce(Reduce::Sum, axes).pow(1.0 / order as f64) * unit
}

/// The p-norm of each window. It is the norm of its parts' norms, so one axis is taken at a time, and
/// there runs of 1, 2, 4… taps.
fn window_norms<'a>(images: Tensor<'a>, window: &[WindowAxis], order: i64) -> Tensor<'a> {
    images.cx().expect(order > 0, "p must be positive");
    let join = |a: Tensor<'a>, b: Tensor<'a>| {
        let (most, least) = (a.max(b), a.min(b));
        ((least / most.as_divisor()).pow(order) + 1).pow(1.0 / order as f64) * most
    };
    let mut norms = images.widened().abs();
    for (at, axis) in window.iter().enumerate().rev() {
        let outer = shape::product(images.sizes_before(at + 2));
        let lines = [outer, images.size(at + 2), window_count(&window[at + 1..])];
        let (mut runs, all) = (spanned(norms.reshape(&lines), axis, None), axis.taps.size());
        for bit in 0..=all.ilog2() {
            let (len, done) = (1usize << bit, all % (1 << bit));
            if all & len != 0 {
                let part = runs.slice(1, Dim::from(done) * axis.dilation, axis.count, axis.stride);
                norms = if done == 0 { part } else { join(norms, part) };
            }
            if len <= all / 2 {
                let later = runs.skip(1, Dim::from(len) * axis.dilation);
                runs = join(runs.narrow(1, 0, later.size(1)), later);
            }
        }
    }
    norms
}

fn pool<'a>(
    operator: fn(View) -> Call<Pool2d>,
    images: Tensor<'a>,
    window: &[WindowAxis],
) -> Tensor<'a> {
    let sizes = images.sizes_from(2);
    let slides: Vec<_> = window.iter().zip(sizes).map(|(axis, &size)| axis.slide(size)).collect();
    images.cx().planned(&|plan| ops::pooled(plan, &operator, images.view(), &slides))
}

/// The mean of each window, in which the stated padding counts as zeros. With `counts_all`, so does
/// whatever else the last window overhangs.
fn mean_with_zeros(images: Tensor, mut window: Vec<WindowAxis>, counts_all: bool) -> Tensor {
    let mut pads = Vec::new();
    for axis in &mut window {
        let after = if counts_all { axis.overhang } else { axis.after.at_most(axis.overhang) };
        pads.push([std::mem::take(&mut axis.before), after]);
        axis.overhang -= after;
    }
    pool(ops::average_pool2d, images.pad(&pads, None), &window)
}
