//! Gather and scatter. Both walk the picked elements in blocks, and differ only in which way they move.

mod combine;
mod walk;

use super::Piece;
use super::copy::move_run;
use super::parallel::Disjoint;
use super::simd::*;
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Binary, Indexing, OutOfRange, Placement, Step};
use walk::{Block, Items, NOWHERE, Walk};

/// A dense item of up to this many bytes is moved without a call.
const SHORT_ITEM: usize = 128;
/// What a single index picks is not shared between threads, if it has at most this many bytes.
const SHORT_SLICE: usize = 1 << 16;

/// Fills `target` with equally spaced elements of `source`.
pub(super) fn read_run(
    dtype: DType,
    source: &[u8],
    start: usize,
    stride: isize,
    target: &mut [u8],
) {
    let (width, count) = (dtype.size(), target.len() / dtype.size());
    if count > 0 {
        let last = start.wrapping_add_signed(stride.wrapping_mul(count as isize - 1));
        assert!(start.max(last) < source.len() / width);
        // SAFETY: the first and the last element are inside the source, and the target holds them all.
        unsafe {
            move_run(
                width,
                source.as_ptr().add(start * width),
                stride,
                target.as_mut_ptr(),
                1,
                count,
            )
        };
    }
}

/// An operand's items in memory.
#[derive(Clone, Copy)]
struct Place {
    start: *mut u8,
    /// In bytes.
    step: isize,
    /// In elements.
    stride: isize,
}

impl Place {
    fn new(bytes: *const u8, items: Items, width: usize) -> Self {
        let start = bytes.cast_mut().wrapping_add(items.start.wrapping_mul(width));
        Self { start, step: items.step.wrapping_mul(width as isize), stride: items.stride }
    }
}

/// Moves the block's items between `data` and `plain`, skipping those whose index is ignored.
///
/// # Safety
/// Both places must hold the block's items, and the caller must have the written ones alone.
unsafe fn move_items<const GATHERS: bool>(block: &Block, width: usize, data: Place, plain: Place) {
    let (len, mut own) = (block.item_len, plain.start);
    let is_dense = len == 1 || (data.stride, plain.stride) == (1, 1);
    let bytes = len * width;
    let [from_stride, to_stride] =
        if GATHERS { [data.stride, plain.stride] } else { [plain.stride, data.stride] };
    macro_rules! each_item {
        (|$from:ident, $to:ident| $body:expr) => {
            for &offset in block.offsets {
                if offset != NOWHERE {
                    let picked =
                        data.start.wrapping_offset((offset as isize).wrapping_mul(width as isize));
                    let ($from, $to) = if GATHERS { (picked, own) } else { (own, picked) };
                    $body;
                }
                own = own.wrapping_offset(plain.step);
            }
        };
    }
    // Two moves that overlap cover any length up to twice their own.
    macro_rules! by_ends {
        ($type:ty) => {
            each_item!(|from, to| {
                let (last, read) = (bytes - size_of::<$type>(), |at| {
                    from.add(at).cast::<$type>().read_unaligned()
                });
                to.cast::<$type>().write_unaligned(read(0));
                to.add(last).cast::<$type>().write_unaligned(read(last));
            })
        };
    }
    macro_rules! whole {
        ($type:ty) => {
            each_item!(|from, to| to
                .cast::<$type>()
                .write_unaligned(from.cast::<$type>().read_unaligned()))
        };
    }
    // SAFETY: the caller's promise.
    unsafe {
        match if is_dense { bytes } else { 0 } {
            1 => whole!(u8),
            2 => whole!(u16),
            3 => by_ends!(u16),
            4 => whole!(u32),
            5..8 => by_ends!(u32),
            8..16 => by_ends!(u64),
            16..=32 => by_ends!(v128),
            33..=SHORT_ITEM => each_item!(|from, to| {
                let mut at = 0;
                while at < bytes - 16 {
                    store(to.add(at), load(from.add(at)));
                    at += 16;
                }
                store(to.add(bytes - 16), load(from.add(bytes - 16)));
            }),
            _ => each_item!(|from, to| move_run(width, from, from_stride, to, to_stride, len)),
        }
    }
}

