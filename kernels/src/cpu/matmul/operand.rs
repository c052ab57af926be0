//! The operands of a GEMM, and how their blocks are packed for the inner loops.
//!
//! Both are described by two axes: *MN* is the rows of the left operand or the columns of the
//! right, and *K* is the axis that is summed. The left is read as rows, in place where possible.
//! The right is read as *panels*: strips of columns that are two vectors wide, stored one step of K
//! after another.

use super::grid::Grid;
use super::inner::Lines;
use super::lane::{TILE_BYTES, load_at, store_at};
use super::pack_buffer::PackBuffer;
use crate::cpu::simd::*;
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::View;
use std::ops::Range;

/// A block of one matrix of a batch.
#[derive(Clone, PartialEq)]
pub struct Part {
    pub batch: usize,
    pub lines: Range<usize>,
    pub depth: Range<usize>,
}

/// Gives a part, which must be inside the operand, as rows or as panels of the summed dtype.
pub type Operand<'a> = &'a (dyn Fn(&Part, &mut PackBuffer) -> Result<Lines> + Sync);

/// The bytes in one SIMD lane of the sums.
pub fn lane_size(dtype: DType) -> usize {
    dtype.summed().size()
}

/// The number of columns in a panel.
pub fn panel_width(dtype: DType) -> usize {
    TILE_BYTES / lane_size(dtype)
}

/// The offset of a matrix of a batch, given by its row-major position.
pub fn batch_offset(mut batch: usize, shape: &[usize], strides: &[isize]) -> isize {
    let mut offset = 0;
    for (&size, &stride) in shape.iter().zip(strides).rev() {
        offset += (batch % size) as isize * stride;
        batch /= size;
    }
    offset
}

/// # Safety
/// One element of `dtype`, a float, must be readable at `from`.
#[inline(always)]
pub unsafe fn float_at(dtype: DType, from: *const u8) -> f64 {
    // SAFETY: the caller's promise.
    unsafe {
        match dtype {
            DType::F32 => from.cast::<f32>().read().into(),
            DType::F64 => from.cast::<f64>().read(),
            _ => half::f16::from_bits(from.cast::<u16>().read()).to_f32().into(),
        }
    }
}

/// A view of `[batch…, MN, K]`, with its bytes.
#[derive(Clone, Copy)]
pub struct Matrices<'a> {
    pub view: &'a View,
    pub bytes: &'a [u8],
}

impl Matrices<'_> {
    pub fn grid(self, part: &Part) -> Grid {
        let View { shape, strides, offset, dtype, .. } = self.view;
        let (axis, size) = (shape.len() - 2, dtype.size() as isize);
        let first = *offset as isize + batch_offset(part.batch, &shape[..axis], strides);
        let start = self.bytes.as_ptr().wrapping_offset(first.wrapping_mul(size));
        let strides = [strides[axis].wrapping_mul(size), strides[axis + 1].wrapping_mul(size)];
        Grid { start, strides }.at(part.lines.start, part.depth.start)
    }

    /// One element of a view of floats that has a single batch axis.
    #[inline]
    pub fn float(self, [batch, line, term]: [usize; 3]) -> f64 {
        let View { strides, offset, dtype, .. } = self.view;
        let within =
            batch as isize * strides[0] + line as isize * strides[1] + term as isize * strides[2];
        let element =
            &self.bytes[offset.wrapping_add_signed(within) * dtype.size()..][..dtype.size()];
        // SAFETY: the slice is one element.
        unsafe { float_at(*dtype, element.as_ptr()) }
    }

    pub fn rows(self, part: &Part, scratch: &mut PackBuffer) -> Result<Lines> {
        let (dtype, grid) = (self.view.dtype, self.grid(part));
        let (rows, depth, size) = (part.lines.len(), part.depth.len(), dtype.size());
        if grid.strides[1] == size as isize && dtype != DType::F16 {
            return Ok(Lines { start: grid.start, stride: grid.strides[0] });
        }
        let to = scratch.stage(dtype, rows * depth, false)?;
        // SAFETY: the part is inside the view, and the scratch has room for it.
        unsafe { grid.copy_to(Grid::new(to, depth * size, size), [rows, depth], size) };
        Ok(scratch.staged(depth))
    }

    pub fn panels(self, part: &Part, scratch: &mut PackBuffer) -> Result<Lines> {
        let (dtype, depth) = (self.view.dtype, part.depth.len());
        let width = panel_width(dtype);
        let len = part.lines.len().div_ceil(width) * depth * width;
        let to = scratch.stage(dtype, len, false)?;
        // SAFETY: the part is inside the view, and the scratch has room for whole panels.
        unsafe { self.write_panels(part, to) };
        Ok(scratch.staged(depth * width))
    }

    /// Writes one panel after another, in the view's own dtype.
    ///
    /// # Safety
    /// The part must be inside the view, and `to` must have room for whole panels.
    pub unsafe fn write_panels(self, part: &Part, to: *mut u8) {
        let (dtype, grid) = (self.view.dtype, self.grid(part).transposed());
        let (columns, depth, size) = (part.lines.len(), part.depth.len(), dtype.size());
        let width = panel_width(dtype);
        let (panel, count) = (depth * width, columns.div_ceil(width));
        let by_rows = grid.strides[1] == size as isize && size > 2;
        let done = if by_rows { columns / width } else { 0 };
        // SAFETY: the caller's promise.
        unsafe {
            deal_rows(grid, to, depth, done);
            for index in done..count {
                let (from, to) = (grid.at(0, index * width), to.add(index * panel * size));
                let filled = width.min(columns - index * width);
                let (to, mut first) = (Grid::new(to, width * size, size), 0);
                if filled < width {
                    if from.strides[1] == size as isize && from.strides[0] > 0 {
                        let room = self.bytes.as_ptr_range().end as usize - from.start as usize;
                        first =
                            (room.saturating_sub(TILE_BYTES) / from.strides[0] as usize).min(depth);
                        pad_rows(from, to, first, filled * size);
                    }
                    to.at(first, 0).start.cast_mut().write_bytes(0, (depth - first) * width * size);
                }
                from.at(first, 0).copy_to(to.at(first, 0), [depth - first, filled], size);
            }
        }
    }
}

