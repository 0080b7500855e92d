//! Regression, clustering and model selection.
//!
//! Each model is a const-generic type that fits and predicts in fixed memory. Its logic lives in
//! a view over slices, such as [`least_squares::View`], which a host uses at run-time sizes.
//!
//! ```
//! use thumbnet::classic::{LeastSquares, powers};
//!
//! // A sensor's calibration curve, one reading at a time.
//! let mut fit = LeastSquares::<2>::EMPTY;
//! for reading in [-1.0, -0.5, 0.0, 0.5, 1.0] {
//!     fit.add(&powers(reading), 20.0 + 8.0 * reading - reading * reading)?;
//! }
//! let curve = fit.solve()?;
//! assert!((curve.predict(&powers(0.25)) - 21.9375).abs() < 1e-4);
//! # Ok::<(), thumbnet::classic::Error>(())
//! ```

pub mod anomaly;
pub mod classifier;
pub mod kmeans;
pub mod least_squares;
pub mod metrics;
mod minimise;
pub mod mixture;
pub mod scaling;
pub mod split;

pub use anomaly::{Baseline, HighestScores};
pub use classifier::Classifier;
pub use kmeans::KMeans;
pub use least_squares::{LeastSquares, Linear, powers};
pub use mixture::{DiagonalMixture, FullMixture, Mixture};
pub use scaling::Standardiser;

/// Why a model could not be fitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// A value is infinite, not a number, or too large to square.
    NotFinite,
    /// There are too few different examples.
    TooFewExamples,
    /// Every example has the same class.
    OneClass,
    /// A label is not one of the model's classes, or an example has none.
    Label,
    /// A covariance is flat in some direction.
    Singular,
    /// The workspace is shorter than the model needs.
    Workspace,
}

impl core::fmt::Display for Error {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(match self {
            Self::NotFinite => "a value is not finite, or too large",
            Self::TooFewExamples => "there are too few different examples",
            Self::OneClass => "every example has the same class",
            Self::Label => "an example has no label among the model's classes",
            Self::Singular => "a covariance is singular; raise the variance floor",
            Self::Workspace => "the workspace is too short",
        })
    }
}

impl core::error::Error for Error {}

/// Refuses values whose squares could overflow when summed.
fn check(values: &[f32]) -> Result<(), Error> {
    if values.iter().all(|value| value.abs() <= 1e16) { Ok(()) } else { Err(Error::NotFinite) }
}

/// The rows of a matrix. A width of zero gives no panic.
fn rows<T>(matrix: &[T], width: usize) -> core::slice::ChunksExact<'_, T> {
    matrix.chunks_exact(width.max(1))
}

fn rows_mut<T>(matrix: &mut [T], width: usize) -> core::slice::ChunksExactMut<'_, T> {
    matrix.chunks_exact_mut(width.max(1))
}

/// The sum of `term` over pairs, in eight lanes so that a host can vectorise it.
#[inline]
fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        lanes.iter_mut().zip(a.iter().zip(b)).for_each(|(lane, (&a, &b))| *lane += term(a, b));
    }
    a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).chain(lanes).sum()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_pairs(a, b, |a, b| a * b)
}

fn add_scaled(target: &mut [f32], scale: f32, source: &[f32]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target += scale * source);
}
