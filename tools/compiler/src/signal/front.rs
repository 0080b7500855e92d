//! The settings of a front end, as model files and TOML hold them.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::ensure;

/// The most samples of one channel in a frame.
const MAX_FRAME: usize = 8192;
const MAX_BANDS: usize = 256;
const MAX_CHANNELS: usize = 256;

/// What turns 16-bit samples into the rows of a model's input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Front {
    /// One channel of sound.
    Audio(Audio),
    /// An accelerometer, a gyroscope or the like.
    Sensor(Sensor),
}

/// Log-mel levels, or MFCC. A level is in decibels of a band's energy, with samples from -1 to 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Audio {
    /// Samples in a second.
    pub rate: u32,
    /// Samples in a frame. The FFT pads them to a power of two.
    pub frame: usize,
    /// Samples from one frame to the next.
    pub hop: usize,
    /// The share of the sample before that is taken from each.
    #[serde(default)]
    pub pre_emphasis: f32,
    /// The shape that a frame is multiplied by.
    #[serde(default)]
    pub window: Window,
    /// Where that shape is sampled.
    #[serde(default)]
    pub alignment: Alignment,
    /// The triangular bands, which are even on HTK's mel scale.
    pub bands: usize,
    /// The lower edge of the first band, in hertz.
    #[serde(default)]
    pub low: f32,
    /// The upper edge of the last; half the rate if `None`.
    pub high: Option<f32>,
    /// Takes from each band a slow average of it.
    pub noise_reduction: Option<NoiseReduction>,
    /// Divides each band by that average. A level is then in decibels of the ratio.
    pub gain_control: Option<GainControl>,
    /// The lowest level.
    #[serde(default = "Audio::usual_floor")]
    pub floor: f32,
    /// The highest level.
    pub ceiling: Option<f32>,
    /// What is added to each level.
    #[serde(default)]
    pub add: f32,
    /// What that sum is multiplied by.
    #[serde(default = "one")]
    pub multiply: f32,
    /// If given, the features are the first so many of the orthonormal DCT-II of the levels.
    pub coefficients: Option<usize>,
}

fn one() -> f32 {
    1.0
}

/// The shape that a frame is multiplied by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Window {
    /// A raised cosine.
    #[default]
    Hann,
    /// One that starts at 0.08.
    Hamming,
    /// None.
    Rectangle,
}

/// Where sample `i` of `n` lies along its [`Window`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Alignment {
    /// `i / n`, as in TensorFlow and PyTorch.
    #[default]
    Periodic,
    /// `i / (n - 1)`, as in NumPy.
    Symmetric,
    /// `(i + 0.5) / n`, as in TFLite Micro.
    Centred,
}

/// TFLite Micro's noise reduction. The defaults are its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NoiseReduction {
    /// The share of the way that the average moves in a frame, in even and in odd bands.
    pub smoothing: [f32; 2],
    /// The share of a band's amplitude that is always left.
    pub remaining: f32,
}

impl Default for NoiseReduction {
    fn default() -> Self {
        Self { smoothing: [0.025, 0.06], remaining: 0.05 }
    }
}

/// TFLite Micro's gain control, PCAN. The defaults are its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GainControl {
    /// The power of the noise that an amplitude is divided by.
    pub strength: f32,
    /// What is first added to the noise, in steps of a sample.
    pub offset: f32,
}

impl Default for GainControl {
    fn default() -> Self {
        Self { strength: 0.95, offset: 80.0 }
    }
}

/// A sensor's readings, as they are or in summary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sensor {
    /// Readings in a second. Without it, times count readings.
    pub rate: Option<f32>,
    /// The values in a reading.
    pub channels: Vec<Channel>,
    /// Without this, each reading is a row of features, in its own units.
    pub summary: Option<Summary>,
}

