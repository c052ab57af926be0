//! The SIMD loops for the operations and dtypes that SIMD128 supports. The rest go to [`scalar`].

use super::{halves, integers, power, scalar};
use crate::cpu::convert::{bools, convert_raw};
use crate::cpu::copy::repeated;
use crate::cpu::math::{self, Wide};
use crate::cpu::simd::*;
use crate::dtype::DType::{self, *};
use crate::kernel::{Binary, Node, Unary};

/// The bytes of an operand that one iteration of a loop reads.
pub const STEP: usize = 64;

#[derive(Clone, Copy)]
pub struct Operand {
    pub start: *const u8,
    /// The bytes to advance in each iteration: [`STEP`], or 0 for a splat.
    pub step: usize,
}

impl Operand {
    pub fn dense(start: *const u8) -> Self {
        Self { start, step: STEP }
    }
}

/// One node's work on one block. A selection's condition is its last operand.
pub struct Call {
    pub operands: [Operand; 3],
    pub out: *mut u8,
    pub count: usize,
    pub node: Node,
    /// The dtype of the first operand.
    pub from: DType,
    pub to: DType,
}

/// # Safety
/// `count` is not 0. The output, and each operand that is not a splat, has room for that many
/// elements, rounded up to whole steps of the narrowest dtype among them.
pub type Loop = unsafe fn(&Call);

/// Calls `body` with each step of two operands, and with where to store its `out_step` bytes.
#[inline(always)]
pub unsafe fn steps(call: &Call, out_step: usize, body: impl Fn(Wide, Wide, *mut u8)) {
    let ([mut a, mut b, _], mut out) = (call.operands, call.out);
    let end = out.wrapping_add(call.count * call.to.size());
    loop {
        // SAFETY: see `Loop`.
        unsafe {
            body(Wide::load(a.start.cast()), Wide::load(b.start.cast()), out);
            (a.start, b.start, out) = (a.start.add(a.step), b.start.add(b.step), out.add(out_step));
        }
        if out >= end {
            break;
        }
    }
}

/// A loop for a function that has a quick form for usual arguments. The steps for which that gives
/// `None` are left to the loop `general`.
#[inline(always)]
unsafe fn usual_steps(call: &Call, usual: impl Fn(Wide, Wide) -> Option<Wide>, general: Loop) {
    let ([mut a, mut b, _], mut out) = (call.operands, call.out);
    let end = out.wrapping_add(call.count * call.to.size());
    // SAFETY: see `Loop`.
    unsafe {
        loop {
            // This inner loop makes no call, which would force its vectors out of the registers.
            while let Some(result) = usual(Wide::load(a.start.cast()), Wide::load(b.start.cast())) {
                result.store(out.cast());
                (a.start, b.start, out) = (a.start.add(a.step), b.start.add(b.step), out.add(STEP));
                if out >= end {
                    return;
                }
            }
            general(&Call { operands: [a, b, a], out, count: Wide::LEN, ..*call });
            (a.start, b.start, out) = (a.start.add(a.step), b.start.add(b.step), out.add(STEP));
            if out >= end {
                return;
            }
        }
    }
}

/// A loop whose result is as wide as its operands, from a function of whole steps.
macro_rules! wide {
    (|$a:pat_param, $b:pat_param| $result:expr) => {
        // SAFETY: see `Loop`.
        |call| unsafe { steps(call, STEP, |$a, $b, out| Wide::store($result, out.cast())) }
    };
}

/// Makes a loop like `wide!`, from a function of single vectors.
macro_rules! vector {
    (|$a:pat_param, $b:pat_param| $result:expr) => {
        wide!(|a, b| four!(a, b, |$a, $b| $result))
    };
    (|$x:ident| $result:expr) => {
        vector!(|$x, _| $result)
    };
    ($function:ident) => {
        vector!(|a, b| $function(a, b))
    };
}

