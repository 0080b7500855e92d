//! Builds a graph from the operators of any file format.
//!
//! Whatever depends on constants alone is computed here. Reshapes and transposes only change a
//! [`View`], and become nodes when a layer needs its input stored in another order. That is how a
//! channels-first model comes to run channels-last with hardly a transpose.

mod arithmetic;
mod array;
mod choice;
mod indexing;
mod inputs;
mod layer_norm;
mod layers;
mod layout;
mod loops;
mod recurrent;
mod resize;
mod state;
mod transposed;
mod view;

use std::collections::HashMap;

pub(crate) use array::{Array, Encoding, Kind};
pub(crate) use indexing::Edge;
pub(crate) use layers::{Filters, check_window};
pub(crate) use layout::{axes, axis, slice};
pub(crate) use loops::Turn;
pub(crate) use state::Variable;
use view::{Run, View};

use crate::error::{ensure, invalid};
use crate::graph::{
    Constant, Element, Graph, MAX_NODES, Node, Op, Quantization, Tensor, TensorId, Transpose,
};
use crate::{About, Error, Model, Refusal, Result};

/// Longer names are cut.
pub(crate) const MAX_NAME: usize = 200;

/// What an operator in a file reads or writes.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Constant(Array),
    /// Depends on the model's inputs.
    Signal(View),
    /// The output of a node that was refused, or that a later node may stand in for.
    Skipped,
}

impl Value {
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Constant(array) => &array.shape,
            Self::Signal(view) => &view.shape,
            Self::Skipped => &[],
        }
    }

    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The values of an operand that only a constant can be.
    pub fn constant(&self) -> Result<&Array> {
        match self {
            Self::Constant(array) => Ok(array),
            _ => Err(invalid!(
                "an operand depends on the model's input, where only a constant is supported; \
                 if that input is a setting, fix it with `--input-value`, or with `ImportOptions` \
                 in build.rs; or else build the layer another way, or move it out of the model"
            )),
        }
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Self {
        Self::Constant(array)
    }
}

pub(crate) struct Builder {
    graph: Graph,
    channels_first: bool,
    /// The name of the file's node that is being translated.
    name: String,
    /// The type that it writes.
    pub element: Element,
    /// How the file stored weights that have been expanded to f32.
    pub expanded_weights: Option<&'static str>,
    /// Views that have been stored in order already.
    stored: HashMap<(TensorId, Vec<Run>), TensorId>,
    /// What each explicit broadcast was made from.
    expanded: HashMap<View, Value>,
    /// How many more constant values may be made.
    budget: usize,
    /// Whether the node has read [`Value::Skipped`], so that its failure is no news.
    blocked: bool,
    refusals: Vec<Refusal>,
    is_in_loop: bool,
    inputs: inputs::Inputs,
}

impl Builder {
    pub fn new(file_bytes: usize, channels_first: bool) -> Self {
        let mut builder = Self {
            graph: Graph::default(),
            channels_first,
            name: String::new(),
            element: Element::F32,
            expanded_weights: None,
            stored: HashMap::new(),
            expanded: HashMap::new(),
            budget: 1 << 22,
            blocked: false,
            refusals: Vec::new(),
            is_in_loop: false,
            inputs: Default::default(),
        };
        builder.allow(file_bytes);
        builder
    }

    /// Declares an output, and stores it as the file describes it.
    pub fn output(&mut self, name: &str, value: Result<Value>) {
        self.begin(name);
        if let Err(error) = value.and_then(|value| self.store_output(name, &value)) {
            // An output that follows a refused node is no news, but none may go missing unsaid.
            self.blocked = !self.refusals.is_empty();
            self.refuse("output", &error);
        }
    }

    fn store_output(&mut self, name: &str, value: &Value) -> Result<()> {
        let view = self.signal(value)?;
        let varies = self.graph[view.tensor].constant.is_none();
        ensure!(varies, "it does not depend on the model's input; leave it out of the export");
        let stored = self.store(&view)?;
        let taken = self.graph.inputs.contains(&stored) || self.graph.outputs.contains(&stored);
        let output = if taken {
            self.node(Op::Reshape, &[stored], &view.shape, self.graph[stored].element)?
        } else {
            self.with_shape(stored, &view.shape)?
        };
        name.clone_into(&mut self.graph.tensors[output.0].name);
        self.graph.outputs.push(output);
        Ok(())
    }