/// Gathers single elements into a dense run.
///
/// # Safety
/// Each offset leads from `data` to an element, and `target` has room for them all.
#[inline(never)]
unsafe fn pick<T>(offsets: &[i32], data: *const u8, target: *mut u8) {
    let ((fours, rest), mut target) = (offsets.as_chunks::<4>(), target.cast::<T>());
    // SAFETY: the caller's promise.
    unsafe {
        let element = |offset: i32| data.cast::<T>().wrapping_offset(offset as isize).read();
        for four in fours {
            unroll!(i in 4 => { target.add(i).write(element(four[i])) });
            target = target.add(4);
        }
        (0..).zip(rest).for_each(|(at, &offset)| target.add(at).write(element(offset)));
    }
}

pub fn gather(
    step: &Step,
    indexing: &Indexing,
    inputs: &[&[u8]],
    output: &mut [u8],
    piece: Piece,
) -> Result<()> {
    let (data, end, width) = (&step.inputs[0], 1 + indexing.axes.len(), step.dtype.size());
    let fills = indexing.out_of_range == OutOfRange::Ignore;
    // Without values to fill in, any input that restricts the walk no further stands for them.
    let (fill, indices) =
        (if fills { end } else { end - 1 }, (&step.inputs[1..end], &inputs[1..end]));
    // A loop that picks its next row would otherwise spend most of its time setting a walk up.
    if let ([axis], [index]) = (&indexing.axes[..], indices.0)
        && !fills
        && output.len() <= SHORT_SLICE
        && index.shape.iter().zip(&index.strides).all(|(&size, &stride)| size == 1 || stride == 0)
        && data.is_dense()
    {
        let offset = walk::first_offset(index, indices.1[0], *axis, indexing.out_of_range)?;
        read_run(step.dtype, inputs[0], data.offset.wrapping_add_signed(offset), 1, output);
        return Ok(());
    }
    let walk =
        Walk::new(indexing, (data.offset, &data.strides), &step.inputs[fill], indices, false);
    let output = Disjoint::new(output);
    piece.split(walk.block_count(), walk.block_len(), &|blocks| {
        walk.visit(blocks, &mut |block| {
            let to = Place::new(output.as_ptr(), block.output, width);
            let from = Place::new(inputs[0].as_ptr(), block.data, width);
            // SAFETY: the indices have been checked, and the block's output is this task's alone.
            unsafe {
                match width {
                    _ if fills || block.item_len > 1 || block.output.step != 1 => {
                        move_items::<true>(block, width, from, to)
                    }
                    1 => pick::<u8>(block.offsets, from.start, to.start),
                    2 => pick::<u16>(block.offsets, from.start, to.start),
                    4 => pick::<u32>(block.offsets, from.start, to.start),
                    8 => pick::<u64>(block.offsets, from.start, to.start),
                    _ => move_items::<true>(block, width, from, to),
                }
            };
            let from = Place::new(inputs[fill].as_ptr(), block.other, width);
            let ignored = (0..).zip(if fills { block.offsets } else { &[] });
            for (item, _) in ignored.filter(|&(_, &offset)| offset == NOWHERE) {
                let [source, target] =
                    [from, to].map(|own| own.start.wrapping_offset(own.step * item));
                // SAFETY: as above, and the fill values have the output's shape.
                unsafe { move_run(width, source, from.stride, target, to.stride, block.item_len) };
            }
        })
    })
}

/// Runs as a single task, so that the updates of one element are applied in order.
pub fn scatter(
    step: &Step,
    indexing: &Indexing,
    target: &Placement,
    combine: Option<Binary>,
    inputs: &[&[u8]],
    output: &mut [u8],
) -> Result<()> {
    let data = &step.inputs[0];
    read_run(step.dtype, inputs[0], data.offset, data.is_dense().into(), output);
    let (updates, width) = (&step.inputs[1], step.dtype.size());
    if updates.is_empty() {
        return Ok(());
    }
    let indices = (&step.inputs[2..], &inputs[2..]);
    let walk = Walk::new(indexing, (target.offset, &target.strides), updates, indices, true);
    walk.visit(0..walk.block_count(), &mut |block| match combine {
        Some(op) => combine::combine(block, op, step.dtype, inputs[1], output),
        None => {
            let to = Place::new(output.as_mut_ptr(), block.data, width);
            let from = Place::new(inputs[1].as_ptr(), block.other, width);
            // SAFETY: the indices have been checked, and no other task is running.
            unsafe { move_items::<false>(block, width, to, from) }
        }
    })
}
