//! Moves rows of elements: dense, repeated, reversed or strided.

use super::{Axis, Block};
use crate::cpu::convert::low_bytes;
use crate::cpu::simd::*;

/// From this many bytes on, `memory.copy` is faster than a loop, despite the cost of its call.
const LONG_RUN: usize = 1024;
/// A row that repeats this often is copied from its own copies.
const MANY_REPEATS: usize = 32;

/// # Safety
/// The block lies inside its source and target.
pub(super) unsafe fn move_rows(block: &Block) {
    let [mut inner, mut outer, mut planes] = block.axes;
    let (unit, bytes) = (block.width as isize, inner.len * block.width);
    let repeats = (inner.to, outer.from, outer.to) == (unit, 0, bytes as isize);
    if repeats && outer.len >= MANY_REPEATS && bytes < LONG_RUN {
        // SAFETY: the caller's promise; the rows follow each other in the target.
        return block.planes(|source, target| unsafe {
            move_along(block.width, source, target, inner, Axis::ONCE);
            repeat_bytes(target, bytes, bytes * outer.len);
        });
    }
    // SAFETY: the caller's promise.
    if unsafe { super::short::move_short_rows(block) } {
        return;
    }
    let dense = inner.from == inner.to && inner.to == unit;
    // A tiny plane would not be worth its call.
    let is_tiny = inner.len.max(outer.len) < 8 && planes.len > outer.len;
    if is_tiny {
        (outer, planes) = (planes, outer);
    }
    // A run across planes touches a cache line for each element, so it replaces only the shortest rows.
    if !dense && inner.len < if is_tiny { 4 } else { 8 } && outer.len > inner.len {
        (inner, outer) = (outer, inner);
    }
    // SAFETY: the caller's promise.
    planes.each(block.source, block.target, |from, to| unsafe {
        move_along(block.width, from, to, inner, outer)
    });
}

/// Repeats the first `period` bytes at `start` until they fill `len`.
///
/// # Safety
/// `start` has room for `len` bytes.
pub unsafe fn repeat_bytes(start: *mut u8, period: usize, len: usize) {
    let (mut done, mut run) = (period, period);
    while done < len {
        // SAFETY: the caller's promise; the run is no longer than what is done.
        unsafe { move_run(1, start, 1, start.add(done), 1, run.min(len - done)) };
        done += run;
        // The run stops doubling while it still fits the first cache.
        if run < 8 * LONG_RUN {
            run = done;
        }
    }
}

/// Moves `count` elements of `width` bytes. Strides are in elements.
///
/// # Safety
/// All of those elements exist, and the two runs do not overlap.
#[inline(always)]
pub unsafe fn move_run(
    width: usize,
    source: *const u8,
    source_stride: isize,
    target: *mut u8,
    target_stride: isize,
    count: usize,
) {
    let bytes = |stride: isize| stride.wrapping_mul(width as isize);
    let axis = Axis { len: count, from: bytes(source_stride), to: bytes(target_stride) };
    // SAFETY: the caller's promise.
    unsafe { move_along(width, source, target, axis, Axis::ONCE) }
}

/// Moves `count` rows of `bytes` each, which start `from` and `to` bytes apart.
///
/// # Safety
/// As for [`move_run`], for each row.
pub unsafe fn move_strip(
    source: *const u8,
    from: usize,
    target: *mut u8,
    to: usize,
    bytes: usize,
    count: usize,
) {
    let rows = Axis { len: count, from: from as isize, to: to as isize };
    // SAFETY: the caller's promise.
    unsafe { move_along(1, source, target, Axis { len: bytes, from: 1, to: 1 }, rows) }
}

