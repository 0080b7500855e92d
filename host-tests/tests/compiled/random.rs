//! Seeded random graphs over every operator, with scales that suit their values.

mod operators;

use fastrand::Rng;
use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};
use thumbnet_build::Model;
use thumbnet_build::graph::{
    Binary, BinaryKind, Clamp, Concat, Constant, Conv, Element, Graph, Normalize, NormalizeKind,
    Op, Pad, Parameters, Pool, PoolKind, Quantization, Reduce, ReduceKind, Slice, Softmax, Tensor,
    TensorId, Transpose, Unary,
};

use crate::reference::{Array, evaluate};

/// Between them, these fill and overlap every width of lanes.
pub const CHANNELS: [usize; 10] = [1, 2, 3, 4, 6, 7, 8, 13, 16, 36];

pub struct Builder {
    pub rng: Rng,
    pub graph: Graph,
    int8: bool,
    /// Typical values of each tensor.
    samples: Vec<Array>,
}

/// A branching graph of about `nodes` nodes.
pub fn model(seed: u64, int8: bool, nodes: usize) -> Model {
    let mut builder = Builder::new(seed, int8);
    let shape = builder.image();
    let mut tensors = vec![builder.input(&shape)];
    while builder.graph.nodes.len() < nodes {
        let back = if builder.rng.u8(..5) == 0 { builder.rng.usize(..tensors.len()) } else { 0 };
        let next = builder.any_node(tensors[tensors.len() - 1 - back]);
        // Starting again keeps tensors from dwindling to one value, or from growing on and on.
        if !(8..3000).contains(&builder.graph[next].values()) {
            let shape = builder.image();
            tensors.push(builder.input(&shape));
        } else {
            tensors.push(next);
        }
    }
    builder.finish()
}

/// Cases of random input, then the two extremes.
pub fn cases(model: &Model, seed: u64) -> Vec<u8> {
    let (mut rng, runner) = (Rng::with_seed(seed), model.runner().unwrap());
    let mut real: Vec<f32> =
        (0..2 * runner.input_values()).map(|_| rng.f32() * 6.0 - 3.0).collect();
    real.extend([-9.0, 9.0].iter().flat_map(|&end| vec![end; runner.input_values()]));
    runner.encode(&real).unwrap()
}

/// Symmetric int8 weights, their biases, and a scale for each map.
pub fn quantize(
    geometry: &Convolution,
    weights: &[f32],
    bias: &[f32],
    input_scale: f32,
) -> (Vec<i8>, Vec<i32>, Vec<f32>) {
    let map = |weight: usize| weight / geometry.filter_len() % geometry.maps;
    let mut scales = vec![1e-6f32; geometry.maps];
    for (index, weight) in weights.iter().enumerate() {
        scales[map(index)] = scales[map(index)].max(weight.abs() / 127.0);
    }
    let weight = |(index, weight): (usize, &f32)| (weight / scales[map(index)]).round() as i8;
    let unit = |index: usize| input_scale * scales[index % geometry.maps];
    let bias = bias.iter().enumerate().map(|(i, bias)| (bias / unit(i)).round() as i32).collect();
    (weights.iter().enumerate().map(weight).collect(), bias, scales)
}

/// The int8 element that just holds these values and zero.
pub fn covering(values: &[f64]) -> Element {
    let min = values.iter().copied().fold(-0.05, f64::min);
    let scale = (values.iter().copied().fold(0.05, f64::max) - min) / 253.0;
    int8(scale as f32, (-127.0 - min / scale).round() as i32)
}

fn int8(scale: f32, zero_point: i32) -> Element {
    Element::I8(Quantization { scale, zero_point })
}

pub fn scale(element: Element) -> f32 {
    element.quantization().map_or(1.0, |quantization| quantization.scale)
}

impl Builder {
    pub fn new(seed: u64, int8: bool) -> Self {
        Self { rng: Rng::with_seed(seed), graph: Graph::default(), int8, samples: Vec::new() }
    }

