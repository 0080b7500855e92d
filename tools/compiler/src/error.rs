//! What can go wrong between a model file and firmware code.

use std::fmt;
use std::path::{Path, PathBuf};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model cannot be read, written or compiled.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something is wrong with one file.
    #[error("{}: {cause}", path.display())]
    File {
        /// Which file.
        path: PathBuf,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The model is damaged, inconsistent or past a size limit.
    #[error("{0}")]
    Invalid(String),
    /// The model has nodes that thumbnet cannot run exactly.
    #[error("thumbnet cannot run this model exactly:{}", list(.0))]
    Unsupported(Vec<Refusal>),
}

/// A node that thumbnet cannot run exactly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The node's name in the model file.
    pub node: String,
    /// Its operator.
    pub operator: String,
    /// Why not, and what to do about it.
    pub reason: String,
}

impl Error {
    /// Names the file that this error is about.
    pub fn in_file(self, path: impl AsRef<Path>) -> Self {
        Self::File { path: path.as_ref().to_owned(), cause: Box::new(self) }
    }
}

// A `build.rs` that returns or unwraps an error shows this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node {:?} ({}): {}", self.node, self.operator.escape_debug(), self.reason)
    }
}

fn list(refusals: &[Refusal]) -> String {
    refusals.iter().map(|refusal| format!("\n  {refusal}")).collect()
}

/// An [`Error::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)+) => { $crate::Error::Invalid(format!($($message)+)) };
}

/// Returns an [`Error::Invalid`] unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid!($($message)+).into());
        }
    };
}

pub(crate) use {ensure, invalid};
