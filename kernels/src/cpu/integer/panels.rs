//! The right side, as panels of signed bytes.
//!
//! A panel has eight columns. It starts with their sums, and with whether it is *small*: no two
//! neighbouring terms add up to more than 128 in size, so their products with any bytes fit 16 bits.
//! Next is whether any two are both −128.
//! Each *step* of 32 bytes that follows holds four terms of each column.

use super::dot::split_signed;
use super::sign_flip;
use crate::cpu::Packed;
use crate::cpu::matmul::grid::Grid;
use crate::cpu::matmul::inner::Lines;
use crate::cpu::matmul::lane::{TILE_BYTES, load_at, store_at};
use crate::cpu::matmul::operand::{Matrices, Part, pieces};
use crate::cpu::matmul::pack_buffer::PackBuffer;
use crate::cpu::simd::*;
use crate::dtype::DType;
use crate::error::Result;
use std::ops::Range;

pub const PANEL: usize = 8;
const HEADER: usize = TILE_BYTES + 16;

fn panel_len(depth: usize) -> usize {
    depth.div_ceil(4).saturating_mul(TILE_BYTES).saturating_add(HEADER)
}

/// Where the panel of a line starts, in an operand of this many lines and this depth.
pub fn position([_, lines, depth]: [usize; 3], matrix: usize, line: usize) -> usize {
    (matrix * lines.div_ceil(PANEL) + line / PANEL).saturating_mul(panel_len(depth))
}

/// From the start of a panel to a term of one of its lines.
fn within_panel(line: usize, term: usize) -> usize {
    HEADER + term / 4 * TILE_BYTES + line % PANEL * 4 + term % 4
}

#[derive(Clone, Copy)]
pub struct BytePanels<'a> {
    bytes: &'a [u8],
    depth: usize,
}

impl<'a> BytePanels<'a> {
    /// The panels from the part's first line on, which starts one.
    pub fn of(packed: &'a Packed, part: &Part) -> Self {
        let start = position(packed.packing.shape(), part.batch, part.lines.start);
        Self { bytes: &packed.bytes[start..], depth: part.depth.len() }
    }

    pub fn packing(side: Matrices, part: &Part, buffer: &'a mut PackBuffer) -> Result<Self> {
        let depth = part.depth.len();
        let len = part.lines.len().div_ceil(PANEL).saturating_mul(panel_len(depth));
        // SAFETY: the buffer has that much room, and stays borrowed.
        let bytes = unsafe { std::slice::from_raw_parts_mut(buffer.room(len)?, len) };
        write(side, part, bytes);
        Ok(Self { bytes, depth })
    }

    pub fn steps(self) -> usize {
        self.depth.div_ceil(4)
    }

    #[inline(always)]
    fn header_word(self, panel: usize, word: usize) -> i32 {
        bytemuck::pod_read_unaligned(&self.bytes[panel * panel_len(self.depth) + 4 * word..][..4])
    }

    /// The sums of four columns, from a multiple of four on.
    #[inline(always)]
    pub fn sums(self, column: usize) -> v128 {
        let start = column / PANEL * panel_len(self.depth) + column % PANEL * 4;
        // SAFETY: the slice is one vector.
        unsafe { load(self.bytes[start..][..16].as_ptr()) }
    }

    pub fn is_small(self, panel: usize) -> bool {
        self.header_word(panel, PANEL) != 0
    }

    pub fn has_least_pair(self, panel: usize) -> bool {
        self.header_word(panel, PANEL + 1) != 0
    }

    pub fn lines(self) -> Lines {
        Lines { start: self.bytes[HEADER..].as_ptr(), stride: panel_len(self.depth) as isize }
    }

    /// Some panels with 128 added to each byte.
    pub fn unsigned(self, panels: Range<usize>, buffer: &mut PackBuffer) -> Result<Lines> {
        let len = panel_len(self.depth);
        let (signed, flip) =
            (&self.bytes[panels.start * len..panels.end * len], splat!(bits 0x8080_8080));
        let start = buffer.room(signed.len())?;
        for (at, vector) in (0..).step_by(16).zip(signed.as_chunks::<16>().0) {
            // SAFETY: the buffer is as long as the panels, which are whole vectors.
            unsafe { store_at(start, at, v128_xor(load(vector.as_ptr()), flip)) };
        }
        Ok(Lines { start: start.wrapping_add(HEADER), ..self.lines() })
    }

    /// Some panels in 16 bits. Each step becomes two: its even terms, and then its odd ones.
    pub fn widen(self, panels: Range<usize>, buffer: &mut PackBuffer) -> Result<Lines> {
        let len = self.steps() * TILE_BYTES;
        let start = buffer.room(panels.len().saturating_mul(2 * len))?;
        for (index, panel) in panels.enumerate() {
            let narrow = &self.bytes[panel * panel_len(self.depth) + HEADER..][..len];
            for at in (0..len).step_by(TILE_BYTES) {
                // SAFETY: the step is inside the panel, and the buffer has room for its two.
                unsafe {
                    let (from, to) = (narrow.as_ptr().add(at), start.add(2 * (index * len + at)));
                    unroll!(half in 2 => {
                        let [even, odd] = split_signed(load_at(from, 16 * half));
                        store_at(to, 16 * half, even);
                        store_at(to, TILE_BYTES + 16 * half, odd);
                    });
                }
            }
        }
        Ok(Lines { start, stride: 2 * len as isize })
    }
}

