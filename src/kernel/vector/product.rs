//! The scaled product of two int8 values, for the scales that converters write.

use super::{add_high_product, opaque, saturate};

/// A product whose result has a fixed number of fractional bits, so that the shift is part of the
/// saturating instruction, and every constant stays in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct ShortProduct {
    /// Lines the product up. Half of it is one step of the first rounding.
    gain: i32,
    /// The first zero point, negated and times the gain.
    offset: i32,
    second_zero_point: i32,
    mantissa: i32,
    /// Half a step for each rounding, and the output's zero point.
    intercept: i32,
}

impl ShortProduct {
    const FRACTION: u32 = 14;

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
        #[cfg(armv7m)]
        // SAFETY: it takes only whole groups of four from the caller's values.
        unsafe {
            // `of`, four times. Loads stand before loads and stores, where they pipeline.
            core::arch::asm!(
                "b 3f",
                "2:",
                "ldrsb {x}, [{a}]",
                "ldrsb {y}, [{b}]",
                ".irp next, 1, 2, 3, 4",
                "mla {result}, {x}, {gain}, {offset}",
                "sub {y}, {zero_point}",
                "mul {result}, {result}, {y}",
                "and {y}, {gain}, {result}, asr #31",
                "sub {y}, {intercept}, {y}, lsr #1",
                ".if {dsp}",
                "smmla {result}, {result}, {mantissa}, {y}",
                ".else",
                "smull {x}, {result}, {result}, {mantissa}",
                "add {result}, {y}",
                ".endif",
                "ssat {result}, #8, {result}, asr #{fraction}",
                ".if \\next < 4",
                "ldrsb {x}, [{a}, #\\next]",
                "ldrsb {y}, [{b}, #\\next * {step}]",
                "strb {result}, [{to}, #\\next - 1]",
                ".endif",
                ".endr",
                "strb {result}, [{to}, #3]",
                "add {a}, #4",
                "add {b}, #4 * {step}",
                "add {to}, #4",
                "3:",
                "cmp {to}, {groups_end}",
                "bne 2b",
                a = inout(reg) a,
                b = inout(reg) b,
                to = inout(reg) to,
                groups_end = in(reg) to.add(end.offset_from_unsigned(to) & !3),
                gain = in(reg) self.gain,
                offset = in(reg) self.offset,
                zero_point = in(reg) self.second_zero_point,
                mantissa = in(reg) self.mantissa,
                intercept = in(reg) self.intercept,
                x = out(reg) _,
                result = out(reg) _,
                y = out(reg) _,
                step = const STEP,
                dsp = const cfg!(dsp) as u8,
                fraction = const Self::FRACTION,
                options(nostack),
            );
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
