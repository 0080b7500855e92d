//! Seeded hold-out and k-fold splits.
//!
//! [`shuffle`] puts example numbers in an order, and each position of that order then belongs to a
//! part. Neighbouring positions go to different parts, so an order that keeps each class together
//! gives every part its share of every class.

use crate::random::Random;

/// Fills `order` with `0..order.len()` in a seeded random order. With `labels`, each class is kept
/// together, which makes the split stratified.
pub fn shuffle(order: &mut [usize], labels: Option<&[usize]>, seed: u64) {
    order.iter_mut().enumerate().for_each(|(index, slot)| *slot = index);
    let label = |index: usize| labels.and_then(|labels| labels.get(index));
    order.sort_unstable_by_key(|&index| (label(index), index));
    let mut random = Random::new(seed);
    order.chunk_by_mut(|&a, &b| label(a) == label(b)).for_each(|class| random.shuffle(class));
}

/// Which positions of a shuffled order are kept for validation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Validation {
    /// This share of them, between 0 and 1.
    HoldOut(f32),
    /// One of several equal folds.
    Fold {
        /// Which fold, from 0.
        index: usize,
        /// How many there are.
        folds: usize,
    },
}

impl Validation {
    /// Whether the example at `position` of the order is for validation and not for training.
    pub fn holds(self, position: usize) -> bool {
        match self {
            Self::HoldOut(share) => {
                // The share in 16.16 fixed point: a position is held when the running total ticks.
                let step = (share * 65536.0) as u64;
                let held = |count: u64| count.wrapping_mul(step).wrapping_add(1 << 15) >> 16;
                held(position as u64 + 1) > held(position as u64)
            }
            Self::Fold { index, folds } => position.checked_rem(folds) == Some(index),
        }
    }
}
