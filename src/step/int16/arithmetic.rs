//! What [`Binary`](crate::step::Binary) does to each pair of int16 values.

use crate::int8::Multiplier;
use crate::kernel::elementwise::{Combine, Run};
use crate::kernel::int16::limit;

/// The sum or difference of two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int16Sum {
    /// For each operand, 1 to add it or -1 to subtract it.
    pub signs: [i32; 2],
    /// From each operand, with [`Self::HEADROOM`] more bits, to the common scale; at most 1/2.
    pub terms: [Multiplier; 2],
    /// From the common scale to the output's; below 1.
    pub output: Multiplier,
    /// The lowest and the highest output.
    pub ends: [i32; 2],
}

impl Int16Sum {
    /// The bits that each operand gains before it is scaled.
    pub const HEADROOM: u32 = 15;
}

impl Combine for Int16Sum {
    type Value = i16;

    #[inline(always)]
    fn apply(&self, a: i16, b: i16) -> i16 {
        let a =
            self.terms[0].apply_small(i32::from(a) << Self::HEADROOM).wrapping_mul(self.signs[0]);
        let b =
            self.terms[1].apply_small(i32::from(b) << Self::HEADROOM).wrapping_mul(self.signs[1]);
        limit(self.output.apply_saturating(a.wrapping_add(b)), self.ends[0], self.ends[1]) as i16
    }

    #[inline(always)]
    fn fill<const STEP: usize>(&self, run: Run<i16, STEP>) {
        run.each_inline(self);
    }
}

/// The product of two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int16Product {
    /// From the product to the output.
    pub output: Multiplier,
    /// The lowest and the highest output.
    pub ends: [i32; 2],
}

impl Combine for Int16Product {
    type Value = i16;

    #[inline(always)]
    fn apply(&self, a: i16, b: i16) -> i16 {
        let scaled = self.output.apply_saturating(i32::from(a) * i32::from(b));
        limit(scaled, self.ends[0], self.ends[1]) as i16
    }

    #[inline(always)]
    fn fill<const STEP: usize>(&self, run: Run<i16, STEP>) {
        run.each_inline(self);
    }
}
