//! 3×3 convolution by Winograd's F(2×2, 3×3): 16 multiplications for a tile of 4 results, not 36.
//!
//! Each 4×4 patch and each filter becomes 16 terms; term by term, the sum over channels is a matrix
//! product; and the 16 sums become the tile. F(4×4) would save more, but with this size a result
//! reads no pixel outside its own window, and small whole numbers stay exact. Where the method may
//! have lost a result's accuracy, [`guard`] sums it directly.

mod guard;

use super::Conv;
use super::image::{Region, origin};
use crate::cpu::matmul::gemm::even_size;
use crate::cpu::matmul::grid::Grid;
use crate::cpu::matmul::inner::{Block, Lines, Loops};
use crate::cpu::matmul::lane::{EMPTY, OutputRows, TILE_BYTES, load_at, store_at};
use crate::cpu::matmul::operand::{Matrices, Part, piece};
use crate::cpu::matmul::pack_buffer::PackBuffer;
use crate::cpu::matmul::target::Target;
use crate::cpu::simd::*;
use crate::cpu::{Buffer, parallel};
use crate::dtype::DType;
use crate::error::Result;
use guard::{Guard, Peaks, Pixels};
use std::ops::Range;

const TERMS: usize = 16;
/// Output channels a task: a multiple of a panel.
const CHUNK: usize = 32;
const MAX_TILES: usize = 64;
/// Keeps the terms of neighbouring tiles out of the same cache sets.
const SKEW: usize = 64;
const SUMS_STRIDE: usize = TERMS * CHUNK * 4 + SKEW;

/// The results that a task works on: a rectangle of one image, of at most [`MAX_TILES`] tiles.
struct ImageBlock {
    image: usize,
    rows: Range<usize>,
    columns: Range<usize>,
}

impl ImageBlock {
    /// Tiles down and across.
    fn tiles(&self) -> [usize; 2] {
        [self.rows.len().div_ceil(2), self.columns.len().div_ceil(2)]
    }
}

/// What a thread keeps from one task to the next.
#[derive(Default)]
struct Workspace {
    /// The block that `staged`, `pixels`, `peaks` and `terms` are of.
    transformed: Option<usize>,
    staged: PackBuffer,
    pixels: Option<Pixels>,
    peaks: Peaks,
    terms: PackBuffer,
    sums: PackBuffer,
    results: PackBuffer,
    /// One panel of the filter, and one transformed chunk of it.
    taps: PackBuffer,
    weights: PackBuffer,
}

