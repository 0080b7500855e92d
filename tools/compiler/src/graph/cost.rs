//! How much a graph stores and computes.

use std::collections::BTreeSet;

use super::{Graph, Node, Op, TensorId};

/// The size of a node or a graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Distinct weights, biases and constant operands.
    pub parameters: usize,
    /// Connections into units: the MACs, and one bias link for each unit.
    pub links: usize,
    /// Multiply-accumulates in one pass, with the taps on padding.
    pub macs: usize,
}

impl Graph {
    /// The size of one of this graph's nodes, for one turn of any loop.
    pub fn node_cost(&self, node: &Node) -> Cost {
        let inputs = self.all(&node.inputs);
        let macs = node.op.operator().macs(&inputs);
        let links = if macs > 0 { macs + self[node.output()].values() } else { 0 };
        Cost { parameters: self.parameters(node).map(|id| self[id].values()).sum(), links, macs }
    }

    /// The size of the whole graph. Constants that several nodes share count once.
    pub fn cost(&self) -> Cost {
        let distinct: BTreeSet<_> =
            self.nodes.iter().flat_map(|node| self.parameters(node)).collect();
        let parameters = distinct.into_iter().map(|id| self[id].values()).sum();
        let add = |sum: Cost, (node, turns): (&Node, usize)| {
            let Cost { links, macs, .. } = self.node_cost(node);
            let [links, macs] = [(sum.links, links), (sum.macs, macs)]
                .map(|(sum, each)| each.saturating_mul(turns).saturating_add(sum));
            Cost { links, macs, ..sum }
        };
        self.nodes.iter().zip(self.turns()).fold(Cost { parameters, ..Cost::default() }, add)
    }

    /// A node's constants, less those that were not learned: scales, and what a loop starts from.
    fn parameters(&self, node: &Node) -> impl Iterator<Item = TensorId> {
        let learned = match node.op {
            Op::Conv(_) => 3,
            Op::LoopStart(_) => 0,
            _ => node.inputs.len(),
        };
        node.inputs.iter().take(learned).copied().filter(|&id| self[id].constant.is_some())
    }
}
