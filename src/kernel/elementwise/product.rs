//! The scaled product of two int8 values, for the scales that converters write.

use core::cell::Cell;

use crate::kernel::memory::Source;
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

    /// Fills `output` with whole pixels of `input` from value `first` on, each value times the
    /// factor of its channel. In line, the size of a pixel becomes part of the instructions.
    #[inline(always)]
    pub fn scale_channels(
        &self,
        (input, first): (Source<i8>, usize),
        (factors, channels): (Source<i8>, usize),
        output: &[Cell<i8>],
    ) -> Option<()> {
        let (input, pixels) =
            (input.span(first, output.len())?, output.len().checked_div(channels)?);
        let mut channel = 0;
        while channel < channels {
            let factor = factors.get(channel)? as i32 - self.second_zero_point;
            let line = (self.gain * factor, self.offset * factor);
            let mut from = input.wrapping_add(channel);
            let mut to = output.as_ptr().cast::<i8>().wrapping_add(channel);
            let [blocks_end, end] =
                [pixels & !7, pixels].map(|count| to.wrapping_add(count * channels));
            // SAFETY: both pointers stay on this channel of `pixels` pixels, and cells may be written.
            unsafe {
                while to != blocks_end {
                    unroll!(half < 2 => {
                        let (mut values, at) = ([0; 4], |index| (4 * half + index) * channels);
                        // Volatile loads stay side by side, where they pipeline.
                        unroll!(index < 4 => { values[index] = from.add(at(index)).read_volatile() });
                        unroll!(index < 4 => {
                            to.add(at(index)).cast_mut().write_volatile(self.along(line, values[index]));
                        });
                    });
                    from = opaque(from.wrapping_add(8 * channels));
                    to = opaque(to.wrapping_add(8 * channels));
                }
                while pixels & 7 != 0 && to != end {
                    *to.cast_mut() = self.along(line, *from);
                    (from, to) = (from.wrapping_add(channels), opaque(to.wrapping_add(channels)));
                }
            }
            channel = opaque(core::ptr::without_provenance::<u8>(channel + 1)).addr();
        }
        Some(())
    }

    /// [`of`](Self::of), where the second value is part of a line's slope and intercept.
    #[inline(always)]
    fn along(&self, (slope, intercept): (i32, i32), value: i8) -> i8 {
        let product = value as i32 * slope + intercept;
        let is_positive = self.offset == 128 * self.gain && self.second_zero_point == -128;
        let ties = if is_positive { 0 } else { (self.gain >> 1) & (product >> 31) };
        let scaled = add_high_product(self.intercept, product, self.mantissa) - ties;
        (scaled >> Self::FRACTION).clamp(-128, 127) as i8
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
