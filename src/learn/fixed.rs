//! The head's arithmetic in integers. Every product in a loop fits 32 bits, because ARMv6-M has no
//! longer multiply.
//!
//! Weights have 28 fraction bits, scores and losses 16, and probabilities 15.

use super::head::{Arithmetic, Features, LastLayer, Rate};

const CERTAIN: i32 = 1 << 15;

/// An error times `mantissa / 2^8`, times a feature, shifted right by `shift`, moves a weight.
#[derive(Clone, Copy)]
pub struct Gain {
    /// Below 2^15.
    mantissa: i32,
    /// In `1..=30`.
    shift: u32,
}

impl Arithmetic for i32 {
    type Gain = Gain;

    fn from_fixed(weight: i32) -> i32 {
        weight
    }

    fn is_weight(self) -> bool {
        true
    }

    fn score(weights: &[i32], bias: i32, features: Features) -> i32 {
        let term = |weight: i32, step: i32| i64::from((weight >> 8) * step);
        let terms = weights.iter().zip(features.steps());
        let sum = terms.fold(term(bias, LastLayer::BIAS_FEATURE), |sum, (&w, x)| sum + term(w, x));
        (sum >> 4).clamp(i32::MIN.into(), i32::MAX.into()) as i32
    }

    fn errors(scores: &mut [i32], label: usize, smoothing: u8) -> Option<i32> {
        let largest = *scores.iter().max()?;
        let behind = largest.saturating_sub(*scores.get(label)?);
        let mut sum = 0u32;
        for score in &mut *scores {
            *score = exp_negative(largest.abs_diff(*score));
            sum = sum.saturating_add(*score as u32);
        }
        let inverse = (1u32 << 30).checked_div(sum)? as i32;
        let classes = scores.len();
        let share = (usize::from(smoothing) << 15).checked_div(100 * classes)?;
        for score in &mut *scores {
            *score = ((*score * inverse + CERTAIN / 2) >> 15) - share as i32;
        }
        *scores.get_mut(label)? -= CERTAIN - (share * classes) as i32;
        Some(behind.saturating_add(ln(sum)))
    }

    fn gain(rate: Rate, energy: u32) -> Gain {
        // 52 fraction bits. The rate is below 2^5 and the energy at least 2^12: it is below 2^45.
        let gain = (u64::from(rate.to_bits()) << 28).checked_div(energy.into()).unwrap_or(0);
        let dropped = (u64::BITS - gain.leading_zeros()).max(16) - 15;
        Gain { mantissa: (gain >> dropped) as i32, shift: 31 - dropped }
    }

    fn descend(row: (&mut [i32], &mut i32), features: Features, gain: Gain, error: i32) {
        let slope = (gain.mantissa * error + 128) >> 8;
        if slope == 0 {
            return;
        }
        let half = 1 << (gain.shift - 1);
        let nudge = |weight: &mut i32, step: i32| {
            *weight = weight.saturating_sub((slope * step + half) >> gain.shift);
        };
        row.0.iter_mut().zip(features.steps()).for_each(|(weight, step)| nudge(weight, step));
        nudge(row.1, LastLayer::BIAS_FEATURE);
    }
}

/// `e^-x`, from 16 fraction bits to 15.
fn exp_negative(x: u32) -> i32 {
    /// `2^(15 - i / 16)`.
    const POWERS: [u16; 17] = [
        32768, 31379, 30048, 28774, 27554, 26386, 25268, 24196, 23170, 22188, 21247, 20347, 19484,
        18658, 17867, 17109, 16384,
    ];
    const LOG2_E: u32 = 5909; // with 12 fraction bits
    let exponent = ((x.min(12 << 16) >> 4) * LOG2_E) >> 8;
    let (index, between) = ((exponent >> 12) as usize % 16, exponent % 4096);
    let (above, below) = (u32::from(POWERS[index]), u32::from(POWERS[index + 1]));
    ((above - (((above - below) * between) >> 12)) >> (exponent >> 16)) as i32
}

/// The logarithm of `x`, which is at least 1, from 15 fraction bits to 16.
fn ln(x: u32) -> i32 {
    const LN_2: u32 = 45426; // with 16 fraction bits
    let mut log2 = 16u32.saturating_sub(x.leading_zeros());
    let mut x = x >> log2;
    // Squaring doubles a logarithm, which brings its next bit into the whole part.
    for _ in 0..12 {
        x = (x * x) >> 15;
        let bit = x >> 16;
        x >>= bit;
        log2 = log2 * 2 + bit;
    }
    ((log2 * LN_2) >> 12) as i32
}
