//! What [`Binary`](super::Binary) does to each pair of values.

use super::fixed::{multiply, saturate};
use crate::int8::Multiplier;
use crate::kernel::vector::Combine;

/// A [`Multiplier`] and an output's zero point, made ready for an inner loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Rescale {
    mantissa: i32,
    left: u32,
    right: u32,
    half: i32,
    /// All ones if there is a right shift, whose ties go away from zero.
    ties: i32,
    zero_point: i32,
}

impl Rescale {
    /// A factor of 2^9 saturates every value but zero, so larger ones are cut down to it.
    const MAX_EXPONENT: i32 = 10;

    /// Multiplies by `mantissa * 2^(exponent - 31)`, as in [`Multiplier`], then adds `zero_point`.
    pub const fn new(mantissa: i32, exponent: i32, zero_point: i32) -> Self {
        let exponent = if exponent > Self::MAX_EXPONENT { Self::MAX_EXPONENT } else { exponent };
        let (left, right) = if exponent > 0 { (exponent as u32, 0) } else { (0, -exponent as u32) };
        let (half, ties) = (((1u32 << right) >> 1) as i32, -((right > 0) as i32));
        Self { mantissa, left, right, half, ties, zero_point }
    }

    /// The largest magnitude that is scaled exactly.
    pub const fn limit(&self) -> i32 {
        (i32::MAX >> 1) >> self.left
    }

    #[inline(always)]
    pub(super) const fn apply(&self, value: i32) -> i8 {
        let high = if cfg!(dsp) {
            // One instruction, SMMULR.
            let doubled = value.wrapping_shl(self.left + 1);
            ((doubled as i64 * self.mantissa as i64 + (1 << 31)) >> 32) as i32
        } else {
            multiply(value.wrapping_shl(self.left), self.mantissa)
        };
        let rounded = high.wrapping_add(self.half).wrapping_add((value >> 31) & self.ties);
        saturate(rounded.wrapping_shr(self.right).wrapping_add(self.zero_point))
    }
}

/// The product of two int8 values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Product {
    /// The zero point of each operand.
    pub zero_points: [i32; 2],
    /// From the product to the output.
    pub output: Rescale,
}

impl Combine for Product {
    type Value = i8;

    #[inline(always)]
    fn quick(&self, a: i8, b: i8) -> Option<i8> {
        Some(self.exact(a, b))
    }

    #[inline(always)]
    fn exact(&self, a: i8, b: i8) -> i8 {
        let [zero_a, zero_b] = self.zero_points;
        let (a, b) = ((a as i32).wrapping_sub(zero_a), (b as i32).wrapping_sub(zero_b));
        self.output.apply(a.wrapping_mul(b))
    }
}

/// One operand of a [`Sum`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Term {
    /// 1 to add it, or -1 to subtract it.
    pub sign: i32,
    /// The operand's zero point.
    pub zero_point: i32,
    /// From the operand, with [`Sum::HEADROOM`] more bits, to the common scale; at most 1/2.
    pub multiplier: Multiplier,
}

/// The sum or difference of two int8 values.
///
/// The exact result is rounded three times. A linear estimate gives the same output unless it
/// lies very near a rounding threshold, so only one pair in 256 needs the exact arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Sum {
    slopes: [i32; 2],
    intercept: i32,
    terms: [Term; 2],
    output: Rescale,
}

impl Sum {
    /// The bits that each operand gains before it is scaled.
    pub const HEADROOM: u32 = 20;
    /// Fractional bits of the estimate.
    const FRACTION: u32 = 17;
    /// Bounds the estimate's error: 128 from rounding the slopes, 1 from the intercept, and under
    /// 64 from the exact result's own rounding.
    const MARGIN: i32 = 256;
    /// The steepest slope for which the estimate cannot overflow or pass its margin.
    const MAX_SLOPE: f64 = 24.0;

    /// Adds `terms`, then scales by `output` and adds `zero_point`. Call it in a constant: it
    /// uses floats.
    pub const fn new(terms: [Term; 2], output: Multiplier, zero_point: i32) -> Self {
        const fn real(multiplier: Multiplier) -> f64 {
            multiplier.mantissa as f64 / (1u64 << (31 - multiplier.exponent)) as f64
        }
        const fn fix(real: f64) -> i32 {
            (real * (1 << Sum::FRACTION) as f64 + 0.5f64.copysign(real)) as i32
        }
        let gain = real(output) * (1 << Self::HEADROOM) as f64;
        let [a, b] = terms;
        let slope_a = a.sign as f64 * real(a.multiplier) * gain;
        let slope_b = b.sign as f64 * real(b.multiplier) * gain;
        let at_zero =
            zero_point as f64 - slope_a * a.zero_point as f64 - slope_b * b.zero_point as f64;
        // An estimate of zero is always in doubt.
        let (slopes, intercept) = if gain <= 2.0 * Self::MAX_SLOPE {
            ([fix(slope_a), fix(slope_b)], fix(at_zero + 0.5) + Self::MARGIN)
        } else {
            ([0, 0], 0)
        };
        let output = Rescale::new(output.mantissa, output.exponent, zero_point);
        Self { slopes, intercept, terms, output }
    }
}

