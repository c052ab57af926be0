//! One side of a [GEMM](super::gemm), and the WGSL that loads its tiles.

use super::gemm::stride_of;
use super::tiles::Tile;
use crate::gpu::shader::{Operand, Shader};
use crate::kernel::View;

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Addressing {
    /// Positions along MN are evenly spaced.
    Strided,
    /// Each position along MN is the patch of one output pixel. `patches.wgsl` finds them.
    Patches { padded: bool },
    /// The right operand is the words of block-quantised weights. `quantized.wgsl` unpacks them.
    Blocks,
    /// A step of K is a word of four bytes. `bytes.wgsl` finds them.
    Bytes,
}

pub struct GemmOperand<'a> {
    pub operand: Operand<'a>,
    pub addressing: Addressing,
    pub len: usize,
    /// The stride along MN.
    pub stride: isize,
    /// The strides along K: between channels, between rows of taps, and between taps.
    pub k_strides: [isize; 3],
    /// Whether each four positions along MN are adjacent in memory, at a multiple of 4 from the
    /// start of their batch.
    pub in_quads: bool,
    /// Where each batch starts, from the operand's offset.
    pub batches: View,
    /// For a right operand of bytes: the zero point of each result's column.
    pub zero_points: Option<Operand<'a>>,
}

/// All that the WGSL of an operand depends on, beside the tile.
#[derive(Clone, Copy, Hash)]
pub struct Loader {
    addressing: Addressing,
    aligned: bool,
    /// Whether neighbours along K lie closer together in memory than neighbours along MN.
    is_k_major: bool,
    has_zero_points: bool,
}

impl<'a> GemmOperand<'a> {
    pub fn declare(&self, shader: &mut Shader<'a>, number: usize) {
        shader.input(["operand0", "operand1"][number], self.operand, self.aligned());
        shader.position(["origin0", "origin1"][number], &self.batches);
        if let Some(zero_points) = self.zero_points {
            shader.view("zero_point", zero_points);
        }
        shader.uniform(("len", number), self.len);
        shader.uniform(("mn_stride", number), self.stride as usize);
        for (name, stride) in ["channel", "tap_y", "tap_x"].into_iter().zip(self.k_strides) {
            shader.uniform((name, number), stride as usize);
        }
    }

    fn aligned(&self) -> bool {
        let batches = (0..self.batches.rank()).map(|axis| stride_of(&self.batches, axis));
        let mut strides = self.k_strides.into_iter().chain(batches);
        self.in_quads && self.len.is_multiple_of(4) && strides.all(|stride| stride % 4 == 0)
    }

    pub fn loader(&self) -> Loader {
        let nearest = self.k_strides.iter().filter(|&&stride| stride != 0).map(|s| s.abs()).min();
        let aligned = self.aligned();
        Loader {
            addressing: self.addressing,
            aligned,
            is_k_major: !aligned && nearest.is_some_and(|nearest| nearest < self.stride.abs()),
            has_zero_points: self.zero_points.is_some(),
        }
    }
}

impl Loader {
    pub fn print(self, text: &mut String, number: usize, tile: &Tile) {
        let Self { addressing, aligned, is_k_major, has_zero_points } = self;
        let (quads, slots) = (tile.size[number] / 4, tile.slots(number));
        *text += &format!("const QUADS{number} = {quads}u;\nconst SLOTS{number} = {slots}u;\n");

        let numbered = |template: &str| template.replace('$', ["0", "1"][number]);
        let address = match addressing {
            Addressing::Blocks => return text.push_str(wgsl!("gemm_blocks.wgsl")),
            Addressing::Bytes => return text.push_str(&numbered(wgsl!("gemm_bytes.wgsl"))),
            Addressing::Strided => {
                "QuadAddress(origin + mn * u.mn_stride$, vec4u(), vec4u(), vec4u())"
            }
            Addressing::Patches { .. } => "patch_address(origin, mn)",
        };
        let padded = addressing == Addressing::Patches { padded: true };
        let inside = if padded { "in_image(address, tap)" } else { "vec4(true)" };
        let zero_point =
            if has_zero_points { "zero_point_1(batch * u.out_batch + mn)" } else { "0" };
        let own = format!(
            "const ALIGNED$ = {aligned};
const K_MAJOR$ = {is_k_major};
const HAS_ZERO_POINTS$ = {has_zero_points};
fn address$(origin: u32, mn: vec4u) -> QuadAddress {{ return {address}; }}
fn inside$(address: QuadAddress, tap: vec3u) -> vec4<bool> {{ return {inside}; }}
fn zero_point$(batch: u32, mn: u32) -> T {{ return T({zero_point}); }}
"
        );
        *text += &numbered(&(own + wgsl!("gemm_operand.wgsl")));
    }
}
