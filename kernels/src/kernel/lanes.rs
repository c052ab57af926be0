//! The parameters of the kernels that work along one axis: reductions, scans and norms.

use super::Size;
use crate::dtype::DType;

/// A dense input seen as `[outer, len, inner]`.
///
/// A *lane* is a 1-D slice along the middle axis, as in the `ndarray` crate: `len` elements that
/// lie `inner` apart. There are `outer · inner` lanes. They are unrelated to SIMD lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lanes<S = usize> {
    pub outer: S,
    pub len: S,
    pub inner: S,
}

impl<S: Size> Lanes<S> {
    /// The lanes that span the neighbouring `axes` of `shape`.
    pub fn of(shape: &[S], axes: std::ops::Range<usize>) -> Self {
        Self {
            outer: S::product(&shape[..axes.start]),
            inner: S::product(&shape[axes.end..]),
            len: S::product(&shape[axes]),
        }
    }
}

/// NaN propagates; for the two `Arg` kinds the first NaN wins. A float result that fits its type is
/// right, even where a square or a partial result would not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    // These four accumulate in `DType::summed`, and integers wrap. Lanes may be empty. The error of
    // a float result grows more slowly than `len`.
    Sum,
    SumAbs,
    SumSquare,
    Product,
    // These are the same four for integers and bools, in `DType::summed_in_64_bits`.
    Sum64,
    SumAbs64,
    SumSquare64,
    Product64,
    // `Mean`, `L2` and `LogSum` take floats and give `DType::computed`. Lanes may be empty.
    /// It also takes 64-bit integers, in lanes that are not empty. Their mean is exact, and rounds
    /// towards zero.
    Mean,
    /// `√Σx²`.
    L2,
    /// `log Σx`.
    LogSum,
    // `Max` and `Min` give `DType::computed`. Lanes must not be empty.
    Max,
    Min,
    // These give the first position of the extreme, as `int32`. Lanes must not be empty.
    ArgMax,
    ArgMin,
}

impl Reduction {
    pub fn result(self, input: DType) -> DType {
        match self {
            Self::Sum | Self::SumAbs | Self::SumSquare | Self::Product => input.summed(),
            Self::Sum64 | Self::SumAbs64 | Self::SumSquare64 | Self::Product64 => {
                input.summed_in_64_bits()
            }
            Self::Mean | Self::L2 | Self::LogSum | Self::Max | Self::Min => input.computed(),
            Self::ArgMax | Self::ArgMin => DType::I32,
        }
    }

    /// The basic reduction that combines the elements. For example, it is `Sum` for `Mean`.
    pub fn operation(self) -> Self {
        match self {
            Self::Sum64 | Self::Mean | Self::LogSum => Self::Sum,
            Self::SumAbs64 => Self::SumAbs,
            Self::SumSquare64 | Self::L2 => Self::SumSquare,
            Self::Product64 => Self::Product,
            other => other,
        }
    }

    /// The 64-bit form of a sum or a product of integers.
    pub fn in_64_bits(self) -> Self {
        match self {
            Self::Sum => Self::Sum64,
            Self::SumAbs => Self::SumAbs64,
            Self::SumSquare => Self::SumSquare64,
            Self::Product => Self::Product64,
            other => other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Norm {
    /// `x / √max(Σx², ε)`.
    L2,
    /// As `L2`, but a lane of zeros gives zeros even where ε is 0.
    Unit,
    /// `(x − mean) / √(variance + ε)`, accurate when the mean dwarfs the spread.
    Layer,
    /// `x / √(mean(x²) + ε)`.
    Rms,
    Softmax,
    /// As `Softmax`, but a lane that is all −∞ gives zeros instead of NaN.
    MaskedSoftmax,
    LogSoftmax,
}

impl Norm {
    pub fn is_softmax(self) -> bool {
        matches!(self, Self::Softmax | Self::MaskedSoftmax | Self::LogSoftmax)
    }
}
