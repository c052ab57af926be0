//! The passes over a lowered stage. Transposes, slices and broadcasts are only views by now, so
//! those that cancel have already gone.

use super::Planner;
use super::fold_scale::fold_scale;
use super::fuse::{Fuser, tidy, with_map_inlined};
use super::lower::{LabelledStep, Lowered};
use super::monitor::Monitor;
use super::narrow_weights::narrow_weights;
use super::patterns::{move_scales, recognise_functions, recognise_norms};
use super::planner::{Dependence, element_bits};
use super::share::share_steps;
use super::widen_values::widen_values;
use crate::dtype::DType::{F16, F32};
use crate::error::Result;
use crate::kernel::{Node, ValueId};
use crate::plan::{Step, View};
use crate::runtime::Device;
use crate::scalar::Scalar;
use crate::shape::{Dim, attempt};

/// A constant result this small is always computed ahead of the run.
const ALWAYS_FOLDED: i64 = 1 << 16;
/// A `float16` constant this small, such as a bias, is worth a second copy in `float32`.
const ALWAYS_WIDENED: i64 = 1 << 13;

pub async fn optimize(lowered: &mut Lowered, device: Device, monitor: &Monitor) -> Result<()> {
    let kept: Vec<_> = lowered.outputs.iter().map(|&(_, value)| value).collect();
    let mut fuser = before_fusion(lowered, &kept)?;
    for step in std::mem::take(&mut lowered.steps) {
        monitor.checkpoint().await?;
        fuser.add(step);
    }
    let (steps, mut stays_narrow) = fuser.finish();
    lowered.steps = steps;
    if device == Device::Cpu {
        kept.iter().for_each(|&value| stays_narrow[value] = true);
        widen_values(&mut lowered.steps, &mut lowered.planner, stays_narrow);
    }
    after_fusion(lowered, &kept, device)
}

fn before_fusion(Lowered { planner, steps, .. }: &mut Lowered, kept: &[ValueId]) -> Result<Fuser> {
    let values = planner.plan.values.len();
    drop_dead(steps, kept, values);
    fold_constants(steps, planner);
    for LabelledStep { step, .. } in steps.iter_mut() {
        inline_scalars(step, planner)?;
        recognise_functions(step);
    }
    recognise_norms(steps, values);
    move_scales(steps, kept, values);
    drop_dead(steps, kept, values);
    Ok(Fuser::new(steps, kept, values))
}

fn after_fusion(lowered: &mut Lowered, kept: &[ValueId], device: Device) -> Result<()> {
    let Lowered { planner, steps, .. } = lowered;
    for LabelledStep { step, .. } in steps.iter_mut() {
        recognise_functions(step);
        fold_scale(step, planner)?;
        if device == Device::WebGpu {
            narrow_weights(step, planner)?;
        } else {
            widen_small_constants(step, planner)?;
        }
    }
    drop_dead(steps, kept, planner.plan.values.len());
    planner.classify()?;
    if device == Device::WebGpu {
        inline_small_maps(steps, planner, kept);
    }
    share_steps(steps, planner, kept)
}

/// Merges each short map of data into the one step that reads it, where fusion could not since that
/// step broadcasts it.
fn inline_small_maps(steps: &mut Vec<LabelledStep>, planner: &Planner, kept: &[ValueId]) {
    let values = planner.plan.values.len();
    let (mut readers, mut makers) = (vec![0; values], vec![None; values]);
    let read = steps.iter().flat_map(|labelled| &labelled.step.inputs).map(|view| view.value);
    read.chain(kept.iter().copied()).for_each(|value| readers[value] += 1);
    for position in 0..steps.len() {
        for view in steps[position].step.inputs.clone() {
            let is_own = readers[view.value] == 1
                && matches!(planner.dependences[view.value], Dependence::Data);
            let Some(maker): Option<usize> = makers[view.value].filter(|_| is_own) else {
                continue;
            };
            if let Some(step) =
                attempt(|| with_map_inlined(&steps[maker].step, &steps[position].step))
            {
                let nodes = steps[maker].nodes.clone();
                steps[position].nodes.extend(nodes);
                steps[position].step = step;
            }
        }
        makers[steps[position].step.output] = Some(position);
    }
    drop_dead(steps, kept, values);
}

