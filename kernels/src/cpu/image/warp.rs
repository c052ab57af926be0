//! Warps. Source coordinates are computed four at a time, and then each
//! pixel is sampled as one vector.

use super::ImageCall;
use super::alpha::{AlphaLanes, Opacity};
use super::pixels::{self, bordered, four, nearest_int, unfused_madd, widened, zip_8, zip_16};
use crate::cpu::simd::*;
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::image::{Border, BorderMode, FARTHEST, Mapping};
use bytemuck::cast_slice_mut;
use std::ops::Range;
use std::slice::from_raw_parts;

/// The pixels that are done at a time.
const RUN: usize = 256;
/// Coordinates are clamped to this, and NaN becomes its negative: far outside any image.
const FAR: f32 = 1e9;
/// Coordinates below this need no clamp, and suit the quick [`nearest_int`].
const NEAR: f32 = 4e6;

/// For each pixel of a run: the column and row of its top left neighbour, and then the fractions of
/// a pixel beyond those, as the bits of floats.
type Places = [[u32; RUN]; 4];

/// How a place in the source becomes a pixel.
struct Sampling<'a> {
    nearest: bool,
    /// Present if alpha weighs the colours.
    opacity: Option<Opacity>,
    border: &'a Border,
}

pub fn run(
    call: &ImageCall,
    nearest: bool,
    mapping: Mapping,
    alpha: bool,
    border: &Border,
) -> Result<()> {
    let opacity = alpha.then(|| Opacity::new(call.dtype, call.from.channels));
    let sampling = &Sampling { nearest, opacity, border };
    let step = call.to.channels * call.dtype.size();
    call.each_row((size_of::<Places>() + 16 * RUN, 160), &|image, y, target, room| {
        let (places, floats) = room.split_at_mut(size_of::<Places>());
        let places: &mut Places = &mut cast_slice_mut(places)[0];
        let source = call.source(image, 0);
        for (run, target) in target.chunks_mut(RUN * step).enumerate() {
            let count = target.len() / step;
            locate(call, [run * RUN, y, image], count, (nearest, mapping), places);
            // SAFETY: `floats` has room for a vector for each pixel.
            unsafe { sample(call, source, sampling, places, count, floats.as_mut_ptr().cast()) };
            pixels::write(floats, call.dtype, target);
        }
    })
}

#[inline(never)]
fn locate(
    call: &ImageCall,
    [x, y, image]: [usize; 3],
    count: usize,
    (nearest, mapping): (bool, Mapping),
    places: &mut Places,
) {
    let (given, to) = (call.floats(1), call.to);
    let (mut slopes, mut bases) = ([ZERO; 3], [ZERO; 3]);
    match mapping {
        Mapping::Maps => {
            let (xs, ys) = (&given[y * to.width + x..], &call.floats(2)[y * to.width + x..]);
            split_places(count, nearest, places, |at| [four(xs, at), four(ys, at)]);
        }
        Mapping::Grid { aligned } => {
            let grid = image / (to.count / call.step.inputs[1].shape[0]);
            let pairs = &given[2 * ((grid * to.height + y) * to.width + x)..];
            let (margin, sizes) =
                (if aligned { 0.0 } else { 0.5 }, [call.from.width, call.from.height]);
            unroll!(i in 2 => { slopes[i] = f32x4_splat(sizes[i] as f32 * 0.5 + (margin - 0.5)) });
            let margin = f32x4_splat(margin);
            split_places(count, nearest, places, |at| {
                let (low, high) = (four(pairs, 2 * at), four(pairs, 2 * at + 4));
                let mut pair = [
                    i32x4_shuffle::<0, 2, 4, 6>(low, high),
                    i32x4_shuffle::<1, 3, 5, 7>(low, high),
                ];
                unroll!(i in 2 => {
                    let place = f32x4_sub(f32x4_mul(f32x4_add(pair[i], splat!(1.0)), slopes[i]), margin);
                    pair[i] = f32x4_pmin(f32x4_pmax(splat!(-FARTHEST), place), splat!(FARTHEST));
                });
                pair
            });
        }
        Mapping::Affine | Mapping::Perspective => {
            unroll!(i in 3 => {
                slopes[i] = f32x4_splat(given[3 * i]);
                bases[i] = f32x4_splat(given[3 * i + 1] * y as f32 + given[3 * i + 2]);
            });
            let mut xs = f32x4_add(f32x4_splat(x as f32), f32x4(0.0, 1.0, 2.0, 3.0));
            let perspective = mapping == Mapping::Perspective;
            split_places(count, nearest, places, |_| {
                let mut pair = [ZERO; 2];
                unroll!(i in 2 => { pair[i] = unfused_madd(xs, slopes[i], bases[i]) });
                if perspective {
                    let depth = unfused_madd(xs, slopes[2], bases[2]);
                    unroll!(i in 2 => { pair[i] = f32x4_div(pair[i], depth) });
                }
                xs = f32x4_add(xs, splat!(4.0));
                pair
            });
        }
    }
}

