//! Template matching, and the search for an image's extremes.

use super::correlation::correlated;
use super::window_moments::WindowMoments;
use super::window_sums::WindowSums;
use super::*;
use crate::dtype::DType::{F32, I32};
use crate::kernel::Binary;
use crate::ops;
use smallvec::smallvec;

const MAX_TEMPLATE: i64 = 16384;
/// A window of floats is flat if it varies by less than this share of its own and the template's
/// values. Its score would be only the transforms' rounding, which could pass for a match.
const FLAT: f64 = 2.0 * f32::EPSILON as f64;

choices! {
    enum MatchMethod {
        SquaredDifference = "squaredDifference",
        SquaredDifferenceNormalized = "squaredDifferenceNormalized",
        Correlation = "correlation",
        CorrelationNormalized = "correlationNormalized",
        Coefficient = "coefficient",
        CoefficientNormalized = "coefficientNormalized",
    }
}

operators! {
    struct MatchTemplate(input: View [BYTES_OR_FLOATS], template: View [like input], method: MatchMethod)
    /// Scores each place of a `[h, w]` or `[h, w, C]` template inside the image, as OpenCV does. The
    /// best has the least squared difference, or the greatest other score. The result is
    /// `[H − h + 1, W − w + 1]`, or a batch of those with one channel.
    fn match_template {
        returns: Returns::One("\"float32\""), accuracy: Accuracy::Summed, history: NEW,
    }

    struct MinMaxLocation(input: View [PIXELS])
    /// Each channel's least and greatest value, as `[]`, `[C]` or `[N, C]`, and the (x, y) where each
    /// first occurs, along a further axis. A NaN counts as both.
    fn min_max_location {
        returns: Returns::Named(&[
            ("min", "INPUT"),
            ("max", "INPUT"),
            ("minLocation", "\"int32\""),
            ("maxLocation", "\"int32\""),
        ]),
        history: NEW,
    }
}

impl MatchTemplate {
    fn infer(&self) -> Result<Specs> {
        let (mut shape, axis) = (filled_image(&self.input)?.shape, height_axis(&self.input));
        let template = &self.template;
        let fits =
            matches!(template.rank(), 2 | 3) && !channels(template).differs(channels(&self.input));
        template.check_shape(fits, "shape [h, w] or [h, w, C], with the channels of input")?;
        for (size, &own) in shape[axis..axis + 2].iter_mut().zip(&template.shape) {
            let is_outside = own.is_below(1) || own.exceeds(*size) || own.exceeds(MAX_TEMPLATE);
            template.check_shape(!is_outside, "sizes from 1 to those of input, and to 16384")?;
            *size = *size - own + 1;
        }
        one(Spec { dtype: F32, shape: with_one_channel(shape) })
    }

    /// Every score is made of sums over the window, and of its product with the template less
    /// its mean. Taking the mean out first keeps the product small, and so its rounding errors.
    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        use MatchMethod::*;
        let (shape, plan, method) = (cx.shape(), &mut *cx.plan, *self.method);
        let image = plan.reshape(&self.input, &Extent::of(&self.input.shape).shape());
        let [height, width, count] =
            [self.template.shape[0], self.template.shape[1], image.shape[3]].map(Dim::size);
        let template = plan.reshape(&self.template, &[height, width, count].map(Dim::from));
        let template = plan.cast(&template, F32);
        let means = plan.call(ops::reduce_mean(&template).axes([0, 1]))?;
        let centered = plan.call(ops::sub(&template, &means))?;
        let own_energy = plan.call(ops::reduce_sum_square(&template))?;
        let own_spread = plan.call(ops::reduce_sum_square(&centered))?;
        let products = correlated(plan, &image, &means, &centered)?;

