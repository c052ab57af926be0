//! Takes rows through the keys a block at a time: scores, weights, and weighted sums of values.

use super::softmax::STATE_HEADER;
use super::{Call, FEW_ROWS, Rows, convert_row};
use crate::cpu::convert;
use crate::cpu::indexed::read_run;
use crate::cpu::math::{self, Wide};
use crate::cpu::matmul::inner::{Block, Lines, Loops};
use crate::cpu::matmul::lane::OutputRows;
use crate::cpu::matmul::operand::{Matrices, Part};
use crate::cpu::matmul::pack_buffer::PackBuffer;
use crate::cpu::scratch::{Scratch, ScratchBuffer};
use crate::cpu::simd::*;
use crate::dtype::DType::F32;
use crate::error::Result;
use crate::kernel::{Masking, View};
use bytemuck::{cast_slice, cast_slice_mut};
use std::ops::Range;

/// Each block costs a row a pass over its state, and larger ones would leave the second cache.
const BLOCK_KEYS: usize = 256;
const ROW_BYTES: usize = 4 * BLOCK_KEYS;

/// One thread's working memory.
pub struct Sweeper<'a> {
    call: &'a Call<'a>,
    /// The values, seen as `[batch, key heads, width, keys]`.
    transposed_values: View,
    queries: ScratchBuffer,
    /// Each has a row of [`BLOCK_KEYS`] floats for each row.
    scores: ScratchBuffer,
    weights: ScratchBuffer,
    packed: PackBuffer,
}

impl<'a> Sweeper<'a> {
    pub fn new(call: &'a Call<'a>, rows: usize) -> Result<Self> {
        Ok(Self {
            call,
            transposed_values: call.views[2].clone().swapped(2, 3),
            queries: ScratchBuffer::of::<f32>(rows * call.depth)?,
            scores: ScratchBuffer::new(rows * ROW_BYTES)?,
            weights: ScratchBuffer::new(rows * ROW_BYTES)?,
            packed: PackBuffer::default(),
        })
    }

    /// Fills `states` with those of the rows over these keys.
    pub fn sweep(&mut self, rows: &Rows, keys: Range<usize>, states: &mut [f32]) -> Result<()> {
        for keys in self.start(rows, keys, 1.0, states) {
            self.weigh(rows, &keys, 1.0, states)?;
            self.add_values(rows, &keys, 0, states)?;
        }
        Ok(())
    }

    /// The same for one row and all the keys. It reads no hidden value, and its weights add up to
    /// less than 1, so no sum overflows.
    pub fn sweep_carefully(&mut self, row: &Rows, state: &mut [f32]) -> Result<()> {
        let unit = 0.5 / self.call.keys.next_power_of_two() as f32 / math::EXP_SCALE;
        let hides = self.call.settings.masking == Masking::Hiding;
        for keys in self.start(row, 0..self.call.keys, unit, state) {
            self.weigh(row, &keys, unit, state)?;
            let mut first = 0;
            while first < keys.len() {
                let scores = &cast_slice::<u8, f32>(&self.scores)[first..keys.len()];
                let seen = scores
                    .iter()
                    .take_while(|&&score| !hides || score != f32::NEG_INFINITY)
                    .count();
                if seen > 0 {
                    self.add_values(
                        row,
                        &(keys.start + first..keys.start + first + seen),
                        first,
                        state,
                    )?;
                }
                first += seen + 1;
            }
        }
        Ok(())
    }

