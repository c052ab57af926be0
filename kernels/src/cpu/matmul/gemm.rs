//! The GEMM's outer loops, which cut a batch of products into blocks that fit the caches.
//!
//! A block of the right operand stays in L2 while strips of the left operand pass over it. How K is
//! cut depends only on its length, so no sum depends on how the tasks are shared out.

use super::halves::{FIRST_ROWS, first_strip};
use super::inner::{Block, Lines, Loops};
use super::operand::{Operand, Part, lane_size, panel_width, piece, pieces};
use super::pack_buffer::PackBuffer;
use super::panels::Panels;
use super::target::{Area, Target};
use crate::dtype::DType;
use crate::error::Result;

pub const MAX_DEPTH: usize = 512;
const RIGHT_BLOCK_BYTES: usize = 256 << 10;
const MAX_COLUMNS: usize = 512;
/// This many rows are multiplied and then given their epilogue, while they are still in cache.
const TASK_ROWS: usize = 20;
/// A right operand with fewer elements than this takes more rows at a time, to outweigh a task's set-up.
const SMALL_RIGHT: usize = 2048;
/// Up to this many neighbouring tasks share each packed block of the right operand.
const MAX_SHARING: usize = 32;
/// Threads take turns at a column of blocks, so each keeps this many blocks of K packed.
const MAX_HELD: usize = 8;
/// Fewer tasks for each thread would leave some idle at the end.
const TASKS_A_THREAD: usize = 8;

/// A packed block of the right operand, kept for the tasks that follow.
#[derive(Default)]
struct Held {
    panels: Option<(Part, Lines)>,
    scratch: PackBuffer,
}

impl Held {
    fn find(&mut self, part: &Part) -> Option<Lines> {
        // Those of another part are about to be overwritten.
        self.panels.take_if(|(held, _)| held != part);
        self.panels.as_ref().map(|&(_, panels)| panels)
    }
}

pub struct Product<'a> {
    pub dtype: DType,
    pub batch: usize,
    pub rows: usize,
    pub columns: usize,
    /// This is never 0.
    pub depth: usize,
    pub left: Operand<'a>,
    pub right: Operand<'a>,
    /// The right operand, if it is packed.
    pub panels: Option<Panels<'a>>,
    /// The right operand repeats after this many matrices.
    pub right_period: usize,
    /// The position in the output of a matrix's first result.
    pub origin: &'a (dyn Fn(usize) -> usize + Sync),
    pub row_stride: usize,
}

/// The size, a multiple of `unit`, that cuts `len` evenly into pieces of about `limit` at most.
pub fn even_size(len: usize, limit: usize, unit: usize) -> usize {
    len.div_ceil(len.div_ceil(limit)).next_multiple_of(unit)
}

impl Product<'_> {
    pub fn run(&self, target: &Target) -> Result<()> {
        let (dtype, lane) = (self.dtype, lane_size(self.dtype));
        let depth_size = even_size(self.depth, MAX_DEPTH, 2);
        let smallness = SMALL_RIGHT / self.columns.saturating_mul(self.depth.max(8));
        let task_rows = TASK_ROWS * smallness.clamp(1, 16);
        let down = self.rows.div_ceil(task_rows);
        let column_cost = (task_rows.min(self.rows) * lane).saturating_mul(self.depth).div_ceil(32);
        let threads = target.piece.threads_for(self.batch * down * self.columns, column_cost);
        let mut column_limit = (RIGHT_BLOCK_BYTES / (depth_size * lane)).min(MAX_COLUMNS);
        if threads > 1 {
            let across = (threads * TASKS_A_THREAD).div_ceil(self.batch * down);
            column_limit = column_limit.min(self.columns.div_ceil(across).max(32));
            // Where the threads can have equal shares of whole blocks, each packs and reads the least.
            let is_even = |blocks: usize| blocks.max(threads).is_multiple_of(blocks.min(threads));
            let least = self.columns.div_ceil(column_limit);
            let across = (least..2 * least).find(|across| is_even(self.batch * across));
            column_limit = self.columns.div_ceil(across.unwrap_or(least));
        }
        let column_size = even_size(self.columns, column_limit, 2 * panel_width(dtype));
        let (across, loops) = (self.columns.div_ceil(column_size), Loops::of(dtype));
        let (tasks, cost) = (self.batch * across * down, column_cost.saturating_mul(column_size));
        target.piece.split_keeping(tasks, cost, &|mut tasks, held: &mut [Held; MAX_HELD]| {
            let (mut writer, mut left_scratch) = (target.writer(), PackBuffer::default());
            while !tasks.is_empty() {
                let (block, first) = (tasks.start / down, tasks.start % down);
                let count = tasks.len().min(down - first).min(MAX_SHARING);
                tasks.start += count;
                let batch = block / across;
                let columns = piece(self.columns, column_size, block % across);
                let top = first * task_rows;
                let area = Area {
                    start: (self.origin)(batch) + top * self.row_stride + columns.start,
                    stride: self.row_stride,
                    rows: (count * task_rows).min(self.rows - top),
                    columns: columns.len(),
                };
                let place = writer.place(&area)?;
                for depth in pieces(self.depth, depth_size) {
                    let lines = columns.clone();
                    let part =
                        Part { batch: batch % self.right_period, lines, depth: depth.clone() };
                    let slot = if threads > 1 { depth.start / depth_size % MAX_HELD } else { 0 };
                    let (held, mut rows) = (&mut held[slot], 0..0);
                    let halves = self.panels.and_then(|panels| panels.halves(&part));
                    while rows.end < area.rows {
                        let (b, widens) = match (held.find(&part), halves) {
                            (Some(panels), _) => (panels, false),
                            (None, Some(halves)) => (halves, true),
                            _ => ((self.right)(&part, &mut held.scratch)?, false),
                        };
                        let height = if widens { FIRST_ROWS } else { task_rows };
                        rows = rows.end..area.rows.min(rows.end + height);
                        let lines = top + rows.start..top + rows.end;
                        let left = Part { batch, lines, depth: depth.clone() };
                        let mut block = Block {
                            a: (self.left)(&left, &mut left_scratch)?,
                            b,
                            c: place.at(rows.start, 0),
                            rows: rows.len(),
                            bytes: area.columns * lane,
                            depth: depth.len(),
                            adding: depth.start > 0,
                        };
                        // SAFETY: the operands gave these parts, and the area is this task's alone.
                        unsafe {
                            if widens {
                                block.b = first_strip(&block, &mut held.scratch)?;
                            } else {
                                loops.multiply(&block);
                            }
                            held.panels = Some((part.clone(), block.b));
                            if depth.end == self.depth {
                                let start = area.start + rows.start * area.stride;
                                writer
                                    .finish(&Area { start, rows: rows.len(), ..area }, block.c)?;
                            }
                        }
                    }
                }
            }
            Ok(())
        })
    }
}
