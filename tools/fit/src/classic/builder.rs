//! Shorthand for the f32 nodes that classical models are made of.

use thumbnet::window::{Convolution, Shape};
use thumbnet_build::graph::{
    Binary, BinaryKind, Clamp, Conv, Element, Graph, Op, Parameters, Reduce, ReduceKind, Tensor,
    TensorId,
};

pub struct Builder {
    graph: Graph,
    /// The input as one row.
    pub input: TensorId,
}

impl Builder {
    pub fn new(shape: Shape) -> Self {
        let mut graph = Graph::default();
        let Shape { height, width, channels } = shape;
        let axes =
            if shape.pixels() == 1 { &[1, channels][..] } else { &[1, height, width, channels] };
        let input = graph.add_input("input", axes, Element::F32);
        let mut builder = Self { graph, input };
        if shape.pixels() > 1 {
            builder.input = builder.node("flatten", Op::Reshape, &[input], &[1, shape.values()]);
        }
        builder
    }

    /// The graph, whose output is its last node's.
    pub fn finish(mut self) -> Graph {
        self.graph.outputs.extend(self.graph.nodes.last().map(|node| node.output()));
        self.graph
    }

    pub fn node(&mut self, name: &str, op: Op, inputs: &[TensorId], shape: &[usize]) -> TensorId {
        self.graph.add_node(op, inputs, Tensor::new(name, shape, Element::F32))
    }

    pub fn dense(
        &mut self,
        name: &str,
        input: TensorId,
        weights: Vec<f32>,
        bias: Vec<f32>,
    ) -> TensorId {
        let geometry = Convolution::dense(self.graph[input].values(), bias.len());
        let output = Tensor::new(name, &[1, geometry.maps], Element::F32);
        let parameters = Parameters::F32 { weights: &weights, bias: &bias };
        self.graph.add_conv(Conv { geometry, clamp: Clamp::NONE }, input, parameters, output)
    }

    /// Arithmetic whose result has the shape of `b`.
    pub fn binary(&mut self, name: &str, kind: BinaryKind, a: TensorId, b: TensorId) -> TensorId {
        let shape = self.graph[b].shape.clone();
        self.node(name, Op::Binary(Binary { kind, clamp: Clamp::NONE }), &[a, b], &shape)
    }

    /// Arithmetic with a constant of `shape`.
    pub fn with(
        &mut self,
        name: &str,
        kind: BinaryKind,
        a: TensorId,
        values: &[f32],
        shape: &[usize],
    ) -> TensorId {
        let constant = self.graph.add_constant(&format!("{name} operand"), shape, values);
        self.binary(name, kind, a, constant)
    }

    /// The sum of the squares in each of `rows` equal runs of `input`.
    pub fn squared_lengths(&mut self, input: TensorId, rows: usize) -> TensorId {
        let shape = [1, rows, self.graph[input].values() / rows];
        let squares = self.binary("squares", BinaryKind::Mul, input, input);
        let squares = self.node("rows", Op::Reshape, &[squares], &shape);
        self.node(
            "distances",
            Op::Reduce(Reduce { kind: ReduceKind::Sum, axes: vec![2] }),
            &[squares],
            &[1, rows],
        )
    }
}
