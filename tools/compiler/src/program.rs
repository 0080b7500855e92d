//! A compiled model: calls of steps, and the place of every tensor.

use std::ops::Range;

use thumbnet::step::{Cadence, Position, Task};

use crate::About;
use crate::backend::Backend;
use crate::graph::TensorId;
use crate::lower::call::Call;
use crate::signal::Listening;
use crate::tensor::{Constant, Element, Tensor};

/// More stack than the deepest integer kernel takes, with the calls that lead to it.
const STACK_BYTES: usize = 512;
/// An f32 convolution gathers its windows on the stack.
const REAL_STACK_BYTES: usize = 768;
/// The code that steps share: the walk over patches, and copies.
const SHARED_CODE_BYTES: usize = 1400;
/// The compiler's routines for floats, on a core that has no FPU.
const SOFT_FLOAT_BYTES: usize = 2500;
/// The code of a cursor, and the frame of the one function that makes every call for it.
const SLICING_BYTES: usize = 1200;
const SLICING_STACK_BYTES: usize = 256;

/// A compiled model: a list of steps, and the place of every tensor in one arena.
pub struct Program {
    pub(crate) about: About,
    pub(crate) backend: Backend,
    pub(crate) arena_bytes: usize,
    pub(crate) state_bytes: usize,
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
    /// What gives a state of zeros its initial values, and makes its last word non-zero.
    pub(crate) start: Vec<Call<Location>>,
    pub(crate) summaries: Vec<StepSummary>,
    pub(crate) steps: Vec<Vec<Call<Location>>>,
    /// The steps that each loop repeats, and its turns.
    pub(crate) loops: Vec<(Range<usize>, usize)>,
    /// Where each tensor is once this many steps have run, and its bytes.
    pub(crate) written: Vec<(usize, TensorId, Location, usize)>,
    pub(crate) stream: Option<Stream>,
    pub(crate) listening: Option<Listening>,
    pub(crate) layer_rows: Vec<LayerRows>,
    /// The cycles that a slice may take, and those that it has for calls.
    pub(crate) slices: Option<(u32, u32)>,
    /// Whether any step works on floats.
    pub(crate) has_reals: bool,
}

/// How a program takes its input a row at a time. Its state follows its arena in one block, and its
/// input [`Port`] is the first row of a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    pub(crate) cadence: Cadence,
    /// The byte at which the model's own state starts, after the stream's histories.
    pub(crate) model_state: usize,
}

impl Stream {
    /// The rows that an answer is about.
    pub fn window(&self) -> usize {
        self.cadence.window as usize
    }

    /// The rows from one answer to the next.
    pub fn hop(&self) -> usize {
        self.cadence.hop as usize
    }

    /// Whether it works in bands as the rows arrive, and not all at the last row of a hop.
    pub fn is_banded(&self) -> bool {
        self.cadence.turns > 1
    }
}

/// Whether one layer of a model works on a few rows at a time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LayerRows {
    /// The indices of the graph's nodes that make up the layer.
    pub nodes: Vec<usize>,
    /// The rows that it computes at a time and the rows that it has, or why it runs whole.
    pub rows: Result<(usize, usize), &'static str>,
}

/// Where an operand is. Offsets are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Arena(usize),
    State(usize),
    Flash(Constant),
}

/// An input or output of a [`Program`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Port {
    /// The name in the model file. It is untrusted text.
    pub name: String,
    /// The size of each axis.
    pub shape: Vec<usize>,
    /// The type of each value.
    pub element: Element,
    /// Where it starts in the arena, in bytes.
    pub offset: usize,
    /// What the stored values of each channel stand for, standardisation included. Value `i` is of
    /// channel `i % channels.len()`.
    pub channels: Vec<Channel>,
}

/// A stored value `q` of a [`Port`] stands for `offset + scale * (q - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Channel {
    /// The size of one step, in the units of the data.
    pub scale: f64,
    /// What the port's zero point stands for.
    pub offset: f64,
}

/// One step of a [`Program`], for listings.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StepSummary {
    /// What it does, such as `conv + max pool`.
    pub kind: String,
    /// The name of its first node in the model file. It is untrusted text.
    pub name: String,
    /// The kernel of an integer convolution.
    pub kernel: Option<&'static str>,
    /// The indices of the graph's nodes that it does the work of; none if it only makes a copy.
    pub nodes: Vec<usize>,
    /// How many times it runs, which is more than once in a loop.
    pub turns: usize,
    /// The turn of its loop in which it first runs.
    pub first_turn: usize,
    /// The shape that it writes.
    pub shape: Vec<usize>,
    /// Its multiply-accumulates in all turns, without those of the channels that were dropped.
    pub macs: usize,
    /// The cycles that the compiler's cost model expects, where it has one for the kernel.
    pub expected_cycles: Option<u64>,
    /// What it reads from flash.
    pub constant_bytes: usize,
    /// The arena space that it needs beside its tensors.
    pub scratch_bytes: usize,
    /// The arena space in use while it runs.
    pub live_bytes: usize,
    /// The bytes of the arena that hold its result.
    pub output: Range<usize>,
}

