//! Factors without floats.

use super::fixed::{multiply, shift_left};
use crate::kernel::BASELINE;

/// A real factor in fixed point: `mantissa * 2^(exponent - 31)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Multiplier {
    /// In `2^30..2^31`, or zero.
    pub mantissa: i32,
    /// In `-31..=30`.
    pub exponent: i32,
}

impl Multiplier {
    /// The nearest multiplier to a factor that is not negative.
    pub fn from_real(factor: f64) -> Self {
        let (fraction, exponent) = libm::frexp(factor);
        let (mantissa, exponent) = match libm::round(fraction * (1u64 << 31) as f64) as i64 {
            0x8000_0000 => (1 << 30, exponent + 1),
            mantissa => (mantissa as i32, exponent),
        };
        match exponent {
            ..-31 => Self { mantissa: 0, exponent: 0 },
            31.. => Self { mantissa: i32::MAX, exponent: 30 },
            _ => Self { mantissa, exponent },
        }
    }

    /// The multiplier for a 9-bit value. Any factor past 512 saturates, and must not overflow.
    pub fn saturating(factor: f64) -> Self {
        Self::from_real(factor.clamp(-512.0, 512.0))
    }

    /// Scales `value`, rounding twice: to nearest with ties up after the multiplication, then to
    /// nearest with ties away from zero after the right shift.
    #[inline(always)]
    pub const fn apply(self, value: i32) -> i32 {
        let (left, right) = self.shifts();
        let product = value.wrapping_shl(left) as i64 * self.mantissa as i64;
        let high = ((product + (1 << 30)) >> 31) as i32;
        let mask = 1i32.wrapping_shl(right).wrapping_sub(1);
        let threshold = (mask >> 1) + (high < 0) as i32;
        high.wrapping_shr(right) + (high & mask > threshold) as i32
    }

    /// The left and the right shift, one of which is zero.
    #[inline(always)]
    const fn shifts(self) -> (u32, u32) {
        if self.exponent > 0 {
            (self.exponent as u32, 0)
        } else {
            (0, self.exponent.unsigned_abs())
        }
    }

    /// [`apply`](Self::apply), but a value that the left shift would overflow saturates.
    #[inline(always)]
    pub(crate) const fn apply_saturating(self, value: i32) -> i32 {
        let (left, right) = self.shifts();
        let high = self.high_product(shift_left(value, left), right > 0);
        if right == 0 { high } else { high.wrapping_shr(right - 1).wrapping_add(1) >> 1 }
    }

    /// `value * mantissa / 2^31`, to nearest with ties up. With `before_shift` it is one less if it
    /// is negative, so that a shift that rounds ties up sends them away from zero.
    #[inline(always)]
    const fn high_product(self, value: i32, before_shift: bool) -> i32 {
        let less = if before_shift { value >> 31 } else { 0 };
        if BASELINE || self.mantissa <= 1 << 30 {
            let high = multiply(value, self.mantissa);
            return if before_shift { high.wrapping_add(high >> 31) } else { high };
        }
        // Twice the mantissa wraps round by 2^32, which the value itself makes up for.
        let wrapped = (value as i64 * (self.mantissa << 1) as i64 + (1 << 31)) >> 32;
        (wrapped as i32).wrapping_add(value.wrapping_add(less))
    }

    /// The largest magnitude that [`apply_small`](Self::apply_small) takes.
    #[doc(hidden)]
    pub const fn small_limit(self) -> i32 {
        (i32::MAX >> 1) >> self.shifts().0
    }

    /// [`apply`](Self::apply), with a bit to spare for the rounding.
    #[inline(always)]
    pub(crate) const fn apply_small(self, value: i32) -> i32 {
        let (left, right) = self.shifts();
        let (value, half) = (value.wrapping_shl(left), (1u32.wrapping_shl(right) >> 1) as i32);
        let high = if self.mantissa == 1 << 30 {
            (value.wrapping_add(1) >> 1).wrapping_add(if right > 0 { value >> 31 } else { 0 })
        } else {
            self.high_product(value, right > 0)
        };
        high.wrapping_add(half).wrapping_shr(right)
    }

    /// The mantissa as 64-bit sums use it: rounded to 15 bits.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn short_mantissa(self) -> i32 {
        if self.mantissa < 0x7fff_0000 { (self.mantissa + (1 << 15)) >> 16 } else { 0x7fff }
    }

    /// Scales a 64-bit sum of up to 48 bits, rounding once, with ties up. The exponent must be
    /// below 15.
    #[inline(always)]
    pub(crate) const fn apply_long(self, value: i64) -> i32 {
        let product = value.wrapping_mul(self.short_mantissa() as i64);
        let halves = product.wrapping_shr((14 - self.exponent) as u32);
        let result = halves.wrapping_add(1) >> 1;
        if result as i32 as i64 == result {
            result as i32
        } else {
            (result >> 63) as i32 ^ i32::MAX
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_forms_agree_with_the_plain_one() {
        for case in 0..4000i32 {
            let mixed = case.wrapping_mul(0x2545_f491);
            let mantissa = if case % 3 == 0 { 1 << 30 } else { mixed & i32::MAX | 1 << 30 };
            let multiplier = Multiplier { mantissa, exponent: case % 44 - 31 };
            let limit = multiplier.small_limit();
            for value in [i32::MIN, i32::MAX, mixed].map(|value| value >> multiplier.shifts().0) {
                assert_eq!(
                    multiplier.apply_saturating(value),
                    multiplier.apply(value),
                    "{value} * {multiplier:?}"
                );
            }
            for value in (-70..70).chain([limit, -limit, mixed % limit]) {
                let expected = multiplier.apply(value);
                assert_eq!(multiplier.apply_small(value), expected, "{value} * {multiplier:?}");
                assert_eq!(
                    multiplier.apply_saturating(value),
                    expected,
                    "{value} * {multiplier:?}"
                );
            }
        }
    }
}
