//! The `Reduce` kernel.
//!
//! Narrow elements are mostly widened to 32 bits. Long lanes are reduced as a tree, so that a sum's
//! error grows with the logarithm of its length. Where lanes are few, threads share the tree's branches,
//! which does not change the order of the sums. `ArgMax` and `ArgMin` find the extreme value first,
//! and its position in a second pass.

mod floats;
mod folds;
mod means;
mod search;
mod short;

use super::Epilogue;
use super::convert::convert_raw;
use super::parallel::{self, Disjoint};
use super::scratch::{Scratch, ScratchBuffer};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Lanes, Reduction, Step};
use folds::{ReduceLoops, Rows};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The most results that a task makes, and the most elements that are converted at once.
const STRIP: usize = 1024;
/// The number of children of each node of the tree.
const FAN_OUT: usize = 64;
/// Strips narrower than this are reduced this many rows at a time, so that they fill vectors.
const ROWS_PER_GROUP: usize = 16;

/// Rows of integers have their extremes found without vectors, up to this length for each byte of one.
const SEARCHED_PER_BYTE: usize = 12;

type StripScratch = Scratch<{ STRIP * 8 }>;

#[derive(Clone, Copy)]
struct Reducer<'a> {
    reduction: Reduction,
    input: &'a [u8],
    dtype: DType,
    work: DType,
    inner: usize,
    fold: ReduceLoops,
    /// Joins partial results.
    merge: ReduceLoops,
    /// A power of two that elements are multiplied by, if `work` is float64.
    unit: f64,
}

/// The lanes of one task: `count` of them, in groups of `width` neighbours.
#[derive(Clone, Copy)]
struct Tile {
    /// The position of the first lane's first element.
    start: usize,
    len: usize,
    count: usize,
    width: usize,
}

impl Tile {
    /// The position of a lane's first element.
    fn start_of(self, lane: usize) -> usize {
        let column = lane % self.width;
        self.start + (lane - column) * self.len + column
    }
}

/// Says whether a position that it found is that of a NaN.
pub fn run(
    step: &Step,
    reduction: Reduction,
    lanes @ Lanes { outer, len, inner }: Lanes,
    inputs: &[&[u8]],
    output: &mut [u8],
) -> Result<bool> {
    let found_nan = AtomicBool::new(false);
    let (view, result) = (&step.inputs[0], reduction.result(step.inputs[0].dtype));
    let (dtype, work) = (view.dtype, folds::working_dtype(reduction, view.dtype, lanes));
    let input = if len == 0 { &[] } else { &inputs[0][view.offset * dtype.size()..] };
    let reducer = Reducer::new(reduction, input, dtype, work, inner);
    let output = Epilogue::new(step, inputs, result, output);
    let (total, is_search) =
        (outer * inner, matches!(reduction, Reduction::ArgMax | Reduction::ArgMin));
    // A slab is one `[len, inner]` matrix. A task takes several whole slabs if they are narrow, and
    // otherwise one strip of a slab's columns.
    let slabs = (STRIP / inner).min(16 * STRIP / inner / len.max(1)).max(1);
    let strips = inner.div_ceil(STRIP);
    let cost = (slabs * inner.min(STRIP)).saturating_mul(len) / 4;
    let tasks = outer.div_ceil(slabs) * strips;
    let shares_branches = len > 2 * STRIP && tasks < parallel::threads_for(FAN_OUT, cost / FAN_OUT);
    parallel::split(tasks, if shares_branches { 0 } else { cost }, &|tasks| {
        let (mut folded, mut converted) = (StripScratch::new(), StripScratch::new());
        let (folded, converted) = (folded.as_ptr(), converted.as_ptr());
        for task in tasks {
            let (slab, column) = (task / strips * slabs, task % strips * STRIP);
            let (first, width) = (slab * inner + column, STRIP.min(inner - column));
            let count = (slabs * width).min(total - first);
            let tile = Tile { start: slab * inner * len + column, len, count, width };
            // SAFETY: both scratch blocks hold a strip, and these results are this task's alone.
            unsafe {
                if is_search
                    && inner == 1
                    && !work.is_float()
                    && len <= SEARCHED_PER_BYTE * work.size()
                {
                    reducer.find_in_one_pass(tile, converted.cast());
                    output.apply(first..first + count, converted)?;
                    continue;
                }
                reducer.fold_tile(tile, folded)?;
                if work.is_float() {
                    reducer.finish_floats(tile, folded)?;
                } else if reduction == Reduction::Mean {
                    reducer.finish_means(tile, folded.cast(), converted.cast())?;
                }
                let mut results = converted;
                if is_search {
                    reducer.find_all(tile, folded, converted.cast());
                    if reducer.has_nan(folded, count) {
                        found_nan.store(true, Relaxed);
                    }
                } else if work == result {
                    results = folded;
                } else {
                    convert_raw(work, folded, result, converted, count);
                }
                output.apply(first..first + count, results)?;
            }
        }
        Ok(())
    })?;
    Ok(found_nan.into_inner())
}

