//! From a front end's settings to the plan and the tables that the core runs.

use thumbnet::signal::{self as core, FrontPlan, Number, OCTAVE, Transform};

use super::tables::{Analysis, Bank, cosines};
use super::{Alignment, Audio, Channel, Front, NoiseReduction, Sensor, Window};

/// The decibels in one count of a level.
const DECIBELS: f64 = 10.0 * std::f64::consts::LOG10_2 / OCTAVE as f64;

/// A feature `n` stands for `offset + scale * n`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Unit {
    pub scale: f64,
    pub offset: f64,
}

/// A front end that is ready to run.
#[derive(Clone, Debug)]
pub(crate) struct Design {
    pub plan: FrontPlan,
    /// For the f32 form.
    pub real_tables: Vec<u32>,
    /// For the integer form.
    pub integer_tables: Vec<u32>,
    /// Of each feature.
    pub units: Vec<Unit>,
}

impl Front {
    /// It must be valid.
    pub(crate) fn design(&self) -> Design {
        let (transform, analysis, units) = match self {
            Self::Audio(audio) => of_audio(audio),
            Self::Sensor(sensor) => of_sensor(sensor),
        };
        let channels = self.channels();
        let plan =
            FrontPlan { frame: channels * self.frame(), hop: channels * self.hop(), transform };
        let cosines = match transform {
            Transform::Audio(audio) => cosines(audio.coefficients, audio.spectrum.bands),
            Transform::Samples | Transform::Motion(_) => Vec::new(),
        };
        let tables = |of: fn(&Analysis) -> Vec<u32>| {
            [cosines.clone(), analysis.as_ref().map(of).unwrap_or_default()].concat()
        };
        Design {
            plan,
            real_tables: tables(Analysis::tables::<f32>),
            integer_tables: tables(Analysis::tables::<i32>),
            units,
        }
    }
}

impl Design {
    /// The scale and the offset of each feature, as the core takes them.
    pub fn real_units(&self) -> Vec<[f32; 2]> {
        self.units.iter().map(|unit| [unit.scale as f32, unit.offset as f32]).collect()
    }
}

fn of_audio(audio: &Audio) -> (Transform, Option<Analysis>, Vec<Unit>) {
    let rate = f64::from(audio.rate);
    let bank = Bank {
        bands: audio.bands,
        edges: audio.edges().map(|edge| f64::from(edge) / rate),
        mel_rate: Some(rate),
    };
    let analysis = Analysis::new(
        &audio.window.values(audio.alignment, audio.frame),
        audio.pre_emphasis.into(),
        &bank,
    );
    // The core counts energy in squared steps of a sample, but a ratio has no unit.
    let zero =
        if audio.gain_control.is_some() { 0.0 } else { -30.0 * DECIBELS * f64::from(OCTAVE) };
    let limits = [audio.floor, audio.ceiling.unwrap_or(200.0)]
        .map(|level| ((f64::from(level) - zero) / DECIBELS).round() as i32);
    let spectrum = analysis.spectrum;
    let plan = core::Audio {
        spectrum,
        noise: noise(audio, spectrum.size),
        limits,
        coefficients: audio.coefficients.unwrap_or(0),
    };

    let multiply = f64::from(audio.multiply);
    let level =
        Unit { scale: multiply * DECIBELS, offset: multiply * (zero + f64::from(audio.add)) };
    let units = match audio.coefficients {
        None => vec![level; audio.bands],
        // What is added to every level reaches the first coefficient alone.
        Some(count) => {
            let mut units = vec![Unit { offset: 0.0, ..level }; count];
            units[0].offset = level.offset * (audio.bands as f64).sqrt();
            units
        }
    };
    (Transform::Audio(plan), Some(analysis), units)
}

fn noise(audio: &Audio, size: usize) -> Option<core::Noise> {
    let only_followed =
        audio.gain_control.map(|_| NoiseReduction { remaining: 1.0, ..NoiseReduction::default() });
    let NoiseReduction { smoothing, remaining } = audio.noise_reduction.or(only_followed)?;
    // TFLite Micro's amplitudes are whole numbers of a 64th of the size, and its shares have 14 bits.
    let unit = size as f32 / 64.0;
    let share = |real: f32| 2 * (real * 16384.0) as i32;
    Some(core::Noise {
        unit: (size.ilog2() as i32 - 6) * OCTAVE,
        smoothing: smoothing.map(share),
        remaining: share(remaining),
        gain_control: audio.gain_control.map(|control| core::GainControl {
            strength: i32::factor(control.strength.into()),
            offset: (control.offset / unit * core::Noise::WHOLE_ESTIMATE as f32) as u32,
        }),
    })
}

fn of_sensor(
    Sensor { channels, summary, .. }: &Sensor,
) -> (Transform, Option<Analysis>, Vec<Unit>) {
    let reading = |channel: &Channel| Unit {
        scale: f64::from(channel.step) / f64::from(1 << FrontPlan::FRACTION),
        offset: channel.offset.into(),
    };
    let Some(summary) = summary else {
        return (Transform::Samples, None, channels.iter().map(reading).collect());
    };
    let window = Window::Hann.values(Alignment::Centred, summary.frame);
    let analysis = Analysis::new(
        &window,
        0.0,
        &Bank { bands: summary.bands, edges: [0.0, 0.5], mel_rate: None },
    );
    // Rounding has a variance of a twelfth, which the window spreads over every bin.
    let rounding = window.iter().map(|value| value * value).sum::<f64>() / 12.0
        * (analysis.spectrum.bins / (summary.bands + 1)).max(1) as f64;
    let floor = (libm::log2(rounding) * f64::from(OCTAVE)) as i32;
    let units = channels.iter().flat_map(|channel| {
        let energy = Unit { scale: DECIBELS, offset: 20.0 * libm::log10(channel.step.into()) };
        let ratio = Unit { offset: 0.0, ..energy };
        [reading(channel), energy, ratio, ratio].into_iter().chain(vec![energy; summary.bands])
    });
    let plan = core::Motion { channels: channels.len(), spectrum: analysis.spectrum, floor };
    (Transform::Motion(plan), Some(analysis), units.collect())
}