    /// Reads the queries and starts the states. Gives the blocks of `keys` that some row may see.
    fn start(
        &mut self,
        rows: &Rows,
        keys: Range<usize>,
        unit: f32,
        states: &mut [f32],
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        let call = self.call;
        let sinks = call.sinks.filter(|_| keys.start == 0);
        cast_slice_mut::<f32, u8>(states).fill(0);
        let (view, queries) = (&call.views[0], self.queries.chunks_exact_mut(4 * call.depth));
        for (number, (row, query)) in rows.range.clone().zip(queries).enumerate() {
            let (index, size) = (call.index(rows, row), view.dtype.size());
            let stored = &call.inputs[0][call.position(0, &index) * size..][..call.depth * size];
            convert_row(view.dtype, stored, F32, query);
            call.state(states, number).start(sinks.map(|input| {
                (cast_slice::<u8, f32>(call.inputs[input])[call.position(input, &[index[1]])], unit)
            }));
        }
        let start = call.window(rows, rows.range.start).start.max(keys.start);
        let end = call.window(rows, rows.range.end - 1).end.min(keys.end);
        (start..end).step_by(BLOCK_KEYS).map(move |first| first..end.min(first + BLOCK_KEYS))
    }

    fn part(&self, rows: &Rows, lines: Range<usize>, depth: Range<usize>) -> Part {
        Part { batch: rows.batch * self.call.views[1].shape[1] + rows.key_head, lines, depth }
    }

    /// Fills the scores and the weights of a block.
    fn weigh(
        &mut self,
        rows: &Rows,
        keys: &Range<usize>,
        unit: f32,
        states: &mut [f32],
    ) -> Result<()> {
        let (call, count, loops) = (self.call, rows.range.len(), Loops::of(F32));
        let matrices = Matrices { view: &call.views[1], bytes: call.inputs[1] };
        let (part, depth) = (self.part(rows, keys.clone(), 0..call.depth), call.depth);
        let queries = Lines { start: self.queries.as_ptr(), stride: 4 * depth as isize };
        let scores = OutputRows { start: self.scores.as_mut_ptr(), stride: ROW_BYTES };
        // SAFETY: the keys are inside their view, and each buffer has a row for each of `rows`.
        unsafe {
            if count <= FEW_ROWS {
                let a = matrices.rows(&part, &mut self.packed)?;
                for row in 0..count {
                    let (b, c) = (queries.from(row), OutputRows { stride: 4, ..scores.at(row, 0) });
                    (loops.dots)(&Block {
                        a,
                        b,
                        c,
                        rows: keys.len(),
                        bytes: 4,
                        depth,
                        adding: false,
                    });
                }
            } else {
                let (b, bytes) = (matrices.panels(&part, &mut self.packed)?, 4 * keys.len());
                loops.multiply(&Block {
                    a: queries,
                    b,
                    c: scores,
                    rows: count,
                    bytes,
                    depth,
                    adding: false,
                });
            }
        }
        let len = keys.len().next_multiple_of(Wide::LEN);
        let scores = cast_slice_mut::<u8, f32>(&mut self.scores).chunks_exact_mut(BLOCK_KEYS);
        let weights = cast_slice_mut::<u8, f32>(&mut self.weights).chunks_exact_mut(BLOCK_KEYS);
        for (number, (scores, weights)) in scores.zip(weights).take(count).enumerate() {
            let (scores, weights) = (&mut scores[..len], &mut weights[..len]);
            finish_scores(call, rows, rows.range.start + number, keys, scores, weights);
            call.state(states, number).weigh(scores, unit, weights);
        }
        Ok(())
    }

