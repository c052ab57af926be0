//! The operations without a loop of their own. Operands widen to 64 bits, a chunk at a time.

use super::doubles;
use super::loops::Call;
use crate::cpu::convert::convert_raw;
use crate::cpu::copy::repeat_bytes;
use crate::cpu::scratch::Scratch;
use crate::dtype::DType;
use crate::kernel::{Binary, Node, Unary};
use bytemuck::{cast_slice, cast_slice_mut};

const CHUNK: usize = 256;

/// # Safety
/// See [`Loop`](super::loops::Loop).
pub unsafe fn run(call: &Call) {
    let wide = if call.from.is_float() { DType::F64 } else { DType::I64 };
    let is_single = call.from == DType::F32;
    let mut scratch = Scratch::<{ 2 * CHUNK * 8 }>::new();
    let (a, b) = scratch.as_slice::<u64>().split_at_mut(CHUNK);
    for start in (0..call.count).step_by(CHUNK) {
        let count = CHUNK.min(call.count - start);
        let (a, b) = (&mut a[..count], &mut b[..count]);
        let widen = |operand: usize, values: &mut [u64]| {
            let operand = call.operands[operand];
            let (start, count) = if operand.step == 0 { (0, 1) } else { (start, count) };
            // SAFETY: the operand has these elements, and `values` has room for them.
            unsafe {
                let source = operand.start.add(start * call.from.size());
                convert_raw(call.from, source, wide, values.as_mut_ptr().cast(), count);
                repeat_bytes(values.as_mut_ptr().cast(), 8 * count, size_of_val(values));
            }
        };
        widen(0, a);
        match call.node {
            Node::Unary(op, _) => {
                doubles::unary(op, is_single, cast_slice_mut(a), cast_slice(b), float_unary(op));
            }
            Node::Binary(op, ..) => {
                widen(1, b);
                if wide == DType::F64 {
                    doubles::binary(
                        op,
                        is_single,
                        cast_slice_mut(a),
                        cast_slice(b),
                        float_binary(op),
                    );
                } else {
                    integer_binary(op, call.from, a, b);
                }
            }
            _ => unreachable!(),
        }
        // SAFETY: the output has room for these elements.
        unsafe {
            let out = call.out.add(start * call.to.size());
            convert_raw(wide, a.as_ptr().cast(), call.to, out, count);
        }
    }
}

fn float_unary(op: Unary) -> fn(f64) -> f64 {
    match op {
        Unary::Exp => libm::exp,
        Unary::Expm1 => libm::expm1,
        Unary::Log => libm::log,
        Unary::Log1p => libm::log1p,
        Unary::Log2 => libm::log2,
        Unary::Log10 => libm::log10,
        Unary::Erf => libm::erf,
        Unary::Gelu => gelu,
        Unary::Sigmoid => |x| {
            let small = libm::exp(-x.abs());
            (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
        },
        Unary::Sin => libm::sin,
        Unary::Cos => libm::cos,
        Unary::Tan => libm::tan,
        Unary::Asin => libm::asin,
        Unary::Acos => libm::acos,
        Unary::Atan => libm::atan,
        Unary::Sinh => libm::sinh,
        Unary::Cosh => libm::cosh,
        Unary::Tanh => libm::tanh,
        Unary::Asinh => libm::asinh,
        Unary::Acosh => |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) },
        Unary::Atanh => libm::atanh,
        _ => unreachable!(),
    }
}

fn gelu(x: f64) -> f64 {
    let x = if x < -40.0 { -40.0 } else { x };
    0.5 * x * libm::erfc(-x * std::f64::consts::FRAC_1_SQRT_2)
}

fn float_binary(op: Binary) -> fn(f64, f64) -> f64 {
    match op {
        Binary::Rem => |a, b| a % b,
        Binary::Mod => |a, b| match a % b {
            rest if rest != 0.0 && (rest < 0.0) != (b < 0.0) => rest + b,
            rest => rest,
        },
        Binary::Pow => libm::pow,
        Binary::AbsDiff => |a, b| (a - b).abs(),
        Binary::Atan2 => libm::atan2,
        _ => unreachable!(),
    }
}

