//! Ends a shader's description: adds the step's epilogue, and cuts its workgroups into launches.

use super::{Declaration, Shader, expression, source};
use crate::ensure;
use crate::error::Result;
use crate::gpu::Device;
use crate::gpu::batch::FULL_WORK;
use crate::gpu::cache::Key;
use crate::gpu::compiled_step::{Launch, Slot};
use crate::gpu::kernels::evaluate;
use crate::kernel::{Expr, Step, View};
use std::hash::Hash;

impl Shader<'_> {
    /// Runs `groups` workgroups of `THREADS = threads`.
    pub fn dispatch(self, threads: usize, groups: usize) -> Result<()> {
        self.dispatch_with(threads, groups, (), |_| {})
    }

    /// As [`Shader::dispatch`], with WGSL that `print` adds. `key` must hold all that `print`
    /// depends on.
    pub fn dispatch_with(
        self,
        threads: usize,
        groups: usize,
        key: impl Hash,
        print: impl Fn(&mut String),
    ) -> Result<()> {
        let mut bytes = Key::with_capacity(256);
        key.hash(&mut bytes);
        self.finish_and_launch(threads, groups, bytes, &print)
    }

    fn finish_and_launch(
        mut self,
        threads: usize,
        groups: usize,
        key: Key,
        print: &dyn Fn(&mut String),
    ) -> Result<()> {
        let Some((result, wide)) = self.finish else {
            return self.launch(threads, groups, key, print);
        };
        let (cx, step) = (self.cx, self.cx.step);
        let operands = cx.operands();
        let bindings = self.buffers.len() + 1 + step.expr.iter().flat_map(Expr::inputs).count();
        if (wide || step.dtype.size() >= 4) && bindings <= cx.device.max_bindings() {
            self.epilogue_start = Some(self.declarations.len());
            self.output("out", cx.output, step.dtype, wide);
            let own = self.buffers.len();
            if let Some(expr) = &step.expr {
                self.expression(expr, &operands, Some(result));
            }
            for (at, slot) in self.buffers.iter().enumerate().skip(own) {
                self.elementwise |= u32::from(self.share > 0 && is_like_output(step, slot)) << at;
            }
            self.declare(Declaration::Finish { wide, result, epilogue: step.expr.is_some() });
            return self.launch(threads, groups, key, print);
        }
        let stored = result.summed();
        let scratch = cx.scratch(step.size(), stored)?;
        let mut shader: Shader = Shader { share: 0, ..self };
        shader.output("out", &scratch, stored, wide);
        shader.declare(Declaration::Finish { wide, result, epilogue: false });
        shader.launch(threads, groups, key, print)?;

        let view = View::dense(0, stored, &step.shape);
        let expr = expression::reading_result(step, operands.len(), stored);
        let mut operands = cx.operands();
        operands.push((&scratch, &view));
        evaluate(cx, &expr, &operands, cx.output)
    }

    fn launch(
        mut self,
        threads: usize,
        groups: usize,
        mut key: Key,
        print: &dyn Fn(&mut String),
    ) -> Result<()> {
        let device = self.cx.device;
        let widest = device.limits().max_compute_workgroups_per_dimension as usize;
        ensure!(
            groups.div_ceil(widest) <= widest,
            LimitExceeded,
            "it needs {groups} workgroups, too many for this GPU"
        );
        let own_uniforms = self.uniforms.len();
        self.constant("THREADS", threads);
        self.uniform("group_first", 0).uniform("group_end", 0).uniform("group_row", 0);
        // The value of this uniform is appended when the launch is recorded.
        self.uniform("repeat", 0);
        let (kernel, epilogue) =
            self.declarations.split_at(self.epilogue_start.unwrap_or(self.declarations.len()));
        (self.subgroups, threads, kernel).hash(&mut key);
        let kernel_len = key.words().len();
        epilogue.hash(&mut key);
        let listing = || source::print(&self, threads, print);
        let pipeline = device.pipeline(&key, kernel_len, self.name, &listing);

        let most = groups_per_launch(groups, self.work, device);
        let mut compiled_step = self.cx.compiled_step.borrow_mut();
        for first in (0..groups.max(1)).step_by(most) {
            let count = most.min(groups - first);
            let rows = count.div_ceil(widest).max(1);
            let columns = count.div_ceil(rows);
            let place = [first, first + count, columns].map(|value| value as u32);
            let work = self.work.saturating_mul(count as u64);
            compiled_step.add_launch(Launch {
                pipeline: pipeline.clone(),
                slots: self.buffers.clone(),
                uniforms: [&self.uniforms[..own_uniforms], &place].concat(),
                grid: [columns as u32, rows as u32],
                work,
                is_brief: count == groups && device.is_brief(groups, work),
                share: self.share * self.cx.step.dtype.size(),
                elementwise: self.elementwise,
                placed: Default::default(),
            });
        }
        Ok(())
    }
}

/// Whether each view of the slot's value lies in memory as the step's output does.
fn is_like_output(step: &Step, slot: &Slot) -> bool {
    let &Slot::Input(_, value) = slot else { return false };
    step.inputs.iter().filter(|view| view.value == value).all(|view| {
        (view.offset, view.dtype, view.len()) == (0, step.dtype, step.size()) && view.is_dense()
    })
}

/// How many workgroups, of `work` multiply-adds each, one dispatch takes. Each core gets several,
/// and all get equally many, so that few stand idle while a dispatch ends.
fn groups_per_launch(groups: usize, work: u64, device: &Device) -> usize {
    // Each cut leaves cores idle, and NVIDIA's weakest GPUs are several times as fast as the others'.
    let longest = if device.is_nvidia { 8 * FULL_WORK } else { FULL_WORK };
    let most = (longest / work.max(1)).clamp(1, groups.max(1) as u64);
    most.next_multiple_of(4 * device.cores as u64) as usize
}
