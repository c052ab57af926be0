//! The ways to multiply bytes exactly, and which of them this processor has.
//!
//! Relaxed SIMD's dot products of bytes mean the same everywhere only while one side is below 128.
//! Beyond that, each engine and processor keeps to one meaning, which trying the extremes reveals.
//! Every way gives the same integers.

use super::panels::BytePanels;
use crate::cpu::matmul::inner::{Block, Tiles};
use crate::cpu::matmul::lane::{Lane, TILE_ROWS};
use crate::cpu::matmul::strip::{TALL_ROWS, strip};
use crate::cpu::simd::*;

/// What the dot products do with a left side of any bytes. The right side is always signed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ByteDot {
    /// Nothing of use, or the build has none. Bytes are widened to 16 bits.
    Absent,
    /// The left is unsigned, and a sum of two products saturates at 16 bits. This is x86 without VNNI.
    Saturating,
    /// The left is unsigned, and the sums are exact. This is x86 with VNNI.
    Unsigned,
    /// The left is signed, and a sum of two products may wrap at 16 bits. This is Arm, where V8's
    /// first compiler wraps and its second does not, so no trial can tell which a kernel will meet.
    Signed,
}

impl ByteDot {
    pub fn of_this_processor() -> Self {
        if cfg!(all(target_arch = "wasm32", not(target_feature = "relaxed-simd"))) {
            return Self::Absent;
        }
        let gives = |sums: v128, expected: v128| !v128_any_true(v128_xor(sums, expected));
        let left = opaque(&u32x4(!0, !0, 0x8080_8080, 0x8080_8080));
        let expected = |high: i32, middle: i32, right: i32| {
            i32x4(4 * high * right, -4 * high * right, 4 * middle * right, -4 * middle * right)
        };
        let large = Quads::madd(left, opaque(&EXTREMES), ZERO);
        let small = SmallQuads::madd(left, opaque(&SMALL_EXTREMES), ZERO);
        if gives(large, expected(255, 128, 127)) {
            Self::Unsigned
        } else if gives(large, expected(-1, -128, 127)) {
            Self::Signed
        } else if gives(small, expected(255, 128, 64)) {
            Self::Saturating
        } else {
            Self::Absent
        }
    }

    /// The way for `count` panels. Signed products wrap only where all four of their bytes are −128.
    pub fn for_panels(self, panels: BytePanels, count: usize) -> Self {
        let may_wrap = self == Self::Signed && (0..count).any(|panel| panels.has_least_pair(panel));
        if may_wrap { Self::Absent } else { self }
    }

    pub fn takes_signed_left(self) -> bool {
        self == Self::Signed
    }

    /// The tiles that multiply panels as they are, and a bit for each of `count` panels that they are
    /// exact for.
    pub fn tiles(self, panels: BytePanels, count: usize) -> (&'static Tiles, u64) {
        let small = |bits, panel| bits | u64::from(panels.is_small(panel)) << panel;
        match self {
            Self::Unsigned | Self::Signed => (&QUADS, u64::MAX),
            Self::Saturating => (&SMALL_QUADS, (0..count).fold(0, small)),
            Self::Absent => (&WORDS, 0),
        }
    }
}

const EXTREMES: v128 = u32x4(0x7f7f_7f7f, 0x8181_8181, 0x7f7f_7f7f, 0x8181_8181);
const SMALL_EXTREMES: v128 = u32x4(0x4040_4040, 0xc0c0_c0c0, 0x4040_4040, 0xc0c0_c0c0);

/// A dot product takes several cycles, so more sums keep its units busy.
static QUADS: Tiles = Tiles { tall: Some(strip::<Quads, TALL_ROWS, 1>), ..Tiles::new::<Quads>() };
static SMALL_QUADS: Tiles = Tiles::new::<SmallQuads>();
pub static CENTERED: Tiles = Tiles {
    strip: strip::<CenteredQuads, TILE_ROWS, 1>,
    tall: None,
    row: strip::<CenteredQuads, 1, 1>,
    lone_rows: 2,
};
/// For sides that have been widened.
pub static WORDS: Tiles = Tiles {
    strip: strip::<Pairs, TILE_ROWS, 1>,
    tall: None,
    row: strip::<Pairs, 1, 1>,
    lone_rows: 1,
};

/// One row of unsigned bytes times panels, which are widened in registers.
///
/// # Safety
/// `block` must describe valid memory.
pub unsafe fn portable_row(block: &Block) {
    // SAFETY: the caller's promise.
    unsafe { strip::<PortableQuads, 1, 2>(block) }
}

