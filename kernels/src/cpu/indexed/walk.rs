//! Cuts the gathered or scattered elements into blocks, and resolves their indices.
//!
//! An *item* is the elements that one index picks in a row, or a single element. A block has many
//! items, so that short rows cost little more than long ones.

use crate::bail;
use crate::cpu::convert::Element;
use crate::cpu::scratch::Scratch;
use crate::cpu::simd::*;
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{
    IndexedAxis, Indexing, OutOfRange, Sizes, Strides, View, coalesce, row_major_strides,
};
use smallvec::SmallVec;
use std::ops::Range;

const MAX_ITEMS: usize = 1024;
/// A block of long items has about this many elements.
const BLOCK_LEN: usize = 16384;
/// A last axis that is shorter than this would make blocks too small.
const SHORT_AXIS: usize = 32;
/// It would not if its items have this many elements together.
const ENOUGH: usize = 512;
/// A block's line passes over axes that together have at most this many positions.
const MAX_PASSED: usize = 256;
/// The offset of an item whose index is ignored.
pub const NOWHERE: i32 = i32::MIN;

/// The positions of the operands in a walk's lists. The inputs of indices follow.
const DATA: usize = 0;
const FIRST_INDICES: usize = 3;

/// Where an operand's items are, in elements.
#[derive(Clone, Copy)]
pub struct Items {
    pub start: usize,
    /// From one item to the next, and from one element of an item to the next.
    pub step: isize,
    pub stride: isize,
}

pub struct Block<'a> {
    /// How far each item is from the start of `data`, whose step is already counted.
    pub offsets: &'a [i32],
    pub item_len: usize,
    pub data: Items,
    /// The fill values or the updates.
    pub other: Items,
    /// A gather's output.
    pub output: Items,
}

pub struct Walk<'a> {
    indexing: &'a Indexing,
    indices: &'a [View],
    index_bytes: &'a [&'a [u8]],
    /// The last axis is the items'.
    shape: Sizes,
    /// How many positions of each axis a block takes.
    units: Sizes,
    /// The axes along which a block's items follow each other. A block takes a part of the first, and
    /// the others whole. Only the data does not walk them as one run.
    line: Range<usize>,
    starts: Sizes,
    strides: SmallVec<[Strides; 4]>,
}

