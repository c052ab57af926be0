//! The three stages of a run, and the caches that let it skip the first two.
//!
//! | stage | when | what it does |
//! |---|---|---|
//! | compile | once | Lowers, folds and fuses, with sizes left as expressions. |
//! | reshape | for a new shape | Evaluates the sizes and lays out memory, which gives a schedule. |
//! | run | every call | Kernels only. |

use super::Session;
use super::lower::{LabelledStep, Lowered, lower};
use super::monitor::{Monitor, Phase};
use super::optimize::optimize;
use super::signature::{GivenInput, Signature};
use super::stages::StageRef;
use super::weights::read_back;
use crate::error::{Error, Result};
use crate::runtime::webgpu::{Compiling, LastBuffers};
use crate::runtime::{
    CompiledPlan, Device, Resident, Schedule, Scheduler, Tensor, Weight, past_limit,
};
use crate::shape::{Bindings, Variables};
use std::pin::Pin;
use std::rc::Rc;

/// Of plans, and of schedules, for each stage.
const MAX_KEPT: usize = 16;
/// Of all the stages together, unless the newest schedule alone has more.
const MAX_CACHED_KERNELS: usize = 1 << 18;

/// A stage, compiled for all the inputs that pass its guards.
pub struct StagePlan {
    signature: Signature,
    variables: Variables,
    plan: CompiledPlan,
    /// For each step, the positions of the graph's nodes whose work it does.
    pub nodes: Vec<Vec<usize>>,
    /// For each step, on the GPU.
    pub last_buffers: Vec<LastBuffers>,
}

/// A stage, ready to run on inputs like these.
pub struct StageSchedule {
    inputs: Vec<GivenInput>,
    pub plan: Rc<StagePlan>,
    pub schedule: Schedule,
    /// On the GPU. They need not be awaited, but are then compiled again, one by one.
    pub shaders: Compiling,
}

/// Each list has the most recently used first.
#[derive(Default)]
pub struct StageCache {
    plans: Vec<Rc<StagePlan>>,
    schedules: Vec<Rc<StageSchedule>>,
    /// The constants of the last plan that was evicted, until the next plan has taken them over.
    spared: Vec<Rc<Resident>>,
}

impl StageCache {
    pub fn latest(&self) -> Option<&Rc<StageSchedule>> {
        self.schedules.first()
    }

    /// Drops the plans and schedules, but not the packed and uploaded weights.
    pub fn evict(&mut self) {
        if let Some(latest) = self.plans.first() {
            *self = Self { spared: latest.plan.residents().cloned().collect(), ..Self::default() };
        }
    }

    /// The constants of all its plans.
    pub fn residents(&self) -> impl Iterator<Item = &Rc<Resident>> {
        self.plans.iter().flat_map(|each| each.plan.residents()).chain(&self.spared)
    }

    pub fn find_schedule(&mut self, inputs: &[Tensor]) -> Option<Rc<StageSchedule>> {
        let fits =
            |(own, input): (&GivenInput, &Tensor)| own.is_same(&input.spec, Some(&input.storage));
        let found =
            self.schedules.iter().position(|each| each.inputs.iter().zip(inputs).all(fits))?;
        self.schedules[..=found].rotate_right(1);
        self.latest().cloned()
    }

    fn find_plan(&mut self, inputs: &[GivenInput]) -> Option<(Rc<StagePlan>, Bindings)> {
        let bind = |plan: &StagePlan| plan.signature.bind(inputs, &plan.variables);
        let mut plans = self.plans.iter().enumerate();
        let (found, sizes) = plans.find_map(|(position, plan)| Some((position, bind(plan)?)))?;
        self.plans[..=found].rotate_right(1);
        Some((self.plans[0].clone(), sizes))
    }

    fn keep(&mut self, made: &Rc<StageSchedule>) {
        let is_same = |(a, b): (&GivenInput, &GivenInput)| a.is_same(&b.spec, b.elements.as_ref());
        self.schedules.retain(|other| !other.inputs.iter().zip(&made.inputs).all(is_same));
        self.schedules.truncate(MAX_KEPT - 1);
        self.schedules.insert(0, made.clone());
        self.plans.retain(|other| !Rc::ptr_eq(other, &made.plan));
        self.plans.truncate(MAX_KEPT - 1);
        self.plans.insert(0, made.plan.clone());
        self.spared.clear();
    }

    fn kernel_count(&self) -> usize {
        let planned = self.plans.iter().map(|each| each.plan.kernel_count());
        planned.chain(self.schedules.iter().map(|each| each.schedule.tasks.len())).sum()
    }
}

