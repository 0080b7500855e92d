//! The hyperbolic tangent.

use super::function::{Clamp, Function};
use crate::int8::{Quantization, fixed};
use crate::kernel::float;

#[derive(Clone, Copy)]
pub struct Tanh;

impl Function for Tanh {
    fn name(self) -> &'static str {
        "tanh"
    }

    fn is_valid(self) -> bool {
        true
    }

    #[inline(always)]
    fn apply(self, values: &mut [f32]) {
        float::tanh(values);
    }

    fn never_falls(self) -> bool {
        true
    }

    fn varies_within(self) -> Clamp {
        Clamp::new(-3.2, 3.2)
    }

    fn int8_output(self) -> Option<Quantization> {
        Some(Quantization { scale: 1.0 / 128.0, zero_point: 0 })
    }

    fn int8_kernel(self, steps: i32, from: Quantization, to: Quantization) -> Option<i32> {
        let curve = |x| fixed::shift_right(fixed::tanh(x), 24);
        fixed::squash(steps, from.scale, curve).filter(|_| Some(to) == self.int8_output())
    }
}
