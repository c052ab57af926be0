//! Long batches of tiny matrices, which are multiplied where they lie. Packing each would take longer.
//! Many short rows times one tiny matrix, as when points are transformed, are such a batch too.

use super::grid::Grid;
use super::inner::{Block, Lines, Loops, dots};
use super::lane::{Lane, OutputRows, load_at, store_at};
use super::operand::{Matrices, Part, piece, split_shape};
use super::pack_buffer::PackBuffer;
use super::target::{Area, Target};
use crate::cpu::convert::convert_raw;
use crate::cpu::simd::ZERO;
use crate::dtype::DType;
use crate::error::Result;
use std::ops::Range;

/// The most multiply-adds in one product, where the right side's rows fill vectors, and where they do not.
const MAX_WORK: [usize; 2] = [1024, 256];
const MAX_SHARED_DEPTH: usize = 16;
const TASK_RESULTS: usize = 4096;

#[derive(Clone, Copy)]
pub struct Batch {
    /// The first matrix of each side as `[lines, depth]`, and the bytes from one to the next.
    sides: [(Grid, isize); 2],
    sizes: [usize; 3],
    count: usize,
    results: *mut u8,
}

/// A side whose matrices are evenly spaced.
struct Side<'a> {
    matrices: Matrices<'a>,
    /// The elements from one matrix to the next, and from the first of one to past its last.
    step: isize,
    span: isize,
}

impl<'a> Side<'a> {
    fn new(matrices: Matrices<'a>, count: usize) -> Option<Self> {
        let (view, axis) = (matrices.view, matrices.view.rank() - 2);
        let step = view.clone().at(axis + 1, 0).at(axis, 0).reshaped(&[count])?.strides[0];
        let reach = |axis: usize| (view.shape[axis] as isize - 1).wrapping_mul(view.strides[axis]);
        // `float16` is widened with whatever lies between its elements.
        let near = 0..=2 * (view.shape[axis] * view.shape[axis + 1]) as isize;
        let is_compact = [step, reach(axis), reach(axis + 1)].iter().all(|own| near.contains(own));
        let span = reach(axis).wrapping_add(reach(axis + 1)).wrapping_add(1);
        (view.dtype != DType::F16 || is_compact).then_some(Self { matrices, step, span })
    }

    /// The first of some matrices in the summed dtype, and the bytes from one to the next.
    fn read(&self, own: &Range<usize>, scratch: &mut PackBuffer) -> Result<(Grid, isize)> {
        let dtype = self.matrices.view.dtype;
        let mut grid = self.matrices.grid(&Part { batch: own.start, lines: 0..0, depth: 0..0 });
        if dtype == DType::F16 {
            let len = (own.len() - 1) * self.step as usize + self.span as usize;
            let start = scratch.room(4 * len)?;
            // SAFETY: the first and the last element are in the side, and the scratch has room.
            unsafe { convert_raw(dtype, grid.start, DType::F32, start, len) };
            grid = Grid { start, strides: grid.strides.map(|stride| stride.wrapping_mul(2)) };
        }
        Ok((grid, self.step.wrapping_mul(dtype.summed().size() as isize)))
    }
}

/// Runs the product if it is of this kind. Both sides are `[batch…, lines, depth]`.
pub fn run(a: Matrices, b: Matrices, target: &Target) -> Option<Result<()>> {
    let ((count, [rows, depth]), (period, [columns, _])) =
        (split_shape(a.view), split_shape(b.view));
    let dtype = a.view.dtype.summed();
    let is_tall = a.view.rank() == 2
        && b.view.rank() == 2
        && columns * dtype.size() < 32
        && depth <= MAX_SHARED_DEPTH;
    if is_tall && rows >= 8 {
        let left = a.view.clone().with_axis(1, 1);
        let right = b.view.clone().with_axis(0, rows);
        return run(Matrices { view: &left, ..a }, Matrices { view: &right, ..b }, target);
    }
    let each = rows * columns;
    let in_vectors = b.view.strides[b.view.rank() - 2] == 1 && columns * dtype.size() >= 16;
    let is_tiny = each.saturating_mul(depth) <= MAX_WORK[usize::from(!in_vectors)];
    if count < 8 || period != count || !is_tiny {
        return None;
    }
    let (sides, per_task) =
        ([Side::new(a, count)?, Side::new(b, count)?], TASK_RESULTS.div_ceil(each));
    Some(target.piece.split(count.div_ceil(per_task), TASK_RESULTS * depth / 2, &|tasks| {
        let mut writer = target.writer();
        let mut scratch = [PackBuffer::default(), PackBuffer::default()];
        for own in tasks.map(|task| piece(count, per_task, task)) {
            let area = Area {
                start: own.start * each,
                stride: own.len() * each,
                rows: 1,
                columns: own.len() * each,
            };
            let place = writer.place(&area)?;
            let sides =
                [sides[0].read(&own, &mut scratch[0])?, sides[1].read(&own, &mut scratch[1])?];
            let batch = Batch {
                sides,
                sizes: [rows, columns, depth],
                count: own.len(),
                results: place.start,
            };
            // SAFETY: the matrices are inside their sides, and the area is this task's alone.
            unsafe {
                (Loops::of(dtype).tiny)(&batch);
                writer.finish(&area, place)?;
            }
        }
        Ok(())
    }))
}

