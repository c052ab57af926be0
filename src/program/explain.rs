//! Builds the report of `session.explain()`.

use super::compile::StagePlan;
use super::monitor::{Monitor, finish_now};
use super::stages::StagedGraph;
use super::{Graph, Session};
use crate::error::Result;
use crate::runtime::Task;
use crate::shape::{Dim, Spec};
use serde::Serialize;
use std::collections::BTreeMap;

/// Sizes to try for open dimensions, so that a session that has not run has a plan to show.
const TRIAL_SIZES: [i64; 5] = [1, 8, 32, 96, 224];

#[derive(Serialize)]
pub struct KernelReport {
    pub kernel: &'static str,
    pub nodes: Vec<String>,
    pub device: &'static str,
    pub dtype: &'static str,
    pub shape: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub milliseconds: Option<f64>,
}

#[derive(Serialize)]
struct Split {
    /// The number of kernels before it.
    at: usize,
    reason: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    device: &'static str,
    kernels: Vec<KernelReport>,
    splits: Vec<Split>,
    peak_bytes: f64,
    weight_bytes: f64,
    compilations: usize,
}

impl KernelReport {
    pub fn new(graph: &Graph, plan: &StagePlan, task: &Task) -> Self {
        let (step, nodes) = (&task.ready.step, &plan.nodes[task.position]);
        Self {
            kernel: if task.append.is_some() { "append" } else { step.kernel.name() },
            nodes: nodes.iter().map(|&position| graph.nodes[position].title(position)).collect(),
            device: task.device.name(),
            dtype: step.dtype.name(),
            shape: step.shape.to_vec(),
            milliseconds: None,
        }
    }
}

impl Session {
    /// The inputs' specs, with `size` for each open dimension. Returns `None` if one is open and
    /// `size` is `None`.
    pub fn trial_specs(&self, size: Option<i64>) -> Option<Vec<Spec>> {
        let specs = self.graph.inputs.iter().map(|port| {
            let mut spec = self.graph.values[port.value].spec()?;
            for dim in &mut spec.shape {
                *dim = Dim::new(dim.known().or(size)?);
            }
            Some(spec)
        });
        specs.collect()
    }

    /// Describes the schedule that each stage last used, after making one for `inputs` if given.
    pub fn explain(&self, inputs: Option<&[Spec]>) -> Result<Explanation> {
        let prepare = |specs: &[Spec]| {
            finish_now(self.schedule_first_stage(specs, &Monitor::default())).map(drop)
        };
        let first = self.staged.stages.first();
        if let Some(inputs) = inputs {
            prepare(inputs)?;
        } else if first.is_some_and(|stage| stage.cache.borrow().latest().is_none()) {
            let mut trials = TRIAL_SIZES.iter().filter_map(|&size| self.trial_specs(Some(size)));
            trials.any(|specs| prepare(&specs).is_ok());
        }
        let mut report =
            Explanation { device: self.target.device.name(), ..Explanation::default() };
        report.compilations = self.compilations.get();
        // Each allocation counts once, whatever holds it.
        let mut allocations = BTreeMap::new();
        let mut count = |address, bytes| _ = allocations.insert(address, bytes);
        self.graph.each_weight(&mut |weight| weight.each_allocation(&mut count));
        report.add(&self.graph, &self.staged, &mut count);
        report.weight_bytes = allocations.values().map(|&bytes| bytes as f64).sum();
        Ok(report)
    }
}

impl Explanation {
    /// `count` is given the address and the size of each constant that a plan holds.
    fn add(&mut self, graph: &Graph, staged: &StagedGraph, count: &mut dyn FnMut(usize, usize)) {
        for (index, stage) in staged.stages.iter().enumerate() {
            let (position, node) = (stage.nodes[0], &graph.nodes[stage.nodes[0]]);
            let why = if !stage.bodies.is_empty() {
                "chooses what runs by the data before it"
            } else if !stage.is_planned {
                "passes whole tensors on"
            } else if index > 0 && staged.stages[index - 1].is_planned {
                "takes a size or a setting from the data before it"
            } else {
                ""
            };
            if !why.is_empty() {
                let reason = format!("{} {why}", node.title(position));
                self.splits.push(Split { at: self.kernels.len(), reason });
            }
            if let Some(latest) = stage.cache.borrow().latest() {
                let (plan, schedule) = (&latest.plan, &latest.schedule);
                self.kernels
                    .extend(schedule.tasks.iter().map(|t| KernelReport::new(graph, plan, t)));
                self.peak_bytes = self.peak_bytes.max(schedule.peak_bytes as f64);
                let inputs = schedule.tasks.iter().flat_map(|task| &task.inputs);
                inputs.for_each(|location| location.visit_constant(count));
            }
            stage.cache.borrow().residents().for_each(|resident| resident.each_allocation(count));
            node.bodies.iter().zip(&stage.bodies).for_each(|(g, body)| self.add(g, body, count));
        }
    }
}
