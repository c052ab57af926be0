//! Resizing, one axis at a time, from tables of positions and weights.

use super::prelude::*;
use crate::plan::{Kernel, Lanes};

/// Rows of up to this many nearest pixels are too short to be gathered one at a time.
const SHORT_ROW: i64 = 96;

choices! {
    enum Mode { Nearest = "nearest", Linear = "linear", Cubic = "cubic" }
}

choices! {
    enum UpsampleMode { Nearest = "nearest", Linear = "linear" }
}

choices! {
    enum Mapping {
        HalfPixel = "half_pixel",
        HalfPixelSymmetric = "half_pixel_symmetric",
        PytorchHalfPixel = "pytorch_half_pixel",
        AlignCorners = "align_corners",
        Asymmetric = "asymmetric",
        TfHalfPixelForNn = "tf_half_pixel_for_nn",
        TfCropAndResize = "tf_crop_and_resize",
    }
}

choices! {
    enum AspectPolicy { Stretch = "stretch", NotLarger = "not_larger", NotSmaller = "not_smaller" }
}

choices! {
    enum Rounding {
        PreferFloor = "round_prefer_floor",
        PreferCeil = "round_prefer_ceil",
        Floor = "floor",
        Ceil = "ceil",
    }
}

onnx_operators! {
    domain Onnx;

    // Before opset 11, the second input has the scales.
    struct Resize(
        x: Tensor [COMPUTING],
        roi: Option<OnHost> [FLOAT],
        scales: Option<OnHost> [FLOAT32],
        sizes: Option<OnHost> [INT64],
    ) -> [like x] {
        mode: Mode = Mode::Nearest,
        antialias: bool = false,
        axes: Vec<i64> = vec![],
        exclude_outside: bool = false,
        cubic_coeff_a: f64 = -0.75,
        extrapolation_value: f64 = 0.0,
        mapping as "coordinate_transformation_mode": Option<Mapping>,
        keep_aspect_ratio_policy: AspectPolicy = AspectPolicy::Stretch,
        nearest_mode: Option<Rounding>,
    }
    op Resize {
        history: History::changed(&[
            Change::fixed("0.2.0", ".mode=linear"),
            Change::fixed("0.2.0", ".mode=cubic"),
        ]),
    } = |op, cx| op.expand(cx, cx.opset() < 11);

    struct Upsample(x: Tensor [COMPUTING], scales_input: Option<OnHost> [FLOAT32]) -> [like x] {
        mode: UpsampleMode = UpsampleMode::Nearest,
        scales: Vec<f64> = vec![],
    }
    op Upsample {
        history: History::changed(&[Change::fixed("0.2.0", ".mode=linear")]),
    } = Upsample::expand;
}

impl<'a> Upsample<'a> {
    /// Upsample has the meaning of opset 10's Resize.
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let resize = Resize {
            x: self.x,
            roi: if self.scales.is_empty() {
                self.scales_input
            } else {
                Some(cx.floats(&self.scales))
            },
            scales: None,
            sizes: None,
            mode: if self.mode == UpsampleMode::Linear { Mode::Linear } else { Mode::Nearest },
            antialias: false,
            axes: Vec::new(),
            exclude_outside: false,
            cubic_coeff_a: 0.0,
            extrapolation_value: 0.0,
            mapping: None,
            keep_aspect_ratio_policy: AspectPolicy::Stretch,
            nearest_mode: None,
        };
        resize.expand(cx, true)
    }
}

