//! Gives each tensor a home, and works out how long each buffer of the arena lives.
//!
//! A state is read and written where it lies by the steps that can reach it. For the others it is
//! copied to the arena, and its next value is copied back once nothing needs the old one.

use std::collections::HashMap;

use super::placement::Buffer;
use crate::graph::{Graph, TensorId};
use crate::lower::call::{Call, Lowered, Place, Reuse};
use crate::lower::copy::duplicate;
use crate::passes::fuse::Fused;
use crate::tensor::Constant;

/// What holds a tensor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Home {
    /// This buffer of the arena.
    Buffer(usize),
    /// The slot of this state.
    State(usize),
    Flash(Constant),
}

/// A step whose tensors have no places yet.
pub(super) struct Draft<'a> {
    /// `None` if it moves a state.
    pub step: Option<&'a Fused>,
    pub calls: Vec<Call<Home>>,
    pub kernel: Option<&'static str>,
    pub cycles: Option<u64>,
    pub output: (TensorId, Home),
    pub scratch: Option<usize>,
}

/// Inputs are written at time 0, and step `i` runs at time `i + 1`.
pub struct Schedule<'a> {
    pub(super) graph: &'a Graph,
    pub(super) buffers: Vec<Buffer>,
    pub(super) drafts: Vec<Draft<'a>>,
    /// Where each tensor is now.
    pub(super) homes: Vec<Option<Home>>,
    /// Each tensor, after the number of steps that gives it.
    pub(super) written: Vec<(usize, TensorId, Home)>,
    /// For each tensor, the reads still to come: by nodes, by states and by the caller.
    reads: Vec<usize>,
    /// The same for each home in RAM.
    pending: HashMap<Home, usize>,
    /// The states whose next value a tensor is.
    feeds: HashMap<TensorId, Vec<usize>>,
    /// The states whose next value is in the arena, waiting for the old one's last reader.
    waiting: Vec<usize>,
}

impl<'a> Schedule<'a> {
    /// The schedule before any of `steps`, whose tensors are in `graph`.
    pub fn new(graph: &'a Graph, steps: &[Fused]) -> Self {
        let mut reads = graph.readers();
        steps.iter().flat_map(|step| &step.node.inputs).for_each(|id| reads[id.0] += 1);
        let mut feeds: HashMap<_, Vec<_>> = HashMap::new();
        for (index, state) in graph.states.iter().enumerate() {
            feeds.entry(state.after).or_default().push(index);
        }
        let homes = graph.tensors.iter().map(|t| t.constant.clone().map(Home::Flash)).collect();
        let mut schedule = Self {
            graph,
            homes,
            reads,
            feeds,
            buffers: Vec::new(),
            drafts: Vec::new(),
            written: Vec::new(),
            pending: HashMap::new(),
            waiting: Vec::new(),
        };
        let buffers = graph
            .inputs
            .iter()
            .map(|&id| (id, schedule.allocate(graph[id].bytes(), 0, Vec::new())));
        let mut given: Vec<_> = buffers.collect();
        given.extend(
            graph.states.iter().enumerate().map(|(index, s)| (s.before, Home::State(index))),
        );
        schedule.settle(given);
        schedule
    }

    /// Runs a step next.
    pub fn add(&mut self, step: &'a Fused, lowered: Lowered) {
        let Lowered { mut calls, reuse, scratch_bytes, reaches_state, kernel, cycles } = lowered;
        let node = &step.node;
        if !reaches_state {
            node.inputs.iter().for_each(|&id| self.load(id));
        }
        let inputs: Vec<Home> = node.inputs.iter().map(|&id| self.read(id)).collect();
        let time = self.drafts.len() + 1;
        let mut outputs: Vec<Home> = Vec::new();
        for (index, (&id, reuse)) in node.outputs.iter().zip(reuse).enumerate() {
            let is_spent =
                |home: &Home| self.pending.get(home) == Some(&0) && !outputs.contains(home);
            let slot = self.feeds.get(&id).map(|states| Home::State(states[0]));
            let slot = slot.filter(|slot| reaches_state && is_spent(slot));
            let bytes = self.graph[id].bytes();
            outputs.push(match reuse {
                Reuse::Unchanged(input) => inputs[input].clone(),
                Reuse::InPlace(input) => match &inputs[input] {
                    home @ Home::Buffer(_) if is_spent(home) => home.clone(),
                    home if Some(home) == slot.as_ref() => home.clone(),
                    _ => {
                        calls.insert(
                            0,
                            duplicate(&self.graph[id], [Place::Input(input), Place::Output(index)]),
                        );
                        self.allocate(bytes, time, Vec::new())
                    }
                },
                _ if slot.as_ref().is_some_and(|slot| !inputs.contains(slot)) => {
                    slot.expect("it is some")
                }
                Reuse::Below { inputs: overlapped, lead } => {
                    let lead = |input: usize| match inputs[input] {
                        Home::Buffer(buffer) if is_spent(&inputs[input]) => {
                            Some((buffer, lead.div_ceil(4)))
                        }
                        _ => None,
                    };
                    let leads = overlapped.into_iter().filter_map(lead).collect();
                    self.allocate(bytes, time, leads)
                }
                Reuse::Never => self.allocate(bytes, time, Vec::new()),
            });
        }
        if !calls.is_empty() {
            let scratch = (scratch_bytes > 0).then(|| {
                self.allocate(scratch_bytes, time, Vec::new());
                self.buffers.len() - 1
            });
            let calls =
                calls.into_iter().map(|call| resolve(call, &inputs, &outputs, scratch)).collect();
            let output = (node.output(), outputs[0].clone());
            self.drafts.push(Draft { step: Some(step), calls, kernel, cycles, output, scratch });
        }
        self.settle(node.outputs.iter().copied().zip(outputs).collect());
    }