impl StagePlan {
    /// Puts the first node that a step does the work of in front of an error.
    pub fn blame(&self, error: Error, graph: &super::Graph, step: usize) -> Error {
        match self.nodes[step].first() {
            Some(&position) => error.within(&graph.nodes[position].title(position)),
            None => error,
        }
    }
}

impl Session {
    /// Makes a schedule, and first a plan unless one serves these inputs. It is boxed, so that a run
    /// which finds its schedule does not carry the room to make one.
    pub(super) fn schedule<'a>(
        &'a self,
        at: StageRef<'a>,
        inputs: Vec<GivenInput>,
        monitor: &'a Monitor,
    ) -> Pin<Box<dyn Future<Output = Result<Rc<StageSchedule>>> + 'a>> {
        let made = async move {
            let (plan, schedule, shaders) = loop {
                match self.plan_and_reshape(at, &inputs, monitor).await {
                    Err(_) if read_back(&self.graph, Weight::is_missed_on_cpu).await? => {}
                    outcome => break outcome?,
                }
            };
            let made = Rc::new(StageSchedule { inputs, plan, schedule, shaders });
            self.keep(at, &made);
            Ok(made)
        };
        Box::pin(async { made.await.map_err(|error| past_limit(error, self.target.device)) })
    }

    async fn plan_and_reshape(
        &self,
        at: StageRef<'_>,
        inputs: &[GivenInput],
        monitor: &Monitor,
    ) -> Result<(Rc<StagePlan>, Schedule, Compiling)> {
        let found = at.stage.cache.borrow_mut().find_plan(inputs);
        let (plan, sizes) = match found {
            Some(found) => found,
            None => {
                let plan = Rc::new(Box::pin(self.compile(at, inputs, monitor)).await?);
                (plan.clone(), plan.variables.first_bindings().clone())
            }
        };
        let (schedule, shaders) = self.reshape(at, &plan, &sizes, monitor).await?;
        Ok((plan, schedule, shaders))
    }

    async fn compile(
        &self,
        at: StageRef<'_>,
        inputs: &[GivenInput],
        monitor: &Monitor,
    ) -> Result<StagePlan> {
        let mut variables = Variables::default();
        let last = at.stage.cache.borrow().plans.first().cloned();
        let last = last.as_ref().map(|plan| &plan.signature);
        let signature = Signature::new((at.graph, at.stage), inputs, last, &mut variables);
        let compiled = variables.record(async {
            let mut lowered = lower(at, &signature.inputs, monitor).await?;
            optimize(&mut lowered, self.target.device, monitor).await?;
            let Lowered { mut planner, steps, outputs } = lowered;
            let (mut plan, nodes);
            plan = std::mem::take(&mut planner.plan);
            (plan.steps, nodes) =
                steps.into_iter().map(|LabelledStep { step, nodes }| (step, nodes)).unzip();
            let constant = |value| planner.constant(value).cloned();
            let count = inputs.len() + usize::from(at.stage.is_random);
            Ok::<_, Error>((CompiledPlan::new(plan, count, outputs, &constant)?, nodes))
        });
        let (plan, nodes): (_, Vec<_>) = compiled.await?;
        let on_gpu = nodes.iter().filter(|_| self.target.device == Device::WebGpu);
        let last_buffers = on_gpu.map(|_| LastBuffers::default()).collect();
        self.compilations.set(self.compilations.get() + 1);
        Ok(StagePlan { signature, variables, plan, nodes, last_buffers })
    }

    async fn reshape(
        &self,
        at: StageRef<'_>,
        plan: &StagePlan,
        sizes: &Bindings,
        monitor: &Monitor,
    ) -> Result<(Schedule, Compiling)> {
        let mut scheduler = Scheduler::new(&plan.plan, sizes, self.target);
        let mut shaders = Compiling::default();
        while let Some(step) = scheduler.next_position() {
            let (done, total) = scheduler.progress();
            let tick = async || monitor.tick(Phase::Pack, done, total).await;
            let blame = |error| plan.blame(error, at.graph, step);
            tick().await?;
            if let Some(missing) = scheduler.add_next().map_err(blame)? {
                Box::pin(missing.load(&tick)).await.map_err(blame)?;
            } else if let Some(task) = scheduler.last_task() {
                shaders.start(&task.ready.memo);
            }
        }
        Ok((scheduler.finish()?, shaders))
    }

    fn keep(&self, at: StageRef, made: &Rc<StageSchedule>) {
        if self.cached_kernels.get() + made.schedule.tasks.len() > MAX_CACHED_KERNELS {
            self.staged.clear_caches();
            self.cached_kernels.set(0);
        }
        let mut cache = at.stage.cache.borrow_mut();
        let elsewhere = self.cached_kernels.get() - cache.kernel_count();
        cache.keep(made);
        self.cached_kernels.set(elsewhere + cache.kernel_count());
    }
}
