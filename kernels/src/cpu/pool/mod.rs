//! The `Pool` kernel. Windows are clipped to the image first, so padding costs nothing. The output
//! then divides into rectangles, within each of which all windows have the same shape.
//! A task widens the `float16` rows that it reads first, since windows may read each element often.

mod fold;
mod range;

use super::conv::image::{Images, inside, origin};
use super::convert::convert_raw;
use super::matmul::grid::Grid;
use super::matmul::operand::piece;
use super::matmul::pack_buffer::PackBuffer;
use super::parallel::{self, Disjoint};
use crate::dtype::DType::{F16, F32};
use crate::error::Result;
use crate::kernel::{Pool, Sliding, Step};
use fold::{Windows, fold_for};
use std::ops::Range;

const TASK_RESULTS: usize = 8192;
/// About the most elements that a task widens.
const TASK_HALVES: usize = 1 << 16;

/// Neighbouring output positions of one axis whose windows keep the same taps.
struct WindowRun {
    positions: Range<usize>,
    taps: usize,
    /// The input position of the first kept tap of the first window.
    source: isize,
}

fn runs(
    sliding: &Sliding,
    axis: usize,
    len: usize,
    mut left: Range<usize>,
) -> impl Iterator<Item = WindowRun> {
    let (window, dilation) = (sliding.window[axis], sliding.dilations[axis]);
    std::iter::from_fn(move || {
        let corner = origin(sliding, axis, left.clone().next()?);
        let taps = inside(corner, dilation, window, len);
        let source = corner.wrapping_add_unsigned(taps.start.wrapping_mul(dilation));
        let count = if taps.len() == window {
            let room = len - 1 - source as usize - (window - 1) * dilation;
            left.len().min(room / sliding.strides[axis] + 1)
        } else {
            1
        };
        left.start += count;
        Some(WindowRun { positions: left.start - count..left.start, taps: taps.len(), source })
    })
}

/// One axis of results. `from` and `to` are the strides of the windows and the results, in bytes.
#[derive(Clone, Copy)]
struct Axis {
    count: usize,
    from: usize,
    to: usize,
}

