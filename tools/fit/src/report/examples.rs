//! What kind of examples there are, where each came from, and how to draw one.

use std::ops::Range;

use anyhow::Result;
use maud::{Markup, PreEscaped, html};
use thumbnet_build::signal::{Audio, Front};
use thumbnet_data::Dataset;

use super::{Chart, Mark, picture, section};

const MAX_CHANNELS: usize = 10;
const MAX_CLASSES: usize = 24;

/// What the examples are, which decides the words and drawings for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Pictures,
    /// Grids of numbers that are not pictures.
    Arrays,
    Rows,
    /// Runs of a table's rows.
    Windows,
    Sound,
    Sensor,
}

impl Kind {
    pub fn of(data: &Dataset) -> Self {
        match data.takes.as_ref().map(|takes| &takes.front) {
            Some(Front::Audio(_)) => Self::Sound,
            Some(Front::Sensor(_)) => Self::Sensor,
            None if data.pictures => Self::Pictures,
            None if data.origins.is_empty() => Self::Arrays,
            None if data.shape.pixels() > 1 && !data.is_images() => Self::Windows,
            None => Self::Rows,
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Pictures => "pictures",
            Self::Arrays => "examples",
            Self::Rows => "rows",
            Self::Windows | Self::Sensor => "windows",
            Self::Sound => "clips",
        }
    }

    /// How to read the drawing of one.
    pub fn legend(self) -> &'static str {
        match self {
            Self::Sound => "Time runs to the right and pitch upwards, and darker is louder. ",
            Self::Windows | Self::Sensor => "Each line is a channel. ",
            Self::Pictures | Self::Arrays | Self::Rows => "",
        }
    }
}

/// The rows of a table, or the readings of a take, that one example or several cover.
#[derive(Clone, Debug)]
pub struct Stretch {
    /// Stretches of different sources never overlap.
    pub source: usize,
    pub range: Range<usize>,
}

impl Stretch {
    pub fn of(data: &Dataset, index: usize) -> Self {
        match (&data.takes, data.origins.get(index)) {
            (Some(takes), _) => {
                let (cut, readings) = (takes.cuts[index], data.window().unwrap_or(1));
                let held = takes.of(index).length(&takes.front);
                let within = |at: isize| (at.max(0) as usize).min(held);
                Self {
                    source: cut.take,
                    range: within(cut.start)..within(cut.start + readings as isize),
                }
            }
            (None, Some(origin)) => Self {
                source: origin.group.unwrap_or(0) as usize,
                range: origin.first..origin.last + 1,
            },
            (None, None) => Self { source: index, range: 0..1 },
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.source == other.source
            && self.range.start < other.range.end
            && other.range.start < self.range.end
    }

    /// Where to find it. It holds the example `index`.
    pub fn place(&self, data: &Dataset, index: usize) -> String {
        let Range { start, end } = self.range;
        match &data.takes {
            Some(takes) => {
                let take = takes.of(index);
                let (start, end) = (take.offset + start, take.offset + end);
                match takes
                    .front
                    .rate()
                    .map(|rate| [start, end].map(|at| at as f64 / f64::from(rate)))
                {
                    Some([start, end]) => format!("{}, {start:.2} to {end:.2} s", take.file),
                    None => format!("{}, readings {} to {end}", take.file, start + 1),
                }
            }
            None if !data.origins.is_empty() && end - start > 1 => {
                format!("rows {start} to {}", end - 1)
            }
            None if !data.origins.is_empty() => format!("row {start}"),
            None if !data.files.is_empty() => data.files[index].clone(),
            None => format!("example {}", data.index_in_whole(index) + 1),
        }
    }
}

/// Whether an example has a drawing, and is not just a row of numbers.
pub fn is_drawn(data: &Dataset) -> bool {
    data.takes.is_some() || data.shape.pixels() > 1
}

/// A picture, a spectrogram, or a line for each channel of a signal.
pub fn draw(data: &Dataset, index: usize) -> Result<Markup> {
    let Some(takes) = &data.takes else {
        if data.is_images() {
            return picture::image(data.input(index), data.shape);
        }
        let names =
            (0..data.shape.channels).map(|at| data.features.get(at).map_or("", String::as_str));
        return lines(data.input(index), &Vec::from_iter(names), ("step", 1.0));
    };
    let window = data.window().unwrap_or(1);
    let samples = takes.of(index).stretch(&takes.front, takes.cuts[index].start, window);
    match &takes.front {
        Front::Audio(audio) => {
            // Cepstral coefficients mean little to the eye, so these are the levels behind them.
            let levels = Audio { coefficients: None, add: 0.0, multiply: 1.0, ..audio.clone() };
            picture::spectrogram(&Front::Audio(levels).extractor()?.push(&samples), audio.bands)
        }
        Front::Sensor(sensor) => {
            let pairs = samples.iter().zip(sensor.channels.iter().cycle());
            let values = pairs.map(|(&sample, it)| it.offset + it.step * f32::from(sample));
            let names = Vec::from_iter(sensor.channels.iter().map(|it| it.name.as_str()));
            let axis = sensor.rate.map_or(("reading", 1.0), |rate| ("seconds", rate.recip()));
            lines(&Vec::from_iter(values), &names, axis)
        }
    }
}

/// A chart of interleaved channels, whose readings are a `step` apart.
fn lines(values: &[f32], names: &[&str], (axis, step): (&str, f32)) -> Result<Markup> {
    let mut chart = Chart::new(axis, "");
    for (channel, name) in names.iter().enumerate().take(MAX_CHANNELS) {
        let values = values.iter().skip(channel).step_by(names.len()).enumerate();
        chart.add(Mark::Line, channel, name, values.map(|(at, &value)| (at as f32 * step, value)));
    }
    Ok(PreEscaped(chart.svg()?))
}

/// A spectrogram of each class of sound.
pub fn sounds(data: &Dataset) -> Result<Markup> {
    let (Kind::Sound, Some(labels)) = (Kind::of(data), data.labels()) else { return Ok(html! {}) };
    let classes = data.class_names().iter().enumerate().take(MAX_CLASSES);
    let firsts = classes
        .filter_map(|(class, name)| Some((name, labels.iter().position(|&it| it == class)?)));
    let body = html! { div.gallery { @for (name, index) in firsts {
        figure { (draw(data, index)?) figcaption { (name) br; (Stretch::of(data, index).place(data, index)) } }
    } } };
    let caption = format!(
        "The first clip of each class, in the front end's mel bands. {}",
        Kind::Sound.legend()
    );
    Ok(section("Spectrograms", caption.trim_end(), body))
}