/// Each sum has the order of the register tiles, or with one long column that of a GEMV.
///
/// # Safety
/// `batch` must describe valid memory.
pub unsafe fn multiply<L: Lane>(batch: &Batch) {
    let (
        Batch { sides: [(mut a, a_step), (mut b, b_step)], sizes: [rows, columns, depth], .. },
        mut to,
    ) = (*batch, batch.results);
    if b_step == 0 && rows == 1 && columns * L::SIZE <= 32 && depth <= MAX_SHARED_DEPTH {
        // SAFETY: the caller's promise.
        return unsafe { by_shared_side::<L>(batch) };
    }
    let is_dense = [a.strides[1], b.strides[1]] == [L::SIZE as isize; 2];
    let in_dots = columns == 1 && is_dense && depth * L::SIZE >= 32;
    let lanes =
        if b.strides[0] == L::SIZE as isize && columns * L::SIZE >= 16 { 16 / L::SIZE } else { 1 };
    for _ in 0..batch.count {
        if in_dots {
            let lines = |grid: Grid| Lines { start: grid.start, stride: grid.strides[0] };
            let c = OutputRows { start: to, stride: L::SIZE };
            let block =
                Block { a: lines(a), b: lines(b), c, rows, bytes: L::SIZE, depth, adding: false };
            // SAFETY: the caller's promise.
            unsafe { dots::<L>(&block) };
            to = to.wrapping_add(rows * L::SIZE);
        }
        for row in 0..if in_dots { 0 } else { rows } {
            let mut column = 0;
            while column < columns {
                // The last vector may overlap the one before.
                column = column.min(columns - lanes);
                let (mut left, mut right, mut sum) =
                    (a.at(row, 0).start, b.at(column, 0).start, ZERO);
                // SAFETY: the caller's promise.
                unsafe {
                    for _ in 0..depth {
                        let terms = if lanes == 1 { L::splat(right) } else { load_at(right, 0) };
                        sum = L::madd(L::splat(left), terms, sum);
                        (left, right) = (
                            left.wrapping_offset(a.strides[1]),
                            right.wrapping_offset(b.strides[1]),
                        );
                    }
                    match lanes {
                        1 => to
                            .add(column * L::SIZE)
                            .copy_from_nonoverlapping((&raw const sum).cast(), L::SIZE),
                        _ => store_at(to, column * L::SIZE, sum),
                    }
                }
                column += lanes;
            }
            to = to.wrapping_add(columns * L::SIZE);
        }
        (a.start, b.start) = (a.start.wrapping_offset(a_step), b.start.wrapping_offset(b_step));
    }
}

/// Single rows times one right side, whose rows each fit two vectors.
///
/// # Safety
/// As for [`multiply`].
unsafe fn by_shared_side<L: Lane>(batch: &Batch) {
    let Batch { sides: [(a, a_step), (b, _)], sizes: [_, columns, depth], count, results } = *batch;
    let (mut right, bytes) = ([[ZERO; 2]; MAX_SHARED_DEPTH], columns * L::SIZE);
    // SAFETY: the caller's promise. Whole vectors are stored only where the results go on past them.
    unsafe {
        b.transposed().copy_to(
            Grid::new(right.as_mut_ptr().cast(), 32, L::SIZE),
            [depth, columns],
            L::SIZE,
        );
        let (mut row, mut to, end) = (a.start, results, results.add(count * bytes));
        while to < end {
            let (mut term, mut sums) = (row, [ZERO, ZERO]);
            for own in &right[..depth] {
                let factor = L::splat(term);
                sums = [L::madd(factor, own[0], sums[0]), L::madd(factor, own[1], sums[1])];
                term = term.wrapping_offset(a.strides[1]);
            }
            if end.offset_from(to) >= 32 {
                store_at(to, 0, sums[0]);
                store_at(to, 16, sums[1]);
            } else {
                let last = sums;
                to.copy_from_nonoverlapping(last.as_ptr().cast(), bytes);
            }
            (row, to) = (row.wrapping_offset(a_step), to.add(bytes));
        }
    }
}