/// Signed values are sign-extended. Bits beyond the dtype's are dropped afterwards.
fn integer_binary(op: Binary, dtype: DType, a: &mut [u64], b: &[u64]) {
    let bits = 8 * dtype.size() as u64;
    let signed = dtype.is_signed_integer();
    let greatest = u64::MAX >> (64 - bits + u64::from(signed));
    let clamp = |x: i64| x.max(!greatest as i64).min(greatest as i64) as u64;
    // Flipping this bit makes signed values compare as unsigned ones.
    let flip = u64::from(signed) << 63;
    macro_rules! each {
        (|$a:ident, $b:ident| $result:expr) => {
            for (slot, &$b) in a.iter_mut().zip(b) {
                let $a = *slot;
                *slot = $result;
            }
        };
    }
    match (op, signed) {
        (Binary::Div, true) => {
            each!(|a, b| if b == 0 { 0 } else { (a as i64).wrapping_div(b as i64) as u64 })
        }
        (Binary::Div, false) => each!(|a, b| a.checked_div(b).unwrap_or(0)),
        (Binary::Rem, true) => each!(|a, b| (a as i64).checked_rem(b as i64).unwrap_or(0) as u64),
        (Binary::Mod, _) => each!(|a, b| {
            let rest = (a as i64).checked_rem(b as i64).unwrap_or(0) as u64;
            if rest != 0 && (rest ^ b) & flip != 0 { rest.wrapping_add(b) } else { rest }
        }),
        (Binary::Rem, false) => each!(|a, b| a.checked_rem(b).unwrap_or(0)),
        (Binary::Pow, _) => each!(|a, b| {
            let vanishes = b & flip != 0 && (a as i64).unsigned_abs() != 1;
            if vanishes { 0 } else { wrapping_power(a, b) }
        }),
        (Binary::Max, _) => each!(|a, b| (a ^ flip).max(b ^ flip) ^ flip),
        (Binary::Min, _) => each!(|a, b| (a ^ flip).min(b ^ flip) ^ flip),
        (Binary::AbsDiff, _) => each!(|a, b| (a ^ flip).abs_diff(b ^ flip).min(greatest)),
        (Binary::AddSaturating, true) => each!(|a, b| clamp((a as i64).saturating_add(b as i64))),
        (Binary::AddSaturating, false) => each!(|a, b| a.saturating_add(b).min(greatest)),
        (Binary::SubSaturating, true) => each!(|a, b| clamp((a as i64).saturating_sub(b as i64))),
        (Binary::SubSaturating, false) => each!(|a, b| a.saturating_sub(b)),
        (Binary::MulSaturating, true) => each!(|a, b| clamp((a as i64).saturating_mul(b as i64))),
        (Binary::MulSaturating, false) => each!(|a, b| a.saturating_mul(b).min(greatest)),
        (Binary::ShiftLeft, _) => each!(|a, b| if b < bits { a << b } else { 0 }),
        (Binary::ShiftRight, true) => each!(|a, b| (a as i64 >> b.min(63)) as u64),
        (Binary::ShiftRight, false) => each!(|a, b| if b < bits { a >> b } else { 0 }),
        (Binary::Less, _) => each!(|a, b| (a ^ flip < b ^ flip).into()),
        (Binary::LessOrEqual, _) => each!(|a, b| (a ^ flip <= b ^ flip).into()),
        _ => unreachable!(),
    }
}

fn wrapping_power(mut base: u64, mut exponent: u64) -> u64 {
    let mut power = 1u64;
    while exponent != 0 {
        if exponent & 1 == 1 {
            power = power.wrapping_mul(base);
        }
        (base, exponent) = (base.wrapping_mul(base), exponent >> 1);
    }
    power
}
