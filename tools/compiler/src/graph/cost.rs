//! How much a graph stores and computes.

use super::{Graph, Node, Op};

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
    /// The size of one of this graph's nodes.
    pub fn node_cost(&self, node: &Node) -> Cost {
        if let Op::Conv { geometry, .. } = &node.op {
            let parameters = geometry.weights() + geometry.biases();
            return Cost { parameters, links: geometry.links(), macs: geometry.macs() };
        }
        let constants = node.inputs.iter().map(|&id| &self[id]).filter(|t| t.constant.is_some());
        Cost { parameters: constants.map(|tensor| tensor.values()).sum(), ..Cost::default() }
    }

    /// The size of the whole graph.
    pub fn cost(&self) -> Cost {
        self.nodes.iter().map(|node| self.node_cost(node)).fold(Cost::default(), |sum, node| Cost {
            parameters: sum.parameters + node.parameters,
            links: sum.links + node.links,
            macs: sum.macs + node.macs,
        })
    }
}
