//! Products of 8-bit integers, which are exact, and the quantisation that feeds them.

mod dequantized;

pub use dequantized::Dequantized;

use super::convolution::convolve_floats;
use super::matrix::with_vectors;
use super::prelude::*;
use super::quantization::{less_zero, lone, quantized};
use super::window::*;
use crate::plan::Kernel;

/// This many products of bytes, each at most 255² in size, add up exactly in `float32`.
const MAX_FLOAT_DEPTH: i32 = 256;
/// So do this many, if the filter is cut into two digits of base 16.
const MAX_DIGIT_DEPTH: i32 = 4096;
/// With fewer filters in a group, unfolding its patches would take longer than multiplying them.
const MIN_GROUP_FILTERS: i32 = 8;
/// The same for a pointwise product, which only packs its image.
const MIN_POINTWISE_FILTERS: i32 = 4;
/// With a right side no larger than this either way, preparing a row of bytes takes longer than
/// multiplying it as floats.
const TINY_SIDE: i64 = 8;
/// For this few windows in an image, preparing the filter as a left side takes longer than using it.
const FEW_WINDOWS: i64 = 48;

onnx_operators! {
    domain Onnx;

    struct DynamicQuantizeLinear(x: Tensor [FLOAT32]) -> [U8], [F32], [U8] {}
    op DynamicQuantizeLinear = |op, _| quantize_dynamically(op.x);

    struct MatMulInteger(
        a: Tensor [BYTE],
        b: Tensor [BYTE],
        a_zero: Option<Tensor> [like a],
        b_zero: Option<Tensor> [like b],
    ) -> [I32] {}
    op MatMulInteger = |op, _| matmul((op.a, op.a_zero), (op.b, op.b_zero));

    struct QLinearMatMul(
        a: Tensor [BYTE],
        a_scale: Tensor [FLOAT],
        a_zero: Tensor [like a],
        b: Tensor [BYTE],
        b_scale: Tensor [like a_scale],
        b_zero: Tensor [like b],
        y_scale: Tensor [like a_scale],
        y_zero: Tensor [BYTE],
    ) -> [like y_zero] {}
    op QLinearMatMul = QLinearMatMul::expand;

    struct ConvInteger(
        x: Tensor [BYTE],
        filter: Tensor [BYTE],
        x_zero: Option<Tensor> [like x],
        filter_zero: Option<Tensor> [like filter],
    ) -> [I32] {
        group: i64 = 1,
        kernel_shape: Vec<i64> = vec![],
        window: WindowAttributes,
    }
    op ConvInteger = |op, _| {
        convolve((op.x, op.x_zero), (op.filter, op.filter_zero), op.group, &op.kernel_shape, &op.window)
    };

    struct QLinearConv(
        x: Tensor [BYTE],
        x_scale: Tensor [FLOAT32],
        x_zero: Tensor [like x],
        filter: Tensor [BYTE],
        filter_scale: Tensor [like x_scale],
        filter_zero: Tensor [like filter],
        y_scale: Tensor [like x_scale],
        y_zero: Tensor [BYTE],
        bias: Option<Tensor> [INT32],
    ) -> [like y_zero] {
        group: i64 = 1,
        kernel_shape: Vec<i64> = vec![],
        window: WindowAttributes,
    }
    op QLinearConv = QLinearConv::expand;
}

/// Integers, and their zero point if they have one.
pub type Quantized<'a> = (Tensor<'a>, Option<Tensor<'a>>);

/// A list has an entry for each row.
fn of_rows(parameter: Tensor) -> Tensor {
    let parameter = lone(parameter);
    if parameter.rank() == 1 { parameter.unsqueeze(1) } else { parameter }
}

/// Gives the `uint8` form of a `float32` tensor, with the scale and the zero point that its range calls for.
pub fn quantize_dynamically(x: Tensor) -> [Tensor; 3] {
    let cx = x.cx();
    let found = cx.planned_list(&|plan| {
        let floats = if x.is_empty() { plan.scalar(0, F32) } else { plan.dense(x.view()) };
        let words = plan.step(Kernel::QuantizationRange, vec![floats], U32, &[2.into()]).value;
        let zero = View { offset: U32.size().into(), ..View::dense(words, U8, &[]) };
        Ok(vec![View::dense(words, F32, &[]), zero])
    });
    let [scale, zero] = found[..] else { return [x; 3] };
    [cx.call(ops::quantize_linear(x, scale, zero)), scale, zero]
}

