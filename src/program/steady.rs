//! Finishes a loop whose iterations all have the same shapes. One schedule then serves them all, so
//! only storage need pass from one to the next, and the stacked results are written as they come.

use super::compile::StageSchedule;
use super::control::condition_varies;
use super::sequence::Sequence;
use super::stages::StagedGraph;
use super::values::Datum;
use super::workspace::{Workspace, writable};
use super::{Graph, Id, Port};
use crate::cpu::Piece;
use crate::dtype::DType;
use crate::error::Result;
use crate::heap;
use crate::kernel::Kernel;
use crate::runtime::{Device, Location, Schedule, Slots, Storage, Task, Tensor, check_new};
use std::rc::Rc;

/// The positions of the counter and the condition among a body's inputs. What it carries follows.
const COUNTER: usize = 0;
const CONDITION: usize = 1;

pub struct SteadyLoop<'a> {
    body: &'a Graph,
    schedule: Rc<StageSchedule>,
    /// The body's inputs.
    ports: Vec<Tensor>,
    /// The port that each input of the schedule is.
    inputs: Vec<usize>,
    /// Where each output of the body is. The ports have slots after the schedule's own.
    outputs: Vec<Location>,
    /// The first row of each stacked result.
    stacks: Vec<Tensor>,
}

impl<'a> SteadyLoop<'a> {
    /// The rest of a loop that has run once on the CPU, if it is of this kind. `ports` are the inputs of
    /// its second iteration.
    pub fn new(
        body: &'a Graph,
        staged: &StagedGraph,
        ports: Vec<Datum>,
        collected: &[Sequence],
    ) -> Option<Self> {
        let [stage] = &staged.stages[..] else { return None };
        let replaced = body.outputs.len() - collected.len();
        let (mut tensors, mut inputs, mut given) = (Vec::new(), Vec::new(), Vec::new());
        for port in ports {
            tensors.push(port.into_tensor().ok()?);
        }
        let port_of = |id: Id| body.inputs.iter().position(|port| port.value == id);
        for input in &stage.inputs {
            let port =
                port_of(input.id).filter(|&port| port > replaced || !input.is_read_on_host)?;
            inputs.push(port);
            given.push(tensors[port].clone());
        }
        let schedule = stage.cache.borrow_mut().find_schedule(&given)?;
        let Schedule { outputs: made, slots, tasks, .. } = &schedule.schedule;
        let (mut outputs, mut stacks) = (Vec::new(), Vec::new());
        for (position, &Port { value, .. }) in body.outputs.iter().enumerate() {
            let (spec, location) = if let Some(port) = port_of(value) {
                (tensors[port].spec.clone(), Location::Slot(slots + port))
            } else if let Some(own) = stage.outputs.iter().position(|&id| id == value) {
                made[own].clone()
            } else {
                let Tensor { spec, storage } =
                    body.values[value].constant.as_ref()?.tensor().ok()?;
                (spec, Location::Constant(storage))
            };
            outputs.push(location);
            stacks.extend(position.checked_sub(replaced).map(|own| collected[own].get(0)));
            let earlier = stacks.last().unwrap_or_else(|| &tensors[CONDITION + position]);
            spec.is_identical(&earlier.spec).then_some(())?;
        }
        let fits = !stage.is_random
            && [COUNTER, CONDITION].map(|port| tensors[port].spec.dtype)
                == [DType::I64, DType::Bool]
            && tensors.iter().all(|port| port.device() == Device::Cpu)
            && tasks.iter().all(|task| task.append.is_none())
            && (collected.is_empty() || !condition_varies(body));
        fits.then_some(Self { body, schedule, ports: tensors, inputs, outputs, stacks })
    }

