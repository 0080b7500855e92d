//! TFLite Micro's noise reduction and gain control, which ESPHome's wake words were trained with.

use super::{Number, OCTAVE};
use crate::kernel::keep_rolled;
use crate::kernel::spectrum::logarithm::{exp2, log2};

/// The fractional bits of an estimate of the noise.
const ESTIMATE_BITS: i32 = 10;
/// Of a ratio of signal to noise, before and after it is shrunk. The coarse steps of the second
/// are part of what the models learned.
const RATIO_BITS: [i32; 2] = [12, 6];

/// Takes from each band's amplitude a slow average of it. Shares have 15 fractional bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Noise {
    /// Amplitudes are whole numbers of this, as a logarithm.
    pub unit: i32,
    /// The share of the way that the average moves in a frame, in even and in odd bands.
    pub smoothing: [i32; 2],
    /// The share of an amplitude that is always left.
    pub remaining: i32,
    /// What then divides it by the noise.
    pub gain_control: Option<GainControl>,
}

/// Divides an amplitude by `(noise + offset) ^ strength`, and shrinks a small result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GainControl {
    /// With 15 fractional bits.
    pub strength: i32,
    /// In the units of an estimate.
    pub offset: u32,
}

impl Noise {
    /// One, in the units of an estimate.
    pub const WHOLE_ESTIMATE: u32 = 1 << ESTIMATE_BITS;

    #[inline(always)]
    pub(super) fn reduce(&self, levels: &mut [i32], estimates: &mut [i32]) {
        for (band, (level, estimate)) in levels.iter_mut().zip(estimates).enumerate() {
            let amplitude =
                exp2((*level >> 1) - self.unit).min(i32::MAX as u32 >> ESTIMATE_BITS) as i32;
            let fine = amplitude << ESTIMATE_BITS;
            *estimate = estimate.plus(fine.minus(*estimate).times(self.smoothing[band % 2]));
            let left =
                (fine.minus(*estimate) >> ESTIMATE_BITS).max(amplitude.times(self.remaining));
            let signal = log2(u64::from(left as u32)) + self.unit;
            *level = 2 * match &self.gain_control {
                Some(control) => control.apply(signal, *estimate as u32, self.unit),
                None => signal,
            };
            keep_rolled();
        }
    }
}

impl GainControl {
    /// From the logarithm of an amplitude to that of its shrunken ratio.
    #[inline(always)]
    fn apply(&self, signal: i32, estimate: u32, unit: i32) -> i32 {
        let [fine, coarse] = RATIO_BITS;
        let noise = log2(u64::from(estimate.saturating_add(self.offset).max(1))) + unit
            - ESTIMATE_BITS * OCTAVE;
        let ratio = exp2(signal - noise.times(self.strength) + fine * OCTAVE);
        // A quarter of the square up to two, and from there one less than the ratio.
        let shrunken = match ratio >> fine {
            0..2 => (ratio * ratio) >> (2 * fine + 2 - coarse),
            _ => (ratio >> (fine - coarse)) - (1 << coarse),
        };
        log2(shrunken.into()) - coarse * OCTAVE
    }
}