pub fn run(
    step: &Step,
    kind: Pool,
    sliding: &Sliding,
    input: &[u8],
    output: &mut [u8],
) -> Result<()> {
    let (view, [height, width]) = (&step.inputs[0], sliding.output);
    let last = sliding.channels_last && view.shape[1] > 1;
    let images = Images::new(view, input, last);
    let (dtype, growth) = if view.dtype == F16 { (F32, 2) } else { (view.dtype, 1) };
    let (size, channels, fold) = (dtype.size(), images.channels, fold_for(kind, dtype));
    let strides = images.strides.map(|stride| stride.wrapping_mul(growth));
    let shrinkage = (images.size[0] * images.size[1]).div_ceil(height * width);
    let results =
        if growth == 1 { TASK_RESULTS } else { TASK_RESULTS.min(TASK_HALVES / shrinkage.max(1)) };
    let (channel, pixel) =
        if last { (size, channels * size) } else { (height * width * size, size) };
    let depth = if last { channels } else { (results / (height * width)).clamp(1, channels) };
    let band = (results / (width * depth)).clamp(1, height);
    let (deep, bands) = (channels.div_ceil(depth), height.div_ceil(band));
    let taps = sliding.window[0].min(images.size[0]) * sliding.window[1].min(images.size[1]);
    let cost = (band * width * depth).saturating_mul(taps) / 2;
    let scaled = |by: [usize; 2]| [by[0].wrapping_mul(strides[2]), by[1].wrapping_mul(strides[3])];
    let (steps, tap_strides) = (scaled(sliding.strides), scaled(sliding.dilations));
    let output = Disjoint::new(output);
    parallel::split(images.batch * deep * bands, cost, &|tasks| {
        let (mut widened, mut pooled) = (PackBuffer::default(), PackBuffer::default());
        for task in tasks {
            let (image, own) = (task / bands / deep, piece(channels, depth, task / bands % deep));
            let band = piece(height, band, task % bands);
            // A task has one plane or whole ones, so it reads one run of elements, and writes one.
            let row = |at: isize| at.clamp(0, images.size[0] as isize);
            let reach = (sliding.window[0] - 1) * sliding.dilations[0] + 1;
            let top = row(origin(sliding, 0, band.start));
            let bottom = row(origin(sliding, 0, band.end - 1).saturating_add_unsigned(reach));
            let start = images.at(image, own.start, top, 0);
            let end = images.at(image, if last { 0 } else { own.end - 1 }, bottom, 0);
            let first = image * channels * height * width * size + own.start * channel;
            let place = output.as_ptr().wrapping_add((first + band.start * width * pixel) / growth);
            let (mut source, mut target, count) = (start, place, own.len() * band.len() * width);
            if growth > 1 {
                let len = (end as usize - start as usize) / 2;
                (source, target) = (widened.room(4 * len)?, pooled.room(4 * count)?);
                // SAFETY: the run is inside the images, and the scratch has room for it.
                unsafe { convert_raw(F16, start, F32, source.cast_mut(), len) };
            }
            for down in runs(sliding, 0, images.size[0], band.clone()) {
                for across in runs(sliding, 1, images.size[1], 0..width) {
                    let corner = images.at(image, own.start, down.source, across.source);
                    let from = (corner as usize).wrapping_sub(start as usize).wrapping_mul(growth);
                    let to = ((down.positions.start - band.start) * width + across.positions.start)
                        * pixel;
                    let planes = Axis { count: own.len(), from: strides[1], to: channel };
                    let rows =
                        Axis { count: down.positions.len(), from: steps[0], to: width * pixel };
                    let columns = Axis { count: across.positions.len(), from: steps[1], to: pixel };
                    // The innermost loop runs along a window's rows, so a lone column stands for one.
                    let (taps, tap_strides) = match across.taps {
                        1 => ([1, down.taps], [0, tap_strides[0]]),
                        _ => ([down.taps, across.taps], tap_strides),
                    };
                    // The innermost axis is the dense one, unless that is too short for a vector.
                    // Windows that lie further apart are taken singly, so a short row gains nothing.
                    let longest =
                        if sliding.strides[1] > 2 { rows.count.max(planes.count) } else { 0 };
                    let is_long = columns.count >= longest.clamp(4, 16);
                    let [outer, middle, inner] = match last {
                        true => [rows, columns, planes],
                        false if is_long && rows.count == 1 => [rows, planes, columns],
                        false if is_long || taps.contains(&0) => [planes, rows, columns],
                        false if rows.count > planes.count => [planes, columns, rows],
                        false => [columns, rows, planes],
                    };
                    for index in 0..outer.count {
                        let from =
                            source.wrapping_add(from).wrapping_add(index.wrapping_mul(outer.from));
                        let to = target.wrapping_add(to + index * outer.to);
                        let windows = Windows {
                            from: Grid::new(from, middle.from, inner.from),
                            to: Grid::new(to, middle.to, inner.to),
                            counts: [middle.count, inner.count],
                            taps,
                            tap_strides,
                        };
                        // SAFETY: the kept taps are inside the image, and the results are this task's.
                        unsafe { if taps.contains(&0) { clear(&windows) } else { fold(&windows) } }
                    }
                }
            }
            if growth > 1 {
                // SAFETY: the results are this task's.
                unsafe { convert_raw(F32, target, F16, place, count) };
            }
        }
        Ok(())
    })
}

/// Windows that are all padding give 0. Their results lie in dense rows.
unsafe fn clear(Windows { to, counts, .. }: &Windows) {
    for row in 0..counts[0] {
        // SAFETY: the caller's results are valid memory.
        unsafe {
            to.at(row, 0).start.cast_mut().write_bytes(0, counts[1] * to.strides[1] as usize)
        };
    }
}