impl<'a> QLinearMatMul<'a> {
    fn expand(&self, _: Cx<'a>) -> Tensor<'a> {
        let sums = matmul((self.a, Some(self.a_zero)), (self.b, Some(self.b_zero)));
        let scale = of_rows(self.a_scale).cast(F32) * lone(self.b_scale).cast(F32)
            / lone(self.y_scale).cast(F32);
        quantized(sums.cast(F32) * scale, Some(lone(self.y_zero))).expand(sums.shape())
    }
}

impl<'a> QLinearConv<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let (images, filter) = ((self.x, Some(self.x_zero)), (self.filter, Some(self.filter_zero)));
        let per_channel = |list: Tensor<'a>| list.on_axis(1, self.x.rank());
        let sums = convolve(images, filter, self.group, &self.kernel_shape, &self.window)?;
        let fits = self.bias.is_none_or(|bias| bias.len() == sums.size(1) || bias.len() == 1);
        cx.require(fits, "there must be one bias for each filter")?;
        let sums = sums.plus(self.bias.map(per_channel));
        let [x_scale, y_scale, zero] =
            [self.x_scale, self.y_scale, self.y_zero].map(|own| own.reshape(&[]));
        let fits = [Dim::ONE, sums.size(1)].contains(&self.filter_scale.len());
        cx.require(fits, "there must be one scale, or one for each filter")?;
        let scale = x_scale * per_channel(self.filter_scale) / y_scale;
        Ok(quantized(sums.cast(F32) * scale, Some(zero)))
    }
}

/// Each zero point broadcasts to its operand.
fn integer_product<'a>((a, a_zero): Quantized<'a>, (b, b_zero): Quantized<'a>) -> Tensor<'a> {
    let (a_zero, b_zero) = (a_zero.map(lone), b_zero.map(lone));
    let fits = |zero: Tensor<'a>, of: Tensor<'a>| shape::broadcasts_to(zero.shape(), of.shape());
    let fit = a_zero.is_none_or(|zero| fits(zero, a)) && b_zero.is_none_or(|zero| fits(zero, b));
    a.cx().expect(fit, "each zero point must broadcast to its operand");
    let (rank, cx) = (a.rank().min(b.rank()), a.cx());
    // The kernel takes a zero point for each row on the left, and for each column on the right.
    let per_line = |zero: Option<Tensor<'a>>, depth_from_end: usize| match zero {
        Some(zero) if zero.rank() >= depth_from_end => {
            let axis = zero.rank() - depth_from_end;
            (zero.size(axis) == 1).then(|| Some(zero.at(axis, 0)))
        }
        _ => Some(zero),
    };
    let Some(zeros) = per_line(a_zero, 1).zip(per_line(b_zero, 2)).filter(|_| rank >= 2) else {
        return less_zero(a.cast(I32), a_zero).matmul(less_zero(b.cast(I32), b_zero));
    };
    cx.expect(
        a.last_size() == b.size(b.rank() - 2),
        "the sizes that are summed over must be equal",
    );
    if b.sizes_from(b.rank() - 2)
        .iter()
        .all(|size| size.fixed().is_some_and(|size| size <= TINY_SIDE))
    {
        return less_zero(a.cast(F32), a_zero).matmul(less_zero(b.cast(F32), b_zero)).cast(I32);
    }
    cx.planned(&|plan| {
        shape::broadcast(a.sizes_before(a.rank() - 2), b.sizes_before(b.rank() - 2))?;
        let zeros = [zeros.0.map(Tensor::view), zeros.1.map(Tensor::view)];
        Ok(ops::multiply_integers(plan, [a.view(), b.view()], zeros, I32))
    })
}

/// The product of two float matrices, computed from their bytes if both were dequantised.
pub fn multiply_dequantized<'a>(a: Tensor<'a>, b: Tensor<'a>) -> Option<Tensor<'a>> {
    if a.rank() < 2 || b.rank() < 2 {
        return None;
    }
    let (a, b) = (Dequantized::find(a, None)?, Dequantized::find(b, Some(b.rank() - 1))?);
    (a.bytes.last_size() <= ops::MAX_INT32_DEPTH)
        .then(|| integer_product(a.integers(), b.integers()).cast(F32) * (lone(a.scale) * b.scale))
}

