//! Convolutions and pools over three axes, which are lowered to those over two.

use super::assemble::{Border, padded};
use super::prelude::*;
use super::sliding::{Movement, Slide};
use super::{Pool2d, Rounding, average_pool2d, conv2d, max_pool2d};

const HISTORY: History = History::since("0.2.0");
const STANDARD: [usize; 5] = [0, 1, 2, 3, 4];

choices! {
    enum Layout3d { Ncdhw = "ncdhw", Ndhwc = "ndhwc" }
}

choices! {
    enum FilterLayout3d { Oidhw = "oidhw", Dhwio = "dhwio" }
}

operators! {
    struct Conv3d(input: View [DTypes::FLOAT], filter: View [like input]) {
        padding: Vec<Dim> = [0; 6],
        strides: Vec<i64> = [1; 3],
        dilations: Vec<i64> = [1; 3],
        groups: Dim = 1,
        input_layout: Layout3d = Layout3d::Ncdhw,
        filter_layout: FilterLayout3d = FilterLayout3d::Oidhw,
        bias: Option<View> [like input],
    }
    /// Slides filters through a batch of volumes. `padding` is `[front, back, top, bottom, left,
    /// right]`, of zeros.
    fn conv3d { accuracy: Accuracy::Summed, history: HISTORY }

    struct Pool3d(input: View [DTYPES]) {
        window_dimensions: Option<Vec<Dim>>,
        padding: Vec<Dim> = [0; 6],
        strides: Vec<i64> = [1; 3],
        dilations: Vec<i64> = [1; 3],
        layout: Layout3d = Layout3d::Ncdhw,
        output_shape_rounding: Rounding = Rounding::Floor,
    }
    /// As `averagePool2d`, for volumes. `padding` is `[front, back, top, bottom, left, right]`.
    fn average_pool3d [DTypes::FLOAT] {
        lower: |op, cx| op.lower(cx, average_pool2d),
        accuracy: Accuracy::Summed,
        history: HISTORY,
    }
    /// As `maxPool2d`, for volumes. `padding` is `[front, back, top, bottom, left, right]`.
    fn max_pool3d [DTypes::NUMERIC] { lower: |op, cx| op.lower(cx, max_pool2d), history: HISTORY }
}

impl Layout3d {
    /// A view in this layout, seen as `[n, c, d, h, w]`.
    fn standard(self, volumes: &Field<View>) -> Result<View> {
        volumes.expect_rank(5)?;
        Ok(volumes.permuted(if self == Self::Ndhwc { &[0, 4, 1, 2, 3] } else { &STANDARD }))
    }

    /// The permutation that undoes [`Layout3d::standard`].
    fn restoring(self) -> [usize; 5] {
        if self == Self::Ndhwc { [0, 2, 3, 4, 1] } else { STANDARD }
    }

    /// The spec of a result, from its `[n, c]` and the windows that give its other sizes.
    fn result(
        self,
        input: &View,
        leading: [Dim; 2],
        slides: &[Slide],
        rounds_up: bool,
    ) -> Result<Specs> {
        let mut sizes = leading.to_vec();
        for slide in slides {
            sizes.push(slide.output(rounds_up)?);
        }
        shaped(input, self.restoring().into_iter().map(|axis| sizes[axis]).collect())
    }
}

fn whole(size: Dim) -> i64 {
    size.known().unwrap_or(1)
}

impl Conv3d {
    /// The input and the filter in their standard orders, and the window.
    fn geometry(&self) -> Result<([View; 2], Vec<Slide>)> {
        let volumes = self.input_layout.standard(&self.input)?;
        self.filter.expect_rank(5)?;
        let is_standard = *self.filter_layout == FilterLayout3d::Oidhw;
        let filter = self.filter.permuted(if is_standard { &STANDARD } else { &[4, 3, 0, 1, 2] });
        let movement = Movement::new(3, &self.strides, &self.dilations, &self.padding)?;
        let slides = movement.each_slide(&volumes.shape[2..], &filter.shape[2..])?;
        Ok(([volumes, filter], slides))
    }

