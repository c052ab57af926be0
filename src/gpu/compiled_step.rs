//! A step compiled to a list of dispatches. Running it again only has to find their buffers.

use super::batch::FAULT_BYTES;
use super::pool::{Buffer, LastBuffers, Purpose};
use super::shader::Pipeline;
use super::status::Status;
use super::{Device, kernels};
use crate::dtype::DType;
use crate::ensure;
use crate::error::Result;
use crate::kernel::{Step, ValueId};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Names a buffer by its role in a step.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    /// Its position among the step's inputs, and the value that it holds.
    Input(usize, ValueId),
    Output,
    ScratchUse(usize),
    /// Four words of zeros, in which a kernel reports a fault such as an index out of range.
    Fault,
}

pub struct Launch {
    pub pipeline: Rc<Pipeline>,
    pub slots: Vec<Slot>,
    pub uniforms: Vec<u32>,
    pub grid: [u32; 2],
    /// Its multiply-adds, or 0 where its kernel gives no estimate.
    pub work: u64,
    /// Whether it is short enough to [merge](super::merge).
    pub is_brief: bool,
    /// The bytes of the output that each workgroup writes, in order, or 0 if that is not known.
    pub share: usize,
    /// A bit for each slot of which a workgroup reads just the bytes of its `share`.
    pub elementwise: u32,
    /// The last round that gave its [uniforms](super::uniforms) a place, and that place.
    pub placed: Cell<Option<(u64, usize)>>,
}

struct ScratchUse {
    len: u64,
    last_launch: usize,
}

#[derive(Default)]
pub struct CompiledStep {
    launches: Vec<Rc<Launch>>,
    scratch: Vec<ScratchUse>,
    /// The launches from `first_repeated` on run `repeats` more times.
    first_repeated: usize,
    repeats: usize,
}

impl CompiledStep {
    pub fn add_scratch(&mut self, len: u64) -> Slot {
        self.scratch.push(ScratchUse { len, last_launch: 0 });
        Slot::ScratchUse(self.scratch.len() - 1)
    }

    pub fn add_launch(&mut self, launch: Launch) {
        for slot in &launch.slots {
            if let &Slot::ScratchUse(number) = slot {
                self.scratch[number].last_launch = self.launches.len();
            }
        }
        self.launches.push(Rc::new(launch));
    }

    /// Each launch's position, in the order that they run, with the number of times it ran before.
    fn order(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..=self.repeats).flat_map(|repeat| {
            let first = if repeat == 0 { 0 } else { self.first_repeated };
            (first..self.launches.len()).map(move |position| (position, repeat))
        })
    }
}

impl kernels::KernelContext<'_> {
    /// Makes the launches that `add` adds run `count` times, which costs no more to plan than once.
    /// Their shaders read `u.repeat`, which counts from 0. No launch may be added after them.
    pub fn repeat(&self, count: usize, add: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut compiled_step = self.compiled_step.borrow_mut();
        (compiled_step.first_repeated, compiled_step.repeats) =
            (compiled_step.launches.len(), count - 1);
        drop(compiled_step);
        add()
    }
}

/// The buffer that a step writes.
enum Target<'a> {
    New(Option<&'a LastBuffers>),
    Existing,
}

/// The cached [`CompiledStep`] of one step, with the device that it was compiled for.
#[derive(Default)]
pub struct Memo(RefCell<Option<(Device, Rc<CompiledStep>)>>);

/// Shaders that are compiling in parallel.
#[derive(Default)]
pub struct Compiling(Status);

impl Compiling {
    /// Adds the shaders of a step that has been [prepared](Device::prepare).
    pub fn start(&mut self, memo: &Memo) {
        let Some((device, compiled_step)) = &*memo.0.borrow() else { return };
        for launch in &compiled_step.launches {
            device.compile_ahead(&launch.pipeline, &mut self.0);
        }
    }

    pub async fn finish(&self) -> Result<()> {
        self.0.clone().wait().await
    }
}

