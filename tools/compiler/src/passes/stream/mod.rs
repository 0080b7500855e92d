//! Rewrites steps to work on a few rows at a time. The kernels stay as they are.
//!
//! A row of the input is an index of its first axis that is longer than 1. [`Flow`] follows the
//! rows through the steps. Then `sliding` keeps what overlapping windows share, or `banded` takes
//! one window through a loop.

mod banded;
mod flow;
mod means;
mod pieces;
mod sliding;

pub use banded::{Bands, Feed};
pub use flow::Flow;
pub use sliding::Sliding;

use super::fuse::Steps;

/// Steps that take their input a chunk at a time.
pub struct Streamed {
    pub steps: Steps,
    /// The rows in a chunk.
    pub chunk: usize,
    /// The rows by which the first chunk is short.
    pub lead: usize,
    /// The turns of the first loop, if each takes a chunk.
    pub turns: Option<usize>,
    /// How many of the graph's states, from the first, are histories.
    pub histories: usize,
    /// For each of the original steps, the rows that it computes at a time, if it streams.
    pub computed: Vec<Option<usize>>,
}
