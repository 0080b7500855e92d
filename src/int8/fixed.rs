//! The fixed-point functions behind TFLite Micro's int8 softmax and activations, to the bit.
//!
//! `Qn` is an `i32` with `n` integer bits, so that `Q0` runs from -1 to just under 1.

use super::Multiplier;
use crate::kernel::BASELINE;

/// The nearest `Q0` to one.
pub const ONE: i32 = i32::MAX;

/// `a * b / 2^31`, to nearest with ties up. The integer bits of the factors add.
#[inline(always)]
pub const fn multiply(a: i32, b: i32) -> i32 {
    if BASELINE {
        multiply_by_halves(a, b)
    } else {
        ((a as i64 * b as i64 + (1 << 30)) >> 31) as i32
    }
}

/// [`multiply`] for cores whose products have only 32 bits.
#[inline(always)]
const fn multiply_by_halves(a: i32, b: i32) -> i32 {
    let (a_high, a_low, b_high, b_low) = (a >> 16, a & 0xffff, b >> 16, b & 0xffff);
    let cross = a_high * b_low + ((a_low as u32 * b_low as u32) >> 16) as i32;
    let middle = a_low * b_high + (cross & 0xffff) + (1 << 14);
    ((a_high * b_high + (cross >> 16)) << 1).wrapping_add(middle >> 15)
}

/// `value / 2^bits`, to nearest with ties away from zero, for `bits` below 32.
#[inline(always)]
pub const fn shift_right(value: i32, bits: u32) -> i32 {
    let mask = 1i32.wrapping_shl(bits).wrapping_sub(1);
    value.wrapping_shr(bits) + (value & mask > (mask >> 1) + (value < 0) as i32) as i32
}

/// `value * 2^bits`, saturated, for `bits` below 32.
#[inline(always)]
pub const fn shift_left(value: i32, bits: u32) -> i32 {
    let shifted = value.wrapping_shl(bits);
    if shifted.wrapping_shr(bits) == value { shifted } else { (value >> 31) ^ i32::MAX }
}

/// `2 / (1 + x)` in `Q2` for `x` in `Q0` from 0 to 1, by three steps of Newton's method.
#[inline(never)]
pub const fn two_over_one_plus(x: i32) -> i32 {
    // The first guess is the line 48/17 - 32/17 d.
    const GUESS: (i32, i32) = (1_515_870_810, -1_010_580_540);
    let divisor = ((x as u32 ^ (1 << 31)) >> 1) as i32;
    let mut result = GUESS.0 + multiply(divisor, GUESS.1);
    let mut steps = 3;
    while steps > 0 {
        let error = (1 << 29) - multiply(divisor, result);
        result = result.wrapping_add(multiply(result, error) << 2);
        steps -= 1;
    }
    result
}

/// `1 / (1 + x)` for `x` from 0 to 1, both in `Q0`.
#[inline(always)]
pub const fn one_over_one_plus(x: i32) -> i32 {
    shift_left(two_over_one_plus(x), 1)
}

/// The natural logarithm in `Q5` of `x` in `Q12`, which is at least 1.
pub fn ln(x: i32) -> i32 {
    const LN_2: i32 = 1_488_522_236;
    const ROOT_HALF: i32 = 1_518_500_250;
    const FOURTH_ROOT_HALF: i32 = 1_805_811_301;
    /// The coefficients of a rational approximation about `FOURTH_ROOT_HALF`.
    const RATIONAL: [i32; 4] = [117_049_297, 127_690_142, 1_057_819_769, 638_450_708];
    const QUARTER_Q6: i32 = 1 << 23;

    // Split x into a power of two, a quarter off a whole one, and a rest near the fourth root.
    let (zeros, lower_zeros) = (x.leading_zeros(), multiply(x, ROOT_HALF).leading_zeros());
    let power = |zeros: u32| (12 - zeros as i32) << 25;
    let power = (power(zeros) + QUARTER_Q6).max(power(lower_zeros) + 3 * QUARTER_Q6);
    let rest = shift_left(multiply(shift_left(x, zeros.wrapping_sub(1)), ROOT_HALF), 1)
        .min(shift_left(x, lower_zeros.wrapping_sub(1)));

    let mean = ((rest as u32).wrapping_add(FOURTH_ROOT_HALF as u32 + 1) >> 1) as i32;
    let step = rest.wrapping_sub(FOURTH_ROOT_HALF) << 1;
    let square = multiply(step, step);
    let [cubic, quadratic, constant, linear] = RATIONAL;
    let above = multiply(step, rest) + multiply(multiply(step, square), cubic);
    let below =
        multiply(mean, constant + step + multiply(quadratic, square)) + multiply(linear, step);
    let quotient = multiply(shift_right(above, 6), one_over_one_plus(below));
    shift_left(multiply(power, LN_2) + quotient, 1)
}