    fn infer(&self) -> Result<Specs> {
        let ([volumes, filter], slides) = self.geometry()?;
        let (channels, filters) = (volumes.shape[1], filter.shape[0]);
        let taken = filter.shape[1] * self.groups.groups_of(&[channels, filters])?;
        self.filter.check_shape(!taken.differs(channels), "the input channels of one group")?;
        self.bias.expect_shape(&[filters])?;
        self.input_layout.result(&self.input, [volumes.shape[0], filters], &slides, false)
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let (([mut volumes, filter], mut slides), plan) = (self.geometry()?, &mut *cx.plan);
        // A window of one tap only picks positions, which a slice does too.
        if slides.iter().all(|slide| slide.window == 1 && slide.padding == [Dim::ZERO; 2]) {
            for (axis, slide) in (2..).zip(&mut slides) {
                let count = slide.output(false)?;
                (volumes, *slide) =
                    (volumes.sliced(axis, 0, count, slide.stride), Slide::still(count));
            }
        }
        let (depth, height, width) = (slides[0], slides[1], slides[2]);
        let (own, taps) = (&volumes.shape, &filter.shape);
        let is_still = |slide: &Slide| {
            slide.window == 1 && slide.stride == 1 && slide.padding == [Dim::ZERO; 2]
        };
        // If the window only moves along rows, all the rows of a volume are one image.
        let is_flat = is_still(&depth) && is_still(&height);
        let planes = match is_flat {
            true => plan.reshape(&volumes, &[own[0], own[1], own[2] * own[3], own[4]]),
            false => depth_folded(plan, &volumes, depth)?,
        };
        let filter = plan.reshape(&filter, &[taps[0], taps[1] * taps[2], taps[3], taps[4]]);
        let result = plan.call(
            conv2d(planes, filter)
                .padding([height.padding, width.padding].concat())
                .strides([height.stride, width.stride].map(whole))
                .dilations([height.dilation, width.dilation].map(whole))
                .groups(*self.groups)
                .bias(&*self.bias),
        )?;
        let (count, sizes) = (depth.output(false)?, &result.shape);
        let result = match is_flat {
            true => plan.reshape(&result, &[own[0], taps[0], count, own[3], sizes[3]]),
            false => {
                plan.reshape(&result, &[own[0], count, taps[0], sizes[2], sizes[3]]).swapped(1, 2)
            }
        };
        one(result.permuted(&self.input_layout.restoring()))
    }
}

/// Makes images of `[n, c, d, h, w]`: the depth's windows join the batch, and their taps the channels.
fn depth_folded(plan: &mut Plan, volumes: &View, depth: Slide) -> Result<View> {
    let (count, mut shape) = (depth.output(false)?, volumes.shape.clone());
    shape[2] += depth.padding[0] + depth.padding[1];
    let before = STANDARD.map(|axis| if axis == 2 { depth.padding[0] } else { Dim::ZERO });
    let whole = padded(plan, volumes, &before, &shape, Border::Constant(0.into()));
    let windows = depth.windows(whole, 2, count).swapped(1, 2);
    Ok(plan.reshape(&windows, &[shape[0] * count, shape[1] * depth.window, shape[3], shape[4]]))
}

impl Pool3d {
    fn geometry(&self) -> Result<(View, Vec<Slide>)> {
        let volumes = self.layout.standard(&self.input)?;
        let (sizes, window) = (&volumes.shape[2..], self.window_dimensions.counted_sizes(3, 1)?);
        let movement = Movement::new(3, &self.strides, &self.dilations, &self.padding)?;
        let slides = movement.each_slide(sizes, if window.is_empty() { sizes } else { &window })?;
        Ok((volumes, slides))
    }

    fn infer(&self) -> Result<Specs> {
        let (View { shape, .. }, slides) = self.geometry()?;
        let rounds_up = *self.output_shape_rounding == Rounding::Ceil;
        self.layout.result(&self.input, [shape[0], shape[1]], &slides, rounds_up)
    }

    fn lower(&self, cx: &mut Lowering, operator: fn(View) -> Call<Pool2d>) -> Result<Views> {
        let (volumes, slides) = self.geometry()?;
        let rounded = |planes| operator(planes).output_shape_rounding(*self.output_shape_rounding);
        one(pooled(cx.plan, &rounded, &volumes, &slides)?.permuted(&self.layout.restoring()))
    }
}

/// Pools `[n, c, sizes…]` with a slide for each of one or more sizes. A window is a box, so any axes
/// before the last two can be pooled after them.
pub fn pooled(
    plan: &mut Plan,
    operator: &dyn Fn(View) -> Call<Pool2d>,
    images: &View,
    slides: &[Slide],
) -> Result<View> {
    let pool = |plan: &mut Plan, view: &View, shape: [Dim; 4], [height, width]: [Slide; 2]| {
        let planes = plan.reshape(view, &shape);
        plan.call(
            operator(planes)
                .window_dimensions([height.window, width.window])
                .padding([height.padding, width.padding].concat())
                .strides([height.stride, width.stride].map(whole))
                .dilations([height.dilation, width.dilation].map(whole)),
        )
    };
    let (mut shape, leading) = (images.shape.clone(), slides.len().saturating_sub(2));
    let plane = match slides[leading..] {
        [height, width] => [height, width],
        _ => [Slide::still(Dim::ONE), slides[0]],
    };
    // Means are rounded to `float16` only once.
    let source =
        plan.cast(images, if leading > 0 { images.dtype.computed() } else { images.dtype });
    let planes = [shape[0], shape::product(&shape[1..2 + leading]), plane[0].input, plane[1].input];
    let mut result = pool(plan, &source, planes, plane)?;
    shape[2 + leading..].copy_from_slice(&result.shape[4 + leading - slides.len()..]);
    for (axis, &slide) in slides[..leading].iter().enumerate().rev() {
        let (outer, inner) =
            (shape::product(&shape[..2 + axis]), shape::product(&shape[3 + axis..]));
        let lines = [Dim::ONE, outer, slide.input, inner];
        result = pool(plan, &result, lines, [slide, Slide::still(inner)])?;
        shape[2 + axis] = result.shape[2];
    }
    let result = plan.reshape(&result, &shape);
    Ok(plan.cast(&result, images.dtype))
}
