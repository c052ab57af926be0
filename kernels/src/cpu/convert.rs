//! Converts runs of elements between dtypes, with the meaning of [`Node::Cast`].
//!
//! Common pairs of dtypes have a direct loop, which takes 16 elements at a time. Every other pair
//! goes through an intermediate dtype that does not change the result, a small chunk at a time.
//!
//! [`Node::Cast`]: crate::kernel::Node::Cast

use super::copy::{move_run, repeated};
use super::scratch::Scratch;
use super::simd::*;
use crate::dtype::DType::{self, *};
use bytemuck::{Pod, cast_slice, cast_slice_mut};

/// A Rust type that kernels compute in.
pub trait Element: Pod + Send + Sync {
    const DTYPE: DType;
}

macro_rules! elements {
    ($($t:ty: $dtype:ident),*) => {$(
        impl Element for $t {
            const DTYPE: DType = $dtype;
        }
    )*};
}

elements!(u8: U8, i8: I8, u16: U16, i16: I16, u32: U32, i32: I32, u64: U64, i64: I64, f32: F32, f64: F64);

/// Fills `target` from the elements of `source` that begin at position `start`.
#[inline(always)]
pub fn read<T: Element>(dtype: DType, source: &[u8], start: usize, target: &mut [T]) {
    let source = &source[start * dtype.size()..][..target.len() * dtype.size()];
    convert(dtype, source, T::DTYPE, cast_slice_mut(target));
}

/// Stores `source` as the elements of `target` that begin at position `start`.
#[inline(always)]
pub fn write<T: Element>(source: &[T], dtype: DType, target: &mut [u8], start: usize) {
    convert(T::DTYPE, cast_slice(source), dtype, &mut target[start * dtype.size()..]);
}

/// Converts all of `source` into the start of `target`. Complex dtypes convert only to themselves.
pub fn convert(from: DType, source: &[u8], to: DType, target: &mut [u8]) {
    let count = source.len() / from.size();
    let target = &mut target[..count * to.size()];
    // SAFETY: both slices hold `count` elements.
    unsafe { convert_raw(from, source.as_ptr(), to, target.as_mut_ptr(), count) }
}

/// # Safety
/// Both pointers must reach `count` elements. They may be equal if the dtypes are equally wide.
pub unsafe fn convert_raw(
    from: DType,
    source: *const u8,
    to: DType,
    target: *mut u8,
    count: usize,
) {
    const CHUNK: usize = 256;
    let (from_size, to_size) = (from.size(), to.size());
    // SAFETY: offsets stay below `count`, and the scratch holds a chunk, or two groups, of any dtype.
    unsafe {
        let mut scratch = Scratch::<{ CHUNK * 8 }>::new();
        let held = scratch.as_ptr();
        match route(from, to) {
            Route::Same if source == target => {}
            Route::Same => move_run(1, source, 1, target, 1, count * to_size),
            Route::Direct(run) => {
                let (whole, left) = (count - count % GROUP, count % GROUP);
                run(source, target, whole / GROUP);
                if left > 0 && whole > 0 && source != target {
                    // The last group overlaps the one before.
                    let last = count - GROUP;
                    run(source.add(last * from_size), target.add(last * to_size), 1);
                } else if left > 0 {
                    held.copy_from(source.add(whole * from_size), left * from_size);
                    run(held, held.add(GROUP * 8), 1);
                    target.add(whole * to_size).copy_from(held.add(GROUP * 8), left * to_size);
                }
            }
            indirect => {
                for start in (0..count).step_by(CHUNK) {
                    let count = CHUNK.min(count - start);
                    let source = source.add(start * from_size);
                    let middle = if let Route::Through(middle) = indirect {
                        convert_raw(from, source, middle, held, count);
                        middle
                    } else {
                        // Few enough bits are kept for bfloat16 that even a subnormal float32 holds them.
                        let dropped = if to == BF16 { 40 } else { 29 };
                        narrow_to_odd(source.cast(), dropped, held.cast(), count);
                        F32
                    };
                    convert_raw(middle, held, to, target.add(start * to_size), count);
                }
            }
        }
    }
}

