//! GELU: `x` times the chance that a normal variable is below `x`.

use super::function::{Clamp, Function};
use crate::int8::Quantization;
use crate::math;

#[derive(Clone, Copy)]
pub struct Gelu(pub bool);

impl Function for Gelu {
    fn name(self) -> &'static str {
        "gelu"
    }

    fn is_valid(self) -> bool {
        true
    }

    #[inline(always)]
    fn apply(self, values: &mut [f32]) {
        let Self(by_tanh) = self;
        for value in values {
            *value *= if by_tanh { chance_by_tanh(*value) } else { chance(*value) };
        }
    }

    fn never_falls(self) -> bool {
        // It dips below zero, and comes back.
        false
    }

    fn varies_within(self) -> Clamp {
        Clamp { min: Some(-4.0), max: None }
    }

    fn int8_output(self) -> Option<Quantization> {
        None
    }

    fn int8_kernel(self, _: i32, _: Quantization, _: Quantization) -> Option<i32> {
        None
    }
}

/// Within 1e-7, by formula 26.2.17 of Abramowitz and Stegun.
#[inline(always)]
pub(super) fn chance(x: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
    let series =
        0.319_381_53 + t * (-0.356_563_78 + t * (1.781_478 + t * (-1.821_256 + t * 1.330_274_5)));
    let tail = 0.398_942_3 * math::exp(-0.5 * x * x) * t * series;
    if x < 0.0 { tail } else { 1.0 - tail }
}

/// `(1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))) / 2`, which is a logistic function.
#[inline(always)]
fn chance_by_tanh(x: f32) -> f32 {
    math::sigmoid(1.595_769 * x * (1.0 + 0.044_715 * x * x))
}
