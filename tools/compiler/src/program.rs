//! A compiled model: calls of steps, and the place of every tensor.

use std::ops::Range;

use crate::About;
use crate::backend::Backend;
use crate::graph::TensorId;
use crate::lower::call::Call;
use crate::tensor::{Constant, Element, Tensor};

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
    /// The kernel of an int8 convolution.
    pub kernel: Option<&'static str>,
    /// The indices of the graph's nodes that it does the work of; none if it only makes a copy.
    pub nodes: Vec<usize>,
    /// How many times it runs, which is more than once in a loop.
    pub turns: usize,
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

    /// The exact size of what lasts from one run to the next; zero for most models.
    pub fn state_bytes(&self) -> usize {
        self.state_bytes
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
    pub fn order(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let runs = self.runs().into_iter();
        runs.flat_map(|(steps, turns)| {
            (0..turns).flat_map(move |turn| steps.clone().map(move |step| (step, turn)))
        })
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
        blocks.filter(|words| seen.insert(*words)).collect()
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
