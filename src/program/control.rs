//! Runs the stages that have no plan: above all branches and loops, whose bodies have stages and
//! caches of their own.

use super::lower::lower;
use super::monitor::{Monitor, Phase};
use super::planner::element;
use super::sequence::Sequence;
use super::signature::{Elements, InputPattern};
use super::stages::{Stage, StageInput, StageRef, StagedGraph};
use super::steady::SteadyLoop;
use super::values::{Datum, Values};
use super::{Graph, Id, Node, Operation, Session, Value};
use crate::dtype::DType;
use crate::ensure;
use crate::error::{Code, Result};
use crate::runtime::{Device, Tensor};
use crate::scalar::Scalar;
use crate::shape::{self, Dim, Spec};
use std::collections::BTreeMap;
use std::rc::Rc;

/// This limit keeps a model from running for ever.
const MAX_ITERATIONS: i64 = 1 << 20;

fn check_iterations(fits: bool) -> Result<()> {
    ensure!(fits, LimitExceeded, "a loop may run at most {MAX_ITERATIONS} iterations");
    Ok(())
}

/// How many of a loop's values its body replaces.
pub fn carried(node: &Node) -> Option<usize> {
    usize::try_from(node.attribute("carried").dim()?.known()?).ok()
}

/// The one integer of a tensor.
pub async fn single(datum: Datum, name: &str) -> Result<i64> {
    let tensor = datum.into_tensor()?;
    let (spec, count) = (&tensor.spec, shape::product(&tensor.spec.shape));
    ensure!(count == Dim::ONE, ShapeMismatch, "{name} is {spec}, but must be one element");
    let storage = tensor.storage.moved_to(Device::Cpu).await?;
    Ok(element(&storage, spec.dtype, 0).bits(DType::I64) as i64)
}

/// One element for an input of a body: a scalar, unless the body declares an axis.
fn body_input(body: &Graph, position: usize, value: i64) -> Result<Datum> {
    let Value { dtype, shape, .. } = &body.values[body.inputs[position].value];
    let shape: &[Dim] = if shape.as_ref().is_none_or(|s| s.is_empty()) { &[] } else { &[Dim::ONE] };
    Tensor::from_scalars(Spec::new(*dtype, shape), &mut || Ok(Scalar::Int(value.into())))
        .map(Datum::Tensor)
}

/// Changes a [`body_input`] to `value`, in place unless an earlier iteration's results hold it.
fn advance(counter: &mut Datum, body: &Graph, value: i64) -> Result<()> {
    if let Datum::Tensor(Tensor { spec, storage }) = counter
        && spec.dtype == DType::I64
        && let Some(storage) = Rc::get_mut(storage)
    {
        storage.bytes_mut()?.copy_from_slice(&value.to_le_bytes());
    } else {
        *counter = body_input(body, 0, value)?;
    }
    Ok(())
}

/// Whether a loop's next condition depends on anything but the previous one.
pub fn condition_varies(body: &Graph) -> bool {
    let mut varies = vec![false; body.values.len()];
    body.inputs.iter().enumerate().for_each(|(position, port)| varies[port.value] = position != 1);
    for node in &body.nodes {
        let reads_varying =
            super::random::is_random(node) || node.read_values().any(|id| varies[id]);
        node.made_values().for_each(|id| varies[id] = reads_varying);
    }
    varies[body.outputs[0].value]
}

/// A value's declared spec, with 0 for each size that is left open.
fn declared_spec(value: &Value) -> Spec {
    let known = |dim: &Dim| Dim::new(dim.known().unwrap_or(0));
    Spec { dtype: value.dtype, shape: value.shape.iter().flatten().map(known).collect() }
}

/// Whether an error concerns the whole run, and not the nodes that met it.
fn is_fatal(code: Code) -> bool {
    matches!(code, Code::OutOfMemory | Code::DeviceLost | Code::Aborted | Code::Internal)
}

impl Session {
    pub(super) async fn run_unplanned(
        &self,
        stage: &Stage,
        values: &mut Values<'_>,
        monitor: &Monitor,
    ) -> Result<()> {
        let (position, node) = (stage.nodes[0], &values.graph.nodes[stage.nodes[0]]);
        let mut inputs = Vec::new();
        for input in &node.inputs {
            inputs.push(input.map(|id| values.get(id)).transpose()?);
        }
        // The node is now the only holder of a sequence that it is the last to read, and so can
        // change that in place.
        values.free(&stage.frees);
        let outputs = match node.operation {
            Operation::Unplanned(unplanned) => {
                let result = node.made_values().next().map(|id| values.graph.values[id].dtype);
                monitor.checkpoint().await?;
                let outcome = unplanned.run(node, inputs, result.unwrap_or(DType::Bool)).await;
                outcome.map(|datum| vec![datum])
            }
            Operation::If => self.run_branch(node, stage, inputs, monitor).await,
            _ => self.run_loop(node, &node.bodies[0], &stage.bodies[0], inputs, monitor).await,
        };
        let outputs = outputs.map_err(|error| error.within(&node.title(position)))?;
        for (id, output) in node.outputs.iter().zip(outputs) {
            if let Some(id) = *id {
                values.set(id, output);
            }
        }
        Ok(())
    }

