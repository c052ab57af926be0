//! How a window slides over the axes after the batch and channels.

use super::prelude::*;

choices! {
    enum AutoPad { NotSet = "NOTSET", SameUpper = "SAME_UPPER", SameLower = "SAME_LOWER", Valid = "VALID" }
}

attribute_group! {
    /// Where the windows of a convolution or a pool lie.
    struct WindowAttributes {
        auto_pad: AutoPad = AutoPad::NotSet,
        dilations: Vec<i64> = vec![],
        pads: Vec<i64> = vec![],
        strides: Vec<i64> = vec![],
    }
}

/// How a window moves along one axis.
#[derive(Clone, Copy)]
pub struct WindowAxis {
    pub taps: Dim,
    pub stride: i64,
    pub dilation: i64,
    /// The padding at the start.
    pub before: Dim,
    /// The padding at the end.
    pub after: Dim,
    /// Padding at the end that holds the last window, and leaves no room for another.
    pub overhang: Dim,
    /// The size of the result.
    pub count: Dim,
}

/// How the number of windows is found.
#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    /// Every window lies inside the padded input, and there is one at least.
    Inside,
    /// As in ONNX Runtime, a window that is too large by less than a stride still has a position,
    /// and one that is a little larger yet has none.
    Pool { rounds_up: bool },
}

impl AutoPad {
    pub fn is_same(self) -> bool {
        matches!(self, Self::SameUpper | Self::SameLower)
    }
}

impl WindowAttributes {
    /// For the operators that have no `auto_pad`.
    pub fn explicit(dilations: &[i64], pads: &[i64], strides: &[i64]) -> Self {
        let [dilations, pads, strides] = [dilations, pads, strides].map(<[i64]>::to_vec);
        Self { auto_pad: AutoPad::NotSet, dilations, pads, strides }
    }

    /// The window of each axis as the attributes state it. The counts are not filled in yet.
    pub fn stated(&self, cx: Cx, taps: &[Dim]) -> Result<Vec<WindowAxis>> {
        let rank = taps.len();
        cx.require((1..=6).contains(&rank), "the window must have one to six axes")?;
        cx.require(taps.iter().all(|&taps| taps >= 1), "the window must not be empty")?;
        let pads = if self.auto_pad == AutoPad::Valid { &[] } else { &self.pads[..] };
        let fits = |list: &[i64], len, least| {
            list.is_empty() || (list.len() == len && list.iter().all(|&item| item >= least))
        };
        let fit = fits(pads, 2 * rank, 0)
            && fits(&self.strides, rank, 1)
            && fits(&self.dilations, rank, 1);
        cx.require(fit, "strides, dilations and pads must fit the window")?;
        let item = |list: &[i64], at: usize, default| list.get(at).copied().unwrap_or(default);
        let axis = |axis: usize| WindowAxis {
            taps: taps[axis],
            stride: item(&self.strides, axis, 1),
            dilation: item(&self.dilations, axis, 1),
            before: item(pads, axis, 0).into(),
            after: item(pads, rank + axis, 0).into(),
            ..WindowAxis::STILL
        };
        Ok((0..rank).map(axis).collect())
    }

    /// Slides a window over axes of these sizes.
    pub fn over(&self, cx: Cx, sizes: &[Dim], taps: &[Dim], fit: Fit) -> Result<Vec<WindowAxis>> {
        let mut window = self.stated(cx, taps)?;
        let fits = sizes.len() == taps.len();
        cx.require(fits, "the window must have an axis for each after the channels")?;
        for (axis, &size) in window.iter_mut().zip(sizes) {
            if self.auto_pad.is_same() {
                axis.pad_evenly(axis.span(size.div_ceil(axis.stride)) - size, self.auto_pad);
            }
            axis.count_windows(size, fit);
            let least = i32::from(fit == Fit::Inside);
            cx.require(axis.count >= least, "the window must fit in the padded input")?;
        }
        Ok(window)
    }
}

/// The sizes of a filter's window, which the attribute `kernel_shape` may repeat.
pub fn filter_taps<'a>(filter: Tensor<'a>, kernel_shape: &[i64]) -> Result<&'a [Dim]> {
    let taps = filter.sizes_from(2);
    let fits = kernel_shape.is_empty() || taps == kernel_shape;
    filter.cx().require(fits, "kernel_shape must be the filter's")?;
    Ok(taps)
}

