//! Converts between a [`Graph`] and a network that the core can train.

use thumbnet::layer::{Activation, Kind, Layer, Mistake, Operation, Pooling, Spec, lower};
use thumbnet::net::Plan;
use thumbnet::window::{Convolution, Shape, Sharing, Window};

use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{
    Clamp, Conv, Element, Graph, Node, Op, Parameters, Pool, PoolKind, Reduce, ReduceKind, Softmax,
    Tensor, Unary,
};

/// An f32 network that is one chain of the core's layers.
#[derive(Clone, Debug, PartialEq)]
pub struct Sequential {
    /// Each layer's weights and then its biases, in order.
    pub parameters: Vec<f32>,
    layers: Vec<Layer>,
}

impl Sequential {
    /// The network of `specs`, without parameters yet.
    pub fn new(input: Shape, specs: &[Spec]) -> Result<Self, Mistake> {
        let mut layers = vec![Layer::copy(input); specs.len().max(1)];
        let len = lower(input, specs, &mut layers)?;
        layers.truncate(len.max(1));
        Ok(Self { parameters: Vec::new(), layers })
    }

    /// Its layers and their costs.
    pub fn plan(&self) -> Plan<'_> {
        Plan::new(&self.layers)
    }

    /// The network that computes the same as `graph`.
    pub fn from_graph(graph: &Graph) -> Result<Self> {
        let (&[input], &[output]) = (&graph.inputs[..], &graph.outputs[..]) else {
            return Err(invalid!("only a model with one input and one output can be trained"));
        };
        ensure!(graph.states.is_empty(), "only a model without state can be trained");
        ensure!(
            graph.is_real(),
            "only an f32 model can be trained whole, and this one is quantized"
        );
        let start = input_shape(graph, &graph[input].shape);
        let (mut tensor, mut shape) = (input, start);
        let (mut specs, mut parameters) = (Vec::new(), Vec::new());
        for node in &graph.nodes {
            let refusal = |why| {
                invalid!("node {:?} ({}) cannot be trained: {why}", node.name, node.op.name())
            };
            let conv = graph.conv(node);
            if node.inputs[0] != tensor || (node.inputs.len() > 1 && conv.is_none()) {
                return Err(refusal("the model must be one chain of layers"));
            }
            for spec in specs_of(graph, node, shape).map_err(refusal)? {
                shape = spec.on(shape).map_err(|_| refusal("it does not fit its input"))?.output;
                specs.push(spec);
            }
            if let Some((_, Parameters::F32 { weights, bias })) = conv {
                parameters.extend(weights.iter().chain(bias));
            }
            tensor = node.output();
        }
        ensure!(tensor == output, "only a model that is one chain of layers can be trained");
        let network = Self::new(start, &specs).expect("each layer was checked");
        Ok(Self { parameters, ..network })
    }

    /// The graph that computes the same. Dropout is left out.
    ///
    /// # Panics
    /// If it has too few parameters.
    pub fn to_graph(&self) -> Graph {
        let mut graph = Graph::default();
        let mut tensor = graph.add_input("input", &axes(self.plan().input()), Element::F32);
        let mut parameters = &self.parameters[..];
        for (index, layer) in self.layers.iter().enumerate() {
            let own;
            (own, parameters) = parameters.split_at(layer.parameters());
            let (weights, bias) = own.split_at(layer.weights());
            for op in ops_of(layer) {
                let name = format!("{}_{index}", op.name().replace(' ', "_"));
                let output = Tensor::new(&name, &axes(layer.output), Element::F32);
                tensor = match op {
                    Op::Conv(conv) => {
                        graph.add_conv(conv, tensor, Parameters::F32 { weights, bias }, output)
                    }
                    op => graph.add_node(op, &[tensor], output),
                };
            }
        }
        graph.outputs.push(tensor);
        graph
    }

    /// A [`network!`](thumbnet::network) that declares these layers as the type `name`.
    pub fn source(&self, name: &str) -> String {
        const TYPES: &str = "::thumbnet::prelude::";
        let Shape { height, width, channels } = self.plan().input();
        let mut source = format!(
            "::thumbnet::network! {{\n    /// A generated network.\n    pub type {name} = {TYPES}Input<{height}, {width}, {channels}>"
        );
        for layer in &self.layers {
            source += &format!("\n        => {}", type_of(layer, TYPES));
            if layer.activation != Activation::Identity {
                source += &format!(" => {TYPES}{:?}", layer.activation);
            }
        }
        source + ";\n}\n"
    }
}

/// The axes of a tensor that holds one example of `shape`.
fn axes(shape: Shape) -> Vec<usize> {
    match shape {
        Shape { height: 1, width: 1, channels } => vec![1, channels],
        Shape { height: 1, width, channels } => vec![1, width, channels],
        Shape { height, width, channels } => vec![1, height, width, channels],
    }
}

/// The shape that the first window reads, or else the one that these `axes` suggest.
fn input_shape(graph: &Graph, axes: &[usize]) -> Shape {
    let first = graph.nodes.iter().find_map(|node| match node.op {
        Op::Conv(Conv { geometry, .. }) => Some(geometry.input),
        Op::Pool(Pool { input, .. }) => Some(input),
        _ => None,
    });
    match (first, axes) {
        (Some(shape), _) if shape.pixels() > 1 => shape,
        (_, &[1, height, width, channels]) => Shape::new(height, width, channels),
        (_, &[1, width, channels]) => Shape::new(1, width, channels),
        _ => Shape::flat(axes.iter().product()),
    }
}

