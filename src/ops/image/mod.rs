//! The image operators, and the checks and steps that they share.

pub mod boxes;
pub mod color;
mod correlation;
pub mod filter;
pub mod gradient;
mod lab;
pub mod matching;
pub mod morphology;
pub mod preprocess;
pub mod pyramid;
pub mod resize;
mod taps;
pub mod threshold;
pub mod tone;
pub mod warp;
mod window_moments;
mod window_sums;
mod window_tree;

use super::prelude::*;
use super::tables::constant_table;
use crate::kernel::Unary;
use crate::kernel::image::{Border, BorderMode, Task};
use crate::plan::{Extent, Imaging, Kernel, Term};

const PIXELS: DTypes = DTypes::of(&[DType::U8, DType::I16, DType::U16, DType::F32]);
const BYTES: DTypes = DTypes::of(&[DType::U8]);
const BYTES_OR_FLOATS: DTypes = DTypes::of(&[DType::U8, DType::F32]);
const FLOAT32: DTypes = DTypes::of(&[DType::F32]);

/// For the operators that 0.2.0 brought.
const NEW: History = History::since("0.2.0");

/// For the operators that 0.1.0 could get wrong with any arguments.
const ALL_FIXED: History = History::changed(&[Change::fixed("0.2.0", "")]);

/// For those of them that have since gained the option `alpha`.
const ALPHA_ADDED: History =
    History::changed(&[Change::fixed("0.2.0", ""), Change::added("0.2.0", ".alpha")]);

choices!(impl BorderMode {
    Constant = "constant",
    Edge = "edge",
    Reflection = "reflection",
    Symmetric = "symmetric",
    Wrap = "wrap",
});

/// The axis of an image's height, which that of its width follows.
fn height_axis(image: &View) -> usize {
    image.rank() / 4
}

fn channels(image: &View) -> Dim {
    image.shape.get(height_axis(image) + 2).copied().unwrap_or(Dim::ONE)
}

/// The image's shape without its height and width.
fn planes(image: &View) -> Shape {
    let axis = height_axis(image);
    Shape::from_slice(&[&image.shape[..axis], &image.shape[axis + 2..]].concat())
}

/// `[H, W]`, or `[N, H, W, 1]` for a batch.
fn with_one_channel(mut shape: Shape) -> Shape {
    match &mut shape[..] {
        [_, _, _, channels] => *channels = Dim::ONE,
        _ => shape.truncate(2),
    }
    shape
}

/// Whether the last channel weighs the others, given the option `alpha`. Signed and float pixels
/// more often hold gradients, flow or features than colours with opacity.
fn has_alpha(image: &View, alpha: Option<bool>) -> bool {
    let by_default = matches!(image.dtype, DType::U8 | DType::U16);
    alpha.unwrap_or(by_default) && channels(image) % 2 == 0
}

/// The spec of `input`, which must be an image or a batch of them.
fn image(input: &Field<View>) -> Result<Spec> {
    let count = channels(input);
    let fits = (2..=4).contains(&input.rank()) && !count.is_below(1) && !count.exceeds(4);
    input.check_shape(fits, "shape [H, W], [H, W, C] or [N, H, W, C], with C from 1 to 4")?;
    Ok(input.spec())
}

/// As [`image`], for operators that can make nothing of one without pixels.
fn filled_image(input: &Field<View>) -> Result<Spec> {
    let spec = image(input)?;
    let filled = !spec.shape[height_axis(input)..].contains(&Dim::ZERO);
    input.check_shape(filled, "a height and a width of 1 or more")?;
    Ok(spec)
}

/// The image's spec, with the height and width of `size` if that is given.
fn resized(input: &Field<View>, size: &Field<impl Sizes>) -> Result<Specs> {
    let mut spec = filled_image(input)?;
    for (slot, size) in spec.shape[height_axis(input)..].iter_mut().zip(size.counted_sizes(2, 0)?) {
        *slot = size;
    }
    one(spec)
}

/// A float32 result with the shape of the image, which `other` must have too.
fn floats_like(input: &Field<View>, other: &Field<View>) -> Result<Specs> {
    let shape = image(input)?.shape;
    other.expect_shape(&shape)?;
    one(Spec { dtype: DType::F32, shape })
}

/// The numbers of an option that has one for all `count` channels or axes, or one for each.
fn each<T: Copy>(option: &Field<OneOrMany<T>>, count: Dim) -> Result<[T; 4]> {
    let len = option.len();
    ensure!(
        len == 1 || (1..=4).contains(&len) && !count.differs(len),
        InvalidArgument,
        "{} is {}, but must be one number, or {count}",
        option.name,
        option.given
    );
    Ok(std::array::from_fn(|position| option[position % len]))
}

/// As [`each`], for values that `dtype` must hold.
fn pixel(option: &Field<OneOrMany<f64>>, count: Dim, dtype: DType) -> Result<[f64; 4]> {
    let values = each(option, count)?;
    values.iter().try_for_each(|&value| Scalar::from(value).check_fits(dtype, option.name))?;
    Ok(values)
}

/// Refuses a number that float32 does not hold, give or take its rounding.
fn check_finite(number: &Field<f64>) -> Result<()> {
    number.check_value((**number as f32).is_finite(), "be finite")
}

fn border(image: &View, mode: BorderMode, value: &Field<OneOrMany<f64>>) -> Result<Border> {
    let fill = pixel(value, channels(image), image.dtype)?;
    Ok(Border { mode, fill: fill.map(|value| value as f32) })
}

pub(super) fn step(
    plan: &mut Plan,
    task: Task,
    inputs: &[&View],
    dtype: DType,
    shape: &[Dim],
) -> View {
    let imaging = Imaging { task, from: Extent::of(&inputs[0].shape), to: Extent::of(shape) };
    let dense = inputs.iter().map(|view| plan.dense(view)).collect();
    plan.step(Kernel::Image(imaging), dense, dtype, shape)
}

/// The one step of an operator that needs no other.
fn only_step(cx: &mut Lowering, task: Task, inputs: &[&View]) -> Result<Views> {
    let (dtype, shape) = (cx.dtype(), cx.shape());
    one(step(cx.plan, task, inputs, dtype, shape))
}

/// Rounds a float that is about to be cast to an integer `dtype`, which would truncate it.
fn rounded_for(value: Term, dtype: DType) -> Term {
    if dtype.is_float() { value } else { value.unary(Unary::RoundEven) }
}

/// White, and opaque.
fn brightest(dtype: DType) -> f64 {
    dtype.integer_range().map_or(1, |(_, most)| most as i32).into()
}
