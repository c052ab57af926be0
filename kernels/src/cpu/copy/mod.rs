//! The `Copy` kernel: strided copies that depend only on the elements' width in bytes.
//!
//! Each input is cut into blocks of three axes. The innermost is the output's fastest axis. If the
//! input's fastest axis is another one, that comes second, and the block is a transpose.

mod runs;
mod short;
mod transpose;

pub use runs::{move_run, move_strip, repeat_bytes, repeated};

use super::parallel::{self, Disjoint};
use crate::error::Result;
use crate::kernel::{Placement, Step, View, row_major_strides};
use smallvec::SmallVec;

/// About how many bytes one task moves.
const TASK_BYTES: usize = 256 * 1024;
/// With more inputs than this, setting each part up would cost more than the cache saves.
const MOST_INTERLEAVED: usize = 32;

/// One axis of a copy. `from` and `to` are the source and target strides, in bytes.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    from: isize,
    to: isize,
}

impl Axis {
    const ONCE: Self = Self { len: 1, from: 0, to: 0 };

    /// Calls `visit` with the source and the target of each position.
    #[inline(always)]
    fn each(
        self,
        mut source: *const u8,
        mut target: *mut u8,
        mut visit: impl FnMut(*const u8, *mut u8),
    ) {
        for _ in 0..self.len {
            visit(source, target);
            (source, target) = (source.wrapping_offset(self.from), target.wrapping_offset(self.to));
        }
    }
}

/// A three-axis part of a copy, with its axes innermost first. `width` is an element's bytes.
struct Block {
    width: usize,
    axes: [Axis; 3],
    source: *const u8,
    target: *mut u8,
}

impl Block {
    /// Calls `visit` with the source and target of each position on the outermost axis.
    #[inline(always)]
    fn planes(&self, visit: impl FnMut(*const u8, *mut u8)) {
        self.axes[2].each(self.source, self.target, visit);
    }

    fn advance(&mut self, axis: Axis, count: usize) {
        self.source = self.source.wrapping_offset(axis.from * count as isize);
        self.target = self.target.wrapping_offset(axis.to * count as isize);
    }
}

pub fn run(
    step: &Step,
    placements: &[Placement],
    inputs: &[&[u8]],
    output: &mut [u8],
) -> Result<()> {
    let (views, output) = (&step.inputs[..], Disjoint::new(output));
    let Some((axis, count, each)) = shared_axis(views, placements) else {
        return place(views, placements, inputs, &output);
    };
    parallel::split(count.div_ceil(each), TASK_BYTES / 16, &|tasks| {
        for first in tasks.map(|task| task * each) {
            for ((view, placement), input) in views.iter().zip(placements).zip(inputs) {
                let part = view.clone().sliced(axis, first, each.min(count - first), 1);
                let offset =
                    placement.offset.wrapping_add_signed(placement.strides[axis] * first as isize);
                place(&[part], &[Placement { offset, ..placement.clone() }], &[input], &output)?;
            }
        }
        Ok(())
    })
}

/// Several inputs that interleave, as a border and its image do, would each pass over the whole output.
/// So if their outermost axis is the same, they take turns at a part that fits the cache. This gives
/// that axis, its size, and how much of it a part has.
fn shared_axis(views: &[View], placements: &[Placement]) -> Option<(usize, usize, usize)> {
    let first = views.first().filter(|_| (2..=MOST_INTERLEAVED).contains(&views.len()))?;
    let axis = first.shape.iter().position(|&size| size > 1)?;
    let (count, stride) = (first.shape[axis], placements[0].strides[axis]);
    let bytes = stride.unsigned_abs() * first.dtype.size();
    let is_shared = |(view, placement): (&View, &Placement)| {
        // A task must not allocate, as it would to copy longer lists than these.
        let is_inline = view.rank() <= view.shape.inline_size();
        is_inline && view.shape.get(axis) == Some(&count) && placement.strides[axis] == stride
    };
    let fits = (1..=2 * TASK_BYTES).contains(&bytes) && count > 4 * TASK_BYTES / bytes;
    (fits && views.iter().zip(placements).all(is_shared))
        .then(|| (axis, count, TASK_BYTES.div_ceil(bytes)))
}

/// Writes a view's elements in row-major order. The view must not be empty.
pub fn to_dense(view: &View, source: &[u8], dense: &mut [u8]) -> Result<()> {
    assert_eq!(dense.len(), view.len() * view.dtype.size());
    let whole = Placement { offset: 0, strides: row_major_strides(&view.shape) };
    place(std::slice::from_ref(view), &[whole], &[source], &Disjoint::new(dense))
}

/// The inverse of [`to_dense`]. No two of the view's elements may be at one position.
pub fn from_dense(dense: &[u8], view: &View, target: &mut [u8]) -> Result<()> {
    assert_eq!(dense.len(), view.len() * view.dtype.size());
    let placement = Placement { offset: view.offset, strides: view.strides.clone() };
    place(
        &[View::dense(0, view.dtype, &view.shape)],
        &[placement],
        &[dense],
        &Disjoint::new(target),
    )
}

