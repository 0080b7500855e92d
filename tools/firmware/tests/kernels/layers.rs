//! Seeded random int8 layers, each as a model of its own.

use fastrand::Rng;
use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};
use thumbnet_build::graph::{
    Clamp, Conv, Element, Graph, Op, Parameters, Pool, PoolKind, Quantization, Tensor,
};
use thumbnet_build::{About, Model};

/// Weights, biases and scales.
type Int8Parameters = (Vec<i8>, Vec<i32>, Vec<f32>);

/// What a layer's numbers are like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbers {
    /// As a converter writes them: each map spans the weights' range, and outputs span theirs.
    Ordinary,
    /// Weights at their limits, huge biases, and scales from tiny to above one.
    Extreme,
}

pub struct RandomLayer {
    pub geometry: Convolution,
    pub pool: bool,
    pub model: Model,
    /// Random, saturated and alternating inputs, back to back.
    pub cases: Vec<u8>,
}

impl RandomLayer {
    /// A layer of any kind, with at most about `macs` multiplications.
    pub fn random(seed: u64, macs: usize, numbers: Numbers) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let geometry = std::iter::repeat_with(|| geometry(rng))
            .find(|layer| (1..=macs).contains(&layer.macs()) && layer.input.values() <= 40_000)
            .expect("the search is endless");
        let output = geometry.output();
        let pool = output.height >= 2 && output.width >= 2 && rng.usize(..6) == 0;
        Self::new(rng, geometry, pool, numbers)
    }

    pub fn new(rng: &mut Rng, geometry: Convolution, pool: bool, numbers: Numbers) -> Self {
        let clamp = match rng.usize(..8) {
            0..4 => Clamp::RELU,
            4..7 => Clamp::NONE,
            _ => Clamp { min: Some(-rng.f32() * 60.0), max: Some(rng.f32() * 60.0) },
        };
        let is_calibrated = clamp == Clamp::RELU && numbers == Numbers::Ordinary;
        let quantized = |zero_point: i8| {
            Element::I8(Quantization { scale: 1.0, zero_point: zero_point.into() })
        };
        let mut zero_point = || [i8::MIN, i8::MAX, rng.i8(..), rng.i8(..)][rng.usize(..4)];
        let from = quantized(zero_point());
        let to = quantized(if is_calibrated { i8::MIN } else { zero_point() });
        let (weights, bias, scales) = &match numbers {
            Numbers::Ordinary => ordinary(rng, &geometry),
            Numbers::Extreme => extreme(rng, &geometry),
        };

        let dims = |shape: Shape| [1, shape.height, shape.width, shape.channels];
        let (mut graph, units) = (Graph::default(), geometry.output());
        let input = graph.add_input("input", &dims(geometry.input), from);
        let (conv, parameters) =
            (Conv { geometry, clamp }, Parameters::I8 { weights, bias, scales });
        let mut output =
            graph.add_conv(conv, input, parameters, Tensor::new("units", &dims(units), to));
        if pool {
            let window = Window { rows: Axis::valid(2, 2), columns: Axis::valid(2, 2) };
            let op =
                Op::Pool(Pool { kind: PoolKind::Max, input: units, window, clamp: Clamp::NONE });
            let shape = dims(window.output(units, units.channels));
            output = graph.add_node(op, &[output], Tensor::new("pooled", &shape, to));
        }
        graph.outputs.push(output);

        let len = geometry.input.values();
        let mut cases: Vec<u8> = (0..len).map(|_| rng.u8(..)).collect();
        cases.extend((0..len).map(|_| if rng.bool() { 0x80 } else { 0x7f }));
        if numbers == Numbers::Extreme {
            cases.extend([0x80, 0x7f].into_iter().flat_map(|value| vec![value; len]));
        }
        Self { geometry, pool, model: Model { graph, about: About::default() }, cases }
    }
}

impl std::fmt::Display for RandomLayer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Convolution { input, window: Window { rows, columns }, groups, sharing, .. } =
            self.geometry;
        let both = |field: fn(Axis) -> usize| format!("{}x{}", field(rows), field(columns));
        write!(f, "{input} to {}, window {}", self.geometry.output(), both(|axis| axis.size))?;
        write!(f, ", stride {}, dilation {}", both(|a| a.stride), both(|a| a.dilation))?;
        write!(
            f,
            ", {groups} groups, sharing {sharing:?}{}",
            if self.pool { ", pooled" } else { "" }
        )
    }
}

/// A size up to `most`, with small ones as likely as large ones.
fn size(rng: &mut Rng, most: usize) -> usize {
    let size = (most as f32 + 1.0).powf(rng.f32()) as usize;
    if size > 4 && rng.bool() { size.next_multiple_of(4) } else { size }
}

