//! Tells formats apart by their content, and reads them.

mod array;
mod column;
mod dialect;
mod file;
mod folder;
mod header;
mod names;
mod numbers;
mod picture;
mod raw;
mod request;
mod roles;
mod table;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use self::array::Array;
pub use self::column::{Cells, Column};
pub use self::file::{load, text};
pub use self::folder::passes_over;
pub use self::names::{fold, spelling, words};
pub use self::numbers::number;
pub use self::raw::Raw;
pub use self::request::Request;
use crate::options::Options;

pub fn read(path: &Path, request: &Request) -> Result<Raw> {
    if let Some((images, labels)) = path.to_str().and_then(file::built_in) {
        let [images, labels] = [images, labels].map(|file| Array::parse(&file::gunzip(file)?));
        return Ok(Raw { digits: true, ..images?.into_examples(Some(labels?), request)? });
    }
    if path.is_dir() {
        return folder::read(path, request);
    }
    let bytes = file::load(path)?;
    if Array::recognises(&bytes) {
        let array = Array::parse(&bytes)?;
        drop(bytes);
        array.into_examples(array::labels_of(path, request)?, request)
    } else if picture::recognises(&bytes) {
        picture::read_one(path, &bytes, request)
    } else {
        ensure!(
            !bytes.starts_with(b"PK\x03\x04"),
            "this is a zip archive or a workbook; unpack it, or save it as CSV"
        );
        ensure!(request.options.labels.is_none(), "a table holds its own labels; use --target");
        table::read(bytes, request)
    }
}

/// The files and folders that [`read`] would open.
pub fn paths(path: &Path, options: &Options) -> Vec<PathBuf> {
    if path.to_str().and_then(file::built_in).is_some() {
        return vec![];
    }
    [path.to_owned()].into_iter().chain(array::labels_path(path, options)).collect()
}
