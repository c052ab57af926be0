//! The `Sort` kernel: sorting and top-k, with one algorithm for all dtypes.
//!
//! Each element becomes a 64-bit entry. The upper half is a key whose unsigned order is the
//! element's order, and the lower half is its position, so sorting entries as integers is stable. A
//! 64-bit element's key is its upper half, and its lower half settles ties afterwards. Top-k keeps
//! only the entries that beat the k-th best so far, and tests sixteen at a time.

mod columns;

use super::Piece;
use super::indexed::read_run;
use super::parallel::Disjoint;
use super::scratch::{Scratch, ScratchBuffer};
use super::simd::*;
use super::{convert, reduce};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Lanes, Reduction, Step};
use bytemuck::{cast_slice, cast_slice_mut};
use std::slice::Iter;

/// The number of elements read at a time.
const BLOCK: usize = 512;
/// The number of keys tested at a time.
const GROUP: usize = 16;
/// From this length on, a radix sort is faster than a comparison sort.
const RADIX_FROM: usize = 256;
/// A list of up to this many entries is kept in order all along.
const MAX_INSERTED: usize = GROUP;
const SIGN: u32 = 1 << 31;

struct SortLane<'a> {
    bytes: &'a [u8],
    dtype: DType,
    start: usize,
    stride: usize,
    len: usize,
    descending: bool,
    /// Whether the elements are 64-bit integers that `int32` could hold, so that their lower halves
    /// are keys enough. That is assumed until a larger one is read.
    is_small: bool,
}

fn entry(key: u32, position: usize) -> u64 {
    u64::from(key) << 32 | position as u64
}

fn key_of(entry: u64) -> u32 {
    (entry >> 32) as u32
}

fn position_of(entry: u64) -> usize {
    entry as u32 as usize
}

impl<'a> SortLane<'a> {
    fn new(
        bytes: &'a [u8],
        dtype: DType,
        [start, stride, len]: [usize; 3],
        descending: bool,
    ) -> Self {
        let is_small = matches!(dtype, DType::I64 | DType::U64);
        Self { bytes, dtype, start, stride, len, descending, is_small }
    }

    fn is_wide(&self) -> bool {
        self.dtype.size() == 8 && !self.is_small
    }

    #[inline(always)]
    fn wide_bits(&self, position: usize) -> u64 {
        u64::from_le_bytes(self.bytes.as_chunks().0[self.start + position * self.stride])
    }

    fn wide_key(&self, position: usize) -> u64 {
        let bits = self.wide_bits(position);
        let ascending = match self.dtype {
            DType::U64 => bits,
            DType::I64 => bits ^ 1 << 63,
            _ if f64::from_bits(bits).is_nan() => return u64::MAX,
            _ => {
                let bits = (f64::from_bits(bits) + 0.0).to_bits();
                bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
            }
        };
        if self.descending { !ascending } else { ascending }
    }

    /// `count` elements from `first` on, in 32 bits each and in whole groups, whose spare members are
    /// unspecified. Doubles come as the upper halves of their keys. It gives `None` if
    /// they are not small after all.
    fn words<'r>(&'r self, first: usize, count: usize, room: &'r mut [u32]) -> Option<&'r [u8]> {
        let (start, width) = (self.start + first * self.stride, self.dtype.size());
        let mut scratch = Scratch::<{ BLOCK * 8 + 32 }>::new();
        let packed = scratch.as_slice::<u8>();
        if self.stride == 1 && width == 4 && count.is_multiple_of(GROUP) {
            return Some(&self.bytes[start * width..][..count * width]);
        }
        read_run(self.dtype, self.bytes, start, self.stride as isize, &mut packed[..count * width]);
        if self.dtype == DType::F64 {
            let (fours, flip) = (
                &packed.as_chunks().0[..count.div_ceil(4)],
                Order::of(self.dtype, self.descending).flip,
            );
            for (keys, four) in room.as_chunks_mut::<4>().0.iter_mut().zip(fours) {
                // SAFETY: the array is one vector.
                unsafe { store(keys, upper_keys(four, u32x4_splat(flip))) };
            }
            return Some(cast_slice(&room[..count.next_multiple_of(GROUP)]));
        } else if self.is_small {
            let bias = i64x2_splat(i64::from(self.dtype == DType::I64) << 31);
            packed[8 * count..][..8].fill(0);
            // SAFETY: each array is one vector.
            let biased =
                |bits, pair: &[u8; 16]| v128_or(bits, i64x2_add(unsafe { load(pair) }, bias));
            let bits = packed.as_chunks().0[..count.div_ceil(2)].iter().fold(ZERO, biased);
            if v128_any_true(u64x2_shr(bits, 31 + u32::from(self.dtype == DType::I64))) {
                return None;
            }
        }
        // Of 64 bits, this keeps the lower half of a small integer, and otherwise the upper.
        let (from, to) =
            if width == 8 { (DType::U64, DType::U32) } else { (self.dtype, self.dtype.summed()) };
        let skipped = if self.is_wide() { 4 } else { 0 };
        convert::convert(from, &packed[skipped..][..count * width], to, cast_slice_mut(room));
        Some(cast_slice(&room[..count.next_multiple_of(GROUP)]))
    }

