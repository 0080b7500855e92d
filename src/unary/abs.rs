//! The absolute value.

use super::function::{Clamp, Function};
use crate::int8::{Multiplier, Quantization};

#[derive(Clone, Copy)]
pub struct Abs;

impl Function for Abs {
    fn name(self) -> &'static str {
        "abs"
    }

    fn is_valid(self) -> bool {
        true
    }

    #[inline(always)]
    fn apply(self, values: &mut [f32]) {
        for value in values {
            *value = value.abs();
        }
    }

    fn never_falls(self) -> bool {
        false
    }

    fn varies_within(self) -> Clamp {
        Clamp::NONE
    }

    fn int8_output(self) -> Option<Quantization> {
        None
    }

    fn int8_kernel(self, steps: i32, from: Quantization, to: Quantization) -> Option<i32> {
        let ratio = Multiplier::saturating(f64::from(from.scale) / f64::from(to.scale));
        Some(ratio.apply(steps.abs()) + to.zero_point)
    }
}
