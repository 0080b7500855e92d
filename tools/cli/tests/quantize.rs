//! `thumbnet quantize` and its guard.

use std::fs;

use assert_cmd::cargo::cargo_bin_cmd;
use tempfile::TempDir;
use thumbnet::window::Convolution;
use thumbnet_build::graph::{Clamp, Conv, Element, Graph, Parameters, Tensor};
use thumbnet_build::{About, Model, Task};

/// A folder with a model that tells the sign of x, and a table of small values and one `largest`.
fn folder(largest: f32, labelled: bool) -> TempDir {
    let mut graph = Graph::default();
    let x = graph.add_input("x", &[1, 1], Element::F32);
    let parameters = Parameters::F32 { weights: &[-1.0, 1.0], bias: &[0.0; 2] };
    let conv = Conv { geometry: Convolution::dense(1, 2), clamp: Clamp::NONE };
    graph.outputs =
        vec![graph.add_conv(conv, x, parameters, Tensor::new("y", &[1, 2], Element::F32))];
    let task = Task::Classify(vec!["down".into(), "up".into()]);
    let (features, target) = (vec!["x".into()], Some("label".into()));
    let about = About { task, features, target, ..About::default() };

    let folder = tempfile::tempdir().unwrap();
    Model { graph, about }.save(folder.path().join("f32.safetensors")).unwrap();
    let table = match labelled {
        true => format!("x,label\n-2,down\n-1,down\n1,up\n{largest},up\n"),
        false => format!("x\n-2\n-1\n1\n{largest}\n"),
    };
    fs::write(folder.path().join("data.csv"), table).unwrap();
    folder
}

/// What the command prints to stdout if it succeeds, or to stderr if it fails.
fn quantize(folder: &TempDir, options: &str) -> Result<String, String> {
    let mut command = cargo_bin_cmd!("thumbnet");
    command.current_dir(folder).args(["quantize", "f32.safetensors", "data.csv"]);
    let output = command.args(options.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn it_reports_accuracy_before_and_after() {
    let folder = folder(2.0, true);
    let report = quantize(&folder, "--out int8.safetensors").unwrap();
    let headlines = Vec::from_iter(report.lines().filter(|line| !line.starts_with(' ')));
    assert_eq!(headlines, ["f32:  100.00% (4 of 4)", "int8: 100.00% (4 of 4)"]);
    let Model { graph, .. } = Model::open(folder.path().join("int8.safetensors")).unwrap();
    assert_eq!(graph[graph.inputs[0]].element.name(), "int8");
    assert!(quantize(&folder, "--out ./f32.safetensors").unwrap_err().contains("would overwrite"));
}

#[test]
fn a_loss_of_accuracy_writes_nothing_unless_it_is_allowed() {
    for labelled in [true, false] {
        let folder = folder(1e6, labelled);
        let error = quantize(&folder, "--out int8.safetensors").unwrap_err();
        assert!(error.contains("loses 25.00 points"), "{error}");
        assert!(!folder.path().join("int8.safetensors").exists());
        quantize(&folder, "--out int8.safetensors --max-drop 25").unwrap();
        assert!(folder.path().join("int8.safetensors").exists());
    }
}

#[test]
fn int16_is_advised_only_where_it_passes() {
    let wide = folder(5000.0, true);
    let error = quantize(&wide, "--out int8.safetensors").unwrap_err();
    assert!(error.contains("use --int16, which loses 0.00"), "{error}");
    let report = quantize(&wide, "--out int16.safetensors --int16").unwrap();
    assert!(report.contains("int16: 100.00% (4 of 4)"), "{report}");
    let Model { graph, .. } = Model::open(wide.path().join("int16.safetensors")).unwrap();
    assert_eq!(graph[graph.inputs[0]].element.name(), "int16");

    let error = quantize(&folder(1e6, true), "--out int8.safetensors").unwrap_err();
    assert!(error.contains("--int16 loses 25.00, so keep the f32 model"), "{error}");
}
