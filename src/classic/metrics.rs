//! Accuracy, the confusion matrix, RMSE and R², one example at a time.

use super::scaling::Moments;
use crate::math;

/// Counts answers by true class (rows) and answer (columns).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Confusion<const CLASSES: usize> {
    /// `counts[label][answer]`.
    pub counts: [[u32; CLASSES]; CLASSES],
}

impl<const CLASSES: usize> Confusion<CLASSES> {
    /// No answers yet.
    pub const EMPTY: Self = Self { counts: [[0; CLASSES]; CLASSES] };

    /// Counts one answer. A class that does not exist is not counted.
    pub fn add(&mut self, label: usize, answer: usize) {
        if let Some(count) = self.counts.get_mut(label).and_then(|row| row.get_mut(answer)) {
            *count = count.saturating_add(1);
        }
    }

    /// The share of answers that were right, or zero if there were none.
    pub fn accuracy(&self) -> f32 {
        let right = self.counts.iter().enumerate().filter_map(|(class, row)| row.get(class));
        let total: f32 = self.counts.as_flattened().iter().map(|&count| count as f32).sum();
        right.map(|&count| count as f32).sum::<f32>() / total.max(1.0)
    }
}

/// How far predictions of one target are from the truth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Residuals {
    truth: Moments,
    squared_error: Moments,
}

impl Residuals {
    /// No predictions yet.
    pub const EMPTY: Self = Self { truth: Moments::EMPTY, squared_error: Moments::EMPTY };

    /// Takes in one prediction.
    pub fn add(&mut self, truth: f32, prediction: f32) {
        self.truth.add(truth);
        self.squared_error.add((truth - prediction) * (truth - prediction));
    }

    /// The mean squared error.
    pub fn mse(&self) -> f32 {
        self.squared_error.mean()
    }

    /// The root of the mean squared error.
    pub fn rmse(&self) -> f32 {
        math::sqrt(self.mse())
    }

    /// The share of the variance that is explained. A constant target gives 1 if it is met, else 0.
    pub fn r2(&self) -> f32 {
        match self.truth.variance() {
            variance if variance > 0.0 => 1.0 - self.mse() / variance,
            _ => f32::from(self.mse() == 0.0),
        }
    }
}
