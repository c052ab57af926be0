//! A compiled plan for one set of sizes: a device for each step, and a location for each value.
//! A session makes one for each new shape, so this must stay cheap.

use super::append::{Append, append_in_place};
use super::arena::Arena;
use super::attention::cut_into_blocks;
use super::compiled::{CompiledPlan, Invocation, MAX_FOLDED_LEN, Origin, ReadyStep};
use super::execute::LatestUpload;
use super::recurrence::cut_long_recurrences;
use super::weights::{Missing, Packed};
use super::{Device, Slots, Storage, webgpu};
use crate::cpu::{self, Buffer};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Step, ValueId};
use crate::plan::check_len;
use crate::shape::{Bindings, Dim, Spec};
use crate::{ensure, error};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

/// No allocation in wasm can be larger.
const MAX_ARENA: u64 = i32::MAX as u64;
/// A longer table stays on the GPU with its schedule, so that shapes can take turns without uploads.
const MAX_SIZED_BYTES: usize = 16 << 10;
/// Stands for the last reader of a result.
const THE_CALLER: usize = usize::MAX;

#[derive(Clone)]
pub enum Location {
    /// Storage of its own, by number. The plan's inputs are the first.
    Slot(usize),
    /// The whole cache, gaps and all, of which this slot holds a [prefix](super::growing).
    Cache(usize),
    /// Bytes of the one working buffer on the CPU.
    Arena(Range<usize>),
    Constant(Rc<Storage>),
    /// Weights, in the form that the task's kernel reads fastest.
    Packed(Rc<Packed>),
    /// A constant that lowering made. It is no tensor, so `memory()` does not count it.
    Table(Rc<Buffer>),
    /// A small table that follows the sizes, for the GPU.
    Sized(Rc<Buffer>, Rc<LatestUpload>),
}

pub struct Task {
    pub ready: Rc<ReadyStep>,
    /// Its position among the steps that the plan was made from.
    pub position: usize,
    pub device: Device,
    pub inputs: SmallVec<[Location; 4]>,
    pub output: Location,
    pub append: Option<Append>,
    /// The slots that nothing reads after it.
    pub frees: SmallVec<[usize; 2]>,
}

#[derive(Default)]
pub struct Schedule {
    pub tasks: Vec<Task>,
    pub outputs: SmallVec<[(Spec, Location); 1]>,
    pub slots: usize,
    pub arena_bytes: usize,
    /// The most that computed values take at once.
    pub peak_bytes: u64,
}

/// Where a schedule is to run.
#[derive(Clone, Copy)]
pub struct Target {
    pub device: Device,
    /// Whether steps that the GPU cannot run go to the CPU.
    pub fallback: bool,
    /// Whether values on the CPU share one buffer, which the caller keeps from run to run.
    pub has_arena: bool,
}

/// Makes a schedule a task at a time, as packing weights may take long enough to need pauses.
pub struct Scheduler<'a> {
    plan: &'a CompiledPlan,
    sizes: &'a Bindings,
    target: Target,
    pending: VecDeque<Invocation<Rc<ReadyStep>>>,
    /// How many invocations have left `pending`.
    done: usize,
    schedule: Schedule,
    values: Vec<ValueState>,
    arena: Arena,
    slot_bytes: u64,
}

#[derive(Clone, Default)]
struct ValueState {
    /// Of an input or a computed value, while it is alive.
    location: Option<Location>,
    /// What it adds to the peak, if it has a slot.
    bytes: u64,
    last_reader: usize,
    /// Its elements for these sizes, if nothing else decides them, and their copy on the GPU.
    evaluated: Option<Rc<Storage>>,
    uploaded: Option<Location>,
    append: Option<Append>,
}

impl Location {
    /// Visits its address and its size, if it is a constant.
    pub fn visit_constant(&self, visit: &mut dyn FnMut(usize, usize)) {
        match self {
            Self::Constant(storage) => visit(Rc::as_ptr(storage).addr(), storage.len()),
            Self::Packed(packed) => visit(Rc::as_ptr(packed).addr(), packed.byte_len()),
            Self::Table(table) | Self::Sized(table, _) => {
                visit(Rc::as_ptr(table).addr(), table.len())
            }
            Self::Slot(_) | Self::Cache(_) | Self::Arena(_) => {}
        }
    }
}

