//! A linear estimate of an int8 sum, which is exact unless it lies near a rounding threshold.

use super::{opaque, saturate};

/// `intercept + a * slopes[0] + b * slopes[1]`, with [`FRACTION`](Self::FRACTION) fractional bits.
///
/// The intercept holds a half for rounding, and [`MARGIN`](Self::MARGIN). So the estimate is in
/// doubt just when its fraction is under twice the margin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Estimate {
    pub slopes: [i32; 2],
    pub intercept: i32,
}

impl Estimate {
    pub const FRACTION: u32 = 17;
    /// The largest error that it allows for, in its last place.
    pub const MARGIN: i32 = 256;
    /// The bits that are all clear in an estimate that is in doubt.
    const SURE: i32 = (1 << Self::FRACTION) - 2 * Self::MARGIN;

    #[inline(always)]
    pub fn of(&self, a: i8, b: i8) -> Option<i8> {
        let estimate = self.intercept + a as i32 * self.slopes[0] + b as i32 * self.slopes[1];
        if estimate & Self::SURE == 0 { None } else { Some(saturate(estimate >> Self::FRACTION)) }
    }

    /// Writes outputs until `end` or a pair in doubt, and returns where it stopped.
    ///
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
    ) -> *mut i8 {
        let estimate = *self;
        #[cfg(armv7m)]
        // SAFETY: it takes only whole groups of four from the caller's values.
        unsafe {
            // Four at a time, with the loads side by side so that they pipeline.
            core::arch::asm!(
                "b 3f",
                "2:",
                "ldrsb {v0}, [{a}]",
                "ldrsb {v1}, [{a}, #1]",
                "ldrsb {v2}, [{b}]",
                "ldrsb {v3}, [{b}, #{step}]",
                "ldrsb {t}, [{a}, #2]",
                "mla {v0}, {v0}, {slope_a}, {intercept}",
                "mla {v1}, {v1}, {slope_a}, {intercept}",
                "mla {v0}, {v2}, {slope_b}, {v0}",
                "mla {v1}, {v3}, {slope_b}, {v1}",
                "mla {v2}, {t}, {slope_a}, {intercept}",
                "ldrsb {t}, [{b}, #2 * {step}]",
                "ldrsb {v3}, [{a}, #3]",
                "mla {v2}, {t}, {slope_b}, {v2}",
                "ldrsb {t}, [{b}, #3 * {step}]",
                "mla {v3}, {v3}, {slope_a}, {intercept}",
                "mla {v3}, {t}, {slope_b}, {v3}",
                "tst {v0}, #{sure}",
                "ittt ne",
                "tstne {v1}, #{sure}",
                "tstne {v2}, #{sure}",
                "tstne {v3}, #{sure}",
                "beq 4f",
                ".irp v, {v0}, {v1}, {v2}, {v3}",
                "ssat \\v, #8, \\v, asr #{fraction}",
                "strb \\v, [{to}], #1",
                ".endr",
                "add {a}, #4",
                "add {b}, #4 * {step}",
                "3:",
                "cmp {to}, {groups_end}",
                "bne 2b",
                "4:",
                a = inout(reg) a,
                b = inout(reg) b,
                to = inout(reg) to,
                groups_end = in(reg) to.add(end.offset_from_unsigned(to) & !3),
                slope_a = in(reg) estimate.slopes[0],
                slope_b = in(reg) estimate.slopes[1],
                intercept = in(reg) estimate.intercept,
                v0 = out(reg) _,
                v1 = out(reg) _,
                v2 = out(reg) _,
                v3 = out(reg) _,
                t = out(reg) _,
                step = const STEP,
                sure = const Self::SURE,
                fraction = const Self::FRACTION,
                options(nostack),
            );
        }
        while to != end {
            // SAFETY: the pointers advance together, and `to` stops at `end`.
            unsafe {
                let Some(value) = estimate.of(*a, *b) else { break };
                *to = value;
                (a, b, to) = (opaque(a.add(1)), opaque(b.add(STEP)), opaque(to.add(1)).cast_mut());
            }
        }
        to
    }
}