impl Conv<'_> {
    /// With fewer channels or tiles, the transforms cost more than they save.
    pub fn suits_winograd(&self) -> bool {
        let [height, width] = self.sliding.output;
        (self.sliding.window, self.sliding.strides, self.sliding.dilations)
            == ([3; 2], [1; 2], [1; 2])
            && self.groups == 1
            && self.images.dtype != DType::F64
            && (16..=1024).contains(&self.inputs)
            && (16..=2048).contains(&self.outputs)
            && height.min(width) >= 5
    }

    /// Bytes of the transformed filter: `[chunk, term, panel]`, in the order of their use. Each
    /// chunk ends with its filters' floors, for the guard.
    pub fn winograd_len(&self) -> usize {
        self.outputs.div_ceil(CHUNK) * self.chunk_len()
    }

    fn chunk_len(&self) -> usize {
        self.floors_offset() + CHUNK * 4
    }

    fn floors_offset(&self) -> usize {
        CHUNK * TERMS * self.inputs * 4
    }

    /// Transforms some of the filters, which are row-major in `dense`, into their place in `terms`.
    pub fn transform_lines(
        &self,
        dense: &[u8],
        lines: Range<usize>,
        terms: &mut [u8],
    ) -> Result<()> {
        assert!(lines.start.is_multiple_of(CHUNK));
        let chunks = lines.start / CHUNK..lines.end.div_ceil(CHUNK);
        self.transform_chunks(Matrices { view: &self.dense_view(), bytes: dense }, chunks, terms)
    }

    fn transform_chunks(
        &self,
        filter: Matrices,
        chunks: Range<usize>,
        terms: &mut [u8],
    ) -> Result<()> {
        let len = self.chunk_len();
        assert!(chunks.end * len <= terms.len());
        let terms = parallel::Disjoint::new(terms);
        parallel::split(chunks.len(), len / 8, &|tasks| {
            let mut scratch = PackBuffer::default();
            // SAFETY: each task has its own chunk of the terms.
            tasks.map(|task| chunks.start + task).try_for_each(|chunk| unsafe {
                self.transform_chunk(filter, chunk, &mut scratch, terms.as_ptr().add(chunk * len))
            })
        })
    }

    /// # Safety
    /// There must be room for a chunk's terms at `to`.
    unsafe fn transform_chunk(
        &self,
        filter: Matrices,
        chunk: usize,
        scratch: &mut PackBuffer,
        to: *mut u8,
    ) -> Result<()> {
        let panel_len = self.inputs * TILE_BYTES;
        let term_len = CHUNK / 8 * panel_len;
        let [channel_stride, tap_stride] = self.panel_strides();
        for panel in piece(self.outputs.div_ceil(8), CHUNK / 8, chunk) {
            let part =
                Part { batch: 0, lines: piece(self.outputs, 8, panel), depth: 0..self.depth() };
            let taps = filter.panels(&part, scratch)?.start;
            // SAFETY: the taps are one whole panel, and so is each term.
            unsafe {
                let floors = to.add(self.floors_offset() + panel % (CHUNK / 8) * TILE_BYTES);
                self.measure_filters(taps, floors.cast());
                let to = to.add(panel % (CHUNK / 8) * panel_len);
                // Four terms at a time: sixteen would compete for one set of the cache.
                unroll!(row in 4 => {
                    for half in 0..2 * self.inputs {
                        let from = taps.add(half / 2 * channel_stride + half % 2 * 16);
                        let mut columns = const { [ZERO; 3] };
                        unroll!(x in [0 1 2] 3 => {
                            let (top, down) = (from.add(x * tap_stride), 3 * tap_stride);
                            let taps = [load_at(top, 0), load_at(top, down), load_at(top, 2 * down)];
                            columns[x] = spread(taps)[row];
                        });
                        let line = spread(columns);
                        unroll!(x in 4 => { store_at(to, (row * 4 + x) * term_len + half * 16, line[x]) });
                    }
                });
            }
        }
        Ok(())
    }

    pub fn winograd(
        &self,
        filter: Matrices,
        prepared: Option<&[u8]>,
        target: &Target,
    ) -> Result<()> {
        let [height, width] = self.sliding.output;
        let block_width = 2 * even_size(width.div_ceil(2), MAX_TILES, 1);
        let block_height = 2 * even_size(height.div_ceil(2), 2 * MAX_TILES / block_width, 1);
        let (down, across) = (height.div_ceil(block_height), width.div_ceil(block_width));
        let chunks = self.outputs.div_ceil(CHUNK);
        let cost = block_height * block_width * self.inputs * CHUNK / 2;
        let tasks = self.images.batch * down * across * chunks;
        // Where one block is all that reads the filter, each chunk is transformed as it is needed,
        // and never leaves the cache.
        let mut own = None;
        if prepared.is_none() && tasks > chunks {
            self.transform_chunks(
                filter,
                0..chunks,
                own.insert(Buffer::new(self.winograd_len())?),
            )?;
        }
        let whole_filter = prepared.or(own.as_deref());
        target.piece.split_keeping(tasks, cost, &|tasks, work: &mut Workspace| {
            let mut writer = target.writer();
            for task in tasks {
                let (index, chunk) = (task / chunks, task % chunks);
                let block = ImageBlock {
                    image: index / (down * across),
                    rows: piece(height, block_height, index / across % down),
                    columns: piece(width, block_width, index % across),
                };
                if work.transformed.replace(index) != Some(index) {
                    self.transform_block(&block, work)?;
                }
                let weights = if let Some(whole) = whole_filter {
                    whole[chunk * self.chunk_len()..][..self.chunk_len()].as_ptr()
                } else {
                    let room = work.weights.room(self.chunk_len())?;
                    // SAFETY: that is the room it needs.
                    unsafe { self.transform_chunk(filter, chunk, &mut work.taps, room)? };
                    room
                };
                let channels = piece(self.outputs, CHUNK, chunk);
                // SAFETY: the block and this chunk of the filter are transformed.
                let results = unsafe { self.multiply(&block, filter, weights, &channels, work)? };

                let ImageBlock { image, rows, columns } = block;
                let joined = if across == 1 { rows.len() } else { 1 };
                for row in (0..rows.len()).step_by(joined) {
                    let pixel = (rows.start + row) * width + columns.start;
                    let area = self.area(image, channels.clone(), pixel, joined * columns.len());
                    let from = Grid::new(results.at(row, 0).start, CHUNK * 4, 4);
                    let from = if self.channels_last { from } else { from.transposed() };
                    // SAFETY: the results cover the area, which is this task's alone.
                    unsafe { writer.write(&area, from)? };
                }
            }
            Ok(())
        })
    }

    /// The input channels, rounded up to whole vectors.
    fn padded_inputs(&self) -> usize {
        self.inputs.next_multiple_of(4)
    }

    /// The terms of a block's tiles, a row for each.
    fn terms(&self, block: &ImageBlock, scratch: &mut PackBuffer) -> Result<OutputRows> {
        let ([down, across], stride) = (block.tiles(), TERMS * self.padded_inputs() * 4 + SKEW);
        Ok(OutputRows { start: scratch.room(down * across * stride)?, stride })
    }

    /// Copies the pixels that a block reads, and turns each tile's patch into terms.
    fn transform_block(&self, block: &ImageBlock, work: &mut Workspace) -> Result<()> {
        let ([down, across], padded) = (block.tiles(), self.padded_inputs());
        let corner = [
            origin(self.sliding, 0, block.rows.start),
            origin(self.sliding, 1, block.columns.start),
        ];
        let region = Region { corner, size: [2 * down + 2, 2 * across + 2], steps: [1, 1] };
        let pitch = region.size[1] * padded;
        let staged = work.staged.stage(self.images.dtype, region.size[0] * pitch, true)?;
        let terms = self.terms(block, &mut work.terms)?;
        // SAFETY: the scratches have room for the region and for its tiles' terms.
        unsafe {
            self.images.copy(block.image, 0..self.inputs, &region, staged, [pitch, padded]);
            let grid = Grid::new(work.staged.staged(0).start, pitch * 4, padded * 4);
            work.peaks.measure(*work.pixels.insert(Pixels { grid, size: region.size }));
            for tile in 0..down * across {
                let patch = grid.at(tile / across * 2, tile % across * 2);
                transform_patch(patch, terms.at(tile, 0).start);
            }
        }
        Ok(())
    }

    /// A block's results for some `channels`, as rows of pixels of [`CHUNK`] channels.
    ///
    /// # Safety
    /// `work` must hold the transformed block, and `weights` those channels' chunk of the filter.
    unsafe fn multiply(
        &self,
        block: &ImageBlock,
        filter: Matrices,
        weights: *const u8,
        channels: &Range<usize>,
        work: &mut Workspace,
    ) -> Result<Grid> {
        let ([down, across], panel_len) = (block.tiles(), self.inputs * TILE_BYTES);
        let terms = self.terms(block, &mut work.terms)?;
        let sums =
            OutputRows { start: work.sums.room(down * across * SUMS_STRIDE)?, stride: SUMS_STRIDE };
        for term in 0..TERMS {
            let left = terms.at(0, term * self.padded_inputs() * 4).start;
            let panels = weights.wrapping_add(term * (CHUNK / 8) * panel_len);
            let product = Block {
                a: Lines { start: left, stride: terms.stride as isize },
                b: Lines { start: panels, stride: panel_len as isize },
                c: sums.at(0, term * CHUNK * 4),
                rows: down * across,
                bytes: channels.len().next_multiple_of(4) * 4,
                depth: self.inputs,
                adding: false,
            };
            // SAFETY: the product is one term of the scratches and of the filter.
            unsafe { Loops::of(DType::F32).multiply(&product) };
        }

        let size = [block.rows.len(), block.columns.len()];
        let results = work.results.room((2 * down * size[1] + 1) * CHUNK * 4)?;
        let results = Grid::new(results, size[1] * CHUNK * 4, CHUNK * 4);
        let pixels = work.pixels.expect("the block is transformed");
        let mut guard = Guard::new(self, filter, pixels, results, channels.clone(), size);
        // SAFETY: the scratches hold the block's pixels, and each tile's sums and results.
        unsafe {
            let floors = weights.add(self.floors_offset());
            // A row has no gaps, so the second column of a last, half tile lands on the next
            // row's first pixel; going from right to left, the true value comes later.
            for x in (0..across).rev() {
                for y in 0..down {
                    let tile = Tile {
                        sums: sums.at(y * across + x, 0).start,
                        results: results.at(2 * y, 2 * x),
                        position: [y, x],
                        peak: work.peaks.of(y * across + x),
                    };
                    transform_sums(&tile, floors, channels.len(), &mut guard);
                }
            }
            guard.recompute_spoiled([&mut work.taps, &mut work.sums])?;
        }
        Ok(results)
    }
}

