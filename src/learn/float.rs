//! The head's arithmetic in `f32`.

use super::head::{Arithmetic, Features, LastLayer, Rate};
use crate::math;

/// The integer head's range, so that weights can move between the two.
const LIMIT: f32 = 8.0;
/// The integer head's smallest error. Without smoothing, most classes are below it.
const NEGLIGIBLE: f32 = 1.0 / 32768.0;
const BIAS_FEATURE: f32 = LastLayer::BIAS_FEATURE as f32;

impl Arithmetic for f32 {
    type Gain = f32;

    fn from_fixed(weight: i32) -> f32 {
        weight as f32 / LastLayer::ONE as f32
    }

    fn is_weight(self) -> bool {
        self.abs() <= LIMIT
    }

    fn score(weights: &[f32], bias: f32, features: Features) -> f32 {
        let terms = weights.iter().zip(features.steps());
        terms.fold(bias * BIAS_FEATURE, |sum, (weight, step)| sum + weight * step as f32)
    }

    fn errors(scores: &mut [f32], label: usize, smoothing: u8) -> Option<f32> {
        let right = *scores.get(label)?;
        let finite = scores.iter().all(|score| score.is_finite());
        let loss = math::softmax(scores) - right;
        let spread = f32::from(smoothing) / 100.0;
        let share = spread / scores.len() as f32;
        scores.iter_mut().for_each(|score| *score -= share);
        *scores.get_mut(label)? -= 1.0 - spread;
        (finite && loss.is_finite()).then_some(loss)
    }

    fn gain(rate: Rate, energy: u32) -> f32 {
        rate.to_f32() / energy as f32
    }

    fn descend((weights, bias): (&mut [f32], &mut f32), features: Features, gain: f32, error: f32) {
        if error.abs() < NEGLIGIBLE {
            return;
        }
        let slope = gain * error;
        let nudge = |weight: &mut f32, step: f32| {
            let moved = *weight - slope * step;
            *weight = if moved.is_weight() { moved } else { LIMIT.copysign(moved) };
        };
        weights.iter_mut().zip(features.steps()).for_each(|(w, step)| nudge(w, step as f32));
        nudge(bias, BIAS_FEATURE);
    }
}
