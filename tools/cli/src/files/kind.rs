//! The kinds of file that commands write, and how an earlier one of each is recognised.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use thumbnet_build::Model;

/// The start of a file that is enough to tell its kind.
const HEAD_BYTES: u64 = 1 << 16;
/// How an ELF, an archive, a .npy, a zip, a gzip, HDF5, a PDF, and the usual pictures start.
const SIGNATURES: [&[u8]; 12] = [
    b"\x7fELF",
    b"!<arch>",
    b"\x93NUMPY",
    b"PK\x03\x04",
    b"\x1f\x8b\x08",
    b"\x89HDF",
    b"%PDF",
    b"\x89PNG",
    b"\xff\xd8\xff\xe0",
    b"\xff\xd8\xff\xe1",
    b"GIF8",
    b"RIFF",
];
/// How the names end of files that have no sure signature.
const ENDINGS: [&str; 10] = [
    ".safetensors",
    ".tflite",
    ".onnx",
    ".data",
    "-ubyte",
    ".csv",
    ".tsv",
    ".bmp",
    ".tif",
    ".tiff",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Model,
    Report,
    Firmware,
    Library,
    Header,
    Tensors,
    /// A folder, which must be new or empty.
    Project,
}

impl Kind {
    /// Refuses a name that would mislead whatever opens the file.
    pub fn check_name(self, path: &Path) -> Result<()> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        ensure!(
            self != Self::Model || (extension != "tflite" && extension != "onnx"),
            "the model is a .safetensors file, so give it that extension"
        );
        Ok(())
    }

    /// Whether the file at `path` is of this kind.
    pub fn describes(self, path: &Path) -> Result<bool> {
        let mut head = Vec::new();
        File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        let text = String::from_utf8_lossy(&head);
        Ok(match self {
            Self::Model => head.get(8) == Some(&b'{') && text.contains("\"thumbnet\""),
            Self::Report => text.starts_with("<!DOCTYPE html><html"),
            // Byte 18 is the machine, and 40 is 32-bit Arm.
            Self::Firmware => head.starts_with(b"\x7fELF") && head.get(18) == Some(&40),
            Self::Library => head.starts_with(b"!<arch>"),
            Self::Header => text.contains("#ifndef THUMBNET_"),
            Self::Tensors => !is_other_than_raw(path, &head, &text),
            Self::Project => false,
        })
    }
}

/// Raw tensors can be any bytes, so they are known only by being nothing else.
fn is_other_than_raw(path: &Path, head: &[u8], text: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_legible = |letter: char| {
        matches!(letter, '\n' | '\r' | '\t') || !(letter.is_control() || letter == '\u{fffd}')
    };
    // The head may end in the middle of a letter.
    let is_text = text.trim_end_matches('\u{fffd}').chars().all(is_legible);
    // A few int8 scores may be letters by chance.
    let is_long_text = head.len() >= 12 && text.contains([' ', '\n']);
    let is_named_raw = path.extension().is_none_or(|it| it == "bin" || it == "raw" || it == "out");
    SIGNATURES.iter().any(|signature| head.starts_with(signature))
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || (is_text && (is_long_text || !is_named_raw))
        || Model::open(path).is_ok()
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Model => "a thumbnet model",
            Self::Report => "a thumbnet report",
            Self::Firmware => "firmware",
            Self::Library => "a static library",
            Self::Header => "a header from `thumbnet export`",
            Self::Tensors => "raw tensors",
            Self::Project => "a project",
        })
    }
}
