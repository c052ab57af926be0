//! The mean and the spread of each window of a float image, by the updates of Chan, Golub and LeVeque.
//! Taken from a sum of squares, the spread of a faint texture would be lost in rounding.

use super::window_tree::{Summary, of_windows};
use super::*;
use crate::dtype::DType::F32;
use crate::plan::Formula;

#[derive(Clone)]
pub struct WindowMoments {
    /// Less the origin of its channel, so that an offset costs no digits.
    mean: View,
    /// The sum of the squared differences from the mean. A single pixel has none.
    spread: Option<View>,
    area: f64,
}

impl WindowMoments {
    /// `image` is `[N, H, W, C]`.
    pub fn new(plan: &mut Plan, image: &View, size: [usize; 2], origins: &View) -> Self {
        let mean = plan.map(F32, &image.shape, &|f| f.input(image) - f.input(origins));
        of_windows(plan, &Self { mean, spread: None, area: 1.0 }, size)
    }

    pub fn mean<'f>(&self, f: &'f Formula<'f>, channel: usize) -> Term<'f> {
        f.input(&self.mean.clone().at(3, channel))
    }

    pub fn spread<'f>(&self, f: &'f Formula<'f>, channel: usize) -> Term<'f> {
        match &self.spread {
            Some(spread) => f.input(&spread.clone().at(3, channel)),
            None => f.constant(0, F32),
        }
    }
}

impl Summary for WindowMoments {
    /// Merging takes more time than reading does, and pairs need the fewest merges.
    const RADIX: usize = 2;

    fn shape(&self) -> &[Dim] {
        &self.mean.shape
    }

    fn cut(&self, axis: usize, start: usize, len: Dim) -> Self {
        let cut = |view: &View| view.clone().sliced(axis, start, len, 1);
        Self { mean: cut(&self.mean), spread: self.spread.as_ref().map(cut), area: self.area }
    }

    /// Equal means merge exactly, so a flat window has a spread of 0.
    fn merged(plan: &mut Plan, parts: &[Self]) -> Self {
        let (a, b) = (&parts[0], &parts[1]);
        let area = a.area + b.area;
        let mean = plan.map(F32, a.shape(), &|f| {
            let (first, second) = (f.input(&a.mean), f.input(&b.mean));
            if a.area == b.area {
                return (first + second) * 0.5;
            }
            first + (second - first) * (b.area / area)
        });
        let spread = plan.map(F32, a.shape(), &|f| {
            let gap = f.input(&b.mean) - f.input(&a.mean);
            let between = gap * gap * (a.area * b.area / area);
            a.spread.iter().chain(&b.spread).fold(between, |sum, within| sum + f.input(within))
        });
        Self { mean, spread: Some(spread), area }
    }
}
