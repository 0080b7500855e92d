//! What a caller may ask of a compilation.

use thumbnet::window::MAX_VALUES;

use crate::Result;
use crate::error::ensure;

/// What to make small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Goal {
    /// Cycles.
    #[default]
    Speed,
    /// Flash.
    Size,
}

/// How to compile a model. A [`Goal`] alone converts into this.
///
/// ```
/// # use thumbnet_build::compile::Options;
/// let camera = Options::new().hop(96).ram(18_000);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// What to make small, within the limits.
    pub goal: Goal,
    /// See [`hop`](Self::hop()).
    pub hop: Option<usize>,
    /// See [`ram`](Self::ram()).
    pub ram: Option<usize>,
    /// See [`flash`](Self::flash()).
    pub flash: Option<usize>,
    /// See [`slice`](Self::slice()).
    pub slice: Option<u32>,
    /// See [`features`](Self::features()).
    pub features: bool,
}

impl Options {
    /// Whole tensors, for speed, with no limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a `Stream` that takes the input a row at a time. It answers when the window first
    /// fills, and again after every `rows`. With a front end, these are frames.
    pub fn hop(self, rows: usize) -> Self {
        Self { hop: Some(rows), ..self }
    }

    /// Limits the arena, any state and the stack together.
    pub fn ram(self, bytes: usize) -> Self {
        Self { ram: Some(bytes), ..self }
    }

    /// Limits the constants and the code together.
    pub fn flash(self, bytes: usize) -> Self {
        Self { flash: Some(bytes), ..self }
    }

    /// Adds a way to run the model in slices of at most this many cycles.
    pub fn slice(self, cycles: u32) -> Self {
        Self { slice: Some(cycles), ..self }
    }

    /// Leaves out any front end and event rule, so that the module takes features.
    pub fn features(self) -> Self {
        Self { features: true, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let hop = self.hop.unwrap_or(1);
        ensure!((1..=MAX_VALUES).contains(&hop), "a hop is from 1 to {MAX_VALUES} rows, not {hop}");
        Ok(())
    }
}

impl From<Goal> for Options {
    fn from(goal: Goal) -> Self {
        Self { goal, ..Self::new() }
    }
}
