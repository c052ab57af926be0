//! Signs, shifts, powers and quotients of integers, for which SIMD128 has no instruction.

use super::loops::{self, Call, Loop, Operand};
use super::scalar;
use crate::cpu::copy::repeated;
use crate::cpu::simd::*;
use crate::dtype::DType::{self, *};
use crate::kernel::{Binary, Node};

/// Makes a loop from a function of single vectors. It is not unrolled, as those are long.
macro_rules! each_vector {
    (|$a:pat_param, $b:pat_param| $result:expr) => {
        |call: &Call| {
            let [a, b, _] = call.operands;
            let moves = |step: usize| if step == 0 { 0 } else { usize::MAX };
            let (moves_a, moves_b) = (moves(a.step), moves(b.step));
            let (out, end, mut at) = (call.out, call.count * call.to.size(), 0);
            while at < end {
                // SAFETY: see `Loop`.
                unsafe {
                    let $a = load(a.start.add(at & moves_a));
                    let $b = load(b.start.add(at & moves_b));
                    store(out.add(at), $result);
                }
                at += 16;
            }
        }
    };
}

pub fn sign(dtype: DType) -> Loop {
    // A mask is −1 where it holds.
    match dtype {
        U8 => each_vector!(|x, _| i8x16_abs(i8x16_ne(x, ZERO))),
        I8 => each_vector!(|x, _| i8x16_sub(i8x16_lt(x, ZERO), i8x16_lt(ZERO, x))),
        U16 => each_vector!(|x, _| i16x8_abs(i16x8_ne(x, ZERO))),
        I16 => each_vector!(|x, _| i16x8_sub(i16x8_lt(x, ZERO), i16x8_lt(ZERO, x))),
        U32 => each_vector!(|x, _| i32x4_abs(i32x4_ne(x, ZERO))),
        I32 => each_vector!(|x, _| i32x4_sub(i32x4_lt(x, ZERO), i32x4_lt(ZERO, x))),
        U64 => each_vector!(|x, _| u64x2_shr(i64x2_ne(x, ZERO), 63)),
        _ => each_vector!(|x, _| i64x2_sub(i64x2_lt(x, ZERO), i64x2_lt(ZERO, x))),
    }
}

/// The bits of a second operand that is a splat.
///
/// # Safety
/// See [`Loop`].
unsafe fn shared_operand(call: &Call) -> Option<u64> {
    let Operand { start, step: 0 } = call.operands[1] else { return None };
    // SAFETY: a splat is a whole step long.
    Some(unsafe { start.cast::<u64>().read_unaligned() } & all_bits(call.to))
}

fn all_bits(dtype: DType) -> u64 {
    u64::MAX >> (64 - 8 * dtype.size())
}

/// # Safety
/// See [`Loop`].
pub unsafe fn power(call: &Call) {
    // SAFETY: the caller's promise.
    unsafe {
        if shared_operand(call) != Some(2) {
            return scalar::run(call);
        }
        loops::binary(Binary::Mul, call.to)(&Call { operands: [call.operands[0]; 3], ..*call })
    }
}

