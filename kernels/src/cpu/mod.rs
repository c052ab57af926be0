//! The CPU implementation of every kernel, on SIMD128.

mod attention;
mod buffer;
mod codebook;
pub mod contours;
mod conv;
pub mod convert;
pub mod copy;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod dense_tests;
mod determinant;
mod experts;
mod features;
mod forest;
mod fourier;
mod image;
mod indexed;
mod integer;
mod interpolate;
mod linear_algebra;
mod linear_attention;
mod map;
pub mod math;
mod matmul;
mod narrow;
mod non_zero;
mod norm;
mod packed;
pub mod parallel;
mod piece;
mod pool;
mod quantized;
mod random;
mod recompute_masked;
mod recurrence;
mod reduce;
mod region_max;
mod require;
mod resample;
mod scan;
pub mod scratch;
pub mod simd;
mod sort;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;

pub use buffer::Buffer;
pub use map::Epilogue;
pub use packed::{Packed, Packing};
pub use piece::{Piece, pieces};

use crate::error::Result;
use crate::kernel::{Kernel, Step};

/// Runs one step. `inputs[i]` is the whole value that `step.inputs[i]` is a view of. Every slice
/// is aligned to 8 bytes, though a map needs only its elements aligned. `output` arrives with unspecified contents.
pub fn run(
    step: &Step,
    inputs: &[&[u8]],
    packed: Option<&Packed>,
    output: &mut [u8],
) -> Result<()> {
    run_piece(step, inputs, packed, output, Piece::WHOLE)
}

/// Runs one of the [`pieces`] of a step. Once all have run, with the same arguments, `output`
/// holds the very bits that [`run`] gives.
pub fn run_piece(
    step: &Step,
    inputs: &[&[u8]],
    packed: Option<&Packed>,
    output: &mut [u8],
    piece: Piece,
) -> Result<()> {
    match &step.kernel {
        Kernel::QuantizationRange
        | Kernel::LinearAttention(_)
        | Kernel::RegionMax
        | Kernel::ExpertMatmul(_)
        | Kernel::CodebookMatmul { .. }
        | Kernel::Forest(_)
        | Kernel::Require(_)
            if !cfg!(feature = "onnx") =>
        {
            Err(crate::error!(Internal, "this build has no kernels for ONNX"))
        }
        Kernel::Matmul => matmul::run(step, inputs, packed, output, piece),
        Kernel::IntegerMatmul => integer::run(step, inputs, packed, output, piece),
        Kernel::QuantizationRange => integer::find_range(&step.inputs[0], inputs[0], output),
        Kernel::Conv { sliding, groups, .. } => conv::Conv::new(step, sliding, *groups, inputs[0])
            .run(step, inputs, packed, output, piece),
        &Kernel::QuantizedMatmul(format) => quantized::run(step, format, inputs, output, piece),
        Kernel::Attention(settings) => attention::run(step, settings, inputs, output, piece),
        Kernel::Recurrence(passes) => recurrence::run(step, passes, inputs, output, piece),
        Kernel::Pool { kind, sliding } => pool::run(step, *kind, sliding, inputs[0], output),
        Kernel::Map => map::run(step, inputs, output, piece),
        Kernel::Copy(placements) => copy::run(step, placements, inputs, output),
        &Kernel::Reduce(reduction, lanes) => {
            reduce::run(step, reduction, lanes, inputs, output).map(drop)
        }
        &Kernel::Norm { kind, lanes, epsilon } => {
            norm::run(step, kind, lanes, epsilon, inputs, output)
        }
        &Kernel::Scan { lanes, multiplies, exclusive, reversed } => scan::run(
            step,
            lanes,
            multiplies,
            scan::Order { exclusive, reversed },
            inputs[0],
            output,
        ),
        Kernel::Narrow => narrow::run(step, inputs[0], output),
        Kernel::RecomputeMasked => recompute_masked::run(step, inputs, output),
        &Kernel::Resample(lanes) => resample::run(step, lanes, inputs, output),
        &Kernel::Random(settings) => random::run(step, settings, inputs[0], output),
        &Kernel::Fourier(form) => fourier::run(step, form, inputs, output, piece),
        &Kernel::LinearAttention(settings) => {
            linear_attention::run(step, settings, inputs, output, piece)
        }
        Kernel::Reinterpret => {
            let start = step.inputs[0].offset * step.inputs[0].dtype.size();
            let len = step.size() * step.dtype.size();
            output[..len].copy_from_slice(&inputs[0][start..][..len]);
            Ok(())
        }
        Kernel::Determinant => determinant::run(step, inputs[0], output, piece),
        &Kernel::LinearAlgebra(method) => linear_algebra::run(step, method, inputs, output, piece),
        Kernel::Interpolate => interpolate::run(step, inputs, output, piece),
        Kernel::RegionMax => region_max::run(step, inputs, output, piece),
        &Kernel::ExpertMatmul(format) => experts::run(step, format, inputs, output, piece),
        &Kernel::CodebookMatmul { block_size } => {
            codebook::run(step, block_size, inputs, output, piece)
        }
        &Kernel::Forest(reduction) => forest::run(step, reduction, inputs, output, piece),
        &Kernel::Require(rule) => require::run(rule, &step.inputs[0], inputs[0], output),
        &Kernel::Features(task) => features::run(step, task, inputs, output, piece),
        Kernel::Image(imaging) => image::run(step, imaging, inputs, output),
        Kernel::Gather(indexing) => indexed::gather(step, indexing, inputs, output, piece),
        Kernel::Scatter { indexing, target, combine } => {
            indexed::scatter(step, indexing, target, *combine, inputs, output)
        }
        Kernel::NonZero => {
            non_zero::run(&step.inputs[0], inputs[0], output);
            Ok(())
        }
        &Kernel::Sort { lanes, keep, descending } => {
            sort::sort(step, lanes, keep, descending, inputs, output, piece)
        }
    }
}
