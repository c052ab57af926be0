//! The `QuantizedMatmul` kernel: dot products for a few rows, and the tiled GEMM for more. Both read
//! the weights as they are stored, and neither rounds the input.

use super::KernelContext;
use super::gemm::{self, Gemm};
use super::gemm_operand::{Addressing, GemmOperand};
use super::matmul::finish_in_quads;
use super::thread_map::ThreadMap;
use crate::dtype::DType;
use crate::error::Result;
use crate::gpu::shader::{Operand, Shader};
use crate::kernel::{BlockFormat, Lanes, View};

/// Dot products unpack the weights again for each row, so tiles are faster for more rows than this.
const MOST_DOT_ROWS: usize = 8;
/// Columns get more threads until each core has this many.
const THREADS_PER_CORE: usize = 1024;
/// The fewest threads for a column read one cache line together. The most bound the time that it
/// takes to add up their sums.
const THREADS_PER_COLUMN: [usize; 2] = [8, 64];

const ZERO_POINT: &str = "
fn zero_point_of(column: u32, block: u32) -> f32 {
    let bit = block * BITS;
    return f32(extractBits(zero_points_1(column * u.zero_point_bytes + bit / 8u), bit % 8u, BITS));
}";
const MIDDLE: &str =
    "fn zero_point_of(column: u32, block: u32) -> f32 { return f32(1u << (BITS - 1u)); }";

pub fn run(cx: &KernelContext, format: BlockFormat) -> Result<()> {
    let (input, weights) = (cx.operand(0).1, cx.operand(1).1);
    let (rows, k_len, columns) = (input.shape[0], input.shape[1], weights.shape[0]);
    let column_words = weights.shape[1] * format.block_bytes() / 4;
    let words = View::dense(weights.value, DType::U32, &[columns, column_words]);
    let words = (cx.inputs[1], &words);
    if rows <= MOST_DOT_ROWS {
        return dot_products(cx, format, words);
    }
    let operand = |operand, addressing, len, stride: usize| GemmOperand {
        operand,
        addressing,
        len,
        stride: stride as isize,
        k_strides: [1, 0, 0],
        in_quads: false,
        batches: View::dense(0, DType::U32, &[1]),
        zero_points: None,
    };
    let operands = [
        operand(cx.operand(0), Addressing::Strided, rows, k_len),
        operand(words, Addressing::Blocks, columns, column_words),
    ];
    let mut shader = gemm::shader(cx, false);
    declare_format(cx, &mut shader, format);
    Gemm::of_matrices(operands, k_len).run(cx, shader)
}

fn declare_format<'a>(cx: &'a KernelContext, shader: &mut Shader<'a>, format: BlockFormat) {
    let blocks = cx.operand(1).1.shape[1];
    shader.include(wgsl!("quantized.wgsl")).constant("BITS", format.bits);
    shader.uniform("blocks", blocks).uniform("block_shift", format.block_size.ilog2() as usize);
    shader.input("scales", cx.operand(2), false);
    if format.has_zero_points {
        shader.include(ZERO_POINT).input("zero_points", cx.operand(3), false);
        shader.uniform("zero_point_bytes", format.zero_point_bytes(blocks));
    } else {
        shader.include(MIDDLE);
    }
}

fn dot_products(cx: &KernelContext, format: BlockFormat, words: Operand) -> Result<()> {
    let input = cx.operand(0).1;
    let (rows, k_len, columns) = (input.shape[0], input.shape[1], words.1.shape[0]);
    let chunk_words = if format.block_bytes() >= 16 { 4 } else { 1 };
    let chunk = chunk_words * 32 / format.bits;
    let lanes = Lanes { outer: rows * columns.div_ceil(4), len: k_len.div_ceil(chunk), inner: 1 };
    let [fewest, most] = THREADS_PER_COLUMN;
    let wanted = (cx.device.cores * THREADS_PER_CORE / lanes.outer.max(1)).clamp(fewest, most);
    let mapping = ThreadMap::whole(lanes, wanted.min(lanes.len.next_power_of_two()));

    let mut shader = cx.shader("quantized", wgsl!("quantized_dot.wgsl"));
    declare_format(cx, &mut shader, format);
    shader.constant("CHUNK_WORDS", chunk_words).constant("CHUNK_QUADS", chunk / 4);
    shader.flag("RAGGED", !k_len.is_multiple_of(chunk));
    shader.uniform("rows", rows).uniform("k_len", k_len);
    shader.uniform("column_words", words.1.shape[1]);
    shader.input("x", cx.operand(0), k_len.is_multiple_of(4));
    shader.input("words", words, chunk_words == 4);
    finish_in_quads(&mut shader, DType::F32, rows, columns);
    if rows == 1 {
        shader.share(4 * mapping.lanes_per_group(cx));
    }
    // Unpacking makes each of a thread's four products about four times as slow as in a tile.
    shader.work(16 * (cx.threads() * chunk) as u64 * mapping.per_thread() as u64);
    mapping.dispatch(cx, shader)
}
