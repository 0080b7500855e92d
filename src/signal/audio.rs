//! Log-mel levels and their cepstrum.

use bytemuck::{must_cast_slice, must_cast_slice_mut};

use super::{Noise, Number, Spectrum};
use crate::kernel::{keep_rolled, spectrum};

/// The features of a frame of sound: levels in octaves of energy, or the cosine transform of those.
///
/// Its tables are the cosines, then the spectrum's. A row of cosines covers half of the bands,
/// since it is even or odd about the middle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Audio {
    /// What gives the level of each band.
    pub spectrum: Spectrum,
    /// What follows the noise in each.
    pub noise: Option<Noise>,
    /// The lowest and the highest level.
    pub limits: [i32; 2],
    /// The rows of the cosine transform, or zero for the levels themselves.
    pub coefficients: usize,
}

impl Audio {
    pub(super) const fn features(&self) -> usize {
        if self.coefficients == 0 { self.spectrum.bands } else { self.coefficients }
    }

    pub(super) const fn words(&self) -> usize {
        self.estimates() + self.levels() + self.spectrum.size
    }

    const fn estimates(&self) -> usize {
        if self.noise.is_some() { self.spectrum.bands } else { 0 }
    }

    /// The levels that are not themselves the features.
    const fn levels(&self) -> usize {
        if self.coefficients == 0 { 0 } else { self.spectrum.bands }
    }

    #[inline(always)]
    pub(super) fn run<N: Number>(
        &self,
        mut tables: &[u32],
        samples: &[u32],
        mut memory: &mut [u32],
        features: &mut [i32],
    ) -> Option<()> {
        let cosines = must_cast_slice(
            tables.split_off(..self.coefficients * self.spectrum.bands.div_ceil(2))?,
        );
        let estimates = must_cast_slice_mut(memory.split_off_mut(..self.estimates())?);
        let own_levels = must_cast_slice_mut(memory.split_off_mut(..self.levels())?);
        let (levels, coefficients) = match self.coefficients {
            0 => (features, &mut [][..]),
            _ => (own_levels, features),
        };
        self.spectrum.levels::<N>(tables, samples, memory, levels)?;
        if let Some(noise) = &self.noise {
            noise.reduce(levels, estimates);
        }
        for level in &mut *levels {
            *level = (*level).max(self.limits[0]).min(self.limits[1]);
            keep_rolled();
        }
        if self.coefficients == 0 {
            Some(())
        } else {
            cosine_transform(levels, cosines, coefficients)
        }
    }
}

#[inline(never)]
fn cosine_transform(
    levels: &mut [i32],
    mut cosines: &[i32],
    coefficients: &mut [i32],
) -> Option<()> {
    // Even rows take the sums of mirrored levels, and odd rows the differences. Both halves run
    // upwards, so an odd row's cosines are stored backwards. A middle level is in both.
    let (len, half) = (levels.len(), levels.len().div_ceil(2));
    let (low, high) = levels.split_at_mut_checked(len / 2)?;
    for (low, high) in low.iter_mut().zip(high.iter_mut().rev()) {
        (*low, *high) = (low.plus(*high), low.minus(*high));
        keep_rolled();
    }
    for (row, coefficient) in coefficients.iter_mut().enumerate() {
        let folded = levels.get(row % 2 * (len / 2)..)?.get(..half)?;
        *coefficient = spectrum::dot(folded, cosines.split_off(..half)?);
    }
    Some(())
}
