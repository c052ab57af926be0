//! Multiplies a group's state by the recurrent weights. The weights are the GEMM's left operand,
//! which is read as it is stored, so only the small state is ever packed.

use super::dots::{K_UNIT, dots};
use crate::cpu::matmul::grid::Grid;
use crate::cpu::matmul::inner::{Block, Lines, Loops};
use crate::cpu::matmul::lane::{OutputRows, TILE_BYTES};
use crate::cpu::matmul::operand::{panel_width, piece, pieces};
use crate::cpu::parallel::{self, Disjoint};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::RecurrenceSizes;
use std::ops::Range;

/// A batch up to this size would leave much of a panel empty, so it runs as GEMVs. The choice
/// changes the order of the sums, so it must not depend on how the batch is grouped.
const MAX_GEMV_BATCH: usize = 6;
/// Rows of the weights in one task: a whole number of tiles of either height.
const TASK_ROWS: usize = 80;

pub struct StateProduct<'a> {
    loops: &'static Loops,
    dtype: DType,
    size: usize,
    rows: usize,
    is_gemv: bool,
    panels: Disjoint<'a, u8>,
    /// The results are `[rows, gates · size]` for GEMVs, and the transpose of that for a GEMM.
    results: Disjoint<'a, u8>,
    /// The bytes between the results of two sequences, and of two units.
    strides: [usize; 2],
}

impl<'a> StateProduct<'a> {
    /// The bytes of working memory for a group of up to `rows` sequences.
    pub fn room(sizes: RecurrenceSizes, rows: usize, dtype: DType) -> usize {
        (rows.div_ceil(panel_width(dtype)) * TILE_BYTES)
            .saturating_mul((1 + sizes.gates) * sizes.size)
    }

    pub fn new(sizes: RecurrenceSizes, rows: usize, dtype: DType, memory: &'a mut [u8]) -> Self {
        let (size, width, is_gemv) = (sizes.size, dtype.size(), sizes.batch <= MAX_GEMV_BATCH);
        let padded_bytes = rows.div_ceil(panel_width(dtype)) * TILE_BYTES;
        let (panels, results) = memory.split_at_mut(padded_bytes * size);
        // Stray subnormal numbers in a panel's unused lanes would slow every multiplication.
        panels.fill(0);
        let strides =
            if is_gemv { [sizes.gates * size * width, width] } else { [width, padded_bytes] };
        let (panels, results) = (Disjoint::new(panels), Disjoint::new(results));
        Self { loops: Loops::of(dtype), dtype, size, rows, is_gemv, panels, results, strides }
    }

    /// The `[rows, size]` results for one of the gates that were last multiplied.
    #[inline(always)]
    pub fn of_gate(&self, gate: usize) -> Grid {
        Grid::new(self.results.as_ptr(), self.strides[0], self.strides[1]).at(0, gate * self.size)
    }

    /// `is_reversed` takes the rows of the weights last to first, which changes no result.
    ///
    /// # Safety
    /// `state` holds `[rows, size]` elements, and `weights` holds `[gates · size, size]`. The rows
    /// of both are dense.
    pub unsafe fn multiply(
        &self,
        state: Grid,
        weights: Grid,
        gates: usize,
        is_reversed: bool,
    ) -> Result<()> {
        let (size, width) = (self.size, self.dtype.size());
        let lines = |grid: Grid| Lines { start: grid.start, stride: grid.strides[0] };
        let panels = Lines { start: self.panels.as_ptr(), stride: (size * TILE_BYTES) as isize };
        if !self.is_gemv {
            for (index, rows) in pieces(self.rows, panel_width(self.dtype)).enumerate() {
                let from = state.at(rows.start, 0).transposed();
                let to = Grid::new(panels.line(index), TILE_BYTES, width);
                // SAFETY: a panel has room for this many of the state's rows.
                unsafe { from.copy_to(to, [size, rows.len()], width) };
            }
        }
        let (weights, right) = (lines(weights), if self.is_gemv { lines(state) } else { panels });
        let count = (gates * size).div_ceil(TASK_ROWS);
        let job = |tasks: Range<usize>| {
            for task in tasks.clone() {
                let task = if is_reversed { tasks.start + tasks.end - 1 - task } else { task };
                let units = piece(gates * size, TASK_ROWS, task);
                let results = OutputRows { start: self.results.as_ptr(), stride: self.strides[1] };
                let block = Block {
                    a: weights.from(units.start),
                    b: right,
                    c: results.at(units.start, 0),
                    rows: units.len(),
                    // Whole vectors are stored fastest, and the results have room for them.
                    bytes: (self.rows * width).next_multiple_of(16),
                    depth: size,
                    adding: false,
                };
                // SAFETY: the caller's promise, and each task has the results of its own units.
                unsafe { self.multiply_block(&block) };
            }
            Ok(())
        };
        if count == 1 {
            job(0..1)
        } else {
            parallel::split(count, TASK_ROWS * size * self.rows.max(4) / 4, &job)
        }
    }

    unsafe fn multiply_block(&self, block: &Block) {
        // SAFETY: as in `multiply`.
        unsafe {
            if !self.is_gemv {
                return self.loops.multiply(block);
            }
            let is_usual = self.dtype == DType::F32 && self.size.is_multiple_of(K_UNIT);
            let mut rows = 0..0;
            while rows.end < self.rows {
                rows = rows.end..self.rows.min(rows.end + 1 + usize::from(is_usual));
                let (b, c) =
                    (block.b.from(rows.start), block.c.at(0, rows.start * self.strides[0]));
                let by_states =
                    Block { b, c: OutputRows { stride: self.strides[0], ..c }, ..*block };
                match rows.len() {
                    _ if !is_usual => (self.loops.dots)(&Block { b, c, ..*block }),
                    1 => dots::<1>(&by_states),
                    _ => dots::<2>(&by_states),
                }
            }
        }
    }
}
