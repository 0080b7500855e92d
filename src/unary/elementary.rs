//! Functions that TFLite Micro has no integer kernel for, and so need only a formula.

use super::function::{Clamp, Function};
use super::gelu::chance;
use crate::int8::Quantization;
use crate::math;

/// Makes a [`Function`] from each line of `Type, name, never falls, varies within, formula`.
macro_rules! formulas {
    ($($type:ident $(($parameter:ident))?, $name:literal, $never_falls:literal, $within:expr, |$x:ident| $formula:expr;)+) => {$(
        #[derive(Clone, Copy)]
        pub struct $type $((pub formulas!(@real $parameter)))?;

        impl Function for $type {
            fn name(self) -> &'static str {
                $name
            }

            fn is_valid(self) -> bool {
                let Self $(($parameter))? = self;
                true $(&& $parameter.is_finite())?
            }

            #[inline(always)]
            fn apply(self, values: &mut [f32]) {
                let Self $(($parameter))? = self;
                for value in values {
                    let $x = *value;
                    *value = $formula;
                }
            }

            fn never_falls(self) -> bool {
                $never_falls
            }

            fn varies_within(self) -> Clamp {
                $within
            }

            fn int8_output(self) -> Option<Quantization> {
                None
            }

            fn int8_kernel(self, _: i32, _: Quantization, _: Quantization) -> Option<i32> {
                None
            }
        }
    )+};
    (@real $parameter:ident) => { f32 };
}

formulas! {
    Neg, "neg", false, Clamp::NONE, |x| -x;
    Reciprocal, "reciprocal", false, Clamp::NONE, |x| 1.0 / x;
    Sqrt, "sqrt", false, Clamp::RELU, |x| math::sqrt(x);
    Power(exponent), "pow", false, Clamp::NONE, |x| power(x, exponent);
    Exp, "exp", true, Clamp::NONE, |x| math::exp(x);
    Log, "log", false, Clamp::RELU, |x| libm::logf(x);
    Erf, "erf", true, Clamp::new(-2.3, 2.3), |x| 2.0 * chance(core::f32::consts::SQRT_2 * x) - 1.0;
    Softplus, "softplus", true, Clamp::NONE, |x| x.max(0.0) + libm::log1pf(math::exp(-x.abs()));
    Softsign, "softsign", true, Clamp::NONE, |x| x / (1.0 + x.abs());
    Sin, "sin", false, Clamp::NONE, |x| sine(x, 0.0);
    Cos, "cos", false, Clamp::NONE, |x| sine(x, 0.5);
    Floor, "floor", true, Clamp::NONE, |x| libm::floorf(x);
    Ceil, "ceil", true, Clamp::NONE, |x| libm::ceilf(x);
    Trunc, "trunc", true, Clamp::NONE, |x| libm::truncf(x);
    Round, "round", true, Clamp::NONE, |x| libm::rintf(x);
    Sign, "sign", true, Clamp::NONE, |x| if x == 0.0 { 0.0 } else { 1f32.copysign(x) };
}

#[inline(always)]
fn power(x: f32, exponent: f32) -> f32 {
    // The cube, which GELU's approximation uses, is far cheaper this way.
    if exponent == 3.0 { x * x * x } else { libm::powf(x, exponent) }
}

/// `sin(x + pi * half_turns)`, within 1e-6 while `|x|` is below 10,000. libm's works in f64.
#[inline(always)]
fn sine(x: f32, half_turns: f32) -> f32 {
    // Pi in two parts, the first so short that its multiples are exact.
    const PI: (f32, f32) = (201.0 / 64.0, (core::f64::consts::PI - 201.0 / 64.0) as f32);
    let whole = libm::rintf(x * core::f32::consts::FRAC_1_PI + half_turns);
    let rest = x - (whole - half_turns) * PI.0 - (whole - half_turns) * PI.1;
    let square = rest * rest;
    let high = 1.0 / 5040.0 - square * (1.0 / 362_880.0 - square * (1.0 / 39_916_800.0));
    let sine = rest - rest * square * (1.0 / 6.0 - square * (1.0 / 120.0 - square * high));
    if whole as i32 & 1 == 0 { sine } else { -sine }
}
