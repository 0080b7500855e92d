//! Writes a program as a Rust module, with its constants in files beside it.
//!
//! Names from the model file are untrusted. Those of tensors and nodes are left out, and those of
//! classes and columns appear only as escaped string literals.

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::fs;
use std::path::{Path, PathBuf};

use super::call::{Code, DATA};
use super::{Port, Program, affine, rust_type};
use crate::error::ensure;
use crate::{Error, Result, Task};

const KEYWORDS: &str = "_ Self abstract as async await become box break const continue crate do \
    dyn else enum extern false final fn for gen if impl in let loop macro match mod move mut \
    override priv pub ref return self static struct super trait true try type typeof unsafe \
    unsized use virtual where while yield";

impl Program {
    /// Writes `NAME.rs`, which holds `pub mod NAME`, and its constants into `folder`. Returns the
    /// path of `NAME.rs`.
    pub fn emit(&self, name: &str, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = folder.as_ref();
        let files = self.files(name)?;
        fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder))?;
        for (file, bytes) in &files {
            let path = folder.join(file);
            // An untouched file spares the firmware a rebuild.
            if !fs::read(&path).is_ok_and(|old| old == *bytes) {
                fs::write(&path, bytes).map_err(|error| Error::from(error).in_file(&path))?;
            }
        }
        Ok(folder.join(&files[0].0))
    }

    /// The name and contents of each file that [`emit`](Self::emit) writes, `NAME.rs` first.
    pub fn files(&self, name: &str) -> Result<Vec<(String, Vec<u8>)>> {
        ensure!(
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !KEYWORDS.split(' ').any(|keyword| keyword == name),
            "{name:?} cannot name a Rust module: use ASCII letters, digits and `_`, with no digit \
             first, and no keyword"
        );
        let constants = self.constants();
        let mut body = String::new();
        self.write_body(&mut body, name, &constants).expect("a string takes any text");
        let indent = |line: &str| format!("{}{line}\n", if line.is_empty() { "" } else { "    " });
        let source = format!(
            "/// A model, compiled by thumbnet-build for the {:?} back end.\n\
             #[allow(dead_code, unused_imports, unused_mut, unused_variables)]\n\
             #[allow(clippy::all, clippy::pedantic)]\n\
             pub mod {name} {{\n{}}}\n",
            self.backend,
            body.lines().map(indent).collect::<String>(),
        );
        let blobs = constants.iter().enumerate().map(|(index, words)| {
            (format!("{name}.{index}.bin"), bytemuck::cast_slice(words).to_vec())
        });
        Ok([(format!("{name}.rs"), source.into_bytes())].into_iter().chain(blobs).collect())
    }

    fn write_body(&self, out: &mut String, name: &str, constants: &[&[u32]]) -> fmt::Result {
        let bytes = |ports: &[Port]| ports.iter().map(Port::bytes).sum::<usize>();
        write!(
            out,
            include_str!("templates/head.txt"),
            arena_bytes = self.arena_bytes,
            input_bytes = bytes(&self.inputs),
            output_bytes = bytes(&self.outputs),
            steps = self.steps.len(),
        )?;
        self.write_about(out)?;
        self.write_ports(out)?;
        for (index, words) in constants.iter().enumerate() {
            let (bytes, file) = (4 * words.len(), format!("{name}.{index}.bin"));
            let value = format!("Aligned(*include_bytes!({file:?}))");
            writeln!(out, "static DATA_{index}: Aligned<{bytes}> = {value};")?;
        }
        self.write_steps(out, constants)
    }

    fn write_about(&self, out: &mut String) -> fmt::Result {
        let mut list = |doc: &str, name: &str, texts: &[String]| {
            writeln!(out, "/// {doc}\npub const {name}: [&str; {}] = {texts:?};", texts.len())
        };
        if !self.about.features.is_empty() {
            list("The column behind each channel of the input.", "FEATURES", &self.about.features)?;
        }
        match &self.about.task {
            Task::Classify(names) => list("The class of each score.", "CLASSES", names)?,
            Task::Regress(names) => list("What each output predicts.", "TARGETS", names)?,
            Task::Anomaly { threshold } => {
                writeln!(out, "/// A real output above this is anomalous.")?;
                writeln!(out, "pub const THRESHOLD: f32 = {threshold:?};")?;
            }
            Task::Unknown | Task::Cluster => {}
        }
        let scaling = self.about.scaling.as_ref().map_or("Scaling::NONE".into(), |scaling| {
            format!("Scaling {{ offset: &{:?}, gain: &{:?} }}", scaling.offset, scaling.gain)
        });
        writeln!(out, "/// How `set_input` standardises real values.")?;
        writeln!(out, "pub const SCALING: Scaling<'static> = {scaling};\n")
    }

    fn write_ports(&self, out: &mut String) -> fmt::Result {
        let inputs = write_port_constants(out, "Input", &self.inputs)?;
        let outputs = write_port_constants(out, "Output", &self.outputs)?;
        let mut methods = String::new();
        for (index, (suffix, ty)) in inputs.iter().enumerate() {
            let scaling = if index == 0 { "SCALING" } else { "Scaling::NONE" };
            write!(
                methods,
                include_str!("templates/input.txt"),
                n = suffix,
                ty = ty,
                scaling = scaling
            )?;
        }
        for (suffix, ty) in &outputs {
            write!(methods, include_str!("templates/output.txt"), n = suffix, ty = ty)?;
        }
        let visits = |ports: &[(String, String)], port: &str, bytes: &str| -> String {
            ports.iter().map(|(n, _)| format!("\n        visit({port}{n}.{bytes});")).collect()
        };
        write!(
            out,
            include_str!("templates/arena.txt"),
            methods = methods,
            visit_inputs = visits(&inputs, "INPUT", "bytes_mut(&mut self.0)"),
            visit_outputs = visits(&outputs, "OUTPUT", "bytes(&self.0)"),
        )
    }

    fn write_steps(&self, out: &mut String, constants: &[&[u32]]) -> fmt::Result {
        let numbers: HashMap<&[u32], usize> = constants.iter().copied().zip(0..).collect();
        let mut calls = String::new();
        for (step, ((at, parts), summary)) in self.steps.iter().zip(&self.summaries).enumerate() {
            writeln!(out, "\n// {}, giving {:?}", summary.kind, summary.shape)?;
            for (part, call) in parts.iter().enumerate() {
                let Code { keyword, ty, value, method } = (call.code)(at);
                let name = format!("STEP_{step}{}", suffix(part));
                let data =
                    numbers.get(&call.data[..]).map_or(String::new(), |n| format!("DATA_{n}"));
                writeln!(out, "{keyword} {name}: {ty} = {};", value.replace(DATA, &data))?;
                writeln!(calls, "    {name}.{};", method.replace(DATA, &data))?;
            }
            writeln!(calls, "    after_step({step});")?;
        }
        write!(out, include_str!("templates/run.txt"), calls = calls)
    }
}

/// Returns the suffix of each port's names, and its type's name.
fn write_port_constants(
    out: &mut String,
    kind: &str,
    ports: &[Port],
) -> Result<Vec<(String, String)>, fmt::Error> {
    let mut names = Vec::new();
    for (index, port) in ports.iter().enumerate() {
        let ty = format!("{kind}{}", suffix(index).trim_start_matches('_'));
        let (scale, zero_point) = affine(port.element);
        write!(
            out,
            include_str!("templates/port.txt"),
            kind = kind,
            index = index,
            name = kind.to_uppercase() + &suffix(index),
            ty = ty,
            value = rust_type(port.element),
            shape = port.shape,
            len = port.values(),
            offset = port.offset,
            scale = scale,
            zero_point = zero_point,
        )?;
        names.push((suffix(index), ty));
    }
    Ok(names)
}

/// What tells the later of several items from the first.
fn suffix(index: usize) -> String {
    if index == 0 { String::new() } else { format!("_{index}") }
}
