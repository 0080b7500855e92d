//! Whether a value is beyond some limits, by which a detector notices input that saturates.

use super::function::{Clamp, Function};
use crate::int8::Quantization;

#[derive(Clone, Copy)]
pub struct Outside(pub Clamp);

impl Function for Outside {
    fn name(self) -> &'static str {
        "outside"
    }

    fn is_valid(self) -> bool {
        self.0.is_valid()
    }

    fn apply(self, values: &mut [f32]) {
        let (min, max) = self.0.ends();
        for value in values {
            *value = if (min..=max).contains(value) { 0.0 } else { 1.0 };
        }
    }

    fn never_falls(self) -> bool {
        false
    }

    fn varies_within(self) -> Clamp {
        Clamp::NONE
    }

    fn int8_output(self) -> Option<Quantization> {
        Some(Quantization::UNSCALED)
    }

    fn int8_kernel(self, _: i32, _: Quantization, _: Quantization) -> Option<i32> {
        None
    }
}
