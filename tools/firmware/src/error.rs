//! What can go wrong between a model and its firmware.

use std::io;
use std::path::{Path, PathBuf};

/// The result of building or running firmware.
pub type Result<T> = std::result::Result<T, Error>;

/// Why firmware could not be built or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A tool or a Rust target is not installed.
    #[error("{what} is not installed; install it with {how}")]
    Missing {
        /// What is missing.
        what: String,
        /// The command that installs it.
        how: String,
    },
    /// A file or a program could not be used.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or program.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The model cannot be read or compiled.
    #[error(transparent)]
    Model(#[from] thumbnet_build::Error),
    /// The request cannot be met as it stands.
    #[error("{0}")]
    Refused(String),
    /// Cargo failed, with these messages.
    #[error("the firmware did not build:\n{0}")]
    Build(String),
    /// QEMU failed, or its log cannot be read.
    #[error("QEMU: {0}")]
    Emulator(String),
    /// The firmware faulted, hung or wrote outside its memory.
    #[error("{subject}, case {case}: {cause}")]
    Crash {
        /// The name of the subject that was running.
        subject: String,
        /// Its case, counted from 0.
        case: usize,
        /// What happened.
        cause: String,
    },
}

/// Names the file that an I/O error is about.
pub(crate) trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.as_ref().into(), cause })
    }
}