/// The number of matrices, and the size of each.
pub fn split_shape(view: &View) -> (usize, [usize; 2]) {
    let (batch, matrix) = view.shape.split_at(view.rank() - 2);
    (batch.iter().product(), [matrix[0], matrix[1]])
}

/// `0..len` in ranges of at most `size`.
pub fn pieces(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len.div_ceil(size)).map(move |index| piece(len, size, index))
}

pub fn piece(len: usize, size: usize, index: usize) -> Range<usize> {
    index * size..len.min(index * size + size)
}

/// Distributes dense rows to `count` whole panels, a few rows at a time, so that both reads and
/// writes use whole cache lines.
unsafe fn deal_rows(from: Grid, to: *mut u8, depth: usize, count: usize) {
    for rows in pieces(depth, 8) {
        for panel in 0..count {
            // SAFETY: the caller's rows and panels hold these.
            unsafe {
                let mut source = from.at(rows.start, 0).start.add(panel * TILE_BYTES);
                let mut target = to.add((panel * depth + rows.start) * TILE_BYTES);
                for _ in rows.clone() {
                    store_at(target, 0, load_at(source, 0));
                    store_at(target, 16, load_at(source, 16));
                    (source, target) =
                        (source.wrapping_offset(from.strides[0]), target.add(TILE_BYTES));
                }
            }
        }
    }
}

/// Copies `count` rows of `bytes` bytes to a panel, with zeros after each.
///
/// # Safety
/// A panel's width must be readable from each row's start on, and the panel must have the rows.
unsafe fn pad_rows(from: Grid, to: Grid, count: usize, bytes: usize) {
    // A panel of `float16` is one vector wide, which is then copied twice.
    let (mut source, mut target, last) =
        (from.start, to.start.cast_mut(), to.strides[0] as usize - 16);
    let positions = u32x4(0x0302_0100, 0x0706_0504, 0x0b0a_0908, 0x0f0e_0d0c);
    // V8 would work the masks out again for each row.
    let kept = |first| opaque(&u8x16_lt(positions, u8x16_splat(bytes.saturating_sub(first) as u8)));
    let (low, high) = (kept(0), kept(last));
    for _ in 0..count {
        // SAFETY: the caller's promise.
        unsafe {
            store_at(target, 0, v128_and(load_at(source, 0), low));
            store_at(target, last, v128_and(load_at(source, last), high));
            (source, target) = (source.wrapping_offset(from.strides[0]), target.add(last + 16));
        }
    }
}
