//! The logistic function and tanh, from one table of straight segments.

use super::limit;

/// The logistic function from -256/24 to 256/24, in steps of 1/24. Each word holds a value in units
/// of 2^-16 and, in its low half, the rise to the next.
pub type Segments = [u32; 512];

/// The table's steps in one unit of the argument.
pub const STEPS_PER_UNIT: i32 = 24;

/// The argument of [`sigmoid`] and [`tanh`] that stands for one.
pub const ONE: i32 = STEPS_PER_UNIT << 9;

/// The largest magnitude that [`sigmoid`] takes.
pub const SIGMOID_LIMIT: i32 = (255 << 9) - 1;

/// The logistic function in units of 2^-15, for an argument within [`SIGMOID_LIMIT`].
#[inline(always)]
pub fn sigmoid(table: &Segments, x: i32) -> i32 {
    (interpolate::<9>(table, x) + (1 << 9)) >> 10
}

/// The hyperbolic tangent in units of 2^-15, which is `2 * sigmoid(2 * x) - 1`.
#[inline(always)]
pub fn tanh(table: &Segments, x: i32) -> i32 {
    ((interpolate::<8>(table, limit(x, -1 << 16, (1 << 16) - 1)) + (1 << 7)) >> 8) - (1 << 15)
}

/// The table at `x / 2^BITS`, with `BITS` more bits. It is one less for a negative `x`, so that
/// ties round away from the middle.
#[inline(always)]
fn interpolate<const BITS: u32>(table: &Segments, x: i32) -> i32 {
    let segment = table[((x >> BITS) + 256) as usize % 512];
    let rise = segment as i16 as i32 * (x & ((1 << BITS) - 1));
    rise + (x >> 31) + ((segment >> 16) << BITS) as i32
}