/// Converts to float32 without the last `dropped` bits, and sets the last bit that is kept if any of
/// those was set.
///
/// # Safety
/// `source` reaches `count` doubles, and `target` as many floats, rounded up to a pair.
unsafe fn narrow_to_odd(source: *const f64, dropped: u32, target: *mut f32, count: usize) {
    let low = u64x2_splat((1 << dropped) - 1);
    for at in (0..count.div_ceil(2)).map(|pair| 2 * pair) {
        // SAFETY: the caller's promise.
        unsafe {
            let x = if at + 1 < count {
                load(source.add(at))
            } else {
                repeated(source.add(at).cast(), 8)
            };
            let odd = v128_andnot(v128_or(x, i64x2_add(v128_and(x, low), low)), low);
            let pair = u64x2_extract_lane::<0>(f32x4_demote_f64x2_zero(odd));
            target.add(at).cast::<u64>().write_unaligned(pair);
        }
    }
}

/// The number of elements that a direct loop takes at a time.
const GROUP: usize = 16;

enum Route {
    /// The bits do not change.
    Same,
    Direct(unsafe fn(*const u8, *mut u8, usize)),
    Through(DType),
    /// Float64 goes through float32, rounded to odd, which gives the same result as rounding once.
    Odd,
}

/// Makes a direct loop that turns `$from` vectors into `$to` vectors, `$times` for each group.
macro_rules! vectors {
    ($from:literal => $to:literal $(times $times:literal)?, $($kept:ident = $value:expr,)? |$x:pat_param| $result:expr) => {{
        unsafe fn run(mut source: *const u8, mut target: *mut u8, groups: usize) {
            $(let $kept = $value;)?
            for _ in 0..groups $(* $times)? {
                let mut loaded = [ZERO; $from];
                // SAFETY: the caller gives whole groups.
                unsafe {
                    unroll!(i in $from => { loaded[i] = load(source.add(16 * i)) });
                    let $x = loaded;
                    let result: [v128; $to] = $result;
                    unroll!(i in $to => { store(target.add(16 * i), result[i]) });
                    (source, target) = (source.add(16 * $from), target.add(16 * $to));
                }
            }
        }
        Route::Direct(run)
    }};
}

macro_rules! scalars {
    (|$x:ident: $from:ty| -> $to:ty $result:block) => {{
        unsafe fn run(source: *const u8, target: *mut u8, groups: usize) {
            for i in 0..groups * GROUP {
                // SAFETY: the caller gives whole groups.
                unsafe {
                    let $x = source.cast::<$from>().add(i).read_unaligned();
                    target.cast::<$to>().add(i).write_unaligned($result);
                }
            }
        }
        Route::Direct(run)
    }};
    ($from:ty => $to:ty) => {
        scalars!(|x: $from| -> $to { x as $to })
    };
}