/// Splits the x and y that `pair_at` gives for each four pixels into whole pixels and fractions.
#[inline(always)]
fn split_places(
    count: usize,
    nearest: bool,
    places: &mut Places,
    mut pair_at: impl FnMut(usize) -> [v128; 2],
) {
    for at in (0..count.min(RUN)).step_by(4) {
        let pair = pair_at(at);
        let distance = f32x4_add(f32x4_abs(pair[0]), f32x4_abs(pair[1]));
        let is_near = i32x4_all_true(f32x4_lt(distance, splat!(NEAR)));
        unroll!(i in 2 => {
            let mut place = pair[i];
            if !is_near {
                place = v128_bitselect(place, splat!(-FAR), f32x4_lt(f32x4_abs(place), splat!(FAR)));
            }
            let whole = if nearest { f32x4_nearest(place) } else { f32x4_floor(place) };
            let index = if is_near { nearest_int(whole) } else { i32x4_trunc_sat_f32x4(whole) };
            // SAFETY: `RUN` is a multiple of 4.
            unsafe {
                store(places[i].as_mut_ptr().add(at), index);
                store(places[2 + i].as_mut_ptr().add(at), f32x4_sub(place, whole));
            }
        });
    }
}

/// Stores a vector for each pixel; its spare lanes are overwritten by the next.
unsafe fn sample(
    call: &ImageCall,
    source: &[u8],
    sampling: &Sampling,
    places: &Places,
    count: usize,
    to: *mut f32,
) {
    let Sampling { nearest, ref opacity, border } = *sampling;
    let (image, [a, b, c, d]) = (call.from, border.fill);
    // Stopping short of the right edge leaves room to read four elements of any pixel.
    // Those of a grey one may run on into the next row instead, which leaves fewer pixels out.
    let limits = match image.channels {
        1 if image.width >= 4 => [image.width - 1, image.height.saturating_sub(2)],
        channels => [image.width.saturating_sub(4usize.div_ceil(channels)), image.height - 1],
    };
    let misses = |at: u32, len: usize| at.wrapping_add(1) as usize > len;
    let ([xs, ys, acrosses, downs], count, mut at) = (places, count.min(RUN), 0);
    while at < count {
        let (x, y) = (xs[at], ys[at]);
        // SAFETY: the caller gives the room, and the limits are the image's.
        unsafe {
            let to = to.add(at * image.channels);
            if (x as usize) < limits[0] && (y as usize) < limits[1] {
                let inner = InnerPixels { source, width: image.width, limits, places, count };
                let first = at;
                at = match (call.dtype, image.channels, nearest) {
                    (DType::U8, 1, false) => inner.sample_gray::<u16>(at, to, DType::U8),
                    (DType::F32, 1, false) => inner.sample_gray::<u64>(at, to, DType::F32),
                    (DType::U8, 4, false) => inner.sample_rgba(at, to),
                    (DType::U8, channels, false) => inner.sample_bytes(at, to, channels),
                    (dtype, channels, _) => inner.sample_any(at, to, dtype, channels, nearest),
                };
                if let Some(opacity) = opacity {
                    inner.weigh_if_translucent(first..at, to, call, opacity);
                }
                continue;
            }
            if border.mode == BorderMode::Constant
                && (misses(x, image.width) || misses(y, image.height))
            {
                store(to, f32x4(a, b, c, d));
            } else {
                let shares = [u32x4_splat(acrosses[at]), u32x4_splat(downs[at])];
                store(
                    to,
                    at_border(
                        call,
                        source,
                        sampling,
                        [x as i32, y as i32],
                        (!nearest).then_some(&shares),
                    ),
                );
            }
        }
        at += 1;
    }
}

