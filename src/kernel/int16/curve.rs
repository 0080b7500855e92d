//! The logistic function and tanh, from one table of straight segments.

use super::limit;

/// The logistic function from -256/24 to 256/24, in steps of 1/24. Each segment is the intercept
/// and the slope of a line, in units of 2^-25. The intercepts include the rounding to 2^-15.
pub type Segments = [[i32; 2]; 512];

/// The table's steps in one unit of the argument.
pub const STEPS_PER_UNIT: i32 = 24;

/// The bits of an argument that lie within one step.
pub const FRACTION: u32 = 9;

/// The argument of [`sigmoid`] and [`tanh`] that stands for one.
pub const ONE: i32 = STEPS_PER_UNIT << FRACTION;

/// The largest magnitude that [`sigmoid`] takes.
pub const SIGMOID_LIMIT: i32 = (255 << FRACTION) - 1;

/// The table that some words start with.
#[inline(always)]
pub fn segments(words: &[i32]) -> Option<&Segments> {
    words.as_chunks().0.first_chunk()
}

/// The logistic function in units of 2^-15, for an argument within [`SIGMOID_LIMIT`].
#[inline(always)]
pub fn sigmoid(table: &Segments, x: i32) -> i32 {
    line(table, x >> FRACTION, x) >> 10
}

/// The hyperbolic tangent in units of 2^-15, which is `2 * sigmoid(2 * x) - 1`.
#[inline(always)]
pub fn tanh(table: &Segments, x: i32) -> i32 {
    let x = limit(x, -1 << 16, (1 << 16) - 1);
    // With one more bit kept, half of the rounding is too much.
    line(table, x >> (FRACTION - 1), 2 * x).wrapping_sub((1 << 24) + (1 << 8)) >> 9
}

#[inline(always)]
fn line(table: &Segments, step: i32, x: i32) -> i32 {
    // Callers stay within the table, and the optimiser can see that.
    match table.get((step + 256) as usize) {
        Some(&[intercept, slope]) => intercept.wrapping_add(slope.wrapping_mul(x)),
        None => 0,
    }
}