    /// Makes every tensor that nothing reads an output, and one more.
    pub fn finish(mut self) -> Model {
        let nodes = &self.graph.nodes;
        let extra = nodes[self.rng.usize(..nodes.len())].output();
        let unread = |id: &TensorId| *id == extra || nodes.iter().all(|n| !n.inputs.contains(id));
        self.graph.outputs = nodes.iter().map(|node| node.output()).filter(unread).collect();
        Model { graph: self.graph, about: Default::default() }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn reals(&mut self, len: usize, limit: f32) -> Vec<f32> {
        (0..len).map(|_| (self.rng.f32() * 2.0 - 1.0) * limit).collect()
    }

    pub fn image(&mut self) -> [usize; 4] {
        [1, self.rng.usize(1..9), self.rng.usize(2..10), self.pick(&CHANNELS)]
    }

    fn element(&mut self, values: &[f64]) -> Element {
        match covering(values) {
            _ if !self.int8 => Element::F32,
            // Powers of two make ties, and saturate.
            Element::I8(q) if self.rng.u8(..5) == 0 => {
                int8(q.scale.log2().floor().exp2(), q.zero_point)
            }
            element => element,
        }
    }

    fn tensor(&mut self, shape: &[usize], element: Option<Element>) -> TensorId {
        let values = self.reals(shape.iter().product(), 3.0).into_iter().map(f64::from).collect();
        let sample = Array { shape: shape.to_vec(), values };
        let element = element.unwrap_or_else(|| self.element(&sample.values));
        self.samples.push(sample);
        self.graph.add_tensor(Tensor::new("", shape, element))
    }

    pub fn input(&mut self, shape: &[usize]) -> TensorId {
        let input = self.tensor(shape, None);
        self.graph.inputs.push(input);
        input
    }

    pub fn constant(&mut self, shape: &[usize], element: Option<Element>) -> TensorId {
        let id = self.tensor(shape, element);
        let bytes: Vec<u8> = match self.graph[id].values() {
            len if self.int8 => (0..len).map(|_| self.rng.u8(..)).collect(),
            _ => self.samples[id.0].values.iter().flat_map(|&v| (v as f32).to_le_bytes()).collect(),
        };
        self.graph[id].constant = Some(Constant::new(&bytes));
        id
    }

    pub fn node(&mut self, op: Op, inputs: &[TensorId]) -> TensorId {
        let from = self.graph[inputs[0]].element;
        let samples: Vec<&Array> = inputs.iter().map(|id| &self.samples[id.0]).collect();
        let mut sample = evaluate(&op, &samples, scale(from).into());
        let usual = self.rng.u8(..4) > 0;
        let element = match op {
            Op::Compare(_) => Element::Bool,
            Op::Select => self.graph[inputs[1]].element,
            _ if !self.int8 => from,
            Op::Tile(_) | Op::Gather(_) | Op::Resize(_) => from,
            Op::Binary(Binary { kind: BinaryKind::Max | BinaryKind::Min, .. }) => from,
            Op::Normalize(Normalize { kind: NormalizeKind::L2, .. }) => int8(1.0 / 128.0, 0),
            Op::Pool(_) | Op::Concat(_) | Op::Pad(_) | Op::Slice(_) => from,
            Op::Transpose(_) | Op::Reshape => from,
            Op::Softmax(_) => int8(1.0 / 256.0, -128),
            Op::LogSoftmax => int8(1.0 / 16.0, 127),
            Op::Unary(Unary::Sigmoid) if usual => int8(1.0 / 256.0, -128),
            Op::Unary(Unary::Tanh) if usual => int8(1.0 / 128.0, 0),
            Op::Unary(Unary::Clamp(_)) if usual => from,
            _ => self.element(&sample.values),
        };
        if op == Op::Reshape {
            self.rng.shuffle(&mut sample.shape[1..]);
        }
        let name = format!("{} {}", op.name(), self.graph.nodes.len());
        let output = Tensor::new(&name, &sample.shape, element);
        self.samples.push(sample);
        self.graph.add_node(op, inputs, output)
    }

    pub fn convert(&mut self, input: TensorId, element: Element) -> TensorId {
        let output = self.node(Op::Convert, &[input]);
        self.graph.tensors[output.0].element = element;
        output
    }

    fn clamp(&mut self) -> Clamp {
        let odd = Clamp { min: Some(-0.7), max: Some(1.3) };
        self.pick(&[Clamp::NONE, Clamp::NONE, Clamp::NONE, Clamp::RELU, Clamp::RELU6, odd])
    }

    fn axis(&mut self, inputs: usize) -> Axis {
        let dilation = if inputs > 2 { self.pick(&[1, 1, 2]) } else { 1 };
        let axis = Axis { dilation, ..Axis::valid(self.rng.usize(1..4), self.pick(&[1, 1, 2])) };
        if axis.span() > inputs || self.rng.bool() { axis.same(inputs) } else { axis }
    }

    fn window(&mut self, input: Shape) -> Window {
        Window { rows: self.axis(input.height), columns: self.axis(input.width) }
    }

    /// Dense, convolution, depthwise, grouped or local, with its weights and biases.
    pub fn layer(&mut self, input: Shape) -> (Convolution, Vec<f32>, Vec<f32>) {
        let groups = self.pick(&[1, 1, 1, input.channels, 2 - input.channels % 2]);
        let maps = groups * self.rng.usize(1..=(9 / groups).max(2));
        let usual = Sharing::WeightsAndBias;
        let sharing = self.pick(&[usual, usual, usual, Sharing::Weights, Sharing::Nothing]);
        let geometry = match self.rng.u8(..6) {
            0 => Convolution::dense(input.values(), maps + 7),
            _ => Convolution { input, window: self.window(input), maps, groups, sharing },
        };
        let weights = self.reals(geometry.weights(), 1.5 / (geometry.filter_len() as f32).sqrt());
        (geometry, weights, self.reals(geometry.biases(), 0.5))
    }

    pub fn shape(&self, tensor: TensorId) -> Shape {
        let shape = &self.graph[tensor].shape;
        Shape::new(shape[0] * shape[1], shape[2], shape[3])
    }

    fn conv(&mut self, input: TensorId) -> TensorId {
        let layer = self.layer(self.shape(input));
        self.conv_of(input, layer)
    }

    pub fn conv_of(
        &mut self,
        input: TensorId,
        (geometry, weights, bias): (Convolution, Vec<f32>, Vec<f32>),
    ) -> TensorId {
        let int8 = quantize(&geometry, &weights, &bias, scale(self.graph[input].element));
        let parameters = match self.int8 {
            true => Parameters::I8 { weights: &int8.0, bias: &int8.1, scales: &int8.2 },
            false => Parameters::F32 { weights: &weights, bias: &bias },
        };
        // The graph makes the constants; the node is then made again, with an output that suits it.
        let conv = Conv { geometry, clamp: self.clamp() };
        self.graph.add_conv(conv, input, parameters, Tensor::new("", &[], Element::F32));
        let (node, _) = (self.graph.nodes.pop().unwrap(), self.graph.tensors.pop());
        let constant = |&id: &TensorId| {
            let values = self.graph[id].reals().unwrap().into_iter().map(f64::from).collect();
            Array { shape: self.graph[id].shape.clone(), values }
        };
        self.samples.extend(node.inputs[1..].iter().map(constant));
        self.node(node.op, &node.inputs)
    }

    pub fn pool(&mut self, tensor: TensorId, kind: PoolKind, window: Window) -> TensorId {
        let (input, clamp) = (self.shape(tensor), self.clamp());
        self.node(Op::Pool(Pool { kind, input, window, clamp }), &[tensor])
    }

    pub fn activation(&mut self, input: TensorId) -> TensorId {
        let (clamp, slope) = (Unary::Clamp(self.clamp()), Unary::LeakyRelu(self.rng.f32() - 0.2));
        let all = [clamp, clamp, slope, Unary::HardSwish, Unary::Sigmoid, Unary::Tanh];
        let function = self.pick(&all);
        self.node(Op::Unary(function), &[input])
    }

    fn binary(&mut self, first: TensorId) -> TensorId {
        let mut shape = self.graph[first].shape.clone();
        let earlier = self.graph.nodes.iter().map(|node| node.output());
        let element = std::mem::discriminant(&self.graph[first].element);
        let alike = |&id: &TensorId| {
            self.graph[id].shape == shape
                && std::mem::discriminant(&self.graph[id].element) == element
        };
        let alike = earlier.filter(alike).take(1).next().filter(|_| self.rng.bool());
        if self.rng.u8(..3) > 0 {
            shape.iter_mut().for_each(|size| *size = self.pick(&[*size, 1]));
            shape.drain(..self.rng.usize(..4));
        }
        let second = alike.unwrap_or_else(|| match self.rng.bool() {
            true => self.constant(&shape, None),
            false => self.input(&shape),
        });
        let kind = self.pick(&[BinaryKind::Add, BinaryKind::Sub, BinaryKind::Mul]);
        let (clamp, inputs) = (self.clamp(), self.pick(&[[first, second], [second, first]]));
        self.node(Op::Binary(Binary { kind, clamp }), &inputs)
    }

    /// One or two nodes that keep the shape of `a` and `b`, and may read both.
    pub fn same_shape(&mut self, a: TensorId, b: TensorId) -> TensorId {
        let (len, can_join) =
            (self.graph[a].shape[2], self.graph[a].element == self.graph[b].element);
        match self.rng.u8(..4) {
            0 => self.node(Op::Unary(Unary::Tanh), &[a]),
            1 | 2 if can_join => {
                let joined = self.node(Op::Concat(Concat { axis: 2 }), &[a, b]);
                self.node(Op::Slice(Slice { axis: 2, start: 1, step: 1, len }), &[joined])
            }
            _ => {
                self.node(Op::Binary(Binary { kind: BinaryKind::Sub, clamp: Clamp::NONE }), &[a, b])
            }
        }
    }

    /// One node, or a few that can be fused. Every tensor between them has four axes.
    fn any_node(&mut self, input: TensorId) -> TensorId {
        let Tensor { mut shape, element, .. } = self.graph[input].clone();
        let axis = self.rng.usize(1..4);
        let op = match self.rng.u8(..23) {
            18.. => {
                let kind = self.rng.usize(..operators::KINDS);
                return self.rarer_node(input, kind);
            }
            0 => return self.conv(input),
            1 => {
                let mut output = self.conv(input);
                if self.rng.bool() {
                    output = self.activation(output);
                }
                let (half, Shape { height, width, .. }) = (Axis::valid(2, 2), self.shape(output));
                let rows =
                    if height < 2 || self.rng.u8(..4) == 0 { half.same(height) } else { half };
                let columns = if width < 2 { half.same(width) } else { half };
                return self.pool(output, PoolKind::Max, Window { rows, columns });
            }
            2 | 3 => {
                let kind = self.pick(&[PoolKind::Max, PoolKind::Average]);
                let window = self.window(self.shape(input));
                return self.pool(input, kind, window);
            }
            4 | 5 => return self.activation(input),
            6..=8 => return self.binary(input),
            9 | 10 => {
                let mut ends = |most: usize| (self.rng.usize(..=most), self.rng.usize(..=most));
                let padding = vec![(0, 0), ends(2), ends(2), ends(axis / 3)];
                let value = self.pick(&[0.0, 0.0, 0.0, 0.4]);
                let padded = self.node(Op::Pad(Pad { padding, value }), &[input]);
                return if self.rng.bool() { self.conv(padded) } else { padded };
            }
            11 => {
                shape[axis] = self.rng.usize(1..5);
                let mut inputs = vec![input, input, self.constant(&shape, Some(element))];
                self.rng.shuffle(&mut inputs);
                return self.node(Op::Concat(Concat { axis }), &inputs);
            }
            12 if self.int8 && self.rng.bool() => {
                let unsigned = Quantization { scale: scale(element) * 1.1, zero_point: 120 };
                let between = [Element::F32, Element::U8(unsigned)];
                let (first, second) = (self.pick(&between), self.pick(&between));
                return [first, second, element].iter().fold(input, |id, &to| self.convert(id, to));
            }
            12 => Op::Convert,
            13 => {
                let (start, step) =
                    (self.rng.usize(..shape[axis]), self.pick(&[1, shape[axis].min(2)]));
                Op::Slice(Slice { axis, start, step, len: (shape[axis] - start).div_ceil(step) })
            }
            14 => {
                let mut permutation = vec![0, 1, 2, 3];
                self.rng.shuffle(&mut permutation[1..]);
                Op::Transpose(Transpose { permutation })
            }
            15 => Op::Reshape,
            16 => {
                let kinds = [ReduceKind::Mean, ReduceKind::Sum, ReduceKind::LogSumExp];
                let kind = self.pick(&kinds[..if self.int8 { 2 } else { 3 }]);
                Op::Reduce(Reduce {
                    kind,
                    axes: (1..4).filter(|&a| a == axis || self.rng.bool()).collect(),
                })
            }
            _ if self.rng.bool() => Op::LogSoftmax,
            _ => Op::Softmax(Softmax { beta: self.pick(&[1.0, 0.6]) }),
        };
        self.node(op, &[input])
    }
}

/// Models that leave nothing to chance.
pub fn sweeps() -> [Model; 3] {
    [kernel_sweep(), operators::sweep(true), operators::sweep(false)]
}

/// Each shape of window over each count of channels, windows and means too large for 16-bit sums,
/// and long sums and products.
pub fn kernel_sweep() -> Model {
    let mut builder = Builder::new(0, true);
    let (half, three) = (Axis::valid(2, 2), Axis::valid(3, 2));
    let windows = [(half, half), (Axis::POINT, half), (three.same(5), three.same(6))];
    for (index, channels) in CHANNELS.into_iter().enumerate() {
        for kind in [PoolKind::Max, PoolKind::Average] {
            for (rows, columns) in [windows[index % 2], windows[2]] {
                let input = builder.input(&[1, 5, 6, channels]);
                builder.pool(input, kind, Window { rows, columns });
            }
        }
    }
    for (side, channels) in [(16, 8), (17, 5)] {
        let input = builder.input(&[1, side, side, channels]);
        builder.node(Op::Reduce(Reduce { kind: ReduceKind::Mean, axes: vec![1, 2] }), &[input]);
        let whole = Axis::valid(side, 1);
        builder.pool(input, PoolKind::Average, Window { rows: whole, columns: whole });
    }
    for kind in [BinaryKind::Add, BinaryKind::Sub, BinaryKind::Mul] {
        for other in [[3, 1001], [3, 1]] {
            let inputs = [builder.input(&[3, 1001]), builder.input(&other)];
            builder.node(Op::Binary(Binary { kind, clamp: Clamp::NONE }), &inputs);
        }
    }
    builder.finish()
}
