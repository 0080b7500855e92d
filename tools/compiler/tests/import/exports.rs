//! Keras and PyTorch exports, against the outputs of TFLite Micro and onnxruntime.
//!
//! `THUMBNET_EXPORTS` names another folder of the generators' models to check.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use thumbnet_build::Model;
use thumbnet_build::compile::{Backend, Goal, real_values};
use thumbnet_build::graph::{Element, Graph, Op, TensorId};

use crate::export;
use crate::open::open;

pub fn models() -> Vec<PathBuf> {
    let folder = env::var_os("THUMBNET_EXPORTS").map_or(export(""), PathBuf::from);
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|kind| kind == "tflite" || kind == "onnx"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

fn check(path: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let model = open(path)?;
    let graph = &model.graph;
    let golden = fs::read(path.with_extension("out.bin"))?;
    let (input, mut runner) = (fs::read(path.with_extension("in.bin"))?, model.runner()?);
    let ours = runner.run_raw(&input)?;
    let calls = BTreeSet::from_iter(ours.chunks(runner.output_bytes()));
    if !graph.states.is_empty() && calls.len() < 10 {
        return Err(format!("only {} different outputs", calls.len()).into());
    }
    runner.reset();
    if runner.row_by_row().run_raw(&input)? != ours {
        return Err("it differs after a reset, row by row".into());
    }
    if ours.len() != golden.len() {
        return Err(format!("{} bytes of output, not {}", ours.len(), golden.len()).into());
    }
    let runner = model.runner()?;
    let (ours, golden) = (runner.decode(&ours)?, runner.decode(&golden)?);
    let name = path.file_name().unwrap().to_string_lossy();
    // Only TFLite Micro's rounding is matched to the bit. onnxruntime's differs in every layer.
    let steps = [("litert", 1.01), ("qdq", 3.01)].into_iter().find(|(tag, _)| name.contains(tag));
    let steps = steps.map_or(0.0, |(_, steps)| steps);
    let tolerance = |&output: &TensorId| match step(graph, output) {
        Some(step) => vec![steps * step; graph[output].values()],
        None => vec![1e-4; graph[output].values()],
    };
    let tolerances = Vec::from_iter(graph.outputs.iter().flat_map(tolerance));
    let errors = ours.iter().zip(golden).map(|(ours, golden)| (ours - golden).abs());
    let wrong = errors
        .zip(tolerances.iter().cycle())
        .filter(|(error, most)| error.is_nan() || error > *most);
    match Vec::from_iter(wrong)[..] {
        [] => Ok(()),
        ref all @ [(error, most), ..] => Err(format!(
            "{} of {} outputs differ, the first by {error} and not {most}",
            all.len(),
            ours.len()
        )
        .into()),
    }
}

/// The step of a tensor that is quantized, or is only a quantized one made real and moved about.
fn step(graph: &Graph, tensor: TensorId) -> Option<f32> {
    let own = graph[tensor].element.quantization().map(|steps| steps.scale);
    own.or_else(|| {
        let writer = graph.nodes.iter().find(|node| node.output() == tensor)?;
        let keeps_values = matches!(writer.op, Op::Convert | Op::Reshape | Op::Transpose(_));
        step(graph, writer.inputs[0]).filter(|_| keeps_values)
    })
}

#[test]
fn exports_give_their_goldens() {
    let paths = models();
    let failure = |path: &PathBuf| Some(format!("{}: {}", path.display(), check(path).err()?));
    let failures: Vec<_> = paths.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} of {}:\n{}", failures.len(), paths.len(), failures.join("\n"));
}

/// The name of each node's operator.
fn operators(model: &Model) -> Vec<&'static str> {
    model.graph.nodes.iter().map(|node| node.op.name()).collect()
}

#[test]
fn exports_cover_each_operator_in_each_format() {
    let mut seen = BTreeSet::new();
    for path in models() {
        let Model { graph, about } = open(&path).unwrap();
        for node in &graph.nodes {
            let format =
                if about.channels_first { "onnx" } else { graph[node.output()].element.name() };
            seen.insert((format, node.op.name()));
        }
    }
    let both = "conv, depthwise, dense, max pool, average pool, mean, add, sub, mul, concat, pad, \
                slice, transpose, reshape, leaky relu, hard swish, sigmoid, tanh, softmax, \
                tile, gather, resize, matmul, select, div, max, min, sum, abs, exp, log";
    let int8 = "relu6, convert, prelu, squared difference, rsqrt, l2 norm";
    let onnx =
        "clip, log-softmax, layer norm, arg max, arg min, compare, pow, sqrt, erf, elu, softplus";
    for (format, own) in [("int8", int8), ("onnx", onnx)] {
        for operator in both.split(", ").chain(own.split(", ")) {
            assert!(seen.contains(&(format, operator)), "no {operator} in {format}");
        }
    }
    let int16 = "conv, depthwise, dense, max pool, average pool, mean, add, sub, mul, concat, pad, \
                 slice, transpose, leaky relu, sigmoid, tanh, softmax, convert, lstm";
    for (format, all) in [("int16", int16), ("int8", "lstm, svdf"), ("f32", "lstm, svdf")] {
        for operator in all.split(", ") {
            assert!(seen.contains(&(format, operator)), "no {operator} in {format}");
        }
    }
}

