//! What must hold of any bytes that are given as a model file.

use thumbnet_build::compile::{Backend, Goal, Options};
use thumbnet_build::{Format, Model};

/// Larger models are read but not compiled, which keeps each try short.
const SMALL: usize = 20_000;

/// Reading never panics. What it accepts survives saving, and compiles or is refused, as a
/// stream and as a listener too.
pub fn check(bytes: &[u8], format: Format) {
    let Ok(model) = Model::from_bytes(bytes, format) else { return };
    let graph = &model.graph;
    let values: usize = graph.tensors.iter().map(|tensor| tensor.values()).sum();
    let turns = graph.turns().into_iter().max().unwrap_or(1);
    if values.max(graph.cost().macs) > SMALL || values * turns > 20 * SMALL {
        return;
    }
    let saved = model.to_bytes().unwrap();
    assert_eq!(Model::from_bytes(&saved, Format::Safetensors).unwrap(), model);
    if let Ok(program) = model.compile(Backend::Dsp, Goal::Speed) {
        program.files("model").unwrap();
    }
    if let Ok(listener) = model.listener(Options::new()) {
        let samples = [i16::MIN, 7, i16::MAX].repeat(100);
        listener.clone().push(&samples, |_| {});
        listener.in_integers().push(&samples, |_| {});
    }
    let Ok(mut runner) = model.runner() else { return };
    let window = vec![0x3c; runner.input_bytes()];
    let answer = runner.run_raw(&window).unwrap();
    let rows = graph[graph.inputs[0]].rows();
    for hop in [1, rows].into_iter().filter(|_| rows <= 64) {
        if let Ok(mut stream) = model.runner_with(Options::new().hop(hop)) {
            assert_eq!(stream.run_raw(&window).unwrap().len(), answer.len());
        }
    }
}