macro_rules! four {
    ($x:ident, $y:ident, |$a:pat_param, $b:pat_param| $result:expr) => {{
        let mut results = [ZERO; 4];
        unroll!(i in 4 => {
            let ($a, $b) = ($x.0[i], $y.0[i]);
            results[i] = $result;
        });
        Wide(results)
    }};
}

/// Makes a loop that gives `bool`s, from a function that gives masks of `$bits` bits.
macro_rules! masks {
    ($bits:tt, $function:ident) => {
        masks!($bits, |a, b| $function(a, b))
    };
    (8, |$a:pat_param, $b:pat_param| $mask:expr) => {
        vector!(|$a, $b| i8x16_abs($mask))
    };
    ($bits:literal, |$a:pat_param, $b:pat_param| $mask:expr) => {
        // SAFETY: see `Loop`.
        |call| unsafe {
            steps(call, STEP * 8 / $bits, |a, b, out| {
                let masks = four!(a, b, |$a, $b| $mask).0;
                if $bits == 32 {
                    store(out, bools(masks));
                } else if $bits == 64 {
                    let halves = |at: usize| i32x4_shuffle::<0, 2, 4, 6>(masks[at], masks[at + 1]);
                    let eight = bools([halves(0), halves(2), ZERO, ZERO]);
                    out.cast::<u64>().write_unaligned(u64x2_extract_lane::<0>(eight));
                } else {
                    store(out, i8x16_abs(i8x16_narrow_i16x8(masks[0], masks[1])));
                    store(out.add(16), i8x16_abs(i8x16_narrow_i16x8(masks[2], masks[3])));
                }
            })
        }
    };
}

pub(super) use {four, masks, vector, wide};

/// Picks the loop for a node. `dtype` is that of the node's last operand.
pub fn choose(node: Node, dtype: DType) -> Loop {
    match node {
        Node::Unary(..) | Node::Binary(..) if dtype == F16 => halves::choose(node),
        Node::Unary(op, _) => unary(op, dtype),
        Node::Binary(op, ..) if op.is_comparison() => comparison(op, dtype),
        Node::Binary(op, ..) => binary(op, dtype),
        Node::Select(..) => match dtype.size() {
            1 => select::<1>,
            2 => select::<2>,
            4 => select::<4>,
            _ => select::<8>,
        },
        _ => convert,
    }
}

unsafe fn convert(call: &Call) {
    // SAFETY: see `Loop`; a lone operand is a splat only for one element.
    unsafe { convert_raw(call.from, call.operands[0].start, call.to, call.out, call.count) }
}

