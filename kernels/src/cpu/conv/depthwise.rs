//! Depthwise convolutions, in which each output channel reads one input channel. With channels first,
//! groups of a few channels run here too, since a GEMM would unfold their patches for too few filters.
//!
//! A block of the image is copied with its padding, so that every tap is at a fixed offset; one that
//! needs no padding or other change is read where it lies. With channels first, a register tile is four
//! rows of neighbouring pixels; a strided row is first split into its phases, so that those pixels are
//! adjacent. A row that is left over fills a tile by itself. Where a group's filters come in fours,
//! a tile is one row for four of them.
//! With channels last, a tile is four pixels of neighbouring channels. Small planes would fill few
//! tiles, so they are transposed to channels last and back.

use super::Conv;
use super::image::{Region, inside, origin};
use crate::cpu::matmul::gemm::even_size;
use crate::cpu::matmul::grid::Grid;
use crate::cpu::matmul::inner::Lines;
use crate::cpu::matmul::lane::*;
use crate::cpu::matmul::operand::{Matrices, Part, lane_size, panel_width, piece, pieces};
use crate::cpu::matmul::pack_buffer::PackBuffer;
use crate::cpu::matmul::target::{Area, Target};
use crate::cpu::simd::*;
use crate::dtype::DType;
use crate::error::{Result, try_with_capacity};

/// Larger windows and strides would copy too much padding, so they run as a GEMM.
const MAX_SPAN: usize = 128;
const MAX_STRIDE: usize = 4;
const MAX_GROUP_INPUTS: usize = 8;
/// With one or two filters, even this many channels are not worth unfolding.
const MAX_LONE_INPUTS: usize = 128;
/// A longer sum would lose accuracy, as it is not cut into blocks.
const MAX_LONE_DEPTH: usize = 2048;
/// With this few terms and this many pixels, a GEMM's tiles would spend their time storing.
const SHALLOW: usize = 4;
const MANY_PIXELS: usize = 1024;
/// The results in a block with channels first.
const BLOCK_PIXELS: usize = 4096;
/// A plane with no side longer than this is small. With channels last, it is also a block's height.
const SMALL_SIDE: usize = 16;
/// A plane of one row is small up to this length.
const SMALL_ROW: usize = 96;

