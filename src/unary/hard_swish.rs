//! `x * relu6(x + 3) / 6`.

use super::function::{Clamp, Function};
use crate::int8::fixed::{multiply, shift_right};
use crate::int8::{Multiplier, Quantization};

#[derive(Clone, Copy)]
pub struct HardSwish;

impl Function for HardSwish {
    fn name(self) -> &'static str {
        "hard swish"
    }

    fn is_valid(self) -> bool {
        true
    }

    fn apply(self, values: &mut [f32]) {
        for value in values {
            if *value <= -3.0 {
                *value = 0.0;
            } else if *value < 3.0 {
                *value *= (*value + 3.0) * (1.0 / 6.0);
            }
        }
    }

    fn never_falls(self) -> bool {
        false
    }

    fn varies_within(self) -> Clamp {
        Clamp { min: Some(-3.0), max: None }
    }

    fn int8_output(self) -> Option<Quantization> {
        None
    }

    fn int8_kernel(self, steps: i32, from: Quantization, to: Quantization) -> Option<i32> {
        (from.scale / 128.0 / to.scale < 1.0)
            .then(|| in_halfwords(steps, from.scale, to.scale) + to.zero_point)
    }
}

/// Hard swish in 16-bit fixed point, from steps of the input to steps of the output.
fn in_halfwords(steps: i32, scale: f32, to_scale: f32) -> i32 {
    let narrow = |factor: f32| {
        let Multiplier { mantissa, exponent } = Multiplier::from_real(factor.into());
        (mantissa.saturating_add(1 << 15) >> 16, exponent)
    };
    let times = |a: i32, b: i32| multiply(a << 16, b);
    let widen = |x: i32, bits: i32| (i64::from(x) << bits).clamp(-32768, 32767) as i32;
    let (fine, fine_scale) = (steps * 128, scale / 128.0);
    let (to_output, output_exponent) = narrow(fine_scale / to_scale);
    let (to_gate, exponent) = narrow(fine_scale / (3.0 / 32768.0));
    // The gate runs from -1 to 1 as the input runs from -3 to 3, and then from 0 to 1.
    let gate = match exponent {
        1.. => widen(times(widen(fine, exponent - 1), to_gate), 1),
        _ => shift_right(times(fine, to_gate), exponent.unsigned_abs()),
    };
    let gate = (gate + (1 << 15)) >> 1;
    shift_right(gate * times(fine, to_output) / (1 << 15), output_exponent.unsigned_abs())
}