/// The filter's transform along one axis.
#[inline(always)]
fn spread([a, b, c]: [v128; 3]) -> [v128; 4] {
    let (ends, half) = (f32x4_add(a, c), f32x4_splat(0.5));
    [a, f32x4_mul(f32x4_add(ends, b), half), f32x4_mul(f32x4_sub(ends, b), half), c]
}

/// The image's transform along one axis.
#[inline(always)]
fn mix([a, b, c, d]: [v128; 4]) -> [v128; 4] {
    [f32x4_sub(a, c), f32x4_add(b, c), f32x4_sub(c, b), f32x4_sub(b, d)]
}

/// The sums' transform along one axis.
#[inline(always)]
fn merge([a, b, c, d]: [v128; 4]) -> [v128; 2] {
    [f32x4_add(f32x4_add(a, b), c), f32x4_sub(f32x4_sub(b, c), d)]
}

#[inline(always)]
unsafe fn load_four(from: *const u8, stride: usize) -> [v128; 4] {
    // SAFETY: the caller has four vectors there.
    unsafe {
        [
            load_at(from, 0),
            load_at(from, stride),
            load_at(from, 2 * stride),
            load_at(from, 3 * stride),
        ]
    }
}

/// Each of the 4×4 pixels, and each of the 16 terms, is a run of `patch.strides[1]` bytes.
#[inline(never)]
unsafe fn transform_patch(patch: Grid, terms: *mut u8) {
    let (pitch, run) = (patch.strides[0] as usize, patch.strides[1] as usize);
    let mut byte = 0;
    while byte < run {
        // SAFETY: each vector is inside a run.
        unsafe {
            let (from, to) = (patch.start.add(byte), terms.add(byte));
            let (second, third) =
                (mix(load_four(from.add(pitch), run)), mix(load_four(from.add(2 * pitch), run)));
            unroll!(x in 4 => {
                store_at(to, (4 + x) * run, f32x4_add(second[x], third[x]));
                store_at(to, (8 + x) * run, f32x4_sub(third[x], second[x]));
            });
            let first = mix(load_four(from, run));
            unroll!(x in 4 => { store_at(to, x * run, f32x4_sub(first[x], third[x])) });
            let fourth = mix(load_four(from.add(3 * pitch), run));
            unroll!(x in 4 => { store_at(to, (12 + x) * run, f32x4_sub(second[x], fourth[x])) });
        }
        byte += 16;
    }
}

