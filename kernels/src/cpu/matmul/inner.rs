//! The inner loops of matrix products. All that is above them moves bytes, whatever the dtype.

use super::lane::*;
use super::strip::{TALL_ROWS, is_x86, strip};
use super::tiny;
use crate::cpu::simd::*;
use crate::dtype::DType;

/// Rows, or panels, of an operand in memory.
#[derive(Clone, Copy)]
pub struct Lines {
    pub start: *const u8,
    /// Bytes from one line to the next.
    pub stride: isize,
}

// SAFETY: it is only an address. Whoever reads there answers for that.
unsafe impl Send for Lines {}
// SAFETY: as above.
unsafe impl Sync for Lines {}

impl Lines {
    #[inline(always)]
    pub fn line(self, index: usize) -> *const u8 {
        self.start.wrapping_offset(self.stride.wrapping_mul(index as isize))
    }

    #[inline(always)]
    pub fn from(self, index: usize) -> Self {
        Self { start: self.line(index), ..self }
    }

    /// The first `N` of `count` lines; the last stands in for any that are missing.
    #[inline(always)]
    pub fn first<const N: usize>(self, count: usize) -> [*const u8; N] {
        let mut lines = const { [std::ptr::null(); N] };
        unroll!(i in N => { lines[i] = self.line(i.min(count - 1)) });
        lines
    }
}

/// `c = a · b`, or `c += a · b`. No size is 0.
#[derive(Clone, Copy)]
pub struct Block {
    /// `rows` rows of `depth` lanes.
    pub a: Lines,
    /// Panels: `depth` rows of [`TILE_BYTES`] each.
    pub b: Lines,
    /// `rows` rows of `bytes` bytes.
    pub c: OutputRows,
    pub rows: usize,
    pub bytes: usize,
    pub depth: usize,
    pub adding: bool,
}

/// The register tiles of one kind of lane. Each is safe to call where its [`Block`] describes valid memory.
#[derive(Clone, Copy)]
pub struct Tiles {
    /// Takes at most [`TILE_ROWS`] rows.
    pub strip: unsafe fn(&Block),
    /// Takes [`TALL_ROWS`] rows.
    pub tall: Option<unsafe fn(&Block)>,
    /// Takes one row.
    pub row: unsafe fn(&Block),
    /// Up to this many rows are faster one at a time than in a strip that has some to spare.
    pub lone_rows: usize,
}

impl Tiles {
    pub const fn new<L: Lane>() -> Self {
        Self {
            strip: strip::<L, TILE_ROWS, 1>,
            tall: None,
            row: strip::<L, 1, 2>,
            lone_rows: L::LONE_ROWS,
        }
    }

    /// Eight sums just cover the latency of two fused multiply-add units, and ten measure 11% faster.
    const X86: Self = Self { tall: Some(strip::<Single, TALL_ROWS, 1>), ..Self::new::<Single>() };
    /// Arm has 32 registers, and up to four such units.
    const ARM: Self = Self { strip: strip::<Single, TILE_ROWS, 2>, ..Self::new::<Single>() };

    /// # Safety
    /// `block` must describe valid memory.
    pub unsafe fn multiply(&self, block: &Block) {
        let mut strip = *block;
        while strip.rows > 0 {
            let saves_a_strip = strip.rows > TILE_ROWS * strip.rows.div_ceil(TALL_ROWS);
            let (run, rows) = match self.tall {
                Some(tall) if saves_a_strip => (tall, TALL_ROWS),
                _ if strip.rows <= self.lone_rows => (self.row, 1),
                _ => (self.strip, TILE_ROWS),
            };
            // SAFETY: the strip is a part of the block.
            unsafe { run(&strip) };
            strip.rows = strip.rows.saturating_sub(rows);
            (strip.a, strip.c) = (strip.a.from(rows), strip.c.at(rows, 0));
        }
    }
}

/// The loops of one dtype.
pub struct Loops {
    tiles: Tiles,
    /// Matrix times vector: `b` is one dense column, and `c.stride` is one lane.
    pub dots: unsafe fn(&Block),
    /// Vector times matrix: `a` is one row, and the lines of `b` are plain rows.
    pub combine: unsafe fn(&Block),
    pub(super) tiny: unsafe fn(&tiny::Batch),
}

impl Loops {
    const fn new<L: Lane>() -> Self {
        Self {
            tiles: Tiles::new::<L>(),
            dots: dots::<L>,
            combine: combine::<L>,
            tiny: tiny::multiply::<L>,
        }
    }

    pub fn of(dtype: DType) -> &'static Self {
        match dtype {
            DType::F64 => &const { Self::new::<Double>() },
            DType::I32 | DType::U32 => &const { Self::new::<Integer>() },
            DType::I64 | DType::U64 => &const { Self::new::<Long>() },
            _ if is_x86() => &const { Self { tiles: Tiles::X86, ..Self::new::<Single>() } },
            _ => &const { Self { tiles: Tiles::ARM, ..Self::new::<Single>() } },
        }
    }

    /// # Safety
    /// `block` must describe valid memory.
    pub unsafe fn multiply(&self, block: &Block) {
        // SAFETY: the caller's promise.
        unsafe { self.tiles.multiply(block) }
    }
}

