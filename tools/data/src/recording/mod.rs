//! One recording, as the samples that a front end takes.

mod labels;
mod resample;
mod wav;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use thumbnet_build::signal::{Front, Sensor};

pub use self::labels::Label;
use self::resample::Resampled;
use self::wav::Wav;
use crate::options::Options;
use crate::read::{self, Request};

/// The blocks of a recording, as [`Listener::push`](thumbnet_build::signal::Listener::push) takes
/// them. A WAV file of any length is read in bounded memory. It ends after an error.
pub struct Recording {
    path: PathBuf,
    front: Front,
    blocks: Box<dyn Iterator<Item = Result<Vec<f32>>>>,
}

impl Recording {
    /// Opens a WAV file for a front end of sound, or a table for that of a sensor.
    ///
    /// Sound is brought to the front end's rate and to 16 bits. Of several channels, one is read:
    /// the first, unless [`Options::channel`] names another.
    pub fn open(path: impl AsRef<Path>, front: &Front, options: &Options) -> Result<Self> {
        let path = path.as_ref();
        let blocks = || -> Result<Box<dyn Iterator<Item = _>>> {
            Ok(match front {
                Front::Audio(audio) => match Wav::open(path, options.channel)? {
                    wav if wav.rate == audio.rate => Box::new(wav),
                    wav => Box::new(Resampled::new([wav.rate, audio.rate], 1, wav)?),
                },
                Front::Sensor(sensor) => {
                    Box::new(std::iter::once(Ok(readings(path, sensor, options)?)))
                }
            })
        };
        let blocks = blocks().with_context(|| path.display().to_string())?;
        Ok(Self { path: path.into(), front: front.clone(), blocks })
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
        Some(
            block
                .map(|real| self.front.encode(&real))
                .with_context(|| self.path.display().to_string()),
        )
    }
}

fn readings(path: &Path, sensor: &Sensor, options: &Options) -> Result<Vec<f32>> {
    ensure!(!wav::recognises(path)?, "this is sound, and the model takes a table of readings");
    let mut options = options.clone();
    if options.features.is_empty() {
        options.features = sensor.channels.iter().map(|channel| channel.name.clone()).collect();
    }
    let (given, wanted) = (options.features.len(), sensor.channels.len());
    ensure!(given == wanted, "--features names {given} columns, and the model takes {wanted}");
    let request = Request { options: &options, model: None, labelled: false };
    Ok(read::read(path, &request)?.data.inputs)
}
