//! The SIMD128 instructions that the kernels use, lane by lane, for native tests.

use bytemuck::{Pod, Zeroable, cast};
use std::array::from_fn;

#[allow(non_camel_case_types)]
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct v128([u32; 4]);

// SAFETY: sixteen plain bytes, without padding.
unsafe impl Zeroable for v128 {}
// SAFETY: as above.
unsafe impl Pod for v128 {}

pub const fn u32x4(a: u32, b: u32, c: u32, d: u32) -> v128 {
    v128([a, b, c, d])
}

pub const fn i32x4(a: i32, b: i32, c: i32, d: i32) -> v128 {
    u32x4(a as u32, b as u32, c as u32, d as u32)
}

pub const fn f32x4(a: f32, b: f32, c: f32, d: f32) -> v128 {
    u32x4(a.to_bits(), b.to_bits(), c.to_bits(), d.to_bits())
}

pub fn f64x2(a: f64, b: f64) -> v128 {
    cast([a, b])
}

fn lanes<T: Pod>(value: &v128) -> &[T] {
    bytemuck::cast_slice(std::slice::from_ref(value))
}

fn build<T: Pod>(lane: impl Fn(usize) -> T) -> v128 {
    let mut value = v128([0; 4]);
    let slots: &mut [T] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut value));
    slots.iter_mut().enumerate().for_each(|(i, slot)| *slot = lane(i));
    value
}

/// Lane `i` of `a` and `b` laid end to end.
fn joined<T: Pod>(a: v128, b: v128, i: usize) -> T {
    bytemuck::cast_slice(&[a, b])[i]
}

/// Each group is `|operands| lane => name: type, …;`.
macro_rules! lanewise {
    ($(|$a:ident| $lane:expr => $($name:ident: $t:ty),+;)*) => {$($(
        pub fn $name(a: v128) -> v128 {
            build(|i| { let $a = lanes::<$t>(&a)[i]; $lane })
        }
    )+)*};
    ($(|$a:ident, $b:ident| $lane:expr => $($name:ident: $t:ty),+;)*) => {$($(
        pub fn $name(a: v128, b: v128) -> v128 {
            build(|i| { let ($a, $b) = (lanes::<$t>(&a)[i], lanes::<$t>(&b)[i]); $lane })
        }
    )+)*};
}

fn mask<T: Pod>(_like: T, holds: bool) -> T {
    lanes(&v128([if holds { !0 } else { 0 }; 4]))[0]
}

lanewise! {
    |a| !a => v128_not: u32;
    |a| -a => f32x4_neg: f32, f64x2_neg: f64;
    |a| a.abs() => f32x4_abs: f32, f64x2_abs: f64;
    |a| a.sqrt() => f32x4_sqrt: f32, f64x2_sqrt: f64;
    |a| a.ceil() => f32x4_ceil: f32, f64x2_ceil: f64;
    |a| a.floor() => f32x4_floor: f32, f64x2_floor: f64;
    |a| a.trunc() => f32x4_trunc: f32, f64x2_trunc: f64;
    |a| a.round_ties_even() => f32x4_nearest: f32, f64x2_nearest: f64;
    |a| a.wrapping_neg() => i8x16_neg: i8, i16x8_neg: i16, i32x4_neg: i32, i64x2_neg: i64;
    |a| a.wrapping_abs() => i8x16_abs: i8, i16x8_abs: i16, i32x4_abs: i32, i64x2_abs: i64;
    |a| a as f32 => f32x4_convert_i32x4: i32, f32x4_convert_u32x4: u32;
    |a| a as i32 => i32x4_trunc_sat_f32x4: f32;
    |a| a as u32 => u32x4_trunc_sat_f32x4: f32;
}

