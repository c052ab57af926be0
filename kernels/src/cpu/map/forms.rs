//! Common short expressions of one dense input, whose other operands are the same along each row: a
//! channel's scale and shift, quantisation, and rectifiers. Each form has a loop of its own, which takes
//! many rows in one call. The interpreter would spend longer on finding the operands than on the sums.

use super::source::{Source, Walk};
use crate::cpu::convert::convert_raw;
use crate::cpu::copy::repeated;
use crate::cpu::scratch::Scratch;
use crate::cpu::simd::*;
use crate::dtype::DType::{self, F32, F64};
use crate::kernel::{Binary, Expr, Node, NodeId, Unary};
use std::ops::Range;

/// The bytes that are converted at once.
const BLOCK_BYTES: usize = 16384;
/// Finding an operand pays only if it then advances evenly for this many elements.
const LEAST_RUN: usize = 256;

/// `count` rows of `bytes` each, which follow each other. The source and the target may be equal.
struct Rows {
    source: *const u8,
    target: *mut u8,
    bytes: usize,
    count: usize,
    operands: [Walk; 4],
}

#[derive(Clone, Copy)]
enum Operand<'a> {
    Constant(u64),
    Input(&'a Source<'a>),
}

pub struct Form<'a> {
    run: unsafe fn(&Rows),
    input: &'a Source<'a>,
    /// Of the input, the arithmetic and the output.
    dtypes: [DType; 3],
    operands: [Operand<'a>; 4],
    row: usize,
}

/// Each operation rounds as its node's own loop does.
macro_rules! form {
    ($width:literal, |$x:ident, $operands:pat_param| $result:expr) => {
        // SAFETY: the caller's promise, as for `each_row`.
        |rows| unsafe { each_row::<$width>(rows, |$x, $operands| $result) }
    };
}

