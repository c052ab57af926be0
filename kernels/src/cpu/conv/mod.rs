//! The `Conv` kernel: depthwise, by Winograd's method, or as a GEMM of the filter and image
//! patches.

mod depthwise;
pub(super) mod image;
mod patches;
mod unpadded;
mod winograd;

use super::matmul::gemm::Product;
use super::matmul::operand::{Matrices, Operand};
use super::matmul::panels::Panels;
use super::matmul::target::{Area, Target};
use super::packed::Layout;
use super::{Buffer, Packed, Piece, copy};
use crate::error::Result;
use crate::kernel::{Kernel, Padding, Sliding, Step, View};
use image::Images;
use std::ops::Range;

/// The filter as `[group, output channel, K]`.
#[derive(Clone, Copy)]
enum Filter<'a> {
    Strided(Matrices<'a>),
    Panels(Panels<'a>),
}

pub struct Conv<'a> {
    images: Images<'a>,
    sliding: &'a Sliding,
    channels_last: bool,
    groups: usize,
    /// The numbers of input and output channels in one group.
    inputs: usize,
    outputs: usize,
    /// The filter as `[output channel, K…]`, with the axes of K in the order of the image's layout.
    filter: View,
}

impl<'a> Conv<'a> {
    pub fn new(step: &Step, sliding: &'a Sliding, groups: usize, image: &'a [u8]) -> Self {
        let filter = &step.inputs[1];
        // With one channel in and one out, the layouts are the same.
        let channels_last = sliding.channels_last && (filter.shape[0] > 1 || filter.shape[1] > 1);
        Self {
            images: Images::new(&step.inputs[0], image, channels_last),
            sliding,
            channels_last,
            groups,
            inputs: filter.shape[1],
            outputs: filter.shape[0] / groups,
            filter: filter.permuted(if channels_last { &[0, 2, 3, 1] } else { &[0, 1, 2, 3] }),
        }
    }

    /// The GEMM's K: the number of products that are summed for one result.
    fn depth(&self) -> usize {
        self.inputs * self.sliding.window[0] * self.sliding.window[1]
    }

    fn pixels(&self) -> usize {
        self.sliding.output[0] * self.sliding.output[1]
    }

    /// Where some channels of `count` neighbouring pixels are in the output.
    fn area(&self, image: usize, channels: Range<usize>, pixel: usize, count: usize) -> Area {
        let (all, pixels) = (self.groups * self.outputs, self.pixels());
        if self.channels_last {
            let start = (image * pixels + pixel) * all + channels.start;
            Area { start, stride: all, rows: count, columns: channels.len() }
        } else {
            let start = (image * all + channels.start) * pixels + pixel;
            Area { start, stride: pixels, rows: channels.len(), columns: count }
        }
    }

    /// The filter's shape as matrices.
    fn filter_shape(&self) -> [usize; 3] {
        let groups = if self.is_depthwise() { 1 } else { self.groups };
        [groups, self.filter.shape[0] / groups, self.depth()]
    }

    fn dense_view(&self) -> View {
        View::dense(0, self.filter.dtype, &self.filter_shape())
    }

    /// The filter as matrices, its axis of output channels, and the layout to pack a constant
    /// filter in. Returns `None` if the filter is best read as it is.
    pub(super) fn packing(&self) -> Option<(View, usize, Layout)> {
        let layout = if self.suits_winograd() {
            Layout::Winograd { len: self.winograd_len(), channels_last: self.channels_last }
        } else if self.channels_last && self.outputs >= 4 {
            Layout::Panels
        } else if self.filter.is_dense() {
            return None;
        } else {
            Layout::Dense
        };
        let [groups, lines, _] = self.filter_shape();
        let mut view = self.filter.clone().with_axis(0, groups);
        (view.shape[1], view.strides[0]) = (lines, view.strides[1].wrapping_mul(lines as isize));
        Some((view, 1, layout))
    }

