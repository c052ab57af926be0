//! Elementary functions on pairs of `float64`, from their series.
//!
//! `exp`, `log` and `pow` are good to an ULP or two. The others serve `float32`, for which they are nearly
//! always correctly rounded. Each has a range of usual arguments, and `libm` takes the rest.

use crate::cpu::scratch::Scratch;
use crate::cpu::simd::*;
use crate::kernel::{Binary, Unary};
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LOG2_E, PI, SQRT_2};
use std::ops::{Add, Div, Mul, Sub};

/// Four doubles, as two vectors that go through each operation together.
#[derive(Clone, Copy)]
pub struct Doubles([v128; 2]);

macro_rules! each {
    ($function:ident($($operand:expr),* $(; $scalar:expr)?)) => {
        Doubles([$function($($operand.0[0]),* $(, $scalar)?), $function($($operand.0[1]),* $(, $scalar)?)])
    };
}

macro_rules! constant {
    ($value:expr) => {{
        const BITS: u64 = f64::to_bits($value);
        const HALVES: [u32; 2] = [BITS as u32, (BITS >> 32) as u32];
        let vector = opaque(&const { u32x4(HALVES[0], HALVES[1], HALVES[0], HALVES[1]) });
        Doubles([vector, vector])
    }};
}

/// Coefficients run from the constant term up.
macro_rules! series {
    ($x:ident; $last:expr) => { constant!($last) };
    ($x:ident; $first:expr, $($rest:expr),+) => { series!($x; $($rest),+) * $x + constant!($first) };
}

macro_rules! operators {
    ($($trait:ident $method:ident $function:ident),*) => {$(
        impl $trait for Doubles {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each!($function(self, other))
            }
        }
    )*};
}

operators!(Add add f64x2_add, Sub sub f64x2_sub, Mul mul f64x2_mul, Div div f64x2_div);

impl Doubles {
    #[inline(always)]
    fn abs(self) -> Self {
        each!(f64x2_abs(self))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        each!(f64x2_sqrt(self))
    }

    #[inline(always)]
    fn less(self, other: Self) -> Self {
        each!(f64x2_lt(self, other))
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        each!(v128_and(self, other))
    }

    #[inline(always)]
    fn select(self, yes: Self, no: Self) -> Self {
        each!(v128_bitselect(yes, no, self))
    }

    /// The leading 26 bits. The product of two such numbers is exact.
    #[inline(always)]
    fn head(self) -> Self {
        each!(v128_and(self, constant!(f64::from_bits(u64::MAX << 27))))
    }

    #[inline(always)]
    fn with_sign_of(self, other: Self) -> Self {
        constant!(-0.0).select(other, self)
    }
}

const fn inverse_factorial(n: u32) -> f64 {
    if n == 0 { 1.0 } else { inverse_factorial(n - 1) / n as f64 }
}

/// Adding 1.5 · 2⁵² rounds a double to a whole number, which its low bits then hold.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
/// Constants in two parts; the first is short, so that its multiples are exact.
const LN_2: [f64; 2] = [2_977_044_472.0 / 4_294_967_296.0, -4.200_915_072_681_084_6e-11];
const HALF_PI: [f64; 2] = [6_746_518_852.0 / 4_294_967_296.0, 6.077_100_506_506_192e-11];

/// `2ⁿ` and `n`, for the whole number `n` that is nearest to `x / ln 2`.
#[inline(always)]
fn nearest_power(x: Doubles) -> (Doubles, Doubles) {
    let rounded = x * constant!(LOG2_E) + constant!(ROUNDER + 1023.0);
    (each!(i64x2_shl(rounded; 52)), rounded - constant!(ROUNDER + 1023.0))
}

/// `exp(r) − 1 − r`, for `|r| ≤ ln 2 / 2`.
#[inline(always)]
fn exponential_tail(r: Doubles) -> Doubles {
    use inverse_factorial as f;
    // The even and the odd terms are summed apart, so that neither waits for the other.
    let square = r * r;
    let even = series!(square; f(2), f(4), f(6), f(8), f(10), f(12));
    let odd = series!(square; f(3), f(5), f(7), f(9), f(11), f(13));
    (odd * r + even) * square
}

/// `2ⁿ` and `p`, where `exp(x) = 2ⁿ · (1 + p)`.
#[inline(always)]
fn exponential(x: Doubles) -> (Doubles, Doubles) {
    let (power, n) = nearest_power(x);
    let r = x - n * constant!(LN_2[0]) - n * constant!(LN_2[1]);
    (power, exponential_tail(r) + r)
}