lanewise! {
    |a, b| a & b => v128_and: u32;
    |a, b| a & !b => v128_andnot: u32;
    |a, b| a | b => v128_or: u32;
    |a, b| a ^ b => v128_xor: u32;
    |a, b| a + b => f32x4_add: f32, f64x2_add: f64;
    |a, b| a - b => f32x4_sub: f32, f64x2_sub: f64;
    |a, b| a * b => f32x4_mul: f32, f64x2_mul: f64;
    |a, b| a / b => f32x4_div: f32, f64x2_div: f64;
    |a, b| if b < a { b } else { a } => f32x4_pmin: f32, f64x2_pmin: f64;
    |a, b| if a < b { b } else { a } => f32x4_pmax: f32, f64x2_pmax: f64;
    |a, b| if a.is_nan() || b.is_nan() { a + b } else if a.total_cmp(&b).is_lt() { a } else { b }
        => f32x4_min: f32, f64x2_min: f64;
    |a, b| if a.is_nan() || b.is_nan() { a + b } else if a.total_cmp(&b).is_gt() { a } else { b }
        => f32x4_max: f32, f64x2_max: f64;
    |a, b| a.wrapping_add(b) => i8x16_add: i8, i16x8_add: i16, i32x4_add: i32, i64x2_add: i64;
    |a, b| a.wrapping_sub(b) => i8x16_sub: i8, i16x8_sub: i16, i32x4_sub: i32, i64x2_sub: i64;
    |a, b| a.wrapping_mul(b) => i16x8_mul: i16, i32x4_mul: i32, i64x2_mul: i64;
    |a, b| a.saturating_add(b)
        => i8x16_add_sat: i8, u8x16_add_sat: u8, i16x8_add_sat: i16, u16x8_add_sat: u16;
    |a, b| a.saturating_sub(b)
        => i8x16_sub_sat: i8, u8x16_sub_sat: u8, i16x8_sub_sat: i16, u16x8_sub_sat: u16;
    |a, b| a.min(b) => i8x16_min: i8, u8x16_min: u8, i16x8_min: i16, u16x8_min: u16,
        i32x4_min: i32, u32x4_min: u32;
    |a, b| a.max(b) => i8x16_max: i8, u8x16_max: u8, i16x8_max: i16, u16x8_max: u16,
        i32x4_max: i32, u32x4_max: u32;
    |a, b| mask(a, a == b) => i8x16_eq: i8, i16x8_eq: i16, i32x4_eq: i32, i64x2_eq: i64,
        f32x4_eq: f32, f64x2_eq: f64;
    |a, b| mask(a, a != b) => i8x16_ne: i8, i16x8_ne: i16, i32x4_ne: i32, i64x2_ne: i64,
        f32x4_ne: f32, f64x2_ne: f64;
    |a, b| mask(a, a < b) => i8x16_lt: i8, u8x16_lt: u8, i16x8_lt: i16, u16x8_lt: u16,
        i32x4_lt: i32, u32x4_lt: u32, i64x2_lt: i64, f32x4_lt: f32, f64x2_lt: f64;
    |a, b| mask(a, a <= b) => i8x16_le: i8, u8x16_le: u8, i16x8_le: i16, u16x8_le: u16,
        i32x4_le: i32, u32x4_le: u32, i64x2_le: i64, f32x4_le: f32, f64x2_le: f64;
    |a, b| mask(a, a > b) => i16x8_gt: i16, i32x4_gt: i32, u32x4_gt: u32, f32x4_gt: f32, f64x2_gt: f64;
    |a, b| mask(a, a >= b) => i32x4_ge: i32, u32x4_ge: u32, f32x4_ge: f32, f64x2_ge: f64;
}

/// Families of instructions that differ only in their lane types.
macro_rules! by_type {
    (splat $($name:ident: $t:ty),*) => {$(
        pub fn $name(value: $t) -> v128 { build(|_| value) }
    )*};
    (extract $($name:ident: $t:ty),*) => {$(
        pub fn $name<const LANE: usize>(a: v128) -> $t { lanes(&a)[LANE] }
    )*};
    (replace $($name:ident: $t:ty),*) => {$(
        pub fn $name<const LANE: usize>(a: v128, value: $t) -> v128 {
            build(|i| if i == LANE { value } else { lanes(&a)[i] })
        }
    )*};
    (shift $($name:ident: $t:ident $method:ident),*) => {$(
        pub fn $name(a: v128, count: u32) -> v128 { build(|i| lanes::<$t>(&a)[i].$method(count)) }
    )*};
    (extend $($name:ident: $from:ident $to:ident $first:literal),*) => {$(
        pub fn $name(a: v128) -> v128 { build(|i| $to::from(lanes::<$from>(&a)[$first..][i])) }
    )*};
    (pairs $($name:ident: $from:ident $to:ident),*) => {$(
        pub fn $name(a: v128) -> v128 {
            build(|i| lanes::<$from>(&a)[2 * i..][..2].iter().map(|&x| $to::from(x)).sum::<$to>())
        }
    )*};
    (narrow $($name:ident: $from:ident $to:ident),*) => {$(
        pub fn $name(a: v128, b: v128) -> v128 {
            build(|i| joined::<$from>(a, b, i).clamp($to::MIN.into(), $to::MAX.into()) as $to)
        }
    )*};
    (bitmask $($name:ident: $t:ident $bits:ident),*) => {$(
        pub fn $name(a: v128) -> $bits {
            lanes::<$t>(&a).iter().rev().fold(0, |bits, &lane| bits << 1 | $bits::from(lane < 0))
        }
    )*};
    (shuffle $($name:ident: $t:ident $($lane:ident)*),*) => {$(
        pub fn $name<$(const $lane: usize),*>(a: v128, b: v128) -> v128 {
            cast([$(joined::<$t>(a, b, $lane)),*])
        }
    )*};
}

