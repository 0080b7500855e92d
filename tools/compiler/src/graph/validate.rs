//! The checks that let the rest of the compiler trust a graph.

use std::mem::replace;

use super::{Graph, Node, Op, State, Tensor};
use crate::Result;
use crate::error::{ensure, invalid};

/// The most nodes in a graph.
pub const MAX_NODES: usize = 10_000;
/// The most values in all tensors that are not constant, which bounds the arena.
const MAX_TOTAL_VALUES: usize = 1 << 27;

impl Graph {
    /// Checks that nodes can run in order, that their shapes, types and quantization agree, that
    /// every number is finite, and that sizes are within the limits.
    pub fn validate(&self) -> Result<()> {
        ensure!(!self.inputs.is_empty(), "the model has no input");
        ensure!(!self.outputs.is_empty(), "the model has no output");
        ensure!(self.nodes.len() <= MAX_NODES, "the model has more than {MAX_NODES} nodes");
        ensure!(self.states.len() <= MAX_NODES, "the model has more than {MAX_NODES} states");
        let of_nodes = self.nodes.iter().flat_map(|node| node.inputs.iter().chain(&node.outputs));
        let of_states = self.states.iter().flat_map(|s| [&s.initial, &s.before, &s.after]);
        for id in self.inputs.iter().chain(&self.outputs).chain(of_nodes).chain(of_states) {
            ensure!(id.0 < self.tensors.len(), "there is no tensor {}", id.0);
        }
        for tensor in &self.tensors {
            tensor.validate().map_err(|error| invalid!("tensor {:?}: {error}", tensor.name))?;
        }
        let signals = self.tensors.iter().filter(|tensor| tensor.constant.is_none());
        let total: usize = signals.map(Tensor::values).sum();
        ensure!(total <= MAX_TOTAL_VALUES, "the tensors hold over {MAX_TOTAL_VALUES} values");

        let mut ready: Vec<bool> = self.tensors.iter().map(|t| t.constant.is_some()).collect();
        for &id in self.inputs.iter().chain(self.states.iter().map(|state| &state.before)) {
            ensure!(!replace(&mut ready[id.0], true), "input {:?} has two sources", self[id].name);
        }
        for node @ Node { name, op, inputs, outputs } in &self.nodes {
            let ordered = inputs.iter().all(|id| ready[id.0]);
            ensure!(ordered, "node {name:?} reads a tensor that nothing has written");
            for output in outputs {
                ensure!(!replace(&mut ready[output.0], true), "node {name:?} overwrites a tensor");
            }
            self.validate_node(node)
                .map_err(|error| invalid!("node {name:?} ({}): {error}", op.name()))?;
        }
        for id in self.results() {
            let computed = ready[id.0] && self[id].constant.is_none();
            ensure!(computed, "output {:?} is not computed from the inputs", self[id].name);
        }
        for &State { initial, before, after } in &self.states {
            let [initial, before, after] = [initial, before, after].map(|id| &self[id]);
            let is_alike = |other: &Tensor| {
                (other.element, other.values()) == (before.element, before.values())
            };
            ensure!(initial.constant.is_some(), "state {:?} has no initial value", before.name);
            ensure!(
                is_alike(initial) && is_alike(after),
                "state {:?} changes its size, type or scale",
                before.name
            );
        }
        self.validate_loops()
    }

    /// Checks a node whose tensors are valid.
    pub(crate) fn validate_node(&self, node: &Node) -> Result<()> {
        let (inputs, outputs) = (self.all(&node.inputs), self.all(&node.outputs));
        let (operator, arity) = (node.op.operator(), node.op.operator().arity());
        let needed = inputs.len().clamp(*arity.start(), *arity.end());
        ensure!(inputs.len() == needed, "it has {} inputs, not {needed}", inputs.len());
        let varies =
            matches!(node.op, Op::LoopStart(_)) || inputs.iter().any(|t| t.constant.is_none());
        ensure!(varies, "all its inputs are constant");
        let shapes: Vec<&[usize]> = inputs.iter().map(|tensor| &tensor.shape[..]).collect();
        let shapes = operator.shapes(&shapes)?;
        ensure!(
            outputs.len() == shapes.len(),
            "it has {} outputs, not {}",
            outputs.len(),
            shapes.len()
        );
        operator.check(&inputs, &outputs)?;
        shapes.iter().zip(outputs).try_for_each(|(shape, output)| shape.check(&output.shape))
    }
}