fn geometry(rng: &mut Rng) -> Convolution {
    let kind = rng.usize(..23);
    if kind < 2 {
        return Convolution::dense(size(rng, 3000), size(rng, 200));
    }
    let is_signal = rng.usize(..5) == 0;
    let (height, width) =
        if is_signal { (1, size(rng, 400)) } else { (2 + size(rng, 40), 1 + size(rng, 40)) };
    let taps = match rng.usize(..10) {
        _ if is_signal => (1, size(rng, 15)),
        _ if kind >= 20 => (3, [3, 3, 3, 1, 5][rng.usize(..5)]),
        0..2 => (1, 1),
        2..6 => (3, 3),
        6 => (5, 5),
        7 => (10, 4),
        _ => (size(rng, 7), size(rng, 7)),
    };
    let (is_padded, is_dilated) = (rng.usize(..3) > 0, rng.usize(..7) == 0);
    let mut axis = |taps, inputs| {
        let (stride, dilation) = if is_dilated {
            (1, rng.usize(1..=3))
        } else {
            ([1, 1, 1, 2, 2, 3][rng.usize(..6)], 1)
        };
        let axis = Axis { dilation, ..Axis::valid(taps, stride) };
        match (is_padded, rng.usize(..10)) {
            (true, 0) => Axis { before: rng.usize(..=taps), after: rng.usize(..=taps), ..axis },
            (true, _) => axis.same(inputs),
            (false, _) => axis,
        }
    };
    let rows = match kind {
        _ if is_signal => Axis::POINT,
        20.. if is_padded => Axis::valid(3, 1).same(height),
        20.. => Axis::valid(3, 1),
        _ => axis(taps.0, height),
    };
    let window = Window { rows, columns: axis(taps.1, width) };
    let (groups, channels, maps) = match kind {
        2..7 => (size(rng, 128), 1, [1, 1, 1, 2, 3, 8][rng.usize(..6)]),
        7..9 => (1 + size(rng, 7), size(rng, 16), size(rng, 16)),
        9..13 => (1, size(rng, 8), size(rng, 8)),
        20.. => (1, 4 * size(rng, 8), 3 + size(rng, 32)),
        _ => (1, size(rng, 128), size(rng, 128)),
    };
    let sharing = match kind {
        9 | 10 => Sharing::Nothing,
        11 | 13 => Sharing::Weights,
        _ => Sharing::WeightsAndBias,
    };
    let input = Shape::new(height, width, groups * channels);
    let geometry = Convolution { input, window, maps: groups * maps, groups, sharing };
    if geometry.weights() > 60_000 { self::geometry(rng) } else { geometry }
}

fn ordinary(rng: &mut Rng, geometry: &Convolution) -> Int8Parameters {
    let spread = 6000.0 * (geometry.filter_len() as f32).sqrt();
    let scales = if rng.usize(..4) == 0 { 1 } else { geometry.maps };
    (
        (0..geometry.weights()).map(|_| rng.i8(-127..=127)).collect(),
        (0..geometry.biases()).map(|_| (spread * (rng.f32() - 0.5)) as i32).collect(),
        (0..scales).map(|_| 25.0 * 4f32.powf(rng.f32()) / spread).collect(),
    )
}

fn extreme(rng: &mut Rng, geometry: &Convolution) -> Int8Parameters {
    let lowest = if rng.usize(..5) == 0 { -128 } else { -127 };
    let mut weights = Vec::new();
    for _ in 0..geometry.filters() {
        let style = rng.usize(..6);
        weights.extend((0..geometry.filter_len()).map(|_| match style {
            0 => 127,
            1 => lowest,
            2 => [127, lowest][rng.usize(..2)],
            3 => 0,
            _ => rng.i8(lowest..=127),
        }));
    }
    // Any sum, times any scale, has to fit in 32 bits.
    let reach = (geometry.filter_len() * 128 * 255).ilog2() as i32 + 1;
    let bias_bits = rng.i32(1..=reach.max(27));
    let largest = (27 - reach.max(bias_bits)).min(2);
    let middle = rng.i32(-reach - 4..=largest);
    let (spread, is_round) = ([0, 2, 20][rng.usize(..3)], rng.usize(..3) == 0);
    let mut scale = || {
        let exponent = (middle + rng.i32(-spread..=spread)).min(largest);
        // Short mantissas make exact ties, which the two roundings break in different ways.
        let mantissa = if is_round { rng.u8(4..8) as f32 / 4.0 } else { 1.0 + rng.f32() };
        mantissa * 2f32.powi(exponent)
    };
    let scales = (0..geometry.maps).map(|_| scale()).collect();
    let bias = (0..geometry.biases()).map(|_| rng.i32(-1 << bias_bits..1 << bias_bits)).collect();
    (weights, bias, scales)
}
