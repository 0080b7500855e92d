//! Reads files as users save them, and checks the values or the message.

mod arrays;
mod for_models;
mod recordings;
mod splits;
mod tables;
mod takes;

use std::io::Write;
use std::path::Path;

use clap::Parser;
use thumbnet_data::{Dataset, Goal, Source};

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    source: Source,
}

fn source(path: &Path, options: &str) -> Source {
    let words = ["thumbnet", path.to_str().unwrap()].into_iter().chain(options.split_whitespace());
    Command::parse_from(words).source
}

/// Calls `read` on a file with this content, and gives any error as the user sees it.
fn with_file<T>(
    content: impl AsRef<[u8]>,
    options: &str,
    read: impl FnOnce(Source) -> anyhow::Result<T>,
) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sample.dat");
    std::fs::write(&path, content).unwrap();
    read(source(&path, options)).map_err(|error| format!("{error:#}"))
}

fn read(content: impl AsRef<[u8]>, options: &str) -> Result<Dataset, String> {
    with_file(content, options, |source| source.read(Goal::Any))
}

#[track_caller]
fn assert_refused(result: Result<Dataset, String>, cause: &str) {
    let message = result.unwrap_err();
    assert!(message.contains("sample.dat") && message.contains(cause), "{message}");
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn png(width: usize, colour: png::ColorType, samples: &[u8]) -> Vec<u8> {
    let (height, mut file) = (samples.len() / colour.samples() / width, Vec::new());
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(colour);
    encoder.write_header().unwrap().write_image_data(samples).unwrap();
    file
}
