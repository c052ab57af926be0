//! Sampling of boxes, and suppression of those that overlap.

use super::{ImageCall, working};
use crate::cpu::scratch::ScratchBuffer;
use crate::cpu::simd::*;
use crate::cpu::sort::order_above;
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::image::Suppression;
use bytemuck::{cast_slice, cast_slice_mut};

/// A bin has more samples than this on an axis only if their number is adaptive, which gives about
/// one for each pixel.
const FEW_SAMPLES: f32 = 64.0;

/// A pixel's offset along one axis, and the bits of its weight.
type Tap = [u32; 2];

/// The samples of one bin along one axis of `len` pixels.
struct Samples {
    /// How many there are, which for a huge bin may be more than an integer holds.
    count: f32,
    /// How many are looked at, `step` apart from `start` on. The others miss the image.
    visited: usize,
    start: f32,
    step: f32,
    len: usize,
}

impl Samples {
    /// A `ratio` of 0 takes about one sample a pixel.
    fn new(mut start: f32, size: f32, ratio: usize, len: usize) -> Self {
        let count = if ratio > 0 { ratio as f32 } else { size.ceil().max(0.0) };
        let (step, mut visited) = (size / count, count as usize);
        if count > FEW_SAMPLES {
            let skipped = ((-2.0 - start) / step).floor().max(0.0);
            if skipped > 0.0 {
                start = (start + skipped * step).clamp(-3.0, -2.0);
            }
            // The step is within a 64th of a pixel, so this many cross the whole image.
            visited = ((count - skipped) as usize).min(len + len / 32 + 8);
        }
        Self { count, visited, start, step, len }
    }

    /// The two pixels around a sample and the weight of the second, or `None` if it misses the
    /// image.
    #[inline(always)]
    fn around(&self, sample: usize) -> Option<(usize, usize, f32)> {
        let at = self.start + (sample as f32 + 0.5) * self.step;
        // `max` and `min` would be calls, for the sake of NaN, which misses anyway.
        let last = (self.len - 1) as f32;
        let inside = if at < 0.0 {
            0.0
        } else if at > last {
            last
        } else {
            at
        };
        let low = (inside as usize).min(self.len - 1);
        (at >= -1.0 && at <= self.len as f32).then_some((
            low,
            (low + 1).min(self.len - 1),
            inside - low as f32,
        ))
    }

    /// The pixels that the samples weigh, which are `stride` apart, and whether any term is 0 instead.
    #[inline(always)]
    fn taps<'a>(&self, stride: usize, room: &'a mut [Tap]) -> (&'a [Tap], bool) {
        let mut count = 0;
        for sample in 0..self.visited {
            let Some((low, high, share)) = self.around(sample) else { continue };
            room[count] = [(low * stride) as u32, (1.0 - share).to_bits()];
            room[count + 1] = [(high * stride) as u32, share.to_bits()];
            count += 1 + usize::from(share > 0.0);
        }
        (&room[..count], count < 2 * self.visited)
    }
}

