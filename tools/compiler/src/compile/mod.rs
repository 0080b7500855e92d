//! Turns a graph into steps in one arena, then runs them on the host or writes them as Rust.
//!
//! [`Model::compile`] fuses nodes, lowers each to calls of `thumbnet`'s steps, and plans the
//! arena. The [`Program`] is then [emitted](Program::emit) or, through a [`Runner`], executed.

mod call;
mod emit;
mod fuse;
mod host;
mod lower;
mod plan;
mod prune;
mod schedule;

use std::env;
use std::ops::Range;

use thumbnet::int8::plan::Core;

use crate::error::invalid;
use crate::graph::{Element, TensorId};
use crate::{About, Model, Result};
use call::{At, Call};

pub use crate::pack::{Backend, Goal};
pub use host::{Runner, Tracer, real_values};

/// A compiled model: a list of steps, and the place of every tensor in one arena.
pub struct Program {
    about: About,
    backend: Backend,
    arena_bytes: usize,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    summaries: Vec<StepSummary>,
    steps: Vec<(At, Vec<Call>)>,
    /// Each tensor's bytes in the arena, once this many steps have run.
    written: Vec<(usize, TensorId, Range<usize>)>,
}

/// An input or output of a [`Program`].
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// The name in the model file. It is untrusted text.
    pub name: String,
    /// The size of each axis.
    pub shape: Vec<usize>,
    /// The type of each value.
    pub element: Element,
    /// Where it starts in the arena, in bytes.
    pub offset: usize,
}

/// One step of a [`Program`], for listings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepSummary {
    /// What it does, such as `conv + max pool`.
    pub kind: String,
    /// The name of its first node in the model file. It is untrusted text.
    pub name: String,
    /// The kernel of an int8 convolution.
    pub kernel: Option<&'static str>,
    /// The indices of the graph's nodes that it does the work of.
    pub nodes: Vec<usize>,
    /// The shape that it writes.
    pub shape: Vec<usize>,
    /// Its multiply-accumulates, without those of the channels that were dropped.
    pub macs: usize,
    /// What it reads from flash.
    pub constant_bytes: usize,
    /// The arena space that it needs beside its tensors.
    pub scratch_bytes: usize,
    /// The arena space in use while it runs.
    pub live_bytes: usize,
    /// The bytes of the arena that hold its result.
    pub output: Range<usize>,
}

impl Model {
    /// Compiles the model for one family of cores. Nodes that no output needs are dropped.
    pub fn compile(&self, backend: Backend, goal: Goal) -> Result<Program> {
        self.validate()?;
        let mut graph = prune::prune(&self.graph);
        let units = fuse::fuse(&mut graph);
        schedule::schedule(self, &graph, &units, backend, goal)
    }

    /// From a `build.rs`: compiles the model for the target being built, as the module that
    /// `thumbnet::include_model!(name)` includes.
    pub fn emit(&self, name: &str) -> Result<()> {
        self.emit_with(name, Goal::Speed)
    }

    /// [`emit`](Self::emit), with a choice between speed and the smallest flash.
    pub fn emit_with(&self, name: &str, goal: Goal) -> Result<()> {
        let (Ok(target), Some(folder)) = (env::var("TARGET"), env::var_os("OUT_DIR")) else {
            return Err(invalid!(
                "TARGET and OUT_DIR are not set: call `emit` from build.rs, or use `compile`"
            ));
        };
        if env::var("CARGO_CFG_TARGET_ENDIAN").is_ok_and(|order| order != "little") {
            return Err(invalid!("{target} is big-endian, and weights are stored little-endian"));
        }
        let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
        self.compile(Backend::for_target(&target, &flags), goal)?.emit(name, folder).map(drop)
    }
}

impl Backend {
    /// The back end that the `thumbnet` crate builds for this target triple and these flags.
    pub fn for_target(target: &str, rustflags: &str) -> Self {
        match Core::for_target(target, rustflags) {
            None => Self::Portable,
            Some(Core::Armv6m) => Self::Armv6m,
            Some(Core::Armv7m) => Self::Armv7m,
            Some(Core::Dsp) => Self::Dsp,
        }
    }
}

impl Program {
    /// The exact size of the arena: all the RAM that the model needs, apart from the stack.
    pub fn arena_bytes(&self) -> usize {
        self.arena_bytes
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

    /// The distinct blocks of constants, in order of first use.
    fn constants(&self) -> Vec<&[u32]> {
        let mut seen = std::collections::HashSet::new();
        let blocks = self.steps.iter().flat_map(|(_, calls)| calls).map(|call| &call.data[..]);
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

impl Port {
    /// The number of values.
    pub fn values(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size in memory.
    pub fn bytes(&self) -> usize {
        self.values() * self.element.bytes()
    }

    /// Its bytes in the arena.
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.bytes()
    }
}

/// The scale and zero point of an element; for f32, those that change nothing.
fn affine(element: Element) -> (f32, i32) {
    element.quantization().map_or((1.0, 0), |q| (q.scale, q.zero_point))
}

/// The Rust type of an element.
fn rust_type(element: Element) -> &'static str {
    match element {
        Element::F32 => "f32",
        Element::I8(_) => "i8",
        Element::U8(_) => "u8",
    }
}
