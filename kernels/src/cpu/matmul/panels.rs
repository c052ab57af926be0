//! A constant right side, packed as panels over its whole depth.
//!
//! The panels have the order that the inner loops read, but each element keeps the width that it was
//! stored in. `float16` and quantised bytes are widened a block at a time, on their way to the loops.

use super::inner::Lines;
use super::lane::{TILE_BYTES, load_at, store_at};
use super::operand::{Matrices, Part, float_at, panel_width, pieces};
use super::pack_buffer::PackBuffer;
use crate::cpu::Packing;
use crate::cpu::simd::*;
use crate::dtype::DType;
use crate::error::{Result, try_with_capacity};
use crate::kernel::View;
use std::ops::Range;

/// The lines in a panel of bytes.
const BYTE_PANEL: usize = 8;

/// Signed bytes are packed with their top bit flipped, so that one loop widens both kinds.
fn sign_flip(stored: DType) -> u8 {
    if stored == DType::I8 { 0x80 } else { 0 }
}

/// What turns each panel's bytes into numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dequantize {
    zero_points: Vec<[i16; BYTE_PANEL]>,
    /// The bits of `float32`s.
    scales: Vec<[u32; BYTE_PANEL]>,
}

impl Dequantize {
    /// Takes a value for each line of each matrix. `None` if a zero point is not a byte's value.
    pub fn new(
        stored: DType,
        [matrices, lines, _]: [usize; 3],
        zero_points: Option<&[f32]>,
        scales: &[f32],
    ) -> Result<Option<Self>> {
        let is_byte = |zero: &f32| (-128.0..=255.0).contains(zero) && zero.trunc() == *zero;
        if !zero_points.unwrap_or_default().iter().all(is_byte) {
            return Ok(None);
        }
        let count = matrices * lines.div_ceil(BYTE_PANEL);
        let mut made =
            Self { zero_points: try_with_capacity(count)?, scales: try_with_capacity(count)? };
        for matrix in 0..matrices {
            for panel in pieces(lines, BYTE_PANEL) {
                // The last line stands in for those that the panel lacks.
                let line = |at: usize| matrix * lines + (panel.start + at).min(panel.end - 1);
                let zero_point = |at| zero_points.map_or(0, |all| all[line(at)] as i16);
                let flip = i16::from(sign_flip(stored));
                made.zero_points.push(std::array::from_fn(|at| zero_point(at) + flip));
                made.scales.push(std::array::from_fn(|at| scales[line(at)].to_bits()));
            }
        }
        Ok(Some(made))
    }
}

#[derive(Clone, Copy)]
pub struct Panels<'a> {
    bytes: &'a [u8],
    dequantize: &'a Dequantize,
    stored: DType,
    dtype: DType,
    /// Matrices, lines and depth.
    shape: [usize; 3],
}

impl<'a> Panels<'a> {
    pub fn of(packing: &'a Packing, bytes: &'a [u8]) -> Self {
        let Packing { view, dtype, dequantize, .. } = packing;
        Self { bytes, dequantize, stored: view.dtype, dtype: *dtype, shape: packing.shape() }
    }

    /// Whether the inner loops cannot read the elements as they are stored.
    pub fn is_narrow(self) -> bool {
        self.stored.size() == 1 || self.stored == DType::F16
    }

    /// In elements. Bytes are widened two rows at a time.
    fn panel_len(self) -> usize {
        let is_paired = self.stored.size() == 1;
        self.shape[2].next_multiple_of(if is_paired { 2 } else { 1 }) * panel_width(self.dtype)
    }

    fn panel_of(self, matrix: usize, line: usize) -> usize {
        let width = panel_width(self.dtype);
        matrix * self.shape[1].div_ceil(width) + line / width
    }

    pub fn element_count(self) -> usize {
        self.panel_of(self.shape[0], 0).saturating_mul(self.panel_len())
    }

    /// In elements.
    pub fn position(self, [matrix, line, term]: [usize; 3]) -> usize {
        let width = panel_width(self.dtype);
        self.panel_of(matrix, line) * self.panel_len() + term * width + line % width
    }

    /// Packs a view of `[lines, depth]`, which starts a panel, to the start of `target`.
    pub fn write(self, view: &View, bytes: &[u8], target: &mut [u8]) {
        let ([lines, depth], width) = ([view.shape[0], view.shape[1]], panel_width(self.dtype));
        let target = &mut target[..lines.div_ceil(width) * self.panel_len() * self.stored.size()];
        if self.stored.size() == 1 {
            target.fill(0);
        }
        if self.stored.size() > 1 {
            let part = Part { batch: 0, lines: 0..lines, depth: 0..depth };
            // SAFETY: the part is the whole view, and the target is as long as its panels.
            return unsafe { Matrices { view, bytes }.write_panels(&part, target.as_mut_ptr()) };
        }
        let flip = sign_flip(self.stored);
        for (lines, panel) in pieces(lines, width).zip(target.chunks_mut(self.panel_len())) {
            let first = view.offset.wrapping_add_signed(lines.start as isize * view.strides[0]);
            for term in 0..depth {
                let mut from = first.wrapping_add_signed(term as isize * view.strides[1]);
                for byte in &mut panel[term * width..][..lines.len()] {
                    *byte = bytes[from] ^ flip;
                    from = from.wrapping_add_signed(view.strides[0]);
                }
            }
        }
    }

