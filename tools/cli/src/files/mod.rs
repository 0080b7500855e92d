//! The one place that decides whether a command may write to a path.
//!
//! A command first tells [`Files`] what it reads, then asks it for each [`Output`], before any long
//! work. Nothing is then written over an input, another output, or a file of another kind.

mod kind;

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use thumbnet_build::{Error, Model, write_atomically};
use thumbnet_data::Source;

pub use self::kind::Kind;
use crate::import::Import;

/// The paths that one command uses.
#[derive(Default)]
pub struct Files {
    inputs: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
}

/// A path that may be written.
pub struct Output(PathBuf);

impl Files {
    /// Notes files or folders that the command reads.
    pub fn reads(&mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) {
        self.inputs.extend(paths.into_iter().map(Into::into));
    }

    /// Opens a model, and notes every file that it is made from.
    pub fn open_model(&mut self, path: &Path, import: &Import) -> Result<Model> {
        let model = import.open(path)?;
        self.reads([path]);
        if path.is_file() {
            self.reads(Model::side_files(path)?);
        }
        Ok(model)
    }

    /// Leave to write a file of this `kind` at `path`.
    pub fn output(&mut self, path: &Path, kind: Kind) -> Result<Output> {
        self.check(path, kind).with_context(|| path.display().to_string())?;
        self.outputs.push(path.into());
        Ok(Output(path.into()))
    }

    /// As [`output`](Self::output), for an option that may not be given.
    pub fn optional(&mut self, path: Option<&PathBuf>, kind: Kind) -> Result<Option<Output>> {
        path.map(|path| self.output(path, kind)).transpose()
    }

    fn check(&self, path: &Path, kind: Kind) -> Result<()> {
        kind.check_name(path)?;
        if path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) {
            // A pipe, or a device such as /dev/null, holds nothing to lose.
            return Ok(());
        }
        let place = resolve(path)?;
        for input in &self.inputs {
            ensure!(
                !is_same(&place, input)?,
                "this would overwrite {}, which the command reads",
                input.display()
            );
            ensure!(
                !place.starts_with(resolve(input)?) || Source::passes_over(&place),
                "this is inside {}, and would be read as part of the data",
                input.display()
            );
        }
        for other in &self.outputs {
            ensure!(!is_same(&place, other)?, "the command would write to this file twice");
        }
        let Ok(existing) = place.metadata() else {
            let above = place.ancestors().find(|folder| folder.exists());
            return match above.filter(|above| !above.is_dir()) {
                Some(file) => bail!("{} is not a folder", file.display()),
                None => Ok(()),
            };
        };
        if kind == Kind::Project {
            ensure!(existing.is_dir(), "this is a file, and a project needs a folder");
            ensure!(fs::read_dir(&place)?.next().is_none(), "this folder is not empty");
            return Ok(());
        }
        ensure!(!existing.is_dir(), "this is a folder");
        ensure!(!existing.permissions().readonly(), "this file is read-only");
        ensure!(
            existing.len() == 0 || kind.describes(&place)?,
            "this would overwrite a file that is not {kind}; choose another name, or delete it first"
        );
        Ok(())
    }
}

/// Where a write to `path` would land, through any links and any folders that it would make.
fn resolve(path: &Path) -> Result<PathBuf> {
    let mut place = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir {
            place.pop();
        } else {
            place.push(part);
            place = place.canonicalize().unwrap_or(place);
        }
    }
    Ok(place)
}

/// Whether `other` is the file at the resolved `place`, by any name or hard link.
fn is_same(place: &Path, other: &Path) -> Result<bool> {
    // Comparing files opens them, which would wait for ever on a pipe.
    let are_files = place.is_file() && other.is_file();
    Ok(place == resolve(other)? || (are_files && same_file::is_same_file(place, other)?))
}

impl Output {
    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        match write_atomically(&self.0, bytes) {
            // The reader, such as `head`, has what it wants.
            Err(Error::File { cause, .. }) if matches!(&*cause, Error::Io(error) if error.kind() == ErrorKind::BrokenPipe) => {
                Ok(())
            }
            written => Ok(written?),
        }
    }

    pub fn save(&self, model: &Model) -> Result<()> {
        self.write(model.to_bytes().map_err(|error| error.in_file(&self.0))?)
    }
}
