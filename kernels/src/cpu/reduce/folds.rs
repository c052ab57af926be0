//! The inner loops of reductions, for each operation and working dtype.

use crate::cpu::copy::repeated;
use crate::cpu::simd::*;
use crate::dtype::DType::{self, *};
use crate::kernel::Lanes;
use crate::kernel::Reduction::{self, *};

/// `count` rows of `bytes` each, `stride` bytes apart.
#[derive(Clone, Copy)]
pub struct Rows {
    pub start: *const u8,
    pub count: usize,
    pub bytes: usize,
    pub stride: usize,
}

/// The loops of one reduction.
///
/// # Safety
/// The rows are readable, and the target has room for the results.
#[derive(Clone, Copy)]
pub struct ReduceLoops {
    pub identity: v128,
    /// Reduces each row to one result.
    pub reduce_rows: unsafe fn(Rows, v128, *mut u8),
    /// Combines every row, element by element, into the row at the target.
    pub reduce_columns: unsafe fn(Rows, *mut u8),
}

/// `$lift` prepares each element, and leaves the identity as it is; `$join` combines two.
macro_rules! fold {
    ($t:ty, $identity:expr, |$x:ident| $lift:expr, |$a:ident, $b:ident| $join:expr) => {{
        struct This;
        impl Operation for This {
            const WIDTH: usize = size_of::<$t>();
            #[inline(always)]
            fn lift($x: v128) -> v128 {
                $lift
            }
            #[inline(always)]
            fn join($a: v128, $b: v128) -> v128 {
                $join
            }
        }
        let identity: $t = $identity;
        // SAFETY: `identity` is `WIDTH` bytes wide.
        let identity = unsafe { repeated((&raw const identity).cast(), This::WIDTH) };
        ReduceLoops { identity, reduce_rows: reduce_rows::<This>, reduce_columns: reduce_columns::<This> }
    }};
    ($t:ty, $identity:expr, |$x:ident| $lift:expr, $join:ident) => {
        fold!($t, $identity, |$x| $lift, |a, b| $join(a, b))
    };
    ($t:ty, $identity:expr, $($join:tt)+) => { fold!($t, $identity, |x| x, $($join)+) };
}

/// A product of this many float32s that is redone in float64 stays in range until its last factor.
const FEW_FACTORS: usize = 7;

/// The dtype to accumulate in. Float products use 64 bits unless they have only a few factors,
/// because no order of multiplying makes their rounding errors smaller.
pub fn working_dtype(reduction: Reduction, input: DType, lanes: Lanes) -> DType {
    match (reduction, reduction.result(input)) {
        // Bytes stay bytes where they fill vectors.
        (Max | Min, U8 | I8 | Bool) if lanes.len >= 64 || !(2..16).contains(&lanes.inner) => input,
        (Product, F32) if lanes.len > FEW_FACTORS => F64,
        (Max | Min | ArgMax | ArgMin, _) => input.summed(),
        (_, work) => work,
    }
}

