//! Outside models against what TFLite Micro and onnxruntime gave.

use std::path::{Path, PathBuf};
use std::{env, fs};

use thumbnet_build::Model;
use thumbnet_build::compile::real_values;
use thumbnet_build::graph::Element;

/// A model with cases, and the right output for them.
pub struct Golden {
    pub name: String,
    pub model: Model,
    pub input: Vec<u8>,
    pub output: Vec<u8>,
}

impl Golden {
    fn open(path: &Path, outputs: &str) -> Self {
        let read = |extension| fs::read(path.with_extension(extension)).unwrap();
        let (name, model) = (path.display().to_string(), Model::open(path).unwrap());
        Self { name, model, input: read("in.bin"), output: read(outputs) }
    }

    /// Quantized outputs must be equal, and real ones within 1e-4.
    pub fn check(&self, found: &[u8], place: &str) {
        let graph = &self.model.graph;
        assert_eq!(found.len(), self.output.len(), "{} on {place}", self.name);
        let (mut start, mut outputs) = (0, graph.outputs.iter().map(|&id| &graph[id]).cycle());
        while let Some(output) = outputs.next().filter(|_| start < found.len()) {
            let range = start..start + output.bytes();
            start = range.end;
            let [found, right] = [found, &self.output]
                .map(|bytes| real_values(output.element, &bytes[range.clone()]));
            let tolerance = if output.element == Element::F32 { 1e-4 } else { 0.0 };
            let wrong =
                found.iter().zip(&right).find(|(a, b)| a.is_nan() || (*a - *b).abs() > tolerance);
            assert_eq!(wrong, None, "{:?} of {} on {place}", output.name, self.name);
        }
    }
}

fn files() -> impl Iterator<Item = PathBuf> {
    let folder = env::var_os("THUMBNET_DATA").expect("THUMBNET_DATA names the data folder");
    let entries = fs::read_dir(Path::new(&folder).join("models")).unwrap();
    let is_model = |path: &PathBuf| path.extension().is_some_and(|e| e == "tflite" || e == "onnx");
    entries.map(|entry| entry.unwrap().path()).filter(is_model)
}

/// The models that end in a softmax, cut before it.
pub fn logits() -> Vec<Golden> {
    let cut = |path: PathBuf| {
        let mut golden = Golden::open(&path, "logits.bin");
        let graph = &mut golden.model.graph;
        graph.outputs = graph.nodes.last().unwrap().inputs.clone();
        golden
    };
    let logits: Vec<_> =
        files().filter(|p| p.with_extension("logits.bin").exists()).map(cut).collect();
    assert!(!logits.is_empty());
    logits
}

#[test]
#[ignore = "needs THUMBNET_DATA"]
fn every_model_gives_its_golden_outputs_and_logits_on_the_host() {
    for golden in files().map(|path| Golden::open(&path, "out.bin")).chain(logits()) {
        golden.check(&golden.model.runner().unwrap().run_raw(&golden.input).unwrap(), "the host");
    }
}