fn place(
    views: &[View],
    placements: &[Placement],
    inputs: &[&[u8]],
    output: &Disjoint<u8>,
) -> Result<()> {
    for ((view, placement), input) in views.iter().zip(placements).zip(inputs) {
        let (width, axes) = arrange(view, placement);
        let (inner, outer) = ([axes[0], axes[1], axes[2]], &axes[3..]);
        // The longest axis of a block is cut into pieces, none of them too short for a vector.
        let longest = (0..3).max_by_key(|&axis| inner[axis].len).unwrap_or(0);
        let cut = inner[longest];
        let slice_bytes = inner[0].len * inner[1].len * inner[2].len / cut.len * width;
        let piece = (TASK_BYTES / slice_bytes).max(1).next_multiple_of(64);
        let pieces = (cut.len / piece).max(1);
        let tasks = outer.iter().fold(pieces, |tasks, axis| tasks * axis.len);
        parallel::split(tasks, slice_bytes * piece.min(cut.len) / 16, &|tasks| {
            for task in tasks {
                let source = input.as_ptr().wrapping_add(view.offset * view.dtype.size());
                let target = output.as_ptr().wrapping_add(placement.offset * view.dtype.size());
                let mut block = Block { width, axes: inner, source, target };
                let (mut rest, part) = (task / pieces, task % pieces);
                block.advance(cut, part * piece);
                block.axes[longest].len =
                    if part + 1 < pieces { piece } else { cut.len - part * piece };
                for &axis in outer {
                    block.advance(axis, rest % axis.len);
                    rest /= axis.len;
                }
                // SAFETY: views stay inside their values, and placements do not overlap.
                unsafe { transpose::choose(&block).unwrap_or(runs::move_rows)(&block) }
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// Writes the transpose of a dense matrix whose elements are `width` bytes wide.
pub fn transpose_matrix(
    width: usize,
    source: &[u8],
    [rows, columns]: [usize; 2],
    target: &mut [u8],
) {
    assert!(rows * columns * width <= source.len().min(target.len()));
    let [unit, row, column] = [width, columns * width, rows * width].map(|bytes| bytes as isize);
    let axes = [(rows, row, unit), (columns, unit, column), (1, 0, 0)];
    let axes = axes.map(|(len, from, to)| Axis { len, from, to });
    let block = Block { width, axes, source: source.as_ptr(), target: target.as_mut_ptr() };
    // SAFETY: both slices hold the matrix.
    unsafe { transpose::choose(&block).unwrap_or(runs::move_rows)(&block) }
}

/// Writes a block's elements in order. `axes` are its sizes and its strides in elements, innermost
/// first.
///
/// # Safety
/// The block lies inside its source, and `target` has room for it.
pub unsafe fn gather_block(
    width: usize,
    source: *const u8,
    axes: [(usize, isize); 3],
    target: *mut u8,
) {
    let mut span = width as isize;
    let axes = axes.map(|(len, stride)| {
        let to = span;
        span *= len as isize;
        Axis { len, from: stride.wrapping_mul(width as isize), to }
    });
    let block = Block { width, axes, source, target };
    // SAFETY: the caller's promise.
    unsafe { transpose::choose(&block).unwrap_or(runs::move_rows)(&block) }
}

/// Simplifies a copy: merges axes, and treats a short dense innermost axis as one wider element.
/// Returns the element width and at least three axes, innermost first.
fn arrange(view: &View, placement: &Placement) -> (usize, SmallVec<[Axis; 8]>) {
    let mut width = view.dtype.size();
    let mut axes = SmallVec::<[Axis; 8]>::new();
    for ((&len, &from), &to) in view.shape.iter().zip(&view.strides).zip(&placement.strides).rev() {
        let (from, to) = (from.wrapping_mul(width as isize), to.wrapping_mul(width as isize));
        let spans = |inner: &Axis, stride: isize| stride.wrapping_mul(inner.len as isize);
        match axes.last_mut() {
            _ if len == 1 => {}
            Some(last) if spans(last, last.from) == from && spans(last, last.to) == to => {
                last.len *= len
            }
            _ => axes.push(Axis { len, from, to }),
        }
    }
    if let Some(&Axis { len, from, to }) = axes.first()
        && (from, to) == (width as isize, width as isize)
        && matches!(len * width, 2 | 4 | 8 | 16)
    {
        width *= len;
        axes.remove(0);
    }
    while axes.len() < 3 {
        axes.push(Axis::ONCE);
    }
    if let Some(closest @ 2..) = axes.iter().position(|axis| axis.from == width as isize) {
        let axis = axes.remove(closest);
        axes.insert(1, axis);
    }
    (width, axes)
}