fn drop_dead(steps: &mut Vec<LabelledStep>, kept: &[ValueId], values: usize) {
    let mut wanted = vec![false; values];
    kept.iter().for_each(|&value| wanted[value] = true);
    for LabelledStep { step, .. } in steps.iter().rev() {
        if wanted[step.output] {
            step.inputs.iter().for_each(|view| wanted[view.value] = true);
        }
    }
    steps.retain(|labelled| wanted[labelled.step.output]);
}

/// Drops the steps over constants alone, whose results become constants, except where a result is
/// large and outgrows its inputs: the session would hold it for good.
fn fold_constants(steps: &mut Vec<LabelledStep>, planner: &mut Planner) {
    steps.retain(|LabelledStep { step, .. }| {
        let fixed_len = |value: ValueId| planner.values[value].len.fixed().unwrap_or(0);
        let is_constant = |value: ValueId| planner.constant(value).is_some();
        let read: i64 = step.inputs.iter().map(|view| fixed_len(view.value)).sum();
        let folds = is_constant(step.output)
            && step.inputs.iter().all(|view| is_constant(view.value))
            && step.size().fixed().is_some_and(|len| len / 2 <= read + ALWAYS_FOLDED);
        if !folds {
            planner.dependences[step.output] = Dependence::Data;
        }
        !folds
    });
}

/// Writes single constant elements into the expression, where they cost no load and no binding.
fn inline_scalars(step: &mut Step, planner: &Planner) -> Result<()> {
    let Some(expr) = &mut step.expr else { return Ok(()) };
    for (node, dtype) in &mut expr.nodes {
        let Node::Input(position) = *node else { continue };
        let view = &step.inputs[usize::from(position)];
        let repeats = |(size, stride): (&Dim, &Dim)| size.is_same(1) || stride.is_same(0);
        if let Some(constant) = planner.constant(view.value)
            && let Some(offset) = view.offset.fixed()
            && view.shape.iter().zip(&view.strides).all(repeats)
        {
            *node = Node::Constant(element_bits(&*constant.get()?, *dtype, offset as usize));
        }
    }
    tidy(step);
    Ok(())
}

/// Widens the small `float16` constants of an expression once, where the CPU would for each row.
fn widen_small_constants(step: &mut Step, planner: &mut Planner) -> Result<()> {
    let (Some(expr), given) = (&mut step.expr, step.inputs.len()) else { return Ok(()) };
    for id in 0..expr.nodes.len() {
        if let (Node::Cast(from), F32) = expr.nodes[id]
            && let (Node::Input(position), F16) = expr.nodes[usize::from(from)]
            && let view = &step.inputs[usize::from(position)]
            && planner.values[view.value].dtype == F16
            && let Some(len @ ..=ALWAYS_WIDENED) = planner.values[view.value].len.fixed()
            && let Some(constant) = planner.constant(view.value)
        {
            let halves = constant.get()?;
            let widened = |at| Scalar::from_bits(element_bits(&halves, F16, at), F16).bits(F32);
            let bytes =
                (0..len as usize).flat_map(|at| (widened(at) as u32).to_le_bytes()).collect();
            drop(halves);
            let View { value, .. } = planner.plan.table(F32, &[Dim::new(len)], bytes);
            expr.nodes[id].0 = Node::Input(step.inputs.len() as u16);
            step.inputs.push(View { value, dtype: F32, ..view.clone() });
        }
    }
    if step.inputs.len() > given {
        tidy(step);
    }
    Ok(())
}
