//! A DATA argument and its options.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use thumbnet::window::Shape;

use crate::read::{self, Raw, Request};
use crate::{Dataset, Targets};

/// Where data is, and how to read it.
#[derive(Clone, Debug, clap::Args)]
pub struct Source {
    /// A CSV, TSV, zip-digits, IDX or .npy file (gzipped or not), a PNG, or a folder with a folder
    /// of PNGs for each class; `mnist` and `mnist-test` are built in
    #[arg(value_name = "DATA")]
    pub data: PathBuf,
    /// How to read it.
    #[command(flatten)]
    pub options: Options,
}

/// How to read data. A model remembers its columns, classes and window.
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
    /// A column of recordings or subjects, which no window or split divides
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    pub group: Option<String>,
    /// Read the table as a time series, in windows of this many rows
    #[arg(long, value_name = "ROWS", help_heading = "Data")]
    pub window: Option<NonZeroUsize>,
    /// Rows from one window to the next [default: a quarter of the window]
    #[arg(long, value_name = "ROWS", help_heading = "Data")]
    pub stride: Option<NonZeroUsize>,
    /// The targets of an IDX or .npy file
    #[arg(long, value_name = "FILE", help_heading = "Data")]
    pub labels: Option<PathBuf>,
    /// The shape of one example, such as 28x28 or 32x32x3; PNGs are resized to it
    #[arg(long, value_name = "HxWxC", value_parser = parse_shape, help_heading = "Data")]
    pub shape: Option<Shape>,
    /// The class of each output of an imported model [default: the labels, sorted]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Data")]
    pub classes: Vec<String>,
    /// The values that an imported model takes for black and white, such as 0,1
    #[arg(long, value_name = "BLACK,WHITE", value_parser = parse_levels)]
    #[arg(allow_hyphen_values = true, help_heading = "Data")]
    pub pixels: Option<(f32, f32)>,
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

impl Source {
    /// The data at `path`, with the default options.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { data: path.into(), options: Options::default() }
    }

    /// Other data, to be read in the same way.
    pub fn beside(&self, path: impl Into<PathBuf>) -> Self {
        Self { data: path.into(), options: Options { labels: None, ..self.options.clone() } }
    }

    /// Reads examples to fit a new model to.
    pub fn read(&self, goal: Goal) -> Result<Dataset> {
        self.read_new(goal).with_context(|| self.data.display().to_string())
    }

    fn read_new(&self, goal: Goal) -> Result<Dataset> {
        let options = &self.options;
        ensure!(
            options.pixels.is_none() && options.classes.is_empty(),
            "--pixels and --classes are for imported models; a new model takes pixels from -1 to \
             1, and its classes from the data"
        );
        let request = Request { options, model: None, labelled: goal != Goal::Unlabelled };
        let raw = read::read(&self.data, &request)?;
        let targets = raw.targets(goal)?;
        let mut data = raw.into_dataset(targets, (-1.0, 1.0));
        if let Some(length) = options.window {
            if options.features.is_empty() && !data.origins.is_empty() {
                for name in data.remove_clocks() {
                    eprintln!("Left out {name:?}, which rises like a clock; --features keeps it.");
                }
            }
            data = self.slide(&data, length.get())?;
        }
        if let Some(shape) = options.shape {
            let found = data.shape.values();
            ensure!(
                shape.values() == found,
                "each example has {found} values, which is not {shape}"
            );
            (data.shape, data.features) = (shape, vec![]);
        }
        Ok(data)
    }

    pub(crate) fn slide(&self, rows: &Dataset, length: usize) -> Result<Dataset> {
        ensure!(!rows.origins.is_empty(), "--window needs a table with one row for each moment");
        rows.windows(length, self.options.stride.map_or(length.div_ceil(4), NonZeroUsize::get))
    }
}

impl Raw {
    /// The examples, with 8-bit pixels spread from `black` to `white`.
    pub(crate) fn into_dataset(self, targets: Targets, (black, white): (f32, f32)) -> Dataset {
        let classes = matches!(targets, Targets::Classes { .. }) && !self.data.origins.is_empty();
        let class_column = self.answers.into_iter().next().filter(|_| classes);
        let mut data =
            Dataset { targets, class_column: class_column.map(|it| it.name), ..self.data };
        if self.pixels {
            data.inputs
                .iter_mut()
                .for_each(|level| *level = black + *level / 255.0 * (white - black));
        }
        data
    }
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
