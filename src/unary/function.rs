//! What every function of one value must say of itself.

use crate::int8::Quantization;
use crate::op::Value;

/// Limits on real values.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Clamp {
    /// The lowest value, if there is one.
    pub min: Option<f32>,
    /// The highest value, if there is one.
    pub max: Option<f32>,
}

impl Clamp {
    /// No limits.
    pub const NONE: Self = Self { min: None, max: None };
    /// Nothing below zero.
    pub const RELU: Self = Self { min: Some(0.0), max: None };
    /// From zero to six.
    pub const RELU6: Self = Self::new(0.0, 6.0);

    /// Both limits.
    pub const fn new(min: f32, max: f32) -> Self {
        Self { min: Some(min), max: Some(max) }
    }

    /// The limits, with the largest finite values in place of missing ones.
    #[inline(always)]
    pub fn ends(self) -> (f32, f32) {
        (self.min.unwrap_or(f32::MIN), self.max.unwrap_or(f32::MAX))
    }

    /// Whether the limits are finite and in order.
    pub fn is_valid(self) -> bool {
        let (min, max) = self.ends();
        min.is_finite() && max.is_finite() && min <= max
    }

    /// The nearest value within the limits.
    pub fn limit(self, value: f64) -> f64 {
        let value = self.min.map_or(value, |min| value.max(min.into()));
        self.max.map_or(value, |max| value.min(max.into()))
    }

    /// The lowest and highest int8 values that it allows.
    pub fn int8_ends(self, Quantization { scale, zero_point }: Quantization) -> (i8, i8) {
        let stored = |real| i8::from_real(real, scale, zero_point).0;
        (self.min.map_or(i8::MIN, stored), self.max.map_or(i8::MAX, stored))
    }
}

/// A function of one value. Nothing that describes it has a default, because a wrong guess would
/// give wrong answers.
pub trait Function: Copy {
    /// A short name for listings and messages.
    fn name(self) -> &'static str;

    /// Whether its parameters make sense.
    fn is_valid(self) -> bool;

    /// Replaces each value by its result. Only this runs in firmware.
    fn apply(self, values: &mut [f32]);

    /// Whether a larger input never gives a smaller result, so that a max-pool may go first.
    fn never_falls(self) -> bool;

    /// The inputs beyond which an int8 result no longer changes, and so need no steps spent on them.
    fn varies_within(self) -> Clamp;

    /// The quantization that TFLite gives its int8 output, if that is always the same.
    fn int8_output(self) -> Option<Quantization>;

    /// What TFLite Micro's integer kernel gives for an input that is `steps` above its zero point,
    /// before saturation. `None` if it has no kernel for these scales.
    fn int8_kernel(self, steps: i32, from: Quantization, to: Quantization) -> Option<i32>;

    /// The result for one value.
    fn of(self, value: f32) -> f32 {
        let mut values = [value];
        self.apply(&mut values);
        values[0]
    }

    /// The int8 result: TFLite Micro's, or failing that the real one, rounded.
    fn of_int8(self, value: i8, from: Quantization, to: Quantization) -> i8 {
        match self.int8_kernel(i32::from(value) - from.zero_point, from, to) {
            Some(result) => result.clamp(-128, 127) as i8,
            None => {
                let real = self.of(value.to_real(from.scale, from.zero_point));
                i8::from_real(real, to.scale, to.zero_point).0
            }
        }
    }
}
