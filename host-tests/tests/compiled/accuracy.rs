//! Host results against real arithmetic, on random shapes.

use std::collections::HashMap;

use thumbnet::window::{Convolution, Shape};
use thumbnet_build::Model;
use thumbnet_build::compile::real_values;
use thumbnet_build::graph::{
    Binary, BinaryKind, Clamp, Conv, Element, Graph, Op, Parameters, Tensor, TensorId, Transpose,
    Unary,
};

use crate::random::{self, Builder, covering, quantize, scale};
use crate::reference::{Array, convolve, evaluate};

/// The error of requantizing, in steps of the output: a half from the last rounding, and a quarter
/// from the one before it, which is at least one bit finer.
const ROUNDING: f64 = 0.75 + 1e-3;

fn array(tensor: &Tensor, bytes: &[u8]) -> Array {
    let values = real_values(tensor.element, bytes).into_iter().map(f64::from).collect();
    Array { shape: tensor.shape.clone(), values }
}

/// Checks each node on the inputs that it really had, so that errors do not build up.
fn check_every_node(model: &Model, case: &[u8], seed: u64) {
    let graph = &model.graph;
    let constants = graph.tensors.iter().enumerate();
    let mut arrays: HashMap<usize, Array> = constants
        .filter_map(|(id, t)| Some((id, array(t, t.constant.as_ref()?.values()))))
        .collect();
    let keep = |id: TensorId, bytes: &[u8]| drop(arrays.insert(id.0, array(&graph[id], bytes)));
    model.tracer().unwrap().trace(case, keep).unwrap();

    for node in &graph.nodes {
        let inputs: Vec<&Array> = node.inputs.iter().map(|id| &arrays[&id.0]).collect();
        let exact = evaluate(&node.op, &inputs, scale(graph[node.inputs[0]].element).into());
        let size =
            exact.values.iter().chain(&inputs[0].values).fold(1.0, |a: f64, b| a.max(b.abs()));
        let element = graph[node.output()].element;
        let step = f64::from(scale(element));
        let (range, bound) = match (element, &node.op) {
            (Element::F32, _) => ([f64::MIN, f64::MAX], 1e-5 * size),
            (Element::Bool | Element::I32(_) | Element::I64, _) => ([f64::MIN, f64::MAX], 0.5),
            (_, op) => {
                let ends = if matches!(element, Element::U8(_)) { [0, 255] } else { [128, 127] };
                let ends = real_values(element, &ends);
                let steps = match op {
                    // Its 16-bit product is truncated, to 1/128 of the input's step.
                    Op::Unary(Unary::HardSwish) => 2.0,
                    // Its stride is rounded to 1/1024 of a pixel, and that adds up along each axis.
                    Op::Resize(_) => 3.5,
                    _ => ROUNDING,
                };
                ([ends[0].into(), ends[1].into()], steps * step)
            }
        };
        for (&found, exact) in arrays[&node.output().0].values.iter().zip(exact.values) {
            let error = (found - exact.clamp(range[0], range[1])).abs();
            assert!(error <= bound, "seed {seed}, {}: {found}, not {exact} ± {bound}", node.name);
        }
    }
}

#[test]
fn every_node_is_within_its_rounding_of_real_arithmetic() {
    let models = (0..200).map(|seed| (seed, random::model(seed, seed % 3 > 0, 10)));
    for (seed, model) in models.chain(random::sweeps().map(|model| (0, model))) {
        let cases = random::cases(&model, seed);
        let mut cases = cases.chunks(cases.len() / 4);
        check_every_node(&model, cases.nth(seed as usize % 7 / 2).unwrap(), seed);
    }
}

#[test]
fn fusing_and_overlapping_change_no_result() {
    let mut kinds = Vec::new();
    for seed in 1000..1200 {
        let int8 = seed % 3 > 0;
        let model = random::model(seed, int8, 12);
        let (cases, mut fused) = (random::cases(&model, seed), model.runner().unwrap());
        kinds.extend(fused.program().steps().iter().map(|step| step.kind.clone()));

        // With every tensor an output, nothing is fused and nothing shares memory.
        let mut open = model.clone();
        open.graph.outputs.extend(model.graph.nodes.iter().map(|node| node.output()));
        let mut open = open.runner().unwrap();
        for case in cases.chunks(fused.input_bytes()) {
            let (found, apart) = (fused.run_raw(case).unwrap(), open.run_raw(case).unwrap());
            let (found, apart) = (fused.decode(&found).unwrap(), open.decode(&apart).unwrap());
            let close =
                |(a, b): (&f32, f32)| *a == b || !int8 && (a - b).abs() < 1e-4 * (1.0 + b.abs());
            assert!(found.iter().zip(apart).all(close), "seed {seed}");
        }
    }
    for fusion in ["pad + conv", "conv + max pool", "conv + relu"] {
        assert!(kinds.iter().any(|kind| kind.contains(fusion)), "no graph had {fusion}");
    }
}

