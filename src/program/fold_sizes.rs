//! Folds arithmetic on shapes. Exporters write it as operators on tiny integer tensors. Here their
//! steps are evaluated on [`Dim`]s, so the results are expressions and need no kernel.

use super::Planner;
use super::planner::{Dependence, element};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Binary, Expr, Node, Reduction, Unary, ValueId};
use crate::plan::{Kernel, Source, Step, View};
use crate::scalar::Scalar;
use crate::shape::{Dim, MAX_SIZE, attempt};

/// The longest tensor to fold. No shape, and no list of pads, is longer.
const MAX_LEN: i64 = 64;
/// Each node's result is folded as it is made, so a chain only spans the steps of one node.
const MAX_DEPTH: usize = 12;

impl Planner {
    /// The view's elements, if they are few, whole, and follow from sizes by integer arithmetic.
    pub(super) fn fold_sizes(&mut self, view: &View) -> Result<Option<Vec<Dim>>> {
        self.classify()?;
        Ok(attempt(|| self.elements(view, 0)))
    }

    /// Replaces a view by a table if [`Planner::fold_sizes`] can evaluate it. If its elements are
    /// all fixed, as with the width of a layer, the table is a constant.
    pub(super) fn with_sizes_folded(&mut self, view: View) -> Result<View> {
        self.classify()?;
        let follows_sizes = matches!(self.dependences[view.value], Dependence::Sizes);
        let sizes = if follows_sizes { self.fold_sizes(&view)? } else { None };
        Ok(sizes.map(|sizes| self.plan.sizes(view.dtype, &view.shape, &sizes)).unwrap_or(view))
    }

    fn elements(&self, view: &View, depth: usize) -> Option<Vec<Dim>> {
        self.elements_at(view, &positions(view.offset, &view.shape, &view.strides)?, depth)
    }

    fn elements_at(&self, view: &View, positions: &[usize], depth: usize) -> Option<Vec<Dim>> {
        view.dtype.integer_range()?;
        if let Some(constant) = self.constant(view.value) {
            // If memory is full, the error comes when the view is read in the usual way.
            let storage = constant.get().ok()?;
            let number = |&position: &usize| whole(element(&storage, view.dtype, position));
            return positions.iter().map(number).collect();
        }
        let all = self.value_elements(view.value, depth)?;
        positions.iter().map(|&position| all.get(position).copied()).collect()
    }

    fn value_elements(&self, value: ValueId, depth: usize) -> Option<Vec<Dim>> {
        let own = &self.plan.values[value];
        let is_short = own.len.fixed().is_some_and(|len| len <= MAX_LEN);
        if !is_short || depth > MAX_DEPTH || !matches!(self.dependences[value], Dependence::Sizes) {
            return None;
        }
        let sizes = match &own.source {
            Source::Sizes(sizes) => sizes.to_vec(),
            _ => self.run(self.plan.maker(value)?, depth + 1)?,
        };
        sizes.into_iter().map(|size| fitting(size, own.dtype)).collect()
    }

    fn run(&self, step: &Step, depth: usize) -> Option<Vec<Dim>> {
        let len = step.size().fixed()? as usize;
        let input = |position: usize| self.elements(&step.inputs[position], depth);
        let (results, own_inputs) = match &step.kernel {
            Kernel::Map => (vec![Dim::ZERO; len], 0),
            Kernel::Copy(placements) => {
                let mut results = vec![Dim::ZERO; len];
                for (part, placement) in placements.iter().enumerate() {
                    let shape = &step.inputs[part].shape;
                    let targets = positions(placement.offset, shape, &placement.strides)?;
                    targets.into_iter().zip(input(part)?).for_each(|(at, size)| results[at] = size);
                }
                (results, step.inputs.len())
            }
            Kernel::Gather(indexing) if indexing.axes.len() == 1 => {
                let (data, axis) = (&step.inputs[0], indexing.axes[0]);
                let (count, stride) = (axis.len.fixed()?, axis.stride.fixed()?);
                let mut sources = positions(data.offset, &data.shape, &data.strides)?;
                for (source, index) in sources.iter_mut().zip(input(1)?) {
                    let index = index.fixed().filter(|index| (-count..count).contains(index))?;
                    *source =
                        source.checked_add_signed((index.rem_euclid(count) * stride) as isize)?;
                }
                (self.elements_at(data, &sources, depth)?, step.inputs.len())
            }
            Kernel::Reduce(reduction, _) if len == 1 => {
                let terms = input(0)?.into_iter();
                let total = match reduction.operation() {
                    Reduction::Sum => terms.sum(),
                    Reduction::Product => terms.product(),
                    Reduction::Min => terms.reduce(Dim::at_most)?,
                    Reduction::Max => terms.reduce(Dim::at_least)?,
                    _ => return None,
                };
                (vec![total], 1)
            }
            _ => return None,
        };
        let Some(expr) = &step.expr else { return Some(results) };
        let mut inputs = vec![Vec::new(); own_inputs];
        for position in own_inputs..step.inputs.len() {
            inputs.push(input(position)?);
        }
        let evaluate = |(at, result)| evaluate(expr, result, &|input| inputs[input][at]);
        results.into_iter().enumerate().map(evaluate).collect()
    }
}

