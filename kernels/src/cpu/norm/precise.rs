//! Normalises one lane in float64. This serves that dtype, and float32 lanes whose squares are out
//! of float32's range.

use super::NormParams;
use crate::cpu::convert::convert;
use crate::cpu::copy::move_run;
use crate::cpu::map::doubles::{self, update_pairs};
use crate::cpu::scratch::{Scratch, ScratchBuffer};
use crate::cpu::simd::*;
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Norm, Unary};
use bytemuck::cast_slice_mut;

/// This many terms are summed before they are added to the total, which keeps the error small.
const RUN: usize = 256;

/// # Safety
/// Both pointers, which may be equal, reach `params.len` elements of `dtype` that are `stride` apart.
pub unsafe fn normalize(
    params: NormParams,
    dtype: DType,
    source: *const u8,
    target: *mut u8,
    stride: usize,
) -> Result<()> {
    let (len, width) = (params.len, dtype.size());
    // SAFETY: the caller's promise, and the buffer has room for the lane in both dtypes.
    unsafe {
        if dtype == DType::F64 && stride == 1 {
            target.copy_from(source, len * width);
            in_place(params, std::slice::from_raw_parts_mut(target.cast(), len));
            return Ok(());
        }
        let mut buffer = ScratchBuffer::of::<[f64; 2]>(len)?;
        let (doubles, stored) = buffer.split_at_mut(8 * len);
        move_run(width, source, stride as isize, stored.as_mut_ptr(), 1, len);
        convert(dtype, &stored[..len * width], DType::F64, doubles);
        in_place(params, cast_slice_mut(doubles));
        convert(DType::F64, doubles, dtype, stored);
        move_run(width, stored.as_ptr(), 1, target, stride as isize, len);
    }
    Ok(())
}

/// `term` takes two elements at a time.
#[inline(always)]
fn sum(lane: &[f64], term: impl Fn(v128) -> v128) -> f64 {
    let mut total = 0.0;
    for run in lane.chunks(RUN) {
        let ((fours, rest), mut parts) = (run.as_chunks::<4>(), [ZERO; 2]);
        for four in fours {
            // SAFETY: the array is two vectors.
            unroll!(i in 2 => { parts[i] = f64x2_add(parts[i], term(unsafe { load(four.as_ptr().add(2 * i)) })) });
        }
        let pair = f64x2_add(parts[0], parts[1]);
        let part = f64x2_extract_lane::<0>(pair) + f64x2_extract_lane::<1>(pair);
        total +=
            rest.iter().fold(part, |part, &x| part + f64x2_extract_lane::<0>(term(f64x2_splat(x))));
    }
    total
}

/// It passes over NaN, which still reaches the result through the sums.
fn greatest(lane: &[f64], least: f64, ignores_signs: bool) -> f64 {
    let ((pairs, rest), sign) =
        (lane.as_chunks::<2>(), u64x2_splat(u64::from(ignores_signs) << 63));
    let mut most = f64x2_splat(least);
    let mut take = |x| most = f64x2_pmax(most, v128_andnot(x, sign));
    // SAFETY: each array is one vector.
    pairs.iter().for_each(|pair| take(unsafe { load(pair) }));
    rest.iter().for_each(|&x| take(f64x2_splat(x)));
    f64x2_extract_lane::<0>(f64x2_pmax(most, i64x2_shuffle::<1, 0>(most, most)))
}

fn softmax(kind: Norm, lane: &mut [f64]) {
    let greatest = greatest(lane, f64::NEG_INFINITY, false);
    let greatest =
        if kind == Norm::MaskedSoftmax && greatest == f64::NEG_INFINITY { 0.0 } else { greatest };
    let (mut scratch, mut total, mut ones) = (Scratch::<{ 8 * RUN }>::new(), 0.0, -1.0);
    let (is_logarithm, one) = (kind == Norm::LogSoftmax, f64x2_splat(1.0));
    // For a logarithm, powers of 1 are counted apart, so that a total near 1 keeps its small part.
    let apart = f64x2_splat(if is_logarithm { 1.0 } else { f64::NAN });
    for run in lane.chunks_mut(RUN) {
        let spare = &mut scratch.as_slice::<f64>()[..run.len()];
        update_pairs(run, |x| f64x2_sub(x, f64x2_splat(greatest)));
        if is_logarithm {
            spare.copy_from_slice(run);
        }
        let (powers, others) = if is_logarithm { (spare, run) } else { (run, spare) };
        doubles::unary(Unary::Exp, false, powers, others, libm::exp);
        total += sum(powers, |power| v128_andnot(power, f64x2_eq(power, apart)));
        if is_logarithm {
            ones += sum(powers, |power| v128_and(one, f64x2_eq(power, one)));
        }
    }
    if is_logarithm {
        let log = f64x2_splat(libm::log1p(total + ones));
        update_pairs(lane, |x| f64x2_sub(x, log));
    } else if total != 0.0 {
        let inverse = f64x2_splat(1.0 / total);
        update_pairs(lane, |x| f64x2_mul(x, inverse));
    }
}

/// A lane's mean, once the lane is multiplied by `unit`. `rest` is the rounding error of `mean`.
struct Centre {
    unit: v128,
    mean: v128,
    rest: v128,
}

impl Centre {
    #[inline(always)]
    fn offset_of(&self, x: v128) -> v128 {
        f64x2_sub(f64x2_sub(f64x2_mul(x, self.unit), self.mean), self.rest)
    }
}

fn in_place(NormParams { kind, len, epsilon }: NormParams, lane: &mut [f64]) {
    if kind.is_softmax() {
        return softmax(kind, lane);
    }
    let (count, mut unit) = (len as f64, 1.0);
    let (centre, squares) = loop {
        let mut centre = Centre { unit: f64x2_splat(unit), mean: ZERO, rest: ZERO };
        if kind == Norm::Layer {
            centre.mean = f64x2_splat(sum(lane, |x| centre.offset_of(x)) / count);
            centre.rest = f64x2_splat(sum(lane, |x| centre.offset_of(x)) / count);
        }
        let squares = sum(lane, |x| f64x2_mul(centre.offset_of(x), centre.offset_of(x)));
        if unit != 1.0 || (1e-270..1e270).contains(&squares) {
            break (centre, squares);
        }
        // A power of two keeps the squares in range, and changes no rounding.
        unit = match greatest(lane, epsilon.sqrt(), true) {
            1e140.. => f64::from_bits((1023 - 600) << 52),
            ..1e-140 => f64::from_bits((1023 + 600) << 52),
            _ => break (centre, squares),
        };
    };
    let floor = epsilon * unit * unit;
    let size = match kind {
        Norm::Unit if squares == 0.0 => 1.0,
        Norm::L2 | Norm::Unit if squares < floor => floor.sqrt(),
        Norm::L2 | Norm::Unit => squares.sqrt(),
        // Every centred value is 0, so any positive divisor will do, and this one cannot underflow.
        _ if squares == 0.0 => epsilon.sqrt() * unit.max(1.0),
        _ => (squares / count + floor).sqrt(),
    };
    update_pairs(lane, |x| f64x2_div(centre.offset_of(x), f64x2_splat(size)));
}
