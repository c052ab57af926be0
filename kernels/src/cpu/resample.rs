//! The `Resample` kernel: weighted sums of a few positions along one axis.

use super::Buffer;
use super::convert;
use super::interpolate::add_weighted;
use super::parallel::{Disjoint, split};
use super::scratch::Scratch;
use super::simd::*;
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Lanes, Step, View};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use std::ops::{Add, Mul};

/// The most output elements in one task.
const BLOCK: usize = 4096;

/// The step's inputs; `data` and `weights` are in the computed type.
struct Resampler<'a> {
    lanes: Lanes,
    count: usize,
    taps: usize,
    data: &'a [u8],
    positions: &'a [i32],
    weights: &'a [u8],
}

/// The taps of one output row, and the `[len, inner]` data that they read, from some column on.
struct Row<'a, T> {
    data: &'a [T],
    inner: usize,
    positions: &'a [i32],
    weights: &'a [T],
}

trait Float: Pod + Default + PartialEq + Add<Output = Self> + Mul<Output = Self> {
    /// Sums each column of a row.
    #[inline(always)]
    fn sum_row(row: &Row<Self>, output: &mut [Self]) {
        output.iter_mut().enumerate().for_each(|(column, slot)| *slot = row.sum(column));
    }

    /// Sums the first of some rows of one column, each with `taps` taps, and says how many.
    fn sum_quads(_rows: &Row<Self>, _taps: usize, _output: &mut [Self]) -> usize {
        0
    }

    /// Sums the first slabs of an output that starts with one, where their rows are short. Says how many.
    fn sum_short(_resampler: &Resampler, _data: &[Self], _output: &mut [Self]) -> usize {
        0
    }
}

impl Float for f64 {}

/// Products are not fused with sums, since integers that are rounded from them must be the same in
/// every build.
impl Float for f32 {
    #[inline(always)]
    fn sum_row(row: &Row<f32>, output: &mut [f32]) {
        if output.len() >= 16 {
            return sum_wide(row, output);
        }
        let mut column = 0;
        for target in output.chunks_mut(4) {
            let mut sum = ZERO;
            row.each_tap(
                #[inline(always)]
                |data, weight| {
                    let values = load_partial(&data[column..], 0.0);
                    sum = f32x4_add(sum, f32x4_mul(values, f32x4_splat(weight)));
                },
            );
            store_partial(target, sum);
            column += 4;
        }
    }

    fn sum_quads(rows: &Row<f32>, taps: usize, output: &mut [f32]) -> usize {
        let quads = output.as_chunks_mut::<4>().0;
        let (count, last) = (4 * quads.len(), rows.data.len() - 1);
        let (positions, weights) = (&rows.positions[..count * taps], &rows.weights[..count * taps]);
        for (quad, target) in quads.iter_mut().enumerate() {
            let (mut sum, first) = (ZERO, 4 * quad * taps);
            // SAFETY: the lists have the taps of all the quads, and positions are clamped to the data.
            unsafe {
                for tap in first..first + taps {
                    let (mut values, mut own) = ([0.0; 4], [0.0; 4]);
                    unroll!(lane in 4 => {
                        let position = *positions.get_unchecked(tap + lane * taps) as usize;
                        values[lane] = *rows.data.get_unchecked(position.min(last));
                        own[lane] = *weights.get_unchecked(tap + lane * taps);
                    });
                    sum = add_weighted(sum, load_partial(&values, 0.0), load_partial(&own, 0.0));
                }
                store(target, sum);
            }
        }
        count
    }

    /// A vector holds neighbouring columns, or else the lone columns of four slabs.
    #[inline(never)]
    fn sum_short(resampler: &Resampler, data: &[f32], output: &mut [f32]) -> usize {
        let Resampler { lanes: Lanes { len, inner, .. }, count, taps, .. } = *resampler;
        let slabs = if inner == 1 { 4 } else { 1 };
        // A vector of columns may reach past its slab.
        let fits = |room: usize, rows: usize| (slabs * rows * inner + 3) <= room;
        if inner >= 16 || !fits(data.len(), len) || output.len() < slabs * count * inner {
            return 0;
        }
        let (weights, mut row, mut column) = (cast_slice::<u8, f32>(resampler.weights), 0, 0);
        while row < count {
            let (mut sum, first, at) = (ZERO, row * taps, row * inner + column);
            // SAFETY: the lists have each row's taps, and clamped positions are inside what was checked.
            unsafe {
                for tap in first..first + taps {
                    let weight = *weights.get_unchecked(tap);
                    let position = (*resampler.positions.get_unchecked(tap) as usize).min(len - 1);
                    let from = data.as_ptr().add(position * inner + column);
                    let of_slab = |slab: usize| *from.add(slab * len);
                    let values = match inner {
                        _ if weight == 0.0 => continue,
                        1 => f32x4(of_slab(0), of_slab(1), of_slab(2), of_slab(3)),
                        _ => load(from),
                    };
                    sum = f32x4_add(sum, f32x4_mul(values, f32x4_splat(weight)));
                }
                if inner == 1 {
                    unroll!(slab in 4 => { *output.get_unchecked_mut(slab * count + row) = floats(sum)[slab] });
                } else if at + 4 <= output.len() {
                    store(output.as_mut_ptr().add(at), sum);
                } else {
                    store_partial(&mut output[at..], sum);
                }
            }
            (row, column) = if column + 4 < inner { (row, column + 4) } else { (row + 1, 0) };
        }
        slabs
    }
}

