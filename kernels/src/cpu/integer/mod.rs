//! Exact products of 8-bit integers, and the range that quantises their input.
//!
//! The bytes are multiplied as they are, and the zero points are taken out afterwards:
//! Σ (a − za)(b − zb) = Σ a·b − za·Σ (b − zb) − zb·Σ a.

mod centered;
mod dot;
pub(super) mod panels;
mod range;
mod rows;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

pub use range::find_range;

use super::matmul::gemm::even_size;
use super::matmul::inner::Block;
use super::matmul::lane::{OutputRows, TILE_ROWS};
use super::matmul::operand::{Matrices, Part, batch_offset, piece, split_shape};
use super::matmul::pack_buffer::PackBuffer;
use super::matmul::right_side;
use super::matmul::target::{Area, Target};
use super::scratch::Scratch;
use super::simd::*;
use super::{Packed, Piece};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Step, View};
use dot::{ByteDot, CENTERED, WORDS, portable_row};
use panels::{BytePanels, PANEL};
use rows::Rows;

/// A task's rows, its unpacked columns and its sums each take about this much of the second cache.
const BLOCK_BYTES: usize = 128 << 10;
/// Each strip of rows passes over this much of the panels, which stays in the first cache.
const SPAN_BYTES: usize = 16 << 10;
const MAX_TASK_ROWS: usize = 256;
/// A task has a bit for each of its panels.
const MAX_TASK_COLUMNS: usize = 64 * PANEL;
const TASKS_A_THREAD: usize = 4;
/// With more rows than this, it pays to widen a panel once for all of them.
const MAX_PORTABLE_ROWS: usize = 2;

pub fn run(
    step: &Step,
    inputs: &[&[u8]],
    packed: Option<&Packed>,
    output: &mut [u8],
    piece_of_step: Piece,
) -> Result<()> {
    let (left, right) = (&step.inputs[0], right_side(step));
    let ((batch, [rows, depth]), (right_period, [columns, _])) =
        (split_shape(left), split_shape(&right));
    let target = Target::new(step, inputs, DType::I32, output, piece_of_step);
    if depth == 0 {
        return target.zeros();
    }
    let (a, b) =
        (Matrices { view: left, bytes: inputs[0] }, Matrices { view: &right, bytes: inputs[1] });
    let [a_zeros, b_zeros] = [2, 3].map(|at| ZeroPoints(&step.inputs[at], inputs[at]));
    let dot = ByteDot::of_this_processor();

    // Shallow products spend their time on the results, whose rows are then kept long.
    let most_rows = (BLOCK_BYTES / depth).clamp(16, MAX_TASK_ROWS).min((4 * depth).max(64));
    let height = even_size(rows, most_rows, TILE_ROWS);
    let (down, column_cost) = (rows.div_ceil(height), (height / 4).saturating_mul(depth) / 4 + 8);
    let threads = target.piece.threads_for(batch * down * columns, column_cost);
    let mut widest = (BLOCK_BYTES / 4 / height).min(MAX_TASK_COLUMNS);
    if packed.is_none() {
        widest = widest.min(2 * BLOCK_BYTES / depth);
    }
    if threads > 1 {
        widest = widest.min(columns / (threads * TASKS_A_THREAD).div_ceil(batch * down));
    }
    let width = even_size(columns, widest.max(4 * PANEL), 2 * PANEL);
    let across = columns.div_ceil(width);

    let cost = column_cost.saturating_mul(width);
    target.piece.split_keeping(batch * down * across, cost, &|tasks, held: &mut Rows| {
        let mut writer = target.writer();
        let (mut unpacked, mut widened) = (PackBuffer::default(), PackBuffer::default());
        for task in tasks {
            let (batch, own_rows) =
                (task / across / down, piece(rows, height, task / across % down));
            let own = piece(columns, width, task % across);
            let start = (batch * rows + own_rows.start) * columns + own.start;
            let area = Area { start, stride: columns, rows: own_rows.len(), columns: own.len() };
            let place = writer.place(&area)?;
            let part = Part { batch: batch % right_period, lines: own.clone(), depth: 0..depth };
            let panels = match packed {
                Some(packed) => BytePanels::of(packed, &part),
                None => BytePanels::packing(b, &part, &mut unpacked)?,
            };
            let dot = dot.for_panels(panels, own.len().div_ceil(PANEL));
            held.load(a, Part { batch, lines: own_rows.clone(), depth: 0..depth }, dot)?;

            let a_zero = a_zeros.of_matrix(batch, dot.takes_signed_left());
            // SAFETY: the area is this task's alone, and the rows and the panels are its own.
            let centered =
                unsafe { multiply((held, &a_zero), panels, dot, (place, &area), &mut widened)? };

            // The panels are in the cache by now, so their sums cost little to read.
            let mut scratch = Scratch::<{ 8 * MAX_TASK_COLUMNS }>::new();
            let (zeros, sums) = scratch.as_slice::<i32>().split_at_mut(MAX_TASK_COLUMNS);
            let zero_point = b_zeros.of_matrix(batch, true);
            let is_shared = b_zeros.0.strides.last() == Some(&0);
            for (at, column) in own.clone().enumerate().take(if is_shared { 1 } else { own.len() })
            {
                zeros[at] = zero_point(column);
            }
            let (shared, depths) = (i32x4_splat(zeros[0]), i32x4_splat(depth as i32));
            for at in (0..own.len()).step_by(4) {
                // Centered rows need no column's sum, and met the panel's bytes as unsigned ones.
                let (shift, sum) = if centered >> (at / PANEL) & 1 == 1 {
                    (128, ZERO)
                } else {
                    (0, panels.sums(at))
                };
                // SAFETY: both lists have whole panels.
                unsafe {
                    let (zeros, sums) = (zeros.as_mut_ptr().add(at), sums.as_mut_ptr().add(at));
                    let zero =
                        i32x4_add(if is_shared { shared } else { load(zeros) }, i32x4_splat(shift));
                    store(zeros, zero);
                    store(sums, i32x4_sub(sum, i32x4_mul(zero, depths)));
                }
            }
            // SAFETY: as above, and there is a sum and a zero point for each column.
            unsafe {
                for (at, row) in own_rows.enumerate() {
                    let terms = [(a_zero(row), &*sums), (held.sum(at), &*zeros)];
                    subtract_products(place.at(at, 0).start.cast(), area.columns, terms);
                }
                writer.finish(&area, place)?;
            }
        }
        Ok(())
    })
}

