//! Factors without floats.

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
        let (left, right) =
            if self.exponent > 0 { (self.exponent, 0) } else { (0, -self.exponent) };
        let product = value.wrapping_shl(left as u32) as i64 * self.mantissa as i64;
        let high = ((product + (1 << 30)) >> 31) as i32;
        let mask = 1i32.wrapping_shl(right as u32).wrapping_sub(1);
        let threshold = (mask >> 1) + (high < 0) as i32;
        high.wrapping_shr(right as u32) + (high & mask > threshold) as i32
    }
}
