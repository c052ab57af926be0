//! The inner loop of pooling: many windows of one shape, four vectors of results at a time.

use super::range::{LEAST_ROOT_F32, LEAST_ROOT_F64};
use crate::cpu::convert;
use crate::cpu::matmul::grid::{Grid, load_every_other};
use crate::cpu::matmul::lane::load_at;
use crate::cpu::simd::*;
use crate::dtype::DType;
use crate::kernel::Pool;
use std::marker::PhantomData;

/// A 2-D grid of windows that have the same shape. No count is 0.
pub struct Windows {
    /// Each window's first tap.
    pub from: Grid,
    pub to: Grid,
    pub counts: [usize; 2],
    pub taps: [usize; 2],
    /// The distances between taps, in bytes.
    pub tap_strides: [usize; 2],
}

/// Picks the inner loop, which is safe to call if the windows and their results are valid memory.
pub fn fold_for(kind: Pool, dtype: DType) -> unsafe fn(&Windows) {
    fn floats<F: Float>(kind: Pool) -> unsafe fn(&Windows) {
        match kind {
            Pool::Average => fold::<Sum<F, false>>,
            Pool::L2 => fold::<Sum<F, true>>,
            Pool::Max => fold::<Max<F>>,
        }
    }
    match dtype {
        DType::F32 => floats::<f32>(kind),
        DType::F64 => floats::<f64>(kind),
        DType::I8 => fold::<Max<i8>>,
        DType::I16 => fold::<Max<i16>>,
        DType::U16 => fold::<Max<u16>>,
        DType::I32 => fold::<Max<i32>>,
        DType::U32 => fold::<Max<u32>>,
        DType::I64 => fold::<Max<i64>>,
        DType::U64 => fold::<Max<u64>>,
        _ => fold::<Max<u8>>,
    }
}

trait Element {
    /// The size of a stored element, in bytes.
    const SIZE: usize;
    const LANES: usize = 16 / Self::SIZE;
    /// Whether 2×2 and 3×3 windows get specialised loops.
    const COMMON: bool = false;
    fn max(a: v128, b: v128) -> v128;
}

macro_rules! elements {
    ($($type:ty: $max:expr;)*) => {$(
        impl Element for $type {
            const SIZE: usize = size_of::<$type>();
            const COMMON: bool = matches!(<$type as convert::Element>::DTYPE, DType::F32);
            #[inline(always)]
            fn max(a: v128, b: v128) -> v128 {
                $max(a, b)
            }
        }
    )*};
}

elements! {
    i8: i8x16_max; u8: u8x16_max; i16: i16x8_max; u16: u16x8_max; i32: i32x4_max; u32: u32x4_max;
    i64: |a, b| v128_bitselect(b, a, i64x2_lt(a, b));
    u64: |a, b| {
        let sign = i64x2_splat(i64::MIN);
        v128_bitselect(b, a, i64x2_lt(v128_xor(a, sign), v128_xor(b, sign)))
    };
    // `pmax` keeps a NaN in `a`, and a mask of ones is a NaN too.
    f32: |a, b| v128_or(f32x4_pmax(a, b), f32x4_ne(b, b));
    f64: |a, b| v128_or(f64x2_pmax(a, b), f64x2_ne(b, b));
}

trait Float: Element {}
impl Float for f32 {}
impl Float for f64 {}

trait Fold {
    type Of: Element;
    fn join(a: v128, b: v128) -> v128;
    /// Joins three `float32` vectors. If it may have lost a NaN, it clears that lane of `valid`.
    #[inline(always)]
    fn join_three([a, b, c]: [v128; 3], _valid: &mut v128) -> v128 {
        Self::join(Self::join(a, b), c)
    }
    #[inline(always)]
    fn term(lanes: v128) -> v128 {
        lanes
    }
    /// Turns a total into a result. Clears bits of `valid` where a sum may be out of range.
    #[inline(always)]
    fn finish(joined: v128, _taps: usize, _valid: &mut v128) -> v128 {
        joined
    }
    /// Recomputes the results that `finish` marked as not valid.
    ///
    /// # Safety
    /// The windows and their results are valid memory.
    unsafe fn recompute(_windows: &Windows) {}
}

