//! Least squares and ridge regression, one sample at a time.
//!
//! Each sample is centred on the running means and rotated into a triangular factor by Givens
//! rotations. That keeps the conditioning of the data, which the normal equations would square.

use super::scaling::Moments;
use super::{Error, check, dot, rows, rows_mut};
use crate::math;

/// The polynomial basis `x`, `x²` and so on, up to `DEGREE`. It is best with `x` within -1..1.
pub fn powers<const DEGREE: usize>(x: f32) -> [f32; DEGREE] {
    let mut power = 1.0;
    core::array::from_fn(|_| {
        power *= x;
        power
    })
}

/// A weighted sum of `N` inputs, plus a bias.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Linear<const N: usize> {
    /// One for each input.
    pub weights: [f32; N],
    /// The prediction when every input is zero.
    pub bias: f32,
}

impl<const N: usize> Linear<N> {
    /// The prediction for `input`.
    pub fn predict(&self, input: &[f32; N]) -> f32 {
        self.bias + dot(&self.weights, input)
    }
}

/// Fits one target to `N` inputs and a bias, in memory that does not grow with the samples.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct LeastSquares<const N: usize> {
    triangle: [[f32; N]; N],
    rotated: [f32; N],
    inputs: [Moments; N],
    target: Moments,
}

impl<const N: usize> LeastSquares<N> {
    /// No samples yet.
    pub const EMPTY: Self = Self {
        triangle: [[0.0; N]; N],
        rotated: [0.0; N],
        inputs: [Moments::EMPTY; N],
        target: Moments::EMPTY,
    };

    /// Takes in one sample. One that is not finite is refused and changes nothing.
    pub fn add(&mut self, input: &[f32; N], target: f32) -> Result<(), Error> {
        self.view(&mut [0.0; N]).add(input, target)
    }

    /// Makes this ridge regression: adds `lambda` times the sum of the squared weights to the sum
    /// of the squared errors. The bias is not penalised. Calls add up.
    pub fn penalise(&mut self, lambda: f32) {
        self.view(&mut [0.0; N]).penalise(lambda);
    }

    /// The best fit so far. An input that is constant, or that earlier inputs determine, gets a
    /// weight of zero. More samples may follow.
    pub fn solve(&mut self) -> Result<Linear<N>, Error> {
        let mut weights = [0.0; N];
        let bias = self.view(&mut weights).solve()?;
        Ok(Linear { weights, bias })
    }

    fn view<'a>(&'a mut self, row: &'a mut [f32; N]) -> View<'a> {
        let Self { triangle, rotated, inputs, target } = self;
        View { triangle: triangle.as_flattened_mut(), rotated, inputs, target, row }
    }
}

/// A [`LeastSquares`] of `n` inputs over borrowed memory, which starts zeroed.
#[derive(Debug)]
pub struct View<'a> {
    /// `n * n` values: the upper-triangular factor.
    pub triangle: &'a mut [f32],
    /// `n` values: the targets, rotated with it.
    pub rotated: &'a mut [f32],
    /// `n` of them.
    pub inputs: &'a mut [Moments],
    /// The target's.
    pub target: &'a mut Moments,
    /// `n` values of scratch, which hold the weights after [`solve`](Self::solve).
    pub row: &'a mut [f32],
}

