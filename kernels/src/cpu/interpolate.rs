//! The `Interpolate` kernel. The taps of a block of points are worked out once, for all channels.

use super::Piece;
use super::matmul::operand;
use super::parallel::Disjoint;
use super::scratch::Scratch;
use super::simd::*;
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::Step;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use std::ops::{Mul, Range};

/// The points in one task.
const BLOCK: usize = 64;
/// Four taps on each of three axes.
const MAX_TAPS: usize = 64;
/// The rows after those hold the taps of one axis.
const ROWS: usize = MAX_TAPS + 4;

/// For each tap, a row of [`BLOCK`] offsets in a plane, and one of weights.
struct Taps<'a, T> {
    count: usize,
    offsets: &'a mut [u32],
    weights: &'a mut [T],
}

impl<T: Pod + Mul<Output = T>> Taps<'_, T> {
    /// Makes tap `to` from one on an axis of this size, and fills its last vector with zeros.
    #[inline(always)]
    fn load(&mut self, to: usize, size: u32, positions: &[u32], weights: &[T]) {
        let (len, mut point) = (positions.len(), 0);
        let offsets = &mut self.offsets[to * BLOCK..][..len.next_multiple_of(4)];
        let (kept, weights) = (&mut self.weights[to * BLOCK..][..offsets.len()], &weights[..len]);
        while size_of::<T>() == 4 && point + 4 <= len {
            // SAFETY: the four points are inside all the lists, as has just been checked.
            unsafe {
                let given = load(positions.as_ptr().add(point));
                let own = u32x4_min(given, u32x4_splat(size - 1));
                store(offsets.as_mut_ptr().add(point), own);
                let weight = v128_and(load(weights.as_ptr().add(point)), i32x4_eq(given, own));
                store(kept.as_mut_ptr().add(point), weight);
            }
            point += 4;
        }
        for point in point..offsets.len() {
            (offsets[point], kept[point]) = match positions.get(point) {
                Some(&position) if position < size => (position, weights[point]),
                _ => (0, T::zeroed()),
            };
        }
    }

    /// Makes tap `to` from tap `from`, and from tap `further` of a further axis of this size.
    #[inline(always)]
    fn extend(&mut self, [from, further, to]: [usize; 3], size: u32, len: usize) {
        let (from, further, to, mut point) = (from * BLOCK, further * BLOCK, to * BLOCK, 0);
        assert!(from.max(further).max(to) + BLOCK <= self.offsets.len().min(self.weights.len()));
        let (offsets, weights) = (self.offsets.as_mut_ptr(), self.weights.as_mut_ptr());
        while point < len.min(BLOCK) {
            // SAFETY: the four points are inside all the rows, as has just been checked.
            unsafe {
                let (offsets, weights) = (offsets.add(point), weights.add(point));
                let start = i32x4_mul(load(offsets.add(from)), u32x4_splat(size));
                store(offsets.add(to), i32x4_add(start, load(offsets.add(further))));
                if size_of::<T>() == 4 {
                    store(
                        weights.add(to),
                        f32x4_mul(load(weights.add(from)), load(weights.add(further))),
                    );
                } else {
                    unroll!(i in 4 => { *weights.add(to + i) = *weights.add(from + i) * *weights.add(further + i) });
                }
            }
            point += 4;
        }
    }
}

/// # Safety
/// Every offset must be inside `plane`, up to a multiple of four points.
unsafe fn sum_f32(taps: &Taps<f32>, plane: &[f32], output: &mut [f32]) {
    for (quad, target) in output.chunks_mut(4).enumerate() {
        let mut sum = f32x4_splat(-0.0);
        for tap in 0..taps.count {
            let at = tap * BLOCK + 4 * quad;
            // SAFETY: the rows are whole blocks, and the caller answers for their offsets.
            unsafe {
                let offsets = taps.offsets.as_ptr().add(at);
                let read = |lane: usize| *plane.get_unchecked(*offsets.add(lane) as usize);
                let values = f32x4(read(0), read(1), read(2), read(3));
                sum = add_weighted(sum, values, load(taps.weights.as_ptr().add(at)));
            }
        }
        match target.first_chunk_mut::<4>() {
            // SAFETY: the array is one vector.
            Some(whole) => unsafe { store(whole, sum) },
            None => store_partial(target, sum),
        }
    }
}