    /// Starts on a node of the file.
    pub fn begin(&mut self, name: &str) {
        self.name = name.chars().take(MAX_NAME).collect();
        (self.element, self.blocked) = (Element::F32, false);
    }

    /// Passes on an operand of the node, unless it comes from a skipped one.
    pub fn operand(&mut self, value: Value) -> Result<Value> {
        // With the budget spent, every further node would work hard only to fail the same way.
        let skipped = matches!(value, Value::Skipped) || self.budget == 0;
        self.blocked |= skipped;
        ensure!(!skipped, "it follows a node that was skipped");
        Ok(value)
    }

    /// Notes why the node cannot run, and gives what stands in for its outputs.
    pub fn refuse(&mut self, operator: &str, error: &Error) -> Value {
        if !self.blocked {
            let (node, operator) = (self.name.clone(), operator.to_owned());
            self.refusals.push(Refusal { node, operator, reason: error.to_string() });
        }
        Value::Skipped
    }

    /// What the readers of a refused node's output get, if the file says what that is like, so that
    /// they are checked too.
    pub fn stand_in(&mut self, shape: &[usize], element: Element) -> Value {
        let tensor = Tensor::new(&self.name, shape, element);
        // Integers are likely to be sizes, which their readers would need to be constant.
        let is_data = !matches!(element, Element::I32(_) | Element::I64);
        if self.refusals.is_empty() || !is_data || tensor.validate().is_err() {
            return Value::Skipped;
        }
        Value::Signal(View::plain(self.graph.add_tensor(tensor), shape))
    }

    /// The model, or every node that was refused.
    pub fn finish(self) -> Result<Model> {
        self.inputs.check()?;
        let Self { mut graph, channels_first, expanded_weights, refusals, .. } = self;
        if !refusals.is_empty() {
            return Err(Error::Unsupported(refusals));
        }
        graph.validate()?;
        layer_norm::restore(&mut graph);
        graph.simplify();
        let is_real =
            |node: &Node| matches!(node.op, Op::Conv(_)) && graph[node.output()].element.is_real();
        let expanded_weights =
            expanded_weights.filter(|_| graph.nodes.iter().any(is_real)).map(String::from);
        Ok(Model { graph, about: About { channels_first, expanded_weights, ..About::default() } })
    }

    /// The type of a value, were it a tensor of the graph.
    pub fn element_of(&self, value: &Value) -> Element {
        match value {
            Value::Signal(view) => self.graph[view.tensor].element,
            Value::Constant(Array { kind: Kind::Quantized(quantization), .. }) => {
                Element::I8(*quantization)
            }
            Value::Constant(Array { kind: Kind::BOOL, .. }) => Element::Bool,
            Value::Constant(Array { kind: Kind::I32, .. }) => Element::I32(Quantization::UNSCALED),
            Value::Constant(Array { kind: Kind::Quantized16(quantization), .. }) => {
                Element::I16(*quantization)
            }
            _ => Element::F32,
        }
    }

    /// A value as a view of a tensor, which for a constant is a new one.
    fn signal(&mut self, value: &Value) -> Result<View> {
        match value {
            Value::Signal(view) => Ok(view.clone()),
            Value::Constant(array) => Ok(View::plain(self.tensor(value)?, &array.shape)),
            Value::Skipped => Err(invalid!("it follows a node that was skipped")),
        }
    }

    /// Adds a node, after checking it. One that reads only constants is run now instead.
    fn node(
        &mut self,
        op: Op,
        inputs: &[TensorId],
        shape: &[usize],
        element: Element,
    ) -> Result<TensorId> {
        ensure!(self.graph.nodes.len() < MAX_NODES, "the model has more than {MAX_NODES} nodes");
        let output = self.graph.add_tensor(Tensor::new(&self.name, shape, element));
        let node =
            Node { name: self.name.clone(), op, inputs: inputs.to_vec(), outputs: vec![output] };
        self.graph[output].validate()?;
        if inputs.iter().all(|&input| self.graph[input].constant.is_some()) {
            self.graph[output].constant = Some(self.evaluate(node)?);
        } else {
            self.graph.validate_node(&node)?;
            self.graph.nodes.push(node);
        }
        Ok(output)
    }

