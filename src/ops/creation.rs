//! Operators that make a tensor from numbers alone: even steps, diagonals and window functions.

use super::DeviceName;
use super::prelude::*;
use super::tables::{computed_table, toeplitz};
use crate::dtype::DType::F32;
use std::f64::consts::TAU;

const MADE: Returns = Returns::One("DTYPE");
const HISTORY: History = History::since("0.2.0");

/// The coefficients of [`cosine_window`] for Hann's window.
pub const HANN: [f64; 3] = [0.5, 0.5, 0.0];

operators! {
    struct Linspace(start: f64, stop: f64, count: Dim) {
        endpoint: bool = true,
        dtype: DType [DTypes::NUMERIC] = F32,
        device: Option<DeviceName>,
    }
    /// count evenly spaced numbers from start to stop, which is left out without endpoint. Integers
    /// are rounded down.
    fn linspace { returns: MADE, accuracy: Accuracy::Rounded, history: HISTORY }

    struct Eye(rows: Dim) {
        columns: Option<Dim>,
        diagonal: Dim = 0,
        dtype: DType [DTypes::COMPUTING] = F32,
        device: Option<DeviceName>,
    }
    /// A matrix, by default square, with ones on a diagonal and zeros elsewhere. A positive diagonal
    /// lies above the main one.
    fn eye { returns: MADE, history: HISTORY }

    struct HannWindow(length: Dim) {
        periodic: bool = true,
        dtype: DType [DTypes::FLOAT] = F32,
        device: Option<DeviceName>,
    }
    /// Hann's window. A periodic one suits stft; otherwise it is symmetric, as NumPy's.
    fn hann_window {
        infer: |op| created(*op.dtype, &op.length.sizes_from(0)?, &op.device),
        lower: |op, cx| one(window_table(cx.plan, *op.dtype, *op.length, *op.periodic, HANN)?),
        returns: MADE, accuracy: Accuracy::Rounded, history: HISTORY,
    }

    struct HammingWindow(length: Dim) {
        periodic: bool = true,
        alpha: f64 = 0.54,
        beta: f64 = 0.46,
        dtype: DType [DTypes::FLOAT] = F32,
        device: Option<DeviceName>,
    }
    /// Hamming's window, alpha - beta * cos(2πn / period). periodic is as for hannWindow.
    fn hamming_window {
        infer: |op| {
            op.alpha.check_finite()?;
            op.beta.check_finite()?;
            created(*op.dtype, &op.length.sizes_from(0)?, &op.device)
        },
        lower: |op, cx| {
            let coefficients = [*op.alpha, *op.beta, 0.0];
            one(window_table(cx.plan, *op.dtype, *op.length, *op.periodic, coefficients)?)
        },
        returns: MADE, accuracy: Accuracy::Rounded, history: HISTORY,
    }
}

/// The output of an operator that takes no tensor. The device does not change it: whoever runs the
/// call reads that, by `Args::device_name`.
pub(super) fn created(dtype: DType, shape: &[Dim], _: &Option<DeviceName>) -> Result<Specs> {
    one(Spec::new(dtype, shape))
}

impl Linspace {
    fn infer(&self) -> Result<Specs> {
        for end in [&self.start, &self.stop] {
            end.check_finite()?;
            if self.dtype.is_integer() {
                Scalar::Float(end.floor()).check_fits(*self.dtype, end.name)?;
            }
        }
        let span = *self.stop - *self.start;
        self.stop.check_value(span.is_finite(), "be a finite distance from start")?;
        created(*self.dtype, &self.count.sizes_from(0)?, &self.device)
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let (start, stop, dtype) = (*self.start, *self.stop, *self.dtype);
        let steps = *self.count - i32::from(*self.endpoint);
        one(computed_table(cx.plan, dtype, &[*self.count], [steps], move |[steps], at| {
            let value = match at {
                0 => start,
                _ if at == steps => stop,
                _ => at as f64 * ((stop - start) / steps as f64) + start,
            };
            if dtype.is_integer() { value.floor() } else { value }.into()
        })?)
    }
}

impl Eye {
    fn infer(&self) -> Result<Specs> {
        let rows = self.rows.sizes_from(0)?[0];
        let columns = self.columns.sizes_from(0)?.pop().unwrap_or(rows);
        created(*self.dtype, &[rows, columns], &self.device)
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let sizes = [cx.shape()[0], cx.shape()[1]];
        one(toeplitz(cx.plan, *self.dtype, sizes, *self.diagonal, &|own, sought| {
            own.equal(sought)
        })?)
    }
}

/// The cosine of `part / whole` of a turn; exact at the quarters.
fn cosine(part: i64, whole: i64) -> f64 {
    let part = part.rem_euclid(whole.max(1));
    let part = part.min(whole - part);
    if 4 * part == whole { 0.0 } else { libm::cos(TAU * part as f64 / whole as f64) }
}

/// One point of a window that is a constant, less a cosine of one turn a period, plus one of two turns.
pub fn cosine_window([constant, first, second]: [f64; 3], period: i64, at: i64) -> f64 {
    constant - first * cosine(at, period) + second * cosine(2 * at, period)
}

/// A window of one point is 1, as in NumPy and PyTorch.
fn window_table(
    plan: &mut Plan,
    dtype: DType,
    len: Dim,
    is_periodic: bool,
    coefficients: [f64; 3],
) -> Result<View> {
    computed_table(plan, dtype, &[len], [len], move |[len], at| {
        let period = len - i64::from(!is_periodic);
        if len == 1 { 1.0 } else { cosine_window(coefficients, period, at) }.into()
    })
}
