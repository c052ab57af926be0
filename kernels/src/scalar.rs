//! A number given by the user, and its encoding as an element of any dtype.

use crate::dtype::DType;
use crate::ensure;
use crate::error::Result;
use half::{bf16, f16};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Float(f64),
    Int(i128),
}

impl Scalar {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Float(value) => value,
            Self::Int(value) => value as f64,
        }
    }

    /// Refuses a number that `bool` or an integer dtype cannot hold exactly.
    pub fn check_fits(self, dtype: DType, name: &str) -> Result<()> {
        let Some((least, greatest)) = dtype.integer_range() else {
            return Ok(());
        };
        let whole = !matches!(self, Self::Float(value) if value.trunc() != value);
        ensure!(
            whole && (least..=greatest).contains(&self.truncated()),
            InvalidArgument,
            "{name} is {self}, but {dtype} holds whole numbers from {least} to {greatest}"
        );
        Ok(())
    }

    /// The element's little-endian bits, zero-extended. Floats round to nearest; integers truncate
    /// and saturate, with NaN as 0; a complex number gets its real part.
    pub fn bits(self, dtype: DType) -> u64 {
        match (dtype, self) {
            (DType::Bool, _) => u64::from(self.to_f64() != 0.0),
            (DType::F16, _) => f16::from_f32(round_to_odd(self.to_f64())).to_bits().into(),
            (DType::BF16, _) => bf16::from_f32(round_to_odd(self.to_f64())).to_bits().into(),
            (DType::F32 | DType::C64, Self::Int(value)) => (value as f32).to_bits().into(),
            (DType::F32 | DType::C64, Self::Float(value)) => (value as f32).to_bits().into(),
            (DType::F64 | DType::C128, _) => self.to_f64().to_bits(),
            _ => {
                let (least, greatest) = dtype.integer_range().unwrap_or_default();
                self.truncated().clamp(least, greatest) as u64 & u64::MAX >> (64 - 8 * dtype.size())
            }
        }
    }

    /// The inverse of [`Scalar::bits`].
    pub fn from_bits(bits: u64, dtype: DType) -> Self {
        match dtype {
            DType::F16 => Self::Float(f16::from_bits(bits as u16).to_f32().into()),
            DType::BF16 => Self::Float(bf16::from_bits(bits as u16).to_f32().into()),
            DType::F32 | DType::C64 => Self::Float(f32::from_bits(bits as u32).into()),
            DType::F64 | DType::C128 => Self::Float(f64::from_bits(bits)),
            _ if dtype.is_signed_integer() => {
                let unused = 64 - 8 * dtype.size();
                Self::Int(((bits << unused) as i64 >> unused).into())
            }
            _ => Self::Int(bits.into()),
        }
    }

    fn truncated(self) -> i128 {
        match self {
            Self::Float(value) => value as i128,
            Self::Int(value) => value,
        }
    }
}

/// Narrows to float32 so that a second rounding, to a 16-bit float, equals rounding once.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() {
        return nearest;
    }
    let towards_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(towards_zero | 1)
}

impl From<f64> for Scalar {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<i32> for Scalar {
    fn from(value: i32) -> Self {
        Self::Int(value.into())
    }
}

#[cfg(target_arch = "wasm32")]
#[wasm_bindgen::prelude::wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = String)]
    fn js_text(value: f64) -> String;
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            // Messages show a number as JavaScript writes it, such as 1e+21 and Infinity.
            #[cfg(target_arch = "wasm32")]
            Self::Float(value) => f.write_str(&js_text(*value)),
            #[cfg(not(target_arch = "wasm32"))]
            Self::Float(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn float16_rounds_once() {
        let just_past_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(Scalar::Float(just_past_a_tie).bits(DType::F16), 0x3c01);
        assert_eq!(Scalar::Float(1.0 + 2f64.powi(-11)).bits(DType::F16), 0x3c00);
    }

    #[test]
    fn integers_saturate_and_keep_their_sign() {
        assert_eq!(Scalar::Float(-1e9).bits(DType::I8), 0x80);
        assert_eq!(Scalar::Float(f64::NAN).bits(DType::U64), 0);
        assert_eq!(Scalar::from_bits(0x80, DType::I8), Scalar::Int(-128));
        assert!(Scalar::Float(0.5).check_fits(DType::I32, "b").is_err());
        assert!(Scalar::Float(f64::INFINITY).check_fits(DType::U64, "b").is_err());
    }
}
