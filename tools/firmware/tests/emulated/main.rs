//! Tests that build firmware and run it in QEMU.

mod export;
mod harness;
mod imports;
mod models;
#[path = "../../../compiler/tests/import/open.rs"]
mod open;
mod project;
mod published;
mod training;
mod vibration;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use thumbnet_build::Model;

/// A file in the folder of outside data.
fn data(path: &str) -> PathBuf {
    PathBuf::from(env::var_os("THUMBNET_DATA").expect("set THUMBNET_DATA")).join(path)
}

/// A model with inputs, and what its own framework made of them.
struct Golden {
    name: String,
    model: Model,
    input: Vec<u8>,
    output: Vec<u8>,
}

impl Golden {
    fn open(file: &str) -> Self {
        let path = data("models").join(file);
        let beside = |extension| fs::read(path.with_extension(extension)).unwrap();
        Self {
            name: file.into(),
            model: Model::open(&path).unwrap(),
            input: beside("in.bin"),
            output: beside("out.bin"),
        }
    }
}

/// The standard output of a command that must succeed.
fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout.into()
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|value| f32::from_le_bytes(*value)).collect()
}
