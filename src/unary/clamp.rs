//! ReLU, ReLU6 and other clips.

use super::function::{Clamp, Function};
use crate::int8::{Multiplier, Quantization};
use crate::kernel::float;

#[derive(Clone, Copy)]
pub struct Clip(pub Clamp);

impl Function for Clip {
    fn name(self) -> &'static str {
        match self.0 {
            Clamp::RELU => "relu",
            Clamp::RELU6 => "relu6",
            _ => "clip",
        }
    }

    fn is_valid(self) -> bool {
        self.0.is_valid()
    }

    #[inline(always)]
    fn apply(self, values: &mut [f32]) {
        match self.0 {
            Clamp { min: Some(0.0), max: None } => float::relu(values),
            limits => float::clamp(values, limits.ends().0, limits.ends().1),
        }
    }

    fn never_falls(self) -> bool {
        true
    }

    fn varies_within(self) -> Clamp {
        self.0
    }

    fn int8_output(self) -> Option<Quantization> {
        None
    }

    fn int8_kernel(self, steps: i32, from: Quantization, to: Quantization) -> Option<i32> {
        let (min, max) = self.0.int8_ends(to);
        let rescaled = Multiplier::saturating((from.scale / to.scale).into()).apply(steps);
        Some((rescaled + to.zero_point).clamp(min.into(), max.into()))
    }
}
