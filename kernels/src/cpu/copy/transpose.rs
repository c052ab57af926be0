//! Transposes the two inner axes of a block with shuffles.
//!
//! Large blocks go in square tiles whose side is one vector. Where one axis has only two to four
//! channels, whole rows are interleaved or de-interleaved instead.

use super::{Axis, Block};
use crate::cpu::simd::*;

/// # Safety
/// The block lies inside its source and target, and is the one that [`choose`] was given.
type Mover = unsafe fn(&Block);

pub(super) fn choose(block: &Block) -> Option<Mover> {
    let (width, [written, read, _]) = (block.width, block.axes);
    let (unit, lanes) = (width as isize, 16 / width);
    if written.to != unit || read.from != unit || written.from == 0 {
        return None;
    }
    let deinterleaves =
        written.len >= lanes && written.from == unit.wrapping_mul(read.len as isize);
    let interleaves = read.len >= lanes && read.to == unit.wrapping_mul(written.len as isize);
    Some(match (width, written.len, read.len) {
        (_, lanes_written, lanes_read) if lanes_written.min(lanes_read) >= lanes => match lanes {
            16 => tiles::<16>,
            8 => tiles::<8>,
            4 => tiles::<4>,
            2 => tiles::<2>,
            _ => tiles::<1>,
        },
        (4, _, 2) if deinterleaves => |block| {
            let evens = |[a, b]: [v128; 2]| i32x4_shuffle::<0, 2, 4, 6>(a, b);
            let odds = |[a, b]: [v128; 2]| i32x4_shuffle::<1, 3, 5, 7>(a, b);
            // SAFETY: see `Mover`.
            unsafe { interleave(block, false, |pair| [evens(pair), odds(pair)]) }
        },
        (4, 2, _) if interleaves => {
            // SAFETY: see `Mover`.
            |block| unsafe { interleave(block, true, |[a, b]| zip::<4>(a, b)) }
        }
        (_, _, 2) if deinterleaves => channels::<2>,
        (_, _, 3) if deinterleaves => channels::<3>,
        (_, _, 4) if deinterleaves => channels::<4>,
        (_, 2, _) if interleaves => channels::<2>,
        (_, 3, _) if interleaves => channels::<3>,
        (_, 4, _) if interleaves => channels::<4>,
        _ => return None,
    })
}

/// Interleaves the lanes of `a` and `b`.
#[inline(always)]
fn zip<const LANES: usize>(a: v128, b: v128) -> [v128; 2] {
    match LANES {
        16 => [
            i8x16_shuffle::<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>(a, b),
            i8x16_shuffle::<8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31>(a, b),
        ],
        8 => [
            i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(a, b),
            i16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(a, b),
        ],
        4 => [i32x4_shuffle::<0, 4, 1, 5>(a, b), i32x4_shuffle::<2, 6, 3, 7>(a, b)],
        _ => [i64x2_shuffle::<0, 2>(a, b), i64x2_shuffle::<1, 3>(a, b)],
    }
}

/// # Safety
/// `LANES` rows of one vector exist at both ends.
#[inline(always)]
unsafe fn tile<const LANES: usize>(source: *const u8, from: isize, target: *mut u8, to: isize) {
    let mut rows = [ZERO; LANES];
    // SAFETY: the caller's promise.
    unroll!(i in LANES => { rows[i] = unsafe { load(source.offset(from * i as isize)) } });
    // Each round rotates the bits of an element's position by one.
    unroll!(_round in [0 1 2 3] LANES.ilog2() => {
        let before = rows;
        unroll!(i in [0 1 2 3 4 5 6 7] LANES / 2 => {
            [rows[2 * i], rows[2 * i + 1]] = zip::<LANES>(before[i], before[i + LANES / 2]);
        });
    });
    // SAFETY: the caller's promise.
    unroll!(i in LANES => { unsafe { store(target.offset(to * i as isize), rows[i]) } });
}

