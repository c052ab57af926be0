//! A few rows times a packed right side, which is then read from memory just once.
//!
//! It goes two panels at a time, so that what has been widened is multiplied while it is still in the
//! first cache. The sums have the order of [`Product::run`], so no result depends on the rows beside it.

use super::gemm::{MAX_DEPTH, Product, even_size};
use super::halves::{FIRST_ROWS, first_strip, only_strip};
use super::inner::{Block, Loops};
use super::operand::{Part, lane_size, panel_width, piece, pieces};
use super::pack_buffer::PackBuffer;
use super::panels::Panels;
use super::target::{Area, Target};
use crate::error::Result;

pub const MAX_ROWS: usize = 20;
const TASK_COLUMNS: usize = 128;
/// Reading an element from memory takes about as long as multiplying it by this many rows.
const READ_COST: usize = 4;

pub fn run(product: &Product, panels: Panels, target: &Target) -> Result<()> {
    let &Product { dtype, rows, depth, .. } = product;
    let (lane, loops) = (lane_size(dtype), Loops::of(dtype));
    let depth_size = even_size(depth, MAX_DEPTH, 2);
    let across = product.columns.div_ceil(TASK_COLUMNS);
    let cost = (rows.max(READ_COST) * lane * TASK_COLUMNS / 32).saturating_mul(depth);
    target.piece.split(product.batch * across, cost, &|tasks| {
        let mut writer = target.writer();
        let (mut left_scratch, mut right_scratch) = (PackBuffer::default(), PackBuffer::default());
        for task in tasks {
            let (batch, columns) =
                (task / across, piece(product.columns, TASK_COLUMNS, task % across));
            let start = (product.origin)(batch) + columns.start;
            let area = Area { start, stride: product.row_stride, rows, columns: columns.len() };
            let place = writer.place(&area)?;
            let matrix = batch % product.right_period;
            for depth in pieces(depth, depth_size) {
                let left = Part { batch, lines: 0..rows, depth: depth.clone() };
                let a = (product.left)(&left, &mut left_scratch)?;
                for own in pieces(columns.len(), 2 * panel_width(dtype)) {
                    let right = Part {
                        batch: matrix,
                        lines: columns.start + own.start..columns.start + own.end,
                        depth: depth.clone(),
                    };
                    let halves = panels.halves(&right);
                    let mut block = Block {
                        a,
                        b: halves.map_or_else(|| panels.get(&right, &mut right_scratch), Ok)?,
                        c: place.at(0, own.start * lane),
                        rows,
                        bytes: own.len() * lane,
                        depth: depth.len(),
                        adding: depth.start > 0,
                    };
                    // SAFETY: the operands gave these parts, and the area is this task's alone.
                    unsafe {
                        if halves.is_some() && rows < FIRST_ROWS {
                            only_strip(&block);
                            continue;
                        } else if halves.is_some() {
                            block.b = first_strip(
                                &Block { rows: FIRST_ROWS, ..block },
                                &mut right_scratch,
                            )?;
                            (block.a, block.c) = (a.from(FIRST_ROWS), block.c.at(FIRST_ROWS, 0));
                            block.rows -= FIRST_ROWS;
                        }
                        loops.multiply(&block);
                    }
                }
            }
            // SAFETY: as above.
            unsafe { writer.finish(&area, place)? };
        }
        Ok(())
    })
}
