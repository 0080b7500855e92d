//! Gaussian mixtures, fitted by expectation-maximisation.

use super::scaling::Sum;
use super::{Error, check, rows, rows_mut};
use crate::math;

const MAX_STEPS: usize = 100;
/// The logarithm of the root of two pi.
const LOG_ROOT_TAU: f32 = 0.918_938_5;

/// A mixture whose inputs are independent within each component.
pub type DiagonalMixture<const N: usize, const K: usize> = Mixture<N, K, 1>;

/// A mixture with a full covariance matrix for each component.
pub type FullMixture<const N: usize, const K: usize> = Mixture<N, K, N>;

/// A density of `K` Gaussians over points of `N` values. `BAND`, 1 or `N`, is the number of values
/// kept for each row of a covariance.
///
/// Fitting takes twice the model's size on the stack.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Mixture<const N: usize, const K: usize, const BAND: usize> {
    /// Each component's share of the density.
    pub weights: [f32; K],
    /// Each component's mean.
    pub means: [[f32; N]; K],
    /// The inverse of each covariance's Cholesky factor: a lower triangle, or its diagonal.
    pub whitening: [[[f32; BAND]; N]; K],
    peaks: [f32; K],
}

impl<const N: usize, const K: usize, const BAND: usize> Mixture<N, K, BAND> {
    /// Not yet a density: [`start`](Self::start) makes it one.
    pub const ZEROED: Self = {
        assert!(BAND == 1 || BAND == N, "use DiagonalMixture or FullMixture");
        Self {
            weights: [0.0; K],
            means: [[0.0; N]; K],
            whitening: [[[0.0; BAND]; N]; K],
            peaks: [0.0; K],
        }
    };

    /// The length of [`to_array`](Self::to_array).
    pub const VALUES: usize = K * (2 + N + N * BAND);

    /// The whole model as plain data, which a checkpoint can keep.
    pub fn to_array<const VALUES: usize>(&self) -> [f32; VALUES] {
        const { assert!(VALUES == Self::VALUES, "the array's length must be Mixture::VALUES") };
        let whitening = self.whitening.as_flattened().as_flattened();
        let parts = [&self.weights, self.means.as_flattened(), whitening, &self.peaks];
        let mut array = [0.0; VALUES];
        array.iter_mut().zip(parts.into_iter().flatten()).for_each(|(to, from)| *to = *from);
        array
    }

    /// The model that gave this array.
    pub fn from_array<const VALUES: usize>(array: &[f32; VALUES]) -> Self {
        const { assert!(VALUES == Self::VALUES, "the array's length must be Mixture::VALUES") };
        let mut mixture = Self::ZEROED;
        let Self { weights, means, whitening, peaks } = &mut mixture;
        let whitening = whitening.as_flattened_mut().as_flattened_mut();
        let parts = [weights, means.as_flattened_mut(), whitening, peaks];
        parts.into_iter().flatten().zip(array).for_each(|(to, from)| *to = *from);
        mixture
    }

    /// The anomaly score of `point`: the negative logarithm of its density.
    pub fn score(&self, point: &[f32; N]) -> f32 {
        let mut logs = self.peaks;
        let (means, whitening) = (self.means.as_flattened(), self.whitening.as_flattened());
        fall_from_peaks(&mut logs, means, whitening.as_flattened(), BAND, point);
        -math::log_sum_exp(&logs)
    }

    /// Starts with equal components at `means`, such as k-means' centres, and these `variances`.
    pub fn start(&mut self, means: &[[f32; N]; K], variances: &[f32; N]) -> Result<(), Error> {
        self.with_view(|mut view| view.start(means.as_flattened(), variances))
    }

    /// One step of expectation and maximisation, with `floor` added to every variance. Returns the
    /// mean score from before the step. After an error, start again.
    pub fn step(&mut self, points: &[[f32; N]], floor: f32) -> Result<f32, Error> {
        self.with_view(|mut view| view.step(points.as_flattened(), floor))
    }

