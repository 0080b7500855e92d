//! Loops on int16 values, for 16x8 layers and for the inside of recurrent cells.

pub mod curve;
pub mod depthwise;
pub mod finish;
pub mod matrix;

/// The nearest `i16`.
#[inline(always)]
pub fn saturate(value: i32) -> i32 {
    limit(value, i16::MIN as i32, i16::MAX as i32)
}

/// `clamp`, without its panic.
#[inline(always)]
pub fn limit(value: i32, min: i32, max: i32) -> i32 {
    let value = if value < min { min } else { value };
    if value > max { max } else { value }
}
