//! From a front end's features, which are whole numbers, to a model's input.

use crate::int8::Multiplier;
use crate::kernel::keep_rolled;

/// A stored value as a straight line in a feature.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FeatureLine {
    /// The feature that is stored as the zero point.
    pub origin: i32,
    /// The slope, for integers.
    pub slope: Multiplier,
    /// The same, for f32.
    pub real_slope: f32,
}

/// A type that features can be stored as.
pub trait Stored: Copy {
    /// The nearest value to a point that is `along` from the line's origin.
    fn on_line(line: &FeatureLine, along: i32, zero_point: i32) -> Self;
}

macro_rules! stored_integers {
    ($($type:ty),+) => {$(
        impl Stored for $type {
            #[inline(always)]
            fn on_line(line: &FeatureLine, along: i32, zero_point: i32) -> Self {
                let stored = line.slope.apply_saturating(along).saturating_add(zero_point);
                stored.max(Self::MIN.into()).min(Self::MAX.into()) as Self
            }
        }
    )+};
}

stored_integers!(i8, u8, i16);

impl Stored for f32 {
    #[inline(always)]
    fn on_line(line: &FeatureLine, along: i32, _: i32) -> Self {
        along as f32 * line.real_slope
    }
}

/// Stores features. There is a line for each, or one for all.
#[inline(always)]
pub fn store_features<T: Stored>(
    features: &[i32],
    (lines, zero_point): (&[FeatureLine], i32),
    stored: &mut [T],
) {
    for (index, (&feature, stored)) in features.iter().zip(stored).enumerate() {
        if let Some(line) = lines.get(if lines.len() == 1 { 0 } else { index }) {
            *stored = T::on_line(line, feature.saturating_sub(line.origin), zero_point);
        }
        keep_rolled();
    }
}

/// Gives the real values of features, from the scale and the offset of each.
#[inline]
pub fn real_features(features: &[i32], units: &[[f32; 2]], real: &mut [f32]) {
    for ((&feature, [scale, offset]), real) in features.iter().zip(units).zip(real) {
        *real = feature as f32 * scale + offset;
    }
}
