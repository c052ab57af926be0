//! Matrix products. Convolution is built from the same parts.

mod bias;
mod few_rows;
pub(super) mod gemm;
mod gemv;
pub(super) mod grid;
mod halves;
pub(super) mod inner;
pub(super) mod lane;
pub(super) mod operand;
pub(super) mod pack_buffer;
pub(super) mod panels;
pub(super) mod strip;
pub(super) mod target;
mod tiny;

use super::packed::Layout;
use super::{Packed, Piece};
use crate::error::Result;
use crate::kernel::{Step, View};
use gemm::Product;
use operand::{Matrices, split_shape};
use panels::Panels;
use target::Target;

/// The right side as `[batch…, lines, depth]`, without the leading axes along which it repeats.
pub(super) fn right_side(step: &Step) -> View {
    let axis = step.inputs[1].rank() - 2;
    let mut right = step.inputs[1].clone().swapped(axis, axis + 1);
    while right.rank() > 2 && (right.shape[0] == 1 || right.strides[0] == 0) {
        right = right.at(0, 0);
    }
    right
}

/// If the whole batch shares the right side, the left side's matrices become one if its strides allow.
fn sides(step: &Step) -> (View, View) {
    let (mut left, right) = (step.inputs[0].clone(), right_side(step));
    if right.rank() == 2 {
        let (batch, [rows, depth]) = split_shape(&left);
        left = left.reshaped(&[batch * rows, depth]).unwrap_or(left);
    }
    (left, right)
}

/// The right side, the axis of its lines, and its layout. A few columns would be mostly padding.
pub(super) fn packing(step: &Step, layout: Layout) -> Option<(View, usize, Layout)> {
    let right = right_side(step);
    let line_axis = right.rank() - 2;
    (right.shape[line_axis] >= 4).then_some((right, line_axis, layout))
}

pub fn run(
    step: &Step,
    inputs: &[&[u8]],
    packed: Option<&Packed>,
    output: &mut [u8],
    piece: Piece,
) -> Result<()> {
    let (left, right) = sides(step);
    let ((batch, [rows, depth]), (right_period, [columns, _])) =
        (split_shape(&left), split_shape(&right));
    let dtype = left.dtype;
    let target = Target::new(step, inputs, dtype.summed(), output, piece);
    let a = Matrices { view: &left, bytes: inputs[0] };
    let b = Matrices { view: &right, bytes: inputs[1] };
    if depth == 0 {
        return target.zeros();
    } else if let Some(outcome) = packed.is_none().then(|| tiny::run(a, b, &target)).flatten() {
        return outcome;
    } else if columns == 1 {
        return gemv::run(a, b, batch, &target);
    } else if rows == 1 && packed.is_none() {
        return gemv::run(b, a, batch, &target);
    } else if packed.is_none() && left.rank() == 2 && gemv::suits_each_row(&right, rows) {
        let (left, right) = (left.clone().with_axis(1, 1), right.clone().with_axis(0, rows));
        return gemv::run(
            Matrices { view: &right, ..b },
            Matrices { view: &left, ..a },
            rows,
            &target,
        );
    }
    let panels = packed.map(|packed| Panels::of(&packed.packing, &packed.bytes));
    let product = Product {
        dtype,
        batch,
        rows,
        columns,
        depth,
        left: &|part, scratch| a.rows(part, scratch),
        right: &|part, scratch| match panels {
            Some(panels) => panels.get(part, scratch),
            None => b.panels(part, scratch),
        },
        panels,
        right_period,
        origin: &|batch| batch * rows * columns,
        row_stride: columns,
    };
    match panels {
        Some(panels) if rows == 1 || panels.is_narrow() && rows <= few_rows::MAX_ROWS => {
            few_rows::run(&product, panels, &target)
        }
        _ => product.run(&target),
    }
}
