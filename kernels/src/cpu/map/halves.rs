//! The operations on `float16`s that round nothing. Working on their bits takes less time than widening
//! and narrowing them.

use super::loops::{Loop, STEP, four, masks, steps, vector, wide};
use crate::cpu::convert::bools;
use crate::cpu::math::Wide;
use crate::cpu::simd::*;
use crate::dtype::DType::{Bool, F16, F32};
use crate::kernel::{Binary, Expr, Node, NodeId, Step, Unary};
use smallvec::SmallVec;

/// The bits of two infinities.
const INFINITIES: u32 = 0x7c00_7c00;

/// The step with `float16` in place of `float32`, if it has only these operations.
pub fn without_casts(step: &Step) -> Option<Step> {
    let nodes = &step.expr.as_ref()?.nodes;
    let (mut expr, mut ids) = (Expr::default(), SmallVec::<[NodeId; 16]>::new());
    // A lone cast is as quick as it can be.
    (nodes.len() > 2 && nodes[0].1 == F16 && matches!(step.dtype, F16 | Bool)).then_some(())?;
    for &(node, dtype) in nodes {
        let own = match (node.map_operands(|id| ids[usize::from(id)]), dtype) {
            (Node::Cast(x), F16 | F32) if expr.dtype(x) == F16 => x,
            (Node::Constant(bits), F32) => {
                let half = half::f16::from_f32(f32::from_bits(bits as u32));
                (u64::from(half.to_f32().to_bits()) == bits).then_some(())?;
                expr.push(Node::Constant(half.to_bits().into()), F16)
            }
            (own @ Node::Unary(Unary::IsNan | Unary::IsInfinite, _), _) => expr.push(own, Bool),
            (own @ Node::Input(_), F16)
            | (
                own @ (Node::Unary(Unary::Sign, _) | Node::Binary(Binary::Max | Binary::Min, ..)),
                F32,
            ) => expr.push(own, F16),
            _ => return None,
        };
        ids.push(own);
    }
    expr.finish(ids.pop()?);
    Some(Step { expr: Some(expr), ..step.clone() })
}

#[inline(always)]
fn size(halves: v128) -> v128 {
    v128_and(halves, splat!(bits 0x7fff_7fff))
}

#[inline(always)]
fn is_nan(halves: v128) -> v128 {
    i16x8_gt(size(halves), splat!(bits INFINITIES))
}

/// Signed integers in the order of the numbers, with −0 below 0.
#[inline(always)]
fn ordered(halves: v128) -> v128 {
    v128_xor(size(halves), i16x8_shr(halves, 15))
}

/// `b` where it `wins`, and either where it is NaN.
#[inline(always)]
fn pick(a: v128, b: v128, wins: v128) -> v128 {
    v128_bitselect(b, a, v128_or(v128_andnot(wins, is_nan(a)), is_nan(b)))
}

/// The loop of a node that [`without_casts`] made.
pub fn choose(node: Node) -> Loop {
    match node {
        Node::Unary(Unary::IsNan, _) => masks!(16, |x, _| is_nan(x)),
        Node::Unary(Unary::IsInfinite, _) => {
            masks!(16, |x, _| i16x8_eq(size(x), splat!(bits INFINITIES)))
        }
        Node::Unary(..) => vector!(|x| {
            let one = v128_or(v128_xor(x, size(x)), splat!(bits 0x3c00_3c00));
            v128_bitselect(x, one, v128_or(i16x8_eq(size(x), ZERO), is_nan(x)))
        }),
        // Of two zeros it gives the first, as for `float32`.
        Node::Binary(Binary::Max, ..) => vector!(|a, b| {
            let are_zeros = i16x8_eq(v128_or(size(a), size(b)), ZERO);
            pick(a, b, v128_andnot(i16x8_lt(ordered(a), ordered(b)), are_zeros))
        }),
        _ => vector!(|a, b| pick(a, b, i16x8_lt(ordered(b), ordered(a)))),
    }
}