impl Conv<'_> {
    fn span(&self, axis: usize) -> usize {
        (self.sliding.window[axis] - 1)
            .saturating_mul(self.sliding.dilations[axis])
            .saturating_add(1)
    }

    pub fn is_depthwise(&self) -> bool {
        let small = |axis| self.span(axis) <= MAX_SPAN && self.sliding.strides[axis] <= MAX_STRIDE;
        let (most_inputs, most_outputs) = match self.outputs {
            _ if self.channels_last => (1, 1),
            ..=2 if self.depth() <= MAX_LONE_DEPTH => (MAX_LONE_INPUTS, 2),
            _ if self.depth() <= SHALLOW && self.pixels() >= MANY_PIXELS => (SHALLOW, usize::MAX),
            _ => (MAX_GROUP_INPUTS, 4),
        };
        self.inputs <= most_inputs && self.outputs <= most_outputs && small(0) && small(1)
    }

    /// `filter` is `[output channel, tap]`.
    pub fn depthwise(&self, filter: Matrices, target: &Target) -> Result<()> {
        let (images, sliding) = (&self.images, self.sliding);
        let (dtype, lane, [height, width]) =
            (images.dtype, lane_size(images.dtype), sliding.output);
        let (channels, taps) = (self.groups * self.outputs, self.depth());
        let is_short = height.max(width) <= SMALL_SIDE || height == 1 && width <= SMALL_ROW;
        let small = is_short && self.inputs * self.outputs == 1 && channels >= 8;
        let (last, turned) = (self.channels_last || small, !self.channels_last && small);
        let most_channels = if turned { 16 } else { 128 };
        let block_channels = if last {
            even_size(channels, most_channels, panel_width(dtype)).min(channels)
        } else {
            1
        };
        let most_pixels = BLOCK_PIXELS / self.inputs.div_ceil(MAX_GROUP_INPUTS);
        let (most_columns, unit) = match height {
            _ if turned => (width, 4),
            _ if last => (32, 4),
            1 => (most_pixels, 32),
            _ => ((most_pixels / 4).min(512), 8),
        };
        let block_width = even_size(width, most_columns, unit);
        let most_rows = if last { SMALL_SIDE } else { (most_pixels / block_width).clamp(1, 64) };
        let block_height = even_size(height, most_rows, 4).min(height);
        let reach =
            |axis: usize, count: usize| (count - 1) * sliding.strides[axis] + self.span(axis);
        // Rows and phases that no tap reads are left out.
        let row_step = if self.span(0) == 1 { sliding.strides[0] } else { 1 };
        let steps = [row_step, if last { 1 } else { sliding.strides[1] }];
        let staged_len = |axis: usize, count: usize| reach(axis, count).div_ceil(steps[axis]);
        let (phases, phase_len) = (steps[1].min(self.span(1)), staged_len(1, block_width));
        let pitch = phases * phase_len * block_channels;
        let (plane_len, window) = (staged_len(0, block_height) * pitch, taps / self.inputs);
        // The taps' offsets in a staged block, and then in the image.
        let mut offsets = try_with_capacity(2 * taps)?;
        offsets.extend((0..2 * taps).map(|index| {
            let (input, tap) = (index % taps / window, index % window);
            let y = tap / sliding.window[1] * sliding.dilations[0];
            let x = tap % sliding.window[1] * sliding.dilations[1];
            if index >= taps {
                let at = images.at(0, input, y as isize, x as isize);
                return (at as usize).wrapping_sub(images.bytes.as_ptr() as usize);
            }
            let column = x % steps[1] * phase_len + x / steps[1];
            (input * plane_len + y * pitch + column * block_channels) * lane
        }));
        let (staged_offsets, image_offsets) = offsets.split_at(taps);
        let may_stay = !last && steps[1] == 1 && dtype != DType::F16;
        let weigh = match (dtype, last) {
            (DType::F64, true) => weigh::<Double, true>,
            (DType::F64, false) => weigh::<Double, false>,
            (_, true) => weigh::<Single, true>,
            (_, false) => weigh::<Single, false>,
        };
        let (down, across) = (height.div_ceil(block_height), width.div_ceil(block_width));
        let in_fours = !last && self.outputs.is_multiple_of(TILE_ROWS) && lane == 4;
        let filters = if in_fours { TILE_ROWS } else { block_channels };
        let (deep, sharing) = (channels.div_ceil(filters), self.outputs.div_ceil(filters));
        let blocks = down * across;
        let cost = (block_height * block_width * filters / 2).saturating_mul(taps);
        target.piece.split(images.batch * deep * blocks, cost, &|tasks| {
            let mut writer = target.writer();
            let [mut pixels, mut packed, mut sums] = std::array::from_fn(|_| PackBuffer::default());
            let (mut held, mut held_pixels) = (None, None);
            for task in tasks {
                // The outputs of a group follow each other, so that they share the staged pixels.
                let (group, block) = (task / sharing / blocks, task / sharing % blocks);
                let plane = group * sharing + task % sharing;
                let (image, own) = (plane / deep, piece(channels, filters, plane % deep));
                let rows = piece(height, block_height, block / across);
                let columns = piece(width, block_width, block % across);
                let weights = match held {
                    Some((first, weights)) if first == own.start => weights,
                    _ => {
                        let part = Part { batch: 0, lines: own.clone(), depth: 0..taps };
                        if last {
                            filter.panels(&part, &mut packed)?
                        } else {
                            filter.rows(&part, &mut packed)?
                        }
                    }
                };
                held = Some((own.start, weights));
                let corner = [origin(sliding, 0, rows.start), origin(sliding, 1, columns.start)];
                let size = [staged_len(0, rows.len()), phase_len];
                let is_inside = |axis: usize, len: usize| {
                    inside(corner[axis], 1, len, images.size[axis]).len() == len
                };
                let first = own.start / self.outputs * self.inputs;
                let start = images.at(image, first, corner[0], corner[1]);
                let stride = images.strides[2].wrapping_mul(sliding.strides[0]) as isize;
                let lying = Lines { start, stride };
                let has_rows = is_inside(0, reach(0, rows.len()));
                // The last tile of a row may read past its end.
                let stays = may_stay && has_rows && is_inside(1, reach(1, columns.len())) && {
                    let read = image_offsets[taps - 1] + columns.len() * lane + TILE_BYTES;
                    images.bytes.as_ptr_range().end as usize - lying.line(rows.len() - 1) as usize
                        >= read
                };
                let staged = match held_pixels {
                    _ if stays => lying,
                    Some((key, staged)) if key == (group, block) => staged,
                    _ => {
                        let len =
                            (self.inputs - 1) * plane_len + size[0] * pitch + panel_width(dtype);
                        let is_padded = !(has_rows && is_inside(1, steps[1] * phase_len));
                        let staged = pixels.stage(dtype, len, is_padded)?;
                        for part in 0..self.inputs * phases {
                            let (input, phase) = (part / phases, part % phases);
                            let corner = [corner[0], corner[1].saturating_add_unsigned(phase)];
                            let region = Region { corner, size, steps };
                            let first = first + input;
                            // SAFETY: the scratch has room for every phase of every row.
                            unsafe {
                                let to = staged
                                    .add((input * plane_len + phase * phase_len) * dtype.size());
                                images.copy(
                                    image,
                                    first..first + own.len().min(block_channels),
                                    &region,
                                    to,
                                    [pitch, block_channels],
                                );
                            }
                        }
                        pixels.staged(pitch * sliding.strides[0] / row_step)
                    }
                };
                held_pixels = Some(((group, block), staged));
                let offsets = if stays { image_offsets } else { staged_offsets };
                if in_fours {
                    // Whole rows follow each other in the output.
                    for run in pieces(rows.len(), if across == 1 { rows.len() } else { 1 }) {
                        let pixel = (rows.start + run.start) * width + columns.start;
                        let area = self.area(image, own.clone(), pixel, run.len() * columns.len());
                        let (place, bytes) = (writer.place(&area)?, columns.len() * lane);
                        // SAFETY: the taps are inside the block, and the area is this task's.
                        unsafe {
                            for (done, row) in run.enumerate() {
                                weigh_four(
                                    staged.line(row),
                                    offsets,
                                    weights,
                                    place.at(0, done * bytes),
                                    bytes,
                                );
                            }
                            writer.finish(&area, place)?;
                        }
                    }
                    continue;
                }
                let run = own.len() * lane;
                let sums = turned.then(|| sums.room(self.pixels() * run)).transpose()?;
                for row in 0..if last { rows.len() } else { 1 } {
                    let pixel = (rows.start + row) * width + columns.start;
                    let area = self.area(image, own.clone(), pixel, columns.len());
                    let (area, lines) = if last {
                        let stride = (sliding.strides[1] * block_channels * lane) as isize;
                        let area = Area { rows: columns.len(), columns: own.len(), ..area };
                        (area, Lines { start: staged.line(row), stride })
                    } else {
                        (Area { stride: width, rows: rows.len(), ..area }, staged)
                    };
                    let place = match sums {
                        Some(start) => OutputRows { start, stride: run }.at(pixel, 0),
                        None => writer.place(&area)?,
                    };
                    for line in (0..area.rows).step_by(TILE_ROWS) {
                        let strip = Strip {
                            lines: lines.from(line),
                            count: area.rows - line,
                            bytes: area.columns * lane,
                            step: TILE_BYTES,
                            offsets,
                            weights,
                            place: place.at(line, 0),
                        };
                        // SAFETY: the taps are inside the scratch, and the area is this task's.
                        unsafe { if last { weigh(&strip) } else { strip.weigh_rows(weigh) } };
                    }
                    if !turned {
                        // SAFETY: as above.
                        unsafe { writer.finish(&area, place)? };
                    }
                }
                if let Some(sums) = sums {
                    let area = self.area(image, own, 0, self.pixels());
                    // SAFETY: the block is whole planes, which are this task's.
                    unsafe { writer.write(&area, Grid::new(sums, lane, run))? };
                }
            }
            Ok(())
        })
    }
}

