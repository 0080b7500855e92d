//! Version 1 of the model file, where a node had one output and a layer held its own weights.

use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use crate::Result;
use crate::error::invalid;
use crate::graph::{self, Element, Op, Quantization, Tensor, TensorId};

#[derive(Deserialize)]
pub struct Graph {
    tensors: Vec<Tensor>,
    nodes: Vec<Node>,
    inputs: Vec<TensorId>,
    outputs: Vec<TensorId>,
}

#[derive(Deserialize)]
struct Node {
    name: String,
    op: Op,
    inputs: Vec<TensorId>,
    output: TensorId,
}

impl Graph {
    /// The same graph, with the arrays `nodes.N.weights`, `.bias` and `.scales` as tensors.
    pub fn upgrade(self, arrays: &SafeTensors) -> Result<graph::Graph> {
        let Self { tensors, nodes, inputs, outputs } = self;
        let mut graph = graph::Graph { tensors, inputs, outputs, ..Default::default() };
        for (index, Node { name, op, mut inputs, output }) in nodes.into_iter().enumerate() {
            for part in ["weights", "bias", "scales"] {
                let key = format!("nodes.{index}.{part}");
                let Ok(array) = arrays.tensor(&key) else { continue };
                let element = match array.dtype() {
                    Dtype::F32 => Element::F32,
                    Dtype::I8 => Element::I8(Quantization::UNSCALED),
                    Dtype::I32 => Element::I32(Quantization::UNSCALED),
                    other => return Err(invalid!("the array {key} holds {other}")),
                };
                let tensor = Tensor::new(&format!("{name}.{part}"), array.shape(), element);
                inputs.push(graph.add_tensor(tensor.holding(array.data())));
            }
            graph.nodes.push(graph::Node { name, op, inputs, outputs: vec![output] });
        }
        Ok(graph)
    }
}
