//! Writes a program as a Rust module, with its constants in files beside it.

use std::fmt::{self, Write};
use std::fs;
use std::path::{Path, PathBuf};

use super::calls::indent;
use crate::error::ensure;
use crate::program::{Port, Program};
use crate::{Error, Result};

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
        write_files(folder, &files)?;
        Ok(folder.join(&files[0].0))
    }

    /// The name and contents of each file that [`emit`](Self::emit) writes, `NAME.rs` first.
    pub fn files(&self, name: &str) -> Result<Vec<(String, Vec<u8>)>> {
        check_module_name(name)?;
        let constants = self.constants();
        let mut body = String::new();
        self.write_body(&mut body, name, &constants).expect("a string takes any text");
        let doc =
            format!("A model, compiled by thumbnet-build for the {:?} back end.", self.backend);
        let blobs = constants.iter().enumerate().map(|(index, words)| {
            (format!("{name}.{index}.bin"), bytemuck::cast_slice(words).to_vec())
        });
        let tables = self.listening.iter().flat_map(|listening| listening.design.files(name));
        Ok([module(name, &doc, &body)].into_iter().chain(blobs).chain(tables).collect())
    }

    fn write_body(&self, out: &mut String, name: &str, constants: &[&[u32]]) -> fmt::Result {
        let output_bytes: usize = self.outputs.iter().map(Port::bytes).sum();
        write!(
            out,
            include_str!("templates/head.txt"),
            output_bytes = output_bytes,
            steps = self.steps.len()
        )?;
        self.write_about(out)?;
        self.write_ports(out)?;
        if let Some(listening) = &self.listening {
            listening.write(out, name, self)?;
        }
        for (index, words) in constants.iter().enumerate() {
            let (bytes, file) = (4 * words.len(), format!("{name}.{index}.bin"));
            let value = format!("Aligned(*include_bytes!({file:?}))");
            writeln!(out, "static DATA_{index}: Aligned<{bytes}> = {value};")?;
        }
        self.write_steps(out, constants)
    }
}

pub(super) fn check_module_name(name: &str) -> Result<()> {
    ensure!(
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !KEYWORDS.split(' ').any(|keyword| keyword == name),
        "{name:?} cannot name a Rust module: use ASCII letters, digits and `_`, with no digit \
         first, and no keyword"
    );
    Ok(())
}

/// The name and contents of a module's file.
pub(super) fn module(name: &str, doc: &str, body: &str) -> (String, Vec<u8>) {
    let source = format!(
        "/// {doc}\n\
         #[allow(dead_code, unused_imports, unused_mut, unused_variables)]\n\
         #[allow(clippy::all, clippy::pedantic)]\n\
         pub mod {name} {{\n{}}}\n",
        indent(body),
    );
    (format!("{name}.rs"), source.into_bytes())
}

pub(super) fn write_files(folder: &Path, files: &[(String, Vec<u8>)]) -> Result<()> {
    fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder))?;
    for (file, bytes) in files {
        let path = folder.join(file);
        // An untouched file spares the firmware a rebuild.
        if !fs::read(&path).is_ok_and(|old| old == *bytes) {
            fs::write(&path, bytes).map_err(|error| Error::from(error).in_file(&path))?;
        }
    }
    Ok(())
}
