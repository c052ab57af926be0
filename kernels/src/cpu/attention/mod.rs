//! The attention kernel. A task takes some *rows*, which are the queries of all the heads that share
//! one head of keys, through the keys a block at a time.

mod softmax;
mod sweep;

use super::copy::move_run;
use super::matmul::gemm::even_size;
use super::matmul::operand::piece;
use super::parallel::{self, Disjoint};
use super::scratch::ScratchBuffer;
use super::simd::unroll;
use super::{Buffer, Piece, convert};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Attention, Step, View};
use bytemuck::{cast_slice, cast_slice_mut};
use softmax::{Running, STATE_HEADER};
use std::ops::Range;
use sweep::Sweeper;

/// Each block of keys is packed for this many rows.
const TASK_ROWS: usize = 130;
/// A causal task scores all the keys that its last query sees, so it takes fewer queries.
const CAUSAL_QUERIES: usize = 45;
/// This few rows read the keys where they lie, unpacked.
const FEW_ROWS: usize = 8;
/// For few rows, each task takes this many keys, so that threads can share a long cache.
const SPLIT_KEYS: usize = 512;

/// A step's inputs and sizes.
struct Call<'a> {
    settings: &'a Attention,
    views: &'a [View],
    inputs: &'a [&'a [u8]],
    /// The positions of the optional inputs.
    mask: Option<usize>,
    offsets: Option<usize>,
    sinks: Option<usize>,
    /// The heads that share one head of keys.
    group: usize,
    queries: usize,
    keys: usize,
    depth: usize,
    width: usize,
    output_dtype: DType,
    output: Disjoint<'a, u8>,
}

/// Some rows of one head of keys. Row `r` is query `r / group` of the group's head `r % group`.
#[derive(Clone)]
struct Rows {
    batch: usize,
    key_head: usize,
    range: Range<usize>,
}

fn rows_of_a_head(step: &Step) -> usize {
    let (queries, keys) = (&step.inputs[0].shape, &step.inputs[1].shape);
    queries[1] / keys[1] * queries[2]
}

/// The multiply-adds for each element of the output, or 0 if the step cannot be cut into pieces.
pub(super) fn work(step: &Step) -> u64 {
    let (keys, width) = (&step.inputs[1].shape, step.inputs[2].shape[3] as u64);
    let each = keys[2] as u64 * (keys[3] as u64 + width + 32) / width;
    if rows_of_a_head(step) <= FEW_ROWS { 0 } else { each }
}

pub fn run(
    step: &Step,
    settings: &Attention,
    inputs: &[&[u8]],
    output: &mut [u8],
    part: Piece,
) -> Result<()> {
    let [batches, key_heads, keys, depth] = [0, 1, 2, 3].map(|axis| step.inputs[1].shape[axis]);
    let (rows, queries, width) =
        (rows_of_a_head(step), step.inputs[0].shape[2], step.inputs[2].shape[3]);
    let [mask, offsets, sinks] = settings.optional_inputs();
    let call = &Call {
        settings,
        mask,
        offsets,
        sinks,
        views: &step.inputs,
        inputs,
        group: rows / queries,
        queries,
        keys,
        depth,
        width,
        output_dtype: step.dtype,
        output: Disjoint::new(output),
    };
    let of_head =
        |head: usize, range| Rows { batch: head / key_heads, key_head: head % key_heads, range };
    let most_rows =
        settings.ahead.map_or(TASK_ROWS, |_| TASK_ROWS.min(CAUSAL_QUERIES * call.group));
    let (heads, height) = (batches * key_heads, even_size(rows, most_rows, 1));
    let (state_len, per_key) = (height * (STATE_HEADER + width), height * (depth + width + 32) / 4);

    if rows > FEW_ROWS || keys <= SPLIT_KEYS {
        let bands = rows.div_ceil(height);
        return part.split(heads * bands, per_key.saturating_mul(keys), &|tasks| {
            let (mut sweeper, mut states) =
                (Sweeper::new(call, height)?, ScratchBuffer::of::<f32>(state_len)?);
            for task in tasks {
                let rows = of_head(task / bands, piece(rows, height, task % bands));
                sweeper.sweep(&rows, 0..keys, cast_slice_mut(&mut states))?;
                // SAFETY: these rows are this task's alone.
                unsafe { call.finish(&mut sweeper, &rows, cast_slice_mut(&mut states))? };
            }
            Ok(())
        });
    }

    let splits = keys.div_ceil(SPLIT_KEYS);
    let mut states = Buffer::of::<f32>((heads * splits).saturating_mul(state_len))?;
    let shared = Disjoint::new(cast_slice_mut::<u8, f32>(&mut states));
    parallel::split(heads * splits, per_key * SPLIT_KEYS, &|tasks| {
        let mut sweeper = Sweeper::new(call, height)?;
        for task in tasks {
            // SAFETY: each task has its own states.
            let own = unsafe { shared.slice(task * state_len..(task + 1) * state_len) };
            sweeper.sweep(
                &of_head(task / splits, 0..rows),
                piece(keys, SPLIT_KEYS, task % splits),
                own,
            )?;
        }
        Ok(())
    })?;
    let mut sweeper = Sweeper::new(call, height)?;
    for (head, states) in
        cast_slice_mut::<u8, f32>(&mut states).chunks_exact_mut(splits * state_len).enumerate()
    {
        let (joined, others) = states.split_at_mut(state_len);
        for (at, other) in others.chunks_exact_mut(STATE_HEADER + width).enumerate() {
            call.state(joined, at % rows).join(&mut Running(other));
        }
        // SAFETY: no other thread is running.
        unsafe { call.finish(&mut sweeper, &of_head(head, 0..rows), joined)? };
    }
    Ok(())
}

