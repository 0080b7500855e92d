//! Gives each tensor a home, and works out how long each buffer of the arena lives.
//!
//! A state is read and written where it lies by the steps that can reach it. For the others it is
//! copied to the arena, and its next value is copied back once nothing needs the old one.

use std::collections::HashMap;
use std::ops::Range;

use thumbnet::step::Cadence;

use super::placement::{Buffer, Overlap};
use crate::graph::{Graph, Op, TensorId};
use crate::lower::call::{Call, Lowered, Place, Reuse};
use crate::lower::copy::{duplicate, initialise};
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

/// A home, and the byte in it at which a tensor starts.
pub(super) type Spot = (Home, usize);

/// A step whose tensors have no places yet.
pub(super) struct Draft<'a> {
    /// `None` if it only makes a copy.
    pub step: Option<&'a Fused>,
    pub calls: Vec<Call<Spot>>,
    pub kernel: Option<&'static str>,
    pub cycles: Option<u64>,
    pub output: (TensorId, Spot),
    pub scratch: Option<usize>,
}

/// How a stream fills the input. Its state lies in its arena, where every step can reach it.
#[derive(Clone, Copy)]
pub struct Feeding {
    pub cadence: Cadence,
    /// How many of the states, from the first, are the stream's own and not the model's.
    pub histories: usize,
}

/// Inputs are written at time 0, and step `i` runs at time `i + 1`.
pub struct Schedule<'a> {
    pub(super) graph: &'a Graph,
    pub(super) feeding: Option<Feeding>,
    pub(super) buffers: Vec<Buffer>,
    pub(super) drafts: Vec<Draft<'a>>,
    /// The steps that each loop repeats, and its turns.
    pub(super) loops: Vec<(Range<usize>, usize)>,
    /// Each tensor, after the number of steps that gives it.
    pub(super) written: Vec<(usize, TensorId, Spot)>,
    /// Where each tensor is now.
    spots: Vec<Option<Spot>>,
    /// For each tensor, the reads still to come: by nodes, by states and by the caller.
    reads: Vec<usize>,
    /// The same for each home in RAM.
    pending: HashMap<Home, usize>,
    /// The states whose next value a tensor is.
    feeds: HashMap<TensorId, Vec<usize>>,
    /// The states whose next value is in the arena, waiting for the old one's last reader.
    waiting: Vec<usize>,
    /// The first step of the loop that is open, and its turns.
    open: Option<(usize, usize)>,
}

impl<'a> Schedule<'a> {
    /// The schedule before any of `steps`, whose tensors are in `graph`.
    pub fn new(graph: &'a Graph, steps: &[Fused], feeding: Option<Feeding>) -> Self {
        let mut reads = graph.readers();
        steps.iter().flat_map(|step| &step.node.inputs).for_each(|id| reads[id.0] += 1);
        let mut feeds: HashMap<_, Vec<_>> = HashMap::new();
        for (index, state) in graph.states.iter().enumerate() {
            feeds.entry(state.after).or_default().push(index);
        }
        let in_flash = |constant: &Constant| (Home::Flash(constant.clone()), 0);
        let spots = graph.tensors.iter().map(|t| t.constant.as_ref().map(in_flash)).collect();
        let mut schedule = Self {
            graph,
            feeding,
            spots,
            reads,
            feeds,
            buffers: Vec::new(),
            drafts: Vec::new(),
            loops: Vec::new(),
            written: Vec::new(),
            pending: HashMap::new(),
            waiting: Vec::new(),
            open: None,
        };
        let inputs = graph.inputs.iter().map(|&id| (id, schedule.allocate(id, 0, Vec::new())));
        let mut given: Vec<_> = inputs.collect();
        given.extend(
            graph.states.iter().enumerate().map(|(index, s)| (s.before, (Home::State(index), 0))),
        );
        schedule.settle(given);
        schedule
    }

