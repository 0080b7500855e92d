//! The commands on a model with state, which the import options give it.

#[allow(dead_code)]
mod folder;

use std::fs;
use std::path::Path;

use folder::Folder;
use thumbnet_build::Model;

const OPTIONS: &str = "--tie next=total --axis time=1 --input-value plain=1 --input-value axes=1";

/// More rows than one thread takes, and than `quantize` calibrates a model without state on.
const ROWS: usize = 12_000;

fn folder() -> Folder {
    let folder = Folder::empty();
    folder.write("totals.onnx", include_bytes!("../../compiler/tests/exports/refused/totals.onnx"));
    folder
}

#[test]
fn rows_are_consecutive_calls_in_file_order() {
    let folder = folder();
    folder.table("rows.csv", "a,b", ROWS, |row| format!("1,{}", row % 2));
    let table = folder.run(&format!("predict totals.onnx rows.csv --scores {OPTIONS}"));
    for (row, line) in table.lines().skip(1).enumerate() {
        assert!(line.ends_with(&format!(",{},{}", row + 1, row.div_ceil(2))), "{row}: {line}");
    }
    assert_eq!(table.lines().count(), 1 + ROWS);
}

#[test]
fn quantize_calibrates_a_state_on_every_call() {
    let folder = folder();
    // The total swings between 0 and 1, but would climb if every other row were left out.
    folder.table("rows.csv", "a,b", ROWS, |row| ["1,1", "-1,-1"][row % 2].into());
    folder.run(&format!("quantize totals.onnx rows.csv --out int8.safetensors {OPTIONS}"));
    let listing = folder.run("inspect int8.safetensors --json");
    let listing: serde_json::Value = serde_json::from_str(&listing).unwrap();
    assert!(listing["outputs"][0]["scale"].as_f64().unwrap() < 0.01, "{listing}");
    assert!(listing["state_bytes"].as_u64().unwrap() > 0);
}

#[test]
fn a_refusal_gives_an_option_that_works() {
    let (folder, line) =
        (folder(), "inspect totals.onnx --input-value plain=1 --input-value axes=1");
    folder.refuses(line, "--input-shape x=NxNx2");
    assert!(folder.run(&format!("{line} --input-shape x=3x5x2")).contains("3x5x2 f32"));
    folder.refuses(&format!("{line} --input-shape x=3xNx2"), "\"N\" is not a number");
    folder.refuses(&format!("{line} --tie next"), "no `=`");
}

#[test]
fn a_recurrent_onnx_model_takes_windows_with_the_features_last() {
    let exports = Path::new(env!("CARGO_MANIFEST_DIR")).join("../compiler/tests/exports");
    let (folder, path) = (Folder::empty(), exports.join("torch_gru_10_plain_dynamo.onnx"));
    let model = Model::open(&path).unwrap();
    let shape = &model.graph[model.graph.inputs[0]].shape;
    let (steps, features) = (shape[0] * shape[1], shape[2]);
    assert!(steps > 1 && features > 1);
    let values = Vec::from_iter((0..steps * features).map(|at| (at as f32).sin()));
    let cells = |values: &[f32]| Vec::from_iter(values.iter().map(f32::to_string)).join(",");
    let header = Vec::from_iter((0..features).map(|column| format!("x{column}"))).join(",");
    folder.table("rows.csv", &header, steps, |row| cells(&values[row * features..][..features]));
    folder.write("model", fs::read(path).unwrap());
    let table = folder.run(&format!("predict model rows.csv --window {steps} --scores"));
    let expected = cells(&model.runner().unwrap().run(&values).unwrap());
    assert!(table.trim_end().ends_with(&expected), "{table} {expected}");
}
