//! The classical models, against scikit-learn's results and on data with known answers.

mod detectors;
mod known_answers;
mod scikit_learn;

/// Asserts that each value is within `tolerance` of its own size, or of a hundredth of the largest.
#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    let least = expected.iter().fold(0.0, |largest, value| value.abs().max(largest)) / 100.0;
    let close = |(a, b): (&f32, &f32)| (a - b).abs() <= tolerance * b.abs().max(least);
    assert!(found.iter().zip(expected).all(close), "{found:?} is not {expected:?}");
}