    /// Gives some lines back as they were stored, row-major.
    pub fn read(self, matrix: usize, lines: Range<usize>, target: &mut [u8]) {
        match self.stored.size() {
            1 => {
                self.read_as::<u8>(matrix, lines, target);
                target.iter_mut().for_each(|byte| *byte ^= sign_flip(self.stored));
            }
            2 => self.read_as::<u16>(matrix, lines, target),
            4 => self.read_as::<u32>(matrix, lines, target),
            _ => self.read_as::<u64>(matrix, lines, target),
        }
    }

    fn read_as<T: bytemuck::Pod>(self, matrix: usize, lines: Range<usize>, target: &mut [u8]) {
        let (packed, width) = (bytemuck::cast_slice::<u8, T>(self.bytes), panel_width(self.dtype));
        let rows = bytemuck::cast_slice_mut::<u8, T>(target).chunks_mut(self.shape[2]);
        for (line, row) in lines.zip(rows) {
            let packed = &packed[self.position([matrix, line, 0])..];
            for (term, element) in row.iter_mut().enumerate() {
                *element = packed[term * width];
            }
        }
    }

    /// One element of an operand of floats.
    pub fn float(self, at @ [matrix, line, _]: [usize; 3]) -> f64 {
        let size = self.stored.size();
        let element = &self.bytes[self.position(at) * size..][..size];
        if size > 1 {
            // SAFETY: the slice is one element.
            return unsafe { float_at(self.stored, element.as_ptr()) };
        }
        let (panel, line) = (self.panel_of(matrix, line), line % BYTE_PANEL);
        let steps = i16::from(element[0]) - self.dequantize.zero_points[panel][line];
        (f32::from(steps) * f32::from_bits(self.dequantize.scales[panel][line])).into()
    }

    /// The bytes from the start of a part on, and the bytes from one panel to the next.
    fn locate(self, part: &Part) -> (&'a [u8], usize) {
        let first = self.position([part.batch, part.lines.start, part.depth.start]);
        (&self.bytes[first * self.stored.size()..], self.panel_len() * self.stored.size())
    }

    /// The part as it is stored, if that is `float16`.
    pub fn halves(self, part: &Part) -> Option<Lines> {
        let (bytes, stride) = self.locate(part);
        (self.stored == DType::F16)
            .then_some(Lines { start: bytes.as_ptr(), stride: stride as isize })
    }

    /// A part for the inner loops, unless it is [`Panels::halves`]. It starts at a panel, and at an even
    /// depth.
    pub fn get(self, part: &Part, scratch: &mut PackBuffer) -> Result<Lines> {
        let (bytes, stride) = self.locate(part);
        if !self.is_narrow() {
            return Ok(Lines { start: bytes.as_ptr(), stride: stride as isize });
        }
        let (width, depth) = (panel_width(self.dtype), part.depth.len().next_multiple_of(2));
        assert!(self.stored.size() == 1);
        let (count, wide_len) = (part.lines.len().div_ceil(width), depth * TILE_BYTES);
        let start = scratch.room(count * wide_len)?;
        // SAFETY: the scratch has that much room, and nothing else refers to it.
        let wide = unsafe { std::slice::from_raw_parts_mut(start, count * wide_len) };
        let first_panel = self.panel_of(part.batch, part.lines.start);
        for (index, wide) in wide.chunks_mut(wide_len).enumerate() {
            let (narrow, panel) = (&bytes[index * stride..][..depth * width], first_panel + index);
            let Dequantize { zero_points, scales } = self.dequantize;
            widen_to_floats(narrow, &zero_points[panel], &scales[panel], wide);
        }
        Ok(Lines { start, stride: wide_len as isize })
    }
}

/// Each 16 bytes are two rows of a panel, one after the other.
fn widen_to_floats(
    narrow: &[u8],
    zero_points: &[i16; BYTE_PANEL],
    scales: &[u32; BYTE_PANEL],
    wide: &mut [u8],
) {
    assert!(narrow.len().is_multiple_of(16) && wide.len() == 4 * narrow.len());
    // SAFETY: the zero points are one vector and the scales two, and the lengths have been checked.
    unsafe {
        let zeros = load(zero_points.as_ptr());
        let scales = [load(scales.as_ptr()), load(scales.as_ptr().add(4))];
        let mut at = 0;
        while at < narrow.len() {
            let (bytes, to) = (load_at(narrow.as_ptr().add(at), 0), wide.as_mut_ptr().add(4 * at));
            let rows = [u16x8_extend_low_u8x16(bytes), u16x8_extend_high_u8x16(bytes)];
            unroll!(row in 2 => {
                let steps = i16x8_sub(rows[row], zeros);
                let halves = [i32x4_extend_low_i16x8(steps), i32x4_extend_high_i16x8(steps)];
                unroll!(half in 2 => {
                    let floats = f32x4_mul(f32x4_convert_i32x4(halves[half]), scales[half]);
                    store_at(to, 32 * row + 16 * half, floats);
                });
            });
            at += 16;
        }
    }
}