fn route(from: DType, to: DType) -> Route {
    let whole = |dtype: DType| dtype.is_integer() || dtype == Bool;
    if from == to || (whole(from) && to.is_integer() && from.size() == to.size()) {
        return Route::Same;
    }
    match (from, to) {
        (F16, F32) => vectors!(2 => 4, |[a, b]| concat(widen_f16(a), widen_f16(b))),
        (F32, F16) => {
            vectors!(4 => 2, narrow = f16_narrower(), |[a, b, c, d]| [narrow(a, b), narrow(c, d)])
        }
        (BF16, F32) => scalars!(|x: u16| -> u32 { u32::from(x) << 16 }),
        (F32, BF16) => scalars!(|x: f32| -> u16 { half::bf16::from_f32(x).to_bits() }),
        (F16 | BF16, _) => Route::Through(F32),
        (F64, F16 | BF16 | U8 | I8 | U16 | I16) => Route::Odd,
        (U64, BF16) => scalars!(|x: u64| -> u16 { whole_to_bf16(x) }),
        (I64, BF16) => {
            scalars!(|x: i64| -> u16 { whole_to_bf16(x.unsigned_abs()) | u16::from(x < 0) << 15 })
        }
        (_, BF16) => Route::Through(I64),
        (_, F16) => Route::Through(F32),

        (U8 | I8, Bool) => vectors!(1 => 1, |[x]| [u8x16_min(x, splat!(bits 0x0101_0101))]),
        (F32, Bool) => vectors!(4 => 1, |[a, b, c, d]| {
            let test = |x| f32x4_ne(x, ZERO);
            [bools([test(a), test(b), test(c), test(d)])]
        }),
        (F64, Bool) => scalars!(|x: f64| -> u8 { u8::from(x != 0.0) }),
        (U32 | I32, Bool) => vectors!(4 => 1, |[a, b, c, d]| {
            // Narrowing saturates, so it makes no number zero.
            let bytes = i8x16_narrow_i16x8(i16x8_narrow_i32x4(a, b), i16x8_narrow_i32x4(c, d));
            [u8x16_min(bytes, splat!(bits 0x0101_0101))]
        }),
        (_, Bool) => Route::Through(F32),

        (F32, F64) => vectors!(1 => 2 times 4, |[x]| {
            [f64x2_promote_low_f32x4(x), f64x2_promote_low_f32x4(i32x4_shuffle::<2, 3, 2, 3>(x, x))]
        }),
        (F32, I32) => vectors!(1 => 1 times 4, |[x]| [i32x4_trunc_sat_f32x4(x)]),
        (F32, U32) => vectors!(1 => 1 times 4, |[x]| [u32x4_trunc_sat_f32x4(x)]),
        (F32, I16) => vectors!(4 => 2, |x| truncate_to_i16(x)),
        (F32, U16) => vectors!(4 => 2, |[a, b, c, d]| {
            let pair = |a, b| u16x8_narrow_i32x4(i32x4_trunc_sat_f32x4(a), i32x4_trunc_sat_f32x4(b));
            [pair(a, b), pair(c, d)]
        }),
        (F32, I8) => vectors!(4 => 1, |x| {
            let [low, high] = truncate_to_i16(x);
            [i8x16_narrow_i16x8(low, high)]
        }),
        (F32, U8) => vectors!(4 => 1, |[a, b, c, d]| {
            // This takes fewer instructions than a saturating truncation. `pmax` turns a NaN into 0.
            let (most, rounder) = (splat!(255.0), splat!(8_388_608.0));
            let byte = |x| f32x4_add(f32x4_floor(f32x4_pmin(f32x4_pmax(ZERO, x), most)), rounder);
            let pair = |a, b| i16x8_narrow_i32x4(i32x4_sub(byte(a), rounder), i32x4_sub(byte(b), rounder));
            [u8x16_narrow_i16x8(pair(a, b), pair(c, d))]
        }),
        (F32, _) => Route::Through(F64),
        (F64, F32) => vectors!(2 => 1 times 4, |[a, b]| {
            [i64x2_shuffle::<0, 2>(f32x4_demote_f64x2_zero(a), f32x4_demote_f64x2_zero(b))]
        }),
        (F64, I32) => scalars!(f64 => i32),
        (F64, U32) => scalars!(f64 => u32),
        (F64, I64) => scalars!(f64 => i64),
        (F64, _) => scalars!(f64 => u64),

        (Bool | U8, U16 | I16) => vectors!(1 => 2, |[x]| widen_u8(x)),
        (Bool | U8, U32 | I32) => vectors!(1 => 4, |[x]| widen_u8_twice(x)),
        (Bool | U8, F32) => vectors!(1 => 4, |[x]| {
            let ([a, b, c, d], float) = (widen_u8_twice(x), |x| f32x4_convert_i32x4(x));
            [float(a), float(b), float(c), float(d)]
        }),
        (I8, U16 | I16) => {
            vectors!(1 => 2, |[x]| [i16x8_extend_low_i8x16(x), i16x8_extend_high_i8x16(x)])
        }
        (I8, F32) => vectors!(1 => 4, |[x]| {
            let (low, high) = (i16x8_extend_low_i8x16(x), i16x8_extend_high_i8x16(x));
            let ([a, b, c, d], float) = (concat(widen_i16(low), widen_i16(high)), |x| f32x4_convert_i32x4(x));
            [float(a), float(b), float(c), float(d)]
        }),
        (I8, U32 | I32) => vectors!(1 => 4, |[x]| {
            concat(widen_i16(i16x8_extend_low_i8x16(x)), widen_i16(i16x8_extend_high_i8x16(x)))
        }),
        (I8, _) => Route::Through(I32),
        (U16, U32 | I32) => vectors!(2 => 4, |[a, b]| concat(widen_u16(a), widen_u16(b))),
        (I16, U32 | I32) => vectors!(2 => 4, |[a, b]| concat(widen_i16(a), widen_i16(b))),
        (U16, F32) => vectors!(2 => 4, |[a, b]| as_floats(concat(widen_u16(a), widen_u16(b)))),
        (I16, F32) => vectors!(2 => 4, |[a, b]| as_floats(concat(widen_i16(a), widen_i16(b)))),
        (U16 | I16, U8 | I8) => vectors!(2 => 1, |[a, b]| [low_bytes(a, b)]),
        (Bool | U8 | U16 | I16, _) => Route::Through(I32),

        (U32 | I32, U16 | I16) => {
            vectors!(4 => 2, |[a, b, c, d]| [low_halves(a, b), low_halves(c, d)])
        }
        (U32 | I32, U8 | I8) => vectors!(4 => 1, |[a, b, c, d]| {
            let low = splat!(bits 0xff);
            let pair = |a, b| i16x8_narrow_i32x4(v128_and(a, low), v128_and(b, low));
            [u8x16_narrow_i16x8(pair(a, b), pair(c, d))]
        }),
        (I32, F32) => vectors!(1 => 1 times 4, |[x]| [f32x4_convert_i32x4(x)]),
        (U32, F32) => vectors!(1 => 1 times 4, |[x]| [f32x4_convert_u32x4(x)]),
        (I32, U64 | I64) => vectors!(2 => 4 times 2, |[a, b]| {
            let widen = |x| [i64x2_extend_low_i32x4(x), i64x2_extend_high_i32x4(x)];
            concat(widen(a), widen(b))
        }),
        (U32, U64 | I64) => vectors!(2 => 4 times 2, |[a, b]| {
            let widen = |x| [u64x2_extend_low_u32x4(x), u64x2_extend_high_u32x4(x)];
            concat(widen(a), widen(b))
        }),
        (I32, F64) => vectors!(1 => 2 times 4, |[x]| {
            [f64x2_convert_low_i32x4(x), f64x2_convert_low_i32x4(i64x2_shuffle::<1, 1>(x, x))]
        }),
        (U32 | I32, _) => Route::Through(I64),

        (I64, F32) => scalars!(i64 => f32),
        (U64, F32) => scalars!(u64 => f32),
        (I64, F64) => scalars!(i64 => f64),
        (U64, F64) => scalars!(u64 => f64),
        (_, U32 | I32) => vectors!(2 => 1 times 4, |[a, b]| [i32x4_shuffle::<0, 2, 4, 6>(a, b)]),
        _ => Route::Through(U32),
    }
}