impl Program {
    /// The exact size of the arena: all the RAM that the model needs, apart from state and stack.
    pub fn arena_bytes(&self) -> usize {
        self.arena_bytes
    }

    /// The exact size of what lasts from one run to the next, any front end's memory included. It
    /// is zero for most models.
    pub fn state_bytes(&self) -> usize {
        self.model_state_bytes() + self.listening().map_or(0, Listening::memory_bytes)
    }

    /// The size of its `Stream`, if it has one.
    pub fn stream_bytes(&self) -> usize {
        self.arena_bytes + self.model_state_bytes()
    }

    fn model_state_bytes(&self) -> usize {
        self.state_bytes + self.stream.map_or(0, |_| size_of::<Position>())
    }

    /// More stack than it takes, if it is built with optimisation.
    pub fn stack_bytes(&self) -> usize {
        let for_reals = if self.has_reals { REAL_STACK_BYTES } else { 0 };
        STACK_BYTES
            + for_reals
            + self.listening().map_or(0, Listening::stack_bytes)
            + self.slices.map_or(0, |_| SLICING_STACK_BYTES)
    }

    /// The arena, the state and the stack.
    pub fn ram_bytes(&self) -> usize {
        self.arena_bytes + self.state_bytes() + self.stack_bytes()
    }

    /// The constants, and an estimate of the code that errs on the high side.
    pub fn flash_bytes(&self) -> usize {
        let calls = || self.steps.iter().flatten().chain(&self.start);
        let code: f32 = calls().map(|call| call.expense().code_bytes).sum();
        let floats = self.has_reals && matches!(self.backend, Backend::Armv6m | Backend::Armv7m);
        let slices =
            self.slices.map_or(0, |_| SLICING_BYTES + calls().count() * (size_of::<Task>() + 60));
        self.constant_bytes()
            + code as usize
            + SHARED_CODE_BYTES
            + usize::from(floats) * SOFT_FLOAT_BYTES
            + slices
            + self.listening().map_or(0, Listening::flash_bytes)
    }

    /// What the compiler's cost models expect of one run, or of one hop. It ranks programs, and may
    /// be far out for steps without a tuned kernel.
    pub fn expected_cycles(&self) -> u64 {
        let each = |(calls, step): (&Vec<Call<Location>>, &StepSummary)| {
            step.turns as u64 * calls.iter().map(|call| call.expense().cycles as u64).sum::<u64>()
        };
        self.steps.iter().zip(&self.summaries).map(each).sum()
    }

    /// How it takes rows, if it was compiled with a hop.
    pub fn stream(&self) -> Option<Stream> {
        self.stream
    }

    /// How it takes samples and gives events, if it has a front end.
    pub fn listening(&self) -> Option<&Listening> {
        self.listening.as_ref()
    }

    /// Which layers stream, if it is a stream or works in bands to save RAM.
    pub fn layer_rows(&self) -> &[LayerRows] {
        &self.layer_rows
    }

    /// The most cycles in a slice, if it was compiled with slices.
    pub fn slice_cycles(&self) -> Option<u32> {
        self.slices.map(|(cycles, _)| cycles)
    }

    /// The flash that weights and tables take, without code.
    pub fn constant_bytes(&self) -> usize {
        4 * self.constants().iter().map(|words| words.len()).sum::<usize>()
    }

    /// What the caller fills in.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// What the caller reads.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// The steps, in the order in which they run.
    pub fn steps(&self) -> &[StepSummary] {
        &self.summaries
    }

    /// The index of each step as it runs, with its turn.
    pub fn order(&self) -> impl Iterator<Item = (usize, usize)> {
        let runs = self.runs().into_iter();
        let all = runs.flat_map(|(steps, turns)| {
            (0..turns).flat_map(move |turn| steps.clone().map(move |step| (step, turn)))
        });
        all.filter(|&(step, turn)| self.summaries[step].active_turns().contains(&turn))
    }

    /// Makes its lists name only these nodes, counted from the first: those that the caller knows.
    pub(crate) fn renumber_nodes(&mut self, known: Range<usize>) {
        let of_steps = self.summaries.iter_mut().map(|step| &mut step.nodes);
        for nodes in of_steps.chain(self.layer_rows.iter_mut().map(|layer| &mut layer.nodes)) {
            nodes.retain(|node| known.contains(node));
            nodes.iter_mut().for_each(|node| *node -= known.start);
        }
        self.layer_rows.retain(|layer| !layer.nodes.is_empty());
    }

    /// The words that arena and state operands point into.
    pub(crate) fn words(&self) -> [usize; 2] {
        let (arena, state) = (self.arena_bytes / 4, self.state_bytes / 4);
        if self.stream.is_some() { [arena + state, 0] } else { [arena, state] }
    }