fn unary(op: Unary, dtype: DType) -> Loop {
    use Unary::*;
    match (op, dtype) {
        (Not, Bool) => vector!(|x| i8x16_abs(i8x16_eq(x, ZERO))),
        (Not, _) => vector!(|x| v128_not(x)),
        (Abs, F32) => vector!(|x| f32x4_abs(x)),
        (Abs, F64) => vector!(|x| f64x2_abs(x)),
        (Abs, I8) => vector!(|x| i8x16_abs(x)),
        (Abs, I16) => vector!(|x| i16x8_abs(x)),
        (Abs, I32) => vector!(|x| i32x4_abs(x)),
        (Abs, U8 | U16 | U32 | U64) => convert,
        (Neg, I8) => vector!(|x| i8x16_neg(x)),
        (Neg, I16) => vector!(|x| i16x8_neg(x)),
        (Neg, F32) => vector!(|x| f32x4_neg(x)),
        (Neg, F64) => vector!(|x| f64x2_neg(x)),
        (Neg, I32) => vector!(|x| i32x4_neg(x)),
        (Abs, I64) => vector!(|x| i64x2_abs(x)),
        (Neg, I64) => vector!(|x| i64x2_neg(x)),
        (Ceil, F64) => vector!(|x| f64x2_ceil(x)),
        (Floor, F64) => vector!(|x| f64x2_floor(x)),
        (RoundEven, F64) => vector!(|x| f64x2_nearest(x)),
        (Sign, F32) => wide!(|x, _| {
            let one = (x & Wide::splat(-0.0)) | Wide::splat(1.0);
            Wide::splat(0.0).less(x.abs()).select(one, x)
        }),
        (Sign, F64) => vector!(|x| {
            let one = v128_bitselect(x, f64x2_splat(1.0), f64x2_splat(-0.0));
            v128_bitselect(one, x, f64x2_lt(ZERO, f64x2_abs(x)))
        }),
        (IsNan, F64) => masks!(64, |x, _| f64x2_ne(x, x)),
        (IsInfinite, F64) => masks!(64, |x, _| f64x2_eq(f64x2_abs(x), f64x2_splat(f64::INFINITY))),
        (IsNan, F32) => masks!(32, |x, _| f32x4_ne(x, x)),
        (IsInfinite, F32) => masks!(32, |x, _| f32x4_eq(f32x4_abs(x), splat!(f32::INFINITY))),
        (Ceil, F32) => vector!(|x| f32x4_ceil(x)),
        (Floor, F32) => vector!(|x| f32x4_floor(x)),
        (RoundEven, F32) => vector!(|x| f32x4_nearest(x)),
        (Sqrt, F32) => vector!(|x| f32x4_sqrt(x)),
        (Sqrt, F64) => vector!(|x| f64x2_sqrt(x)),
        (Exp, F32) => wide!(|x, _| math::exp(x)),
        (Expm1, F32) => wide!(|x, _| math::expm1(x)),
        (Log, F32) => wide!(|x, _| math::log(x)),
        (Log1p, F32) => wide!(|x, _| math::log1p(x)),
        (Log2, F32) => wide!(|x, _| math::log2(x)),
        (Log10, F32) => wide!(|x, _| math::log10(x)),
        (Erf, F32) => wide!(|x, _| math::erf(x)),
        (Gelu, F32) => gelu,
        (Sigmoid, F32) => wide!(|x, _| math::sigmoid(x)),
        (Tanh, F32) => wide!(|x, _| math::tanh(x)),
        (Sin | Cos, F32) => sine,
        (Sign, _) => integers::sign(dtype),
        _ => scalar::run,
    }
}

