//! Moves many short rows, such as some of each pixel's channels, without a call for each.

use super::{Axis, Block};
use crate::cpu::simd::*;

/// A dense row of up to this many bytes is two moves that overlap.
const MAX_ROW_BYTES: usize = 32;

/// Moves the block if it is of this kind, and says whether it was.
///
/// # Safety
/// The block lies inside its source and target.
pub(super) unsafe fn move_short_rows(block: &Block) -> bool {
    let ([inner, middle, outer], unit) = (block.axes, block.width as isize);
    let one = Axis { len: 1, from: unit, to: unit };
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(shuffle) = Shuffle::new(block.width, one, inner) {
            block.planes(|source, target| {
                middle.each(source, target, |from, to| shuffle.run(from, to))
            });
        } else if let Some(shuffle) = Shuffle::new(block.width, inner, middle) {
            block.planes(|source, target| shuffle.run(source, target));
        } else if (inner.from, inner.to) == (unit, unit)
            && (2..=MAX_ROW_BYTES).contains(&(inner.len * block.width))
        {
            let (rows, planes) = if middle.len < 8 && outer.len > middle.len {
                (outer, middle)
            } else {
                (middle, outer)
            };
            let bytes = inner.len * block.width;
            planes.each(block.source, block.target, |source, target| match bytes {
                ..4 => by_ends::<u16>(rows, bytes, source, target),
                4..8 => by_ends::<u32>(rows, bytes, source, target),
                8..16 => by_ends::<u64>(rows, bytes, source, target),
                _ => by_ends::<v128>(rows, bytes, source, target),
            });
        } else {
            return false;
        }
    }
    true
}

/// # Safety
/// Each row has `bytes` bytes in the source and the target, which is from one `T` to two.
unsafe fn by_ends<T>(rows: Axis, bytes: usize, source: *const u8, target: *mut u8) {
    let last = bytes - size_of::<T>();
    // SAFETY: the caller's promise.
    rows.each(source, target, |from, to| unsafe {
        to.cast::<T>().write_unaligned(from.cast::<T>().read_unaligned());
        to.add(last).cast::<T>().write_unaligned(from.add(last).cast::<T>().read_unaligned());
    });
}

/// Rows that lie so close that one vector holds several, and that follow each other in the target. In
/// the source they may overlap.
struct Shuffle {
    /// For each byte of the target, which of a vector that starts at a row's lowest byte it takes.
    picks: [u8; 16],
    lowest: isize,
    rows: Axis,
    per_vector: usize,
}

impl Shuffle {
    fn new(width: usize, row: Axis, rows: Axis) -> Option<Self> {
        let (bytes, step) = (row.len * width, usize::try_from(rows.from).ok()?);
        let reach = row.from.checked_mul(row.len as isize - 1)?;
        let span = reach.unsigned_abs() + width;
        let fits = rows.len >= 32
            && (row.to, rows.to) == (width as isize, bytes as isize)
            && step.max(bytes) <= if row.len > 2 { 16 } else { 8 }
            && step > 0
            && span <= 16
            && (row.len, step) != (1, width);
        let lowest = reach.min(0);
        let mut picks = [0u8; 16];
        for at in 0..if fits { 16 } else { 0 } {
            picks[at] = match at {
                _ if at < width => (at as isize - lowest) as u8,
                _ if at < bytes => picks[at - width].wrapping_add(row.from as u8),
                _ => picks[at - bytes].wrapping_add(step as u8),
            };
        }
        fits.then(|| Self {
            picks,
            lowest,
            rows,
            per_vector: (16 / step.max(bytes)).min((16 - span) / step + 1),
        })
    }

    /// # Safety
    /// The rows lie inside the source and the target.
    unsafe fn run(&self, source: *const u8, mut target: *mut u8) {
        let Axis { len: mut left, from, to } = self.rows;
        let (from, to) = (from as usize, to as usize);
        // SAFETY: a whole vector is read or written only while the rows go on past it.
        unsafe {
            let (mut source, picks) = (source.offset(self.lowest), load(self.picks.as_ptr()));
            let least = 16 / from.min(to) + 1;
            while left > least {
                store(target, i8x16_swizzle(load(source), picks));
                (source, target) =
                    (source.add(self.per_vector * from), target.add(self.per_vector * to));
                left -= self.per_vector;
            }
            for row in 0..left {
                for (at, &pick) in self.picks[..to].iter().enumerate() {
                    *target.add(row * to + at) = *source.add(row * from + usize::from(pick));
                }
            }
        }
    }
}
