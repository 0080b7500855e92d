//! The fixed-point inverse square root, to TFLite Micro's bit.

use super::Multiplier;
use super::fixed::{multiply, shift_left, shift_right};

/// `1 / sqrt(x)`, taking 0 as 1. The mantissa may be below a [`Multiplier`]'s usual range.
#[inline(never)]
pub fn inverse_sqrt(x: i32) -> Multiplier {
    const ONE_Q3: i32 = 1 << 28;
    const ROOT_HALF: i32 = 1_518_500_250;
    if x <= 1 {
        return Multiplier { mantissa: i32::MAX, exponent: 0 };
    }
    // Powers of four bring it between 1/4 and 1, in `Q2`.
    let pairs = (x.leading_zeros() as i32 - 1) / 2 - 1;
    let scaled = if pairs < 0 { x >> 2 } else { x.wrapping_shl(2 * pairs as u32) };
    let (half, mut root) = (shift_right(scaled >> 1, 1), ONE_Q3);
    for _ in 0..5 {
        let cube = shift_left(multiply(multiply(root, root), root), 6);
        root = shift_left(multiply(ONE_Q3 / 2 * 3, root) - multiply(half, cube), 3);
    }
    let (mantissa, exponent) = (multiply(root, ROOT_HALF), pairs - 11);
    Multiplier {
        mantissa: mantissa.wrapping_shl(exponent.max(0) as u32),
        exponent: exponent.min(0),
    }
}
