//! Keeps the first few elements of many lanes at once, where each lane alone is short or strided.
//!
//! The lanes are the columns of a matrix. Each column has a sorted list of keys, and the elements of
//! one row after another are inserted into the lists, a vector of columns at a time.

use super::{Order, float_keys};
use crate::cpu::Piece;
use crate::cpu::convert::convert;
use crate::cpu::parallel::Disjoint;
use crate::cpu::scratch::Scratch;
use crate::cpu::simd::*;
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Lanes, View};
use bytemuck::{Pod, cast_slice, cast_slice_mut};

/// The lanes of one task.
const WIDTH: usize = 128;
const MAX_KEEP: usize = 16;
/// The bytes of a row of the widest elements.
const ROW_BYTES: usize = 8 * WIDTH;

/// Whether this is faster than sorting each lane.
pub fn suits(Lanes { outer, len, inner }: Lanes, keep: usize) -> bool {
    keep <= MAX_KEEP && (inner >= 32 || (len <= 64 && outer * inner >= 16))
}

pub fn select(
    (view, input): (&View, &[u8]),
    Lanes { outer, len, inner }: Lanes,
    keep: usize,
    descending: bool,
    output: &Disjoint<u32>,
    piece: Piece,
) -> Result<()> {
    let (dtype, size, total) = (view.dtype, view.dtype.size(), outer * inner);
    // A key has as many 32-bit words, and so has the position beside it.
    let words = size.div_ceil(4);
    piece.split(total.div_ceil(WIDTH), len.saturating_mul(WIDTH), &|tasks| {
        let mut scratch = Scratch::<{ (2 + 2 * MAX_KEEP) * ROW_BYTES }>::new();
        let (packed, rest) = scratch.as_slice::<u8>().split_at_mut(ROW_BYTES);
        let (row, lists) = rest.split_at_mut(ROW_BYTES);
        let (mut sources, mut targets) = ([0; WIDTH], [0; WIDTH]);
        for first in tasks.map(|task| task * WIDTH) {
            let (count, mut slab, mut column) =
                (WIDTH.min(total - first), first / inner, first % inner);
            let are_neighbours = column + count <= inner;
            for lane in 0..count {
                sources[lane] = slab * len * inner + column;
                targets[lane] = slab * keep * inner + column;
                (slab, column) =
                    if column + 1 < inner { (slab, column + 1) } else { (slab + 1, 0) };
            }
            let (sources, vectors) = (&sources[..count], (count * words).div_ceil(4));
            for position in 0..len {
                let mut elements = &input[(view.offset + position * inner) * size..];
                if are_neighbours {
                    elements = &elements[sources[0] * size..];
                } else {
                    match size {
                        1 => pick::<u8>(elements, sources, packed),
                        2 => pick::<u16>(elements, sources, packed),
                        4 => pick::<u32>(elements, sources, packed),
                        _ => pick::<u64>(elements, sources, packed),
                    }
                    elements = packed;
                }
                convert(dtype, &elements[..count * size], dtype.summed(), row);
                let row = &mut row.as_chunks_mut().0[..vectors];
                to_keys(row, dtype, descending);
                let insert = if words == 2 { insert::<true> } else { insert::<false> };
                insert(row, position, keep, lists);
            }
            let lists: &[u32] = cast_slice(lists);
            for rank in 0..keep {
                for (lane, target) in targets[..count].iter().enumerate() {
                    let (word, at) = (lane * words, target + rank * inner);
                    let position = lists[(word / 4 * keep + rank) * 8 + 4 + word % 4];
                    // SAFETY: each lane has output elements of its own.
                    unsafe { output.slice(at..at + 1)[0] = position };
                }
            }
        }
        Ok(())
    })
}

fn pick<T: Pod>(elements: &[u8], positions: &[usize], picked: &mut [u8]) {
    let elements: &[T] = cast_slice(elements);
    cast_slice_mut(picked).iter_mut().zip(positions).for_each(|(slot, &at)| *slot = elements[at]);
}

/// Replaces elements of [`DType::summed`] by keys that are in order as signed integers.
fn to_keys(row: &mut [[u8; 16]], dtype: DType, descending: bool) {
    let (order, sign) = (Order::of(dtype, descending), i32x4_splat(i32::MIN));
    let (narrow_flip, wide_sign) = (u32x4_splat(order.flip), i64x2_splat(i64::MIN));
    let reverse = i32x4_splat(-i32::from(descending));
    let flip = match dtype {
        DType::U64 => v128_xor(reverse, wide_sign),
        DType::I64 | DType::F64 => reverse,
        _ => v128_xor(narrow_flip, sign),
    };
    for slot in row {
        // SAFETY: the array is one vector.
        let values = unsafe { load(slot) };
        let keys = if dtype == DType::F64 {
            let bits = f64x2_add(values, ZERO);
            let ordered = v128_xor(bits, u64x2_shr(i64x2_lt(bits, ZERO), 1));
            v128_bitselect(v128_not(wide_sign), v128_xor(ordered, flip), f64x2_ne(values, values))
        } else if order.floats {
            v128_xor(float_keys(values, narrow_flip), sign)
        } else {
            v128_xor(values, flip)
        };
        // SAFETY: as above.
        unsafe { store(slot, keys) };
    }
}

/// Each vector of the row has a list of `keep` pairs of vectors: keys, and their positions. The rows
/// before `position` are in the lists already.
fn insert<const WIDE: bool>(row: &[[u8; 16]], position: usize, keep: usize, lists: &mut [u8]) {
    let precedes = |a, b| if WIDE { i64x2_lt(a, b) } else { i32x4_lt(a, b) };
    let (held, own_position) = (position.min(keep), u32x4_splat(position as u32));
    assert!(keep > 0 && row.len() * keep * 32 <= lists.len());
    for (index, keys) in row.iter().enumerate() {
        // SAFETY: each list has `keep` pairs, as was just checked.
        unsafe {
            let (own, mut pair) = (load(keys), lists.as_mut_ptr().add(index * keep * 32));
            // Later in a lane, few elements are kept.
            if position > 8 * keep && !v128_any_true(precedes(own, load(pair.add(32 * keep - 32))))
            {
                continue;
            }
            let (mut key, mut position) = (own, own_position);
            for _ in 0..held {
                let (old_key, old_position) = (load(pair), load(pair.add(16)));
                let moves = precedes(own, old_key);
                store(pair, v128_bitselect(key, old_key, moves));
                store(pair.add(16), v128_bitselect(position, old_position, moves));
                key = v128_bitselect(old_key, key, moves);
                position = v128_bitselect(old_position, position, moves);
                pair = pair.add(32);
            }
            if held < keep {
                store(pair, key);
                store(pair.add(16), position);
            }
        }
    }
}
