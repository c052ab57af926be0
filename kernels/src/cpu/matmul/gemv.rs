//! GEMV: the product of a matrix and a vector. Each element of the matrix is used once, so it is
//! read in the order that it is stored in, and never packed.

use super::gemm::even_size;
use super::inner::{Block, Loops};
use super::lane::OutputRows;
use super::operand::{Matrices, Part, lane_size, piece, pieces, split_shape};
use super::pack_buffer::PackBuffer;
use super::target::{Area, Target};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::View;

/// A matrix of up to this many elements is still in a cache when the next row reads it.
const CACHED: usize = 1 << 20;
/// Shorter runs would spend their time on being started.
const LONG_RUN: usize = 64;

/// Whether reading `[lines, depth]` once for each of these rows is faster than packing it.
pub fn suits_each_row(matrix: &View, rows: usize) -> bool {
    let has_runs = |axis: usize| matrix.strides[axis] == 1 && matrix.shape[axis] >= LONG_RUN;
    // Packing a side that runs along its depth transposes it, which takes longer.
    matrix.rank() == 2
        && matrix.dtype != DType::F16
        && matrix.len() <= CACHED
        && (has_runs(0) && rows <= 2 || has_runs(1) && rows <= 3)
}

/// `matrix` is `[batch…, MN, K]`, and `vector` is `[batch…, 1, K]`.
pub fn run(matrix: Matrices, vector: Matrices, batch: usize, target: &Target) -> Result<()> {
    let (dtype, axis) = (matrix.view.dtype, matrix.view.rank() - 2);
    let (_, [len, depth]) = split_shape(matrix.view);
    let (lane, loops) = (lane_size(dtype), Loops::of(dtype));
    let combining = matrix.view.strides[axis] == 1 && len >= 4;
    let flipped = matrix.view.clone().swapped(axis, axis + 1);
    // Whole rows are read fastest, so they are cut only for the cache, and to give each thread some.
    let threads = target.piece.threads_for(batch * len.div_ceil(256), depth.saturating_mul(128));
    let widest = (batch * len).div_ceil(threads).clamp(256, 4096);
    let (size, depth_size) = if combining { (even_size(len, widest, 1), 32) } else { (16, 4096) };
    let count = len.div_ceil(size);
    target.piece.split(batch * count, (size / 2).saturating_mul(depth), &|tasks| {
        let mut writer = target.writer();
        let (mut matrix_scratch, mut vector_scratch) =
            (PackBuffer::default(), PackBuffer::default());
        for task in tasks {
            let (batch, lines) = (task / count, piece(len, size, task % count));
            let start = batch * len + lines.start;
            let area = Area { start, stride: len, rows: 1, columns: lines.len() };
            let place = writer.place(&area)?;
            for depth in pieces(depth, depth_size) {
                let part = Part { batch, lines: 0..1, depth: depth.clone() };
                let terms = vector.rows(&part, &mut vector_scratch)?;
                let mut block = Block {
                    a: terms,
                    b: terms,
                    c: OutputRows { stride: lane, ..place },
                    rows: lines.len(),
                    bytes: lines.len() * lane,
                    depth: depth.len(),
                    adding: depth.start > 0,
                };
                let inner = if combining {
                    let part = Part { batch, lines: depth, depth: lines.clone() };
                    block.b =
                        Matrices { view: &flipped, ..matrix }.rows(&part, &mut matrix_scratch)?;
                    loops.combine
                } else {
                    block.a =
                        matrix.rows(&Part { lines: lines.clone(), ..part }, &mut matrix_scratch)?;
                    loops.dots
                };
                // SAFETY: the operands gave these parts, and the area is this task's alone.
                unsafe { inner(&block) };
            }
            // SAFETY: as above.
            unsafe { writer.finish(&area, place)? };
        }
        Ok(())
    })
}
