//! Combines a scatter's updates with what their places hold.

use super::walk::{Block, Items, NOWHERE};
use crate::cpu::copy::repeated;
use crate::cpu::map::loops::{self, Call, Operand, STEP};
use crate::cpu::simd::*;
use crate::dtype::DType;
use crate::kernel::{Binary, Node};

/// An item of this many integers is worth a call of an unrolled loop.
const LONG_ITEM: usize = 64;

/// `op` is `Add`, `Mul`, `Min` or `Max`, and `dtype` is one that arithmetic runs in.
pub fn combine(block: &Block, op: Binary, dtype: DType, updates: &[u8], output: &mut [u8]) {
    let has_steps = block.item_len >= LONG_ITEM && !dtype.is_float();
    let in_steps = if has_steps { combine_steps(block, op, dtype, updates, output) } else { 0 };
    let skip = |items: Items| Items { start: items.start.wrapping_add(in_steps), ..items };
    let (data, other) = (skip(block.data), skip(block.other));
    let block = &Block { item_len: block.item_len - in_steps, data, other, ..*block };
    macro_rules! floats {
        ($width:literal, $join:ident) => {
            combine_floats::<$width>(block, updates, output, |a, b| $join(a, b))
        };
    }
    macro_rules! integers {
        ($type:ty) => {{
            // With these bits flipped, the element to keep is the lesser as an unsigned integer.
            let sign = <$type>::from(dtype.is_signed_integer()).rotate_right(1);
            let flip = if op == Binary::Max { !sign } else { sign };
            match op {
                Binary::Add => combine_each(block, updates, output, <$type>::wrapping_add),
                Binary::Mul => combine_each(block, updates, output, <$type>::wrapping_mul),
                _ => combine_each(block, updates, output, |a: $type, b| {
                    (a ^ flip).min(b ^ flip) ^ flip
                }),
            }
        }};
    }
    match (dtype, op, dtype.size()) {
        (DType::F32, Binary::Add, _) => floats!(4, f32x4_add),
        (DType::F32, Binary::Mul, _) => floats!(4, f32x4_mul),
        (DType::F32, Binary::Min, _) => floats!(4, f32x4_min),
        (DType::F32, ..) => floats!(4, f32x4_max),
        (DType::F64, Binary::Add, _) => floats!(8, f64x2_add),
        (DType::F64, Binary::Mul, _) => floats!(8, f64x2_mul),
        (DType::F64, Binary::Min, _) => floats!(8, min_of_doubles),
        (DType::F64, ..) => floats!(8, max_of_doubles),
        (.., 1) => integers!(u8),
        (.., 2) => integers!(u16),
        (.., 4) => integers!(u32),
        _ => integers!(u64),
    }
}

/// Calls `visit` with the positions of each item's first place and first update.
#[inline(always)]
fn each_item(block: &Block, mut visit: impl FnMut(usize, usize)) {
    let (first, mut update, step) = (block.data.start, block.other.start, block.other.step);
    for &offset in block.offsets {
        if offset != NOWHERE {
            visit(first.wrapping_add_signed(offset as isize), update);
        }
        update = update.wrapping_add_signed(step);
    }
}

/// Combines the whole steps of dense items, with the loops of expressions. Gives how many elements of
/// each item that is.
fn combine_steps(
    block: &Block,
    op: Binary,
    dtype: DType,
    updates: &[u8],
    output: &mut [u8],
) -> usize {
    let (size, is_dense) = (dtype.size(), (block.data.stride, block.other.stride) == (1, 1));
    let count = if is_dense { block.item_len & !(STEP / size - 1) } else { 0 };
    if count > 0 {
        let (operation, node) = (loops::binary(op, dtype), Node::Binary(op, 0, 1));
        // SAFETY: the places are inside the output, and the updates inside their value.
        each_item(block, |place, update| unsafe {
            let out = output.as_mut_ptr().add(place * size);
            let (old, new) =
                (Operand::dense(out), Operand::dense(updates.as_ptr().add(update * size)));
            let operands = [old, new, old];
            operation(&Call { operands, out, count, node, from: dtype, to: dtype });
        });
    }
    count
}

#[inline(never)]
fn combine_floats<const WIDTH: usize>(
    block: &Block,
    updates: &[u8],
    output: &mut [u8],
    join: impl Fn(v128, v128) -> v128,
) {
    let (updates, output) = (updates.as_ptr(), output.as_mut_ptr());
    let strides = [block.data.stride, block.other.stride];
    let in_vectors = if strides == [1, 1] { block.item_len / (16 / WIDTH) } else { 0 };
    let (rest, steps) = (
        block.item_len - in_vectors * (16 / WIDTH),
        strides.map(|own| own.wrapping_mul(WIDTH as isize)),
    );
    each_item(
        block,
        #[inline(always)]
        // SAFETY: the places are inside the output, and the updates inside their value.
        |place, update| unsafe {
            let (mut place, mut update) = (output.add(place * WIDTH), updates.add(update * WIDTH));
            for _ in 0..in_vectors {
                store(place, join(load(place), load(update)));
                (place, update) = (place.add(16), update.add(16));
            }
            for _ in 0..rest {
                store_first::<WIDTH>(place, join(repeated(place, WIDTH), repeated(update, WIDTH)));
                (place, update) =
                    (place.wrapping_offset(steps[0]), update.wrapping_offset(steps[1]));
            }
        },
    );
}

/// Out of line, the loop has the registers to itself.
#[inline(never)]
fn combine_each<T: Copy>(
    block: &Block,
    updates: &[u8],
    output: &mut [u8],
    join: impl Fn(T, T) -> T,
) {
    let (updates, output) = (updates.as_ptr().cast::<T>(), output.as_mut_ptr().cast::<T>());
    let (len, strides) = (block.item_len, [block.data.stride, block.other.stride]);
    each_item(
        block,
        #[inline(always)]
        |place, update| {
            let (mut place, mut update) =
                (output.wrapping_add(place), updates.wrapping_add(update));
            for _ in 0..len {
                // SAFETY: the places are inside the output, and the updates inside their value.
                unsafe { *place = join(*place, *update) };
                (place, update) =
                    (place.wrapping_offset(strides[0]), update.wrapping_offset(strides[1]));
            }
        },
    );
}
