//! Recordings as data: takes, and the examples that are cut from them.

use std::sync::Arc;

use thumbnet_build::signal::Front;

/// Where the examples of a [`Dataset`](crate::Dataset) of features came from. Each has the shape
/// 1 x frames x features.
#[derive(Clone, Debug, PartialEq)]
pub struct Takes {
    /// What made the features.
    pub front: Front,
    /// Every take that was read. Subsets share them.
    pub all: Arc<[Take]>,
    /// The place of each example.
    pub cuts: Vec<Cut>,
}

/// A file of one class, or a labelled stretch of a longer one. No example or split divides it.
#[derive(Clone, Debug, PartialEq)]
pub struct Take {
    /// Its file, from the folder that was read.
    pub file: String,
    /// The samples of each channel that come before it in that file, at the front end's rate.
    pub offset: usize,
    /// Its subject, as an index into the names of [`Dataset::groups`](crate::Dataset::groups).
    pub group: Option<u32>,
    /// As the front end takes them.
    pub samples: Vec<i16>,
}

/// The place of an example in a take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    /// An index into [`Takes::all`].
    pub take: usize,
    /// The samples of each channel that come before it in the take. It is negative if the take is
    /// shorter than the example, and lies within it.
    pub start: isize,
}

impl Takes {
    /// The take of an example.
    pub fn of(&self, example: usize) -> &Take {
        &self.all[self.cuts[example].take]
    }

    /// Where an example starts in its file: in seconds, or in readings of a sensor with no rate.
    pub fn time(&self, example: usize) -> f64 {
        let start = self.of(example).offset + self.cuts[example].start.max(0) as usize;
        start as f64 / f64::from(self.front.rate().unwrap_or(1.0))
    }

    pub(crate) fn subset(&self, indices: &[usize]) -> Self {
        let cuts = indices.iter().map(|&index| self.cuts[index]).collect();
        Self { front: self.front.clone(), all: self.all.clone(), cuts }
    }
}