    pub(super) fn home(&self, tensor: TensorId) -> &Home {
        self.homes[tensor.0].as_ref().expect("a valid graph writes what it reads")
    }

    fn allocate(&mut self, bytes: usize, time: usize, leads: Vec<(usize, usize)>) -> Home {
        self.buffers.push(Buffer { size: bytes.div_ceil(4), birth: time, death: time, leads });
        Home::Buffer(self.buffers.len() - 1)
    }

    /// Counts a read by the next step, and gives the tensor's home.
    fn read(&mut self, tensor: TensorId) -> Home {
        let home = self.home(tensor).clone();
        self.reads[tensor.0] -= 1;
        if !matches!(home, Home::Flash(_)) {
            self.pending.entry(home.clone()).and_modify(|reads| *reads -= 1);
        }
        if let Home::Buffer(buffer) = home {
            self.buffers[buffer].death = self.drafts.len() + 1;
        }
        home
    }

    /// Notes where some new tensors are, and stores whatever states can be stored now.
    fn settle(&mut self, tensors: Vec<(TensorId, Home)>) {
        for (tensor, home) in &tensors {
            self.move_home(*tensor, home.clone());
            self.written.push((self.drafts.len(), *tensor, home.clone()));
        }
        for (tensor, home) in tensors {
            for state in self.feeds.remove(&tensor).unwrap_or_default() {
                if home == Home::State(state) {
                    self.reads[tensor.0] -= 1;
                    let now = self.home(tensor).clone();
                    self.pending.entry(now).and_modify(|reads| *reads -= 1);
                } else {
                    // From the arena, so that two states can trade values.
                    self.load(tensor);
                    self.waiting.push(state);
                }
            }
            if self.graph.outputs.contains(&tensor) {
                self.load(tensor);
            }
        }
        let is_free = |state: &mut usize| self.pending[&Home::State(*state)] == 0;
        for state in self.waiting.extract_if(.., is_free).collect::<Vec<_>>() {
            let tensor = self.graph.states[state].after;
            let from = self.read(tensor);
            self.transfer(tensor, from, Home::State(state));
        }
    }

    fn move_home(&mut self, tensor: TensorId, home: Home) {
        let reads = self.reads[tensor.0];
        *self.pending.entry(home.clone()).or_default() += reads;
        if let Some(old) = self.homes[tensor.0].replace(home) {
            self.pending.entry(old).and_modify(|pending| *pending -= reads);
        }
    }

    /// Moves a tensor to the arena, if it is in a state.
    fn load(&mut self, tensor: TensorId) {
        if let slot @ Home::State(_) = self.home(tensor).clone() {
            let buffer =
                self.allocate(self.graph[tensor].bytes(), self.drafts.len() + 1, Vec::new());
            self.transfer(tensor, slot, buffer.clone());
            self.move_home(tensor, buffer);
        }
    }

    fn transfer(&mut self, tensor: TensorId, from: Home, to: Home) {
        let call = duplicate(&self.graph[tensor], [Place::Input(0), Place::Output(0)]);
        let calls = vec![resolve(call, &[from], std::slice::from_ref(&to), None)];
        self.drafts.push(Draft {
            step: None,
            calls,
            kernel: None,
            cycles: None,
            output: (tensor, to),
            scratch: None,
        });
    }
}

/// The same call, on these homes.
pub(super) fn resolve(
    call: Call,
    inputs: &[Home],
    outputs: &[Home],
    scratch: Option<usize>,
) -> Call<Home> {
    call.map(|place| match place {
        Place::Input(input) => inputs[input].clone(),
        Place::Output(output) => outputs[output].clone(),
        // A step with no scratch space never looks at it.
        Place::Scratch => scratch.map_or(outputs[0].clone(), Home::Buffer),
        Place::Flash(constant) => Home::Flash(constant),
    })
}