/// The first and third signed bytes of each lane, and its second and fourth, in 16 bits.
#[inline(always)]
pub fn split_signed(bytes: v128) -> [v128; 2] {
    [i16x8_shr(i16x8_shl(bytes, 8), 8), i16x8_shr(bytes, 8)]
}

#[inline(always)]
pub fn split_unsigned(bytes: v128) -> [v128; 2] {
    [u16x8_shr(i16x8_shl(bytes, 8), 8), u16x8_shr(bytes, 8)]
}

macro_rules! integer_lane {
    ($(#[$doc:meta])* $name:ident, |$a:ident, $b:ident, $sum:ident, $ones:pat_param| $madd:expr) => {
        $(#[$doc])*
        pub struct $name;
        impl Lane for $name {
            const SIZE: usize = 4;
            #[inline(always)]
            fn constant() -> v128 {
                splat!(bits 0x1_0001)
            }
            #[inline(always)]
            fn madd_with($ones: v128, $a: v128, $b: v128, $sum: v128) -> v128 {
                $madd
            }
            #[inline(always)]
            fn add(a: v128, b: v128) -> v128 {
                i32x4_add(a, b)
            }
        }
    };
}

integer_lane!(
    /// Each lane of a side holds four bytes of the same sum.
    Quads, |a, b, sum, _| dot_quads(b, a, sum)
);
integer_lane!(
    /// The same, for a right side whose pairs cannot saturate.
    SmallQuads, |a, b, sum, ones| i32x4_add(sum, i32x4_dot_i16x8(dot_pairs(b, a), ones))
);
integer_lane!(
    /// The same, for a small and signed left side, and an unsigned right one.
    CenteredQuads, |a, b, sum, ones| i32x4_add(sum, i32x4_dot_i16x8(dot_pairs(a, b), ones))
);
integer_lane!(PortableQuads, |a, b, sum, _| {
    let ([a_even, a_odd], [b_even, b_odd]) = (split_unsigned(a), split_signed(b));
    i32x4_add(sum, i32x4_add(i32x4_dot_i16x8(a_even, b_even), i32x4_dot_i16x8(a_odd, b_odd)))
});
integer_lane!(
    /// Each lane of a side holds two `int16` terms of the same sum.
    Pairs, |a, b, sum, _| i32x4_add(sum, i32x4_dot_i16x8(a, b))
);

#[cfg(target_feature = "relaxed-simd")]
use {i16x8_relaxed_dot_i8x16_i7x16 as dot_pairs, i32x4_relaxed_dot_i8x16_i7x16_add as dot_quads};

#[cfg(not(target_feature = "relaxed-simd"))]
use emulated::{dot_pairs, dot_quads};

/// Each processor's meaning in plain instructions, so that native tests can try them all.
#[cfg(not(target_feature = "relaxed-simd"))]
pub mod emulated {
    use super::*;

    #[cfg(not(target_arch = "wasm32"))]
    thread_local!(pub static PROCESSOR: std::cell::Cell<ByteDot> = const { std::cell::Cell::new(ByteDot::Saturating) });

    fn processor() -> ByteDot {
        #[cfg(not(target_arch = "wasm32"))]
        return PROCESSOR.get();
        #[cfg(target_arch = "wasm32")]
        ByteDot::Absent
    }

    fn products(signed: v128, other: v128) -> [v128; 2] {
        let is_unsigned = matches!(processor(), ByteDot::Saturating | ByteDot::Unsigned);
        let other = if is_unsigned { split_unsigned(other) } else { split_signed(other) };
        [0, 1].map(|at| i16x8_mul(split_signed(signed)[at], other[at]))
    }

    pub fn dot_pairs(signed: v128, other: v128) -> v128 {
        let [even, odd] = products(signed, other);
        match processor() {
            ByteDot::Absent => ZERO,
            ByteDot::Signed => i16x8_add(even, odd),
            _ => i16x8_add_sat(even, odd),
        }
    }

    pub fn dot_quads(signed: v128, other: v128, sum: v128) -> v128 {
        let is_exact = processor() == ByteDot::Unsigned;
        let parts =
            if is_exact { products(signed, other) } else { [dot_pairs(signed, other), ZERO] };
        parts.iter().fold(sum, |sum, &part| i32x4_add(sum, i32x4_dot_i16x8(part, i16x8_splat(1))))
    }
}