/// Where all have one count, lanes of any width are shifted as 64 bits, and lose what enters them
/// from their neighbours.
///
/// # Safety
/// See [`Loop`].
pub unsafe fn shift(call: &Call) {
    let Node::Binary(op, ..) = call.node else { unreachable!() };
    let (width, ones) = (call.to.size(), all_bits(call.to));
    // SAFETY: the caller's promise.
    let Some(count) = unsafe { shared_operand(call) }.filter(|&count| count < 8 * width as u64)
    else {
        // SAFETY: as above.
        return unsafe { binary(op, call.to).unwrap_or(scalar::run)(call) };
    };
    let (left, right) = if op == Binary::ShiftLeft { (count as u32, 0) } else { (0, count as u32) };
    // SAFETY: no dtype is wider than these bytes.
    let kept = unsafe { repeated((ones << left >> right).to_le_bytes().as_ptr(), width) };
    // This picks each lane's highest byte, or zeros. A negative lane is shifted as its complement.
    let has_signs = right > 0 && call.to.is_signed_integer();
    let bytes = u32x4(0x0302_0100, 0x0706_0504, 0x0b0a_0908, 0x0f0e_0d0c);
    let highest = v128_or(bytes, u8x16_splat(if has_signs { width as u8 - 1 } else { 0x80 }));
    let (source, out, end, mut at) = (call.operands[0].start, call.out, call.count * width, 0);
    while at < end {
        // SAFETY: the caller's promise. A first operand that is a splat too has only one element.
        unroll!(i in 2 => { unsafe {
            let x = load(source.add(at + 16 * i));
            let signs = i8x16_lt(i8x16_swizzle(x, highest), ZERO);
            let moved = if right == 0 { i64x2_shl(x, left) } else { u64x2_shr(v128_xor(x, signs), right) };
            store(out.add(at + 16 * i), v128_xor(v128_and(moved, kept), signs));
        }});
        at += 32;
    }
}

/// Quotients and remainders of 32 and 64 bits. They are worked out in `float64`, which holds those of
/// 32 bits exactly. From the first number that needs more, the rest are left to [`scalar`].
///
/// # Safety
/// See [`Loop`].
pub unsafe fn divide(call: &Call) {
    let (Node::Binary(op, ..), [mut a, mut b, _]) = (call.node, call.operands) else {
        unreachable!()
    };
    let (is_long, bytes, mut out) = (call.to.size() == 8, 4 * call.to.size(), call.out);
    let steps = [a.step.min(bytes), b.step.min(bytes)];
    // A `uint32` is converted as a signed number that is 2³¹ less.
    let (flip, shift) = match call.to {
        U32 => (i32x4_splat(i32::MIN), f64x2_splat(2_147_483_648.0)),
        _ => (ZERO, ZERO),
    };
    let bias = u64x2_splat(u64::from(call.to == I64) << 30);
    for done in (0..call.count.div_ceil(4)).map(|four| 4 * four) {
        // SAFETY: the caller's promise. The scalar loop touches no more than its count.
        unsafe {
            let (mut x, mut y) = (load(a.start), load(b.start));
            if is_long {
                let (next_x, next_y) = (load(a.start.add(16)), load(b.start.add(16)));
                let biased = |low, high| v128_or(i64x2_add(low, bias), i64x2_add(high, bias));
                if v128_any_true(u64x2_shr(v128_or(biased(x, next_x), biased(y, next_y)), 31)) {
                    return scalar::run(&Call {
                        operands: [a, b, a],
                        out,
                        count: call.count - done,
                        ..*call
                    });
                }
                (x, y) = (
                    i32x4_shuffle::<0, 2, 4, 6>(x, next_x),
                    i32x4_shuffle::<0, 2, 4, 6>(y, next_y),
                );
            }
            let real = |own| f64x2_add(f64x2_convert_low_i32x4(own), shift);
            let (upper, [p, q]) = (
                |own| i32x4_shuffle::<2, 3, 2, 3>(own, own),
                [v128_xor(x, flip), v128_xor(y, flip)],
            );
            let [low, high] =
                [f64x2_div(real(p), real(q)), f64x2_div(real(upper(p)), real(upper(q)))];
            let [low, high] = match op {
                Binary::Mod => [f64x2_floor(low), f64x2_floor(high)],
                _ => [f64x2_trunc(low), f64x2_trunc(high)],
            };
            // Adding 1.5 · 2⁵² leaves a whole number in the low bits.
            let rounder = opaque(&const { u32x4(0, 0x4338_0000, 0, 0x4338_0000) });
            let mut result =
                i32x4_shuffle::<0, 2, 4, 6>(f64x2_add(low, rounder), f64x2_add(high, rounder));
            if op != Binary::Div {
                result = i32x4_sub(x, i32x4_mul(result, y));
            }
            result = v128_andnot(result, i32x4_eq(y, ZERO));
            if is_long {
                store(out.add(16), i64x2_extend_high_i32x4(result));
                result = i64x2_extend_low_i32x4(result);
            }
            store(out, result);
            (a.start, b.start, out) =
                (a.start.add(steps[0]), b.start.add(steps[1]), out.add(bytes));
        }
    }
}

