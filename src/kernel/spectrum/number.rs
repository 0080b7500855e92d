//! The two forms of a front end's arithmetic: f32, and integers for cores without an FPU.

use bytemuck::Pod;

use super::logarithm::{self, SILENCE};
use crate::kernel::{BASELINE, keep_rolled};

/// A real and an imaginary part.
pub type Complex<N> = [N; 2];

/// What a spectrum is computed in: `f32` or `i32`.
pub trait Number: Pod + sealed::Sealed {
    /// Whether it is f32.
    const IS_REAL: bool;
    /// The square root of a half, as a factor.
    const ROOT_HALF: Self;
    /// A squared magnitude, or a sum of them.
    type Power: Copy + Default + core::ops::Add<Output = Self::Power>;

    /// A factor from -1 to 1, as tables hold it.
    fn factor(real: f64) -> Self;
    /// A weight from 0 to below 1, as tables hold it.
    fn weight(real: f64) -> Self;
    /// A windowed sample. Integers lose `shift` bits, which leaves room for the transform to grow.
    fn windowed(product: i32, shift: u32) -> Self;
    /// The sum. Integers wrap.
    fn plus(self, other: Self) -> Self;
    /// The difference. Integers wrap.
    fn minus(self, other: Self) -> Self;
    /// The product with a [`factor`](Self::factor).
    fn times(self, factor: Self) -> Self;
    /// The complex product with a pair of factors.
    fn turned(value: Complex<Self>, factor: Complex<Self>) -> Complex<Self>;
    /// Leaves in `bin` what [`power`](Self::power) needs of `value`.
    fn keep(value: Complex<Self>, bin: &mut Complex<Self>);
    /// The squared magnitude of what was kept.
    fn power(bin: &Complex<Self>) -> Self::Power;
    /// The product with a [`weight`](Self::weight).
    fn weighted(power: Self::Power, weight: Self) -> Self::Power;
    /// What is left of `whole` without a `part` of it.
    fn rest(whole: Self::Power, part: Self::Power) -> Self::Power;
    /// The logarithm to base two, in fixed point.
    fn log2(power: Self::Power) -> i32;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for i32 {}
}

impl Number for f32 {
    const IS_REAL: bool = true;
    const ROOT_HALF: Self = core::f32::consts::FRAC_1_SQRT_2;
    type Power = f32;

    fn factor(real: f64) -> Self {
        real as f32
    }

    fn weight(real: f64) -> Self {
        i32::weight(real) as f32 / 65536.0
    }

    #[inline(always)]
    fn windowed(product: i32, _: u32) -> Self {
        product as f32
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self - other
    }

    #[inline(always)]
    fn times(self, factor: Self) -> Self {
        self * factor
    }

    #[inline(always)]
    fn turned([re, im]: Complex<Self>, [cos, sin]: Complex<Self>) -> Complex<Self> {
        [re * cos - im * sin, re * sin + im * cos]
    }

    #[inline(always)]
    fn keep([re, im]: Complex<Self>, bin: &mut Complex<Self>) {
        bin[0] = re * re + im * im;
    }

    #[inline(always)]
    fn power(bin: &Complex<Self>) -> f32 {
        bin[0]
    }

    #[inline(always)]
    fn weighted(power: f32, weight: Self) -> f32 {
        power * weight
    }

    #[inline(always)]
    fn rest(whole: f32, part: f32) -> f32 {
        whole - part
    }

    #[inline(always)]
    fn log2(power: f32) -> i32 {
        match power.to_bits() as i32 {
            ..0x3F80_0000 => SILENCE,
            bits => logarithm::from_parts((bits >> 23) - 127, bits as u32 >> 7 & 0xFFFF),
        }
    }
}

/// Factors have 15 fractional bits and weights 16. ARMv6-M has no wide product, so it multiplies
/// by halves, with the same result.
impl Number for i32 {
    const IS_REAL: bool = false;
    const ROOT_HALF: Self = 23_170;
    type Power = u64;

    fn factor(real: f64) -> Self {
        libm::round(real * 32768.0) as i32
    }

    fn weight(real: f64) -> Self {
        (libm::round(real * 65536.0) as i32).clamp(0, 65535)
    }

    #[inline(always)]
    fn windowed(product: i32, shift: u32) -> Self {
        product.wrapping_shr(shift)
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.wrapping_sub(other)
    }

    #[inline(always)]
    fn times(self, factor: Self) -> Self {
        sum_of_products::<BASELINE>([self, 0], [factor, 0])
    }

    #[inline(always)]
    fn turned(value: Complex<Self>, [cos, sin]: Complex<Self>) -> Complex<Self> {
        [
            sum_of_products::<BASELINE>(value, [cos, sin.wrapping_neg()]),
            sum_of_products::<BASELINE>(value, [sin, cos]),
        ]
    }

    #[inline(always)]
    fn keep(value: Complex<Self>, bin: &mut Complex<Self>) {
        *bin = value;
    }