pub fn matmul<'a>((a, a_zero): Quantized<'a>, (b, b_zero): Quantized<'a>) -> Tensor<'a> {
    with_vectors(a, b, &|a, b| integer_product((a, a_zero.map(of_rows)), (b, b_zero)))
}

pub fn convolve<'a>(
    (images, image_zero): Quantized<'a>,
    (filter, filter_zero): Quantized<'a>,
    groups: i64,
    kernel_shape: &[i64],
    attributes: &WindowAttributes,
) -> Result<Tensor<'a>> {
    let (cx, taps) = (images.cx(), filter_taps(filter, kernel_shape)?);
    let window = attributes.over(cx, images.sizes_from(2), taps, Fit::Inside)?;
    let image_zero = image_zero.map(|zero| zero.reshape(&[]));
    let filter_zero = filter_zero.map(lone);
    let fits = filter_zero.is_none_or(|zero| zero.rank() == 0 || zero.len() == filter.size(0));
    cx.require(fits, "there must be one zero point, or one for each filter")?;
    if is_nearly_depthwise(filter, groups) {
        let filter_zero = filter_zero.map(|zero| zero.flatten().on_axis(0, filter.rank()));
        let operands = [(images, image_zero), (filter, filter_zero)];
        let [images, filter] = operands.map(|(bytes, zero)| less_zero(bytes.cast(F32), zero));
        let sums = |filter| -> Result<_> {
            Ok(convolve_floats([images, filter], None, groups, &window)?.cast(I32))
        };
        if shape::product(filter.sizes_from(1)) <= MAX_FLOAT_DEPTH {
            return sums(filter);
        }
        let high = (filter * 0.0625).floor();
        return Ok(sums(high)? * 16 + sums(filter - high * 16)?);
    }
    let (batch, count, shape) = (
        images.size(0),
        window_count(&window),
        result_shape(&[images.size(0), filter.size(0)], &window),
    );
    if groups == 1 && count.fixed().is_some_and(|count| count <= FEW_WINDOWS) {
        let rows = unfolded(images, &window, image_zero);
        let rows =
            (1..=window.len()).fold(rows, |own, axis| own.move_axis(axis + 1 + window.len(), axis));
        let rows = rows.reshape(&[batch * count, images.size(1) * tap_count(&window)]);
        let columns = (filter.merge_from(1).swap(0, 1), filter_zero.map(Tensor::flatten));
        let sums = integer_product((rows, image_zero), columns);
        return Ok(sums.reshape(&[batch, count, filter.size(0)]).swap(1, 2).reshape(&shape));
    }
    // With the filter on the left, the result has its channels first.
    let groups = Dim::new(groups);
    // A strided view would be packed a byte at a time.
    let patches = patches(images, &window, image_zero);
    let patches = cx.planned(&|plan| Ok(plan.dense(patches.view()))).merge(1..3).split(1, groups);
    let by_group = |rows: Tensor<'a>| rows.merge_from(1).split(0, groups);
    let filter_zero =
        filter_zero.map(|zero| if zero.rank() > 0 { by_group(zero.flatten()) } else { zero });
    let sums = integer_product((by_group(filter), filter_zero), (patches, image_zero));
    Ok(sums.reshape(&shape))
}

/// Whether the float kernel is the faster one for this filter, and exact for its bytes.
pub fn is_nearly_depthwise(filter: Tensor, groups: i64) -> bool {
    let depth = shape::product(filter.sizes_from(1));
    let unfolds = depth > filter.size(1);
    let most_depth = match (unfolds, groups) {
        (true, _) => MAX_DIGIT_DEPTH,
        (false, 1) => TINY_SIDE as i32,
        (false, _) => MAX_FLOAT_DEPTH,
    };
    filter.rank() <= 5
        && groups > 0
        && filter.size(0) / groups < if unfolds { MIN_GROUP_FILTERS } else { MIN_POINTWISE_FILTERS }
        && depth <= most_depth
}
