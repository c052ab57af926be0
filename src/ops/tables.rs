//! Tables that lowering works out on the host.

use super::prelude::*;
use crate::error::try_with_capacity;
use crate::plan::Term;

const SHORT_ROW: i64 = 15;

/// The coordinate along `axis`, for each element of `shape`.
pub(super) fn coordinates(plan: &mut Plan, shape: &[Dim], axis: usize) -> Result<View> {
    let line = plan.iota(shape[axis])?;
    Ok(super::lanes::spread(&line, &[axis], shape.len()).broadcast(shape))
}

/// A matrix that is constant along each diagonal, as a view of one line. `entry` is given how far a
/// diagonal lies above the main one, and the value of `diagonal`.
pub(super) fn toeplitz(
    plan: &mut Plan,
    dtype: DType,
    [rows, columns]: [Dim; 2],
    diagonal: Dim,
    entry: &dyn for<'f> Fn(Term<'f>, Term<'f>) -> Term<'f>,
) -> Result<View> {
    let positions = plan.iota(rows + columns)?;
    // Saturating to int32 keeps a far diagonal outside the matrix.
    let diagonal = plan.size(diagonal, DType::I32);
    // Many short rows are quickest to read if each starts just after the one before, and runs backwards.
    let has_short_rows = columns.fixed().is_some_and(|count| count <= SHORT_ROW);
    let start = if has_short_rows { columns } else { rows };
    let main = plan.size(start, DType::I32);
    let line = plan.map(dtype, &positions.shape, &|f| {
        let (position, main) = (f.input(&positions), f.input(&main));
        entry(if has_short_rows { main - position } else { position - main }, f.input(&diagonal))
    });
    let step = if has_short_rows { -1 } else { 1 };
    let mut matrix = line.sliced(0, start, columns, step).with_axis(0, rows);
    matrix.strides[0] = Dim::new(-step);
    Ok(matrix)
}

/// A table that follows `sizes`. `entry` is given their values and an element's row-major position.
pub(super) fn computed_table<const N: usize>(
    plan: &mut Plan,
    dtype: DType,
    shape: &[Dim],
    sizes: [Dim; N],
    entry: impl Fn([i64; N], i64) -> Scalar + 'static,
) -> Result<View> {
    let sizes = [&sizes[..], &[shape::product(shape)]].concat();
    plan.generated(dtype, shape, &sizes, move |values| {
        let (sizes, len) = (std::array::from_fn(|at| values[at]), values[N]);
        encode(dtype, len as usize, &|position| entry(sizes, position as i64))
    })
}

/// A table of the first of `values`, as many as `shape` has room for.
pub(super) fn constant_table(
    plan: &mut Plan,
    dtype: DType,
    shape: &[usize],
    values: &[f64],
) -> Result<View> {
    let bytes = encode(dtype, shape.iter().product(), &|position| values[position].into())?;
    Ok(plan.table(dtype, &shape.iter().map(|&size| size.into()).collect::<Shape>(), bytes))
}

fn encode(dtype: DType, len: usize, element: &dyn Fn(usize) -> Scalar) -> Result<Vec<u8>> {
    let mut bytes = try_with_capacity(len.saturating_mul(dtype.size()))?;
    for position in 0..len {
        bytes.extend_from_slice(&element(position).bits(dtype).to_le_bytes()[..dtype.size()]);
    }
    Ok(bytes)
}
