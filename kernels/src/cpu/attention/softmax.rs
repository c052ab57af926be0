//! The online softmax. A row's weights are taken relative to its greatest score so far, and what it
//! has summed is scaled down whenever that grows.

use crate::cpu::math::{self, Wide};
use crate::cpu::simd::*;
use crate::kernel::Masking;

/// The floats of a state before its sums.
pub const STATE_HEADER: usize = 2;

/// One row's state: its greatest score, the total of its weights, and its weighted sums of values. The
/// greatest score weighs [`math::EXP_SCALE`], so that no weight that matters is subnormal and slow.
pub struct Running<'a>(pub &'a mut [f32]);

#[inline(never)]
fn exp(x: f32) -> f32 {
    f32x4_extract_lane::<0>(math::exp(Wide::splat(x)).0[0])
}

/// Changes each of `values` by a function of vectors.
#[inline(always)]
fn update(values: &mut [f32], mut change: impl FnMut(v128, usize) -> v128) {
    let (fours, rest) = values.as_chunks_mut::<4>();
    for (number, four) in fours.iter_mut().enumerate() {
        // SAFETY: the chunk is one vector.
        unsafe { store(four.as_mut_ptr(), change(load(four.as_ptr()), 4 * number)) };
    }
    if !rest.is_empty() {
        store_partial(rest, change(load_partial(rest, 0.0), 4 * fours.len()));
    }
}

impl Running<'_> {
    /// Starts with no keys, or with one that has this score and this weight, and a value of zeros.
    /// The state holds zeros.
    pub fn start(&mut self, sink: Option<(f32, f32)>) {
        // The least finite float stands for −∞, so that no difference of scores is NaN.
        self.0[0] = f32::MIN;
        if let Some((score, weight)) = sink {
            self.0[0] = score.max(f32::MIN);
            self.0[1] = exp(score - self.0[0]) * weight * math::EXP_SCALE;
        }
    }

    pub fn sums(&mut self) -> &mut [f32] {
        &mut self.0[STATE_HEADER..]
    }

    fn raise_to(&mut self, greatest: f32) {
        if greatest > self.0[0] {
            // Before the first key there is nothing to scale.
            if self.0[1] != 0.0 {
                let factor = f32x4_splat(exp(self.0[0] - greatest));
                update(&mut self.0[1..], |own, _| f32x4_mul(own, factor));
            }
            self.0[0] = greatest;
        }
    }

    /// Takes in more scores, and gives their weights times `unit`. The caller adds their values to
    /// the sums. Both slices are whole [`Wide`]s.
    pub fn weigh(&mut self, scores: &[f32], unit: f32, weights: &mut [f32]) {
        let scores = scores.as_chunks::<{ Wide::LEN }>().0;
        let (mut greatest, mut total) = (Wide::splat(f32::MIN), Wide::splat(0.0));
        for own in scores {
            // SAFETY: the chunk is one `Wide`.
            greatest = greatest.at_least(unsafe { Wide::load(own.as_ptr()) });
        }
        let [a, b, c, d] = greatest.0;
        let greatest =
            across(f32x4_pmax(f32x4_pmax(a, b), f32x4_pmax(c, d)), |a, b| f32x4_pmax(a, b));
        self.raise_to(f32x4_extract_lane::<0>(greatest));
        let (peak, unit) = (Wide::splat(self.0[0]), Wide::splat(unit));
        for (own, weights) in scores.iter().zip(weights.as_chunks_mut::<{ Wide::LEN }>().0) {
            // SAFETY: both chunks are one `Wide`.
            unsafe {
                let own = math::quick_scaled_exp(Wide::load(own.as_ptr()) - peak) * unit;
                own.store(weights.as_mut_ptr());
                total = total + own;
            }
        }
        let [a, b, c, d] = total.0;
        self.0[1] += horizontal_sum(f32x4_add(f32x4_add(a, b), f32x4_add(c, d)));
    }

    /// Takes in the state of the same row over other keys.
    pub fn join(&mut self, other: &mut Running) {
        self.raise_to(other.0[0]);
        other.raise_to(self.0[0]);
        update(&mut self.0[1..], |own, at| f32x4_add(own, load_partial(&other.0[1 + at..], 0.0)));
    }

    /// Turns the sums into the result, and says whether all of that is finite.
    pub fn normalize(&mut self, masking: Masking) -> bool {
        let total = match masking {
            Masking::Hiding if self.0[1] == 0.0 => 1.0,
            Masking::PlainOrZeros if self.0[1] == 0.0 || self.0[1].is_nan() => {
                self.sums().fill(0.0);
                1.0
            }
            _ => self.0[1],
        };
        let (total, mut spoiled) = (f32x4_splat(total), ZERO);
        update(self.sums(), |sum, _| {
            let result = f32x4_div(sum, total);
            spoiled = v128_or(spoiled, f32x4_sub(result, result));
            result
        });
        !v128_any_true(spoiled)
    }
}
