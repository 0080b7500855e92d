//! From a sensor's whole numbers to stored values, with no floats.

use core::num::NonZero;

use crate::int8::Multiplier;

/// The stored value of one channel as a straight line in its real value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChannelLine {
    /// Steps for each real unit.
    pub slope: Multiplier,
    /// The stored value of a real zero, with `FRACTION` fractional bits.
    pub intercept: i64,
}

impl ChannelLine {
    const FRACTION: i32 = 16;

    /// The line on which a stored `q` stands for `offset + scale * (q - zero_point)`.
    pub fn new(scale: f64, offset: f64, zero_point: i32) -> Self {
        let intercept = libm::ldexp(f64::from(zero_point) - offset / scale, Self::FRACTION);
        Self { slope: Multiplier::from_real(1.0 / scale), intercept: intercept as i64 }
    }
}

/// Stores `readings`, where `per_unit[c]` of channel `c` make one real unit. Returns how many
/// saturated, among which are all those of a channel whose `per_unit` is zero.
pub fn encode_readings<T: TryFrom<i64>>(
    readings: &[i32],
    per_unit: &[u32],
    (lines, ends): (&[ChannelLine], [i32; 2]),
    stored: &mut [T],
) -> usize {
    let mut saturated = 0;
    for (channel, (line, &per_unit)) in lines.iter().zip(per_unit).enumerate() {
        let divisor = NonZero::new(u64::from(per_unit));
        let Multiplier { mantissa, exponent } = line.slope;
        // Doubling once for each bit of the divisor keeps the mantissa's precision.
        let bits = divisor.map_or(0, |by| by.ilog2());
        let size = divisor.map_or(0, |by| (u64::from(mantissa.unsigned_abs()) << bits) / by);
        let slope = size as i64 * i64::from(mantissa.signum());
        let shift = 31 - ChannelLine::FRACTION - exponent + bits as i32;
        let (right, left) = (shift.clamp(0, 63), (-shift).clamp(0, 31));
        let limit = i64::MAX >> (left + 1);

        let mut index = channel;
        while let (Some(&reading), Some(stored)) = (readings.get(index), stored.get_mut(index)) {
            let product = ((i64::from(reading) * slope) >> right).max(-limit).min(limit) << left;
            let halves = product.saturating_add(line.intercept) >> (ChannelLine::FRACTION - 1);
            let wanted = (halves + 1) >> 1;
            let nearest = wanted.max(ends[0].into()).min(ends[1].into());
            saturated += usize::from(nearest != wanted || divisor.is_none());
            if let Ok(nearest) = nearest.try_into() {
                *stored = nearest;
            }
            index += lines.len();
        }
    }
    saturated
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readings_in_any_unit_are_stored_as_their_real_values_would_be() {
        // Pascals, microvolts as volts, a falling channel and a huge one.
        let channels = [(7.3, 101_325.0), (2.1e-7, 1e-5), (-0.02, 36.6), (3e5, -4e8)];
        let lines = channels.map(|(scale, offset)| ChannelLine::new(scale, offset, -9));
        for per_unit in [[1, 1_000_000_000, 100, 1], [4096, 16_777_216, 7, 3]] {
            for steps in (-1500..1500).map(|tenths| f64::from(tenths) / 10.0) {
                let count = |c: usize| (channels[c].1 + channels[c].0 * steps) * per_unit[c] as f64;
                let (readings, mut stored) = ([0, 1, 2, 3].map(|c| count(c) as i32), [0i8; 4]);
                let clipped =
                    encode_readings(&readings, &per_unit, (&lines, [-128, 127]), &mut stored);
                for (c, (scale, offset)) in channels.into_iter().enumerate() {
                    let exact =
                        (f64::from(readings[c]) / f64::from(per_unit[c]) - offset) / scale - 9.0;
                    let error = f64::from(stored[c]) - exact.clamp(-128.0, 127.0);
                    assert!(error.abs() < 0.501, "channel {c}: {} for {exact}", stored[c]);
                }
                assert!(clipped == 0 || !(-110.0..125.0).contains(&steps));
                assert!(clipped == 4 || (-128.0..145.0).contains(&steps));
            }
        }
        assert_eq!(encode_readings(&[1; 4], &[0; 4], (&lines, [-128, 127]), &mut [0i8; 4]), 4);
    }
}