impl<'a> Resize<'a> {
    /// `is_old` asks for the meaning before opset 11, where positions are plain quotients.
    fn expand(&self, cx: Cx<'a>, is_old: bool) -> Result<Tensor<'a>> {
        let x = self.x;
        let (scales, sizes) =
            (if is_old { self.roi } else { self.scales }, sizes_or(self.sizes, &[]));
        let scales = non_empty(scales).filter(|_| sizes.is_empty());
        let axes = x.distinct_axes_or_all(&self.axes);
        let count = scales.map_or(sizes.len().into(), |scales| scales.len());
        cx.require(count == axes.len(), "there must be a scale or a size for each axis")?;
        cx.require(
            self.mode == Mode::Nearest || x.dtype() != Bool,
            "booleans cannot be interpolated",
        )?;
        let mapping =
            self.mapping.unwrap_or(if is_old { Mapping::Asymmetric } else { Mapping::HalfPixel });
        let crop = non_empty(self.roi).filter(|_| mapping == Mapping::TfCropAndResize);
        let common_scale = self.common_scale(&axes, &sizes);

        let mut resizings = Vec::new();
        for (position, &axis) in axes.iter().enumerate() {
            let from = x.size(axis);
            let (to, scale) = match (scales.map(|scales| scales.float_at(position)), common_scale) {
                (Some(scale), _) => (scaled(from, scale), Some(scale)),
                (_, Some(scale)) => {
                    (Dim::new((value(from) * scale + 0.5).floor() as i64), Some(scale))
                }
                _ => (sizes[position], None),
            };
            let is_positive = scale.map_or_else(|| to > 0, |scale| scale > 0.0);
            let is_nothing = to == 0 && !scale.is_some_and(f64::is_nan);
            let fits = is_nothing || (is_positive && from > 0);
            cx.require(fits, "scales must be positive, and the input not empty")?;
            let region =
                crop.map(|roi| [position, axes.len() + position].map(|at| roi.float_at(at)));
            let resizing = AxisResizing { from, to: to.at_most(MAX_INT), scale, mapping, region };
            if !resizing.is_identity() {
                // Inner axes cost more for each element, so they have their turn while the image is small.
                let turn = if resizing.shrinks() { axis } else { 2 * x.rank() - axis };
                let place = resizings.partition_point(|&(other, _, _)| other < turn);
                resizings.insert(place, (turn, axis, resizing));
            }
        }

        let (mut result, mut is_extrapolated) = (x, None::<Tensor>);
        let last = x.rank().saturating_sub(1);
        let of_axis =
            |wanted| resizings.iter().find(|&&(_, axis, _)| axis == wanted).map(|own| own.2);
        if let (Some(down), Some(across)) = (of_axis(last.wrapping_sub(1)), of_axis(last))
            && self.mode == Mode::Nearest
            && mapping != Mapping::TfCropAndResize
            && across.to.fixed().is_some_and(|to| to <= SHORT_ROW)
            && across.repetitions(across.rounding(self.nearest_mode, is_old)).is_none()
        {
            let sources =
                |own: AxisResizing| own.sources(cx, own.rounding(self.nearest_mode, is_old));
            let places = (sources(down) * across.from).unsqueeze(1) + sources(across);
            result = x.merge_from(last - 1).gather(places, last - 1);
            resizings.retain(|&(_, axis, _)| axis + 1 < last);
        }
        for (_, axis, resizing) in resizings {
            result = match self.mode {
                Mode::Nearest => {
                    resizing.nearest(result, axis, resizing.rounding(self.nearest_mode, is_old))
                }
                _ => self.interpolate(result, axis, resizing),
            };
            if mapping == Mapping::TfCropAndResize {
                let is_beyond =
                    |map: &CoordinateMap, at| !(0.0..=map.last).contains(&map.rounded(at));
                let beyond = resizing.table(cx, Bool, 1, move |map, at| is_beyond(map, at).into());
                let beyond = beyond.on_axis(axis, x.rank());
                is_extrapolated = Some(is_extrapolated.map_or(beyond, |earlier| earlier | beyond));
            }
        }
        if let Some(is_extrapolated) = is_extrapolated {
            result =
                is_extrapolated.select(cx.scalar(result.dtype(), self.extrapolation_value), result);
        }
        if x.dtype().is_float() || !result.dtype().is_float() {
            return Ok(result);
        }
        // As in ONNX Runtime, integers are rounded with `antialias`, and otherwise lose their fractions.
        Ok(if self.antialias { result.round_even() } else { result.snapped(1e-6) })
    }

    /// The one scale of all axes, if the aspect ratio is kept.
    fn common_scale(&self, axes: &[usize], sizes: &[Dim]) -> Option<f64> {
        let pick = match self.keep_aspect_ratio_policy {
            AspectPolicy::Stretch => return None,
            AspectPolicy::NotLarger => f64::min,
            AspectPolicy::NotSmaller => f64::max,
        };
        let scale = |(&axis, &size)| value(size) / value(self.x.size(axis));
        axes.iter().zip(sizes).map(scale).reduce(pick)
    }

    fn interpolate(&self, image: Tensor<'a>, axis: usize, resizing: AxisResizing) -> Tensor<'a> {
        let (cx, image) = (image.cx(), image.cast(if image.dtype() == F64 { F64 } else { F32 }));
        let is_squeezed = self.antialias && resizing.to > 0;
        let filter = Filter {
            cubic_coefficient: (self.mode == Mode::Cubic).then_some(self.cubic_coeff_a),
            squeeze: if is_squeezed { resizing.pinned_map().scale.min(1.0) } else { 1.0 },
            excludes_outside: self.exclude_outside,
        };
        let (taps, to) = (filter.taps(), resizing.to);
        let weights =
            resizing.table(cx, image.dtype(), taps, move |map, at| filter.weight(map, at));
        let weights = weights.reshape(&[to, taps.into()]);
        let weights = weights / weights.reduce(Reduce::Sum, &[1]);
        let places =
            resizing.table(cx, I32, taps, move |map, at| map.clamped(filter.place(map, at)));
        let inputs = [image, places.reshape(&[to, taps.into()]), weights];
        let shape = image.shape_with(axis, to);
        cx.planned(&|plan| {
            let lanes = Lanes::of(image.shape(), axis..axis + 1);
            let dense = inputs.iter().map(|input| plan.dense(input.view())).collect();
            Ok(plan.step(Kernel::Resample(lanes), dense, image.dtype(), &shape))
        })
    }
}

/// A size's value. The plan then serves only this size.
fn value(size: Dim) -> f64 {
    size.known().unwrap_or(0) as f64
}

/// `size · scale`, rounded down. Exporters count on float32 here: 10 · 0.7 is 7.
fn scaled(size: Dim, scale: f64) -> Dim {
    const EXACT_IN_FLOAT32: i64 = 1 << 24;
    const DENOMINATOR: i64 = 256;
    if scale.fract() == 0.0 {
        return size * scale as i64;
    }
    // Where float32 would not round the product, it can stay an expression.
    let numerator = scale * DENOMINATOR as f64;
    if numerator.fract() == 0.0 && numerator > 0.0 {
        let twos = (numerator as i64).trailing_zeros();
        let product = size * (numerator as i64 >> twos);
        if product < EXACT_IN_FLOAT32 {
            return product / (DENOMINATOR >> twos);
        }
    }
    // A reciprocal that float32 rounded up divides exactly, until the size is too large for its error.
    let divisor = (1.0 / scale).round();
    let is_reciprocal = (1.0 / divisor) as f32 == scale as f32 && scale * divisor >= 1.0;
    if is_reciprocal && divisor < MAX_INT as f64 && divisor > 0.0 && size < EXACT_IN_FLOAT32 / 4 {
        return size / divisor as i64;
    }
    Dim::new(((value(size) * scale) as f32).floor() as i64)
}

/// How one axis is resized.
#[derive(Clone, Copy)]
struct AxisResizing {
    from: Dim,
    to: Dim,
    /// By default, the quotient of the sizes.
    scale: Option<f64>,
    mapping: Mapping,
    /// The start and end of a crop, as shares of the axis.
    region: Option<[f64; 2]>,
}

/// Where the outputs along one axis lie among the inputs.
struct CoordinateMap {
    first: f64,
    step: f64,
    scale: f64,
    /// The position of the last input.
    last: f64,
}

impl AxisResizing {
    /// For these values of the two sizes.
    fn map(&self, from: f64, to: f64) -> CoordinateMap {
        let (scale, last) = (self.scale.unwrap_or(to / from), from - 1.0);
        let (mut step, centred) = (1.0 / scale, 0.5 / scale - 0.5);
        let first = match self.mapping {
            Mapping::AlignCorners | Mapping::TfCropAndResize => {
                let [start, end] = self.region.unwrap_or([0.0, 1.0]).map(|share| share * last);
                step = if to > 1.0 { (end - start) / (to - 1.0) } else { 0.0 };
                let starts_at_corner = to > 1.0 || self.mapping == Mapping::AlignCorners;
                if starts_at_corner { start } else { (start + end) / 2.0 }
            }
            Mapping::Asymmetric => 0.0,
            Mapping::PytorchHalfPixel if to == 1.0 => 0.0,
            Mapping::HalfPixelSymmetric => centred + (from - to / scale) / 2.0,
            Mapping::TfHalfPixelForNn if scale != 1.0 => centred + 0.5,
            _ => centred,
        };
        CoordinateMap { first, step, scale, last }
    }

    /// The plan then serves only the present sizes.
    fn pinned_map(&self) -> CoordinateMap {
        self.map(value(self.from), value(self.to))
    }

    /// A list with `taps` entries for each output.
    fn table<'a>(
        self,
        cx: Cx<'a>,
        dtype: DType,
        taps: i64,
        entry: impl Fn(&CoordinateMap, i64) -> f64 + 'static,
    ) -> Tensor<'a> {
        cx.table(dtype, self.to * taps, [self.from, self.to], move |[from, to], at| {
            entry(&self.map(from as f64, to as f64), at)
        })
    }

