//! Normalises 16 neighbouring float64 lanes at once, a row at a time.

use super::NormParams;
use crate::cpu::map::doubles;
use crate::cpu::math::Wide;
use crate::cpu::simd::*;
use crate::kernel::{Norm, Unary};
use std::ops::Range;

/// This many rows are summed before they are added to the total, which keeps the error small.
const RUN: usize = 256;
const PAIRS: usize = Wide::LEN / 2;

/// One number for each lane.
type Row = [v128; PAIRS];

/// `len` rows that are `stride` doubles apart.
struct Columns {
    start: *mut f64,
    len: usize,
    stride: usize,
}

/// Returns `false`, having written nothing, if a lane's squares need scaling.
///
/// # Safety
/// `lanes` reaches `params.len` rows of 16 doubles, `stride` apart.
pub unsafe fn normalize(params: NormParams, lanes: *mut f64, stride: usize) -> bool {
    let columns = Columns { start: lanes, len: params.len, stride };
    if params.kind.is_softmax() {
        columns.softmax(params.kind);
        return true;
    }
    let (count, epsilon) = (f64x2_splat(params.len as f64), f64x2_splat(params.epsilon));
    // The second mean is the rounding error of the first.
    let mut means = [[ZERO; PAIRS]; 2];
    let centred =
        |x, pair: usize, means: &[Row; 2]| f64x2_sub(f64x2_sub(x, means[0][pair]), means[1][pair]);
    for which in 0..if params.kind == Norm::Layer { 2 } else { 0 } {
        means[which] = columns.sums(|x, pair| centred(x, pair, &means));
        means[which].iter_mut().for_each(|sum| *sum = f64x2_div(*sum, count));
    }
    let mut sizes = columns.sums(|x, pair| {
        let x = centred(x, pair, &means);
        f64x2_mul(x, x)
    });
    for size in &mut sizes {
        let square = match params.kind {
            Norm::L2 | Norm::Unit => f64x2_pmax(*size, epsilon),
            _ => f64x2_add(f64x2_div(*size, count), epsilon),
        };
        let (least, limit) = (f64x2_splat(1e-280), f64x2_splat(f64::INFINITY));
        if !i32x4_all_true(v128_and(f64x2_lt(least, square), f64x2_lt(square, limit))) {
            return false;
        }
        *size = f64x2_sqrt(square);
    }
    columns.update(|x, pair| f64x2_div(centred(x, pair, &means), sizes[pair]));
    true
}

impl Columns {
    /// Visits the address of each pair of doubles in these rows, and its place in its row.
    #[inline(always)]
    fn each(&self, rows: Range<usize>, mut visit: impl FnMut(*mut f64, usize)) {
        for row in rows {
            let start = self.start.wrapping_add(row * self.stride);
            for half in [0, PAIRS / 2] {
                unroll!(i in 4 => { visit(start.wrapping_add(2 * (half + i)), half + i) });
            }
        }
    }

    #[inline(always)]
    fn update(&self, result: impl Fn(v128, usize) -> v128) {
        // SAFETY: the rows are the lanes'.
        self.each(
            0..self.len,
            #[inline(always)]
            |at, pair| unsafe { store(at, result(load(at), pair)) },
        );
    }

    /// `add` adds the terms of some rows to a row of zeros.
    fn in_runs(&self, add: &mut dyn FnMut(Range<usize>, &mut Row)) -> Row {
        let mut totals = [ZERO; PAIRS];
        add(0..self.len.min(RUN), &mut totals);
        for first in (RUN..self.len).step_by(RUN) {
            let mut parts = [ZERO; PAIRS];
            add(first..self.len.min(first + RUN), &mut parts);
            totals.iter_mut().zip(parts).for_each(|(total, part)| *total = f64x2_add(*total, part));
        }
        totals
    }

    #[inline(always)]
    fn sums(&self, term: impl Fn(v128, usize) -> v128) -> Row {
        self.in_runs(&mut |rows, sums| {
            self.each(
                rows,
                #[inline(always)]
                |at, pair| {
                    // SAFETY: the rows are the lanes'.
                    sums[pair] = f64x2_add(sums[pair], term(unsafe { load(at) }, pair));
                },
            )
        })
    }

    fn softmax(&self, kind: Norm) {
        let (lowest, one) = (f64x2_splat(f64::NEG_INFINITY), f64x2_splat(1.0));
        let (mut greatest, is_logarithm) = ([lowest; PAIRS], kind == Norm::LogSoftmax);
        // The maximum passes over NaN, which still reaches the result through the sum.
        self.each(
            0..self.len,
            #[inline(always)]
            |at, pair| {
                // SAFETY: the rows are the lanes'.
                greatest[pair] = f64x2_pmax(greatest[pair], unsafe { load(at) });
            },
        );
        if kind == Norm::MaskedSoftmax {
            greatest.iter_mut().for_each(|top| *top = v128_andnot(*top, f64x2_eq(*top, lowest)));
        }
        self.update(|x, pair| f64x2_sub(x, greatest[pair]));
        // The powers of the maxima are counted apart, so that a total near 1 keeps its small part.
        let mut ones = [f64x2_splat(-1.0); PAIRS];
        let others = self.in_runs(&mut |rows, sums| {
            for row in rows {
                // SAFETY: the row has 16 doubles.
                unsafe {
                    let own = self.start.add(row * self.stride);
                    let mut powers = own.cast::<[f64; Wide::LEN]>().read();
                    apply(Unary::Exp, &mut powers, libm::exp);
                    for pair in 0..PAIRS {
                        let (at, power) = (own.add(2 * pair), load(powers.as_ptr().add(2 * pair)));
                        let is_top = f64x2_eq(load(at), ZERO);
                        ones[pair] = f64x2_add(ones[pair], v128_and(one, is_top));
                        sums[pair] = f64x2_add(sums[pair], v128_andnot(power, is_top));
                        if !is_logarithm {
                            store(at, power);
                        }
                    }
                }
            }
        });
        let (mut totals, mut finish) = ([0.0; Wide::LEN], [ZERO; PAIRS]);
        for pair in 0..PAIRS {
            let excess = f64x2_add(others[pair], ones[pair]);
            let total = f64x2_add(excess, one);
            // SAFETY: the array has room for the pairs.
            unsafe { store(totals.as_mut_ptr().add(2 * pair), total) };
            finish[pair] = match is_logarithm {
                // This is what the rounding of the total takes from its logarithm.
                true => f64x2_div(f64x2_sub(excess, f64x2_sub(total, one)), total),
                false => v128_andnot(f64x2_div(one, total), f64x2_eq(total, ZERO)),
            };
        }
        if !is_logarithm {
            return self.update(|power, pair| f64x2_mul(power, finish[pair]));
        }
        apply(Unary::Log, &mut totals, libm::log);
        for (pair, log) in finish.iter_mut().enumerate() {
            // SAFETY: the array has all the pairs.
            *log = f64x2_add(*log, unsafe { load(totals.as_ptr().add(2 * pair)) });
        }
        self.update(|x, pair| f64x2_sub(x, finish[pair]));
    }
}

fn apply(function: Unary, values: &mut [f64; Wide::LEN], exact: fn(f64) -> f64) {
    doubles::unary(function, false, values, &[0.0; Wide::LEN], exact);
}
