//! Products with block-quantised weights, which are read as they are stored.
//!
//! | rows | input as floats | input rounded to 8 bits |
//! |---|---|---|
//! | a few | [`gemv`] | [`gemv`] |
//! | many | the `float32` GEMM, on panels from [`weights`] | [`gemm`] |

mod gemm;
mod gemv;
mod rounding;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod weights;

use super::Piece;
use super::matmul::gemm::Product;
use super::matmul::operand::Matrices;
use super::matmul::target::Target;
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{BlockFormat, Step};
use weights::Weights;

/// With more rows than this, it pays to unpack each weight once for all of them.
const MAX_GEMV_ROWS: usize = 3;

pub fn run(
    step: &Step,
    format: BlockFormat,
    inputs: &[&[u8]],
    output: &mut [u8],
    piece: Piece,
) -> Result<()> {
    let input = Matrices { view: &step.inputs[0], bytes: inputs[0] };
    let weights = Weights::new(step, format, inputs);
    let (rows, columns) = (input.view.shape[0], weights.columns);
    let target = Target::new(step, inputs, DType::F32, output, piece);
    if rows <= MAX_GEMV_ROWS {
        return gemv::run(input, &weights, &target);
    } else if format.may_round_input {
        return gemm::run(input, &weights, &target);
    }
    let product = Product {
        dtype: DType::F32,
        batch: 1,
        rows,
        columns,
        depth: input.view.shape[1],
        left: &|part, buffer| input.rows(part, buffer),
        right: &|part, buffer| weights.float_panels(part, buffer),
        panels: None,
        right_period: 1,
        origin: &|_| 0,
        row_stride: columns,
    };
    product.run(&target)
}