impl<'a> Reducer<'a> {
    fn new(reduction: Reduction, input: &'a [u8], dtype: DType, work: DType, inner: usize) -> Self {
        let sums = matches!(reduction.operation(), Reduction::SumAbs | Reduction::SumSquare);
        let fold = folds::choose(reduction, work);
        let merge = if sums { folds::choose(Reduction::Sum, work) } else { fold };
        Self { reduction, input, dtype, work, inner, fold, merge, unit: 1.0 }
    }

    /// # Safety
    /// `target` has room for the tile's results.
    unsafe fn fold_tile(&self, tile: Tile, target: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            let is_short = self.has_short_lanes(tile.len);
            if self.inner == 1 && (!is_short || self.work.size() == 8) {
                return self.reduce_rows(tile.start, tile.len, tile.count, target);
            }
            if tile.len < 4 * ROWS_PER_GROUP && (1..=STRIP).contains(&(tile.len * self.inner)) {
                self.clear(target, tile.count);
                let each = if is_short { Self::as_columns } else { Self::small_slabs };
                each(self, tile, &mut |lane, rows| {
                    (self.fold.reduce_columns)(rows, target.add(lane * self.work.size()))
                });
                return Ok(());
            }
            for lane in (0..tile.count).step_by(tile.width) {
                let results = target.add(lane * self.work.size());
                self.reduce_columns(
                    tile.start + lane * tile.len,
                    0..tile.len,
                    tile.width,
                    results,
                )?;
            }
        }
        Ok(())
    }

    /// Calls `visit` with the `rows`, converted to the working dtype. Each row has `width`
    /// elements, and row `i` begins at `start + i · stride`.
    fn read(
        &self,
        start: usize,
        stride: usize,
        rows: Range<usize>,
        width: usize,
        visit: &mut dyn FnMut(usize, Rows),
    ) {
        let (size, bytes) = (self.dtype.size(), width * self.work.size());
        let at = |row: usize| self.input[(start + row * stride) * size..].as_ptr();
        if rows.is_empty() {
            return;
        }
        if self.dtype == self.work && self.unit == 1.0 {
            let stride = stride * size;
            return visit(
                rows.start,
                Rows { start: at(rows.start), count: rows.len(), bytes, stride },
            );
        }
        let mut scratch = Scratch::<{ STRIP * 16 }>::new();
        let (held, batch) = (scratch.as_ptr(), STRIP * 16 / bytes.max(1));
        for row in rows.clone().step_by(batch) {
            let count = batch.min(rows.end - row);
            let (runs, run) = if stride == width { (1, count * width) } else { (count, width) };
            for i in 0..runs {
                // SAFETY: the rows are inside the input, and a batch fits the scratch.
                unsafe {
                    convert_raw(self.dtype, at(row + i), self.work, held.add(i * bytes), run)
                };
            }
            if self.unit != 1.0 {
                // SAFETY: the scratch is aligned, and has just been filled with this many doubles.
                let terms =
                    unsafe { std::slice::from_raw_parts_mut(held.cast::<f64>(), count * width) };
                terms.iter_mut().for_each(|term| *term *= self.unit);
            }
            visit(row, Rows { start: held, count, bytes, stride: bytes });
        }
    }

    /// Folds each of `count` dense lanes.
    ///
    /// # Safety
    /// `target` has room for their results.
    unsafe fn reduce_rows(
        &self,
        start: usize,
        len: usize,
        count: usize,
        target: *mut u8,
    ) -> Result<()> {
        let size = self.work.size();
        // SAFETY: the caller's promise; there are at most `FAN_OUT` parts.
        unsafe {
            if len <= 2 * STRIP {
                self.read(start, len, 0..count, len, &mut |row, rows| {
                    (self.fold.reduce_rows)(rows, self.fold.identity, target.add(row * size))
                });
                return Ok(());
            }
            let mut scratch = Scratch::<{ FAN_OUT * 8 }>::new();
            let part = len.div_ceil(FAN_OUT).next_multiple_of(2 * STRIP);
            let (parts, results) = (len.div_ceil(part), Disjoint::<u8>::new(scratch.as_slice()));
            for lane in 0..count {
                parallel::split(parts, part / 4, &|branches| {
                    branches.into_iter().try_for_each(|i| {
                        let result = results.as_ptr().add(i * size);
                        self.reduce_rows(
                            start + lane * len + i * part,
                            part.min(len - i * part),
                            1,
                            result,
                        )
                    })
                })?;
                let rows =
                    Rows { start: results.as_ptr(), count: 1, bytes: parts * size, stride: 0 };
                (self.merge.reduce_rows)(rows, self.merge.identity, target.add(lane * size));
            }
        }
        Ok(())
    }

    /// Folds the `rows` of `width` neighbouring lanes.
    ///
    /// # Safety
    /// `target` has room for their results.
    unsafe fn reduce_columns(
        &self,
        start: usize,
        rows: Range<usize>,
        width: usize,
        target: *mut u8,
    ) -> Result<()> {
        let bytes = width * self.work.size();
        let groups_rows =
            width == self.inner && width < ROWS_PER_GROUP && rows.len() >= 4 * ROWS_PER_GROUP;
        let leaf = if groups_rows { 2 * FAN_OUT * ROWS_PER_GROUP } else { 2 * FAN_OUT };
        let mut scratch = StripScratch::new();
        let held = scratch.as_ptr();
        let partial = |count| Rows { start: held, count, bytes, stride: bytes };
        // SAFETY: the caller's promise; the scratch holds a strip.
        unsafe {
            self.clear(target, width);
            let mut left = rows.clone();
            if rows.len() > leaf {
                let part = rows.len().div_ceil(FAN_OUT).next_multiple_of(leaf);
                let (parts, cost) = (rows.len().div_ceil(part), part * width / 4);
                let mut buffer = ScratchBuffer::new(parts * bytes)?;
                let results = Disjoint::new(&mut buffer);
                parallel::split(parts, cost, &|branches| {
                    branches.into_iter().try_for_each(|i| {
                        let (row, result) =
                            (rows.start + i * part, results.as_ptr().add(i * bytes));
                        self.reduce_columns(start, row..rows.end.min(row + part), width, result)
                    })
                })?;
                (self.merge.reduce_columns)(
                    Rows { start: results.as_ptr(), ..partial(parts) },
                    target,
                );
                return Ok(());
            } else if groups_rows {
                let (wide, groups) = (width * ROWS_PER_GROUP, rows.len() / ROWS_PER_GROUP);
                self.clear(held, wide);
                let first = start + rows.start * width;
                self.read(first, wide, 0..groups, wide, &mut |_, rows| {
                    (self.fold.reduce_columns)(rows, held)
                });
                (self.merge.reduce_columns)(partial(ROWS_PER_GROUP), target);
                left.start += groups * ROWS_PER_GROUP;
            }
            self.read(start, self.inner, left, width, &mut |_, rows| {
                (self.fold.reduce_columns)(rows, target)
            });
        }
        Ok(())
    }

    /// # Safety
    /// `target` has room for `count` results.
    unsafe fn clear(&self, target: *mut u8, count: usize) {
        let identity = (&raw const self.fold.identity).cast();
        // SAFETY: the caller's promise.
        unsafe { super::copy::move_run(self.work.size(), identity, 0, target, 1, count) }
    }
}