    /// Adds these keys' values to the sums. Their weights start at column `first`.
    fn add_values(
        &mut self,
        rows: &Rows,
        keys: &Range<usize>,
        first: usize,
        states: &mut [f32],
    ) -> Result<()> {
        let (call, count, loops) = (self.call, rows.range.len(), Loops::of(F32));
        let stride = 4 * (STATE_HEADER + call.width);
        let a = Lines { start: self.weights[4 * first..].as_ptr(), stride: ROW_BYTES as isize };
        let c = OutputRows {
            start: states[STATE_HEADER..count * stride / 4].as_mut_ptr().cast(),
            stride,
        };
        let block = Block {
            a,
            b: a,
            c,
            rows: count,
            bytes: 4 * call.width,
            depth: keys.len(),
            adding: true,
        };
        // SAFETY: the keys are inside their view, and the weights and the states have each of `rows`.
        unsafe {
            if count <= FEW_ROWS && call.width >= 4 {
                let values = Matrices { view: &call.views[2], bytes: call.inputs[2] };
                let b =
                    values.rows(&self.part(rows, keys.clone(), 0..call.width), &mut self.packed)?;
                for row in 0..count {
                    (loops.combine)(&Block {
                        a: a.from(row),
                        b,
                        c: c.at(row, 0),
                        rows: 1,
                        ..block
                    });
                }
            } else {
                let part = self.part(rows, 0..call.width, keys.clone());
                let values = Matrices { view: &self.transposed_values, bytes: call.inputs[2] };
                loops.multiply(&Block { b: values.panels(&part, &mut self.packed)?, ..block });
            }
        }
        Ok(())
    }
}

/// Scales, caps and masks a row's products with these keys. The scores past them become −∞ too.
/// `spare` is as long as `scores`, which is whole [`Wide`]s.
fn finish_scores(
    call: &Call,
    rows: &Rows,
    row: usize,
    keys: &Range<usize>,
    scores: &mut [f32],
    spare: &mut [f32],
) {
    let (settings, len) = (call.settings, scores.len());
    let mask = call.mask.map(|input| {
        let (view, [batch, head, query]) = (&call.views[input], call.index(rows, row));
        let start = call.position(input, &[batch, head, query, keys.start]);
        let floats =
            (view.dtype == F32 && view.strides[3] == 1).then(|| cast_slice(call.inputs[input]));
        // What lies past the keys may be anything, as those scores are replaced below.
        if let Some(in_place) = floats.and_then(|floats: &[f32]| floats.get(start..start + len)) {
            return (in_place, true);
        }
        let mut stored = Scratch::<ROW_BYTES>::new();
        let stored = &mut stored.as_slice()[..keys.len() * view.dtype.size()];
        read_run(view.dtype, call.inputs[input], start, view.strides[3], stored);
        convert::convert(view.dtype, stored, F32, cast_slice_mut(spare));
        (&*spare, view.dtype.is_float())
    });
    let (hidden, scale) = (Wide::repeat(splat!(f32::NEG_INFINITY)), Wide::splat(settings.scale));
    macro_rules! each_score {
        (|$score:ident, $at:pat_param| $changed:expr) => {
            for (index, chunk) in scores.as_chunks_mut::<{ Wide::LEN }>().0.iter_mut().enumerate() {
                // SAFETY: the chunk is one `Wide`, and the mask is as long as the scores.
                unsafe {
                    let ($score, $at) = (Wide::load(chunk.as_ptr()), index * Wide::LEN);
                    Wide::store($changed, chunk.as_mut_ptr());
                }
            }
        };
    }
    let scale = settings.softcap.map(Wide::splat).map_or(scale, |cap| {
        each_score!(|score, _| math::tanh(score * scale / cap));
        cap
    });
    match mask.map(|(mask, is_added)| (mask.as_ptr(), is_added)) {
        None => each_score!(|score, _| score * scale),
        Some((mask, _)) if settings.masking != Masking::Hiding => {
            each_score!(|score, at| score * scale + Wide::load(mask.add(at)));
        }
        Some((mask, true)) => each_score!(|score, at| {
            let added = Wide::load(mask.add(at));
            added.equal(hidden).select(hidden, score * scale + added)
        }),
        Some((mask, false)) => each_score!(|score, at| {
            Wide::load(mask.add(at)).equal(Wide::repeat(ZERO)).select(hidden, score * scale)
        }),
    }
    let window = call.window(rows, row);
    if window.start > keys.start || window.end.min(keys.end) < keys.start + len {
        let place = |key: usize| key.clamp(keys.start, keys.end) - keys.start;
        scores[..place(window.start)].fill(f32::NEG_INFINITY);
        scores[place(window.end)..].fill(f32::NEG_INFINITY);
    }
}
