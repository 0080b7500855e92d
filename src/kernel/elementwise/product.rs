//! The scaled product of two int8 values, for the scales that converters write.

use crate::kernel::{add_high_product, opaque, saturate};

/// A product whose result has a fixed number of fractional bits, so that the shift is part of the
/// saturating instruction, and every constant stays in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShortProduct {
    /// Lines the product up. Half of it is one step of the first rounding.
    pub gain: i32,
    /// The first zero point, negated and times the gain.
    pub offset: i32,
    pub second_zero_point: i32,
    pub mantissa: i32,
    /// Half a step for each rounding, and the output's zero point.
    pub intercept: i32,
}

impl ShortProduct {
    pub const FRACTION: u32 = 14;

    /// Scales by `mantissa / 2^(31 + right)`, if both roundings then fall within the fraction.
    pub const fn new(inputs: [i32; 2], mantissa: i32, right: u32, output: i32) -> Option<Self> {
        if right == 0 || right >= Self::FRACTION {
            return None;
        }
        let gain = 2 << (Self::FRACTION - right);
        let intercept = gain / 4 + ((2 * output + 1) << (Self::FRACTION - 1));
        let (offset, second_zero_point) = (-inputs[0] * gain, inputs[1]);
        Some(Self { gain, offset, second_zero_point, mantissa, intercept })
    }

    #[inline(always)]
    pub fn of(&self, a: i8, b: i8) -> i8 {
        let product = (a as i32 * self.gain + self.offset) * (b as i32 - self.second_zero_point);
        // Ties of the second rounding go away from zero.
        let intercept = self.intercept - ((self.gain & (product >> 31)) >> 1);
        saturate(add_high_product(intercept, product, self.mantissa) >> Self::FRACTION)
    }

    /// # Safety
    /// The values from `to` to `end` must be writable, and as many readable at `a`, and `STEP`
    /// apart at `b`.
    #[inline(never)]
    pub(super) unsafe fn fill<const STEP: usize>(
        &self,
        mut a: *const i8,
        mut b: *const i8,
        mut to: *mut i8,
        end: *mut i8,
    ) {
        #[cfg(thumb2)]
        // SAFETY: the caller's promise.
        unsafe {
            (a, b, to) = crate::kernel::thumb::thumb2::products::<STEP>(self, (a, b, to), end);
        }
        while to != end {
            // SAFETY: the pointers advance together, and `to` stops at `end`.
            unsafe {
                *to = self.of(*a, *b);
                (a, b, to) = (opaque(a.add(1)), b.add(STEP), to.add(1));
            }
        }
    }
}