pub fn align(call: &ImageCall, samples: usize, max: bool, aligned: bool) -> Result<()> {
    let (from, to, channels) = (call.from, call.to, call.from.channels);
    let most_taps = 4 * (from.height.max(from.width) + FEW_SAMPLES as usize);
    call.each_row((2 * most_taps * size_of::<Tap>(), 64), &|region, y, target, room| {
        let (row_room, column_room) = cast_slice_mut::<u8, Tap>(room).split_at_mut(most_taps);
        let corners = &call.floats(1)[4 * region..];
        let image = &call.floats(0)[call.ints(2)[region] as usize * from.height * from.row()..];
        let along = |axis: usize, bin: usize, bins: usize, len: usize| {
            let size = corners[axis + 2] - corners[axis];
            let size = if aligned { size } else { size.max(1.0) } / bins as f32;
            Samples::new(corners[axis] + bin as f32 * size, size, samples, len)
        };
        let down = along(1, y, to.height, from.height);
        let (rows, skips_rows) = down.taps(from.row(), row_room);
        for (x, bin) in cast_slice_mut::<_, f32>(target).chunks_exact_mut(channels).enumerate() {
            let across = along(0, x, to.width, from.width);
            let (total, visited) =
                (down.count * across.count, down.visited.saturating_mul(across.visited));
            // Scaling the terms by a power of two keeps their sum from overflowing.
            let scale = if max { 1.0 } else { 0.5 / (1u64 << visited.max(1).ilog2()) as f32 };
            // A sample that misses the image, and a pixel whose weight is 0, both count as 0.
            let (columns, skips_columns) = across.taps(channels, column_room);
            let has_zero = skips_rows || skips_columns || visited == 0 || (visited as f32) < total;
            let divisor = f32x4_splat(total.max(1.0) * scale);
            let least = f32x4_splat(if has_zero { 0.0 } else { f32::NEG_INFINITY });
            let (taps, mut first) = (Taps { rows, columns, scale, max }, 0);
            while first < channels {
                let count = if channels - first >= 16 { 16 } else { 4 };
                let mut sums = [ZERO; 4];
                match count {
                    16 => taps.weigh::<4>(&image[first..], &mut sums),
                    _ => taps.weigh::<1>(&image[first..], &mut sums),
                }
                for &sum in &sums[..count / 4] {
                    let result = if max { f32x4_pmax(sum, least) } else { f32x4_div(sum, divisor) };
                    store_partial(&mut bin[first..], result);
                    first += 4;
                }
            }
        }
    })
}

/// The pixels that one bin weighs.
struct Taps<'a> {
    rows: &'a [Tap],
    columns: &'a [Tap],
    scale: f32,
    max: bool,
}

impl Taps<'_> {
    /// Adds the weighted values of the first `VECTORS` vectors of channels, or keeps the greatest,
    /// which is what ONNX defines. Spare lanes read the next pixel.
    #[inline(never)]
    fn weigh<const VECTORS: usize>(&self, image: &[f32], results: &mut [v128; 4]) {
        let initial = f32x4_splat(if self.max { f32::NEG_INFINITY } else { 0.0 });
        let joined = |a, b| if self.max { max_or_nan(a, b) } else { f32x4_add(a, b) };
        let mut held = [initial, initial, initial, initial];
        for &[top, height] in self.rows {
            let height = f32::from_bits(height) * self.scale;
            // Each row has a sum of its own, which keeps the error of many samples small.
            let mut row = [initial, initial, initial, initial];
            for &[left, width] in self.columns {
                let (pixel, weight) =
                    (&image[(top + left) as usize..], height * f32::from_bits(width));
                // Two tiny weights may make 0, which must not meet an infinite pixel.
                if weight == 0.0 {
                    continue;
                }
                let pixel = if VECTORS > 1 { &pixel[..4 * VECTORS] } else { pixel };
                unroll!(v in [0 1 2 3] VECTORS => {
                    let values = match pixel[4 * v..].first_chunk::<4>() {
                        // SAFETY: the array is one vector.
                        Some(whole) => unsafe { load(whole) },
                        None => load_partial(pixel, 0.0),
                    };
                    let term = f32x4_mul(values, f32x4_splat(weight));
                    row[v] = joined(row[v], term);
                });
            }
            unroll!(v in [0 1 2 3] VECTORS => { held[v] = joined(held[v], row[v]) });
        }
        unroll!(v in [0 1 2 3] VECTORS => { results[v] = held[v] });
    }
}

