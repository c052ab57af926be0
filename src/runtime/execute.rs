//! Runs the tasks of a schedule. An eager call runs them all at once. A session runs the same tasks
//! one by one, so that it can pause between them.

use super::compiled::ReadyStep;
use super::growing::Prefix;
use super::schedule::{Location, Schedule, Task};
use super::{Device, Storage, Tensor, webgpu};
use crate::cpu::{self, Piece};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::shape::Spec;
use crate::{error, heap};
use smallvec::SmallVec;
use std::cell::{Ref, RefCell};
use std::rc::Rc;

/// The storage in each slot of a schedule, while it has any. A run starts with its inputs.
pub type Slots = SmallVec<[Option<Rc<Storage>>; 8]>;

/// A table on the GPU, as the latest run had it. All the schedules of a plan share it, since a
/// buffer for each would need bind groups for each.
#[derive(Default)]
pub struct LatestUpload(RefCell<Option<(Rc<cpu::Buffer>, Rc<Storage>)>>);

impl LatestUpload {
    fn of(&self, table: &Rc<cpu::Buffer>) -> Result<Rc<Storage>> {
        // The old buffer is freed first, so that the pool can give it out again.
        let kept =
            self.0.take().filter(|(own, kept)| Rc::ptr_eq(own, table) && webgpu::is_usable(kept));
        let storage = match kept {
            Some((_, storage)) => storage,
            None => Rc::new(webgpu::upload(table)?),
        };
        self.0.replace(Some((table.clone(), storage.clone())));
        Ok(storage)
    }
}

impl Location {
    /// `None` for what has no storage of its own.
    pub fn storage<'a>(&'a self, slots: &'a Slots) -> Option<&'a Rc<Storage>> {
        match self {
            Self::Slot(slot) | Self::Cache(slot) => slots[*slot].as_ref(),
            Self::Constant(storage) => Some(storage),
            Self::Arena(_) | Self::Packed(_) | Self::Table(_) | Self::Sized(..) => None,
        }
    }

    /// A table is copied to `device`. Anything else stays where it is.
    pub fn to_storage(&self, slots: &Slots, device: Device) -> Result<Rc<Storage>> {
        match (self, self.storage(slots)) {
            (_, Some(storage)) => Ok(storage.clone()),
            (Self::Table(table), _) => Storage::from_bytes(table, device).map(Rc::new),
            _ => Err(lost()),
        }
    }
}

impl Task {
    /// Where the step's inputs are.
    fn operands(&self) -> &[Location] {
        &self.inputs[..self.ready.step.inputs.len()]
    }

