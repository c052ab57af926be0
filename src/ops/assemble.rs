//! Operators that build a tensor from parts: joining, padding, rolling and masking.

use super::prelude::*;
use super::tables::toeplitz;
use crate::kernel::Binary;

choices! {
    enum PadMode { Constant = "constant", Edge = "edge", Reflection = "reflection" }
}

operators! {
    struct Join(inputs: Vec<View>, axis: i64)
    /// Joins tensors along an axis. Their other sizes must be equal.
    fn concat { infer: |op| op.infer(false), returns: Returns::One("INPUTS") }
    /// Joins tensors of one shape along a new axis.
    fn stack { infer: |op| op.infer(true), returns: Returns::One("INPUTS") }

    struct Pad(input: View, beginning_padding: Vec<Dim>, ending_padding: Vec<Dim>) {
        mode: PadMode = PadMode::Constant,
        value: Scalar = 0,
    }
    /// Adds elements before and after each axis: a constant, copies of the edge, or a mirror image
    /// that leaves the edge out.
    fn pad {}

    struct Roll(input: View, shifts: OneOrMany<Dim>) {
        axes: Option<Vec<i64>>,
    }
    /// Moves the elements along each of axes by its shift, or all by one; those that pass the end come
    /// round to the start. Without axes, they move in row-major order.
    fn roll { history: History::since("0.2.0") }

    struct Triangular(input: View [DTypes::COMPUTING]) {
        upper: bool = true,
        diagonal: Dim = 0,
    }
    /// Keeps the upper or lower triangle of each matrix, and zeroes the rest. A positive diagonal
    /// moves the boundary up, and a negative one down.
    fn triangular {}
}

impl Join {
    fn infer(&self, stacks: bool) -> Result<Specs> {
        let first = &self.inputs[0];
        let mut joined = first.shape.clone();
        let axis = self.axis.axis(joined.len() + usize::from(stacks))?;
        for (position, View { shape, .. }) in self.inputs.iter().enumerate().skip(1) {
            let mut fits = shape.len() == joined.len();
            for (at, (total, &size)) in joined.iter_mut().zip(shape).enumerate() {
                let grows = at == axis && !stacks;
                fits &= grows || !total.differs(size);
                *total = if grows { *total + size } else { total.unified(size) };
            }
            ensure!(
                fits,
                ShapeMismatch,
                "inputs[{position}] has shape {}, but must match the {} of inputs[0]{}",
                List(shape),
                List(&first.shape),
                if stacks { "" } else { ", except on axis" }
            );
        }
        if stacks {
            joined.insert(axis, self.inputs.len().into());
        }
        shaped(first, joined)
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let (dtype, shape) = (cx.dtype(), cx.shape());
        let (axis, whole) = (self.axis.axis(shape.len())?, View::dense(0, dtype, shape));
        let (mut parts, mut start) = (Vec::new(), Dim::ZERO);
        for part in self.inputs.iter().cloned() {
            let part = if part.rank() < shape.len() { part.with_axis(axis, 1) } else { part };
            let size = part.shape[axis];
            if size.is_same(shape[axis]) {
                return one(part);
            }
            parts.push((part, whole.clone().sliced(axis, start, size, 1)));
            start += size;
        }
        one(cx.plan.assemble(dtype, shape, parts))
    }
}

