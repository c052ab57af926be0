//! Keeps `float16` results in `float32` between the steps of a stage on the CPU, which computes in
//! `float32` anyway, and takes longer to convert an element than to read twice its bytes.

use super::Planner;
use super::fuse::tidy;
use super::lower::LabelledStep;
use crate::dtype::DType::{F16, F32};
use crate::kernel::Node;
use crate::plan::{Kernel, Step};

/// `stays_narrow` has an entry for each value: whether it leaves the stage, or must be rounded.
pub fn widen_values(
    steps: &mut [LabelledStep],
    planner: &mut Planner,
    mut stays_narrow: Vec<bool>,
) {
    for LabelledStep { step, .. } in steps.iter() {
        for (position, view) in step.inputs.iter().enumerate() {
            stays_narrow[view.value] |= view.dtype != F16 || !takes_wide(step, position);
        }
    }
    let mut is_widened = vec![false; stays_narrow.len()];
    for LabelledStep { step, .. } in steps {
        let mut has_changed = false;
        for (position, view) in (0..).zip(&mut step.inputs) {
            if !is_widened[view.value] {
                continue;
            }
            (view.dtype, has_changed) = (F32, true);
            let Some(expr) = &mut step.expr else { continue };
            for id in 0..expr.nodes.len() {
                if let Node::Cast(from) = expr.nodes[id].0
                    && expr.nodes[usize::from(from)] == (Node::Input(position), F16)
                {
                    expr.nodes[id].0 = Node::Input(position);
                }
            }
        }
        if has_changed && step.expr.is_some() {
            tidy(step);
        }
        if step.dtype == F16 && !stays_narrow[step.output] && stop_rounding(step) {
            (step.dtype, planner.plan.values[step.output].dtype) = (F32, F32);
            is_widened[step.output] = true;
        }
    }
}

/// Whether the step would do the same with this `float16` input in `float32`.
fn takes_wide(step: &Step, position: usize) -> bool {
    let own = match step.kernel {
        Kernel::Matmul => 2,
        Kernel::Norm { .. } => 1,
        Kernel::Attention(_) => return true,
        _ => 0,
    };
    let Some(expr) = step.expr.as_ref().filter(|_| position >= own) else { return position < own };
    let input = (Node::Input(position as u16), F16);
    let mut is_only_widened = expr.nodes.contains(&input) && expr.nodes.last() != Some(&input);
    for &(node, dtype) in &expr.nodes {
        node.map_operands(|id| {
            let widens = matches!((node, dtype), (Node::Cast(_), F32));
            is_only_widened &= widens || expr.nodes[usize::from(id)] != input;
            id
        });
    }
    is_only_widened
}

/// Has the step give the `float32` that it would round to `float16`, and says whether it can.
fn stop_rounding(step: &mut Step) -> bool {
    if !matches!(
        step.kernel,
        Kernel::Map | Kernel::Matmul | Kernel::Norm { .. } | Kernel::Attention(_)
    ) {
        return false;
    }
    let Some(expr) = &mut step.expr else { return true };
    match expr.nodes[usize::from(expr.root())].0 {
        Node::Cast(wide) if expr.dtype(wide) == F32 => {
            expr.finish(wide);
            true
        }
        _ => false,
    }
}