impl View<'_> {
    /// See [`LeastSquares::add`].
    pub fn add(&mut self, input: &[f32], target: f32) -> Result<(), Error> {
        check(input).and(check(&[target]))?;
        self.shift_means(input.iter().copied(), target, 1);
        self.inputs.iter_mut().zip(input).for_each(|(moments, &value)| moments.add(value));
        self.target.add(target);
        Ok(())
    }

    /// Takes in every sample that `other` has seen. Merging blocks of samples keeps the rounding
    /// error of millions as small as that of thousands.
    pub fn merge(&mut self, other: &Self) {
        for (row, &target) in rows(other.triangle, self.row.len()).zip(&*other.rotated) {
            self.row.iter_mut().zip(row).for_each(|(slot, &value)| *slot = value);
            self.rotate_in(target);
        }
        self.shift_means(
            other.inputs.iter().map(Moments::mean),
            other.target.mean(),
            other.target.count(),
        );
        self.inputs.iter_mut().zip(&*other.inputs).for_each(|(ours, theirs)| ours.merge(theirs));
        self.target.merge(other.target);
    }

    /// See [`LeastSquares::penalise`].
    pub fn penalise(&mut self, lambda: f32) {
        let root = math::sqrt(lambda.clamp(0.0, 1e30));
        for column in 0..self.row.len() {
            for (index, slot) in self.row.iter_mut().enumerate() {
                *slot = if index == column { root } else { 0.0 };
            }
            self.rotate_in(0.0);
        }
    }

    /// See [`LeastSquares::solve`]. Returns the bias, and leaves the weights in `row`.
    pub fn solve(&mut self) -> Result<f32, Error> {
        if self.target.count() == 0 {
            return Err(Error::TooFewExamples);
        }
        self.drop_dependent_inputs();
        self.row.fill(0.0);
        let equations = rows(self.triangle, self.row.len()).zip(&*self.rotated);
        for (column, (factors, target)) in equations.enumerate().rev() {
            let rest = target - dot(factors, self.row);
            if let (Some(weight), Some(&pivot)) = (self.row.get_mut(column), factors.get(column)) {
                *weight = if pivot > 0.0 { rest / pivot } else { 0.0 };
            }
        }
        let at_means =
            self.inputs.iter().zip(&*self.row).map(|(input, weight)| input.mean() * weight);
        let bias = self.target.mean() - at_means.sum::<f32>();
        if bias.is_finite() { Ok(bias) } else { Err(Error::NotFinite) }
    }

    /// Adds the scatter between the means so far and those of `count` new samples.
    fn shift_means(&mut self, means: impl Iterator<Item = f32>, target: f32, count: u32) {
        let (old, new) = (self.target.count() as f32, count as f32);
        let scale = math::sqrt(old * new / (old + new).max(1.0));
        for ((slot, moments), mean) in self.row.iter_mut().zip(&*self.inputs).zip(means) {
            *slot = scale * (mean - moments.mean());
        }
        self.rotate_in(scale * (target - self.target.mean()));
    }

    /// Rotates `row` and its `target` into the triangle.
    fn rotate_in(&mut self, mut target: f32) {
        let equations = rows_mut(self.triangle, self.row.len()).zip(&mut *self.rotated);
        for (column, (factors, rotated)) in equations.enumerate() {
            let (Some([pivot, factors @ ..]), Some([value, values @ ..])) =
                (factors.get_mut(column..), self.row.get_mut(column..))
            else {
                return;
            };
            // Anything smaller would underflow when squared.
            if value.abs() < 1e-18 {
                continue;
            }
            let length = math::sqrt(*pivot * *pivot + *value * *value);
            let (cos, sin) = (*pivot / length, *value / length);
            let rotate =
                |a: &mut f32, b: &mut f32| (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
            *pivot = length;
            factors.iter_mut().zip(values).for_each(|(a, b)| rotate(a, b));
            rotate(rotated, &mut target);
        }
    }

    /// A pivot that is only rounding error would give a huge weight. Its row still holds what was
    /// learned about the later inputs, so that is rotated into their rows.
    fn drop_dependent_inputs(&mut self) {
        let n = self.row.len();
        let root_count = math::sqrt(self.target.count() as f32);
        for column in 0..n {
            let equation = rows_mut(self.triangle, n).zip(&mut *self.rotated).nth(column);
            let Some(((factors, rotated), input)) = equation.zip(self.inputs.get(column)) else {
                return;
            };
            let noise = root_count * (2e-5 * input.deviation() + 2e-7 * input.mean().abs());
            if let Some(pivot) = factors.get_mut(column).filter(|pivot| **pivot <= noise) {
                *pivot = 0.0;
                self.row.iter_mut().zip(factors).for_each(|(slot, it)| *slot = core::mem::take(it));
                let target = core::mem::take(rotated);
                self.rotate_in(target);
            }
        }
    }
}
