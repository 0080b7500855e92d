//! What can go wrong between a model file and firmware code.

use std::collections::HashMap;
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

/// Each cause once, with its nodes under it, operator by operator.
fn list(refusals: &[Refusal]) -> String {
    /// The nodes of one operator and cause that are named.
    const NAMED: usize = 3;
    // Reasons that differ only in the tensor that they quote have one cause.
    let cause = |refusal: &Refusal| String::from_iter(refusal.reason.split('"').step_by(2));
    let mut text = String::new();
    for same_cause in groups(refusals.iter(), cause) {
        text += &format!("\n  {}", same_cause[0].reason);
        for nodes in groups(same_cause.into_iter(), |refusal| refusal.operator.clone()) {
            let names = Vec::from_iter(nodes.iter().take(NAMED).map(|r| format!("{:?}", r.node)));
            let (names, operator) = (names.join(", "), nodes[0].operator.escape_debug());
            text += &match nodes.len() {
                1 => format!("\n    node {names} ({operator})"),
                ..=NAMED => format!("\n    nodes {names} ({operator})"),
                all => format!("\n    nodes {names} and {} more ({operator})", all - NAMED),
            };
        }
    }
    text
}

/// The refusals that share each key, in the order of their first.
fn groups<'a>(
    refusals: impl Iterator<Item = &'a Refusal>,
    key: impl Fn(&Refusal) -> String,
) -> Vec<Vec<&'a Refusal>> {
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for refusal in refusals {
        let place = *places.entry(key(refusal)).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[place].push(refusal);
    }
    groups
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