#[test]
fn a_channels_first_cnn_runs_without_transposes_or_batch_norms() {
    for name in ["cnn_dynamo.onnx", "cnn_legacy.onnx"] {
        let model = Model::open(export(name)).unwrap();
        assert_eq!(operators(&model), ["conv", "max pool", "depthwise", "dense"], "{name}");
        assert_eq!(model.graph[model.graph.inputs[0]].shape, [1, 1, 12, 12]);
    }
}

#[test]
fn names_cannot_change_generated_code() {
    let code =
        |model: &Model| model.compile(Backend::Dsp, Goal::Speed).unwrap().files("m").unwrap();
    for path in models().iter().step_by(5) {
        let mut model = open(path).unwrap();
        let plain = code(&model);
        let hostile = "\"#*/ }\r\n\\\"; compile_error!(\"x\"); /* {name} \u{202e}\0";
        model.graph.tensors.iter_mut().for_each(|tensor| tensor.name = hostile.into());
        model.graph.nodes.iter_mut().for_each(|node| node.name = hostile.into());
        assert!(code(&model) == plain, "{}", path.display());
    }
}

/// GELU dips, so the largest input of a window need not give its largest result.
#[test]
fn gelu_stays_ahead_of_a_max_pool_in_f32_and_in_int8() {
    let path = export("gelu_pool.onnx");
    let (model, input) = (Model::open(&path).unwrap(), fs::read(path.with_extension("in.bin")));
    let examples = real_values(Element::F32, &input.unwrap());
    let int8 = thumbnet_build::quantize::quantize(&model, &examples).unwrap();
    let [real, int8] = [model, int8].map(|model| {
        let mut runner = model.runner().unwrap();
        let step =
            |kind| runner.program().steps().iter().position(|step| step.kind == kind).unwrap();
        assert!(step("gelu") < step("max pool"));
        runner.run(&examples).unwrap()
    });
    assert!(real.iter().zip(int8).all(|(real, int8)| (real - int8).abs() < 0.02));
}

#[test]
fn a_quantized_onnx_file_runs_on_the_int8_kernels() {
    let paths =
        Vec::from_iter(models().into_iter().filter(|path| path.to_string_lossy().contains("qdq")));
    assert!(!paths.is_empty());
    for path in paths {
        let Model { graph, about } = open(&path).unwrap();
        let moves = |op: &Op| matches!(op, Op::Convert | Op::Reshape | Op::Transpose(_));
        let real = graph
            .nodes
            .iter()
            .find(|node| !moves(&node.op) && graph[node.output()].element.is_real());
        assert_eq!((real, about.expanded_weights), (None, None), "{}", path.display());
    }
}

#[test]
fn expanded_weights_are_reported() {
    let stored = |name| Model::open(export(name)).unwrap().about.expanded_weights;
    assert_eq!(stored("keras_203_f16.tflite").as_deref(), Some("float16"));
    assert_eq!(stored("keras_74_dynamic.tflite").as_deref(), Some("dynamic-range int8"));
    assert_eq!((stored("keras_45_f32.tflite"), stored("keras_3_float_ends.tflite")), (None, None));
}

#[test]
fn a_norm_that_was_exported_as_arithmetic_is_one_node() {
    for (block, norm) in [
        ("_layer_norm_", "layer norm"),
        ("_transformer_", "layer norm"),
        ("_rms_norm_", "rms norm"),
    ] {
        let is_real = |name: &str| name.contains(block) && !name.contains("int8");
        let paths =
            Vec::from_iter(models().into_iter().filter(|path| is_real(&path.to_string_lossy())));
        assert!(!paths.is_empty(), "no {block}");
        for path in paths {
            let operators = operators(&open(&path).unwrap());
            assert!(
                operators.contains(&norm) && !operators.contains(&"mean"),
                "{}: {operators:?}",
                path.display()
            );
        }
    }
}
