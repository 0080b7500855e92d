//! Statistics and band energies, for vibration and movement.

use bytemuck::must_cast_slice_mut;

use super::front::LEAD;
use super::{FrontPlan, Number, OCTAVE, Spectrum};
use crate::kernel::keep_rolled;
use crate::kernel::spectrum::logarithm::log2;

/// For each channel of a frame: its mean, then as logarithms its variance, its squared crest
/// factor, its kurtosis, and the energy in each band. Its tables are the spectrum's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Motion {
    /// The interleaved channels.
    pub channels: usize,
    /// What gives the level of each band.
    pub spectrum: Spectrum,
    /// The level of a band that holds only the rounding of the samples. None is lower.
    pub floor: i32,
}

impl Motion {
    /// The features of a channel ahead of its bands.
    pub const STATISTICS: usize = 4;

    pub(super) const fn features(&self) -> usize {
        self.channels * (Self::STATISTICS + self.spectrum.bands)
    }

    pub(super) const fn words(&self) -> usize {
        (LEAD + self.spectrum.size) / 2 + self.spectrum.size
    }

    #[inline(always)]
    pub(super) fn run<N: Number>(
        &self,
        tables: &[u32],
        frame: &[i16],
        mut memory: &mut [u32],
        mut features: &mut [i32],
    ) -> Option<()> {
        let pairs = memory.split_off_mut(..(LEAD + self.spectrum.size) / 2)?;
        let rows = frame.len().checked_div(self.channels)?;
        for channel in 0..self.channels {
            let samples = must_cast_slice_mut::<_, i16>(pairs).get_mut(LEAD..LEAD + rows)?;
            let mean = centre(frame.get(channel..)?, self.channels, samples)?;
            let [variance, crest, kurtosis] = moments(samples);
            *features.split_off_mut(..Self::STATISTICS)?.first_chunk_mut()? =
                [mean, variance, crest, kurtosis];
            let levels = features.split_off_mut(..self.spectrum.bands)?;
            self.spectrum.levels::<N>(tables, pairs, memory, levels)?;
            for level in levels {
                *level = (*level).max(self.floor);
                keep_rolled();
            }
        }
        Some(())
    }
}

/// Fills `centred` with every `stride`th sample, less their mean. Returns the mean.
#[inline(never)]
fn centre(samples: &[i16], stride: usize, centred: &mut [i16]) -> Option<i32> {
    let (rows, mut sum) = (centred.len() as i32, 0i32);
    for (row, to) in centred.iter_mut().enumerate() {
        *to = *samples.get(row * stride)?;
        sum = sum.plus((*to).into());
        keep_rolled();
    }
    let mean = (sum.checked_div(rows)? << FrontPlan::FRACTION)
        + ((sum.checked_rem(rows)? << FrontPlan::FRACTION).checked_div(rows)?);
    let nearest = (mean + (1 << (FrontPlan::FRACTION - 1))) >> FrontPlan::FRACTION;
    for sample in centred {
        *sample = sample.saturating_sub(nearest as i16);
        keep_rolled();
    }
    Some(mean)
}

/// The logarithms of the variance, the squared crest factor and the kurtosis. A channel that never
/// moves has those of one that flickers by a step.
#[inline(never)]
fn moments(centred: &[i16]) -> [i32; 3] {
    let peak = u32::from(centred.iter().fold(1, |peak, sample| peak.max(sample.unsigned_abs())));
    // Squares are cut to 16 bits, so that their own squares fit a word.
    let cut = 16u32.saturating_sub((peak * peak).leading_zeros());
    let (mut squares, mut fourths) = (0u64, 0u64);
    for sample in centred {
        let square = u32::from(sample.unsigned_abs()).pow(2);
        squares += u64::from(square);
        fourths += u64::from((square >> cut).pow(2));
        keep_rolled();
    }
    let rows = log2(centred.len() as u64);
    let variance = log2(squares.max(1)) - rows;
    let fourth = log2(fourths.max(1)) + 2 * cut as i32 * OCTAVE - rows;
    [variance, log2((peak * peak).into()) - variance, fourth - 2 * variance]
}
