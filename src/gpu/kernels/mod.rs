//! The GPU implementation of each kernel. Each has a Rust file that plans its dispatches, beside
//! its WGSL.

mod attention;
mod conv;
mod copy;
mod determinant;
mod experts;
mod features;
mod fold;
mod forest;
mod fourier;
mod gemm;
mod gemm_operand;
mod image;
mod imaging;
mod indexing;
mod integer_matmul;
mod interpolate;
mod linear_attention;
mod map;
mod matmul;
mod narrow;
mod non_zero;
mod norm;
mod pool;
mod quantization_range;
mod quantized;
mod random;
mod recompute_masked;
mod recurrence;
mod reduce;
mod region_max;
mod reinterpret;
mod require;
mod resample;
mod scan;
mod scatter_reduce;
mod sort;
mod thread_map;
mod tiles;

use super::Device;
use super::compiled_step::{CompiledStep, Slot};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Kernel, Step};
use std::cell::RefCell;

pub(super) use map::evaluate;

/// What a kernel is given to compile one step. The result is cached, so it may depend on nothing
/// but the step and the device.
pub struct KernelContext<'a> {
    pub device: &'a Device,
    pub step: &'a Step,
    pub inputs: &'a [&'a Slot],
    pub output: &'a Slot,
    pub compiled_step: RefCell<CompiledStep>,
}

impl KernelContext<'_> {
    /// Working memory with unspecified contents, held from its first use to its last.
    pub fn scratch(&self, count: usize, dtype: DType) -> Result<Slot> {
        let len = count as u64 * dtype.size() as u64;
        self.device.check_fits(len)?;
        Ok(self.compiled_step.borrow_mut().add_scratch(len))
    }

    /// Runs another step as a part of this one.
    pub fn run_step(&self, step: &Step, inputs: &[&Slot], output: &Slot) -> Result<()> {
        let compiled_step = RefCell::new(self.compiled_step.take());
        let part = KernelContext { device: self.device, step, inputs, output, compiled_step };
        let outcome = run(&part);
        self.compiled_step.swap(&part.compiled_step);
        outcome
    }

    pub fn has_subgroups(&self) -> bool {
        self.device.features.contains(wgpu::Features::SUBGROUP)
    }
}

pub fn plan(device: &Device, step: &Step) -> Result<CompiledStep> {
    let slots: Vec<_> =
        (0..).zip(&step.inputs).map(|(at, view)| Slot::Input(at, view.value)).collect();
    let inputs: Vec<_> = slots.iter().collect();
    let cx = KernelContext {
        device,
        step,
        inputs: &inputs,
        output: &Slot::Output,
        compiled_step: RefCell::default(),
    };
    run(&cx)?;
    Ok(cx.compiled_step.into_inner())
}

fn run(cx: &KernelContext) -> Result<()> {
    match &cx.step.kernel {
        Kernel::Map => map::run(cx),
        Kernel::Copy(placements) => copy::run(cx, placements),
        Kernel::Gather(indexing) => indexing::gather(cx, indexing),
        Kernel::Scatter { indexing, target, combine: None } => {
            indexing::scatter(cx, indexing, target)
        }
        Kernel::Scatter { indexing, target, combine: Some(op) } => {
            scatter_reduce::run(cx, indexing, target, *op)
        }
        Kernel::NonZero => non_zero::run(cx),
        Kernel::Resample(lanes) => resample::run(cx, lanes),
        &Kernel::ExpertMatmul(format) => experts::run(cx, format),
        &Kernel::CodebookMatmul { block_size } => experts::with_codebook(cx, block_size),
        &Kernel::Forest(reduction) => forest::run(cx, reduction),
        &Kernel::Require(rule) => require::run(cx, rule),
        &Kernel::Reduce(kind, lanes) => {
            let input = cx.operand(0);
            reduce::run(cx, input, fold::Fold::new(kind, input.1.dtype, lanes.len), lanes)
        }
        &Kernel::Scan { lanes, multiplies, exclusive, reversed } => {
            scan::run(cx, lanes, multiplies, exclusive, reversed)
        }
        &Kernel::Norm { kind, lanes, epsilon } => norm::run(cx, kind, lanes, epsilon),
        Kernel::Narrow => narrow::run(cx),
        Kernel::RecomputeMasked => recompute_masked::run(cx),
        &Kernel::Random(settings) => random::run(cx, settings),
        &Kernel::Fourier(form) => fourier::run(cx, form),
        &Kernel::LinearAttention(settings) => linear_attention::run(cx, settings),
        Kernel::Reinterpret => reinterpret::copy_words(cx, cx.output),
        Kernel::Determinant => determinant::run(cx),
        Kernel::LinearAlgebra(_) => Err(crate::error!(Unsupported, "it runs on the CPU only")),
        Kernel::Interpolate => interpolate::run(cx),
        Kernel::RegionMax => region_max::run(cx),
        &Kernel::Features(task) => features::run(cx, task),
        Kernel::Image(imaging) => imaging::run(cx, imaging),
        Kernel::Matmul => matmul::run(cx),
        Kernel::IntegerMatmul => integer_matmul::run(cx),
        Kernel::QuantizationRange => quantization_range::run(cx),
        &Kernel::QuantizedMatmul(format) => quantized::run(cx, format),
        Kernel::Attention(settings) => attention::run(cx, settings),
        Kernel::Recurrence(recurrence) => recurrence::run(cx, &recurrence.passes),
        Kernel::Conv { sliding, groups, padding } => conv::run(cx, sliding, *groups, *padding),
        Kernel::Pool { kind, sliding } => pool::run(cx, *kind, sliding),
        &Kernel::Sort { lanes, keep, descending } => sort::run(cx, lanes, keep, descending),
    }
}
