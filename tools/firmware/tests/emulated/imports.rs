//! The compiler's Keras and PyTorch exports, on every core.
//!
//! `THUMBNET_EXPORTS` names another folder of the generators' models to check.

use std::path::{Path, PathBuf};
use std::{env, fs};

use thumbnet_build::compile::Goal;
use thumbnet_build::graph::{Element, Tensor};
use thumbnet_firmware::{Cpu, Runner, Subject};

use crate::open::open;

fn exports() -> Vec<PathBuf> {
    let committed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../compiler/tests/exports");
    let folder = env::var_os("THUMBNET_EXPORTS").map_or(committed, PathBuf::from);
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|kind| kind == "tflite" || kind == "onnx"));
    assert!(!paths.is_empty());
    paths
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn exports_give_their_goldens_on_every_core() {
    let paths = exports();
    let models: Vec<_> = paths.iter().map(|path| open(path).unwrap()).collect();
    let beside = |kind| paths.iter().map(move |path| fs::read(path.with_extension(kind)).unwrap());
    let inputs: Vec<_> = beside("in.bin").collect();
    let inputs: Vec<_> = inputs.iter().map(Vec::as_slice).collect();
    for cpu in Cpu::DISTINCT {
        let subject = |(path, model): (&PathBuf, _)| {
            Subject::model(&path.to_string_lossy(), model, cpu, Goal::Speed).unwrap()
        };
        let firmware = Runner::new(cpu).build(paths.iter().zip(&models).map(subject).collect());
        let outcomes = firmware.unwrap().run(&inputs).unwrap();
        for (index, golden) in beside("out.bin").enumerate() {
            let found = &outcomes[index].outputs;
            let (model, mut host) = (&models[index], models[index].runner().unwrap());
            let is_int8 = |tensor: &Tensor| matches!(tensor.element, Element::I8(_));
            // Where another runtime gave the golden, the compiler's own test bounds the host's error.
            let agrees = if model.graph.tensors.iter().any(is_int8) {
                *found == golden || *found == host.run_raw(inputs[index]).unwrap()
            } else {
                let [found, golden] = [found, &golden].map(|bytes| host.decode(bytes).unwrap());
                found.len() == golden.len()
                    && found.iter().zip(golden).all(|(a, b)| (a - b).abs() <= 1e-4)
            };
            assert!(agrees, "{} on {cpu}", paths[index].display());
        }
    }
}
