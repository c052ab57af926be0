//! The exact means of 64-bit integers, whose sums may wrap.

use super::{Reducer, Tile, folds};
use crate::dtype::DType;
use crate::error::Result;

impl Reducer<'_> {
    /// Replaces the tile's wrapped sums by its means. The sums of the upper bits give an estimate of
    /// each. That is moved towards zero, so that what it leaves of the true sum has the sum's sign. This
    /// rest fits 64 bits.
    ///
    /// # Safety
    /// `sums` and `spare` are aligned, and have an element for each lane.
    pub(super) unsafe fn finish_means(
        &self,
        tile: Tile,
        sums: *mut i64,
        spare: *mut i64,
    ) -> Result<()> {
        let (count, is_signed) = (tile.len as i64, self.work == DType::I64);
        let quotient =
            |x: i64| if is_signed { x / count } else { (x as u64 / count as u64) as i64 };
        // SAFETY: the caller's promise.
        unsafe {
            Self { fold: folds::upper_bits(self.work), ..*self }.fold_tile(tile, spare.cast())?;
            for lane in 0..tile.count {
                let (sum, upper) = (&mut *sums.add(lane), *spare.add(lane));
                // A sum this small has not wrapped.
                let upper = if i32::try_from(upper).is_ok() { 0 } else { quotient(upper) };
                let estimate = (upper - (upper >> 63)) << 31;
                *sum =
                    estimate.wrapping_add(quotient(sum.wrapping_sub(estimate.wrapping_mul(count))));
            }
        }
        Ok(())
    }
}
