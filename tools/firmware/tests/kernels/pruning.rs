//! Dropping dead channels changes no output.

use fastrand::Rng;
use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};
use thumbnet_build::compile::{Backend, Goal};
use thumbnet_build::graph::{Clamp, Conv, Element, Graph, Parameters, Quantization, Tensor};
use thumbnet_build::{About, Model};

/// Convolutions, some depthwise and some padded, with many dead filters and unread channels.
fn sparse_model(rng: &mut Rng) -> Model {
    let element =
        |zero_point: i8| Element::I8(Quantization { scale: 1.0, zero_point: zero_point.into() });
    let (mut graph, mut shape) = (Graph::default(), Shape::new(7, 7, 3));
    let mut tensor = graph.add_input("input", &[shape.values()], element(rng.i8(..)));
    for _ in 0..4 {
        let is_depthwise = rng.usize(..3) == 0;
        let axis = Axis::valid(rng.usize(1..=2), 1);
        let axis = if rng.bool() { axis.same(shape.width) } else { axis };
        let geometry = Convolution {
            input: shape,
            window: Window { rows: axis, columns: axis },
            maps: if is_depthwise { shape.channels } else { rng.usize(8..24) },
            groups: if is_depthwise { shape.channels } else { 1 },
            sharing: Sharing::WeightsAndBias,
        };
        let is_read: Vec<bool> =
            (0..geometry.group_channels()).map(|_| rng.usize(..4) > 0).collect();
        let mut weights = Vec::new();
        for _ in 0..geometry.maps {
            let is_live = rng.usize(..3) > 0;
            let channels = is_read.iter().cycle().take(geometry.filter_len());
            weights.extend(
                channels.map(|&is_read| if is_live && is_read { rng.i8(-127..=127) } else { 0 }),
            );
        }
        let bias: Vec<_> = (0..geometry.maps).map(|_| rng.i32(-9000..9000)).collect();
        let parameters = Parameters::I8 { weights: &weights, bias: &bias, scales: &[0.004] };
        let (clamp, zero_point) =
            if rng.bool() { (Clamp::RELU, -128) } else { (Clamp::NONE, rng.i8(..)) };
        shape = geometry.output();
        let output = Tensor::new("units", &[shape.values()], element(zero_point));
        tensor = graph.add_conv(Conv { geometry, clamp }, tensor, parameters, output);
    }
    graph.outputs.push(tensor);
    Model { graph, about: About::default() }
}

#[test]
fn pruned_models_are_smaller_and_give_the_same_outputs() {
    let mut smaller = 0;
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let model = sparse_model(rng);
        let input: Vec<u8> = (0..3 * 147).map(|_| rng.u8(..)).collect();
        // A trace keeps every channel of every tensor.
        let mut whole = model.tracer().unwrap();
        let expected = whole.runner().run_raw(&input).unwrap();
        assert_eq!(model.runner().unwrap().run_raw(&input).unwrap(), expected, "seed {seed}");
        let pruned = model.compile(Backend::Portable, Goal::Speed).unwrap();
        smaller += usize::from(pruned.constant_bytes() < whole.runner().program().constant_bytes());
    }
    assert!(smaller > 150, "only {smaller} models shrank");
}