/// Where each element of a short view lies, in row-major order.
fn positions(offset: Dim, shape: &[Dim], strides: &[Dim]) -> Option<Vec<usize>> {
    let mut positions = vec![offset.fixed()?];
    for (size, stride) in shape.iter().zip(strides) {
        let size = size.fixed().filter(|size| size * positions.len() as i64 <= MAX_LEN)?;
        let stride = if size > 1 { stride.fixed()? } else { 0 };
        let row = |start: i64| (0..size).map(move |index| start + index * stride);
        positions = positions.into_iter().flat_map(row).collect();
    }
    positions.into_iter().map(|position| usize::try_from(position).ok()).collect()
}

fn whole(number: Scalar) -> Option<Dim> {
    let Scalar::Int(value) = number else { return None };
    (value.abs() <= MAX_SIZE.into()).then(|| Dim::new(value as i64))
}

/// The size, unless `dtype` would wrap it or a `Dim` has saturated.
fn fitting(size: Dim, dtype: DType) -> Option<Dim> {
    let (least, most) = dtype.integer_range()?;
    let [least, most] =
        [least, most].map(|end| end.clamp(-MAX_SIZE as i128, MAX_SIZE.into()) as i64);
    (size >= least && size <= most).then_some(size)
}

fn evaluate(expr: &Expr, result: Dim, input: &dyn Fn(usize) -> Dim) -> Option<Dim> {
    let mut values = Vec::<Dim>::new();
    let truth = |holds: bool| Dim::from(i32::from(holds));
    for &(node, dtype) in &expr.nodes {
        let at = |id: u16| values[usize::from(id)];
        let value = match node {
            Node::Input(position) => input(position.into()),
            Node::Result => result,
            Node::Constant(bits) => whole(Scalar::from_bits(bits, dtype))?,
            Node::Cast(x) if dtype == DType::Bool => truth(at(x) != 0),
            Node::Cast(x) => at(x),
            Node::Select(condition, yes, no) => at(if at(condition) != 0 { yes } else { no }),
            Node::Unary(Unary::Neg, x) => -at(x),
            Node::Unary(Unary::Abs, x) => at(x).at_least(-at(x)),
            Node::Unary(Unary::Not, x) if dtype == DType::Bool => Dim::ONE - at(x),
            Node::Unary(..) => return None,
            Node::Binary(operation, a, b) => match (operation, at(a), at(b)) {
                (Binary::Add, a, b) => a + b,
                (Binary::Sub, a, b) => a - b,
                (Binary::Mul, a, b) => a * b,
                (Binary::Div, a, b) => truncated_quotient(a, b),
                (Binary::Rem, a, b) if b != 0 => a - truncated_quotient(a, b) * b,
                (Binary::Mod, a, b) if b != 0 => a - a / b * b,
                (Binary::Max, a, b) => a.at_least(b),
                (Binary::Min, a, b) => a.at_most(b),
                (Binary::Equal, a, b) => truth(a == b),
                (Binary::NotEqual, a, b) => truth(a != b),
                (Binary::Less, a, b) => truth(a < b),
                (Binary::LessOrEqual, a, b) => truth(a <= b),
                (Binary::And, a, b) if dtype == DType::Bool => a.at_most(b),
                (Binary::Or, a, b) if dtype == DType::Bool => a.at_least(b),
                (Binary::Xor, a, b) if dtype == DType::Bool => truth(a != b),
                _ => return None,
            },
        };
        values.push(fitting(value, dtype)?);
    }
    values.pop()
}

/// Integer tensors round a quotient towards 0, where a `Dim` rounds it down.
fn truncated_quotient(a: Dim, b: Dim) -> Dim {
    if (a < 0) == (b < 0) { a / b } else { -(-a / b) }
}
