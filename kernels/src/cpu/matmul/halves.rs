//! Register tiles that widen `float16` panels as they multiply by them.
//!
//! Widening is integer work, which a processor does beside its multiply-adds. So the first strip of
//! a product widens the panels almost for nothing, and leaves them for the strips that follow. The
//! sums have the order of the other tiles.

use super::inner::{Block, Lines};
use super::lane::*;
use super::pack_buffer::PackBuffer;
use crate::cpu::simd::*;
use crate::error::Result;

/// With more rows, the sums and the widening would not fit the registers together.
pub const FIRST_ROWS: usize = 3;

/// The mask and the bias that [`widen`] needs. A loop that has registers to spare loads them once.
#[inline(always)]
fn fields() -> [v128; 2] {
    [splat!(bits 0x8fff_8fff), splat!(bits 0x3800_3800)]
}

/// Widens two steps of a panel. Nearly all weights are normal numbers, and for those it is enough to
/// move the fields and to change the exponent's bias from 15 to 127.
#[inline(always)]
fn widen(steps: [v128; 2], [kept, bias]: [v128; 2]) -> [[v128; 2]; 2] {
    let mut wide = const { [[ZERO; 2]; 2] };
    unroll!(i in 2 => {
        let low = i16x8_shl(steps[i], 13);
        let high = i16x8_add(v128_and(i16x8_shr(steps[i], 3), kept), bias);
        wide[i] = [
            i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(low, high),
            i16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(low, high),
        ];
    });
    // Adding one to the exponents 0 and 31, and to no other, clears their upper four bits.
    let (one, upper_bits) = (splat!(bits 0x0400_0400), splat!(bits 0x7800_7800));
    let is_normal = |halves| v128_and(i16x8_add(halves, one), upper_bits);
    if !i16x8_all_true(i16x8_min(is_normal(steps[0]), is_normal(steps[1]))) {
        unroll!(v in 4 => { wide[v / 2][v % 2] = mended(wide[v / 2][v % 2]) });
    }
    wide
}

/// Corrects the numbers that were widened as normal ones and are not. It needs few registers, which
/// lets the sums keep theirs.
#[inline(always)]
fn mended(wide: v128) -> v128 {
    let size = v128_and(wide, splat!(bits 0x7fff_ffff));
    let sign = v128_xor(wide, size);
    // A subnormal has been given a leading bit. Only there is the second form the smaller.
    let size = f32x4_pmin(size, f32x4_add(f32x4_sub(size, splat!(bits 113 << 23)), size));
    let infinite = v128_and(f32x4_ge(size, splat!(65536.0)), splat!(f32::INFINITY));
    v128_or(v128_or(size, sign), infinite)
}

/// Multiplies at most [`FIRST_ROWS`] rows by panels of `float16`, and gives those widened.
///
/// # Safety
/// `block` must describe valid memory.
pub unsafe fn first_strip(block: &Block, scratch: &mut PackBuffer) -> Result<Lines> {
    let stride = block.depth * TILE_BYTES;
    let start = scratch.room(block.bytes.div_ceil(TILE_BYTES) * stride)?;
    // SAFETY: the caller's promise, and the scratch has room for each panel.
    unsafe { strip::<FIRST_ROWS, true>(block, OutputRows { start, stride }) };
    Ok(Lines { start, stride: stride as isize })
}

/// Multiplies one or two rows by one or two panels of `float16`, which no other rows need.
///
/// # Safety
/// `block` must describe valid memory.
pub unsafe fn only_strip(block: &Block) {
    // SAFETY: the caller's promise.
    unsafe { if block.rows == 1 { only_row(block) } else { strip::<2, false>(block, block.c) } }
}

/// If it `KEEPS` the widened panels, they go to `wide`.
#[inline(never)]
unsafe fn strip<const ROWS: usize, const KEEPS: bool>(block: &Block, wide: OutputRows) {
    let Block { b, c, rows, bytes, depth, adding, .. } = *block;
    let (a, last) = (block.a.first::<ROWS>(rows), 4 * (depth - 1));
    for panel in 0..bytes.div_ceil(TILE_BYTES) {
        let (narrow, wide) = (b.line(panel), wide.at(panel, 0).start);
        let (mut sums, mut at) = (const { [[ZERO; 2]; ROWS] }, 0);
        // SAFETY: the caller's promise, and `put` keeps inside `c`.
        unsafe {
            'steps: loop {
                // The last step of an odd depth stands in for the one that is missing.
                let steps = widen(
                    [load_at(narrow, 4 * at), load_at(narrow, 4 * (at + 4).min(last))],
                    fields(),
                );
                unroll!(k in 2 => {
                    if KEEPS {
                        unroll!(half in 2 => { store_at(wide.add(8 * at), k * TILE_BYTES + 16 * half, steps[k][half]) });
                    }
                    unroll!(row in [0 1 2] ROWS => {
                        let factor = Single::splat(a[row].add(at).add(4 * k));
                        unroll!(half in 2 => {
                            sums[row][half] = madd(factor, steps[k][half], sums[row][half]);
                        });
                    });
                    if at + 4 * k == last {
                        break 'steps;
                    }
                });
                // The bound hides the step from LLVM, which would otherwise not fold the offsets.
                at = (at + 8).min(last);
            }
            let done = panel * TILE_BYTES;
            c.at(0, done).put::<Single, _>(sums, rows, bytes - done, adding);
        }
    }
}

/// One row takes two panels at a time, since the sums of one would wait for each other.
#[inline(never)]
unsafe fn only_row(block: &Block) {
    let Block { a: Lines { start: row, .. }, c, bytes, depth, adding, .. } = *block;
    let (count, mut sums) = (bytes.div_ceil(TILE_BYTES), const { [[ZERO; 2]; 2] });
    let panels = block.b.first::<2>(count);
    // SAFETY: the caller's promise, and `put` keeps inside `c`.
    unsafe {
        let (mut at, last, fields) = (0, 4 * (depth - 1), fields());
        'steps: loop {
            let (first, second) = (panels[0].add(4 * at), panels[1].add(4 * at));
            unroll!(k in 2 => {
                let steps = widen([load_at(first, 16 * k), load_at(second, 16 * k)], fields);
                let factor = Single::splat(row.add(at).add(4 * k));
                unroll!(v in 4 => {
                    sums[v / 2][v % 2] = madd(factor, steps[v / 2][v % 2], sums[v / 2][v % 2]);
                });
                if at + 4 * k == last {
                    break 'steps;
                }
            });
            at = (at + 8).min(last);
        }
        c.put::<Single, _>([sums[0]], 1, bytes, adding);
        if count > 1 {
            c.at(0, TILE_BYTES).put::<Single, _>([sums[1]], 1, bytes - TILE_BYTES, adding);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_is_widened_exactly_in_either_step() {
        for bits in 0..=u16::MAX {
            let (own, usual) = (u16x8_splat(bits), u16x8_splat(0x3c00));
            let expected = half::f16::from_bits(bits).to_f32();
            for wide in [widen([own, usual], fields())[0][0], widen([usual, own], fields())[1][1]] {
                let found = floats(wide)[0];
                assert!(
                    found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan()
                );
            }
        }
    }
}
