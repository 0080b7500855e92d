//! Elementary functions, from libm.
//!
//! The `micromath` feature replaces [`ln`] and [`cos`] with smaller and less exact versions.

pub use libm::{expf as exp, roundf as round, tanhf as tanh};

#[cfg(not(feature = "micromath"))]
pub use libm::{cosf as cos, logf as ln};

/// The natural logarithm.
#[cfg(feature = "micromath")]
pub fn ln(x: f32) -> f32 {
    micromath::F32Ext::ln(x)
}

/// The cosine.
#[cfg(feature = "micromath")]
pub fn cos(x: f32) -> f32 {
    micromath::F32Ext::cos(x)
}

/// The square root, correctly rounded.
#[inline]
pub fn sqrt(x: f32) -> f32 {
    libm::sqrtf(x)
}

/// The logistic function.
#[inline]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// The index of the first of the largest values, or 0 if there are none.
pub fn argmax<T: PartialOrd>(values: &[T]) -> usize {
    let largest = values.iter().enumerate().reduce(|a, b| if b.1 > a.1 { b } else { a });
    largest.map_or(0, |(index, _)| index)
}

/// The logarithm of the sum of the exponentials, without overflow.
pub fn log_sum_exp(values: &[f32]) -> f32 {
    let largest = largest(values);
    largest + ln(values.iter().map(|value| exp(value - largest)).sum())
}

/// Turns scores into probabilities, and returns their [`log_sum_exp`].
#[inline]
pub fn softmax(values: &mut [f32]) -> f32 {
    let largest = largest(values);
    let mut sum = 0.0;
    for value in &mut *values {
        *value = exp(*value - largest);
        sum += *value;
    }
    let scale = 1.0 / sum;
    for value in values {
        *value *= scale;
    }
    largest + ln(sum)
}

fn largest(values: &[f32]) -> f32 {
    values.iter().fold(f32::MIN, |largest, &value| if value > largest { value } else { largest })
}