impl Pad {
    fn infer(&self) -> Result<Specs> {
        let mut shape = self.input.shape.clone();
        self.value.element(self.input.dtype)?;
        for side in [&self.beginning_padding, &self.ending_padding] {
            for (axis, added) in side.counted_sizes(shape.len(), 0)?.into_iter().enumerate() {
                let size = self.input.shape[axis];
                let is_too_short = match *self.mode {
                    PadMode::Constant => false,
                    PadMode::Edge => size == 0,
                    PadMode::Reflection => added.exceeds(size - 1),
                };
                ensure!(
                    !(is_too_short && added.exceeds(0)),
                    ShapeMismatch,
                    "{} is {}, but an axis of {size} is too short to give {added} in this mode",
                    side.name,
                    side.given
                );
                shape[axis] += added;
            }
        }
        shaped(&self.input, shape)
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let border = match *self.mode {
            PadMode::Constant => Border::Constant(*self.value),
            PadMode::Edge => Border::Edge,
            PadMode::Reflection => Border::Reflection,
        };
        let shape = cx.shape();
        one(padded(cx.plan, &self.input, &self.beginning_padding, shape, border))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Border {
    Constant(Scalar),
    Edge,
    Reflection,
}

/// Grows `input` to `shape`, with `before[axis]` elements ahead of it, in one copy.
pub(super) fn padded(
    plan: &mut Plan,
    input: &View,
    before: &[Dim],
    shape: &[Dim],
    border: Border,
) -> View {
    if input.shape[..] == *shape {
        return input.clone();
    }
    let fill = match border {
        Border::Constant(value) => Some(plan.scalar(value, input.dtype)),
        _ => None,
    };
    // Axis by axis, each part that comes from the input is cut in three: the padding before, the
    // input, and the padding after. Constant padding spans all the later axes, and is not cut
    // again.
    let mut parts = vec![(input.clone(), View::dense(0, input.dtype, shape))];
    let mut filled = Vec::new();
    for (axis, (&size, &lead)) in input.shape.iter().zip(before).enumerate() {
        let sides = [(true, Dim::ZERO, lead), (false, lead + size, shape[axis] - lead - size)];
        for (source, target) in std::mem::take(&mut parts) {
            for (is_leading, start, count) in sides.into_iter().filter(|side| side.2 != 0) {
                let side = target.clone().sliced(axis, start, count, 1);
                if let Some(fill) = &fill {
                    filled.push((fill.broadcast(&side.shape), side));
                    continue;
                }
                let (from, step) = match (border, is_leading) {
                    (Border::Edge, true) => (Dim::ZERO, 0),
                    (Border::Edge, false) => (size - 1, 0),
                    (_, true) => (count, -1),
                    (_, false) => (size - 2, -1),
                };
                parts.push((source.clone().sliced(axis, from, count, step), side));
            }
            parts.push((source, target.sliced(axis, lead, size, 1)));
        }
    }
    parts.append(&mut filled);
    plan.assemble(input.dtype, shape, parts)
}

impl Roll {
    fn infer(&self) -> Result<Specs> {
        let axes = self.axes.axes_or(self.input.rank(), 0..1)?;
        if self.shifts.len() != 1 {
            self.shifts.check_count(axes.len())?;
        }
        let is_far = |shift: &Dim| shift.exceeds(i32::MAX) || shift.is_below(-i32::MAX);
        self.shifts.check_value(!self.shifts.iter().any(is_far), "be within ±(2^31 - 1)")?;
        same_as(&self.input)
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let (input, plan) = (&*self.input, &mut *cx.plan);
        let source =
            if self.axes.is_some() { input.clone() } else { plan.reshape(input, &[input.len()]) };
        let shape = source.shape.clone();
        let mut parts = vec![(source, View::dense(0, input.dtype, &shape))];
        for (axis, &shift) in
            self.axes.axes_or(input.rank(), 0..1)?.into_iter().zip(self.shifts.iter().cycle())
        {
            let wrapped = shift % shape[axis];
            let moved = shape[axis] - wrapped;
            for (from, to) in std::mem::take(&mut parts) {
                parts.push((
                    from.clone().sliced(axis, 0, moved, 1),
                    to.clone().sliced(axis, wrapped, moved, 1),
                ));
                parts.push((from.sliced(axis, moved, wrapped, 1), to.sliced(axis, 0, wrapped, 1)));
            }
        }
        let rolled = plan.assemble(input.dtype, &shape, parts);
        one(plan.reshape(&rolled, &input.shape))
    }
}

impl Triangular {
    fn infer(&self) -> Result<Specs> {
        self.input.check_shape(self.input.rank() >= 2, "rank 2 or more")?;
        same_as(&self.input)
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let input = &*self.input;
        let matrix = [2, 1].map(|from_end| input.shape[input.rank() - from_end]);
        let mut is_kept = toeplitz(cx.plan, DType::Bool, matrix, *self.diagonal, &|own, edge| {
            let (low, high) = if *self.upper { (edge, own) } else { (own, edge) };
            low.binary(Binary::LessOrEqual, high)
        })?;
        // A map takes about as long to find a row as to select this many elements.
        if matrix[1].fixed().is_some_and(|columns| columns <= 256) {
            is_kept = cx.plan.dense(&is_kept);
        }
        one(cx
            .plan
            .map(input.dtype, &input.shape, &|f| f.input(&is_kept).select(f.input(input), 0)))
    }
}