    /// A guess, which records no guard. An input of any size is mostly larger than a fixed result.
    fn shrinks(&self) -> bool {
        let by_sizes =
            || self.to.fixed().is_some_and(|to| self.from.fixed().is_none_or(|from| to < from));
        self.scale.map_or_else(by_sizes, |scale| scale < 1.0)
    }

    fn is_identity(&self) -> bool {
        if self.to != self.from {
            return false;
        }
        if self.scale.is_none_or(|scale| scale == 1.0) && self.region.is_none() && self.from > 1 {
            return true;
        }
        let map = self.pinned_map();
        map.first == 0.0 && map.step == 1.0
    }

    fn rounding(self, given: Option<Rounding>, is_old: bool) -> Rounding {
        given.unwrap_or_else(|| match is_old {
            false => Rounding::PreferFloor,
            true if self.scale.map_or_else(|| self.to < self.from, |scale| scale < 1.0) => {
                Rounding::Ceil
            }
            true => Rounding::Floor,
        })
    }

    /// The nearest input of each output.
    fn sources(self, cx: Cx, rounding: Rounding) -> Tensor {
        self.table(cx, I32, 1, move |map, at| map.nearest(at, rounding))
    }

    fn nearest(self, image: Tensor, axis: usize, rounding: Rounding) -> Tensor {
        match self.repetitions(rounding) {
            Some(times) => image.repeat_each(axis, times.into()),
            None => image.gather(self.sources(image.cx(), rounding), axis),
        }
    }

