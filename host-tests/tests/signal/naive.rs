//! Front ends by their definitions, in f64.

use std::f64::consts::{PI, TAU};

use thumbnet_build::signal::{Alignment, Audio, Sensor, Summary, Window};

fn decibels(energy: f64) -> f64 {
    10.0 * energy.log10()
}

fn window(shape: Window, alignment: Alignment, index: usize, len: usize) -> f64 {
    let (index, len) = (index as f64, len as f64);
    let along = match alignment {
        Alignment::Periodic => index / len,
        Alignment::Symmetric => index / (len - 1.0),
        Alignment::Centred => (index + 0.5) / len,
    };
    match shape {
        Window::Hann => 0.5 - 0.5 * (TAU * along).cos(),
        Window::Hamming => 0.54 - 0.46 * (TAU * along).cos(),
        _ => 1.0,
    }
}

/// The energy under triangles that are even in `warp` of the frequency, as a share of the rate.
fn bands(frame: &[f64], count: usize, edges: [f64; 2], warp: impl Fn(f64) -> f64) -> Vec<f64> {
    let size = frame.len().next_power_of_two().max(32);
    let turns = Vec::from_iter((0..size).map(|at| (TAU * at as f64 / size as f64).sin_cos()));
    let [low, high] = edges.map(&warp);
    let mut energies = vec![0.0; count];
    for bin in 0..=size / 2 {
        let (mut re, mut im) = (0.0, 0.0);
        for (at, sample) in frame.iter().enumerate() {
            let (sin, cos) = turns[at * bin % size];
            (re, im) = (re + sample * cos, im - sample * sin);
        }
        let place = (warp(bin as f64 / size as f64) - low) / (high - low) * (count + 1) as f64;
        for (band, energy) in energies.iter_mut().enumerate() {
            *energy += (1.0 - (place - (band + 1) as f64).abs()).max(0.0) * (re * re + im * im);
        }
    }
    energies
}

/// The features of each frame. It knows nothing of noise reduction.
pub fn audio(front: &Audio, samples: &[i16]) -> Vec<f64> {
    let real = |at: usize| samples.get(at).map_or(0.0, |&sample| f64::from(sample) / 32768.0);
    let emphasised =
        |at: usize| real(at) - f64::from(front.pre_emphasis) * real(at.wrapping_sub(1));
    let rate = f64::from(front.rate);
    let edges =
        [front.low.into(), front.high.map_or(rate / 2.0, f64::from)].map(|hertz| hertz / rate);
    let of_frame = |start: usize| {
        let windowed =
            |at| emphasised(start + at) * window(front.window, front.alignment, at, front.frame);
        let frame = Vec::from_iter((0..front.frame).map(windowed));
        let energies = bands(&frame, front.bands, edges, |share| {
            2595.0 * (1.0 + share * rate / 700.0).log10()
        });
        let level = |energy: &f64| {
            let level =
                decibels(*energy).clamp(front.floor.into(), front.ceiling.unwrap_or(200.0).into());
            (level + f64::from(front.add)) * f64::from(front.multiply)
        };
        let (levels, len) = (Vec::from_iter(energies.iter().map(level)), front.bands as f64);
        let coefficient = |row: usize| {
            let term = |(band, level): (usize, &f64)| {
                level * (PI * row as f64 * (band as f64 + 0.5) / len).cos()
            };
            levels.iter().enumerate().map(term).sum::<f64>()
                * (if row == 0 { 1.0 } else { 2.0 } / len).sqrt()
        };
        front.coefficients.map_or(levels.clone(), |count| (0..count).map(coefficient).collect())
    };
    (0..=samples.len() - front.frame).step_by(front.hop).flat_map(of_frame).collect()
}

/// The features of each frame of a sensor that has a summary.
pub fn sensor(front: &Sensor, samples: &[i16]) -> Vec<f64> {
    let (Summary { frame, hop, bands: count }, channels) =
        (front.summary.unwrap(), front.channels.len());
    let mut features = Vec::new();
    for start in (0..=samples.len() / channels - frame).step_by(hop) {
        for (index, channel) in front.channels.iter().enumerate() {
            let real = |at| {
                f64::from(channel.offset)
                    + f64::from(channel.step) * f64::from(samples[(start + at) * channels + index])
            };
            let mean = (0..frame).map(real).sum::<f64>() / frame as f64;
            let centred = Vec::from_iter((0..frame).map(|at| real(at) - mean));
            let moment =
                |power| centred.iter().map(|value| value.powi(power)).sum::<f64>() / frame as f64;
            let peak = centred.iter().fold(0.0, |peak, value| value.powi(2).max(peak));
            features.push(mean);
            features
                .extend([moment(2), peak / moment(2), moment(4) / moment(2).powi(2)].map(decibels));
            let windowed = |(at, value): (usize, &f64)| {
                value * window(Window::Hann, Alignment::Centred, at, frame)
            };
            let windowed = Vec::from_iter(centred.iter().enumerate().map(windowed));
            features.extend(
                bands(&windowed, count, [0.0, 0.5], |share| share).into_iter().map(decibels),
            );
        }
    }
    features
}