    /// Takes steps until the mean score settles, or 100, and returns it.
    pub fn fit(&mut self, points: &[[f32; N]], floor: f32) -> Result<f32, Error> {
        self.with_view(|mut view| view.fit(points.as_flattened(), floor))
    }

    fn with_view<T>(&mut self, work: impl FnOnce(View) -> T) -> T {
        work(View {
            band: BAND,
            weights: &mut self.weights,
            means: self.means.as_flattened_mut(),
            whitening: self.whitening.as_flattened_mut().as_flattened_mut(),
            peaks: &mut self.peaks,
            shares: &mut [0.0; K],
            masses: &mut [Sum::ZERO; K],
            shifts: [[Sum::ZERO; N]; K].as_flattened_mut(),
            scatters: [[[Sum::ZERO; BAND]; N]; K].as_flattened_mut().as_flattened_mut(),
        })
    }
}

/// A [`Mixture`] over borrowed memory. Points are back to back.
#[derive(Debug)]
pub struct View<'a> {
    /// 1, or the number of values in a point.
    pub band: usize,
    /// See [`Mixture::weights`].
    pub weights: &'a mut [f32],
    /// See [`Mixture::means`].
    pub means: &'a mut [f32],
    /// See [`Mixture::whitening`].
    pub whitening: &'a mut [f32],
    /// The logarithm of each component's weighted density at its mean.
    pub peaks: &'a mut [f32],
    /// Scratch as long as `weights`.
    pub shares: &'a mut [f32],
    /// Scratch as long as `weights`.
    pub masses: &'a mut [Sum],
    /// Scratch as long as `means`.
    pub shifts: &'a mut [Sum],
    /// Scratch as long as `whitening`.
    pub scatters: &'a mut [Sum],
}

impl View<'_> {
    /// See [`Mixture::start`].
    pub fn start(&mut self, means: &[f32], variances: &[f32]) -> Result<(), Error> {
        check(means)?;
        self.means.copy_from_slice(means);
        self.weights.fill(1.0 / self.weights.len() as f32);
        self.whitening.fill(0.0);
        for (row, (input, &variance)) in
            rows_mut(self.whitening, self.band).zip(variances.iter().enumerate().cycle())
        {
            row[input % self.band] = variance;
        }
        (0..self.weights.len()).try_for_each(|component| self.factorise(component))
    }

    /// See [`Mixture::step`].
    pub fn step(&mut self, points: &[f32], floor: f32) -> Result<f32, Error> {
        check(points)?;
        let (width, band) = (self.width(), self.band);
        let count = rows(points, width).len() as f32;
        if count == 0.0 {
            return Err(Error::TooFewExamples);
        }
        let score = self.expect(points) / count;
        check(&[score])?;
        for component in 0..self.weights.len() {
            let mass = self.masses[component].total();
            // A component that no point claims stays as it is.
            if mass < 1e-6 {
                continue;
            }
            self.weights[component] = mass / count;
            let first = component * width;
            let shift = |input: usize| self.shifts[first + input].total() / mass;
            for input in 0..width {
                self.means[first + input] += shift(input);
                for (cell, other) in ((first + input) * band..).zip(lower(input, band)) {
                    let covariance =
                        self.scatters[cell].total() / mass - shift(input) * shift(other);
                    self.whitening[cell] = covariance + if other == input { floor } else { 0.0 };
                }
            }
            self.factorise(component)?;
        }
        Ok(score)
    }

    /// See [`Mixture::fit`].
    pub fn fit(&mut self, points: &[f32], floor: f32) -> Result<f32, Error> {
        let mut score = f32::INFINITY;
        for _ in 0..MAX_STEPS {
            let before = core::mem::replace(&mut score, self.step(points, floor)?);
            if (before - score).abs() < 1e-4 {
                break;
            }
        }
        Ok(score)
    }

    fn width(&self) -> usize {
        self.means.len() / self.weights.len().max(1)
    }

    /// Sums each component's share of the points, about its present mean so that little cancels.
    /// Returns the sum of the scores.
    fn expect(&mut self, points: &[f32]) -> f32 {
        let (width, band) = (self.width(), self.band);
        for sums in [&mut *self.masses, self.shifts, self.scatters] {
            sums.fill(Sum::ZERO);
        }
        let mut score = Sum::ZERO;
        for point in rows(points, width) {
            self.shares.copy_from_slice(self.peaks);
            fall_from_peaks(self.shares, self.means, self.whitening, band, point);
            score.add(-math::softmax(self.shares));
            for (component, &share) in
                self.shares.iter().enumerate().filter(|(_, share)| **share > 1e-9)
            {
                self.masses[component].add(share);
                let first = component * width;
                let offset = |input: usize| point[input] - self.means[first + input];
                for input in 0..width {
                    let weighted = share * offset(input);
                    self.shifts[first + input].add(weighted);
                    let scatters = self.scatters[(first + input) * band..].iter_mut();
                    scatters
                        .zip(lower(input, band))
                        .for_each(|(sum, other)| sum.add(weighted * offset(other)));
                }
            }
        }
        score.total()
    }

    /// Turns the covariance that `whitening` holds into the inverse of its Cholesky factor.
    fn factorise(&mut self, component: usize) -> Result<(), Error> {
        let (width, band) = (self.width(), self.band);
        let matrix = &mut self.whitening[component * width * band..][..width * band];
        let mut peak = math::ln(self.weights[component]);
        // A diagonal is so many 1x1 matrices.
        for matrix in rows_mut(matrix, band * band) {
            invert_cholesky(matrix, band)?;
            peak +=
                matrix.iter().step_by(band + 1).map(|&it| math::ln(it) - LOG_ROOT_TAU).sum::<f32>();
        }
        self.peaks[component] = peak;
        Ok(())
    }
}

