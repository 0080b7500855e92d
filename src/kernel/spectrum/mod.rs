//! From a frame of samples to the logarithm of the energy in each of some triangular bands.

mod fft;
pub mod logarithm;
mod number;

use bytemuck::{try_cast_slice, try_cast_slice_mut};

use crate::kernel::keep_rolled;
use number::Complex;
pub use number::{Number, dot};

/// A window, a real FFT and a bank of filters.
///
/// Its tables are, in order:
///
/// | Table | Holds |
/// |---|---|
/// | Window | 16-bit taps with 15 fractional bits: one for each sample, or two with emphasis |
/// | Twiddles | For each of [`passes`](Self::passes) and each `j` below it: `w^2j`, `w^j` and `w^3j`, where `w` is a turn back over four times the pass |
/// | Untangling | For each bin `k` from 1 to `size / 4`: `k / size` of a turn back, and a quarter more |
/// | Widths | The bins on each of the `bands + 1` slopes between the bands' edges and peaks |
/// | Weights | How far up its slope each of those bins is |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spectrum {
    /// The samples in a transform: a power of two from 32.
    pub size: usize,
    /// Whether the window also takes from each sample a share of the one before it.
    pub emphasis: bool,
    /// The bits that integers drop from windowed samples, so that no sum overflows.
    pub shift: u32,
    /// The first bin that has a weight, from 1.
    pub first_bin: usize,
    /// The bins that have one. They end below `size / 2`.
    pub bins: usize,
    /// The triangles.
    pub bands: usize,
}

impl Spectrum {
    /// The size of the transforms that each pass of radix 4 joins.
    #[inline(always)]
    pub fn passes(&self) -> impl Iterator<Item = usize> {
        let points = self.size / 2;
        let next = move |&quarter: &usize| (4 * quarter < points).then_some(4 * quarter);
        core::iter::successors(Some(self.first_radix()), next)
    }

    #[inline(always)]
    const fn first_radix(&self) -> usize {
        if self.size.trailing_zeros() % 2 == 1 { 4 } else { 8 }
    }

    /// Gives each band's energy as a [`logarithm`], with samples as whole numbers. `samples` are in
    /// pairs, from the one before the frame, and `work` is a word for each sample.
    #[inline(always)]
    pub fn levels<N: Number>(
        &self,
        mut tables: &[u32],
        samples: &[u32],
        work: &mut [u32],
        levels: &mut [i32],
    ) -> Option<()> {
        let (&Self { size, emphasis, shift, .. }, points) = (self, self.size / 2);
        (size.is_power_of_two() && size >= 32).then_some(())?;
        let taps = tables.split_off(..points << emphasis as usize)?;
        let input = (samples.get(..=points)?.as_ptr().wrapping_add(1).cast(), taps.as_ptr().cast());
        let work: &mut [Complex<N>] = try_cast_slice_mut(work.get_mut(..size)?).ok()?;
        let start = work.as_mut_ptr();
        // SAFETY: the lines above have checked the size, and the length of each slice. A pass's
        // blocks tile the work, since it is a power of four times their size.
        unsafe {
            match (self.first_radix(), emphasis) {
                (4, false) => fft::first_pass::<N, 4, false>(input, shift, start, points),
                (4, true) => fft::first_pass::<N, 4, true>(input, shift, start, points),
                (_, false) => fft::first_pass::<N, 8, false>(input, shift, start, points),
                (_, true) => fft::first_pass::<N, 8, true>(input, shift, start, points),
            }
            for quarter in self.passes() {
                join_all(start, tables.split_off(..6 * quarter)?.as_ptr().cast(), quarter, points);
            }
            fft::untangle(start, tables.split_off(..points)?.as_ptr().cast(), points);
        }
        let widths = tables.split_off(..=self.bands)?;
        let weights = try_cast_slice(tables.get(..self.bins)?).ok()?;
        // The taps have 15 fractional bits, untangling doubles each bin, and a power squares both.
        let gained = 2 * (16 - if N::IS_REAL { 0 } else { shift as i32 }) * logarithm::OCTAVE;
        filter(work.get(self.first_bin..)?, (widths, weights), gained, levels)
    }
}

/// # Safety
/// As for [`fft::join`], on each block of `4 * quarter` of the `points`.
#[inline(never)]
unsafe fn join_all<N: Number>(
    mut work: *mut Complex<N>,
    twiddles: *const Complex<N>,
    quarter: usize,
    points: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let end = work.add(points);
        while work != end {
            fft::join(work, twiddles, quarter);
            work = work.add(4 * quarter);
        }
    }
}

/// Each bin is read once: what it does not give to the band that rises over it goes to the one
/// that falls.
#[inline(never)]
fn filter<N: Number>(
    mut bins: &[Complex<N>],
    (widths, mut weights): (&[u32], &[N]),
    gained: i32,
    levels: &mut [i32],
) -> Option<()> {
    let mut risen = N::Power::default();
    for (slope, &width) in widths.iter().enumerate() {
        let width = width as usize;
        let (whole, rising) = sum_slope(bins.split_off(..width)?, weights.split_off(..width)?);
        if let Some(level) = levels.get_mut(slope.wrapping_sub(1)) {
            *level = N::log2(risen + N::rest(whole, rising)) - gained;
        }
        risen = rising;
    }
    Some(())
}

/// The power of some bins, and their weighted power.
#[inline(always)]
fn sum_slope<N: Number>(bins: &[Complex<N>], weights: &[N]) -> (N::Power, N::Power) {
    let (mut whole, mut rising) = (N::Power::default(), N::Power::default());
    #[cfg(fpu)]
    if N::IS_REAL {
        let sums = crate::kernel::vfp::fft::sum_slope(
            bytemuck::cast_slice(bins),
            bytemuck::cast_slice(weights),
        );
        // SAFETY: `N` is f32, and so is its power.
        return unsafe { core::mem::transmute_copy(&sums) };
    }
    for (bin, &weight) in bins.iter().zip(weights) {
        let power = N::power(bin);
        (whole, rising) = (whole + power, rising + N::weighted(power, weight));
        keep_rolled();
    }
    (whole, rising)
}
