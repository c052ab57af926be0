//! A scatter that combines its updates, in the same order as the CPU.
//!
//! Atomics would add floats in a different order on each run. So the updates are sorted by their
//! destination, with a stable sort, and one thread then applies all the updates of one element.

use super::indexing::dispatch_indexed;
use super::{KernelContext, evaluate};
use crate::dtype::DType::{self, Bool, I32, U32};
use crate::error::Result;
use crate::gpu::compiled_step::Slot;
use crate::gpu::shader::{Operand, element_type};
use crate::kernel::{Binary, Expr, Indexing, Kernel, Lanes, Node, Placement, Step, View};

/// The most sorted slices of a lane that one dispatch takes. This bounds a thread's loop where all of them
/// have the same destination.
const SLICES_PER_DISPATCH: usize = 1 << 15;

pub fn run(cx: &KernelContext, indexing: &Indexing, target: &Placement, op: Binary) -> Result<()> {
    let (step, operands) = (cx.step, cx.operands());
    // Elements below 32 bits share words, so threads could not write them one at a time.
    let wide = if step.dtype == Bool { U32 } else { step.dtype.summed() };
    let widened = (wide != step.dtype).then(|| cx.scratch(step.size(), wide)).transpose()?;
    let totals = widened.as_ref().unwrap_or(cx.output);
    cast(cx, operands[0], wide, totals)?;

    // Updates that differ along some axes cannot meet, unless the axis runs inside an indexed one.
    // Those of them along which no index changes make slices, which are sorted as wholes. The others
    // make lanes, which are sorted apart.
    let overlaps = |stride: isize| {
        indexing
            .axes
            .iter()
            .any(|own| (own.stride..own.stride * own.len as isize).contains(&stride))
    };
    let (updates, indices) = (&step.inputs[1], &step.inputs[2..]);
    let (apart, meeting): (Vec<_>, Vec<_>) = (0..updates.rank()).partition(|&axis| {
        target.strides[axis] != 0 && (updates.shape[axis] == 1 || !overlaps(target.strides[axis]))
    });
    let (slice_axes, lane_axes): (Vec<_>, Vec<_>) =
        apart.iter().partition(|&&axis| indices.iter().all(|view| view.strides[axis] == 0));
    let [outer, len] = [&lane_axes, &meeting].map(|axes| updates.permuted(axes).len());
    let index_axes = [lane_axes, meeting].concat();
    let places = View { offset: target.offset, strides: target.strides.clone(), ..updates.clone() };
    let starts = places.permuted(&index_axes);
    let slice = View { offset: 0, ..places.permuted(&slice_axes) };
    let (slices, slice_len) = (starts.len(), slice.len());

    let keys = cx.scratch(slices, U32)?;
    let indices: Vec<_> = indices.iter().map(|view| view.permuted(&index_axes)).collect();
    let indices: Vec<_> = cx.inputs[2..].iter().copied().zip(&indices).collect();
    let mut shader = cx.shader("locate", wgsl!("scatter_locate.wgsl"));
    shader.uniform("size", slices).position("base", &starts).output("keys", &keys, U32, false);
    dispatch_indexed(cx, shader, indexing, &indices, slices)?;
    let order = sorted_positions(cx, &keys, Lanes { outer, len, inner: 1 })?;

    let updates = updates.permuted(&[index_axes, slice_axes].concat());
    for first in (0..len).step_by(SLICES_PER_DISPATCH) {
        let count = SLICES_PER_DISPATCH.min(len - first);
        let mut shader = cx.shader("scatter_reduce", wgsl!("scatter_reduce.wgsl"));
        shader.alias("T", element_type(wide)).binary("combine", op, wide);
        shader.uniform("first", first).uniform("count", count).uniform("slice_len", slice_len);
        shader.uniform("lanes", outer).uniform("len", len);
        shader.raw("keys", &keys, "array<u32>", false).raw("order", &order, "array<u32>", false);
        shader.position("within_slice", &slice).view("updates", (cx.inputs[1], &updates));
        shader.raw("totals", totals, "array<T>", true);
        shader.dispatch(cx.threads(), (outer * count * slice_len).div_ceil(cx.threads()))?;
    }
    match &widened {
        Some(totals) => {
            cast(cx, (totals, &View::dense(0, wide, &step.shape)), step.dtype, cx.output)
        }
        None => Ok(()),
    }
}

fn cast(cx: &KernelContext, source: Operand, dtype: DType, target: &Slot) -> Result<()> {
    let mut expr = Expr::default();
    let input = expr.push(Node::Input(0), source.1.dtype);
    expr.cast(input, dtype);
    evaluate(cx, &expr, &[source], target)
}

fn sorted_positions(cx: &KernelContext, keys: &Slot, lanes: Lanes) -> Result<Slot> {
    let len = lanes.outer * lanes.len;
    let order = cx.scratch(len, I32)?;
    let sort = Step {
        kernel: Kernel::Sort { lanes, keep: lanes.len, descending: false },
        inputs: vec![View::dense(0, U32, &[len])],
        expr: None,
        output: 0,
        dtype: I32,
        shape: [len][..].into(),
    };
    cx.run_step(&sort, &[keys], &order)?;
    Ok(order)
}