pub fn suppress(call: &ImageCall, suppression: &Suppression) -> Result<()> {
    let Suppression { overlap, floor, centered } = *suppression;
    let (len, keep, sharing) = (call.from.width, call.to.width, call.to.height / call.from.height);
    let corners = |at: usize| {
        let [mut a, mut b, mut c, mut d] = call.floats(0).as_chunks().0[at];
        if centered {
            (a, b, c, d) = (a - c * 0.5, b - d * 0.5, a + c * 0.5, b + d * 0.5);
        }
        [a.min(c), b.min(d), a.max(c), b.max(d)]
    };
    let class_of = |at: usize| match call.step.inputs[1].dtype {
        DType::I64 => cast_slice::<_, i64>(call.inputs[1])[at],
        _ => call.ints(1)[at].into(),
    };
    call.share(call.output_len / 4 / keep, len, &|lanes, output| {
        // Kept boxes are stored four at a time, as six vectors: least x and y, greatest x and y,
        // area and class.
        let mut memory = working(keep.div_ceil(4).saturating_mul(96))?;
        let mut entries = ScratchBuffer::of::<[u64; 2]>(len)?;
        output.fill(0xff);
        for (lane, indices) in lanes.zip(cast_slice_mut::<_, i32>(output).chunks_exact_mut(keep)) {
            let candidates = order_above(
                &call.floats(2)[lane * len..][..len],
                floor,
                cast_slice_mut(&mut entries),
            );
            // A box of no area overlaps nothing.
            memory[..keep.min(candidates.len()).div_ceil(4) * 96].fill(0);
            let (picked, mut count) =
                (cast_slice_mut::<_, f32>(&mut memory).as_chunks_mut::<24>().0, 0usize);
            // After an area or a class that 32 bits cannot hold, the rest of the lane uses scalar
            // code.
            let (first, mut has_extremes) = (lane / sharing * len, false);
            for index in candidates {
                if count == keep {
                    break;
                }
                let [left, top, right, bottom] = corners(first + index as usize);
                let (width, height) = (right - left, bottom - top);
                let class = class_of(first + index as usize);
                let own = [left, top, right, bottom, width * height, f32::from_bits(class as u32)];
                has_extremes |=
                    !(is_moderate(width) && is_moderate(height) && i32::try_from(class).is_ok());
                let falls = if has_extremes {
                    indices[..count].iter().map(|&other| first + other as usize).any(|other| {
                        class_of(other) == class
                            && overlap_of([left, top, right, bottom], corners(other)) > overlap
                    })
                } else {
                    picked[..count.div_ceil(4)].iter().any(|four| clashes(&own, four, overlap))
                };
                if !falls {
                    own.iter()
                        .enumerate()
                        .for_each(|(i, &value)| picked[count / 4][4 * i + count % 4] = value);
                    indices[count] = index;
                    count += 1;
                }
            }
        }
        Ok(())
    })
}

/// Whether products of such sides, and their sums, stay in `float32`'s range.
fn is_moderate(side: f32) -> bool {
    side == 0.0 || (1e-15..1e15).contains(&side)
}

/// Whether a box overlaps one of its class among four by more than `overlap`.
#[inline(always)]
fn clashes(own: &[f32; 6], four: &[f32; 24], overlap: f32) -> bool {
    // SAFETY: `four` holds six vectors.
    let theirs = |i: usize| unsafe { load(four.as_ptr().add(4 * i)) };
    let own = |i: usize| f32x4_splat(own[i]);
    let side = |i: usize| {
        let end = f32x4_pmin(own(i + 2), theirs(i + 2));
        f32x4_pmax(f32x4_sub(end, f32x4_pmax(own(i), theirs(i))), ZERO)
    };
    let shared = f32x4_mul(side(0), side(1));
    let ratio = f32x4_div(shared, f32x4_sub(f32x4_add(own(4), theirs(4)), shared));
    v128_any_true(v128_and(f32x4_gt(ratio, f32x4_splat(overlap)), i32x4_eq(own(5), theirs(5))))
}

/// The intersection over union of two boxes of any size.
#[cold]
fn overlap_of(a: [f32; 4], b: [f32; 4]) -> f32 {
    let area = |[left, top, right, bottom]: [f32; 4]| {
        let side = |low: f32, high: f32| (f64::from(high) - f64::from(low)).max(0.0);
        side(left, right) * side(top, bottom)
    };
    let shared = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    (shared / (area(a) + area(b) - shared)) as f32
}
