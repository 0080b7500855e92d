//! The tables of a front end, in the layouts that the core's `Spectrum` and `Audio` state.

use std::f64::consts::{PI, TAU};

use bytemuck::{cast, pod_collect_to_vec};
use thumbnet::signal::{Number, Spectrum};

use super::{Alignment, Window};

/// A spectrum, with what its tables are made from.
pub(super) struct Analysis {
    pub spectrum: Spectrum,
    taps: Vec<i16>,
    widths: Vec<u32>,
    weights: Vec<f64>,
}

/// Triangles that are even on some scale of frequency.
pub(super) struct Bank {
    pub bands: usize,
    /// The outer edges, as shares of the rate.
    pub edges: [f64; 2],
    /// The rate in hertz, for a mel scale. Without it the scale is linear.
    pub mel_rate: Option<f64>,
}

impl Window {
    pub(super) fn values(self, alignment: Alignment, len: usize) -> Vec<f64> {
        let depth = match self {
            Self::Hann => 0.5,
            Self::Hamming => 0.46,
            Self::Rectangle => 0.0,
        };
        let (start, span) = match alignment {
            Alignment::Periodic => (0.0, len),
            Alignment::Symmetric => (0.0, len - 1),
            Alignment::Centred => (0.5, len),
        };
        let value =
            |index| 1.0 - depth - depth * libm::cos(TAU * (index as f64 + start) / span as f64);
        (0..len).map(value).collect()
    }
}

impl Analysis {
    pub fn new(window: &[f64], emphasis: f64, bank: &Bank) -> Self {
        let size = window.len().next_power_of_two().max(32);
        let tap = |value: f64| (value * 32768.0).round() as i16;
        let padded = window.iter().copied().chain(std::iter::repeat(0.0)).take(size);
        let taps = match emphasis > 0.0 {
            true => padded.flat_map(|value| [-tap(emphasis * value), tap(value)]).collect(),
            false => padded.map(tap).collect(),
        };
        // By Parseval, this bounds the root of the sum of all the squared bins, each doubled.
        let squares: f64 = window.iter().map(|value| value * value).sum();
        let largest = 2.0 * (1.0 + emphasis) * (size as f64 * squares).sqrt() * f64::from(1 << 30);
        let shift = libm::log2(1.001 * largest / f64::from(i32::MAX)).ceil() as u32;

        let warp =
            |share: f64| bank.mel_rate.map_or(share, |rate| libm::log1p(share * rate / 700.0));
        let [low, high] = bank.edges.map(warp);
        let place = |bin: usize| {
            (warp(bin as f64 / size as f64) - low) / (high - low) * (bank.bands + 1) as f64
        };
        let inside = |&bin: &usize| place(bin) > 0.0 && place(bin) < (bank.bands + 1) as f64;
        let bins = Vec::from_iter((1..size / 2).filter(inside));
        let mut widths = vec![0; bank.bands + 1];
        bins.iter().for_each(|&bin| widths[place(bin) as usize] += 1);
        let first_bin = bins.first().copied().unwrap_or(1);
        Self {
            spectrum: Spectrum {
                size,
                emphasis: emphasis > 0.0,
                shift,
                first_bin,
                bins: bins.len(),
                bands: bank.bands,
            },
            taps,
            widths,
            weights: bins.iter().map(|&bin| place(bin).fract()).collect(),
        }
    }

    pub fn tables<N: Number>(&self) -> Vec<u32> {
        let turned_back = |turn: f64| {
            [libm::cos(TAU * turn), -libm::sin(TAU * turn)]
                .map(|part| cast::<N, u32>(N::factor(part)))
        };
        let size = self.spectrum.size;
        let mut words: Vec<u32> = pod_collect_to_vec(&self.taps);
        for quarter in self.spectrum.passes() {
            let powers = (0..quarter).flat_map(|j| [2 * j, j, 3 * j]);
            words.extend(powers.flat_map(|power| turned_back(power as f64 / (4 * quarter) as f64)));
        }
        words.extend((1..=size / 4).flat_map(|bin| turned_back(bin as f64 / size as f64 + 0.25)));
        words.extend(&self.widths);
        words.extend(self.weights.iter().map(|&weight| cast::<N, u32>(N::weight(weight))));
        words
    }
}

/// The first `rows` of the orthonormal DCT-II over `bands`, folded about the middle.
pub(super) fn cosines(rows: usize, bands: usize) -> Vec<u32> {
    let cosine = move |row: usize, band: usize| {
        let norm = (if row == 0 { 1.0 } else { 2.0 } / bands as f64).sqrt();
        i32::factor(norm * libm::cos(PI * row as f64 * (band as f64 + 0.5) / bands as f64)) as u32
    };
    let half = bands.div_ceil(2);
    let row = move |row| {
        (0..half).map(move |at| cosine(row, if row % 2 == 0 { at } else { half - 1 - at }))
    };
    (0..rows).flat_map(row).collect()
}
