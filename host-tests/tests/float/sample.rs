//! Random networks, as the reference and as the core describes them.

use fastrand::Rng;
use host_tests::{Label, Naive, Pass, Size, Slide};
use thumbnet::layer::{Activation, Kind, Pooling, Spec};
use thumbnet::window::{Axis, Shape, Sharing, Window};
use thumbnet_build::network::Sequential;

use crate::widen;

#[derive(Debug)]
pub struct Sample {
    pub size: Size,
    pub layers: Vec<Naive>,
}

pub fn values(rng: &mut Rng, len: usize) -> Vec<f32> {
    (0..len).map(|_| rng.f32() * 2.0 - 1.0).collect()
}

impl Sample {
    /// Up to five layers of any kind, and then a dense one.
    pub fn draw(rng: &mut Rng) -> Self {
        let start = [
            if rng.u8(..4) == 0 { 1 } else { rng.usize(1..10) },
            rng.usize(1..12),
            rng.usize(1..7),
        ];
        let (mut size, mut layers) = (start, Vec::new());
        for _ in 0..rng.usize(1..6) {
            let layer = draw_layer(rng, size[2]);
            if !layer.output(size).contains(&0) {
                size = layer.output(size);
                layers.push(layer);
            }
        }
        layers.push(Naive::Dense(rng.usize(1..15)));
        Self { size: start, layers }
    }

    /// The core's network, with the layers for which `frozen` is true frozen.
    pub fn network(&self, mut frozen: impl FnMut() -> bool) -> Sequential {
        let specs = self.layers.iter().map(|layer| {
            let has_weights = matches!(layer, Naive::Dense(_) | Naive::Conv { .. });
            Spec { frozen: has_weights && frozen(), ..spec(layer) }
        });
        let [height, width, channels] = self.size;
        Sequential::new(Shape::new(height, width, channels), &specs.collect::<Vec<_>>()).unwrap()
    }

    /// As [`network`](Self::network), with random weights and biases.
    pub fn random_network(&self, rng: &mut Rng) -> Sequential {
        let mut network = self.network(|| rng.u8(..5) == 0);
        let mut parameters = vec![0.0; network.plan().parameters()];
        network.plan().randomize(&mut parameters, rng.u64(..));
        network.parameters = parameters.iter().map(|value| value + 0.2 * rng.f32() - 0.1).collect();
        network
    }

    pub fn pass(&self, parameters: &[f32], input: &[f32], label: &Label) -> Pass {
        host_tests::pass(&self.layers, self.size, &widen(parameters), &widen(input), label)
    }
}

/// Whether training changes each parameter.
pub fn trainable(network: &Sequential) -> Vec<bool> {
    let layers = network.plan().layers().iter();
    layers.flat_map(|layer| vec![layer.is_trainable(); layer.parameters()]).collect()
}

/// The parameters after a step of SGD.
pub fn descended(network: &Sequential, pass: &Pass, rate: f32) -> Vec<f64> {
    let steps = pass
        .gradients
        .iter()
        .zip(trainable(network))
        .map(|(slope, moves)| slope * f64::from(moves));
    widen(&network.parameters)
        .iter()
        .zip(steps)
        .map(|(value, step)| value - f64::from(rate) * step)
        .collect()
}

fn draw_layer(rng: &mut Rng, channels: usize) -> Naive {
    let mut pair = |range: std::ops::Range<usize>| [rng.usize(range.clone()), rng.usize(range)];
    let (size, stride, dilation) = (pair(1..6), pair(1..4), pair(1..3));
    let general = Slide { size, stride, dilation, before: pair(0..4), after: pair(0..4) };
    let common =
        Slide { size: [3; 2], stride: [1; 2], dilation: [1; 2], before: [1; 2], after: [1; 2] };
    let halving = Slide { size: [2; 2], stride: [2; 2], before: [0; 2], after: [0; 2], ..common };
    // A pool's window must touch the input.
    let inside = |padding: [usize; 2]| [0, 1].map(|axis| padding[axis] % size[axis]);
    let touching = Slide {
        dilation: [1; 2],
        before: inside(general.before),
        after: inside(general.after),
        ..general
    };
    let pool = if rng.bool() { halving } else { touching };
    match rng.u8(..12) {
        0 => Naive::Dense(rng.usize(1..40)),
        1 | 2 => Naive::MaxPool(pool),
        3 => Naive::AvgPool(pool),
        4..7 => {
            [Naive::Relu, Naive::Relu6, Naive::Sigmoid, Naive::Tanh, Naive::Softmax][rng.usize(..5)]
        }
        _ => {
            let groups = rng
                .choice([1, 1, 1, 2, 3, channels])
                .filter(|groups| channels.is_multiple_of(*groups))
                .unwrap_or(1);
            let maps = groups * rng.usize(1..=(11 / groups).max(1));
            let (own_weights, own_bias) =
                [(false, false), (false, false), (false, true), (true, true)][rng.usize(..4)];
            Naive::Conv {
                slide: if rng.bool() { common } else { general },
                maps,
                groups,
                own_weights,
                own_bias,
            }
        }
    }
}

fn spec(layer: &Naive) -> Spec {
    let windowed = |kind, Slide { size, stride, dilation, before, after }| {
        let [rows, columns] = [0, 1].map(|axis| Axis {
            size: size[axis],
            stride: stride[axis],
            dilation: dilation[axis],
            before: before[axis],
            after: after[axis],
        });
        Spec { window: Window { rows, columns }, ..Spec::new(kind) }
    };
    let activation = |activation| Spec::new(Kind::Activation(activation));
    match *layer {
        Naive::Dense(units) => Spec::new(Kind::Dense(units)),
        Naive::Conv { slide, maps, groups, own_weights, own_bias } => {
            let sharing = match (own_weights, own_bias) {
                (true, _) => Sharing::Nothing,
                (false, true) => Sharing::Weights,
                (false, false) => Sharing::WeightsAndBias,
            };
            Spec { groups, sharing, ..windowed(Kind::Conv(maps), slide) }
        }
        Naive::MaxPool(slide) => windowed(Kind::Pool(Pooling::Max), slide),
        Naive::AvgPool(slide) => windowed(Kind::Pool(Pooling::Average), slide),
        Naive::Relu => activation(Activation::Relu),
        Naive::Relu6 => activation(Activation::Relu6),
        Naive::Sigmoid => activation(Activation::Sigmoid),
        Naive::Tanh => activation(Activation::Tanh),
        Naive::Softmax => activation(Activation::Softmax),
    }
}
