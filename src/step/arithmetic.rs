//! What [`Binary`](super::Binary) does to each pair of values.

use crate::int8::Multiplier;
use crate::int8::fixed::{multiply, shift_right};
use crate::kernel::elementwise::{Combine, Estimate, Run, ShortProduct};
#[cfg(helium)]
use crate::kernel::helium::elementwise::Lanewise;
use crate::kernel::{BASELINE, HOST, add_high_product, saturate};

/// A [`Multiplier`] and an output's zero point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rescale {
    mantissa: i32,
    left: u32,
    right: u32,
    zero_point: i32,
}

impl Rescale {
    /// A factor of 2^9 saturates every value but zero, so larger ones are cut down to it.
    const MAX_EXPONENT: i32 = 10;

    /// Multiplies by `mantissa * 2^(exponent - 31)`, as in [`Multiplier`], then adds `zero_point`.
    pub const fn new(mantissa: i32, exponent: i32, zero_point: i32) -> Self {
        let exponent = if exponent > Self::MAX_EXPONENT { Self::MAX_EXPONENT } else { exponent };
        let (left, right) = if exponent > 0 { (exponent as u32, 0) } else { (0, -exponent as u32) };
        Self { mantissa, left, right, zero_point }
    }

    /// The largest magnitude that is scaled exactly.
    pub const fn limit(&self) -> i32 {
        (i32::MAX >> 1) >> self.left
    }

    /// [`apply`](Self::apply) for a value that may be past the limit, and then saturates.
    #[inline(always)]
    pub(super) fn apply_to_any(&self, value: i32) -> i8 {
        self.apply(if self.left == 0 { value } else { value.min(self.limit()).max(-self.limit()) })
    }

    #[inline(always)]
    pub(super) fn apply(&self, value: i32) -> i8 {
        let high = multiply(value.wrapping_shl(self.left), self.mantissa);
        saturate(shift_right(high, self.right).wrapping_add(self.zero_point))
    }
}

/// The product of two int8 values.
///
/// It has only 17 bits, so scaling it leaves 14 more, in which both roundings are one addition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    zero_points: [i32; 2],
    mantissa: i32,
    /// Half a step for each rounding.
    halves: i32,
    /// What a negative product needs less, for its ties to go away from zero.
    ties: i32,
    shift: u8,
    zero_point: i32,
    /// A faster way, where the core has long products.
    short: Option<ShortProduct>,
    #[cfg(helium)]
    lanewise: Option<Lanewise>,
}

impl Product {
    const SPARE_BITS: u32 = 14;

    /// Takes away `zero_points`, multiplies, and scales the product by `output`.
    pub const fn new(zero_points: [i32; 2], output: Rescale) -> Self {
        let Rescale { mantissa, left, right, zero_point } = output;
        // A longer shift leaves nothing of any product.
        let (mantissa, right) = if right > 16 { (0, 0) } else { (mantissa, right) };
        let unit = 1 << (Self::SPARE_BITS - left);
        let (halves, ties) =
            (unit / 2 + ((1 << right) / 2) * unit, if right > 0 { unit } else { 0 });
        let shift = (Self::SPARE_BITS - left + right) as u8;
        let short = ShortProduct::new(zero_points, mantissa, right, zero_point);
        Self {
            zero_points,
            mantissa,
            halves,
            ties,
            shift,
            zero_point,
            short,
            #[cfg(helium)]
            lanewise: Lanewise::product(
                zero_points,
                Multiplier { mantissa, exponent: -(right as i32) },
                zero_point,
            ),
        }
    }

    /// Whether its scale allows the faster way, as those that converters write do.
    pub const fn is_short(&self) -> bool {
        self.short.is_some()
    }

    #[inline(always)]
    pub(super) const fn short(&self) -> Option<ShortProduct> {
        self.short
    }

    /// `product * mantissa / 2^17`, rounded down, from 32-bit products alone.
    #[inline(always)]
    fn scale_by_limbs(&self, product: i32) -> i32 {
        let (high, middle, low) =
            (self.mantissa >> 17, self.mantissa >> 9 & 255, self.mantissa & 511);
        product * high + ((product * middle + ((product * low) >> 9)) >> 8)
    }
}