/// A weight of 0 adds nothing, even beside an infinite value.
#[inline(always)]
pub(super) fn add_weighted(sum: v128, values: v128, weights: v128) -> v128 {
    f32x4_add(sum, v128_andnot(f32x4_mul(values, weights), f32x4_eq(weights, ZERO)))
}

fn sum_f64(taps: &Taps<f64>, plane: &[f64], output: &mut [f64]) {
    for (point, slot) in output.iter_mut().enumerate() {
        let term = |at: usize| match taps.weights[at] {
            0.0 => 0.0,
            weight => plane[taps.offsets[at] as usize] * weight,
        };
        *slot = (0..taps.count).map(|tap| term(tap * BLOCK + point)).sum();
    }
}

fn run_tasks<T: Pod + Mul<Output = T>>(
    step: &Step,
    inputs: &[&[u8]],
    output: &Disjoint<u8>,
    tasks: Range<usize>,
    sum: unsafe fn(&Taps<T>, &[T], &mut [T]),
) {
    let (shape, each, points) = (&step.inputs[0].shape, step.inputs[1].shape[2], step.shape[2]);
    let (channels, sizes, blocks) = (shape[1], &shape[2..], points.div_ceil(BLOCK));
    let plane_len: usize = sizes.iter().product();
    let [images, weights] =
        [0, 2].map(|i| &cast_slice::<u8, T>(inputs[i])[step.inputs[i].offset..]);
    let positions = &cast_slice::<u8, u32>(inputs[1])[step.inputs[1].offset..];
    let mut offsets = Scratch::<{ 4 * BLOCK * ROWS }>::new();
    let mut products = Scratch::<{ 8 * BLOCK * ROWS }>::new();
    let mut taps = Taps { count: 1, offsets: offsets.as_slice(), weights: products.as_slice() };
    for task in tasks {
        let (image, own) = (task / blocks, operand::piece(points, BLOCK, task % blocks));
        taps.count = 1;
        for (axis, &size) in sizes.iter().enumerate() {
            let loaded = if axis == 0 { 0 } else { MAX_TAPS };
            for tap in 0..each {
                let first = ((image * sizes.len() + axis) * each + tap) * points + own.start;
                let row = first..first + own.len();
                taps.load(loaded + tap, size as u32, &positions[row.clone()], &weights[row]);
            }
            // From the last tap back, so that none is overwritten before it is read.
            for from in (0..if axis == 0 { 0 } else { taps.count }).rev() {
                for tap in (0..each).rev() {
                    taps.extend([from, loaded + tap, from * each + tap], size as u32, own.len());
                }
            }
            taps.count *= each;
        }
        for plane in image * channels..(image + 1) * channels {
            let first = (plane * points + own.start) * size_of::<T>();
            // SAFETY: each task has its own points, and their positions were clamped to the plane.
            unsafe {
                let target = output.slice(first..first + own.len() * size_of::<T>());
                sum(&taps, &images[plane * plane_len..][..plane_len], cast_slice_mut(target));
            }
        }
    }
}

/// The taps of each point.
pub fn tap_count(step: &Step) -> usize {
    let shape = &step.inputs[1].shape;
    shape[2].pow(shape[1] as u32)
}

pub fn run(step: &Step, inputs: &[&[u8]], output: &mut [u8], piece: Piece) -> Result<()> {
    let (tasks, output) = (step.shape[0] * step.shape[2].div_ceil(BLOCK), Disjoint::new(output));
    piece.split(tasks, (BLOCK * tap_count(step)).saturating_mul(step.shape[1]), &|tasks| {
        match step.dtype {
            DType::F64 => run_tasks(step, inputs, &output, tasks, sum_f64),
            _ => run_tasks(step, inputs, &output, tasks, sum_f32),
        }
        Ok(())
    })
}