by_type!(splat i8x16_splat: i8, u8x16_splat: u8, i16x8_splat: i16, u16x8_splat: u16,
    i32x4_splat: i32, u32x4_splat: u32, i64x2_splat: i64, u64x2_splat: u64,
    f32x4_splat: f32, f64x2_splat: f64);
by_type!(extract i32x4_extract_lane: i32, u32x4_extract_lane: u32, i64x2_extract_lane: i64,
    u64x2_extract_lane: u64, f32x4_extract_lane: f32, f64x2_extract_lane: f64);
by_type!(replace i32x4_replace_lane: i32, u32x4_replace_lane: u32, f32x4_replace_lane: f32,
    u64x2_replace_lane: u64);
by_type!(shift i16x8_shl: i16 wrapping_shl, i32x4_shl: i32 wrapping_shl, i64x2_shl: i64 wrapping_shl,
    i16x8_shr: i16 wrapping_shr, u16x8_shr: u16 wrapping_shr, i32x4_shr: i32 wrapping_shr,
    u32x4_shr: u32 wrapping_shr, i64x2_shr: i64 wrapping_shr, u64x2_shr: u64 wrapping_shr);
by_type!(shift i8x16_shl: i8 wrapping_shl, i8x16_shr: i8 wrapping_shr, u8x16_shr: u8 wrapping_shr);
by_type!(extend i16x8_extend_low_i8x16: i8 i16 0, i16x8_extend_high_i8x16: i8 i16 8,
    u16x8_extend_low_u8x16: u8 u16 0, u16x8_extend_high_u8x16: u8 u16 8,
    i32x4_extend_low_i16x8: i16 i32 0, i32x4_extend_high_i16x8: i16 i32 4,
    u32x4_extend_low_u16x8: u16 u32 0, u32x4_extend_high_u16x8: u16 u32 4,
    i64x2_extend_low_i32x4: i32 i64 0, i64x2_extend_high_i32x4: i32 i64 2,
    u64x2_extend_low_u32x4: u32 u64 0, u64x2_extend_high_u32x4: u32 u64 2,
    f64x2_promote_low_f32x4: f32 f64 0, f64x2_convert_low_i32x4: i32 f64 0);
by_type!(pairs u16x8_extadd_pairwise_u8x16: u8 u16, u32x4_extadd_pairwise_u16x8: u16 u32,
    i16x8_extadd_pairwise_i8x16: i8 i16);
by_type!(narrow i8x16_narrow_i16x8: i16 i8, u8x16_narrow_i16x8: i16 u8,
    i16x8_narrow_i32x4: i32 i16, u16x8_narrow_i32x4: i32 u16);
by_type!(bitmask i8x16_bitmask: i8 u16, i32x4_bitmask: i32 u8);
by_type!(shuffle i64x2_shuffle: u64 A B, i32x4_shuffle: u32 A B C D,
    i16x8_shuffle: u16 A B C D E F G H, i8x16_shuffle: u8 A B C D E F G H I J K L M N O P);

pub fn v128_bitselect(yes: v128, no: v128, mask: v128) -> v128 {
    v128_or(v128_and(yes, mask), v128_andnot(no, mask))
}

pub fn v128_any_true(a: v128) -> bool {
    a.0 != [0; 4]
}

pub fn i16x8_all_true(a: v128) -> bool {
    !lanes::<i16>(&a).contains(&0)
}

pub fn i32x4_all_true(a: v128) -> bool {
    !a.0.contains(&0)
}

pub fn i8x16_swizzle(a: v128, picks: v128) -> v128 {
    build(|i| lanes::<u8>(&a).get(usize::from(lanes::<u8>(&picks)[i])).copied().unwrap_or(0))
}

pub fn f32x4_demote_f64x2_zero(a: v128) -> v128 {
    build(|i| lanes::<f64>(&a).get(i).map_or(0.0, |&lane| lane as f32))
}

pub fn i32x4_dot_i16x8(a: v128, b: v128) -> v128 {
    let products: [i32; 8] =
        from_fn(|i| i32::from(lanes::<i16>(&a)[i]) * i32::from(lanes::<i16>(&b)[i]));
    build(|i| products[2 * i].wrapping_add(products[2 * i + 1]))
}

pub fn u64x2_extmul_low_u32x4(a: v128, b: v128) -> v128 {
    build(|i| u64::from(a.0[i]) * u64::from(b.0[i]))
}

pub fn u64x2_extmul_high_u32x4(a: v128, b: v128) -> v128 {
    build(|i| u64::from(a.0[2 + i]) * u64::from(b.0[2 + i]))
}