impl Combine for Product {
    type Value = i8;

    #[inline(always)]
    fn apply(&self, a: i8, b: i8) -> i8 {
        let product = (a as i32 - self.zero_points[0]) * (b as i32 - self.zero_points[1]);
        let halves = self.halves - ((product >> 31) & self.ties);
        let scaled = if BASELINE {
            halves + self.scale_by_limbs(product)
        } else {
            add_high_product(halves, product << (Self::SPARE_BITS + 1), self.mantissa)
        };
        saturate(scaled.wrapping_shr(self.shift as u32) + self.zero_point)
    }

    #[inline(always)]
    fn fill<const STEP: usize>(&self, run: Run<i8, STEP>) {
        #[cfg(helium)]
        let run = run.by_vectors::<false>(&self.lanewise);
        #[cfg(helium)]
        if run.is_done() {
            return;
        }
        match &self.short {
            Some(short) if !BASELINE && !HOST => run.multiply(short),
            _ => run.each(self),
        }
    }
}

/// One operand of a [`Sum`], or of anything else that brings two to a common scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    /// 1 to add it, or -1 to subtract it.
    pub sign: i32,
    /// The operand's zero point.
    pub zero_point: i32,
    /// From the operand, with some more bits, to the common scale; for a sum, at most 1/2.
    pub multiplier: Multiplier,
}

/// The sum or difference of two int8 values.
///
/// The exact result is rounded three times. A linear estimate gives the same output unless it
/// lies very near a rounding threshold, so only one pair in 256 needs the exact arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sum {
    estimate: Estimate,
    terms: [Term; 2],
    output: Rescale,
    #[cfg(helium)]
    lanewise: Option<Lanewise>,
}

impl Sum {
    /// The bits that each operand gains before it is scaled.
    pub const HEADROOM: u32 = 20;
    /// The steepest slope for which the estimate neither overflows nor passes its margin. Its
    /// error is 128 from rounding the slopes, and under 64 from the exact result's own rounding.
    const MAX_SLOPE: f64 = 24.0;

    /// Adds `terms`, then scales by `output` and adds `zero_point`. Call it in a constant: it
    /// uses floats.
    pub const fn new(terms: [Term; 2], output: Multiplier, zero_point: i32) -> Self {
        const fn real(multiplier: Multiplier) -> f64 {
            multiplier.mantissa as f64 / (1u64 << (31 - multiplier.exponent)) as f64
        }
        const fn fix(real: f64) -> i32 {
            (real * (1 << Estimate::FRACTION) as f64 + 0.5f64.copysign(real)) as i32
        }
        let gain = real(output) * (1 << Self::HEADROOM) as f64;
        let [a, b] = terms;
        let slope_a = a.sign as f64 * real(a.multiplier) * gain;
        let slope_b = b.sign as f64 * real(b.multiplier) * gain;
        let at_zero =
            zero_point as f64 - slope_a * a.zero_point as f64 - slope_b * b.zero_point as f64;
        // An estimate of zero is always in doubt.
        let estimate = if gain <= 2.0 * Self::MAX_SLOPE {
            let intercept = fix(at_zero + 0.5) + Estimate::MARGIN;
            Estimate { slopes: [fix(slope_a), fix(slope_b)], intercept }
        } else {
            Estimate { slopes: [0, 0], intercept: 0 }
        };
        Self {
            estimate,
            terms,
            output: Rescale::new(output.mantissa, output.exponent, zero_point),
            #[cfg(helium)]
            lanewise: Lanewise::sum(terms, output, zero_point),
        }
    }
}

impl Combine for Sum {
    type Value = i8;

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn apply(&self, a: i8, b: i8) -> i8 {
        let (a, b) =
            (self.terms[0].scale(a, Self::HEADROOM), self.terms[1].scale(b, Self::HEADROOM));
        self.output.apply(a.wrapping_add(b))
    }

