//! The `IntegerMatmul` kernel: dot products for a few rows or columns, and the tiled GEMM for more.
//! Both multiply four bytes at a time.

use super::KernelContext;
use super::gemm::{self, Gemm, stride_of};
use super::gemm_operand::{Addressing, GemmOperand};
use super::matmul::{batches_of, finish_in_quads, sides};
use super::thread_map::ThreadMap;
use crate::dtype::DType;
use crate::error::Result;
use crate::gpu::shader::{Shader, THREADS};
use crate::kernel::{Lanes, View};

/// Dot products read the right side again for each row, so tiles are faster for more than this.
const MOST_DOT_ROWS: usize = 4;
/// Columns get more threads until each core has this many.
const THREADS_PER_CORE: usize = 512;
/// The words of K that a thread of a dot product loads at once.
const WORDS: usize = 4;

const PACKED_DOT: &str = "fn dot_bytes(a: u32, b: u32) -> i32 { return dot4I8Packed(a, b); }";
/// Floats hold these sums exactly, and most GPUs multiply them faster than integers.
const PLAIN_DOT: &str = "
fn dot_bytes(a: u32, b: u32) -> i32 { return i32(dot(vec4f(unpack_4_i8(a)), vec4f(unpack_4_i8(b)))); }";

const CENTERED_TILE: &str = "
fn corrected(sums: vec4i, k_range: KRange, row: u32, column: u32) -> vec4i {
    let columns = vec4(total1(column), total1(column + 1u), total1(column + 2u), total1(column + 3u));
    let count = min(k_range.end * 4u, u.k_bytes) - k_range.start * 4u;
    return centered(sums, total0(row), columns, count, k_range.batch, row, column);
}";

/// One side of the product.
struct Side {
    len: usize,
    mn_stride: isize,
    k_stride: isize,
    /// Where each batch starts, in bytes.
    batches: View,
    /// Whether a word that is loaded runs along K.
    is_k_major: bool,
}

impl Side {
    /// `view` is `[batch…, MN, K]`.
    fn new(view: &View) -> Self {
        let (mn_axis, k_axis) = (view.rank() - 2, view.rank() - 1);
        let (mn_stride, k_stride) = (view.strides[mn_axis], view.strides[k_axis]);
        let is_k_major = k_stride == 1 || mn_stride != 1;
        Self {
            len: view.shape[mn_axis],
            mn_stride,
            k_stride,
            batches: batches_of(view),
            is_k_major,
        }
    }

    fn declare<'a>(&self, cx: &'a KernelContext, shader: &mut Shader<'a>, number: usize) {
        let [along, across] = match self.is_k_major {
            true => [self.k_stride, self.mn_stride],
            false => [self.mn_stride, self.k_stride],
        };
        let batches = (0..self.batches.rank()).map(|axis| stride_of(&self.batches, axis));
        let aligned = batches.chain([across, self.batches.offset as isize]).all(|at| at % 4 == 0);
        shader.include_for(wgsl!("bytes.wgsl"), number);
        shader.flag(("K_MAJOR", number), self.is_k_major).flag(("ADJACENT", number), along == 1);
        shader.flag(("ALIGNED", number), aligned);
        shader.flag(("UNSIGNED", number), self.batches.dtype == DType::U8);
        shader.uniform(("k_stride", number), self.k_stride as usize);
        shader.view(("zero_points", number), cx.operand(2 + number));
    }
}

pub fn run(cx: &KernelContext) -> Result<()> {
    let views = sides(cx);
    let k_len = views[0].shape[views[0].rank() - 1];
    let sides = views.each_ref().map(Side::new);
    let [rows, columns] = sides.each_ref().map(|side| side.len);
    let words = views.map(|view| View::dense(view.value, DType::I32, &[1]));
    let has_tiles = rows.min(columns) > MOST_DOT_ROWS;

    let mut shader = match has_tiles {
        true => gemm::shader_with(cx, CENTERED_TILE),
        false => cx.shader("integer", wgsl!("integer_dot.wgsl")),
    };
    shader.include(wgsl!("integer_matmul.wgsl")).uniform("k_bytes", k_len);
    shader.include(if cx.device.has_packed_dot { PACKED_DOT } else { PLAIN_DOT });
    for (number, side) in sides.iter().enumerate() {
        side.declare(cx, &mut shader, number);
    }
    let operands = [0, 1].map(|number| GemmOperand {
        operand: (cx.inputs[number], &words[number]),
        addressing: Addressing::Bytes,
        len: sides[number].len,
        stride: sides[number].mn_stride,
        k_strides: [0; 3],
        in_quads: false,
        batches: sides[number].batches.clone(),
        zero_points: None,
    });
    if has_tiles {
        return Gemm::of_matrices(operands, k_len.div_ceil(4)).run(cx, shader);
    }

    let (all_rows, quads) = (cx.step.size() / columns, columns.div_ceil(4));
    // Neighbouring threads read neighbouring words of the right side.
    let inner = if sides[1].is_k_major { 1 } else { quads };
    let lanes = Lanes { outer: all_rows * quads / inner, len: k_len.div_ceil(4), inner };
    let wanted = (cx.device.cores * THREADS_PER_CORE / (all_rows * quads)).clamp(8, THREADS);
    let mapping =
        ThreadMap::whole(lanes, wanted.min(lanes.len.div_ceil(WORDS).next_power_of_two()));
    for (number, operand) in operands.iter().enumerate() {
        operand.declare(&mut shader, number);
    }
    shader.constant("WORDS", WORDS).work(64 * cx.threads() as u64 * mapping.per_thread() as u64);
    finish_in_quads(&mut shader, DType::I32, all_rows, columns);
    mapping.dispatch(cx, shader)
}
