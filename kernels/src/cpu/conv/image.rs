//! A batch of images, and the geometry of a window that slides over them.

use crate::cpu::matmul::grid::Grid;
use crate::dtype::DType;
use crate::kernel::{Sliding, View};
use std::ops::Range;

/// The `t` in `0..count` for which `origin + t · step` is in `0..limit`.
#[inline]
pub fn inside(origin: isize, step: usize, count: usize, limit: usize) -> Range<usize> {
    let reach =
        |distance: i64| (distance.max(0) as u64).div_ceil(step as u64).min(count as u64) as usize;
    let first = if origin >= 0 { 0 } else { reach(-(origin as i64)) };
    let room = limit as i64 - origin as i64;
    let end = if room > (count as i64 - 1) * step as i64 { count } else { reach(room) };
    first..end.max(first)
}

/// The input position that the first tap reads for an output position.
#[inline(always)]
pub fn origin(sliding: &Sliding, axis: usize, position: usize) -> isize {
    ((position * sliding.strides[axis]) as isize).wrapping_sub(sliding.padding[axis])
}

pub struct Images<'a> {
    pub bytes: &'a [u8],
    pub dtype: DType,
    pub batch: usize,
    pub channels: usize,
    pub size: [usize; 2],
    /// The strides of images, channels, rows and columns, in bytes.
    pub strides: [usize; 4],
}

/// A rectangle of pixels, which may reach into the padding.
pub struct Region {
    pub corner: [isize; 2],
    pub size: [usize; 2],
    /// The distances in the image between the region's rows, and between its columns.
    pub steps: [usize; 2],
}

impl<'a> Images<'a> {
    pub fn new(view: &View, bytes: &'a [u8], channels_last: bool) -> Self {
        let (channels, height, width) = (view.shape[1], view.shape[2], view.shape[3]);
        let (dtype, plane) = (view.dtype, height.wrapping_mul(width));
        let [channel, column] = if channels_last { [1, channels] } else { [plane, 1] };
        let strides = [channels.wrapping_mul(plane), channel, width.wrapping_mul(column), column];
        Self {
            bytes: bytes.get(view.offset.wrapping_mul(dtype.size())..).unwrap_or_default(),
            dtype,
            batch: view.shape[0],
            channels,
            size: [height, width],
            strides: strides.map(|stride| stride.wrapping_mul(dtype.size())),
        }
    }

    /// The address of an element, which is meaningless in the padding.
    #[inline(always)]
    pub fn at(&self, image: usize, channel: usize, y: isize, x: isize) -> *const u8 {
        let plane =
            image.wrapping_mul(self.strides[0]).wrapping_add(channel.wrapping_mul(self.strides[1]));
        let row = (y as usize).wrapping_mul(self.strides[2]);
        let column = (x as usize).wrapping_mul(self.strides[3]);
        self.bytes.as_ptr().wrapping_add(plane.wrapping_add(row).wrapping_add(column))
    }

    /// Copies the part of `region` that is inside the image, channels last. The padding's positions
    /// are not written. `strides` are those of rows and pixels at `to`, in elements.
    ///
    /// # Safety
    /// The image and channels must exist, and `to` must have room for the region.
    pub unsafe fn copy(
        &self,
        image: usize,
        channels: Range<usize>,
        region: &Region,
        to: *mut u8,
        strides: [usize; 2],
    ) {
        let size = self.dtype.size();
        let rows = inside(region.corner[0], region.steps[0], region.size[0], self.size[0]);
        let columns = inside(region.corner[1], region.steps[1], region.size[1], self.size[1]);
        let corner = self.at(image, channels.start, region.corner[0], region.corner[1]);
        let stride = |axis: usize| self.strides[2 + axis].wrapping_mul(region.steps[axis]);
        let from = Grid::new(corner, stride(0), stride(1));
        let from = from.at(rows.start, columns.start);
        let to = Grid::new(to, strides[0] * size, strides[1] * size).at(rows.start, columns.start);
        // SAFETY: the rows and columns are those inside both the image and the region.
        unsafe {
            if channels.len() == 1 {
                return from.copy_to(to, [rows.len(), columns.len()], size);
            }
            for row in 0..rows.len() {
                let from =
                    Grid::new(from.at(row, 0).start, from.strides[1] as usize, self.strides[1]);
                let to = Grid::new(to.at(row, 0).start, strides[1] * size, size);
                from.copy_to(to, [columns.len(), channels.len()], size);
            }
        }
    }
}
