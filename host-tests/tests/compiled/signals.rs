//! Seeded random models of the kind that runs over a signal or a picture.

use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};
use thumbnet_build::Model;
use thumbnet_build::graph::{
    Binary, BinaryKind, Clamp, Concat, Op, Pad, PoolKind, Reduce, ReduceKind, Slice, Softmax,
    TensorId, Unary,
};

use crate::random::Builder;

/// A model whose rows run along axis `time` of four. Every fifth has a state of its own.
pub fn model(seed: u64) -> Model {
    let mut builder = Builder::new(seed, !seed.is_multiple_of(4));
    let (rows, channels) = (builder.rng.usize(6..50), builder.pick(&[1, 3, 4, 8]));
    let (time, shape) = match builder.rng.u8(..3) {
        0 => (2, [1, 1, rows, channels]),
        1 => (1, [1, rows, 1, channels]),
        _ => (1, [1, rows, builder.rng.usize(2..9), channels]),
    };
    let (input, pads) = (builder.input(&shape), builder.rng.bool());
    let mut net = Net { builder, time, pads };
    let mut last = input;
    for _ in 0..net.builder.rng.usize(1..6) {
        last = net.block(last);
    }
    last = net.ending(last);
    let mut builder = net.builder;
    if !seed.is_multiple_of(5) {
        let mut model = builder.finish();
        // `finish` shows a tensor from the middle too, which is then needed whole.
        model.graph.outputs.retain(|&id| id == last || seed.is_multiple_of(7));
        return model;
    }
    let (shape, element) = (builder.graph[last].shape.clone(), builder.graph[last].element);
    let [before, initial] = [(); 2].map(|()| builder.constant(&shape, Some(element)));
    builder.graph[before].constant = None;
    builder.node(Op::Binary(Binary { kind: BinaryKind::Sub, clamp: Clamp::NONE }), &[last, before]);
    let mut model = builder.finish();
    model.graph.states.push(thumbnet_build::graph::State { initial, before, after: last });
    model
}

struct Net {
    builder: Builder,
    time: usize,
    /// Whether any window pads the rows.
    pads: bool,
}

impl Net {
    fn rows(&self, tensor: TensorId) -> usize {
        self.builder.graph[tensor].shape[self.time]
    }

    fn along_time(&mut self, rows: usize) -> Axis {
        let (size, stride) = (self.builder.rng.usize(1..5), self.builder.pick(&[1, 1, 1, 2, 2, 3]));
        let axis = Axis { dilation: self.builder.pick(&[1, 1, 2, 3]), ..Axis::valid(size, stride) };
        match self.builder.rng.u8(..3) {
            _ if axis.span() > rows => Axis::POINT,
            0 if self.pads => axis.same(rows),
            1 if self.pads => Axis { before: axis.span() - 1, ..axis },
            _ => axis,
        }
    }

    fn window(&mut self, input: Shape, time: Axis) -> Window {
        match self.time {
            1 => Window {
                rows: time,
                columns: Axis::valid(self.builder.pick(&[1, 3]), 1).same(input.width),
            },
            _ => Window { rows: Axis::POINT, columns: time },
        }
    }

    fn conv(&mut self, tensor: TensorId, time: Axis, maps: Option<usize>) -> TensorId {
        let input = self.builder.shape(tensor);
        let (window, sharing) = (self.window(input, time), Sharing::WeightsAndBias);
        let (maps, groups) = match self.builder.rng.u8(..3) {
            0 => (input.channels, input.channels),
            _ => (maps.unwrap_or_else(|| self.builder.pick(&[1, 3, 4, 6, 8, 16])), 1),
        };
        self.layer(tensor, Convolution { input, window, maps, groups, sharing })
    }

    fn layer(&mut self, tensor: TensorId, geometry: Convolution) -> TensorId {
        let weights =
            self.builder.reals(geometry.weights(), 1.5 / (geometry.filter_len() as f32).sqrt());
        let bias = self.builder.reals(geometry.biases(), 0.5);
        self.builder.conv_of(tensor, (geometry, weights, bias))
    }

    fn block(&mut self, input: TensorId) -> TensorId {
        let (rows, shape) = (self.rows(input), self.builder.shape(input));
        let time = self.along_time(rows);
        match self.builder.rng.u8(..10) {
            0 if shape.width > 1 && shape.height > 1 && time.outputs(rows) > 1 => {
                let (output, half) = (self.conv(input, time, None), Axis::valid(2, 2));
                self.builder.pool(output, PoolKind::Max, Window { rows: half, columns: half })
            }
            1 => {
                let kind = self.builder.pick(&[PoolKind::Max, PoolKind::Average]);
                let window = self.window(shape, time);
                self.builder.pool(input, kind, window)
            }
            2 => self.builder.activation(input),
            // A skip connection, which is cropped if the layer beside it does not pad.
            3 | 4 => {
                let time = Axis { stride: 1, ..time };
                let time = if time.outputs(rows) > rows { time.same(rows) } else { time };
                let beside = self.conv(input, time, Some(shape.channels));
                let len = self.rows(beside);
                let crop = Slice {
                    axis: self.time,
                    start: self.builder.rng.usize(..=rows - len),
                    step: 1,
                    len,
                };
                let skip =
                    if len < rows { self.builder.node(Op::Slice(crop), &[input]) } else { input };
                let kind = self.builder.pick(&[BinaryKind::Add, BinaryKind::Mul]);
                self.builder.node(Op::Binary(Binary { kind, clamp: Clamp::NONE }), &[skip, beside])
            }
            5 => {
                let other = self.builder.node(Op::Unary(Unary::Tanh), &[input]);
                let other = self.builder.convert(other, self.builder.graph[input].element);
                self.builder.node(Op::Concat(Concat { axis: 3 }), &[other, input])
            }
            6 if self.pads => {
                let mut padding = vec![(0, 0); 4];
                padding[self.time] = (2, self.builder.rng.usize(..2));
                let padded = self.builder.node(Op::Pad(Pad { padding, value: 0.0 }), &[input]);
                self.conv(padded, Axis::valid(3, 1), None)
            }
            _ => self.conv(input, time, None),
        }
    }

    fn ending(&mut self, input: TensorId) -> TensorId {
        let (axis, values) = (self.time, self.builder.graph[input].values());
        let op = match self.builder.rng.u8(..6) {
            0 | 1 => return self.layer(input, Convolution::dense(values, 5)),
            2 => Op::Reduce(Reduce { kind: ReduceKind::Mean, axes: vec![1, 2] }),
            3 => Op::Reduce(Reduce { kind: ReduceKind::Mean, axes: vec![axis] }),
            4 => Op::Slice(Slice { axis, start: self.rows(input) - 1, step: 1, len: 1 }),
            _ => Op::Softmax(Softmax { beta: 1.0 }),
        };
        self.builder.node(op, &[input])
    }
}
