//! SIMD128 under the names of `core::arch::wasm32`, with a few helpers. Other targets get a
//! portable implementation of the same names, so that the kernels can be tested natively.

#[cfg(target_arch = "wasm32")]
pub use core::arch::wasm32::*;
#[cfg(not(target_arch = "wasm32"))]
mod portable;
#[cfg(not(target_arch = "wasm32"))]
pub use portable::*;

#[cfg(target_feature = "relaxed-simd")]
mod pseudo;
#[cfg(target_feature = "relaxed-simd")]
pub use pseudo::{f32x4_pmax, f32x4_pmin, f64x2_pmax, f64x2_pmin};

/// `unroll!(i in N => { … })` repeats the block for each `i` below `N`, a constant of at most 16.
/// The crate is optimised for size, so the compiler unrolls nothing by itself.
#[macro_export]
macro_rules! unroll {
    ($i:ident in [$($value:literal)*] $count:expr => $body:block) => {{
        const { assert!($count <= 16) };
        $(if const { ($count as usize).saturating_sub($value) != 0 } {
            // Hides the index from lints that would flag it in repeats that never run.
            let $i: usize = $crate::cpu::simd::index($value);
            $body
        })*
    }};
    ($i:ident in 2 => $body:block) => { $crate::unroll!($i in [0 1] 2 => $body) };
    ($i:ident in 4 => $body:block) => { $crate::unroll!($i in [0 1 2 3] 4 => $body) };
    ($i:ident in 8 => $body:block) => { $crate::unroll!($i in [0 1 2 3 4 5 6 7] 8 => $body) };
    ($i:ident in $count:expr => $body:block) => {
        $crate::unroll!($i in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] $count => $body)
    };
}
pub use unroll;

#[doc(hidden)]
#[inline(always)]
pub const fn index(value: usize) -> usize {
    value
}

pub const ZERO: v128 = u32x4(0, 0, 0, 0);

/// `a · b + c` on four floats: rounded once or twice, as the build's instructions allow.
#[inline(always)]
pub fn madd(a: v128, b: v128, c: v128) -> v128 {
    #[cfg(target_feature = "relaxed-simd")]
    return f32x4_relaxed_madd(a, b, c);
    #[cfg(not(target_feature = "relaxed-simd"))]
    f32x4_add(f32x4_mul(a, b), c)
}

/// # Safety
/// 16 bytes at `from` must be readable. They need no alignment.
#[inline(always)]
pub unsafe fn load<T>(from: *const T) -> v128 {
    // SAFETY: the caller's promise.
    unsafe { from.cast::<v128>().read_unaligned() }
}

/// # Safety
/// 16 bytes at `to` must be writable. They need no alignment.
#[inline(always)]
pub unsafe fn store<T>(to: *mut T, value: v128) {
    // SAFETY: the caller's promise.
    unsafe { to.cast::<v128>().write_unaligned(value) }
}

/// Stores the first lane, of 4 or 8 bytes.
///
/// # Safety
/// That many bytes at `to` must be writable.
#[inline(always)]
pub unsafe fn store_first<const WIDTH: usize>(to: *mut u8, value: v128) {
    // SAFETY: the caller's promise.
    unsafe {
        match WIDTH {
            4 => to.cast::<u32>().write_unaligned(u32x4_extract_lane::<0>(value)),
            _ => to.cast::<u64>().write_unaligned(u64x2_extract_lane::<0>(value)),
        }
    }
}

/// # Safety
/// `from` must be readable.
#[inline(always)]
pub unsafe fn load_splat(from: *const f32) -> v128 {
    // SAFETY: the caller's promise.
    f32x4_splat(unsafe { from.read() })
}

/// Up to four floats from the start of `from`; lanes that it lacks are `fill`.
#[inline(always)]
pub fn load_partial(from: &[f32], fill: f32) -> v128 {
    match *from {
        [a, b, c, d, ..] => f32x4(a, b, c, d),
        [a, b, c] => f32x4(a, b, c, fill),
        [a, b] => f32x4(a, b, fill, fill),
        [a] => f32x4(a, fill, fill, fill),
        [] => f32x4_splat(fill),
    }
}