    /// How [`Lane::words`] become keys.
    fn order(&self) -> Order {
        if self.dtype == DType::F64 {
            return Order { floats: false, flip: 0 };
        }
        Order::of(self.dtype, self.descending)
    }

    /// Sorts entries, of which those with equal keys are already in the order of their positions.
    fn sort(&self, entries: &mut [u64], spare: &mut [u64]) {
        sort_entries(entries, spare);
        if !self.is_wide() {
            return;
        }
        for tied in
            entries.chunk_by_mut(|a, b| key_of(*a) == key_of(*b)).filter(|tied| tied.len() > 1)
        {
            let upper = key_of(tied[0]);
            for slot in tied.iter_mut() {
                *slot = entry(self.wide_key(position_of(*slot)) as u32, position_of(*slot));
            }
            sort_entries(tied, spare);
            tied.iter_mut().for_each(|slot| *slot = entry(upper, position_of(*slot)));
        }
    }

    /// Leaves the lane's first `keep` entries, in order, at the start of `entries`.
    fn select(&self, keep: usize, entries: &mut [u64], spare: &mut [u64]) {
        let mut scratch = Scratch::<{ BLOCK * 4 }>::new();
        let (order, mut keys) = (self.order(), [0; GROUP]);
        // `worst` is the greatest key that may still be among the first `keep`.
        let (mut held, mut worst, is_short) = (0, u32::MAX, keep <= MAX_INSERTED);
        // A later element with an equal key loses the tie, unless the key is only the upper half of a
        // 64-bit element.
        let to_beat = |last: u64| key_of(last).saturating_sub(u32::from(!self.is_wide()));
        for first in (0..self.len).step_by(BLOCK) {
            let count = BLOCK.min(self.len - first);
            let Some(words) = self.words(first, count, scratch.as_slice()) else {
                return Self { is_small: false, ..*self }.select(keep, entries, spare);
            };
            let groups = words.as_chunks().0;
            if first == 0 && is_short && count >= 2 * GROUP {
                worst = order.bound(&groups[..count / GROUP], keep);
            }
            let mut rest = groups.iter();
            while let Some(mut passing) = order.next_passing(&mut rest, worst, &mut keys) {
                let which = groups.len() - rest.len() - 1;
                passing &= (1 << GROUP.min(count - which * GROUP)) - 1;
                if !is_short && held + passing.count_ones() as usize > entries.len() {
                    self.sort(&mut entries[..held], spare);
                    (held, worst) = (keep, to_beat(entries[keep - 1]));
                }
                while passing != 0 {
                    let member = passing.trailing_zeros() as usize % GROUP;
                    let own = entry(keys[member], first + which * GROUP + member);
                    passing &= passing - 1;
                    if !is_short {
                        (entries[held], held) = (own, held + 1);
                    } else if keys[member] <= worst {
                        self.insert(own, held, &mut entries[..keep]);
                        held = keep.min(held + 1);
                        worst = if held == keep { to_beat(entries[keep - 1]) } else { worst };
                    }
                }
            }
        }
        if !is_short {
            self.sort(&mut entries[..held], spare);
        }
    }

