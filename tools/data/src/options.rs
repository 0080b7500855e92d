//! The options that say how to read data.

use std::num::NonZeroUsize;
use std::path::PathBuf;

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
    /// A column of recordings or subjects, which no window or split divides
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    pub group: Option<String>,
    /// Read the table as a time series, in windows of this many rows
    #[arg(long, value_name = "ROWS", help_heading = "Data")]
    pub window: Option<NonZeroUsize>,
    /// Rows from one window to the next [default: a quarter of the window]
    #[arg(long, value_name = "ROWS", help_heading = "Data")]
    pub stride: Option<NonZeroUsize>,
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
