//! ELU: `alpha * (exp(x) - 1)` below zero.

use super::function::{Clamp, Function};
use crate::int8::Quantization;
use crate::math;

#[derive(Clone, Copy)]
pub struct Elu(pub f32);

impl Function for Elu {
    fn name(self) -> &'static str {
        "elu"
    }

    fn is_valid(self) -> bool {
        self.0.is_finite()
    }

    #[inline(always)]
    fn apply(self, values: &mut [f32]) {
        for value in values {
            if *value < 0.0 {
                *value = self.0 * (math::exp(*value) - 1.0);
            }
        }
    }

    fn never_falls(self) -> bool {
        self.0 >= 0.0
    }

    fn varies_within(self) -> Clamp {
        Clamp { min: Some(-6.3), max: None }
    }

    fn int8_output(self) -> Option<Quantization> {
        None
    }

    fn int8_kernel(self, steps: i32, from: Quantization, to: Quantization) -> Option<i32> {
        let x = from.scale * steps as f32;
        let real = if x < 0.0 { self.0 * (libm::exp(x.into()) as f32 - 1.0) } else { x };
        Some((math::round(real * (1.0 / to.scale)) as i32).saturating_add(to.zero_point))
    }
}
