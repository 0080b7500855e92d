//! What [`Binary`](super::Binary) can do to a pair of values, beyond adding and multiplying.

use super::arithmetic::{Product, Rescale, Term};
use crate::int8::Multiplier;
use crate::int8::fixed::{multiply, one_over_one_plus, shift_right};
use crate::kernel::elementwise::Combine;
use crate::kernel::saturate;

/// Makes a [`Combine`] from each formula. Each is a type, so that firmware links only its own.
macro_rules! formulas {
    ($($(#[$doc:meta])* $name:ident = |$a:ident, $b:ident: $type:ty| $formula:expr;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name {}

        impl Combine for $name {
            type Value = $type;

            #[inline(always)]
            fn apply(&self, $a: $type, $b: $type) -> $type {
                $formula
            }
        }
    )+};
}

formulas! {
    /// The larger of two int8 values of one scale.
    Maximum = |a, b: i8| if a > b { a } else { b };
    /// The smaller of two int8 values of one scale.
    Minimum = |a, b: i8| if a < b { a } else { b };
    /// The sum of two indices.
    IndexSum = |a, b: i32| a.wrapping_add(b);
    /// The larger of two f32 values.
    RealMaximum = |a, b: f32| if a > b { a } else { b };
    /// The smaller of two f32 values.
    RealMinimum = |a, b: f32| if a < b { a } else { b };
    /// `a / b`.
    RealQuotient = |a, b: f32| a / b;
    /// `(a - b)^2`.
    RealSquaredDifference = |a, b: f32| (a - b) * (a - b);
    /// `a`, times `b` if it is negative.
    RealPrelu = |a, b: f32| if a < 0.0 { a * b } else { a };
    /// `a` to the power `b`.
    RealPower = |a, b: f32| libm::powf(a, b);
}

/// A function with its operands the other way round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Swapped<F> {
    /// The function.
    pub function: F,
}

impl<F: Combine> Combine for Swapped<F> {
    type Value = F::Value;

    #[inline(always)]
    fn apply(&self, a: F::Value, b: F::Value) -> F::Value {
        self.function.apply(b, a)
    }
}

/// An int8 value, times a slope if it is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prelu {
    zero_point: i32,
    positive: Product,
    negative: Product,
}

impl Prelu {
    /// `positive` scales a value, and `negative` its product with a slope.
    pub const fn new(zero_points: [i32; 2], positive: Rescale, negative: Rescale) -> Self {
        Self {
            zero_point: zero_points[0],
            positive: Product::new([zero_points[0], 0], positive),
            negative: Product::new(zero_points, negative),
        }
    }
}

impl Combine for Prelu {
    type Value = i8;

    #[inline(always)]
    fn apply(&self, value: i8, slope: i8) -> i8 {
        if i32::from(value) < self.zero_point {
            self.negative.apply(value, slope)
        } else {
            self.positive.apply(value, 1)
        }
    }
}

/// The square of the difference of two int8 values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SquaredDifference {
    /// The operands, of which the second is negated.
    pub terms: [Term; 2],
    /// From the square to the output.
    pub output: Rescale,
}

impl SquaredDifference {
    /// The bits that each operand gains before it is scaled.
    pub const HEADROOM: u32 = 7;
}

impl Combine for SquaredDifference {
    type Value = i8;

    #[inline(always)]
    fn apply(&self, a: i8, b: i8) -> i8 {
        let gap = self.terms[0].scale(a, Self::HEADROOM) + self.terms[1].scale(b, Self::HEADROOM);
        self.output.apply_to_any(gap * gap)
    }
}

/// One int8 value over another. Dividing by zero saturates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quotient {
    /// Those of the operands.
    pub zero_points: [i32; 2],
    /// From the quotient of their steps to steps of the output.
    pub output: Multiplier,
    /// The output's.
    pub zero_point: i32,
}

/// `1 / (1 + i / 128)` in `Q0`. A divisor has only eight bits, so these are all that it can need.
static RECIPROCALS: [i32; 128] = {
    let (mut table, mut index) = ([0; 128], 0);
    while index < table.len() {
        table[index] = one_over_one_plus((index as i32) << 24);
        index += 1;
    }
    table
};

impl Combine for Quotient {
    type Value = i8;

    #[inline(always)]
    fn apply(&self, a: i8, b: i8) -> i8 {
        let (a, b) = (i32::from(a) - self.zero_points[0], i32::from(b) - self.zero_points[1]);
        let (a, b) = if b < 0 { (-a, -b) } else { (a, b) };
        let (headroom, zeros) = ((a ^ (a >> 31)).leading_zeros() - 1, b.leading_zeros());
        let reciprocal = RECIPROCALS[(b.wrapping_shl(zeros) >> 24 & 127) as usize];
        let quotient =
            multiply(multiply(a.wrapping_shl(headroom), reciprocal), self.output.mantissa);
        let steps = match headroom as i32 + 31 - zeros as i32 - self.output.exponent {
            _ if b == 0 => a.signum() << 8,
            ..0 => a.signum() << 8,
            bits @ 0..32 => shift_right(quotient, bits as u32),
            _ => 0,
        };
        saturate(steps.saturating_add(self.zero_point))
    }
}
