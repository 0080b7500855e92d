//! Turns homes into offsets, and so a schedule into a program.

use super::lifetimes::{Draft, Feeding, Home, Schedule, Spot, resolve};
use super::placement::{Buffer, Overlap, plan};
use crate::Model;
use crate::backend::Backend;
use crate::graph::{Graph, TensorId};
use crate::lower::call::{Call, Place};
use crate::lower::copy::{fill, initialise};
use crate::program::{Location, Port, Program, StepSummary, Stream};

impl Schedule<'_> {
    /// The program for `model`, whose nodes the steps stand for.
    pub fn place(mut self, model: &Model, backend: Backend) -> Program {
        let graph = self.graph;
        for &output in &graph.outputs {
            if let Home::Buffer(buffer) = self.spot(output).0 {
                self.buffers[buffer].death = self.drafts.len() + 1;
            }
        }
        let (words, offsets) = plan(&self.buffers);
        let (slots, start) = lay_out_state(graph);
        let state_bytes = slots[graph.states.len()] + if start.is_empty() { 0 } else { 4 };
        let locate = |(home, offset): Spot| match home {
            Home::Buffer(buffer) => Location::Arena(4 * offsets[buffer] + offset),
            Home::State(state) if self.feeding.is_some() => {
                Location::Arena(4 * words + slots[state] + offset)
            }
            Home::State(state) => Location::State(slots[state] + offset),
            Home::Flash(constant) => Location::Flash(constant),
        };
        let offset = |spot: &Spot| match locate(spot.clone()) {
            Location::Arena(offset) => Some(offset),
            Location::State(_) | Location::Flash(_) => None,
        };
        let port = |&id: &TensorId| {
            let about = (id == graph.inputs[0]).then_some(&model.about);
            Port::new(&graph[id], offset(self.spot(id)).expect("ports are in the arena"), about)
        };
        let located =
            |calls: &[Call<Spot>]| calls.iter().map(|call| call.clone().map(locate)).collect();
        let steps: Vec<Vec<_>> = self.drafts.iter().map(|draft| located(&draft.calls)).collect();

        let live = live_words(&self.buffers, &offsets);
        let summary = |(index, draft): (usize, &Draft)| {
            let (tensor, home) = (&graph[draft.output.0], &draft.output.1);
            let nodes = draft.step.map_or(Vec::new(), |step| step.origins.clone());
            let kinds: Vec<_> =
                nodes.iter().map(|&node| model.graph.nodes[node].op.name()).collect();
            let turns = self.loops.iter().find(|(steps, _)| steps.contains(&index));
            let all_turns = 0..turns.map_or(1, |&(_, turns)| turns);
            let active = draft.step.and_then(|step| step.turns.clone()).unwrap_or(all_turns);
            let turns = active.len();
            StepSummary {
                turns,
                first_turn: active.start,
                kind: match (draft.step, &home.0) {
                    (Some(step), _) if kinds.is_empty() => step.node.op.name().into(),
                    (Some(_), _) => kinds.join(" + "),
                    (None, Home::State(_)) => "store state".into(),
                    (None, _) => "copy".into(),
                },
                name: draft.step.map_or(&tensor.name, |step| &step.node.name).clone(),
                kernel: draft.kernel,
                nodes,
                shape: tensor.shape.clone(),
                macs: draft.step.map_or(0, |step| turns * graph.node_cost(&step.node).macs),
                expected_cycles: draft.cycles,
                constant_bytes: steps[index]
                    .iter()
                    .flat_map(Call::constants)
                    .map(size_of_val)
                    .sum(),
                scratch_bytes: draft.scratch.map_or(0, |buffer| 4 * self.buffers[buffer].size),
                live_bytes: 4 * live.get(index + 1).unwrap_or(&0),
                output: offset(home).map_or(0..0, |start| start..start + tensor.bytes()),
            }
        };
        let written = self
            .written
            .iter()
            .map(|(steps, id, home)| (*steps, *id, locate(home.clone()), graph[*id].bytes()));
        let stream = self.feeding.map(|Feeding { cadence, histories }| Stream {
            cadence,
            model_state: 4 * words + slots[histories],
        });
        let mut inputs: Vec<Port> = graph.inputs.iter().map(port).collect();
        if stream.is_some() {
            inputs[0].keep_one_row(&model.graph[model.graph.inputs[0]], &model.about);
        }
        Program {
            stream,
            layer_rows: Vec::new(),
            slices: None,
            has_reals: self.drafts.iter().filter_map(|draft| draft.step).any(|step| {
                step.node.inputs[..1]
                    .iter()
                    .chain(&step.node.outputs)
                    .any(|&id| graph[id].element.is_real())
            }),
            about: model.about.clone(),
            listening: None,
            backend,
            arena_bytes: 4 * words,
            state_bytes,
            inputs,
            outputs: graph
                .outputs
                .iter()
                .map(|id| Port::new(&graph[*id], port(id).offset, None))
                .collect(),
            start: located(&start),
            summaries: self.drafts.iter().enumerate().map(summary).collect(),
            written: written.collect(),
            loops: self.loops.clone(),
            steps,
        }
    }
}

/// The offset of each state and of their end, and the calls that start them from all zeros.
///
/// A reset only clears the memory, which keeps a static state out of flash. If any state starts
/// from something else, one more word at the end says whether that has been filled in.
fn lay_out_state(graph: &Graph) -> (Vec<usize>, Vec<Call<Spot>>) {
    let (mut slots, mut start) = (vec![0], Vec::new());
    let mut add = |call, slot| start.push(resolve(call, &[], &[(Home::State(slot), 0)], None));
    let mut any = false;
    for (index, state) in graph.states.iter().enumerate() {
        let initial = &graph[state.initial];
        slots.push(slots[index] + initial.bytes().next_multiple_of(4));
        let Some(constant) = &initial.constant else { continue };
        if constant.words().iter().any(|&word| word != 0) {
            any = true;
            add(initialise(initial, constant, Place::Output(0)), index);
        }
    }
    if any {
        add(fill(&[1], 4, Place::Output(0)), graph.states.len());
    }
    (slots, start)
}

/// The words in use at each time.
fn live_words(buffers: &[Buffer], offsets: &[usize]) -> Vec<usize> {
    let times = buffers.iter().map(|buffer| buffer.death + 2).max().unwrap_or(0);
    let (mut born, mut gone) = (vec![0; times], vec![0; times]);
    for (buffer, &start) in buffers.iter().zip(offsets) {
        let overlap = |&Overlap { buffer: input, .. }: &Overlap| {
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
