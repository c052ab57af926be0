//! Turns float totals into results, and redoes those that may have left the float's range.
//!
//! The first pass is plain and fast. A total that overflowed shows as an infinity or a NaN, and
//! squares or products that underflowed show as a tiny total. Only those lanes get a second pass.

use super::{Reducer, STRIP, Tile};
use crate::cpu::convert::convert_raw;
use crate::cpu::map::doubles;
use crate::cpu::math::{self, Wide};
use crate::cpu::simd::*;
use crate::dtype::DType::{F32, F64};
use crate::error::Result;
use crate::kernel::Reduction::{self, *};
use crate::kernel::Unary;
use std::slice::from_raw_parts_mut;

/// Scaling by 2 to the power of plus or minus this brings the square of any extreme double into
/// range.
const SHIFT: i32 = 600;

impl Reducer<'_> {
    /// Replaces the tile's totals by its results.
    ///
    /// # Safety
    /// `totals` holds them, is aligned, and has room for a strip of doubles.
    pub(super) unsafe fn finish_floats(&self, tile: Tile, totals: *mut u8) -> Result<()> {
        // A total below this may be inaccurate, because some of its terms underflowed.
        let least = match (self.reduction.operation(), self.work) {
            (Sum, _) => 0.0,
            (SumSquare, F32) => 1e-27,
            (SumSquare, _) => 1e-290,
            (Product, F32) => f32::MIN_POSITIVE.into(),
            (Product, _) => f64::MIN_POSITIVE,
            _ => return Ok(()),
        };
        // SAFETY: the caller's promise. A strip is a whole number of `Wide`s.
        unsafe {
            if self.work == F64 {
                let totals =
                    from_raw_parts_mut(totals.cast::<f64>(), tile.count.next_multiple_of(2));
                totals[tile.count..].fill(1.0);
                return self.finish_f64(tile, totals, least);
            }
            let (totals, padded) = (totals.cast::<f32>(), tile.count.next_multiple_of(Wide::LEN));
            (tile.count..padded).for_each(|lane| totals.add(lane).write(1.0));
            let totals = from_raw_parts_mut(totals, padded);
            self.finish_f32(tile, totals, least)
        }
    }

    /// `totals` is padded to whole `Wide`s.
    fn finish_f32(&self, tile: Tile, totals: &mut [f32], least: f64) -> Result<()> {
        let groups = totals.as_chunks_mut::<{ Wide::LEN }>().0;
        let is_in_range = |group: &[f32; Wide::LEN]| {
            // SAFETY: the array is as long as a `Wide`.
            let size = unsafe { Wide::load(group.as_ptr()) }.abs();
            size.less(Wide::splat(f32::INFINITY))
                .without(size.less(Wide::splat(least as f32)))
                .all()
        };
        if !groups.iter().all(is_in_range) {
            return self.recompute_f32(tile, totals, least);
        }
        self.apply_function(tile, totals);
        Ok(())
    }

    /// Turns totals, padded to whole `Wide`s, into means, roots or logarithms.
    fn apply_function(&self, tile: Tile, totals: &mut [f32]) {
        if self.reduction == self.reduction.operation() {
            return;
        }
        for group in totals.as_chunks_mut::<{ Wide::LEN }>().0 {
            // SAFETY: the array is as long as a `Wide`.
            unsafe {
                let total = Wide::load(group.as_ptr());
                let result = match self.reduction {
                    Mean => total / Wide::splat(tile.len as f32),
                    L2 => total.sqrt(),
                    _ => math::log(total),
                };
                result.store(group.as_mut_ptr());
            }
        }
    }

    /// Recomputes out-of-range lanes in float64, which holds any sum of float32s or of their
    /// squares.
    #[cold]
    #[inline(never)]
    fn recompute_f32(&self, tile: Tile, totals: &mut [f32], least: f64) -> Result<()> {
        let (mut first, mut second) = ([0f64; STRIP], [0f64; STRIP]);
        let precise = Reducer::new(self.reduction, self.input, self.dtype, F64, self.inner);
        // SAFETY: each array holds a strip.
        unsafe {
            convert_raw(F32, totals.as_ptr().cast(), F64, first.as_mut_ptr().cast(), tile.count);
            precise.fold_tile(tile, second.as_mut_ptr().cast())?;
        }
        self.apply_function(tile, totals);
        for lane in (0..tile.count).filter(|&lane| !is_in_range(first[lane], least)) {
            totals[lane] = result_of(self.reduction, second[lane], 0, tile.len) as f32;
        }
        Ok(())
    }

    /// `totals` is padded to whole pairs.
    fn finish_f64(&self, tile: Tile, totals: &mut [f64], least: f64) -> Result<()> {
        let (bounds, mut fit) = ([f64x2_splat(least), f64x2_splat(f64::INFINITY)], i32x4_splat(-1));
        for pair in totals.as_chunks::<2>().0 {
            // SAFETY: the array is one vector.
            let size = f64x2_abs(unsafe { load(pair) });
            fit = v128_and(fit, v128_and(f64x2_le(bounds[0], size), f64x2_lt(size, bounds[1])));
        }
        if !i32x4_all_true(fit) {
            return self.recompute_f64(tile, &mut totals[..tile.count], least);
        }
        let count = f64x2_splat(tile.len as f64);
        match self.reduction {
            Mean => doubles::update_pairs(totals, |total| f64x2_div(total, count)),
            L2 => doubles::update_pairs(totals, |total| f64x2_sqrt(total)),
            LogSum => doubles::unary(Unary::Log, false, totals, &[0.0; STRIP], libm::log),
            _ => {}
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn recompute_f64(&self, tile: Tile, totals: &mut [f64], least: f64) -> Result<()> {
        if self.reduction == Product {
            for (lane, total) in totals.iter_mut().enumerate() {
                if !is_in_range(*total, least) {
                    *total = self.product_in_range(tile.start_of(lane), tile.len);
                }
            }
            return Ok(());
        }
        let (mut shifts, mut scaled) = ([0; STRIP], [0f64; STRIP]);
        for (shift, total) in shifts.iter_mut().zip(&*totals) {
            if !is_in_range(*total, least) {
                *shift = if total.is_finite() { SHIFT } else { -SHIFT };
            }
        }
        for shift in [-SHIFT, SHIFT].into_iter().filter(|shift| shifts.contains(shift)) {
            let reducer = Reducer { unit: libm::scalbn(1.0, shift), ..*self };
            // SAFETY: the array holds a strip.
            unsafe { reducer.fold_tile(tile, scaled.as_mut_ptr().cast())? };
            for lane in (0..tile.count).filter(|&lane| shifts[lane] == shift) {
                totals[lane] = scaled[lane];
            }
        }
        for (total, shift) in totals.iter_mut().zip(shifts) {
            *total = result_of(self.reduction, *total, shift, tile.len);
        }
        Ok(())
    }

    /// The product of one lane, with its exponent kept separately so that it cannot overflow.
    fn product_in_range(&self, start: usize, len: usize) -> f64 {
        let (mut product, mut exponent) = (1.0, 0i64);
        let mut moderate = |x: f64| {
            if (1e-150..1e150).contains(&x.abs()) || x == 0.0 {
                return x;
            }
            let (fraction, power) = libm::frexp(x);
            exponent += i64::from(power);
            fraction
        };
        self.read(start, self.inner, 0..len, 1, &mut |_, rows| {
            for row in 0..rows.count {
                // SAFETY: each row is one readable double.
                let factor = unsafe { rows.start.add(row * rows.stride).cast::<f64>().read() };
                let factor = moderate(factor);
                product = moderate(product * factor);
            }
        });
        libm::scalbn(product, exponent.clamp(-4000, 4000) as i32)
    }
}

fn is_in_range(total: f64, least: f64) -> bool {
    (least..f64::INFINITY).contains(&total.abs())
}

/// The result, from the total of `len` elements that were each multiplied by `2^shift`.
fn result_of(reduction: Reduction, total: f64, shift: i32, len: usize) -> f64 {
    let unscaled = |x: f64| if shift == 0 { x } else { libm::scalbn(x, -shift) };
    match reduction {
        Mean => unscaled(total / len as f64),
        L2 => unscaled(total.sqrt()),
        LogSum if unscaled(total).is_finite() => libm::log(unscaled(total)),
        LogSum => libm::log(total) - f64::from(shift) * std::f64::consts::LN_2,
        SumSquare => unscaled(unscaled(total)),
        _ => unscaled(total),
    }
}
