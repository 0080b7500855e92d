//! Import options, on the models that `open_inputs.py` writes.

use thumbnet_build::{Format, ImportOptions, Model, Result};

use crate::export;

const X: &str = "serving_default_x:0";
const OLD: &str = "serving_default_old:0";

fn totals(options: ImportOptions) -> Result<Model> {
    Model::open_with(export("refused/totals.onnx"), &options)
}

fn fading(options: ImportOptions) -> Result<Model> {
    Model::open_with(export("refused/fading.tflite"), &options)
}

fn settings() -> ImportOptions {
    ImportOptions::new().input_value("plain", &[1.0]).input_value("axes", &[1.0])
}

fn fixed() -> ImportOptions {
    settings().axis("time", 2)
}

fn run(model: Result<Model>, input: &[f32]) -> Vec<f32> {
    model.unwrap().runner().unwrap().run(input).unwrap()
}

#[test]
fn sizes_and_values_settle_a_model() {
    let input = [1.0, 2.0, 3.0, 4.0, 10.0, 20.0];
    assert_eq!(run(totals(fixed()), &input), [14.0, 26.0].repeat(2));
    assert_eq!(run(totals(fixed().input_value("plain", &[0.0])), &input), [20.0, 40.0].repeat(2));
    let start = fixed().input_value("total", &[0.5, 1.5]);
    assert_eq!(run(totals(start), &input[..4]), [4.5, 7.5].repeat(2));

    // The batch of `total` follows that of `x`.
    let shaped = settings().input_shape("x", &[3, 1, 2]);
    let sums = run(totals(shaped.input_value("total", &[1.0])), &input);
    assert_eq!(sums, input.map(|value| value + 1.0).repeat(2));
}

#[test]
fn a_tied_output_feeds_the_next_run_and_survives_saving() {
    let model = totals(fixed().tie("next", "total").tie("y", "x"));
    assert!(model.unwrap_err().to_string().contains("would have no input"));
    let saved = totals(fixed().tie("next", "total")).unwrap().to_bytes().unwrap();
    let input = [1.0, 2.0, 3.0, 4.0, 10.0, 10.0, 10.0, 10.0];
    assert_eq!(run(Model::from_bytes(&saved, Format::Safetensors), &input), [4.0, 6.0, 24.0, 26.0]);
}

#[test]
fn an_only_output_stays_and_is_rescaled_for_its_input() {
    let shaped = ImportOptions::new().input_shape(X, &[1, 3, 2]);
    let graph = fading(shaped.clone()).unwrap().graph;
    let old = graph.all(&graph.inputs).into_iter().find(|input| input.name == OLD).unwrap();
    let output = &graph[graph.outputs[0]];
    assert_ne!(old.element, output.element);
    let near = |found: Vec<f32>, exact: &[f32]| {
        let is_near = found.iter().zip(exact).all(|(found, exact)| (found - exact).abs() < 0.03);
        assert!(is_near && found.len() == exact.len(), "{found:?}");
    };
    let input = [1.0, -0.25].repeat(9);
    let tied = fading(shaped.clone().tie(&output.name, OLD));
    near(run(tied, &input), &[1.0, -0.25, 1.5, -0.375, 1.75, -0.4375]);
    near(run(fading(shaped.input_value(OLD, &[2.0])), &input[..6]), &[2.0, 0.75]);
}

#[test]
fn refusals_name_the_option_that_cures_them_and_wrong_options_are_explained() {
    let (none, shaped) = (ImportOptions::new, || ImportOptions::new().input_shape(X, &[1, 3, 2]));
    for (model, cause) in [
        (totals(none()), "`--axis time=N` or `--input-shape x=NxNx2`"),
        (totals(none().axis("time", 2)), "--input-value"),
        (fading(none()), "`--input-shape serving_default_x:0=1xNx2`"),
        (totals(fixed().axis("steps", 2)), r#"named "steps"; the names are ["batch", "time"]"#),
        (totals(fixed().input_value("z", &[1.0])), r#"no input "z"; the inputs are ["axes""#),
        (totals(fixed().axis("time", 0)), r#""x" (input)"#),
        (totals(fixed().axis("time", usize::MAX)), r#""x" (input)"#),
        (totals(fixed().input_shape("x", &[1, 2])), "it has 3 axes"),
        (totals(fixed().input_shape("x", &[1, 2, 3])), "axis 2 has size 2, and cannot be 3"),
        (totals(fixed().input_value("axes", &[1.5])), "1.5 is not one"),
        (totals(fixed().input_value("total", &[f64::NAN])), "NaN is not one"),
        (fading(shaped().input_value(OLD, &[50.0])), "50 is not one"),
        (totals(fixed().input_value("total", &[1.0; 3])), "it has 2 values, and is given 3"),
        (totals(fixed().tie("total", "next")), r#"the outputs are ["y", "next"]"#),
        (totals(fixed().tie("next", "x")), "cannot feed input \"x\""),
        (totals(fixed().tie("next", "total").tie("y", "total")), "tied twice"),
        (Model::open_with(export("../version-1.safetensors"), &fixed()), "fixed already"),
    ] {
        let message = model.unwrap_err().to_string();
        assert!(message.contains(cause), "{cause}: {message}");
    }
}