    #[inline(always)]
    fn power(&[re, im]: &Complex<Self>) -> u64 {
        sum_of_squares::<BASELINE>(re.unsigned_abs(), im.unsigned_abs())
    }

    #[inline(always)]
    fn weighted(power: u64, weight: Self) -> u64 {
        share::<BASELINE>(power, weight as u32 & 0xFFFF)
    }

    #[inline(always)]
    fn rest(whole: u64, part: u64) -> u64 {
        whole.wrapping_sub(part)
    }

    #[inline(always)]
    fn log2(power: u64) -> i32 {
        logarithm::log2(power)
    }
}

/// The sum of the products of integers with [factors](Number::factor), rounded once.
#[inline(always)]
pub fn dot(values: &[i32], factors: &[i32]) -> i32 {
    long_sum_of_products::<BASELINE>(values, factors)
}

#[inline(always)]
fn long_sum_of_products<const BY_HALVES: bool>(values: &[i32], factors: &[i32]) -> i32 {
    let (mut high, mut low) = (0i32, 0i64);
    let mut add = |value: i32, factor: i32| match BY_HALVES {
        true => {
            high = high.wrapping_add((value >> 15).wrapping_mul(factor));
            low += i64::from((value & 0x7FFF).wrapping_mul(factor));
        }
        false => low = low.wrapping_add(i64::from(value) * i64::from(factor)),
    };
    let ((values, last_values), (factors, last_factors)) =
        (values.as_chunks::<4>(), factors.as_chunks::<4>());
    for (&values, &factors) in values.iter().zip(factors) {
        unroll!(index < 4 => { add(values[index], factors[index]) });
        keep_rolled();
    }
    last_values.iter().zip(last_factors).for_each(|(&value, &factor)| add(value, factor));
    high.wrapping_add((low >> 15) as i32)
}

/// Over 2^15, rounded down. The factors' squares must add up to about 2^30 at most.
#[inline(always)]
fn sum_of_products<const BY_HALVES: bool>([a, b]: [i32; 2], [x, y]: [i32; 2]) -> i32 {
    let sum = |a: i32, b: i32| a.wrapping_mul(x).wrapping_add(b.wrapping_mul(y));
    match BY_HALVES {
        true => sum(a >> 15, b >> 15).wrapping_add(sum(a & 0x7FFF, b & 0x7FFF) >> 15),
        false => ((a as i64 * x as i64).wrapping_add(b as i64 * y as i64) >> 15) as i32,
    }
}

/// Of two values below 2^31.
#[inline(always)]
fn sum_of_squares<const BY_HALVES: bool>(a: u32, b: u32) -> u64 {
    if !BY_HALVES {
        return a as u64 * a as u64 + b as u64 * b as u64;
    }
    let ([a_high, a_low], [b_high, b_low]) = (halves(a), halves(b));
    let cross = (a_high * a_low).wrapping_add(b_high * b_low);
    let high = a_high * a_high + b_high * b_high;
    ((high as u64) << 32 | (a_low * a_low) as u64) + (b_low * b_low) as u64 + ((cross as u64) << 17)
}

/// `power * weight / 2^16`, rounded down.
#[inline(always)]
fn share<const BY_HALVES: bool>(power: u64, weight: u32) -> u64 {
    let (high, low) = ((power >> 32) as u32, power as u32);
    if !BY_HALVES {
        return ((high as u64 * weight as u64) << 16) + ((low as u64 * weight as u64) >> 16);
    }
    let ([first, second], [third, fourth]) = (halves(high), halves(low));
    let ends =
        ((first * weight) as u64) << 32 | (third * weight + ((fourth * weight) >> 16)) as u64;
    ends + (((second * weight) as u64) << 16)
}

#[inline(always)]
fn halves(word: u32) -> [u32; 2] {
    [word >> 16, word & 0xFFFF]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn products_by_halves_are_the_wide_ones() {
        let mut random = Random::new(1);
        for turn in 0..10_000 {
            let [a, b] = [(); 2].map(|()| random.next_u32() as i32 >> (1 + turn % 31));
            let angle = f64::from(turn % 512) * core::f64::consts::PI / 256.0;
            let factors = [libm::cos(angle), libm::sin(angle)].map(i32::factor);
            assert_eq!(
                sum_of_products::<true>([a, b], factors),
                sum_of_products::<false>([a, b], factors)
            );
            let (values, factors) = ([a, b, b, a, a], [0, 1, 0, 1, 0].map(|at| factors[at]));
            assert_eq!(
                long_sum_of_products::<true>(&values, &factors),
                long_sum_of_products::<false>(&values, &factors)
            );
            let (a, b) = (a.unsigned_abs(), b.unsigned_abs());
            let (power, weight) = (sum_of_squares::<false>(a, b), random.next_u32() >> 16);
            assert_eq!(sum_of_squares::<true>(a, b), power);
            assert_eq!(share::<true>(power, weight), share::<false>(power, weight));
        }
    }
}
