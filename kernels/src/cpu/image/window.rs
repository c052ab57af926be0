//! A ring buffer of the rows that a stencil reads. They hold a strip of the image with its border,
//! in the working dtype, so that every tap is a contiguous run whatever the number of channels.

use super::folds::{self, Tap};
use super::{ImageCall, working};
use crate::cpu::scratch::ScratchBuffer;
use crate::dtype::DType::{self, F32};
use crate::error::Result;
use crate::kernel::image::Fold;
use std::ops::{Deref, DerefMut};

/// More taps are summed in groups, since a long sum of like terms rounds the same way at each.
const MOST_SUMMED: usize = 128;

pub struct Window {
    /// This holds the ring, with one extra row for the one that left last; then `middle`; and then
    /// a row for the groups.
    memory: ScratchBuffer,
    oldest: *mut u8,
    /// The result of the vertical pass, if the stencil is separable, or else of a group of taps.
    middle: *mut u8,
    /// The bytes of a row and of a pixel.
    pitch: usize,
    step: usize,
    width: usize,
    fold: Fold,
    dtype: DType,
    may_fuse: bool,
    /// The taps of the first pass, which read the ring, and of the second, which read `middle` and
    /// the groups.
    first: Taps,
    second: Taps,
    /// Whether the vertical pass is a running sum, as a long column of ones is where that is exact.
    slides: bool,
    /// A long row of ones is folded in two levels. These taps fold neighbours into groups, and
    /// `second` then folds the groups.
    neighbours: Taps,
}

impl Window {
    pub fn new(
        call: &ImageCall,
        fold: Fold,
        dtype: DType,
        may_fuse: bool,
        [height, width]: [usize; 2],
        pitch: usize,
    ) -> Result<Self> {
        let (mut memory, step) =
            (working((height + 3) * pitch)?, call.from.channels * dtype.size());
        let oldest = memory.as_mut_ptr();
        let middle = oldest.wrapping_add((height + 1) * pitch);
        let (column, row) = (call.floats(1), call.floats(2));
        let first =
            taps(column, column.len() / height, oldest.wrapping_add(pitch), [pitch, step], dtype)?;
        let (mut second, mut neighbours) =
            (taps(row, width, middle, [0, step], dtype)?, Taps::with_capacity(0)?);

        let is_ones =
            |weights: &[f32]| weights.len() > 6 && weights.iter().all(|&weight| weight == 1.0);
        let slides = !row.is_empty() && is_ones(column) && fold == Fold::Sum && call.dtype != F32;
        if is_ones(row) {
            let group = (width as f32).sqrt() as usize;
            let (groups, rest) = (width / group, width % group);
            neighbours = taps(&row[..group], width, middle, [0, step], dtype)?;
            second.len = groups + rest;
            for (at, tap) in second.iter_mut().enumerate() {
                let place = if at < groups {
                    pitch + at * group * step
                } else {
                    (width + groups - 1 - at) * step
                };
                tap.start = middle.wrapping_add(place);
            }
        }
        Ok(Self {
            memory,
            oldest,
            middle,
            pitch,
            step,
            width,
            fold,
            dtype,
            may_fuse,
            first,
            second,
            slides,
            neighbours,
        })
    }

    /// Moves down by a row, and gives the new last one to be filled.
    pub fn next_row(&mut self) -> &mut [u8] {
        let (row, len) = (self.oldest, self.middle.addr() - self.memory.as_ptr().addr());
        let advanced = |start: *const u8| {
            let next = start.wrapping_add(self.pitch);
            if next < self.middle { next } else { next.wrapping_sub(len) }
        };
        self.oldest = advanced(row).cast_mut();
        self.first.iter_mut().for_each(|tap| tap.start = advanced(tap.start));
        // SAFETY: it is a row of the ring, which `self` lends.
        unsafe { std::slice::from_raw_parts_mut(row, self.pitch) }
    }

    /// Folds `count` pixels. `follows` says that the previous call folded the row above.
    ///
    /// # Safety
    /// `target` has room for them, rounded up to 128 bytes, and so do the rows with their border.
    pub unsafe fn fold(&self, follows: bool, count: usize, target: *mut u8) {
        // SAFETY: the caller's promise.
        let fold = |taps: &[Tap], target, pixels: usize| unsafe {
            folds::choose(self.fold, self.dtype, self.may_fuse, taps)(
                taps,
                target,
                pixels * self.step,
            )
        };
        if self.second.is_empty() {
            let is_rounded = self.fold == Fold::Sum && self.dtype == F32;
            let mut groups = self.first.chunks(if is_rounded { MOST_SUMMED } else { usize::MAX });
            fold(groups.next().unwrap_or_default(), target, count);
            for group in groups {
                fold(group, self.middle, count);
                let both = [target, self.middle].map(|start| Tap { start, weight: 1f32.to_bits() });
                fold(&both, target, count);
            }
            return;
        }
        let (padded, newest) = (count + self.width - 1, self.first[self.first.len() - 1]);
        let less = if self.dtype == F32 { (-1f32).to_bits() } else { !0 };
        let running = [
            Tap { start: self.middle, ..newest },
            Tap { start: self.oldest, weight: less },
            newest,
        ];
        fold(if self.slides && follows { &running[..] } else { &self.first }, self.middle, padded);
        if !self.neighbours.is_empty() {
            fold(
                &self.neighbours,
                self.middle.wrapping_add(self.pitch),
                padded + 1 - self.neighbours.len(),
            );
        }
        fold(&self.second, target, count);
    }
}

/// A list of taps in working memory, since a thread's job must not allocate.
pub struct Taps {
    memory: ScratchBuffer,
    len: usize,
}

impl Taps {
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        Ok(Self { memory: working(capacity * size_of::<Tap>())?, len: 0 })
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn push(&mut self, tap: Tap) {
        let slot = &mut self.memory[self.len * size_of::<Tap>()..][..size_of::<Tap>()];
        // SAFETY: the slot has a tap's size, and working memory is aligned for vectors.
        unsafe { slot.as_mut_ptr().cast::<Tap>().write(tap) };
        self.len += 1;
    }
}

impl Deref for Taps {
    type Target = [Tap];
    fn deref(&self) -> &[Tap] {
        // SAFETY: `push` wrote at least `len` taps.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), self.len) }
    }
}

impl DerefMut for Taps {
    fn deref_mut(&mut self) -> &mut [Tap] {
        // SAFETY: `push` wrote at least `len` taps.
        unsafe { std::slice::from_raw_parts_mut(self.memory.as_mut_ptr().cast(), self.len) }
    }
}

/// The taps of a window of `width` columns, over rows `pitch` bytes apart from `start` on.
fn taps(
    weights: &[f32],
    width: usize,
    start: *const u8,
    [pitch, step]: [usize; 2],
    dtype: DType,
) -> Result<Taps> {
    let mut taps = Taps::with_capacity(weights.len())?;
    for (at, &weight) in weights.iter().enumerate() {
        if weight != 0.0 || (taps.is_empty() && at + 1 == weights.len()) {
            let twice = u32::from(weight as i16 as u16) * 0x1_0001;
            let start = start.wrapping_add(at / width * pitch + at % width * step);
            taps.push(Tap { start, weight: if dtype == F32 { weight.to_bits() } else { twice } });
        }
    }
    Ok(taps)
}