impl Device {
    /// Chooses a step's kernels and writes their shaders, unless `memo` has them.
    pub fn prepare(&self, step: &Step, memo: &Memo) -> Result<Rc<CompiledStep>> {
        let mut memo = memo.0.borrow_mut();
        if let Some((device, compiled_step)) = &*memo
            && device == self
            && !compiled_step.launches.iter().any(|launch| launch.pipeline.has_failed())
        {
            return Ok(compiled_step.clone());
        }
        let nodes = step.expr.iter().flat_map(|expr| &expr.nodes).map(|node| node.1);
        let mut dtypes = step.inputs.iter().map(|view| view.dtype).chain(nodes);
        ensure!(
            step.dtype != DType::F64 && dtypes.all(|dtype| dtype != DType::F64),
            Unsupported,
            "WebGPU has no float64: cast to float32, or use the CPU"
        );
        self.check_fits(output_len(step))?;
        let compiled_step = Rc::new(kernels::plan(self, step)?);
        *memo = Some((self.clone(), compiled_step.clone()));
        Ok(compiled_step)
    }

    /// Records a step. `inputs[i]` is the whole value that `step.inputs[i]` is a view of.
    pub fn run(
        &self,
        step: &Step,
        memo: &Memo,
        inputs: &[&Buffer],
        last: Option<&LastBuffers>,
    ) -> Result<Buffer> {
        let mut output = self.allocate_for_step(output_len(step), last, 0)?;
        self.record_step(step, memo, inputs, &mut output, Target::New(last))?;
        self.flush_if_full(output.len());
        Ok(output)
    }

    /// A buffer with unspecified contents.
    pub fn allocate_output(&self, len: u64) -> Result<Buffer> {
        self.allocate(len, Purpose::Output)
    }

    /// As [`Device::run`]. What the step does not write of `output` stays as it was.
    pub fn run_into(
        &self,
        step: &Step,
        memo: &Memo,
        inputs: &[&Buffer],
        output: &mut Buffer,
    ) -> Result<()> {
        self.record_step(step, memo, inputs, output, Target::Existing)
    }

    fn record_step(
        &self,
        step: &Step,
        memo: &Memo,
        inputs: &[&Buffer],
        output: &mut Buffer,
        target: Target,
    ) -> Result<()> {
        let mut status = Status::default();
        for buffer in inputs.iter().copied().chain([&*output]) {
            self.check_owns(buffer)?;
            status.merge(&buffer.status);
        }
        let compiled_step = self.prepare(step, memo)?;
        // An input that failed may be an invalid buffer, which would spoil the whole batch.
        if status.has_failed() {
            self.unreported.borrow_mut().merge(&status);
        } else {
            self.record_launches(&compiled_step, inputs, output, target, &mut status)?;
        }
        output.status = status;
        Ok(())
    }

    fn record_launches(
        &self,
        compiled_step: &CompiledStep,
        inputs: &[&Buffer],
        output: &Buffer,
        target: Target,
        status: &mut Status,
    ) -> Result<()> {
        let (last, is_new) = match target {
            Target::New(last) => (last, true),
            Target::Existing => (None, false),
        };
        let writes_output = |launch: &Rc<Launch>| launch.slots.contains(&Slot::Output);
        let writer = compiled_step.launches.iter().position(writes_output);
        let is_whole = is_new
            && compiled_step.repeats == 0
            && writer == compiled_step.launches.len().checked_sub(1);
        let mut scratch: Vec<Option<Buffer>> = compiled_step.scratch.iter().map(|_| None).collect();
        for (position, repeat) in compiled_step.order() {
            let launch = &compiled_step.launches[position];
            self.flush_if_long(launch.work);
            let (mut buffers, mut fault) = (Vec::with_capacity(launch.slots.len()), None);
            for &slot in &launch.slots {
                let buffer = match slot {
                    Slot::Input(position, _) => inputs[position],
                    Slot::Output => output,
                    Slot::ScratchUse(number) => match &mut scratch[number] {
                        Some(buffer) => buffer,
                        none => {
                            let len = compiled_step.scratch[number].len;
                            none.insert(self.allocate_for_step(len, last, 1 + number)?)
                        }
                    },
                    Slot::Fault => {
                        fault.insert(self.allocate(FAULT_BYTES as u64, Purpose::Upload)?)
                    }
                };
                buffers.push(buffer.allocation.clone());
            }
            let result_len = (is_whole && writer == Some(position)).then_some(output.len());
            self.record(launch, repeat, buffers, result_len, fault, status);
            for (buffer, planned) in scratch.iter_mut().zip(&compiled_step.scratch) {
                buffer.take_if(|_| {
                    planned.last_launch == position && repeat == compiled_step.repeats
                });
            }
        }
        Ok(())
    }
}

fn output_len(step: &Step) -> u64 {
    step.size() as u64 * step.dtype.size() as u64
}
