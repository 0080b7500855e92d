//! `1 / sqrt(x)`.

use super::function::{Clamp, Function};
use crate::int8::{Multiplier, Quantization, inverse_sqrt};
use crate::math;

#[derive(Clone, Copy)]
pub struct Rsqrt;

impl Function for Rsqrt {
    fn name(self) -> &'static str {
        "rsqrt"
    }

    fn is_valid(self) -> bool {
        true
    }

    #[inline(always)]
    fn apply(self, values: &mut [f32]) {
        for value in values {
            *value = 1.0 / math::sqrt(*value);
        }
    }

    fn never_falls(self) -> bool {
        false
    }

    fn varies_within(self) -> Clamp {
        Clamp::RELU
    }

    fn int8_output(self) -> Option<Quantization> {
        None
    }

    fn int8_kernel(self, steps: i32, from: Quantization, to: Quantization) -> Option<i32> {
        const FRACTION: i32 = 20;
        if steps <= 0 {
            return Some(i8::MAX.into());
        }
        let root = inverse_sqrt(steps);
        let root = Multiplier { exponent: root.exponent + FRACTION, ..root }.apply(1);
        let Multiplier { mantissa, exponent } =
            Multiplier::from_real(1.0 / (libm::sqrt(from.scale.into()) * f64::from(to.scale)));
        let output = Multiplier { mantissa, exponent: exponent - FRACTION };
        (output.exponent >= -31).then(|| output.apply(root).saturating_add(to.zero_point))
    }
}
