//! Tests of everything that produces a model: the readers, the model file and the quantizer.

mod bad_files;
mod exports;
mod loops;
mod model_file;
mod open;
mod options;
mod quantizer;

use std::path::{Path, PathBuf};

use fastrand::Rng;
use thumbnet::window::Convolution;
use thumbnet_build::graph::{Clamp, Conv, Element, Graph, Parameters, Tensor, TensorId};
use thumbnet_build::{About, Model, Task};

/// A committed file.
fn export(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/exports").join(name)
}

/// Bell-shaped values with a deviation of `spread`.
fn noise(rng: &mut Rng, len: usize, spread: f32) -> Vec<f32> {
    let value = |_| 2.0 * spread * (rng.f32() + rng.f32() + rng.f32() - 1.5);
    (0..len).map(value).collect()
}

fn add_layer(graph: &mut Graph, input: TensorId, geometry: Convolution, rng: &mut Rng) -> TensorId {
    let weights = noise(rng, geometry.weights(), (geometry.filter_len() as f32).powf(-0.5));
    let parameters =
        Parameters::F32 { weights: &weights, bias: &noise(rng, geometry.biases(), 0.3) };
    let output = Tensor::new("layer", &[1, geometry.output().values()], Element::F32);
    graph.add_conv(Conv { geometry, clamp: Clamp::NONE }, input, parameters, output)
}

/// A model of one f32 layer with random weights.
fn one_layer(geometry: Convolution, task: Task) -> Model {
    let mut graph = Graph::default();
    let input = graph.add_input("x", &[1, geometry.input.values()], Element::F32);
    graph.outputs = vec![add_layer(&mut graph, input, geometry, &mut Rng::with_seed(1))];
    Model { graph, about: About { task, ..About::default() } }
}

/// Changes the weights and the biases of a model's first layer.
fn edit_parameters(graph: &mut Graph, edit: impl FnOnce(&mut Vec<f32>, &mut Vec<f32>)) {
    let Some((conv, Parameters::F32 { weights, bias })) = graph.conv(&graph.nodes[0]) else {
        unreachable!()
    };
    let (mut weights, mut bias) = (weights.to_vec(), bias.to_vec());
    edit(&mut weights, &mut bias);
    graph.set_conv(0, conv, Parameters::F32 { weights: &weights, bias: &bias });
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}
