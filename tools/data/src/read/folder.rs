//! A folder of pictures, or of a folder of them for each class.

use std::path::{Path, PathBuf};

use anstream::eprintln;
use anyhow::{Context, Result, bail, ensure};
use thumbnet::window::Shape;

use super::column::Column;
use super::file::load;
use super::picture::{self, Picture};
use super::raw::Raw;
use super::request::Request;
use crate::dataset::MAX_VALUES;
use crate::message::list;

/// What operating systems leave in folders, besides hidden files.
const LITTER: [&str; 3] = ["thumbs.db", "desktop.ini", "__macosx"];
/// The extensions, or whole names, of the notes and models that people keep with pictures.
const COMPANIONS: &str =
    "txt md csv tsv json xml yaml yml toml log html py safetensors tflite onnx readme license aup3";

/// Whether a file is known by its name not to be a picture. Any other must be one.
pub fn passes_over(file: &Path) -> bool {
    let kind = file.extension().or(file.file_name()).unwrap_or_default();
    COMPANIONS.split(' ').any(|known| kind.eq_ignore_ascii_case(known))
}

pub fn read(folder: &Path, request: &Request) -> Result<Raw> {
    let (files, labels) = find_pictures(folder)?;
    ensure!(
        labels.is_some() || request.model.is_some() || !request.labelled,
        "put each class in a folder of its own"
    );
    let decode = |file: &PathBuf| {
        let picture = load(file).and_then(|bytes| Picture::decode(&bytes));
        picture.with_context(|| file.display().to_string())
    };
    let shape = match picture::wanted_shape(request)? {
        Some(shape) => shape,
        None => files.iter().try_fold(decode(&files[0])?.shape, |first, file| {
            let shape = decode(file)?.shape;
            ensure!(
                (shape.height, shape.width) == (first.height, first.width),
                "{} is {shape} but {} is {first}; give a size for all with --shape",
                file.display(),
                files[0].display()
            );
            Ok(Shape { channels: first.channels.max(shape.channels), ..first })
        })?,
    };
    ensure!(
        files.len() * shape.values() <= MAX_VALUES,
        "the pictures hold more than {MAX_VALUES} values; shrink them with --shape"
    );
    let mut levels = Vec::new();
    for file in &files {
        levels.extend(decode(file)?.fit(shape)?);
    }
    let names = names_within(folder, &files);
    Ok(picture::examples(shape, levels, names, Vec::from_iter(labels), request))
}

/// The pictures in `folder`, and the class of each if they are in folders of their own.
fn find_pictures(folder: &Path) -> Result<(Vec<PathBuf>, Option<Column>)> {
    let mut others = Vec::new();
    let (classes, mut files) = pictures_in(folder, &mut others)?;
    if let (Some(file), false) = (files.first(), classes.is_empty()) {
        bail!("{} is in no class's folder; move it into one, or away", file.display());
    }
    let mut labels = Column::new("folder");
    for class in &classes {
        let (folders, pictures) = pictures_in(class, &mut others)?;
        if let Some(inner) = folders.first() {
            bail!("{} is a folder, and a class's folder holds only files", inner.display());
        }
        ensure!(!pictures.is_empty(), "{} holds no pictures", class.display());
        for file in pictures {
            files.push(file);
            labels.push(files.len(), &class.file_name().unwrap_or_default().to_string_lossy());
        }
    }
    ensure!(
        !files.is_empty(),
        "the folder holds no pictures or recordings, and no folders of them"
    );
    if !others.is_empty() {
        eprintln!("Left out what is not a picture: {}.", list(&names_within(folder, &others)));
    }
    Ok((files, (!classes.is_empty()).then_some(labels)))
}

/// The folders and the pictures in `folder`, in order. Its other files join `others`.
fn pictures_in(folder: &Path, others: &mut Vec<PathBuf>) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (folders, mut files) = entries(folder)?;
    others.extend(files.extract_if(.., |file| passes_over(file)));
    Ok((folders, files))
}

/// The folders and the files in `folder`, in order, but for hidden ones and litter.
pub fn entries(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if !name.starts_with('.') && !LITTER.contains(&&*name) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths.into_iter().partition(|path| path.is_dir()))
}

fn names_within(folder: &Path, files: &[PathBuf]) -> Vec<String> {
    let name = |file: &PathBuf| file.strip_prefix(folder).unwrap_or(file).display().to_string();
    files.iter().map(name).collect()
}