struct Tile {
    sums: *const u8,
    results: Grid,
    /// Its row and column among the block's tiles.
    position: [usize; 2],
    /// The largest size of a pixel in its patch.
    peak: f32,
}

/// Turns a tile's sums into results, and shows the guard those that it must look at.
///
/// # Safety
/// The tile and `floors` must hold `channels`, rounded up to whole vectors.
#[inline(never)]
unsafe fn transform_sums(tile: &Tile, floors: *const u8, channels: usize, guard: &mut Guard) {
    const RUN: usize = CHUNK * 4;
    let (sums, peak) = (tile.sums, f32x4_splat(tile.peak));
    let rows_of_results = [tile.results.start.cast_mut(), tile.results.at(1, 0).start.cast_mut()];
    let mut byte = 0;
    while byte < channels * 4 {
        // SAFETY: each vector is inside a run.
        unsafe {
            let mut rows = EMPTY;
            unroll!(y in 4 => { rows[y] = merge(load_four(sums.add(byte).add(y * 4 * RUN), RUN)) });
            let [a, c] = merge([rows[0][0], rows[1][0], rows[2][0], rows[3][0]]);
            let [b, d] = merge([rows[0][1], rows[1][1], rows[2][1], rows[3][1]]);
            let [upper, lower] = rows_of_results;
            store_at(upper.add(byte), 0, a);
            store_at(upper.add(byte), RUN, b);
            store_at(lower.add(byte), 0, c);
            store_at(lower.add(byte), RUN, d);

            let sizes = [f32x4_abs(a), f32x4_abs(b), f32x4_abs(c), f32x4_abs(d)];
            // Without their signs, floats order as their bits do.
            let smallest = i32x4_min(i32x4_min(sizes[0], sizes[1]), i32x4_min(sizes[2], sizes[3]));
            let least = f32x4_mul(load_at(floors, byte), peak);
            if !i32x4_all_true(f32x4_le(least, smallest)) {
                guard.inspect(tile.position, byte / 4, sizes, least);
            }
        }
        byte += 16;
    }
}
