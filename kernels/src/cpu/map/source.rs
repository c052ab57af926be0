//! Reads blocks of a strided or broadcast input for the expression interpreter.

use crate::cpu::copy::{gather_block, move_run, repeat_bytes};
use crate::kernel::View;
use smallvec::SmallVec;

/// Where an input's rows are at least this long, blocks end with them, so that they can be read in
/// place.
pub const LONG_ROW: usize = 96;
/// The longest period of an input that has a tile.
const TILED_PERIOD_BYTES: usize = 4096;
/// A map works on many rows at once, so a tile pays even for rows of up to this many bytes.
const TILED_ROW_BYTES: usize = 2048;

pub struct Source<'a> {
    bytes: &'a [u8],
    offset: usize,
    pub width: usize,
    /// Sizes and strides, innermost first, without the outer axes along which everything repeats.
    axes: SmallVec<[(usize, isize); 4]>,
    /// The input repeats after this many elements.
    pub period: usize,
    /// The number of elements in a row. Within a row, they lie a constant `stride` apart.
    pub row: usize,
    pub stride: isize,
    /// Whether blocks end with its rows.
    pub has_long_rows: bool,
    /// An input with a short period is gathered only once, into a *tile* that holds a period and a
    /// block. This is where that lies in the interpreter's memory.
    pub tile: Option<usize>,
}

/// Rows that lie `step` bytes apart.
#[derive(Clone, Copy)]
pub struct Walk {
    pub start: *const u8,
    pub step: isize,
    pub rows: usize,
}

impl<'a> Source<'a> {
    /// `len` is the number of elements in the view.
    pub fn new(view: &View, bytes: &'a [u8], len: usize, is_of_map: bool) -> Self {
        let mut axes = SmallVec::<[(usize, isize); 4]>::new();
        for (&size, &stride) in view.shape.iter().zip(&view.strides).rev() {
            match axes.last_mut() {
                _ if size == 1 => {}
                Some((inner, step)) if step.wrapping_mul(*inner as isize) == stride => {
                    *inner *= size
                }
                _ => axes.push((size, stride)),
            }
        }
        let (row, stride) = axes.first().copied().unwrap_or((1, 0));
        if axes.last().is_some_and(|&(_, stride)| stride == 0) {
            axes.pop();
        }
        let (offset, width) = (view.offset, view.dtype.size());
        let period = axes.iter().map(|&(size, _)| size).product();
        let is_tiled = (2..=(TILED_PERIOD_BYTES / width).min(len / 2)).contains(&period)
            && (row < LONG_ROW || (is_of_map && row < TILED_ROW_BYTES / width && len > 4096));
        let (has_long_rows, tile) = (row >= LONG_ROW && !is_tiled, is_tiled.then_some(0));
        Self { bytes, offset, width, axes, period, row, stride, has_long_rows, tile }
    }

    /// The number of elements in the rows that lie a constant distance apart.
    pub fn plane(&self) -> usize {
        self.row * self.axes.get(1).map_or(1, |&(size, _)| size)
    }

    /// Whether the elements of every block are equal.
    pub fn is_splat(&self) -> bool {
        self.stride == 0 && (self.has_long_rows || self.period == 1)
    }

    /// The bytes from the element for output `position` to the end of the value, and the number
    /// of elements left in its row.
    #[inline(always)]
    pub fn locate(&self, position: usize) -> (&[u8], usize) {
        let (mut offset, mut outer) = (self.offset, position);
        for &(size, stride) in &self.axes {
            let index;
            (outer, index) = if outer < size { (0, outer) } else { (outer / size, outer % size) };
            offset = offset.wrapping_add_signed(stride * index as isize);
        }
        (&self.bytes[offset * self.width..], self.left_in_row(position))
    }

    #[inline(always)]
    pub fn left_in_row(&self, position: usize) -> usize {
        self.row - if position < self.row { position } else { position % self.row }
    }

    /// The rows of `len` outputs from `position` on. `len` divides `position` and the input's row.
    pub fn walk(&self, position: usize, len: usize) -> Walk {
        let (bytes, left) = self.locate(position);
        let (rows, step) = match self.axes.get(1) {
            _ if len < self.row => (left / len, self.stride * len as isize),
            Some(&(size, stride)) => (size - position / len % size, stride),
            None => (usize::MAX, 0),
        };
        Walk { start: bytes.as_ptr(), step: step * self.width as isize, rows }
    }

    /// Copies the elements for `count` outputs from `position` on.
    ///
    /// # Safety
    /// Those outputs exist, and `target` has room for `count` elements.
    pub unsafe fn gather(&self, mut position: usize, count: usize, mut target: *mut u8) {
        let (first, end) = (target, position + count.min(self.period));
        let axis = |at: usize| self.axes.get(at).copied().unwrap_or((1, 0));
        let (rows, planes) = (axis(1), axis(2));
        let plane = self.row * rows.0;
        while position < end {
            let ((bytes, in_row), left) = (self.locate(position), end - position);
            // Each turn takes whole planes, or else whole rows, or else a part of one row.
            let mut axes = [(in_row.min(left), self.stride), (1, rows.1), (1, planes.1)];
            if axes[0].0 == self.row {
                axes[1].0 = (rows.0 - position / self.row % rows.0).min(left / self.row);
            }
            if axes[0].0 * axes[1].0 == plane {
                axes[2].0 = (planes.0 - position / plane % planes.0).min(left / plane);
            }
            let taken = axes[0].0 * axes[1].0 * axes[2].0;
            // SAFETY: a view stays inside its value, and what is taken inside `count`.
            unsafe {
                let source = self.bytes.as_ptr().add(self.bytes.len() - bytes.len());
                if taken == axes[0].0 {
                    move_run(self.width, source, self.stride, target, 1, taken);
                } else {
                    gather_block(self.width, source, axes, target);
                }
                target = target.add(taken * self.width);
            }
            position += taken;
        }
        if count > self.period {
            // SAFETY: the caller's promise.
            unsafe { repeat_bytes(first, self.period * self.width, count * self.width) }
        }
    }
}