/// Samples pixels whose four neighbours are inside the image. Each method starts at pixel `at`,
/// and gives the first one that it has not done. The loops make no calls, and so keep their registers.
struct InnerPixels<'a> {
    source: &'a [u8],
    width: usize,
    /// The first column and row that are too near the edge.
    limits: [usize; 2],
    places: &'a Places,
    count: usize,
}

impl InnerPixels<'_> {
    #[inline(never)]
    unsafe fn sample_rgba(&self, at: usize, to: *mut f32) -> usize {
        // SAFETY: the caller gives the room, and two neighbouring pixels are eight bytes.
        unsafe {
            self.each(at, to, DType::U8, 4, |corner, [_, stride], shares| {
                let mut corners = [ZERO; 4];
                unroll!(row in 2 => {
                    let pair = u64x2_splat(corner.add(row * stride).cast::<u64>().read_unaligned());
                    let pair = zip_16(zip_8(pair, ZERO)[0], ZERO);
                    unroll!(i in 2 => { corners[2 * row + i] = f32x4_convert_i32x4(pair[i]) });
                });
                bilinear(DType::U8, corners, shares)
            })
        }
    }

    /// Takes four pixels of one channel as a vector. A `Pair` holds two neighbours in a row.
    #[inline(never)]
    unsafe fn sample_gray<Pair: Into<u64>>(
        &self,
        mut at: usize,
        mut to: *mut f32,
        dtype: DType,
    ) -> usize {
        let Self { source, width, limits, places: [xs, ys, acrosses, downs], count } = *self;
        let (size, [columns, rows]) =
            (size_of::<Pair>() / 2, limits.map(|limit| u32x4_splat(limit as u32)));
        // SAFETY: the four places are inside the run, their neighbours are checked to be inside the
        // image, and the caller gives the room.
        unsafe {
            while at + 4 <= count.min(RUN) {
                let quad = |list: &[u32; RUN]| load(list.as_ptr().add(at));
                if !i32x4_all_true(v128_and(u32x4_lt(quad(xs), columns), u32x4_lt(quad(ys), rows)))
                {
                    break;
                }
                let (mut starts, mut corners) = ([source.as_ptr(); 4], [ZERO; 4]);
                unroll!(i in 4 => {
                    let [x, y] = [*xs.get_unchecked(at + i) as usize, *ys.get_unchecked(at + i) as usize];
                    starts[i] = starts[i].add((y * width + x) * size);
                });
                unroll!(row in 2 => {
                    let pair = |i: usize| -> u64 { starts[i].add(row * width * size).cast::<Pair>().read_unaligned().into() };
                    [corners[2 * row], corners[2 * row + 1]] = if size == 1 {
                        let pairs = u32x4(pair(0) as u32, pair(1) as u32, pair(2) as u32, pair(3) as u32);
                        [f32x4_convert_i32x4(v128_and(pairs, splat!(bits 0xff))), f32x4_convert_i32x4(u32x4_shr(pairs, 8))]
                    } else {
                        let two = |i: usize| u64x2_replace_lane::<1>(u64x2_splat(pair(i)), pair(i + 1));
                        let (low, high) = (two(0), two(2));
                        [i32x4_shuffle::<0, 2, 4, 6>(low, high), i32x4_shuffle::<1, 3, 5, 7>(low, high)]
                    };
                });
                store(
                    to,
                    bilinear(
                        if size == 1 { DType::U8 } else { DType::F32 },
                        corners,
                        [quad(acrosses), quad(downs)],
                    ),
                );
                (at, to) = (at + 4, to.add(4));
            }
            self.sample_any(at, to, dtype, 1, false)
        }
    }

    #[inline(never)]
    unsafe fn sample_bytes(&self, at: usize, to: *mut f32, channels: usize) -> usize {
        // SAFETY: the caller gives the room.
        unsafe { self.sample(at, to, DType::U8, channels, false) }
    }

    #[inline(never)]
    unsafe fn sample_any(
        &self,
        at: usize,
        to: *mut f32,
        dtype: DType,
        channels: usize,
        nearest: bool,
    ) -> usize {
        // SAFETY: the caller gives the room.
        unsafe { self.sample(at, to, dtype, channels, nearest) }
    }

    /// Samples the pixels that were just `done` again, weighed by alpha. That is slow, so it is
    /// skipped where unsigned pixels came out opaque, as they do only if all that they mix is.
    #[inline(never)]
    unsafe fn weigh_if_translucent(
        &self,
        done: Range<usize>,
        to: *mut f32,
        call: &ImageCall,
        opacity: &Opacity,
    ) {
        let (channels, lanes) = (call.from.channels, opacity.floats);
        // SAFETY: a whole vector was stored for the last pixel.
        let floats = unsafe { from_raw_parts(to, (done.len() * channels).next_multiple_of(4)) };
        if matches!(call.dtype, DType::U8 | DType::U16) && opacity.is_full(floats) {
            return;
        }
        // SAFETY: the caller gives the room.
        unsafe {
            match call.dtype {
                DType::U8 => self.sample_weighed(done.start, to, DType::U8, channels, lanes),
                dtype => self.sample_weighed(done.start, to, dtype, channels, lanes),
            }
        };
    }

    #[inline(always)]
    unsafe fn sample_weighed(
        &self,
        at: usize,
        to: *mut f32,
        dtype: DType,
        channels: usize,
        lanes: AlphaLanes,
    ) -> usize {
        // SAFETY: the caller gives the room, and the limits leave four elements at each neighbour.
        unsafe {
            self.each(at, to, dtype, channels, |corner, [step, stride], shares| {
                let pixel = |offset: usize| widened(dtype, corner.add(offset));
                let corners = [pixel(0), pixel(step), pixel(stride), pixel(stride + step)];
                weigh_colors(bilinear(dtype, corners, shares), corners, shares, lanes)
            })
        }
    }

    #[inline(always)]
    unsafe fn sample(
        &self,
        at: usize,
        to: *mut f32,
        dtype: DType,
        channels: usize,
        nearest: bool,
    ) -> usize {
        // SAFETY: the caller gives the room, and the limits leave four elements at each neighbour.
        unsafe {
            self.each(at, to, dtype, channels, |corner, [step, stride], shares| {
                let pixel = |offset: usize| widened(dtype, corner.add(offset));
                if nearest {
                    return pixel(0);
                }
                bilinear(
                    dtype,
                    [pixel(0), pixel(step), pixel(stride), pixel(stride + step)],
                    shares,
                )
            })
        }
    }

    /// Calls `value` with the top left neighbour, the bytes of a pixel and of a row, and the two
    /// fractions.
    #[inline(always)]
    unsafe fn each(
        &self,
        mut at: usize,
        mut to: *mut f32,
        dtype: DType,
        channels: usize,
        value: impl Fn(*const u8, [usize; 2], [v128; 2]) -> v128,
    ) -> usize {
        let Self { source, width, limits: [columns, rows], places, count } = *self;
        let ([xs, ys, acrosses, downs], step) = (places, channels * dtype.size());
        while at < count.min(RUN) && (xs[at] as usize) < columns && (ys[at] as usize) < rows {
            let shares = [u32x4_splat(acrosses[at]), u32x4_splat(downs[at])];
            // SAFETY: the pixel is inside the image, and the caller gives the room.
            unsafe {
                let corner =
                    source.as_ptr().add((ys[at] as usize * width + xs[at] as usize) * step);
                store(to, value(corner, [step, width * step], shares));
                (at, to) = (at + 1, to.add(channels));
            }
        }
        at
    }
}

