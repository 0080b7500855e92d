//! Opens an export. The firmware's tests use this file too.

use std::fs;
use std::path::Path;

use thumbnet_build::{ImportOptions, Model, Result};

/// The model, with the import options in the `.json` file beside it, if there is one.
pub fn open(path: &Path) -> Result<Model> {
    let options = fs::read(path.with_extension("json")).map(|text| serde_json::from_slice(&text));
    Model::open_with(path, &options.map_or(ImportOptions::new(), |options| options.unwrap()))
}
