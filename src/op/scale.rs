//! Between real values and steps of a scale. Cores without an FPU get the same bits from integers.

use crate::kernel::SOFT_FLOAT;

/// More steps than lie between any zero point and any stored value.
const BEYOND: i32 = 256;

/// The size of a step: positive and normal.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    scale: f32,
    /// 2^38 over the scale's mantissa, roughly.
    reciprocal: u32,
}

impl Scale {
    #[inline(always)]
    pub fn new(scale: f32) -> Self {
        Self { scale, reciprocal: (1 << 30) / (mantissa(scale) >> 8) }
    }

    /// The real value of fewer than [`BEYOND`] steps, up or down.
    #[inline(always)]
    pub fn real(self, steps: i32) -> f32 {
        if SOFT_FLOAT { self.real_by_integers(steps) } else { self.scale * steps as f32 }
    }

    #[inline(always)]
    fn real_by_integers(self, steps: i32) -> f32 {
        if steps == 0 {
            return 0.0;
        }
        // The product is exact, so the conversion is the only rounding.
        let product = mantissa(self.scale).wrapping_mul(steps.unsigned_abs()) as f32;
        let bits = product.to_bits().wrapping_add_signed((exponent(self.scale) - 127 - 23) << 23);
        f32::from_bits(bits.min(f32::INFINITY.to_bits()) | (steps & i32::MIN) as u32)
    }

    /// `real / scale` in f32, rounded with ties away from zero. It is zero for NaN, and may stop
    /// at [`BEYOND`].
    #[inline(always)]
    pub fn steps(self, real: f32) -> i32 {
        if SOFT_FLOAT { self.steps_by_integers(real) } else { self.steps_by_floats(real) }
    }

    #[inline(always)]
    fn steps_by_floats(self, real: f32) -> i32 {
        let steps = real / self.scale;
        // Adding a half itself would round up the float just below a half.
        (steps + 0.499_999_97f32.copysign(steps)) as i32
    }

    /// The same, several times faster than floats in software.
    #[inline(always)]
    fn steps_by_integers(self, real: f32) -> i32 {
        let (dividend, power) = match exponent(real) {
            0 => (mantissa(real) ^ IMPLIED, 1),
            255 if mantissa(real) != IMPLIED => return 0,
            255 => (IMPLIED, i32::MAX),
            power => (mantissa(real), power),
        };
        let magnitude = match power - exponent(self.scale) {
            ..-2 => 0,
            9.. => BEYOND,
            difference => self.round(dividend, (difference + 2) as u32) as i32,
        };
        if real.to_bits() >> 31 == 0 { magnitude } else { -magnitude }
    }

    /// Rounds `dividend * 2^(shift - 2)` over the scale's mantissa.
    #[inline(always)]
    fn round(self, dividend: u32, shift: u32) -> u32 {
        let divisor = mantissa(self.scale);
        // The estimate is far better than half a step, so the answer is this or the next.
        let low = ((dividend >> 9) * self.reciprocal) >> (31 - shift);
        let short_of_half = (4 * low + 2).wrapping_mul(divisor).wrapping_sub(dividend << shift);
        let reaches_half = match short_of_half as i32 {
            ..=0 => true,
            2048.. => false,
            // Within half a last place, an f32 division rounds to the half itself.
            _ => low != 0 && short_of_half <= divisor >> (low.leading_zeros() - 9),
        };
        low + reaches_half as u32
    }
}

/// The leading bit of a normal mantissa, which is not stored.
const IMPLIED: u32 = 1 << 23;

#[inline(always)]
fn mantissa(value: f32) -> u32 {
    value.to_bits() & (IMPLIED - 1) | IMPLIED
}

#[inline(always)]
fn exponent(value: f32) -> i32 {
    (value.to_bits() >> 23 & 255) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_round_as_floats_do() {
        let spread = (1..400u32).map(|n| f32::from_bits(n.wrapping_mul(0x2545_f491) >> 1));
        let edges = [f32::MIN_POSITIVE, f32::MAX, 1.0, 1.0f32.next_down(), 1.0 / 127.5];
        for scale in spread.chain(edges).filter(|scale| scale.is_normal()) {
            let ours = Scale::new(scale);
            for steps in 1 - BEYOND..BEYOND {
                let expected = scale * steps as f32;
                assert_eq!(
                    ours.real_by_integers(steps).to_bits(),
                    expected.to_bits(),
                    "{expected}"
                );
            }
            let around = |quarters: i32| {
                let bits = (quarters as f32 / 4.0 * scale).to_bits();
                (-3..=3).map(move |places| f32::from_bits(bits.wrapping_add_signed(places)))
            };
            let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, -0.0];
            for real in (-2100..=2100).flat_map(around).chain(special) {
                let [found, expected] = [ours.steps_by_integers(real), ours.steps_by_floats(real)]
                    .map(|steps| steps.clamp(-BEYOND, BEYOND));
                assert_eq!(found, expected, "{real:e} / {scale:e}");
            }
        }
    }
}