impl<'a> Scheduler<'a> {
    pub fn new(plan: &'a CompiledPlan, sizes: &'a Bindings, target: Target) -> Self {
        let (mut invocations, mut count) = (plan.evaluated(sizes), plan.origins.len());
        cut_into_blocks(&mut invocations, &mut count, &plan.outputs, &plan.causal, target.device);
        cut_long_recurrences(&mut invocations, &mut count);
        let mut values = vec![ValueState::default(); count];
        for (id, append) in append_in_place(&mut invocations, plan, target) {
            values[id].append = Some(append);
        }
        for (slot, value) in values[..plan.inputs].iter_mut().enumerate() {
            value.location = Some(Location::Slot(slot));
        }
        for (position, invocation) in invocations.iter().enumerate() {
            invocation.inputs.iter().for_each(|&id| values[id].last_reader = position);
        }
        plan.outputs.iter().for_each(|&(_, id)| values[id].last_reader = THE_CALLER);
        let tasks = Vec::with_capacity(invocations.len());
        let schedule = Schedule { slots: plan.inputs, tasks, ..Schedule::default() };
        let (pending, arena) = (invocations.into(), Arena::default());
        Self { plan, sizes, target, pending, done: 0, schedule, values, arena, slot_bytes: 0 }
    }

    /// The steps that are done, and their total.
    pub fn progress(&self) -> (usize, usize) {
        (self.done, self.done + self.pending.len())
    }

    /// The [`Task::position`] of the next task, if there is one.
    pub fn next_position(&self) -> Option<usize> {
        self.pending.front().map(|invocation| invocation.position)
    }

    pub fn last_task(&self) -> Option<&Task> {
        self.schedule.tasks.last()
    }

    /// Adds the next task, unless it gives a constant that must be loaded first.
    pub fn add_next(&mut self) -> Result<Option<Missing>> {
        let Some(invocation) = self.pending.pop_front() else { return Ok(None) };
        let step = &invocation.step.step;
        check_lens(step)?;
        if self.fold(step, &invocation.inputs, invocation.output)? {
            self.done += 1;
            return Ok(None);
        }
        let device = match self.target {
            Target { fallback: true, .. } if has_float64(step) => Device::Cpu,
            Target { device, .. } => device,
        };
        if device == Device::WebGpu {
            webgpu::prepare(step, &invocation.step.memo)?;
        }
        let mut inputs = SmallVec::with_capacity(invocation.inputs.len());
        for (input, &id) in invocation.inputs.iter().enumerate() {
            let Some(Origin::Constant(resident)) = self.plan.origins.get(id) else {
                inputs.push(self.locate(id, device)?);
                continue;
            };
            let form = resident.form_for(step, input, device);
            let Some(location) = resident.find(&form) else {
                let missing =
                    Missing { resident: resident.clone(), form, reader: invocation.step.clone() };
                self.pending.push_front(invocation);
                return Ok(Some(missing));
            };
            inputs.push(location);
        }
        self.done += 1;
        let Invocation { step: ready, inputs: ids, output, position } = invocation;
        let step = &ready.step;
        let append = self.values[output].append;
        let output = self.allocate(output, step.size() as u64 * step.dtype.size() as u64)?;
        let frees = self.release(&ids);
        self.schedule.tasks.push(Task { ready, position, device, inputs, output, append, frees });
        Ok(None)
    }

    pub fn finish(mut self) -> Result<Schedule> {
        for (spec, id) in &self.plan.outputs {
            let shape = spec.shape.iter().map(|&size| Dim::new(self.sizes.value(size))).collect();
            let output = (Spec { dtype: spec.dtype, shape }, self.locate(*id, Device::Cpu)?);
            self.schedule.outputs.push(output);
        }
        self.schedule.arena_bytes = self.arena.end as usize;
        self.schedule.peak_bytes += self.arena.end;
        Ok(self.schedule)
    }

