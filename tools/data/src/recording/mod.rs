//! One recording, as the samples that a front end takes.

mod labels;
mod readings;
mod resample;
mod wav;

use std::path::Path;

use anyhow::{Context, Result};
use thumbnet_build::About;
use thumbnet_build::signal::Front;

pub use self::labels::Label;
pub(crate) use self::readings::Readings;
use self::resample::Resampled;
pub(crate) use self::wav::{Wav, recognises as is_wav};
use crate::options::Options;

/// The blocks of a recording, as [`Listener::push`](thumbnet_build::signal::Listener::push) takes
/// them. A WAV file of any length is read in bounded memory. It ends after an error.
pub struct Recording {
    blocks: Box<dyn Iterator<Item = Result<Vec<i16>>>>,
}

impl Recording {
    /// Opens a WAV file for a front end of sound, or a table for that of a sensor.
    ///
    /// Sound is brought to the front end's rate and to 16 bits. Of several channels, one is read:
    /// the first, unless [`Options::channel`] names another. A table is brought to that rate
    /// if [`Options::rate`] or its clock gives its own.
    pub fn open(path: impl AsRef<Path>, front: &Front, options: &Options) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let blocks = Self::unnamed(path.as_ref(), front, options).context(name.clone())?;
        Ok(Self { blocks: Box::new(blocks.map(move |block| block.with_context(|| name.clone()))) })
    }

    /// As [`open`](Self::open), with errors that do not name the file.
    pub(crate) fn unnamed(path: &Path, front: &Front, options: &Options) -> Result<Self> {
        let sound = |block: Result<Vec<f32>>| {
            Ok(block?.into_iter().map(|real| (real * 32768.0).round() as i16).collect())
        };
        let blocks: Box<dyn Iterator<Item = _>> = match front {
            Front::Audio(audio) => match Wav::open(path, options.channel)? {
                wav if wav.rate == audio.rate => Box::new(wav.map(sound)),
                wav => Box::new(Resampled::new([wav.rate, audio.rate], 1, wav)?.map(sound)),
            },
            Front::Sensor(sensor) => {
                let mut readings = Readings::read_for(path, options, sensor, &About::default())?;
                Box::new(
                    [Ok(front.encode(&readings.take_values(sensor.rate, options)?))].into_iter(),
                )
            }
        };
        Ok(Self { blocks })
    }

    /// All of its samples at once.
    pub fn into_samples(mut self) -> Result<Vec<i16>> {
        self.try_fold(Vec::new(), |mut all, block| {
            all.extend(block?);
            Ok(all)
        })
    }
}

impl Iterator for Recording {
    type Item = Result<Vec<i16>>;

    fn next(&mut self) -> Option<Self::Item> {
        let block = self.blocks.next()?;
        if block.is_err() {
            self.blocks = Box::new(std::iter::empty());
        }
        Some(block)
    }
}
