//! The types that tensors hold, and the real values that they stand for.

use bytemuck::{Pod, Zeroable};

use super::scale::Scale;
use crate::math;

/// A type that a tensor holds: an integer or `f32`.
///
/// A scale is positive and normal, and a zero point is a value of the type.
pub trait Value: Pod {
    /// The nearest stored value to `real`, and whether it saturated. Ties go away from zero.
    fn from_real(real: f32, scale: f32, zero_point: i32) -> (Self, bool);

    /// The real value that this stands for.
    fn to_real(self, scale: f32, zero_point: i32) -> f32;
}

macro_rules! quantized {
    ($($type:ty),+) => {$(
        impl Value for $type {
            #[inline(always)]
            fn from_real(real: f32, scale: f32, zero_point: i32) -> (Self, bool) {
                let wanted = Scale::new(scale).steps(real).saturating_add(zero_point);
                let stored = wanted.max(Self::MIN as i32).min(Self::MAX as i32);
                // Without an FPU, `is_nan` would be a call.
                let is_nan = real.to_bits() << 1 > f32::INFINITY.to_bits() << 1;
                (stored as Self, stored != wanted || is_nan)
            }

            #[inline(always)]
            fn to_real(self, scale: f32, zero_point: i32) -> f32 {
                Scale::new(scale).real((self as i32).wrapping_sub(zero_point))
            }
        }
    )+};
}

quantized!(i8, u8);

/// Types with too many steps for [`Scale`]'s shortcuts.
macro_rules! wide {
    ($($type:ty),+) => {$(
        impl Value for $type {
            #[inline(always)]
            fn from_real(real: f32, scale: f32, zero_point: i32) -> (Self, bool) {
                let wanted = math::round(real / scale) + zero_point as f32;
                (wanted as Self, !(Self::MIN as f32..=Self::MAX as f32).contains(&wanted))
            }

            #[inline(always)]
            fn to_real(self, scale: f32, zero_point: i32) -> f32 {
                scale * (self as i32).wrapping_sub(zero_point) as f32
            }
        }
    )+};
}

wide!(i16, i32);

/// An `i64`, such as an index, at the alignment that an arena has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, packed(4))]
pub struct I64(pub i64);

impl Value for I64 {
    #[inline(always)]
    fn from_real(real: f32, _: f32, _: i32) -> (Self, bool) {
        (Self(math::round(real) as i64), !real.is_finite())
    }

    #[inline(always)]
    fn to_real(self, _: f32, _: i32) -> f32 {
        self.0 as f32
    }
}

impl Value for f32 {
    #[inline(always)]
    fn from_real(real: f32, _: f32, _: i32) -> (Self, bool) {
        (real, !real.is_finite())
    }

    #[inline(always)]
    fn to_real(self, _: f32, _: i32) -> f32 {
        self
    }
}