impl<'a> Walk<'a> {
    /// If it `keeps_order`, elements that may have the same place come in row-major order.
    pub fn new(
        indexing: &'a Indexing,
        (offset, data_strides): (usize, &Strides),
        other: &View,
        (indices, index_bytes): (&'a [View], &'a [&'a [u8]]),
        keeps_order: bool,
    ) -> Self {
        let mut shape = other.shape.clone();
        let mut starts = Sizes::from_slice(&[offset, other.offset, 0]);
        let mut strides = SmallVec::<[Strides; 4]>::new();
        strides.extend([data_strides.clone(), other.strides.clone(), row_major_strides(&shape)]);
        for view in indices {
            starts.push(view.offset);
            strides.push(view.strides.clone());
        }
        coalesce(&mut shape, &mut strides);
        let has_items = strides[FIRST_INDICES..].iter().all(|own| own.last() == Some(&0));
        if !has_items || shape.len() == 1 {
            let axis = if has_items { 0 } else { shape.len() };
            shape.insert(axis, 1);
            strides.iter_mut().for_each(|own| own.insert(axis, 0));
        }
        let (item, mut units) = (shape.len() - 1, Sizes::from_elem(1, shape.len()));
        // Whether all operands but the data walk this axis and the one before as a single run.
        let continues = |axis: usize| {
            let span = |own: &Strides| own[axis].wrapping_mul(shape[axis] as isize);
            axis > 0 && strides[DATA + 1..].iter().all(|own| own[axis - 1] == span(own))
        };
        let first = (0..item).rfind(|&axis| !continues(axis)).unwrap_or(0);
        let run: usize = shape[first..item].iter().product();
        let (mut line, mut between, mut passed) = (item - 1, 1, 1);
        for axis in (0..line).rev() {
            passed *= shape[axis + 1];
            let is_enough = shape[line].saturating_mul(shape[item]) >= ENOUGH;
            if shape[line].max(run) >= SHORT_AXIS || is_enough || passed > MAX_PASSED {
                break;
            }
            // Along an axis that is not indexed, no two elements have the same place.
            let own = &strides[DATA][axis..item];
            let may_swap = !keeps_order || own[0] != 0 || !own[1..].contains(&0);
            if shape[axis] > shape[line] && may_swap {
                (line, between) = (axis, passed);
            }
        }
        units[item] = if keeps_order { shape[item] } else { shape[item].min(BLOCK_LEN) };
        let (mut room, mut line) =
            ((BLOCK_LEN / units[item] / between).clamp(1, MAX_ITEMS), line..line + 1);
        while line.end == item && shape[line.start] <= room / 2 && continues(line.start) {
            units[line.start] = shape[line.start];
            (room, line.start) = (room / shape[line.start], line.start - 1);
        }
        units[line.start] = room.min(shape[line.start]);
        Self { indexing, indices, index_bytes, shape, units, line, starts, strides }
    }

    pub fn block_count(&self) -> usize {
        self.shape.iter().zip(&self.units).map(|(size, &unit)| size.div_ceil(unit)).product()
    }

    pub fn block_len(&self) -> usize {
        self.units.iter().product()
    }

    pub fn visit(&self, blocks: Range<usize>, take: &mut dyn FnMut(&Block)) -> Result<()> {
        let mut scratch = Scratch::<{ 2 * MAX_ITEMS * size_of::<i32>() }>::new();
        let ((plain, offsets), item) =
            (scratch.as_slice::<i32>().split_at_mut(MAX_ITEMS), self.shape.len() - 1);
        let (outer, inner) = (self.line.start, self.line.end - 1);
        let per_position = self.find_plain_offsets(plain) / self.units[outer];
        let (mut at, mut starts, mut rest) =
            (self.shape.clone(), self.starts.clone(), blocks.start);
        let advance = |starts: &mut [usize], axis: usize, by: isize| {
            for (start, strides) in starts.iter_mut().zip(&self.strides) {
                *start = start.wrapping_add_signed(strides[axis].wrapping_mul(by));
            }
        };
        for axis in (0..=item).rev() {
            let count = self.shape[axis].div_ceil(self.units[axis]);
            (at[axis], rest) = (rest % count * self.units[axis], rest / count);
            advance(&mut starts, axis, at[axis] as isize);
        }
        let (at, starts, mut is_resolved) = (&mut at[..], &mut starts[..], false);
        for _ in blocks {
            let len = |axis: usize| self.units[axis].min(self.shape[axis] - at[axis]);
            let offsets = &mut offsets[..len(outer) * per_position];
            if !is_resolved {
                self.resolve(starts, plain, offsets)?;
            }
            let [data, other, output] = std::array::from_fn(|operand| {
                let strides = &self.strides[operand];
                Items { start: starts[operand], step: strides[inner], stride: strides[item] }
            });
            take(&Block { offsets, item_len: len(item), data, other, output });

            // The offsets hold for the next block too, unless it has other indices.
            is_resolved = true;
            for axis in (0..=item).rev() {
                let (before, unit) = (at[axis], self.units[axis]);
                at[axis] = if self.shape[axis] - before > unit { before + unit } else { 0 };
                if at[axis] != before {
                    advance(starts, axis, at[axis] as isize - before as isize);
                    let mut of_indices = self.strides[FIRST_INDICES..].iter();
                    is_resolved &= axis != outer && of_indices.all(|own| own[axis] == 0);
                }
                if at[axis] > 0 {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Works out the offsets that a whole block has where all indices are 0, and gives their number.
    /// Offsets fit 32 bits, as positions in a value do.
    fn find_plain_offsets(&self, offsets: &mut [i32]) -> usize {
        let mut count = 1;
        offsets[0] = 0;
        for axis in self.line.clone().rev() {
            let (period, stride) = (count, self.strides[DATA][axis] as i32);
            count *= self.units[axis];
            (period..count).for_each(|at| offsets[at] = offsets[at - period].wrapping_add(stride));
        }
        count
    }

    fn resolve(&self, starts: &[usize], plain: &[i32], offsets: &mut [i32]) -> Result<()> {
        if let ([axis], [view]) = (&self.indexing.axes[..], self.indices)
            && self.strides[FIRST_INDICES][self.line.end - 1] == 1
        {
            let indices = &self.index_bytes[0][starts[FIRST_INDICES] * view.dtype.size()..];
            let add = if view.dtype.size() == 8 { add_usual::<8> } else { add_usual::<4> };
            if add(indices, *axis, plain, offsets) {
                return Ok(());
            }
        }
        offsets.copy_from_slice(&plain[..offsets.len()]);
        for (which, axis) in self.indexing.axes.iter().enumerate() {
            let (dtype, operand) = (self.indices[which].dtype, FIRST_INDICES + which);
            let first = self.index_bytes[which][starts[operand] * dtype.size()..].as_ptr();
            let step = self.strides[operand][self.line.end - 1];
            // SAFETY: the view of indices stays inside its value.
            unsafe { adder(dtype)(first, step, *axis, self.indexing.out_of_range, offsets)? };
        }
        Ok(())
    }
}

/// Makes the offsets from dense indices of `WIDTH` bytes, and says whether they hold: whether there are
/// at least four, and each is from 0 up to the axis's length.
fn add_usual<const WIDTH: usize>(
    indices: &[u8],
    axis: IndexedAxis,
    plain: &[i32],
    offsets: &mut [i32],
) -> bool {
    let Some(last) = offsets.len().checked_sub(4) else { return false };
    assert!(offsets.len() <= plain.len().min(indices.len() / WIDTH));
    let (stride, mut greatest, mut next) = (i32x4_splat(axis.stride as i32), ZERO, 0);
    let mut upper_halves = ZERO;
    while next < offsets.len() {
        // SAFETY: all three have four more elements. The last four may overlap those before.
        unsafe {
            let at = next.min(last);
            let mut four = load(indices.as_ptr().add(WIDTH * at));
            if WIDTH == 8 {
                let others = load(indices.as_ptr().add(WIDTH * at + 16));
                upper_halves = v128_or(upper_halves, v128_or(four, others));
                four = i32x4_shuffle::<0, 2, 4, 6>(four, others);
            }
            greatest = u32x4_max(greatest, four);
            store(
                offsets.as_mut_ptr().add(at),
                i32x4_add(load(plain.as_ptr().add(at)), i32x4_mul(four, stride)),
            );
        }
        next += 4;
    }
    i32x4_all_true(u32x4_lt(greatest, u32x4_splat(axis.len as u32)))
        && !v128_any_true(u64x2_shr(upper_halves, 32))
}

/// The offset that the first index of a view adds. It must not be one that is ignored.
pub fn first_offset(
    view: &View,
    bytes: &[u8],
    axis: IndexedAxis,
    policy: OutOfRange,
) -> Result<isize> {
    let (first, mut offset) = (&bytes[view.offset * view.dtype.size()..][..view.dtype.size()], [0]);
    // SAFETY: `first` is an index.
    unsafe { adder(view.dtype)(first.as_ptr(), 0, axis, policy, &mut offset)? };
    Ok(offset[0] as isize)
}

type Adder = unsafe fn(*const u8, isize, IndexedAxis, OutOfRange, &mut [i32]) -> Result<()>;

fn adder(dtype: DType) -> Adder {
    match dtype {
        DType::I32 => add_indices::<i32>,
        DType::U32 => add_indices::<u32>,
        _ => add_indices::<i64>,
    }
}

/// # Safety
/// There must be an index for each offset, `step` apart from `first` on.
unsafe fn add_indices<T: Element + Into<i64>>(
    first: *const u8,
    step: isize,
    IndexedAxis { len, stride }: IndexedAxis,
    policy: OutOfRange,
    offsets: &mut [i32],
) -> Result<()> {
    let (mut at, len, mut done) = (first.cast::<T>(), len as i64, 0);
    let (lens, strides) = (i32x4_splat(len as i32), i32x4_splat(stride as i32));
    // Four indices are taken at a time, until one is out of range or an item is ignored.
    for four in offsets.as_chunks_mut::<4>().0 {
        // SAFETY: the caller's promise, and the array is one vector.
        unsafe {
            let ((given, fits), before) = (four_indices(at, step), load(four));
            let indices = i32x4_add(given, v128_and(i32x4_shr(given, 31), lens));
            let is_usual =
                v128_and(u32x4_lt(indices, lens), i32x4_ne(before, i32x4_splat(NOWHERE)));
            if !i32x4_all_true(v128_and(is_usual, fits)) {
                break;
            }
            store(four, i32x4_add(before, i32x4_mul(indices, strides)));
        }
        (at, done) = (at.wrapping_offset(step.wrapping_mul(4)), done + 4);
    }
    for offset in &mut offsets[done..] {
        // SAFETY: the caller's promise.
        let given: i64 = unsafe { at.read() }.into();
        let mut index = given + (given >> 63 & len);
        at = at.wrapping_offset(step);
        if index as u64 >= len as u64 {
            match policy {
                OutOfRange::Clamp => index = index.min(len - 1).max(0),
                OutOfRange::Ignore => *offset = NOWHERE,
                OutOfRange::Error => return out_of_range(given, len),
            }
        }
        if *offset != NOWHERE {
            *offset = offset.wrapping_add((stride as i32).wrapping_mul(index as i32));
        }
    }
    Ok(())
}

/// The indices as `int32`, and a mask of those that it holds.
///
/// # Safety
/// There must be four indices, `step` apart from `first` on.
#[inline(always)]
unsafe fn four_indices<T: Element + Into<i64>>(first: *const T, step: isize) -> (v128, v128) {
    // SAFETY: the caller's promise.
    unsafe {
        if size_of::<T>() == 8 {
            let one = |which: isize| i64x2_splat(first.offset(which * step).read().into());
            let pair = |which| i64x2_shuffle::<0, 2>(one(which), one(which + 1));
            let (a, b) =
                if step == 1 { (load(first), load(first.add(2))) } else { (pair(0), pair(2)) };
            let lower = i32x4_shuffle::<0, 2, 4, 6>(a, b);
            return (lower, i32x4_eq(i32x4_shuffle::<1, 3, 5, 7>(a, b), i32x4_shr(lower, 31)));
        }
        let one = |which: isize| first.offset(which * step).cast::<i32>().read();
        let given = if step == 1 { load(first) } else { i32x4(one(0), one(1), one(2), one(3)) };
        (given, if T::DTYPE == DType::I32 { i32x4_splat(-1) } else { i32x4_ge(given, ZERO) })
    }
}

#[cold]
fn out_of_range(given: i64, len: i64) -> Result<()> {
    bail!(
        IndexOutOfRange,
        "indices holds {given}, but an axis of size {len} takes {} to {}",
        -len,
        len - 1
    )
}
