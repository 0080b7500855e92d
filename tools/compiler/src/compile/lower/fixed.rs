//! The fixed-point exponential that TFLite Micro uses, which only tables need.
//!
//! `Qn` is as in [`thumbnet::op::fixed`].

use thumbnet::int8::Multiplier;
use thumbnet::op::fixed::{
    ONE, multiply, one_over_one_plus, shift_left, shift_right, two_over_one_plus,
};

/// The most steps that `multiplier` is trusted to take to a value with `bits` integer bits.
pub(super) fn radius(bits: u32, multiplier: Multiplier) -> i32 {
    let largest = f64::from(((1 << bits) - 1) << (31 - bits));
    (largest / 2f64.powi(multiplier.exponent)) as i32
}

/// `e^x` in `Q0`, for an `x` with `bits` integer bits that is not positive.
pub(super) fn exp(x: i32, bits: u32) -> i32 {
    let q0 = |real: f64| (real * 2f64.powi(31)).round() as i32;
    if x == 0 {
        return ONE;
    }
    // A Taylor series about -1/8 serves the last quarter.
    let quarter = 1 << (29 - bits);
    let rest = (x & (quarter - 1)) - quarter;
    let t = (rest << bits) + (1 << 28);
    let square = multiply(t, t);
    let high = shift_right(multiply(square, square), 2) + multiply(square, t);
    let series = t + shift_right(multiply(high, q0(1.0 / 3.0)) + square, 1);
    let centre = q0((-0.125f64).exp());
    let start = centre.wrapping_add(multiply(centre, series));
    // Each bit of the whole quarters brings its own factor.
    let quarters = rest.wrapping_sub(x) >> (29 - bits);
    let factors = (0..bits + 2).filter(|bit| quarters >> bit & 1 == 1);
    factors.fold(start, |result, bit| multiply(result, q0((-f64::from(1 << bit) / 4.0).exp())))
}

/// The logistic function, from `Q4` to `Q0`.
pub(super) fn logistic(x: i32) -> i32 {
    let upper = one_over_one_plus(exp(-x.abs(), 4));
    match x {
        0 => 1 << 30,
        1.. => upper,
        _ => ONE - upper,
    }
}

/// The hyperbolic tangent, from `Q4` to `Q0`.
pub(super) fn tanh(x: i32) -> i32 {
    // Reading the same bits as `Q5` doubles the argument.
    x.signum() * shift_left(two_over_one_plus(exp(-x.abs(), 5)) - (1 << 29), 2)
}