impl WindowAxis {
    /// An axis of size 1, over which the window does not move.
    pub const STILL: Self = Self {
        taps: Dim::ONE,
        stride: 1,
        dilation: 1,
        before: Dim::ZERO,
        after: Dim::ZERO,
        overhang: Dim::ZERO,
        count: Dim::ONE,
    };

    /// The same window over an axis of this size, with just the padding that holds every window.
    pub fn slide(&self, input: Dim) -> ops::Slide {
        let (stride, dilation) = (self.stride.into(), self.dilation.into());
        ops::Slide {
            input,
            window: self.taps,
            stride,
            dilation,
            padding: [self.before, self.overhang],
        }
    }

    /// The positions from the first tap of `count` windows to the last.
    pub fn span(&self, count: Dim) -> Dim {
        (count - 1) * self.stride + (self.taps - 1) * self.dilation + 1
    }

    /// Shares the padding between the two ends.
    pub fn pad_evenly(&mut self, total: Dim, auto_pad: AutoPad) {
        let total = total.at_least(0);
        self.before = if auto_pad == AutoPad::SameUpper { total / 2 } else { total.div_ceil(2) };
        self.after = total - self.before;
    }

    fn count_windows(&mut self, size: Dim, fit: Fit) {
        let end = self.before + size;
        let room = end + self.after - self.span(Dim::ONE);
        let most_steps = room.div_ceil(self.stride);
        let rounds_up = match fit {
            Fit::Inside => false,
            // The window that rounding up adds must start inside the input.
            Fit::Pool { rounds_up } => room < 0 || (rounds_up && most_steps * self.stride < end),
        };
        self.count = if rounds_up { most_steps } else { room / self.stride } + 1;
        // The least padding that will do depends on the size's remainder by the stride, and the
        // stated padding does not. So the stated padding is used where the size may change.
        self.overhang = if size.fixed().is_none() && !rounds_up {
            self.after
        } else {
            (self.span(self.count) - end).at_least(0)
        };
    }

    /// Whether the taps of some window all lie in the padding around an axis of this size.
    pub fn misses(&self, size: Dim) -> bool {
        let misses = |window: Dim| {
            let start = window * self.stride - self.before;
            let first_inside = if start < 0 { start % self.dilation } else { start };
            first_inside >= size || first_inside >= start + self.span(Dim::ONE)
        };
        // Unless the taps can step over the whole input, only the ends matter.
        let others =
            if size < self.dilation { self.count.at_most(self.dilation).size() } else { 0 };
        misses(Dim::ZERO) || misses(self.count - 1) || (0..others).any(|at| misses(at.into()))
    }
}

/// The sizes of the result, after `leading` ones.
pub fn result_shape(leading: &[Dim], window: &[WindowAxis]) -> Vec<Dim> {
    leading.iter().copied().chain(window.iter().map(|axis| axis.count)).collect()
}

pub fn tap_count(window: &[WindowAxis]) -> Dim {
    window.iter().map(|axis| axis.taps).product()
}

pub fn window_count(window: &[WindowAxis]) -> Dim {
    window.iter().map(|axis| axis.count).product()
}

/// The last two axes, as the height and width that our own operators have.
pub fn last_two(window: &[WindowAxis]) -> [WindowAxis; 2] {
    match *window {
        [.., height, width] => [height, width],
        [width] => [WindowAxis::STILL, width],
        [] => [WindowAxis::STILL; 2],
    }
}

/// Every window, as `[batch, channels, taps, windows]`. The padding holds `fill`, or else 0.
pub fn patches<'a>(
    images: Tensor<'a>,
    window: &[WindowAxis],
    fill: Option<Tensor<'a>>,
) -> Tensor<'a> {
    let shape = [images.size(0), images.size(1), tap_count(window), window_count(window)];
    unfolded(images, window, fill).reshape(&shape)
}

/// The same as a view of the padded images, `[batch, channels, taps…, windows…]`.
pub fn unfolded<'a>(
    images: Tensor<'a>,
    window: &[WindowAxis],
    fill: Option<Tensor<'a>>,
) -> Tensor<'a> {
    let pads: Vec<_> = window.iter().map(|axis| [axis.before, axis.overhang]).collect();
    let mut result = images.pad(&pads, fill);
    for (done, axis) in window.iter().enumerate() {
        let at = 2 * done + 2;
        result = result.windows(at, axis.count, axis.stride, axis.taps, axis.dilation);
        result = result.move_axis(at + 1, done + 2);
    }
    result
}
