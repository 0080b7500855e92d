//! int8 models against the f32 models that they came from.

use fastrand::Rng;
use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};
use thumbnet_build::graph::{Element, Op, Reduce, ReduceKind, Tensor, Unary};
use thumbnet_build::quantize::{quantize, quantize_int16};
use thumbnet_build::{Model, Task};

use crate::exports::models;
use crate::open::open;
use crate::{edit_parameters, export, names, noise, one_layer};

fn examples(model: &Model, spread: f32) -> Vec<f32> {
    noise(&mut Rng::with_seed(2), 64 * model.runner().unwrap().input_values(), spread)
}

/// The outputs of the model and of its int8 form.
fn both(model: &Model, examples: &[f32]) -> [Vec<f32>; 2] {
    let int8 = quantize(model, examples).unwrap();
    [model, &int8].map(|model| model.runner().unwrap().run(examples).unwrap())
}

/// The RMS error of the int8 form, in 255ths of the range of the outputs and zero.
fn error_in_steps(model: &Model, examples: &[f32]) -> f32 {
    steps_apart(both(model, examples))
}

fn steps_apart([real, int8]: [Vec<f32>; 2]) -> f32 {
    let squares: f32 = real.iter().zip(int8).map(|(a, b)| (a - b).powi(2)).sum();
    let span =
        real.iter().fold(0.0, |a: f32, &b| a.max(b)) - real.iter().fold(0.0, |a: f32, &b| a.min(b));
    (squares / real.len() as f32).sqrt() / (span.max(1e-6) / 255.0)
}

/// [`error_in_steps`] for the int16 form, whose weights are as coarse.
fn int16_error(model: &Model, examples: &[f32]) -> f32 {
    let int16 = quantize_int16(model, examples).unwrap();
    assert!(int16.graph.tensors.iter().any(|tensor| matches!(tensor.element, Element::I16(_))));
    steps_apart([model, &int16].map(|model| model.runner().unwrap().run(examples).unwrap()))
}

fn append(model: &mut Model, op: Op, values: usize) {
    let (graph, output) = (&mut model.graph, Tensor::new("last", &[1, values], Element::F32));
    graph.outputs[0] = graph.add_node(op, &[graph.outputs[0]], output);
}

#[test]
fn every_f32_export_stays_within_a_few_steps() {
    let mut failures = Vec::new();
    for path in models() {
        let model = open(&path).unwrap();
        if !model.graph.tensors.iter().any(|t| matches!(t.element, Element::I8(_) | Element::U8(_)))
        {
            // Where a result jumps, an input that is a step off can give quite another one.
            let jumps = ["compare", "arg max", "arg min", "floor", "trunc", "sign"];
            let jumps = model.graph.nodes.iter().any(|node| jumps.contains(&node.op.name()));
            let error = error_in_steps(&model, &examples(&model, 1.0));
            let wide = int16_error(&model, &examples(&model, 1.0));
            let [most, most_wide] = if jumps { [25.0; 2] } else { [5.0, 1.5] };
            if !(error < most && wide < most_wide) {
                failures.push(format!("{}: {error} steps, and {wide} in int16", path.display()));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_kind_of_sharing_stays_within_a_step() {
    let window = Window { rows: Axis::valid(3, 2).same(8), columns: Axis::valid(3, 1) };
    for sharing in [Sharing::WeightsAndBias, Sharing::Weights, Sharing::Nothing] {
        let geometry =
            Convolution { input: Shape::new(8, 6, 2), window, maps: 3, groups: 1, sharing };
        let model = one_layer(geometry, Task::Unknown);
        assert!(error_in_steps(&model, &examples(&model, 1.0)) < 1.0, "{sharing:?}");
        assert!(int16_error(&model, &examples(&model, 1.0)) < 0.3, "{sharing:?}");
    }
}

#[test]
fn sums_stay_within_a_step() {
    for kind in [ReduceKind::Sum, ReduceKind::LogSumExp] {
        let mut model = one_layer(Convolution::dense(9, 5), Task::Unknown);
        append(&mut model, Op::Reduce(Reduce { kind, axes: vec![1] }), 1);
        assert!(error_in_steps(&model, &examples(&model, 1.0)) < 1.5, "{kind:?}");
    }
}

#[test]
fn a_saturated_unit_does_not_coarsen_the_other_inputs_of_tanh() {
    let mut model = one_layer(Convolution::dense(9, 5), Task::Unknown);
    edit_parameters(&mut model.graph, |_, bias| bias[0] = 200.0);
    append(&mut model, Op::Unary(Unary::Tanh), 5);
    assert!(error_in_steps(&model, &examples(&model, 1.0)) < 1.5);
}

#[test]
fn an_empty_filter_keeps_its_bias() {
    let mut model = one_layer(Convolution::dense(4, 2), Task::Unknown);
    edit_parameters(&mut model.graph, |weights, bias| {
        weights[..4].fill(0.0);
        bias[0] = 2.0;
    });
    assert!((both(&model, &examples(&model, 1.0))[1][0] - 2.0).abs() < 0.02);
}

#[test]
fn columns_in_very_different_units_keep_their_precision() {
    let mut model = one_layer(Convolution::dense(2, 2), Task::Regress(names(&["kelvin", "volts"])));
    edit_parameters(&mut model.graph, |weights, bias| {
        weights.copy_from_slice(&[0.001, 100.0, 0.0, 1.0]);
        bias.copy_from_slice(&[200.0, 0.0]);
    });
    let row = |row: &[f32]| [101_325.0 + 1000.0 * row[0], 0.01 * row[1]];
    let table: Vec<f32> = examples(&model, 1.0).chunks(2).flat_map(row).collect();
    let [real, int8] = both(&model, &table);
    for (real, int8) in real.chunks(2).zip(int8.chunks(2)) {
        assert!(
            (real[0] - int8[0]).abs() < 0.06 && (real[1] - int8[1]).abs() < 4e-4,
            "{real:?} {int8:?}"
        );
    }
}

#[test]
fn relu_becomes_the_range_of_the_convolution_before_it() {
    let model = Model::open(export("cnn_legacy.onnx")).unwrap();
    let graph = quantize(&model, &examples(&model, 1.0)).unwrap().graph;
    let zero_point =
        |node: usize| graph[graph.nodes[node].output()].element.quantization().unwrap().zero_point;
    assert_eq!((graph.nodes.len(), zero_point(0), zero_point(2)), (4, -128, -128));
}

#[test]
fn what_cannot_be_quantized_says_why() {
    let model = one_layer(Convolution::dense(2, 1), Task::Unknown);
    let error = |model, examples| quantize(model, examples).unwrap_err().to_string();
    assert!(error(&model, &[]).contains("no examples"));
    assert!(error(&model, &[f32::INFINITY, 0.0]).contains("finite"));
    let int8 = quantize(&model, &[1.0, 2.0]).unwrap();
    assert!(error(&int8, &[1.0, 2.0]).contains("quantized already"));
}
