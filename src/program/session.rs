//! A program on one device, and how a run goes through its stages.

use super::compile::StageSchedule;
use super::monitor::Monitor;
use super::random::Draws;
use super::signature::GivenInput;
use super::stages::{StageInput, StageRef, StagedGraph, live_nodes};
use super::values::{Datum, Values};
use super::workspace::{Workspace, writable};
use super::{CpuClaim, Graph, Operation};
use crate::dtype::DType;
use crate::ensure;
use crate::error::Result;
use crate::runtime::{Device, Storage, Target, Tensor, Tensors};
use crate::shape::Spec;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub struct Session {
    pub graph: Rc<Graph>,
    pub(super) target: Target,
    pub(super) staged: StagedGraph,
    pub(super) workspace: RefCell<Workspace>,
    /// The kernels of all the cached plans and schedules.
    pub(super) cached_kernels: Cell<usize>,
    /// How many plans have been compiled.
    pub(super) compilations: Cell<usize>,
    draws: Draws,
    /// This keeps the weights on the CPU if any kernel may run there.
    _claim: Option<CpuClaim>,
}

/// Describes each node that WebGPU cannot run.
pub fn gpu_refusals(graph: &Graph) -> Vec<String> {
    let mut refusals = Vec::new();
    graph.each_graph(&mut |graph| {
        for position in live_nodes(graph) {
            let node = &graph.nodes[position];
            let mut values = node.read_values().chain(node.made_values());
            if values.any(|id| graph.values[id].dtype == DType::F64) {
                refusals.push(format!("{}: WebGPU has no float64", node.title(position)));
            } else if matches!(node.operation, Operation::Operator(own) if own.is_cpu_only) {
                refusals.push(format!("{}: it runs on the CPU only", node.title(position)));
            }
        }
    });
    refusals
}

impl Session {
    pub fn new(graph: Rc<Graph>, device: Device, fallback: bool) -> Result<Self> {
        if device == Device::WebGpu {
            let refusals = if fallback { Vec::new() } else { gpu_refusals(&graph) };
            ensure!(
                refusals.is_empty(),
                Unsupported,
                "use the CPU, or `fallback: true`, for these nodes:\n  {}",
                refusals.join("\n  ")
            );
        }
        Ok(Self::unchecked(graph, Target { device, fallback, has_arena: device == Device::Cpu }))
    }

    /// A session like this one, of a graph that has the same nodes or fewer.
    pub fn of(&self, graph: Graph) -> Self {
        Self { draws: self.draws.clone(), ..Self::unchecked(Rc::new(graph), self.target) }
    }

    fn unchecked(graph: Rc<Graph>, target: Target) -> Self {
        let (workspace, cached_kernels, compilations, draws) = Default::default();
        let staged = StagedGraph::new(&graph);
        let uses_cpu = target.device == Device::Cpu || target.fallback;
        let _claim = uses_cpu.then(|| CpuClaim::new(graph.clone()));
        Self { graph, target, staged, workspace, cached_kernels, compilations, draws, _claim }
    }

    /// Readies the first stage, if its schedule follows from the inputs' specs alone.
    pub async fn prepare(&self, inputs: &[Spec], monitor: &Monitor) -> Result<()> {
        match self.schedule_first_stage(inputs, monitor).await? {
            Some(schedule) => schedule.shaders.finish().await,
            None => Ok(()),
        }
    }

    pub(super) async fn schedule_first_stage(
        &self,
        inputs: &[Spec],
        monitor: &Monitor,
    ) -> Result<Option<Rc<StageSchedule>>> {
        let (graph, staged) = (&*self.graph, &self.staged);
        let Some(stage) = staged.stages.first() else { return Ok(None) };
        let given = |input: &StageInput| {
            let position = graph.inputs.iter().position(|port| port.value == input.id)?;
            let spec = inputs[position].clone();
            (!input.is_read_on_host).then_some(GivenInput { spec, elements: None })
        };
        match stage.inputs.iter().map(given).collect() {
            Some(given) if stage.is_planned => {
                self.schedule(StageRef { graph, stage }, given, monitor).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// `inputs` have the specs that [`super::input_specs`] gave. Results may be on either device.
    pub async fn run(&self, inputs: Tensors, monitor: &Monitor) -> Result<Tensors> {
        let inputs = inputs.into_iter().map(Datum::Tensor).collect();
        let results = self.run_graph(&self.graph, &self.staged, inputs, monitor).await;
        self.workspace.borrow_mut().end_run();
        results?.into_iter().map(Datum::into_tensor).collect()
    }

    pub(super) async fn run_graph(
        &self,
        graph: &Graph,
        staged: &StagedGraph,
        inputs: Vec<Datum>,
        monitor: &Monitor,
    ) -> Result<Vec<Datum>> {
        let mut values = Values::new(graph, inputs);
        for stage in &staged.stages {
            if stage.is_planned {
                self.run_stage(StageRef { graph, stage }, &mut values, monitor).await?;
            } else {
                Box::pin(self.run_unplanned(stage, &mut values, monitor)).await?;
            }
        }
        graph.outputs.iter().map(|port| values.get(port.value)).collect()
    }

    async fn run_stage(
        &self,
        at: StageRef<'_>,
        values: &mut Values<'_>,
        monitor: &Monitor,
    ) -> Result<()> {
        let mut inputs = Tensors::new();
        for input in &at.stage.inputs {
            let mut tensor = values.get(input.id)?.into_tensor()?;
            if input.is_read_on_host {
                tensor.storage = tensor.storage.moved_to(Device::Cpu).await?;
            }
            inputs.push(tensor);
        }
        let cached = at.stage.cache.borrow_mut().find_schedule(&inputs);
        let schedule = match cached {
            Some(schedule) => schedule,
            None => {
                let given = at.stage.inputs.iter().zip(&inputs);
                let given =
                    given.map(|(input, tensor)| GivenInput::new(tensor, input.is_read_on_host));
                self.schedule(at, given.collect(), monitor).await?
            }
        };
        if at.stage.is_random {
            inputs.push(self.draws.next_state()?);
        }
        let outputs = self.execute(at.graph, &schedule, inputs, monitor).await?;
        for (&id, output) in at.stage.outputs.iter().zip(outputs) {
            values.set(id, Datum::Tensor(output));
        }
        values.free(&at.stage.frees);
        Ok(())
    }

    /// CPU storage that `fill` writes, reusing that of an earlier run where nothing holds it.
    pub fn filled(
        &self,
        count: usize,
        size: usize,
        fill: &mut dyn FnMut(&mut [u8]) -> Result<()>,
    ) -> Result<Rc<Storage>> {
        let mut storage = self.workspace.borrow_mut().take(count, size)?;
        fill(writable(&mut storage)?)?;
        self.workspace.borrow_mut().recycle(&storage);
        Ok(storage)
    }

    /// Makes a result the caller's own, on the session's device.
    pub fn hand_over(&self, result: &Tensor) -> Result<Tensor> {
        self.workspace.borrow_mut().forget(&result.storage);
        result.sent_to(self.device_for(result.spec.dtype))
    }

    pub fn device_for(&self, dtype: DType) -> Device {
        if dtype == DType::F64 { Device::Cpu } else { self.target.device }
    }
}