/// Packs a part of a side to the start of `target`.
pub fn write(side: Matrices, part: &Part, target: &mut [u8]) {
    let (grid, [lines, depth]) = (side.grid(part), [part.lines.len(), part.depth.len()]);
    let (len, flip) = (panel_len(depth), sign_flip(side.view.dtype, true));
    let target = &mut target[..lines.div_ceil(PANEL) * len];
    let interleaved = if grid.strides[0] == 1 { lines / PANEL } else { 0 };
    // SAFETY: the part is inside the side, and the target has just been cut to its panels.
    unsafe {
        interleave_rows(grid.transposed(), [depth / 4, interleaved], target.as_mut_ptr(), len);
        for (index, own) in pieces(lines, PANEL).enumerate() {
            let (from, panel) = (grid.at(own.start, 0), &mut target[index * len..][..len]);
            let is_done = index < interleaved;
            // What pads the panel is 0 once it has been flipped.
            if own.len() < PANEL {
                panel.fill(flip);
            } else if depth % 4 != 0 {
                panel[len - TILE_BYTES..].fill(flip);
            }
            if grid.strides[1] == 1 && !is_done {
                let quads = Grid { strides: [4, grid.strides[0]], ..from };
                let steps = Grid::new(panel.as_mut_ptr().add(HEADER), TILE_BYTES, 4);
                quads.copy_to(steps, [depth / 4, own.len()], 4);
            }
            let first_left = if is_done || grid.strides[1] == 1 { depth / 4 * 4 } else { 0 };
            for term in first_left..depth {
                for line in 0..own.len() {
                    panel[within_panel(line, term)] = *from.at(line, term).start;
                }
            }
            finish_panel(panel, flip);
        }
    }
}

/// Fills the first steps of whole panels from dense rows, which are read in order.
///
/// # Safety
/// `from` must have four rows for each step and eight columns for each panel, and `to` those panels.
unsafe fn interleave_rows(from: Grid, [steps, panels]: [usize; 2], to: *mut u8, panel_len: usize) {
    for step in 0..if panels > 0 { steps } else { 0 } {
        let rows =
            Lines { start: from.at(4 * step, 0).start, stride: from.strides[0] }.first::<4>(4);
        for panel in 0..panels {
            // SAFETY: the caller's promise.
            unsafe {
                let eight = |row: usize| {
                    u64x2_splat(rows[row].add(PANEL * panel).cast::<u64>().read_unaligned())
                };
                let zip = i8x16_shuffle::<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>;
                let (upper, lower) = (zip(eight(0), eight(1)), zip(eight(2), eight(3)));
                let to = to.add(panel * panel_len + step * TILE_BYTES);
                store_at(to, HEADER, i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(upper, lower));
                store_at(
                    to,
                    HEADER + 16,
                    i16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(upper, lower),
                );
            }
        }
    }
}

/// Makes the bytes signed, and writes the header.
fn finish_panel(panel: &mut [u8], flip: u8) {
    let (header, steps) = panel.split_at_mut(HEADER);
    let (flips, ones) = (u8x16_splat(flip), splat!(bits 0x1_0001));
    let (mut sums, mut largest) = ([ZERO, ZERO], ZERO);
    // SAFETY: a step is two vectors, and the header three.
    unsafe {
        for step in steps.as_chunks_mut::<TILE_BYTES>().0 {
            unroll!(half in 2 => {
                let bytes = v128_xor(load_at(step.as_ptr(), 16 * half), flips);
                store_at(step.as_mut_ptr(), 16 * half, bytes);
                let pairs = i16x8_extadd_pairwise_i8x16(bytes);
                sums[half] = i32x4_add(sums[half], i32x4_dot_i16x8(pairs, ones));
                largest = i16x8_max(largest, i16x8_abs(pairs));
            });
        }
        let exceeds = |size| v128_any_true(i16x8_gt(largest, i16x8_splat(size)));
        let flags = i32x4((!exceeds(128)).into(), exceeds(255).into(), 0, 0);
        unroll!(half in 2 => { store_at(header.as_mut_ptr(), 16 * half, sums[half]) });
        store_at(header.as_mut_ptr(), TILE_BYTES, flags);
    }
}

/// Gives the lines of some panels back as they were stored, row-major.
pub fn read(panels: &[u8], stored: DType, depth: usize, target: &mut [u8]) {
    for (line, row) in target.chunks_mut(depth).enumerate() {
        let panel = &panels[line / PANEL * panel_len(depth)..];
        for (term, byte) in row.iter_mut().enumerate() {
            *byte = panel[within_panel(line, term)] ^ sign_flip(stored, true);
        }
    }
}
