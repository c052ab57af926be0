//! Merges a step into the only one that reads it: maps with each other, and into the epilogue of
//! the kernel before them.
//!
//! A node's `float16` result that is fused away stays in `float32`, so it cannot overflow. A cast still
//! rounds, and so do the steps inside one node.

use super::lower::LabelledStep;
use crate::dtype::DType;
use crate::kernel::{Expr, Node, NodeId, ValueId};
use crate::plan::{Kernel, Step, View};
use crate::shape::{Shape, attempt};

/// With its output and a working buffer, a step then fits WebGPU's default of 8 bindings.
pub const MAX_INPUTS: usize = 6;
const MAX_NODES: usize = 96;
const MAX_REPEATED_NODES: usize = 6;

/// For a kernel that takes an expression: how many of the step's inputs are the kernel's own, and
/// the type of its result.
fn takes_expression(step: &Step) -> Option<(usize, DType)> {
    let input = step.inputs.first().map_or(step.dtype, |view| view.dtype);
    match step.kernel {
        Kernel::Map => Some((0, step.dtype)),
        Kernel::Reduce(reduction, _) => Some((1, reduction.result(input))),
        Kernel::Norm { .. } => Some((1, input.computed())),
        Kernel::Matmul => Some((2, input.summed())),
        Kernel::IntegerMatmul => Some((4, DType::I32)),
        Kernel::QuantizedMatmul(format) => Some((format.input_count(), DType::F32)),
        Kernel::Conv { .. } => Some((2, input.computed())),
        _ => None,
    }
}

/// Takes a stage's steps in order. It is the slowest pass, so its caller may pause between them.
pub struct Fuser {
    /// Counts views; a result that leaves the stage has one that never goes away.
    readers: Vec<usize>,
    made_by: Vec<Option<usize>>,
    /// For each value, whether it keeps its rounding when it is fused away.
    rounds: Vec<bool>,
    done: Vec<Option<LabelledStep>>,
}

impl Fuser {
    pub fn new(steps: &[LabelledStep], kept: &[ValueId], values: usize) -> Self {
        let mut readers = vec![0; values];
        kept.iter().for_each(|&value| readers[value] += 1);
        steps
            .iter()
            .flat_map(|labelled| &labelled.step.inputs)
            .for_each(|view| readers[view.value] += 1);
        let (mut origins, mut rounds) = (vec![None; values], vec![false; values]);
        for LabelledStep { step, nodes } in steps {
            // A node may also end in a cast, after steps of its own.
            rounds[step.output] = only_casts(step);
            for input in step.inputs.iter().filter(|input| origins[input.value] == nodes.first()) {
                (rounds[input.value], rounds[step.output]) = (true, false);
            }
            origins[step.output] = nodes.first();
        }
        Self { readers, made_by: vec![None; values], rounds, done: Vec::new() }
    }

    pub fn add(&mut self, mut labelled: LabelledStep) {
        let Self { readers, made_by, rounds, done } = self;
        while labelled.step.expr.is_some() {
            let inputs = &labelled.step.inputs;
            let merged = inputs.iter().rev().find_map(|view| {
                let own = inputs.iter().filter(|other| other.value == view.value).count();
                let maker = made_by[view.value].filter(|_| readers[view.value] == own)?;
                let first = &done[maker].as_ref()?.step;
                Some((maker, attempt(|| merge(first, &labelled.step, rounds[view.value]))?))
            });
            let Some((maker, step)) = merged else { break };
            let Some(mut earlier) = done[maker].take() else { break };
            earlier.step.inputs.iter().chain(inputs).for_each(|view| readers[view.value] -= 1);
            step.inputs.iter().for_each(|view| readers[view.value] += 1);
            for node in labelled.nodes {
                if let Err(at) = earlier.nodes.binary_search(&node) {
                    earlier.nodes.insert(at, node);
                }
            }
            labelled = LabelledStep { step, nodes: earlier.nodes };
        }
        made_by[labelled.step.output] = Some(done.len());
        done.push(Some(labelled));
    }

    /// Gives the steps, and for each value whether it keeps its rounding.
    pub fn finish(self) -> (Vec<LabelledStep>, Vec<bool>) {
        (self.done.into_iter().flatten().collect(), self.rounds)
    }
}

fn only_casts(step: &Step) -> bool {
    let is_cast = |(node, _): &(Node, DType)| {
        matches!(node, Node::Input(_) | Node::Constant(_) | Node::Cast(_))
    };
    matches!(step.kernel, Kernel::Map) && step.expr.iter().flat_map(|expr| &expr.nodes).all(is_cast)
}

