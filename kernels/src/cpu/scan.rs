//! The `Scan` kernel: running sums and products.
//!
//! Floats are accumulated in 64 bits, which keeps a long float32 sum from drifting. Elements of 32 or
//! 64 bits go straight from the input to the output. The others are converted to 64 bits, a block at a
//! time, and narrowing an integer total wraps it.

use super::convert::convert_raw;
use super::copy::repeated;
use super::parallel::{Disjoint, split};
use super::scratch::Scratch;
use super::simd::*;
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Lanes, Step};
use bytemuck::{cast_slice, cast_slice_mut};

/// The most columns in a block, and the most elements that are converted at once.
const BLOCK: usize = 1024;
/// Totals stay in the processor's registers for at least this many rows, unless those are converted.
const LEAST_ROWS: usize = 6;

#[derive(Clone, Copy)]
pub struct Order {
    pub exclusive: bool,
    pub reversed: bool,
}

/// Some rows of one slab, or several whole slabs. Distances are in bytes.
#[derive(Clone, Copy)]
struct Block {
    /// The row that is taken first. The two may be equal if elements have 64 bits.
    source: *const u8,
    target: *mut u8,
    slabs: usize,
    slab_step: usize,
    /// The rows of each slab.
    rows: usize,
    row_step: isize,
    row_bytes: usize,
    /// Room for a double for each column. Unless the block `is_first` in its slab, it holds the totals
    /// of the rows so far.
    totals: *mut v128,
    is_first: bool,
    exclusive: bool,
}

/// Stores the running totals of a block, a vector of columns at a time. Elements have `WIDTH` bytes.
/// If it `WIDENS`, they are float32, and their totals two vectors of doubles.
///
/// # Safety
/// The block's rows are readable in its source, and writable in its target.
#[inline(always)]
unsafe fn accumulate<const WIDTH: usize, const WIDENS: bool>(
    block: &Block,
    identity: v128,
    join: impl Fn(v128, v128) -> v128,
) {
    let Block { mut source, mut target, rows, row_step, row_bytes, exclusive, is_first, .. } =
        *block;
    // The last four columns may overlap their neighbours, and have totals of their own.
    let in_vectors = if WIDTH == 4 && row_bytes >= 16 { row_bytes } else { row_bytes & !15 };
    let lower = |terms| if WIDENS { f64x2_promote_low_f32x4(terms) } else { terms };
    let narrow = |totals| if WIDENS { f32x4_demote_f64x2_zero(totals) } else { totals };
    // SAFETY: the caller's promise.
    unsafe {
        let total_at = |kept: *mut v128| if is_first { identity } else { load(kept) };
        for _ in 0..block.slabs {
            let (mut column, mut kept) = (0, block.totals);
            while column < in_vectors {
                let mut at = column.min(row_bytes - 16) as isize;
                let mut totals = [total_at(kept), total_at(kept.add(WIDENS.into()))];
                let results = |[low, high]: [v128; 2]| {
                    if WIDENS { i64x2_shuffle::<0, 2>(narrow(low), narrow(high)) } else { low }
                };
                let joined = |[low, high]: [v128; 2], terms| {
                    let upper = lower(i32x4_shuffle::<2, 3, 2, 3>(terms, terms));
                    [join(low, lower(terms)), join(high, upper)]
                };
                let end = at.wrapping_add(row_step.wrapping_mul(rows as isize));
                while exclusive && at != end {
                    let terms = load(source.offset(at));
                    store(target.offset(at), results(totals));
                    (totals, at) = (joined(totals, terms), at.wrapping_add(row_step));
                }
                while at != end {
                    totals = joined(totals, load(source.offset(at)));
                    store(target.offset(at), results(totals));
                    at = at.wrapping_add(row_step);
                }
                unroll!(i in [0 1] if WIDENS { 2 } else { 1 } => {
                    store(kept, totals[i]);
                    kept = kept.add(1);
                });
                column += 16;
            }
            while column < row_bytes {
                let (mut at, mut total) = (column as isize, total_at(kept));
                for _ in 0..rows {
                    let next = join(total, lower(repeated(source.offset(at), WIDTH)));
                    let result = narrow(if exclusive { total } else { next });
                    store_first::<WIDTH>(target.offset(at), result);
                    (at, total) = (at.wrapping_add(row_step), next);
                }
                store(kept, total);
                (column, kept) = (column + WIDTH, kept.add(1));
            }
            (source, target) =
                (source.wrapping_add(block.slab_step), target.wrapping_add(block.slab_step));
        }
    }
}

/// The loop for elements of this dtype, which has 32 or 64 bits.
fn choose(dtype: DType, multiplies: bool) -> unsafe fn(&Block) {
    macro_rules! by {
        ($width:literal, $widens:literal, $identity:expr, $join:ident) => {
            // SAFETY: the caller's promise, as for `accumulate`.
            |block| unsafe { accumulate::<$width, $widens>(block, $identity, |a, b| $join(a, b)) }
        };
    }
    match (dtype.is_float(), dtype.size(), multiplies) {
        (true, 4, false) => by!(4, true, ZERO, f64x2_add),
        (true, 4, true) => by!(4, true, f64x2_splat(1.0), f64x2_mul),
        (true, _, false) => by!(8, false, ZERO, f64x2_add),
        (true, _, true) => by!(8, false, f64x2_splat(1.0), f64x2_mul),
        (false, 4, false) => by!(4, false, ZERO, i32x4_add),
        (false, 4, true) => by!(4, false, i32x4_splat(1), i32x4_mul),
        (false, _, false) => by!(8, false, ZERO, i64x2_add),
        (false, _, true) => by!(8, false, i64x2_splat(1), i64x2_mul),
    }
}