#[test]
fn a_row_at_a_time_gives_the_same_bytes() {
    let models = (2000..2200).map(|seed| random::model(seed, seed % 3 > 0, 12));
    for (index, model) in models.chain(random::sweeps()).enumerate() {
        let (cases, mut whole) = (random::cases(&model, 1), model.runner().unwrap());
        let by_rows = whole.clone().row_by_row().run_raw(&cases).unwrap();
        assert!(by_rows == whole.run_raw(&cases).unwrap(), "model {index}");
    }
}

fn one_layer(geometry: Convolution, parameters: Parameters, [from, to]: [Element; 2]) -> Model {
    let (inputs, outputs) = (geometry.input.values(), geometry.output().values());
    let conv = Conv { geometry, clamp: Clamp::NONE };
    let mut graph = Graph::default();
    let input = graph.add_input("x", &[inputs], from);
    graph.outputs = vec![graph.add_conv(conv, input, parameters, Tensor::new("y", &[outputs], to))];
    Model { graph, about: Default::default() }
}

/// Rounding moves each input by at most `dx`, each weight by `dw` and the bias by `db`: half a step
/// each. So a sum moves by at most `sum(|w| dx + (|x| + dx) dw) + db`, and is then requantized.
#[test]
fn int8_layers_are_within_the_derived_bound_of_float_ones() {
    for seed in 0..300 {
        let mut builder = Builder::new(seed, true);
        let [_, height, width, channels] = builder.image();
        let (geometry, weights, bias) = builder.layer(Shape::new(height, width, channels));
        let input = builder.reals(geometry.input.values(), 2.0);
        let run = |model: Model| -> Vec<f64> {
            model.runner().unwrap().run(&input).unwrap().into_iter().map(f64::from).collect()
        };
        let real = Parameters::F32 { weights: &weights, bias: &bias };
        let float = run(one_layer(geometry, real, [Element::F32; 2]));

        let wide: Vec<f64> = input.iter().map(|&x| x.into()).collect();
        let (from, to) = (covering(&wide), covering(&float));
        let (stored, sums, scales) = quantize(&geometry, &weights, &bias, scale(from));
        let parameters = Parameters::I8 { weights: &stored, bias: &sums, scales: &scales };
        let int8 = run(one_layer(geometry, parameters, [from, to]));

        let (dx, dw) = (f64::from(scale(from)) / 2.0, |map: usize| f64::from(scales[map]) / 2.0);
        let magnitudes: Vec<f64> = wide.iter().map(|x| x.abs() + dx).collect();
        let weight = |index: usize, _| weights[index].abs().into();
        let from_inputs = convolve(&geometry, &vec![dx; wide.len()], weight, |_, _| 0.0);
        let from_weights = convolve(&geometry, &magnitudes, |_, m| dw(m), |_, m| 2.0 * dx * dw(m));
        for unit in 0..float.len() {
            let rounding = ROUNDING * f64::from(scale(to));
            let bound = from_inputs.values[unit] + from_weights.values[unit] + rounding;
            let error = (int8[unit] - float[unit]).abs();
            assert!(error <= bound, "seed {seed}, unit {unit}: {error} > {bound} in {geometry:?}");
        }
    }
}

#[test]
fn thousands_of_nodes_fit_in_the_arena_of_a_few() {
    let mut builder = Builder::new(0, true);
    let mut last = builder.input(&[1, 4, 4, 4]);
    for _ in 0..1500 {
        let turned =
            builder.node(Op::Transpose(Transpose { permutation: vec![0, 2, 1, 3] }), &[last]);
        let kind = BinaryKind::Sub;
        let clamp = Clamp { min: Some(-1.0), max: Some(1.0) };
        last = builder.node(Op::Binary(Binary { kind, clamp }), &[last, turned]);
    }
    builder.graph.outputs = vec![last];
    let model = Model { graph: builder.graph, about: Default::default() };
    assert_eq!(model.runner().unwrap().program().arena_bytes(), 2 * 64);
}
