//! Anomaly scores, and the threshold above which one counts.
//!
//! A score is a [`Baseline`]'s, a [`Mixture`](super::Mixture)'s, or the [`reconstruction_error`] of
//! an autoencoder: any network that is trained by squared error to give back its input through a
//! narrow layer.

use bytemuck::{Pod, Zeroable};

use super::{Error, Standardiser, check, sum_pairs};

/// What is normal for `N` features: one Gaussian with a diagonal covariance, learned an example at
/// a time. It is plain data, which a checkpoint can keep.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct Baseline<const N: usize>(Standardiser<N>);

impl<const N: usize> Baseline<N> {
    /// No examples yet.
    pub const EMPTY: Self = Self(Standardiser::EMPTY);

    /// Takes in one normal example. One that is refused changes nothing.
    pub fn add(&mut self, features: &[f32; N]) -> Result<(), Error> {
        check(features).map(|()| self.0.add(features))
    }

    /// The examples so far.
    pub fn count(&self) -> u32 {
        self.0.moments.first().map_or(0, |moments| moments.count())
    }

    /// The mean squared distance of the features from their means, in standard deviations. It is
    /// about 1 for a normal example, and infinite if a feature is not finite.
    ///
    /// The square of `tolerance` is added to each variance. So a much smaller change counts for
    /// little, and a larger one counts even in a feature that has never varied.
    pub fn score(&self, features: &[f32; N], tolerance: f32) -> f32 {
        let floor = (tolerance * tolerance).max(f32::MIN_POSITIVE);
        let squares = features.iter().zip(&self.0.moments).map(|(value, moments)| {
            let distance = value - moments.mean();
            distance * distance / (moments.variance() + floor)
        });
        let score = squares.sum::<f32>() / N.max(1) as f32;
        if score.is_nan() { f32::INFINITY } else { score }
    }
}

/// The highest of a stream of normal scores, which give a [`threshold`] in constant memory. It is
/// plain data, which a checkpoint can keep.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct HighestScores {
    count: u32,
    /// From the highest down. Only the first `count` are scores.
    kept: [f32; HighestScores::KEPT],
}

impl HighestScores {
    /// The scores that it keeps.
    pub const KEPT: usize = 32;
    /// No scores yet.
    pub const EMPTY: Self = Self { count: 0, kept: [0.0; Self::KEPT] };

    /// Takes in the score of a normal example. For a fair one, score the example before the model
    /// learns from it. One that is refused changes nothing.
    pub fn add(&mut self, mut score: f32) -> Result<(), Error> {
        if !score.is_finite() {
            return Err(Error::NotFinite);
        }
        for (kept, rank) in self.kept.iter_mut().zip(0..=self.count) {
            if rank == self.count || score > *kept {
                core::mem::swap(kept, &mut score);
            }
        }
        self.count = self.count.saturating_add(1);
        Ok(())
    }

    /// The scores so far.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// The [`threshold`] of all the scores so far. If that would leave [`KEPT`](Self::KEPT) or more
    /// above it, this is the lowest that was kept, which gives fewer false alarms.
    pub fn threshold(&self, false_alarms: f32) -> Result<f32, Error> {
        let held = (self.count as usize).min(Self::KEPT);
        let last = held.checked_sub(1).ok_or(Error::TooFewExamples)?;
        Ok(self.kept[allowed_above(self.count as usize, false_alarms).min(last)])
    }
}

/// The mean squared difference between an autoencoder's input and its output.
pub fn reconstruction_error(input: &[f32], output: &[f32]) -> f32 {
    sum_pairs(input, output, |a, b| (a - b) * (a - b)) / input.len().max(1) as f32
}

/// The lowest threshold that at most a share `false_alarms` of these normal `scores` exceed.
/// The scores are reordered.
pub fn threshold(scores: &mut [f32], false_alarms: f32) -> Result<f32, Error> {
    let last = scores.len().checked_sub(1).ok_or(Error::TooFewExamples)?;
    if !scores.iter().all(|score| score.is_finite()) {
        return Err(Error::NotFinite);
    }
    let above = allowed_above(scores.len(), false_alarms);
    Ok(*scores.select_nth_unstable_by(last.saturating_sub(above), f32::total_cmp).1)
}

fn allowed_above(scores: usize, false_alarms: f32) -> usize {
    (scores as f32 * false_alarms) as usize
}
