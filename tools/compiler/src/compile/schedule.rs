//! Lowers each unit in turn, works out how long each buffer lives, and has them placed.

use super::call::{At, Call};
use super::fuse::Unit;
use super::lower::{Lowered, Reuse, Site, duplicate, lower};
use super::plan::{Buffer, plan};
use super::{Backend, Goal, Port, Program, StepSummary};
use crate::graph::{Graph, TensorId};
use crate::pack::Budget;
use crate::{Error, Model, Refusal, Result};

/// A step whose tensors are buffers that have no place yet.
struct Step<'a> {
    unit: &'a Unit,
    calls: Vec<Call>,
    kernel: Option<&'static str>,
    inputs: Vec<Option<usize>>,
    output: usize,
    scratch: Option<usize>,
}

/// Inputs are written at time 0, and step `i` runs at time `i + 1`.
struct Schedule<'a> {
    graph: &'a Graph,
    buffers: Vec<Buffer>,
    /// For each tensor, the reads of it by nodes and by the caller.
    reads: Vec<usize>,
    /// For each tensor, the buffer that holds it.
    homes: Vec<Option<usize>>,
    /// For each buffer, the reads still to come.
    pending: Vec<usize>,
    steps: Vec<Step<'a>>,
    /// Each tensor, after the number of steps that gives it.
    written: Vec<(usize, TensorId)>,
}

/// Compiles `units`, which stand for the nodes of `model` and whose tensors are in `graph`.
pub(super) fn schedule(
    model: &Model,
    graph: &Graph,
    units: &[Unit],
    backend: Backend,
    goal: Goal,
) -> Result<Program> {
    let cost = model.graph.cost();
    let tensors = graph.inputs.iter().chain(units.iter().map(|unit| &unit.node.output));
    let largest = tensors.map(|&id| graph[id].bytes()).max().unwrap_or(0);
    let budget = Budget::new(goal, cost.macs, cost.parameters, largest);
    let mut reads = vec![0; graph.tensors.len()];
    let read = units.iter().flat_map(|unit| &unit.node.inputs);
    read.chain(&graph.outputs).for_each(|id| reads[id.0] += 1);
    let mut schedule = Schedule {
        graph,
        buffers: Vec::new(),
        homes: vec![None; reads.len()],
        reads,
        pending: Vec::new(),
        steps: Vec::new(),
        written: Vec::new(),
    };
    for &input in &graph.inputs {
        let buffer = schedule.allocate(graph[input].bytes(), 0, Vec::new());
        schedule.settle(input, buffer);
    }
    let mut refusals = Vec::new();
    for unit in units {
        let lowered =
            lower(&Site::new(graph, unit, backend, goal, &budget)).unwrap_or_else(|reason| {
                let (node, operator) = (unit.node.name.clone(), unit.node.op.name().to_owned());
                refusals.push(Refusal { node, operator, reason });
                Lowered::new(Vec::new(), Reuse::Never)
            });
        schedule.add(unit, lowered);
    }
    if !refusals.is_empty() {
        return Err(Error::Unsupported(refusals));
    }
    Ok(schedule.finish(model, backend))
}

impl<'a> Schedule<'a> {
    fn allocate(&mut self, bytes: usize, time: usize, leads: Vec<(usize, usize)>) -> usize {
        self.buffers.push(Buffer { size: bytes.div_ceil(4), birth: time, death: time, leads });
        self.pending.push(0);
        self.buffers.len() - 1
    }

    fn settle(&mut self, tensor: TensorId, buffer: usize) {
        self.homes[tensor.0] = Some(buffer);
        self.pending[buffer] += self.reads[tensor.0];
        self.written.push((self.steps.len(), tensor));
    }

