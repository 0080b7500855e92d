//! Tells formats apart by their content, and reads them.

mod array;
mod column;
mod dialect;
mod numbers;
mod picture;
mod roles;
mod table;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use self::array::Array;
use self::column::Column;
pub use self::picture::has_light_border;
use crate::{Dataset, Expected, Goal, Options, Targets, mnist};

/// The most values in a data set, which then takes 4 GiB.
pub const MAX_VALUES: usize = 1 << 30;
/// The largest file, once it is decompressed.
const MAX_BYTES: u64 = 4 << 30;

/// What a reader is asked for.
pub struct Request<'a> {
    pub options: &'a Options,
    /// The model that the examples are for, if it exists yet.
    pub model: Option<&'a Expected<'a>>,
    /// Whether targets are wanted.
    pub labelled: bool,
}

/// Examples whose targets are still text.
pub struct Raw {
    /// The examples, with no targets.
    pub data: Dataset,
    /// The target columns.
    pub answers: Vec<Column>,
    /// Whether the values are pixels from 0 to 255.
    pub pixels: bool,
    /// Whether these are the built-in digits, which run from -1 to 1 like the zip digits.
    pub digits: bool,
}

pub fn read(path: &Path, request: &Request) -> Result<Raw> {
    if let Some((images, labels)) = path.to_str().and_then(mnist::files) {
        let [images, labels] = [images, labels].map(|file| Array::parse(&gunzip(file)?));
        return Ok(Raw { digits: true, ..images?.into_examples(Some(labels?), request)? });
    }
    if path.is_dir() {
        return picture::read_folder(path, request);
    }
    let bytes = load(path)?;
    if bytes.starts_with(b"\x89PNG") {
        picture::read_one(&bytes, request)
    } else if Array::recognises(&bytes) {
        let array = Array::parse(&bytes)?;
        drop(bytes);
        array.into_examples(array::labels_of(path, request)?, request)
    } else {
        ensure!(
            !bytes.starts_with(b"PK\x03\x04"),
            "this is a zip archive or a workbook; unpack it, or save it as CSV"
        );
        ensure!(request.options.labels.is_none(), "a table holds its own labels; use --target");
        table::read(&bytes, request)
    }
}

/// The content of a file, gzipped or not.
fn load(path: &Path) -> Result<Vec<u8>> {
    ensure!(path.metadata()?.len() <= MAX_BYTES, "the file is larger than 4 GiB");
    let bytes = std::fs::read(path)?;
    if bytes.starts_with(b"\x1f\x8b") { gunzip(&bytes) } else { Ok(bytes) }
}

fn gunzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    let mut decoder = flate2::read::MultiGzDecoder::new(bytes).take(MAX_BYTES + 1);
    decoder.read_to_end(&mut content).context("the gzip file is truncated or damaged")?;
    ensure!(content.len() as u64 <= MAX_BYTES, "the file unpacks to more than 4 GiB");
    Ok(content)
}

impl Raw {
    fn new(data: Dataset, answers: Vec<Column>) -> Self {
        Self { data, answers, pixels: false, digits: false }
    }

    /// The targets, read as `goal` asks.
    pub fn targets(&self, goal: Goal) -> Result<Targets> {
        match (goal, &self.answers[..]) {
            (Goal::Unlabelled, _) => Ok(Targets::None),
            (_, []) => bail!("there are no labels; for IDX or .npy data, give them with --labels"),
            (Goal::Classes, [column]) => column.classes(),
            (Goal::Classes, _) => bail!("a classifier has one target column"),
            (Goal::Any, [column]) if column.looks_like_classes() => column.classes(),
            (Goal::Any | Goal::Values, columns) => {
                let numbers = columns.iter().map(Column::numbers).collect::<Result<Vec<_>>>()?;
                let row = |row: usize| numbers.iter().map(move |column| column[row]);
                Ok(Targets::Values {
                    names: columns.iter().map(|column| column.name.clone()).collect(),
                    values: (0..self.data.len()).flat_map(row).collect(),
                })
            }
        }
    }
}

/// The first few of `names`, for a message.
pub fn list(names: &[String]) -> String {
    const SHOWN: usize = 20;
    let shown = Vec::from_iter(names.iter().take(SHOWN).map(|name| quote(name))).join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The start of `text` in quotes, for a message.
fn quote(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
