//! The form that every reader produces and the rest of the compiler consumes.

mod cost;
mod loops;
mod validate;

use serde::{Deserialize, Serialize};
pub use thumbnet::int8::Quantization;
pub use thumbnet::unary::{Clamp, Unary};
pub use thumbnet::window::MAX_VALUES;

pub use crate::ops::*;
pub use crate::tensor::{Constant, Element, MAX_RANK, Tensor};
pub use cost::Cost;
pub(crate) use loops::turns_of;
pub use validate::MAX_NODES;

/// An index into [`Graph::tensors`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TensorId(pub usize);

/// A model as tensors and the nodes between them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    /// Every input, constant and node output.
    pub tensors: Vec<Tensor>,
    /// In an order in which they can run.
    pub nodes: Vec<Node>,
    /// What the caller fills in.
    pub inputs: Vec<TensorId>,
    /// What the caller reads.
    pub outputs: Vec<TensorId>,
    /// What lasts from one run to the next.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<State>,
}

/// A value that outlives a run. Nodes know nothing of it: they read one tensor and write another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// The constant that it holds after a reset.
    pub initial: TensorId,
    /// What it holds as a run starts. No node writes this.
    pub before: TensorId,
    /// What the next run is to find.
    pub after: TensorId,
}

/// One operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// The name in the model file. It is untrusted text.
    pub name: String,
    /// What it does.
    pub op: Op,
    /// What it reads, weights included.
    pub inputs: Vec<TensorId>,
    /// What it writes; at least one tensor.
    pub outputs: Vec<TensorId>,
}

impl Node {
    /// The first of its outputs, and for most operators the only one.
    pub fn output(&self) -> TensorId {
        self.outputs[0]
    }
}

impl Graph {
    /// Adds a tensor.
    pub fn add_tensor(&mut self, tensor: Tensor) -> TensorId {
        self.tensors.push(tensor);
        TensorId(self.tensors.len() - 1)
    }

    /// Adds a tensor for the caller to fill in.
    pub fn add_input(&mut self, name: &str, shape: &[usize], element: Element) -> TensorId {
        let input = self.add_tensor(Tensor::new(name, shape, element));
        self.inputs.push(input);
        input
    }

    /// Adds an f32 operand.
    pub fn add_constant(&mut self, name: &str, shape: &[usize], values: &[f32]) -> TensorId {
        self.add_tensor(Tensor::new(name, shape, Element::F32).holding(values))
    }

    /// Adds a state that starts as the constant `initial`, and gives its index. It stays as it is
    /// until its [`after`](State::after) is set.
    pub fn add_state(&mut self, initial: Tensor) -> usize {
        let before = self.add_tensor(Tensor { constant: None, ..initial.clone() });
        let initial = self.add_tensor(initial);
        self.states.push(State { initial, before, after: before });
        self.states.len() - 1
    }

    /// Adds a node that writes `output` and has its name.
    pub fn add_node(&mut self, op: Op, inputs: &[TensorId], output: Tensor) -> TensorId {
        let name = output.name.clone();
        let output = self.add_tensor(output);
        self.nodes.push(Node { name, op, inputs: inputs.to_vec(), outputs: vec![output] });
        output
    }

    /// Adds a layer with weights, and its constants.
    pub fn add_conv(
        &mut self,
        conv: Conv,
        input: TensorId,
        parameters: Parameters,
        output: Tensor,
    ) -> TensorId {
        let constants = conv.tensors(&output.name, parameters).into_iter();
        let inputs: Vec<_> =
            [input].into_iter().chain(constants.map(|t| self.add_tensor(t))).collect();
        self.add_node(Op::Conv(conv), &inputs, output)
    }

    /// The tensors of these ids.
    pub fn all(&self, ids: &[TensorId]) -> Vec<&Tensor> {
        ids.iter().map(|&id| &self[id]).collect()
    }

    /// The layer and its weights and biases, if a valid node is an [`Op::Conv`].
    pub fn conv<'a>(&'a self, node: &Node) -> Option<(Conv, Parameters<'a>)> {
        let Op::Conv(conv) = node.op else { return None };
        Some((conv, Parameters::of(&self.all(&node.inputs[1..]))?))
    }

    /// Makes node `index` another layer. Other nodes keep any constants that they shared with it.
    pub fn set_conv(&mut self, index: usize, conv: Conv, parameters: Parameters) {
        let tensors = conv.tensors(&self.nodes[index].name, parameters);
        let (readers, old) = (self.readers(), self.nodes[index].inputs.split_off(1));
        for (place, tensor) in tensors.into_iter().enumerate() {
            let id = match old.get(place) {
                Some(&id) if readers[id.0] == 1 => {
                    self[id] = Tensor { name: self[id].name.clone(), ..tensor };
                    id
                }
                _ => self.add_tensor(tensor),
            };
            self.nodes[index].inputs.push(id);
        }
        self.nodes[index].op = Op::Conv(conv);
    }

    /// Whether it holds nothing but floats.
    pub fn is_real(&self) -> bool {
        self.tensors.iter().all(|tensor| tensor.element.is_real())
    }

    /// What a run must leave behind: the outputs, and the next value of each state.
    pub(crate) fn results(&self) -> impl Iterator<Item = TensorId> {
        self.outputs.iter().copied().chain(self.states.iter().map(|state| state.after))
    }

    /// For each tensor, how often nodes, states and the caller read it.
    pub(crate) fn readers(&self) -> Vec<usize> {
        let mut readers = vec![0; self.tensors.len()];
        let by_nodes = self.nodes.iter().flat_map(|node| node.inputs.iter().copied());
        let initial = self.states.iter().map(|state| state.initial);
        by_nodes.chain(self.results()).chain(initial).for_each(|id| readers[id.0] += 1);
        readers
    }

    /// Every mention of a tensor.
    pub(crate) fn ids_mut(&mut self) -> impl Iterator<Item = &mut TensorId> {
        let of_nodes =
            self.nodes.iter_mut().flat_map(|n| n.inputs.iter_mut().chain(&mut n.outputs));
        let of_states =
            self.states.iter_mut().flat_map(|s| [&mut s.initial, &mut s.before, &mut s.after]);
        self.inputs.iter_mut().chain(&mut self.outputs).chain(of_nodes).chain(of_states)
    }
}

impl std::ops::Index<TensorId> for Graph {
    type Output = Tensor;

    fn index(&self, id: TensorId) -> &Tensor {
        &self.tensors[id.0]
    }
}

impl std::ops::IndexMut<TensorId> for Graph {
    fn index_mut(&mut self, id: TensorId) -> &mut Tensor {
        &mut self.tensors[id.0]
    }
}
