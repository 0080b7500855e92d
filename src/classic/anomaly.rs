//! Anomaly scores, and the threshold above which one counts.
//!
//! A score is a [`Mixture`](super::Mixture)'s, or the [`reconstruction_error`] of an autoencoder:
//! any network that is trained by squared error to give back its input through a narrow layer.

use super::{Error, sum_pairs};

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
    let above = (scores.len() as f32 * false_alarms) as usize;
    Ok(*scores.select_nth_unstable_by(last.saturating_sub(above), f32::total_cmp).1)
}