#[inline(always)]
fn as_floats([a, b, c, d]: [v128; 4]) -> [v128; 4] {
    [f32x4_convert_i32x4(a), f32x4_convert_i32x4(b), f32x4_convert_i32x4(c), f32x4_convert_i32x4(d)]
}

#[inline(always)]
fn concat([a, b]: [v128; 2], [c, d]: [v128; 2]) -> [v128; 4] {
    [a, b, c, d]
}

#[inline(always)]
fn widen_u8(x: v128) -> [v128; 2] {
    [u16x8_extend_low_u8x16(x), u16x8_extend_high_u8x16(x)]
}

#[inline(always)]
fn widen_u16(x: v128) -> [v128; 2] {
    [u32x4_extend_low_u16x8(x), u32x4_extend_high_u16x8(x)]
}

#[inline(always)]
fn widen_i16(x: v128) -> [v128; 2] {
    [i32x4_extend_low_i16x8(x), i32x4_extend_high_i16x8(x)]
}

#[inline(always)]
fn widen_u8_twice(x: v128) -> [v128; 4] {
    let [low, high] = widen_u8(x);
    concat(widen_u16(low), widen_u16(high))
}

#[inline(always)]
pub(super) fn low_bytes(a: v128, b: v128) -> v128 {
    let low = splat!(bits 0x00ff_00ff);
    u8x16_narrow_i16x8(v128_and(a, low), v128_and(b, low))
}

#[inline(always)]
pub(super) fn low_halves(a: v128, b: v128) -> v128 {
    let low = splat!(bits 0xffff);
    u16x8_narrow_i32x4(v128_and(a, low), v128_and(b, low))
}

/// Sixteen `bool`s from sixteen masks of 32 bits.
#[inline(always)]
pub(super) fn bools([a, b, c, d]: [v128; 4]) -> v128 {
    i8x16_abs(i8x16_narrow_i16x8(i16x8_narrow_i32x4(a, b), i16x8_narrow_i32x4(c, d)))
}

#[inline(always)]
fn truncate_to_i16([a, b, c, d]: [v128; 4]) -> [v128; 2] {
    [
        i16x8_narrow_i32x4(i32x4_trunc_sat_f32x4(a), i32x4_trunc_sat_f32x4(b)),
        i16x8_narrow_i32x4(i32x4_trunc_sat_f32x4(c), i32x4_trunc_sat_f32x4(d)),
    ]
}

