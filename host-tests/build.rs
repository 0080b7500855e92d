//! Emits models as a firmware's `build.rs` would, and makes doctests of the manual's pages.

mod sample_model;

use std::path::PathBuf;
use std::{env, fs};

use thumbnet_build::Model;
use thumbnet_build::compile::Options;
use thumbnet_build::signal::{Audio, Channel, Events, Front, Sensor};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for watched in ["sample_model.rs", "../docs"] {
        println!("cargo::rerun-if-changed={watched}");
    }
    sample_model::model(sample_model::HOSTILE).emit("sample")?;

    let digits = Model::open("../models/cnn-int8.safetensors")?;
    for name_in_manual in ["digits", "kws", "model"] {
        digits.emit(name_in_manual)?;
    }
    digits.emit_with("camera", Options::new().hop(16))?;
    digits.emit_with("sliced", Options::new().slice(100_000))?;
    digits.emit_with("wake", Options::new().hop(1).slice(100_000))?;
    let mut words = digits.clone();
    words.about.front = Some(Front::Audio(Audio::new(16_000, 512, 256, 16)));
    words.about.events = Some(Events { threshold: Some(0.05), ..Events::default() });
    words.emit_with("words", Options::new().slice(100_000))?;
    let mut gestures = digits.clone();
    let channels = vec![Channel::spanning("x", [-1.0, 1.0]); 16];
    gestures.about.front =
        Some(Front::Sensor(Sensor { rate: Some(50.0), channels, summary: None }));
    gestures.emit("gestures")?;
    let mut pages = vec![fs::canonicalize("../README.md")?];
    for entry in fs::read_dir("../docs")? {
        pages.push(fs::canonicalize(entry?.path())?);
    }
    let pages = pages.iter().filter(|path| path.extension().is_some_and(|end| end == "md"));
    let module = |page: &PathBuf| {
        let name = page.file_stem().unwrap_or_default().to_string_lossy().replace('-', "_");
        format!("#[doc = include_str!({page:?})]\nmod {name} {{}}\n")
    };
    let out = PathBuf::from(env::var("OUT_DIR")?);
    Ok(fs::write(out.join("manual.rs"), pages.map(module).collect::<String>())?)
}