    /// Inserts the lane's latest entry among the `held` sorted ones. If the list is full, its last goes.
    #[inline(always)]
    fn insert(&self, own: u64, mut held: usize, list: &mut [u64]) {
        let wide_key = |entry| self.wide_key(position_of(entry));
        while let Some(&other) = list.get(held.wrapping_sub(1)) {
            let is_tied = key_of(own) == key_of(other) && self.is_wide();
            if own > other && !(is_tied && wide_key(own) < wide_key(other)) {
                break;
            }
            list.get_mut(held).into_iter().for_each(|slot| *slot = other);
            held -= 1;
        }
        list.get_mut(held).into_iter().for_each(|slot| *slot = own);
    }
}

#[derive(Clone, Copy)]
struct Order {
    floats: bool,
    /// The bits that are inverted last.
    flip: u32,
}

impl Order {
    /// For elements that have been converted to 32 bits.
    fn of(dtype: DType, descending: bool) -> Self {
        let sign = if matches!(dtype.summed(), DType::U32 | DType::U64) { 0 } else { SIGN };
        Self { floats: dtype.is_float(), flip: if descending { !sign } else { sign } }
    }

    /// A key that at least `keep` of these groups' keys are at most, and seldom many more. It is one
    /// of the least keys of each place in a group.
    fn bound(self, groups: &[[u8; GROUP * 4]], keep: usize) -> u32 {
        let (mut rest, mut keys, mut least) = (groups.iter(), [0; GROUP], [i32x4_splat(-1); 4]);
        while self.next_passing(&mut rest, u32::MAX, &mut keys).is_some() {
            // SAFETY: the keys are four vectors.
            unroll!(i in 4 => { least[i] = u32x4_min(least[i], unsafe { load(keys.as_ptr().add(4 * i)) }) });
        }
        // SAFETY: as above.
        unroll!(i in 4 => { unsafe { store(keys.as_mut_ptr().add(4 * i), least[i]) } });
        keys.iter().fold(u32::MAX, |bound, &key| {
            let are_too_few = (passing(least, u32x4_splat(key)).count_ones() as usize) < keep;
            bound.min(key | u32::from(are_too_few).wrapping_neg())
        })
    }

    /// Takes groups until one has a key that is at most `worst`. Stores that group's keys, and gives
    /// a bit for each such key. Out of line, the loop has the registers to itself.
    #[inline(never)]
    fn next_passing(
        self,
        groups: &mut Iter<[u8; GROUP * 4]>,
        worst: u32,
        keys: &mut [u32; GROUP],
    ) -> Option<u32> {
        let (flip, worst) = (u32x4_splat(self.flip), u32x4_splat(worst));
        for group in groups {
            let mut vectors = const { [ZERO; 4] };
            // SAFETY: the group holds four vectors.
            unroll!(i in 4 => { vectors[i] = unsafe { load(group.as_ptr().add(i * 16)) } });
            if self.floats {
                unroll!(i in 4 => { vectors[i] = float_keys(vectors[i], flip) });
            } else {
                unroll!(i in 4 => { vectors[i] = v128_xor(vectors[i], flip) });
            }
            let [a, b, c, d] = vectors;
            if v128_any_true(u32x4_le(u32x4_min(u32x4_min(a, b), u32x4_min(c, d)), worst)) {
                // SAFETY: so does `keys`.
                unroll!(i in 4 => { unsafe { store(keys.as_mut_ptr().add(i * 4), vectors[i]) } });
                return Some(passing(vectors, worst));
            }
        }
        None
    }
}

/// Adding 0 makes −0 equal 0; NaN gets the greatest key whatever the direction.
#[inline(always)]
fn float_keys(values: v128, flip: v128) -> v128 {
    let bits = f32x4_add(values, ZERO);
    let ordered = v128_xor(bits, u32x4_shr(i32x4_shr(bits, 31), 1));
    v128_or(v128_xor(ordered, flip), f32x4_ne(values, values))
}