        let moments = (method == CoefficientNormalized && image.dtype == F32)
            .then(|| WindowMoments::new(plan, &image, [height, width], &means));
        let is_centered = method == SquaredDifference;
        let origins =
            if is_centered { means.clone() } else { plan.scalar(0, F32).broadcast(&means.shape) };
        let powers = match method {
            Coefficient => 0,
            _ if moments.is_some() => 0,
            Correlation => 1,
            _ => 2,
        };
        let windows = WindowSums::new(plan, &image, [height, width], origins, powers)?;
        let scores = plan.map(F32, &products.shape, &|f| {
            let (product, own_energy, own_spread) =
                (f.input(&products), f.input(&own_energy), f.input(&own_spread));
            let mean = |channel: usize| f.input(&means.clone().at(0, channel));
            let total = |term: &dyn Fn(usize) -> _| {
                (1..count).fold(term(0), |sum: Term, channel| sum + term(channel))
            };
            let score = match method {
                Coefficient | CoefficientNormalized => product,
                Correlation | CorrelationNormalized => {
                    product + total(&|channel| mean(channel) * windows.sum(f, channel))
                }
                SquaredDifference | SquaredDifferenceNormalized => {
                    let squares = total(&|channel| windows.squares_from(f, channel, mean(channel)));
                    (squares + own_spread - product * 2.0).max(0.0)
                }
            };
            let (own, other) = match (method, &moments) {
                (Coefficient | Correlation | SquaredDifference, _) => return score,
                (_, Some(moments)) => {
                    let spread = total(&|channel| moments.spread(f, channel));
                    let levels = total(&|channel| {
                        let level = moments.mean(f, channel) + mean(channel);
                        level * level
                    });
                    let noise = (levels * (height * width) as f64 + own_energy) * (FLAT * FLAT);
                    (own_spread, spread.less(noise).select(spread.like(0), spread))
                }
                (CoefficientNormalized, _) => {
                    (own_spread, total(&|channel| windows.spread(f, channel)))
                }
                _ => (own_energy, total(&|channel| windows.squares(f, channel))),
            };
            // These are OpenCV's results where a length is 0, or is lost in rounding.
            let length = own.unary(Unary::Sqrt) * other.unary(Unary::Sqrt);
            let is_lost = (length * 1.125).binary(Binary::LessOrEqual, score.unary(Unary::Abs));
            let worst = score.like(i32::from(method == SquaredDifferenceNormalized));
            let ratio = is_lost.select(worst, (score / length).max(-1.0).min(1.0));
            if method != CoefficientNormalized {
                return ratio;
            }
            own_spread.binary(Binary::LessOrEqual, own_energy * 1e-12).select(ratio.like(1), ratio)
        });
        one(plan.reshape(&scores, shape))
    }
}

impl MinMaxLocation {
    fn infer(&self) -> Result<Specs> {
        let value = Spec { dtype: filled_image(&self.input)?.dtype, shape: planes(&self.input) };
        let location = Spec::new(I32, &[&value.shape[..], &[Dim::new(2)]].concat());
        Ok(smallvec![value.clone(), value, location.clone(), location])
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let (plan, Extent { count, height, width, channels }) =
            (&mut *cx.plan, Extent::of(&self.input.shape));
        let pixels = plan.reshape(&self.input, &[count, height * width, channels]);
        let (width, is_y) = (plan.size(width, I32), constant_table(plan, I32, &[2], &[0.0, 1.0])?);
        let mut results = Views::new();
        for (turn, search) in
            [ops::arg_min(&pixels, 1), ops::arg_max(&pixels, 1)].into_iter().enumerate()
        {
            let found = plan.call(search.keep_dimensions(true))?;
            let values = plan.call(ops::gather_elements(&pixels, &found).axis(1))?;
            results.insert(turn, plan.reshape(&values, &cx.outputs[0].shape));
            let found =
                plan.reshape(&found, &cx.outputs[0].shape).with_axis(cx.outputs[0].shape.len(), 1);
            results.push(plan.map(I32, &cx.outputs[2].shape, &|f| {
                let (at, width) = (f.input(&found), f.input(&width));
                f.input(&is_y).equal(1).select(at / width, at.binary(Binary::Rem, width))
            }));
        }
        Ok(results)
    }
}
