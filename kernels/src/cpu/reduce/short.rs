//! Lanes that are short or few. Many short ones are transposed, so that each vector holds one element
//! of four lanes.

use super::folds::Rows;
use super::{Reducer, STRIP, Tile};
use crate::cpu::copy::{gather_block, transpose_matrix};
use crate::cpu::scratch::Scratch;

/// The bytes of the transposed lanes.
const STAGE_BYTES: usize = STRIP * 16;

impl Reducer<'_> {
    /// Whether a lane's own loop would be mostly overhead.
    pub(super) fn has_short_lanes(&self, len: usize) -> bool {
        let limit = match self.inner {
            1 if self.work.size() == 8 => 8,
            2 | 3 => 64,
            _ => 16,
        };
        (1..limit).contains(&len) && self.inner <= 32 / self.work.size()
    }

    /// Calls `visit` with each slab, and with its first lane's number. Slabs have at most a strip's
    /// elements, and share the cost of being read.
    pub(super) fn small_slabs(&self, tile: Tile, visit: &mut dyn FnMut(usize, Rows)) {
        let (slab, bytes) = (tile.len * self.inner, self.inner * self.work.size());
        self.read(tile.start, slab, 0..tile.count / self.inner, slab, &mut |first, slabs| {
            for own in 0..slabs.count {
                let start = slabs.start.wrapping_add(own * slabs.stride);
                visit(
                    (first + own) * self.inner,
                    Rows { start, count: tile.len, bytes, stride: bytes },
                );
            }
        });
    }

    /// Calls `visit` with some of the tile's lanes as columns, and with the first one's number.
    pub(super) fn as_columns(&self, tile: Tile, visit: &mut dyn FnMut(usize, Rows)) {
        let mut scratch = Scratch::<STAGE_BYTES>::new();
        let (slab, unit) = (tile.len * self.inner, self.inner * self.work.size());
        self.read(tile.start, slab, 0..tile.count / self.inner, slab, &mut |first, slabs| {
            let most = STAGE_BYTES / slabs.bytes;
            for done in (0..slabs.count).step_by(most) {
                let count = most.min(slabs.count - done);
                // SAFETY: the slabs are readable, and follow each other without gaps.
                let source = unsafe {
                    std::slice::from_raw_parts(
                        slabs.start.add(done * slabs.bytes),
                        count * slabs.bytes,
                    )
                };
                if matches!(unit, 1 | 2 | 4 | 8 | 16) {
                    transpose_matrix(unit, source, [count, tile.len], scratch.as_slice());
                } else {
                    let axes =
                        [(self.inner, 1), (count, slab as isize), (tile.len, self.inner as isize)];
                    // SAFETY: the block is the slabs, and the scratch has room for them.
                    unsafe {
                        gather_block(self.work.size(), source.as_ptr(), axes, scratch.as_ptr())
                    };
                }
                let (start, bytes) = (scratch.as_ptr().cast_const(), count * unit);
                visit(
                    (first + done) * self.inner,
                    Rows { start, count: tile.len, bytes, stride: bytes },
                );
            }
        });
    }
}