/// The layers that do what `node` does to an input of `shape`, or why there are none.
fn specs_of(graph: &Graph, node: &Node, shape: Shape) -> Result<Vec<Spec>, &'static str> {
    const NO_GRADIENT: &str = "the core has no gradient for it";
    let activation = |activation| Spec::new(Kind::Activation(activation));
    let with = |spec, clamp| match clamp {
        Clamp::NONE => Ok(vec![spec]),
        _ => match Activation::from_unary(Unary::Clamp(clamp)) {
            Some(clamp) => Ok(vec![spec, activation(clamp)]),
            None => Err("the only clamps that can are ReLU and ReLU6"),
        },
    };
    let input = &graph[node.inputs[0]];
    let keeps_channels = input.shape.last() == Some(&shape.channels);
    match node.op {
        _ if input.values() != shape.values() => Err("it works on a batch"),
        Op::Conv(Conv { geometry, clamp })
            if geometry == Convolution::dense(shape.values(), geometry.maps) =>
        {
            with(Spec::new(Kind::Dense(geometry.maps)), clamp)
        }
        Op::Conv(Conv {
            geometry: Convolution { input, window, maps, groups, sharing },
            clamp,
        }) if input == shape => {
            with(Spec { window, groups, sharing, ..Spec::new(Kind::Conv(maps)) }, clamp)
        }
        Op::Pool(Pool { kind, input, window, clamp }) if input == shape => {
            let pooling = if kind == PoolKind::Max { Pooling::Max } else { Pooling::Average };
            with(Spec { window, ..Spec::new(Kind::Pool(pooling)) }, clamp)
        }
        Op::Conv(_) | Op::Pool(_) => Err("its input has been reshaped"),
        Op::Reduce(Reduce { kind: ReduceKind::Mean, ref axes })
            if keeps_channels
                && !axes.contains(&(input.shape.len() - 1))
                && graph[node.output()].values() == shape.channels =>
        {
            Ok(vec![Spec::new(Kind::GlobalPool(Pooling::Average))])
        }
        Op::Reshape => Ok(vec![]),
        Op::Unary(Unary::Clamp(clamp)) => with(activation(Activation::Identity), clamp),
        Op::Unary(function) => {
            Ok(vec![activation(Activation::from_unary(function).ok_or(NO_GRADIENT)?)])
        }
        Op::Softmax(Softmax { beta: 1.0 }) if keeps_channels => {
            Ok(vec![activation(Activation::Softmax)])
        }
        _ => Err(NO_GRADIENT),
    }
}

/// The operations that do what `layer` does outside training.
fn ops_of(layer: &Layer) -> impl Iterator<Item = Op> {
    let (clamp, after) = match layer.activation.unary() {
        Some(Unary::Clamp(clamp)) => (clamp, None),
        Some(function) => (Clamp::NONE, Some(Op::Unary(function))),
        None if layer.activation == Activation::Softmax => {
            (Clamp::NONE, Some(Op::Softmax(Softmax { beta: 1.0 })))
        }
        None => (Clamp::NONE, None),
    };
    let main = match layer.operation {
        Operation::Weights { geometry, .. } => Some(Op::Conv(Conv { geometry, clamp })),
        Operation::Pool(pooling, window) => {
            let kind = if pooling == Pooling::Max { PoolKind::Max } else { PoolKind::Average };
            Some(Op::Pool(Pool { kind, input: layer.input, window, clamp }))
        }
        Operation::Dropout(_) => (clamp != Clamp::NONE).then_some(Op::Unary(Unary::Clamp(clamp))),
    };
    main.into_iter().chain(after)
}

/// The typed layer for the operation of `layer`, with `path` before each name.
fn type_of(layer: &Layer, path: &str) -> String {
    let wrap = |inner: String, applies: bool, option: &str, sizes: &[usize]| {
        let sizes: String = sizes.iter().map(|size| format!(", {size}")).collect();
        if applies { format!("{path}{option}<{inner}{sizes}>") } else { inner }
    };
    let windowed = |start: String, Window { rows, columns }| {
        let text = format!(
            "{path}{start}{}, {}, {}, {}>",
            rows.size, columns.size, rows.stride, columns.stride
        );
        let padding = [rows.before, rows.after, columns.before, columns.after];
        let dilation = [rows.dilation, columns.dilation];
        wrap(
            wrap(text, padding != [0; 4], "Padded", &padding),
            dilation != [1; 2],
            "Dilated",
            &dilation,
        )
    };
    match layer.operation {
        Operation::Weights { geometry, frozen, .. } => {
            let Convolution { window, maps, groups, sharing, .. } = geometry;
            let text = match sharing {
                _ if geometry == Convolution::dense(layer.input.values(), maps) => {
                    format!("{path}Dense<{maps}>")
                }
                Sharing::Nothing => windowed(format!("Local2d<{maps}, "), window),
                _ => windowed(format!("Conv2d<{maps}, "), window),
            };
            let text = wrap(text, sharing == Sharing::Weights, "UnitBias", &[]);
            wrap(wrap(text, groups != 1, "Grouped", &[groups]), frozen, "Frozen", &[])
        }
        Operation::Pool(Pooling::Max, window) => windowed("MaxPool2d<".to_owned(), window),
        Operation::Pool(Pooling::Average, window) => windowed("AvgPool2d<".to_owned(), window),
        Operation::Dropout(share) => format!("{path}Dropout<{}>", (share * 100.0).round()),
    }
}