    /// If the resize only repeats each input a whole number of times, returns that number.
    fn repetitions(&self, rounding: Rounding) -> Option<i64> {
        /// Up to here, no position is rounded across the boundary between two inputs.
        const EXACT_POSITIONS: i64 = 1 << 20;
        let times = (self.to / self.from).fixed().filter(|&times| times > 0)?;
        if !self.to.is_same(self.from * times) {
            return None;
        }
        let repeats = match self.to.fixed() {
            Some(to) => {
                let map = self.pinned_map();
                to <= MAX_TABLE
                    && (0..to).all(|at| map.nearest(at, rounding) == (at / times) as f64)
            }
            None => {
                let is_centred =
                    matches!(self.mapping, Mapping::HalfPixel | Mapping::PytorchHalfPixel);
                let always_repeats = match rounding {
                    Rounding::Floor => self.mapping == Mapping::Asymmetric,
                    Rounding::PreferFloor | Rounding::PreferCeil => is_centred,
                    Rounding::Ceil => false,
                };
                let is_whole = self.scale.is_none_or(|scale| scale == times as f64);
                always_repeats && is_whole && self.to < EXACT_POSITIONS
            }
        };
        repeats.then_some(times)
    }
}

impl CoordinateMap {
    fn source(&self, output: i64) -> f64 {
        self.first + output as f64 * self.step
    }

    /// The source position, rounded to float32, so that one which is meant to be whole, or a tie,
    /// is exactly so.
    fn rounded(&self, output: i64) -> f64 {
        f64::from((self.source(output) + 1.0) as f32) - 1.0
    }

    fn clamped(&self, position: f64) -> f64 {
        position.min(self.last).max(0.0)
    }

    fn nearest(&self, output: i64, rounding: Rounding) -> f64 {
        let source = self.rounded(output);
        self.clamped(match rounding {
            Rounding::Floor => source.floor(),
            Rounding::Ceil => source.ceil(),
            Rounding::PreferCeil => (source + 0.5).floor(),
            Rounding::PreferFloor => (source - 0.5).ceil(),
        })
    }
}

/// The weights of the inputs around an output. An `entry` numbers the taps of all outputs in order.
#[derive(Clone, Copy)]
struct Filter {
    /// `None` for a linear filter.
    cubic_coefficient: Option<f64>,
    /// Below 1, the filter is wider by its reciprocal, against aliasing.
    squeeze: f64,
    excludes_outside: bool,
}

impl Filter {
    fn radius(&self) -> f64 {
        (if self.cubic_coefficient.is_some() { 2.0 } else { 1.0 }) / self.squeeze
    }

    fn taps(&self) -> i64 {
        ((2.0 * self.radius()).ceil() as i64).clamp(1, MAX_INT)
    }

    fn place(&self, map: &CoordinateMap, entry: i64) -> f64 {
        let taps = self.taps();
        (map.source(entry / taps) - self.radius()).floor() + (entry % taps + 1) as f64
    }

    fn weight(&self, map: &CoordinateMap, entry: i64) -> f64 {
        let place = self.place(map, entry);
        let distance = ((place - map.source(entry / self.taps())) * self.squeeze).abs();
        match (distance, self.cubic_coefficient) {
            _ if self.excludes_outside && map.clamped(place) != place => 0.0,
            (..1.0, None) => 1.0 - distance,
            (..1.0, Some(a)) => ((a + 2.0) * distance - a - 3.0) * distance * distance + 1.0,
            (..2.0, Some(a)) => (((distance - 5.0) * distance + 8.0) * distance - 4.0) * a,
            _ => 0.0,
        }
    }
}