/// Shifts each lane by its own count, with one fixed shift for each bit of that. `$ones` has a 1 in
/// each lane.
macro_rules! shift {
    ($shift:ident, $equal:ident, $ones:literal, $stages:literal, $fill:expr) => {
        each_vector!(|mut x, count| {
            let low_bits = splat!(bits $ones * ((1 << $stages) - 1));
            let mut bit = splat!(bits $ones);
            x = v128_bitselect(x, $fill(x), $equal(v128_and(count, low_bits), count));
            unroll!(stage in [0 1 2 3 4] $stages => {
                x = v128_bitselect($shift(x, 1 << stage), x, $equal(v128_and(count, bit), bit));
                bit = i32x4_add(bit, bit);
            });
            x
        })
    };
}

pub fn binary(op: Binary, dtype: DType) -> Option<Loop> {
    use Binary::*;
    Some(match (op, dtype) {
        (ShiftLeft, U8 | I8) => shift!(i8x16_shl, i8x16_eq, 0x0101_0101, 3, |_| ZERO),
        (ShiftLeft, U16 | I16) => shift!(i16x8_shl, i16x8_eq, 0x0001_0001, 4, |_| ZERO),
        (ShiftRight, U8) => shift!(u8x16_shr, i8x16_eq, 0x0101_0101, 3, |_| ZERO),
        (ShiftRight, I8) => shift!(i8x16_shr, i8x16_eq, 0x0101_0101, 3, |x| i8x16_lt(x, ZERO)),
        (ShiftRight, U16) => shift!(u16x8_shr, i16x8_eq, 0x0001_0001, 4, |_| ZERO),
        (ShiftLeft, U32 | I32) => shift!(i32x4_shl, i32x4_eq, 1, 5, |_| ZERO),
        (ShiftRight, U32) => shift!(u32x4_shr, i32x4_eq, 1, 5, |_| ZERO),
        (Div, U8) => each_vector!(|a, b| quotients::<8, false>(a, b)),
        (Div, I8) => each_vector!(|a, b| quotients::<8, true>(a, b)),
        (Div, U16) => each_vector!(|a, b| quotients::<16, false>(a, b)),
        (Div, I16) => each_vector!(|a, b| quotients::<16, true>(a, b)),
        (Div | Rem | Mod, U32 | I32 | U64 | I64) => divide,
        _ => return None,
    })
}

/// Divides in `float32`, which never rounds a quotient of such short integers to a whole number.
#[inline(always)]
fn quotients<const BITS: u32, const SIGNED: bool>(a: v128, b: v128) -> v128 {
    let mut quotients = ZERO;
    unroll!(part in [0 1 2 3] 32 / BITS => {
        let below = BITS * part as u32;
        let float = |lanes| {
            let raised = i32x4_shl(lanes, 32 - BITS - below);
            let own = if SIGNED { i32x4_shr(raised, 32 - BITS) } else { u32x4_shr(raised, 32 - BITS) };
            f32x4_convert_i32x4(own)
        };
        // Adding 1.5 · 2²³ leaves a whole number in the low bits.
        let whole = f32x4_add(f32x4_trunc(f32x4_div(float(a), float(b))), splat!(12_582_912.0));
        quotients = v128_or(u32x4_shr(quotients, BITS), i32x4_shl(whole, 32 - BITS));
    });
    v128_andnot(quotients, if BITS == 8 { i8x16_eq(b, ZERO) } else { i16x8_eq(b, ZERO) })
}