#[inline(never)]
pub(super) unsafe fn dots<L: Lane>(block: &Block) {
    let (b, end) = (block.b.start, block.depth * L::SIZE);
    for first in (0..block.rows).step_by(TILE_ROWS) {
        let rows = (block.rows - first).min(TILE_ROWS);
        let a = block.a.from(first).first::<TILE_ROWS>(rows);
        let mut sums = EMPTY;
        let mut at = 0;
        // SAFETY: every read ends by `end`, and `c` has a lane for each row.
        unsafe {
            // A lone row would otherwise be multiplied four times over.
            while rows == 1 && at + TILE_BYTES <= end {
                unroll!(half in 2 => {
                    let (a, b) = (load_at(a[0].add(at), 16 * half), load_at(b.add(at), 16 * half));
                    sums[0][half] = L::madd(a, b, sums[0][half]);
                });
                at += TILE_BYTES;
            }
            while at + TILE_BYTES <= end {
                let (low, high) = (load_at(b.add(at), 0), load_at(b.add(at), 16));
                unroll!(row in 4 => {
                    sums[row][0] = L::madd(load_at(a[row].add(at), 0), low, sums[row][0]);
                    sums[row][1] = L::madd(load_at(a[row].add(at), 16), high, sums[row][1]);
                });
                at += TILE_BYTES;
            }
            unroll!(row in 4 => {
                sums[row][0] = total::<L>(L::add(sums[row][0], sums[row][1]));
            });
            while at < end {
                unroll!(row in 4 => {
                    sums[row][0] = L::madd(L::splat(a[row].add(at)), L::splat(b.add(at)), sums[row][0]);
                });
                at += L::SIZE;
            }
            unroll!(row in 4 => {
                if row < rows {
                    let (to, sum) = (block.c.at(first + row, 0).start, sums[row][0]);
                    let sum = if block.adding { L::add(L::splat(to), sum) } else { sum };
                    to.copy_from_nonoverlapping((&raw const sum).cast(), L::SIZE);
                }
            });
        }
    }
}

/// The sum of all lanes, in each.
#[inline(always)]
fn total<L: Lane>(lanes: v128) -> v128 {
    let halves = L::add(lanes, i32x4_shuffle::<2, 3, 0, 1>(lanes, lanes));
    if L::SIZE == 8 { halves } else { L::add(halves, i32x4_shuffle::<1, 0, 3, 2>(halves, halves)) }
}

/// Walks `b` four rows at a time, so that memory is read in order. `bytes` is at least 16.
unsafe fn combine<L: Lane>(block: &Block) {
    let (c, last) = (block.c.start, block.bytes - 16);
    // SAFETY: every vector starts at or before `last`.
    unsafe {
        if !block.adding {
            c.write_bytes(0, block.bytes);
        }
        let mut k = 0;
        while k < block.depth {
            let (a, b) = (block.a.start.add(k * L::SIZE), block.b.from(k));
            // The last vector may overlap its neighbour, so it is read before that changes.
            let before = load_at(c, last);
            macro_rules! sweep {
                ($($row:literal),+) => {{
                    let terms = [$((L::splat(a.add($row * L::SIZE)), b.line($row))),+];
                    let mut at = 0;
                    loop {
                        let mut sum = ZERO;
                        $(sum = L::madd(terms[$row].0, load_at(terms[$row].1, at), sum);)+
                        if at == last {
                            store_at(c, at, L::add(before, sum));
                            break;
                        }
                        store_at(c, at, L::add(load_at(c, at), sum));
                        at = (at + 16).min(last);
                    }
                    k += terms.len();
                }};
            }
            if block.depth - k >= 4 { sweep!(0, 1, 2, 3) } else { sweep!(0) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whichever processor runs this, it tries the other's tiles too.
    #[test]
    fn every_tile_gives_the_bits_of_a_plain_loop() {
        const DEPTH: usize = 7;
        let values: Vec<_> = (0..40 * DEPTH).map(|i| (i as f32).sin()).collect();
        let lines = |len: usize| Lines { start: values.as_ptr().cast(), stride: len as isize * 4 };
        for (rows, columns) in (1..=11).flat_map(|rows| (1..=37).map(move |n| (rows, n))) {
            let sum = |i: usize| {
                let (row, column) = (i / columns, i % columns);
                let right = |k: usize| values[(column / 8 * DEPTH + k) * 8 + column % 8];
                (0..DEPTH).fold(0.0, |sum, k| sum + values[row * DEPTH + k] * right(k)) + 1.0
            };
            let expected: Vec<f32> = (0..rows * columns).map(sum).collect();
            for loops in [Tiles::X86, Tiles::ARM] {
                let (mut sums, bytes) = (vec![1.0f32; rows * columns], columns * 4);
                let c = OutputRows { start: sums.as_mut_ptr().cast(), stride: bytes };
                let (a, b) = (lines(DEPTH), lines(8 * DEPTH));
                // SAFETY: `values` holds 11 rows and 5 panels.
                unsafe {
                    loops.multiply(&Block { a, b, c, rows, bytes, depth: DEPTH, adding: true })
                };
                assert_eq!(sums, expected, "{rows} × {columns}");
            }
        }
    }
}