/// As [`float_keys`], the upper halves of the keys of four doubles.
#[inline(always)]
fn upper_keys(four: &[u8; 32], flip: v128) -> v128 {
    // SAFETY: the array is two vectors.
    let (a, b) = unsafe { (load(four.as_ptr()), load(four.as_ptr().add(16))) };
    let bits = i32x4_shuffle::<1, 3, 5, 7>(f64x2_add(a, ZERO), f64x2_add(b, ZERO));
    let ordered = v128_xor(bits, u32x4_shr(i32x4_shr(bits, 31), 1));
    v128_or(v128_xor(ordered, flip), i32x4_shuffle::<1, 3, 5, 7>(f64x2_ne(a, a), f64x2_ne(b, b)))
}

/// One bit for each key that is at most `worst`.
#[inline(always)]
fn passing(mut keys: [v128; 4], worst: v128) -> u32 {
    unroll!(i in 4 => { keys[i] = u32x4_le(keys[i], worst) });
    let [a, b, c, d] = keys;
    i8x16_bitmask(i8x16_narrow_i16x8(i16x8_narrow_i32x4(a, b), i16x8_narrow_i32x4(c, d))).into()
}

/// Sorts by key, keeping the order of equal keys, which must be that of their positions.
#[inline(never)]
fn sort_entries(entries: &mut [u64], spare: &mut [u64]) {
    let len = entries.len();
    if len < RADIX_FROM {
        return entries.sort_unstable();
    }
    let varying = entries.iter().fold(0, |bits, each| bits | (each ^ entries[0]));
    let (mut from, mut to, mut in_spare) = (entries, &mut spare[..len], false);
    for shift in (32..64).step_by(8).filter(|shift| (varying >> shift) as u8 != 0) {
        let (bucket, mut starts) = (|each: u64| usize::from((each >> shift) as u8), [0u32; 256]);
        from.iter().for_each(|&each| starts[bucket(each)] += 1);
        starts.iter_mut().fold(0, |total, slot| total + std::mem::replace(slot, total));
        for &each in from.iter() {
            to[starts[bucket(each)] as usize] = each;
            starts[bucket(each)] += 1;
        }
        (from, to, in_spare) = (to, from, !in_spare);
    }
    if in_spare {
        to.copy_from_slice(from);
    }
}

/// The positions of the scores above `floor`, in the order of a descending sort. `entries` has room for
/// two for each score.
pub(super) fn order_above<'e>(
    scores: &[f32],
    floor: f32,
    entries: &'e mut [u64],
) -> impl ExactSizeIterator<Item = i32> + use<'e> {
    let (entries, spare) = entries.split_at_mut(scores.len());
    let (floors, mut held) = (f32x4_splat(floor), 0);
    for (group, four) in scores.chunks(4).enumerate() {
        let four = load_partial(four, f32::NAN);
        let mut passing = i32x4_bitmask(f32x4_gt(four, floors));
        while passing != 0 {
            let member = passing.trailing_zeros() as usize % 4;
            let key = u32x4_extract_lane::<0>(float_keys(
                f32x4_splat(scores[4 * group + member]),
                u32x4_splat(!SIGN),
            ));
            entries[held] = entry(key, 4 * group + member);
            (held, passing) = (held + 1, passing & (passing - 1));
        }
    }
    sort_entries(&mut entries[..held], spare);
    entries[..held].iter().map(|&each| position_of(each) as i32)
}

