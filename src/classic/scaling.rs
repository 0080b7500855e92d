//! Running means and variances, and the standardisation that they give.

use bytemuck::{Pod, Zeroable};

use crate::math;

/// A sum that carries its rounding error (Kahan's), so that a million f32 terms lose nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct Sum {
    total: f32,
    excess: f32,
}

impl Sum {
    /// No terms yet.
    pub const ZERO: Self = Self { total: 0.0, excess: 0.0 };

    /// The sum so far.
    pub fn total(&self) -> f32 {
        self.total
    }

    /// Takes in one term.
    #[inline]
    pub fn add(&mut self, term: f32) {
        let term = term - self.excess;
        let total = self.total + term;
        (self.total, self.excess) = (total, (total - self.total) - term);
    }
}

/// The mean and variance of a stream of values, by Welford's update.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct Moments {
    count: u32,
    mean: Sum,
    squares: Sum,
}

impl Moments {
    /// No values yet.
    pub const EMPTY: Self = Self { count: 0, mean: Sum::ZERO, squares: Sum::ZERO };

    /// Takes in one value.
    #[inline]
    pub fn add(&mut self, value: f32) {
        self.count = self.count.saturating_add(1);
        let step = value - self.mean();
        self.mean.add(step / self.count as f32);
        self.squares.add(step * (value - self.mean()));
    }

    /// Takes in every value that `other` has seen.
    pub fn merge(&mut self, other: &Self) {
        let (step, before) = (other.mean() - self.mean(), self.count as f32);
        self.count = self.count.saturating_add(other.count);
        let share = other.count as f32 / self.count.max(1) as f32;
        self.mean.add(step * share);
        self.squares.add(other.squares.total + step * step * before * share);
    }

    /// The number of values.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// The mean.
    pub fn mean(&self) -> f32 {
        self.mean.total
    }

    /// The mean squared distance from the mean.
    pub fn variance(&self) -> f32 {
        self.squares.total.max(0.0) / self.count.max(1) as f32
    }

    /// The standard deviation: the root of [`variance`](Self::variance).
    pub fn deviation(&self) -> f32 {
        math::sqrt(self.variance())
    }

    /// The factor that gives the values a variance of 1. It is zero if they never varied, so that
    /// a model ignores an input that it could learn nothing about.
    pub fn gain(&self) -> f32 {
        let gain = 1.0 / self.deviation();
        if gain.is_finite() { gain } else { 0.0 }
    }
}

impl FromIterator<f32> for Moments {
    fn from_iter<I: IntoIterator<Item = f32>>(values: I) -> Self {
        let mut moments = Self::EMPTY;
        values.into_iter().for_each(|value| moments.add(value));
        moments
    }
}

/// Brings each of `N` inputs to mean 0 and variance 1. It is plain data, which a checkpoint can keep.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct Standardiser<const N: usize> {
    /// What has been seen of each input.
    pub moments: [Moments; N],
}

impl<const N: usize> Standardiser<N> {
    /// No examples yet.
    pub const EMPTY: Self = Self { moments: [Moments::EMPTY; N] };

    /// Takes in one example.
    pub fn add(&mut self, input: &[f32; N]) {
        self.moments.iter_mut().zip(input).for_each(|(moments, &value)| moments.add(value));
    }

    /// Standardises `input` in place.
    pub fn apply(&self, input: &mut [f32; N]) {
        for (value, moments) in input.iter_mut().zip(&self.moments) {
            *value = (*value - moments.mean()) * moments.gain();
        }
    }
}
