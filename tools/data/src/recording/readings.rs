//! A table of a sensor's readings, and the rate that its clock gives.

use std::path::Path;

use anyhow::{Result, ensure};
use thumbnet_build::About;
use thumbnet_build::graph::Element;
use thumbnet_build::signal::Sensor;

use super::resample::Resampled;
use super::wav;
use crate::expected::Expected;
use crate::options::Options;
use crate::read::{self, Column, Raw, Request, words};

/// A sensor's own oscillator is off by a few percent, so a rate this near to another is the same.
const TOLERANCE: f64 = 0.05;
/// Rates that are further apart than this factor are a slip.
const MOST_RATIO: f64 = 30.0;

/// A table with a row for each reading.
pub struct Readings {
    pub table: Raw,
}

/// What a column of times says of the rate.
pub struct Pace {
    /// Readings in a second.
    pub rate: f64,
    /// The unit that the times were taken to be in, if the column's name has none.
    pub guessed: Option<&'static str>,
}

impl Readings {
    /// Reads the columns that `options` ask for, or else the `model`'s.
    pub fn read(path: &Path, options: &Options, model: Option<&Expected>) -> Result<Self> {
        ensure!(!path.is_dir(), "this is a folder, and one recording is needed");
        ensure!(!wav::recognises(path)?, "this is sound, and a table of readings is needed");
        let table = read::read(path, &Request { options, model, labelled: false, timed: true })?;
        ensure!(!table.data.features.is_empty(), "this is not a table of readings");
        Ok(Self { table })
    }

    /// Reads the channels of a `sensor`, for a model that `about` describes.
    pub fn read_for(
        path: &Path,
        options: &Options,
        sensor: &Sensor,
        about: &About,
    ) -> Result<Self> {
        let features = sensor.channels.iter().map(|channel| channel.name.clone()).collect();
        let (about, wanted) = (About { features, ..about.clone() }, sensor.channels.len());
        let (axes, element) = (&[wanted], Element::F32);
        let model = Expected { about: &about, axes, element, outputs: 0, has_state: false };
        let readings = Self::read(path, options, Some(&model))?;
        let given = readings.table.data.features.len();
        ensure!(
            given == wanted,
            "it has {given} columns of readings, and the model takes {wanted}"
        );
        Ok(readings)
    }

    /// The rate by its clock. A clock with no unit is read in the one that gives a rate nearest to
    /// the `likely` one.
    pub fn pace(&self, likely: Option<f32>) -> Option<Pace> {
        const UNITS: [(&str, f64); 4] = [
            ("seconds s sec secs second", 1.0),
            ("milliseconds ms msec millis", 1e3),
            ("microseconds us usec micros µs μs", 1e6),
            ("nanoseconds ns nanos", 1e9),
        ];
        let clock = self.table.clock.as_ref()?;
        let (step, words) = (mean_step(clock)?, words(&clock.name));
        let is_named = |unit: &&(&str, f64)| {
            unit.0.split(' ').any(|name| words.iter().any(|word| word == name))
        };
        if let Some((_, per_second)) = UNITS.iter().find(is_named) {
            return Some(Pace { rate: per_second / step, guessed: None });
        }
        let distance =
            |unit: &(&str, f64)| (unit.1 / step / f64::from(likely.unwrap_or(100.0))).ln().abs();
        let (names, per_second) =
            UNITS.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        // Times that go up by one only count the rows.
        (step != 1.0).then(|| Pace { rate: per_second / step, guessed: names.split(' ').next() })
    }

    /// Takes out the values of its rows, at the `wanted` rate if both that and its own are known.
    pub fn take_values(&mut self, wanted: Option<f32>, options: &Options) -> Result<Vec<f32>> {
        /// The resampler takes whole numbers, so the wanted rate is called this.
        const WANTED: f64 = 1000.0;
        let own = options.rate.map(f64::from).or_else(|| Some(self.pace(wanted)?.rate));
        let values = std::mem::take(&mut self.table.data.inputs);
        let (Some(own), Some(wanted)) = (own, wanted) else { return Ok(values) };
        let ratio = own / f64::from(wanted);
        if (ratio - 1.0).abs() <= TOLERANCE {
            return Ok(values);
        }
        ensure!(
            (MOST_RATIO.recip()..=MOST_RATIO).contains(&ratio),
            "its rate of {own:.3} Hz is too far from {wanted} Hz; if its clock is wrong, give --rate"
        );
        let rates = [(ratio * WANTED).round() as u32, WANTED as u32];
        let blocks =
            Resampled::new(rates, self.table.data.shape.channels, [Ok(values)].into_iter())?;
        Ok(blocks.collect::<Result<Vec<_>>>()?.concat())
    }
}

/// The mean time from row to row, apart from pauses and restarts, if the column runs like a clock.
fn mean_step(clock: &Column) -> Option<f64> {
    let steps = Vec::from_iter(clock.numbers().ok()?.windows(2).map(|pair| pair[1] - pair[0]));
    let mut forward = Vec::from_iter(steps.iter().copied().filter(|&step| step > 0.0));
    let backward = steps.iter().filter(|&&step| step < 0.0).count();
    if forward.len() <= 8 * backward {
        return None;
    }
    let middle = forward.len() / 2;
    let usual = *forward.select_nth_unstable_by(middle, f64::total_cmp).1;
    let steady = steps.iter().filter(|step| (0.0..=3.0 * usual).contains(step));
    Some(steady.clone().sum::<f64>() / steady.count() as f64)
}