    /// Goes on until the condition fails, or `count` iterations have run in all. Gives the loop's results,
    /// and whether the condition still holds.
    pub fn finish(self, count: usize, workspace: &mut Workspace) -> Result<(Vec<Datum>, bool)> {
        let Self { body, schedule, mut ports, inputs, outputs, mut stacks } = self;
        let StageSchedule { plan, schedule, .. } = &*schedule;
        let put_row = |stack: &mut Tensor, row: usize, made: &Storage| {
            let row = row_of(stack, row, count)?;
            made.bytes().map(|made| row.copy_from_slice(&made[..row.len()]))
        };
        for stack in &mut stacks {
            stack.spec.shape.insert(0, count.into());
            let room =
                workspace.take(check_new(&stack.spec, Device::Cpu)?, stack.spec.dtype.size())?;
            let first = std::mem::replace(&mut stack.storage, room);
            put_row(stack, 0, &first)?;
        }
        let (replaced, mut holds, mut slots) = (outputs.len() - stacks.len(), true, Slots::new());
        let made_in_stacks: Vec<_> = schedule
            .tasks
            .iter()
            .map(|task| stack_for(task, schedule, &outputs)?.checked_sub(replaced))
            .collect();
        slots.resize(schedule.slots + ports.len(), None);
        for iteration in 1..count {
            let (counter, value) = (&mut ports[COUNTER].storage, (iteration as i64).to_le_bytes());
            match Rc::get_mut(counter) {
                Some(own) => own.bytes_mut()?.copy_from_slice(&value),
                None => *counter = Rc::new(Storage::from_bytes(&value, Device::Cpu)?),
            }
            let (own, held) = slots.split_at_mut(schedule.slots);
            for (slot, &port) in own.iter_mut().zip(&inputs) {
                *slot = Some(ports[port].storage.clone());
            }
            for (slot, port) in held.iter_mut().zip(&ports) {
                *slot = Some(port.storage.clone());
            }
            for (task, stack) in schedule.tasks.iter().zip(&made_in_stacks) {
                let row =
                    stack.map(|own| row_of(&mut stacks[own], iteration, count)).transpose()?;
                let outcome = run_task(task, &mut slots, row, schedule.arena_bytes, workspace);
                outcome.map_err(|error| plan.blame(error, body, task.position))?;
            }
            for (position, location) in outputs.iter().enumerate() {
                if matches!(*location, Location::Slot(slot) if slots[slot].is_none()) {
                    continue;
                }
                let made = location.to_storage(&slots, Device::Cpu)?;
                match position.checked_sub(replaced) {
                    Some(stacked) => put_row(&mut stacks[stacked], iteration, &made)?,
                    None => ports[CONDITION + position].storage = made,
                }
            }
            slots.fill(None);
            holds = ports[CONDITION].storage.bytes()?[0] != 0;
            if !holds {
                break;
            }
        }
        let results = ports[CONDITION + 1..=replaced].iter().chain(&stacks);
        Ok((results.map(|result| Datum::Tensor(result.clone())).collect(), holds))
    }
}

fn row_of(stack: &mut Tensor, row: usize, count: usize) -> Result<&mut [u8]> {
    let bytes = writable(&mut stack.storage)?;
    let len = bytes.len() / count;
    Ok(&mut bytes[row * len..][..len])
}

/// The one output that a task makes, if it can do so in a row of a stack: nothing else reads it, and a
/// map needs no more alignment than its elements have.
fn stack_for(task: &Task, schedule: &Schedule, outputs: &[Location]) -> Option<usize> {
    let is_own = |other: &Location| matches!((other, &task.output), (Location::Slot(a), Location::Slot(b)) if a == b);
    let position = outputs.iter().position(is_own)?;
    let readers = schedule.tasks.iter().flat_map(|task| &task.inputs).chain(outputs);
    let is_map = matches!(task.ready.step.kernel, Kernel::Map);
    (is_map && readers.filter(|own| is_own(own)).count() == 1).then_some(position)
}

fn run_task(
    task: &Task,
    slots: &mut Slots,
    row: Option<&mut [u8]>,
    arena_bytes: usize,
    workspace: &mut Workspace,
) -> Result<()> {
    heap::check_reserve()?;
    if row.is_some() || !matches!(task.output, Location::Slot(_)) {
        task.run_on_cpu(
            slots,
            workspace.arena(arena_bytes)?,
            row.unwrap_or_default(),
            Piece::WHOLE,
        )?;
        task.free_inputs(slots);
        return Ok(());
    }
    let mut output = workspace.take(task.ready.step.size(), task.ready.step.dtype.size())?;
    task.run_on_cpu(slots, workspace.arena(arena_bytes)?, writable(&mut output)?, Piece::WHOLE)?;
    workspace.recycle(&output);
    task.store(slots, output);
    Ok(())
}