struct Max<E>(PhantomData<E>);

impl<E: Element> Fold for Max<E> {
    type Of = E;
    #[inline(always)]
    fn join(a: v128, b: v128) -> v128 {
        E::max(a, b)
    }
    /// One comparison sees a NaN in either `b` or `c`.
    #[inline(always)]
    fn join_three([a, b, c]: [v128; 3], valid: &mut v128) -> v128 {
        let greater = f32x4_pmax(b, c);
        *valid = v128_and(*valid, f32x4_le(c, greater));
        f32x4_pmax(a, greater)
    }
}

/// The mean, or the root of the sum of squares.
struct Sum<F, const SQUARES: bool>(PhantomData<F>);

impl<F: Float, const SQUARES: bool> Fold for Sum<F, SQUARES> {
    type Of = F;
    #[inline(always)]
    fn join(a: v128, b: v128) -> v128 {
        if F::SIZE == 8 { f64x2_add(a, b) } else { f32x4_add(a, b) }
    }
    #[inline(always)]
    fn term(x: v128) -> v128 {
        // A square that underflows is kept above 0, so a sum of 0 needs no recomputing.
        match (SQUARES, F::SIZE) {
            (false, _) => x,
            (true, 8) => {
                let square = f64x2_mul(x, x);
                let vanished = v128_andnot(f64x2_eq(square, ZERO), f64x2_eq(x, ZERO));
                v128_or(square, v128_and(vanished, u64x2_splat(1)))
            }
            (true, _) => u32x4_max(f32x4_mul(x, x), u32x4_min(i32x4_add(x, x), splat!(bits 1))),
        }
    }
    unsafe fn recompute(windows: &Windows) {
        // SAFETY: the caller's promise.
        unsafe { super::range::recompute(windows, F::SIZE, SQUARES) }
    }
    #[inline(always)]
    fn finish(sum: v128, taps: usize, valid: &mut v128) -> v128 {
        // `sum − sum` has no bit set if the sum is finite.
        let out_of_range = match (SQUARES, F::SIZE) {
            (false, 8) => f64x2_sub(sum, sum),
            (false, _) => f32x4_sub(sum, sum),
            (true, 8) => {
                let is_tiny = f64x2_lt(sum, f64x2_splat(LEAST_ROOT_F64 * LEAST_ROOT_F64));
                v128_or(f64x2_sub(sum, sum), v128_and(is_tiny, sum))
            }
            (true, _) => {
                let is_tiny = f32x4_lt(sum, splat!(LEAST_ROOT_F32 * LEAST_ROOT_F32));
                v128_or(f32x4_sub(sum, sum), v128_and(is_tiny, sum))
            }
        };
        *valid = v128_andnot(*valid, out_of_range);
        match (SQUARES, F::SIZE) {
            (false, 8) => f64x2_div(sum, f64x2_splat(taps as f64)),
            (false, _) => f32x4_div(sum, f32x4_splat(taps as f32)),
            (true, 8) => f64x2_sqrt(sum),
            (true, _) => f32x4_sqrt(sum),
        }
    }
}

// These say how the windows of one result vector lie in memory: one at a time, adjacent, or with a
// stride of 2.
const SINGLE: usize = 0;
const NEIGHBOURS: usize = 1;
const EVERY_OTHER: usize = 2;

