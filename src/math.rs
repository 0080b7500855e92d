//! Elementary functions.
//!
//! They are libm's, except the exponentials: networks take one for each unit, so these have no
//! branches and a host can vectorise them. The `micromath` feature replaces [`ln`] and [`cos`]
//! with smaller and less exact versions.

pub use libm::roundf as round;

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
    crate::kernel::float::sqrt(x)
}

/// The exponential, within four parts in ten million. Zero below -87.7, and infinite above 88.4.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let (power, excess) = split_exp(x);
    power * (1.0 + excess)
}

/// The logistic function.
#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let (power, excess) = split_exp(-2.0 * x.abs());
    // In this form, nothing cancels when `x` is small.
    let exp_less_one = power * excess + (power - 1.0);
    (exp_less_one / (exp_less_one + 2.0)).copysign(x)
}

/// Adding this leaves a biased exponent, rounded, in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0 + 127.0;
/// ln 2 in two parts, the first so short that its multiples are exact.
pub(crate) const LN_2: (f32, f32) =
    (355.0 / 512.0, (core::f64::consts::LN_2 - 355.0 / 512.0) as f32);
/// The exponential's Taylor series, from the square on.
pub(crate) const EXP_SERIES: [f32; 5] = [0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0];

/// A power of two and a small excess, such that `exp(x) = power * (1 + excess)`.
#[inline(always)]
fn split_exp(x: f32) -> (f32, f32) {
    let x = if x < -88.0 { -88.0 } else { x };
    let x = if x > 89.0 { 89.0 } else { x };
    let rounded = x * core::f32::consts::LOG2_E + ROUNDER;
    let doublings = rounded - ROUNDER;
    let rest = x - doublings * LN_2.0 - doublings * LN_2.1;
    // The Taylor series, in independent pairs of terms.
    let (square, [c2, c3, c4, c5, c6]) = (rest * rest, EXP_SERIES);
    let high = (c4 + rest * c5) + square * c6;
    let series = (c2 + rest * c3) + square * high;
    (f32::from_bits(rounded.to_bits() << 23), rest + square * series)
}

/// The index of the first of the largest values, or 0 if there are none.
pub fn argmax<T: PartialOrd>(values: &[T]) -> usize {
    let largest = values.iter().enumerate().reduce(|a, b| if b.1 > a.1 { b } else { a });
    largest.map_or(0, |(index, _)| index)
}

/// The logarithm of the sum of the exponentials, without overflow.
pub fn log_sum_exp(values: &[f32]) -> f32 {
    let [largest] = largest(values.as_chunks().0);
    largest + ln(values.iter().map(|value| exp(value - largest)).sum())
}

/// Turns scores into probabilities, and returns their [`log_sum_exp`].
#[inline]
pub fn softmax(values: &mut [f32]) -> f32 {
    let ([largest], [sum]) = softmax_lanes(values.as_chunks_mut().0);
    largest + ln(sum)
}

/// Turns each lane's scores into probabilities. Returns its largest score, and the sum of the
/// exponentials of its scores less that one.
#[inline(always)]
pub(crate) fn softmax_lanes<const LANES: usize>(
    values: &mut [[f32; LANES]],
) -> ([f32; LANES], [f32; LANES]) {
    let largest = largest(values);
    let mut sums = [0.0; LANES];
    for value in &mut *values {
        for lane in 0..LANES {
            value[lane] = exp(value[lane] - largest[lane]);
            sums[lane] += value[lane];
        }
    }
    for value in values {
        for lane in 0..LANES {
            value[lane] *= 1.0 / sums[lane];
        }
    }
    (largest, sums)
}

#[inline(always)]
fn largest<const LANES: usize>(values: &[[f32; LANES]]) -> [f32; LANES] {
    let mut largest = [f32::MIN; LANES];
    for value in values {
        for lane in 0..LANES {
            largest[lane] = if value[lane] > largest[lane] { value[lane] } else { largest[lane] };
        }
    }
    largest
}
