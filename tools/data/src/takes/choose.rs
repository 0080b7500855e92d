//! The front end and the window that suit some takes.

use thumbnet::signal::Motion;
use thumbnet_build::signal::{Audio, Front, Sensor, Summary};

use super::Take;

/// Speech has little above half of this.
pub const MAX_AUDIO_RATE: u32 = 16_000;
/// The longest window of a sensor that is chosen unasked, in readings.
const MAX_WINDOW: usize = 4096;

/// Log-mel levels of about 32 ms in every 20, for files of at least this rate. If some had a wider
/// band than others, a model would learn that.
pub fn audio(lowest_rate: u32) -> Audio {
    let rate = lowest_rate.min(MAX_AUDIO_RATE);
    let frame = 1 << (0.032 * f64::from(rate)).log2().round().max(6.0) as u32;
    let hop = (rate as usize / 50).clamp(frame / 2, frame);
    // The lowest two bins hold a microphone's offset.
    Audio {
        low: 2.0 * rate as f32 / frame as f32,
        ..Audio::new(rate, frame, hop, 32.min(frame / 8))
    }
}

/// A detector models all its inputs together, so it gets few and steady ones.
pub fn for_detector(audio: &Audio) -> Audio {
    Audio { frame: 4 * audio.frame, hop: 4 * audio.frame, bands: audio.bands / 2, ..audio.clone() }
}

/// One frame of statistics and band energies for each `window`.
pub fn summarised(sensor: &Sensor, window: usize, stride: usize) -> Front {
    let summary =
        Summary { frame: window, hop: stride.min(window), bands: (window / 8).clamp(1, 6) };
    Front::Sensor(Sensor { summary: Some(summary), ..sensor.clone() })
}

/// The name of each feature of a sensor's frame. Those of sound have none.
pub fn feature_names(front: &Front) -> Vec<String> {
    const STATISTICS: [&str; Motion::STATISTICS] = ["mean", "variance", "crest", "kurtosis"];
    let Front::Sensor(Sensor { channels, summary, .. }) = front else { return vec![] };
    let names = channels.iter().map(|channel| channel.name.clone());
    let Some(summary) = summary else { return names.collect() };
    let bands = (1..=summary.bands).map(|band| format!("band {band}"));
    let kinds = Vec::from_iter(STATISTICS.map(String::from).into_iter().chain(bands));
    names.flat_map(|name| kinds.iter().map(move |kind| format!("{name} {kind}"))).collect()
}

/// The most readings in a take that is short: one word, one gesture or one look at a machine.
pub fn short(front: &Front) -> usize {
    match front {
        Front::Audio(audio) => 3 * audio.rate as usize,
        Front::Sensor(sensor) => {
            sensor.rate.map_or(512, |rate| ((4.0 * rate) as usize).clamp(128, MAX_WINDOW))
        }
    }
}

/// The readings in a window that holds one of these short `takes`.
pub fn window_for_short(takes: &[&Take], front: &Front, is_event: bool) -> usize {
    let lengths = || takes.iter().map(|take| take.length(front));
    match front {
        // There must be room for a word to be heard whole in several windows in a row.
        Front::Audio(_) if is_event => {
            let word = percentile(takes.iter().map(|take| take.active(front).len()), 95);
            percentile(lengths(), 99)
                .clamp(word * 5 / 4, word * 3 / 2)
                .min(short(front))
                .max(front.samples_for(8))
        }
        // Most takes then need nothing made up to fill it.
        _ => percentile(lengths(), 10).max(percentile(lengths(), 50) / 2),
    }
}

/// The readings in a window that slides along long takes.
pub fn window_for_long(front: &Front) -> usize {
    match front {
        Front::Audio(audio) => audio.rate as usize,
        Front::Sensor(sensor) => {
            sensor.rate.map_or(128, |rate| ((2.0 * rate).round() as usize).clamp(32, MAX_WINDOW))
        }
    }
}

/// The value that `percent` of some others are below.
pub fn percentile(values: impl Iterator<Item = usize>, percent: usize) -> usize {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values.get(values.len() * percent / 100).copied().unwrap_or_default()
}
