//! The bytes behind a DATA argument.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// The largest file, once it is decompressed.
const MAX_BYTES: u64 = 4 << 30;

/// The content of a file, gzipped or not.
pub fn load(path: &Path) -> Result<Vec<u8>> {
    ensure!(path.metadata()?.len() <= MAX_BYTES, "the file is larger than 4 GiB");
    let bytes = std::fs::read(path)?;
    if bytes.starts_with(b"\x1f\x8b") { gunzip(&bytes) } else { Ok(bytes) }
}

/// The text of a file, with `\n` for its line ends, or the first line that is not text.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>, usize> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err(1 + text
            .chars()
            .take_while(|&c| c != '\u{fffd}')
            .filter(|&c| c == '\n')
            .count());
    }
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    })
}

pub fn gunzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    let mut decoder = flate2::read::MultiGzDecoder::new(bytes).take(MAX_BYTES + 1);
    decoder.read_to_end(&mut content).context("the gzip file is truncated or damaged")?;
    ensure!(content.len() as u64 <= MAX_BYTES, "the file unpacks to more than 4 GiB");
    Ok(content)
}

/// The gzipped IDX images and labels that `name` stands for.
pub fn built_in(name: &str) -> Option<(&'static [u8], &'static [u8])> {
    match name {
        "mnist" | "mnist-train" => Some((
            include_bytes!("../../mnist/train-images-idx3-ubyte.gz"),
            include_bytes!("../../mnist/train-labels-idx1-ubyte.gz"),
        )),
        "mnist-test" => Some((
            include_bytes!("../../mnist/test-images-idx3-ubyte.gz"),
            include_bytes!("../../mnist/test-labels-idx1-ubyte.gz"),
        )),
        _ => None,
    }
}