/// Moves a run along `axis` for each position of `rows`.
///
/// # Safety
/// As for [`move_run`], for each run.
unsafe fn move_along(width: usize, source: *const u8, target: *mut u8, axis: Axis, rows: Axis) {
    let (bytes, unit) = (axis.len * width, width as isize);
    macro_rules! each_row {
        (|$from:ident, $to:ident| $body:expr) => {
            rows.each(
                source,
                target,
                #[inline(always)]
                |$from, $to| $body,
            )
        };
    }
    // SAFETY: every access is to the run's own elements. The last vector overlaps the one before.
    unsafe {
        let vectors = axis.to == unit && bytes >= 16;
        if vectors && axis.from == unit && bytes >= LONG_RUN {
            each_row!(|from, to| to.copy_from_nonoverlapping(from, bytes));
        } else if vectors && axis.from == unit {
            each_row!(|from, to| fill_vectors(to, bytes, |at| load(from.add(at))));
        } else if vectors && axis.from == 0 {
            each_row!(|from, to| {
                let vector = repeated(from, width);
                fill_vectors(to, bytes, |_| vector);
            });
        } else if vectors && axis.from == -unit {
            let ascending = u32x4(0x0302_0100, 0x0706_0504, 0x0b0a_0908, 0x0f0e_0d0c);
            let reverse = v128_xor(ascending, u8x16_splat(16 - width as u8));
            each_row!(|from, to| fill_vectors(to, bytes, |at| {
                i8x16_swizzle(load(from.add(width).sub(at + 16)), reverse)
            }));
        } else if vectors && width == 1 && axis.from == 2 {
            // The second vector ends with the last byte that is taken.
            each_row!(|from, to| fill_vectors(to, bytes, |at| {
                low_bytes(load(from.add(2 * at)), u16x8_shr(load(from.add(2 * at + 15)), 8))
            }));
        } else {
            match width {
                1 => move_each::<u8>(source, target, axis, rows),
                2 => move_each::<u16>(source, target, axis, rows),
                4 => move_each::<u32>(source, target, axis, rows),
                8 => move_each::<u64>(source, target, axis, rows),
                _ => move_each::<v128>(source, target, axis, rows),
            }
        }
    }
}

/// # Safety
/// `target` has room for `bytes`, which is at least 16.
#[inline(always)]
unsafe fn fill_vectors(target: *mut u8, bytes: usize, vector_at: impl Fn(usize) -> v128) {
    let mut at = 0;
    // SAFETY: the caller's promise.
    unsafe {
        while at + 64 < bytes {
            unroll!(i in 4 => { store(target.add(at + 16 * i), vector_at(at + 16 * i)) });
            at += 64;
        }
        while at < bytes - 16 {
            store(target.add(at), vector_at(at));
            at += 16;
        }
        store(target.add(bytes - 16), vector_at(bytes - 16));
    }
}

/// Out of line, the loops have the registers to themselves.
#[inline(never)]
unsafe fn move_each<T>(source: *const u8, target: *mut u8, axis: Axis, rows: Axis) {
    rows.each(
        source,
        target,
        #[inline(always)]
        |mut from, mut to| {
            let mut move_next = || {
                // SAFETY: as for `move_run`.
                unsafe { to.cast::<T>().write_unaligned(from.cast::<T>().read_unaligned()) };
                (from, to) = (from.wrapping_offset(axis.from), to.wrapping_offset(axis.to));
            };
            for _ in 0..axis.len / 4 {
                unroll!(_each in 4 => { move_next() });
            }
            unroll!(each in [0 1 2] 3 => { if each < axis.len % 4 { move_next() } });
        },
    );
}

/// A vector full of one element.
///
/// # Safety
/// `element` points to `width` bytes.
#[inline(always)]
pub unsafe fn repeated(element: *const u8, width: usize) -> v128 {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            4 => u32x4_splat(element.cast::<u32>().read_unaligned()),
            1 => u8x16_splat(element.read()),
            2 => u16x8_splat(element.cast::<u16>().read_unaligned()),
            8 => u64x2_splat(element.cast::<u64>().read_unaligned()),
            _ => load(element),
        }
    }
}
