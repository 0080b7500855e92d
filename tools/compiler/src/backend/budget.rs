//! What a model may spend on speed.

use std::cell::Cell;

/// A model may store this many of its weights wider, for speed. At four times their size they add
/// 60 KB, which the 128 KB chips that such models are made for still have.
const WIDENABLE_WEIGHTS: usize = 20 << 10;
/// The flash that start-up code and drivers take anyway. Counting it keeps a few hundred bytes from
/// looking dear in a tiny model.
const FIRMWARE_BYTES: usize = 16 << 10;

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

/// What the layers of one model may spend on speed.
#[derive(Debug)]
pub struct Budget {
    /// The cycles that a byte of code has to save.
    pub cycles_per_byte: f32,
    /// Weights that may still be stored wider. Early layers reuse theirs most, and ask first.
    pub widenable_weights: Cell<usize>,
    /// The arena holds this much anyway, so a layer with smaller tensors has RAM to spare.
    pub largest_tensor: usize,
}

impl Budget {
    /// The budget of a model with these totals.
    pub fn new(goal: Goal, macs: usize, parameters: usize, largest_tensor: usize) -> Self {
        let (cycles_per_byte, widenable_weights) = match goal {
            // Ten percent more flash has to save four percent of the time.
            Goal::Speed => {
                (0.4 * macs as f32 / (parameters + FIRMWARE_BYTES) as f32, WIDENABLE_WEIGHTS)
            }
            // A hundred bytes are worth three percent of the time.
            Goal::Size => (0.0003 * macs as f32 + 100.0, 0),
        };
        Self { cycles_per_byte, widenable_weights: widenable_weights.into(), largest_tensor }
    }
}
