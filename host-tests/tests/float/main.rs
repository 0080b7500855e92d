//! f32 layers, gradients, optimizers and `network!`.

mod emulated;
mod guarantees;
mod mistakes;
mod pytorch;
mod random_shapes;
mod sample;
mod typed;

/// Asserts that the error is within `tolerance` of the largest expected magnitude, or of 1.
#[track_caller]
fn assert_close(actual: &[f32], expected: &[f64], tolerance: f64, what: impl std::fmt::Debug) {
    assert_eq!(actual.len(), expected.len(), "{what:?}");
    let limit = tolerance * expected.iter().fold(1.0, |scale, value| value.abs().max(scale));
    for (index, (&actual, expected)) in actual.iter().zip(expected).enumerate() {
        let error = (f64::from(actual) - expected).abs();
        assert!(error <= limit, "value {index} is {actual}, not {expected}: {what:?}");
    }
}

fn narrow(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}