/// `n` and `f`, where `x = 2ⁿ · (1 + f)` and `1 + f` is within a factor of √2 of 1.
#[inline(always)]
fn decompose(x: Doubles) -> (Doubles, Doubles) {
    let root_half = constant!(SQRT_2 / 2.0);
    let exponent =
        each!(u64x2_shr(each!(i64x2_sub(each!(i64x2_add(x, constant!(1.0))), root_half)); 52));
    let n = each!(v128_or(exponent, constant!(ROUNDER))) - constant!(ROUNDER + 1023.0);
    let unscaled = each!(i64x2_sub(x, each!(i64x2_shl(exponent; 52))));
    (n, each!(i64x2_add(unscaled, constant!(1.0))) - constant!(1.0))
}

/// `2 atanh(s) / s − 2`. With `s = f / (f + 2)`, `log(1 + f)` is `2 atanh(s)`.
#[inline(always)]
fn logarithm_tail(s: Doubles) -> Doubles {
    let square = s * s;
    let fourth = square * square;
    let first = series!(fourth; 2.0 / 3.0, 2.0 / 7.0, 2.0 / 11.0, 2.0 / 15.0, 2.0 / 19.0);
    let second = series!(fourth; 2.0 / 5.0, 2.0 / 9.0, 2.0 / 13.0, 2.0 / 17.0, 2.0 / 21.0);
    (second * square + first) * square
}

#[inline(always)]
fn log(x: Doubles) -> Doubles {
    let (n, f) = decompose(x);
    let s = f / (f + constant!(2.0));
    let rest = s * (f - logarithm_tail(s)) - n * constant!(LN_2[1]);
    n * constant!(LN_2[0]) + (f - rest)
}

/// Where the arguments are usual, and `exp(y · log x)`. The logarithm and the product are each kept
/// as a head and a rest, so that little but the last sum rounds, and whole answers are exact.
#[inline(always)]
fn power(x: Doubles, y: Doubles) -> (Doubles, Doubles) {
    let (one, two, size) = (constant!(1.0), constant!(2.0), x.abs());
    let (n, f) = decompose(size);
    let (inverse, divisor) = (one / (f + two), (f + two).head());
    let s = (f * inverse).head();
    let s_rest = (f - s * divisor - s * (two - divisor + f)) * inverse;
    let tail = (s + s_rest) * logarithm_tail(s + s_rest);
    let whole = n * constant!(LN_2[0]);
    let log = (whole + (s + s) + tail).head();
    let log_rest = whole - log + (s + s) + tail + (s_rest + s_rest + n * constant!(LN_2[1]));

    let (product, product_rest) = (y.head() * log, (y - y.head()) * log + y * log_rest);
    let (scale, n) = nearest_power(product);
    let (near, rest) = (product - n * constant!(LN_2[0]), product_rest - n * constant!(LN_2[1]));
    let r = near + rest;
    let sum = one + r;
    let lost = one - sum + r + (near - r + rest) * sum;
    let magnitude = (sum + (exponential_tail(r) + lost)) * scale;

    let is_whole = |value: Doubles| each!(f64x2_eq(each!(f64x2_floor(value)), value));
    let is_normal =
        constant!(f64::MIN_POSITIVE).less(size).and(size.less(constant!(f64::INFINITY)));
    // The tail's own rounding errors grow with `y`.
    let is_precise =
        product.abs().less(constant!(660.0)).and((y * tail).abs().less(constant!(1.0 / 32.0)));
    let is_real = each!(v128_or(constant!(0.0).less(x), is_whole(y)));
    let sign = each!(v128_andnot(x, is_whole(y * constant!(0.5))));
    (is_normal.and(is_precise).and(is_real), magnitude.with_sign_of(sign))
}

/// The angle of a point that is finite and not the origin.
#[inline(always)]
fn angle(y: Doubles, x: Doubles) -> Doubles {
    let (a, b, slope) = (y.abs(), x.abs(), constant!(SQRT_2 - 1.0));
    // Turning by 45° or 90° leaves at most 22.5° for the series.
    let (is_flat, is_steep) = (a.less(b * slope), b.less(a * slope));
    let zero = Doubles([ZERO, ZERO]);
    let t = is_flat.select(a, is_steep.select(zero - b, a - b))
        / is_flat.select(b, is_steep.select(a, a + b));
    let (square, fourth) = (t * t, t * t * t * t);
    let added = series!(fourth; 1.0, 1.0 / 5.0, 1.0 / 9.0, 1.0 / 13.0, 1.0 / 17.0);
    let taken = series!(fourth; 1.0 / 3.0, 1.0 / 7.0, 1.0 / 11.0, 1.0 / 15.0, 1.0 / 19.0);
    let turned = is_flat.select(zero, is_steep.select(constant!(FRAC_PI_2), constant!(FRAC_PI_4)));
    let acute = turned + t * (added - taken * square);
    x.less(zero).select(constant!(PI) - acute, acute).with_sign_of(y)
}

