//! Turns each operation into calls of the core's steps.

mod activation;
mod binary;
mod fixed;
mod loops;
mod movement;
mod reduce;
mod softmax;
mod table;
mod window;

use super::call::{Call, Place};
use super::fuse::Unit;
use super::{Backend, Goal};
use crate::graph::{Graph, Op, Tensor};
use crate::pack::Budget;

pub(super) use movement::duplicate;
pub(super) use table::is_monotone;
pub(super) use window::requantization;

/// Why a node cannot be run, and what to do about it.
type Reason = String;

/// An operation with its tensors.
pub(super) struct Site<'a> {
    unit: &'a Unit,
    inputs: Vec<&'a Tensor>,
    output: &'a Tensor,
    backend: Backend,
    goal: Goal,
    budget: &'a Budget,
}

/// How a step's output may share memory with its inputs.
pub(super) enum Reuse {
    Never,
    /// It may overlap these inputs, if nothing reads them later and it starts at least `lead`
    /// bytes below them.
    Below {
        inputs: Vec<usize>,
        lead: usize,
    },
    /// The calls expect to find the first input there.
    InPlace,
    /// It is the first input, and there are no calls.
    Unchanged,
}

/// What a step does, and the memory that it needs.
pub(super) struct Lowered {
    pub calls: Vec<Call>,
    pub reuse: Reuse,
    pub scratch_bytes: usize,
    pub kernel: Option<&'static str>,
}

pub(super) fn lower(site: &Site) -> Result<Lowered, Reason> {
    Ok(match &site.unit.node.op {
        Op::Conv { geometry, parameters, clamp } => {
            window::convolution(site, *geometry, parameters, *clamp)?
        }
        &Op::Pool { kind, input, window, clamp } => window::pool(site, kind, input, window, clamp),
        Op::Reduce { kind, axes } => reduce::reduce(site, *kind, axes)?,
        &Op::Binary { kind, clamp } => binary::binary(site, kind, clamp)?,
        &Op::Concat { axis } => movement::concat(site, axis),
        Op::Pad { padding, value } => movement::pad(site, padding, *value),
        Op::Transpose { permutation } => movement::transpose(site, permutation),
        &Op::Slice { axis, start, step, len } => movement::slice(site, axis, start, step, len),
        Op::Reshape => Lowered::new(Vec::new(), Reuse::Unchanged),
        &Op::Unary(function) => activation::unary(site, function),
        &Op::Softmax { beta } => softmax::softmax(site, beta, false)?,
        Op::LogSoftmax => softmax::softmax(site, 1.0, true)?,
        Op::Convert => activation::convert(site),
    })
}

impl<'a> Site<'a> {
    pub fn new(
        graph: &'a Graph,
        unit: &'a Unit,
        backend: Backend,
        goal: Goal,
        budget: &'a Budget,
    ) -> Self {
        let inputs = unit.node.inputs.iter().map(|&id| &graph[id]).collect();
        Self { unit, inputs, output: &graph[unit.node.output], backend, goal, budget }
    }

    /// Where an input is, and its bytes if it is constant.
    fn place(&self, input: usize) -> (Place, &[u8]) {
        match &self.inputs[input].constant {
            Some(bytes) => (Place::Data, bytes),
            None => (Place::Input(input), &[]),
        }
    }
}

impl Lowered {
    pub fn new(calls: Vec<Call>, reuse: Reuse) -> Self {
        Self { calls, reuse, scratch_bytes: 0, kernel: None }
    }

    /// One call, whose output may start `lead` bytes below the first input.
    fn overlapping(call: Call, lead: usize) -> Self {
        Self::new(vec![call], Reuse::Below { inputs: vec![0], lead })
    }

    /// Adds a call on the output, if there is one to add.
    fn then(mut self, call: Option<Call>) -> Self {
        self.calls.extend(call);
        self
    }
}
