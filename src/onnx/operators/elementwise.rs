//! Functions of single elements.

use super::prelude::*;
use crate::onnx::nodes::integer;
use crate::onnx::tensor::dtype_code;
use crate::program::Node;
use std::f64::consts::FRAC_1_SQRT_2;

/// The importer gives this attribute to a Dropout whose mask is not `bool`.
pub const MASK_DTYPE: &str = attribute_name!(Dropout.mask_dtype);

choices! {
    enum ShiftDirection { Left = "LEFT", Right = "RIGHT" }
}

choices! {
    enum Approximation { None = "none", Tanh = "tanh" }
}

onnx_operators! {
    domain Onnx;

    struct Arithmetic(a: Tensor [NUMERIC], b: Tensor [like a]) -> [like a] {}
    op Add = |op, _| op.a + op.b;
    op Sub = |op, _| op.a - op.b;
    op Mul = |op, _| op.a * op.b;
    op Div = |op, _| op.a / op.b;

    struct Equal(a: Tensor [COMPUTING], b: Tensor [like a]) -> [Bool] {}
    op Equal = |op, _| op.a.equal(op.b);

    struct Comparison(a: Tensor [NUMERIC], b: Tensor [like a]) -> [Bool] {}
    op Greater = |op, _| op.a.greater(op.b);
    op GreaterOrEqual = |op, cx| cx.call(ops::greater_or_equal(op.a, op.b));
    op Less = |op, _| op.a.lesser(op.b);
    op LessOrEqual = |op, cx| cx.call(ops::lesser_or_equal(op.a, op.b));

    struct Bitwise(a: Tensor [INTEGER], b: Tensor [like a]) -> [like a] {}
    op BitwiseAnd = |op, cx| cx.call(ops::bitwise_and(op.a, op.b));
    op BitwiseOr = |op, cx| cx.call(ops::bitwise_or(op.a, op.b));
    op BitwiseXor = |op, cx| cx.call(ops::bitwise_xor(op.a, op.b));

    struct BitwiseNot(x: Tensor [INTEGER]) -> [like x] {}
    op BitwiseNot = |op, cx| cx.call(ops::bitwise_not(op.x));

    struct BitShift(x: Tensor [INTEGER], y: Tensor [like x]) -> [like x] {
        direction: ShiftDirection,
    }
    op BitShift = |op, cx| cx.call(match op.direction {
        ShiftDirection::Left => ops::shift_left(op.x, op.y),
        ShiftDirection::Right => ops::shift_right(op.x, op.y),
    });

    struct Logical(a: Tensor [BOOL], b: Tensor [like a]) -> [like a] {}
    op And = |op, _| op.a & op.b;
    op Or = |op, _| op.a | op.b;
    op Xor = |op, cx| cx.call(ops::logical_xor(op.a, op.b));

    struct Not(x: Tensor [BOOL]) -> [like x] {}
    op Not = |op, cx| cx.call(ops::logical_not(op.x));

    struct PRelu(x: Tensor [NUMERIC], slope: Tensor [like x]) -> [like x] {}
    op PRelu {
        history: History::changed(&[
            Change::added("0.2.0", ":uint8"),
            Change::added("0.2.0", ":uint16"),
            Change::added("0.2.0", ":uint32"),
            Change::added("0.2.0", ":uint64"),
        ]),
    } = |op, cx| match SIGNED.has(op.x.dtype()) {
        true => cx.call(ops::prelu(op.x, op.slope)),
        // No element is negative, so this only broadcasts the input to the slope's shape.
        false => op.x.lesser(0).select(op.slope, op.x),
    };

    struct Pow(base: Tensor [NUMERIC], exponent: Tensor [NUMERIC]) -> [like base] {}
    op Pow {
        history: FIXED_IN_0_2,
        uses_float64: |node, inputs| {
            starts_with_integers(node, inputs) && inputs(1).is_some_and(DType::is_float)
        },
    } = Pow::expand;

    struct Mod(a: Tensor [NUMERIC], b: Tensor [like a]) -> [like a] {
        fmod: bool [0..=1] = false,
    }
    op Mod = |op, cx| cx.call(ops::r#mod(op.a, op.b).truncated(op.fmod));

    struct Variadic(first: Tensor [NUMERIC], rest: Vec<Tensor> [like first]) -> [like first] {}
    op Max = |op, _| fold(op.first, &op.rest, Tensor::max);
    op Min = |op, _| fold(op.first, &op.rest, Tensor::min);
    op Sum = |op, _| fold(op.first, &op.rest, |a, b| a + b);

    struct Mean(first: Tensor [FLOAT], rest: Vec<Tensor> [like first]) -> [like first] {}
    op Mean { history: FIXED_IN_0_2 } = Mean::expand;

    struct Where(condition: Tensor [BOOL], x: Tensor [COMPUTING], y: Tensor [like x]) -> [like x] {}
    op Where = |op, _| op.condition.select(op.x, op.y);

    struct Clip(
        x: Tensor [NUMERIC],
        min_input: Option<Tensor> [like x],
        max_input: Option<Tensor> [like x],
    ) -> [like x] {
        min: Option<f64>,
        max: Option<f64>,
    }
    op Clip { history: FIXED_IN_0_2 } = Clip::expand;

    struct OfNumber(x: Tensor [NUMERIC]) -> [like x] {}
    op Abs = |op, _| op.x.abs();
    op Relu = |op, cx| cx.call(ops::relu(op.x));
    op Sign = |op, cx| cx.call(ops::sign(op.x));

    struct Neg(x: Tensor [SIGNED]) -> [like x] {}
    op Neg = |op, _| -op.x;

    struct OfFloat(x: Tensor [FLOAT]) -> [like x] {}
    op Acos = |op, cx| cx.call(ops::acos(op.x));
    op Acosh = |op, cx| cx.call(ops::acosh(op.x));
    op Asin = |op, cx| cx.call(ops::asin(op.x));
    op Asinh = |op, cx| cx.call(ops::asinh(op.x));
    op Atan = |op, cx| cx.call(ops::atan(slope(op.x)));
    op Atanh = |op, cx| cx.call(ops::atanh(op.x));
    op Ceil = |op, cx| cx.call(ops::ceil(op.x));
    op Cos = |op, cx| cx.call(ops::cos(op.x));
    op Cosh = |op, cx| cx.call(ops::cosh(op.x));
    op Erf = |op, _| op.x.erf();
    op Exp = |op, _| op.x.exp();
    op Expm1 = |op, _| op.x.expm1();
    op Floor = |op, _| op.x.floor();
    op HardSwish = |op, cx| cx.call(ops::hard_swish(op.x));
    op Log = |op, cx| cx.call(ops::log(op.x));
    op Log1p = |op, _| op.x.log1p();
    op Mish = |op, _| op.x.widened() * op.x.widened().softplus().tanh();
    op Reciprocal = |op, cx| cx.call(ops::reciprocal(op.x));
    op Round = |op, _| op.x.round_even();
    op Sigmoid = |op, _| op.x.sigmoid();
    op Sin = |op, cx| cx.call(ops::sin(op.x));
    op Sinh = |op, cx| cx.call(ops::sinh(op.x));
    op Softplus = |op, _| op.x.softplus();
    op Softsign = |op, cx| cx.call(ops::softsign(op.x));
    op Sqrt = |op, _| op.x.sqrt();
    op Tan = |op, cx| cx.call(ops::tan(op.x));
    op Tanh = |op, _| op.x.tanh();

    struct IsNaN(x: Tensor [FLOAT]) -> [Bool] {}
    op IsNaN = |op, cx| cx.call(ops::is_nan(op.x));

    struct IsInf(x: Tensor [FLOAT]) -> [Bool] {
        detect_negative: bool = true,
        detect_positive: bool = true,
    }
    op IsInf = |op, _| match (op.detect_negative, op.detect_positive) {
        (true, true) => op.x.is_infinite(),
        (true, false) => op.x.equal(f64::NEG_INFINITY),
        (false, true) => op.x.equal(f64::INFINITY),
        // Nothing equals NaN.
        (false, false) => op.x.equal(f64::NAN),
    };

    struct WithAlpha(x: Tensor [FLOAT]) -> [like x] {
        alpha: f64 = 1.0,
    }
    op Elu = |op, cx| cx.call(ops::elu(op.x).alpha(op.alpha));
    op Celu = |op, _| {
        let x = op.x.widened();
        x.max(0) + ((x / op.alpha).expm1() * op.alpha).min(0)
    };
    op Swish = |op, _| swish(op.x, op.alpha);
    op ThresholdedRelu = |op, _| op.x.widened().greater(op.alpha).select(op.x, 0);

    struct LeakyRelu(x: Tensor [FLOAT]) -> [like x] {
        alpha: f64 = 0.01,
    }
    op LeakyRelu = |op, cx| cx.call(ops::leaky_relu(op.x).alpha(op.alpha));

    struct HardSigmoid(x: Tensor [FLOAT]) -> [like x] {
        alpha: f64 = 0.2,
        beta: f64 = 0.5,
    }
    op HardSigmoid = |op, cx| cx.call(ops::hard_sigmoid(op.x).alpha(op.alpha).beta(op.beta));

    struct Selu(x: Tensor [FLOAT]) -> [like x] {
        alpha: f64 = 1.673_263_192_176_818_8,
        gamma: f64 = 1.050_701_022_148_132_3,
    }
    op Selu = |op, cx| cx.call(ops::elu(op.x.widened()).alpha(op.alpha)) * op.gamma;

    struct Shrink(x: Tensor [NUMERIC]) -> [like x] {
        bias: f64 = 0.0,
        lambd: f64 = 0.5,
    }
    op Shrink {
        history: History::changed(&[Change::fixed("0.2.0", ".lambd"), Change::widened("0.2.0", "")]),
        uses_float64: starts_with_integers,
    } = Shrink::expand;

    struct Gelu(x: Tensor [FLOAT]) -> [like x] {
        approximate: Approximation = Approximation::None,
    }
    op Gelu = |op, cx| match op.approximate {
        Approximation::None => cx.call(ops::gelu(op.x.widened())),
        Approximation::Tanh => gelu_by_tanh(op.x.widened()),
    };

    struct GeGlu(gate: Tensor [FLOAT], x: Tensor [like gate]) -> [like gate] {
        approximate: Approximation = Approximation::None,
    }
    op GeGLU = GeGlu::expand;

    struct SwiGlu(gate: Tensor [FLOAT], x: Tensor [like gate]) -> [like gate] {
        alpha: f64 = 1.0,
    }
    op SwiGLU = |op, _| gated(swish(op.gate, op.alpha), op.x);

    // Every output is cast to its dtype. The other attributes concern only 8-bit floats.
    struct Cast(x: Tensor [ANY]) -> [from to] {
        to: DType,
        saturate: bool = true,
        round_mode: Option<String>,
    }
    op Cast = |op, _| op.x;

    struct CastLike(x: Tensor [ANY], target: ShapeOnly [ANY]) -> [like target] {
        saturate: bool = true,
        round_mode: Option<String>,
    }
    op CastLike = |op, _| op.x;

    struct Identity(x: Tensor [ANY]) -> [like x] {}
    op Identity = |op, _| op.x;

    struct Dropout(
        x: Tensor [ANY],
        ratio_input: Option<OnHost> [FLOAT],
        training_mode: Option<OnHost> [BOOL],
    ) -> [like x], [from mask_dtype | Bool] {
        ratio: Option<f64>,
        seed: Option<i128>,
        mask_dtype: Option<DType>,
    }
    op Dropout {
        history: History::changed(&[Change::fixed("0.2.0", ""), Change::added("0.2.0", ".mask_dtype")]),
        import: Import::Amended(add_mask_dtype),
        is_random: |node| matches!(node.inputs.get(2), Some(Some(_))),
    } = Dropout::expand;
}

/// Combines the inputs from left to right.
fn fold<'a>(
    first: Tensor<'a>,
    rest: &[Tensor<'a>],
    combine: fn(Tensor<'a>, Tensor<'a>) -> Tensor<'a>,
) -> Result<Tensor<'a>> {
    first.cx().require_every_input()?;
    Ok(rest.iter().fold(first.widened(), |result, next| combine(result, next.widened())))
}