    /// What the kernels make of a node's constant inputs.
    fn evaluate(&mut self, node: Node) -> Result<Constant> {
        let mut graph = Graph::default();
        let inputs =
            Vec::from_iter(node.inputs.iter().map(|&id| graph.add_tensor(self.graph[id].clone())));
        let first = inputs.first().and_then(|&id| graph[id].constant.take());
        let first = first.ok_or(invalid!("it has no inputs"))?;
        graph.inputs = vec![inputs[0]];
        graph.outputs = vec![graph.add_node(node.op, &inputs, self.graph[node.outputs[0]].clone())];
        graph.validate()?;
        self.spend(graph.cost().macs + graph.tensors.iter().map(Tensor::values).sum::<usize>())?;
        let mut runner = Model { graph, about: About::default() }.runner()?;
        Ok(Constant::new(&runner.run_raw(first.values())?))
    }

    /// Adds a node that depends on the shapes of its operands.
    fn shaped_node(&mut self, op: Op, operands: &[Value], element: Element) -> Result<Value> {
        let shape = op.output_shape(&operands.iter().map(Value::shape).collect::<Vec<_>>())?;
        let inputs: Result<Vec<_>> = operands.iter().map(|value| self.tensor(value)).collect();
        let output = self.node(op, &inputs?, &shape, element)?;
        Ok(Value::Signal(View::plain(output, &shape)))
    }

    /// A tensor with the values and the shape of `value`.
    fn tensor(&mut self, value: &Value) -> Result<TensorId> {
        let Value::Constant(array) = value else {
            let view = self.signal(value)?;
            let stored = self.store(&view)?;
            return self.with_shape(stored, value.shape());
        };
        self.constant(array, self.element_of(value))
    }

    /// A tensor that stores the values of `array` as `element`.
    fn constant(&mut self, array: &Array, element: Element) -> Result<TensorId> {
        self.spend(array.values.len())?;
        let values = array.values.iter();
        let tensor = Tensor::new(&self.name, &array.shape, element);
        let tensor = match element {
            Element::F32 => tensor.holding(&Vec::from_iter(values.map(|&value| value as f32))),
            Element::I8(_)
            | Element::U8(_)
            | Element::I16(_)
            | Element::I32(_)
            | Element::I64
            | Element::Bool => {
                let bytes =
                    |&value: &f64| (value as i64).to_le_bytes().into_iter().take(element.bytes());
                tensor.holding(&Vec::from_iter(values.flat_map(bytes)))
            }
        };
        tensor.validate()?;
        Ok(self.graph.add_tensor(tensor))
    }

    fn with_shape(&mut self, tensor: TensorId, shape: &[usize]) -> Result<TensorId> {
        if self.graph[tensor].shape == shape {
            return Ok(tensor);
        }
        self.node(Op::Reshape, &[tensor], shape, self.graph[tensor].element)
    }

    /// A tensor, of any shape, that holds a view's values in order.
    fn store(&mut self, view: &View) -> Result<TensorId> {
        let key = (view.tensor, view.runs.clone());
        if view.is_plain() {
            return Ok(view.tensor);
        } else if let Some(&stored) = self.stored.get(&key) {
            return Ok(stored);
        }
        let outer_runs = |run: &Run| view.runs.iter().filter(|o| o.stride > run.stride).count();
        let permutation: Vec<usize> = view.runs.iter().map(outer_runs).collect();
        let sizes: Vec<usize> = view.runs.iter().map(|run| run.size).collect();
        let shape: Vec<usize> = layout::inverse(&permutation).iter().map(|&i| sizes[i]).collect();
        let input = self.with_shape(view.tensor, &shape)?;
        let element = self.graph[input].element;
        let stored =
            self.node(Op::Transpose(Transpose { permutation }), &[input], &sizes, element)?;
        self.stored.insert(key, stored);
        Ok(stored)
    }
}
