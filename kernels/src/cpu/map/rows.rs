//! A fast path for one binary operation with a broadcast input, which runs a row at a time. The
//! interpreter would take as long to locate a row of 256 floats as to add it.

use super::loops::{Call, Loop, Operand, STEP};
use super::source::{LONG_ROW, Source};
use crate::cpu::copy::repeated;
use crate::cpu::simd::{store, unroll};
use crate::kernel::{Expr, Node};
use std::ops::Range;

/// The length of the rows, if [`run`] suits the expression. Loops work on multiples of `granule`.
pub fn length(expr: &Expr, sources: &[Source], granule: usize) -> Option<usize> {
    let ([_, _, (Node::Binary(..), _)], [a, b]) = (&expr.nodes[..], sources) else { return None };
    let row = a.row.min(b.row);
    let plain = matches!((a.stride, b.stride), (0 | 1, 1) | (1, 0));
    let whole = row >= LONG_ROW && a.row.max(b.row) % row == 0;
    // A row that ends within a granule takes two calls, which is slower than reading a tile.
    let pays = row % granule == 0 || a.tile.or(b.tile).is_none();
    (plain && whole && pays).then_some(row)
}

/// # Safety
/// `row` is what [`length`] gave, `rows` are inside the output, and `target` has room for them.
pub unsafe fn run(
    expr: &Expr,
    sources: &[Source],
    operation: Loop,
    [row, granule]: [usize; 2],
    mut rows: Range<usize>,
    target: *mut u8,
) {
    let (node @ Node::Binary(_, a, b), to) = expr.nodes[2] else { unreachable!() };
    let (sources, from) = ([a, b].map(|id| &sources[usize::from(id)]), expr.dtype(a));
    let mut splat = [0u8; STEP];
    let splat = splat.as_mut_ptr();
    let operands = [Operand { start: splat, step: 0 }; 3];
    let mut call = Call { operands, out: target, count: row - row % granule, node, from, to };
    while !rows.is_empty() {
        let mut walks = sources.map(|source| source.walk(rows.start * row, row));
        let count = rows.len().min(walks[0].rows).min(walks[1].rows);
        for _ in 0..count {
            // SAFETY: each walk is at a whole row of its input, which loops do not read past.
            unsafe {
                unroll!(i in 2 => {
                    if sources[i].stride == 0 {
                        let vector = repeated(walks[i].start, from.size());
                        unroll!(j in 4 => { store(splat.add(16 * j), vector) });
                    } else {
                        call.operands[i] = Operand::dense(walks[i].start);
                    }
                    walks[i].start = walks[i].start.wrapping_offset(walks[i].step);
                });
                operation(&call);
                if call.count < row {
                    // The last granule overlaps the one before.
                    let (skipped, [a, b, _]) = (row - granule, call.operands);
                    let moved = |own: Operand| Operand {
                        start: own.start.add(own.step.min(from.size()) * skipped),
                        ..own
                    };
                    let (operands, out) =
                        ([moved(a), moved(b), a], call.out.add(skipped * to.size()));
                    operation(&Call { operands, out, count: granule, ..call });
                }
                call.out = call.out.add(row * to.size());
            }
        }
        rows.start += count;
    }
}