// The rest only fills tables, on the host.

/// The most steps that `multiplier` is trusted to take to a value with `bits` integer bits.
pub fn radius(bits: u32, multiplier: Multiplier) -> i32 {
    let largest = f64::from(((1 << bits) - 1) << (31 - bits));
    libm::ldexp(largest, -multiplier.exponent) as i32
}

/// `e^x` in `Q0`, for an `x` with `bits` integer bits that is not positive.
pub fn exp(x: i32, bits: u32) -> i32 {
    let q0 = |real: f64| libm::round(libm::ldexp(real, 31)) as i32;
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
    let centre = q0(libm::exp(-0.125));
    let start = centre.wrapping_add(multiply(centre, series));
    // Each bit of the whole quarters brings its own factor.
    let quarters = rest.wrapping_sub(x) >> (29 - bits);
    let factors = (0..bits + 2).filter(|bit| quarters >> bit & 1 == 1);
    factors.fold(start, |result, bit| multiply(result, q0(libm::exp(-f64::from(1 << bit) / 4.0))))
}

/// The logistic function, from `Q4` to `Q0`.
pub fn logistic(x: i32) -> i32 {
    let upper = one_over_one_plus(exp(-x.abs(), 4));
    match x {
        0 => 1 << 30,
        1.. => upper,
        _ => ONE - upper,
    }
}

/// The hyperbolic tangent, from `Q4` to `Q0`.
pub fn tanh(x: i32) -> i32 {
    // Reading the same bits as `Q5` doubles the argument.
    x.signum() * shift_left(two_over_one_plus(exp(-x.abs(), 5)) - (1 << 29), 2)
}

/// Applies a `curve` of a `Q4` value, which levels off at both ends of the int8 range, to `steps` of
/// `scale`. `None` if `Q4` cannot represent such steps.
pub fn squash(steps: i32, scale: f32, curve: impl Fn(i32) -> i32) -> Option<i32> {
    (1e-8..4.0).contains(&scale).then(|| {
        let multiplier = Multiplier::from_real(f64::from(scale) * f64::from(1 << 27));
        if steps.abs() >= radius(4, multiplier) {
            steps.signum() * 128
        } else {
            curve(multiplier.apply(steps))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_multiply_as_the_whole_does() {
        let edges = [i32::MIN + 1, -65537, -65536, -1, 0, 1, 65535, 1 << 30, i32::MAX];
        let spread = (1..300).map(|n: i32| n.wrapping_mul(0x2545_f491).rotate_left(n as u32));
        let values = edges.into_iter().chain(spread);
        for a in values.clone() {
            for b in values.clone() {
                assert_eq!(multiply_by_halves(a, b), multiply(a, b), "{a} * {b}");
            }
        }
    }

    #[test]
    fn logarithm_is_accurate() {
        for x in ((1 << 19)..i32::MAX).step_by(99_991) {
            let exact = libm::log(x as f64 / (1 << 19) as f64);
            assert!((ln(x) as f64 / (1 << 26) as f64 - exact).abs() < 1e-6, "ln({x})");
        }
    }
}