impl Combine for Sum {
    type Value = i8;

    #[inline(always)]
    fn quick(&self, a: i8, b: i8) -> Option<i8> {
        let [slope_a, slope_b] = self.slopes;
        let estimate = self.intercept + a as i32 * slope_a + b as i32 * slope_b;
        let sure = estimate & ((1 << Self::FRACTION) - 2 * Self::MARGIN) != 0;
        if sure { Some(saturate(estimate >> Self::FRACTION)) } else { None }
    }

    #[inline(always)]
    fn exact(&self, a: i8, b: i8) -> i8 {
        self.output.apply(self.terms[0].scale(a).wrapping_add(self.terms[1].scale(b)))
    }
}

impl Term {
    #[inline(always)]
    fn scale(&self, value: i8) -> i32 {
        let Multiplier { mantissa, exponent } = self.multiplier;
        let wide = (value as i32).wrapping_sub(self.zero_point) << Sum::HEADROOM;
        let bits = exponent.unsigned_abs();
        super::fixed::shift_right(multiply(wide, mantissa), bits).wrapping_mul(self.sign)
    }
}

/// Arithmetic on two f32 values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Arithmetic {
    /// `a + b`.
    Add,
    /// `a - b`.
    Subtract,
    /// `b - a`.
    SubtractFrom,
    /// `a * b`.
    Multiply,
}

impl Combine for Arithmetic {
    type Value = f32;

    #[inline(always)]
    fn quick(&self, a: f32, b: f32) -> Option<f32> {
        Some(self.exact(a, b))
    }

    #[inline(always)]
    fn exact(&self, a: f32, b: f32) -> f32 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::SubtractFrom => b - a,
            Self::Multiply => a * b,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Seeded values from 0 to 1.
    fn fractions() -> impl FnMut() -> f64 {
        let mut state = 1u64;
        move || {
            state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            (state >> 40) as f64 / (1 << 24) as f64
        }
    }

    #[test]
    fn rescale_agrees_with_the_multiplier() {
        let mut next = fractions();
        for _ in 0..2000 {
            let multiplier = Multiplier::from_real(libm::exp2(next() * 44.0 - 32.0));
            let zero_point = (next() * 256.0) as i32 - 128;
            let rescale = Rescale::new(multiplier.mantissa, multiplier.exponent, zero_point);
            for value in (-300..300).flat_map(|value| [value, value * 211]) {
                let expected = (multiplier.apply(value) + zero_point).clamp(-128, 127);
                assert_eq!(rescale.apply(value) as i32, expected, "{value} * {multiplier:?}");
            }
        }
    }

    #[test]
    fn the_estimate_of_a_sum_is_right_whenever_it_is_sure() {
        let mut next = fractions();
        for case in 0..300 {
            // Powers of two make ties.
            let mut scale = |bits: f64| match next() * bits {
                power if case % 4 == 0 => libm::exp2(libm::floor(power)),
                power => libm::exp2(power),
            };
            let (ratio, gain) = (0.5 / scale(6.0), scale(8.0) / 2.0);
            let [zero_a, zero_b, zero] = [(); 3].map(|()| (next() * 256.0) as i32 - 128);
            let term = |sign, zero_point, factor| {
                let multiplier = Multiplier::from_real(factor);
                Term { sign, zero_point, multiplier }
            };
            let terms = [term(1, zero_a, 0.5), term(1 - 2 * (case % 3 / 2), zero_b, ratio)];
            let sum = Sum::new(terms, Multiplier::from_real(gain / (1 << 20) as f64), zero);
            let mut doubts = 0;
            for (a, b) in (-128..=127).flat_map(|a| (-128..=127).map(move |b| (a, b))) {
                match sum.quick(a, b) {
                    Some(quick) => assert_eq!(quick, sum.exact(a, b), "{a}, {b} in {sum:?}"),
                    None => doubts += 1,
                }
            }
            assert!(doubts < 1000 || case % 4 == 0 || gain > 48.0, "{doubts} doubts in {sum:?}");
        }
    }
}