unsafe fn tiles<const LANES: usize>(block: &Block) {
    let [written, read, _] = block.axes;
    // `near` is the axis whose rows lie closer together. Walking along it uses up each cache line
    // of the distant rows at once, since those may all compete for one set of the cache.
    let (near, far) =
        if written.from.abs() >= read.to.abs() { (read, written) } else { (written, read) };
    let step = |axis: Axis, at: usize, (source, target): (*const u8, *mut u8)| {
        // The last tile overlaps the one before.
        let at = at.min(axis.len - LANES) as isize;
        (source.wrapping_offset(axis.from * at), target.wrapping_offset(axis.to * at))
    };
    // Where the distant rows are few, a band of them is walked to its end before the next, because
    // the processor prefetches only a limited number of streams.
    let (band, length) =
        if far.len <= 32 * LANES { (4 * LANES, 16 * LANES) } else { (far.len, 4 * LANES) };
    let (near_from, near_to) =
        (near.from.wrapping_mul(LANES as isize), near.to.wrapping_mul(LANES as isize));
    block.planes(|source, target| {
        for first in (0..far.len).step_by(band) {
            for strip in (0..near.len).step_by(length) {
                let (count, last) = (length.min(near.len - strip), far.len.min(first + band));
                // The second tile of a strip overlaps the first, so that the last ends with it.
                let (tiles, odd) = (count.div_ceil(LANES), ((count - 1) % LANES + 1) as isize);
                let mut across = first;
                while across < last {
                    let (mut source, mut target) =
                        step(near, strip, step(far, across, (source, target)));
                    let (mut from, mut to) =
                        (near.from.wrapping_mul(odd), near.to.wrapping_mul(odd));
                    for _ in 0..tiles {
                        // SAFETY: see `Mover`.
                        unsafe { tile::<LANES>(source, written.from, target, read.to) };
                        (source, target) =
                            (source.wrapping_offset(from), target.wrapping_offset(to));
                        (from, to) = (near_from, near_to);
                    }
                    across += LANES;
                }
            }
        }
    });
}

/// Moves `N` vectors at a time between `N` separate rows and one row that interleaves them.
#[inline(always)]
unsafe fn interleave<const N: usize>(
    block: &Block,
    interleaves: bool,
    mix: impl Fn([v128; N]) -> [v128; N],
) {
    let [written, read, _] = block.axes;
    let (bytes, from, to, [source_step, target_step]) = if interleaves {
        (read.len * block.width, written.from, 16, [1, N])
    } else {
        (written.len * block.width, 16, read.to, [N, 1])
    };
    block.planes(
        #[inline(always)]
        |source, target| {
            let mut next = 0;
            while next < bytes {
                // The last vector overlaps the one before.
                let at = next.min(bytes - 16);
                let mut vectors = [ZERO; N];
                // SAFETY: see `Mover`.
                unsafe {
                    let (source, target) =
                        (source.add(at * source_step), target.add(at * target_step));
                    unroll!(i in N => { vectors[i] = load(source.offset(from * i as isize)) });
                    let mixed = mix(vectors);
                    unroll!(i in N => { store(target.offset(to * i as isize), mixed[i]) });
                }
                next += 16;
            }
        },
    );
}

unsafe fn channels<const N: usize>(block: &Block) {
    let (width, shift) = (block.width, block.width.ilog2());
    let (lanes, interleaves) = (16 >> shift, block.axes[0].len == N);
    // Byte `j` of output `o` is byte `picks[o][i][j]` of input `i`; out of range, a pick gives 0.
    let mut picks = [[[0xffu8; 16]; N]; N];
    for (channel, byte) in (0..N).flat_map(|channel| (0..16).map(move |byte| (channel, byte))) {
        let element = (byte >> shift) * N + channel;
        let (vector, interleaved) =
            (element >> (4 - shift), (element & (lanes - 1)) * width + (byte & (width - 1)));
        if interleaves {
            picks[vector][channel][interleaved] = byte as u8;
        } else {
            picks[channel][vector][byte] = interleaved as u8;
        }
    }
    // SAFETY: see `Mover`; each list of picks is one vector long.
    unsafe {
        interleave(
            block,
            interleaves,
            #[inline(always)]
            |vectors: [v128; N]| {
                let mut mixed = [ZERO; N];
                unroll!(o in [0 1 2 3] N => {
                    unroll!(i in [0 1 2 3] N => {
                        let picked = i8x16_swizzle(vectors[i], load(picks[o][i].as_ptr()));
                        mixed[o] = v128_or(mixed[o], picked);
                    });
                });
                mixed
            },
        )
    }
}
