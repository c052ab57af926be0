//! Linear quantisation.

use super::gguf::looked_up;
use super::prelude::*;
use crate::onnx::packed::{narrow_bits, narrow_value};
use crate::onnx::tensor::dtype_name;

attribute_group! {
    /// Which elements share a scale and a zero point.
    struct Granularity {
        axis: i64 = 1,
        block_size: i64 = 0,
    }
}

onnx_operators! {
    domain Onnx;

    struct QuantizeLinear(
        x: Tensor [NUMERIC],
        scale: Tensor [NUMERIC],
        zero: Option<Tensor> [INTEGER],
    ) -> [like zero | from output_dtype | U8] {
        granularity: Granularity,
        output_dtype: Option<DType>,
        precision: Option<DType>,
        saturate: bool = true,
    }
    op QuantizeLinear = QuantizeLinear::expand;

    struct DequantizeLinear(
        x: Tensor [INTEGER],
        scale: Tensor [FLOAT],
        zero: Option<Tensor> [like x],
    ) -> [from output_dtype | like scale] {
        granularity: Granularity,
        output_dtype: Option<DType>,
        packing: Packing,
    }
    op DequantizeLinear {
        history: History::changed(&[Change::added("0.2.0", ".packed_is_signed")]),
        import: Import::Packed { zero_points: 2 },
    } = |op, _| {
        let (x, zero) = (op.packing.integers(op.x), op.zero.map(|own| op.packing.zero_points(own)));
        op.granularity.dequantized(x, op.scale, zero)
    };

    // This takes the place of a DequantizeLinear whose input the importer has widened to floats.
    struct DequantizeFloats(
        x: Tensor [FLOAT32],
        scale: Tensor [FLOAT],
        zero: Option<Tensor> [like x],
    ) -> [from output_dtype | like scale] {
        granularity: Granularity,
        output_dtype: Option<DType>,
    }
    op DequantizeFloats as "dequantizeFloats" {
        import: Import::Never,
        history: SINCE_0_2,
    } = |op, _| op.granularity.dequantized(op.x, op.scale, op.zero);

    // This gives the values of a narrow initializer, whose type has the code `from`.
    struct Widen(bytes: Tensor [UINT8]) -> [from to] {
        from: i64,
        to: DType,
        shape: Vec<i64>,
    }
    op Widen as "widen" { import: Import::Never, history: SINCE_0_2 } = |op, _| {
        let (name, bits) = (dtype_name(op.from), narrow_bits(op.from).unwrap_or(8) as i64);
        let shape: Vec<_> = op.shape.iter().copied().map(Dim::new).collect();
        let codes = op.bytes.unpacked(bits, U8).flatten().narrow(0, 0, shape::product(&shape));
        looked_up(codes.cast(I32), 1 << bits, |code| narrow_value(name, code)).reshape(&shape)
    };
}

/// The cast that follows saturates.
pub fn quantized<'a>(steps: Tensor<'a>, zero: Option<Tensor<'a>>) -> Tensor<'a> {
    steps.widened().round_even().plus(zero)
}

pub fn less_zero<'a>(values: Tensor<'a>, zero: Option<Tensor<'a>>) -> Tensor<'a> {
    zero.map_or(values, |zero| values - zero.cast_like(values))
}

/// A tensor of one element, as a scalar; any other as it is.
pub fn lone(parameter: Tensor) -> Tensor {
    if parameter.len() == 1 { parameter.reshape(&[]) } else { parameter }
}

impl Granularity {
    /// A scale or zero point, so that it broadcasts to `x`.
    fn spread<'a>(&self, parameter: Tensor<'a>, x: Tensor<'a>) -> Tensor<'a> {
        let cx = x.cx();
        cx.expect(self.block_size >= 0, "block_size must not be negative");
        let parameter = lone(parameter);
        if parameter.rank() == 0 {
            return parameter;
        }
        let axis = x.axis(self.axis);
        let aligned = match self.block_size {
            0 => parameter.on_axis(axis, x.rank()),
            block => {
                let blocks = cx.quotient(x.size(axis) + block - 1, block.into());
                let fits = parameter.shape() == x.shape_with(axis, blocks);
                cx.expect(fits, "each block must have one scale, and one zero point if any has");
                parameter.gather(cx.iota(x.size(axis)) / block, axis)
            }
        };
        aligned.expand(x.shape())
    }

    fn dequantized<'a>(
        &self,
        x: Tensor<'a>,
        scale: Tensor<'a>,
        zero: Option<Tensor<'a>>,
    ) -> Tensor<'a> {
        // They are cast before they are spread, which leaves them small.
        let spread = |parameter| self.spread(Tensor::cast(parameter, F32), x);
        less_zero(x.cast(F32), zero.map(spread)) * spread(scale)
    }
}

impl<'a> QuantizeLinear<'a> {
    fn expand(&self, _: Cx<'a>) -> Tensor<'a> {
        let dtype = if self.precision.unwrap_or(self.scale.dtype()) == F16 { F16 } else { F32 };
        // They are cast before they are spread, which leaves them small.
        let spread =
            |parameter: Tensor<'a>, dtype| self.granularity.spread(parameter.cast(dtype), self.x);
        quantized(
            self.x.cast(dtype) / spread(self.scale, dtype),
            self.zero.map(|zero| spread(zero, F32)),
        )
    }
}
