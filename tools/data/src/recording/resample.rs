//! Blocks of samples at another rate.

use anyhow::Result;
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler, WindowFunction};

/// The samples of `source` at another rate, with no delay. The signal is taken to hold its first
/// and last values beyond its ends, so that an offset such as gravity does not ring there.
pub struct Resampled<Source> {
    source: std::iter::Fuse<Source>,
    resampler: Fft<f32>,
    rates: [u32; 2],
    /// The first and the latest value of each channel.
    first: Vec<f32>,
    last: Vec<f32>,
    /// Input less `first`, since the resampler starts from zeros.
    waiting: Vec<f32>,
    /// The samples of each channel that have come in, and that the resampler has given.
    taken: u64,
    given: u64,
}

impl<Source: Iterator<Item = Result<Vec<f32>>>> Resampled<Source> {
    /// From the first of `rates` to the second, for blocks of interleaved `channels`.
    pub fn new(rates: [u32; 2], channels: usize, source: Source) -> Result<Self> {
        let [from, to] = rates.map(|rate| rate as usize);
        // The filter is a chunk long, and sharp if that is many samples at the lower rate too.
        let chunk = (512 * from).div_ceil(from.min(to)).min(from.max(16));
        let window = WindowFunction::BlackmanHarris2;
        let resampler = Fft::new_custom(from, to, chunk, 1, channels, window, FixedSync::Both)?;
        let (source, first, last, waiting) = (source.fuse(), vec![], vec![], vec![]);
        Ok(Self { source, resampler, rates, first, last, waiting, taken: 0, given: 0 })
    }

    fn block(&mut self) -> Result<Option<Vec<f32>>> {
        let (channels, chunk) = (self.resampler.nbr_channels(), self.resampler.input_frames_next());
        while self.waiting.len() < chunk * channels {
            let block = match self.source.next() {
                Some(block) => {
                    block.inspect(|block| self.taken += (block.len() / channels) as u64)?
                }
                None if self.taken == 0 => return Ok(None),
                None => self.last.repeat(chunk),
            };
            let Some(last) = block.rchunks_exact(channels).next() else { continue };
            if self.first.is_empty() {
                self.first = block[..channels].into();
            }
            self.last = last.into();
            self.waiting.extend(
                block.iter().zip(self.first.iter().cycle()).map(|(value, first)| value - first),
            );
        }
        let delay = self.resampler.output_delay() as u64;
        let end = delay + (self.taken * u64::from(self.rates[1])).div_ceil(self.rates[0].into());
        if self.given >= end {
            return Ok(None);
        }
        let input = InterleavedSlice::new(&self.waiting, channels, chunk)?;
        let output = self.resampler.process(&input, None)?.take_data();
        self.waiting.drain(..chunk * channels);

        let length = (output.len() / channels) as u64;
        let [from, to] =
            [delay, end].map(|at| at.saturating_sub(self.given).min(length) as usize * channels);
        self.given += length;
        Ok(Some(
            output[from..to]
                .iter()
                .zip(self.first.iter().cycle())
                .map(|(value, first)| value + first)
                .collect(),
        ))
    }
}

impl<Source: Iterator<Item = Result<Vec<f32>>>> Iterator for Resampled<Source> {
    type Item = Result<Vec<f32>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.block().transpose()
    }
}