/// A view of `[batch…, lines]`, with its bytes.
#[derive(Clone, Copy)]
struct ZeroPoints<'a>(&'a View, &'a [u8]);

impl<'a> ZeroPoints<'a> {
    /// Gives each line's zero point, as it is once the side has been made signed or unsigned.
    fn of_matrix(self, batch: usize, signed: bool) -> impl Fn(usize) -> i32 + 'a {
        let Self(view, bytes) = self;
        let (axis, flip) = (view.rank() - 1, sign_flip(view.dtype, false));
        let first = view.offset as isize + batch_offset(batch, &view.shape[..axis], &view.strides);
        let (stride, shift) = (view.strides[axis], if signed { 128 } else { 0 });
        move |line| i32::from(bytes[(first + line as isize * stride) as usize] ^ flip) - shift
    }
}

/// Flipping the top bit moves a byte between the signed and the unsigned range.
fn sign_flip(stored: DType, wanted_signed: bool) -> u8 {
    if (stored == DType::I8) == wanted_signed { 0 } else { 0x80 }
}

/// Writes Σ a·b, by the fastest instructions that are exact for each run of panels. Gives a bit for each
/// panel that was multiplied by [`centered`] rows instead.
///
/// # Safety
/// `place` must hold the area, which has the rows' height and the panels' width.
unsafe fn multiply(
    (rows, zero_point): (&mut Rows, &dyn Fn(usize) -> i32),
    panels: BytePanels,
    dot: ByteDot,
    (place, area): (OutputRows, &Area),
    widened: &mut PackBuffer,
) -> Result<u64> {
    let (count, steps) = (area.columns.div_ceil(PANEL), panels.steps());
    let (tiles, as_they_are) = dot.tiles(panels, count);
    let others = !as_they_are & u64::MAX >> (64 - count);
    let may_center = dot == ByteDot::Saturating && others != 0 && area.rows > 1;
    let centered = if may_center { rows.centered(zero_point)? } else { None };
    let mut first = 0;
    while first < count {
        let is_direct = as_they_are >> first & 1 == 1;
        let run = (if is_direct { as_they_are } else { others } >> first).trailing_ones() as usize;
        let step_bytes = if is_direct || centered.is_some() { 4 * PANEL } else { 8 * PANEL };
        let span = if area.rows == 1 { count } else { (SPAN_BYTES / (steps * step_bytes)).max(1) };
        let end = count.min(first + span.min(run));
        let block = Block {
            a: rows.bytes(),
            b: panels.lines().from(first),
            c: place.at(0, 4 * PANEL * first),
            rows: area.rows,
            bytes: 4 * (area.columns.min(PANEL * end) - PANEL * first),
            depth: steps,
            adding: false,
        };
        // SAFETY: the caller's promise, and each block is a part of the area.
        unsafe {
            if is_direct {
                tiles.multiply(&block);
            } else if let Some(centered) = centered {
                let b = panels.unsigned(first..end, widened)?;
                CENTERED.multiply(&Block { a: centered.rows, b, ..block });
            } else if area.rows <= MAX_PORTABLE_ROWS {
                for row in 0..area.rows {
                    let (a, c) = (block.a.from(row), block.c.at(row, 0));
                    portable_row(&Block { a, c, rows: 1, ..block });
                }
            } else {
                let b = panels.widen(first..end, widened)?;
                WORDS.multiply(&Block { a: rows.words()?, b, depth: 2 * steps, ..block });
            }
        }
        first = end;
    }
    let Some(centered) = centered else { return Ok(0) };
    // SAFETY: the caller's promise, and nothing has touched the centered rows since.
    unsafe { centered.add_outliers(panels, others, place, area.columns) };
    Ok(others)
}

/// Takes two multiples of lists from a row of sums.
///
/// # Safety
/// There must be `len` sums, and at least as many items in each list.
unsafe fn subtract_products(sums: *mut i32, len: usize, terms: [(i32, &[i32]); 2]) {
    let [(first, first_list), (second, second_list)] = terms;
    let (factors, mut at) = ([i32x4_splat(first), i32x4_splat(second)], 0);
    // SAFETY: the caller's promise.
    unsafe {
        while at + 8 <= len {
            let lists = [first_list.as_ptr().add(at), second_list.as_ptr().add(at)];
            unroll!(half in 2 => {
                let product = |term: usize| i32x4_mul(factors[term], load(lists[term].add(4 * half)));
                let to = sums.add(at).add(4 * half);
                store(to, i32x4_sub(load(to), i32x4_add(product(0), product(1))));
            });
            at += 8;
        }
        for at in at..len {
            let taken = first
                .wrapping_mul(first_list[at])
                .wrapping_add(second.wrapping_mul(second_list[at]));
            *sums.add(at) = (*sums.add(at)).wrapping_sub(taken);
        }
    }
}