/// `work` is the reduction's [`working_dtype`].
pub fn choose(reduction: Reduction, work: DType) -> ReduceLoops {
    #[inline(always)]
    fn less_unsigned(a: v128, b: v128) -> v128 {
        let flip = i64x2_splat(i64::MIN);
        i64x2_lt(v128_xor(a, flip), v128_xor(b, flip))
    }
    /// A subnormal product has lost bits. It is flushed to 0, so that the lane is recomputed.
    #[inline(always)]
    fn normal_product(a: v128, b: v128) -> v128 {
        let product = f64x2_mul(a, b);
        v128_andnot(product, f64x2_lt(f64x2_abs(product), f64x2_splat(f64::MIN_POSITIVE)))
    }
    #[inline(always)]
    fn normal_product_f32(a: v128, b: v128) -> v128 {
        let product = f32x4_mul(a, b);
        v128_andnot(product, f32x4_lt(f32x4_abs(product), f32x4_splat(f32::MIN_POSITIVE)))
    }
    match (reduction.operation(), work) {
        (Sum, F32) => fold!(f32, 0.0, f32x4_add),
        (Sum, F64) => fold!(f64, 0.0, f64x2_add),
        (Sum, I32 | U32) | (SumAbs, U32) => fold!(i32, 0, i32x4_add),
        (Sum, _) | (SumAbs, U64) => fold!(i64, 0, i64x2_add),
        (SumAbs, F32) => fold!(f32, 0.0, |x| f32x4_abs(x), f32x4_add),
        (SumAbs, F64) => fold!(f64, 0.0, |x| f64x2_abs(x), f64x2_add),
        (SumAbs, I32) => fold!(i32, 0, |x| i32x4_abs(x), i32x4_add),
        (SumAbs, _) => fold!(i64, 0, |x| i64x2_abs(x), i64x2_add),
        (SumSquare, F32) => fold!(f32, 0.0, |x| f32x4_mul(x, x), f32x4_add),
        (SumSquare, F64) => fold!(f64, 0.0, |x| f64x2_mul(x, x), f64x2_add),
        (SumSquare, I32 | U32) => fold!(i32, 0, |x| i32x4_mul(x, x), i32x4_add),
        (SumSquare, _) => fold!(i64, 0, |x| i64x2_mul(x, x), i64x2_add),
        (Product, F32) => fold!(f32, 1.0, normal_product_f32),
        (Product, F64) => fold!(f64, 1.0, normal_product),
        (Product, I32 | U32) => fold!(i32, 1, i32x4_mul),
        (Product, _) => fold!(i64, 1, i64x2_mul),
        (Max, U8 | Bool) => fold!(u8, 0, u8x16_max),
        (Max, I8) => fold!(i8, i8::MIN, i8x16_max),
        (Min, U8 | Bool) => fold!(u8, u8::MAX, u8x16_min),
        (Min, I8) => fold!(i8, i8::MAX, i8x16_min),
        (Max | ArgMax, F32) => fold!(f32, f32::NEG_INFINITY, max_or_nan),
        (Max | ArgMax, F64) => fold!(f64, f64::NEG_INFINITY, max_of_doubles),
        (Max | ArgMax, I32) => fold!(i32, i32::MIN, i32x4_max),
        (Max | ArgMax, U32) => fold!(u32, 0, u32x4_max),
        (Max | ArgMax, I64) => {
            fold!(i64, i64::MIN, |x| x, |a, b| v128_bitselect(b, a, i64x2_lt(a, b)))
        }
        (Max | ArgMax, _) => fold!(u64, 0, |x| x, |a, b| v128_bitselect(b, a, less_unsigned(a, b))),
        (_, F32) => fold!(f32, f32::INFINITY, min_or_nan),
        (_, F64) => fold!(f64, f64::INFINITY, min_of_doubles),
        (_, I32) => fold!(i32, i32::MAX, i32x4_min),
        (_, U32) => fold!(u32, u32::MAX, u32x4_min),
        (_, I64) => fold!(i64, i64::MAX, |x| x, |a, b| v128_bitselect(a, b, i64x2_lt(a, b))),
        _ => fold!(u64, u64::MAX, |x| x, |a, b| v128_bitselect(a, b, less_unsigned(a, b))),
    }
}

/// Sums `x >> 31` of 64-bit integers, which cannot wrap.
pub fn upper_bits(work: DType) -> ReduceLoops {
    match work {
        I64 => fold!(i64, 0, |x| i64x2_shr(x, 31), i64x2_add),
        _ => fold!(i64, 0, |x| u64x2_shr(x, 31), i64x2_add),
    }
}

trait Operation {
    /// Only extremes have a width of 1, so an element may then be taken twice.
    const WIDTH: usize;
    fn lift(x: v128) -> v128;
    fn join(a: v128, b: v128) -> v128;

    /// Combines four vectors that are `stride` bytes apart into one.
    #[inline(always)]
    unsafe fn four(start: *const u8, stride: usize) -> v128 {
        let mut x = [ZERO; 4];
        // SAFETY: the caller promises that all four are readable.
        unroll!(i in 4 => { x[i] = Self::lift(unsafe { load(start.add(i * stride)) }) });
        Self::join(Self::join(x[0], x[1]), Self::join(x[2], x[3]))
    }
}