    fn add(&mut self, unit: &'a Unit, lowered: Lowered) {
        let Lowered { mut calls, reuse, scratch_bytes, kernel } = lowered;
        let (node, time) = (&unit.node, self.steps.len() + 1);
        let inputs: Vec<Option<usize>> = node.inputs.iter().map(|id| self.homes[id.0]).collect();
        for &buffer in inputs.iter().flatten() {
            self.pending[buffer] -= 1;
            self.buffers[buffer].death = time;
        }
        let spent = |input: usize| inputs[input].filter(|&buffer| self.pending[buffer] == 0);
        let bytes = self.graph[node.output].bytes();
        let output = match (reuse, inputs[0]) {
            (Reuse::Unchanged, Some(buffer)) => return self.settle(node.output, buffer),
            (Reuse::InPlace, Some(buffer)) if spent(0).is_some() => buffer,
            (Reuse::Unchanged | Reuse::InPlace, _) => {
                calls.insert(0, duplicate(&self.graph[node.inputs[0]]));
                self.allocate(bytes, time, Vec::new())
            }
            (Reuse::Below { inputs, lead }, _) => {
                let leads = inputs.into_iter().filter_map(spent).map(|b| (b, lead.div_ceil(4)));
                self.allocate(bytes, time, leads.collect())
            }
            (Reuse::Never, _) => self.allocate(bytes, time, Vec::new()),
        };
        let scratch = (scratch_bytes > 0).then(|| self.allocate(scratch_bytes, time, Vec::new()));
        self.steps.push(Step { unit, calls, kernel, inputs, output, scratch });
        self.settle(node.output, output);
    }

    fn finish(self, model: &Model, backend: Backend) -> Program {
        let Self { graph, mut buffers, homes, steps, written, .. } = self;
        let home = |id: TensorId| homes[id.0].expect("a valid graph writes what it reads");
        graph.outputs.iter().for_each(|&id| buffers[home(id)].death = steps.len() + 1);
        let (words, offsets) = plan(&buffers);
        let offset = |buffer: usize| 4 * offsets[buffer];
        let range = |id: TensorId| offset(home(id))..offset(home(id)) + graph[id].bytes();
        let port = |&id: &TensorId| Port {
            name: graph[id].name.clone(),
            shape: graph[id].shape.clone(),
            element: graph[id].element,
            offset: range(id).start,
        };
        let live = live_words(&buffers, &offsets);
        let summary = |(index, step): (usize, &Step)| {
            let Unit { node, origins, .. } = step.unit;
            let nodes = origins.iter().map(|&origin| &model.graph.nodes[origin]);
            StepSummary {
                kind: nodes.map(|node| node.op.name()).collect::<Vec<_>>().join(" + "),
                name: node.name.clone(),
                kernel: step.kernel,
                nodes: origins.clone(),
                shape: graph[node.output].shape.clone(),
                macs: graph.node_cost(node).macs,
                constant_bytes: step.calls.iter().map(|call| 4 * call.data.len()).sum(),
                scratch_bytes: step.scratch.map_or(0, |buffer| 4 * buffers[buffer].size),
                live_bytes: 4 * live[index + 1],
                output: range(node.output),
            }
        };
        let place = |step: Step| {
            let inputs = step.inputs.iter().map(|buffer| buffer.map_or(0, offset)).collect();
            let (output, scratch) = (offset(step.output), step.scratch.map_or(0, offset));
            (At { inputs, output, scratch }, step.calls)
        };
        Program {
            about: model.about.clone(),
            backend,
            arena_bytes: 4 * words,
            inputs: graph.inputs.iter().map(port).collect(),
            outputs: graph.outputs.iter().map(port).collect(),
            summaries: steps.iter().enumerate().map(summary).collect(),
            steps: steps.into_iter().map(place).collect(),
            written: written.into_iter().map(|(steps, id)| (steps, id, range(id))).collect(),
        }
    }
}

/// The words in use at each time.
fn live_words(buffers: &[Buffer], offsets: &[usize]) -> Vec<usize> {
    let times = buffers.iter().map(|buffer| buffer.death + 2).max().unwrap_or(0);
    let (mut born, mut gone) = (vec![0; times], vec![0; times]);
    for (buffer, &start) in buffers.iter().zip(offsets) {
        let overlap = |&(input, _): &(usize, usize)| {
            let end = (start + buffer.size).min(offsets[input] + buffers[input].size);
            end.saturating_sub(start.max(offsets[input]))
        };
        let shared = buffer.leads.iter().map(overlap).sum::<usize>().min(buffer.size);
        born[buffer.birth] += buffer.size - shared;
        born[buffer.birth + 1] += shared;
        gone[buffer.death + 1] += buffer.size;
    }
    let running = |live: &mut usize, (born, gone): (usize, usize)| {
        *live = *live + born - gone;
        Some(*live)
    };
    born.into_iter().zip(gone).scan(0, running).collect()
}
