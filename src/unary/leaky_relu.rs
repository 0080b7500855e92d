//! ReLU with a slope below zero.

use super::function::{Clamp, Function};
use crate::int8::{Multiplier, Quantization};

#[derive(Clone, Copy)]
pub struct LeakyRelu(pub f32);

impl Function for LeakyRelu {
    fn name(self) -> &'static str {
        "leaky relu"
    }

    fn is_valid(self) -> bool {
        self.0.is_finite()
    }

    fn apply(self, values: &mut [f32]) {
        for value in values {
            if *value < 0.0 {
                *value *= self.0;
            }
        }
    }

    fn never_falls(self) -> bool {
        self.0 >= 0.0
    }

    fn varies_within(self) -> Clamp {
        Clamp::NONE
    }

    fn int8_output(self) -> Option<Quantization> {
        None
    }

    fn int8_kernel(self, steps: i32, from: Quantization, to: Quantization) -> Option<i32> {
        let scale = if steps < 0 { from.scale * self.0 } else { from.scale };
        Some(Multiplier::saturating((scale / to.scale).into()).apply(steps) + to.zero_point)
    }
}
