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
    fn shape(&self) -> &[Dim] {
        &self.mean.shape
    }

    fn cut(&self, axis: usize, start: usize, len: Dim) -> Self {
        let cut = |view: &View| view.clone().sliced(axis, start, len, 1);
        Self { mean: cut(&self.mean), spread: self.spread.as_ref().map(cut), area: self.area }
    }

    /// The means are measured from the first, so that a flat window has a spread of exactly 0.
    fn merged(plan: &mut Plan, parts: &[Self]) -> Self {
        let (first, others) = (&parts[0], &parts[1..]);
        // The tree gives all parts after the first one size.
        let each = others[0].area;
        let area = first.area + each * others.len() as f64;
        let mean = plan.map(F32, first.shape(), &|f| {
            let level = f.input(&first.mean);
            level + total(others.iter().map(|part| f.input(&part.mean) - level)) * (each / area)
        });
        let spread = plan.map(F32, first.shape(), &|f| {
            let level = f.input(&first.mean);
            let gaps: Vec<_> = others.iter().map(|part| f.input(&part.mean) - level).collect();
            let sum = total(gaps.iter().copied());
            let squares = total(gaps.iter().map(|&gap| gap * gap));
            let between = (squares - sum * (each / area) * sum) * each;
            let within = parts.iter().filter_map(|part| part.spread.as_ref());
            within.fold(between, |sum, spread| sum + f.input(spread))
        });
        Self { mean, spread: Some(spread), area }
    }
}

fn total<'f>(terms: impl Iterator<Item = Term<'f>>) -> Term<'f> {
    terms.reduce(|sum, term| sum + term).expect("a merge has two parts or more")
}