impl<'a> Form<'a> {
    /// The expression's form, if it has one. `sources` are those of its input nodes, and have `len`
    /// elements.
    pub fn of(expr: &Expr, sources: &'a [Source<'a>], len: usize) -> Option<Self> {
        use Binary::*;
        let node = |id: NodeId| expr.nodes[usize::from(id)].0;
        let uncast = |id: NodeId| if let Node::Cast(x) = node(id) { x } else { id };
        let source = |id: NodeId| {
            let is_input = |own: NodeId| matches!(node(own), Node::Input(_));
            is_input(id).then(|| &sources[(0..id).filter(|&own| is_input(own)).count()])
        };
        let operand = |id: NodeId| match node(id) {
            Node::Constant(bits) => Some(Operand::Constant(bits)),
            _ => source(id).filter(|own| own.stride == 0).map(Operand::Input),
        };
        let mut x = uncast(expr.root());
        let dtype = Some(expr.dtype(x)).filter(|own| matches!(own, F32 | F64))?;
        let is_double = dtype == F64;
        let (sign, one) =
            if is_double { (1 << 63, 1f64.to_bits()) } else { (1 << 31, 1f32.to_bits().into()) };
        // These leave every number as it is: x · 1 − 0, times 1, plus −0.
        let mut operands = [one, 0, one, sign].map(Operand::Constant);
        let mut strip = |x: &mut NodeId, op: Binary, position: usize| {
            let Node::Binary(own, a, b) = node(*x) else { return None };
            (operands[position], *x) = (operand(b).filter(|_| own == op)?, a);
            Some(())
        };
        let top = x;
        strip(&mut x, Add, 3);
        let run: unsafe fn(&Rows) = match node(x) {
            Node::Unary(Unary::RoundEven, quotient) if !is_double => {
                x = quotient;
                strip(&mut x, Div, 0)?;
                form!(4, |x, [scale, _, _, zero]| f32x4_add(
                    f32x4_nearest(f32x4_div(x, scale)),
                    zero
                ))
            }
            Node::Select(test, mut yes, no) if x == top && !is_double => {
                let Node::Binary(Less, low, high) = node(test) else { return None };
                if node(high) == Node::Constant(0) && strip(&mut yes, Mul, 0).is_some() {
                    x = (low == yes && no == yes).then_some(yes)?;
                    form!(4, |x, [slope, ..]| v128_bitselect(
                        f32x4_mul(x, slope),
                        x,
                        f32x4_lt(x, ZERO)
                    ))
                } else {
                    let by_size = node(high) == Node::Unary(Unary::Abs, yes);
                    x = (node(no) == Node::Constant(0) && (by_size || high == yes))
                        .then_some(yes)?;
                    operands[..2].copy_from_slice(&[
                        operand(low)?,
                        Operand::Constant(if by_size { sign } else { 0 }),
                    ]);
                    form!(4, |x, [least, sign, ..]| v128_and(
                        x,
                        f32x4_lt(least, v128_andnot(x, sign))
                    ))
                }
            }
            _ => {
                for (op, position) in [(Mul, 2), (Sub, 1), (Mul, 0)] {
                    strip(&mut x, op, position);
                }
                match is_double {
                    true => form!(8, |x, [a, b, c, d]| f64x2_add(
                        f64x2_mul(f64x2_sub(f64x2_mul(x, a), b), c),
                        d
                    )),
                    false => form!(4, |x, [a, b, c, d]| f32x4_add(
                        f32x4_mul(f32x4_sub(f32x4_mul(x, a), b), c),
                        d
                    )),
                }
            }
        };
        let input =
            source(uncast(x)).filter(|own| x != top && (own.stride, own.row) == (1, len))?;
        let mut row = len;
        for own in sources.iter().filter(|own| own.stride == 0 && own.period > 1) {
            row = row.min(own.row);
            (own.row * dtype.size() >= 16 && own.plane() >= LEAST_RUN).then_some(())?;
        }
        // One operation with one number is as quick in its own loop.
        let dtypes = [expr.dtype(uncast(x)), dtype, expr.dtype(expr.root())];
        (row < len || expr.nodes.len() > 3).then_some(Self { run, input, dtypes, operands, row })
    }

    /// # Safety
    /// `range` is inside the output, and `target` has room for its elements.
    pub unsafe fn run(&self, range: Range<usize>, target: *mut u8) {
        let ([from, work, to], row, mut scratch) =
            (self.dtypes, self.row, Scratch::<BLOCK_BYTES>::new());
        let (width, mut position) = (work.size(), range.start);
        while position < range.end {
            let (within, left) = (position % row, (range.end - position).min(BLOCK_BYTES / width));
            // Each turn takes whole rows, or else a part of one.
            let len = (row - within).min(left);
            let mut count = if len == row { left / row } else { 1 };
            let mut operands = [Walk { start: std::ptr::null(), step: 0, rows: 1 }; 4];
            for (walk, operand) in operands.iter_mut().zip(&self.operands) {
                match operand {
                    Operand::Constant(bits) => walk.start = (&raw const *bits).cast(),
                    Operand::Input(source) => {
                        *walk = source.walk(position - within, row);
                        count = count.min(walk.rows);
                    }
                }
            }
            // SAFETY: the caller's promise, and the scratch has room for what is converted.
            unsafe {
                let (mut source, results) = (
                    self.input.locate(position).0.as_ptr(),
                    target.add((position - range.start) * to.size()),
                );
                let target = if to == work { results } else { scratch.as_ptr() };
                if from != work {
                    convert_raw(from, source, work, target, count * len);
                    source = target;
                }
                (self.run)(&Rows { source, target, bytes: len * width, count, operands });
                convert_raw(work, target, to, results, count * len);
            }
            position += count * len;
        }
    }
}

/// # Safety
/// The rows exist in the source and the target, and each operand has an element for each.
#[inline(always)]
unsafe fn each_row<const WIDTH: usize>(rows: &Rows, result: impl Fn(v128, [v128; 4]) -> v128) {
    let Rows { mut source, mut target, bytes, count, mut operands } = *rows;
    for _ in 0..count {
        // SAFETY: the caller's promise.
        unsafe {
            let (mut own, mut at) = ([ZERO; 4], 0);
            unroll!(i in 4 => {
                own[i] = repeated(operands[i].start, WIDTH);
                operands[i].start = operands[i].start.wrapping_offset(operands[i].step);
            });
            if let Some(end) = bytes.checked_sub(16) {
                // The last vector overlaps the one before, so it is read before that is stored.
                let last = result(load(source.add(end)), own);
                while at + 16 < end {
                    unroll!(i in 2 => { store(target.add(at + 16 * i), result(load(source.add(at + 16 * i)), own)) });
                    at += 32;
                }
                if at < end {
                    store(target.add(at), result(load(source.add(at)), own));
                }
                store(target.add(end), last);
                at = bytes;
            }
            while at < bytes {
                store_first::<WIDTH>(target.add(at), result(repeated(source.add(at), WIDTH), own));
                at += WIDTH;
            }
            (source, target) = (source.add(bytes), target.add(bytes));
        }
    }
}
