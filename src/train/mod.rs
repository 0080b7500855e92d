//! Losses, backpropagation and optimizers.
//!
//! No step stores a parameter that is not finite, and the same seed gives the same run.

mod backpropagation;
mod loss;
mod optimizer;
mod update;

pub use backpropagation::Batch;
pub use loss::{Outcome, Target, Targets};
pub use optimizer::{Adam, BatchSgd, Batched, Momentum, Optimizer, Sgd};
pub use update::{Rule, Settings, Update};

use crate::kernel::float::WrongSize;

/// Why a training step was refused. The parameters are as they were, except as noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// An input is not finite, or is beyond 2^35.
    Input,
    /// The loss is not finite.
    Loss,
    /// The network has no output for the class.
    Class,
    /// A slice has the wrong length.
    WrongSize,
    /// A layer's update could overflow, so the learning rate is too high. Layers nearer the output
    /// may have been updated, with finite values.
    Diverged,
}

impl From<WrongSize> for Error {
    fn from(_: WrongSize) -> Self {
        Self::WrongSize
    }
}

impl core::fmt::Display for Error {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(match self {
            Self::Input => "an input is not finite, or is beyond 2^35",
            Self::Loss => "the loss is not finite",
            Self::Class => "the network has no output for the class",
            Self::WrongSize => "a slice has the wrong length for the network",
            Self::Diverged => "training has diverged: lower the learning rate",
        })
    }
}

impl core::error::Error for Error {}