    /// Runs a small step now, if the sizes decide its result, as with positions and masks.
    fn fold(&mut self, step: &Step, inputs: &[ValueId], output: ValueId) -> Result<bool> {
        let is_computed_later = |&id: &ValueId| self.values[id].location.is_some();
        if !matches!(self.plan.origins.get(output), Some(Origin::Foldable))
            || step.size() > MAX_FOLDED_LEN
            || inputs.iter().any(is_computed_later)
        {
            return Ok(false);
        }
        let locations = inputs.iter().map(|&id| self.locate(id, Device::Cpu));
        let (locations, no_slots) = (locations.collect::<Result<Vec<_>>>()?, Slots::new());
        let stored = locations.iter().filter_map(|location| location.storage(&no_slots));
        let bytes = stored.map(|storage| storage.bytes()).collect::<Result<Vec<_>>>()?;
        let mut storage = Storage::on_cpu(step.size(), step.dtype.size())?;
        cpu::run(step, &bytes, None, storage.bytes_mut()?)?;
        self.values[output].evaluated = Some(Rc::new(storage));
        Ok(true)
    }

    /// A constant is located on the CPU: [`Scheduler::add_next`] finds the forms that tasks read.
    fn locate(&mut self, id: ValueId, device: Device) -> Result<Location> {
        let value = &mut self.values[id];
        let evaluated = match (self.plan.origins.get(id), &mut value.evaluated) {
            (_, Some(evaluated)) => evaluated,
            (Some(Origin::Variable | Origin::Foldable) | None, _) => {
                return value
                    .location
                    .clone()
                    .ok_or_else(|| error!(Internal, "a value is not made"));
            }
            (Some(Origin::Table(table)), _) => return Ok(Location::Table(table.clone())),
            (Some(Origin::Constant(resident)), _) => return resident.on_cpu(),
            (Some(Origin::Sized(dtype, source)), none) => {
                let bytes = source.evaluated(*dtype, &|size| self.sizes.value(size));
                let storage = Storage::from_bytes(&bytes.unwrap_or(Ok(Vec::new()))?, Device::Cpu)?;
                none.insert(Rc::new(storage))
            }
        };
        let uploaded = match (device, &value.uploaded, evaluated.bytes()?) {
            (Device::Cpu, ..) => return Ok(Location::Constant(evaluated.clone())),
            (_, Some(uploaded), _) => return Ok(uploaded.clone()),
            (_, _, bytes) if bytes.len() <= MAX_SIZED_BYTES => {
                let latest = self.plan.uploads.borrow_mut().entry(id).or_default().clone();
                Location::Sized(Rc::new(Buffer::copy_of(bytes)?), latest)
            }
            (_, _, bytes) => Location::Constant(Rc::new(webgpu::upload(bytes)?)),
        };
        Ok(value.uploaded.insert(uploaded).clone())
    }

    fn allocate(&mut self, id: ValueId, bytes: u64) -> Result<Location> {
        let (value, schedule) = (&mut self.values[id], &mut self.schedule);
        let location = if self.target.has_arena && value.last_reader != THE_CALLER {
            let (start, end) = (self.arena.take(bytes), self.arena.end);
            ensure!(end <= MAX_ARENA, TooLarge, "could not allocate {end} working bytes");
            Location::Arena(start as usize..(start + bytes) as usize)
        } else {
            self.slot_bytes += bytes;
            schedule.peak_bytes = schedule.peak_bytes.max(self.slot_bytes);
            schedule.slots += 1;
            let slot = schedule.slots - 1;
            if value.append.is_some() { Location::Cache(slot) } else { Location::Slot(slot) }
        };
        (value.location, value.bytes) = (Some(location.clone()), bytes);
        Ok(location)
    }

    /// Frees those of `ids` that the task being added is the last to read, and gives their slots.
    fn release(&mut self, ids: &[ValueId]) -> SmallVec<[usize; 2]> {
        let mut slots = SmallVec::new();
        for &id in ids {
            let value = &mut self.values[id];
            if value.last_reader != self.done - 1 {
                continue;
            }
            match value.location.take() {
                Some(Location::Arena(range)) => self.arena.give_back(&range),
                Some(Location::Slot(slot)) => {
                    self.slot_bytes -= value.bytes;
                    slots.push(slot);
                }
                _ => {}
            }
        }
        slots
    }
}

/// Refuses a step that devices could not index.
pub(super) fn check_lens(step: &Step) -> Result<()> {
    check_len(step.inputs.iter().map(|view| view.len()).fold(step.size(), usize::max).into())
}

pub(super) fn has_float64(step: &Step) -> bool {
    let computed = step.expr.iter().flat_map(|expr| &expr.nodes).map(|&(_, dtype)| dtype);
    let read = step.inputs.iter().map(|view| view.dtype);
    computed.chain(read).chain([step.dtype]).any(|dtype| dtype == DType::F64)
}