/// One row of register tiles: the first four of `count` rows, each with `bytes` bytes of results.
#[derive(Clone, Copy)]
struct Strip<'a> {
    lines: Lines,
    count: usize,
    bytes: usize,
    /// The bytes from one tile to the next.
    step: usize,
    offsets: &'a [usize],
    /// The weights: panels if `PER_LANE`, and otherwise one row that all SIMD lanes share.
    weights: Lines,
    place: OutputRows,
}

impl Strip<'_> {
    /// With channels first. Where rows are too few to fill a tile, four neighbouring runs of each fill it.
    ///
    /// # Safety
    /// As for `weigh`.
    unsafe fn weigh_rows(&self, weigh: unsafe fn(&Strip)) {
        const LEAST_BYTES: usize = TILE_ROWS * TILE_BYTES;
        if self.count >= TILE_ROWS || self.bytes < LEAST_BYTES {
            // SAFETY: the caller's promise.
            return unsafe { weigh(self) };
        }
        for row in 0..self.count {
            let runs = |start: usize, bytes: usize| {
                let first = self.lines.line(row).wrapping_add(start);
                let lines = Lines { start: first, stride: TILE_BYTES as isize };
                let place = OutputRows { stride: TILE_BYTES, ..self.place.at(row, start) };
                // SAFETY: the runs are inside the row.
                unsafe {
                    weigh(&Strip {
                        lines,
                        count: TILE_ROWS,
                        bytes,
                        step: LEAST_BYTES,
                        place,
                        ..*self
                    })
                }
            };
            runs(0, self.bytes / LEAST_BYTES * LEAST_BYTES);
            if !self.bytes.is_multiple_of(LEAST_BYTES) {
                // The last tile overlaps those before it, and gives the same sums.
                runs(self.bytes - LEAST_BYTES, TILE_BYTES);
            }
        }
    }
}

