//! Fused layers that update states.

use super::view::View;
use super::{Array, Builder, Value, Variable};
use crate::Result;
use crate::error::ensure;
use crate::graph::{Element, MAX_NODES, Node, Op, Tensor};

impl Builder {
    /// Adds a node that reads `x`, the states and the constants, and writes its result and the
    /// next value of each state.
    pub fn recurrent(
        &mut self,
        op: Op,
        x: &Value,
        states: &[Variable],
        constants: &[(Array, Element)],
    ) -> Result<Value> {
        ensure!(self.graph.nodes.len() < MAX_NODES, "the model has more than {MAX_NODES} nodes");
        let mut inputs = vec![self.tensor(x)?];
        for &state in states {
            inputs.push(self.tensor(&self.read(state))?);
        }
        for (array, element) in constants {
            inputs.push(self.constant(array, *element)?);
        }
        let shape =
            op.output_shape(&Vec::from_iter(inputs.iter().map(|&id| &self.graph[id].shape[..])))?;
        let mut outputs =
            vec![self.graph.add_tensor(Tensor::new(&self.name, &shape, self.element))];
        for &before in &inputs[1..=states.len()] {
            outputs.push(
                self.graph.add_tensor(Tensor { constant: None, ..self.graph[before].clone() }),
            );
        }
        let node = Node { name: self.name.clone(), op, inputs, outputs: outputs.clone() };
        self.graph[outputs[0]].validate()?;
        self.graph.validate_node(&node)?;
        self.graph.nodes.push(node);
        for (&state, &after) in states.iter().zip(&outputs[1..]) {
            self.assign(state, &Value::Signal(View::plain(after, &self.graph[after].shape)))?;
        }
        Ok(Value::Signal(View::plain(outputs[0], &shape)))
    }
}