pub fn sort(
    step: &Step,
    Lanes { outer, len, inner }: Lanes,
    keep: usize,
    descending: bool,
    inputs: &[&[u8]],
    output: &mut [u8],
    piece: Piece,
) -> Result<()> {
    let lanes = Lanes { outer, len, inner };
    // The first in order is the extreme, unless a NaN is taken for that.
    let extreme = if descending { Reduction::ArgMax } else { Reduction::ArgMin };
    if keep == 1 && piece == Piece::WHOLE && !reduce::run(step, extreme, lanes, inputs, output)? {
        return Ok(());
    }
    let (input, output) = (&step.inputs[0], Disjoint::<u32>::new(cast_slice_mut(output)));
    if columns::suits(lanes, keep) {
        return columns::select((input, inputs[0]), lanes, keep, descending, &output, piece);
    }
    // With room for twice as many entries as are kept, each sort discards at least half of them.
    let capacity = len.min(keep.saturating_mul(2).saturating_add(GROUP));
    piece.split(outer * inner, len, &|lanes| {
        let mut buffer = ScratchBuffer::of::<[u64; 2]>(capacity)?;
        let (entries, spare) = cast_slice_mut::<u8, u64>(&mut buffer).split_at_mut(capacity);
        for which in lanes {
            let (row, column) = (which / inner, which % inner);
            let start = input.offset + row * len * inner + column;
            let lane = SortLane::new(inputs[0], input.dtype, [start, inner, len], descending);
            lane.select(keep, entries, spare);
            for (rank, &each) in entries[..keep].iter().enumerate() {
                let at = (row * keep + rank) * inner + column;
                // SAFETY: each lane has output elements of its own.
                unsafe { output.slice(at..at + 1)[0] = position_of(each) as u32 };
            }
        }
        Ok(())
    })
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::super::testing::{element, samples};
    use super::*;
    use crate::dtype::DTypes;
    use crate::scalar::Scalar;
    use std::cmp::Ordering;

    fn compare(a: Scalar, b: Scalar, descending: bool) -> Ordering {
        let ascending = match (a, b) {
            (Scalar::Int(a), Scalar::Int(b)) => a.cmp(&b),
            _ => a.to_f64().partial_cmp(&b.to_f64()).unwrap_or(Ordering::Equal),
        };
        let nan_last = a.to_f64().is_nan().cmp(&b.to_f64().is_nan());
        nan_last.then(if descending { ascending.reverse() } else { ascending })
    }

    #[test]
    fn selection_agrees_with_a_stable_sort() {
        let cases =
            [(1, 1, 1), (17, 17, 3), (700, 700, 1), (1100, 1, 2), (1100, 9, 1), (1500, 300, 1)];
        for dtype in DTypes::COMPUTING.iter() {
            for (len, keep, stride) in cases {
                let bytes = &samples(dtype, 1 + len * stride, len as u64);
                let value = |position: usize| element(dtype, bytes, 1 + position * stride);
                for descending in [false, true] {
                    let mut expected: Vec<_> = (0..len).collect();
                    expected.sort_by(|&a, &b| compare(value(a), value(b), descending));
                    let mut entries = vec![0; len.min(2 * keep + GROUP)];
                    let lane = SortLane::new(bytes, dtype, [1, stride, len], descending);
                    lane.select(keep, &mut entries, &mut vec![0; len]);
                    let found: Vec<_> = entries[..keep].iter().copied().map(position_of).collect();
                    assert_eq!(found, expected[..keep], "{dtype} {len} {keep} {descending}");
                }
            }
        }
    }

    #[test]
    fn columns_agree_with_a_stable_sort() {
        let cases = [([50, 3, 3], 3), ([130, 16, 1], 16), ([2, 40, 131], 1), ([1, 90, 33], 5)];
        for dtype in DTypes::COMPUTING.iter() {
            for ([outer, len, inner], keep) in cases {
                let bytes = &samples(dtype, 1 + outer * len * inner, len as u64);
                let view =
                    crate::kernel::View::dense(0, dtype, &[1 + outer * len * inner]).at(0, 1);
                for descending in [false, true] {
                    let (lanes, mut found) =
                        (Lanes { outer, len, inner }, vec![0; outer * keep * inner]);
                    let output = Disjoint::new(&mut found);
                    columns::select((&view, bytes), lanes, keep, descending, &output, Piece::WHOLE)
                        .unwrap();
                    for (slab, column) in
                        (0..outer * inner).map(|lane| (lane / inner, lane % inner))
                    {
                        let value =
                            |at| element(dtype, bytes, 1 + (slab * len + at) * inner + column);
                        let mut expected: Vec<_> = (0..len).collect();
                        expected.sort_by(|&a, &b| compare(value(a), value(b), descending));
                        let own =
                            (0..keep).map(|at| found[(slab * keep + at) * inner + column] as usize);
                        assert_eq!(Vec::from_iter(own), expected[..keep], "{dtype} {lanes:?}");
                    }
                }
            }
        }
    }
}
