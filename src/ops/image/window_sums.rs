//! Sums over each window that lies wholly inside an image, and the variances that follow from them.

use super::window_tree::{Summary, of_windows};
use super::*;
use crate::dtype::DType::{F32, I32, I64, U16};
use crate::ops;
use crate::plan::Formula;

pub struct WindowSums {
    /// Of the pixels and of their squares. Those of bytes are exact integers. Floats are first moved
    /// by `origins`, so that less of their sums cancels.
    sums: Vec<View>,
    origins: View,
    area: f64,
}

impl WindowSums {
    /// `image` is `[N, H, W, C]`. `powers` is 1 for the pixels alone, and 2 for their squares too.
    pub fn new(
        plan: &mut Plan,
        image: &View,
        size: [usize; 2],
        origins: View,
        powers: usize,
    ) -> Result<Self> {
        let (area, mut sums) = (size[0] as f64 * size[1] as f64, Vec::new());
        for is_squared in [false, true].into_iter().take(powers) {
            let is_float = image.dtype == F32;
            let mut terms = image.clone();
            if is_float || is_squared {
                let dtype = if is_float { F32 } else { U16 };
                terms = plan.map(dtype, &image.shape, &|f| {
                    let x = f.input(image).cast(dtype);
                    let x = if is_float { x - f.input(&origins) } else { x };
                    if is_squared { x * x } else { x }
                });
            }
            sums.push(if is_float {
                of_windows(plan, &Sum(terms), size).0
            } else {
                integer_sums(plan, &terms, size, area * 65025.0 > f64::from(i32::MAX))?
            });
        }
        Ok(Self { sums, origins, area })
    }

    fn read<'f>(&self, f: &'f Formula<'f>, power: usize, channel: usize) -> Term<'f> {
        f.input(&self.sums[power - 1].clone().at(3, channel))
    }

    /// This and `squares` need origins of 0.
    pub fn sum<'f>(&self, f: &'f Formula<'f>, channel: usize) -> Term<'f> {
        self.read(f, 1, channel).cast(F32)
    }

    pub fn squares<'f>(&self, f: &'f Formula<'f>, channel: usize) -> Term<'f> {
        self.read(f, 2, channel).cast(F32)
    }

    /// A level, and the sums of the pixels' differences from it and of their squares. For bytes it is
    /// the integer nearest to the window's mean.
    fn around<'f>(&self, f: &'f Formula<'f>, channel: usize) -> [Term<'f>; 3] {
        let (sum, squares) = (self.read(f, 1, channel), self.read(f, 2, channel));
        if sum.dtype() == F32 {
            return [f.input(&self.origins.clone().at(0, channel)), sum, squares];
        }
        let level = (sum.cast(F32) * (1.0 / self.area) + 0.5).cast(sum.dtype());
        let rest = sum - level * self.area;
        [level, rest, squares - level * (sum + rest)].map(|term| term.cast(F32))
    }

    /// The sum of the squared differences from `origin`.
    pub fn squares_from<'f>(
        &self,
        f: &'f Formula<'f>,
        channel: usize,
        origin: Term<'f>,
    ) -> Term<'f> {
        let [level, sum, squares] = self.around(f, channel);
        squares + (level - origin) * (sum * 2.0 + (level - origin) * self.area)
    }

    /// The sum of the squared differences from the window's mean, for bytes. Floats need
    /// [`WindowMoments`](super::window_moments::WindowMoments).
    pub fn spread<'f>(&self, f: &'f Formula<'f>, channel: usize) -> Term<'f> {
        let [_, sum, squares] = self.around(f, channel);
        squares - sum * (1.0 / self.area) * sum
    }
}

/// Differences between the corners of an integral image, which are right even where that wraps.
fn integer_sums(plan: &mut Plan, terms: &View, size: [usize; 2], is_wide: bool) -> Result<View> {
    let integral = if is_wide {
        plan.call(ops::integral_image(terms).output_data_type(I64))?
    } else {
        let mut shape = terms.shape.clone();
        shape[1..3].iter_mut().for_each(|size| *size += 1);
        step(plan, Task::Integral, &[terms], terms.dtype.summed(), &shape)
    };
    let [rows, columns] = [0, 1].map(|axis| integral.shape[1 + axis] - size[axis]);
    let corner =
        |y: usize, x: usize| integral.clone().sliced(1, y, rows, 1).sliced(2, x, columns, 1);
    Ok(plan.map(if is_wide { I64 } else { I32 }, &corner(0, 0).shape, &|f| {
        let at = |y, x| f.input(&corner(y, x));
        at(size[0], size[1]) - at(size[0], 0) - at(0, size[1]) + at(0, 0)
    }))
}

#[derive(Clone)]
struct Sum(View);

impl Summary for Sum {
    const RADIX: usize = 8;

    fn shape(&self) -> &[Dim] {
        &self.0.shape
    }

    fn cut(&self, axis: usize, start: usize, len: Dim) -> Self {
        Self(self.0.clone().sliced(axis, start, len, 1))
    }

    fn merged(plan: &mut Plan, parts: &[Self]) -> Self {
        Self(plan.map(F32, parts[0].shape(), &|f| {
            parts[1..].iter().fold(f.input(&parts[0].0), |sum, part| sum + f.input(&part.0))
        }))
    }
}
