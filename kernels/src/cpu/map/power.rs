//! `pow` for float32. It computes `2^(y · log₂ x)` in float64, so nearly all of the error is the
//! final rounding.

use crate::cpu::math::Wide;
use crate::cpu::simd::*;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

#[inline(always)]
pub fn pow(x: Wide, y: Wide) -> Wide {
    let (zero, infinity, half) =
        (Wide::splat(0.0), Wide::splat(f32::INFINITY), y * Wide::splat(0.5));
    let mut powers = [0f32; Wide::LEN];
    let (mut bases, mut exponents) = (powers, powers);
    // SAFETY: each array holds a `Wide`.
    unsafe {
        x.abs().store(bases.as_mut_ptr());
        y.store(exponents.as_mut_ptr());
        positive_powers(&bases, &exponents, &mut powers);
        let signed = Wide::load(powers.as_ptr()) | x.sign().without(half.floor().equal(half));
        let has_power = zero.less(x) | (x.less(zero) & y.floor().equal(y));
        let is_plain = has_power & (x.abs() + y.abs()).less(infinity);
        if is_plain.all() {
            return signed;
        }
        let mut plain = [0f32; Wide::LEN];
        is_plain.store(plain.as_mut_ptr());
        x.store(bases.as_mut_ptr());
        signed.store(powers.as_mut_ptr());
        for i in (0..Wide::LEN).filter(|&i| plain[i] == 0.0) {
            powers[i] = libm::pow(bases[i].into(), exponents[i].into()) as f32;
        }
        Wide::load(powers.as_ptr())
    }
}

/// A constant pair of doubles, read from memory: see [`splat`].
macro_rules! pair {
    ($value:expr) => {{
        const BITS: u64 = f64::to_bits($value);
        const HALVES: [u32; 2] = [BITS as u32, (BITS >> 32) as u32];
        opaque(&const { u32x4(HALVES[0], HALVES[1], HALVES[0], HALVES[1]) })
    }};
}

/// Coefficients run from the constant term up.
macro_rules! series {
    ($x:ident; $last:expr) => { pair!($last) };
    ($x:ident; $first:expr, $($rest:expr),+) => {
        f64x2_add(f64x2_mul(series!($x; $($rest),+), $x), pair!($first))
    };
}

/// Adding this rounds a double to a whole number, which its low bits then hold with the bias.
const ROUNDER: f64 = 6_755_399_441_055_744.0 + 1023.0;

/// Uses several short loops, because one long dependency chain would stall the processor.
#[inline(never)]
fn positive_powers(bases: &[f32; 16], exponents: &[f32; 16], powers: &mut [f32; 16]) {
    let widened = |floats: &[f32; 16], pair: usize| {
        f64x2_promote_low_f32x4(u64x2_splat(bytemuck::cast([
            floats[2 * pair],
            floats[2 * pair + 1],
        ])))
    };
    let mut parts = [[ZERO; 2]; 8];
    for (pair, own) in parts.iter_mut().enumerate() {
        *own = decompose(widened(bases, pair));
    }
    for (pair, own) in parts.iter_mut().enumerate() {
        *own = reduce(f64x2_mul(widened(exponents, pair), log2(*own)));
    }
    for (four, own) in parts.as_chunks::<2>().0.iter().enumerate() {
        let (low, high) =
            (f32x4_demote_f64x2_zero(exp2(own[0])), f32x4_demote_f64x2_zero(exp2(own[1])));
        // SAFETY: there are four fours.
        unsafe { store(powers.as_mut_ptr().add(4 * four), i64x2_shuffle::<0, 2>(low, high)) };
    }
}

/// `n` and `s`, where `x = 2ⁿ · m`, `m` is near 1, and `ln m = 2 atanh s`.
#[inline(always)]
fn decompose(x: v128) -> [v128; 2] {
    let (one, root_half) = (pair!(1.0), pair!(FRAC_1_SQRT_2));
    let biased = u64x2_shr(i64x2_add(i64x2_sub(x, root_half), one), 52);
    let m = i64x2_add(i64x2_sub(x, i64x2_shl(biased, 52)), one);
    let n = f64x2_sub(v128_or(biased, pair!(ROUNDER - 1023.0)), pair!(ROUNDER));
    [n, f64x2_div(f64x2_sub(m, one), f64x2_add(m, one))]
}

#[inline(always)]
fn log2([n, s]: [v128; 2]) -> v128 {
    let square = f64x2_mul(s, s);
    // The even and the odd terms are summed apart, so that neither waits for the other.
    let fourth = f64x2_mul(square, square);
    let odd = f64x2_mul(series!(fourth; 1.0 / 3.0, 1.0 / 7.0, 1.0 / 11.0), square);
    let sum = f64x2_add(series!(fourth; 1.0, 1.0 / 5.0, 1.0 / 9.0), odd);
    f64x2_add(n, f64x2_mul(f64x2_mul(s, pair!(2.0 * LOG2_E)), sum))
}

/// `2ⁿ` and a small `r`, where `2ᵗ = 2ⁿ · eʳ`.
#[inline(always)]
fn reduce(t: v128) -> [v128; 2] {
    let t = f64x2_pmin(f64x2_pmax(t, pair!(-200.0)), pair!(200.0));
    let rounded = f64x2_add(t, pair!(ROUNDER));
    let r = f64x2_mul(f64x2_sub(t, f64x2_sub(rounded, pair!(ROUNDER))), pair!(LN_2));
    [i64x2_shl(rounded, 52), r]
}

#[inline(always)]
fn exp2([power, r]: [v128; 2]) -> v128 {
    let square = f64x2_mul(r, r);
    let odd = f64x2_mul(series!(square; 1.0, 1.0 / 6.0, 1.0 / 120.0, 1.0 / 5040.0), r);
    let sum = f64x2_add(series!(square; 1.0, 0.5, 1.0 / 24.0, 1.0 / 720.0, 1.0 / 40320.0), odd);
    f64x2_mul(sum, power)
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;
    use crate::cpu::testing::random;

    #[test]
    fn powers_are_within_six_tenths_of_an_ulp() {
        let mut next = random(6);
        for _ in 0..20_000 {
            let x = f32::from_bits(next() as u32 % f32::INFINITY.to_bits());
            let x =
                if next().is_multiple_of(2) { x } else { 0.5 + (next() % 4096) as f32 / 2048.0 };
            // Exponents that spread the answers over all of float32.
            let y = ((next() % 276_000) as f32 / 1000.0 - 149.0) / x.log2();
            let found = floats(pow(Wide::splat(x), Wide::splat(y)).0[0])[0];
            let exact = f64::from(x).powf(y.into());
            let gap = f64::from((exact as f32).next_up() - exact as f32);
            assert!((f64::from(found) - exact).abs() <= 0.6 * gap, "{x} ^ {y} gave {found}");
        }
    }
}