pub fn binary(op: Binary, dtype: DType) -> Loop {
    use Binary::*;
    match (op, dtype) {
        (And, _) => vector!(v128_and),
        (Or, _) => vector!(v128_or),
        (Xor, _) => vector!(v128_xor),
        (Add, F32) => vector!(f32x4_add),
        (Add, F64) => vector!(f64x2_add),
        (Add, U8 | I8) => vector!(i8x16_add),
        (Add, U16 | I16) => vector!(i16x8_add),
        (Add, U32 | I32) => vector!(i32x4_add),
        (Add, U64 | I64) => vector!(i64x2_add),
        (Sub, F32) => vector!(f32x4_sub),
        (Sub, F64) => vector!(f64x2_sub),
        (Sub, U8 | I8) => vector!(i8x16_sub),
        (Sub, U16 | I16) => vector!(i16x8_sub),
        (Sub, U32 | I32) => vector!(i32x4_sub),
        (Sub, U64 | I64) => vector!(i64x2_sub),
        (Mul, F32) => vector!(f32x4_mul),
        (Mul, F64) => vector!(f64x2_mul),
        (Mul, U8 | I8) => vector!(|a, b| {
            let odd = i16x8_mul(u16x8_shr(a, 8), v128_and(b, splat!(bits 0xff00_ff00)));
            v128_or(v128_and(i16x8_mul(a, b), splat!(bits 0x00ff_00ff)), odd)
        }),
        (Mul, U16 | I16) => vector!(i16x8_mul),
        (Mul, U32 | I32) => vector!(i32x4_mul),
        (Mul, U64 | I64) => vector!(i64x2_mul),
        (Length, F32) => length,
        (Div, F32) => vector!(f32x4_div),
        (Div, F64) => vector!(f64x2_div),
        (Pow, F32) => wide!(|a, b| power::pow(a, b)),
        (Max, F32) => vector!(max_or_nan),
        (Max, F64) => vector!(max_of_doubles),
        (Max, Bool | U8) => vector!(u8x16_max),
        (Max, I8) => vector!(i8x16_max),
        (Max, U16) => vector!(u16x8_max),
        (Max, I16) => vector!(i16x8_max),
        (Max, I64) => vector!(|a, b| v128_bitselect(b, a, i64x2_lt(a, b))),
        (Max, U32) => vector!(u32x4_max),
        (Max, I32) => vector!(i32x4_max),
        (Min, F32) => vector!(min_or_nan),
        (Min, F64) => vector!(min_of_doubles),
        (Min, Bool | U8) => vector!(u8x16_min),
        (Min, I8) => vector!(i8x16_min),
        (Min, U16) => vector!(u16x8_min),
        (Min, I16) => vector!(i16x8_min),
        (Min, I64) => vector!(|a, b| v128_bitselect(a, b, i64x2_lt(a, b))),
        (Min, U32) => vector!(u32x4_min),
        (Min, I32) => vector!(i32x4_min),
        (AbsDiff, F32) => vector!(|a, b| f32x4_abs(f32x4_sub(a, b))),
        (AbsDiff, U8) => vector!(|a, b| i8x16_sub(u8x16_max(a, b), u8x16_min(a, b))),
        (AbsDiff, I8) => vector!(|a, b| i8x16_sub_sat(i8x16_max(a, b), i8x16_min(a, b))),
        (AbsDiff, U16) => vector!(|a, b| i16x8_sub(u16x8_max(a, b), u16x8_min(a, b))),
        (AbsDiff, I16) => vector!(|a, b| i16x8_sub_sat(i16x8_max(a, b), i16x8_min(a, b))),
        (AbsDiff, U32) => vector!(|a, b| i32x4_sub(u32x4_max(a, b), u32x4_min(a, b))),
        (AbsDiff, I32) => vector!(|a, b| {
            u32x4_min(i32x4_sub(i32x4_max(a, b), i32x4_min(a, b)), splat!(bits 0x7fff_ffff))
        }),
        (AddSaturating, U8) => vector!(u8x16_add_sat),
        (AddSaturating, I8) => vector!(i8x16_add_sat),
        (AddSaturating, U16) => vector!(u16x8_add_sat),
        (AddSaturating, I16) => vector!(i16x8_add_sat),
        (SubSaturating, U8) => vector!(u8x16_sub_sat),
        (SubSaturating, I8) => vector!(i8x16_sub_sat),
        (SubSaturating, U16) => vector!(u16x8_sub_sat),
        (SubSaturating, I16) => vector!(i16x8_sub_sat),
        (ShiftLeft | ShiftRight, _) => integers::shift,
        (Pow, _) if dtype.is_integer() => integers::power,
        _ => integers::binary(op, dtype).unwrap_or(scalar::run),
    }
}

fn comparison(op: Binary, dtype: DType) -> Loop {
    use Binary::*;
    match (op, dtype) {
        (Equal, F64) => masks!(64, f64x2_eq),
        (Equal, U64 | I64) => masks!(64, i64x2_eq),
        (Equal, F32) => masks!(32, f32x4_eq),
        (Equal, Bool | U8 | I8) => masks!(8, i8x16_eq),
        (Equal, U16 | I16) => masks!(16, i16x8_eq),
        (Equal, U32 | I32) => masks!(32, i32x4_eq),
        (NotEqual, F64) => masks!(64, f64x2_ne),
        (NotEqual, U64 | I64) => masks!(64, i64x2_ne),
        (NotEqual, F32) => masks!(32, f32x4_ne),
        (NotEqual, Bool | U8 | I8) => masks!(8, i8x16_ne),
        (NotEqual, U16 | I16) => masks!(16, i16x8_ne),
        (NotEqual, U32 | I32) => masks!(32, i32x4_ne),
        (Less, F64) => masks!(64, f64x2_lt),
        (Less, I64) => masks!(64, i64x2_lt),
        (Less, F32) => masks!(32, f32x4_lt),
        (Less, Bool | U8) => masks!(8, u8x16_lt),
        (Less, I8) => masks!(8, i8x16_lt),
        (Less, I16) => masks!(16, i16x8_lt),
        (Less, U32) => masks!(32, u32x4_lt),
        (Less, I32) => masks!(32, i32x4_lt),
        (LessOrEqual, F64) => masks!(64, f64x2_le),
        (LessOrEqual, I64) => masks!(64, i64x2_le),
        (LessOrEqual, F32) => masks!(32, f32x4_le),
        (LessOrEqual, Bool | U8) => masks!(8, u8x16_le),
        (LessOrEqual, I8) => masks!(8, i8x16_le),
        (LessOrEqual, I16) => masks!(16, i16x8_le),
        (LessOrEqual, U32) => masks!(32, u32x4_le),
        (LessOrEqual, I32) => masks!(32, i32x4_le),
        _ => scalar::run,
    }
}