unsafe fn fold<F: Fold>(windows: &Windows) {
    let (size, step) = (F::Of::SIZE as isize, windows.from.strides[1]);
    let vectors = windows.counts[1] >= F::Of::LANES && windows.to.strides[1] == size;
    // SAFETY: the caller's promise; vectors are used only where their lanes are all windows.
    unsafe {
        if F::Of::COMMON && vectors && (step == 4 || step == 8 && windows.tap_strides[1] == 4) {
            match (windows.taps, step) {
                ([2, 2], 4) if square::<F, 2, NEIGHBOURS>(windows) => return,
                ([2, 2], 8) if square::<F, 2, EVERY_OTHER>(windows) => return,
                ([3, 3], 4) if square::<F, 3, NEIGHBOURS>(windows) => return,
                ([3, 3], 8) if square::<F, 3, EVERY_OTHER>(windows) => return,
                _ => {}
            }
        }
        let is_valid = if vectors && step == size {
            pool_any_shape::<F, NEIGHBOURS>(windows)
        } else if F::Of::LANES == 4 && vectors && step == 2 * size {
            pool_any_shape::<F, EVERY_OTHER>(windows)
        } else {
            pool_any_shape::<F, SINGLE>(windows)
        };
        if !is_valid {
            F::recompute(windows);
        }
    }
}

/// Loads `bytes` bytes into the start of a vector.
#[inline(always)]
unsafe fn load_start(from: *const u8, bytes: usize) -> v128 {
    // SAFETY: the caller has that many bytes.
    unsafe {
        match bytes {
            1 => u8x16_splat(from.read()),
            2 => u16x8_splat(from.cast::<u16>().read_unaligned()),
            4 => u32x4_splat(from.cast::<u32>().read_unaligned()),
            8 => u64x2_splat(from.cast::<u64>().read_unaligned()),
            _ => load(from),
        }
    }
}

/// Pools windows of any shape. Returns false if a sum may have left the float's range.
#[inline(never)]
unsafe fn pool_any_shape<F: Fold, const LAYOUT: usize>(windows: &Windows) -> bool {
    let mut valid = u32x4_splat(u32::MAX);
    let Windows { counts, taps, tap_strides, .. } = *windows;
    let lanes = if LAYOUT == SINGLE { 1 } else { F::Of::LANES };
    let (bytes, last) = (lanes * F::Of::SIZE, counts[1] - lanes);
    for out_row in 0..counts[0] {
        let (from, to) = (windows.from.at(out_row, 0), windows.to.at(out_row, 0));
        let mut first = 0;
        while first < counts[1] {
            // Vectors that would lie past the end recompute the last one instead.
            let mut starts = const { [std::ptr::null(); 4] };
            unroll!(i in 4 => { starts[i] = from.at(0, (first + i * lanes).min(last)).start });
            macro_rules! term {
                ($i:expr, $offset:expr) => {{
                    let at = starts[$i].add($offset);
                    F::term(if LAYOUT == EVERY_OTHER {
                        load_every_other(at)
                    } else {
                        load_start(at, bytes)
                    })
                }};
            }
            // SAFETY: the caller's promise.
            unsafe {
                // Each row is joined by itself first, which keeps the error of large sums small.
                let mut totals = const { [ZERO; 4] };
                for row in 0..taps[0] {
                    let mut offset = row * tap_strides[0];
                    let mut parts = const { [ZERO; 4] };
                    unroll!(i in 4 => { parts[i] = term!(i, offset) });
                    for _ in 1..taps[1] {
                        offset += tap_strides[1];
                        unroll!(i in 4 => { parts[i] = F::join(parts[i], term!(i, offset)) });
                    }
                    if row > 0 {
                        unroll!(i in 4 => { parts[i] = F::join(totals[i], parts[i]) });
                    }
                    totals = parts;
                }
                unroll!(i in 4 => {
                    let result = F::finish(totals[i], taps[0] * taps[1], &mut valid);
                    let to = to.at(0, (first + i * lanes).min(last)).start.cast_mut();
                    to.copy_from_nonoverlapping((&raw const result).cast(), bytes);
                });
            }
            first += 4 * lanes;
        }
    }
    !v128_any_true(v128_not(valid))
}

