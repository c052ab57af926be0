//! The second pass of `ArgMax` and `ArgMin`, which finds where each lane first has its extreme.

use super::folds::Rows;
use super::{ROWS_PER_GROUP, Reducer, STRIP, Tile};
use crate::cpu::copy::{repeat_bytes, repeated};
use crate::cpu::scratch::Scratch;
use crate::cpu::simd::*;
use crate::dtype::DType;
use crate::kernel::Reduction;
use std::hint::select_unpredictable;
use std::ops::BitXor;
use std::slice::from_raw_parts;

/// The position of a lane whose extreme is not found yet.
const NOT_FOUND: u32 = u32::MAX;
/// Positions stay in the processor's registers for this many rows.
const BAND: usize = 8;

impl Reducer<'_> {
    /// Stores the first position in each of the tile's lanes that holds its extreme.
    ///
    /// # Safety
    /// `extremes` and `positions` have an element for each lane.
    pub(super) unsafe fn find_all(&self, tile: Tile, extremes: *const u8, positions: *mut u32) {
        let (size, slab) = (self.work.size(), tile.len * self.inner);
        // SAFETY: the caller's promise, and rows are readable.
        let search = |lane: usize, first: usize, rows: Rows| unsafe {
            self.search(first, rows, extremes.add(lane * size), positions.add(lane))
        };
        // SAFETY: the caller's promise.
        unsafe { positions.write_bytes(0xff, tile.count) };
        if self.has_short_lanes(tile.len) {
            return self.as_columns(tile, &mut |lane, rows| search(lane, 0, rows));
        }
        let is_grouped =
            (2..ROWS_PER_GROUP).contains(&self.inner) && tile.len >= 4 * ROWS_PER_GROUP;
        if slab <= STRIP && !is_grouped {
            return self.small_slabs(tile, &mut |lane, rows| search(lane, 0, rows));
        }
        let groups = if is_grouped { tile.len / ROWS_PER_GROUP } else { 0 };
        for lane in (0..tile.count).step_by(tile.width) {
            let start = tile.start_of(lane);
            if is_grouped {
                // SAFETY: the caller's promise.
                unsafe {
                    self.search_groups(
                        start,
                        groups,
                        extremes.add(lane * size),
                        positions.add(lane),
                    )
                };
            }
            let rows = groups * ROWS_PER_GROUP..tile.len;
            self.read(start, self.inner, rows, tile.width, &mut |first, rows| {
                search(lane, first, rows)
            });
        }
    }

    /// Finds the positions for dense lanes of integers.
    ///
    /// # Safety
    /// `positions` has an element for each lane.
    pub(super) unsafe fn find_in_one_pass(&self, tile: Tile, positions: *mut u32) {
        // With these bits flipped, the extreme is the least as an unsigned integer.
        let sign = u64::from(self.work.is_signed_integer()) << (8 * self.work.size() - 1);
        let flip = if self.reduction == Reduction::ArgMax { !sign } else { sign };
        // SAFETY: the caller's promise, and rows are readable.
        self.read(tile.start, tile.len, 0..tile.count, tile.len, &mut |lane, rows| unsafe {
            match self.work.size() {
                4 => find_least(rows, flip as u32, positions.add(lane)),
                _ => find_least(rows, flip, positions.add(lane)),
            }
        });
    }

    /// # Safety
    /// `extremes` is aligned, and has `count` elements.
    pub(super) unsafe fn has_nan(&self, extremes: *const u8, count: usize) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            match self.work {
                DType::F32 => {
                    from_raw_parts(extremes.cast::<f32>(), count).iter().any(|x| x.is_nan())
                }
                DType::F64 => {
                    from_raw_parts(extremes.cast::<f64>(), count).iter().any(|x| x.is_nan())
                }
                _ => false,
            }
        }
    }

    /// Searches the first `groups` groups of rows of a slab that has few columns, each group as one
    /// wide row.
    ///
    /// # Safety
    /// `extremes` and `positions` have an element for each column.
    unsafe fn search_groups(
        &self,
        start: usize,
        groups: usize,
        extremes: *const u8,
        positions: *mut u32,
    ) {
        const MOST: usize = ROWS_PER_GROUP * ROWS_PER_GROUP;
        let (wide, bytes) = (self.inner * ROWS_PER_GROUP, self.inner * self.work.size());
        let (mut scratch, mut found) = (Scratch::<{ 8 * MOST }>::new(), [NOT_FOUND; MOST]);
        let sought = scratch.as_ptr();
        // SAFETY: the caller's promise, and both arrays have an element for each of a wide row's.
        unsafe {
            sought.copy_from(extremes, bytes);
            repeat_bytes(sought, bytes, bytes * ROWS_PER_GROUP);
            self.read(start, wide, 0..groups, wide, &mut |first, rows| {
                self.search(first, rows, sought, found.as_mut_ptr())
            });
            for (within, own) in (0..).zip(found[..wide].chunks(self.inner)) {
                for (column, group) in own.iter().enumerate() {
                    let row = group.saturating_mul(ROWS_PER_GROUP as u32) | within;
                    *positions.add(column) = row.min(*positions.add(column));
                }
            }
        }
    }

    /// Lowers each column's position to the first of these rows, numbered from `first`, that holds its
    /// extreme or a NaN.
    ///
    /// # Safety
    /// The rows are readable, and `extremes` and `positions` have an element for each column.
    unsafe fn search(&self, first: usize, rows: Rows, extremes: *const u8, positions: *mut u32) {
        let search = match (self.work.size(), self.work.is_float()) {
            (4, true) => search::<4, true>,
            (4, false) => search::<4, false>,
            (_, true) => search::<8, true>,
            (_, false) => search::<8, false>,
        };
        // SAFETY: the caller's promise.
        unsafe { search(first, rows, extremes, positions) }
    }
}