unsafe fn gelu(call: &Call) {
    #[inline(never)]
    unsafe fn general(call: &Call) {
        // SAFETY: see `Loop`.
        unsafe { steps(call, STEP, |x, _, out| math::gelu(x).store(out.cast())) }
    }
    // SAFETY: see `Loop`.
    unsafe { usual_steps(call, |x, _| math::usual_gelu(x), general) }
}

unsafe fn length(call: &Call) {
    #[inline(never)]
    unsafe fn general(call: &Call) {
        // SAFETY: see `Loop`.
        unsafe { steps(call, STEP, |a, b, out| math::length(a, b).store(out.cast())) }
    }
    // SAFETY: see `Loop`.
    unsafe { usual_steps(call, math::usual_length, general) }
}

unsafe fn sine(call: &Call) {
    let cosine = matches!(call.node, Node::Unary(Unary::Cos, _));
    let exact = if cosine { libm::cos } else { libm::sin };
    let turn = Wide::splat(if cosine { 0.5 } else { 0.0 });
    // SAFETY: see `Loop`.
    unsafe {
        steps(call, STEP, |x, _, out| {
            math::sine(x, turn).store(out.cast());
            if Wide::splat(math::SINE_LIMIT).less(x.abs()).any() {
                let mut angles = [0f32; Wide::LEN];
                x.store(angles.as_mut_ptr());
                for (i, &angle) in angles.iter().enumerate() {
                    if angle.abs() > math::SINE_LIMIT {
                        out.cast::<f32>().add(i).write_unaligned(exact(angle.into()) as f32);
                    }
                }
            }
        })
    }
}

unsafe fn select<const WIDTH: usize>(call: &Call) {
    let ([mut yes, mut no, mut condition], mut out) = (call.operands, call.out);
    // For each byte of a vector, this gives the index of the element that it belongs to.
    let bytes = u32x4(0x0302_0100, 0x0706_0504, 0x0b0a_0908, 0x0f0e_0d0c);
    let first = v128_and(u16x8_shr(bytes, WIDTH.ilog2()), u8x16_splat(0x0f >> WIDTH.ilog2()));
    let (condition_step, end) = (condition.step / WIDTH, out.wrapping_add(call.count * WIDTH));
    while out < end {
        // SAFETY: see `Loop`.
        unsafe {
            unroll!(i in 4 => {
                let flags = condition.start.add(16 / WIDTH * i);
                let unset = match WIDTH {
                    1 => i8x16_eq(load(flags), ZERO),
                    2 => i16x8_eq(u16x8_extend_low_u8x16(repeated(flags, 8)), ZERO),
                    _ => i8x16_eq(i8x16_swizzle(repeated(flags, 16 / WIDTH), first), ZERO),
                };
                let (yes, no) = (load(yes.start.add(16 * i)), load(no.start.add(16 * i)));
                store(out.add(16 * i), v128_bitselect(no, yes, unset));
            });
            (yes.start, no.start) = (yes.start.add(yes.step), no.start.add(no.step));
            (condition.start, out) = (condition.start.add(condition_step), out.add(STEP));
        }
    }
}