/// One value of a reading. A sample `q` stands for `offset + step * q`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    /// Its column in a recording.
    pub name: String,
    /// In the units of the recordings.
    pub step: f32,
    /// In the same units.
    #[serde(default)]
    pub offset: f32,
}

/// For each channel of a frame: its mean, then in decibels its variance, crest factor, kurtosis,
/// and the energy in bands that are even in frequency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    /// Readings in a frame.
    pub frame: usize,
    /// Readings from one frame to the next.
    pub hop: usize,
    /// The triangular bands.
    pub bands: usize,
}

impl Audio {
    /// Log-mel levels over all frequencies, with a Hann window.
    pub fn new(rate: u32, frame: usize, hop: usize, bands: usize) -> Self {
        Self {
            rate,
            frame,
            hop,
            pre_emphasis: 0.0,
            window: Window::Hann,
            alignment: Alignment::Periodic,
            bands,
            low: 0.0,
            high: None,
            noise_reduction: None,
            gain_control: None,
            floor: Self::usual_floor(),
            ceiling: None,
            add: 0.0,
            multiply: 1.0,
            coefficients: None,
        }
    }

    /// Just above the rounding noise of 16-bit samples.
    fn usual_floor() -> f32 {
        -60.0
    }

    pub(super) fn edges(&self) -> [f32; 2] {
        [self.low, self.high.unwrap_or(self.rate as f32 / 2.0)]
    }

    fn validate(&self) -> Result<()> {
        let Self { rate, bands, floor, .. } = *self;
        ensure!((1..=768_000).contains(&rate), "rate is {rate}, and must be from 1 to 768000");
        check_frames(self.frame, self.hop, bands)?;
        let [low, high] = self.edges();
        ensure!(
            0.0 <= low && low < high && high <= rate as f32 / 2.0,
            "low and high are {low} and {high} Hz, and must rise between 0 and half the rate"
        );
        let coefficients = self.coefficients.unwrap_or(1);
        ensure!(
            (1..=bands).contains(&coefficients),
            "coefficients must be from 1 to the {bands} bands"
        );
        let noise = self.noise_reduction.unwrap_or_default();
        let control = self.gain_control.unwrap_or_default();
        let limits = [
            ("pre_emphasis", self.pre_emphasis, 0.0..=1.0),
            ("smoothing", noise.smoothing[0], 0.0..=1.0),
            ("smoothing", noise.smoothing[1], 0.0..=1.0),
            ("remaining", noise.remaining, 0.0..=1.0),
            ("strength", control.strength, 0.0..=1.0),
            ("offset", control.offset, 0.0..=1e6),
            ("floor", floor, -200.0..=200.0),
            ("ceiling", self.ceiling.unwrap_or(200.0), floor..=200.0),
            ("add", self.add, -1e4..=1e4),
            ("multiply", self.multiply, 1e-6..=1e6),
        ];
        limits.into_iter().try_for_each(|(name, value, range)| {
            ensure!(
                range.contains(&value),
                "{name} is {value}, and must be from {} to {}",
                range.start(),
                range.end()
            );
            Ok(())
        })
    }
}

impl Channel {
    /// How many times a channel's range its samples can hold.
    const HEADROOM: f32 = 4.0;

    /// A channel for values from `low` to `high`, with room for far larger ones. Its step is a power
    /// of two, and it has an offset only if those values are far from zero.
    pub fn spanning(name: &str, [low, high]: [f32; 2]) -> Self {
        let middle = low / 2.0 + high / 2.0;
        let offset = if high > low && middle.abs() > 64.0 * (high - low) { middle } else { 0.0 };
        let reach = (high - offset).max(offset - low);
        let reach = if reach.is_normal() { reach } else { 1.0 };
        let step = (reach / 32768.0 * Self::HEADROOM).log2().ceil().exp2().max(f32::MIN_POSITIVE);
        Self { name: name.into(), step, offset }
    }
}