/// Pools windows of `SIDE`² `float32` taps. It reduces each column first, so that a stride of 2
/// shuffles a few column totals instead of every tap. Returns false if it may have lost a NaN, or
/// if a sum may have left the float's range.
#[inline(never)]
unsafe fn square<F: Fold, const SIDE: usize, const LAYOUT: usize>(windows: &Windows) -> bool {
    let ([down, across], last) = (windows.tap_strides, (windows.counts[1] - 4) * 4);
    let mut valid = u32x4_splat(u32::MAX);
    macro_rules! join {
        ($a:expr, $b:expr, $c:expr) => {
            if SIDE == 2 { F::join($a, $b) } else { F::join_three([$a, $b, $c], &mut valid) }
        };
    }
    macro_rules! column {
        ($corner:expr, $offset:expr) => {
            join!(
                F::term(load_at($corner, $offset)),
                F::term(load_at($corner.add(down), $offset)),
                F::term(load_at($corner.add(2 * down), $offset))
            )
        };
    }
    // With channels last and a stride of 2, neighbouring windows share a column.
    let sharing = SIDE == 3
        && LAYOUT == NEIGHBOURS
        && windows.from.strides[0] as usize == across.wrapping_mul(2);
    let paired = if sharing { windows.counts[0] & !1 } else { 0 };
    for out_row in (0..paired).step_by(2) {
        let (from, to) = (windows.from.at(out_row, 0).start, windows.to.at(out_row, 0));
        let (mut byte, below) = (0, to.strides[0] as usize);
        // SAFETY: the caller's promise.
        unsafe {
            loop {
                let (corner, to) = (from.add(byte), to.start.cast_mut().add(byte));
                let shared = column!(corner, 2 * across);
                let first = join!(column!(corner, 0), column!(corner, across), shared);
                store(to, F::finish(first, SIDE * SIDE, &mut valid));
                let second =
                    join!(shared, column!(corner, 3 * across), column!(corner, 4 * across));
                store(to.add(below), F::finish(second, SIDE * SIDE, &mut valid));
                if byte == last {
                    break;
                }
                byte = (byte + 16).min(last);
            }
        }
    }
    for out_row in paired..windows.counts[0] {
        let (from, to) =
            (windows.from.at(out_row, 0).start, windows.to.at(out_row, 0).start.cast_mut());
        let mut byte = 0;
        // SAFETY: the caller's promise; the last load of a row ends with its last tap.
        unsafe {
            if SIDE == 3 && LAYOUT == EVERY_OTHER {
                // A vector's last window ends with the column that the next vector starts with.
                let mut low = column!(from, 0);
                while byte + 8 <= last {
                    let corner = from.add(2 * byte);
                    let (high, next) = (column!(corner, 16), column!(corner, 32));
                    let even = i32x4_shuffle::<0, 2, 4, 6>(low, high);
                    let odd = i32x4_shuffle::<1, 3, 5, 7>(low, high);
                    let joined = join!(even, odd, i32x4_shuffle::<1, 2, 3, 4>(even, next));
                    store(to.add(byte), F::finish(joined, SIDE * SIDE, &mut valid));
                    // The bound hides the step from LLVM, which then folds the offsets.
                    (low, byte) = (next, (byte + 16).min(last));
                }
            }
            loop {
                byte = byte.min(last);
                let corner = from.add(byte * LAYOUT);
                let joined = if LAYOUT == NEIGHBOURS {
                    join!(column!(corner, 0), column!(corner, across), column!(corner, 2 * across))
                } else {
                    let (low, high) = (column!(corner, 0), column!(corner, 16));
                    let even = i32x4_shuffle::<0, 2, 4, 6>(low, high);
                    let odd = i32x4_shuffle::<1, 3, 5, 7>(low, high);
                    join!(even, odd, i32x4_shuffle::<1, 2, 3, 7>(even, column!(corner, 20)))
                };
                store(to.add(byte), F::finish(joined, SIDE * SIDE, &mut valid));
                if byte == last {
                    break;
                }
                byte += 16;
            }
        }
    }
    !v128_any_true(v128_not(valid))
}