impl<'a> Mean<'a> {
    fn expand(&self, _: Cx<'a>) -> Result<Tensor<'a>> {
        let count = self.rest.len() as i64 + 1;
        // The mean may fit where the sum overflows, so the terms are first scaled down by a power
        // of two, which rounds no normal number.
        let scale = (count.cast_unsigned().next_power_of_two() as f64).recip();
        let terms: Vec<_> = self.rest.iter().map(|term| term.widened() * scale).collect();
        let sum = fold(self.first.widened() * scale, &terms, |a, b| a + b)?;
        Ok(if count.count_ones() == 1 { sum } else { sum / (count as f64 * scale) })
    }
}

impl<'a> Pow<'a> {
    fn expand(&self, _: Cx<'a>) -> Tensor<'a> {
        let (base, exponent) = (self.base.widened(), self.exponent);
        let in_own_dtype = base.pow(exponent.cast_like(base));
        let small_exponent = exponent.constant().map(Scalar::to_f64).filter(|own| own.abs() < 1e7);
        match (base.dtype().is_float(), exponent.dtype().is_float()) {
            // A large odd exponent would round to an even float, so the sign is taken from the
            // integer.
            (true, false) if small_exponent.is_none() => {
                let is_negative = (exponent % 2).not_equal(0) & base.lesser(0);
                is_negative.select(-in_own_dtype.abs(), in_own_dtype)
            }
            // The power of an integer may have more digits than float32 holds.
            (false, true) if small_exponent.is_none_or(|own| own.fract() != 0.0) => {
                let real = base.cast(F64).pow(exponent.cast(F64));
                exponent.floor().equal(exponent).select(in_own_dtype, real.cast_like(base))
            }
            _ => in_own_dtype,
        }
    }
}

impl<'a> Clip<'a> {
    fn expand(&self, cx: Cx<'a>) -> Tensor<'a> {
        // A missing bound is the largest finite number. Before opset 11, that is float32's.
        let largest = match self.x.dtype() {
            F16 if cx.opset() >= 11 => Some((F16, 65504.0)),
            F64 if cx.opset() >= 11 => Some((F64, f64::MAX)),
            F16 | F32 | F64 => Some((F32, f32::MAX.into())),
            _ => None,
        };
        let bound = |attribute: Option<f64>, input: Option<Tensor<'a>>, sign: f64| {
            let given = attribute.map(|value| cx.scalar(F32, value)).or(input);
            let bound =
                given.or_else(|| largest.map(|(dtype, own)| cx.scalar(dtype, sign * own)))?;
            (!bound.is_empty()).then(|| bound.reshape(&[]).cast_like(self.x).widened())
        };
        let x = self.x.widened();
        let raised = bound(self.min, self.min_input, -1.0).map_or(x, |min| x.max(min));
        bound(self.max, self.max_input, 1.0).map_or(raised, |max| raised.min(max))
    }
}

impl<'a> Shrink<'a> {
    fn expand(&self, _: Cx<'a>) -> Tensor<'a> {
        let &Self { x, bias, lambd } = self;
        let is_float = x.dtype().is_float();
        let real = if is_float { x.widened() } else { x.cast(F64) };
        if bias == 0.0 && lambd >= 0.0 {
            return real.abs().greater(lambd).select(x, 0);
        }
        // A whole bias moves an integer exactly.
        let moved = if is_float || bias.fract() != 0.0 { real } else { x.cast(I64) };
        real.lesser(-lambd).select(moved + bias, real.greater(lambd).select(moved - bias, 0))
    }
}

impl<'a> GeGlu<'a> {
    fn expand(&self, _: Cx<'a>) -> Result<Tensor<'a>> {
        let gate = self.gate.widened();
        let activated = match self.approximate {
            // ONNX's tests allow this form an error of only 1e-7 in the negative tail, which `gelu`
            // may exceed.
            Approximation::None => gate * ((gate * FRAC_1_SQRT_2).erf() * 0.5 + 0.5),
            Approximation::Tanh => gelu_by_tanh(gate),
        };
        gated(activated, self.x)
    }
}

fn gated<'a>(gate: Tensor<'a>, x: Tensor<'a>) -> Result<Tensor<'a>> {
    x.cx().require(gate.shape() == x.shape(), "the inputs must have one shape")?;
    Ok(gate * x.widened())
}

/// Exporters write `atan2` as the `Atan` of a quotient, which would make the angle of 0 + 0i NaN.
/// Kokoro meets that point in the spectra of its pauses, where ONNX Runtime has rounding errors in
/// place of zeros. So if `x` is a quotient, this has 0 for 0 / 0.
fn slope(x: Tensor) -> Tensor {
    use crate::kernel::{Binary::Div, Node::*};
    let sides = x.cx().planned_list(&|plan| {
        let division = plan.maker(x.view().value).filter(|step| {
            let nodes = step.expr.as_ref().map(|expr| &expr.nodes[..]);
            matches!(nodes, Some([(Input(0), _), (Input(1), _), (Binary(Div, 0, 1), _)]))
                && plan.is_whole(x.view())
        });
        Ok(division.map_or(Vec::new(), |step| step.inputs.clone()))
    });
    let [rise, run] = sides[..] else { return x };
    (rise.equal(0) & run.equal(0)).reshape(x.shape()).select(0, x)
}

fn gelu_by_tanh(x: Tensor) -> Tensor {
    // (1 + tanh(u)) / 2 is sigmoid(2u), with u = √(2 / π) · (x + 0.044715 x³).
    x * ((x * x * 0.044_715 + 1) * x * 1.595_769_121_605_730_8).sigmoid()
}

fn swish(x: Tensor, alpha: f64) -> Tensor {
    x.widened() * (x.widened() * alpha).sigmoid()
}

impl<'a> Dropout<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<[Tensor<'a>; 2]> {
        let ratio = non_empty(self.ratio_input);
        cx.require(ratio.is_none_or(|ratio| ratio.len() == 1), "the ratio must be one number")?;
        let is_training = non_empty(self.training_mode).is_some_and(|mode| mode.to_float() != 0.0);
        if is_training && ratio.is_none_or(|ratio| ratio.to_float() != 0.0) {
            let seed = self.seed.map(|seed| seed as f64);
            return super::random::dropped(self.x, ratio.map_or(0.5, OnHost::to_float), seed);
        }
        // Before opset 12 the specification leaves the mask open, and ONNX Runtime gives zeros.
        Ok([self.x, cx.full(Bool, (cx.opset() >= 12).into(), self.x.shape())])
    }
}

/// Before opset 10, Dropout's mask has the dtype of its input.
fn add_mask_dtype(node: &mut Node, context: &NodeContext) {
    if context.opset < 10 && context.output_count > 1 {
        let code = context.first_input.and_then(dtype_code);
        node.attributes.extend(code.map(|code| integer(MASK_DTYPE, code)));
    }
}