/// # Safety
/// As for [`Reducer::search`].
unsafe fn search<const WIDTH: usize, const FLOATS: bool>(
    first: usize,
    rows: Rows,
    extremes: *const u8,
    positions: *mut u32,
) {
    let misses = |own, extreme| match (WIDTH, FLOATS) {
        (4, true) => v128_and(f32x4_ne(own, extreme), f32x4_eq(own, own)),
        (4, false) => i32x4_ne(own, extreme),
        (_, true) => v128_and(f64x2_ne(own, extreme), f64x2_eq(own, own)),
        (_, false) => i64x2_ne(own, extreme),
    };
    let columns = rows.bytes / WIDTH;
    // SAFETY: the caller's promise. The last four elements may overlap those before.
    unsafe {
        let four_miss = |own: *const u8, low, high| match WIDTH {
            4 => misses(load(own), low),
            _ => {
                i32x4_shuffle::<0, 2, 4, 6>(misses(load(own), low), misses(load(own.add(16)), high))
            }
        };
        if columns >= 4 {
            for band in (0..rows.count.div_ceil(BAND)).map(|band| band * BAND) {
                let mut at = 0;
                while at < columns {
                    at = at.min(columns - 4);
                    let (sought, position) = (extremes.add(at * WIDTH), positions.add(at));
                    let (low, high) =
                        (load(sought), if WIDTH == 8 { load(sought.add(16)) } else { ZERO });
                    let mut found = i32x4_splat(-1);
                    for row in band..rows.count.min(band + BAND) {
                        let missed =
                            four_miss(rows.start.add(row * rows.stride + at * WIDTH), low, high);
                        found =
                            u32x4_min(found, v128_or(u32x4_splat((first + row) as u32), missed));
                    }
                    store(position, u32x4_min(load(position), found));
                    at += 4;
                }
            }
            return;
        }
        for column in (0..columns).filter(|&column| *positions.add(column) == NOT_FOUND) {
            let (extreme, mut row) = (repeated(extremes.add(column * WIDTH), WIDTH), 0);
            while rows.stride == WIDTH && row + 4 <= rows.count {
                let missed =
                    i32x4_bitmask(four_miss(rows.start.add(row * WIDTH), extreme, extreme));
                if missed != 15 {
                    row += missed.trailing_ones() as usize;
                    break;
                }
                row += 4;
            }
            let element =
                |row: usize| repeated(rows.start.add(row * rows.stride + column * WIDTH), WIDTH);
            while row < rows.count && v128_any_true(misses(element(row), extreme)) {
                row += 1;
            }
            if row < rows.count {
                *positions.add(column) = (first + row) as u32;
            }
        }
    }
}

/// # Safety
/// The rows are readable and aligned, and `positions` has an element for each.
#[inline(never)]
unsafe fn find_least<T: Copy + Ord + BitXor<Output = T>>(rows: Rows, flip: T, positions: *mut u32) {
    for row in 0..rows.count {
        // SAFETY: the caller's promise.
        unsafe {
            let elements = rows.start.add(row * rows.stride).cast::<T>();
            let (mut least, mut position) = (*elements ^ flip, 0);
            for at in 1..rows.bytes / size_of::<T>() {
                let key = *elements.add(at) ^ flip;
                position = select_unpredictable(key < least, at, position);
                least = least.min(key);
            }
            positions.add(row).write(position as u32);
        }
    }
}
