//! The small, closed set of things that a device can do.
//!
//! Operators lower to a list of [`Step`]s, each of which reads [`View`]s of earlier values and
//! fills one new row-major value. Devices know steps and nothing of operators.
//!
//! A device may rely on these: a step's output is never empty (an input may be); every view stays
//! inside its value; every value has fewer than 2³¹ elements; the output is none of the inputs.

mod attention;
mod expr;
pub mod features;
mod fourier;
pub mod image;
mod indexing;
mod lanes;
mod linear_algebra;
mod linear_attention;
mod quantized;
mod random;
mod recurrence;
mod rule;
mod sliding;
mod view;

pub use attention::{Attention, Masking};
pub use expr::{Binary, Expr, Node, NodeId, Unary};
pub use fourier::{Fourier, FourierLines};
pub use indexing::{IndexedAxis, Indexing, OutOfRange};
pub use lanes::{Lanes, Norm, Reduction};
pub use linear_algebra::LinearAlgebra;
pub use linear_attention::{LinearAttention, LinearAttentionSizes};
pub use quantized::BlockFormat;
pub use random::Random;
pub use recurrence::{Pass, PassInput, Recurrence, RecurrenceSizes};
pub use rule::Rule;
pub use sliding::{Padding, Pool, Sliding};
pub use view::{
    MAX_VIEW_RANK, Sizes, Strides, ValueId, View, coalesce, element_count, row_major_strides,
};

use crate::dtype::DType;
use smallvec::SmallVec;
use std::fmt::Debug;

/// A kernel's sizes are numbers when it runs, and may be expressions while it is planned.
pub trait Size: Copy + Debug + PartialEq {
    /// The signed counterpart, for strides and padding.
    type Signed: Copy + Debug + PartialEq;

    const ONE: Self;

    fn product(sizes: &[Self]) -> Self;
}

impl Size for usize {
    type Signed = isize;

    const ONE: Self = 1;

