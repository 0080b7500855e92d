//! The logistic function.

use super::function::{Clamp, Function};
use crate::int8::{Quantization, fixed};
use crate::kernel::float;

#[derive(Clone, Copy)]
pub struct Sigmoid;

impl Function for Sigmoid {
    fn name(self) -> &'static str {
        "sigmoid"
    }

    fn is_valid(self) -> bool {
        true
    }

    #[inline(always)]
    fn apply(self, values: &mut [f32]) {
        float::sigmoid(values);
    }

    fn never_falls(self) -> bool {
        true
    }

    fn varies_within(self) -> Clamp {
        Clamp::new(-6.3, 6.3)
    }

    fn int8_output(self) -> Option<Quantization> {
        Some(Quantization { scale: 1.0 / 256.0, zero_point: -128 })
    }

    fn int8_kernel(self, steps: i32, from: Quantization, to: Quantization) -> Option<i32> {
        let curve = |x| fixed::shift_right(fixed::logistic(x), 23) - 128;
        fixed::squash(steps, from.scale, curve).filter(|_| Some(to) == self.int8_output())
    }
}
