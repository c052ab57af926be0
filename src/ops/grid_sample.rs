//! Sampling of feature maps at positions that are data.

use super::prelude::*;
use super::tables::constant_table;
use crate::kernel::image::{Border, BorderMode, FARTHEST, Mapping, Task};
use crate::kernel::{Binary, Unary};
use crate::plan::Kernel;

/// With more channels than this, it pays to share the taps between them.
const MOST_WARPED: i64 = 4;

/// Keys's cubic with a = −0.75. A row has a tap's offset, and its coefficients from the third power down.
const CUBIC: [[f64; 5]; 4] = [
    [-1.0, -0.75, 1.5, -0.75, 0.0],
    [0.0, 1.25, -2.25, 0.0, 1.0],
    [1.0, -1.25, 1.5, 0.75, 0.0],
    [2.0, 0.75, -0.75, 0.0, 0.0],
];

choices! {
    enum GridMode { Nearest = "nearest", Bilinear = "bilinear", Bicubic = "bicubic" }
}

choices! {
    enum GridPadding { Zeros = "zeros", Border = "border", Reflection = "reflection" }
}

operators! {
    struct GridSample(input: View [DTypes::FLOAT], grid: View [like input]) {
        mode: GridMode = GridMode::Bilinear,
        padding_mode: GridPadding = GridPadding::Zeros,
        align_corners: bool = false,
    }
    /// Samples `[N, C, H, W]` at the (x, y) of a `[N, h, w, 2]` grid, and gives `[N, C, h, w]`, as
    /// PyTorch's `grid_sample` does. −1 and 1 are the image's edges or, with `alignCorners`, the
    /// centres of its outer pixels. One or three axes work in the same way.
    fn grid_sample { accuracy: Accuracy::Summed, history: History::since("0.2.0") }
}

impl GridSample {
    fn infer(&self) -> Result<Specs> {
        let (input, grid, rank) = (&self.input, &self.grid, self.input.rank());
        input.check_shape((3..=5).contains(&rank), "rank 3, 4 or 5")?;
        let fits = grid.rank() == rank
            && !grid.shape[rank - 1].differs(rank - 2)
            && !grid.shape[0].differs(input.shape[0]);
        grid.check_shape(fits, "the batch of input, and a coordinate for each of its axes")?;
        let shape = Shape::from_slice(&[&input.shape[..2], &grid.shape[1..rank - 1]].concat());
        input.check_shape(!input.is_empty() || shape.contains(&Dim::ZERO), "pixels to sample")?;
        shaped(input, shape)
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let (shape, dtype, plan) = (cx.shape(), self.input.dtype.computed(), &mut *cx.plan);
        let images = plan.cast(&self.input, dtype);
        let is_picture =
            self.input.dtype == DType::F32 && shape.len() == 4 && shape[1] <= MOST_WARPED;
        let samples = if is_picture && *self.mode == GridMode::Bilinear {
            self.warped(plan, &images, shape)
        } else {
            self.interpolated(plan, &images, shape)?
        };
        let samples = plan.cast(&samples, self.input.dtype);
        one(plan.reshape(&samples, shape))
    }

    /// Warps each channel as a grey image, which needs no table of taps.
    fn warped(&self, plan: &mut Plan, images: &View, shape: &[Dim]) -> View {
        let mode = match *self.padding_mode {
            GridPadding::Zeros => BorderMode::Constant,
            GridPadding::Border => BorderMode::Edge,
            GridPadding::Reflection if *self.align_corners => BorderMode::Reflection,
            GridPadding::Reflection => BorderMode::Symmetric,
        };
        let border = Border { mode, fill: [0.0; 4] };
        let mapping = Mapping::Grid { aligned: *self.align_corners };
        let task = Task::Warp { nearest: false, mapping, alpha: false, border };
        let grays = |shape: &[Dim]| [shape[0] * shape[1], shape[2], shape[3], Dim::ONE];
        let images = plan.reshape(images, &grays(&images.shape));
        super::image::step(plan, task, &[&images, &self.grid], DType::F32, &grays(shape))
    }

    /// Works out each point's taps once, for all channels.
    fn interpolated(&self, plan: &mut Plan, images: &View, shape: &[Dim]) -> Result<View> {
        let (dtype, margin) = (images.dtype, if *self.align_corners { 0.0 } else { 0.5 });
        let (axes, points) = (Dim::from(shape.len() - 2), shape::product(&shape[2..]));
        // For each tap, its offset, and then its weight's coefficients in the place's fraction.
        let (count, table): (usize, &[f64]) = match *self.mode {
            GridMode::Nearest => (1, &[0.0, 1.0]),
            GridMode::Bilinear => (2, &[0.0, -1.0, 1.0, 1.0, 1.0, 0.0]),
            GridMode::Bicubic => (4, CUBIC.as_flattened()),
        };
        // All that follows is `[n, axes, taps, points]`. The grid names the last axis first.
        let grid = plan.reshape(&self.grid, &[shape[0], points, axes]);
        let grid = grid.swapped(1, 2).flipped(1).with_axis(2, 1);
        let sizes = plan.sizes(dtype, &[axes, Dim::ONE, Dim::ONE], &self.input.shape[2..]);
        let places = plan.map(dtype, &grid.shape, &|f| {
            let place = (f.input(&grid) + 1) * (f.input(&sizes) * 0.5 + (margin - 0.5)) - margin;
            // The other paddings give a pixel anywhere, and it is the one that a warp would give.
            let far = f64::from(FARTHEST);
            let capped =
                if *self.padding_mode == GridPadding::Zeros { place } else { place.min(far) };
            place.greater(-far).select(capped, -far)
        });
        let taps = [shape[0], axes, count.into(), points];
        let table = constant_table(plan, dtype, &[count, count + 1], table)?;
        let column = |at: usize| table.clone().sliced(1, at, 1, 1);

        let positions = plan.map(DType::I32, &taps, &|f| {
            let (place, size) = (f.input(&places), f.input(&sizes));
            let position = match *self.mode {
                GridMode::Nearest => place.unary(Unary::RoundEven),
                _ => place.unary(Unary::Floor) + f.input(&column(0)),
            };
            let position = match *self.padding_mode {
                GridPadding::Zeros => return position,
                GridPadding::Border => position,
                GridPadding::Reflection => {
                    let span = (size + (2.0 * margin - 1.0)).max(1);
                    let turned = (position + margin).binary(Binary::Mod, span * 2);
                    span - margin - (turned - span).unary(Unary::Abs)
                }
            };
            position.max(0).min(size - 1)
        });
        let weights = plan.map(dtype, &taps, &|f| {
            let fraction = f.input(&places) - f.input(&places).unary(Unary::Floor);
            (2..=count).fold(f.input(&column(1)), |sum, at| sum * fraction + f.input(&column(at)))
        });
        let inputs = vec![plan.dense(images), positions, weights];
        Ok(plan.step(Kernel::Interpolate, inputs, dtype, &[shape[0], shape[1], points]))
    }
}
