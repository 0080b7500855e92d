//! A linear estimate of an int8 sum, which is exact unless it lies near a rounding threshold.

use crate::kernel::{opaque, saturate};

/// `intercept + a * slopes[0] + b * slopes[1]`, with [`FRACTION`](Self::FRACTION) fractional bits.
///
/// The intercept holds a half for rounding, and [`MARGIN`](Self::MARGIN). So the estimate is in
/// doubt just when its fraction is under twice the margin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Estimate {
    pub slopes: [i32; 2],
    pub intercept: i32,
}

impl Estimate {
    pub const FRACTION: u32 = 17;
    /// The largest error that it allows for, in its last place.
    pub const MARGIN: i32 = 256;
    /// The bits that are all clear in an estimate that is in doubt.
    pub const SURE: i32 = (1 << Self::FRACTION) - 2 * Self::MARGIN;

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
        #[cfg(thumb2)]
        // SAFETY: the caller's promise.
        unsafe {
            (a, b, to) =
                crate::kernel::thumb::thumb2::estimates::<STEP>(&estimate, (a, b, to), end);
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