fn whole_to_bf16(x: u64) -> u16 {
    // Keeps 24 bits, the last of them a sticky bit, so that the value is in effect rounded once.
    let dropped = 40u32.saturating_sub(x.leading_zeros());
    let odd = (x >> dropped | u64::from(x.trailing_zeros() < dropped)) << dropped;
    half::bf16::from_f32(odd as f32).to_bits()
}

/// Eight float16 values as float32.
#[inline(always)]
pub fn widen_f16(halves: v128) -> [v128; 2] {
    #[inline(always)]
    fn zip(low: v128, high: v128) -> [v128; 2] {
        [
            i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(low, high),
            i16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(low, high),
        ]
    }
    let magnitudes = v128_and(halves, splat!(bits 0x7fff_7fff));
    // The largest exponent becomes float32's largest, which scaling by 2⁻¹¹² leaves alone.
    let high = i16x8_add(u16x8_shr(magnitudes, 3), splat!(bits 0x7000_7000));
    let (raised, signs) =
        (zip(i16x8_shl(halves, 13), high), zip(ZERO, v128_xor(halves, magnitudes)));
    let (scale, least_normal) = (splat!(bits 15 << 23), splat!(bits 113 << 23));
    let mut floats = [ZERO; 2];
    unroll!(i in 2 => {
        // A subnormal has been given a leading bit. Only there is the second form the smaller.
        let normal = f32x4_mul(raised[i], scale);
        let subnormal = f32x4_add(f32x4_sub(normal, least_normal), normal);
        floats[i] = v128_or(f32x4_pmin(normal, subnormal), signs[i]);
    });
    floats
}

/// Eight float32 values, rounded to the nearest float16.
#[inline(always)]
pub fn narrow_f16(low: v128, high: v128) -> v128 {
    f16_narrower()(low, high)
}

/// [`narrow_f16`] with its constants loaded, for a loop to keep.
#[inline(always)]
fn f16_narrower() -> impl Fn(v128, v128) -> v128 {
    let (unsigned, cap, least_normal) =
        (splat!(bits 0x7fff_ffff), splat!(65536.0), splat!(bits 113 << 23));
    let (exponent_bits, offset) = (splat!(bits 0xff << 23), splat!(bits(13 << 23) - (113 << 10)));
    let (low_half, sign_bits, quiet_bits) =
        (splat!(bits 0xffff), splat!(bits 0x8000_8000), splat!(bits 0x0200_0200));
    #[inline(always)]
    move |low, high| {
        let mut codes = [low, high];
        unroll!(i in 2 => {
            // The magnitude is capped at 2¹⁶, which encodes as infinity. A NaN gets its quiet bit
            // below.
            let size = i32x4_min(v128_and(codes[i], unsigned), cap);
            let exponent = i32x4_max(v128_and(size, exponent_bits), least_normal);
            // Adding 2¹³ times the leading bit rounds the value to float16's last bit. The low bits
            // of that term hold float16's exponent, so those of the sum are the answer.
            let shifter = i32x4_add(i32x4_add(exponent, u32x4_shr(exponent, 13)), offset);
            codes[i] = v128_and(f32x4_add(size, shifter), low_half);
        });
        let signs = v128_and(i16x8_narrow_i32x4(low, high), sign_bits);
        let is_nan = i16x8_narrow_i32x4(f32x4_ne(low, low), f32x4_ne(high, high));
        v128_or(
            i16x8_narrow_i32x4(codes[0], codes[1]),
            v128_or(signs, v128_and(is_nan, quiet_bits)),
        )
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;
    use crate::cpu::testing::{assert_same, element, samples};
    use crate::dtype::DTypes;
    use crate::scalar::Scalar;

    #[test]
    fn every_pair_of_dtypes_agrees_with_scalar_conversion() {
        let dtypes = DTypes::COMPUTING.with(DTypes::of(&[BF16]));
        for (from, to) in dtypes.iter().flat_map(|a| dtypes.iter().map(move |b| (a, b))) {
            let count = if from.is_float() { 70_001 } else { 1001 };
            let source = samples(from, count, 1);
            let mut target = vec![0xa5; count * to.size()];
            convert(from, &source, to, &mut target);
            for i in 0..count {
                let value = element(from, &source, i);
                let expected = match value {
                    Scalar::Int(whole) if to.is_integer() => whole as u64,
                    _ => value.bits(to),
                };
                let expected = element(to, &expected.to_le_bytes(), 0);
                assert_same(element(to, &target, i), expected, (from, to, value));
            }
        }
    }
}