fn merge(first: &Step, second: &Step, keeps_rounding: bool) -> Option<Step> {
    let second_own = takes_expression(second)?.0;
    let main = match (&first.kernel, &second.kernel) {
        (Kernel::Map, _) => second,
        (_, Kernel::Map) => first,
        _ => return None,
    };
    let in_order = |(position, view): (usize, &View)| {
        view.value != first.output
            || (position >= second_own && view.is_dense() && view.len().is_same(first.size()))
    };
    if !second.inputs.iter().enumerate().all(in_order) {
        return None;
    }
    // The two may see the same elements under different shapes.
    let any_shape = matches!(
        main.kernel,
        Kernel::Map | Kernel::Matmul | Kernel::IntegerMatmul | Kernel::QuantizedMatmul(_)
    );
    let shapes = [&second.shape, &first.shape];
    shapes.into_iter().filter(|&shape| any_shape || is_equal(shape, &main.shape)).find_map(
        |shape| {
            let mut builder = Builder::new(main, shape)?;
            let result = builder.splice(first, None)?;
            if let (Node::Cast(wide), DType::F16) = builder.expr.nodes[usize::from(result)]
                && builder.expr.dtype(wide) == DType::F32
                && !keeps_rounding
            {
                builder.unrounded = Some((result, wide));
            }
            let root = builder.splice(second, Some((first.output, result)))?;
            let Builder { mut expr, inputs, .. } = builder;
            expr.finish(root);
            // A convolution has room for its bias and a batch norm, which `fold_scale` then takes away.
            // A product of bytes never binds a working buffer beside all of its inputs.
            let has_room = matches!(main.kernel, Kernel::Conv { .. } | Kernel::IntegerMatmul);
            let most_inputs = MAX_INPUTS + usize::from(has_room);
            (inputs.len() <= most_inputs && expr.nodes.len() <= MAX_NODES).then(|| Step {
                kernel: main.kernel.clone(),
                inputs,
                expr: Some(expr),
                shape: shape.clone(),
                ..*second
            })
        },
    )
}

/// `reader` with the small map that makes one of its broadcast inputs computed in its own expression.
/// That repeats a little arithmetic, which on a GPU costs less than a dispatch.
pub fn with_map_inlined(map: &Step, reader: &Step) -> Option<Step> {
    let is_short =
        matches!(map.kernel, Kernel::Map) && map.expr.as_ref()?.nodes.len() <= MAX_REPEATED_NODES;
    let position = reader.inputs.iter().position(|view| view.value == map.output)?;
    let seen = reader.inputs.get(position).filter(|_| is_short)?;
    if position < takes_expression(reader)?.0 || seen.dtype != map.dtype {
        return None;
    }
    let as_seen = |input: &View| {
        let stride = input.reshaped(&[map.size()])?.strides[0];
        let strides = seen.strides.iter().map(|&own| own * stride).collect();
        Some(View {
            offset: input.offset + seen.offset * stride,
            shape: seen.shape.clone(),
            strides,
            ..*input
        })
    };
    let spread =
        Step { inputs: map.inputs.iter().map(as_seen).collect::<Option<_>>()?, ..map.clone() };
    let mut builder = Builder::new(reader, &reader.shape)?;
    let result = builder.splice(&spread, None)?;
    let root = builder.splice(reader, Some((map.output, result)))?;
    let Builder { mut expr, inputs, .. } = builder;
    expr.finish(root);
    // The GPU itself divides a product of bytes that has more inputs than it can bind.
    let most_inputs =
        MAX_INPUTS + if matches!(reader.kernel, Kernel::IntegerMatmul) { 2 } else { 0 };
    (inputs.len() <= most_inputs).then(|| Step { inputs, expr: Some(expr), ..reader.clone() })
}

/// Equality for an optional shortcut: a "no" records no guard.
fn is_equal<T: PartialEq>(a: &T, b: &T) -> bool {
    attempt(|| (a == b).then_some(())).is_some()
}

/// Drops the inputs that the expression does not read, or reads already.
pub fn tidy(step: &mut Step) {
    let Some(mut builder) = Builder::new(step, &step.shape) else { return };
    if let Some(root) = builder.splice(step, None) {
        builder.expr.finish(root);
        (step.expr, step.inputs) = (Some(builder.expr), builder.inputs);
    }
}

struct Builder {
    expr: Expr,
    inputs: Vec<View>,
    own: usize,
    shape: Shape,
    /// A `float16` node, and the `float32` one that it rounds, which is read in place of widening it again.
    unrounded: Option<(NodeId, NodeId)>,
}

impl Builder {
    fn new(main: &Step, shape: &Shape) -> Option<Self> {
        let own = takes_expression(main)?.0;
        let inputs = main.inputs[..own].to_vec();
        Some(Self { expr: Expr::default(), inputs, own, shape: shape.clone(), unrounded: None })
    }

    /// Adds what `step` stores, reading the given node in place of the given value.
    fn splice(&mut self, step: &Step, replaced: Option<(ValueId, NodeId)>) -> Option<NodeId> {
        let Some(source) = &step.expr else {
            let result = self.expr.push(Node::Result, takes_expression(step)?.1);
            return Some(self.expr.cast(result, step.dtype));
        };
        let mut ids = Vec::new();
        for &(node, dtype) in &source.nodes {
            let id = match node {
                Node::Input(position) => {
                    let view = &step.inputs[usize::from(position)];
                    match replaced {
                        Some((value, id)) if value == view.value => id,
                        _ => self.input(view)?,
                    }
                }
                Node::Cast(from)
                    if dtype == DType::F32
                        && let Some((narrow, wide)) = self.unrounded
                        && narrow == ids[usize::from(from)] =>
                {
                    wide
                }
                _ => self.expr.push(node.map_operands(|id| ids[usize::from(id)]), dtype),
            };
            ids.push(id);
        }
        ids.pop()
    }

    fn input(&mut self, view: &View) -> Option<NodeId> {
        let view = if is_equal(&view.shape, &self.shape) {
            view.clone()
        } else {
            view.reshaped(&self.shape)?
        };
        let (known, dtype) =
            (self.inputs[self.own..].iter().position(|own| is_equal(own, &view)), view.dtype);
        let position = known.map_or(self.inputs.len(), |at| self.own + at);
        if known.is_none() {
            self.inputs.push(view);
        }
        Some(self.expr.push(Node::Input(position as u16), dtype))
    }
}