    #[inline(always)]
    fn fill<const STEP: usize>(&self, run: Run<i8, STEP>) {
        #[cfg(helium)]
        let run = run.by_vectors::<true>(&self.lanewise);
        // On vectors, the exact arithmetic costs less than the doubts.
        if HOST { run.each(self) } else { run.estimate(&self.estimate, self) }
    }
}

impl Term {
    #[inline(always)]
    pub(super) fn scale(&self, value: i8, headroom: u32) -> i32 {
        let Multiplier { mantissa, exponent } = self.multiplier;
        let wide = (value as i32).wrapping_sub(self.zero_point) << headroom;
        let bits = exponent.unsigned_abs();
        shift_right(multiply(wide, mantissa), bits).wrapping_mul(self.sign)
    }
}

/// Arithmetic on two f32 values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// `a + b`.
    Add,
    /// `a - b`.
    Subtract,
    /// `b - a`.
    SubtractFrom,
    /// `a * b`.
    Multiply,
}

impl Combine for Arithmetic {
    type Value = f32;

    #[inline(always)]
    fn apply(&self, a: f32, b: f32) -> f32 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::SubtractFrom => b - a,
            Self::Multiply => a * b,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Seeded values from 0 to 1.
    fn fractions() -> impl FnMut() -> f64 {
        let mut state = 1u64;
        move || {
            state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            (state >> 40) as f64 / (1 << 24) as f64
        }
    }

    #[test]
    fn rescale_and_product_agree_with_the_multiplier() {
        let mut next = fractions();
        for _ in 0..2000 {
            let multiplier = Multiplier::from_real(libm::exp2(next() * 44.0 - 32.0));
            let zero_point = (next() * 256.0) as i32 - 128;
            let rescale = Rescale::new(multiplier.mantissa, multiplier.exponent, zero_point);
            let product = Product::new([-128, 127], rescale);
            for (a, b) in (-128..=127).flat_map(|a| [(a, a), (a, 126), (a, -128), (-127, a)]) {
                let value = (a as i32 + 128) * (b as i32 - 127);
                let expected =
                    |value| (multiplier.apply(value) + zero_point).clamp(-128, 127) as i8;
                assert_eq!(rescale.apply(value), expected(value), "{value} * {multiplier:?}");
                assert_eq!(product.apply(a, b), expected(value), "{value} * {multiplier:?}");
                let short = product.short.map(|short| short.of(a, b));
                assert!(
                    short.is_none_or(|short| short == expected(value)),
                    "{value} in {product:?}"
                );
                let square = Product::new([-128; 2], rescale).apply(a, a);
                assert_eq!(square, expected((a as i32 + 128).pow(2)), "{a} * {multiplier:?}");
                let whole = add_high_product(0, value << 15, product.mantissa);
                assert_eq!(product.scale_by_limbs(value), whole);
            }
        }
    }

    #[test]
    fn the_estimate_of_a_sum_is_right_whenever_it_is_sure() {
        let mut next = fractions();
        for case in 0..300 {
            // Powers of two make ties.
            let mut scale = |bits: f64| match next() * bits {
                power if case % 4 == 0 => libm::exp2(libm::floor(power)),
                power => libm::exp2(power),
            };
            let (ratio, gain) = (0.5 / scale(6.0), scale(8.0) / 2.0);
            let [zero_a, zero_b, zero] = [(); 3].map(|()| (next() * 256.0) as i32 - 128);
            let term = |sign, zero_point, factor| {
                let multiplier = Multiplier::from_real(factor);
                Term { sign, zero_point, multiplier }
            };
            let terms = [term(1, zero_a, 0.5), term(1 - 2 * (case % 3 / 2), zero_b, ratio)];
            let sum = Sum::new(terms, Multiplier::from_real(gain / (1 << 20) as f64), zero);
            let mut doubts = 0;
            for (a, b) in (-128..=127).flat_map(|a| (-128..=127).map(move |b| (a, b))) {
                match sum.estimate.of(a, b) {
                    Some(quick) => assert_eq!(quick, sum.apply(a, b), "{a}, {b} in {sum:?}"),
                    None => doubts += 1,
                }
            }
            assert!(doubts < 1000 || case % 4 == 0 || gain > 48.0, "{doubts} doubts in {sum:?}");
        }
    }
}