/// A head's row is so short that a conversion's set-up would take longer than copying it.
fn convert_row(from: DType, source: &[u8], to: DType, target: &mut [u8]) {
    if from != to {
        return convert::convert(from, source, to, target);
    }
    assert_eq!(source.len(), target.len());
    // SAFETY: the slices are equally long.
    unsafe { move_run(1, source.as_ptr(), 1, target.as_mut_ptr(), 1, source.len()) }
}

impl Call<'_> {
    /// The position in an input of the element at `index`, which may leave out trailing zeros.
    #[inline(always)]
    fn position<const N: usize>(&self, input: usize, index: &[usize; N]) -> usize {
        let (view, mut at) = (&self.views[input], self.views[input].offset);
        let strides = &view.strides[..N];
        unroll!(axis in [0 1 2 3] N => {
            at = at.wrapping_add_signed((index[axis] as isize).wrapping_mul(strides[axis]));
        });
        at
    }

    /// A row's batch, head and query.
    fn index(&self, rows: &Rows, row: usize) -> [usize; 3] {
        [rows.batch, rows.key_head * self.group + row % self.group, row / self.group]
    }

    /// The keys inside a row's window.
    fn window(&self, rows: &Rows, row: usize) -> Range<usize> {
        let added = self.offsets.map_or(0, |input| {
            cast_slice::<u8, i32>(self.inputs[input])[self.position(input, &[rows.batch])]
        });
        let own = self.settings.offset as i64 + i64::from(added) + (row / self.group) as i64;
        let clamped = |key: i64| key.clamp(0, self.keys as i64) as usize;
        let start = self.settings.behind.map_or(0, |reach| clamped(own - reach as i64));
        start..self.settings.ahead.map_or(self.keys, |reach| clamped(own + reach as i64 + 1))
    }

    fn state<'s>(&self, states: &'s mut [f32], number: usize) -> Running<'s> {
        let len = STATE_HEADER + self.width;
        Running(&mut states[number * len..][..len])
    }

    /// Writes the rows' results. One that is not finite may be so only because a hidden value was not, or
    /// because a sum overflowed before its division, so it is worked out again with more care.
    ///
    /// # Safety
    /// Nothing else may touch those rows of the output meanwhile.
    unsafe fn finish(&self, sweeper: &mut Sweeper, rows: &Rows, states: &mut [f32]) -> Result<()> {
        let (heads, len) = (self.views[0].shape[1], self.width * self.output_dtype.size());
        for (number, row) in rows.range.clone().enumerate() {
            let mut state = self.state(states, number);
            if !state.normalize(self.settings.masking) {
                sweeper.sweep_carefully(&Rows { range: row..row + 1, ..*rows }, state.0)?;
                state.normalize(self.settings.masking);
            }
            let [batch, head, query] = self.index(rows, row);
            let start = ((batch * self.queries + query) * heads + head) * len;
            // SAFETY: the caller's promise.
            let target = unsafe { self.output.slice(start..start + len) };
            convert_row(DType::F32, cast_slice(state.sums()), self.output_dtype, target);
        }
        Ok(())
    }
}