    /// Runs a step next.
    pub fn add(&mut self, step: &'a Fused, lowered: Lowered) {
        let Lowered { calls, reuse, scratch_bytes, reaches_state, kernel, cycles } = lowered;
        let (node, reaches_state) = (&step.node, reaches_state || self.feeding.is_some());
        if !reaches_state {
            node.inputs.iter().for_each(|&id| self.load(id));
        }
        let mut inputs: Vec<Spot> = node.inputs.iter().map(|&id| self.read(id)).collect();
        let (mut outputs, mut copies) = (Vec::new(), Vec::new());
        let placed_now =
            if let Op::LoopStart(start) = &node.op { start.carried } else { reuse.len() };
        for (&id, reuse) in node.outputs.iter().zip(&reuse).take(placed_now) {
            let spot = self.place_output(id, reuse, &inputs, &outputs, reaches_state);
            if let &Reuse::InPlace(input) = reuse
                && inputs[input] != spot
            {
                copies.push(self.copy(id, &inputs[input], &spot));
            }
            outputs.push(spot);
        }
        match &node.op {
            Op::LoopStart(start) => {
                // The first values to carry are set once, ahead of the turns.
                self.push_copies(std::mem::take(&mut copies), (node.output(), outputs[0].clone()));
                self.open = Some((self.drafts.len(), start.turns));
                if self.is_refilled(0) {
                    self.keep(&(Home::Buffer(0), 0));
                }
                let time = self.time();
                inputs[start.carried..].iter().for_each(|sequence| self.keep(sequence));
                outputs.extend(
                    node.outputs[start.carried..]
                        .iter()
                        .map(|&id| self.allocate(id, time, Vec::new())),
                );
            }
            // A value that is handed on to another place must not be replaced before it is read.
            Op::LoopEnd(end) => {
                for next in end.carried..2 * end.carried {
                    if inputs[..next - end.carried].iter().any(|handed| handed.0 == inputs[next].0)
                    {
                        let aside = self.allocate(node.inputs[next], self.time(), Vec::new());
                        copies.push(self.copy(node.inputs[next], &inputs[next], &aside));
                        inputs[next] = aside;
                    }
                }
            }
            _ => {}
        }
        if !calls.is_empty() || !copies.is_empty() {
            let scratch =
                (scratch_bytes > 0).then(|| self.buffer(scratch_bytes, self.time(), Vec::new()));
            let calls = calls.into_iter().map(|call| resolve(call, &inputs, &outputs, scratch));
            let (calls, output) =
                (copies.into_iter().chain(calls).collect(), (node.output(), outputs[0].clone()));
            self.drafts.push(Draft { step: Some(step), calls, kernel, cycles, output, scratch });
        }
        if let Op::LoopEnd(end) = &node.op {
            self.close_loop(&outputs[end.carried..]);
        }
        self.settle(node.outputs.iter().copied().zip(outputs).collect());
    }

    pub(super) fn spot(&self, tensor: TensorId) -> &Spot {
        self.spots[tensor.0].as_ref().expect("a valid graph writes what it reads")
    }

    /// When the next step runs.
    fn time(&self) -> usize {
        self.drafts.len() + 1
    }

    /// Finds a home for one output of the next step, whose `earlier` outputs have theirs.
    fn place_output(
        &mut self,
        id: TensorId,
        reuse: &Reuse,
        inputs: &[Spot],
        earlier: &[Spot],
        reaches_state: bool,
    ) -> Spot {
        let is_spent = |home: &Home| {
            self.pending.get(home) == Some(&0)
                && !self.outlives_turn(home)
                && earlier.iter().all(|spot| spot.0 != *home)
        };
        let slot = self.feeds.get(&id).map(|states| Home::State(states[0]));
        let slot = slot.filter(|slot| reaches_state && is_spent(slot));
        let readers = |home: &Home| inputs.iter().filter(|input| input.0 == *home).count();
        let mut leads = Vec::new();
        match (reuse, slot) {
            (&Reuse::Unchanged(input), _) => return inputs[input].clone(),
            (Reuse::Part(offset), _) => return (inputs[0].0.clone(), inputs[0].1 + offset),
            (&Reuse::InPlace(input), slot) => {
                let home = &inputs[input].0;
                let is_free = matches!(home, Home::Buffer(_)) && is_spent(home)
                    || Some(home) == slot.as_ref();
                if is_free && readers(home) == 1 {
                    return inputs[input].clone();
                }
            }
            (_, Some(slot)) if readers(&slot) == 0 => return (slot, 0),
            (Reuse::Below { inputs: overlapped, lead }, _) => {
                for (home, start) in overlapped.iter().map(|&input| &inputs[input]) {
                    // Another part of the same buffer may be an input that must stay whole.
                    let sharers =
                        overlapped.iter().filter(|&&input| inputs[input].0 == *home).count();
                    if let &Home::Buffer(buffer) = home
                        && is_spent(home)
                        && readers(home) == sharers
                        && start.is_multiple_of(lead.multiple)
                    {
                        let multiple = lead.multiple / num_integer::gcd(lead.multiple, 4);
                        leads.push(Overlap { buffer, lead: lead.bytes.div_ceil(4), multiple });
                    }
                }
            }
            (Reuse::Never, _) => {}
        }
        self.allocate(id, self.time(), leads)
    }

    /// Whether the next turn of the open loop will read this again.
    fn outlives_turn(&self, home: &Home) -> bool {
        match (home, self.open) {
            (&Home::Buffer(buffer), Some((first, _))) => {
                self.buffers[buffer].birth <= first && !self.is_refilled(buffer)
            }
            (_, open) => open.is_some(),
        }
    }

    /// Whether this is the input of a stream, and the open loop takes a new chunk in each turn.
    fn is_refilled(&self, buffer: usize) -> bool {
        let takes_chunks = self.feeding.is_some_and(|feeding| feeding.cadence.turns > 1);
        takes_chunks && self.loops.is_empty() && buffer == 0
    }

