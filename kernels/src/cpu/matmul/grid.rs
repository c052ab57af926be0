//! Moves a strided rectangle of elements, for packing operands and placing results.

use super::lane::{load_at, store_at};
use crate::cpu::simd::*;

/// Elements in rows and columns, with strides in bytes.
#[derive(Clone, Copy)]
pub struct Grid {
    pub start: *const u8,
    pub strides: [isize; 2],
}

impl Grid {
    #[inline(always)]
    pub fn new(start: *const u8, row_stride: usize, column_stride: usize) -> Self {
        Self { start, strides: [row_stride as isize, column_stride as isize] }
    }

    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> Self {
        let down = self.strides[0].wrapping_mul(row as isize);
        let across = self.strides[1].wrapping_mul(column as isize);
        Self { start: self.start.wrapping_offset(down.wrapping_add(across)), ..self }
    }

    pub fn transposed(self) -> Self {
        Self { strides: [self.strides[1], self.strides[0]], ..self }
    }

    /// Copies `[rows, columns]` elements of `width` bytes: 2, 4 or 8.
    ///
    /// # Safety
    /// They must be readable here, writable in `to`, and apart.
    pub unsafe fn copy_to(self, to: Self, [rows, columns]: [usize; 2], width: usize) {
        let dense = |grid: Self, axis: usize| grid.strides[axis] == width as isize;
        // SAFETY: each branch moves the same elements.
        unsafe {
            if dense(self, 1) && dense(to, 1) {
                for row in 0..rows {
                    copy_run(
                        self.at(row, 0).start,
                        to.at(row, 0).start.cast_mut(),
                        columns * width,
                    );
                }
            } else if width == 4 && dense(self, 0) && dense(to, 1) && rows >= 4 && columns >= 4 {
                self.transpose_to(to, rows, columns);
            } else if width == 4 && self.strides[1] == 8 && dense(to, 1) && columns >= 4 {
                self.halve_to(to, rows, columns);
            } else if width == 4 {
                self.pick_to::<u32>(to, rows, columns);
            } else if width == 2 {
                self.pick_to::<u16>(to, rows, columns);
            } else {
                self.pick_to::<u64>(to, rows, columns);
            }
        }
    }

    /// The same, without a call for one dense row.
    ///
    /// # Safety
    /// As for [`Grid::copy_to`].
    #[inline(always)]
    pub unsafe fn copy_small_to(self, to: Self, shape: [usize; 2], width: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if shape[0] == 1 && self.strides[1] == width as isize && to.strides[1] == width as isize
            {
                copy_run(self.start, to.start.cast_mut(), shape[1] * width);
            } else {
                self.copy_to(to, shape, width);
            }
        }
    }

    /// Transposes in squares of 4 × 4. Those at the edges overlap their neighbours.
    unsafe fn transpose_to(self, to: Self, rows: usize, columns: usize) {
        let mut row = 0;
        while row < rows {
            row = row.min(rows - 4);
            let mut column = 0;
            while column < columns {
                column = column.min(columns - 4);
                let (from, to) = (self.at(row, column), to.at(row, column));
                // SAFETY: the square is inside both grids.
                unsafe {
                    let (a, b) = (load_at(from.start, 0), load_at(from.at(0, 1).start, 0));
                    let (c, d) = (load_at(from.at(0, 2).start, 0), load_at(from.at(0, 3).start, 0));
                    let square = transpose4([a, b, c, d]);
                    unroll!(line in 4 => {
                        store_at(to.at(line, 0).start.cast_mut(), 0, square[line]);
                    });
                }
                column += 4;
            }
            row += 4;
        }
    }

    unsafe fn halve_to(self, to: Self, rows: usize, columns: usize) {
        for row in 0..rows {
            let (from, to) = (self.at(row, 0).start, to.at(row, 0).start.cast_mut());
            let mut column = 0;
            while column < columns {
                column = column.min(columns - 4);
                // SAFETY: the four elements are inside both rows.
                unsafe { store_at(to, column * 4, load_every_other(from.add(column * 8))) };
                column += 4;
            }
        }
    }

    unsafe fn pick_to<T>(self, to: Self, rows: usize, columns: usize) {
        for row in 0..rows {
            let (mut source, mut target) = (self.at(row, 0).start, to.at(row, 0).start.cast_mut());
            for _ in 0..columns {
                // SAFETY: the element is inside both grids.
                unsafe { target.cast::<T>().write_unaligned(source.cast::<T>().read_unaligned()) };
                source = source.wrapping_offset(self.strides[1]);
                target = target.wrapping_offset(to.strides[1]);
            }
        }
    }
}

/// Elements 0, 2, 4 and 6, of 4 bytes each.
///
/// # Safety
/// Seven elements must be readable.
#[inline(always)]
pub unsafe fn load_every_other(from: *const u8) -> v128 {
    // SAFETY: the second vector ends with element 6.
    unsafe { i32x4_shuffle::<0, 2, 5, 7>(load_at(from, 0), load_at(from, 12)) }
}

/// Copies an even number of bytes. Short runs are the usual ones, and `memory.copy` is a call.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
unsafe fn copy_run(from: *const u8, to: *mut u8, bytes: usize) {
    let mut at = 0;
    // SAFETY: nothing goes past `bytes`.
    unsafe {
        if bytes >= 16 {
            while at + 32 < bytes {
                let (from, to) = (from.add(at), to.add(at));
                store_at(to, 0, load_at(from, 0));
                store_at(to, 16, load_at(from, 16));
                at += 32;
            }
            at = at.min(bytes - 16);
            store_at(to, at, load_at(from, at));
            store_at(to, bytes - 16, load_at(from, bytes - 16));
        } else if bytes >= 4 {
            unroll!(part in 4 => {
                let at = (4 * part).min(bytes - 4);
                to.add(at).copy_from_nonoverlapping(from.add(at), 4);
            });
        } else if bytes == 2 {
            to.copy_from_nonoverlapping(from, 2);
        }
    }
}