impl<T: Float> Row<'_, T> {
    /// Calls `visit` with the data and weight of each tap whose weight is not 0.
    #[inline(always)]
    fn each_tap(&self, mut visit: impl FnMut(&[T], T)) {
        for (&position, &weight) in self.positions.iter().zip(self.weights) {
            if weight != T::default() {
                visit(&self.data[position as usize * self.inner..], weight);
            }
        }
    }

    #[inline(always)]
    fn sum(&self, column: usize) -> T {
        let mut sum = T::default();
        self.each_tap(|data, weight| sum = sum + data[column] * weight);
        sum
    }
}

/// Sixteen columns at a time, of which the last may overlap those before.
fn sum_wide(row: &Row<f32>, output: &mut [f32]) {
    let mut column = 0;
    while column < output.len() {
        column = column.min(output.len() - 16);
        let target = &mut output[column..][..16];
        let mut sums = [ZERO; 4];
        row.each_tap(|data, weight| {
            let (data, weight) = (data[column..][..16].as_ptr(), f32x4_splat(weight));
            // SAFETY: `data` points to 16 floats.
            unroll!(i in 4 => { sums[i] = f32x4_add(sums[i], f32x4_mul(unsafe { load(data.add(4 * i)) }, weight)) });
        });
        // SAFETY: `target` holds 16 floats.
        unroll!(i in 4 => { unsafe { store(target.as_mut_ptr().add(4 * i), sums[i]) } });
        column += 16;
    }
}

impl Resampler<'_> {
    /// Fills `output` with the results from element `start` on.
    fn fill<T: Float>(&self, start: usize, mut output: &mut [T]) {
        let Self { lanes: Lanes { len, inner, .. }, count, taps, .. } = *self;
        let (data, weights): (&[T], &[T]) = (cast_slice(self.data), cast_slice(self.weights));
        let (mut slab, mut at, mut column) =
            (start / inner / count, start / inner % count, start % inner);
        while !output.is_empty() {
            let data = &data[slab * len * inner..];
            let done = if at + column == 0 { T::sum_short(self, data, output) } else { 0 };
            if done > 0 {
                (output, slab) = (&mut output[done * count * inner..], slab + done);
                continue;
            }
            let positions = self.positions[at * taps..].chunks_exact(taps);
            let rows = positions.zip(weights[at * taps..].chunks_exact(taps));
            let (part, rest) = output.split_at_mut(output.len().min((count - at) * inner - column));
            if inner == 1 {
                let (positions, weights) = (&self.positions[at * taps..], &weights[at * taps..]);
                let done = T::sum_quads(&Row { data, inner, positions, weights }, taps, part);
                for (i, slot) in (done..).zip(&mut part[done..]) {
                    let (positions, weights) =
                        (&positions[i * taps..][..taps], &weights[i * taps..]);
                    *slot = Row { data, inner, positions, weights }.sum(0);
                }
            } else {
                let mut left = part;
                for (positions, weights) in rows {
                    let (target, after) = left.split_at_mut(left.len().min(inner - column));
                    T::sum_row(&Row { data: &data[column..], inner, positions, weights }, target);
                    (left, column) = (after, 0);
                    if left.is_empty() {
                        break;
                    }
                }
            }
            (output, slab, at) = (rest, slab + 1, 0);
        }
    }
}

fn dense<'a>(view: &View, bytes: &'a [u8]) -> &'a [u8] {
    &bytes[view.offset * view.dtype.size()..][..view.len() * view.dtype.size()]
}

pub fn run(step: &Step, lanes: Lanes, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
    let [mut data, positions, weights] = [0, 1, 2].map(|i| dense(&step.inputs[i], inputs[i]));
    let (dtype, computed) = (step.inputs[0].dtype, step.dtype.computed());
    // Rows are read once for each tap, so 16-bit ones are widened beforehand.
    let mut widened;
    if dtype != computed {
        widened = Buffer::of::<f32>(step.inputs[0].len())?;
        convert::convert(dtype, data, computed, &mut widened);
        data = &widened;
    }
    let (count, taps) = (step.inputs[1].shape[0], step.inputs[1].shape[1]);
    let resampler =
        Resampler { lanes, count, taps, data, positions: cast_slice(positions), weights };
    let (total, size, output) = (step.size(), step.dtype.size(), Disjoint::new(output));

    // Short slabs are summed fastest whole, and four at a time.
    let four = (count * lanes.inner).saturating_mul(4);
    let block = if four <= BLOCK {
        BLOCK / four * four
    } else if four <= 4 * BLOCK {
        four / 4
    } else {
        BLOCK
    };
    split(total.div_ceil(block), block.saturating_mul(taps) / 2, &|tasks| {
        let mut scratch = Scratch::<{ 4 * BLOCK }>::new();
        for start in tasks.map(|task| task * block) {
            let end = total.min(start + block);
            // SAFETY: each task has its own block.
            let target = unsafe { output.slice(start * size..end * size) };
            match step.dtype {
                DType::F64 => resampler.fill::<f64>(start, cast_slice_mut(target)),
                DType::F32 => resampler.fill::<f32>(start, cast_slice_mut(target)),
                narrow => {
                    let block = &mut scratch.as_slice()[..end - start];
                    resampler.fill::<f32>(start, block);
                    convert::write(block, narrow, target, 0);
                }
            }
        }
        Ok(())
    })
}
