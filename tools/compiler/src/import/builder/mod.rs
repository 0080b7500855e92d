//! Builds a graph from the operators of any file format.
//!
//! Whatever depends on constants alone is computed here. Reshapes and transposes only change a
//! [`View`], and become nodes when a layer needs its input stored in another order. That is how a
//! channels-first model comes to run channels-last with hardly a transpose.

mod arithmetic;
mod array;
mod layers;
mod layout;
mod view;

use std::collections::HashMap;

pub(crate) use array::{Array, Encoding, Kind};
pub(crate) use layers::{Filters, check_window};
pub(crate) use layout::{axes, axis, slice};
use view::{Run, View};

use crate::error::{ensure, invalid};
use crate::graph::{Element, Graph, MAX_NODES, Node, Op, Tensor, TensorId, Transpose};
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
                 build the layer another way, or move it out of the model"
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
    /// Views that have been stored in order already.
    stored: HashMap<(TensorId, Vec<Run>), TensorId>,
    /// What each explicit broadcast was made from.
    expanded: HashMap<View, Value>,
    /// How many more constant values may be made.
    budget: usize,
    /// Whether the node has read [`Value::Skipped`], so that its failure is no news.
    blocked: bool,
    refusals: Vec<Refusal>,
}

impl Builder {
    pub fn new(file_bytes: usize, channels_first: bool) -> Self {
        let mut builder = Self {
            graph: Graph::default(),
            channels_first,
            name: String::new(),
            element: Element::F32,
            stored: HashMap::new(),
            expanded: HashMap::new(),
            budget: 1 << 22,
            blocked: false,
            refusals: Vec::new(),
        };
        builder.allow(file_bytes);
        builder
    }

    /// Declares an input. Sizes that the file leaves open are `None`.
    pub fn input(
        &mut self,
        name: &str,
        sizes: &[Option<usize>],
        element: Element,
    ) -> Result<Value> {
        ensure!(
            sizes.iter().skip(1).all(Option::is_some),
            "only the batch may vary in size; export the model with a fixed input shape"
        );
        let shape: Vec<usize> = sizes.iter().map(|size| size.unwrap_or(1)).collect();
        let input = self.graph.add_input(name, &shape, element);
        self.graph[input].validate()?;
        Ok(Value::Signal(View::plain(input, &shape)))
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

    /// The model, or every node that was refused.
    pub fn finish(self) -> Result<Model> {
        let Self { mut graph, channels_first, refusals, .. } = self;
        if !refusals.is_empty() {
            return Err(Error::Unsupported(refusals));
        }
        graph.validate()?;
        graph.simplify();
        Ok(Model { graph, about: About { channels_first, ..About::default() } })
    }

    /// The type of a value, were it a tensor of the graph.
    pub fn element_of(&self, value: &Value) -> Element {
        match value {
            Value::Signal(view) => self.graph[view.tensor].element,
            Value::Constant(Array { kind: Kind::Quantized(quantization), .. }) => {
                Element::I8(*quantization)
            }
            _ => Element::F32,
        }
    }

    fn signal(&self, value: &Value) -> Result<View> {
        match value {
            Value::Signal(view) => Ok(view.clone()),
            _ => Err(invalid!("it does not depend on the model's input; fold it before export")),
        }
    }

    /// Adds a node, after checking it.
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
        self.graph.validate_node(&node)?;
        self.graph.nodes.push(node);
        Ok(output)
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
            let stored = self.store(&self.signal(value)?)?;
            return self.with_shape(stored, value.shape());
        };
        self.spend(array.values.len())?;
        let (element, values) = (self.element_of(value), array.values.iter());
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
