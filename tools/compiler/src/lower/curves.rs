//! The tables behind TFLite Micro's int16 functions, to the bit.

use thumbnet::step::Argument;
use thumbnet::step::curve::{FRACTION, ONE, STEPS_PER_UNIT, Segments};

/// The table for the logistic function and tanh.
pub fn segments() -> Segments {
    let exact = |steps: f64| 65536.0 / (1.0 + (-steps / f64::from(STEPS_PER_UNIT)).exp());
    let upper = |steps: i32| {
        let at = f64::from(steps);
        // Each sample takes up half of the error in the middle of its segment.
        let sag = exact(at + 0.5) - exact(at).midpoint(exact(at + 1.0));
        if steps >= 255 { 65535 } else { (exact(at) + sag / 2.0).round() as i32 }
    };
    let sample = |steps: i32| if steps < 0 { 65536 - upper(-steps) } else { upper(steps) };
    std::array::from_fn(|index| {
        let steps = index as i32 - 256;
        let slope = sample(steps + 1) - sample(steps);
        // Ties round away from the middle.
        let half = (1 << 9) - i32::from(steps < 0);
        [((sample(steps) - slope * steps) << FRACTION) + half, slope]
    })
}

/// The power of two that a scale is, as near as TFLite Micro looks.
pub fn power_of_two(scale: f32) -> Option<i32> {
    let power = scale.log2();
    ((power - power.round()).abs() < 1e-3).then_some(power.round() as i32)
}

/// From steps of `2^power` to the argument of a curve, unless they are too coarse or too fine.
pub fn argument_of_power(power: i32) -> Option<Argument> {
    let left = power + 12;
    (-30..=14)
        .contains(&left)
        .then(|| Argument { factor: 3 << left.max(0), shift: (-left).max(0) as u32 })
}

/// From steps of `scale` to the argument of a curve, unless they are too coarse.
pub fn argument(scale: f32, is_tanh: bool) -> Option<Argument> {
    match power_of_two(scale) {
        Some(power) if power == -12 || (power == -11 && is_tanh) => argument_of_power(power),
        _ => {
            let (mut factor, mut shift) = (f64::from(scale) * f64::from(ONE), 0);
            while factor <= 32767.0 / 2.0 && shift <= 30 {
                (factor, shift) = (2.0 * factor, shift + 1);
            }
            (factor < 65536.0).then_some(Argument { factor: factor as i32, shift })
        }
    }
}

/// Softmax's samples of `exp(x)` and of `1 / (1 + x)`.
pub fn softmax_tables() -> [Vec<i16>; 2] {
    let exponentials = samples(10.0 / 65535.0, 32767, |x| f64::from(x).exp() as f32);
    [exponentials, samples(1.0 / 65535.0, -32768, |x| 1.0 / (1.0 + x))]
}

/// A function in steps of 2^-15, at 513 points across the int16 range. It works in f32, in TFLite
/// Micro's order.
fn samples(scale: f32, zero_point: i32, function: impl Fn(f32) -> f32) -> Vec<i16> {
    let [first, last] = [-32768, 32767].map(|end| scale * (end - zero_point) as f32);
    let (step, output_step) = ((last - first) / 512.0, 2.0f32 / 65535.0);
    let gain = 65536.0 / (output_step * 32767.0 + output_step * 32768.0);
    let scaled = |x: f32| function(x) * gain;
    let sample = |index: u16| {
        let [here, next] = [index, index + 1].map(|index| first + f32::from(index) * step);
        let value = scaled(here).round();
        let error = ((scaled(next) + value) / 2.0).round() - scaled(here + step / 2.0).round();
        (value - (error / 2.0).round()) as i16
    };
    (0..512).map(sample).chain([scaled(last).round() as i16]).collect()
}
