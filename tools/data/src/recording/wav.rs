//! One channel of a WAV file, a block at a time.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::errors::Error;
use symphonia::core::formats::FormatReader;
use symphonia::core::io::MediaSourceStream;
use symphonia::default::formats::WavReader;

const MAX_RATE: u32 = 768_000;

/// Whether the file starts as a WAV file does.
pub fn recognises(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    // A pipe can be read only once.
    if path.is_file() {
        File::open(path)?.take(12).read_to_end(&mut start)?;
    }
    Ok(start.get(8..) == Some(b"WAVE"))
}

/// Samples from -1 to 1.
pub struct Wav {
    /// Samples in a second.
    pub rate: u32,
    reader: WavReader<'static>,
    decoder: Box<dyn AudioDecoder>,
    channels: usize,
    chosen: Option<usize>,
    /// The samples of each channel that the header promises, and that have been read.
    promised: Option<u64>,
    read: u64,
    /// Whether each channel has been all zeros.
    silent: Vec<bool>,
}

impl Wav {
    /// Opens the file, to read this `channel` or else the first.
    pub fn open(path: &Path, channel: Option<NonZeroUsize>) -> Result<Self> {
        let file = File::open(path)?;
        ensure!(!path.is_dir(), "this is a folder, and one recording is needed");
        ensure!(!path.is_file() || file.metadata()?.len() > 0, "the file is empty");
        ensure!(
            !path.is_file() || recognises(path)?,
            "this is not a WAV file, and the model takes sound; save it as WAV"
        );
        let stream = MediaSourceStream::new(Box::new(file), Default::default());
        let reader = WavReader::try_new(stream, Default::default()).map_err(explain)?;
        let track = &reader.tracks()[0];
        let format = track.codec_params.as_ref().and_then(|format| format.audio());
        let format = format.context("the WAV file holds no sound")?;
        let rate = format.sample_rate.unwrap_or(0);
        ensure!(
            (1..=MAX_RATE).contains(&rate),
            "its rate is {rate} Hz, and must be from 1 to {MAX_RATE}"
        );
        let decoder =
            symphonia::default::get_codecs().make_audio_decoder(format, &Default::default());
        let decoder = decoder.map_err(explain)?;
        let channels = format.channels.as_ref().map_or(1, |channels| channels.count());
        if let Some(channel) = channel {
            ensure!(
                channel.get() <= channels,
                "--channel is {channel}, and the file has {channels}"
            );
        }
        let (chosen, promised) = (channel.map(|channel| channel.get() - 1), track.num_frames);
        Ok(Self {
            rate,
            reader,
            decoder,
            channels,
            chosen,
            promised,
            read: 0,
            silent: vec![true; channels],
        })
    }

    fn block(&mut self) -> Result<Option<Vec<f32>>> {
        let packet = match self.reader.next_packet() {
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => None,
            packet => packet.map_err(explain)?,
        };
        let Some(packet) = packet else { return self.check_whole().map(|()| None) };
        let mut all: Vec<f32> = Vec::new();
        self.decoder.decode(&packet).map_err(explain)?.copy_to_vec_interleaved(&mut all);
        let channel = |index: usize| all.iter().skip(index).step_by(self.channels).copied();
        for (index, silent) in self.silent.iter_mut().enumerate() {
            *silent = *silent && channel(index).all(|sample| sample == 0.0);
        }
        let block = Vec::from_iter(channel(self.chosen.unwrap_or(0)));
        // Floats may pass 1 by a little, but not as they do when integers were saved unscaled.
        if let Some(at) = block.iter().position(|sample| !(-16.0..=16.0).contains(sample)) {
            let time = self.seconds(self.read + at as u64);
            return Err(anyhow!(
                "the sample at {time:.3} s is {}, and sound runs from -1 to 1",
                block[at]
            ));
        }
        self.read += block.len() as u64;
        Ok(Some(block))
    }

    fn check_whole(&self) -> Result<()> {
        let promised = self.promised.unwrap_or(0);
        ensure!(
            self.read >= promised,
            "the file is cut short: it holds {:.3} s of the {:.3} s that its header gives",
            self.seconds(self.read),
            self.seconds(promised)
        );
        ensure!(self.read > 0, "the file holds no samples, or its header was never finished");
        match self.silent.iter().position(|silent| !silent) {
            Some(first @ 1..) if self.chosen.is_none() => Err(anyhow!(
                "its first channel is silent; read the one with sound with --channel {}",
                first + 1
            )),
            _ => Ok(()),
        }
    }

    fn seconds(&self, samples: u64) -> f64 {
        samples as f64 / f64::from(self.rate)
    }
}

impl Iterator for Wav {
    type Item = Result<Vec<f32>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.block().transpose()
    }
}

fn explain(error: Error) -> anyhow::Error {
    match error {
        Error::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
            anyhow!("the WAV file is cut short, within its header")
        }
        Error::IoError(error) => error.into(),
        Error::Unsupported(what) => {
            anyhow!("this kind of WAV file cannot be read ({what}); save it as PCM")
        }
        error => anyhow!("the WAV file is damaged ({error})"),
    }
}
