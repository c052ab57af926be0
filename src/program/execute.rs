//! Runs a stage's schedule, with the pauses and timings that its caller asked for.

use super::compile::StageSchedule;
use super::explain::KernelReport;
use super::monitor::{Monitor, Phase};
use super::workspace::writable;
use super::{Graph, Session};
use crate::cpu::{self, Piece};
use crate::error::Result;
use crate::runtime::{Device, Location, Schedule, Slots, Task, Tensors, webgpu};

impl Session {
    pub(super) async fn execute(
        &self,
        graph: &Graph,
        stage @ StageSchedule { plan, schedule, .. }: &StageSchedule,
        inputs: Tensors,
        monitor: &Monitor,
    ) -> Result<Tensors> {
        let mut slots: Slots = inputs.into_iter().map(|input| Some(input.storage)).collect();
        slots.resize(schedule.slots, None);
        let on_gpu = self.target.device == Device::WebGpu;
        if on_gpu {
            stage.shaders.finish().await?;
        }
        let _one_submit = on_gpu.then(webgpu::Hold::new).transpose()?;
        for (done, task) in schedule.tasks.iter().enumerate() {
            monitor.tick(Phase::Run, done, schedule.tasks.len()).await?;
            let outcome = self.run_task(stage, done, &mut slots, monitor).await;
            let milliseconds = outcome.map_err(|error| plan.blame(error, graph, task.position))?;
            if milliseconds.is_some() {
                let report = KernelReport { milliseconds, ..KernelReport::new(graph, plan, task) };
                monitor.timings.borrow_mut().push(report);
            }
        }
        schedule.results(&slots, Device::Cpu)
    }

    /// Runs one task. Gives the milliseconds that it took, if the monitor has a clock.
    async fn run_task(
        &self,
        StageSchedule { plan, schedule, .. }: &StageSchedule,
        index: usize,
        slots: &mut Slots,
        monitor: &Monitor,
    ) -> Result<Option<f64>> {
        let task = &schedule.tasks[index];
        for location in &task.inputs {
            if let &Location::Slot(slot) = location
                && let Some(storage) = slots[slot].as_mut().filter(|s| s.device() != task.device)
            {
                *storage = storage.moved_to(task.device).await?;
            }
        }
        let last = plan.last_buffers.get(task.position);
        match (task.device, monitor.clock) {
            (Device::Cpu, clock) if task.append.is_some() => {
                let (mut workspace, start) = (self.workspace.borrow_mut(), monitor.now());
                task.append_to_cache(slots, workspace.arena(schedule.arena_bytes)?)?;
                Ok(clock.map(|now| now() - start))
            }
            (Device::Cpu, _) => self.run_task_on_cpu(schedule, index, slots, monitor).await,
            (Device::WebGpu, None) => task.record_on_gpu(slots, last).map(|()| None),
            (Device::WebGpu, Some(_)) => {
                webgpu::time(&mut || task.record_on_gpu(slots, last)).await.map(Some)
            }
        }
    }

    async fn run_task_on_cpu(
        &self,
        schedule: &Schedule,
        index: usize,
        slots: &mut Slots,
        monitor: &Monitor,
    ) -> Result<Option<f64>> {
        let task @ Task { ready, .. } = &schedule.tasks[index];
        let (count, size) = (ready.step.size(), ready.step.dtype.size());
        let has_slot = matches!(task.output, Location::Slot(_));
        let mut output =
            has_slot.then(|| self.workspace.borrow_mut().take(count, size)).transpose()?;
        let mut elapsed = 0.0;
        let mut run = |piece: Piece| {
            let (mut workspace, start) = (self.workspace.borrow_mut(), monitor.now());
            let output = output.as_mut().map_or(Ok(&mut [][..]), writable)?;
            let outcome =
                task.run_on_cpu(slots, workspace.arena(schedule.arena_bytes)?, output, piece);
            elapsed += monitor.now() - start;
            outcome
        };
        if monitor.listener.is_none() {
            run(Piece::WHOLE)?;
        } else {
            // A long kernel runs in pieces, so that the caller can pause or abort it.
            for (done, piece) in cpu::pieces(&ready.step).enumerate() {
                if done > 0 {
                    monitor.tick(Phase::Run, index, schedule.tasks.len()).await?;
                }
                run(piece)?;
            }
        }
        match output {
            Some(output) => {
                self.workspace.borrow_mut().recycle(&output);
                task.store(slots, output);
            }
            None => task.free_inputs(slots),
        }
        Ok(monitor.clock.map(|_| elapsed))
    }
}