impl Sensor {
    fn validate(&self) -> Result<()> {
        let count = self.channels.len();
        ensure!(
            (1..=MAX_CHANNELS).contains(&count),
            "there are {count} channels, and must be from 1 to {MAX_CHANNELS}"
        );
        ensure!(
            self.rate.is_none_or(|rate| rate.is_normal() && rate > 0.0),
            "rate must be above 0"
        );
        for Channel { name, step, offset } in &self.channels {
            ensure!(
                step.is_normal() && *step > 0.0 && offset.is_finite(),
                "channel {name:?} needs a step above 0, and a finite offset"
            );
        }
        self.summary.map_or(Ok(()), |Summary { frame, hop, bands }| check_frames(frame, hop, bands))
    }
}

fn check_frames(frame: usize, hop: usize, bands: usize) -> Result<()> {
    ensure!(
        (4..=MAX_FRAME).contains(&frame),
        "frame is {frame}, and must be from 4 to {MAX_FRAME} samples"
    );
    ensure!(
        (1..=frame).contains(&hop),
        "hop is {hop}, and must be from 1 to the frame's {frame} samples"
    );
    ensure!(
        (1..=MAX_BANDS).contains(&bands),
        "bands is {bands}, and must be from 1 to {MAX_BANDS}"
    );
    Ok(())
}

impl Front {
    /// Checks that every setting is in its range.
    pub fn validate(&self) -> Result<()> {
        match self {
            Self::Audio(audio) => audio.validate(),
            Self::Sensor(sensor) => sensor.validate(),
        }
    }

    /// Samples of each channel in a second, if that is known.
    pub fn rate(&self) -> Option<f32> {
        match self {
            Self::Audio(audio) => Some(audio.rate as f32),
            Self::Sensor(sensor) => sensor.rate,
        }
    }

    /// The interleaved channels.
    pub fn channels(&self) -> usize {
        match self {
            Self::Audio(_) => 1,
            Self::Sensor(sensor) => sensor.channels.len(),
        }
    }

    /// The samples of each channel in a frame.
    pub fn frame(&self) -> usize {
        match self {
            Self::Audio(audio) => audio.frame,
            Self::Sensor(sensor) => sensor.summary.map_or(1, |summary| summary.frame),
        }
    }

    /// The samples of each channel from one frame to the next.
    pub fn hop(&self) -> usize {
        match self {
            Self::Audio(audio) => audio.hop,
            Self::Sensor(sensor) => sensor.summary.map_or(1, |summary| summary.hop),
        }
    }

    /// The samples of each channel that give so many frames, which are not none.
    pub fn samples_for(&self, frames: usize) -> usize {
        self.frame() + (frames - 1) * self.hop()
    }

    /// The features of a frame.
    pub fn features(&self) -> usize {
        match self {
            Self::Audio(audio) => audio.coefficients.unwrap_or(audio.bands),
            Self::Sensor(Sensor { channels, summary, .. }) => {
                channels.len()
                    * summary
                        .map_or(1, |summary| thumbnet::signal::Motion::STATISTICS + summary.bands)
            }
        }
    }
}

/// Says in a few words what it computes.
impl std::fmt::Display for Front {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (frame, hop, channels) = (self.frame(), self.hop(), self.channels());
        match self {
            Self::Audio(Audio { bands, coefficients, .. }) => {
                coefficients.map_or(Ok(()), |count| write!(f, "{count} MFCC of "))?;
                write!(f, "{bands} log-mel bands, from {frame} samples every {hop}")?;
            }
            Self::Sensor(Sensor { summary: Some(Summary { bands, .. }), .. }) => write!(
                f,
                "statistics and {bands} band energies of {channels} channels, from {frame} readings every {hop}"
            )?,
            Self::Sensor(_) => write!(f, "readings of {channels} channels, as they are")?,
        }
        self.rate().map_or(Ok(()), |rate| write!(f, " at {rate} Hz"))
    }
}
