//! The kinds of multiply-add that products are made of, and the register tile that they fill.

use crate::cpu::simd::*;

/// A tile is this many rows of two vectors: with its operands, that fits x86's 16 registers.
pub const TILE_ROWS: usize = 4;
pub const TILE_BYTES: usize = 32;

pub type Tile<const ROWS: usize = TILE_ROWS> = [[v128; 2]; ROWS];

/// A constant, since an array that a loop fills is kept in memory instead of registers.
pub const EMPTY: Tile = [[ZERO; 2]; TILE_ROWS];

pub trait Lane {
    /// Bytes a lane.
    const SIZE: usize;
    /// See [`Tiles::lone_rows`](super::inner::Tiles::lone_rows).
    const LONE_ROWS: usize = 1;
    fn add(a: v128, b: v128) -> v128;
    /// `constant` is [`Lane::constant`].
    fn madd_with(constant: v128, a: v128, b: v128, sum: v128) -> v128;

    /// A vector that the multiply-add needs. A loop loads it once, and keeps it in a register.
    #[inline(always)]
    fn constant() -> v128 {
        ZERO
    }

    #[inline(always)]
    fn madd(a: v128, b: v128, sum: v128) -> v128 {
        Self::madd_with(Self::constant(), a, b, sum)
    }

    /// # Safety
    /// One lane must be readable at `from`.
    #[inline(always)]
    unsafe fn splat(from: *const u8) -> v128 {
        // SAFETY: the caller's promise.
        unsafe {
            if Self::SIZE == 4 {
                u32x4_splat(from.cast::<u32>().read_unaligned())
            } else {
                u64x2_splat(from.cast::<u64>().read())
            }
        }
    }
}

macro_rules! lane {
    ($name:ident, $size:literal, $lone_rows:literal, $add:ident, $madd:expr) => {
        pub struct $name;
        impl Lane for $name {
            const SIZE: usize = $size;
            const LONE_ROWS: usize = $lone_rows;
            #[inline(always)]
            fn madd_with(_: v128, a: v128, b: v128, sum: v128) -> v128 {
                $madd(a, b, sum)
            }
            #[inline(always)]
            fn add(a: v128, b: v128) -> v128 {
                $add(a, b)
            }
        }
    };
}

lane!(Single, 4, 1, f32x4_add, madd);
lane!(Double, 8, 1, f64x2_add, |a, b, sum| f64x2_add(sum, f64x2_mul(a, b)));
lane!(Integer, 4, 2, i32x4_add, |a, b, sum| i32x4_add(sum, i32x4_mul(a, b)));
lane!(Long, 8, 3, i64x2_add, |a, b, sum| i64x2_add(sum, i64x2_mul(a, b)));

/// # Safety
/// 16 bytes must be readable at `from + offset`.
#[inline(always)]
pub unsafe fn load_at(from: *const u8, offset: usize) -> v128 {
    // SAFETY: the caller's promise.
    unsafe { load(from.add(offset)) }
}

/// # Safety
/// 16 bytes must be writable at `to + offset`.
#[inline(always)]
pub unsafe fn store_at(to: *mut u8, offset: usize, value: v128) {
    // SAFETY: the caller's promise.
    unsafe { store(to.add(offset), value) }
}

/// Rows of results in memory.
#[derive(Clone, Copy)]
pub struct OutputRows {
    pub start: *mut u8,
    /// Bytes from one row to the next.
    pub stride: usize,
}

impl OutputRows {
    #[inline(always)]
    pub fn at(self, row: usize, byte: usize) -> Self {
        Self { start: self.start.wrapping_add(row * self.stride + byte), ..self }
    }

    /// Stores, or adds, as much of `tile` as fits in `rows` rows of `bytes` bytes.
    ///
    /// # Safety
    /// That much must be valid here.
    #[inline(always)]
    pub unsafe fn put<L: Lane, const ROWS: usize>(
        self,
        tile: Tile<ROWS>,
        rows: usize,
        bytes: usize,
        adding: bool,
    ) {
        // SAFETY: the caller's promise; whole tiles are touched only where they fit.
        unsafe {
            if rows < ROWS || bytes < TILE_BYTES {
                let spilled = tile;
                return self.put_part::<L>(&spilled, rows, bytes, adding);
            }
            unroll!(row in ROWS => {
                let to = self.start.add(row * self.stride);
                let [mut low, mut high] = tile[row];
                if adding {
                    (low, high) = (L::add(load_at(to, 0), low), L::add(load_at(to, 16), high));
                }
                store_at(to, 0, low);
                store_at(to, 16, high);
            });
        }
    }

    #[inline(never)]
    unsafe fn put_part<L: Lane>(self, tile: &[[v128; 2]], rows: usize, bytes: usize, adding: bool) {
        for (row, sums) in tile.iter().enumerate().take(rows) {
            let (mut byte, end) = (0, bytes.min(TILE_BYTES));
            while byte < end {
                // SAFETY: as for `put`, a vector or a lane at a time.
                unsafe {
                    let (from, to) =
                        (sums.as_ptr().cast::<u8>().add(byte), self.at(row, byte).start);
                    if end - byte >= 16 {
                        let sum = load_at(from, 0);
                        store_at(to, 0, if adding { L::add(load_at(to, 0), sum) } else { sum });
                        byte += 16;
                    } else {
                        let sum = L::splat(from);
                        let sum = if adding { L::add(L::splat(to), sum) } else { sum };
                        to.copy_from_nonoverlapping((&raw const sum).cast(), L::SIZE);
                        byte += L::SIZE;
                    }
                }
            }
        }
    }
}
