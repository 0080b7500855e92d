//! Models that other people have published, against the outputs of their own runtimes.

use std::fs;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use thumbnet_build::Model;
use thumbnet_build::compile::real_values;
use thumbnet_build::graph::{Element, Quantization};
use thumbnet_firmware::Cpu;

use crate::data;

#[derive(Deserialize)]
struct Manifest {
    models: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    file: String,
    /// The type of all the outputs.
    outputs: [Output; 1],
    /// In stored values, which for integers are steps.
    tolerance: f32,
}

#[derive(Deserialize)]
struct Output {
    dtype: String,
}

impl Entry {
    fn check(&self, run: impl Fn(&Model, &[u8]) -> Result<Vec<u8>>) -> Result<()> {
        let path = data("published").join(&self.file);
        let found = run(&Model::open(&path)?, &fs::read(path.with_extension("in.bin"))?)?;
        let golden = fs::read(path.with_extension("out.bin"))?;
        ensure!(found.len() == golden.len(), "{} bytes, not {}", found.len(), golden.len());
        let element = match self.outputs[0].dtype.as_str() {
            "float32" => Element::F32,
            "int8" => Element::I8(Quantization::UNSCALED),
            "uint8" => Element::U8(Quantization::UNSCALED),
            "int16" => Element::I16(Quantization::UNSCALED),
            "int32" => Element::I32(Quantization::UNSCALED),
            other => bail!("the manifest has the type {other}"),
        };
        let pairs = real_values(element, &found).into_iter().zip(real_values(element, &golden));
        let worst = pairs.map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp);
        // An f32 cannot tell all 32-bit integers apart.
        let is_near = self.tolerance > 0.0 && worst <= Some(self.tolerance);
        ensure!(found == golden || is_near, "it is off by {worst:?}, not {}", self.tolerance);
        Ok(())
    }
}

fn check_all(run: impl Fn(&Model, &[u8]) -> Result<Vec<u8>>) {
    check_those(|_| true, run);
}

/// Checks every model that is `wanted`, and then lists all that failed.
fn check_those(wanted: impl Fn(&Entry) -> bool, run: impl Fn(&Model, &[u8]) -> Result<Vec<u8>>) {
    let manifest = fs::read(data("published/manifest.json")).unwrap();
    let Manifest { mut models } = serde_json::from_slice(&manifest).unwrap();
    models.retain(wanted);
    assert!(!models.is_empty());
    let failure = |entry: &Entry| Some(format!("{}: {}", entry.file, entry.check(&run).err()?));
    let failures = Vec::from_iter(models.iter().filter_map(failure));
    assert!(
        failures.is_empty(),
        "{} of {}:\n{}",
        failures.len(),
        models.len(),
        failures.join("\n")
    );
}

#[test]
#[ignore = "needs THUMBNET_DATA"]
fn published_models_give_their_goldens_on_the_host() {
    check_all(|model, input| Ok(model.runner()?.run_raw(input)?));
}

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn published_models_give_their_goldens_on_m0plus() {
    check_all(|model, input| Ok(thumbnet_firmware::run(model, Cpu::M0Plus, input)?));
}

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn published_models_give_their_goldens_on_m4() {
    check_all(|model, input| Ok(thumbnet_firmware::run(model, Cpu::M4, input)?));
}

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn published_models_give_their_goldens_on_m33() {
    check_all(|model, input| Ok(thumbnet_firmware::run(model, Cpu::M33, input)?));
}

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn published_tflite_models_give_their_goldens_on_m55() {
    // The ONNX models are all f32, which has few kernels of its own here, and take minutes to build.
    let is_tflite = |entry: &Entry| entry.file.ends_with(".tflite");
    check_those(is_tflite, |model, input| Ok(thumbnet_firmware::run(model, Cpu::M55, input)?));
}
