//! The options that say how to read data.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::BoolishValueParser;
use thumbnet::window::Shape;

/// How to read data. A model remembers its columns, classes, window and groups.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "data-options")]
pub struct Options {
    /// The columns to predict [default: the one named label, class or target]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Data")]
    pub target: Vec<String>,
    /// The columns to read, in order [default: all the others]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Data")]
    pub features: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Data")]
    pub ignore: Vec<String>,
    /// Columns that are inputs, though they look like ids or clocks
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Data")]
    pub keep: Vec<String>,
    /// Whether a table's first row names its columns [default: told from the content]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true, help_heading = "Data")]
    pub header: Option<bool>,
    /// Who or what the data is of, which no window or split divides: a column, or a part of each
    /// file's name, as `name:2` is in 7_alice_0.wav and `person` is in person03_left.csv
    #[arg(long, value_name = "COLUMN|PART", help_heading = "Data")]
    pub group: Option<String>,
    /// Cut a time series or takes into windows of this many rows, or of a time such as 1.5s
    #[arg(long, value_name = "ROWS|TIME", help_heading = "Data")]
    pub window: Option<Span>,
    /// From one window to the next [default: a quarter of the window]
    #[arg(long, value_name = "ROWS|TIME", help_heading = "Data")]
    pub stride: Option<Span>,
    /// Readings in a second, which makes a table a recording [default: from a take's clock]
    #[arg(long, value_name = "HERTZ", value_parser = parse_rate, help_heading = "Data")]
    pub rate: Option<f32>,
    /// Leave out the takes that are shorter than a window
    #[arg(long, help_heading = "Data")]
    pub skip_short: bool,
    /// The channel of a WAV file to read, from 1 [default: the first]
    #[arg(long, value_name = "NUMBER", help_heading = "Data")]
    pub channel: Option<NonZeroUsize>,
    /// The targets of an IDX or .npy file
    #[arg(long, value_name = "FILE", help_heading = "Data")]
    pub labels: Option<PathBuf>,
    /// The shape of one example, such as 28x28 or 32x32x3; pictures are resized to it
    #[arg(long, value_name = "HxWxC", value_parser = parse_shape, help_heading = "Data")]
    pub shape: Option<Shape>,
    /// The class of each output of an imported model [default: the labels, sorted]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Data")]
    pub classes: Vec<String>,
    /// The values that an imported model takes for black and white, such as 0,1
    #[arg(long, value_name = "BLACK,WHITE", value_parser = parse_levels)]
    #[arg(allow_hyphen_values = true, help_heading = "Data")]
    pub pixels: Option<(f32, f32)>,
    /// The labels that an anomaly detector should not flag [default: normal, ok, 0 or the like]
    #[arg(long, value_name = "LABELS", value_delimiter = ',', help_heading = "Data")]
    #[arg(allow_hyphen_values = true)]
    pub normal: Vec<String>,
    /// Accept data that is far from the range that the model was made for
    #[arg(long, help_heading = "Data")]
    pub extrapolate: bool,
}

/// A length along a signal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    /// Rows of a table, or samples of sound at the front end's rate.
    Readings(NonZeroUsize),
    /// A time.
    Seconds(f32),
}

impl Span {
    /// Its readings at this `rate`, which are not none.
    pub fn readings(self, rate: Option<f32>) -> anyhow::Result<usize> {
        match (self, rate) {
            (Self::Readings(readings), _) => Ok(readings.get()),
            (Self::Seconds(seconds), Some(rate)) => Ok(((seconds * rate).round() as usize).max(1)),
            (Self::Seconds(seconds), None) => {
                anyhow::bail!("{seconds} s needs a rate; give --rate, or a number of rows")
            }
        }
    }
}

impl FromStr for Span {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time =
            |unit, per_second: f32| Some(parse_rate(text.strip_suffix(unit)?).ok()? / per_second);
        let seconds = time("ms", 1000.0).or(time("s", 1.0)).map(Self::Seconds);
        let readings = text.parse::<NonZeroU32>().ok().and_then(|count| count.try_into().ok());
        seconds
            .or(readings.map(Self::Readings))
            .ok_or("give a number of rows from 1, or a time such as 1.5s or 500ms")
    }
}

fn parse_rate(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|rate| (1e-6..=1e6).contains(rate))
        .ok_or("give a number above 0, up to 1000000")
}

/// What is to be learned from data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Classes if the target is text or a few whole numbers, else values.
    Any,
    /// Classes.
    Classes,
    /// Numbers.
    Values,
    /// Nothing: a target column is only left out.
    Unlabelled,
}

fn parse_shape(text: &str) -> Result<Shape, String> {
    let sizes: Result<Vec<u16>, _> = text.split('x').map(str::parse).collect();
    match *sizes.unwrap_or_default() {
        [height @ 1..=4096, width @ 1..=4096] => Ok(Shape::new(height.into(), width.into(), 1)),
        [height @ 1..=4096, width @ 1..=4096, channels @ 1..=4096] => {
            Ok(Shape::new(height.into(), width.into(), channels.into()))
        }
        _ => Err("give a height, a width and perhaps channels, such as 28x28 or 32x32x3".into()),
    }
}

fn parse_levels(text: &str) -> Result<(f32, f32), String> {
    let level = |text: &str| text.trim().parse().ok().filter(|level: &f32| level.is_finite());
    let levels = text.split_once(',').and_then(|(black, white)| level(black).zip(level(white)));
    levels.ok_or_else(|| "give two numbers, such as 0,1".into())
}