#[inline(always)]
fn tangent(x: Doubles) -> Doubles {
    use inverse_factorial as f;
    let rounded = x * constant!(FRAC_2_PI) + constant!(ROUNDER);
    let n = rounded - constant!(ROUNDER);
    let r = x - n * constant!(HALF_PI[0]) - n * constant!(HALF_PI[1]);
    let square = r * r;
    let sine = series!(square; 1.0, -f(3), f(5), -f(7), f(9), -f(11)) * r;
    let cosine = series!(square; 1.0, -f(2), f(4), -f(6), f(8), -f(10));
    let is_odd = each!(i64x2_neg(each!(u64x2_shr(each!(i64x2_shl(rounded; 63)); 63))));
    is_odd.select(each!(f64x2_neg(cosine)), sine) / is_odd.select(sine, cosine)
}

/// Replaces each four of `values` by `usual` of them and of the same of `others`. Where the first
/// that it gives is not all ones, `exact` is used instead.
#[inline(always)]
fn update(
    values: &mut [f64],
    others: &[f64],
    exact: &dyn Fn(f64, f64) -> f64,
    usual: impl Fn(Doubles, Doubles) -> (Doubles, Doubles),
) {
    let mut done = 0;
    assert!(others.len() >= values.len());
    while done < values.len() {
        while done + 4 <= values.len() {
            // SAFETY: both slices have four more values.
            unsafe {
                let (at, other) = (values.as_mut_ptr().add(done), others.as_ptr().add(done));
                let four = |from: *const f64| Doubles([load(from), load(from.add(2))]);
                let (is_usual, result) = usual(four(at), four(other));
                if !i32x4_all_true(v128_and(is_usual.0[0], is_usual.0[1])) {
                    break;
                }
                store(at, result.0[0]);
                store(at.add(2), result.0[1]);
            }
            done += 4;
        }
        done = unusual(values, others, done, exact);
    }
}

/// Replaces the values by `result` of them, which takes two at a time.
#[inline(always)]
pub fn update_pairs(values: &mut [f64], result: impl Fn(v128) -> v128) {
    let (pairs, rest) = values.as_chunks_mut::<2>();
    for pair in pairs {
        // SAFETY: the array is one vector.
        unsafe { store(pair, result(load(pair))) };
    }
    if let [last] = rest {
        *last = f64x2_extract_lane::<0>(result(f64x2_splat(*last)));
    }
}

/// Computes up to four values from `first` on by `exact`, and gives the position after them.
#[inline(never)]
fn unusual(
    values: &mut [f64],
    others: &[f64],
    first: usize,
    exact: &dyn Fn(f64, f64) -> f64,
) -> usize {
    let end = values.len().min(first + 4);
    (first..end).for_each(|at| values[at] = exact(values[at], others[at]));
    end
}

/// Applies a function to each value. `exact` computes the same. With `for_float32`, the values are
/// `float32`s, and so will the results be. `spare` is as long as `values`.
pub fn unary(
    op: Unary,
    for_float32: bool,
    values: &mut [f64],
    spare: &[f64],
    exact: fn(f64) -> f64,
) {
    use Unary::*;
    let is_fast = for_float32 || matches!(op, Exp | Sigmoid | Tanh | Log);
    let (exact, one) = (&|x, _| exact(x), || constant!(1.0));
    let is_finite = |x: Doubles| x.abs().less(constant!(f64::INFINITY));
    match op {
        Exp | Sigmoid | Sinh | Cosh | Tanh if is_fast => update(
            values,
            spare,
            exact,
            #[inline(always)]
            |x, _| {
                let argument = match op {
                    Exp => x,
                    Sigmoid => each!(f64x2_neg(x.abs())),
                    Tanh => x.abs() + x.abs(),
                    _ => x.abs(),
                };
                let (power, p) = exponential(argument);
                let (grown, whole) = (power * p + (power - one()), power * p + power);
                (
                    argument.abs().less(constant!(660.0)),
                    match op {
                        Exp => whole,
                        Sigmoid => x.less(constant!(0.0)).select(whole, one()) / (whole + one()),
                        Sinh => ((grown + grown / whole) * constant!(0.5)).with_sign_of(x),
                        Tanh => (grown / (grown + constant!(2.0))).with_sign_of(x),
                        _ => (whole + one() / whole) * constant!(0.5),
                    },
                )
            },
        ),
        Log if is_fast => update(
            values,
            spare,
            exact,
            #[inline(always)]
            |x, _| (each!(v128_and(constant!(f64::MIN_POSITIVE).less(x), is_finite(x))), log(x)),
        ),
        Asinh | Acosh | Atanh if is_fast => inverse_hyperbolic(op, values, exact),
        Asin | Acos | Atan if is_fast => angles(Some(op), values, spare, exact),
        Tan if is_fast => {
            update(
                values,
                spare,
                exact,
                #[inline(always)]
                |x, _| (x.abs().less(constant!(1e5)), tangent(x)),
            );
        }
        _ => values.iter_mut().for_each(|x| *x = exact(*x, 0.0)),
    }
}