    /// The caches among the step's inputs, in order.
    fn caches<'a>(&'a self, slots: &'a Slots) -> SmallVec<[Ref<'a, Storage>; 2]> {
        let mut caches = SmallVec::new();
        for location in &self.inputs {
            if let Location::Cache(_) = location
                && let Some(prefix) = location.storage(slots).and_then(|own| own.as_prefix())
            {
                caches.push(prefix.padded());
            }
        }
        caches
    }

    /// Runs a task that has an [`Task::append`].
    pub fn append_to_cache(&self, slots: &mut Slots, arena: &mut [u8]) -> Result<()> {
        let past = self.inputs.last().and_then(|past| past.storage(slots));
        let (past, append) = past.zip(self.append).ok_or_else(lost)?;
        // Another input may be a prefix of the same cache, which cannot be read once it is lent.
        let others = self.operands().iter().filter_map(|location| location.storage(slots));
        others.filter_map(|other| other.as_prefix()).try_for_each(|own| own.dense().map(drop))?;
        let present = Prefix::extending(past, append.rows, append.lens)?;
        present.write(|cache| match self.device {
            Device::Cpu => self.run_on_cpu(slots, arena, cache.bytes_mut()?, Piece::WHOLE),
            Device::WebGpu => self.with_gpu_inputs(slots, &mut |inputs| {
                webgpu::run_into(&self.ready.step, &self.ready.memo, inputs, cache)
            }),
        })?;
        self.store(slots, Rc::new(Storage::of_prefix(present)));
        Ok(())
    }

    /// The result goes to its place in `arena`, or else to `output`.
    pub fn run_on_cpu(
        &self,
        slots: &Slots,
        arena: &mut [u8],
        output: &mut [u8],
        piece: Piece,
    ) -> Result<()> {
        let (before, output, after) = match &self.output {
            Location::Arena(range) => {
                let (before, rest) = arena.split_at_mut(range.start);
                let (output, after) = rest.split_at_mut(range.len());
                (&*before, output, &*after)
            }
            _ => (&*arena, output, &[][..]),
        };
        let caches = self.caches(slots);
        let mut caches = caches.iter();
        let (mut inputs, mut operand) = (SmallVec::<[&[u8]; 6]>::new(), None);
        for location in self.operands() {
            inputs.push(match location {
                Location::Cache(_) => caches.next().ok_or_else(lost)?.bytes()?,
                Location::Arena(range) if range.start < before.len() => &before[range.clone()],
                Location::Arena(range) => {
                    &after[range.start - before.len() - output.len()..][..range.len()]
                }
                Location::Table(table) => table,
                Location::Packed(packed) => {
                    operand = Some(&packed.operand);
                    &[]
                }
                _ => location.storage(slots).map_or(Ok(&[][..]), |storage| storage.bytes())?,
            });
        }
        cpu::run_piece(&self.ready.step, &inputs, operand, output, piece)
    }

    pub fn record_on_gpu(
        &self,
        slots: &mut Slots,
        last: Option<&webgpu::LastBuffers>,
    ) -> Result<()> {
        if self.append.is_some() {
            return self.append_to_cache(slots, &mut []);
        }
        let ReadyStep { step, memo } = &*self.ready;
        let output =
            self.with_gpu_inputs(slots, &mut |inputs| webgpu::run(step, memo, inputs, last))?;
        self.store(slots, Rc::new(output));
        Ok(())
    }

    fn with_gpu_inputs<T>(
        &self,
        slots: &Slots,
        record: &mut dyn FnMut(&[&Storage]) -> Result<T>,
    ) -> Result<T> {
        let (mut tables, caches) = (Vec::new(), self.caches(slots));
        for location in self.operands() {
            match location {
                Location::Table(_) => tables.push(location.to_storage(slots, Device::WebGpu)?),
                Location::Sized(table, latest) => tables.push(latest.of(table)?),
                _ => {}
            }
        }
        let (mut tables, mut caches) = (tables.iter(), caches.iter());
        let mut inputs = Vec::with_capacity(self.inputs.len());
        for location in self.operands() {
            let storage = match location {
                Location::Table(_) | Location::Sized(..) => tables.next().map(Rc::as_ref),
                Location::Cache(_) => caches.next().map(|cache| &**cache),
                _ => location.storage(slots).map(Rc::as_ref),
            };
            inputs.push(storage.ok_or_else(lost)?);
        }
        record(&inputs)
    }

    /// Keeps the task's result, and frees what nothing reads after it.
    pub fn store(&self, slots: &mut Slots, output: Rc<Storage>) {
        if let Location::Slot(slot) | Location::Cache(slot) = self.output {
            slots[slot] = Some(output);
        }
        self.free_inputs(slots);
    }

    pub fn free_inputs(&self, slots: &mut Slots) {
        self.frees.iter().for_each(|&slot| slots[slot] = None);
    }

    /// Whether it may fail with its output half written.
    fn may_stop_halfway(&self) -> bool {
        matches!(self.ready.step.kernel, Kernel::Gather(_) | Kernel::Scatter { .. })
    }
}

impl Schedule {
    /// Runs a schedule that has no arena. A lone result is written over `reusable`, where nothing
    /// else holds that and a failure cannot leave it half written.
    pub fn run(&self, slots: &mut Slots, mut reusable: Option<&mut Rc<Storage>>) -> Result<()> {
        while slots.len() < self.slots {
            slots.push(None);
        }
        for (position, task) in self.tasks.iter().enumerate() {
            heap::check_reserve()?;
            if task.device == Device::WebGpu {
                task.record_on_gpu(slots, None)?;
                continue;
            }
            let is_result = position + 1 == self.tasks.len()
                && matches!(self.outputs[..], [(_, Location::Slot(slot))] if slot + 1 == self.slots);
            let reused = reusable.take_if(|_| is_result && !task.may_stop_halfway());
            let output = if let Some(reused) = reused
                && let Some(storage) = Rc::get_mut(reused)
            {
                task.run_on_cpu(slots, &mut [], storage.bytes_mut()?, Piece::WHOLE)?;
                reused.clone()
            } else {
                let step = &task.ready.step;
                let mut storage = Storage::on_cpu(step.size(), step.dtype.size())?;
                task.run_on_cpu(slots, &mut [], storage.bytes_mut()?, Piece::WHOLE)?;
                Rc::new(storage)
            };
            task.store(slots, output);
        }
        Ok(())
    }

    /// The results, after a run on `device`.
    pub fn results(&self, slots: &Slots, device: Device) -> Result<Tensors> {
        let mut results = Tensors::new();
        for (Spec { dtype, shape }, location) in &self.outputs {
            let storage = location.to_storage(slots, device)?;
            results.push(Tensor { spec: Spec::new(*dtype, shape), storage });
        }
        Ok(results)
    }
}

fn lost() -> Error {
    error!(Internal, "a value is lost")
}

pub type Tensors = SmallVec<[Tensor; 4]>;