unsafe fn weigh<L: Lane, const PER_LANE: bool>(strip: &Strip) {
    let Strip { count, bytes, offsets, weights, place, .. } = *strip;
    let lines = strip.lines.first::<TILE_ROWS>(count);
    let mut byte = 0;
    while byte < bytes {
        let mut sums = EMPTY;
        let mut weight = weights.line(if PER_LANE { byte / TILE_BYTES } else { 0 });
        // SAFETY: the caller's promise, and `put` stays inside the results.
        unsafe {
            for offset in offsets {
                let (low, high, step) = if PER_LANE {
                    (load_at(weight, 0), load_at(weight, 16), TILE_BYTES)
                } else {
                    let all = L::splat(weight);
                    (all, all, L::SIZE)
                };
                unroll!(row in 4 => {
                    let from = lines[row].add(byte + offset);
                    sums[row][0] = L::madd(load_at(from, 0), low, sums[row][0]);
                    sums[row][1] = L::madd(load_at(from, 16), high, sums[row][1]);
                });
                weight = weight.add(step);
            }
            place.at(0, byte).put::<L, _>(sums, count, bytes - byte, false);
        }
        byte += strip.step;
    }
}

/// Weighs one row of `float32` pixels by four filters, which share the loads.
///
/// # Safety
/// The taps of `bytes` bytes of results must be readable, in whole tiles, and `place` must hold them.
#[inline(never)]
unsafe fn weigh_four(
    row: *const u8,
    offsets: &[usize],
    weights: Lines,
    place: OutputRows,
    bytes: usize,
) {
    let (filters, mut byte) = (weights.first::<TILE_ROWS>(TILE_ROWS), 0);
    while byte < bytes {
        // The last tile overlaps the one before, as a part of one is slow to store.
        byte = byte.min(bytes.saturating_sub(TILE_BYTES));
        let mut sums = EMPTY;
        // SAFETY: the caller's promise, and `put` stays inside the results.
        unsafe {
            for (tap, offset) in offsets.iter().enumerate() {
                let from = row.add(byte + offset);
                let pixels = [load_at(from, 0), load_at(from, 16)];
                unroll!(filter in 4 => {
                    let weight = Single::splat(filters[filter].add(4 * tap));
                    unroll!(half in 2 => { sums[filter][half] = madd(pixels[half], weight, sums[filter][half]) });
                });
            }
            place.at(0, byte).put::<Single, _>(sums, TILE_ROWS, bytes - byte, false);
        }
        byte += TILE_BYTES;
    }
}
