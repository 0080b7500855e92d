//! The tables behind 8-bit activations, which hold what TFLite Micro computes for each input.
//!
//! Whether a ratio of scales is taken in f32 or f64 follows TFLite Micro too.

use thumbnet::int8::Multiplier;
use thumbnet::op::fixed::{multiply, shift_right};
use thumbnet::op::{Map, Value};

use super::activation::{limits, real_function};
use super::fixed::{self, radius};
use crate::compile::affine;
use crate::graph::{Element, Unary};

/// The output byte for each input byte.
pub(super) type Table = [u8; 256];

pub(super) fn identity() -> Table {
    std::array::from_fn(|byte| byte as u8)
}

/// The table of a function from int8 values, saturated to int8.
pub(super) fn of_int8(function: impl Fn(i32) -> i32) -> Table {
    std::array::from_fn(|byte| function((byte as i8).into()).clamp(-128, 127) as u8)
}

/// From one 8-bit type and scale to another.
pub(super) fn requantize(from: Element, to: Element) -> Table {
    let ((from_scale, from_zero), (to_scale, to_zero)) = (affine(from), affine(to));
    let multiplier = gain(f64::from(from_scale) / f64::from(to_scale));
    let lowest = if matches!(to, Element::U8(_)) { 0 } else { -128 };
    std::array::from_fn(|byte| {
        let value = if matches!(from, Element::U8(_)) { byte as i32 } else { (byte as i8).into() };
        (multiplier.apply(value - from_zero) + to_zero).clamp(lowest, lowest + 255) as u8
    })
}

pub(super) fn activation(function: Unary, from: Element, to: Element) -> Table {
    let ((scale, zero), (to_scale, to_zero)) = (affine(from), affine(to));
    let same = gain((scale / to_scale).into());
    match function {
        Unary::Clamp(clamp) => {
            let (min, max) = limits(clamp, to);
            of_int8(|x| (same.apply(x - zero) + to_zero).clamp(min.into(), max.into()))
        }
        Unary::LeakyRelu(slope) => {
            let below = gain((scale * slope / to_scale).into());
            of_int8(|x| (if x < zero { below } else { same }).apply(x - zero) + to_zero)
        }
        Unary::HardSwish if scale / 128.0 / to_scale < 1.0 => {
            of_int8(|x| hard_swish(x - zero, scale, to_scale) + to_zero)
        }
        Unary::Sigmoid if (to_scale, to_zero) == (1.0 / 256.0, -128) && is_usual(scale) => {
            of_int8(|x| squash(x - zero, scale, |x| shift_right(fixed::logistic(x), 23) - 128))
        }
        Unary::Tanh if (to_scale, to_zero) == (1.0 / 128.0, 0) && is_usual(scale) => {
            of_int8(|x| squash(x - zero, scale, |x| shift_right(fixed::tanh(x), 24)))
        }
        // TFLite Micro has no kernel for these scales, so the real result is rounded.
        _ => of_int8(|x| {
            let mut arena = [(x as i8).to_real(scale, zero).to_bits()];
            Map { len: 1, function: real_function(function) }.run(&mut arena, 0);
            i8::from_real(f32::from_bits(arena[0]), to_scale, to_zero).0.into()
        }),
    }
}

/// Whether a larger input never gives a smaller output.
pub(in crate::compile) fn is_monotone(function: Unary, from: Element, to: Element) -> bool {
    match (from, function) {
        (Element::F32, Unary::LeakyRelu(slope)) => slope >= 0.0,
        (Element::F32, _) => function != Unary::HardSwish,
        _ => {
            let table = activation(function, from, to);
            (i8::MIN..=i8::MAX).map(|x| table[x as u8 as usize] as i8).is_sorted()
        }
    }
}

/// The multiplier for a 9-bit value. Any factor past 512 saturates, and must not overflow.
fn gain(factor: f64) -> Multiplier {
    Multiplier::from_real(factor.clamp(-512.0, 512.0))
}

/// Whether one step of an input is within what [`squash`] can represent.
fn is_usual(scale: f32) -> bool {
    (1e-8..4.0).contains(&scale)
}

/// Applies a function of a `Q4` value that levels off at both ends of the int8 range.
fn squash(steps: i32, scale: f32, function: impl Fn(i32) -> i32) -> i32 {
    let multiplier = Multiplier::from_real(f64::from(scale) * f64::from(1 << 27));
    if steps.abs() >= radius(4, multiplier) {
        steps.signum() * 128
    } else {
        function(multiplier.apply(steps))
    }
}

/// Hard swish in 16-bit fixed point, from steps of the input to steps of the output.
fn hard_swish(steps: i32, scale: f32, to_scale: f32) -> i32 {
    let narrow = |factor: f32| {
        let Multiplier { mantissa, exponent } = Multiplier::from_real(factor.into());
        (mantissa.saturating_add(1 << 15) >> 16, exponent)
    };
    let times = |a: i32, b: i32| multiply(a << 16, b);
    let widen = |x: i32, bits: i32| (i64::from(x) << bits).clamp(-32768, 32767) as i32;
    let (fine, fine_scale) = (steps * 128, scale / 128.0);
    let (to_output, output_exponent) = narrow(fine_scale / to_scale);
    let (to_gate, exponent) = narrow(fine_scale / (3.0 / 32768.0));
    // The gate runs from -1 to 1 as the input runs from -3 to 3, and then from 0 to 1.
    let gate = match exponent {
        1.. => widen(times(widen(fine, exponent - 1), to_gate), 1),
        _ => shift_right(times(fine, to_gate), exponent.unsigned_abs()),
    };
    let gate = (gate + (1 << 15)) >> 1;
    shift_right(gate * times(fine, to_output) / (1 << 15), output_exponent.unsigned_abs())
}