    /// Every call in order, with its step and what a cursor needs to know of it.
    pub(crate) fn tasks(&self) -> Vec<(usize, &Call<Location>, Task)> {
        let mut tasks = Vec::new();
        for (steps, turns) in self.runs() {
            let first = tasks.len() as u32;
            for (step, call) in
                steps.flat_map(|step| self.steps[step].iter().map(move |call| (step, call)))
            {
                let Range { start, end } = self.summaries[step].active_turns();
                let (rows, row_cycles) = (call.work.rows() as u32, call.row_cycles());
                tasks.push((
                    step,
                    call,
                    Task { rows, row_cycles, turns: start as u32..end as u32, repeats: None },
                ));
            }
            if let Some((_, _, last)) = tasks.last_mut().filter(|_| turns > 1) {
                last.repeats = Some((first, turns as u32));
            }
        }
        tasks
    }

    /// The first task of the loop that takes a stream's chunks, and its turns. Any other program
    /// counts as one turn.
    pub(crate) fn chunk_loop(&self) -> (usize, usize) {
        match self.stream.map_or(1, |stream| stream.cadence.turns as usize) {
            1 => (0, 1),
            turns => (self.steps[..self.loops[0].0.start].iter().map(Vec::len).sum(), turns),
        }
    }

    /// All the steps, as runs that are each repeated so many times.
    pub(crate) fn runs(&self) -> Vec<(Range<usize>, usize)> {
        let (mut runs, mut next) = (Vec::new(), 0);
        for (steps, turns) in &self.loops {
            runs.extend([(next..steps.start, 1), (steps.clone(), *turns)]);
            next = steps.end;
        }
        runs.push((next..self.steps.len(), 1));
        runs.retain(|(steps, _)| !steps.is_empty());
        runs
    }

    /// The distinct blocks of constants, in order of first use.
    pub(crate) fn constants(&self) -> Vec<&[u32]> {
        let mut seen = std::collections::HashSet::new();
        let blocks = self.steps.iter().flatten().chain(&self.start).flat_map(Call::constants);
        blocks.filter(|words| !words.is_empty() && seen.insert(*words)).collect()
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program")
            .field("backend", &self.backend)
            .field("arena_bytes", &self.arena_bytes)
            .field("steps", &self.summaries)
            .finish_non_exhaustive()
    }
}

impl StepSummary {
    pub(crate) fn active_turns(&self) -> Range<usize> {
        self.first_turn..self.first_turn + self.turns
    }
}

impl Port {
    /// The number of values.
    pub fn values(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size in memory.
    pub fn bytes(&self) -> usize {
        self.values() * self.element.bytes()
    }

    /// Whether its channels differ from what its element says, because the model standardises them.
    pub fn is_standardised(&self) -> bool {
        let plain = Channel { scale: self.element.steps().scale.into(), offset: 0.0 };
        self.channels.iter().any(|channel| *channel != plain)
    }

    /// Its bytes in the arena.
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.bytes()
    }

    /// Makes the port of a chunk that of its first row. The channels stay those of the
    /// `whole` input, so a row may have only some of them.
    pub(crate) fn keep_one_row(&mut self, whole: &Tensor, about: &About) {
        let long = whole.row_axis().map_or(0, |axis| axis + 1);
        *self = Self {
            shape: whole.shape[long..].to_vec(),
            ..Self::new(whole, self.offset, Some(about))
        };
    }

    /// Whether its values start at the first channel. The rows of a stream may not.
    pub fn has_whole_channels(&self) -> bool {
        self.values().is_multiple_of(self.channels.len())
    }

    /// The port of a tensor at `offset`. `about` is given for the model's first input alone.
    pub(crate) fn new(tensor: &Tensor, offset: usize, about: Option<&About>) -> Self {
        let step = f64::from(tensor.element.steps().scale);
        let channel = |(&offset, &gain): (&f32, &f32)| {
            // A gain of zero ignores its channel, as does a step that no value can reach.
            let scale = (step / f64::from(gain)).clamp(f32::MIN.into(), f32::MAX.into());
            Channel { scale, offset: offset.into() }
        };
        let columns = about.map(|about| about.features.len());
        let columns = columns.filter(|&count| tensor.values().is_multiple_of(count)).unwrap_or(1);
        let channels = match about.and_then(|about| about.scaling.as_ref()) {
            Some(scaling) => scaling.offset.iter().zip(&scaling.gain).map(channel).collect(),
            None => vec![channel((&0.0, &1.0)); columns],
        };
        let Tensor { name, shape, element, .. } = tensor.clone();
        Self { name, shape, element, offset, channels }
    }
}

impl Call<Location> {
    /// What it reads from flash.
    pub(crate) fn constants(&self) -> impl Iterator<Item = &[u32]> {
        self.operands.iter().filter_map(|operand| match operand {
            Location::Flash(constant) => Some(constant.words()),
            Location::Arena(_) | Location::State(_) => None,
        })
    }
}