/// As [`unary`], for a function of `values` and `others`.
pub fn binary(
    op: Binary,
    for_float32: bool,
    values: &mut [f64],
    others: &[f64],
    exact: fn(f64, f64) -> f64,
) {
    match op {
        Binary::Atan2 if for_float32 => angles(None, values, others, &exact),
        Binary::Pow => update(
            values,
            others,
            &exact,
            #[inline(always)]
            |x, y| power(x, y),
        ),
        Binary::Rem | Binary::Mod if for_float32 => update(
            values,
            others,
            &exact,
            #[inline(always)]
            |a, b| {
                // While the quotient is short, it is never rounded to a whole number, and its product is exact.
                let (size, divisor, zero) = (a.abs(), b.abs(), constant!(0.0));
                let quotient = each!(f64x2_floor(size / divisor));
                let rest = (size - quotient * divisor).with_sign_of(a);
                let moved = if op == Binary::Mod {
                    (rest * b).less(zero).select(rest + b, rest)
                } else {
                    rest
                };
                let is_short = quotient.less(constant!(67_108_864.0));
                (each!(v128_and(is_short, divisor.less(constant!(f64::INFINITY)))), moved)
            },
        ),
        _ => values.iter_mut().zip(others).for_each(|(a, &b)| *a = exact(*a, b)),
    }
}

/// Each is a multiple of `log(1 + y)`. It finds the `y`s in a loop of their own, because one long
/// dependency chain would stall the processor.
fn inverse_hyperbolic(op: Unary, values: &mut [f64], exact: &dyn Fn(f64, f64) -> f64) {
    let (mut scratch, one) = (Scratch::<2048>::new(), || constant!(1.0));
    for values in values.chunks_mut(2048 / 8) {
        let ys = &mut scratch.as_slice::<f64>()[..values.len()];
        update(
            ys,
            values,
            &|_, _| f64::NAN,
            #[inline(always)]
            |_, x| {
                let (size, past) = (x.abs(), x - one());
                let y = match op {
                    Unary::Asinh => size + size * size / (one() + (one() + size * size).sqrt()),
                    Unary::Acosh => past + (past * (x + one()).abs()).sqrt(),
                    _ => (size + size) / (one() - size),
                };
                (Doubles([i32x4_splat(-1); 2]), y)
            },
        );
        update(
            values,
            ys,
            exact,
            #[inline(always)]
            |x, y| {
                let is_finite = y.less(constant!(f64::INFINITY));
                // What the sum loses matters to `float32` only where the sum is near 1.
                let sum = one() + y;
                let log = log(sum) + (y - (sum - one())).and(y.less(one()));
                let result = if op == Unary::Atanh { log * constant!(0.5) } else { log };
                (each!(v128_andnot(is_finite, y.less(constant!(0.0)))), result.with_sign_of(x))
            },
        );
    }
}

/// An inverse sine, cosine or tangent, or else the angles of the points that both lists give.
#[inline(never)]
fn angles(op: Option<Unary>, values: &mut [f64], others: &[f64], exact: &dyn Fn(f64, f64) -> f64) {
    update(
        values,
        others,
        exact,
        #[inline(always)]
        |value, other| {
            let one = constant!(1.0);
            let (y, x) = match op {
                None => (value, other),
                Some(Unary::Asin) => (value, (one - value * value).sqrt()),
                Some(Unary::Acos) => ((one - value * value).sqrt(), value),
                _ => (value, one),
            };
            let size = y.abs() + x.abs();
            (
                each!(v128_and(constant!(0.0).less(size), size.less(constant!(f64::INFINITY)))),
                angle(y, x),
            )
        },
    );
}