/// The corners are given row by row.
#[inline(always)]
fn bilinear(dtype: DType, [a, b, c, d]: [v128; 4], [across, down]: [v128; 2]) -> v128 {
    let value = mix(mix(a, b, across), mix(c, d, across), down);
    if dtype != DType::F32 {
        return value;
    }
    let is_finite = f32x4_lt(f32x4_abs(value), splat!(f32::INFINITY));
    if i32x4_all_true(is_finite) {
        return value;
    }
    let (upper, lower) = (mix_extremes(a, b, across), mix_extremes(c, d, across));
    v128_bitselect(value, mix_extremes(upper, lower, down), is_finite)
}

/// Mixes the colours of `plain` anew, with each corner counting for its share of the opacity.
/// They stay as they are where the corners are equally opaque, or the result is transparent.
#[inline(always)]
fn weigh_colors(
    plain: v128,
    corners: [v128; 4],
    [across, down]: [v128; 2],
    lanes: AlphaLanes,
) -> v128 {
    let (mut weights, mut is_even) = ([ZERO; 4], u8x16_splat(255));
    unroll!(i in 4 => {
        weights[i] = lanes.alphas(corners[i]);
        is_even = v128_and(is_even, f32x4_eq(weights[i], weights[0]));
    });
    if i32x4_all_true(is_even) {
        return plain;
    }
    let sides = |share| [f32x4_sub(splat!(1.0), share), share];
    let (mut total, mut colors) = (ZERO, ZERO);
    unroll!(i in 4 => {
        weights[i] = weighted(weights[i], f32x4_mul(sides(across)[i % 2], sides(down)[i / 2]));
        total = f32x4_add(total, weights[i]);
    });
    unroll!(i in 4 => { colors = f32x4_add(colors, weighted(corners[i], f32x4_div(weights[i], total))) });
    v128_bitselect(plain, colors, v128_or(v128_or(lanes.mask, is_even), f32x4_le(total, ZERO)))
}