    pub fn run(
        &self,
        step: &Step,
        inputs: &[&[u8]],
        packed: Option<&Packed>,
        output: &mut [u8],
        piece: Piece,
    ) -> Result<()> {
        let sums = self.filter.dtype.computed();
        if self.filter.is_empty() {
            return Target::new(step, inputs, sums, output, piece).zeros();
        }
        let (dense, strided, copy) = (
            self.dense_view(),
            self.filter.reshaped(&self.filter_shape()),
            std::cell::OnceCell::new(),
        );
        let filter = match (packed, &strided) {
            (Some(Packed { packing, bytes }), _) if packing.layout == Layout::Panels => {
                Filter::Panels(Panels::of(packing, bytes))
            }
            (Some(Packed { packing, bytes }), _) => {
                Filter::Strided(Matrices { view: &dense, bytes: &bytes[packing.dense_start()..] })
            }
            (None, Some(view)) => Filter::Strided(Matrices { view, bytes: inputs[1] }),
            (None, None) => {
                let mut bytes = Buffer::new(dense.len().saturating_mul(dense.dtype.size()))?;
                copy::to_dense(&self.filter, inputs[1], &mut bytes)?;
                Filter::Strided(Matrices { view: &dense, bytes: copy.get_or_init(|| bytes) })
            }
        };
        let resum = |position| self.sum_without_padding(filter, position);
        let mut target = Target::new(step, inputs, sums, output, piece);
        if matches!(step.kernel, Kernel::Conv { padding: Padding::Skipped, .. }) && self.is_padded()
        {
            target.resum = Some(&resum);
        }
        match filter {
            Filter::Strided(filter)
                if self.is_depthwise() && self.is_pointwise() && !self.channels_last =>
            {
                // Each plane is then one long row.
                let sliding = &Sliding { output: [1, self.pixels()], ..*self.sliding };
                let images = Images { size: sliding.output, ..self.images };
                Conv { images, sliding, filter: self.filter.clone(), ..*self }
                    .depthwise(filter, &target)
            }
            Filter::Strided(filter) if self.is_depthwise() => self.depthwise(filter, &target),
            Filter::Strided(filter) if self.suits_winograd() => {
                self.winograd(filter, packed.map(|packed| &packed.bytes[..]), &target)
            }
            _ => {
                self.product(Matrices { view: &step.inputs[0], bytes: inputs[0] }, filter, &target)
            }
        }
    }

    /// Whether each output pixel reads just the input pixel in its own place.
    fn is_pointwise(&self) -> bool {
        let Sliding { window, strides, padding, output, .. } = *self.sliding;
        (window, strides, padding, output) == ([1; 2], [1; 2], [0; 2], self.images.size)
    }

    /// For a pointwise convolution, the image viewed as `[image, group, pixel, channel]`, which needs
    /// no im2col.
    fn pointwise(&self, image: &View) -> Option<View> {
        let shape = [self.images.batch, self.groups, self.inputs, self.pixels()];
        Some(self.is_pointwise().then(|| image.reshaped(&shape))??.swapped(2, 3))
    }

    fn product(&self, image: Matrices, filter: Filter, target: &Target) -> Result<()> {
        let (last, batch) = (self.channels_last, self.images.batch * self.groups);
        let pointwise = self.pointwise(image.view);
        let patches: Operand = &|part, scratch| match (&pointwise, last) {
            (Some(view), true) => Matrices { view, ..image }.rows(part, scratch),
            (Some(view), false) => Matrices { view, ..image }.panels(part, scratch),
            (None, true) => self.patch_rows(part, scratch),
            (None, false) => self.patch_panels(part, scratch),
        };
        let weights: Operand = &|part, scratch| match filter {
            Filter::Strided(filter) if last => filter.panels(part, scratch),
            Filter::Strided(filter) => filter.rows(part, scratch),
            Filter::Panels(panels) => panels.get(part, scratch),
        };
        let area = |batch: usize| {
            let first = batch % self.groups * self.outputs;
            self.area(batch / self.groups, first..first + self.outputs, 0, self.pixels())
        };
        let Area { rows, columns, stride, .. } = area(0);
        let (left, right, right_period) =
            if last { (patches, weights, self.groups) } else { (weights, patches, batch) };
        let product = Product {
            dtype: self.filter.dtype,
            batch,
            rows,
            columns,
            depth: self.depth(),
            left,
            right,
            panels: if let Filter::Panels(panels) = filter { Some(panels) } else { None },
            right_period,
            origin: &|batch| area(batch).start,
            row_stride: stride,
        };
        product.run(target)
    }
}
