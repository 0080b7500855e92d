//! The quantization gate goes by the worst output and the worst class.

use thumbnet::random::Random;
use thumbnet::window::Convolution;
use thumbnet_build::graph::{Clamp, Conv, Element, Graph, Parameters, Tensor};
use thumbnet_build::{About, Model, Task};

use crate::Folder;

/// Saves as `model` a graph of two inputs, whose outputs are dense layers of these weights.
fn save(folder: &Folder, task: Task, layers: &[&[f32]]) {
    let mut graph = Graph::default();
    let x = graph.add_input("x", &[1, 2], Element::F32);
    for (weights, name) in layers.iter().zip(["first", "second"]) {
        let units = weights.len() / 2;
        let parameters = Parameters::F32 { weights, bias: &vec![0.0; units] };
        let conv = Conv { geometry: Convolution::dense(2, units), clamp: Clamp::NONE };
        let output =
            graph.add_conv(conv, x, parameters, Tensor::new(name, &[1, units], Element::F32));
        graph.outputs.push(output);
    }
    Model { graph, about: About { task, ..About::default() } }.save(folder.path("model")).unwrap();
}

#[test]
fn a_small_output_beside_a_large_one_is_seen() {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    let x = Vec::from_iter((0..1000).map(|_| random.normal()));
    folder.floats("x.npy", &[500, 2], x.clone());
    folder.floats("y.npy", &[500, 2], x.chunks(2).flat_map(|x| [1000.0 * x[0], x[1]]));
    let (uneven, even) = (&[1000.0, 0.0, 0.0, 1.0][..], &[2.0, 0.0, 0.0, 1.0][..]);
    save(&folder, Task::Unknown, &[uneven]);
    folder.refuses("quantize model x.npy --out int8", "value 1 of the output");
    folder.refuses("quantize model x.npy --labels y.npy --out int8", "R² of \"label 2\"");
    save(&folder, Task::Unknown, &[even, uneven]);
    folder.refuses("quantize model x.npy --out int8", "value 1 of output \"second\"");
    save(&folder, Task::Unknown, &[even, even]);
    folder.run("quantize model x.npy --out int8");
}

#[test]
fn a_rare_class_that_int8_loses_is_seen() {
    let folder = Folder::empty();
    save(&folder, Task::Classify(vec!["ok".into(), "fault".into()]), &[&[-1.0, 0.0, 1.0, 0.0]]);
    // The faults are 0.5% of the rows, and less than a step of int8 above zero.
    let row = |row: usize| match row % 200 {
        0 => (0.001, "fault"),
        other => (-(other as f32), "ok"),
    };
    folder.table("labelled.csv", "a,b,label", 2000, |n| format!("{},0,{}", row(n).0, row(n).1));
    folder.table("bare.csv", "a,b", 2000, |n| format!("{},0", row(n).0));
    folder.refuses("quantize model labelled.csv --out int8", "the recall of \"fault\"");
    folder.refuses("quantize model bare.csv --out int8", "answers of \"fault\"");
}
