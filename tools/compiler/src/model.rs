//! A graph together with what its inputs and outputs mean.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::error::{ensure, invalid};
use crate::graph::Graph;
use crate::{About, ImportOptions, Result, file, import, write_atomically};

/// The largest model file, or ONNX side file, that is read.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// A model, whichever file it came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What it computes.
    pub graph: Graph,
    /// What its inputs and outputs mean.
    pub about: About,
}

/// The kinds of model file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// thumbnet's own.
    Safetensors,
    /// TensorFlow Lite, also called LiteRT.
    Tflite,
    /// ONNX.
    Onnx,
}

impl Format {
    /// The format by the file's first bytes or, failing that, by its extension.
    fn detect(path: &Path, bytes: &[u8]) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match (bytes, extension.to_str().unwrap_or_default()) {
            ([], _) => Err(invalid!("the file is empty")),
            ([_, _, _, _, b'T', b'F', b'L', b'3', ..], _) => Ok(Self::Tflite),
            ([_, _, _, _, 0, 0, 0, 0, b'{', ..], _) => Ok(Self::Safetensors),
            ([b'P', b'K', 3, 4, ..] | [0x89, b'H', b'D', b'F', ..], _) => Err(invalid!(
                "this is an archive or a Keras or PyTorch checkpoint; export the model as .tflite \
                 or .onnx"
            )),
            _ if bytes.starts_with(b"version https://git-lfs") => {
                Err(invalid!("this is a Git LFS pointer; fetch the model with `git lfs pull`"))
            }
            (_, "safetensors") => Ok(Self::Safetensors),
            (_, "tflite") => Ok(Self::Tflite),
            // ONNX has no signature, but exporters write the `ir_version` field first.
            (_, "onnx") | ([8, ..], _) => Ok(Self::Onnx),
            _ => Err(invalid!("this is not a .safetensors, .tflite or .onnx model")),
        }
    }
}

impl Model {
    /// Reads and validates a `.safetensors`, `.tflite` or `.onnx` file.
    ///
    /// In a build script, this also tells Cargo to run the script again when the file changes.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &ImportOptions::new())
    }

    /// [`open`](Self::open), for a model with state to tie, or with inputs to fix.
    pub fn open_with(path: impl AsRef<Path>, options: &ImportOptions) -> Result<Self> {
        let path = path.as_ref();
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let open = || {
            let bytes = read_file(path)?;
            Self::read(
                &bytes,
                Format::detect(path, &bytes)?,
                folder.or(Some(Path::new("."))),
                options,
            )
        };
        open().map_err(|error| error.in_file(path))
    }

    /// The files beside the model at `path` that hold its weights. Only ONNX has any.
    pub fn side_files(path: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let path = path.as_ref();
        let list = || -> Result<_> {
            let bytes = read_file(path)?;
            let is_onnx = Format::detect(path, &bytes)? == Format::Onnx;
            Ok(if is_onnx { import::onnx::side_files::names(bytes) } else { vec![] })
        };
        let names = list().map_err(|error| error.in_file(path))?;
        Ok(names.iter().map(|name| path.with_file_name(name)).collect())
    }

    /// Reads and validates a model that is in memory, and has no side file.
    pub fn from_bytes(bytes: &[u8], format: Format) -> Result<Self> {
        Self::read(bytes, format, None, &ImportOptions::new())
    }

    fn read(
        bytes: &[u8],
        format: Format,
        folder: Option<&Path>,
        options: &ImportOptions,
    ) -> Result<Self> {
        let mut model = match format {
            Format::Safetensors if options.fixes_inputs() => {
                return Err(invalid!(
                    "its inputs are fixed already; only a .tflite or .onnx file takes sizes and values for them"
                ));
            }
            Format::Safetensors => file::read(bytes)?,
            Format::Tflite => import::tflite::read(bytes, options)?,
            Format::Onnx => import::onnx::read(bytes, folder, options)?,
        };
        if !options.ties.is_empty() {
            model.validate()?;
            model.tie(&options.ties)?;
        }
        model.validate()?;
        Ok(model)
    }

    /// Writes a `.safetensors` file, with [`write_atomically`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(&path, self.to_bytes().map_err(|error| error.in_file(&path))?)
    }

    /// The contents of a `.safetensors` file. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.validate()?;
        file::write(self)
    }

    /// Checks the graph with [`Graph::validate`], and that [`About`] fits it.
    pub fn validate(&self) -> Result<()> {
        let Self { graph, about } = self;
        graph.validate()?;
        about.validate(graph)
    }
}

/// Reads a file that a model is made from.
pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>> {
    // Cargo sets this variable for build scripts alone.
    if std::env::var_os("CARGO_CFG_TARGET_ARCH").is_some() {
        let path = path.display().to_string();
        println!("cargo::rerun-if-changed={}", path.lines().next().unwrap_or_default());
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    let limit = MAX_FILE_BYTES >> 20;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "the file is larger than {limit} MiB");
    Ok(bytes)
}