pub fn run(
    step: &Step,
    lanes: Lanes,
    multiplies: bool,
    order: Order,
    input: &[u8],
    output: &mut [u8],
) -> Result<()> {
    in_blocks(step, lanes, multiplies, order, input, output)?;
    if step.dtype == DType::F64 && !multiplies {
        let terms = &cast_slice(input)[step.inputs[0].offset..];
        recompute_overflows(lanes, order, terms, cast_slice_mut(output));
    }
    Ok(())
}

/// A float64 sum that overflows stays infinite, although later terms may bring it back in range.
/// Lanes that end that way are summed again, scaled down.
fn recompute_overflows(
    Lanes { outer, len, inner }: Lanes,
    order: Order,
    terms: &[f64],
    sums: &mut [f64],
) {
    const UNIT: f64 = 1.0 / (1u64 << 32) as f64;
    let last = if order.reversed { 0 } else { (len - 1) * inner };
    let ends_are_finite = |slab: &[f64]| are_finite(&slab[last..][..inner]);
    if inner >= 8 && sums.chunks_exact(len * inner).all(ends_are_finite) {
        return;
    }
    let (mut first, mut left) = (0, inner);
    for _ in 0..outer * inner {
        let start = first;
        (first, left) =
            if left > 1 { (first + 1, left - 1) } else { (first + 1 + (len - 1) * inner, inner) };
        if sums[start + last].is_finite() {
            continue;
        }
        let position = |count| start + inner * if order.reversed { len - 1 - count } else { count };
        let mut total = 0.0;
        for at in (0..len).map(position) {
            let next = total + terms[at] * UNIT;
            if !sums[at].is_finite() {
                sums[at] = if order.exclusive { total } else { next } / UNIT;
            }
            total = next;
        }
    }
}

fn are_finite(values: &[f64]) -> bool {
    let ((fours, rest), mut spoilt) = (values.as_chunks::<4>(), ZERO);
    for four in fours {
        unroll!(i in 2 => {
            // SAFETY: the array is two vectors.
            let pair = unsafe { load(four.as_ptr().add(2 * i)) };
            // The difference is +0 for a finite number, and NaN for any other.
            spoilt = v128_or(spoilt, f64x2_sub(pair, pair));
        });
    }
    !v128_any_true(spoilt) && rest.iter().all(|value| value.is_finite())
}

fn in_blocks(
    step: &Step,
    Lanes { outer, len, inner }: Lanes,
    multiplies: bool,
    Order { exclusive, reversed }: Order,
    input: &[u8],
    output: &mut [u8],
) -> Result<()> {
    let (from, to) = (step.inputs[0].dtype, step.dtype);
    let converts = from != to || from.size() < 4;
    let work = match from.is_float() {
        _ if !converts => from,
        true => DType::F64,
        false => DType::I64,
    };
    let (accumulate, size) = (choose(work, multiplies), work.size());
    // A block is several whole slabs of `[len, inner]`, or some rows of a strip of one slab. What is
    // converted has no gaps.
    let slabs = (BLOCK / (len * inner)).max(1);
    let rows = (BLOCK / inner).max(if converts { 1 } else { LEAST_ROWS }).min(len);
    let (strips, blocks) = (inner.div_ceil(BLOCK), len.div_ceil(rows));
    // Even strips leave none narrower than a vector.
    let edge = |strip: usize| (inner as u64 * strip as u64 / strips as u64) as usize;
    let input = &input[step.inputs[0].offset * from.size()..][..outer * len * inner * from.size()];
    let output = Disjoint::new(output);

    split(outer.div_ceil(slabs) * strips, slabs * len * inner.min(BLOCK), &|tasks| {
        let mut scratch = Scratch::<{ 16 * BLOCK }>::new();
        let (converted, totals) =
            (scratch.as_ptr(), scratch.as_ptr().wrapping_add(8 * BLOCK).cast());
        for task in tasks {
            let (slab, column) = (task / strips * slabs, edge(task % strips));
            let (slabs, width) = (slabs.min(outer - slab), edge(task % strips + 1) - column);
            for count in 0..blocks {
                let row = rows * if reversed { blocks - 1 - count } else { count };
                let (rows, start) = (rows.min(len - row), (slab * len + row) * inner + column);
                let (elements, row_step) =
                    (slabs * rows * width, if converts { width } else { inner } * size);
                let first_row = if reversed { (rows - 1) * row_step } else { 0 };
                // SAFETY: no two tasks have both a slab and a column in common, and the scratch holds a
                // block that is converted and a strip's totals.
                unsafe {
                    let results = output.as_ptr().add(start * to.size());
                    let (mut source, mut target) =
                        (input.as_ptr().add(start * from.size()), results);
                    if converts {
                        convert_raw(from, source, work, converted, elements);
                        (source, target) = (converted, converted);
                    }
                    accumulate(&Block {
                        source: source.add(first_row),
                        target: target.add(first_row),
                        slabs,
                        slab_step: len.wrapping_mul(row_step),
                        rows,
                        row_step: if reversed { -(row_step as isize) } else { row_step as isize },
                        row_bytes: width * size,
                        totals,
                        is_first: count == 0,
                        exclusive,
                    });
                    if converts {
                        convert_raw(work, converted, to, results, elements);
                    }
                }
            }
        }
        Ok(())
    })
}