/// `value · weight`, which is 0 where the weight is, even if the value is not finite.
#[inline(always)]
fn weighted(value: v128, weight: v128) -> v128 {
    v128_andnot(f32x4_mul(value, weight), f32x4_eq(weight, ZERO))
}

/// Linear interpolation. It is exact where `a` and `b` are equal, but needs their difference to be
/// finite.
#[inline(always)]
fn mix(a: v128, b: v128, share: v128) -> v128 {
    unfused_madd(f32x4_sub(b, a), share, a)
}

/// As [`mix`], for any values. One whose weight is 0 is left out.
#[cold]
fn mix_extremes(a: v128, b: v128, share: v128) -> v128 {
    f32x4_add(weighted(a, f32x4_sub(splat!(1.0), share)), weighted(b, share))
}

#[inline(never)]
fn at_border(
    call: &ImageCall,
    source: &[u8],
    Sampling { opacity, border, .. }: &Sampling,
    [x, y]: [i32; 2],
    shares: Option<&[v128; 2]>,
) -> v128 {
    let (image, [a, b, c, d]) = (call.from, border.fill);
    let mut corners = [f32x4(a, b, c, d); 4];
    for (corner, slot) in (0..if shares.is_some() { 4 } else { 1 }).zip(&mut corners) {
        let column = bordered((x + corner % 2).into(), image.width, border.mode);
        if let (Some(x), Some(y)) =
            (column, bordered((y + corner / 2).into(), image.height, border.mode))
        {
            *slot = pixels::read(
                call.dtype,
                &source[(y * image.width + x) * image.channels * call.dtype.size()..],
            );
        }
    }
    let Some(&shares) = shares else { return corners[0] };
    let plain = bilinear(call.dtype, corners, shares);
    opacity.as_ref().map_or(plain, |opacity| weigh_colors(plain, corners, shares, opacity.floats))
}
