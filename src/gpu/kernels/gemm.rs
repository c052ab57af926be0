//! The tiled GEMM behind matmul and convolution.
//!
//! Both operands are described alike, by two axes: *MN* is the rows of `a` or the columns of `b`,
//! and *K* is the axis that is summed. For a convolution, K runs over the channels and the taps of
//! the window, which makes it an implicit GEMM. A plain matrix has a window of one tap.

use super::KernelContext;
use super::gemm_operand::GemmOperand;
use super::tiles::{self, Tiling};
use crate::error::Result;
use crate::gpu::shader::{Shader, element_type};
use crate::kernel::View;

/// The number of quads that one iteration of the store loop writes. More would only add copies of
/// the epilogue to compile.
const STORES: usize = 2;
/// The workgroup size of the split-K reduction. It is small, to spread a small result over the GPU.
const SPLIT_K_THREADS: usize = 64;

const PRODUCTS: &str = "fn products(a: T, b: vec4<T>) -> vec4<T> { return a * b; }";
const KEEPS_SUMS: &str = "fn corrected(sums: vec4<T>, k_range: KRange, row: u32, column: u32) -> vec4<T> { return sums; }";

pub struct Gemm<'a> {
    pub operands: [GemmOperand<'a>; 2],
    pub channels: usize,
    pub window: [usize; 2],
    /// The number of channels of one tap that are summed before the next tap. It divides
    /// `channels`.
    pub run: usize,
    /// Element `[batch, row, column]` goes to
    /// `batch · out_batch + row · out_row + column / out_run · out_jump + column % out_run`.
    pub out_batch: usize,
    pub out_row: usize,
    pub out_run: usize,
    pub out_jump: usize,
}

impl<'a> Gemm<'a> {
    /// A product of plain matrices, with a row-major result.
    pub fn of_matrices(operands: [GemmOperand<'a>; 2], k_len: usize) -> Self {
        let (rows, columns) = (operands[0].len, operands[1].len);
        Self {
            operands,
            channels: k_len,
            window: [1, 1],
            run: 1,
            out_batch: rows * columns,
            out_row: columns,
            out_run: columns,
            out_jump: 0,
        }
    }

    /// The distance between an operand's neighbours along K, if it is always the same.
    fn step_along_k(&self, operand: &GemmOperand) -> Option<isize> {
        let [channel, tap_y, tap_x] = operand.k_strides;
        let runs = (self.channels / self.run, channel.wrapping_mul(self.run as isize));
        let axes = [(self.run, channel), (self.window[1], tap_x), (self.window[0], tap_y), runs];
        let (mut step, mut passed) = (None, 1);
        for (len, stride) in axes.into_iter().filter(|&(len, _)| len > 1) {
            if step.get_or_insert(stride).wrapping_mul(passed as isize) != stride {
                return None;
            }
            passed *= len;
        }
        step.or(Some(0))
    }

    /// `shader` comes from [`shader`], and includes whatever the operands' addressing needs.
    pub fn run(&self, cx: &KernelContext, shader: Shader) -> Result<()> {
        let (batches, lens) =
            (self.operands[0].batches.len(), [self.operands[0].len, self.operands[1].len]);
        let k_len = self.channels * self.window[0] * self.window[1];
        let Tiling { tile, grid: [down, across], splits, k_per_split } =
            tiles::choose(batches, lens, k_len, cx.device.cores, cx.threads());
        let size = cx.step.size().next_multiple_of(4);
        let result = self.operands[0].operand.1.dtype.summed();
        let partial = (splits > 1).then(|| cx.scratch(splits * size, result)).transpose()?;
        let wide = self.out_run.is_multiple_of(4);

        let mut shader: Shader = shader;
        shader.alias("T", element_type(result)).constant("WIDTH", if wide { 4 } else { 1 });
        shader.constant("ROWS", tile.blocks[0]).constant("COLUMNS", tile.blocks[1]);
        let sums = 4 * tile.blocks[0] * tile.blocks[1];
        let kept = sums.div_ceil(tile.slices);
        shader.constant("SUMS", sums).constant("KEPT", kept).constant("STORES", kept.min(STORES));
        // The slices exchange as many of their sums at once as `b`'s tile holds.
        let exchanged = sums.min(tile.slots(1));
        shader.constant("EXCHANGED", exchanged);
        shader.constant("EXCHANGES", if tile.slices > 1 { sums / exchanged } else { 0 });
        shader.constant("K_PER_SLICE", tile.tile_k / tile.slices);
        shader.constant("TILE_K", tile.tile_k).constant("RUN", self.run);
        shader.constant("WINDOW_Y", self.window[0]).constant("WINDOW_X", self.window[1]);
        shader.uniform("tiles_down", down).uniform("tiles_across", across).uniform("size", size);
        shader
            .uniform("k_len", k_len)
            .uniform("k_per_split", k_per_split)
            .uniform("splits", splits);
        shader.uniform("out_batch", self.out_batch).uniform("out_row", self.out_row);
        shader.uniform("out_run", self.out_run).uniform("out_jump", self.out_jump);
        shader.flag("HAS_RUNS", self.out_jump != 0);
        for (number, operand) in self.operands.iter().enumerate() {
            operand.declare(&mut shader, number);
            let step = self.step_along_k(operand);
            shader.flag(("EVEN_K", number), step.is_some());
            shader.uniform(("k_step", number), step.unwrap_or(0) as usize);
        }
        match &partial {
            Some(partial) => shader.output("partial", partial, result, wide),
            None => shader.finish(result, wide),
        };
        let target = if splits > 1 { "partial" } else { "finish" };
        let loaders = self.operands.each_ref().map(GemmOperand::loader);
        let groups = batches * down * across * splits;
        shader.work((tile.size[0] * tile.size[1]) as u64 * k_per_split as u64);
        shader.dispatch_with(tile.threads(), groups, (tile, loaders), |text| {
            for (number, loader) in loaders.into_iter().enumerate() {
                loader.print(text, number, &tile);
            }
            let store = if wide { "4(i, sums)" } else { "1(i, sums[e])" };
            *text += &format!("fn keep(i: u32, sums: vec4<T>, e: u32) {{ {target}_{store}; }}\n");
        })?;

        let Some(partial) = partial else { return Ok(()) };
        let view = View::dense(0, result, &[splits, size]);
        let mut shader = cx.shader("splits", wgsl!("gemm_split_k.wgsl"));
        shader.uniform("size", size).uniform("splits", splits);
        shader.input("partial", (&partial, &view), true).finish(result, true);
        shader.dispatch(SPLIT_K_THREADS, size.div_ceil(4 * SPLIT_K_THREADS))
    }
}

/// Starts a GEMM's shader. With `skips_padding`, taps outside the image are left out, instead of
/// counting as zeros.
pub fn shader<'a>(cx: &'a KernelContext, skips_padding: bool) -> Shader<'a> {
    let mut shader =
        shader_with(cx, if skips_padding { wgsl!("gemm_unpadded.wgsl") } else { KEEPS_SUMS });
    shader.include(PRODUCTS);
    shader
}

/// Starts a GEMM's shader, with the source of `corrected`, which sees each sum before it is stored.
/// The caller adds `products`.
pub fn shader_with<'a>(cx: &'a KernelContext, corrected: &'static str) -> Shader<'a> {
    let mut shader = cx.shader("gemm", wgsl!("gemm.wgsl"));
    shader.include(corrected);
    shader
}

/// An axis's stride, or 0 if the axis has only one position.
pub fn stride_of(view: &View, axis: usize) -> isize {
    if view.shape[axis] > 1 { view.strides[axis] } else { 0 }
}