    /// Makes what the loop reads from before it, and the `stacks` that it fills, last for all of it.
    fn close_loop(&mut self, stacks: &[Spot]) {
        let (first, turns) = self.open.expect("a valid loop has a start");
        let end = self.drafts.len();
        let refilled = usize::from(self.is_refilled(0));
        for buffer in
            self.buffers[refilled..].iter_mut().filter(|b| b.birth <= first && b.death > first)
        {
            buffer.death = buffer.death.max(end);
        }
        for (home, _) in stacks {
            if let &Home::Buffer(buffer) = home {
                self.buffers[buffer].birth = first + 1;
            }
        }
        self.loops.push((first..end, turns));
        self.open = None;
    }

    fn buffer(&mut self, bytes: usize, time: usize, leads: Vec<Overlap>) -> usize {
        self.buffers.push(Buffer { size: bytes.div_ceil(4), birth: time, death: time, leads });
        self.buffers.len() - 1
    }

    fn allocate(&mut self, tensor: TensorId, time: usize, leads: Vec<Overlap>) -> Spot {
        (Home::Buffer(self.buffer(self.graph[tensor].bytes(), time, leads)), 0)
    }

    /// Counts a read by the next step, and gives the tensor's place.
    fn read(&mut self, tensor: TensorId) -> Spot {
        let spot = self.spot(tensor).clone();
        self.count_read(tensor);
        self.keep(&spot);
        spot
    }

    fn count_read(&mut self, tensor: TensorId) {
        self.reads[tensor.0] -= 1;
        if let Some((home @ (Home::Buffer(_) | Home::State(_)), _)) = &self.spots[tensor.0] {
            self.pending.entry(home.clone()).and_modify(|reads| *reads -= 1);
        }
    }

    /// Makes a buffer last until the next step has run.
    fn keep(&mut self, spot: &Spot) {
        if let Home::Buffer(buffer) = spot.0 {
            self.buffers[buffer].death = self.time();
        }
    }

    /// Notes where some new tensors are, and stores whatever states can be stored now.
    fn settle(&mut self, tensors: Vec<(TensorId, Spot)>) {
        for (tensor, spot) in &tensors {
            self.move_to(*tensor, spot.clone());
            self.written.push((self.drafts.len(), *tensor, spot.clone()));
        }
        for (tensor, (home, _)) in tensors {
            for state in self.feeds.remove(&tensor).unwrap_or_default() {
                if home == Home::State(state) {
                    self.count_read(tensor);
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
        let is_free =
            |state: &mut usize| self.open.is_none() && self.pending[&Home::State(*state)] == 0;
        for state in self.waiting.extract_if(.., is_free).collect::<Vec<_>>() {
            let (tensor, slot) = (self.graph.states[state].after, (Home::State(state), 0));
            let from = self.read(tensor);
            self.push_copies(vec![self.copy(tensor, &from, &slot)], (tensor, slot));
        }
    }

    fn move_to(&mut self, tensor: TensorId, spot: Spot) {
        let reads = self.reads[tensor.0];
        *self.pending.entry(spot.0.clone()).or_default() += reads;
        if let Some((old, _)) = self.spots[tensor.0].replace(spot) {
            self.pending.entry(old).and_modify(|pending| *pending -= reads);
        }
    }

    /// Moves a tensor to the arena, if it is in a state.
    fn load(&mut self, tensor: TensorId) {
        if let slot @ (Home::State(_), _) = self.spot(tensor).clone() {
            let buffer = self.allocate(tensor, self.time(), Vec::new());
            self.push_copies(vec![self.copy(tensor, &slot, &buffer)], (tensor, buffer.clone()));
            self.move_to(tensor, buffer);
        }
    }

    /// The call that copies as much as `tensor` holds.
    fn copy(&self, tensor: TensorId, from: &Spot, to: &Spot) -> Call<Spot> {
        let call = match &from.0 {
            Home::Flash(constant) => initialise(&self.graph[tensor], constant, Place::Output(0)),
            _ => duplicate(&self.graph[tensor], [Place::Input(0), Place::Output(0)]),
        };
        resolve(call, std::slice::from_ref(from), std::slice::from_ref(to), None)
    }

    fn push_copies(&mut self, calls: Vec<Call<Spot>>, output: (TensorId, Spot)) {
        if !calls.is_empty() {
            self.drafts.push(Draft {
                step: None,
                calls,
                kernel: None,
                cycles: None,
                output,
                scratch: None,
            });
        }
    }
}

/// The same call, in these places.
pub(super) fn resolve(
    call: Call,
    inputs: &[Spot],
    outputs: &[Spot],
    scratch: Option<usize>,
) -> Call<Spot> {
    call.map(|place| match place {
        Place::Input(input) => inputs[input].clone(),
        Place::Output(output) => outputs[output].clone(),
        // A step with no scratch space never looks at it.
        Place::Scratch => scratch.map_or(outputs[0].clone(), |buffer| (Home::Buffer(buffer), 0)),
        Place::Flash(constant) => (Home::Flash(constant), 0),
    })
}