unsafe fn reduce_rows<O: Operation>(rows: Rows, identity: v128, target: *mut u8) {
    if O::WIDTH == 8 && rows.bytes < 128 {
        // SAFETY: see `ReduceLoops`.
        return unsafe { reduce_pairs_of_rows::<O>(rows, identity, target) };
    }
    let first_lane = u32x4(!0, if O::WIDTH == 8 { !0 } else { 0 }, 0, 0);
    for row in 0..rows.count {
        // SAFETY: see `ReduceLoops`.
        unsafe {
            let (start, mut at) = (rows.start.add(row * rows.stride), 0);
            let (mut even, mut odd) = (identity, identity);
            while at + 128 <= rows.bytes {
                even = O::join(even, O::four(start.add(at), 16));
                odd = O::join(odd, O::four(start.add(at + 64), 16));
                at += 128;
            }
            while at + 16 <= rows.bytes {
                even = O::join(even, O::lift(load(start.add(at))));
                at += 16;
            }
            if O::WIDTH == 1 && rows.bytes >= 16 {
                (odd, at) = (O::join(odd, load(start.add(rows.bytes - 16))), rows.bytes);
            }
            while at < rows.bytes {
                let element = O::lift(repeated(start.add(at), O::WIDTH));
                odd = O::join(odd, v128_bitselect(element, identity, first_lane));
                at += O::WIDTH;
            }
            let all = O::join(even, odd);
            let pairs = O::join(all, i64x2_shuffle::<1, 0>(all, all));
            if O::WIDTH == 8 {
                target.cast::<u64>().add(row).write(u64x2_extract_lane::<0>(pairs));
            } else {
                let one = O::join(pairs, i32x4_shuffle::<1, 0, 3, 2>(pairs, pairs));
                if O::WIDTH == 4 {
                    target.cast::<u32>().add(row).write(u32x4_extract_lane::<0>(one));
                } else {
                    let halves = O::join(one, u32x4_shr(one, 16));
                    let byte = O::join(halves, u32x4_shr(halves, 8));
                    target.add(row).write(u32x4_extract_lane::<0>(byte) as u8);
                }
            }
        }
    }
}

/// Two short rows of 64-bit elements share a loop, and the vector that ends with their results.
#[inline(always)]
unsafe fn reduce_pairs_of_rows<O: Operation>(rows: Rows, identity: v128, target: *mut u8) {
    for row in (0..rows.count.div_ceil(2)).map(|pair| 2 * pair) {
        // SAFETY: see `ReduceLoops`. An odd row is its own partner.
        unsafe {
            let (next, mut at) = (usize::from(row + 1 < rows.count), 0);
            let first = rows.start.add(row * rows.stride);
            let (second, mut a, mut b) = (first.add(next * rows.stride), identity, identity);
            while at + 16 <= rows.bytes {
                (a, b) = (
                    O::join(a, O::lift(load(first.add(at)))),
                    O::join(b, O::lift(load(second.add(at)))),
                );
                at += 16;
            }
            let mut both = O::join(i64x2_shuffle::<0, 2>(a, b), i64x2_shuffle::<1, 3>(a, b));
            if at < rows.bytes {
                let last =
                    i64x2_shuffle::<0, 2>(repeated(first.add(at), 8), repeated(second.add(at), 8));
                both = O::join(both, O::lift(last));
            }
            let results = target.cast::<u64>().add(row);
            results.write(u64x2_extract_lane::<0>(both));
            results.add(next).write(u64x2_extract_lane::<1>(both));
        }
    }
}

unsafe fn reduce_columns<O: Operation>(rows: Rows, target: *mut u8) {
    let whole = rows.bytes & !15;
    let mut row = 0;
    // SAFETY: see `ReduceLoops`.
    unsafe {
        let join_at = |at: usize, x| store(target.add(at), O::join(load(target.add(at)), x));
        while row < rows.count {
            let (start, mut at) = (rows.start.add(row * rows.stride), 0);
            let four_rows = row + 4 <= rows.count;
            while four_rows && at < whole {
                join_at(at, O::four(start.add(at), rows.stride));
                at += 16;
            }
            while at < whole {
                join_at(at, O::lift(load(start.add(at))));
                at += 16;
            }
            row += if four_rows { 4 } else { 1 };
        }
        if O::WIDTH == 1 && 0 < whole && whole < rows.bytes {
            let last = rows.bytes - 16;
            return reduce_columns::<O>(
                Rows { start: rows.start.add(last), bytes: 16, ..rows },
                target.add(last),
            );
        }
        let mut at = whole;
        while at < rows.bytes {
            let mut joined = repeated(target.add(at), O::WIDTH);
            for row in 0..rows.count {
                let element = repeated(rows.start.add(row * rows.stride + at), O::WIDTH);
                joined = O::join(joined, O::lift(element));
            }
            target.add(at).copy_from_nonoverlapping((&raw const joined).cast(), O::WIDTH);
            at += O::WIDTH;
        }
    }
}