    fn product(sizes: &[Self]) -> Self {
        element_count(sizes)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub kernel: Kernel,
    /// The kernel's own inputs, in the order that its variant gives, then those of `expr`.
    pub inputs: Vec<View>,
    /// The expression that is stored for each element. Its type is the output's.
    ///
    /// [`Kernel::Map`] only evaluates it. `Reduce`, `Norm`, `Conv` and the products may have one as
    /// their epilogue, which reads [`Node::Result`]; the other kernels have none. Without one, the
    /// kernel's result is stored as it is, or rounded if the output is `float16`.
    pub expr: Option<Expr>,
    pub output: ValueId,
    pub dtype: DType,
    pub shape: Sizes,
}

impl Step {
    /// The number of output elements.
    pub fn size(&self) -> usize {
        element_count(&self.shape)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kernel<S: Size = usize> {
    /// Evaluates the step's expression. It may have no inputs.
    Map,
    /// Copies input `i` to placement `i` of the output, bit for bit, for any dtype. Placements do
    /// not overlap, and the rest of the output is left unchanged. No input is empty, and there may
    /// be thousands.
    Copy(SmallVec<[Placement<S>; 1]>),
    /// Input: dense lanes of any computing dtype. Output: `[outer, inner]`.
    Reduce(Reduction, Lanes<S>),
    /// Running sums, or products if it `multiplies`, along dense lanes of any computing dtype. They
    /// are kept in [`DType::summed`], or in 64 bits if the output has them.
    Scan { lanes: Lanes<S>, multiplies: bool, exclusive: bool, reversed: bool },
    /// Input: dense 64-bit integers. Output: the same numbers as `int32` or `uint32`. The step
    /// fails with `LimitExceeded` if one does not fit.
    Narrow,
    /// Recomputes attention's weighted sums where a masked key's weight of 0 met a NaN or an
    /// infinity. Inputs, of one computed float dtype: dense sums `[batch…, queries, width]`; the
    /// dense weights `[batch…, queries, keys]` and the values `[batch…, keys, width]` that gave
    /// them; and dense scores, shaped as the weights. Each sum that is NaN is recomputed without
    /// the keys that score −∞.
    RecomputeMasked,
    /// Normalises dense lanes of floats; the result is in [`DType::computed`].
    Norm { kind: Norm, lanes: Lanes<S>, epsilon: f64 },
    /// Inputs: `[batch…, m, k]` and `[batch…, k, n]` with equal batch sizes, any strides and one
    /// dtype: a float, or a 32- or 64-bit integer. The result, `[batch…, m, n]`, is in
    /// [`DType::summed`], and integers wrap. `k` may be 0. Use the inputs' shapes, not the step's,
    /// which may be any reshape of the result.
    ///
    /// On the CPU, either side may be `float16` beside `float32`.
    ///
    /// On the GPU, the right side may be narrower: `float16` or bytes beside
    /// `float32`. Bytes are less their column's zero point, which a third input gives as
    /// `float32`, shaped as the step.
    Matmul,
    /// Inputs: `[batch…, m, k]` and `[batch…, k, n]`, as for `Matmul`, but each of `uint8` or `int8`;
    /// then their zero points, `[batch…, m]` and `[batch…, n]`, with any strides and each in the dtype
    /// of its side. The result is the product of the sides less their zero points, as `int32`, which wraps.
    IntegerMatmul,
    /// Input: dense `float32`, not empty. Output: two words of `uint32`, which hold the bits of the
    /// `float32` scale, and the zero point, that map the input and 0 onto the range of `uint8`:
    ///
    /// ```text
    /// least = min(0, x…)    range = max(0, x…) − least
    /// scale = range == 0 ? 1 : range / 255    zero point = uint8(roundEven(−least / scale))
    /// ```
    ///
    /// A NaN in the input makes the scale NaN.
    QuantizationRange,
    /// Inputs, all dense: `[m, k]` of `float32` or `float16`, where `k` is not 0; the weights,
    /// `[n, blocks, block bytes]` of `uint8`; their scales, `[n, blocks]` of either float; and, if the
    /// format has them, their packed zero points, `[n, bytes]` of `uint8`. All but the first have an
    /// offset of 0. The last block may reach past `k`. The result, `[m, n]`, is in `float32`, and the
    /// step's shape may be any reshape of it.
    QuantizedMatmul(BlockFormat),
    /// Its inputs and its meaning are given with its settings.
    Attention(Attention<S>),
    /// The serial part of recurrent layers, for any number of time steps.
    Recurrence(Recurrence),
    /// Inputs, of one float dtype: the image, seen as `[n, c, h, w]` and dense in the order that
    /// `channels_last` says; the filter, seen as `[out, c / groups, h, w]`, with any strides.
    /// The result is in [`DType::computed`].
    Conv { sliding: Sliding<S>, groups: usize, padding: Padding },
    /// Input: an image, as for `Conv`, of a float dtype or, for `Max`, any numeric one.
    /// Padding is left out of each window; one that is all padding gives 0.
    Pool { kind: Pool, sliding: Sliding<S> },
    /// Inputs: the data, of any dtype; one input of indices for each of `axes`; and, with
    /// [`OutOfRange::Ignore`], the values to fill in. All have the output's shape. Each element is
    /// read at the data view's own position plus `Σ index · stride`.
    Gather(Indexing<S>),
    /// Inputs: dense data, of any dtype, which the output starts as, and which without `combine` may
    /// be one element repeated; the updates; one input of indices for each of `axes`, shaped as the
    /// updates. Each update goes to its position in `target` plus `Σ index · stride`, in row-major
    /// order. It replaces what is there, or is combined with it by `combine`: `Add`, `Mul`, `Min` or
    /// `Max`, on a [`DType::computed`] type.
    /// For `Add` alone, axes of `target` may run inside an indexed axis, so that slices overlap. The
    /// order of their updates then depends on the shapes.
    Scatter { indexing: Indexing<S>, target: Placement<S>, combine: Option<Binary> },
    /// Input: dense `bool`s, not empty, of rank 1 or more. Output: `[rows, rank]` of `int32`, the
    /// coordinates of the first `rows` that are true, in row-major order. Rows left over hold −1.
    NonZero,
    /// Input: dense lanes of any computing dtype. Output: `[outer, keep, inner]` of `int32`, the
    /// positions of each lane's first `keep` elements in sorted order. Ties go to the lowest
    /// position, −0 equals 0, and NaN is last in both directions.
    Sort { lanes: Lanes<S>, keep: S, descending: bool },
    /// Inputs, all dense: lanes of floats; `[count, taps]` positions in a lane, as `int32`;
    /// `[count, taps]` weights in [`DType::computed`]. Output: `[outer, count, inner]`, the
    /// weighted sums, in any float dtype with the same computed type. A tap of weight 0 is skipped.
    Resample(Lanes<S>),
    /// Inputs, all dense: `[n, c, sizes…]` of `float32` or `float64`, not empty, with one to three sizes;
    /// `[n, axes, taps, points]` positions on each of those axes, as `int32`, with at most four taps; and
    /// their weights, in the images' dtype. Output: `[n, c, points]`, the sum over each choice of one tap
    /// an axis, of the pixel times the product of the weights. Where that product is 0, the term is 0.
    /// The weight of a position outside its axis counts as 0.
    Interpolate,
    /// Its input and its meaning are given with its settings.
    Random(Random),
    /// Its inputs and its meaning are given with its forms.
    Fourier(Fourier),
    /// Its inputs and its meaning are given with its settings.
    LinearAttention(LinearAttention),
    /// Input: dense elements of 4 bytes or more. Output: the same bytes, as another such dtype.
    Reinterpret,
    /// Input: dense square matrices of `float32` or `float64`, not empty. Output: their determinants.
    Determinant,
    /// Its inputs and its meaning are given with its methods.
    LinearAlgebra(LinearAlgebra),
    /// Inputs, dense: an image of `float32`, `[height, width, channels]`; and regions inside it, as
    /// `int32` rows of top, bottom, left and right, with the ends left out. Output: `[regions…,
    /// channels]`, the greatest of the least finite number and each region's, or 0 if it is empty.
    /// NaN is passed over.
    RegionMax,
    /// Multiplies each row by the weights of its own expert. Inputs, all dense with an offset of 0:
    /// `[m, k]`, where `k` is not 0; each row's expert, `[m]` of `int32`, all in range; and the weights.
    /// With a format, those are `QuantizedMatmul`'s, each with a first axis for the experts, and the
    /// rows are `float32`. Without, they are `[experts, n, k]`, of the rows' float dtype. Output:
    /// `[m, n]`, in the rows' [`DType::computed`].
    ExpertMatmul(Option<BlockFormat>),
    /// Multiplies by `[k, n]` weights that are 4-bit codes, column after column. Inputs, all dense with
    /// an offset of 0: `[m, k]` of `float32`, where `k` is not 0; the codes' bytes, each with its high
    /// half first; a `float32` scale for each `block_size` codes, a power of two from 16; and the 16
    /// `float32` numbers that the codes stand for. Output: `[m, n]` of `float32`.
    CodebookMatmul { block_size: usize },
    /// Takes each row down each of some decision trees, and combines the votes of the leaves by `Sum`,
    /// `Min` or `Max`. A score without votes is 0, ∞ or −∞. Inputs, all dense with an offset of 0, and
    /// none empty: the features, `[rows, width]` of `float32`; the nodes, `[count, 4]` of `uint32`; each
    /// tree's root and each vote's target, as lists of `uint32`; and each vote's weight, in the output's
    /// dtype. Output: `[rows, targets]` of `float32` or `float64`.
    ///
    /// A node has the bits of a `float32` threshold, a feature's position, and two nodes. A row goes on to
    /// the second if its feature is at most the threshold, and otherwise to the first. A leaf leads to
    /// itself, and its first word is the position of its votes, which end before a target that is out of
    /// range. Tables that break these rules give unspecified scores, but do no harm.
    Forest(Reduction),
    /// Input: dense `bool`s. The step fails with the rule's error if one is true. Output: as many zeros
    /// of `int32`, so that other steps can depend on the check.
    Require(Rule),
    /// Its inputs and its meaning are given with its tasks.
    Features(features::Features),
    /// Work on images and boxes. All inputs are dense.
    Image(image::Imaging<S>),
}

impl<S: Size> Kernel<S> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::Copy(_) => "copy",
            Self::Reduce(..) => "reduce",
            Self::Scan { .. } => "scan",
            Self::Narrow => "narrow",
            Self::RecomputeMasked => "recompute-masked",
            Self::Norm { .. } => "norm",
            Self::Matmul => "matmul",
            Self::IntegerMatmul => "integer-matmul",
            Self::QuantizationRange => "quantization-range",
            Self::QuantizedMatmul(_) => "quantized-matmul",
            Self::Attention(_) => "attention",
            Self::Recurrence(_) => "recurrence",
            Self::Conv { .. } => "conv",
            Self::Pool { .. } => "pool",
            Self::Gather(_) => "gather",
            Self::Scatter { .. } => "scatter",
            Self::NonZero => "nonZero",
            Self::Sort { .. } => "sort",
            Self::Resample(_) => "resample",
            Self::Interpolate => "interpolate",
            Self::Random(_) => "random",
            Self::Fourier(_) => "fourier",
            Self::LinearAttention(_) => "linear-attention",
            Self::Reinterpret => "reinterpret",
            Self::Determinant => "determinant",
            Self::LinearAlgebra(method) => method.name(),
            Self::RegionMax => "region-max",
            Self::ExpertMatmul(_) => "expert-matmul",
            Self::CodebookMatmul { .. } => "codebook-matmul",
            Self::Forest(_) => "forest",
            Self::Require(_) => "require",
            Self::Features(features) => features.name(),
            Self::Image(imaging) => imaging.task.name(),
        }
    }
}

/// Where one input goes in a step's output: an offset and strides, counted in elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement<S: Size = usize> {
    pub offset: S,
    pub strides: SmallVec<[S::Signed; 8]>,
}