/// The inputs that the stored cells of row `input` pair it with, up to the diagonal.
fn lower(input: usize, band: usize) -> core::ops::Range<usize> {
    if band == 1 { input..input + 1 } else { 0..input + 1 }
}

/// Takes half of the squared Mahalanobis distance of `point` from each component's peak.
fn fall_from_peaks(
    peaks: &mut [f32],
    means: &[f32],
    whitening: &[f32],
    band: usize,
    point: &[f32],
) {
    let components = rows(means, point.len()).zip(rows(whitening, point.len() * band));
    for (peak, (mean, whitening)) in peaks.iter_mut().zip(components) {
        for (input, row) in rows(whitening, band).enumerate() {
            let others = lower(input, band);
            let pairs = point
                .get(others.clone())
                .into_iter()
                .flatten()
                .zip(mean.get(others).unwrap_or(&[]));
            let white: f32 =
                pairs.zip(row).map(|((value, mean), factor)| (value - mean) * factor).sum();
            *peak -= 0.5 * white * white;
        }
    }
}

/// Replaces the lower triangle of a covariance with the inverse of its Cholesky factor.
fn invert_cholesky(matrix: &mut [f32], n: usize) -> Result<(), Error> {
    for row in 0..n {
        for column in 0..=row {
            let known: f32 =
                (0..column).map(|k| matrix[row * n + k] * matrix[column * n + k]).sum();
            let rest = matrix[row * n + column] - known;
            matrix[row * n + column] = match column < row {
                true => rest / matrix[column * n + column],
                false if rest.is_normal() && rest > 0.0 => math::sqrt(rest),
                false => return Err(Error::Singular),
            };
        }
    }
    for row in 0..n {
        let inverse = 1.0 / matrix[row * n + row];
        for column in 0..row {
            let sum: f32 =
                (column..row).map(|k| matrix[row * n + k] * matrix[k * n + column]).sum();
            matrix[row * n + column] = -sum * inverse;
        }
        matrix[row * n + row] = inverse;
    }
    Ok(())
}