/// Stores as many of the four floats as fit in `to`.
#[inline(always)]
pub fn store_partial(to: &mut [f32], value: v128) {
    let lanes = floats(value);
    unroll!(i in 4 => {
        if let Some(slot) = to.get_mut(i) {
            *slot = lanes[i];
        }
    });
}

#[inline(always)]
pub fn floats(value: v128) -> [f32; 4] {
    [
        f32x4_extract_lane::<0>(value),
        f32x4_extract_lane::<1>(value),
        f32x4_extract_lane::<2>(value),
        f32x4_extract_lane::<3>(value),
    ]
}

/// Joins the four 32-bit lanes pairwise, leaving the answer in all of them.
#[inline(always)]
pub fn across(value: v128, join: impl Fn(v128, v128) -> v128) -> v128 {
    let pairs = join(value, i32x4_shuffle::<2, 3, 0, 1>(value, value));
    join(pairs, i32x4_shuffle::<1, 0, 3, 2>(pairs, pairs))
}

#[inline(always)]
pub fn horizontal_sum(value: v128) -> f32 {
    f32x4_extract_lane::<0>(across(value, |a, b| f32x4_add(a, b)))
}

/// Swaps the rows and columns of 4 × 4 lanes of 32 bits.
#[inline(always)]
pub fn transpose4([a, b, c, d]: [v128; 4]) -> [v128; 4] {
    let (ab_low, ab_high) = (i32x4_shuffle::<0, 4, 1, 5>(a, b), i32x4_shuffle::<2, 6, 3, 7>(a, b));
    let (cd_low, cd_high) = (i32x4_shuffle::<0, 4, 1, 5>(c, d), i32x4_shuffle::<2, 6, 3, 7>(c, d));
    [
        i64x2_shuffle::<0, 2>(ab_low, cd_low),
        i64x2_shuffle::<1, 3>(ab_low, cd_low),
        i64x2_shuffle::<0, 2>(ab_high, cd_high),
        i64x2_shuffle::<1, 3>(ab_high, cd_high),
    ]
}

/// A constant vector of four equal floats, or of `bits`, read from memory. V8 would rebuild an
/// immediate vector from scalars in every iteration of a loop.
#[macro_export]
macro_rules! splat {
    (bits $bits:expr) => {{
        let constant: &'static v128 = &const { u32x4($bits, $bits, $bits, $bits) };
        $crate::cpu::simd::opaque(constant)
    }};
    ($value:expr) => { $crate::splat!(bits f32::to_bits($value)) };
}
pub use splat;

#[doc(hidden)]
#[inline(always)]
pub fn opaque(constant: &v128) -> v128 {
    // SAFETY: a reference is readable.
    unsafe { std::ptr::read_volatile(constant) }
}

/// The greater of two floats, or NaN: half the instructions of `f32x4_max` on x86.
#[inline(always)]
pub fn max_or_nan(a: v128, b: v128) -> v128 {
    v128_or(f32x4_pmax(a, b), f32x4_ne(b, b))
}

#[inline(always)]
pub fn min_or_nan(a: v128, b: v128) -> v128 {
    v128_or(f32x4_pmin(a, b), f32x4_pmin(b, a))
}

/// As `f64x2_max`, but any NaN may stand for another, which saves instructions on x86. The two
/// maxima differ only for a NaN, and for zeros of both signs, whose difference is then +0.
#[inline(always)]
pub fn max_of_doubles(a: v128, b: v128) -> v128 {
    let (first, second) = (f64x2_pmax(a, b), f64x2_pmax(b, a));
    f64x2_sub(v128_or(first, second), v128_xor(first, second))
}

#[inline(always)]
pub fn min_of_doubles(a: v128, b: v128) -> v128 {
    v128_or(f64x2_pmin(a, b), f64x2_pmin(b, a))
}
