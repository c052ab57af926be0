//! The `Matmul` kernel: a tiled GEMM, or one dot product for each output where tiles would be
//! nearly empty.

use super::fold::Fold;
use super::gemm::{self, Gemm, stride_of};
use super::gemm_operand::{Addressing, GemmOperand};
use super::thread_map::ThreadMap;
use super::{KernelContext, reduce};
use crate::dtype::DType;
use crate::error::Result;
use crate::gpu::shader::{Operand, Shader};
use crate::kernel::{Binary, Lanes, View};

const DOT: &str = "fn open(lane: u32) -> vec2u { return vec2(origin0(lane), origin1(lane)); }";
const SINGLES: &str = "
fn element(lane: vec2u, at: u32) -> State {
    return multiply(operand0_1(lane.x + at * u.k_stride0), operand1_1(lane.y + at * u.k_stride1));
}";
const QUADS: &str = "
fn element(lane: vec2u, at: u32) -> State { return dot(operand0_4(lane.x + at), operand1_4(lane.y + at)); }";

// For a right operand of bytes, a lane also carries its column's zero point.
const BYTES: &str = "
struct Lane { a: u32, b: u32, zero_point: f32 }
fn open(lane: u32) -> Lane { return Lane(origin0(lane), origin1(lane), zero_point_1(lane)); }";
const BYTE_SINGLES: &str = "
fn element(lane: Lane, at: u32) -> State {
    let b = f32(operand1_1(lane.b + at * u.k_stride1)) - lane.zero_point;
    return multiply(operand0_1(lane.a + at * u.k_stride0), b);
}";
const BYTE_QUADS: &str = "
fn element(lane: Lane, at: u32) -> State {
    return dot(operand0_4(lane.a + at), vec4f(operand1_4(lane.b + at)) - lane.zero_point);
}";

const STORE: [&str; 2] = [
    "
fn store(row: u32, column: u32, sums: State) {
    for (var e = 0u; e < min(4u, u.columns - column); e++) {
        finish_1(row * u.columns + column + e, sums[e]);
    }
}",
    "fn store(row: u32, column: u32, sums: State) { finish_4(row * u.columns + column, sums); }",
];

fn zero_points<'a>(cx: &'a KernelContext) -> Option<Operand<'a>> {
    (cx.operand(1).1.dtype.size() == 1).then(|| cx.operand(2))
}

/// Both sides of a product, as `[batch…, MN, K]`.
pub fn sides(cx: &KernelContext) -> [View; 2] {
    let (a, b) = (cx.operand(0).1, cx.operand(1).1);
    [a.clone(), b.clone().swapped(a.rank() - 2, a.rank() - 1)]
}

/// Where each matrix of one of the [`sides`] starts.
pub fn batches_of(side: &View) -> View {
    side.clone().at(side.rank() - 1, 0).at(side.rank() - 2, 0).coalesced()
}

/// Declares `store(row, column, sums)`, which finishes four neighbouring columns of a row.
pub fn finish_in_quads(shader: &mut Shader, result: DType, rows: usize, columns: usize) {
    let wide = rows == 1 || columns.is_multiple_of(4);
    shader.include(STORE[usize::from(wide)]).uniform("columns", columns).finish(result, wide);
}

pub fn run(cx: &KernelContext) -> Result<()> {
    let a = cx.operand(0).1;
    let (mn_axis, k_axis) = (a.rank() - 2, a.rank() - 1);
    // The shader adds the views' offsets itself.
    let views = sides(cx).map(|view| View { offset: 0, ..view });
    let ([rows, columns], k_len) =
        (views.each_ref().map(|view| view.shape[mn_axis]), a.shape[k_axis]);
    // A few small products with a short K are as fast in tiles, and that saves compiling another
    // shader for short inputs.
    let is_small = cx.step.size() <= rows * columns * cx.device.cores && k_len <= 128;
    // Tiles are made of WGSL's vectors, which hold no 64-bit numbers.
    if rows.min(columns) <= 2 || (rows * columns <= 64 && !is_small) || a.dtype.size() == 8 {
        return dot_products(cx, &views, k_len);
    }
    let operand = |number: usize| {
        let view = &views[number];
        GemmOperand {
            operand: cx.operand(number),
            addressing: Addressing::Strided,
            len: view.shape[mn_axis],
            stride: view.strides[mn_axis],
            k_strides: [stride_of(view, k_axis), 0, 0],
            in_quads: view.strides[mn_axis] == 1,
            batches: batches_of(view),
            zero_points: zero_points(cx).filter(|_| number == 1),
        }
    };
    Gemm::of_matrices([operand(0), operand(1)], k_len).run(cx, gemm::shader(cx, false))
}

fn dot_products(cx: &KernelContext, views: &[View; 2], len: usize) -> Result<()> {
    let (mn_axis, k_axis) = (views[0].rank() - 2, views[0].rank() - 1);
    let [rows, columns] = views.each_ref().map(|view| view.shape[mn_axis]);
    let size = cx.step.size();
    // Neighbouring threads read neighbouring elements of the larger operand.
    let is_k_major = views[usize::from(columns > rows)].strides[k_axis].abs() == 1;
    let (outer, inner) = if is_k_major { (size, 1) } else { (1, size) };
    let mapping = ThreadMap::new(Lanes { outer, len, inner });
    let in_quads = |view: &View| {
        view.strides[k_axis] == 1 && (0..k_axis).all(|axis| stride_of(view, axis) % 4 == 0)
    };
    let dtype = views[0].dtype;
    let wide = dtype.size() < 8 && mapping.in_quads() && views.iter().all(in_quads);

    let [width, loads] = match dtype.size() {
        8 => [1, 1],
        _ if wide => [4, 4],
        _ => [1, 8],
    };
    let mut shader = reduce::shader(cx, width, loads);
    if let Some(zero_points) = zero_points(cx) {
        shader.include(BYTES).include(if wide { BYTE_QUADS } else { BYTE_SINGLES });
        shader.view("zero_point", zero_points);
    } else {
        shader.include(DOT).include(if wide { QUADS } else { SINGLES });
    }
    shader.binary("multiply", Binary::Mul, dtype.summed());
    for (number, view) in views.iter().enumerate() {
        let origins =
            view.clone().at(k_axis, 0).with_axis(k_axis - number, [columns, rows][number]);
        shader.input(["operand0", "operand1"][number], cx.operand(number), wide);
        shader.position(["origin0", "origin1"][number], &origins);
        shader.uniform(("k_stride", number), view.strides[k_axis] as usize);
    }
    // A 64-bit product takes several 32-bit ones, and no operand is shared as it is in a tile.
    let slowness = if dtype.size() == 8 { 32 } else { 4 };
    shader.work((cx.threads() * mapping.per_thread()) as u64 * slowness);
    reduce::finish(cx, Fold::sum(dtype), mapping, shader)
}