    async fn run_branch(
        &self,
        node: &Node,
        stage: &Stage,
        inputs: Vec<Option<Datum>>,
        monitor: &Monitor,
    ) -> Result<Vec<Datum>> {
        let mut inputs: Vec<_> = inputs.into_iter().flatten().collect();
        let body = usize::from(single(inputs.remove(0), "the condition").await? == 0);
        self.run_graph(&node.bodies[body], &stage.bodies[body], inputs, monitor).await
    }

    async fn run_loop(
        &self,
        node: &Node,
        body: &Graph,
        staged: &StagedGraph,
        mut inputs: Vec<Option<Datum>>,
        monitor: &Monitor,
    ) -> Result<Vec<Datum>> {
        let mut state: Vec<_> = inputs.drain(2..).flatten().collect();
        let count = match inputs[0].take() {
            Some(count) => single(count, "the number of iterations").await?,
            None => i64::MAX,
        };
        let starts = match inputs[1].take() {
            Some(condition) => single(condition, "the condition").await?,
            None => 1,
        };
        let (mut counter, mut condition) = (Datum::Nothing, body_input(body, 1, starts)?);
        let carried = carried(node).unwrap_or(0);
        let mut collected = Vec::new();
        collected.resize_with(body.outputs.len() - 1 - carried, Sequence::default);
        for iteration in 0..count {
            if single(condition.clone(), "the condition").await? == 0 {
                break;
            }
            // A condition that held once and cannot change will hold for ever.
            let is_endless = iteration == 1 && count > MAX_ITERATIONS && !condition_varies(body);
            let fits = iteration < MAX_ITERATIONS && !is_endless;
            check_iterations(fits)?;
            monitor
                .tick(Phase::Run, iteration as usize, count.min(MAX_ITERATIONS) as usize)
                .await?;
            advance(&mut counter, body, iteration)?;
            let head = [counter.clone(), condition];
            if iteration == 1 && self.target.device == Device::Cpu && monitor.is_idle() {
                let ports = head.iter().chain(&state).cloned().collect();
                if let Some(rest) = SteadyLoop::new(body, staged, ports, &collected) {
                    drop((state, collected));
                    let (most, workspace) =
                        (count.min(MAX_ITERATIONS), &mut self.workspace.borrow_mut());
                    let (results, holds) = rest.finish(most as usize, workspace)?;
                    return check_iterations(!holds || count == most).map(|()| results);
                }
            }
            let (replaced, kept) = state.split_at_mut(carried);
            let inputs = head.into_iter().chain(replaced.iter_mut().map(std::mem::take));
            let inputs = inputs.chain(kept.iter().cloned()).collect();
            let mut outputs = self.run_graph(body, staged, inputs, monitor).await?.into_iter();
            condition = outputs.next().unwrap_or_default();
            replaced.iter_mut().zip(&mut outputs).for_each(|(old, new)| *old = new);
            for (items, item) in collected.iter_mut().zip(outputs) {
                items.push(item.into_tensor()?)?;
            }
        }
        let mut planned = BTreeMap::new();
        if collected.first().is_some_and(|items| items.len() == 0) {
            let head = [body_input(body, 0, 0)?, body_input(body, 1, 1)?];
            let inputs = head.into_iter().chain(state.iter().cloned()).collect();
            planned = Box::pin(self.planned_specs(body, staged, inputs, monitor)).await?;
        }
        state.truncate(carried);
        for (items, port) in collected.iter().zip(&body.outputs[1 + carried..]) {
            let spec = (items.len() > 0).then(|| items.get(0).spec);
            let spec = spec.or_else(|| planned.get(&port.value).cloned());
            let spec = spec.unwrap_or_else(|| declared_spec(&body.values[port.value]));
            state.push(Datum::Tensor(items.joined(&spec, 0, true).await?));
        }
        Ok(state)
    }

    /// The specs that a body's values would have for these inputs, as far as planning alone can
    /// tell. A loop that never runs takes the shapes of its empty results from them.
    async fn planned_specs(
        &self,
        body: &Graph,
        staged: &StagedGraph,
        inputs: Vec<Datum>,
        monitor: &Monitor,
    ) -> Result<BTreeMap<Id, Spec>> {
        let (mut given, mut specs) = (BTreeMap::new(), BTreeMap::new());
        for (port, input) in body.inputs.iter().zip(inputs) {
            if let Datum::Tensor(tensor) = input {
                specs.insert(port.value, tensor.spec.clone());
                given.insert(port.value, tensor);
            }
        }
        'stages: for stage in staged.stages.iter().filter(|stage| stage.is_planned) {
            let mut patterns = Vec::new();
            for &StageInput { id, is_read_on_host } in &stage.inputs {
                let Some(spec) = specs.get(&id) else { continue 'stages };
                let elements = match given.get(&id) {
                    _ if !is_read_on_host => Elements::Any,
                    Some(input) => Elements::Exactly(input.storage.moved_to(Device::Cpu).await?),
                    None => continue 'stages,
                };
                patterns.push(InputPattern { spec: spec.clone(), elements });
            }
            match lower(StageRef { graph: body, stage }, &patterns, monitor).await {
                Ok(lowered) => {
                    let made = lowered.outputs.into_iter().map(|(spec, _)| spec);
                    specs.extend(stage.outputs.iter().copied().zip(made));
                }
                Err(error) if is_fatal(error.code()) => return Err(error),
                // A body may be invalid for inputs with which it never runs, such as an empty list.
                Err(_) => {}
            }
        }
        Ok(specs)
    }
}
