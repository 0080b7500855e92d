//! The samples of one take.

use std::ops::Range;

use thumbnet_build::signal::Front;

/// A file of one class, or a labelled stretch of a longer one. No example or split divides it.
#[derive(Clone, Debug, PartialEq)]
pub struct Take {
    /// Its file, from the folder that was read.
    pub file: String,
    /// The samples of each channel that come before it in that file, at the front end's rate.
    pub offset: usize,
    /// Its subject, as an index into the names of [`Dataset::groups`](crate::Dataset::groups).
    pub group: Option<u32>,
    /// As the front end takes them. There are some.
    pub samples: Vec<i16>,
}

impl Take {
    /// The samples of each channel.
    pub fn length(&self, front: &Front) -> usize {
        self.samples.len() / front.channels()
    }

    /// So many readings from `start`. Beyond its ends, sound is silent and a sensor's readings are
    /// mirrored, which keeps their statistics.
    pub fn stretch(&self, front: &Front, start: isize, readings: usize) -> Vec<i16> {
        let (channels, length) = (front.channels(), self.length(front) as isize);
        let end = start + readings as isize;
        let [first, last] = [start, end].map(|at| at.clamp(0, length) as usize * channels);
        let inside = &self.samples[first..last];
        if inside.len() == readings * channels {
            return inside.into();
        }
        if let Front::Audio(_) = front {
            // A step from a microphone's offset to zero would be a click.
            let mut padded = vec![mean(inside.iter().copied()).round() as i16; readings];
            let ahead = ((-start).max(0) as usize).min(readings);
            padded[ahead..][..inside.len()].copy_from_slice(inside);
            return padded;
        }
        let mirrored =
            |at: isize| at.rem_euclid(2 * length).min((-1 - at).rem_euclid(2 * length)) as usize;
        (start..end)
            .flat_map(|at| &self.samples[mirrored(at) * channels..][..channels])
            .copied()
            .collect()
    }

    /// The readings in which something happens: those with nearly all of what stands out from its
    /// quietest parts. For a steady signal, that is nearly all of them.
    pub fn active(&self, front: &Front) -> Range<usize> {
        let (channels, length) = (front.channels(), self.length(front));
        let block =
            length.div_ceil(64).max(front.rate().map_or(0, |rate| rate as usize / 100)).max(4);
        let deviation = |block: &[i16]| {
            let variance = |channel: usize| {
                let samples = block[channel..].iter().step_by(channels).copied();
                let middle = mean(samples.clone());
                samples.map(|sample| (f64::from(sample) - middle).powi(2)).sum::<f64>()
            };
            ((0..channels).map(variance).sum::<f64>() / block.len() as f64).sqrt()
        };
        let levels = Vec::from_iter(self.samples.chunks(block * channels).map(deviation));
        let mut sorted = levels.clone();
        sorted.sort_by(f64::total_cmp);
        let (quiet, loudest) = (sorted[sorted.len() / 10], sorted[sorted.len() - 1]);
        if loudest <= 3.0 * quiet {
            return 0..length;
        }
        let above = levels.iter().map(|level| (level - 1.5 * quiet).max(0.0));
        let sums = Vec::from_iter(above.scan(0.0, |sum, level| {
            *sum += level;
            Some(*sum)
        }));
        let [first, last] = [0.01, 0.99]
            .map(|share| sums.partition_point(|&sum| sum < share * sums[sums.len() - 1]));
        first * block..length.min((last + 1) * block)
    }
}

fn mean(samples: impl ExactSizeIterator<Item = i16>) -> f64 {
    let count = samples.len().max(1);
    samples.map(i64::from).sum::<i64>() as f64 / count as f64
}
